//! Resources, releases, snapshots and records. No I/O.

pub mod annotations;
pub mod authored;
pub mod certificate;
pub mod claim;
pub mod component;
pub mod conditions;
pub mod contents;
pub mod gitops;
pub mod kafka_version;
pub mod kind;
pub mod messages;
pub mod milestones;
pub mod names;
pub mod node_ids;
pub mod origin;
pub mod outcome;
pub mod pod;
pub mod quantity;
pub mod rebalance;
pub mod record;
pub mod release;
pub mod resource;
pub mod resources;
pub mod schema;
pub mod size;
pub mod snapshot;
pub mod stored;
pub mod variables;
pub mod volume;
pub mod workload;

pub use component::Component;
pub use kind::Kind;
pub use node_ids::{NodeId, NodeIds};
pub use release::{Release, Releases};
pub use resource::{Resource, ResourceId};
pub use resources::Resources;
