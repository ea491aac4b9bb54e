//! What stands between the resources and a later release.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::conversion::{Conversion, Obstacle, has_plain_brokers, is_on_zookeeper};
use super::hazards::{HAZARDS, When};
use super::route::{RouteStep, Task, plan_route};
use super::stops::{Surprise, surprises};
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
use crate::model::gitops::tool_of;
use crate::model::kafka_version::{KafkaVersion, Series};
use crate::model::milestones::{V1BETA1_REMOVED, V1BETA2_REMOVED, ZOOKEEPER_REMOVED};
use crate::model::origin::Location;
use crate::model::snapshot::Facts;
use crate::model::stored::Stored;
use crate::model::{Kind, Release, Releases, Resource, ResourceId, Resources, annotations, milestones};
use crate::operator::Behaviour;
use crate::operator::behaviour::Overrides;
use crate::operator::detect::{Detected, detect};
use crate::operator::storage::overrides;
use crate::operator::versions::{MESSAGE_FORMAT, PROTOCOL_VERSION, pinned_version, version_path};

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
    /// Each environment, with the resources in it that the route is asked for.
    environments: Vec<(Resources, HashSet<ResourceId>)>,
}

impl Upgrade {
    pub fn to(target: Release) -> Self {
        Self {
            target: target.min(Release::NEWEST),
            blockers: Vec::new(),
            start: None,
            kafka: None,
            environments: Vec::new(),
        }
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
        let mut ids = HashSet::new();
        for stored in chosen {
            self.include(stored, all, facts);
            ids.insert(stored.id().clone());
        }
        self.environments.push((all.clone(), ids));
    }

    fn include(&mut self, stored: &Stored, all: &Resources, facts: &Facts) {
        let resource = &*stored.parse();
        let kind = resource.id.kind;
        let pools = all.members(&resource.id, Kind::NodePool);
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
        let oldest_known =
            if release.range.newest < Release::NEWEST { patch_releases(Releases::ALL).next() } else { None };
        let Some(start) = start.or(oldest_known) else { return };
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
        let version = written.text().rsplit('/').next().unwrap_or_default();
        let target = self.target;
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
        let target = self.target;
        let is_for_v1 = self.target >= V1BETA2_REMOVED;
        let obstacles =
            if is_for_v1 { Conversion::to_v1(resource, pools, target).obstacles } else { Vec::new() };
        let by_fix = match (is_for_v1, resource.origin.is_some()) {
            (true, true) => "--fix converts it, once nothing else here stands in the way.",
            (true, false) => "Convert its manifest; warnings -f FILE with --fix does that.",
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
                Task::Prepare(self.target),
                UPGRADE_BLOCKER.about(&server, message).hint("Upgrade Kubernetes first."),
            );
        }
    }

    fn route(&self, facts: &Facts) -> Vec<RouteStep> {
        let Some(start) = self.start else { return Vec::new() };
        let tasks = self.blockers.iter().map(|(task, _)| *task);
        let mut needed: BTreeSet<_> = tasks.filter(|task| !matches!(task, Task::Kafka(_))).collect();
        let crosses_to_v1 = self.target >= V1BETA2_REMOVED && start.release < V1BETA2_REMOVED;
        if crosses_to_v1 && facts.stored_versions().is_err() {
            needed.insert(Task::StoredVersions);
        }
        plan_route(start, self.kafka, self.target, &needed)
    }

    /// The resources that the route is asked for, each with its environment.
    fn chosen(&self) -> impl Iterator<Item = (&Stored, &Resources)> {
        self.environments.iter().flat_map(|(all, ids)| {
            all.all_stored().filter(|stored| ids.contains(stored.id())).map(move |stored| (stored, all))
        })
    }

    fn check_hazards(&mut self, route: &[RouteStep]) {
        let Some(start) = self.start else { return };
        let mut found = Vec::new();
        for hazard in HAZARDS {
            let Some(stop) = first_stop_with(hazard.when, start.release, self.kafka, route) else { continue };
            for (stored, all) in self.chosen().filter(|(stored, _)| !stored.id().kind.is_numerous()) {
                let resource = stored.parse_cached();
                for path in (hazard.find)(resource, all) {
                    let finding = UPGRADE_BLOCKER.at(resource, path, hazard.problem).hint(hazard.next);
                    found.push((Task::Prepare(stop), finding.severity(hazard.severity)));
                }
            }
        }
        self.blockers.extend(found);
    }

    /// The migration wants both formats at the version of Kafka that runs by then.
    fn check_formats(&mut self, route: &[RouteStep]) {
        if route.iter().all(|step| step.task != Task::Migration) {
            return;
        }
        let mut found = Vec::new();
        for (stored, _) in self.chosen().filter(|(stored, _)| stored.id().kind == Kind::Kafka) {
            let kafka = stored.parse_cached();
            let mut version =
                pinned_version(kafka).or(patch_releases(Releases::until(ZOOKEEPER_REMOVED.previous()))
                    .next_back()
                    .map(|last| last.default));
            for step in route.iter().take_while(|step| step.task != Task::Migration) {
                if let Task::Kafka(raised) = step.task {
                    version = version.max(Some(raised));
                }
            }
            let Some(series) = version.map(|version| version.series()) else { continue };
            for key in [PROTOCOL_VERSION, MESSAGE_FORMAT] {
                let path = FieldPath::dotted("spec.kafka.config").key(key);
                if Series::from_json(path.find(&kafka.body)).is_some_and(|pinned| pinned < series) {
                    let message =
                        format!("The operator refuses to migrate while {key} is below Kafka's own version.");
                    let hint = format!(
                        "Raise it to {series}, and let the pods restart, before you start the migration."
                    );
                    found.push((Task::Migration, UPGRADE_BLOCKER.at(kafka, path, message).hint(hint)));
                }
            }
        }
        self.blockers.extend(found);
    }

    /// Whatever the rules find at a stop is to be mended before it.
    fn check_stops(&mut self, route: &[RouteStep], facts: &Facts) {
        let step_of = |task: Task| route.iter().position(|step| is_step_for(task, step.task)).unwrap_or(0);
        let mut announced = HashMap::new();
        for (task, blocker) in &self.blockers {
            let step =
                if let Task::Prepare(stop) = task { step_of(Task::Operator(*stop)) } else { step_of(*task) };
            announced.insert((blocker.resource.clone(), blocker.path.clone()), step);
        }
        let mut found = Vec::new();
        for (all, ids) in &self.environments {
            for Surprise { stop, finding } in surprises(all, route, facts) {
                let is_in_time = |path: FieldPath| {
                    announced
                        .get(&(finding.resource.clone(), path))
                        .is_some_and(|step| *step <= step_of(Task::Operator(stop)))
                };
                let mut enclosing =
                    (1..=finding.path.0.len()).map(|length| FieldPath(finding.path.0[..length].to_vec()));
                if ids.contains(&finding.resource) && !enclosing.any(is_in_time) {
                    found.push((Task::Prepare(stop), as_blocker(finding, stop)));
                }
            }
        }
        // The same field may have had a place in a later step.
        let moved: HashSet<_> = found.iter().map(|(_, blocker)| (&blocker.resource, &blocker.path)).collect();
        self.blockers.retain(|(_, blocker)| !moved.contains(&(&blocker.resource, &blocker.path)));
        self.blockers.extend(found);
    }

    /// Adds the blockers to the other findings, in place of those that say the same.
    pub fn finish(mut self, facts: &Facts, found: &mut Findings) -> Vec<RouteStep> {
        self.check_stored_versions(facts, found);
        self.check_accepted_storage(facts);
        self.check_kubernetes(facts);
        let draft = self.route(facts);
        self.check_hazards(&draft);
        self.check_formats(&draft);
        self.check_stops(&draft, facts);
        let route = self.route(facts);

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
        for (task, mut finding) in self.blockers {
            let step = route.iter().find(|step| is_step_for(task, step.task));
            if let Some(Task::Kafka(version)) = step.map(|step| step.task) {
                finding.hint = format!("Set it to {version} in this step.");
            }
            found.add(Finding { step: step.map(|step| step.step), ..finding });
        }
        route
    }
}

fn is_step_for(task: Task, step: Task) -> bool {
    match (task, step) {
        (Task::Kafka(pinned), Task::Kafka(raised)) => raised > pinned || raised.series() == pinned.series(),
        _ => task == step,
    }
}

fn first_stop_with(
    when: When,
    start: Release,
    kafka: Option<KafkaVersion>,
    route: &[RouteStep],
) -> Option<Release> {
    let mut stops = route.iter().filter_map(|step| match step.task {
        Task::Operator(release) => Some(release),
        _ => None,
    });
    match when {
        When::From(release) if start < release => stops.find(|stop| *stop >= release),
        When::StoppingOn(release) => stops.find(|stop| *stop == release),
        // A Kafka with no pinned version gets Kafka 4 from the first release that has it.
        When::Kafka4 if kafka.map_or(start < ZOOKEEPER_REMOVED, |version| version.0 < 4) => {
            stops.find(|stop| *stop >= ZOOKEEPER_REMOVED)
        }
        _ => None,
    }
}

fn as_blocker(finding: Finding, stop: Release) -> Finding {
    // What a feature gate could save still fails with the defaults that an upgrade brings.
    let severity = if finding.rule.reaction == Fails || finding.is(&codes::CERTIFICATE_INVALID) {
        Severity::Error
    } else {
        finding.severity
    };
    let message = format!("On Strimzi {stop}: {}", finding.message);
    Finding { rule: &UPGRADE_BLOCKER, severity, message, ..finding }
}

pub static UPGRADE_BLOCKER: Rule = Rule {
    name: "upgrade-blocker",
    code: &codes::UPGRADE_BLOCKER,
    reaction: Unconcerned,
    problem: "Something must change before an upgrade",
    check: Check::Command,
    ..Rule::DEFAULT
};
