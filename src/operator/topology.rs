//! A Kafka cluster as the operator's next reconciliation will see it: what runs, what is wanted.

use serde_json::Value;

use super::layout::{GroupSpec, Layout, Roles};
use super::running::{self, Running};
use super::storage::diff::StorageDiff;
use super::storage::without_foreign_fields;
use super::{Behaviour, id_assignment};
use crate::model::snapshot::Facts;
use crate::model::{Component, Kind, NodeId, NodeIds, Resource, ResourceId, Resources};

#[derive(Debug, Clone)]
pub struct Group<'a> {
    pub spec: GroupSpec<'a>,
    pub running: Running,
    pub wanted: NodeIds,
    pub diff: StorageDiff,
}

impl Group<'_> {
    pub fn resource(&self) -> &Resource {
        self.spec.resource
    }

    pub fn joining(&self) -> NodeIds {
        self.wanted.without(&self.running.nodes)
    }

    pub fn leaving(&self) -> NodeIds {
        self.running.nodes.without(&self.wanted)
    }

    pub fn staying(&self) -> NodeIds {
        self.wanted.shared_with(&self.running.nodes)
    }

    /// Nodes that stop being brokers, by leaving or by losing the role.
    pub fn retiring_brokers(&self) -> NodeIds {
        match (self.running.roles.broker, self.spec.roles.broker) {
            (false, _) => NodeIds::default(),
            (true, true) => self.leaving(),
            (true, false) => self.running.nodes.clone(),
        }
    }

    /// The storage that the operator will use.
    pub fn effective_storage(&self) -> &Value {
        let is_rejected = self.diff.is_rejected() && !self.running.storage_is_doubtful;
        match &self.running.storage {
            Some(accepted) if is_rejected => accepted,
            _ => self.spec.storage,
        }
    }

    /// Its nodes have run and are still wanted, but neither their workload nor a pod of it is left.
    pub fn has_vanished(&self, facts: &Facts) -> bool {
        let id = &self.resource().id;
        // What could not be read is not known to be gone.
        let Ok(pods) = facts.pods(&id.namespace) else { return false };
        if facts.why_unlisted(&[Kind::PodSet]).is_some() {
            return false;
        }
        let nodes = self.staying();
        let has_a_workload = facts.workload(id, &self.spec.workload).is_some();
        let has_a_pod = nodes.iter().any(|node| pods.contains_key(&self.pod(node)));
        !nodes.is_empty() && !has_a_workload && !has_a_pod
    }

    pub fn pod(&self, node: NodeId) -> String {
        format!("{}-{node}", self.spec.workload)
    }
}

#[derive(Debug, Clone)]
pub struct Cluster<'a> {
    pub id: ResourceId,
    /// None when only its pools are known.
    pub kafka: Option<&'a Resource>,
    pub behaviour: Behaviour,
    pub uses_pools: bool,
    pub used_pools: bool,
    pub uses_zookeeper: bool,
    pub groups: Vec<Group<'a>>,
    /// Groups that have nodes but that no resource describes any more.
    pub dropped: Vec<Group<'a>>,
}

impl<'a> Cluster<'a> {
    /// What runs is read from `before`; what is wanted, from `after`.
    pub fn new(
        id: &ResourceId,
        before: &'a Resources,
        after: &'a Resources,
        facts: &Facts,
        behaviour: Behaviour,
    ) -> Self {
        let old = Layout::of(id, before, behaviour);
        let new = Layout::of(id, after, behaviour);
        let observed = running::observe(&old, facts, behaviour);
        let mut unclaimed: Vec<_> = old.groups.into_iter().zip(observed).collect();

        // Groups are matched by workload, which is how a pool named `kafka` inherits plain brokers.
        let mut claim =
            |spec: &GroupSpec| match unclaimed.iter().position(|(old, _)| old.workload == spec.workload) {
                Some(position) => {
                    let (old, mut running) = unclaimed.remove(position);
                    if spec.is_pool() && !old.is_pool() {
                        running.counted = NodeIds::default();
                    }
                    running
                }
                None => facts
                    .workload(id, &spec.workload)
                    .map(|found| Running::adopted(found, spec.roles))
                    .unwrap_or_default(),
            };
        let paired: Vec<_> = new.groups.into_iter().map(|spec| (claim(&spec), spec)).collect();

        let pools = paired.iter().filter(|(_, spec)| spec.is_pool());
        let requests: Vec<_> = pools.map(|(running, spec)| spec.request(running.counted.clone())).collect();
        let mut assigned = id_assignment::assign(&requests).into_iter();
        let groups = paired.into_iter().map(|(running, spec)| {
            let wanted = assigned.next().unwrap_or_else(|| NodeIds::first(spec.replicas));
            let surviving = running.counted.shared_with(&wanted);
            let compare = |accepted| match spec.component {
                // The operator copies plain brokers into a pool of its own, without foreign fields.
                Component::Kafka => StorageDiff::between(
                    &without_foreign_fields(accepted),
                    &without_foreign_fields(spec.storage),
                    &surviving,
                    behaviour,
                ),
                _ => StorageDiff::between(accepted, spec.storage, &surviving, behaviour),
            };
            let diff = match &running.storage {
                Some(accepted) if spec.storage.is_object() => compare(accepted),
                _ => StorageDiff::default(),
            };
            Group { spec, running, wanted, diff }
        });
        let dropped = unclaimed.into_iter().filter(|(_, running)| !running.nodes.is_empty());
        Self {
            id: id.clone(),
            kafka: new.kafka,
            behaviour,
            uses_pools: new.uses_pools,
            used_pools: old.uses_pools,
            uses_zookeeper: new.uses_zookeeper,
            groups: groups.collect(),
            dropped: dropped
                .map(|(spec, running)| Group {
                    spec,
                    running,
                    wanted: NodeIds::default(),
                    diff: StorageDiff::default(),
                })
                .collect(),
        }
    }

    pub fn group(&self, resource: &ResourceId, component: Component) -> Option<&Group<'a>> {
        self.groups.iter().find(|group| group.resource().id == *resource && group.spec.component == component)
    }

    pub fn all_groups(&self) -> impl Iterator<Item = &Group<'a>> {
        self.groups.iter().chain(&self.dropped)
    }

    pub fn pools(&self) -> impl Iterator<Item = &Group<'a>> {
        self.groups.iter().filter(|group| group.spec.is_pool())
    }

    pub fn running_with(&self, role: fn(Roles) -> bool) -> NodeIds {
        self.all_groups()
            .filter(|group| role(group.running.roles))
            .flat_map(|group| group.running.nodes.iter())
            .collect()
    }

    pub fn wanted_with(&self, role: fn(Roles) -> bool) -> NodeIds {
        self.groups
            .iter()
            .filter(|group| role(group.spec.roles))
            .flat_map(|group| group.wanted.iter())
            .collect()
    }

    pub fn running_brokers(&self) -> NodeIds {
        self.running_with(|roles| roles.broker)
    }

    pub fn wanted_brokers(&self) -> NodeIds {
        self.wanted_with(|roles| roles.broker)
    }

    /// A field of the Kafka; null when the Kafka is not known.
    pub fn kafka_field(&self, dotted: &str) -> &'a Value {
        self.kafka.map_or(&Value::Null, |kafka| kafka.at(dotted))
    }
}
