//! Whole operations. They return values, and send notices to a callback.

pub mod options;
pub mod live;
pub mod files;
pub mod write;
pub mod interrupt;
pub mod local_history;
pub mod report;
pub mod target;
