//! What each write command adds to the one pipeline. One file for each.

pub mod annotate;
pub mod apply;
pub mod create;
pub mod patch;
pub mod renew;
pub mod resize;
pub mod restart;
pub mod scale;
pub mod undo;

use std::collections::BTreeSet;

use crate::base::failure::{Failure, Result};
use crate::checks::{Finding, Skipped};
use crate::cluster::Session;
use crate::cluster::facts::FactRequest;
use crate::cluster::write::Write;
use crate::model::node_ids::MOST_REPLICAS;
use crate::model::snapshot::Snapshot;
use crate::model::{Component, Resource, ResourceId, Resources};
use crate::observe::goal::Renewal;
use crate::operator::restarts::Roll;
use crate::ops::gather::gather;
use crate::ops::options::CheckOptions;

#[derive(Debug, Default)]
pub struct Proposal {
    /// In the order in which to send them.
    pub writes: Vec<Write>,
    /// Judged as deleted. Nothing ever deletes them.
    pub removals: Vec<ResourceId>,
    /// What the command itself has to say, beside the checks.
    pub findings: Vec<Finding>,
    /// What the command was given, and did not look at.
    pub skipped: BTreeSet<Skipped>,
    /// The user wrote the content, so it may hold any field.
    pub is_free_text: bool,
    pub undoes: Option<String>,
    /// What the command is about, when it writes only to that resource's pods or their sets.
    pub subject: Option<ResourceId>,
    /// The restarts that it asks for outright.
    pub roll: Option<Roll>,
    pub is_to_pause: bool,
    pub renewal: Option<Renewal>,
    /// The brokers are rebalanced around this write, so the advice to do that is not needed.
    pub is_rebalanced: bool,
}

impl Proposal {
    /// The resources as they would be, before the server has had its say.
    pub fn applied_to(&self, before: &Resources) -> Resources {
        let mut after = before.clone();
        after.extend(self.writes.iter().map(|write| write.wanted.clone()));
        for id in self.removals.iter() {
            after.remove(id);
        }
        after
    }
}

/// What one command adds to the pipeline. Both steps run again after a conflict.
pub trait Edit {
    /// As the history names it.
    fn command(&self) -> &'static str;
    async fn read(&self, session: &Session) -> Result<Snapshot>;
    fn propose(&self, snapshot: &Snapshot) -> Result<Proposal>;

    /// Where to look for the operator, if not in the connection's namespace.
    fn namespace(&self) -> Option<&str> {
        None
    }

    /// The state that the edit is judged against.
    async fn gather(&self, session: &Session, checking: &CheckOptions) -> Result<Snapshot> {
        let wanted = FactRequest { operator: self.namespace().map(str::to_owned), ..FactRequest::default() };
        gather(session, checking.release.as_ref(), self.read(session), wanted).await
    }
}

pub fn refuse_absurd_counts(resource: &Resource) -> Result<()> {
    match [Component::Kafka, Component::ZooKeeper, Component::Pool]
        .into_iter()
        .find(|component| component.replicas(resource) > MOST_REPLICAS)
    {
        Some(component) => Err(Failure::new(format!(
            "{} of {} is over the limit of {MOST_REPLICAS}",
            component.path("replicas"),
            resource.id
        ))
        .hint("Check the count.")),
        None => Ok(()),
    }
}
