//! The rights that a resource needs of the operator's service account, and of Connect's.
//!
//! One right stands for each of the ClusterRoles that Strimzi installs, since a binding gives a whole role.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::connectors::wanted_state;
use super::restarts::workers_workload;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::model::kind::{CORE_GROUP, KAFKA_GROUP, SERVICE_ACCOUNT};
use crate::model::right::Right;
use crate::model::snapshot::Facts;
use crate::model::{Kind, Resource, ResourceId, Resources};

const RBAC: &str = "rbac.authorization.k8s.io";

pub struct Need {
    pub right: Right,
    /// The field that calls for it. Empty for what every resource needs.
    pub path: FieldPath,
}

/// Empty where the operator's account is not known.
pub fn operator_needs(resource: &Resource, facts: &Facts) -> Vec<Need> {
    let own = resource.id.namespace.as_str();
    let account = facts.operator_for(own).and_then(|operator| operator.account.as_ref());
    let Some(account) = account.filter(|_| resource.id.kind.has_pods()) else { return Vec::new() };
    let mut needs = Vec::new();
    let mut need = |path: &FieldPath, verb, group, resource, namespace: Option<&str>| {
        let namespace = namespace.map(str::to_owned);
        let right = Right { account: account.clone(), verb, group, resource, namespace, name: None };
        needs.push(Need { right, path: path.clone() });
    };
    let always = FieldPath::default();
    need(&always, "watch", CORE_GROUP, "strimzipodsets", Some(own));
    need(&always, "create", "", "services", Some(own));

    for (path, section) in resource.body.select("spec.entityOperator") {
        // It can only hand on the rights that it has itself.
        need(&path, "watch", KAFKA_GROUP, "kafkatopics", Some(own));
        for (inner, watched) in ["topicOperator", "userOperator"]
            .iter()
            .flat_map(|one| section.select(&format!("{one}.watchedNamespace")))
        {
            need(&path.join(&inner), "create", RBAC, "rolebindings", watched.as_str());
        }
    }
    // An init container reads its Kubernetes node, under a ClusterRoleBinding that the operator makes.
    let mut reading_nodes = Vec::new();
    for (path, _) in ["spec.kafka.rack.topologyKey", "spec.rack.topologyKey"]
        .iter()
        .flat_map(|field| resource.body.select(field))
    {
        reading_nodes.push(path.parent());
    }
    for (path, listener) in resource.body.select("spec.kafka.listeners[]") {
        match listener["type"].text() {
            "nodeport" => {
                need(&path, "list", "", "nodes", None);
                reading_nodes.push(path);
            }
            "ingress" => need(&path, "create", "networking.k8s.io", "ingresses", Some(own)),
            "route" => need(&path, "create", "route.openshift.io", "routes", Some(own)),
            "tlsroute" => need(&path, "create", "gateway.networking.k8s.io", "tlsroutes", Some(own)),
            _ => {}
        }
    }
    for path in &reading_nodes {
        need(path, "create", RBAC, "clusterrolebindings", None);
        need(path, "get", "", "nodes", None);
    }
    needs
}

/// The Secrets and ConfigMaps that a config has the workers read through Strimzi's config providers.
pub fn worker_needs(resource: &Resource, resources: &Resources) -> Vec<Need> {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\{([\w.-]+):(?:([a-z0-9-]+)/)?([a-z0-9.-]+):[^}]*\}").expect("a valid literal pattern")
    });
    let workers = match resource.id.kind {
        Kind::Connect => Some(resource),
        Kind::Connector if wanted_state(resource) != "stopped" => {
            resource.connect_id().and_then(|id| resources.get(&id))
        }
        _ => None,
    };
    let Some(workers) = workers else { return Vec::new() };
    let account = ResourceId::new(SERVICE_ACCOUNT, &workers.id.namespace, &workers_workload(&workers.id));
    let mut needs = Vec::new();
    for (key, value) in resource.at("spec.config").entries() {
        for found in PLACEHOLDER.captures_iter(value.text()) {
            let Some(kind) = provided_by(workers.at("spec.config"), &found[1]) else { continue };
            let namespace =
                found.get(2).map_or(workers.id.namespace.as_str(), |namespace| namespace.as_str());
            let right = Right {
                account: account.clone(),
                verb: "get",
                group: "",
                resource: kind,
                namespace: Some(namespace.to_owned()),
                name: Some(found[3].to_owned()),
            };
            needs.push(Need { right, path: FieldPath::dotted("spec.config").key(key) });
        }
    }
    needs
}

fn provided_by(config: &Value, alias: &str) -> Option<&'static str> {
    match config[format!("config.providers.{alias}.class")].text() {
        "io.strimzi.kafka.KubernetesSecretConfigProvider" => Some("secrets"),
        "io.strimzi.kafka.KubernetesConfigMapConfigProvider" => Some("configmaps"),
        _ => None,
    }
}

pub fn all_needed(resource: &Resource, resources: &Resources, facts: &Facts) -> Vec<Right> {
    let needs = operator_needs(resource, facts).into_iter().chain(worker_needs(resource, resources));
    needs.map(|need| need.right).collect()
}
