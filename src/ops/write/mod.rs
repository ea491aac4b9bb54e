//! Operations that write to a cluster.

pub mod commit;
pub mod dry_run;
pub mod edits;
pub mod pipeline;
pub mod rebalance;
