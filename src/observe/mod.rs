//! What the operator did. No I/O, and no clock.

pub mod access;
mod cluster_pass;
pub mod drain;
pub mod goal;
mod open_items;
pub mod overview;
mod pass;
pub mod proof;
mod single_pass;
pub mod system;
pub mod waiter;
