//! The scaling record and its three places. docs/scaling-record.md says why there are three.

pub mod annotation;
pub mod condition;
mod database;
mod record;

pub use database::Database;
pub use record::{Entry, Place, Record, State};

use crate::strimzi::{Component, Resource};

/// The one command whose receipt follows its write instead of travelling with it.
pub const SERVER_SIDE_APPLY: &str = "apply --server-side";

/// The applied records of one component from all three places, oldest first.
pub fn applied(
    resource: &Resource,
    component: Component,
    kafka: Option<&Resource>,
    local: &[Record],
) -> Vec<Record> {
    let own =
        local.iter().filter(|record| record.state == State::Applied && record.entry.uid == resource.uid());
    let mut records: Vec<Record> = own.cloned().collect();
    records.extend(annotation::records(resource));
    records.extend(condition::records(resource, kafka.unwrap_or(resource)));
    records.retain(|record| record.entry.component == component);
    records.sort_by_key(|record| (record.entry.generation, record.place));
    records.dedup_by_key(|record| record.entry.generation);
    records
}

/// The applied records whose generation the operator has not yet reported on, oldest first.
pub fn unobserved(
    resource: &Resource,
    component: Component,
    kafka: Option<&Resource>,
    local: &[Record],
) -> Vec<Record> {
    let mut records = applied(resource, component, kafka, local);
    records.retain(|record| record.entry.generation > resource.observed_generation());
    records
}
