//! The commands, run against real API servers.

#[path = "../support/mod.rs"]
mod support;

mod accepting;
mod action;
mod apply;
mod causes;
mod connection;
mod day_two;
mod deployer_rules;
mod deployers;
mod diagnosis;
mod docs;
mod faults;
mod files;
mod fix;
mod fix_overlays;
mod fleet;
mod habits;
mod history;
mod layouts;
mod ledger;
mod overrides;
mod patch;
mod plan;
mod proof;
mod reading;
mod real_kafka;
mod rebalance;
mod recipes;
mod repositories;
mod scale;
mod scale_checks;
mod schema;
mod status;
mod sweep;
mod system;
mod templates;
mod undo;
mod upgrade;
mod verdicts;
mod wait;
mod warnings;

/// What nearly every test file uses.
mod prelude {
    pub use insta::assert_snapshot;
    pub use serde_json::{Value, json};

    pub use crate::support::Strimzi::*;
    pub use crate::support::fixtures::*;
    pub use crate::support::proxy::{Fault, Proxy, Request};
    pub use crate::support::server::eventually;
    pub use crate::support::shell::finding;
    pub use crate::support::{Run, Sandbox, Shell, Strimzi};

    pub const NONE: [&str; 0] = [];
}
