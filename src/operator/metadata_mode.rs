//! Whether a cluster keeps its metadata in ZooKeeper. This is the only place that decides.

use std::fmt;

use super::Behaviour;
use super::behaviour::Pools;
use super::layout::Roles;
use crate::base::json::Json;
use crate::model::{Resource, annotations};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MetadataMode {
    ZooKeeper,
    Migrating(Phase),
    KRaft,
}

/// How far a migration has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// It is asked for, and no status says more.
    Requested,
    Copying,
    DualWriting,
    /// The brokers have left ZooKeeper, and the user is to finish or to go back.
    PostMigration,
    Finishing,
}

/// The value of `strimzi.io/kraft`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KraftRequest {
    Disabled,
    Migration,
    Rollback,
    Enabled,
}

/// The values of `status.kafkaMetadataState`.
const STATES: [(&str, MetadataMode); 6] = [
    ("ZooKeeper", MetadataMode::ZooKeeper),
    ("KRaftMigration", MetadataMode::Migrating(Phase::Copying)),
    ("KRaftDualWriting", MetadataMode::Migrating(Phase::DualWriting)),
    ("KRaftPostMigration", MetadataMode::Migrating(Phase::PostMigration)),
    ("PreKRaft", MetadataMode::Migrating(Phase::Finishing)),
    ("KRaft", MetadataMode::KRaft),
];

impl KraftRequest {
    /// The operator takes any other value for `disabled`.
    pub fn of(kafka: &Resource) -> Self {
        let known = [Self::Migration, Self::Rollback, Self::Enabled];
        let asked = known.into_iter().find(|request| kafka.annotation_is(annotations::KRAFT, request.word()));
        asked.unwrap_or(Self::Disabled)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Disabled => "disabled",
            Self::Migration => "migration",
            Self::Rollback => "rollback",
            Self::Enabled => "enabled",
        }
    }

    /// The state in which a migration rests under this request.
    pub fn leads_to(self) -> MetadataMode {
        match self {
            Self::Disabled => MetadataMode::ZooKeeper,
            Self::Migration => MetadataMode::Migrating(Phase::PostMigration),
            Self::Rollback => MetadataMode::Migrating(Phase::DualWriting),
            Self::Enabled => MetadataMode::KRaft,
        }
    }

    pub fn is_migration_or_rollback(self) -> bool {
        matches!(self, Self::Migration | Self::Rollback)
    }
}

pub fn has_controllers(pools: &[&Resource]) -> bool {
    pools.iter().any(|pool| Roles::from_json(pool.at("spec.roles")).is_some_and(|roles| roles.controller))
}

impl MetadataMode {
    pub fn reported(kafka: &Resource) -> Option<Self> {
        let state = kafka.at("status.kafkaMetadataState").text();
        STATES.iter().find(|(name, _)| *name == state).map(|(_, mode)| *mode)
    }

    /// The operator keeps to its own record, so the status outranks the spec.
    pub fn of(kafka: &Resource, pools: &[&Resource], behaviour: Behaviour) -> Self {
        if let Some(reported) = Self::reported(kafka) {
            return reported;
        }
        if !kafka.at("spec.zookeeper").is_object() {
            return Self::KRaft;
        }
        // Before the annotation a feature gate decided, and later releases run nothing but KRaft.
        let reads_annotation = behaviour.kraft_by_annotation && behaviour.pools != Pools::Required;
        match KraftRequest::of(kafka) {
            KraftRequest::Enabled => Self::KRaft,
            KraftRequest::Migration | KraftRequest::Rollback => Self::Migrating(Phase::Requested),
            KraftRequest::Disabled if !reads_annotation && has_controllers(pools) => Self::KRaft,
            KraftRequest::Disabled => Self::ZooKeeper,
        }
    }

    /// Whether the next reconciliation still runs ZooKeeper.
    pub fn keeps_zookeeper(self, kafka: &Resource) -> bool {
        match self {
            Self::ZooKeeper => true,
            Self::Migrating(_) => KraftRequest::of(kafka) != KraftRequest::Enabled,
            Self::KRaft => false,
        }
    }
}

/// As the status has it.
impl fmt::Display for MetadataMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(STATES.iter().find(|(_, mode)| mode == self).map_or("KRaftMigration", |(name, _)| name))
    }
}

#[cfg(test)]
mod tests {
    use crate::model::Resource;
    use crate::model::annotations;
    use crate::operator::Behaviour;
    use serde_json::json;

    use super::*;
    use crate::model::Release;

    #[test]
    fn a_controller_pool_proves_kraft_only_where_no_annotation_is_read() {
        let controllers = Resource::new(json!({"spec": {"roles": ["controller"]}}));
        for (minor, annotation, state, expected) in [
            (45, None, None, MetadataMode::ZooKeeper),
            (37, None, None, MetadataMode::KRaft),
            (48, None, None, MetadataMode::KRaft),
            (45, Some("Enabled"), None, MetadataMode::KRaft),
            (45, Some("migration"), None, MetadataMode::Migrating(Phase::Requested)),
            (45, Some("enabled"), Some("ZooKeeper"), MetadataMode::ZooKeeper),
        ] {
            let kafka = Resource::new(json!({
                "metadata": {"annotations": {annotations::KRAFT: annotation}},
                "spec": {"zookeeper": {}},
                "status": {"kafkaMetadataState": state},
            }));
            let mode = MetadataMode::of(&kafka, &[&controllers], Behaviour::of(Release(0, minor)));
            assert_eq!(mode, expected, "0.{minor} {annotation:?} {state:?}");
        }
    }
}
