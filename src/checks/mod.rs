//! The judge: resources before and after in, findings out. No I/O.
//!
//! Every check looks at one state and says what is wrong with it. An edit is judged by checking
//! both states and comparing, so no check needs to know what is new.

mod claims;
pub mod codes;
mod context;
pub mod conversion;
pub mod deprecations;
pub mod diagnosis;
mod fields;
mod finding;
pub mod judge;
mod metadata;
mod neighbours;
mod nodes;
mod per_node;
mod pools;
pub mod route;
pub mod rules;
pub mod scale_down;
mod security;
mod status;
mod storage;
mod suggestion;
mod templates;
#[cfg(test)]
pub mod tests;
pub mod upgrade;
mod validator;
mod verdict;

pub use codes::{ALL_CODES, COUNT_CHANGED, DATA_NOT_RESTORED, SERVER_REFUSED, code_named};
pub use finding::{Code, Finding, Findings, Leeway, Severity, Skipped, Standing};
pub use suggestion::command_on;
pub use verdict::{Delivery, Judgement, Verdict};

pub use judge::judge_edit;
pub use pools::POOL_REMOVED;
