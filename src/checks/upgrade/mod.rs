//! The route to a later release, and the conversion of resources for it.

pub mod blockers;
pub mod conversion;
pub mod hazards;
pub mod obstacles;
pub mod platform;
pub mod route;
pub mod steps;
pub mod stops;
