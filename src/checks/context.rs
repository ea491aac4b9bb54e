//! One state under judgement, and the checks that run on it.

use std::collections::HashMap;
use std::sync::RwLock;

use super::{
    Findings, claims, deprecations, fields, metadata, nodes, per_node, pools, scale_down, security, status,
    storage, templates,
};
use crate::model::snapshot::{Facts, Source};
use crate::model::{Kind, Resource, ResourceId, Resources};
use crate::operator::Behaviour;
use crate::operator::detect::{Detected, detect};
use crate::operator::topology::Cluster;

pub struct Context<'a> {
    /// What the cluster holds, or is taken to hold.
    pub before: &'a Resources,
    /// The state being checked. The same as `before` when nothing is edited.
    pub after: &'a Resources,
    pub facts: &'a Facts,
    pub is_edit: bool,
    /// Both states of an edit, so that both are judged as the same release.
    states: [&'a Resources; 2],
    /// Thousands of topics ask for the same count.
    broker_counts: RwLock<HashMap<ResourceId, Option<usize>>>,
}

impl<'a> Context<'a> {
    pub fn without_edit(resources: &'a Resources, facts: &'a Facts) -> Self {
        let (states, broker_counts) = ([resources; 2], RwLock::default());
        Self { before: resources, after: resources, facts, is_edit: false, states, broker_counts }
    }

    /// The state before an edit, and the state after it.
    pub fn around_edit(before: &'a Resources, after: &'a Resources, facts: &'a Facts) -> [Self; 2] {
        let states = [before, after];
        states.map(|after| Self { after, is_edit: true, states, ..Self::without_edit(before, facts) })
    }

    pub fn release(&self, id: &ResourceId) -> Detected {
        detect(id, &self.states, self.facts)
    }

    pub fn is_live(&self) -> bool {
        self.facts.source == Source::Cluster
    }

    /// The resources, if they are known to hold every one of this kind that matters.
    pub fn whole(&self, kind: Kind) -> Option<&'a Resources> {
        (self.is_live() && self.facts.why_unlisted(&[kind]).is_none()).then_some(self.after)
    }

    /// The cluster as the newest release that it may be on would see it.
    pub fn cluster(&self, id: &ResourceId) -> Cluster<'a> {
        Cluster::new(id, self.before, self.after, self.facts, self.release(id).behaviour())
    }

    /// None when the input may hold only some of the brokers.
    pub fn broker_count(&self, kafka: &ResourceId) -> Option<usize> {
        if let Some(known) = self.broker_counts.read().ok()?.get(kafka) {
            return *known;
        }
        let cluster = self.cluster(kafka);
        let count = self.has_every_broker(&cluster).then(|| cluster.wanted_brokers().len());
        self.broker_counts.write().ok()?.insert(kafka.clone(), count);
        count
    }

    /// Files are taken for a whole cluster when they hold the Kafka, brokers and a quorum.
    pub fn has_every_broker(&self, cluster: &Cluster) -> bool {
        let has_quorum = cluster.uses_zookeeper || !cluster.wanted_with(|roles| roles.controller).is_empty();
        cluster.kafka.is_some()
            && !cluster.wanted_brokers().is_empty()
            && self.facts.why_incomplete(&cluster.id).is_none()
            && (self.is_live() || has_quorum || !cluster.uses_pools)
    }

    pub fn check_resource(&self, resource: &Resource, out: &mut Findings) {
        fields::check(self, resource, out);
        deprecations::check(self, resource, out);
        metadata::check(resource, out);
        security::check_acls(self, resource, out);
        pools::check_label(self, resource, out);
        scale_down::check_topic(self, resource, out);
        status::check(self, resource, out);
    }

    pub fn check_cluster(&self, id: &ResourceId, behaviour: Behaviour) -> Findings {
        let cluster = Cluster::new(id, self.before, self.after, self.facts, behaviour);
        let mut out = Findings::default();
        storage::check(self, &cluster, &mut out);
        claims::check(self, &cluster, &mut out);
        nodes::check(self, &cluster, &mut out);
        scale_down::check(self, &cluster, &mut out);
        per_node::check(self, &cluster, &mut out);
        pools::check(self, &cluster, &mut out);
        templates::check(&cluster, &mut out);
        out
    }
}
