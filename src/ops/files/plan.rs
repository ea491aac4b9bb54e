//! Judging manifests without writing them: against the cluster, or against older files.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::coverage::{Coverage, soften_if_guessed, unread_changes};
use super::links::{Links, soften_linked, without};
use super::pairing::{Pair, pair_up};
use super::variants::{Variant, Variants, file_of};
use crate::base::failure::{Failure, Result};
use crate::checks::allow::ALLOW_ADDED;
use crate::checks::judge::judge_rolls;
use crate::checks::unknowns::set_unknowns_aside;
use crate::checks::{Delivery, Findings, codes, judge_edit};
use crate::cluster::Session;
use crate::files::gather::Input;
use crate::files::manifests::Manifests;
use crate::files::settings::Settings;
use crate::model::resource::Within;
use crate::model::snapshot::{Facts, Snapshot, Source};
use crate::model::{Resources, gitops};
use crate::operator::effects::Effects;
use crate::ops::local_history;
use crate::ops::options::CheckOptions;
use crate::ops::report::{Report, Whereabouts};
use crate::ops::write::dry_run::{Purpose, dry_run};
use crate::ops::write::edits::apply::{Apply, Omissions};
use crate::ops::write::edits::{Edit, refuse_absurd_counts};

const MOST_READS: usize = 5;

/// Plans each overlay apart. `crds` stand in for the cluster's own, if there are any.
pub async fn against_cluster(
    session: &Session,
    input: &Input,
    prunes: bool,
    crds: &Facts,
    checking: &CheckOptions,
) -> Result<Report> {
    let omissions = if prunes && input.unread.is_empty() { Omissions::Removed } else { Omissions::Ignored };
    let mut plan = Plan::default();
    for unit in input.units.iter().filter(|unit| unit.definitions().next().is_some()) {
        let edit = Apply { files: unit.to_set()?, server_side: false, force_conflicts: false, omissions };
        let (mut found, effects) = try_out(session, &edit, unit, crds, checking).await?;
        set_unknowns_aside(&mut found, &[&edit.files]);
        soften_if_guessed(unit, &mut found);
        plan.add(unit.overlay.as_ref(), found, effects);
    }
    let namespaces = input
        .units
        .iter()
        .flat_map(Manifests::definitions)
        .map(|stored| stored.id().namespace.as_str())
        .collect();
    // With no old files, nothing shows that what was not read is unchanged.
    let unread = input.unread.iter().map(|entry| entry.path.as_str()).collect();
    Ok(Report {
        place: Some(Whereabouts::among(session, namespaces)),
        ..plan.finish(&[input], unread, checking)
    })
}

async fn try_out(
    session: &Session,
    edit: &Apply,
    unit: &Manifests,
    crds: &Facts,
    checking: &CheckOptions,
) -> Result<(Findings, Effects)> {
    for _ in 0..MOST_READS {
        let mut before = edit.read(session).await?;
        before.facts.release_flag.clone_from(&checking.release);
        // Whoever applies the plan applies the Secrets and ConfigMaps beside it too.
        before.facts.contents = unit.contents();
        if crds.schemas.is_some() {
            (before.facts.schemas, before.facts.served) = (crds.schemas.clone(), crds.served.clone());
        }
        local_history::remark_if_unread(session, local_history::add_to(session, &mut before));
        if let Some(mut dry_run) = dry_run(session, edit.propose(&before)?, before, Purpose::Plan).await? {
            if checking.asks_kafka {
                dry_run.ask_kafka(session).await;
            }
            return Ok(dry_run.judge(&checking.allowed));
        }
    }
    Err(Failure::new("the resources kept changing while they were read")
        .hint("Try again when the other writer is done."))
}

pub fn against_files(
    old: &Input,
    new: &Input,
    prunes: bool,
    crds: &Facts,
    checking: &CheckOptions,
) -> Result<Report> {
    let unread = unread_changes(old, new);
    // What has moved to a place that was not read would look removed.
    let prunes = prunes && unread.is_empty();
    let links = [Links::of(old), Links::of(new)];
    let common = Facts {
        source: Source::Baseline,
        release_flag: checking.release.clone(),
        is_partial: !prunes,
        ..crds.clone()
    };
    let mut plan = Plan::default();
    for pair in pair_up(old, new)? {
        let Some(unit) = pair.new.or(pair.old) else { continue };
        for stored in pair.definitions.iter().filter(|stored| !stored.id().kind.is_numerous()) {
            refuse_absurd_counts(stored.parse_cached())?;
        }
        let facts = facts_of(&pair, new, &links, &common);
        let (mut found, effects) = compare_variants(&pair, prunes, facts, &links, checking);
        soften_if_guessed(unit, &mut found);
        plan.add(unit.overlay.as_ref(), found, effects);
    }
    note_added_settings(&old.settings, &new.settings, &mut plan.found);
    Ok(plan.finish(&[old, new], unread, checking))
}

/// Those of the new side, with those of the old side as their `earlier`.
fn facts_of(pair: &Pair, new_side: &Input, [old_links, new_links]: &[Links; 2], common: &Facts) -> Facts {
    let mut facts = pair.new.map_or_else(|| common.clone(), |unit| new_links.facts_for(unit, common));
    let Some(old) = pair.old else { return facts };
    let mut earlier = old_links.facts_for(old, common);
    old.add_evidence(&mut facts);
    old.add_evidence(&mut earlier);
    // A pin that comes or goes says nothing about a change of release.
    if facts.pin.is_none() || earlier.pin.is_none() || common.release_flag.is_some() {
        facts.pin = facts.pin.or(earlier.pin);
        earlier.pin = facts.pin.clone();
    }
    for id in earlier.contents.keys() {
        let is_anywhere = || new_side.units.iter().flat_map(|unit| &unit.others).any(|other| other.id == *id);
        if !common.is_partial && !facts.contents.contains_key(id) && !is_anywhere() {
            facts.contents.insert(id.clone(), Ok(None));
        }
    }
    facts.earlier = Some(Arc::new(earlier));
    facts
}

/// The author of a change can accept their own finding, so the reviewer is told.
fn note_added_settings(old: &Settings, new: &Settings, found: &mut Findings) {
    for entry in &new.allow {
        if old.allow.iter().all(|earlier| earlier.to_string() != entry.to_string()) {
            found.list.extend(entry.note(&ALLOW_ADDED, format!("This change itself accepts {entry}")));
        }
    }
    for (pattern, place) in &new.exclude {
        if old.exclude.iter().all(|(earlier, _)| earlier != pattern) {
            let message = format!("This change itself leaves {pattern} out of every check");
            found.add(ALLOW_ADDED.in_file(place.clone(), message).subjects([pattern]).hint(ALLOW_ADDED.next));
        }
    }
}

fn compare_variants(
    pair: &Pair,
    prunes: bool,
    facts: Facts,
    links: &[Links; 2],
    checking: &CheckOptions,
) -> (Findings, Effects) {
    let removed: HashSet<_> = pair.removed.iter().map(|stored| stored.handle()).collect();
    let mut variants = Variants::of(&[&pair.definitions[..], &pair.removed].concat());
    let mut found = Findings::default();
    let mut effects = Effects::default();
    let mut shown = HashSet::new();
    let mut before = Snapshot { facts, ..Snapshot::default() };
    let has_several = variants.sets.len() > 1;
    for Variant { resources: after, borrowed } in &mut variants.sets {
        let mut edited = BTreeSet::new();
        let mut first_seen = BTreeSet::new();
        let mut gone = Vec::new();
        before.resources = Resources::default();
        for stored in after.all_stored() {
            let is_left_out = removed.contains(&stored.handle());
            let is_removed = is_left_out && prunes && !gitops::is_kept(&stored.parse());
            before.resources.extend(
                pair.replaced.get(&stored.handle()).copied().or(is_left_out.then_some(stored)).cloned(),
            );
            gone.extend(is_removed.then(|| stored.id().clone()));
            if (is_removed || !is_left_out) && !borrowed.contains(stored.id()) {
                edited.insert(stored.id().clone());
                first_seen
                    .extend((has_several && shown.insert(stored.handle())).then(|| stored.id().clone()));
            }
        }
        for id in &gone {
            after.remove(id);
        }
        keep_deployers_marks(&before.resources, after);
        let mut lent = BTreeSet::new();
        for (unit, links, state) in [
            (pair.old.or(pair.new), &links[0], &mut before.resources),
            (pair.new.or(pair.old), &links[1], &mut *after),
        ] {
            lent.extend(unit.into_iter().flat_map(|unit| links.lend(unit, state)));
        }
        let mut judged = judge_edit(&before, after, &edited, &checking.allowed);
        judged.list.retain(|finding| {
            edited.contains(&finding.resource) || !lent.contains(&finding.resource) || !finding.preexisting
        });
        lent.retain(|id| !edited.contains(id));
        soften_linked(&mut judged, &lent, || {
            let alone =
                Snapshot { resources: without(&before.resources, &lent), facts: before.facts.clone() };
            judge_edit(&alone, &without(after, &lent), &edited, &checking.allowed)
        });
        found.append(judged);
        let mut own = Effects::of(&before, after, if has_several { &first_seen } else { &edited });
        found.append(judge_rolls(&before, after, &own.rolls, &checking.allowed));
        if has_several {
            for id in own.resources_mut() {
                let file = after.stored(id).or(before.resources.stored(id)).map(file_of);
                id.within = file.map(|file| Within::File(file.display().to_string()).into());
            }
        }
        effects.append(own);
    }
    variants.settle(&mut found, &before.facts);
    (found, effects)
}

/// The old side may be a dump of the cluster, which holds what the deployment tool has added.
fn keep_deployers_marks(before: &Resources, after: &mut Resources) {
    for old in before.all_stored() {
        let Some(new) = after.stored(old.id()).filter(|new| !old.has_same_body(new)) else { continue };
        let new = new.parse();
        let mut body = new.body.clone();
        gitops::keep_marks(&old.parse(), &mut body);
        if body != new.body {
            let mut marked = new.into_owned();
            marked.body = body;
            after.insert(marked);
        }
    }
}

/// The results of several overlays as one.
#[derive(Default)]
struct Plan {
    found: Findings,
    effects: Effects,
}

impl Plan {
    fn add(&mut self, overlay: Option<&String>, found: Findings, mut effects: Effects) {
        self.found.append(found.within(overlay.cloned().map(Within::Overlay)));
        if let Some(overlay) = overlay.map(|name| Arc::new(Within::Overlay(name.clone()))) {
            for id in effects.resources_mut() {
                id.within = Some(overlay.clone());
            }
        }
        self.effects.append(effects);
    }

    fn finish(mut self, inputs: &[&Input], unread_changes: Vec<&str>, checking: &CheckOptions) -> Report {
        let coverage = Coverage::of(inputs, &mut self.found);
        for finding in self.found.list.iter_mut().filter(|finding| finding.is(&codes::NOT_CHECKED)) {
            finding.preexisting = !unread_changes.contains(&finding.resource.name.as_str());
        }
        if coverage.unchanged == 0 {
            checking.allowed.note_unused_entries(&mut self.found);
        }
        let is_incomplete = !unread_changes.is_empty();
        let delivery = if is_incomplete { Delivery::PartlyRead } else { Delivery::NotSent };
        Report {
            is_incomplete,
            coverage: Some(coverage),
            unread_changes: unread_changes.into_iter().map(str::to_owned).collect(),
            ..Report::of_edit(checking.conclude(self.found), self.effects, delivery)
        }
    }
}
