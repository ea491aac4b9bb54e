//! Whole operations. They return values, and send notices to a callback.

pub mod files;
pub mod gather;
pub mod interrupt;
pub mod live;
pub mod local_history;
pub mod options;
pub mod report;
pub mod target;
pub mod templates;
pub mod write;
