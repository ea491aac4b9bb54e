//! Operations on manifests.

pub mod check;
pub mod coverage;
pub mod fix;
pub mod fix_proof;
pub mod links;
pub mod pairing;
pub mod plan;
pub mod variants;
