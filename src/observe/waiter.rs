//! One wait, step by step. It is given the time, so a test of it is a loop.

use std::time::Duration;

use serde::Serialize;

use super::goal::Goal;
use super::memory::Memory;
use super::progress::Progress;
use super::proofs::progress;
use crate::base::words::sentence;
use crate::model::ResourceId;
use crate::model::outcome::Outcome;
use crate::model::snapshot::Snapshot;

/// An older reading proves nothing. While all is well, there is one every two seconds.
const FRESH_FOR: Duration = Duration::from_secs(4);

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
    memory: Memory,
    /// With the time at which it first came.
    latest: Option<(Progress, Duration)>,
    pub is_over: bool,
    /// The latest outcome has stood for its shortest hold.
    has_stood: bool,
    read_at: Duration,
}

impl Waiter {
    pub fn new(goal: Goal) -> Self {
        Self {
            goal,
            memory: Memory::default(),
            latest: None,
            is_over: false,
            has_stood: false,
            read_at: Duration::ZERO,
        }
    }

    /// Returns what to show meanwhile.
    pub fn step(&mut self, snapshot: &Snapshot, elapsed: Duration) -> &str {
        let now = progress(&self.goal, &mut self.memory, snapshot);
        let since =
            self.latest.take().filter(|(earlier, _)| *earlier == now).map_or(elapsed, |(_, since)| since);
        self.read_at = elapsed;
        self.is_over = now.outcome.is_some() && elapsed - since >= now.hold;
        self.has_stood = elapsed - since >= now.shortest_hold;
        &self.latest.insert((now, since)).0.message
    }

    /// A success that was still being watched must be seen afresh.
    pub fn lose_sight(&mut self) {
        let is_success =
            self.latest.as_ref().is_some_and(|(latest, _)| latest.outcome == Some(Outcome::Done));
        if is_success && !self.is_over {
            self.latest = None;
            self.has_stood = false;
        }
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
            Some(timeout) if self.has_stood && timeout.saturating_sub(self.read_at) <= FRESH_FOR => {
                (outcome, message)
            }
            // An unconfirmed success is no success, but an unconfirmed refusal is the best answer there is.
            Some(_) if outcome.is_some_and(|outcome| outcome != Outcome::Done) => (outcome, message),
            Some(timeout) => {
                let time =
                    humantime::format_duration(Duration::from_secs(timeout.as_secs_f64().round() as u64));
                (
                    Some(Outcome::TimedOut),
                    format!("not finished after {time}: {} The change stays in force", sentence(&message)),
                )
            }
        };
        Ending { resource: self.goal.resource.id, outcome, message, cancel: None }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Resource;
    use crate::observe::progress::ended;

    #[test]
    fn only_a_fresh_reading_proves_a_success_at_the_timeout() {
        let pool = Resource::new(json!({"kind": "KafkaNodePool"}));
        for (timeout, has_lost_sight, expected) in
            [(6, false, Outcome::Done), (6, true, Outcome::TimedOut), (20, false, Outcome::TimedOut)]
        {
            let mut waiter = Waiter {
                latest: Some((ended(Outcome::Done, "pods ready"), Duration::ZERO)),
                has_stood: true,
                read_at: Duration::from_secs(5),
                ..Waiter::new(Goal::of_state(&pool, &Snapshot::default()))
            };
            if has_lost_sight {
                waiter.lose_sight();
            }
            assert_eq!(waiter.ending(Some(Duration::from_secs(timeout))).outcome, Some(expected));
        }
    }
}
