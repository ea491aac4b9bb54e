//! What the operator did. No I/O, and no clock.

pub mod access;
mod cluster_pass;
pub mod drain;
pub mod goal;
pub mod overview;
mod pass;
pub mod proof;
mod single_pass;
pub mod system;
pub mod waiter;
