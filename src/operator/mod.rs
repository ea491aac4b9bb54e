//! What the operator will do. No I/O.

pub mod addresses;
pub mod auto_rebalance;
pub mod behaviour;
pub mod claims;
pub mod connectors;
pub mod detect;
pub mod effects;
pub mod id_assignment;
pub mod layout;
pub mod metadata_mode;
pub mod rescale;
pub mod restarts;
pub mod rights;
pub mod running;
pub mod storage;
pub mod template;
pub mod topology;
pub mod versions;
pub mod workers;

pub use behaviour::Behaviour;
