//! Judging manifests without writing them: against the cluster, or against older files.

use std::collections::HashSet;

use super::compare::{Comparer, Comparison};
use super::coverage::Coverage;
use super::doubt::soften_guessed;
use super::links::Links;
use super::pairing::{Pair, pair_up};
use super::placing::Placer;
use super::{operator, remarks};
use crate::base::failure::{Failure, Result};
use crate::checks::allow::ALLOW_ADDED;
use crate::checks::unknowns::set_unknowns_aside;
use crate::checks::{Delivery, Finding, Findings};
use crate::cluster::Session;
use crate::files::manifests::Manifests;
use crate::files::repository::change::Change;
use crate::files::repository::environment::{Input, NotRead};
use crate::files::repository::ledger::Ledger;
use crate::files::repository::side::Side;
use crate::files::settings::Settings;
use crate::model::snapshot::{Facts, Source};
use crate::operator::effects::Effects;
use crate::ops::local_history;
use crate::ops::options::CheckOptions;
use crate::ops::report::{Report, Whereabouts};
use crate::ops::write::dry_run::{Purpose, dry_run};
use crate::ops::write::edits::apply::{Apply, Omissions};
use crate::ops::write::edits::{Edit, refuse_absurd_counts};

const MOST_READS: usize = 5;
const ERRORS_IN_DOUBT: &str = "it has errors with the values that are known, and some of its values are not";

/// The results of several environments as one.
#[derive(Default)]
struct Plan {
    found: Findings,
    effects: Effects,
}

/// Plans each environment apart. `crds` stand in for the cluster's own, if there are any.
pub async fn against_cluster(
    session: &Session,
    side: &Side,
    mut input: Input,
    prunes: bool,
    crds: &Facts,
    checking: &CheckOptions,
) -> Result<Report> {
    let omissions = if prunes && input.unread.is_empty() { Omissions::Removed } else { Omissions::Ignored };
    let mut plan = Plan::default();
    for environment in &input.environments {
        let manifests = &environment.manifests;
        if manifests.definitions().next().is_none() {
            continue;
        }
        let edit = Apply {
            files: manifests.to_set()?,
            others: manifests.other_ids(),
            unread_folders: Vec::new(),
            server_side: false,
            force_conflicts: false,
            omissions,
        };
        let (mut found, effects) = try_out(session, &edit, manifests, crds, checking).await?;
        set_unknowns_aside(&mut found, &[&edit.files]);
        for home in soften_guessed(side, environment, &mut found, |finding, _| finding.code().compares_states)
        {
            let path = side.deployments[home].name.clone();
            input.unread.push(NotRead {
                path,
                reason: ERRORS_IN_DOUBT.to_owned(),
                command: None,
                failure: None,
            });
        }
        plan.add(&Placer(vec![(side, environment)]), found, effects);
    }
    let namespaces = input.all_strimzi().map(|stored| stored.id().namespace.as_str()).collect();
    let coverage = Coverage::of(&input, &mut plan.found);
    // With no old files, nothing shows that what was not read is unchanged.
    let report = plan.finish(coverage, input.unread.clone(), checking);
    Ok(Report { place: Some(Whereabouts::among(session, namespaces)), ..report })
}

async fn try_out(
    session: &Session,
    edit: &Apply,
    unit: &Manifests,
    crds: &Facts,
    checking: &CheckOptions,
) -> Result<(Findings, Effects)> {
    for _ in 0..MOST_READS {
        let mut before = edit.gather(session, checking).await?;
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

pub fn against_files(change: &Change, prunes: bool, crds: &Facts, checking: &CheckOptions) -> Result<Report> {
    let Change { old, new, .. } = change;
    let facts = Facts {
        source: Source::Baseline,
        release_flag: checking.release.clone(),
        is_partial: !prunes,
        ..crds.clone()
    };
    let comparer = Comparer {
        change,
        old_links: Links::of(&old.side, &old.input),
        new_links: Links::of(&new.side, &new.input),
        facts,
        allowed: &checking.allowed,
    };
    let mut ledger = Ledger::of(change);
    let mut plan = Plan::default();
    let mut pairs = pair_up(change)?;
    pairs.sort_by_key(is_a_guess);
    for pair in &pairs {
        for definition in pair.definitions.iter().filter(|one| !one.stored.id().kind.is_numerous()) {
            refuse_absurd_counts(definition.stored.parse_cached())?;
        }
        let mut comparison = comparer.compare(pair, &ledger);
        if is_a_guess(pair) {
            plan.keep_only_news(&mut comparison);
        } else {
            let mut remarks = remarks::of_change(change, pair);
            pair.mark_annotated(&mut remarks, &checking.allowed);
            comparison.found.append(remarks);
            enter_doubts(change, pair, &mut comparison, &mut ledger);
            enter_used_objects(pair, &comparison.effects, &mut ledger);
        }
        let sides = [(&new.side, pair.new), (&old.side, pair.old)];
        let placer =
            Placer(sides.into_iter().filter_map(|(side, environment)| Some((side, environment?))).collect());
        plan.add(&placer, comparison.found, comparison.effects);
    }
    operator::of_change(change, &mut plan.found, &mut plan.effects);
    note_added_settings(&old.settings, &new.settings, &mut plan.found);
    let coverage = Coverage::of_change(&new.input, &ledger, &mut plan.found);
    Ok(plan.finish(coverage, ledger.unread, checking))
}

fn is_a_guess(pair: &Pair) -> bool {
    pair.new.or(pair.old).is_some_and(|environment| environment.is_a_guess)
}

fn enter_used_objects(pair: &Pair, effects: &Effects, ledger: &mut Ledger) {
    let Some(environment) = pair.new else { return };
    let changed: HashSet<_> = effects.resources.iter().map(|change| &change.resource).collect();
    for object in environment.manifests.others.iter().filter(|object| changed.contains(&object.id)) {
        ledger.enter_used(environment, object);
    }
}

/// What rests on something unknown makes the plan incomplete, unless it is refused in any case.
fn enter_doubts(change: &Change, pair: &Pair, comparison: &mut Comparison, ledger: &mut Ledger) {
    let Some(environment) = pair.new else { return };
    let side = &change.new.side;
    // Both sides lack the same values, so an error that only the new one has is the change's own.
    let is_sure = |finding: &Finding, home: usize| {
        let was_there = change.old.with_id(&side.deployments[home].id).next().is_some();
        !finding.preexisting && (was_there || finding.code().compares_states)
    };
    for home in soften_guessed(side, environment, &mut comparison.found, is_sure) {
        ledger.enter_doubt(home, ERRORS_IN_DOUBT.to_owned());
    }
    for doubt in std::mem::take(&mut comparison.doubts) {
        if !comparison.found.list.iter().any(|finding| finding.blocks() && finding.resource == doubt.resource)
        {
            ledger.enter_doubt(doubt.home, doubt.reason);
        }
    }
}

/// The author of a change can accept their own finding, so the reviewer is told.
fn note_added_settings(old: &Settings, new: &Settings, found: &mut Findings) {
    for entry in &new.allow {
        if old.allow.iter().all(|earlier| earlier.to_string() != entry.to_string()) {
            found.list.extend(entry.note(&ALLOW_ADDED, format!("This change itself accepts {entry}")));
        }
    }
    for (pattern, place) in new.exclusions_beyond(old) {
        let message = format!(
            "This change itself leaves {pattern} out of later checks. What it edits there still counts"
        );
        found.add(ALLOW_ADDED.in_file(place.clone(), message).subjects([pattern]).hint(ALLOW_ADDED.next));
    }
}

impl Plan {
    fn add(&mut self, placer: &Placer, mut found: Findings, mut effects: Effects) {
        placer.place_findings(&mut found);
        for id in effects.resources_mut() {
            placer.place(id);
        }
        self.found.append(found);
        self.effects.append(effects);
    }

    /// Of what may not be deployed at all, only a harmful edit is worth a word, and only once.
    fn keep_only_news(&self, comparison: &mut Comparison) {
        let gist =
            |finding: &Finding| (finding.rule.name, finding.resource.kind, finding.resource.name.clone());
        let told: HashSet<_> =
            self.found.list.iter().filter(|finding| !finding.preexisting).map(gist).collect();
        let found = &mut comparison.found;
        found.list.retain(|finding| {
            finding.blocks() && finding.code().compares_states && !told.contains(&gist(finding))
        });
        found.skipped.clear();
        if found.list.is_empty() {
            comparison.effects = Effects::default();
        }
    }

    /// The only way to a plan's verdict. With anything unread, it is not a pass.
    fn finish(mut self, coverage: Coverage, unread_changes: Vec<NotRead>, checking: &CheckOptions) -> Report {
        if coverage.unchanged == 0 {
            checking.allowed.note_unused_entries(&mut self.found);
        }
        let is_incomplete = !unread_changes.is_empty();
        let delivery = if is_incomplete { Delivery::PartlyRead } else { Delivery::NotSent };
        Report {
            is_incomplete,
            coverage: Some(coverage),
            unread_changes,
            ..Report::of_edit(checking.conclude(self.found), self.effects, delivery)
        }
    }
}
