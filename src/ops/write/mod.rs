//! Operations that write to a cluster.

pub mod rebalance;
pub mod edits;
pub mod dry_run;
pub mod commit;
pub mod pipeline;
