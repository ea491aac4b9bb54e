//! A new KafkaRebalance.

use super::{Edit, Proposal};
use crate::base::failure::Result;
use crate::base::path::FieldPath;
use crate::checks::command_on;
use crate::checks::rules::families::CRUISE_CONTROL_INVALID;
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
        let not_ready = kafka.filter(|kafka| !kafka.is_ready() || kafka.is_paused()).map(|kafka| {
            let message = "The Kafka is not Ready, and the operator runs no rebalance until it is.";
            CRUISE_CONTROL_INVALID
                .at(kafka, FieldPath::default(), message)
                .look(command_on("status", &kafka.id))
        });
        Ok(Proposal { writes: vec![write], findings: Vec::from_iter(not_ready), ..Proposal::default() })
    }
}
