//! The judge: resources before and after in, findings out. No I/O.
//!
//! Every check looks at one state and says what is wrong with it. An edit is judged by checking
//! both states and comparing, so no check needs to know what is new.

pub mod codes;
pub mod context;
pub mod finding;
pub mod judge;
pub mod live;
mod neighbours;
pub mod registry;
pub mod rule;
pub mod rule_context;
pub mod rules;
mod security;
pub mod suggestion;
#[cfg(test)]
pub mod tests;
pub mod upgrade;
mod validator;
mod verdict;

pub use codes::{ALL_CODES, AllowPolicy, Code};
pub use finding::{Finding, Findings, Severity, Skipped, Standing, drop_repeats};
pub use suggestion::command_on;
pub use verdict::{Delivery, Judgement, Verdict};

pub use judge::judge_edit;
