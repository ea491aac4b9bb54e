//! Resources, releases, snapshots and records. No I/O.

pub mod annotations;
pub mod authored;
pub mod component;
pub mod conditions;
pub mod gitops;
pub mod kind;
pub mod milestones;
pub mod node_ids;
pub mod origin;
pub mod outcome;
pub mod record;
pub mod release;
pub mod resource;
pub mod schema;
pub mod size;
pub mod snapshot;
pub mod volume;

pub use component::Component;
pub use kind::Kind;
pub use node_ids::{NodeId, NodeIds};
pub use release::{Release, Releases};
pub use resource::{Resource, ResourceId, Resources};
