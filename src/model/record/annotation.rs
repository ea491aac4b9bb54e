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
    let own: Vec<Entry> = own.collect();
    let record = |(index, entry): (usize, &Entry)| {
        // An entry that went ahead of its write is borne out by the count that came next.
        let next = own[index + 1..].iter().find(|next| next.component == entry.component);
        let (generation, count) = next
            .map_or((resource.generation(), entry.component.replicas(resource)), |next| {
                (next.generation - 1, next.previous_replicas)
            });
        let state = match generation.cmp(&entry.generation) {
            _ if !entry.ahead => State::Applied,
            std::cmp::Ordering::Less => State::NotApplied,
            _ if count == entry.replicas => State::Applied,
            _ => State::Unknown,
        };
        Record { state, ..Record::applied(resource, entry.clone(), Place::Annotation) }
    };
    own.iter().enumerate().map(record).collect()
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

/// The annotation without these records, or null if they were all. None when it has none of them.
pub fn without(resource: &Resource, unwanted: &[Record]) -> Option<Value> {
    let is_unwanted = |entry: &Value| unwanted.iter().any(|record| entry["id"] == record.entry.id);
    let (gone, kept): (Vec<_>, Vec<_>) = raw_entries(resource)?.into_iter().partition(is_unwanted);
    (!gone.is_empty()).then(|| json!((!kept.is_empty()).then(|| json!(kept).to_string())))
}

/// What the resource shows about a write whose answer never came. That the annotation lacks the
/// record proves nothing, since a tool may have put an older annotation back.
pub fn fate(record: &Record, resource: &Resource) -> State {
    let entry = &record.entry;
    let mut receipts = records(resource);
    receipts.retain(|receipt| receipt.state == State::Applied);
    let has_another_taken_it =
        receipts.iter().any(|receipt| receipt.entry.generation == entry.generation && !receipt.entry.ahead);
    // A write that arrived would have made exactly this generation.
    match resource.generation().cmp(&entry.generation) {
        _ if receipts.iter().any(|receipt| {
            receipt.entry.id == entry.id && (!receipt.entry.ahead || record.state == State::Pending)
        }) =>
        {
            State::Applied
        }
        _ if has_another_taken_it => State::NotApplied,
        std::cmp::Ordering::Less => State::NotApplied,
        std::cmp::Ordering::Equal if entry.component.replicas(resource) != entry.replicas => {
            State::NotApplied
        }
        _ => State::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::json::merged;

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
            (pool(9, 5, json!([entry("earlier", 2)])), State::Unknown),
            (pool(4, 5, json!([])), State::Unknown),
            (pool(30, 5, json!([entry("later", 20)])), State::Unknown),
        ] {
            assert_eq!(fate(&ours(), &resource), state, "{}", resource.body);
        }
    }

    #[test]
    fn an_entry_that_went_ahead_counts_only_if_the_count_followed() {
        let ahead = merged(&entry("ours", 4), &json!({"ahead": true}));
        for (generation, replicas, state) in
            [(3, 3, State::NotApplied), (4, 5, State::Applied), (6, 3, State::Unknown)]
        {
            assert_eq!(records(&pool(generation, replicas, json!([ahead])))[0].state, state);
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
