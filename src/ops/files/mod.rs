//! Operations on manifests.

pub mod check;
mod compare;
pub mod coverage;
mod doubt;
mod fate;
pub mod fix;
pub mod fix_proof;
pub mod inspect;
pub mod links;
mod operator;
pub mod pairing;
pub mod placing;
pub mod plan;
mod remarks;
pub mod variants;
