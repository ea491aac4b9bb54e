//! Which parts of which resources describe nodes.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::node_ids::{IdPreference, PoolRequest};
use super::rules::Pools;
use super::{Kind, NodeIds, Resource, ResourceId, Resources, Rules, annotations};
use crate::json::{FieldPath, Json};

/// The thing that a replica count counts. These names are stored in scaling records.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Component {
    Kafka,
    ZooKeeper,
    Pool,
    Connect,
    MirrorMaker,
    MirrorMaker2,
    Bridge,
}

impl Component {
    /// The component of a kind whose pods hold no data.
    pub fn stateless(kind: Kind) -> Option<Self> {
        match kind {
            Kind::Connect | Kind::ConnectS2I => Some(Self::Connect),
            Kind::MirrorMaker => Some(Self::MirrorMaker),
            Kind::MirrorMaker2 => Some(Self::MirrorMaker2),
            Kind::Bridge => Some(Self::Bridge),
            _ => None,
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }

    pub fn path(self, field: &str) -> FieldPath {
        let section = match self {
            Self::Kafka => "spec.kafka",
            Self::ZooKeeper => "spec.zookeeper",
            _ => "spec",
        };
        FieldPath::dotted(section).key(field)
    }

    pub fn replicas(self, resource: &Resource) -> u32 {
        let default = match self {
            Self::Connect | Self::MirrorMaker2 => 3,
            Self::Bridge | Self::MirrorMaker => 1,
            Self::Kafka | Self::ZooKeeper | Self::Pool => 0,
        };
        let set = self.path("replicas").find(&resource.body).number();
        set.map_or(default, |count| u32::try_from(count.max(0)).unwrap_or(u32::MAX))
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(serde_json::json!(self).text())
    }
}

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
    pub fn of(cluster: &ResourceId, resources: &'a Resources, rules: Rules) -> Self {
        let kafka = resources.get(cluster);
        let opted_in = |annotation| kafka.is_none_or(|kafka| kafka.annotation_is(annotation, "enabled"));
        let uses_pools = match rules.pools {
            Pools::Unavailable => kafka.is_none(),
            Pools::OptIn => opted_in(annotations::NODE_POOLS),
            Pools::RequiredAndAnnotated | Pools::Required => true,
        };
        let mut groups: Vec<GroupSpec> = if uses_pools {
            let pools = resources.members(cluster, Kind::NodePool).into_iter();
            pools.map(|pool| GroupSpec::new(cluster, pool, Component::Pool)).collect()
        } else {
            kafka.map(|kafka| GroupSpec::new(cluster, kafka, Component::Kafka)).into_iter().collect()
        };
        // Outside a migration the operator keeps to its own record, whatever the annotation says.
        let uses_kraft = match kafka.map(|kafka| kafka.at("status.kafkaMetadataState").text()) {
            Some(state @ ("KRaft" | "ZooKeeper")) => state == "KRaft",
            _ if rules.kraft_by_annotation => opted_in(annotations::KRAFT),
            _ => groups.iter().any(|group| group.roles.controller),
        };
        let zookeeper = kafka
            .filter(|kafka| rules.runs_zookeeper && !uses_kraft && kafka.at("spec.zookeeper").is_object());
        groups.extend(zookeeper.map(|kafka| GroupSpec::new(cluster, kafka, Component::ZooKeeper)));
        Self { kafka, uses_pools, uses_zookeeper: zookeeper.is_some(), groups }
    }
}
