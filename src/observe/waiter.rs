//! One wait, step by step. It is given the time, so a test of it is a loop.

use std::time::Duration;

use serde::Serialize;

use super::goal::Goal;
use super::pass::{Progress, Seen, progress};
use crate::base::words::sentence;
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
    pub goal: Goal,
    seen: Seen,
    /// With the time at which it first came.
    latest: Option<(Progress, Duration)>,
    pub is_over: bool,
    /// The latest outcome has stood for its shortest hold.
    has_stood: bool,
}

impl Waiter {
    pub fn new(goal: Goal) -> Self {
        Self { goal, seen: Seen::default(), latest: None, is_over: false, has_stood: false }
    }

    /// Returns what to show meanwhile.
    pub fn step(&mut self, snapshot: &Snapshot, elapsed: Duration) -> &str {
        let now = progress(&self.goal, &mut self.seen, snapshot);
        let since =
            self.latest.take().filter(|(earlier, _)| *earlier == now).map_or(elapsed, |(_, since)| since);
        self.is_over = now.outcome.is_some() && elapsed - since >= now.hold;
        self.has_stood = elapsed - since >= now.shortest_hold;
        &self.latest.insert((now, since)).0.message
    }

    /// `timeout` is None when the user stopped the waiting.
    pub fn ending(self, timeout: Option<Duration>) -> Ending {
        let (outcome, message) =
            self.latest.map_or((None, "the cluster could not be read".to_owned()), |(latest, _)| {
                (latest.outcome, latest.message)
            });
        let (outcome, message) = match timeout {
            _ if self.is_over => (outcome, message),
            None => {
                (None, format!("stopped waiting at: {} The operator carries on with it", sentence(&message)))
            }
            Some(_) if self.has_stood => (outcome, message),
            // An unconfirmed success is no success, but an unconfirmed refusal is the best answer there is.
            Some(_) if outcome.is_some_and(|outcome| outcome != Outcome::Done) => (outcome, message),
            Some(timeout) => {
                let time =
                    humantime::format_duration(Duration::from_secs(timeout.as_secs_f64().round() as u64));
                (
                    Some(Outcome::TimedOut),
                    format!("after {time} it was still at: {} The change stays in force", sentence(&message)),
                )
            }
        };
        Ending { resource: self.goal.resource.id, outcome, message, cancel: None }
    }
}
