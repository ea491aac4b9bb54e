//! Field paths, JSON, words and failures, which know nothing of Strimzi.

pub mod diff;
pub mod edit;
pub mod failure;
pub mod json;
pub mod notice;
pub mod parallel;
pub mod path;
pub mod secrets;
pub mod words;

/// A fixed seed, so that a property test fails on every machine or on none.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(2823),
        failure_persistence: None,
        ..Default::default()
    }
}
