//! One annotation that tells the operator something: to pause, to resume, or to act on a rebalance.

use super::{Edit, Proposal};
use crate::base::failure::{Failure, Result};
use crate::base::path::FieldPath;
use crate::base::words::shell_word;
use crate::checks::rules::commands::{CONNECTOR_KEEPS_RUNNING, CRUISE_CONTROL_INVALID};
use crate::checks::{Finding, command_on};
use crate::cluster::Session;
use crate::cluster::write::Write;
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, Release, Resource, annotations};
use crate::operator::detect::detect;
use crate::ops::target::Target;

const CONNECTOR_STATE: Release = Release(0, 38);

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
        let is_to_pause = self.name == annotations::PAUSE && self.value.is_some();
        let mut findings = Vec::from_iter(action.and_then(|action| unsuitable_action(live, action)));
        if is_to_pause && live.id.kind == Kind::Connector {
            findings.push(keeps_running(live, snapshot));
        }
        Ok(Proposal {
            writes: vec![Write::annotate(live, self.name, self.value.as_deref())],
            findings,
            is_to_pause,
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

fn keeps_running(connector: &Resource, snapshot: &Snapshot) -> Finding {
    let release = detect(&connector.id, &[&snapshot.resources], &snapshot.facts);
    let patch = if release.range.newest >= CONNECTOR_STATE {
        r#"{"spec":{"state":"stopped"}}"#
    } else {
        r#"{"spec":{"pause":true}}"#
    };
    let command = format!("{} -p {}", command_on("patch", &connector.id), shell_word(patch));
    CONNECTOR_KEEPS_RUNNING
        .at(connector, FieldPath::default(), CONNECTOR_KEEPS_RUNNING.problem)
        .offer("To stop the connector, do this while the resource is not paused:", command)
}
