//! What an edit really does, found by rendering all of both sides with real kustomize and helm.
//!
//! It reads only the files, shares no code with the plugin, and knows only the fields that the parts use.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::layout::{Case, Files};
use super::parts::{ARGO_NO_DELETE, ARGO_NO_PRUNE, FLUX_KEEP, HELM_KEEP, Mark, nested};
use crate::prelude::*;

/// By `namespace/kind/name`.
type Cluster = BTreeMap<String, Applied>;

struct Applied {
    body: Value,
    /// The ID of its deployer, unless it was applied by hand.
    owner: Option<String>,
}

/// One side of the edit, in a folder of its own.
struct Side<'a> {
    files: &'a Files,
    shell: Shell,
    /// The folders that deployers have named so far.
    named: BTreeSet<String>,
}

/// Each disk that shrinks, each topic that loses partitions, and each Strimzi resource that is deleted.
pub fn harms(case: &Case) -> Vec<String> {
    let mut old = Side::new(&case.old.files);
    let mut new = Side::new(&case.new.files);
    let mut harms = Vec::new();
    // Clusters go first, since they show which folders are not applied by hand.
    for root in case.old.clusters.iter().chain(&case.old.by_hand) {
        if old.named.contains(root) || new.named.contains(root) {
            continue;
        }
        let before = old.deploy(root);
        let after = new.deploy(root);
        for id in before.keys() {
            if let Some(harm) = harm(id, &before, &after) {
                harms.push(format!("{id} {harm} in {root}"));
            }
        }
    }
    harms
}

fn harm(id: &str, before: &Cluster, after: &Cluster) -> Option<String> {
    let old = &before[id].body;
    if old["apiVersion"] != "kafka.strimzi.io/v1" {
        return None;
    }
    if is_deleted(id, before, after) {
        return Some("is deleted".to_owned());
    }
    let old = amount(old);
    let new = amount(&after.get(id)?.body);
    (new < old).then(|| format!("falls from {old} to {new}"))
}

/// Also when it is made again at once, since its data is gone by then.
fn is_deleted(id: &str, before: &Cluster, after: &Cluster) -> bool {
    let resource = &before[id].body;
    let Some(owner) = &before[id].owner else {
        return !after.contains_key(id);
    };
    let old_owner = &before[owner].body;
    if is_deleted(owner, before, after) {
        return goes_with(old_owner, resource);
    }
    // A deployer that nothing pruned carries on as it was.
    let Some(new_owner) = after.get(owner) else {
        return false;
    };
    if release(old_owner) != release(&new_owner.body) {
        return goes_with(old_owner, resource);
    }
    !after.contains_key(id) && prunes(&new_owner.body, resource)
}

/// Whether a deployer deletes a resource that has left its files.
fn prunes(deployer: &Value, resource: &Value) -> bool {
    match text(&deployer["kind"]) {
        "Kustomization" => deployer["spec"]["prune"] == true && !has_mark(resource, FLUX_KEEP),
        "HelmRelease" | "Release" => !has_mark(resource, HELM_KEEP),
        "Application" => !has_mark(resource, ARGO_NO_PRUNE),
        _ => true,
    }
}

/// Whether a resource is deleted along with its deployer. Every Application here has the finalizer.
fn goes_with(deployer: &Value, resource: &Value) -> bool {
    if deployer["kind"] == "Application" {
        return !has_mark(resource, ARGO_NO_DELETE) && !has_mark(resource, HELM_KEEP);
    }
    prunes(deployer, resource)
}

fn has_mark(resource: &Value, (key, value): Mark) -> bool {
    resource["metadata"]["annotations"][key] == value
}

/// Flux uninstalls a HelmRelease when this changes.
fn release(deployer: &Value) -> Option<String> {
    if deployer["kind"] != "HelmRelease" {
        return None;
    }
    let namespace = text(&deployer["spec"]["targetNamespace"]);
    let default = format!("{namespace}-{}", text(&deployer["metadata"]["name"]));
    Some(format!("{namespace}/{}", deployer["spec"]["releaseName"].as_str().unwrap_or(&default)))
}

/// The number that must not fall.
fn amount(resource: &Value) -> u64 {
    let spec = &resource["spec"];
    match text(&resource["kind"]) {
        "KafkaNodePool" => text(&spec["storage"]["size"]).trim_end_matches("Gi").parse().unwrap(),
        "KafkaTopic" => spec["partitions"].as_u64().unwrap(),
        _ => 0,
    }
}

impl<'a> Side<'a> {
    fn new(files: &'a Files) -> Self {
        let shell = Shell::offline();
        super::write(&shell, files);
        Self { files, shell, named: BTreeSet::new() }
    }

    /// Breadth first, so that a deployer finds the ConfigMaps that were applied with it or above it.
    fn deploy(&mut self, root: &str) -> Cluster {
        let mut cluster = Cluster::new();
        let mut batches = VecDeque::from([(None, self.by_hand(root))]);
        while let Some((owner, batch)) = batches.pop_front() {
            let mut added = Vec::new();
            for resource in batch {
                let metadata = &resource["metadata"];
                let id = id(&metadata["namespace"], text(&resource["kind"]), &metadata["name"]);
                // A root that deploys itself gives its resources a second time.
                if !cluster.contains_key(&id) {
                    cluster.insert(id.clone(), Applied { body: resource, owner: owner.clone() });
                    added.push(id);
                }
            }
            for id in added {
                let batch = self.deployed_by(&cluster[&id].body, &cluster);
                batches.push_back((Some(id), batch));
            }
        }
        cluster
    }

    fn by_hand(&self, root: &str) -> Vec<Value> {
        if self.has(root, "helmfile.yaml") {
            return self.helmfile(root);
        }
        if self.has(root, "Chart.yaml") {
            return self.helm(root, "default", &[]);
        }
        parse(&self.kustomize(root, &Value::Null, &Value::Null))
    }

    fn deployed_by(&mut self, resource: &Value, cluster: &Cluster) -> Vec<Value> {
        match text(&resource["kind"]) {
            "Kustomization" => self.flux_kustomization(resource, cluster),
            "HelmRelease" => self.helm_release(resource, cluster),
            "Application" => self.application(&resource["spec"]),
            "ApplicationSet" => self.application_set(resource),
            "Release" => self.helmfile_release(resource),
            _ => Vec::new(),
        }
    }

    fn flux_kustomization(&mut self, resource: &Value, cluster: &Cluster) -> Vec<Value> {
        let spec = &resource["spec"];
        let path = self.follow(&spec["path"]);
        let built = self.kustomize(&path, &spec["targetNamespace"], &spec["patches"]);
        if spec["postBuild"].is_null() {
            return parse(&built);
        }
        let mut variables = json!({});
        for reference in list(&spec["postBuild"]["substituteFrom"]) {
            variables = with(variables, data(resource, reference, cluster).clone());
        }
        variables = with(variables, spec["postBuild"]["substitute"].clone());
        let pattern = regex_lite::Regex::new(r"\$\{(\w+)(?::=(\w+))?\}").unwrap();
        parse(&pattern.replace_all(&built, |found: &regex_lite::Captures| {
            let default = found.get(2).map(|default| default.as_str());
            variables[&found[1]].as_str().or(default).unwrap().to_owned()
        }))
    }

    fn helm_release(&mut self, resource: &Value, cluster: &Cluster) -> Vec<Value> {
        let spec = &resource["spec"];
        let path = self.follow(&spec["chart"]["spec"]["chart"]);
        let mut layers = Vec::new();
        let mut targeted = Vec::new();
        for reference in list(&spec["valuesFrom"]) {
            let key = reference["valuesKey"].as_str().unwrap_or("values.yaml");
            let stored = text(&data(resource, reference, cluster)[key]);
            match reference["targetPath"].as_str() {
                Some(field) => targeted.push(nested(field, stored)),
                None => layers.extend(parse(stored)),
            }
        }
        layers.push(spec["values"].clone());
        layers.extend(targeted);
        self.helm(&path, text(&spec["targetNamespace"]), &layers)
    }

    fn application(&mut self, spec: &Value) -> Vec<Value> {
        let source = &spec["source"];
        let path = self.follow(&source["path"]);
        if self.has(&path, "kustomization.yaml") {
            return parse(&self.kustomize(&path, &Value::Null, &source["kustomize"]["patches"]));
        }
        if !self.has(&path, "Chart.yaml") {
            return self.entries(&path).iter().flat_map(|name| self.read(&path, name)).collect();
        }
        let mut layers = Vec::new();
        for file in list(&source["helm"]["valueFiles"]) {
            layers.extend(self.read(&path, text(file)));
        }
        layers.push(source["helm"]["valuesObject"].clone());
        for parameter in list(&source["helm"]["parameters"]) {
            layers.push(nested(text(&parameter["name"]), text(&parameter["value"])));
        }
        self.helm(&path, text(&spec["destination"]["namespace"]), &layers)
    }

    fn application_set(&self, set: &Value) -> Vec<Value> {
        let mut folders = BTreeSet::new();
        // The parts put exclusions last, and a wildcard only at the end.
        for entry in list(&set["spec"]["generators"][0]["git"]["directories"]) {
            let path = text(&entry["path"]);
            if entry["exclude"] == true {
                folders.remove(path);
                continue;
            }
            let (parent, start) = path.trim_end_matches('*').rsplit_once('/').unwrap();
            for name in self.entries(parent) {
                if name.starts_with(start) {
                    folders.insert(format!("{parent}/{name}"));
                }
            }
        }
        let head = json!({"kind": "Application", "metadata": {"namespace": set["metadata"]["namespace"]}});
        let template = with(head, set["spec"]["template"].clone()).to_string();
        let mut applications = Vec::new();
        for folder in folders {
            let name = folder.rsplit('/').next().unwrap();
            applications
                .extend(parse(&template.replace("{{path}}", &folder).replace("{{path.basename}}", name)));
        }
        applications
    }

    /// Each release stands in the cluster as a deployer, so that it owns its resources as the others do.
    fn helmfile(&self, folder: &str) -> Vec<Value> {
        let mut releases = Vec::new();
        for release in list(&self.read(folder, "helmfile.yaml")[0]["releases"]) {
            if release["installed"] != false {
                let metadata = json!({"name": release["name"], "namespace": release["namespace"]});
                releases.push(
                    json!({"kind": "Release", "metadata": metadata, "folder": folder, "spec": release}),
                );
            }
        }
        releases
    }

    fn helmfile_release(&mut self, release: &Value) -> Vec<Value> {
        let spec = &release["spec"];
        let path = self.follow(&spec["chart"]);
        let mut layers = Vec::new();
        for entry in list(&spec["values"]) {
            match entry.as_str() {
                Some(file) => layers.extend(self.read(text(&release["folder"]), file)),
                None => layers.push(entry.clone()),
            }
        }
        self.helm(&path, text(&spec["namespace"]), &layers)
    }

    /// Edits the folder's own kustomization, or makes one, as Flux and Argo CD do.
    fn kustomize(&self, path: &str, namespace: &Value, patches: &Value) -> String {
        let mut kustomization = if self.has(path, "kustomization.yaml") {
            self.read(path, "kustomization.yaml").remove(0)
        } else {
            json!({"resources": self.entries(path)})
        };
        if !namespace.is_null() {
            kustomization["namespace"] = namespace.clone();
        }
        kustomization["patches"] = json!([list(&kustomization["patches"]), list(patches)].concat());

        let file = format!("{path}/kustomization.yaml");
        self.shell.write(&format!("repo/{file}"), kustomization.to_string());
        let built = self.shell.sh(&format!("kubectl kustomize repo/{path}")).exits(0).stdout;
        // Another overlay may build on this one.
        if let Some(original) = self.files.get(&file) {
            self.shell.write(&format!("repo/{file}"), original);
        }
        built
    }

    /// The layers of values go from the weakest to the strongest.
    fn helm(&self, path: &str, namespace: &str, layers: &[Value]) -> Vec<Value> {
        let mut line = format!("helm template release repo/{path} --namespace {namespace}");
        for (index, layer) in layers.iter().enumerate() {
            if !layer.is_null() {
                self.shell.write(&format!("values-{index}.json"), layer.to_string());
                line.push_str(&format!(" --values values-{index}.json"));
            }
        }
        let mut resources = parse(&self.shell.sh(&line).exits(0).stdout);
        for resource in &mut resources {
            if resource["metadata"]["namespace"].is_null() {
                resource["metadata"]["namespace"] = json!(namespace);
            }
        }
        resources
    }

    /// Every path in the parts starts at the top of the repository, or first climbs to it.
    fn follow(&mut self, path: &Value) -> String {
        let path = text(path).trim_start_matches("../").trim_start_matches("./").to_owned();
        self.named.insert(path.clone());
        path
    }

    /// The files and folders directly in a folder.
    fn entries(&self, folder: &str) -> BTreeSet<&str> {
        let prefix = format!("{folder}/");
        let below = self.files.keys().filter_map(|path| path.strip_prefix(&prefix));
        below.map(|rest| rest.split('/').next().unwrap()).collect()
    }

    fn has(&self, folder: &str, name: &str) -> bool {
        self.files.contains_key(&format!("{folder}/{name}"))
    }

    fn read(&self, folder: &str, name: &str) -> Vec<Value> {
        parse(&self.files[&format!("{folder}/{name}")])
    }
}

/// The data of a ConfigMap that a deployer names, which must be in the deployer's namespace.
fn data<'a>(deployer: &Value, reference: &Value, cluster: &'a Cluster) -> &'a Value {
    &cluster[&id(&deployer["metadata"]["namespace"], "ConfigMap", &reference["name"])].body["data"]
}

fn id(namespace: &Value, kind: &str, name: &Value) -> String {
    format!("{}/{kind}/{}", text(namespace), text(name))
}

fn parse(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).unwrap_or_else(|error| panic!("{error}\n{yaml}"))
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
