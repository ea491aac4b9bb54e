//! The goals that Cruise Control gets when its config names none.
//! The facts are from Strimzi's `CruiseControlConfiguration` and Cruise Control's `AnalyzerConfig`.

use crate::model::Release;

pub const PACKAGE: &str = "com.linkedin.kafka.cruisecontrol.analyzer.goals.";

pub const GOALS: &str = "goals";
pub const DEFAULT_GOALS: &str = "default.goals";
pub const HARD_GOALS: &str = "hard.goals";
pub const DISK_GOALS: &str = "intra.broker.goals";

/// From here on, a network goal is a default or hard goal only when its capacity is given.
const FILTERED_BY_CAPACITY: Release = Release(0, 48);

/// Which network capacities every broker has in the spec.
#[derive(Clone, Copy)]
pub struct Capacities {
    pub inbound: bool,
    pub same_inbound: bool,
    pub outbound: bool,
}

#[rustfmt::skip]
const HARD: &[&str] = &[
    "RackAwareGoal", "ReplicaCapacityGoal", "DiskCapacityGoal", "NetworkInboundCapacityGoal",
    "NetworkOutboundCapacityGoal", "CpuCapacityGoal",
];

#[rustfmt::skip]
const SOFT: &[&str] = &[
    "RackAwareDistributionGoal", "MinTopicLeadersPerBrokerGoal", "ReplicaDistributionGoal", "PotentialNwOutGoal",
    "DiskUsageDistributionGoal", "NetworkInboundUsageDistributionGoal", "NetworkOutboundUsageDistributionGoal",
    "CpuUsageDistributionGoal", "TopicReplicaDistributionGoal", "LeaderReplicaDistributionGoal",
    "LeaderBytesInDistributionGoal", "PreferredLeaderElectionGoal",
];

const BETWEEN_DISKS: &[&str] = &["IntraBrokerDiskCapacityGoal", "IntraBrokerDiskUsageDistributionGoal"];

/// The class names in the list `key` when the config does not set it.
pub fn default_list(key: &str, release: Release, capacities: Capacities) -> Vec<String> {
    let mut names = match key {
        HARD_GOALS => HARD.to_vec(),
        DISK_GOALS => BETWEEN_DISKS.to_vec(),
        _ => [HARD, SOFT].concat(),
    };
    names.retain(|name| is_in_release(name, release));
    if key != GOALS && release >= FILTERED_BY_CAPACITY {
        names.retain(|name| has_its_capacity(name, capacities));
    }
    names.iter().map(|name| format!("{PACKAGE}{name}")).collect()
}

fn is_in_release(goal: &str, release: Release) -> bool {
    match goal {
        "RackAwareDistributionGoal" => release >= Release(0, 43),
        "PreferredLeaderElectionGoal" => release < Release(1, 0),
        _ => true,
    }
}

fn has_its_capacity(goal: &str, capacities: Capacities) -> bool {
    match goal {
        "NetworkInboundCapacityGoal" | "NetworkInboundUsageDistributionGoal" => capacities.inbound,
        "LeaderBytesInDistributionGoal" => capacities.same_inbound,
        "NetworkOutboundCapacityGoal" | "NetworkOutboundUsageDistributionGoal" | "PotentialNwOutGoal" => {
            capacities.outbound
        }
        _ => true,
    }
}
