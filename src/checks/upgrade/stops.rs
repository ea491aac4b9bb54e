//! Follows a route on paper, and judges the resources at every stop with the ordinary rules.
//!
//! A finding that a step makes disappear belongs to that step. One that is left after the steps, and
//! that the release before did not have, is to be mended in preparation for the stop.

use std::collections::HashMap;

use super::blockers::Blocker;
use super::obstacles::obstacles_in;
use super::route::{RouteStep, Task};
use super::steps::{after_step, as_manifests};
use crate::base::path::FieldPath;
use crate::checks::allow::Allowances;
use crate::checks::codes;
use crate::checks::finding::{Finding, Severity};
use crate::checks::judge::judge_state;
use crate::checks::rule::Reaction;
use crate::model::milestones::V1BETA2_REMOVED;
use crate::model::origin::Location;
use crate::model::snapshot::Facts;
use crate::model::{Kind, Release, ResourceId, Resources};

pub struct Environment {
    pub resources: Resources,
    /// The resources that the route is asked for, each with a release that it has reached already.
    pub reached: HashMap<ResourceId, Release>,
}

/// Findings by their field, to tell whether another says anything new.
#[derive(Default)]
pub struct Named(HashMap<Field, Vec<Finding>>);

/// It has no namespace beside a place in a file, since overlays share their base's files.
#[derive(PartialEq, Eq, Hash)]
struct Field {
    resource: ResourceId,
    source: Option<String>,
    path: FieldPath,
}

impl Field {
    fn of(finding: &Finding) -> Self {
        let id = &finding.resource;
        let namespace = if finding.source.is_some() { "" } else { &id.namespace };
        Self {
            resource: ResourceId::new(id.kind, namespace, &id.name),
            source: finding.source.as_ref().map(Location::to_string),
            path: finding.path.clone(),
        }
    }
}

impl Named {
    fn of(findings: &[Finding]) -> Self {
        let mut named = Self::default();
        for finding in findings {
            named.add(finding);
        }
        named
    }

    pub fn add(&mut self, finding: &Finding) {
        self.0.entry(Field::of(finding)).or_default().push(finding.clone());
    }

    fn at_field_of(&self, finding: &Finding) -> &[Finding] {
        self.0.get(&Field::of(finding)).map_or(&[], Vec::as_slice)
    }

    fn has_same(&self, finding: &Finding) -> bool {
        self.at_field_of(finding).iter().any(|named| {
            named.rule == finding.rule
                && named.severity <= finding.severity
                && named.subjects.is_superset(&finding.subjects)
        })
    }

    /// That a field is deprecated is no news once it has to change anyway.
    pub fn has(&self, finding: &Finding) -> bool {
        let is_deprecation = finding.rule.code == &codes::DEPRECATED_FIELD;
        self.has_same(finding) || (is_deprecation && !self.at_field_of(finding).is_empty())
    }
}

/// Worst first.
fn judge_on(release: Release, resources: &Resources, known: &Facts) -> Vec<Finding> {
    let facts = Facts {
        release_flag: release.to_string().parse().ok(),
        contents: known.contents.clone(),
        is_on_route: true,
        ..Facts::default()
    };
    let mut found = judge_state(resources, &facts, &Allowances::default()).list;
    found.sort_by_key(|finding| finding.severity);
    found
}

impl Environment {
    /// The blockers that are not `named` yet.
    pub fn follow(
        &self,
        route: &[RouteStep],
        target: Release,
        facts: &Facts,
        named: &mut Named,
    ) -> Vec<Blocker> {
        let mut state = as_manifests(&self.resources);
        let mut blockers = Vec::new();
        for steps in route.split_inclusive(|step| matches!(step.task, Task::Operator(_))) {
            let Some(RouteStep { task: Task::Operator(stop), on, .. }) = steps.last() else { break };
            for (task, finding) in judge_hop(&mut state, *on, steps, *stop, target, facts) {
                let Some(finding) = self.in_own_resource(finding) else { continue };
                if self.reached[&finding.resource] < *stop && !named.has(&finding) {
                    named.add(&finding);
                    blockers.push((task, as_blocker(finding, task, *stop, target)));
                }
            }
        }
        blockers
    }

    /// None for a resource that the route is not asked for.
    fn in_own_resource(&self, mut finding: Finding) -> Option<Finding> {
        // A pool that exists only on paper holds what its Kafka has under spec.kafka today.
        if !self.resources.has(&finding.resource) {
            let in_spec = finding.path.0.strip_prefix(&FieldPath::dotted("spec").0[..])?;
            finding.path = FieldPath::dotted("spec.kafka").join(&FieldPath(in_spec.to_vec()));
            finding.resource = finding.resource.sibling(Kind::Kafka, finding.cluster.as_ref()?);
        }
        let resource = self.resources.stored(&finding.resource)?.parse();
        finding.source = resource.origin.as_ref().map(|origin| origin.locate(&finding.path));
        self.reached.contains_key(&finding.resource).then_some(finding)
    }
}

/// Takes `state` through the steps that lead from the release `here` to `stop`.
fn judge_hop(
    state: &mut Resources,
    here: Release,
    steps: &[RouteStep],
    stop: Release,
    target: Release,
    facts: &Facts,
) -> Vec<Blocker> {
    let mut old = judge_on(here, state, facts);
    let mut open = judge_on(stop, state, facts);
    let mut blockers = Vec::new();
    for step in steps {
        let Some(after) = after_step(state, step.task, target) else { continue };
        if step.task == Task::Api {
            blockers.extend(obstacles_in(state, target).into_iter().map(|finding| (Task::Api, finding)));
            // A conversion moves fields, and their old problems with them.
            old.extend(judge_on(here, &after, facts));
        }
        *state = after;
        let left = judge_on(stop, state, facts);
        let is_left = Named::of(&left);
        open.retain(|finding| !is_left.has_same(finding));
        blockers.extend(open.into_iter().map(|finding| (step.task, finding)));
        open = left;
    }
    let old = Named::of(&old);
    open.retain(|finding| !old.has_same(finding));
    blockers.extend(open.into_iter().map(|finding| (Task::Prepare(stop), finding)));
    blockers
}

fn as_blocker(mut finding: Finding, task: Task, stop: Release, target: Release) -> Finding {
    // What a feature gate could save still fails with the defaults that an upgrade brings.
    let fails = finding.rule.reaction == Reaction::Fails;
    let is_storage_at_risk = task == Task::Overrides && target >= V1BETA2_REMOVED;
    if fails || is_storage_at_risk {
        finding.severity = Severity::Error;
    }
    // The route's own rules are worded for it. The others speak to someone who is on the stop already.
    if finding.rule.code == &codes::UPGRADE_BLOCKER {
        return finding;
    }
    finding.message = format!("On Strimzi {stop}: {}", finding.message);
    finding.hint = match task {
        // The release that runs now may not have the replacement.
        Task::Prepare(_) if finding.rule.code == &codes::DEPRECATED_FIELD => {
            format!("Once Strimzi {stop} runs: {}", finding.hint)
        }
        Task::Prepare(_) => finding.hint,
        Task::Api => format!(
            "`kubectl strimzi warnings -f FILE --upgrade-to {target} --fix` converts a manifest, once \
             nothing else in this step stands in its way."
        ),
        // The step says what to do.
        _ => String::new(),
    };
    finding
}
