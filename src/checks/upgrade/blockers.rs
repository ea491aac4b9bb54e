//! What stands between the resources and a later release.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::conversion::{Conversion, Obstacle, has_plain_brokers, is_on_zookeeper};
use super::route::{RouteStep, Task, plan_route};
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words;
use crate::base::words::{list, sentence};
use crate::catalog::deprecations::GoneFrom;
use crate::catalog::kafka_versions::{PatchRelease, kafka_versions_of, oldest_kubernetes, patch_releases};
use crate::checks::codes;
use crate::checks::finding::{Finding, Findings, Severity};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::rules::deprecations::first_uses;
use crate::checks::rules::users::WATCHED_NAMESPACE_HINT;
use crate::model::gitops::tool_of;
use crate::model::kafka_version::KafkaVersion;
use crate::model::milestones::{V1BETA1_REMOVED, V1BETA2_REMOVED, ZOOKEEPER_REMOVED};
use crate::model::origin::Location;
use crate::model::snapshot::Facts;
use crate::model::stored::Stored;
use crate::model::{Kind, Release, Releases, Resource, ResourceId, Resources, annotations, milestones};
use crate::operator::Behaviour;
use crate::operator::behaviour::Overrides;
use crate::operator::detect::{Detected, detect};
use crate::operator::storage::overrides;
use crate::operator::versions::{pinned_version, version_path};

pub static RULES: &[&Rule] = &[&UPGRADE_BLOCKER];

/// Fields that API version v1 requires and v1beta2 did not.
const REQUIRED_IN_V1: [(Kind, &[&str]); 3] = [
    (
        Kind::Connect,
        &["replicas", "groupId", "configStorageTopic", "statusStorageTopic", "offsetStorageTopic"],
    ),
    (Kind::MirrorMaker2, &["replicas", "target"]),
    (Kind::Bridge, &["replicas"]),
];

pub struct Upgrade {
    target: Release,
    blockers: Vec<(Task, Finding)>,
    /// The oldest release, and the oldest Kafka version, that the resources run on.
    start: Option<&'static PatchRelease>,
    kafka: Option<KafkaVersion>,
}

impl Upgrade {
    pub fn to(target: Release) -> Self {
        Self { target: target.min(Release::NEWEST), blockers: Vec::new(), start: None, kafka: None }
    }

    fn add(&mut self, task: Task, finding: Finding) {
        self.blockers.push((task, finding));
    }

    fn block(
        &mut self,
        task: Task,
        resource: &Resource,
        path: FieldPath,
        message: String,
        hint: impl Into<String>,
    ) {
        self.add(task, UPGRADE_BLOCKER.at(resource, path, message).hint(hint));
    }

    pub fn include_all<'a>(
        &mut self,
        chosen: impl Iterator<Item = &'a Stored>,
        all: &Resources,
        facts: &Facts,
    ) {
        for stored in chosen {
            self.include(stored, all, facts);
        }
    }

    fn include(&mut self, stored: &Stored, all: &Resources, facts: &Facts) {
        let resource = &*stored.parse();
        let (kind, pools) = (resource.id.kind, all.members(&resource.id, Kind::NodePool));
        if !kind.is_numerous() || self.start.is_none() {
            self.note_start(resource, &detect(&resource.id, &[all], facts));
        }
        if kind == Kind::MirrorMaker && self.target >= ZOOKEEPER_REMOVED {
            let message = format!("Strimzi {} has no MirrorMaker 1.", self.target);
            return self.block(
                Task::MirrorMaker,
                resource,
                FieldPath::dotted("kind"),
                message,
                "Replace it with a KafkaMirrorMaker2.",
            );
        }
        let already = self.blockers.len();
        if kind == Kind::Kafka {
            self.check_layout(resource, &pools);
            self.check_watched_namespaces(resource);
        }
        self.check_kafka_version(resource);
        self.check_fields(resource, &pools, already);
    }

    /// A pinned version fits several releases, and a route from the oldest can be joined anywhere.
    fn note_start(&mut self, resource: &Resource, release: &Detected) {
        let pinned = pinned_version(resource);
        let candidates: Vec<_> = Some(release.patch_releases())
            .filter(|exact| !exact.is_empty())
            .unwrap_or_else(|| patch_releases(release.range).collect());
        let oldest_fit =
            candidates.iter().find(|patch| pinned.is_some_and(|version| patch.supported.contains(&version)));
        let limit = oldest_fit.map_or(self.target.max(release.range.oldest), |patch| patch.release);
        let start = candidates.iter().rfind(|patch| patch.release <= limit).copied();
        let Some(start) =
            start.or(patch_releases(Releases::ALL).next().filter(|_| release.range.newest < Release::NEWEST))
        else {
            return;
        };
        if self.start.is_none_or(|earlier| start.release < earlier.release) {
            self.start = Some(start);
        }
        let running = KafkaVersion::parse(resource.at("status.kafkaVersion").text()).unwrap_or(start.default);
        let version = pinned.or((resource.id.kind == Kind::Kafka).then_some(running));
        self.kafka = self.kafka.into_iter().chain(version).min();
    }

    fn check_layout(&mut self, kafka: &Resource, pools: &[&Resource]) {
        let target = self.target;
        if target < ZOOKEEPER_REMOVED {
            return;
        }
        if has_plain_brokers(kafka, pools) || (pools.is_empty() && kafka.origin.is_none()) {
            let hint = format!(
                "Create a KafkaNodePool named kafka with the same replicas and storage, then set {}: \
                 enabled.",
                annotations::NODE_POOLS
            );
            let message = format!("The brokers are not in a node pool, which Strimzi {target} requires.");
            self.block(Task::Pools, kafka, FieldPath::dotted("spec.kafka.replicas"), message, hint);
        }
        if is_on_zookeeper(kafka, pools) {
            let hint = "Set strimzi.io/kraft: migration along with the new pool, and enabled once the \
                        status says KRaftPostMigration.";
            let message = format!("The cluster uses ZooKeeper, which Strimzi {target} cannot run.");
            self.block(Task::Migration, kafka, FieldPath::dotted("spec.zookeeper"), message, hint);
        }
    }

    fn check_watched_namespaces(&mut self, kafka: &Resource) {
        let is_restricted = self.target >= V1BETA2_REMOVED;
        if is_restricted {
            for operator in ["topicOperator", "userOperator"] {
                let path = FieldPath::dotted("spec.entityOperator").key(operator).key("watchedNamespace");
                if path
                    .find(&kafka.body)
                    .as_str()
                    .is_some_and(|watched| !watched.is_empty() && watched != kafka.id.namespace)
                {
                    let message = "From Strimzi 1.0.1, a watchedNamespace in another namespace is off by \
                                   default."
                        .to_owned();
                    self.block(Task::Prepare, kafka, path, message, WATCHED_NAMESPACE_HINT);
                }
            }
        }
    }

    fn check_kafka_version(&mut self, resource: &Resource) {
        let supported = kafka_versions_of(Releases::only(self.target));
        let pinned =
            pinned_version(resource).filter(|version| !supported.is_empty() && !supported.contains(version));
        if let Some((version, path)) = pinned.zip(version_path(resource)) {
            let message = format!("Strimzi {} does not run Kafka {version}.", self.target);
            self.block(
                Task::Kafka(version),
                resource,
                path,
                message,
                format!("It runs {}.", list(supported)),
            );
        }
    }

    /// The server shows a live resource in any version, so what matters is the one that it is written in.
    fn check_api_version(&mut self, resource: &Resource, hint: &str) {
        let is_deployment = |entry: &&Value| {
            let is_known = tool_of(entry).is_some();
            (entry["operation"] == "Apply" || is_known) && !entry.at("fieldsV1.f:spec").is_null()
        };
        let manager = resource
            .at("metadata.managedFields")
            .items()
            .iter()
            .filter(is_deployment)
            .max_by_key(|entry| entry["time"].text());
        let (written, what) = match (&resource.origin, manager, resource.last_applied()) {
            (Some(_), ..) => (resource.body["apiVersion"].clone(), "This manifest uses".to_owned()),
            (None, Some(entry), _) => {
                (entry["apiVersion"].clone(), format!("{} applies it with", entry["manager"].text()))
            }
            (None, None, Some(applied)) => {
                (applied["apiVersion"].clone(), "It was last applied with".to_owned())
            }
            (None, None, None) => return,
        };
        let (version, target) = (written.text().rsplit('/').next().unwrap_or_default(), self.target);
        let is_gone = match version {
            "v1" | "" => false,
            _ if version == "v1beta2" || resource.id.kind.is_numerous() => target >= V1BETA2_REMOVED,
            _ => target >= V1BETA1_REMOVED,
        };
        if is_gone {
            let message = format!("{what} API version {version}, which Strimzi {target} does not serve.");
            self.block(Task::Api, resource, FieldPath::dotted("apiVersion"), message, hint);
        }
    }

    /// `already` is where this resource's blockers start.
    fn check_fields(&mut self, resource: &Resource, pools: &[&Resource], already: usize) {
        let (target, is_for_v1) = (self.target, self.target >= V1BETA2_REMOVED);
        let obstacles =
            if is_for_v1 { Conversion::to_v1(resource, pools, target).obstacles } else { Vec::new() };
        let by_fix = match (is_for_v1, resource.origin.is_some()) {
            (true, true) => "--fix converts it, once nothing else here stands in the way.",
            (true, false) => "Convert its manifest; check -f FILE with --fix does that.",
            (false, _) => "Convert the manifest on Strimzi 0.22.",
        };
        let is_covered = |blockers: &[(Task, Finding)], path: &FieldPath| {
            blockers[already..].iter().any(|(_, found)| path.starts_with(&found.path))
        };
        let uses = first_uses(resource);
        for (path, ..) in uses.iter().filter(|(path, ..)| path.last_key() == "overrides") {
            self.check_overrides(resource, path.clone());
        }
        for Obstacle { path, problem, next } in obstacles {
            if !is_covered(&self.blockers, &path) {
                let replacement = uses
                    .iter()
                    .find(|(used, ..)| *used == path)
                    .and_then(|(_, deprecation, _)| deprecation.replacement);
                let finding = UPGRADE_BLOCKER.at(resource, path, sentence(&problem)).hint(next);
                self.add(Task::Api, Finding { replacement: replacement.map(str::to_owned), ..finding });
            }
        }
        self.check_api_version(resource, by_fix);
        for (path, deprecation, _) in uses {
            if deprecation.gone_from.release().is_some_and(|gone| target >= gone)
                && !is_covered(&self.blockers, &path)
            {
                let by_hand = deprecation
                    .replacement
                    .map_or("Remove it.".to_owned(), |replacement| format!("Use {replacement}."));
                let hint = if deprecation.gone_from == GoneFrom::V1 && resource.origin.is_some() {
                    by_fix.to_owned()
                } else {
                    by_hand
                };
                let finding = UPGRADE_BLOCKER.at(
                    resource,
                    path.clone(),
                    format!(
                        "Strimzi {target} does not have {}.{}.",
                        path.parent().without_indices(),
                        deprecation.subject(&path)
                    ),
                );
                self.add(
                    Task::Api,
                    Finding { replacement: deprecation.replacement.map(str::to_owned), ..finding.hint(hint) },
                );
            }
        }
        let required = REQUIRED_IN_V1.iter().filter(|(kind, _)| *kind == resource.id.kind && is_for_v1);
        let missing: Vec<_> = required
            .flat_map(|(_, fields)| fields.iter())
            .filter(|field| resource.body["spec"][field].is_null())
            .collect();
        if let Some(first) = missing.first() {
            let message = format!("API version v1 requires, under spec: {}.", list(&missing));
            self.block(Task::Api, resource, FieldPath::dotted("spec").key(first), message, by_fix);
        }
    }

    fn check_overrides(&mut self, resource: &Resource, path: FieldPath) {
        let behaviour = Behaviour::of(self.target);
        let (severity, result) = match behaviour.overrides {
            Overrides::Removed => (
                Severity::Error,
                "has no storage overrides, and likely rejects every storage change while the accepted \
                 storage lists them",
            ),
            Overrides::Ignored if !behaviour.keeps_class_of_reused_claim => (
                Severity::Warning,
                "ignores storage overrides, and likely fails on the PVCs that they gave another class",
            ),
            Overrides::Ignored => {
                (Severity::Warning, "ignores storage overrides, so new PVCs get their volume's class")
            }
            Overrides::Frozen | Overrides::ScaleAware => return,
        };
        let hint = "Move to one pool for each class first. Removing overrides is accepted on 0.46 to 0.51.";
        self.add(
            Task::Overrides,
            UPGRADE_BLOCKER
                .at(resource, path, format!("Strimzi {} {result}.", self.target))
                .hint(hint)
                .severity(severity),
        );
    }

    fn check_accepted_storage(&mut self, facts: &Facts) {
        let behaviour = Behaviour::of(self.target);
        let leftovers = facts.workloads.values().filter(|workload| {
            workload.storage.as_ref().is_some_and(|storage| !overrides::all(storage).is_empty())
        });
        if behaviour.overrides == Overrides::Removed {
            for workload in leftovers {
                let message = format!(
                    "Its accepted storage still lists overrides, so Strimzi {} likely rejects every storage \
                     change.",
                    self.target
                );
                let finding = UPGRADE_BLOCKER
                    .about(&workload.id, message)
                    .hint("Remove them from the spec, and let a reconciliation finish.");
                self.add(
                    Task::Overrides,
                    Finding { path: FieldPath::annotation(annotations::STORAGE), ..finding },
                );
            }
        }
    }

    fn check_stored_versions(&mut self, facts: &Facts, out: &mut Findings) {
        let target = self.target;
        let kept: &[&str] = match target {
            _ if target >= milestones::V1BETA2_REMOVED => &["v1"],
            _ if target >= milestones::V1BETA1_REMOVED => &["v1", "v1beta2"],
            _ => return,
        };
        let crds = match facts.stored_versions() {
            Ok(crds) => crds,
            Err(reason) => return out.skip("storedVersions", reason),
        };
        // Topics and users keep their oldest versions for as long as v1beta2 exists.
        let keeps_all = |name: &str| {
            kept.len() > 1 && (name.starts_with("kafkatopics.") || name.starts_with("kafkausers."))
        };
        // The target ships no CRD for these, so whatever is left of them stays as it is.
        let is_left_over =
            |name: &str| name.starts_with("kafkamirrormakers.") || name.starts_with("kafkaconnects2is.");
        for (name, versions) in crds.iter().filter(|(name, _)| !keeps_all(name) && !is_left_over(name)) {
            let old = words::list(versions.iter().filter(|version| !kept.contains(&version.as_str())));
            if !old.is_empty() {
                let crd = ResourceId::new(Kind::Unfamiliar("CustomResourceDefinition"), "", name);
                let message = format!(
                    "storedVersions still has {old}, so Kubernetes refuses the CRDs of Strimzi {target}."
                );
                let finding = UPGRADE_BLOCKER
                    .about(&crd, message)
                    .hint("Run crd-upgrade once every resource is converted.");
                self.add(
                    Task::StoredVersions,
                    Finding { path: FieldPath::dotted("status.storedVersions"), ..finding },
                );
            }
        }
    }

    fn check_kubernetes(&mut self, facts: &Facts) {
        let versions = facts
            .platform()
            .ok()
            .and_then(|platform| platform.kubernetes)
            .zip(oldest_kubernetes(self.target));
        if let Some((running, oldest)) = versions.filter(|(running, oldest)| running < oldest) {
            let server = ResourceId::new(Kind::Unfamiliar("Kubernetes"), "", &format!("1.{running}"));
            let message = format!("Strimzi {} needs Kubernetes 1.{oldest} or later.", self.target);
            self.add(
                Task::Prepare,
                UPGRADE_BLOCKER.about(&server, message).hint("Upgrade Kubernetes first."),
            );
        }
    }

    /// Adds the blockers to the other findings, in place of those that say the same.
    pub fn finish(mut self, facts: &Facts, found: &mut Findings) -> Vec<RouteStep> {
        self.check_stored_versions(facts, found);
        self.check_accepted_storage(facts);
        self.check_kubernetes(facts);
        let mut needed: BTreeSet<_> = self
            .blockers
            .iter()
            .map(|(task, _)| *task)
            .filter(|task| !matches!(task, Task::Kafka(_)))
            .collect();
        let crosses_to_v1 =
            self.target >= V1BETA2_REMOVED && self.start.is_some_and(|start| start.release < V1BETA2_REMOVED);
        needed.extend((crosses_to_v1 && facts.stored_versions().is_err()).then_some(Task::StoredVersions));
        let route =
            self.start.map(|start| plan_route(start, self.kafka, self.target, &needed)).unwrap_or_default();

        let covered: HashSet<_> = self
            .blockers
            .iter()
            .map(|(_, blocker)| (blocker.resource.clone(), blocker.path.without_indices()))
            .collect();
        let repeats = |finding: &Finding| {
            let is_replaced = [&codes::DEPRECATED_FIELD, &codes::OVERRIDE_IGNORED].contains(&finding.code())
                || finding.rule.name == "zookeeper-removal";
            is_replaced
                && (1..=finding.path.0.len()).any(|length| {
                    covered.contains(&(
                        ResourceId { within: None, ..finding.resource.clone() },
                        FieldPath(finding.path.0[..length].to_vec()).without_indices(),
                    ))
                })
        };
        found.list.retain(|finding| !repeats(finding));
        // Overlays and variants that share a file find its blockers again.
        let mut seen = HashSet::new();
        self.blockers.retain(|(_, finding)| {
            let place = finding
                .source
                .as_ref()
                .map_or_else(|| format!("{:?}", finding.resource), Location::to_string);
            seen.insert((place, finding.path.clone(), finding.message.clone()))
        });
        for (task, finding) in self.blockers {
            let is_its_step = |step: &&RouteStep| match (task, step.task) {
                (Task::Kafka(pinned), Task::Kafka(raised)) => raised > pinned,
                _ => task == step.task,
            };
            found.add(Finding { step: route.iter().find(is_its_step).map(|step| step.step), ..finding });
        }
        route
    }
}

pub static UPGRADE_BLOCKER: Rule = Rule {
    name: "upgrade-blocker",
    code: &codes::UPGRADE_BLOCKER,
    reaction: Unconcerned,
    problem: "Something must change before an upgrade",
    check: Check::Command,
    ..Rule::DEFAULT
};
