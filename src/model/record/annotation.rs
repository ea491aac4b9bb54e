//! The last records, kept on the scaled resource itself.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Entry, Place, Record, State};
use crate::model::Resource;

pub const NAME: &str = "kubectl-strimzi/scaling-history";
const KEPT: usize = 10;

/// The entries as they stand, oldest first. None when the annotation is not a JSON list.
fn raw_entries(resource: &Resource) -> Option<Vec<Value>> {
    resource.annotation(NAME).map_or(Some(Vec::new()), |text| serde_json::from_str(text).ok())
}

pub fn is_mangled(resource: &Resource) -> bool {
    raw_entries(resource).is_none()
}

/// Skips entries that cannot be read, and those copied over from another resource.
pub fn records(resource: &Resource) -> Vec<Record> {
    let entries = raw_entries(resource).unwrap_or_default();
    let readable = entries.iter().filter_map(|entry| Entry::deserialize(entry).ok());
    let own = readable.filter(|entry| entry.uid == resource.uid());
    own.map(|entry| Record::applied(resource, entry, Place::Annotation)).collect()
}

/// The annotation with `new` added. Entries that a later release wrote pass through untouched.
pub fn appended(resource: &Resource, new: &[Record]) -> String {
    let mut entries = raw_entries(resource).unwrap_or_default();
    for record in new {
        if !entries.iter().any(|entry| entry["id"] == record.entry.id) {
            entries.push(json!(record.entry));
        }
    }
    json!(entries[entries.len().saturating_sub(KEPT)..]).to_string()
}

/// What the resource shows about a write whose answer never came.
pub fn fate(record: &Record, resource: &Resource) -> State {
    let (entry, receipts) = (&record.entry, records(resource));
    if receipts.iter().any(|receipt| receipt.entry.id == entry.id) {
        return State::Applied;
    }
    let went_to_another = receipts.iter().any(|receipt| receipt.entry.generation == entry.generation);
    let has_that_count = entry.component.replicas(resource) == entry.replicas;
    // A write that arrived would have made exactly this generation.
    let is_disproved = match resource.generation().cmp(&entry.generation) {
        std::cmp::Ordering::Less => true,
        std::cmp::Ordering::Equal => went_to_another || !has_that_count,
        std::cmp::Ordering::Greater => {
            let reaches_back = receipts.iter().any(|receipt| receipt.entry.generation < entry.generation);
            went_to_another || (reaches_back && entry.command != super::SERVER_SIDE_APPLY)
        }
    };
    if is_disproved { State::NotApplied } else { State::Unknown }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(id: &str, generation: i64) -> Value {
        json!({"id": id, "time": "2026-01-01T00:00:00Z", "user": "u", "command": "scale", "uid": "one",
               "component": "pool", "previousReplicas": 3, "replicas": 5, "generation": generation})
    }

    fn pool(generation: i64, replicas: u32, entries: Value) -> Resource {
        let metadata =
            json!({"uid": "one", "generation": generation, "annotations": {NAME: entries.to_string()}});
        Resource::new(json!({"kind": "KafkaNodePool", "metadata": metadata, "spec": {"replicas": replicas}}))
    }

    fn ours() -> Record {
        records(&pool(4, 5, json!([entry("ours", 4)]))).remove(0)
    }

    #[test]
    fn settles_only_what_the_resource_proves() {
        for (resource, state) in [
            (pool(9, 1, json!([entry("ours", 4)])), State::Applied),
            (pool(3, 3, json!([])), State::NotApplied),
            (pool(4, 7, json!([])), State::NotApplied),
            (pool(4, 5, json!([entry("theirs", 4)])), State::NotApplied),
            (pool(9, 5, json!([entry("earlier", 2)])), State::NotApplied),
            (pool(4, 5, json!([])), State::Unknown),
            (pool(30, 5, json!([entry("later", 20)])), State::Unknown),
        ] {
            assert_eq!(fate(&ours(), &resource), state, "{}", resource.body);
        }
    }

    #[test]
    fn keeps_the_last_ten_entries_even_those_it_cannot_read() {
        let future: Vec<_> = (0..10).map(|number| json!({"future": number})).collect();
        let entries: Vec<Value> =
            serde_json::from_str(&appended(&pool(1, 1, json!(future)), &[ours()])).unwrap();
        assert_eq!((&entries[..9], &entries[9]["id"]), (&future[1..], &json!("ours")));
    }
}
