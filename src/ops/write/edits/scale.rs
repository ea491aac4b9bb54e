//! A new replica count, with the node IDs and overrides that go with it.

use serde_json::Value;

use super::{Edit, Proposal};
use crate::base::failure::{Failure, Result};
use crate::checks::command_on;
use crate::checks::rules::commands::COUNT_CHANGED;
use crate::cluster::Session;
use crate::cluster::write::Write;
use crate::model::snapshot::Snapshot;
use crate::model::{Component, NodeId, NodeIds};
use crate::operator::rescale::Rescale;
use crate::operator::storage;
use crate::operator::storage::overrides;
use crate::ops::target::Target;

#[derive(Clone)]
pub struct Scale {
    pub target: Target,
    pub replicas: u32,
    pub zookeeper: bool,
    pub overrides: Vec<(NodeId, String)>,
    pub prune_overrides: bool,
    pub node_ids: Option<NodeIds>,
    pub current_replicas: Option<u32>,
    pub is_rebalanced: bool,
}

impl Edit for Scale {
    fn command(&self) -> &'static str {
        "scale"
    }

    async fn read(&self, session: &Session) -> Result<Snapshot> {
        self.target.read(session).await
    }

    fn propose(&self, snapshot: &Snapshot) -> Result<Proposal> {
        let (live, component) = self.target.scalable(snapshot, self.zookeeper)?;
        let count = component.replicas(live);
        if let Some(expected) = self.current_replicas.filter(|expected| *expected != count) {
            let finding = COUNT_CHANGED.at(
                live,
                component.path("replicas"),
                format!("The count is {count}, not the expected {expected}."),
            );
            return Ok(Proposal {
                findings: vec![
                    finding.hint("Check who changed it:").command(command_on("history", &live.id)),
                ],
                ..Proposal::default()
            });
        }
        if self.replicas == 0 && matches!(component, Component::Kafka | Component::ZooKeeper) {
            return Err(Failure::new(
                "scaling to zero is no way to stop a cluster: a Kafka needs at least one node",
            )
            .hint("`kubectl strimzi explain scale-to-zero` says how to stop one."));
        }

        let mut rescale = Rescale::new(snapshot, live, component, self.replicas);
        if let Some(moving) = &self.node_ids {
            rescale.move_exactly(moving).map_err(|problem| {
                Failure::new(format!("--node-ids: {problem}"))
                    .hint("Name exactly the nodes that join or leave a pool.")
            })?;
        }
        let wanted = rescale.wanted_nodes();
        if self.prune_overrides || !self.overrides.is_empty() {
            self.edit_overrides(rescale.storage(), &wanted).map_err(|failure| failure.during(&live.id))?;
        }
        Ok(Proposal {
            writes: vec![Write::patch(live, rescale.body)],
            is_rebalanced: self.is_rebalanced,
            ..Proposal::default()
        })
    }
}

impl Scale {
    fn edit_overrides(&self, storage: Option<&mut Value>, wanted: &NodeIds) -> Result<()> {
        let has_claims = |storage: &&mut Value| {
            self.overrides.is_empty() || !storage::persistent_volumes(storage).is_empty()
        };
        let storage = storage.filter(has_claims).ok_or_else(|| {
            Failure::new("it has no persistent volume").hint("Leave out the override flags.")
        })?;
        if self.prune_overrides {
            overrides::keep_only(storage, wanted);
        }
        for (node, class) in self.overrides.iter() {
            overrides::set(storage, *node, class);
        }
        Ok(())
    }
}
