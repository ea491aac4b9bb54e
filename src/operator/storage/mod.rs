//! The `storage` section of a pool, a Kafka or ZooKeeper.

pub mod diff;
pub mod overrides;
pub mod refusal;

pub mod validity;

use serde_json::Value;

use super::Behaviour;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::model::NodeId;
use crate::model::size::Size;
use crate::model::volume::VolumeId;

#[derive(Debug, Clone)]
pub struct Volume<'a> {
    /// None outside JBOD, where the operator ignores `id` in claim names.
    pub id: Option<VolumeId>,
    /// Relative to the storage section.
    pub path: FieldPath,
    pub json: &'a Value,
}

/// The storage without the fields that belong to another type of volume.
pub fn without_foreign_fields(storage: &Value) -> Value {
    let foreign: &[&str] = match storage["type"].text() {
        "persistent-claim" => &["sizeLimit"],
        "ephemeral" => &["size", "class", "selector", "deleteClaim", "overrides"],
        _ => &[],
    };
    let own = |(key, value): (&String, &Value)| match key.as_str() {
        "volumes" => (key.to_owned(), value.items().iter().map(without_foreign_fields).collect()),
        _ => (key.to_owned(), value.clone()),
    };
    storage.entries().filter(|(key, _)| !foreign.contains(&key.as_str())).map(own).collect()
}

pub fn is_jbod(storage: &Value) -> bool {
    storage["type"] == "jbod"
}

pub fn volumes(storage: &Value) -> Vec<Volume<'_>> {
    if !is_jbod(storage) {
        let whole = Volume { id: None, path: FieldPath::default(), json: storage };
        return storage.is_object().then_some(whole).into_iter().collect();
    }
    let listed = storage.select("volumes[]").into_iter();
    listed.map(|(path, json)| Volume { id: json["id"].as_i64().map(VolumeId), path, json }).collect()
}

pub fn persistent_volumes(storage: &Value) -> Vec<Volume<'_>> {
    volumes(storage).into_iter().filter(Volume::is_persistent).collect()
}

/// Calls `edit` on each volume that is a map.
fn edit_volumes(storage: &mut Value, mut edit: impl FnMut(Option<VolumeId>, &mut Value)) {
    if !is_jbod(storage) {
        if storage.is_object() {
            edit(None, storage);
        }
        return;
    }
    let listed = storage.get_mut("volumes").and_then(Value::as_array_mut).into_iter().flatten();
    for volume in listed.filter(|volume| volume.is_object()) {
        edit(volume["id"].as_i64().map(VolumeId), volume);
    }
}

/// `volume 1`, or `the volume` outside JBOD.
pub fn volume_name(id: Option<VolumeId>) -> String {
    id.map_or("the volume".to_owned(), |id| format!("volume {id}"))
}

/// The volume that holds the KRaft metadata log: the marked one, else the lowest ID.
pub fn metadata_volume(storage: &Value) -> Option<VolumeId> {
    let volumes = volumes(storage);
    let marked = volumes.iter().find(|volume| !volume.json["kraftMetadata"].is_null());
    marked.map_or_else(|| volumes.iter().filter_map(|volume| volume.id).min(), |volume| volume.id)
}

impl<'a> Volume<'a> {
    pub fn is_persistent(&self) -> bool {
        self.json["type"] == "persistent-claim"
    }

    pub fn name(&self) -> String {
        volume_name(self.id)
    }

    pub fn size_text(&self) -> &'a str {
        self.json["size"].text()
    }

    pub fn size(&self) -> Option<Size> {
        Size::parse(self.size_text())
    }

    pub fn deletes_claim(&self) -> bool {
        self.json["deleteClaim"] == true
    }

    pub fn overrides(&self) -> &'a [Value] {
        self.json["overrides"].items()
    }

    /// The class of a new claim: the node's first override that has one, else the volume's.
    pub fn class_for(&self, node: NodeId, behaviour: Behaviour) -> Option<&'a str> {
        let honoured = if behaviour.overrides.are_honoured() { self.overrides() } else { &[] };
        let mut own = honoured.iter().filter(|entry| overrides::node_of(entry) == Some(node));
        own.find_map(|entry| entry["class"].as_str()).or(self.json["class"].as_str())
    }

    pub fn claim_name(&self, pod: &str) -> String {
        format!("{}-{pod}", self.mount_name())
    }

    /// Also the name of its folder under /var/lib/kafka.
    pub fn mount_name(&self) -> String {
        self.id.map_or("data".to_owned(), |id| format!("data-{id}"))
    }
}
