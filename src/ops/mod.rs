//! Whole operations. They return values, and send notices to a callback.

pub mod check;
mod commit;
mod dry_run;
pub mod edits;
pub mod fix;
pub mod fleet;
pub mod history;
pub mod interrupt;
pub mod judging;
pub mod local_history;
mod pairing;
pub mod plan;
pub mod rebalance;
pub mod status;
mod variants;
pub mod write;

pub mod report;
pub mod survey;
pub mod target;
pub mod wait;
