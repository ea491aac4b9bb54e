//! The route to a later release, and the conversion of resources for it.

pub mod blockers;
pub mod conversion;
pub mod hazards;
pub mod route;
pub mod stops;
