//! A Deployment that the operator makes: the Entity Operator's, Cruise Control's, an exporter's or a bridge's.

use super::{Kind, Resource};
use crate::base::json::Json;

/// The endings of their names, their sections of a Kafka's spec, and what to call them.
pub const BESIDE_A_KAFKA: [(&str, &str, &str); 3] = [
    ("entity-operator", "entityOperator", "the Entity Operator"),
    ("cruise-control", "cruiseControl", "Cruise Control"),
    ("kafka-exporter", "kafkaExporter", "the Kafka Exporter"),
];

#[derive(Debug, Clone)]
pub struct Deployment {
    /// Why Kubernetes refuses to make its pods.
    pub refusal: Option<String>,
}

impl Deployment {
    pub fn of(deployment: &Resource) -> Self {
        let refusal = deployment.conditions().find(|condition| condition.is("ReplicaFailure"));
        Self { refusal: refusal.map(|condition| super::messages::condensed(condition.message())) }
    }
}

/// The names of the Deployments that a resource's spec asks for, each with its number of pods.
pub fn wanted_deployments(owner: &Resource) -> Vec<(String, usize)> {
    let name = |ending: &str| format!("{}-{ending}", owner.id.name);
    let mut wanted = Vec::new();
    if owner.id.kind == Kind::Bridge {
        wanted.push((name("bridge"), owner.at("spec.replicas").as_u64().unwrap_or(1) as usize));
    }
    for (ending, section, _) in BESIDE_A_KAFKA.into_iter().filter(|_| owner.id.kind == Kind::Kafka) {
        let spec = &owner.body["spec"][section];
        // The Entity Operator is only the pod of the other two.
        let is_empty = section == "entityOperator"
            && spec.at("topicOperator").is_null()
            && spec.at("userOperator").is_null();
        if !spec.is_null() && !is_empty {
            wanted.push((name(ending), 1));
        }
    }
    wanted
}
