//! Whole operations. They return values, and send notices to a callback.

pub mod local_history;
pub mod pipeline;
pub mod report;
pub mod survey;
pub mod target;
pub mod wait;
