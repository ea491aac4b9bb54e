//! What `kubectl apply` does to a resource, so that the two tools can take turns.

use serde_json::{Map, Value, json};

use crate::base::json::{Json, merge_patch, merged};
use crate::base::path::FieldPath;
use crate::model::Resource;
use crate::model::gitops::tool_of;
use crate::model::record::annotation::NAME as HISTORY;
use crate::model::resource::LAST_APPLIED;

/// kubectl's own names, because a field is dropped only by the manager that set it.
pub const CLIENT_SIDE_MANAGER: &str = "kubectl-client-side-apply";
pub const SERVER_SIDE_MANAGER: &str = "kubectl";

const SERVER_OWNED: [&str; 6] =
    ["resourceVersion", "uid", "creationTimestamp", "generation", "managedFields", "selfLink"];

/// A file's resource without what a dump carries along.
pub fn manifest(file: &Value) -> Value {
    let mut manifest = file.clone();
    let mut remove = |pointer: &str, keys: &[&str]| {
        let map = manifest.pointer_mut(pointer).and_then(Value::as_object_mut);
        if let Some(map) = map {
            map.retain(|key, _| !keys.contains(&key.as_str()));
        }
    };
    remove("", &["status"]);
    remove("/metadata", &SERVER_OWNED);
    remove("/metadata/annotations", &[LAST_APPLIED, HISTORY]);
    manifest
}

pub fn with_last_applied(manifest: &Value) -> Value {
    // kubectl always records an annotations map, so that a later apply drops only its own keys.
    let recorded = match manifest.at("metadata.annotations") {
        Value::Null => merged(manifest, &json!({"metadata": {"annotations": {}}})),
        Value::Object(_) => manifest.clone(),
        // Left as it is for the server to refuse.
        _ => return manifest.clone(),
    };
    merged(&recorded, &FieldPath::annotation(LAST_APPLIED).patch(format!("{recorded}\n").into()))
}

/// kubectl drops every null when it creates, and a free-form map would store one.
pub fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, inner)| !inner.is_null())
            .map(|(key, inner)| (key.clone(), without_nulls(inner)))
            .collect(),
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

/// One half of a merge patch: its removals, or everything else.
fn half(patch: &Value, removals: bool) -> Value {
    let keep = |(key, value): (&String, &Value)| match value {
        Value::Object(inner) if !inner.is_empty() => {
            Some(half(value, removals)).filter(|rest| !rest.is_blank()).map(|rest| (key.clone(), rest))
        }
        _ => (value.is_null() == removals).then(|| (key.clone(), value.clone())),
    };
    patch.entries().filter_map(keep).collect::<Map<_, _>>().into()
}

/// The patch that drops what was applied last time and is no longer in the file.
pub fn removals(live: &Resource, file: &Value) -> Value {
    let last = live.last_applied().unwrap_or(json!({}));
    half(&merge_patch(&manifest(&last), &with_last_applied(file)), true)
}

/// The patch that drops what a deployment tool once set, going by `managedFields`, and the file no
/// longer has. Of labels and annotations only Strimzi's count, as those tools add their own.
pub fn removals_by_owner(live: &Resource, file: &Value) -> Value {
    fn skeleton(fields: &Value) -> Value {
        let named =
            fields.entries().filter_map(|(key, inner)| Some((key.strip_prefix("f:")?, skeleton(inner))));
        named.collect()
    }
    let deploys = |entry: &&Value| {
        let is_known = tool_of(entry).is_some();
        let applies_the_spec = entry["operation"] == "Apply" && !entry.at("fieldsV1.f:spec").is_null();
        applies_the_spec || (is_known && live.last_applied().is_none())
    };
    let entries = live.at("metadata.managedFields").items().iter().filter(deploys);
    let owned = entries.fold(json!({"spec": {}}), |all, entry| merged(&all, &skeleton(&entry["fieldsV1"])));
    let mut patch = half(&merge_patch(&json!({"spec": owned["spec"]}), &json!({"spec": file["spec"]})), true);
    for map in ["labels", "annotations"] {
        let strimzis = owned["metadata"][map].entries().filter(|(name, _)| name.starts_with("strimzi.io/"));
        for (name, _) in strimzis.filter(|(name, _)| file["metadata"][map][name].is_null()) {
            patch["metadata"][map][name] = Value::Null;
        }
    }
    patch
}

/// The three-way merge of the last applied manifest, the live resource and the new manifest.
pub fn client_side(live: &Resource, manifest: &Value) -> Value {
    let additions = half(&merge_patch(&live.body, &with_last_applied(manifest)), false);
    merged(&merged(&live.body, &removals(live, manifest)), &additions)
}

/// The `managedFields` that hand client-side apply's fields to server-side apply, if it has any.
/// Without that step, a field dropped from the file would stay for ever.
pub fn handed_over(live: &Resource) -> Option<Value> {
    let annotation = FieldPath::dotted("f:metadata.f:annotations").key(&format!("f:{LAST_APPLIED}"));
    let entries = live.at("metadata.managedFields").items();
    let is_update = |entry: &Value| entry["operation"] == "Update" && entry["subresource"].is_blank();
    let owners: Vec<_> = entries
        .iter()
        .filter(|entry| is_update(entry) && !annotation.find(&entry["fieldsV1"]).is_null())
        .collect();
    let is_client_side =
        |entry: &Value| is_update(entry) && owners.iter().any(|owner| owner["manager"] == entry["manager"]);
    let is_server_side =
        |entry: &Value| entry["operation"] == "Apply" && entry["manager"] == SERVER_SIDE_MANAGER;
    let entry = |manager: &str, fields: Value| {
        Some(merged(owners.first()?, &json!({"manager": manager, "operation": "Apply", "fieldsV1": null})))
            .map(|entry| merged(&entry, &json!({"fieldsV1": fields})))
    };

    let (moved, mut kept): (Vec<_>, Vec<_>) =
        entries.iter().cloned().partition(|entry| is_client_side(entry) || is_server_side(entry));
    let fields = moved.iter().fold(json!({}), |all, entry| merged(&all, &entry["fieldsV1"]));
    kept.push(entry(SERVER_SIDE_MANAGER, merged(&fields, &annotation.patch(Value::Null)))?);
    // The annotation gets an owner of its own, so that it survives for the next client-side apply.
    kept.retain(|entry| entry["manager"] != "kubectl-last-applied");
    kept.push(entry("kubectl-last-applied", annotation.patch(json!({})))?);
    Some(kept.into())
}
