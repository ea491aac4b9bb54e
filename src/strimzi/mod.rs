//! What the Strimzi operator does. No I/O.

pub mod annotations;
pub mod authored;
pub mod claims;
pub mod conditions;
pub mod deprecations;
pub mod detect;
pub mod effects;
pub mod facts;
pub mod gitops;
pub mod kind;
pub mod layout;
pub mod node_ids;
pub mod overview;
pub mod progress;
mod release;
pub mod resize;
pub mod resource;
pub mod rules;
pub mod running;
pub mod schema;
pub mod storage;
pub mod template;
pub mod topology;
pub mod unions;

pub use kind::Kind;
pub use layout::Component;
pub use node_ids::{NodeId, NodeIds};
pub use release::{Release, Releases};
pub use resource::{Resource, ResourceId, Resources};
pub use rules::Rules;

/// A fixed seed, so that a property test fails on every machine or on none.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(2823),
        failure_persistence: None,
        ..Default::default()
    }
}
