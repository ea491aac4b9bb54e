//! Which pods an edit restarts. Where no rule is known, the answer is "possibly".

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;
use serde_json::{Value, json};

use super::detect::Detected;
use super::effects::template_of;
use super::storage;
use super::topology::{Cluster, Group};
use crate::base::diff::{Difference, Pairing, differences};
use crate::base::json::{Json, scalar_text};
use crate::base::path::FieldPath;
use crate::base::words::list;
use crate::catalog::forbidden::{CONNECT_KEYS, drops_broker_key};
use crate::catalog::kafka_config::{Level, concerns_brokers, concerns_controllers};
use crate::catalog::kafka_limits::{THREAD_COUNTS, number_in_force, thread_steps};
use crate::model::kafka_version::KafkaVersion;
use crate::model::{Component, Kind, NodeId, NodeIds, Release, Resource, ResourceId, annotations};
use Reach::*;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Restart {
    pub pod: String,
    pub certain: bool,
    pub reason: String,
    /// The Kafka or the Connect cluster that the pod belongs to.
    pub resource: ResourceId,
    /// The StrimziPodSet that must change first, when it is the pod's own spec that changes.
    #[serde(skip)]
    pub rewrites: Option<String>,
    /// By the annotation for a manual restart, which the operator is free to drop.
    #[serde(skip)]
    pub is_asked_for: bool,
}

/// What an edit does to the running pods of one Kafka or Connect cluster.
#[derive(Debug, Clone)]
pub struct Roll {
    pub resource: ResourceId,
    pub restarts: Vec<Restart>,
    /// The pods that run both before and after.
    pub pods: usize,
    /// The broker settings that change with no restart.
    pub applied_live: Vec<String>,
    /// Those that could change live, but were removed, which a running broker does not notice.
    pub removed_settings: Vec<String>,
    pub replaces_cruise_control: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Nobody,
    Brokers,
    Controllers,
    /// Those that are not brokers too.
    OnlyControllers,
    Everyone,
    ZooKeeper,
    /// Another function deals with it.
    Elsewhere,
}

/// The first row whose field holds the changed one decides. `spec.` is left out.
#[rustfmt::skip]
const KAFKA_FIELDS: &[(Reach, &[&str])] = &[
    (Elsewhere, &["kafka.config", "kafka.template", "kafka.jvmOptions", "kafka.resources", "kafka.storage",
        "kafka.replicas", "kafka.version"]),
    (Nobody, &["kafka.metadataVersion", "kafka.logging.loggers", "kafka.metricsConfig.values",
        "kafka.metricsConfig.valueFrom", "entityOperator", "kafkaExporter", "jmxTrans",
        "maintenanceTimeWindows", "clusterCa.validityDays", "clusterCa.renewalDays", "clientsCa.validityDays",
        "clientsCa.renewalDays", "clusterCa.generateSecretOwnerReference",
        "clientsCa.generateSecretOwnerReference", "zookeeper.storage"]),
    (Everyone, &["kafka.authorization", "kafka.metricsConfig", "kafka.jmxOptions", "kafka.image",
        "kafka.readinessProbe", "kafka.livenessProbe"]),
    (Brokers, &["kafka.rack", "kafka.tieredStorage"]),
    (ZooKeeper, &["zookeeper.config", "zookeeper.resources", "zookeeper.jvmOptions", "zookeeper.image",
        "zookeeper.template.pod", "zookeeper.template.zookeeperContainer", "zookeeper.readinessProbe",
        "zookeeper.livenessProbe", "zookeeper.jmxOptions"]),
];

/// Of a listener: what only its Services, routes and network policy get.
#[rustfmt::skip]
const OUTSIDE_THE_BROKER: &[&str] = &["networkPolicyPeers", "labels", "annotations",
    "loadBalancerSourceRanges", "externalTrafficPolicy", "finalizers", "ipFamilies", "ipFamilyPolicy",
    "publishNotReadyAddresses", "allocateLoadBalancerNodePorts"];
#[rustfmt::skip]
const INSIDE_THE_BROKER: &[&str] = &["name", "port", "tls", "type", "authentication", "maxConnections",
    "maxConnectionCreationRate", "advertisedHost", "advertisedPort", "advertisedHostTemplate",
    "advertisedPortTemplate", "alternativeNames", "brokerCertChainAndKey", "useServiceDnsDomain"];

#[rustfmt::skip]
const CONNECT_UNAFFECTED: &[&str] = &["replicas", "logging.loggers", "metricsConfig.valueFrom",
    "template.podSet", "template.apiService", "template.headlessService", "template.podDisruptionBudget",
    "template.serviceAccount"];
#[rustfmt::skip]
const CONNECT_AFFECTED: &[&str] = &["config", "resources", "bootstrapServers", "template.pod",
    "template.connectContainer", "image", "version", "jvmOptions", "jmxOptions", "tls", "authentication",
    "readinessProbe", "livenessProbe", "groupId", "configStorageTopic", "offsetStorageTopic",
    "statusStorageTopic", "externalConfiguration", "plugins", "build.plugins", "rack", "tracing"];

/// Before this release a node that is only a controller restarted for each setting that it reads,
/// and for no other.
const CONTROLLERS_UPDATE_LIVE: Release = Release(0, 49);
/// Before this release a controller restarted for any change of Log4j 1's settings.
const LOG4J_1_GONE: Release = Release(0, 48);
const ALLOW_LIST_IS_LIVE: Release = Release(1, 0);
const RESIZES_IN_PLACE: Release = Release(1, 0);
const IN_PLACE_RESIZING: &str = "strimzi.io/in-place-resizing";

const NEW_IMAGES: &str = "another release of the operator has other images";

fn holds(fields: &[&str], path: &FieldPath) -> bool {
    fields.iter().any(|field| path.starts_with(&FieldPath::dotted(field)))
}

/// The changed fields of a spec, relative to it. A section that came or went counts by what is in it.
fn changed_fields(old: &Value, new: &Value) -> Vec<FieldPath> {
    let inside = |found: Difference| {
        let whole = if found.old.is_null() { found.new } else { found.old };
        let is_container = ["logging", "template", "clusterCa", "clientsCa", "configuration", "bootstrap"]
            .contains(&found.path.last_key());
        let comes_or_goes = found.old.is_null() || found.new.is_null();
        if is_container && comes_or_goes && whole.is_object() {
            changed_fields(&json!({}), whole).iter().map(|rest| found.path.join(rest)).collect()
        } else {
            vec![found.path]
        }
    };
    differences(old, new, Pairing::Name).into_iter().flat_map(inside).collect()
}

/// Only levels change without a restart, and going to inline logging sets only levels.
fn sets_only_levels(path: &FieldPath, [old, new]: [&Value; 2]) -> bool {
    path.parent().last_key() == "logging"
        && path.last_key() == "type"
        && [old, new].iter().all(|spec| path.find(spec) != "external")
}

/// The labels that the operator copies to the pods.
pub fn pod_labels(resource: &Resource) -> Vec<(&String, &Value)> {
    let is_left_out = |key: &str| {
        (key.starts_with("app.kubernetes.io/") && !key.starts_with("app.kubernetes.io/part-of"))
            || key.starts_with("kustomize.toolkit.fluxcd.io")
    };
    resource.at("metadata.labels").entries().filter(|(key, _)| !is_left_out(key)).collect()
}

#[derive(PartialEq)]
struct Cause {
    reach: Reach,
    is_certain: bool,
    reason: String,
}

fn certain(reach: Reach, reason: impl Into<String>) -> Cause {
    Cause { reach, is_certain: true, reason: reason.into() }
}

fn possible(reach: Reach, path: &FieldPath) -> Cause {
    Cause { reach, is_certain: false, reason: format!("it is not known what spec.{path} does") }
}

fn changed(reach: Reach, path: &FieldPath) -> Cause {
    certain(reach, format!("spec.{} changes", path.without_indices()))
}

fn cause_of_field(path: &FieldPath, specs: [&Value; 2]) -> Cause {
    let is_under = |fields| holds(fields, path);
    match KAFKA_FIELDS.iter().find(|(_, fields)| holds(fields, path)) {
        Some((reach, _)) => changed(*reach, path),
        None if sets_only_levels(path, specs) => changed(Nobody, path),
        None if is_under(&["kafka.listeners"]) => {
            let names = |fields: &[&str]| path.keys().any(|key| fields.contains(&key));
            match path.0.len() {
                3 => certain(Brokers, "a listener comes or goes"),
                _ if names(OUTSIDE_THE_BROKER) => changed(Nobody, path),
                _ if names(INSIDE_THE_BROKER) => changed(Brokers, path),
                _ => possible(Brokers, path),
            }
        }
        None if is_under(&["kafka.quotas"])
            && specs.iter().all(|spec| spec.at("kafka.quotas.type") != "strimzi") =>
        {
            changed(Nobody, path)
        }
        None if is_under(&["kafka.quotas", "kafka.brokerRackInitImage"]) => possible(Brokers, path),
        None if is_under(&["cruiseControl"]) && path.0.len() == 1 => {
            certain(Brokers, "Cruise Control's metrics reporter comes or goes")
        }
        None if is_under(&["cruiseControl"]) => changed(Nobody, path),
        None if is_under(&["zookeeper"]) => possible(ZooKeeper, path),
        None => possible(Everyone, path),
    }
}

/// What differs between releases. None leaves the field to the tables.
fn causes_by_release(path: &FieldPath, specs: [&Value; 2], release: Release) -> Option<Vec<Cause>> {
    if holds(&["kafka.metricsConfig.values"], path) && release < ALLOW_LIST_IS_LIVE {
        return Some(vec![changed(Everyone, path)]);
    }
    if holds(&["kafka.tieredStorage"], path) && release >= CONTROLLERS_UPDATE_LIVE {
        return Some(vec![changed(Brokers, path), changed(Controllers, path)]);
    }
    let is_a_level = holds(&["kafka.logging.loggers"], path) || sets_only_levels(path, specs);
    if is_a_level && holds(&["kafka"], path) && release < LOG4J_1_GONE {
        // Kafka 4 has Log4j 2, which reloads its file.
        let is_certain = specs[1].at("kafka.version").text().starts_with("3.") || release < Release(0, 46);
        return Some(vec![Cause { is_certain, ..changed(OnlyControllers, path) }]);
    }
    None
}

/// `kafkas` is `spec.kafka` before and after. Also notes in `roll` what needs no restart.
fn causes_in_config(
    kafkas: [&Value; 2],
    release: Release,
    version: KafkaVersion,
    roll: &mut Roll,
) -> Vec<Cause> {
    let [old, new] = kafkas.map(|kafka| {
        let kept = kafka["config"].entries().filter(|(key, _)| !drops_broker_key(kafka, key, release));
        kept.map(|(key, value)| (key.as_str(), scalar_text(value))).collect::<BTreeMap<_, _>>()
    });
    let changed_keys: BTreeSet<_> =
        old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key)).collect();
    let mut causes = Vec::new();
    for key in changed_keys {
        let Some(setting) = Level::Broker.setting(key, version) else {
            let reason = format!("Kafka does not know {key}");
            if release >= CONTROLLERS_UPDATE_LIVE {
                causes.push(certain(Controllers, &reason));
            }
            causes.push(certain(Brokers, reason));
            continue;
        };
        if setting.is_read_only {
            for (reach, is_concerned) in
                [(Brokers, concerns_brokers(key)), (Controllers, concerns_controllers(key))]
            {
                if is_concerned {
                    causes.push(certain(reach, format!("{key} is read-only")));
                }
            }
            continue;
        }
        if release < CONTROLLERS_UPDATE_LIVE && concerns_controllers(key) {
            causes.push(certain(OnlyControllers, format!("controllers read {key} only when they start")));
        }
        if !new.contains_key(key) {
            roll.removed_settings.push((*key).to_owned());
        } else if let Some(reason) = refused_thread_count(kafkas, key, version) {
            causes.push(certain(Brokers, reason));
        } else {
            roll.applied_live.push((*key).to_owned());
        }
    }
    causes
}

/// The operator falls back on a restart when Kafka refuses a live change.
fn refused_thread_count(kafkas: [&Value; 2], key: &str, version: KafkaVersion) -> Option<String> {
    if !THREAD_COUNTS.contains(&key) {
        return None;
    }
    let [from, to] = kafkas.map(|kafka| number_in_force(&kafka["config"], key, version));
    let from = from?;
    let to = to?;
    let steps = thread_steps(from, to);
    let change = if to > from { "doubles" } else { "halves" };
    (steps.len() > 1).then(|| {
        format!(
            "{key} more than {change}, from {from} to {to}; edits to {}, one after another, would \
             each be applied live",
            list(steps)
        )
    })
}

/// What one release makes of an edit of the Kafka's spec.
fn causes_in_spec(
    specs: [&Value; 2],
    release: Release,
    version: Option<KafkaVersion>,
    roll: &mut Roll,
) -> Vec<Cause> {
    let mut causes = Vec::new();
    if let Some(version) = version {
        causes = causes_in_config(specs.map(|spec| &spec["kafka"]), release, version, roll);
    }
    for path in changed_fields(specs[0], specs[1]) {
        causes.extend(
            causes_by_release(&path, specs, release).unwrap_or_else(|| vec![cause_of_field(&path, specs)]),
        );
    }
    causes
}

/// Cruise Control's capacity file lists the brokers and their disks.
fn replaces_cruise_control(old: &Cluster, new: &Cluster) -> bool {
    let [was, is] = [old, new].map(|cluster| cluster.kafka_field("spec.cruiseControl"));
    let resizes =
        |group: &Group| group.spec.roles.broker && group.diff.allowed().any(|change| change.field == "size");
    !was.is_null()
        && !is.is_null()
        && (was != is || old.wanted_brokers() != new.wanted_brokers() || new.groups.iter().any(resizes))
}

/// Kubernetes may then resize the pods as they run.
fn may_resize_in_place(owner: Option<&Resource>, release: &Detected) -> bool {
    release.range.newest >= RESIZES_IN_PLACE
        && owner.is_some_and(|owner| owner.annotation_is(IN_PLACE_RESIZING, "true"))
}

fn resized_in_place() -> Cause {
    Cause { is_certain: false, ..certain(Everyone, "only if Kubernetes cannot resize them in place") }
}

/// The init container exists only to look up a broker's rack or its node's address.
pub fn has_init_container(cluster: &Cluster, group: &Group) -> bool {
    let has_node_port = cluster
        .kafka_field("spec.kafka.listeners")
        .items()
        .iter()
        .any(|listener| listener["type"] == "nodeport");
    group.spec.roles.broker && (has_node_port || !cluster.kafka_field("spec.kafka.rack").is_null())
}

/// Why one group's pods restart, whatever happens to the others.
fn cause_in_group(clusters: [&Cluster; 2], [old, new]: [&Group; 2], release: &Detected) -> Option<Cause> {
    let [was, is] = [template_of(clusters[0], old), template_of(clusters[1], new)];
    let is_changed = |part: &&str| {
        let values = [was.value_of(part), is.value_of(part)];
        values[0] != values[1] && !values.iter().all(|value| value.is_blank())
    };
    let mut parts = vec!["pod", "kafkaContainer", "jvmOptions"];
    if has_init_container(clusters[1], new) {
        parts.push("initContainer");
    }
    let has_templates = new.spec.component != Component::ZooKeeper;
    let changed_part = if has_templates { parts.into_iter().find(is_changed) } else { None };
    let is_resized = has_templates && is_changed(&"resources");
    let [was_on, is_on] = [old, new].map(|group| {
        let storage = group.effective_storage();
        let ids: BTreeSet<_> = storage::volumes(storage).iter().map(|volume| volume.id).collect();
        (ids, storage::metadata_volume(storage))
    });
    let reason = match changed_part {
        Some(part) => format!(
            "their {} changes",
            match part {
                "pod" => "pod template",
                "jvmOptions" => "jvmOptions section",
                other => other,
            }
        ),
        None if old.spec.roles != new.spec.roles => "their roles change".to_owned(),
        None if pod_labels(old.resource()) != pod_labels(new.resource()) => "their labels change".to_owned(),
        None if was_on.0 != is_on.0 => "a volume comes or goes".to_owned(),
        None if was_on.1 != is_on.1 && !clusters[1].uses_zookeeper => "the KRaft metadata moves".to_owned(),
        None if is_resized && may_resize_in_place(clusters[1].kafka, release) => {
            return Some(resized_in_place());
        }
        None if is_resized => "their resources change".to_owned(),
        None => return None,
    };
    Some(certain(Everyone, reason))
}

impl Roll {
    pub fn of_kafka(old: &Cluster, new: &Cluster, release: &Detected, is_new_operator: bool) -> Self {
        let mut roll =
            Self { replaces_cruise_control: replaces_cruise_control(old, new), ..Self::none(&new.id) };
        let mut causes = Vec::new();
        if is_new_operator {
            causes.extend([certain(Everyone, NEW_IMAGES), certain(ZooKeeper, NEW_IMAGES)]);
        }
        if let Some((was, is)) = old.kafka.zip(new.kafka) {
            let specs = [&was.body["spec"], &is.body["spec"]];
            let [from, to] = [was, is].map(|kafka| release.kafka_versions(Some(kafka)));
            if from != to {
                causes.push(Cause {
                    is_certain: from.is_disjoint(&to),
                    ..certain(Everyone, "the Kafka version changes")
                });
            }
            // A cause is certain only if both ends of the range of releases have it.
            let version = to.last().copied();
            let on_oldest = causes_in_spec(specs, release.range.oldest, version, &mut Self::none(&new.id));
            for mut cause in causes_in_spec(specs, release.range.newest, version, &mut roll) {
                cause.is_certain &= on_oldest.contains(&cause);
                causes.push(cause);
            }
            causes.extend(on_oldest.into_iter().map(|cause| Cause { is_certain: false, ..cause }));
            let is_behind = |resource: &Resource| resource.observed_generation() < resource.generation();
            if was.is_paused()
                && !is.is_paused()
                && (is_behind(was) || old.pools().any(|pool| is_behind(pool.resource())))
            {
                causes.push(Cause {
                    is_certain: false,
                    ..certain(Everyone, "what was edited during the pause is not known")
                });
            }
            if new.behaviour.runs_zookeeper
                && was.annotation(annotations::KRAFT) != is.annotation(annotations::KRAFT)
            {
                causes.push(Cause { is_certain: false, ..certain(Everyone, "the KRaft migration moves on") });
            }
        }
        let [was_quorum, quorum] = [old, new].map(|cluster| cluster.wanted_with(|roles| roles.controller));
        if was_quorum != quorum && !was_quorum.is_empty() {
            causes.push(certain(Everyone, "the controllers change"));
        }
        causes.sort_by_key(|cause| !cause.is_certain);

        let earlier: HashMap<_, _> = old.groups.iter().map(|group| (&group.spec.workload, group)).collect();
        for (was, group) in
            new.groups.iter().filter_map(|group| Some((*earlier.get(&group.spec.workload)?, group)))
        {
            let reaches = |cause: &&Cause| match cause.reach {
                Brokers => group.spec.roles.broker,
                Controllers => group.spec.roles.controller,
                OnlyControllers => group.spec.roles.controller && !group.spec.roles.broker,
                Everyone => group.spec.component != Component::ZooKeeper,
                ZooKeeper => group.spec.component == Component::ZooKeeper,
                Nobody | Elsewhere => false,
            };
            let own = cause_in_group([old, new], [was, group], release);
            let shared = causes.iter().find(reaches);
            let cause = own.iter().chain(shared).min_by_key(|cause| !cause.is_certain);
            let rewrites = own.is_some().then_some(&group.spec.workload);
            roll.add(group.staying().iter().map(|node| group.pod(node)), cause, rewrites);
        }
        roll.doubted_if_failing(old.kafka)
    }

    /// For a KafkaConnect or a KafkaMirrorMaker2.
    pub fn of_workers(
        old: Option<&Resource>,
        new: &Resource,
        release: &Detected,
        is_new_operator: bool,
    ) -> Self {
        let mut roll = Self::none(&new.id);
        let Some(old) = old else { return roll };
        let specs = [&old.body["spec"], &new.body["spec"]];
        let is_dropped = |path: &FieldPath| {
            holds(&["config"], path) && CONNECT_KEYS.drops(path.last_key(), release.range.newest)
        };
        let fields = changed_fields(specs[0], specs[1]).into_iter();
        let fields = fields.filter(|path| {
            !holds(CONNECT_UNAFFECTED, path) && !sets_only_levels(path, specs) && !is_dropped(path)
        });
        let causes = fields.map(|path| {
            if holds(&["resources"], &path) && may_resize_in_place(Some(new), release) {
                resized_in_place()
            } else if holds(CONNECT_AFFECTED, &path) {
                changed(Everyone, &path)
            } else {
                possible(Everyone, &path)
            }
        });
        let relabelled =
            (pod_labels(old) != pod_labels(new)).then(|| certain(Everyone, "their labels change"));
        let staying = NodeIds::first(Component::Connect.replicas(old).min(Component::Connect.replicas(new)));
        let pods = staying.iter().map(|index| format!("{}-{index}", workers_workload(&new.id)));
        roll.add(
            pods,
            causes
                .chain(relabelled)
                .chain(is_new_operator.then(|| certain(Everyone, NEW_IMAGES)))
                .min_by_key(|cause| !cause.is_certain)
                .as_ref(),
            None,
        );
        roll.doubted_if_failing(Some(old))
    }

    /// Taking back an edit that failed before it reached the pods restarts nothing.
    fn doubted_if_failing(mut self, old: Option<&Resource>) -> Self {
        if old.is_some_and(|old| old.failure().is_some()) {
            for restart in &mut self.restarts {
                restart.certain = false;
                restart.rewrites = None;
            }
        }
        self
    }

    pub fn of_pods(resource: &ResourceId, pods: impl Iterator<Item = String>, reason: &str) -> Self {
        let mut roll = Self::none(resource);
        roll.add(pods, Some(&certain(Everyone, reason)), None);
        roll
    }

    pub fn asked_for(resource: &ResourceId, pods: impl Iterator<Item = String>) -> Self {
        let mut roll = Self::of_pods(resource, pods, "you asked for it");
        for restart in &mut roll.restarts {
            restart.is_asked_for = true;
        }
        roll
    }

    /// Those that restart for certain.
    pub fn restarted_brokers(&self, cluster: &Cluster) -> NodeIds {
        let mut restarted = Vec::new();
        for group in cluster.groups.iter().filter(|group| group.spec.roles.broker) {
            let is_restarted = |node: &NodeId| {
                self.restarts.iter().any(|restart| restart.certain && restart.pod == group.pod(*node))
            };
            restarted.extend(group.staying().iter().filter(is_restarted));
        }
        restarted.into_iter().collect()
    }

    pub fn restarts_a_broker(&self, cluster: &Cluster) -> bool {
        !self.restarted_brokers(cluster).is_empty()
    }

    pub fn restarts_every_broker(&self, cluster: &Cluster) -> bool {
        self.restarted_brokers(cluster) == cluster.running_brokers().shared_with(&cluster.wanted_brokers())
    }

    fn none(resource: &ResourceId) -> Self {
        Self {
            resource: resource.clone(),
            restarts: Vec::new(),
            pods: 0,
            applied_live: Vec::new(),
            removed_settings: Vec::new(),
            replaces_cruise_control: false,
        }
    }

    fn add(&mut self, pods: impl Iterator<Item = String>, cause: Option<&Cause>, rewrites: Option<&String>) {
        for pod in pods {
            self.pods += 1;
            let restart = |cause: &Cause| Restart {
                pod,
                certain: cause.is_certain,
                reason: cause.reason.clone(),
                resource: self.resource.clone(),
                rewrites: rewrites.cloned(),
                is_asked_for: false,
            };
            self.restarts.extend(cause.map(restart));
        }
    }
}

/// The name of the StrimziPodSet of a KafkaConnect or a KafkaMirrorMaker2.
pub fn workers_workload(id: &ResourceId) -> String {
    format!("{}-{}", id.name, if id.kind == Kind::Connect { "connect" } else { "mirrormaker2" })
}
