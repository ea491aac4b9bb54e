//! The parts of a layout: folders that hold resources, and deployers that name a folder.
//!
//! A deployer is a resource too, so the two nest to any depth.

use super::layout::Layout;
use crate::prelude::*;

pub const URL: &str = "https://git.example.com/fleet.git";

/// An annotation and its value.
pub type Mark = (&'static str, &'static str);

pub const FLUX_KEEP: Mark = ("kustomize.toolkit.fluxcd.io/prune", "disabled");
pub const HELM_KEEP: Mark = ("helm.sh/resource-policy", "keep");
pub const ARGO_NO_PRUNE: Mark = ("argocd.argoproj.io/sync-options", "Prune=false");
pub const ARGO_NO_DELETE: Mark = ("argocd.argoproj.io/sync-options", "Delete=false");
pub const MARKS: [Mark; 4] = [FLUX_KEEP, HELM_KEEP, ARGO_NO_PRUNE, ARGO_NO_DELETE];

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Plain,
    /// With a kustomization that lists its files.
    Listed,
    Overlay,
    Chart,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Hand,
    Flux,
    Argo,
    ApplicationSet,
    Helmfile,
}

/// Whether a folder leaves its size for Flux to fill in.
#[derive(Clone, Copy, PartialEq)]
pub enum Variable {
    None,
    Bare,
    WithDefault,
}

/// Resources that have no folder yet.
#[derive(Default)]
pub struct Contents {
    name: String,
    pub files: Vec<(String, Vec<Value>)>,
    /// ConfigMaps that a deployer needs, so no edit removes them.
    pub settings: Vec<Value>,
    pub folders: Vec<&'static str>,
    /// The field of the first resource that sets the disk's size, however indirectly.
    pub size: Option<&'static str>,
}

#[derive(Clone)]
pub struct Folder {
    pub path: String,
    form: Form,
    variable: Variable,
    /// The first resource, and its field that sets the size.
    first: Value,
    size: Option<&'static str>,
}

impl Contents {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    fn of(deployer: Value, settings: Vec<Value>, size: Option<&'static str>) -> Self {
        let name = deployer["metadata"]["name"].as_str().unwrap().to_owned();
        Self { files: vec![(name.clone(), vec![deployer])], settings, size, ..Self::named(&name) }
    }
}

impl Layout {
    pub fn kafka(&mut self, name: &str, path: &str, mark: Option<Mark>) -> Contents {
        let partitions = if self.edits("lower the partitions in", path) { 3 } else { 6 };
        let resource = |kind: &str, suffix: &str, spec: Value| {
            let mut metadata = json!({"name": format!("{name}{suffix}"), "namespace": name});
            if let Some((key, value)) = mark {
                metadata["annotations"] = json!({key: value});
            }
            if kind != "Kafka" {
                metadata["labels"] = json!({"strimzi.io/cluster": name});
            }
            json!({"apiVersion": "kafka.strimzi.io/v1", "kind": kind, "metadata": metadata, "spec": spec})
        };
        let listener = json!({"name": "tls", "port": 9093, "type": "internal", "tls": true});
        let kafka = json!({"kafka": {"listeners": [listener]}, "entityOperator": {"topicOperator": {}}});
        let pool = json!({"replicas": 3, "roles": ["broker", "controller"], "storage": {"type": "persistent-claim"}});
        let topic = json!({"partitions": partitions, "replicas": 3});
        let files = vec![
            (
                "cluster".to_owned(),
                vec![resource("KafkaNodePool", "-nodes", pool), resource("Kafka", "", kafka)],
            ),
            ("topic".to_owned(), vec![resource("KafkaTopic", "-orders", topic)]),
        ];
        Contents { files, size: Some("spec.storage.size"), ..Contents::named(name) }
    }

    pub fn folder(&mut self, path: &str, form: Form, mut contents: Contents, variable: Variable) -> Folder {
        let first = contents.files[0].1[0].clone();
        if let Some(field) = contents.size {
            let size = match variable {
                _ if form == Form::Chart => Some("{{ .Values.storage.size }}".to_owned()),
                Variable::Bare => Some("${SIZE}".to_owned()),
                Variable::WithDefault => Some(format!("${{SIZE:={}}}", self.size(path))),
                Variable::None if is_pool(&first) => Some(self.size(path)),
                Variable::None => None,
            };
            if let Some(size) = size {
                contents.files[0].1[0] = with(first.clone(), nested(field, &size));
            }
        }
        let mut home = path.to_owned();
        if form == Form::Chart {
            home.push_str("/templates");
            let chart = json!({"apiVersion": "v2", "name": contents.name, "version": "1.0.0"});
            self.write(&format!("{path}/Chart.yaml"), yaml(&[chart]));
            let size = self.size(&format!("{path}/values.yaml"));
            self.write(&format!("{path}/values.yaml"), yaml(&[values(&size)]));
        }

        // This file always stays, since git keeps no empty folder.
        let owner = if self.edits("change the bystander in", path) { "data" } else { "platform" };
        contents.settings.push(config_map(&format!("{}-owner", contents.name), json!({"team": owner})));
        self.write(&format!("{home}/settings.yaml"), yaml(&contents.settings));

        let mut listed = vec!["settings.yaml".to_owned()];
        listed.extend(contents.folders.iter().map(|folder| folder.to_string()));
        for (stem, mut resources) in contents.files {
            let place = format!("{home}/{stem}.yaml");
            let suffix = if self.edits("rename", &place) { "-renamed" } else { "" };
            let name = format!("{stem}{suffix}.yaml");
            if form == Form::Chart && is_pool(&first) {
                // Most charts leave the namespace to the release.
                for resource in &mut resources {
                    resource["metadata"].as_object_mut().unwrap().remove("namespace");
                }
            }
            let is_unlisted = form == Form::Listed && self.edits("unlist", &place);
            if self.edits("delete", &place) {
                continue;
            }
            let mut text = yaml(&resources);
            if form == Form::Chart {
                // Helm must leave an ApplicationSet's placeholders alone.
                text = text.replace("{{path", "{{`{{`}}path");
            }
            self.write(&format!("{home}/{name}"), text);
            if !is_unlisted {
                listed.push(name);
            }
        }
        if form == Form::Listed {
            self.write(&format!("{path}/kustomization.yaml"), yaml(&[json!({"resources": listed})]));
        }
        Folder { path: path.to_owned(), form, variable, first, size: contents.size }
    }

    /// Builds on its sibling `below`, which is `base` or builds on that in turn.
    pub fn overlay(&mut self, root: &str, name: &str, below: &str, base: &Folder) -> Folder {
        let path = format!("{root}/{name}");
        let mut kustomization = json!({"resources": [format!("../{below}")]});
        if let Some(patch) = self.patch(&format!("the component of {path}"), base) {
            let component = json!({"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "patches": [patch]});
            self.write(&format!("{root}/components/{name}/kustomization.yaml"), yaml(&[component]));
            kustomization["components"] = json!([format!("../components/{name}")]);
        }
        let mut patches = Vec::new();
        if let Some(patch) = self.patch(&format!("{path}/disk.yaml"), base) {
            self.write(&format!("{path}/disk.yaml"), patch["patch"].as_str().unwrap().to_owned());
            patches.push(json!({"path": "disk.yaml", "target": patch["target"]}));
        }
        patches.extend(self.patch(&format!("the inline patch of {path}"), base));
        if !patches.is_empty() {
            kustomization["patches"] = json!(patches);
        }
        self.write(&format!("{path}/kustomization.yaml"), yaml(&[kustomization]));
        Folder { path, form: Form::Overlay, ..base.clone() }
    }

    /// It has a target, so that the folder still builds when an edit removes the resource.
    fn patch(&mut self, place: &str, folder: &Folder) -> Option<Value> {
        let field = folder.size?;
        let size = self.layer(place)?;
        let first = &folder.first;
        let name = &first["metadata"]["name"];
        let head =
            json!({"apiVersion": first["apiVersion"], "kind": first["kind"], "metadata": {"name": name}});
        let patch = yaml(&[with(head, nested(field, &size))]);
        Some(json!({"target": {"kind": first["kind"], "name": name}, "patch": patch}))
    }

    /// Its name, and that of its ConfigMap, are the same in every cluster.
    pub fn deployer(&mut self, tool: Tool, cluster: &str, name: &str, folder: &Folder) -> Contents {
        let place = format!("{cluster}'s deployer {name}");
        match tool {
            Tool::Flux if folder.form == Form::Chart => self.helm_release(&place, name, folder),
            Tool::Flux => self.flux_kustomization(&place, name, folder),
            Tool::Argo => self.application(&place, cluster, name, folder),
            Tool::ApplicationSet => self.application_set(&place, cluster, name, folder),
            Tool::Hand | Tool::Helmfile => unreachable!("no resource deploys this"),
        }
    }

    fn namespace(&mut self, place: &str, name: &str, folder: &Folder) -> String {
        if is_pool(&folder.first) && self.edits("change the namespace of", place) {
            return format!("{name}-moved");
        }
        format!("{name}-live")
    }

    fn flux_kustomization(&mut self, place: &str, name: &str, folder: &Folder) -> Contents {
        let mut spec = flux_spec(&folder.path);
        spec["prune"] = json!(!self.one_in(4));
        if is_pool(&folder.first) && self.random.bool() {
            spec["targetNamespace"] = json!(self.namespace(place, name, folder));
        }
        if let Some(patch) = self.patch(&format!("the patch of {place}"), folder) {
            spec["patches"] = json!([patch]);
        }
        let mut settings = Vec::new();
        let mut size = None;
        if folder.variable != Variable::None {
            // Without any variable, Flux would not even fill in a default.
            spec["postBuild"] = json!({"substitute": {"TEAM": "platform"}});
            if folder.variable == Variable::Bare || self.random.bool() {
                let stored = self.size(&format!("the ConfigMap of {place}"));
                settings.push(config_map(name, json!({"SIZE": stored})));
                spec["postBuild"]["substituteFrom"] = json!([{"kind": "ConfigMap", "name": name}]);
            }
            if let Some(inline) = self.layer(&format!("the variables of {place}")) {
                spec["postBuild"]["substitute"]["SIZE"] = json!(inline);
            }
            size = Some("spec.postBuild.substitute.SIZE");
        }
        Contents::of(flux("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec), settings, size)
    }

    fn helm_release(&mut self, place: &str, name: &str, folder: &Folder) -> Contents {
        let chart = json!({"chart": format!("./{}", folder.path), "reconcileStrategy": "Revision", "sourceRef": source()});
        let namespace = self.namespace(place, name, folder);
        let mut spec = json!({"interval": "10m", "chart": {"spec": chart}, "targetNamespace": namespace});
        let mut settings = Vec::new();
        if self.edits("rename the release of", place) {
            spec["releaseName"] = json!(format!("{name}-next"));
        }
        if self.edits("spell out the release of", place) {
            spec["releaseName"] = json!(format!("{namespace}-{name}"));
        }
        let has_target = self.random.bool();
        if let Some(size) = self.layer(&format!("the ConfigMap of {place}")) {
            let mut reference = json!({"kind": "ConfigMap", "name": name});
            if has_target {
                reference["valuesKey"] = json!("size");
                reference["targetPath"] = json!("storage.size");
                settings.push(config_map(name, json!({"size": size})));
            } else {
                settings.push(config_map(name, json!({"values.yaml": yaml(&[values(&size)])})));
            }
            spec["valuesFrom"] = json!([reference]);
        }
        if let Some(size) = self.layer(&format!("the values of {place}")) {
            spec["values"] = values(&size);
        }
        let release = flux("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec);
        Contents::of(release, settings, Some("spec.values.storage.size"))
    }

    fn application(&mut self, place: &str, cluster: &str, name: &str, folder: &Folder) -> Contents {
        let mut source = json!({"repoURL": URL, "targetRevision": "HEAD", "path": folder.path});
        let mut size = None;
        if folder.form == Form::Chart {
            let file = format!("values-{cluster}.yaml");
            if let Some(size) = self.layer(&format!("{}/{file}", folder.path)) {
                self.write(&format!("{}/{file}", folder.path), yaml(&[values(&size)]));
                source["helm"]["valueFiles"] = json!([file]);
            }
            if let Some(size) = self.layer(&format!("the values of {place}")) {
                source["helm"]["valuesObject"] = values(&size);
            }
            if let Some(size) = self.layer(&format!("the parameters of {place}")) {
                source["helm"]["parameters"] = json!([{"name": "storage.size", "value": size}]);
            }
            size = Some("spec.source.helm.valuesObject.storage.size");
        } else if folder.form == Form::Plain {
            if self.random.bool() {
                source["directory"] = json!({"recurse": true});
            }
        } else if let Some(patch) = self.patch(&format!("the patch of {place}"), folder) {
            source["kustomize"] = json!({"patches": [patch]});
        }
        let namespace = self.namespace(place, name, folder);
        let application = json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": name, "namespace": "argocd", "finalizers": ["resources-finalizer.argocd.argoproj.io"]},
            "spec": {
                "project": "default",
                "source": source,
                "destination": {"server": "https://kubernetes.default.svc", "namespace": namespace},
                "syncPolicy": {"automated": {"prune": true}},
            },
        });
        Contents::of(application, Vec::new(), size)
    }

    fn application_set(&mut self, place: &str, cluster: &str, name: &str, folder: &Folder) -> Contents {
        let mut directories = vec![json!({"path": format!("{}*", folder.path)})];
        if self.edits("exclude the folder of", place) {
            directories.push(json!({"path": folder.path, "exclude": true}));
        }
        let generator = json!({"git": {"repoURL": URL, "revision": "HEAD", "directories": directories}});
        let mut spec = self.application(place, cluster, name, folder).files[0].1[0]["spec"].take();
        spec["source"]["path"] = json!("{{path}}");
        let template = json!({"metadata": {"name": name.to_owned() + "-{{path.basename}}"}, "spec": spec});
        let set = json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "ApplicationSet",
            "metadata": {"name": name, "namespace": "argocd"},
            "spec": {"generators": [generator], "template": template},
        });
        Contents::of(set, Vec::new(), None)
    }

    pub fn helmfile(&mut self, cluster: &str, name: &str, chart: &Folder) {
        let path = format!("releases/{cluster}/{name}");
        let mut layers = Vec::new();
        if let Some(size) = self.layer(&format!("{path}/values.yaml")) {
            self.write(&format!("{path}/values.yaml"), yaml(&[values(&size)]));
            layers.push(json!("values.yaml"));
        }
        if let Some(size) = self.layer(&format!("the inline values of {path}")) {
            layers.push(values(&size));
        }
        let chart = format!("../../../{}", chart.path);
        let mut release = json!({"name": name, "namespace": name, "chart": chart, "values": layers});
        if self.edits("uninstall", &path) {
            release["installed"] = json!(false);
        }
        self.write(&format!("{path}/helmfile.yaml"), yaml(&[json!({"releases": [release]})]));
        self.clusters.push(path);
    }

    /// As `flux bootstrap` leaves it: a Kustomization that deploys the folder in which it lies.
    pub fn flux_system(&mut self, path: &str) {
        let spec = json!({"interval": "1m", "url": URL, "ref": {"branch": "main"}});
        let repository = flux("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", spec);
        let sync = flux("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", flux_spec(path));
        self.write(&format!("{path}/flux-system/gotk-sync.yaml"), yaml(&[repository, sync]));
        let kustomization = json!({"resources": ["gotk-sync.yaml"]});
        self.write(&format!("{path}/flux-system/kustomization.yaml"), yaml(&[kustomization]));
    }
}

fn is_pool(resource: &Value) -> bool {
    resource["kind"] == "KafkaNodePool"
}

fn flux(version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": "flux-system"}, "spec": spec})
}

fn flux_spec(path: &str) -> Value {
    json!({"interval": "10m", "path": format!("./{path}"), "prune": true, "sourceRef": source()})
}

fn source() -> Value {
    json!({"kind": "GitRepository", "name": "flux-system"})
}

fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "flux-system"}, "data": data})
}

fn values(size: &str) -> Value {
    nested("storage.size", size)
}

/// `a.b` gives `{a: {b: text}}`.
pub fn nested(field: &str, text: &str) -> Value {
    let mut value = json!(text);
    for key in field.rsplit('.') {
        value = json!({key: value});
    }
    value
}

fn yaml(documents: &[Value]) -> String {
    let texts: Vec<_> = documents.iter().map(|document| serde_saphyr::to_string(document).unwrap()).collect();
    texts.join("---\n")
}
