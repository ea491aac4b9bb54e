//! Plans the route to a later release, and puts each blocker under its step.

use std::collections::{BTreeSet, HashMap};

use super::platform;
use super::route::{LAST_WITH_ZOOKEEPER, RouteStep, Task, plan_route};
use super::steps::tasks_for;
use super::stops::{Environment, Named};
use crate::base::json::Json;
use crate::catalog::kafka_versions::{PatchRelease, patch_releases};
use crate::checks::codes;
use crate::checks::finding::{Finding, Findings};
use crate::model::kafka_version::KafkaVersion;
use crate::model::milestones::V1BETA2_REMOVED;
use crate::model::snapshot::Facts;
use crate::model::stored::Stored;
use crate::model::{Kind, Release, Releases, Resource, Resources};
use crate::operator::detect::{Detected, detect};
use crate::operator::versions::pinned_version;

/// A finding, with the task that removes it.
pub type Blocker = (Task, Finding);

pub struct Upgrade {
    target: Release,
    needed: BTreeSet<Task>,
    /// The oldest release, and the oldest Kafka version, that the resources run on.
    start: Option<&'static PatchRelease>,
    kafka: Option<KafkaVersion>,
    environments: Vec<Environment>,
}

impl Upgrade {
    pub fn to(target: Release) -> Self {
        Self {
            target: target.min(Release::NEWEST),
            needed: BTreeSet::new(),
            start: None,
            kafka: None,
            environments: Vec::new(),
        }
    }

    pub fn include_all<'a>(
        &mut self,
        chosen: impl Iterator<Item = &'a Stored>,
        all: &Resources,
        facts: &Facts,
    ) {
        let mut reached = HashMap::new();
        for stored in chosen {
            let resource = stored.parse();
            let tasks = tasks_for(&resource, all, self.target);
            let mut oldest = Release::OLDEST;
            // Thousands of topics would only repeat what their Kafka says.
            if !resource.id.kind.is_numerous() || self.start.is_none() {
                let release = detect(&resource.id, &[all], facts);
                self.note_start(&resource, &release, tasks.contains(&Task::Overrides));
                oldest = release.range.oldest;
            }
            self.needed.extend(tasks);
            reached.insert(resource.id.clone(), oldest);
        }
        self.environments.push(Environment { resources: all.clone(), reached });
    }

    /// A pinned version fits several releases, and a route from the oldest can be joined anywhere.
    fn note_start(&mut self, resource: &Resource, release: &Detected, has_overrides: bool) {
        let pinned = pinned_version(resource);
        let mut candidates = release.patch_releases();
        if candidates.is_empty() {
            candidates = patch_releases(release.range).collect();
        }
        let oldest_fit =
            candidates.iter().find(|patch| pinned.is_some_and(|version| patch.supported.contains(&version)));
        let mut limit = oldest_fit.map_or(self.target.max(release.range.oldest), |patch| patch.release);
        // If a release that honours overrides may be running, the route must begin while they still work.
        if has_overrides && candidates.iter().any(|patch| patch.release <= LAST_WITH_ZOOKEEPER) {
            limit = limit.min(LAST_WITH_ZOOKEEPER);
        }
        let mut start = candidates.iter().rfind(|patch| patch.release <= limit).copied();
        if start.is_none() && release.range.newest < Release::NEWEST {
            start = patch_releases(Releases::ALL).next();
        }
        let Some(start) = start else { return };
        if self.start.is_none_or(|earlier| start.release < earlier.release) {
            self.start = Some(start);
        }
        let running = KafkaVersion::parse(resource.at("status.kafkaVersion").text()).unwrap_or(start.default);
        let version = pinned.or((resource.id.kind == Kind::Kafka).then_some(running));
        self.kafka = self.kafka.into_iter().chain(version).min();
    }

    /// Adds the blockers to the other findings, in place of those that say the same.
    pub fn finish(mut self, facts: &Facts, found: &mut Findings) -> Vec<RouteStep> {
        let mut blockers = platform::blockers(facts, self.target, found);
        let Some(start) = self.start else {
            found.list.extend(blockers.into_iter().map(|(_, finding)| finding));
            return Vec::new();
        };
        let crosses_to_v1 = self.target >= V1BETA2_REMOVED && start.release < V1BETA2_REMOVED;
        if crosses_to_v1 && facts.stored_versions().is_err() {
            self.needed.insert(Task::StoredVersions);
        }
        self.needed.extend(blockers.iter().map(|(task, _)| *task));
        let draft = plan_route(start, self.kafka, self.target, &self.needed);

        blockers.extend(platform::kubernetes_too_old(facts, &draft));
        let mut named = Named::default();
        for environment in &self.environments {
            blockers.extend(environment.follow(&draft, self.target, facts, &mut named));
        }

        // The stops stay the same. Those that need preparing get a step for it.
        let tasks = blockers.iter().map(|(task, _)| *task);
        self.needed.extend(tasks.filter(|task| matches!(task, Task::Prepare(_))));
        let route = plan_route(start, self.kafka, self.target, &self.needed);
        // What is wrong today is said today, unless it comes up before the first stop anyway.
        let mut early = Named::default();
        for step in route.iter().take_while(|step| !matches!(step.task, Task::Operator(_))) {
            for (_, finding) in blockers.iter().filter(|(task, _)| *task == step.task) {
                early.add(finding);
            }
        }
        let can_wait =
            |finding: &Finding| finding.rule.code == &codes::DEPRECATED_FIELD && named.has(finding);
        found.list.retain(|finding| !early.has(finding) && !can_wait(finding));
        for (task, finding) in blockers {
            let step = route.iter().find(|step| step.task == task).map(|step| step.step);
            found.add(Finding { step, ..finding });
        }
        route
    }
}
