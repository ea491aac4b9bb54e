//! Which steps of a route a resource needs, and what it looks like after each.

use std::sync::Arc;

use serde_json::{Value, json};

use super::conversion::{Conversion, has_plain_brokers, is_on_zookeeper};
use super::route::Task;
use crate::base::edit::FieldEdit;
use crate::base::json::{Json, merged};
use crate::base::path::FieldPath;
use crate::model::gitops::tool_of;
use crate::model::milestones::{V1BETA2_REMOVED, ZOOKEEPER_REMOVED};
use crate::model::origin::Origin;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::{Kind, Release, Resource, Resources, annotations};
use crate::operator::metadata_mode::has_controllers;
use crate::operator::storage::overrides;
use crate::operator::versions::{MESSAGE_FORMAT, PROTOCOL_VERSION, pinned_version, version_path};

pub fn tasks_for(resource: &Resource, all: &Resources, target: Release) -> Vec<Task> {
    let mut tasks = Vec::new();
    if target < ZOOKEEPER_REMOVED {
        return tasks;
    }
    let pools = all.members(&resource.id, Kind::NodePool);
    let mut storage = resource.at("spec.storage");
    if resource.id.kind == Kind::MirrorMaker {
        return vec![Task::MirrorMaker];
    }
    if resource.id.kind == Kind::Kafka && has_plain_brokers(resource, &pools) {
        tasks.push(Task::Pools);
        storage = resource.at("spec.kafka.storage");
    }
    if resource.id.kind == Kind::Kafka && is_on_zookeeper(resource, &pools) {
        tasks.push(Task::Migration);
    }
    if !overrides::all(storage).is_empty() {
        tasks.push(Task::Overrides);
    }
    if target >= V1BETA2_REMOVED && outdated_version(resource, all).is_some() {
        tasks.push(Task::Api);
    }
    tasks
}

/// The `apiVersion` of a resource that somebody has to convert to v1.
fn outdated_version(resource: &Resource, all: &Resources) -> Option<Value> {
    let is_outdated = |version: &Value| !version.text().ends_with("/v1");
    let own = resource.body["apiVersion"].clone();
    if resource.origin.is_some() {
        return Some(own).filter(is_outdated);
    }
    // The server shows a live resource in any version, so what matters is the one that it is applied in.
    if let Some(applied) = applied_version(resource).filter(is_outdated) {
        return Some(applied);
    }
    let pools = all.members(&resource.id, Kind::NodePool);
    let conversion = Conversion::to_v1(resource, &pools, Release::NEWEST);
    let changes_spec = conversion.edits.iter().any(|edit| edit.path().keys().next() == Some("spec"));
    (changes_spec || !conversion.obstacles.is_empty()).then_some(own)
}

fn applied_version(resource: &Resource) -> Option<Value> {
    let deploys = |entry: &&Value| {
        let applies = entry["operation"] == "Apply" || tool_of(entry).is_some();
        applies && !entry.at("fieldsV1.f:spec").is_null()
    };
    let managers = resource.at("metadata.managedFields").items().iter().filter(deploys);
    match managers.max_by_key(|entry| entry["time"].text()) {
        Some(latest) => Some(latest["apiVersion"].clone()),
        None => Some(resource.last_applied()?["apiVersion"].clone()),
    }
}

/// The resources as their owners would write them down.
pub fn as_manifests(resources: &Resources) -> Resources {
    let mut manifests = Resources::default();
    for stored in resources.all_stored().filter(|stored| stored.id().kind != Kind::PodSet) {
        let mut manifest = stored.parse().into_owned();
        // Only what a person wrote is checked against a schema.
        if manifest.origin.is_none()
            && let Some(version) = outdated_version(&manifest, resources)
        {
            manifest.body["apiVersion"] = version;
            manifest.origin = Some(Arc::new(Origin::whole_file("")));
        }
        // Of what runs at the start, only an unfinished migration still matters at a later stop.
        let state = FieldPath::dotted("status.kafkaMetadataState");
        let reported = state.find(&manifest.body).clone();
        FieldEdit::Remove(FieldPath::dotted("status")).apply(&mut manifest.body);
        if !reported.is_null() {
            manifest.body = merged(&manifest.body, &state.patch(reported));
        }
        manifests.insert(manifest);
    }
    manifests
}

/// The resources once the user has done what the step says. None if that changes none of them.
pub fn after_step(resources: &Resources, task: Task, target: Release) -> Option<Resources> {
    let mut after = resources.clone();
    let mut has_changed = false;
    for stored in resources.all_stored() {
        if stored.id().kind.is_numerous() && task != Task::Api {
            continue;
        }
        let resource = stored.parse();
        if task == Task::MirrorMaker && resource.id.kind == Kind::MirrorMaker {
            after.remove(&resource.id);
            has_changed = true;
            continue;
        }
        let pools = resources.members(&resource.id, Kind::NodePool);
        let is_kafka = resource.id.kind == Kind::Kafka;
        let edits = match task {
            Task::Pools if is_kafka && has_plain_brokers(&resource, &pools) => {
                move_into_pool(&resource, &pools, &mut after)
            }
            Task::Migration if is_kafka && is_on_zookeeper(&resource, &pools) => {
                migrate(&resource, &pools, &mut after)
            }
            Task::Kafka(version)
                if pinned_version(&resource).is_some_and(|pinned| pinned.series() <= version.series()) =>
            {
                set_version(&resource, version.to_string())
            }
            Task::Overrides => remove_overrides(&resource),
            Task::Api => Conversion::to_v1(&resource, &pools, target).edits,
            _ => continue,
        };
        let mut body = resource.body.clone();
        for edit in edits {
            edit.apply(&mut body);
        }
        // A resource that cannot be converted at all still has its obstacles to report.
        has_changed |= body != resource.body || task == Task::Api;
        after.insert(resource.with_body(body));
    }
    has_changed.then_some(after)
}

fn move_into_pool(kafka: &Resource, pools: &[&Resource], after: &mut Resources) -> Vec<FieldEdit> {
    if pools.iter().all(|pool| has_controllers(&[pool])) {
        let brokers = kafka.at("spec.kafka");
        let spec =
            json!({"roles": ["broker"], "replicas": brokers["replicas"], "storage": brokers["storage"]});
        add_pool(kafka, "kafka", spec, after);
    }
    vec![
        enable(kafka, annotations::NODE_POOLS),
        FieldEdit::Remove(FieldPath::dotted("spec.kafka.replicas")),
        FieldEdit::Remove(FieldPath::dotted("spec.kafka.storage")),
    ]
}

fn migrate(kafka: &Resource, pools: &[&Resource], after: &mut Resources) -> Vec<FieldEdit> {
    if !has_controllers(pools) {
        let storage = json!({"type": "persistent-claim", "size": "1Gi"});
        add_pool(kafka, "quorum", json!({"roles": ["controller"], "replicas": 3, "storage": storage}), after);
    }
    let mut edits = unpin_formats();
    edits.push(enable(kafka, annotations::KRAFT));
    edits.push(FieldEdit::Remove(FieldPath::dotted("spec.zookeeper")));
    edits.push(FieldEdit::Remove(FieldPath::dotted("status")));
    edits
}

fn set_version(resource: &Resource, version: String) -> Vec<FieldEdit> {
    let mut edits = unpin_formats();
    edits.extend(version_path(resource).map(|path| FieldEdit::Set(path, version.into())));
    edits
}

/// A format that is not pinned follows Kafka's version, as if the user had raised it.
fn unpin_formats() -> Vec<FieldEdit> {
    let config = FieldPath::dotted("spec.kafka.config");
    vec![
        FieldEdit::Remove(FieldPath::dotted("spec.kafka.metadataVersion")),
        FieldEdit::Remove(config.key(PROTOCOL_VERSION)),
        FieldEdit::Remove(config.key(MESSAGE_FORMAT)),
    ]
}

fn remove_overrides(pool: &Resource) -> Vec<FieldEdit> {
    let places = ["spec.storage.overrides", "spec.storage.volumes[].overrides"];
    let found = places.into_iter().flat_map(|place| pool.body.select(place));
    found.map(|(path, _)| FieldEdit::Remove(path)).collect()
}

fn enable(kafka: &Resource, annotation: &str) -> FieldEdit {
    let all = merged(kafka.at("metadata.annotations"), &json!({annotation: "enabled"}));
    FieldEdit::Set(FieldPath::dotted("metadata.annotations"), all)
}

fn add_pool(kafka: &Resource, stem: &str, spec: Value, resources: &mut Resources) {
    // The Kafkas of a namespace cannot share a pool's name.
    let mut name = stem.to_owned();
    let mut number = 1;
    while resources.has(&kafka.id.sibling(Kind::NodePool, &name)) {
        number += 1;
        name = format!("{stem}{number}");
    }
    resources.insert(Resource::new(json!({
        "apiVersion": kafka.body["apiVersion"],
        "kind": Kind::NodePool.name(),
        "metadata": {"name": name, "namespace": kafka.id.namespace, "labels": {CLUSTER_LABEL: kafka.id.name}},
        "spec": spec,
    })));
}
