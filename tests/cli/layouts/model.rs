//! What an edit really does, found by rendering all of both sides with real kustomize and helm.
//!
//! It reads only the files, shares no code with the plugin, and knows only the fields that the parts use.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::layout::{Case, Files};
use super::parts::nested;
use crate::prelude::*;

/// By `namespace/kind/name`.
type Cluster = BTreeMap<String, Value>;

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
    let old = &before[id];
    if old["apiVersion"] != "kafka.strimzi.io/v1" {
        return None;
    }
    let Some(new) = after.get(id) else {
        return Some("is deleted".to_owned());
    };
    let (old, new) = (amount(old), amount(new));
    (new < old).then(|| format!("falls from {old} to {new}"))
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
        let mut batches = VecDeque::from([self.by_hand(root)]);
        while let Some(batch) = batches.pop_front() {
            let mut added = Vec::new();
            for resource in batch {
                let metadata = &resource["metadata"];
                let id = id(&metadata["namespace"], text(&resource["kind"]), &metadata["name"]);
                // A root that deploys itself gives its resources a second time.
                if !cluster.contains_key(&id) {
                    cluster.insert(id.clone(), resource);
                    added.push(id);
                }
            }
            for id in added {
                batches.push_back(self.deployed_by(&cluster[&id], &cluster));
            }
        }
        cluster
    }

    fn by_hand(&self, root: &str) -> Vec<Value> {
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
        for reference in list(&spec["valuesFrom"]) {
            layers.extend(parse(text(&data(resource, reference, cluster)["values.yaml"])));
        }
        layers.push(spec["values"].clone());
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

    fn follow(&mut self, path: &Value) -> String {
        let path = text(path).trim_start_matches("./").to_owned();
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
    &cluster[&id(&deployer["metadata"]["namespace"], "ConfigMap", &reference["name"])]["data"]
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
