//! Runs the checks, and decides which findings an edit is to blame for.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::finding::WhenOld;
use super::{Context, Finding, Findings, Severity, pools, status};
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::{Kind, Releases, Resource, ResourceId, Resources};
use crate::operator::Behaviour;

/// The judge with no edit.
pub struct Survey<'a> {
    context: Context<'a>,
    found: Findings,
}

impl<'a> Survey<'a> {
    pub fn of(resources: &'a Resources, facts: &'a Facts) -> Self {
        let context = Context { before: resources, after: resources, facts, is_edit: false };
        let mut found = Findings::default();
        for id in resources.clusters() {
            found.append(across_releases(context.release(&id).range, |behaviour| {
                standing(context.check_cluster(&id, behaviour))
            }));
        }
        let mut survey = Self { context, found };
        resources.iter().for_each(|resource| survey.include(resource));
        survey
    }

    /// Checks a resource without keeping it, so that a fleet of topics need not fit in memory.
    pub fn include(&mut self, resource: &Resource) {
        let mut found = Findings::default();
        self.context.check_resource(resource, &mut found);
        self.found.append(standing(found));
    }

    pub fn finish(mut self) -> Findings {
        status::fold_into_causes(&mut self.found.list);
        self.found
    }
}

/// Judges the step from `before` to `after`. `edited` names the resources that the edit is about.
pub fn judge_edit(before: &Snapshot, after: &Resources, edited: &BTreeSet<ResourceId>) -> Findings {
    let new = Context { before: &before.resources, after, facts: &before.facts, is_edit: true };
    let old = Context { after: new.before, ..new };

    // Old problems are worth repeating only on what the edit touches, and on its Kafka and pools.
    let mut concerned = edited.clone();
    let (mut clusters, mut users) = (BTreeSet::new(), BTreeSet::new());
    for resource in edited.iter().flat_map(|id| [new.before.get(id), after.get(id)]).flatten() {
        let Some(kafka) = resource.kafka_id() else { continue };
        if resource.reconciled_with() == kafka {
            let ids = |kind| after.members(&kafka, kind).into_iter().map(|member| member.id.clone());
            concerned.extend(ids(Kind::NodePool).chain([kafka.clone()]));
            users.extend(ids(Kind::User));
        }
        clusters.insert(kafka);
    }

    let mut found = Findings::default();
    for id in &clusters {
        let judge = |behaviour| blame(old.check_cluster(id, behaviour), new.check_cluster(id, behaviour));
        found.append(across_releases(new.release(id).range, judge));
    }
    for id in concerned.union(&users) {
        let [was, mut is] = [old, new].map(|context| {
            let mut found = Findings::default();
            context
                .after
                .get(id)
                .into_iter()
                .for_each(|resource| context.check_resource(resource, &mut found));
            found
        });
        if let (Some(removed), None) = (new.before.get(id), after.get(id)) {
            pools::check_removal(removed, &mut is);
        }
        found.append(blame(was, is));
    }
    found.list.retain(|finding| !finding.preexisting || concerned.contains(&finding.resource));
    status::fold_into_causes(&mut found.list);
    found
}

fn age(finding: &mut Finding) -> bool {
    if let WhenOld::Lower(severity) = finding.when_old {
        finding.severity = finding.severity.max(severity);
    }
    !matches!(finding.when_old, WhenOld::Drop)
}

fn standing(mut found: Findings) -> Findings {
    found.list.retain_mut(age);
    found
}

/// Marks the findings of `new` that `old` already had, with at least as much at stake.
fn blame(old: Findings, mut new: Findings) -> Findings {
    let mut earlier: HashMap<_, Vec<&Finding>> = HashMap::new();
    for finding in &old.list {
        earlier.entry((finding.code.name, &finding.resource, finding.severity)).or_default().push(finding);
    }
    new.list.retain_mut(|finding| {
        let covers = |old: &&Finding| match (&old.subjects, &finding.subjects) {
            (Some(old), Some(new)) => old.is_superset(new),
            _ => {
                old.message == finding.message && old.path.without_indices() == finding.path.without_indices()
            }
        };
        let resource = finding.resource.clone();
        let is_old = earlier
            .get(&(finding.code.name, &resource, finding.severity))
            .is_some_and(|old| old.iter().any(covers));
        finding.preexisting = is_old;
        !is_old || age(finding)
    });
    new
}

/// Judges under each set of rules in the range, and says so where the answers differ.
fn across_releases(range: Releases, judge: impl Fn(Behaviour) -> Findings) -> Findings {
    let mut merged = Findings::default();
    let mut spans = BTreeMap::new();
    let mut always_an_error = true;
    for (era, behaviour) in Behaviour::across(range) {
        let found = judge(behaviour);
        merged.skipped.extend(found.skipped);
        always_an_error &= found.list.iter().any(Finding::blocks);
        for finding in found.list {
            let key =
                (finding.resource.clone(), finding.code.name, finding.path.clone(), finding.message.clone());
            spans.entry(key).or_insert((finding, era)).1.newest = era.newest;
        }
    }
    for (mut finding, span) in spans.into_values() {
        if span != range {
            finding.message = format!("On Strimzi {span}: {}", finding.message);
            finding.hint =
                format!("{} Pass --strimzi-version for a definite answer.", finding.hint).trim().to_owned();
            // With some release in the range content, a refusal could be a false alarm.
            if !always_an_error {
                finding.severity = finding.severity.max(Severity::Warning);
            }
        }
        merged.add(finding);
    }
    merged
}
