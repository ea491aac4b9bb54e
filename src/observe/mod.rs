//! What the operator did. No I/O, and no clock.

pub mod access;
pub mod client_setup;
pub mod connect;
mod describe;
pub mod drain;
mod evidence;
pub mod goal;
pub mod health;
mod memory;
pub mod overview;
mod pass;
mod progress;
mod proofs;
mod rebalance_pass;
pub mod system;
pub mod waiter;
