//! One state under judgement.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::neighbours;
use crate::base::parallel::Memo;
use crate::model::kafka_version::KafkaVersion;
use crate::model::snapshot::{Facts, Source};
use crate::model::{Kind, Resource, ResourceId, Resources, annotations};
use crate::operator::detect::{Detected, detect};
use crate::operator::running::Evidence;
use crate::operator::topology::{Cluster, Group};

pub struct Context<'a> {
    /// What the cluster holds, or is taken to hold.
    pub before: &'a Resources,
    /// The state being checked. The same as `before` when nothing is edited.
    pub after: &'a Resources,
    pub facts: &'a Facts,
    pub is_edit: bool,
    /// Both states of an edit, so that both are judged as the same release.
    states: [&'a Resources; 2],
    // Thousands of topics ask the same questions.
    versions: Memo<(ResourceId, Box<str>), Arc<Versions>>,
    clusters: Memo<ResourceId, Arc<Cluster<'a>>>,
    broker_counts: Memo<ResourceId, Option<usize>>,
    pub(super) index: neighbours::Index<'a>,
}

/// The software that a resource is for.
pub struct Versions {
    pub release: Detected,
    /// Those that its Kafka may run.
    pub kafka_versions: BTreeSet<KafkaVersion>,
    /// Why the real version may be none of those, as a sentence.
    pub doubt: Option<String>,
}

impl<'a> Context<'a> {
    pub fn without_edit(resources: &'a Resources, facts: &'a Facts) -> Self {
        Self {
            before: resources,
            after: resources,
            facts,
            is_edit: false,
            states: [resources; 2],
            versions: Memo::default(),
            clusters: Memo::default(),
            broker_counts: Memo::default(),
            index: Default::default(),
        }
    }

    /// The state before an edit, and the state after it.
    pub fn around_edit(before: &'a Resources, after: &'a Resources, facts: &'a Facts) -> [Self; 2] {
        let states = [before, after];
        let earlier = facts.earlier.as_deref().unwrap_or(facts);
        [(before, earlier), (after, facts)].map(|(after, facts)| Self {
            after,
            is_edit: true,
            states,
            ..Self::without_edit(before, facts)
        })
    }

    pub fn release(&self, id: &ResourceId) -> Detected {
        detect(id, &self.states, self.facts)
    }

    pub fn versions(&self, resource: &Resource) -> Arc<Versions> {
        let work_out = || {
            let release = self.release(&resource.id);
            let kafka = resource.kafka_id().and_then(|id| self.after.get(&id));
            let doubt = release.doubt_about_kafka_version(kafka);
            Arc::new(Versions { kafka_versions: release.kafka_versions(kafka), release, doubt })
        };
        match resource.kafka_id() {
            Some(kafka) if resource.id.kind.is_numerous() => {
                self.versions.get((kafka, resource.version().into()), work_out)
            }
            _ => work_out(),
        }
    }

    pub fn is_live(&self) -> bool {
        self.facts.source == Source::Cluster
    }

    /// The resource as the cluster holds it now. None for files.
    pub fn live(&self, id: &ResourceId) -> Option<&'a Resource> {
        if self.is_live() { self.before.get(id) } else { None }
    }

    /// The resources, if they are known to hold every one of this kind that matters.
    pub fn whole(&self, kind: Kind) -> Option<&'a Resources> {
        (self.is_live() && self.facts.why_unlisted(&[kind]).is_none()).then_some(self.after)
    }

    /// The cluster as the newest release that it may be on would see it.
    pub fn cluster(&self, id: &ResourceId) -> Arc<Cluster<'a>> {
        let build =
            || Cluster::new(id, self.before, self.after, self.facts, self.release(id).behaviour()).into();
        self.clusters.get(id.clone(), build)
    }

    /// None when the input may hold only some of the brokers.
    pub fn broker_count(&self, kafka: &ResourceId) -> Option<usize> {
        self.broker_counts.get(kafka.clone(), || {
            let cluster = self.cluster(kafka);
            self.has_every_broker(&cluster).then(|| cluster.wanted_brokers().len())
        })
    }

    /// Files are taken for a whole cluster when they hold the Kafka, brokers and a quorum.
    pub fn has_every_broker(&self, cluster: &Cluster) -> bool {
        let has_quorum = cluster.uses_zookeeper || !cluster.wanted_with(|roles| roles.controller).is_empty();
        cluster.kafka.is_some()
            && !cluster.wanted_brokers().is_empty()
            && self.facts.why_incomplete(&cluster.id).is_none()
            && (self.is_live() || has_quorum || !cluster.uses_pools)
    }

    /// Files do not say in which order their pools once came to be, which decided the IDs.
    pub fn knows_node_ids(&self, cluster: &Cluster) -> bool {
        let is_pinned = |pool: &Group| {
            pool.running.evidence == Evidence::PoolStatus
                || pool.resource().annotation(annotations::NEXT_NODE_IDS).is_some()
        };
        let is_new = self.facts.source == Source::Baseline && !self.before.has(&cluster.id);
        let has_one_order = is_new || cluster.pools().count() == 1;
        self.is_live() || cluster.pools().all(is_pinned) || (has_one_order && self.has_every_broker(cluster))
    }
}
