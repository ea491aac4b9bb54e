//! The part of a resource that its author controls, and how two versions of it differ.

use serde::Serialize;
use serde_json::{Value, json};

use super::record::annotation::NAME as HISTORY;
use super::resource::LAST_APPLIED;
use crate::base::diff::{Difference, Pairing, differences};
use crate::base::json::{Json, describe};
use crate::base::path::FieldPath;
use crate::base::secrets::may_be_secret;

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
    let (old, new) = (authored(old), authored(new));
    let change = |found: Difference| {
        let summary = match found.named_by {
            Some(key) if found.new.is_null() => format!("removed ({key} {})", describe(&found.old[key])),
            Some(key) => format!("added ({key} {})", describe(&found.new[key])),
            None if found.is_reordering() => "reordered".to_owned(),
            None => summary(found.old, found.new, found.path.last_key()),
        };
        FieldChange { path: found.path, summary }
    };
    differences(&old, &new, Pairing::ByName).into_iter().map(change).collect()
}

fn summary(old: &Value, new: &Value, field: &str) -> String {
    let is_safe = |value: &Value| match value {
        Value::String(_) => SAFE_TO_SHOW.contains(&field) || field.starts_with("strimzi.io/"),
        Value::Array(_) | Value::Object(_) => false,
        _ => !may_be_secret(field, value),
    };
    match (old, new) {
        _ if is_safe(old) && is_safe(new) => format!("{} -> {}", describe(old), describe(new)),
        (Value::Null, _) => "added".to_owned(),
        (_, Value::Null) => "removed".to_owned(),
        _ => "changed".to_owned(),
    }
}
