//! The part of a resource that its author controls, and how two versions of it differ.

use serde::Serialize;
use serde_json::{Value, json};

use super::record::annotation::NAME as HISTORY;
use super::resource::LAST_APPLIED;
use crate::base::diff::{Difference, Pairing, differences};
use crate::base::json::{Json, describe};
use crate::base::path::FieldPath;
use crate::base::secrets::{MASK, masked_as};
use crate::base::words::shortened;

const LONGEST_VALUE: usize = 100;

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
    let (mut kept, metadata) =
        (except(body, &["apiVersion", "kind", "metadata", "status"]), &body["metadata"]);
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
            None => {
                // A variable's value is as secret as its name sounds.
                let holder = found.path.parent().find(if found.new.is_null() { &old } else { &new });
                let name =
                    Some(found.path.last_key()).filter(|key| *key != "value").or(holder["name"].as_str());
                summary(found.old, found.new, name.unwrap_or_default())
            }
        };
        FieldChange { path: found.path, summary }
    };
    differences(&old, &new, Pairing::ByName).into_iter().map(change).collect()
}

/// A plan gets posted in public, so what may be a credential is masked.
fn summary(old: &Value, new: &Value, name: &str) -> String {
    let [was, is] = [old, new].map(|value| masked_as(name, value));
    if was == is || was == MASK || is == MASK {
        let verb = if old.is_null() {
            "added"
        } else if new.is_null() {
            "removed"
        } else {
            "changed"
        };
        return format!("{verb} {MASK}");
    }
    let [mut was, mut is] = [was, is].map(|value| describe(&value));
    // Quotes tell 12 from "12".
    if was == is {
        [was, is] = [old, new].map(Value::to_string);
    }
    format!("{} -> {}", shortened(&was, LONGEST_VALUE), shortened(&is, LONGEST_VALUE))
}
