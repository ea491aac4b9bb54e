//! Follows a route on paper: applies each step to the resources, and judges them at every stop.

use std::collections::HashSet;

use serde_json::json;

use super::conversion::Conversion;
use super::route::{RouteStep, Task};
use crate::base::edit::FieldEdit;
use crate::base::json::{Json, merged};
use crate::base::path::FieldPath;
use crate::checks::allow::Allowances;
use crate::checks::finding::{Finding, Severity};
use crate::checks::judge::judge_state;
use crate::checks::rule::Reaction;
use crate::checks::{Code, codes};
use crate::model::release::NamedRelease;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::snapshot::Facts;
use crate::model::{Kind, Release, Resource, Resources, annotations};
use crate::operator::metadata_mode::has_controllers;
use crate::operator::versions::{MESSAGE_FORMAT, PROTOCOL_VERSION, pinned_version, version_path};

/// The route has steps of its own for these.
const HAVE_THEIR_OWN_STEP: [&Code; 4] =
    [&codes::UNSERVED_API, &codes::DEPRECATED_FIELD, &codes::OVERRIDE_IGNORED, &codes::IGNORED_FIELD];

/// A problem that first shows on `stop`.
pub struct Surprise {
    pub stop: Release,
    pub finding: Finding,
}

/// What the operator of this release would fail on, or ignore.
pub fn objections(resources: &Resources, spelling: &str, known: &Facts) -> Vec<Finding> {
    let facts = Facts {
        release_flag: spelling.parse::<NamedRelease>().ok(),
        contents: known.contents.clone(),
        ..Facts::default()
    };
    let mut found = judge_state(resources, &facts, &Allowances::default()).list;
    found.retain(|finding| {
        let matters = finding.severity == Severity::Error
            || finding.is(&codes::CERTIFICATE_INVALID)
            || matches!(finding.rule.reaction, Reaction::Fails | Reaction::Ignores);
        matters && finding.severity != Severity::Note && !HAVE_THEIR_OWN_STEP.contains(&finding.code())
    });
    found
}

pub fn surprises(resources: &Resources, route: &[RouteStep], facts: &Facts) -> Vec<Surprise> {
    let Some(first) = route.first() else { return Vec::new() };
    // The steps move fields about, so a problem is known by its rule and the field's own name.
    let key = |finding: &Finding| {
        (finding.rule.name, finding.resource.clone(), finding.path.last_key().to_owned(), finding.severity)
    };
    let mut known: HashSet<_> = objections(resources, &first.release, facts).iter().map(key).collect();
    let mut state = resources.clone();
    let mut surprises = Vec::new();
    for step in route {
        state = after_step(&state, step.task);
        let Task::Operator(stop) = step.task else { continue };
        let mut found = objections(&state, &stop.to_string(), facts);
        found.retain(|finding| resources.has(&finding.resource) && !known.contains(&key(finding)));
        known.extend(found.iter().map(key));
        surprises.extend(found.into_iter().map(|finding| Surprise { stop, finding }));
    }
    surprises
}

/// The resources once the user has done what the step says.
pub fn after_step(resources: &Resources, task: Task) -> Resources {
    let mut after = resources.clone();
    for stored in resources.all_stored() {
        if stored.id().kind.is_numerous() && task != Task::Api {
            continue;
        }
        let resource = stored.parse();
        let pools = resources.members(&resource.id, Kind::NodePool);
        let is_kafka = resource.id.kind == Kind::Kafka;
        let mut body = resource.body.clone();
        // What ran at the start says nothing about a later stop.
        FieldEdit::Remove(FieldPath::dotted("status")).apply(&mut body);
        let edits = match task {
            Task::MirrorMaker if resource.id.kind == Kind::MirrorMaker => {
                after.remove(&resource.id);
                continue;
            }
            Task::Pools | Task::Migration if is_kafka && resource.at("spec.zookeeper").is_object() => {
                after.extend(missing_pools(&resource, &pools));
                let marks = json!({annotations::KRAFT: "enabled", annotations::NODE_POOLS: "enabled"});
                body = merged(&body, &json!({"metadata": {"annotations": marks}}));
                let config = FieldPath::dotted("spec.kafka.config");
                let gone = [
                    FieldPath::dotted("spec.zookeeper"),
                    config.key(PROTOCOL_VERSION),
                    config.key(MESSAGE_FORMAT),
                ];
                gone.map(FieldEdit::Remove).to_vec()
            }
            Task::Kafka(version)
                if pinned_version(&resource).is_some_and(|pinned| pinned.series() <= version.series()) =>
            {
                let config = FieldPath::dotted("spec.kafka.config");
                let formats = [
                    FieldPath::dotted("spec.kafka.metadataVersion"),
                    config.key(PROTOCOL_VERSION),
                    config.key(MESSAGE_FORMAT),
                ];
                let pin =
                    version_path(&resource).map(|path| FieldEdit::Set(path, json!(version.to_string())));
                pin.into_iter().chain(formats.map(FieldEdit::Remove)).collect()
            }
            Task::Overrides => {
                let places = [
                    "spec.storage",
                    "spec.storage.volumes[]",
                    "spec.kafka.storage",
                    "spec.kafka.storage.volumes[]",
                ];
                let storages = places.into_iter().flat_map(|place| body.select(place));
                storages.map(|(path, _)| FieldEdit::Remove(path.key("overrides"))).collect()
            }
            Task::Api => Conversion::to_v1(&resource.with_body(body.clone()), &pools, Release::NEWEST).edits,
            _ => Vec::new(),
        };
        for edit in edits {
            edit.apply(&mut body);
        }
        after.insert(resource.with_body(body));
    }
    after
}

/// The pools that a migration makes: one for the plain brokers, and one for the controllers.
fn missing_pools(kafka: &Resource, pools: &[&Resource]) -> Vec<Resource> {
    let pool = |name: &str, role: &str, like: &str| {
        let section = kafka.at(like);
        Resource::new(json!({
            "apiVersion": kafka.body["apiVersion"],
            "kind": Kind::NodePool.name(),
            "metadata": {
                "name": name,
                "namespace": kafka.id.namespace,
                "labels": {CLUSTER_LABEL: kafka.id.name},
            },
            "spec": {"roles": [role], "replicas": section["replicas"], "storage": section["storage"]},
        }))
    };
    let mut missing = Vec::new();
    if pools.iter().all(|pool| has_controllers(&[pool])) {
        missing.push(pool("kafka", "broker", "spec.kafka"));
    }
    if !has_controllers(pools) {
        missing.push(pool("controller", "controller", "spec.zookeeper"));
    }
    missing
}
