//! Where a wait stands, and how that follows from its proofs.

use std::time::Duration;

use crate::model::outcome::Outcome;

/// Longer than the operator's default period, so that a dropped event has been made up for.
const PERIODIC_PASS: Duration = Duration::from_secs(150);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Progress {
    pub message: String,
    /// How the wait ends if nothing changes: at once, after `hold`, or else at the timeout.
    pub outcome: Option<Outcome>,
    pub hold: Duration,
    /// A success that has stood this long counts even if the timeout cuts its hold short.
    pub shortest_hold: Duration,
}

pub fn waiting(message: impl Into<String>) -> Progress {
    Progress { message: message.into(), outcome: None, hold: Duration::ZERO, shortest_hold: Duration::MAX }
}

pub fn ended(outcome: Outcome, message: impl Into<String>) -> Progress {
    Progress { outcome: Some(outcome), ..waiting(message) }
}

impl Progress {
    pub fn after(self, hold: Duration) -> Self {
        Self { hold, ..self }
    }

    pub fn at_timeout(self) -> Self {
        self.after(Duration::MAX)
    }
}

/// What one snapshot shows of one thing that must be true.
#[derive(Debug, PartialEq, Eq)]
pub enum Standing {
    Proven,
    /// Proven, provided that it stays so for `hold`.
    Settling {
        hold: Duration,
        shortest_hold: Duration,
    },
    /// It can still come true. The text says what is missing.
    Open(String),
    /// Nothing looks wrong, but nothing shows it. A later reconciliation may.
    Unshown(String),
    /// What would show it cannot be read.
    Unreadable(String),
    /// The operator's word that it will not come true.
    Failed(Progress),
}

impl Standing {
    pub fn failed(outcome: Outcome, message: impl Into<String>) -> Self {
        Self::Failed(ended(outcome, message))
    }

    /// Proven when nothing is missing.
    pub fn lacking(missing: Vec<String>) -> Self {
        if missing.is_empty() { Self::Proven } else { Self::Open(missing.join("; ")) }
    }

    pub fn is_open(&self) -> bool {
        matches!(self, Self::Open(_))
    }
}

/// The only way to `done`. The stages are in the order of the operator's work, and progress names
/// what is open in the first unfinished one.
pub fn conclude(stages: Vec<Vec<Standing>>, when_done: String) -> Progress {
    let mut done = ended(Outcome::Done, when_done);
    let mut unreadable = Vec::new();
    let mut unshown = Vec::new();
    for stage in stages {
        let mut open = Vec::new();
        for standing in stage {
            match standing {
                Standing::Proven => {}
                Standing::Settling { hold, shortest_hold } => done = Progress { hold, shortest_hold, ..done },
                Standing::Open(text) => open.push(text),
                Standing::Unshown(text) => unshown.push(text),
                Standing::Unreadable(text) => unreadable.push(text),
                Standing::Failed(end) => return end,
            }
        }
        if !open.is_empty() {
            return waiting(open.join("; "));
        }
    }
    if !unreadable.is_empty() {
        return ended(Outcome::Unproven, unreadable.join("; "));
    }
    match unshown.into_iter().next() {
        Some(text) => ended(Outcome::Unproven, text).after(PERIODIC_PASS),
        None => done,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_proof_that_is_not_proven_is_enough_to_withhold_done() {
        let text = || "x".to_owned();
        for place in 0..4 {
            let unproven = [
                (Standing::Open(text()), None),
                (Standing::Unshown(text()), Some(Outcome::Unproven)),
                (Standing::Unreadable(text()), Some(Outcome::Unproven)),
                (Standing::failed(Outcome::NotReady, text()), Some(Outcome::NotReady)),
            ];
            for (standing, expected) in unproven {
                let mut stages =
                    vec![vec![Standing::Proven, Standing::Proven], vec![Standing::Proven, Standing::Proven]];
                stages[place / 2][place % 2] = standing;
                assert_eq!(conclude(stages, text()).outcome, expected);
            }
        }
        assert_eq!(conclude(vec![vec![Standing::Proven]], text()).outcome, Some(Outcome::Done));
    }
}
