//! One annotation that tells the operator something: to pause, to resume, or to act on a rebalance.

use super::{Edit, Proposal};
use crate::base::failure::{Failure, Result};
use crate::base::path::FieldPath;
use crate::checks::Finding;
use crate::checks::rules::commands::CRUISE_CONTROL_INVALID;
use crate::cluster::Session;
use crate::cluster::write::Write;
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, Resource, annotations};
use crate::ops::target::Target;

pub struct Annotate {
    pub target: Target,
    pub name: &'static str,
    /// None removes it.
    pub value: Option<String>,
}

impl Edit for Annotate {
    fn command(&self) -> &'static str {
        "annotate"
    }

    async fn read(&self, session: &Session) -> Result<Snapshot> {
        self.target.read(session).await
    }

    fn propose(&self, snapshot: &Snapshot) -> Result<Proposal> {
        let live = self.target.find(snapshot)?;
        if self.name == annotations::PAUSE && live.id.kind == Kind::NodePool {
            let hint = format!("Name {} to pause or resume the whole cluster.", live.reconciled_with());
            return Err(
                Failure::new("the operator pauses a Kafka with all its pools, never one pool").hint(hint)
            );
        }
        let action = if self.name == annotations::REBALANCE { self.value.as_deref() } else { None };
        Ok(Proposal {
            writes: vec![Write::annotate(live, self.name, self.value.as_deref())],
            findings: Vec::from_iter(action.and_then(|action| unsuitable_action(live, action))),
            is_to_pause: self.name == annotations::PAUSE && self.value.is_some(),
            ..Proposal::default()
        })
    }
}

fn unsuitable_action(rebalance: &Resource, action: &str) -> Option<Finding> {
    let state = rebalance.rebalance_state();
    let takes = state.actions();
    let message = format!("The rebalance is {state}, so the operator refuses to {action} it.");
    let hint = format!("In this state it takes --{}.", takes.join(" or --"));
    let finding =
        CRUISE_CONTROL_INVALID.at(rebalance, FieldPath::annotation(annotations::REBALANCE), message);
    (!takes.contains(&action)).then(|| finding.hint(hint))
}
