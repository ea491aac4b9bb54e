//! Tables of facts about Strimzi and Kafka. No I/O.

pub mod annotations;
pub mod deprecations;
pub mod unions;
