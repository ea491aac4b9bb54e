//! Runs the checks, and decides which findings an edit is to blame for.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::context::Context;
use super::finding::WhenOld;
use super::{Code, Finding, Findings, Severity, pools, status};
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::{Kind, Releases, Resource, ResourceId, Resources};
use crate::operator::Behaviour;

/// The judge with no edit.
pub struct Survey<'a> {
    context: Context<'a>,
    found: Findings,
}

impl<'a> Survey<'a> {
    pub fn of(resources: &'a Resources, facts: &'a Facts, allowed: &[&Code]) -> Self {
        let context = Context::without_edit(resources, facts);
        let mut found = Findings::default();
        for id in resources.clusters() {
            found.append(across_releases(context.release(&id).range, allowed, |behaviour| {
                standing(context.check_cluster(&id, behaviour))
            }));
        }
        let mut survey = Self { context, found };
        for resource in resources.iter() {
            survey.include(resource);
        }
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
pub fn judge_edit(
    before: &Snapshot,
    after: &Resources,
    edited: &BTreeSet<ResourceId>,
    allowed: &[&Code],
) -> Findings {
    let [old, new] = Context::around_edit(&before.resources, after, &before.facts);

    // Old problems are worth repeating only on what the edit touches, and on its Kafka and pools.
    let mut concerned = edited.clone();
    let (mut clusters, mut users) = (BTreeSet::new(), BTreeSet::new());
    for resource in edited.iter().flat_map(|id| [new.before.get(id), after.get(id)]).flatten() {
        let Some(kafka) = resource.kafka_id() else { continue };
        if resource.reconciled_with() == kafka {
            let ids = |kind| after.members(&kafka, kind).into_iter().map(|member| member.id.clone());
            concerned.extend(ids(Kind::NodePool).chain([kafka.clone()]));
            users.extend(ids(Kind::User));
            clusters.insert(kafka);
        }
    }

    let mut found = Findings::default();
    for id in &clusters {
        let judge = |behaviour| blame(old.check_cluster(id, behaviour), new.check_cluster(id, behaviour));
        found.append(across_releases(new.release(id).range, allowed, judge));
    }
    for id in concerned.union(&users) {
        let [was, mut is] = [&old, &new].map(|context| {
            let mut found = Findings::default();
            if let Some(resource) = context.after.get(id) {
                context.check_resource(resource, &mut found);
            }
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

/// Marks the findings of `new` that `old` already had. Each old one answers for one new one.
fn blame(old: Findings, mut new: Findings) -> Findings {
    let mut earlier: HashMap<_, Vec<_>> = HashMap::new();
    for finding in old.list.into_iter().rev() {
        earlier
            .entry((finding.rule, finding.resource))
            .or_default()
            .push((finding.severity, finding.subjects));
    }
    new.list.retain_mut(|finding| {
        let Some(unmatched) = earlier.get_mut(&(finding.rule, finding.resource.clone())) else { return true };
        let covers = |(severity, subjects): &(Severity, BTreeSet<String>)| {
            *severity <= finding.severity && subjects.is_superset(&finding.subjects)
        };
        let Some(position) = unmatched.iter().rposition(covers) else { return true };
        unmatched.remove(position);
        finding.preexisting = true;
        age(finding)
    });
    new
}

/// Judges under each behaviour in the range, and says so where the answers differ.
fn across_releases(range: Releases, allowed: &[&Code], judge: impl Fn(Behaviour) -> Findings) -> Findings {
    let mut eras: Vec<_> =
        Behaviour::across(range).into_iter().map(|(era, behaviour)| (era, judge(behaviour))).collect();
    if eras.len() == 1 {
        return eras.remove(0).1;
    }
    for (_, found) in &mut eras {
        found.allow(allowed);
    }
    let holds_throughout = |finding: &Finding| {
        let is_same =
            |other: &Finding| other.identity() == finding.identity() && other.severity == finding.severity;
        eras.iter().all(|(_, found)| found.list.iter().any(is_same))
    };
    // With some release content, a refusal could be a false alarm. An error that every release
    // has, or one that was allowed, is another matter and says nothing about this one.
    let every_release_objects = |finding: &Finding| {
        let stands_in = |other: &Finding| {
            other.resource == finding.resource && other.blocks() && !holds_throughout(other)
        };
        holds_throughout(finding) || eras.iter().all(|(_, found)| found.list.iter().any(stands_in))
    };

    let (mut merged, mut spans) = (Findings::default(), BTreeMap::new());
    for (era, found) in &eras {
        merged.skipped.extend(found.skipped.iter().cloned());
        for finding in &found.list {
            spans.entry((finding.identity(), &finding.message)).or_insert((finding, *era)).1.newest =
                era.newest;
        }
    }
    for (finding, span) in spans.into_values() {
        let least =
            if span == range || every_release_objects(finding) { Severity::Error } else { Severity::Warning };
        let finding = finding.clone().severity(finding.severity.max(least));
        merged.add(if span == range { finding } else { finding.only_on(span) });
    }
    merged
}
