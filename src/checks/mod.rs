//! The judge: resources before and after in, findings out. No I/O.
//!
//! Every check looks at one state and says what is wrong with it. An edit is judged by checking
//! both states and comparing, so no check needs to know what is new.

pub mod codes;
mod context;
mod finding;
pub mod judge;
pub mod live;
mod neighbours;
pub mod rule;
pub mod rule_context;
pub mod rules;
mod security;
mod suggestion;
#[cfg(test)]
pub mod tests;
pub mod upgrade;
mod validator;
mod verdict;

pub use codes::{ALL_CODES, COUNT_CHANGED, DATA_NOT_RESTORED, SERVER_REFUSED, code_named};
pub use finding::{AllowPolicy, Code, Finding, Findings, Severity, Skipped, Standing};
pub use suggestion::command_on;
pub use verdict::{Delivery, Judgement, Verdict};

pub use judge::judge_edit;
pub use rules::pools::POOL_REMOVED;
