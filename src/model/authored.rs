//! The part of a resource that its author controls, and how two versions of it differ.

use serde::Serialize;
use serde_json::{Value, json};

use super::acl::Acl;
use super::record::annotation::NAME as HISTORY;
use super::resource::LAST_APPLIED;
use crate::base::diff::{Difference, Pairing, differences};
use crate::base::json::{Json, describe};
use crate::base::path::{FieldPath, Step};
use crate::base::secrets::{MASK, masked_as};
use crate::base::words::{list, shortened, with_unit};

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
    let metadata = &body["metadata"];
    let mut kept = except(body, &["apiVersion", "kind", "metadata", "status"]);
    kept["metadata"] = json!({
        "labels": except(&metadata["labels"], &[]),
        "annotations": except(&metadata["annotations"], &[LAST_APPLIED, HISTORY]),
    });
    for list in ["finalizers", "ownerReferences"].into_iter().filter(|list| !metadata[list].is_blank()) {
        kept["metadata"][list] = metadata[list].clone();
    }
    kept
}

pub fn changes(old: &Value, new: &Value) -> Vec<FieldChange> {
    let old = authored(old);
    let new = authored(new);
    let change = |found: Difference| {
        let document = if found.new.is_null() { &old } else { &new };
        FieldChange { summary: describe_change(&found, document), path: found.path }
    };
    differences(&old, &new, Pairing::Content).into_iter().map(change).collect()
}

/// `document` is the one that the difference's path leads into.
fn describe_change(found: &Difference, document: &Value) -> String {
    let (verb, item) = if found.new.is_null() { ("removed", found.old) } else { ("added", found.new) };
    if let Some(key) = found.named_by {
        return format!("{verb} ({key} {})", describe(&item[key]));
    }
    if found.is_reordering() {
        return "reordered".to_owned();
    }
    // A variable's value is as secret as its name sounds.
    let holder = found.path.parent().find(document);
    let name = Some(found.path.last_key()).filter(|key| *key != "value").or(holder["name"].as_str());
    let name = name.unwrap_or_default();
    let is_whole_item = holder.is_array() && (found.old.is_null() || found.new.is_null());
    if is_whole_item && name == "acls" {
        let acl = Acl::read(item);
        return format!("{verb} ({} {} on {})", acl.verdict, list(&acl.operations), acl.target());
    }
    let text = if is_whole_item {
        format!("{verb} ({})", shortened(&describe(&masked_as(name, item)), LONGEST_VALUE))
    } else {
        summary(found.old, found.new, name)
    };
    match &found.path.0[..] {
        [_, _, Step::Key(list), Step::Index(index), _, ..] if list == "acls" && !found.new.is_null() => {
            format!("{text}, on {}", Acl::read(&document.at("spec.authorization.acls")[index]).target())
        }
        _ => text,
    }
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
    let [was, is] = [was, is].map(|text| with_unit(name, &shortened(&text, LONGEST_VALUE)));
    format!("{was} -> {is}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(old: Value, new: Value) -> Vec<String> {
        let found = changes(&json!({"spec": old}), &json!({"spec": new}));
        found.iter().map(|change| format!("{}: {}", change.path, change.summary)).collect()
    }

    #[test]
    fn an_acl_is_told_by_its_resource() {
        let acl = |name: &str, operations: &[&str]| {
            let resource = json!({"type": "topic", "name": name});
            json!({"resource": resource, "operations": operations})
        };
        let user = |acls: &[&Value]| json!({"authorization": {"acls": acls}});
        let orders = acl("orders", &["Write"]);
        let audit = acl("audit", &["Read"]);
        for (new, expected) in [
            (user(&[&audit]), "spec.authorization.acls[0]: removed (allow Write on topic orders)"),
            (user(&[&audit, &orders]), "spec.authorization.acls: reordered"),
            (
                user(&[&acl("audit", &["Describe", "Read"]), &orders]),
                "spec.authorization.acls[0].operations[0]: added (Describe), on topic audit",
            ),
        ] {
            assert_eq!(lines(user(&[&orders, &audit]), new), [expected]);
        }
    }

    #[test]
    fn a_repeated_item_is_a_change() {
        assert_eq!(lines(json!({"a": [1, 1]}), json!({"a": [1]})), ["spec.a[1]: removed (1)"]);
    }

    #[test]
    fn a_duration_is_shown_as_people_read_it() {
        assert_eq!(
            lines(json!({"retention.ms": 2_592_000_000_u64}), json!({"retention.ms": "259200"})),
            [r#"spec["retention.ms"]: 2592000000 (30 days) -> 259200 (4 minutes)"#]
        );
    }
}
