//! The route to a later release, and the conversion of resources for it.

pub mod conversion;
pub mod route;
pub mod blockers;
