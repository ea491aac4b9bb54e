//! The operator's feature gates, from `FeatureGates` in each of Strimzi's releases.

use crate::model::{Release, Releases};

const FIRST_WITH_GATES: Release = Release(0, 23);

/// Each with the releases that know it.
const GATES: [(&str, Releases); 11] = [
    ("ControlPlaneListener", Releases::between(Release(0, 23), Release(0, 31))),
    ("ServiceAccountPatching", Releases::between(Release(0, 24), Release(0, 29))),
    ("UseStrimziPodSets", Releases::between(Release(0, 27), Release(0, 34))),
    ("UseKRaft", Releases::between(Release(0, 29), Release(0, 41))),
    ("StableConnectIdentities", Releases::between(Release(0, 34), Release(0, 38))),
    ("KafkaNodePools", Releases::between(Release(0, 36), Release(0, 40))),
    ("UnidirectionalTopicOperator", Releases::between(Release(0, 36), Release(0, 40))),
    ("ContinueReconciliationOnManualRollingUpdateFailure", Releases::between(Release(0, 41), Release(0, 45))),
    ("ServerSideApplyPhase1", Releases::between(Release(0, 48), Release(1, 1))),
    ("UseConnectBuildWithBuildah", Releases::since(Release(0, 49))),
    ("UseBackgroundPodDeletion", Releases::since(Release(1, 1))),
];

/// None for a release that reads no gates, or that is newer than this table.
pub fn gates_of(release: Release) -> Option<Vec<&'static str>> {
    let known = GATES.iter().filter(|(_, releases)| releases.contains(release));
    (FIRST_WITH_GATES..=Release::NEWEST).contains(&release).then(|| known.map(|(name, _)| *name).collect())
}
