//! Operations on manifests.

pub mod variants;
pub mod plan;
pub mod pairing;
pub mod fix;
pub mod check;
