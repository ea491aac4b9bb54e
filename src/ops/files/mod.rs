//! Operations on manifests.

pub mod check;
pub mod fix;
pub mod pairing;
pub mod plan;
pub mod variants;
