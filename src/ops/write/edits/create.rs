//! A new KafkaRebalance.

use super::{Edit, Proposal};
use crate::base::failure::Result;
use crate::base::path::FieldPath;
use crate::checks::rules::commands::CRUISE_CONTROL_INVALID;
use crate::checks::{Finding, command_on};
use crate::cluster::Session;
use crate::cluster::write::{Method, Write};
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, Resource};

pub struct CreateRebalance {
    pub manifest: Resource,
}

impl Edit for CreateRebalance {
    fn command(&self) -> &'static str {
        "rebalance"
    }

    async fn read(&self, session: &Session) -> Result<Snapshot> {
        session.read(&[Some(&self.manifest.id.namespace)], &[Kind::Rebalance]).await
    }

    fn propose(&self, snapshot: &Snapshot) -> Result<Proposal> {
        let live = snapshot.resources.get(&self.manifest.id);
        let write = live
            .map_or(Write { live: None, wanted: self.manifest.clone(), method: Method::Patch }, |live| {
                Write::patch(live, live.body.clone())
            });
        let kafka = self.manifest.kafka_id().and_then(|id| snapshot.resources.get(&id));
        Ok(Proposal {
            writes: vec![write],
            findings: Vec::from_iter(kafka.and_then(obstacle)),
            ..Proposal::default()
        })
    }
}

/// A rebalance that is applied merely waits. Here someone is waiting for it.
fn obstacle(kafka: &Resource) -> Option<Finding> {
    let found = |path, message| CRUISE_CONTROL_INVALID.at(kafka, FieldPath::dotted(path), message);
    if kafka.at("spec.cruiseControl").is_null() {
        let finding =
            found("spec.cruiseControl", "The Kafka has no Cruise Control, which is what moves partitions.");
        return Some(finding.hint("Add spec.cruiseControl: {} to it, and wait until it is Ready."));
    }
    let not_ready = || {
        found("status.conditions", "The Kafka is not Ready, and the operator runs no rebalance until it is.")
    };
    (!kafka.is_ready() || kafka.is_paused()).then(|| not_ready().look(command_on("status", &kafka.id)))
}
