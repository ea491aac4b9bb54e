//! The sections that many rules look at.

use crate::checks::rule::Places;
use crate::model::Kind;

pub const KAFKA: Places = &[(&[Kind::Kafka], "")];
pub const KAFKA_SPEC: Places = &[(&[Kind::Kafka], "spec")];
pub const BROKERS: Places = &[(&[Kind::Kafka], "spec.kafka")];
pub const LISTENER: Places = &[(&[Kind::Kafka], "spec.kafka.listeners[]")];
pub const LISTENER_AUTHENTICATION: Places = &[(&[Kind::Kafka], "spec.kafka.listeners[].authentication")];
pub const ZOOKEEPER: Places = &[(&[Kind::Kafka], "spec.zookeeper")];
pub const CRUISE_CONTROL: Places = &[(&[Kind::Kafka], "spec.cruiseControl")];
pub const POOL: Places = &[(&[Kind::NodePool], "spec")];
pub const TOPIC: Places = &[(&[Kind::Topic], "spec")];
pub const USER: Places = &[(&[Kind::User], "spec")];
pub const ACL: Places = &[(&[Kind::User], "spec.authorization.acls[]")];
pub const CONNECT: Places = &[(&[Kind::Connect], "spec")];
pub const ARTIFACT: Places = &[(&[Kind::Connect], "spec.build.plugins[].artifacts[]")];
pub const CONNECTOR: Places = &[(&[Kind::Connector], "spec")];
pub const WHOLE_CONNECTOR: Places = &[(&[Kind::Connector], "")];
pub const MIRROR_MAKER: Places = &[(&[Kind::MirrorMaker2], "spec")];
pub const BRIDGE: Places = &[(&[Kind::Bridge], "spec")];
pub const REBALANCE: Places = &[(&[Kind::Rebalance], "spec")];
