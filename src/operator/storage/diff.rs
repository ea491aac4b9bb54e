//! The operator's comparison of the storage it accepted with the storage now wanted.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

use super::overrides::{edit_list, node_of};
use super::{Volume, edit_volumes, is_jbod, volume_name, volumes};
use crate::base::json::{Json, describe};
use crate::base::path::FieldPath;
use crate::model::volume::VolumeId;
use crate::model::{NodeId, NodeIds};
use crate::operator::Behaviour;
use crate::operator::behaviour::Overrides;

/// Anything else is pruned before the operator sees it.
const SCHEMA_FIELDS: [&str; 10] = [
    "class",
    "deleteClaim",
    "id",
    "kraftMetadata",
    "overrides",
    "selector",
    "size",
    "sizeLimit",
    "volumeAttributesClass",
    "volumes",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ruling {
    Allowed,
    VolumeAdded,
    VolumeRemoved,
    Shrinks,
    Immutable,
    OverrideOfRunningNode,
    OverridesFrozen,
    /// The accepted storage dates from a release that had overrides.
    LeftoverOverrides,
    DuplicateId,
    SecondMetadataVolume,
    /// The comparison throws instead of rejecting.
    Crashes,
}

impl Ruling {
    pub fn is_allowed(self) -> bool {
        matches!(self, Self::Allowed | Self::VolumeAdded | Self::VolumeRemoved)
    }
}

#[derive(Debug, Clone)]
pub struct Change {
    pub ruling: Ruling,
    pub volume: Option<VolumeId>,
    pub node: Option<NodeId>,
    pub field: String,
    /// In the wanted storage, relative to it.
    pub path: FieldPath,
    pub accepted: Value,
    pub wanted: Value,
}

impl Change {
    /// What tells this change from any other.
    pub fn subject(&self) -> String {
        format!("{:?} {:?} {:?} {} {}", self.ruling, self.volume, self.node, self.field, self.wanted)
    }
}

/// As a part of a sentence. `refusal` says why a change is refused.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let volume = volume_name(self.volume);
        let accepted = describe(&self.accepted);
        let wanted = describe(&self.wanted);
        let on_volume = self.volume.map(|_| format!(" on {volume}")).unwrap_or_default();
        match (self.ruling, self.node) {
            (Ruling::VolumeAdded, _) => write!(f, "add {volume}"),
            (Ruling::VolumeRemoved, _) => write!(f, "remove {volume}"),
            (_, Some(node)) if self.wanted.is_null() => write!(f, "remove node {node}'s override{on_volume}"),
            (_, Some(node)) if self.accepted.is_null() => {
                write!(f, "class {wanted} for node {node}{on_volume}")
            }
            (_, Some(node)) => {
                write!(f, "node {node}'s class{on_volume} from {accepted} to {wanted}")
            }
            (_, None) => write!(f, "{}{on_volume} from {accepted} to {wanted}", self.field),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct StorageDiff {
    pub changes: Vec<Change>,
}

struct Comparison<'a> {
    /// Nodes that run now and are still wanted.
    surviving: &'a NodeIds,
    behaviour: Behaviour,
    changes: Vec<Change>,
}

impl StorageDiff {
    pub fn between(accepted: &Value, wanted: &Value, surviving: &NodeIds, behaviour: Behaviour) -> Self {
        let mut comparison = Comparison { surviving, behaviour, changes: Vec::new() };
        if is_jbod(accepted) && is_jbod(wanted) {
            // Only the volumes are compared: a stray field beside the list rejects nothing.
            comparison.lists(&volumes(accepted), &volumes(wanted));
        } else {
            let whole = |json| Volume { id: None, path: FieldPath::default(), json };
            comparison.volume(&whole(accepted), &whole(wanted));
        }
        Self { changes: comparison.changes }
    }

    pub fn forbidden(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| !change.ruling.is_allowed())
    }

    pub fn allowed(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.ruling.is_allowed())
    }

    /// One forbidden change makes the operator keep all of the old storage.
    pub fn is_rejected(&self) -> bool {
        self.forbidden().next().is_some()
    }

    /// `wanted` with the forbidden changes taken back and the allowed ones kept.
    pub fn repair(&self, accepted: &Value, wanted: &Value) -> Value {
        let mut repaired = wanted.clone();
        let old_volumes = volumes(accepted);
        for change in self.forbidden() {
            let old = old_volumes.iter().find(|old| old.id == change.volume);
            let repairs_in_place =
                !matches!(change.ruling, Ruling::DuplicateId | Ruling::SecondMetadataVolume)
                    && is_jbod(accepted) == is_jbod(wanted);
            if !repairs_in_place {
                return accepted.clone();
            }
            let Some(old) = old else {
                return accepted.clone();
            };
            edit_volumes(&mut repaired, |id, volume| {
                if id == change.volume {
                    take_back(change, old, volume);
                }
            });
        }
        repaired
    }
}

fn take_back(change: &Change, old: &Volume, volume: &mut Value) {
    let field = change.field.as_str();
    if field == "type" {
        volume.clone_from(old.json);
    } else if let Some(node) = change.node {
        edit_list(volume, |entries| {
            let position =
                entries.iter().position(|entry| node_of(entry) == Some(node)).unwrap_or(entries.len());
            entries.retain(|entry| node_of(entry) != Some(node));
            let own = old.overrides().iter().filter(|entry| node_of(entry) == Some(node));
            entries.splice(position..position, own.cloned());
        });
    } else if let Some(fields) = volume.as_object_mut() {
        match old.json.get(field) {
            Some(value) => fields.insert(field.to_owned(), value.clone()),
            None => fields.remove(field),
        };
    }
}

impl Comparison<'_> {
    fn note(&mut self, ruling: Ruling, field: &str, old: &Value, new: &Volume) {
        self.changes.push(Change {
            ruling,
            volume: new.id,
            node: None,
            field: field.to_owned(),
            path: if field.is_empty() { new.path.clone() } else { new.path.key(field) },
            accepted: old[field].clone(),
            wanted: new.json[field].clone(),
        });
    }

    fn lists(&mut self, accepted: &[Volume], wanted: &[Volume]) {
        let mut seen = BTreeSet::new();
        for new in wanted {
            if !seen.insert(new.id) {
                if self.behaviour.kraft_jbod {
                    self.note(Ruling::DuplicateId, "id", &Value::Null, new);
                }
            } else if let Some(old) = accepted.iter().find(|old| old.id == new.id) {
                self.volume(old, new);
            } else {
                self.note(Ruling::VolumeAdded, "", &Value::Null, new);
            }
        }
        for old in accepted.iter().filter(|old| !seen.contains(&old.id)) {
            let list = Volume { path: FieldPath::dotted("volumes"), ..old.clone() };
            self.note(Ruling::VolumeRemoved, "", &Value::Null, &list);
        }
        if self.behaviour.kraft_jbod {
            for extra in wanted.iter().filter(|volume| !volume.json["kraftMetadata"].is_null()).skip(1) {
                self.note(Ruling::SecondMetadataVolume, "kraftMetadata", &Value::Null, extra);
            }
        }
    }

    fn volume(&mut self, old: &Volume, new: &Volume) {
        if old.json["type"] != new.json["type"] {
            let crashes =
                self.behaviour.overrides == Overrides::ScaleAware && old.overrides() != new.overrides();
            return self.note(
                if crashes { Ruling::Crashes } else { Ruling::Immutable },
                "type",
                old.json,
                new,
            );
        }
        let fields: BTreeSet<&str> =
            old.json.entries().chain(new.json.entries()).map(|(key, _)| key.as_str()).collect();
        for field in fields {
            let pruned = self.behaviour.prunes_unknown_fields && !SCHEMA_FIELDS.contains(&field);
            let ruling = match field {
                "overrides" => {
                    self.overrides(old, new);
                    continue;
                }
                _ if pruned || old.json[field] == new.json[field] => continue,
                "deleteClaim" if old.deletes_claim() == new.deletes_claim() => continue,
                "deleteClaim" | "kraftMetadata" => Ruling::Allowed,
                "volumeAttributesClass" if self.behaviour.changes_volume_attributes_class => Ruling::Allowed,
                "size" if new.is_persistent() => match (old.size(), new.size()) {
                    (Some(from), Some(to)) if to < from => Ruling::Shrinks,
                    (Some(from), Some(to)) if to > from => Ruling::Allowed,
                    _ => continue,
                },
                _ => Ruling::Immutable,
            };
            self.note(ruling, field, old.json, new);
        }
    }

    fn overrides(&mut self, old: &Volume, new: &Volume) {
        let ruling = match self.behaviour.overrides {
            Overrides::Removed if !old.overrides().is_empty() => Ruling::LeftoverOverrides,
            Overrides::Removed | Overrides::Ignored => return,
            _ if old.overrides() == new.overrides() => return,
            Overrides::Frozen => Ruling::OverridesFrozen,
            Overrides::ScaleAware if !new.is_persistent() || self.meets_nameless_entry(old, new) => {
                Ruling::Crashes
            }
            Overrides::ScaleAware => return self.overrides_by_node(old, new),
        };
        self.note(ruling, "overrides", old.json, new);
    }

    /// Whether the search for a surviving node passes an entry that has no `broker`.
    fn meets_nameless_entry(&self, old: &Volume, new: &Volume) -> bool {
        [old, new].iter().any(|volume| {
            let named: Vec<NodeId> = volume.overrides().iter().map_while(node_of).collect();
            named.len() < volume.overrides().len() && self.surviving.iter().any(|node| !named.contains(&node))
        })
    }

    fn overrides_by_node(&mut self, old: &Volume, new: &Volume) {
        let nodes: NodeIds = old.overrides().iter().chain(new.overrides()).filter_map(node_of).collect();
        for node in nodes.iter() {
            // Only a node's first entry counts, and an entry without a class is still an entry.
            let first = |volume: &Volume| {
                let position = volume.overrides().iter().position(|entry| node_of(entry) == Some(node))?;
                Some((
                    position,
                    volume.overrides()[position]["class"].as_str().unwrap_or("an entry with no class").into(),
                ))
            };
            let (_, accepted): (_, Value) = first(old).unwrap_or_default();
            let (position, wanted): (_, Value) = first(new).unwrap_or_default();
            if accepted != wanted {
                let list = new.path.key("overrides");
                self.changes.push(Change {
                    ruling: if self.surviving.contains(node) {
                        Ruling::OverrideOfRunningNode
                    } else {
                        Ruling::Allowed
                    },
                    volume: new.id,
                    node: Some(node),
                    field: "overrides".to_owned(),
                    path: if wanted.is_null() { list } else { list.index(position).key("class") },
                    accepted,
                    wanted,
                });
            }
        }
    }
}

#[cfg(test)]
mod tests;
