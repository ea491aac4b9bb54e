//! Everything the operator does differently from release to release.

use crate::model::milestones::{
    POOL_ANNOTATIONS_IGNORED, POOLS_ADDED, V1BETA1_REMOVED, V1BETA2_REMOVED, ZOOKEEPER_REMOVED,
};
use crate::model::{Release, Releases};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overrides {
    /// Honoured; any change to the list is rejected.
    Frozen,
    /// Honoured; only the entries of nodes that keep running are fixed.
    ScaleAware,
    /// Neither used for claims nor compared.
    Ignored,
    /// Gone from the CRD, but compared again if the accepted storage still has them.
    Removed,
}

impl Overrides {
    pub fn are_honoured(self) -> bool {
        matches!(self, Self::Frozen | Self::ScaleAware)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pools {
    Unavailable,
    OptIn,
    /// The only layout, but the Kafka fails unless it still carries both opt-in annotations.
    RequiredAndAnnotated,
    Required,
}

/// What happens to a scale-down of a broker that holds partitions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PartitionCheck {
    Absent,
    FailsThePass,
    HoldsBack,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TemplateMerge {
    /// Any pool template replaces all of the Kafka's.
    Whole,
    PerSection,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Behaviour {
    pub overrides: Overrides,
    pub pools: Pools,
    pub partition_check: PartitionCheck,
    pub template_merge: TemplateMerge,
    pub runs_zookeeper: bool,
    /// KRaft is chosen by `strimzi.io/kraft`, not by a feature gate that we cannot see.
    pub kraft_by_annotation: bool,
    /// `kraftMetadata`, several volumes under KRaft, and the check for duplicate volume IDs.
    pub kraft_jbod: bool,
    pub prunes_unknown_fields: bool,
    pub changes_volume_attributes_class: bool,
    pub pools_inherit_resources: bool,
    /// A reused claim silently keeps its class. Later, the operator tries to overwrite it.
    pub keeps_class_of_reused_claim: bool,
    pub auto_rebalances: bool,
    pub rebalances_by_broker: bool,
}

impl Behaviour {
    pub fn of(release: Release) -> Self {
        let from = |minor| release >= Release(0, minor);
        Self {
            overrides: match release {
                _ if release >= V1BETA2_REMOVED => Overrides::Removed,
                _ if release >= ZOOKEEPER_REMOVED => Overrides::Ignored,
                _ if from(18) => Overrides::ScaleAware,
                _ => Overrides::Frozen,
            },
            pools: match release {
                _ if release >= POOL_ANNOTATIONS_IGNORED => Pools::Required,
                _ if release >= ZOOKEEPER_REMOVED => Pools::RequiredAndAnnotated,
                _ if release >= POOLS_ADDED => Pools::OptIn,
                _ => Pools::Unavailable,
            },
            partition_check: match release {
                _ if from(40) => PartitionCheck::HoldsBack,
                _ if from(38) => PartitionCheck::FailsThePass,
                _ => PartitionCheck::Absent,
            },
            template_merge: if from(49) { TemplateMerge::PerSection } else { TemplateMerge::Whole },
            runs_zookeeper: release < ZOOKEEPER_REMOVED,
            kraft_by_annotation: from(38),
            kraft_jbod: from(41),
            prunes_unknown_fields: release >= V1BETA1_REMOVED,
            changes_volume_attributes_class: from(49),
            pools_inherit_resources: release < V1BETA2_REMOVED,
            keeps_class_of_reused_claim: !from(51),
            auto_rebalances: from(44),
            rebalances_by_broker: from(29),
        }
    }

    /// Splits a range into its stretches of equal rules, oldest first.
    pub fn across(range: Releases) -> Vec<(Releases, Self)> {
        let mut eras: Vec<(Releases, Self)> = Vec::new();
        for release in range.iter() {
            let behaviour = Self::of(release);
            match eras.last_mut() {
                Some((era, last)) if *last == behaviour => era.newest = release,
                _ => eras.push((Releases::only(release), behaviour)),
            }
        }
        eras
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overrides_change_meaning_at_three_releases() {
        for (release, overrides) in [
            (Release(0, 17), Overrides::Frozen),
            (Release(0, 18), Overrides::ScaleAware),
            (Release(0, 45), Overrides::ScaleAware),
            (Release(0, 46), Overrides::Ignored),
            (Release(0, 51), Overrides::Ignored),
            (Release(1, 0), Overrides::Removed),
        ] {
            assert_eq!(Behaviour::of(release).overrides, overrides, "{release}");
        }
    }

    #[test]
    fn a_future_release_gets_the_newest_rules() {
        assert_eq!(Behaviour::of(Release(3, 7)), Behaviour::of(Release::NEWEST));
    }
}
