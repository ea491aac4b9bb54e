//! Operations that only read a cluster.

pub mod check;
mod diagnosis;
pub mod fleet;
pub mod history;
pub mod kafka;
pub mod status;
pub mod wait;
