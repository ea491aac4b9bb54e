//! What a KafkaRebalance proposes, and how far it has come.

use std::fmt;

use super::conditions::Condition;
use super::kind::{CONFIG_MAP, Kind};
use super::messages::condensed;
use super::resource::{Resource, ResourceId};
use super::snapshot::Facts;
use crate::base::json::Json;
use crate::base::words::{count, readable_bytes};

/// Each is named as its condition is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RebalanceState {
    New,
    PendingProposal,
    ProposalReady,
    Rebalancing,
    Stopped,
    Ready,
    NotReady,
    ReconciliationPaused,
}

impl RebalanceState {
    pub const ALL: [Self; 8] = [
        Self::New,
        Self::PendingProposal,
        Self::ProposalReady,
        Self::Rebalancing,
        Self::Stopped,
        Self::Ready,
        Self::NotReady,
        Self::ReconciliationPaused,
    ];

    pub fn is_under_way(self) -> bool {
        matches!(self, Self::New | Self::PendingProposal | Self::ProposalReady | Self::Rebalancing)
    }

    /// The values of `strimzi.io/rebalance` that the operator takes in this state.
    pub fn actions(self) -> &'static [&'static str] {
        match self {
            Self::ProposalReady => &["approve", "refresh"],
            Self::PendingProposal | Self::Rebalancing => &["stop", "refresh"],
            _ => &["refresh"],
        }
    }
}

impl fmt::Display for RebalanceState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

pub fn progress_config_map(rebalance: &Resource) -> Option<ResourceId> {
    let name =
        rebalance.at("status.progress.rebalanceProgressConfigMap").as_str().unwrap_or(&rebalance.id.name);
    (rebalance.id.kind == Kind::Rebalance && rebalance.rebalance_state() == RebalanceState::Rebalancing)
        .then(|| rebalance.id.sibling(CONFIG_MAP, name))
}

/// `moving partitions: 40% done, about 12 minutes left`, as far as the release and the rights allow.
pub fn describe_move(rebalance: &Resource, facts: &Facts) -> String {
    let contents = progress_config_map(rebalance).and_then(|id| facts.contents(&id).ok()?);
    let number = |key| contents?.text(key)?.trim().parse::<usize>().ok();
    let done = number("completedByteMovementPercentage").map(|share| format!(": {share}% done"));
    let left =
        number("estimatedTimeToCompletionInMinutes").map(|minutes| format!(", {}", time_left(minutes)));
    format!("moving partitions{}{}", done.unwrap_or_default(), left.unwrap_or_default())
}

fn time_left(minutes: usize) -> String {
    if minutes == 0 {
        "less than a minute left".to_owned()
    } else {
        format!("about {} left", count(minutes, "minute"))
    }
}

pub fn describe_proposal(rebalance: &Resource) -> String {
    let result = rebalance.at("status.optimizationResult");
    let total = |keys: &[&str]| keys.iter().filter_map(|key| result[key].as_u64()).sum::<u64>() as usize;
    format!(
        "move {} ({}) and change {}",
        count(total(&["numReplicaMovements", "numIntraBrokerReplicaMovements"]), "replica"),
        readable_bytes(total(&["dataToMoveMB", "intraBrokerDataToMoveMB"]) as f64 * f64::from(1 << 20)),
        count(total(&["numLeaderMovements"]), "leader"),
    )
}

/// A move that fails leaves no message.
pub fn describe_rebalance_failure(failure: Condition) -> String {
    match failure.message() {
        "" => "the move failed, and only Cruise Control's log says why".to_owned(),
        message => condensed(message),
    }
}

pub fn is_rebalancing(kafka: &Resource) -> bool {
    kafka.at("status.autoRebalance.state").text().starts_with("RebalanceOn")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_is_never_zero_minutes() {
        assert_eq!(
            [0, 1, 12].map(time_left),
            ["less than a minute left", "about 1 minute left", "about 12 minutes left"]
        );
    }
}
