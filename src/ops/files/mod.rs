//! Operations on manifests.

pub mod check;
pub mod fix;
pub mod fix_proof;
pub mod pairing;
pub mod plan;
pub mod variants;
