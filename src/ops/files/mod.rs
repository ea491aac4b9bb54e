//! Operations on manifests.

pub mod check;
mod compare;
pub mod coverage;
mod doubt;
mod fate;
pub mod fix;
pub mod fix_proof;
pub mod links;
pub mod pairing;
pub mod placing;
pub mod plan;
pub mod variants;
