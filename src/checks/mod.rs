//! The judge: resources before and after in, findings out. No I/O.
//!
//! An edit is judged by checking both states and comparing the findings. Only a rule that is about
//! the change itself, such as a removal, looks at the earlier state.

pub mod allow;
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
pub mod unknowns;
pub mod upgrade;
mod validator;
pub mod verdict;

pub use codes::{ALL_CODES, AllowPolicy, Code};
pub use finding::{Finding, Findings, Severity, Skipped, Standing, drop_repeats};
pub use suggestion::command_on;
pub use verdict::{Delivery, Judgement, Verdict};

pub use judge::judge_edit;
