//! Tables of facts about Strimzi and Kafka. No I/O.
//!
//! The facts are from Strimzi and Apache Kafka, both under Apache-2.0. `data/README.md` says from where.

pub mod annotations;
pub mod deprecations;
pub mod feature_gates;
pub mod forbidden;
pub mod goals;
pub mod kafka_config;
pub mod kafka_limits;
pub mod kafka_versions;
pub mod own_names;
pub mod references;
pub mod schemas;
pub mod topic_keys;
pub mod unions;

/// The rows of a built-in table, without its header.
fn rows<const COLUMNS: usize>(table: &'static str) -> impl Iterator<Item = [&'static str; COLUMNS]> {
    table.lines().skip(1).map(|line| {
        let mut cells = line.split('\t');
        std::array::from_fn(|_| cells.next().unwrap_or_default())
    })
}
