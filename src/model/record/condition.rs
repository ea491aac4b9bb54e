//! The record as a status condition, which lasts until the operator next writes that status.
//!
//! Everything is in the message, because the API server prunes any field that we add.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Entry, Place, Record};
use crate::model::{Component, NodeIds, Resource};

pub const TYPE: &str = "ScalingRequested";

pub fn of(record: &Record) -> Value {
    let Entry {
        previous_replicas, replicas, component, generation, previous_node_ids, uid, id, time, ..
    } = &record.entry;
    let name = &record.resource.name;
    let message = format!(
        "previousReplicas={previous_replicas} replicas={replicas} component={component} name={name} \
         generation={generation} previousNodeIds={previous_node_ids} uid={uid} id={id}"
    );
    json!({
        "type": TYPE,
        "status": "True",
        "reason": "KubectlStrimzi",
        "message": message,
        "lastTransitionTime": time,
    })
}

/// The records about `resource` in the status of `reporter`, which is its Kafka or itself.
pub fn records(resource: &Resource, reporter: &Resource) -> Vec<Record> {
    let ours = reporter.conditions().filter(|condition| condition.is(TYPE));
    let entries = ours.filter_map(|condition| {
        let fields: HashMap<_, _> =
            condition.message().split(' ').filter_map(|pair| pair.split_once('=')).collect();
        let field = |name| fields.get(name).copied().unwrap_or_default();
        Some(Entry {
            id: field("id").to_owned(),
            time: condition.time().unwrap_or_default(),
            user: String::new(),
            command: String::new(),
            uid: field("uid").to_owned(),
            component: Component::parse(field("component"))?,
            previous_replicas: field("previousReplicas").parse().ok()?,
            replicas: field("replicas").parse().ok()?,
            previous_node_ids: NodeIds::parse(field("previousNodeIds"))?,
            node_ids: NodeIds::default(),
            generation: field("generation").parse().ok()?,
            removed_overrides: Vec::new(),
            undoes: None,
            ahead: false,
        })
    });
    let own = entries.filter(|entry| entry.uid == resource.uid());
    own.map(|entry| Record::applied(resource, entry, Place::Condition)).collect()
}
