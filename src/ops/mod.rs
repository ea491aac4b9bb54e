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
#[cfg(test)]
mod recorded;
pub mod report;
pub mod status;
pub mod survey;
pub mod target;
mod variants;
pub mod wait;
pub mod write;
