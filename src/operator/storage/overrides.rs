//! Editing the per-node storage class `overrides`.

use serde_json::{Value, json};

use super::{edit_volumes, volumes};
use crate::base::json::Json;
use crate::model::volume::Override;
use crate::model::{NodeId, NodeIds};

pub fn node_of(entry: &Value) -> Option<NodeId> {
    NodeId::from_json(&entry["broker"])
}

pub fn all(storage: &Value) -> Vec<Override> {
    let mut found = Vec::new();
    for volume in volumes(storage) {
        found.extend(volume.overrides().iter().filter_map(|entry| {
            let class = entry["class"].as_str().map(str::to_owned);
            Some(Override { volume: volume.id, broker: node_of(entry)?, class })
        }));
    }
    found
}

/// The entries of `before` for which `after` has none on that volume and node.
pub fn removed(before: &Value, after: &Value) -> Vec<Override> {
    let kept = all(after);
    let is_kept =
        |old: &Override| kept.iter().any(|new| (new.volume, new.broker) == (old.volume, old.broker));
    all(before).into_iter().filter(|old| !is_kept(old)).collect()
}

/// Rewrites one volume's list, and leaves no empty list behind.
pub(super) fn edit_list(volume: &mut Value, edit: impl FnOnce(&mut Vec<Value>)) {
    let mut entries = volume["overrides"].items().to_vec();
    edit(&mut entries);
    match volume.as_object_mut() {
        Some(fields) if entries.is_empty() => fields.remove("overrides"),
        Some(fields) => fields.insert("overrides".to_owned(), entries.into()),
        None => None,
    };
}

/// Gives `node` this class on every persistent volume.
pub fn set(storage: &mut Value, node: NodeId, class: &str) {
    edit_volumes(storage, |_, volume| {
        if volume["type"] == "persistent-claim" {
            edit_list(volume, |entries| {
                match entries.iter_mut().find(|entry| node_of(entry) == Some(node)) {
                    Some(entry) => entry["class"] = class.into(),
                    None => entries.push(json!({"broker": node, "class": class})),
                }
            });
        }
    });
}

/// Drops the entries of every node that is not in `nodes`.
pub fn keep_only(storage: &mut Value, nodes: &NodeIds) {
    edit_volumes(storage, |_, volume| {
        if !volume["overrides"].is_blank() {
            edit_list(volume, |entries| {
                entries.retain(|entry| node_of(entry).is_some_and(|node| nodes.contains(node)))
            });
        }
    });
}

/// Puts removed entries back, except where the node has been given another since.
pub fn restore(storage: &mut Value, removed: &[Override]) {
    edit_volumes(storage, |id, volume| {
        let listed: NodeIds = volume["overrides"].items().iter().filter_map(node_of).collect();
        for old in removed.iter().filter(|old| old.volume == id && !listed.contains(old.broker)) {
            edit_list(volume, |entries| entries.push(json!(Override { volume: None, ..old.clone() })));
        }
    });
}
