//! One wait, step by step. It is given the time, so a test of it is a loop.

use std::time::Duration;

use serde::Serialize;

use super::progress::{self, Expectation, Progress};
use crate::model::ResourceId;
use crate::model::outcome::Outcome;
use crate::model::snapshot::Snapshot;

#[derive(Debug, Clone, Serialize)]
pub struct Ending {
    pub resource: ResourceId,
    /// None when the user stopped the waiting.
    pub outcome: Option<Outcome>,
    pub message: String,
    /// A shell command that cancels a change which is still pending.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancel: Option<String>,
}

pub struct Waiter {
    pub expectation: Expectation,
    pub latest: Option<(Progress, Duration)>,
    has_rebalanced: bool,
    pub is_over: bool,
}

impl Waiter {
    pub fn new(expectation: Expectation) -> Self {
        Self { expectation, latest: None, has_rebalanced: false, is_over: false }
    }

    pub fn step(&mut self, snapshot: &Snapshot, elapsed: Duration) {
        let holder = snapshot.resources.get(&self.expectation.written.reconciled_with());
        self.has_rebalanced |= holder.is_some_and(progress::is_rebalancing);
        let now = self.expectation.progress(snapshot, self.has_rebalanced);
        let since =
            self.latest.take().filter(|(earlier, _)| *earlier == now).map_or(elapsed, |(_, since)| since);
        self.is_over = now.outcome.is_some() && elapsed - since >= now.after;
        self.latest = Some((now, since));
        self.expectation.discount_earlier_pass(snapshot);
    }

    pub fn ending(self, timeout: Option<Duration>) -> Ending {
        let (outcome, message) =
            self.latest.map_or((None, "the cluster could not be read".to_owned()), |(latest, _)| {
                (latest.outcome, latest.message)
            });
        let (outcome, message) = match timeout {
            _ if self.is_over => (outcome, message),
            None => (
                None,
                "stopped waiting; the change is written, and the operator carries on with it".to_owned(),
            ),
            // An unconfirmed success is no success, but an unconfirmed refusal is the best answer there is.
            Some(_) if outcome.is_some_and(|outcome| outcome != Outcome::Done) => (outcome, message),
            Some(timeout) => {
                let state = if outcome.is_some() {
                    "no sign yet of a reconciliation since the write"
                } else {
                    &message
                };
                let message = format!(
                    "after {} it was still at: {state}. The change is written, and stays in force",
                    humantime::format_duration(timeout)
                );
                (Some(Outcome::TimedOut), message)
            }
        };
        Ending { resource: self.expectation.written.id, outcome, message, cancel: None }
    }
}
