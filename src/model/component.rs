//! The parts of a resource that have a replica count.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Kind, Resource};
use crate::base::json::Json;
use crate::base::path::FieldPath;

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
