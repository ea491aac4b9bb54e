//! Rewriting deprecated fields, and a whole resource for API version v1. The results are those of
//! Strimzi's conversion tool, except that whatever would change what runs is left to a person.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::base::edit::FieldEdit;
use crate::base::json::{Json, describe, scalar_text};
use crate::base::path::FieldPath;
use crate::catalog::deprecations::{Deprecation, GoneFrom};
use crate::catalog::forbidden::WORKER_IDENTITY;
use crate::catalog::schemas::{WITH_SCHEMAS, built_in_schemas, built_in_versions};
use crate::catalog::{deprecations, unions};
use crate::checks::rules::connect::BUILDAH_BY_DEFAULT;
use crate::model::milestones::{V1_ADDED, V1BETA2_REMOVED, ZOOKEEPER_REMOVED};
use crate::model::schema::validate::{Fault, Violation};
use crate::model::{Component, Kind, Release, Releases, Resource, annotations};
use crate::operator::Behaviour;
use crate::operator::metadata_mode::MetadataMode;
use crate::operator::versions::pinned_version;

#[derive(Debug)]
pub struct Obstacle {
    pub path: FieldPath,
    pub problem: String,
    pub next: String,
}

#[derive(Debug)]
pub struct Conversion {
    /// Each applies to the result of those before it.
    pub edits: Vec<FieldEdit>,
    /// With any of these, the resource is left as it is.
    pub obstacles: Vec<Obstacle>,
    body: Value,
}

/// Fields that no release from their deprecation on has read.
#[rustfmt::skip]
const DEAD: &[&str] = &["statefulset", "tlsSidecar", "tlsSidecarContainer", "cpuUtilization", "disk",
    "service", "jmxTrans", "topicMetadataMaxAttempts", "zookeeperSessionTimeoutSeconds", "deployment",
    "enableECDSA"];
/// Empty and absent mean the same for these.
const MAY_VANISH: &[&str] = &["config", "template", "brokerCapacity"];

/// As the last release that could migrate it would see it.
pub fn is_on_zookeeper(kafka: &Resource, pools: &[&Resource]) -> bool {
    let runs_kafka_4 = pinned_version(kafka).is_some_and(|version| version.0 >= 4);
    let release = if runs_kafka_4 { Release::NEWEST } else { ZOOKEEPER_REMOVED.previous() };
    MetadataMode::of(kafka, pools, Behaviour::of(release)) != MetadataMode::KRaft
}

pub fn has_plain_brokers(kafka: &Resource, pools: &[&Resource]) -> bool {
    !kafka.at("spec.kafka.replicas").is_null()
        && (is_on_zookeeper(kafka, pools) || pools.is_empty())
        && !kafka.annotation_is(annotations::NODE_POOLS, "enabled")
}

impl Conversion {
    fn of(resource: &Resource) -> Self {
        Self { edits: Vec::new(), obstacles: Vec::new(), body: resource.body.clone() }
    }

    /// Only what every release from `oldest` on takes, within the same API version.
    pub fn in_place(resource: &Resource, oldest: Release) -> Self {
        let mut conversion = Self::of(resource);
        for (path, deprecation) in deprecations::uses(resource.id.kind, &resource.body) {
            if deprecation.since <= oldest
                && deprecation.gone_from == GoneFrom::V1
                && resource.version() != "v1"
            {
                conversion.replace_field(&path);
            }
        }
        Self { obstacles: Vec::new(), ..conversion }
    }

    pub fn to_v1(resource: &Resource, pools: &[&Resource], target: Release) -> Self {
        let kind = resource.id.kind;
        let version = resource.version();
        let mut conversion = Self::of(resource);
        let spec = FieldPath::dotted("spec");
        if version == "v1" {
            return conversion;
        } else if kind != Kind::PodSet && built_in_versions(kind, Releases::only(V1BETA2_REMOVED)).is_empty()
        {
            conversion.stop(
                FieldPath::dotted("kind"),
                format!("API version v1 has no {kind}"),
                "Replace it first.",
            );
            return conversion;
        } else if version != "v1beta2" && !kind.is_numerous() {
            conversion.stop(
                FieldPath::dotted("apiVersion"),
                format!("There is no direct way from {version} to v1"),
                "Convert it to v1beta2 on Strimzi 0.22 first.",
            );
            return conversion;
        } else if !resource.body["spec"].is_object() {
            conversion.stop(spec, "API version v1 requires a spec", "Add one.");
            return conversion;
        }
        conversion
            .edit(FieldEdit::Set(FieldPath::dotted("apiVersion"), format!("{}/v1", kind.group()).into()));
        for (path, deprecation) in deprecations::uses(kind, &resource.body) {
            if deprecation.gone_from == GoneFrom::V1 && !conversion.replace_field(&path) {
                conversion.retire_field(&path, deprecation, resource, pools, target);
            }
        }
        if resource.at("spec.replicas").is_null()
            && let Some(component) = Component::stateless(kind)
        {
            conversion.edit(FieldEdit::Set(spec.key("replicas"), component.replicas(resource).into()));
        }
        match kind {
            Kind::Connect => conversion.lift_identity(&spec, "connect-cluster"),
            Kind::MirrorMaker2 => conversion.inline_clusters(),
            Kind::Kafka => {
                let stale =
                    ["status.registeredNodeIds", "status.kafkaMetadataState", "status.listeners[].type"];
                for (path, _) in stale.into_iter().flat_map(|pattern| resource.body.select(pattern)) {
                    conversion.remove(&path);
                }
            }
            _ => {}
        }
        conversion.check_against_v1(resource, target);
        conversion
    }

    fn at(&self, path: &FieldPath) -> &Value {
        path.find(&self.body)
    }

    fn has(&self, path: &FieldPath) -> bool {
        self.body.pointer(&path.pointer()).is_some()
    }

    fn edit(&mut self, edit: FieldEdit) {
        edit.apply(&mut self.body);
        let holder = edit.path().parent();
        self.edits.push(edit);
        if MAY_VANISH.contains(&holder.last_key()) && *self.at(&holder) == json!({}) {
            self.edit(FieldEdit::Remove(holder));
        }
    }

    fn remove(&mut self, path: &FieldPath) {
        if self.has(path) {
            self.edit(FieldEdit::Remove(path.clone()));
        }
    }

    /// Where the new field is already set, it wins.
    fn move_to(&mut self, from: &FieldPath, to: FieldPath, value: Value) {
        if !self.at(&to).is_null() {
            return self.remove(from);
        }
        self.remove(&to);
        self.edit(FieldEdit::Move { from: from.clone(), to: to.clone() });
        if *self.at(&to) != value {
            self.edit(FieldEdit::Set(to, value));
        }
    }

    fn stop(&mut self, path: FieldPath, problem: impl Into<String>, next: impl Into<String>) {
        self.obstacles.push(Obstacle { path, problem: problem.into(), next: next.into() });
    }

    /// For the fields that have a plain successor, or no effect. Returns whether this is one.
    fn replace_field(&mut self, path: &FieldPath) -> bool {
        let key = path.last_key();
        let value = self.at(path).clone();
        let sibling = |name: &str| path.parent().key(name);
        match key {
            _ if value.is_null() => {}
            _ if DEAD.contains(&key) => self.remove(path),
            "pause" if value == true => self.move_to(path, sibling("state"), "paused".into()),
            "pause" if value.as_str().is_some_and(|text| !text.contains("${")) => {
                self.stop(path.clone(), "pause is text, and not true or false", "Write it without quotes.")
            }
            "pause" => self.remove(path),
            "topicsBlacklistPattern" | "groupsBlacklistPattern" => {
                self.move_to(path, sibling(&key.replace("Blacklist", "Exclude")), value)
            }
            "operation" if self.at(&sibling("operations")).is_null() => {
                self.move_to(path, sibling("operations"), json!([value]))
            }
            "operation" => self.stop(
                path.clone(),
                "The ACL has both operation and operations",
                "Keep the operations that you mean.",
            ),
            "reconciliationIntervalSeconds" => {
                match value.as_i64().and_then(|seconds| seconds.checked_mul(1000)) {
                    Some(milliseconds) => {
                        self.move_to(path, sibling("reconciliationIntervalMs"), milliseconds.into())
                    }
                    None => self.stop(
                        path.clone(),
                        "The interval is not a whole number",
                        "Write reconciliationIntervalMs instead.",
                    ),
                }
            }
            _ => return false,
        }
        true
    }

    /// For the fields whose removal is harmless only in some resources.
    fn retire_field(
        &mut self,
        path: &FieldPath,
        deprecation: &Deprecation,
        resource: &Resource,
        pools: &[&Resource],
        target: Release,
    ) {
        let value = self.at(path).clone();
        let holder = self.at(&path.parent()).clone();
        let is_nested = |outer: &str| path.keys().rev().skip(1).any(|key| key == outer);
        let (problem, next) = match path.last_key() {
            "clusters" | "connectCluster" | "sourceCluster" | "targetCluster" => return,
            _ if is_nested("externalConfiguration")
                || (resource.id.kind == Kind::Kafka && is_nested("storage")) =>
            {
                return;
            }
            "zookeeper" if is_on_zookeeper(resource, pools) => {
                ("The cluster still runs on ZooKeeper", "Migrate it to KRaft on Strimzi 0.45 first.")
            }
            "replicas" if has_plain_brokers(resource, pools) => {
                ("The brokers are not in a node pool", "Move them into one first.")
            }
            "zookeeper" | "replicas" | "storage" | "tracing" => return self.remove(path),
            "overrides" if gives_other_classes(&holder) => (
                "The overrides give some nodes another storage class, which would be lost",
                "Move those nodes to one pool for each class, then remove the overrides.",
            ),
            "heartbeatConnector" if value["state"] != "stopped" => (
                "API version v1 has no heartbeat connector, and this one would stop",
                "Run it as a KafkaConnector, or remove it if nothing reads the heartbeats.",
            ),
            "enableMetrics" if value == true && holder["metricsConfig"].is_null() => (
                "The bridge's metrics would stop",
                "Write metricsConfig with type: strimziMetricsReporter, or with a ConfigMap of exporter \
                 rules.",
            ),
            "overrides" | "heartbeatConnector" | "enableMetrics" => return self.remove(path),
            "additionalKanikoOptions" if !holder["additionalBuildOptions"].is_null() => {
                ("Both kinds of build options are set", "Keep only additionalBuildOptions.")
            }
            "additionalKanikoOptions" if target >= BUILDAH_BY_DEFAULT && !value.is_blank() => (
                "The operator will build with Buildah, which takes none of Kaniko's options",
                "Write Buildah's options under additionalBuildOptions and additionalPushOptions.",
            ),
            "additionalKanikoOptions" => {
                return self.move_to(path, path.parent().key("additionalBuildOptions"), value);
            }
            _ => {
                let problem = format!(
                    "API version v1 does not have {}.{}",
                    path.parent().without_indices(),
                    deprecation.subject(path)
                );
                return self.stop(
                    path.clone(),
                    problem,
                    format!("Write it anew with {}.", deprecation.replacement.unwrap_or("other fields")),
                );
            }
        };
        self.stop(path.clone(), problem, next);
    }

    /// Moves the group ID and the storage topics out of `config`, or spells out their defaults.
    fn lift_identity(&mut self, section: &FieldPath, stem: &str) {
        for (key, field, ending) in WORKER_IDENTITY {
            let from = section.key("config").key(key);
            let to = section.key(field);
            match scalar_text(self.at(&from)).map(Cow::into_owned) {
                Some(text) => self.move_to(&from, to, text.into()),
                None if self.has(&from) => {
                    self.stop(from, format!("{key} has no plain value"), "Give it one, or remove it.")
                }
                None if self.at(&to).is_null() => {
                    self.edit(FieldEdit::Set(to, format!("{stem}{ending}").into()))
                }
                None => {}
            }
        }
    }

    /// Replaces each alias of a MirrorMaker 2 with the cluster that it names.
    fn inline_clusters(&mut self) {
        let (spec, old) = (FieldPath::dotted("spec"), self.body["spec"].clone());
        let connect = old.pointer("/target/alias").unwrap_or(&old["connectCluster"]);
        let mut wanted = Vec::from_iter(old["target"].is_null().then(|| (spec.key("target"), connect)));
        for (path, mirror) in self.body.clone().select("spec.mirrors[]") {
            if !mirror["targetCluster"].is_null() && mirror["targetCluster"] != *connect {
                let next = "Use one MirrorMaker 2 for each target.";
                self.stop(
                    path.key("targetCluster"),
                    "API version v1 has one target, the cluster that Connect runs on",
                    next,
                );
            } else if mirror["sourceCluster"] == *connect && !connect.is_null() {
                self.stop(
                    path.key("sourceCluster"),
                    "The mirror's source is its target",
                    "Write the source with an alias of its own.",
                );
            } else if mirror["source"].is_null() {
                wanted
                    .push((path.key("source"), &FieldPath(path.0[1..].to_vec()).find(&old)["sourceCluster"]));
            }
        }
        let mut moves = BTreeMap::new();
        for (place, alias) in wanted {
            match old["clusters"].items().iter().position(|cluster| cluster["alias"] == *alias) {
                Some(index) if moves.contains_key(&index) => {
                    self.edit(FieldEdit::Set(place, old["clusters"][index].clone()))
                }
                Some(index) => {
                    moves.insert(index, place);
                }
                None => self.stop(
                    place,
                    format!("No cluster has the alias {}", describe(alias)),
                    "Describe the cluster here.",
                ),
            }
        }
        // From the last, so that the places of the others stay as they are.
        for (index, to) in moves.into_iter().rev() {
            self.move_to(&spec.key("clusters").index(index), to, old["clusters"][index].clone());
        }
        if old["target"].is_null() && self.has(&spec.key("target")) {
            self.lift_identity(&spec.key("target"), "mirrormaker2-cluster");
        }
        let aliases = (0..old["mirrors"].items().len()).flat_map(|index| {
            ["sourceCluster", "targetCluster"].map(|key| spec.key("mirrors").index(index).key(key))
        });
        for path in aliases.chain([spec.key("connectCluster"), spec.key("clusters")]) {
            self.remove(&path);
        }
    }

    /// Whatever else v1 would refuse, or would drop although it counts today.
    fn check_against_v1(&mut self, resource: &Resource, target: Release) {
        let range = Releases::only(target.clamp(V1_ADDED, Release::NEWEST));
        let Some(v1) = built_in_schemas(resource.id.kind, "v1", range).next() else {
            return;
        };
        let ignored: Vec<_> = unions::foreign_fields(resource.id.kind, &self.body)
            .into_iter()
            .map(|foreign| foreign.path)
            .collect();
        for Violation { path, fault } in v1.violations(&self.body) {
            let is_a_typo = || {
                built_in_schemas(resource.id.kind, resource.version(), WITH_SCHEMAS)
                    .all(|old| old.at(&path).is_none())
            };
            let field = path.last_key().to_owned();
            match fault {
                _ if path.keys().next() != Some("spec") => {}
                _ if self.obstacles.iter().any(|obstacle| path.starts_with(&obstacle.path)) => {}
                Fault::Unknown if is_a_typo() => {}
                Fault::Unknown if ignored.contains(&path) || self.at(&path).is_null() => self.remove(&path),
                Fault::Unknown => {
                    self.stop(path, format!("API version v1 does not have {field}"), "Remove it.")
                }
                Fault::Missing => self.stop(path, format!("API version v1 requires {field}"), "Add it."),
                Fault::Invalid(problem) => {
                    self.stop(path, format!("In API version v1, {field} {problem}"), "Correct it.")
                }
            }
        }
    }
}

fn gives_other_classes(volume: &Value) -> bool {
    let differs = |entry: &Value| !entry["class"].is_null() && entry["class"] != volume["class"];
    volume["type"] == "persistent-claim" && volume["overrides"].items().iter().any(differs)
}
