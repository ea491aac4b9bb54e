//! Which release is running, from the best clue available.

use std::fmt;

use serde::Serialize;

use super::behaviour::Behaviour;
use super::metadata_mode::MetadataMode;
use super::storage;
use super::versions::pinned_version;
use crate::base::json::Json;
use crate::catalog::kafka_versions::releases_that_run;
use crate::model::release::NamedRelease;
use crate::model::snapshot::{Facts, Source};
use crate::model::stored::Stored;
use crate::model::{Kind, Release, Releases, Resource, ResourceId, Resources, annotations, milestones};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Clue {
    Flag,
    Operator,
    Status,
    Repository,
    Crds,
    Manifests,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Detected {
    pub version: String,
    #[serde(flatten)]
    pub range: Releases,
    pub found_from: Clue,
}

impl Detected {
    /// The rules of the newest candidate, for output that can show only one answer.
    pub fn behaviour(&self) -> Behaviour {
        Behaviour::of(self.range.newest)
    }

    /// Whether it may be a release that came after this plugin.
    pub fn is_open_ended(&self) -> bool {
        (self.found_from > Clue::Repository || self.range.oldest < self.range.newest)
            && self.range.newest == Release::NEWEST
    }

    pub fn is_newer_than_known(&self) -> bool {
        self.range.oldest > Release::NEWEST
    }
}

impl fmt::Display for Detected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clue = match self.found_from {
            Clue::Flag => "--strimzi-version",
            Clue::Operator => "the operator's image",
            Clue::Status => "the Kafka's status",
            Clue::Repository => "the operator's version in the repository",
            Clue::Crds => "the shape of the CRDs",
            Clue::Manifests => "the content of the files",
        };
        write!(f, "Strimzi {} (from {clue})", self.version)
    }
}

impl NamedRelease {
    fn detected(self, found_from: Clue) -> Detected {
        Detected { version: self.spelling, range: Releases::only(self.release), found_from }
    }
}

pub fn reported_release(kafka: &Resource) -> Option<NamedRelease> {
    kafka.at("status.operatorLastSuccessfulVersion").text().parse().ok()
}

/// Fields of the Kafka CRD, with the release that added each.
const CRD_MARKERS: [(&str, Release); 10] = [
    ("status.operatorLastSuccessfulVersion", Release(0, 37)),
    ("status.kafkaMetadataVersion", Release(0, 39)),
    ("status.kafkaMetadataState", Release(0, 40)),
    ("spec.kafka.storage.kraftMetadata", Release(0, 41)),
    ("status.registeredNodeIds", Release(0, 43)),
    ("status.autoRebalance", Release(0, 44)),
    ("spec.kafka.template.pod.dnsPolicy", Release(0, 46)),
    ("spec.kafka.metricsConfig.values", Release(0, 47)),
    ("spec.entityOperator.template.podDisruptionBudget", Release(0, 48)),
    ("spec.kafka.template.pod.hostUsers", Release(0, 50)),
];

pub fn from_crds(facts: &Facts) -> Option<Releases> {
    let versions = facts.served.versions(Kind::Kafka);
    let mut range = Releases::ALL;
    let mut bound = |present: bool, since| if present { range.at_least(since) } else { range.before(since) };
    let serves = |version| versions.iter().any(|served| served == version);
    let newest_before_v1 = versions.first()?;
    bound(serves("v1"), milestones::V1_ADDED);
    bound(serves("v1") && !serves("v1beta2"), milestones::V1BETA2_REMOVED);
    bound(serves("v1") || serves("v1beta2"), milestones::V1BETA2_ADDED);
    bound(!serves("v1beta1"), milestones::V1BETA1_REMOVED);
    bound(facts.served.has(Kind::NodePool), milestones::POOLS_ADDED);
    if let Some(schema) = facts.schema(Kind::Kafka, newest_before_v1) {
        for (field, since) in CRD_MARKERS {
            if let Some(present) = schema.declares(field) {
                bound(present, since);
            }
        }
    }
    Some(range)
}

fn narrow_by_api(range: &mut Releases, resource: &Stored) {
    match &*resource.summary().version {
        "v1" => range.at_least(milestones::V1_ADDED),
        "v1beta2" => {
            range.at_least(milestones::V1BETA2_ADDED);
            range.before(milestones::V1BETA2_REMOVED);
        }
        _ if resource.id().kind.is_numerous() => range.before(milestones::V1BETA2_REMOVED),
        "v1beta1" | "v1alpha1" => range.before(milestones::V1BETA1_REMOVED),
        _ => {}
    }
    if resource.id().kind == Kind::NodePool {
        range.at_least(milestones::POOLS_ADDED);
    }
}

/// Assumes that the cluster works: nobody runs ZooKeeper on a release that has none.
fn narrow_by_content(range: &mut Releases, cluster: &ResourceId, resources: &Resources) {
    let pools = resources.members(cluster, Kind::NodePool);
    if let Some(kafka) = resources.get(cluster) {
        let has_zookeeper = !kafka.at("spec.zookeeper").is_null();
        let last_with_zookeeper = Behaviour::of(milestones::ZOOKEEPER_REMOVED.previous());
        let is_kafka_4 = pinned_version(kafka).is_some_and(|version| version.0 >= 4);
        if MetadataMode::of(kafka, &pools, last_with_zookeeper) != MetadataMode::KRaft && !is_kafka_4 {
            range.before(milestones::ZOOKEEPER_REMOVED);
        }
        if !has_zookeeper {
            range.at_least(Release(0, 40));
        }
    }
    for pool in pools {
        let volumes = storage::volumes(pool.at("spec.storage"));
        if volumes.len() > 1 && pool.at("spec.roles").items().iter().any(|role| role == "controller") {
            range.at_least(Release(0, 41));
        }
        for (field, since) in
            [("kraftMetadata", Release(0, 41)), ("volumeAttributesClass", milestones::V1_ADDED)]
        {
            if volumes.iter().any(|volume| !volume.json[field].is_blank()) {
                range.at_least(since);
            }
        }
    }
}

/// KRaft without the two annotations that older releases ask for.
fn lacks_opt_in(kafka: &Resource) -> bool {
    let has_both =
        [annotations::KRAFT, annotations::NODE_POOLS].iter().all(|name| kafka.annotation_is(name, "enabled"));
    kafka.at("spec.zookeeper").is_null() && !has_both
}

fn from_status(id: &ResourceId, cluster: &ResourceId, states: &[&Resources]) -> Option<NamedRelease> {
    let mut kafkas = Vec::new();
    if cluster.kind == Kind::Kafka {
        kafkas.extend(states.iter().filter_map(|state| state.get(cluster)));
    }
    // One operator nearly always serves a whole namespace, so a neighbour's release stands in.
    if !id.kind.has_nodes() {
        kafkas.extend(states.iter().flat_map(|state| state.in_namespace(Kind::Kafka, &id.namespace).take(8)));
    }
    kafkas.into_iter().find_map(reported_release)
}

/// The release that reconciles `id`. `states` holds the resources before an edit, then after it.
pub fn detect(id: &ResourceId, states: &[&Resources], facts: &Facts) -> Detected {
    if let Some(named) = &facts.release_flag {
        return named.clone().detected(Clue::Flag);
    }
    let cluster = states.iter().find_map(|state| state.stored(id)?.owner()).unwrap_or_else(|| id.clone());
    let running = facts.operator_for(&id.namespace).and_then(|operator| operator.release.clone());
    // The status lags behind while an upgrade of the operator is under way.
    match (from_status(id, &cluster, states), running) {
        (Some(reported), Some(running)) if reported.spelling != running.spelling => {
            return running.detected(Clue::Operator);
        }
        (Some(reported), _) => return reported.detected(Clue::Status),
        (None, Some(running)) => return running.detected(Clue::Operator),
        (None, None) => {}
    }

    if let Some(pin) = &facts.pin {
        return Detected { version: pin.spelling.clone(), range: pin.range, found_from: Clue::Repository };
    }

    let (mut range, found_from) =
        from_crds(facts).map_or((Releases::ALL, Clue::Manifests), |r| (r, Clue::Crds));
    for state in states {
        for resource in state.stored(id).into_iter().chain(state.stored_members(id, Kind::NodePool)) {
            narrow_by_api(&mut range, resource);
        }
    }
    if let Some(owner) = states.iter().find_map(|state| state.stored(&cluster)) {
        narrow_by_api(&mut range, owner);
    }
    // What an edit proposes is no evidence about a cluster that already exists.
    let has_cluster = |state: &&&Resources| {
        state.has(&cluster) || state.stored_members(&cluster, Kind::NodePool).next().is_some()
    };
    let existing = if cluster.kind == Kind::Kafka { states.iter().find(has_cluster) } else { None };
    if let Some(state) = existing {
        narrow_by_content(&mut range, &cluster, state);
    }
    // Files may come with an upgrade of the operator, so their new version goes first. In a
    // cluster only the version that is there says anything.
    let telling = if facts.source == Source::Cluster { &states[..1] } else { states };
    let pinned = telling.iter().rev().filter_map(|state| pinned_version(&state.stored(&cluster)?.parse()));
    for span in pinned.filter_map(releases_that_run) {
        range = range.shared_with(span).unwrap_or(range);
    }
    // The weakest clue comes last, since an annotation may simply have been forgotten.
    if existing.and_then(|state| state.get(&cluster)).is_some_and(lacks_opt_in) {
        range = range.shared_with(Releases::since(milestones::POOL_ANNOTATIONS_IGNORED)).unwrap_or(range);
    }
    Detected { version: range.to_string(), range, found_from }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn takes_the_strongest_clue() {
        let zookeeper = json!({"zookeeper": {}});
        for (flag, version, spec, status, expected) in [
            ("0.44.0", "v1", json!({}), Some("1.2.0"), "0.44.0"),
            ("", "v1beta2", zookeeper.clone(), Some("0.41.0"), "0.41.0"),
            ("", "v1beta2", zookeeper, None, "0.22 to 0.45"),
            ("", "v1beta2", json!({}), None, "0.48 to 0.51"),
            ("", "v1beta2", json!({"kafka": {"version": "3.8.0"}}), None, "0.43 to 0.45"),
            ("", "v1", json!({"kafka": {"version": "4.0.0"}}), None, "0.49 to 0.50"),
        ] {
            let kafka = Resource::new(json!({
                "apiVersion": format!("kafka.strimzi.io/{version}"),
                "kind": "Kafka",
                "spec": spec,
                "status": {"operatorLastSuccessfulVersion": status},
            }));
            let facts = Facts { release_flag: flag.parse().ok(), ..Facts::default() };
            let resources = Resources::from_iter([kafka.clone()]);
            assert_eq!(detect(&kafka.id, &[&resources], &facts).version, expected, "{}", kafka.body);
        }
    }
}
