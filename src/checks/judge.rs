//! Runs the checks, and decides which findings an edit is to blame for.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::allow::Allowances;
use super::context::Context;
use super::finding::WhenOld;
use super::live::conditions;
use super::registry::{check_cluster, check_removal, check_resource, check_roll};
use super::unknowns::set_unknowns_aside;
use super::{Finding, Findings, Severity, codes};
use crate::base::parallel::map_all;
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::stored::Stored;
use crate::model::{Kind, Releases, Resource, ResourceId, Resources, annotations};
use crate::operator::Behaviour;
use crate::operator::restarts::Roll;

/// The judge with no edit.
pub fn judge_state(resources: &Resources, facts: &Facts, allowed: &Allowances) -> Findings {
    judge_some(resources, &Vec::from_iter(resources.all_stored()), facts, allowed)
}

/// Checks the chosen resources and their clusters, among all the others.
pub fn judge_some(
    resources: &Resources,
    chosen: &[&Stored],
    facts: &Facts,
    allowed: &Allowances,
) -> Findings {
    let with_nodes = chosen.iter().filter(|stored| stored.id().kind.has_nodes());
    let clusters: BTreeSet<_> = with_nodes.filter_map(|stored| stored.kafka_id()).collect();
    let context = Context::without_edit(resources, facts);
    let by_cluster = map_all(&Vec::from_iter(clusters), |id| {
        across_releases(context.release(id).range, |behaviour| {
            let mut found = standing(check_cluster(&context, id, behaviour));
            allowed.mark(&mut found);
            allowed.mark_annotated(&mut found, &[resources]);
            found
        })
    });
    let by_resource = Findings::of_each(chosen, |stored| standing(check_resource(&context, stored)));
    let mut found: Findings = by_cluster.into_iter().chain([by_resource]).collect();
    conditions::fold_into_causes(&mut found.list);
    if !context.is_live() {
        set_unknowns_aside(&mut found, &[resources]);
    }
    allowed.mark_annotated(&mut found, &[resources]);
    allowed.note_unused_annotations(&mut found, chosen, context.is_live());
    found
}

/// The kinds whose findings can change with this edit of the resource that they are labelled for.
pub fn affected_kinds(old: Option<&Resource>, new: Option<&Resource>) -> Vec<Kind> {
    let Some((old, new)) = old.zip(new) else { return Vec::new() };
    let inputs: &[(Kind, &[&str])] = match new.id.kind {
        Kind::Kafka => &[
            (
                Kind::Topic,
                &["spec.entityOperator.topicOperator", "spec.kafka.version", "spec.kafka.tieredStorage"],
            ),
            (Kind::User, &["spec.entityOperator.userOperator", "spec.kafka.authorization"]),
            (Kind::Rebalance, &["spec.cruiseControl"]),
        ],
        Kind::Connect => &[(Kind::Connector, &["spec.replicas", "metadata.annotations"])],
        _ => &[],
    };
    let changed =
        inputs.iter().filter(|(_, fields)| fields.iter().any(|field| old.at(field) != new.at(field)));
    changed.map(|(kind, _)| *kind).collect()
}

/// Judges the step from `before` to `after`. `edited` names the resources that the edit is about.
pub fn judge_edit(
    before: &Snapshot,
    after: &Resources,
    edited: &BTreeSet<ResourceId>,
    allowed: &Allowances,
) -> Findings {
    let [old, new] = Context::around_edit(&before.resources, after, &before.facts);
    let mut clusters = BTreeSet::new();
    let mut dependants = Vec::new();
    for id in edited.iter().filter(|id| !id.kind.is_numerous()) {
        let [was, is] = [new.before.get(id), after.get(id)];
        let reporters = was.into_iter().chain(is).map(Resource::reconciled_with);
        clusters.extend(reporters.filter(|reporter| reporter.kind == Kind::Kafka));
        for kind in affected_kinds(was, is) {
            dependants.extend(after.stored_members(id, kind).map(Stored::id));
        }
    }
    // Old problems are worth repeating only on what the edit touches, and on its Kafka and pools.
    let pools = clusters.iter().flat_map(|kafka| after.stored_members(kafka, Kind::NodePool).map(Stored::id));
    let concerned: BTreeSet<&ResourceId> = edited.iter().chain(&clusters).chain(pools).collect();
    dependants.retain(|id| !concerned.contains(id));

    let by_cluster = map_all(&Vec::from_iter(&clusters), |id| {
        across_releases(new.release(id).range, |behaviour| {
            let earlier =
                if old.facts.pin == new.facts.pin { behaviour } else { old.release(id).behaviour() };
            let mut found = blame(check_cluster(&old, id, earlier), check_cluster(&new, id, behaviour));
            allowed.mark(&mut found);
            allowed.mark_annotated(&mut found, &[after, &before.resources]);
            found
        })
    });
    let by_resource =
        Findings::of_each(&[Vec::from_iter(concerned.iter().copied()), dependants].concat(), |id| {
            match (old.after.stored(id), after.stored(id).map(|stored| check_resource(&new, stored))) {
                (Some(was), Some(is)) if !is.list.is_empty() => blame(check_resource(&old, was), is),
                (Some(removed), None) => check_removal(&removed.parse()),
                (_, is) => is.unwrap_or_default(),
            }
        });
    let mut found: Findings = by_cluster.into_iter().chain([by_resource]).collect();
    blame_resumed(&mut found, edited, old.after, after);
    if !new.is_live() {
        set_unknowns_aside(&mut found, &[after, &before.resources]);
    }
    found.list.retain(|finding| !finding.preexisting || concerned.contains(&finding.resource));
    conditions::fold_into_causes(&mut found.list);
    allowed.mark_annotated(&mut found, &[after, &before.resources]);
    for stored in edited.iter().filter_map(|id| after.stored(id)) {
        allowed.note_added_annotations(&mut found, before.resources.stored(stored.id()), stored);
    }
    found
}

/// Judges the restarts that the step from `before` to `after` causes.
pub fn judge_rolls(before: &Snapshot, after: &Resources, rolls: &[Roll], allowed: &Allowances) -> Findings {
    let [_, context] = Context::around_edit(&before.resources, after, &before.facts);
    let mut found = rolls.iter().map(|roll| check_roll(&context, roll)).collect();
    allowed.mark_annotated(&mut found, &[after]);
    found
}

/// Ending a pause makes everything bite that has piled up meanwhile.
fn blame_resumed(found: &mut Findings, edited: &BTreeSet<ResourceId>, before: &Resources, after: &Resources) {
    let is_paused = |state: &Resources, id: &ResourceId| {
        state
            .stored(id)
            .is_some_and(|stored| stored.may_mention(annotations::PAUSE) && stored.parse().is_paused())
    };
    let resumed: HashSet<_> =
        edited.iter().filter(|id| is_paused(before, id) && !is_paused(after, id)).collect();
    if resumed.is_empty() {
        return;
    }
    for finding in &mut found.list {
        // These were no less of a problem during the pause.
        if finding.reason.is_some() || finding.is(&codes::DEPRECATED_FIELD) {
            continue;
        }
        let reporter = after.stored(&finding.resource).map(|stored| stored.parse().reconciled_with());
        if reporter.is_some_and(|reporter| resumed.contains(&reporter)) {
            finding.preexisting = false;
        }
    }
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

/// Marks the findings of `new` that `old` already had. Each old finding excuses only one new one.
fn blame(old: Findings, mut new: Findings) -> Findings {
    // A finding that covers another has the other's first subject, so the index is by subject.
    let mut by_subject: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, finding) in old.list.iter().enumerate().rev() {
        for subject in finding.subjects.iter().map(Some).chain([None]) {
            let key = (finding.rule.name, finding.resource.clone(), subject.cloned());
            by_subject.entry(key).or_default().push(index);
        }
    }
    let mut used = HashSet::new();
    new.list.retain_mut(|finding| {
        let key = (finding.rule.name, finding.resource.clone(), finding.subjects.first().cloned());
        let Some(candidates) = by_subject.get_mut(&key) else { return true };
        let covers = |index: &usize| !used.contains(index) && old.list[*index].covers(finding);
        let Some(position) = candidates.iter().rposition(covers) else { return true };
        used.insert(candidates.remove(position));
        finding.preexisting = true;
        age(finding)
    });
    new
}

/// Judges under each behaviour in the range, and says so where the answers differ.
fn across_releases(range: Releases, judge: impl Fn(Behaviour) -> Findings) -> Findings {
    let mut eras: Vec<_> =
        Behaviour::across(range).into_iter().map(|(era, behaviour)| (era, judge(behaviour))).collect();
    if eras.len() == 1 {
        return eras.remove(0).1;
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

    let mut merged = Findings::default();
    let mut spans = BTreeMap::new();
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
