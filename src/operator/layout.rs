//! Which parts of which resources describe nodes.

use serde_json::Value;

use super::Behaviour;
use super::behaviour::Pools;
use super::id_assignment::PoolRequest;
use super::metadata_mode::MetadataMode;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::model::node_ids::IdPreference;
use crate::model::{Component, Kind, NodeIds, Resource, ResourceId, Resources, annotations};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Roles {
    pub broker: bool,
    pub controller: bool,
}

impl Roles {
    pub fn from_json(list: &Value) -> Option<Self> {
        let has = |role| list.items().iter().any(|listed| listed == role);
        list.is_array().then(|| Self { broker: has("broker"), controller: has("controller") })
    }

    pub fn names(self) -> Vec<&'static str> {
        let roles = [(self.broker, "broker"), (self.controller, "controller")];
        roles.into_iter().filter_map(|(has, name)| has.then_some(name)).collect()
    }
}

/// One set of like nodes as its spec describes it: a pool, plain brokers or ZooKeeper.
#[derive(Debug, Clone)]
pub struct GroupSpec<'a> {
    pub resource: &'a Resource,
    pub component: Component,
    /// The pool's name, `kafka` or `zookeeper`.
    pub name: &'a str,
    /// `<cluster>-<name>`, which is also the start of each pod's name.
    pub workload: String,
    pub replicas: u32,
    pub roles: Roles,
    pub storage: &'a Value,
}

impl<'a> GroupSpec<'a> {
    fn new(cluster: &ResourceId, resource: &'a Resource, component: Component) -> Self {
        let (name, roles) = match component {
            Component::Kafka => ("kafka", Roles { broker: true, controller: false }),
            Component::ZooKeeper => ("zookeeper", Roles::default()),
            _ => (resource.id.name.as_str(), Roles::from_json(resource.at("spec.roles")).unwrap_or_default()),
        };
        Self {
            resource,
            component,
            name,
            workload: format!("{}-{name}", cluster.name),
            replicas: component.replicas(resource),
            roles,
            storage: component.path("storage").find(&resource.body),
        }
    }

    pub fn is_pool(&self) -> bool {
        self.component == Component::Pool
    }

    pub fn storage_path(&self) -> FieldPath {
        self.component.path("storage")
    }

    pub fn request(&self, current: NodeIds) -> PoolRequest {
        let preference =
            |name| self.resource.annotation(name).and_then(IdPreference::parse).unwrap_or_default();
        PoolRequest {
            current,
            replicas: self.replicas,
            next: preference(annotations::NEXT_NODE_IDS),
            remove: preference(annotations::REMOVE_NODE_IDS),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Layout<'a> {
    pub kafka: Option<&'a Resource>,
    pub uses_pools: bool,
    pub uses_zookeeper: bool,
    /// Pools by name, or the plain brokers; then ZooKeeper.
    pub groups: Vec<GroupSpec<'a>>,
}

impl<'a> Layout<'a> {
    pub fn of(cluster: &ResourceId, resources: &'a Resources, behaviour: Behaviour) -> Self {
        let kafka = resources.get(cluster);
        let opted_in = |annotation| kafka.is_none_or(|kafka| kafka.annotation_is(annotation, "enabled"));
        let uses_pools = match behaviour.pools {
            Pools::Unavailable => kafka.is_none(),
            Pools::OptIn => opted_in(annotations::NODE_POOLS),
            Pools::RequiredAndAnnotated | Pools::Required => true,
        };
        let pools = resources.members(cluster, Kind::NodePool);
        let mut groups: Vec<GroupSpec> = if uses_pools {
            pools.iter().map(|pool| GroupSpec::new(cluster, pool, Component::Pool)).collect()
        } else {
            kafka.map(|kafka| GroupSpec::new(cluster, kafka, Component::Kafka)).into_iter().collect()
        };
        let zookeeper = kafka.filter(|kafka| {
            behaviour.runs_zookeeper
                && kafka.at("spec.zookeeper").is_object()
                && MetadataMode::of(kafka, &pools, behaviour).keeps_zookeeper(kafka)
        });
        groups.extend(zookeeper.map(|kafka| GroupSpec::new(cluster, kafka, Component::ZooKeeper)));
        Self { kafka, uses_pools, uses_zookeeper: zookeeper.is_some(), groups }
    }
}
