//! What the operator did. No I/O, and no clock.

pub mod overview;
pub mod progress;
pub mod waiter;
