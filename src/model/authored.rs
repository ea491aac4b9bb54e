//! The part of a resource that its author controls, and how two versions of it differ.

use serde::Serialize;
use serde_json::{Value, json};

use super::record::annotation::NAME as HISTORY;
use super::resource::LAST_APPLIED;
use crate::base::json::{Json, describe};
use crate::base::path::FieldPath;

/// Other text is never shown, since it can be a credential and a plan gets posted in public.
const SAFE_TO_SHOW: [&str; 9] =
    ["size", "class", "type", "version", "metadataVersion", "image", "roles", "state", "kraftMetadata"];

#[derive(Debug, Serialize)]
pub struct FieldChange {
    /// In the new version, or in the old one for something removed.
    pub path: FieldPath,
    pub summary: String,
}

pub fn authored(body: &Value) -> Value {
    let except = |map: &Value, left_out: &[&str]| -> Value {
        let kept = map.entries().filter(|(key, _)| !left_out.contains(&key.as_str()));
        kept.map(|(key, value)| (key.clone(), value.clone())).collect()
    };
    let (mut kept, metadata) = (except(body, &["apiVersion", "metadata", "status"]), &body["metadata"]);
    kept["metadata"] = json!({"labels": except(&metadata["labels"], &[]), "annotations": except(&metadata["annotations"], &[LAST_APPLIED, HISTORY])});
    for list in ["finalizers", "ownerReferences"].into_iter().filter(|list| !metadata[list].is_blank()) {
        kept["metadata"][list] = metadata[list].clone();
    }
    kept
}

pub fn changes(old: &Value, new: &Value) -> Vec<FieldChange> {
    let mut found = Vec::new();
    compare(&authored(old), &authored(new), &FieldPath::default(), &mut found);
    found
}

fn compare(old: &Value, new: &Value, path: &FieldPath, found: &mut Vec<FieldChange>) {
    match (old, new) {
        _ if old == new => {}
        (Value::Object(before), Value::Object(after)) => {
            for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
                compare(&old[key], &new[key], &path.key(key), found);
            }
        }
        (Value::Array(before), Value::Array(after)) => compare_lists(before, after, path, found),
        _ => found.push(FieldChange { path: path.clone(), summary: summary(old, new, path.last_key()) }),
    }
}

/// Pairs items by what identifies them, so that dropping volume 0 does not read as renaming it.
fn compare_lists(before: &[Value], after: &[Value], path: &FieldPath, found: &mut Vec<FieldChange>) {
    let identifies = |key: &&str| {
        let is_unique = |items: &[Value]| {
            items
                .iter()
                .filter_map(|item| Some(item.get(key)?.to_string()))
                .collect::<std::collections::HashSet<_>>()
                .len()
                == items.len()
        };
        is_unique(before) && is_unique(after)
    };
    let Some(key) = ["id", "broker", "name"].into_iter().find(identifies) else {
        for index in 0..before.len().max(after.len()) {
            let [old, new] = [before, after].map(|items| items.get(index).unwrap_or(&Value::Null));
            compare(old, new, &path.index(index), found);
        }
        return;
    };
    let count_before = found.len();
    let whole = |index, item: &Value, verb| FieldChange {
        path: path.index(index),
        summary: format!("{verb} ({key} {})", describe(&item[key])),
    };
    let gone = before.iter().enumerate().filter(|(_, old)| after.iter().all(|new| new[key] != old[key]));
    found.extend(gone.map(|(index, old)| whole(index, old, "removed")));
    for (index, new) in after.iter().enumerate() {
        match before.iter().find(|old| old[key] == new[key]) {
            Some(old) => compare(old, new, &path.index(index), found),
            None => found.push(whole(index, new, "added")),
        }
    }
    if found.len() == count_before {
        found.push(FieldChange { path: path.clone(), summary: "reordered".to_owned() });
    }
}

fn summary(old: &Value, new: &Value, field: &str) -> String {
    let is_safe = |value: &Value| match value {
        Value::String(_) => SAFE_TO_SHOW.contains(&field) || field.starts_with("strimzi.io/"),
        Value::Array(_) | Value::Object(_) => false,
        _ => !field.contains("password"),
    };
    match (old, new) {
        _ if is_safe(old) && is_safe(new) => format!("{} -> {}", describe(old), describe(new)),
        (Value::Null, _) => "added".to_owned(),
        (_, Value::Null) => "removed".to_owned(),
        _ => "changed".to_owned(),
    }
}
