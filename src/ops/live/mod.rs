//! Operations that only read a cluster.

pub mod wait;
pub mod survey;
pub mod status;
pub mod history;
pub mod fleet;
