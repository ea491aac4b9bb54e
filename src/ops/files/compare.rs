//! Judging one environment's old resources against its new ones.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::doubt::{WithSecrets, settle_unknowns, soften_unless_sure};
use super::fate::{Fate, Passage, deletion_on_the_way, fate, may_be_deleted};
use super::links::{Links, without};
use super::pairing::Pair;
use super::variants::{Variant, Variants, file_of};
use crate::base::words::some_of;
use crate::checks::allow::Allowances;
use crate::checks::judge::judge_rolls;
use crate::checks::rules::removals;
use crate::checks::{Findings, judge_edit};
use crate::files::repository::change::Change;
use crate::files::repository::ledger::Ledger;
use crate::model::resource::Within;
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::stored::Stored;
use crate::model::{ResourceId, Resources, gitops};
use crate::operator::effects::Effects;

/// What all environments of a plan share.
pub struct Comparer<'a> {
    pub change: &'a Change,
    pub old_links: Links<'a>,
    pub new_links: Links<'a>,
    pub facts: Facts,
    pub allowed: &'a Allowances,
}

#[derive(Default)]
pub struct Comparison {
    pub found: Findings,
    pub effects: Effects,
    pub doubts: Vec<Doubt>,
}

/// An edit whose outcome rests on something that is not known.
pub struct Doubt {
    pub resource: ResourceId,
    pub home: usize,
    pub reason: String,
}

/// One variant's resources before and after.
#[derive(Default)]
struct Step {
    before: Resources,
    after: Resources,
    edited: BTreeSet<ResourceId>,
}

impl Comparer<'_> {
    pub fn compare(&self, pair: &Pair, ledger: &Ledger) -> Comparison {
        let mut result = Comparison::default();
        let deleted = self.judge_leavers(pair, ledger, &mut result.found);
        let settled = self.judge_passages(pair, &mut result);
        let all: Vec<_> = pair.definitions.iter().chain(&pair.leaving).map(|one| one.stored).collect();
        pair.mark_annotated(&mut result.found, self.allowed);

        let leaving: HashSet<_> = pair.leaving.iter().map(|one| one.stored.handle()).collect();
        let variants = Variants::of(&all);
        let facts = self.facts_of(pair);
        let mut shown = HashSet::new();
        for variant in &variants.sets {
            let mut step = Step::default();
            let mut first_seen = BTreeSet::new();
            for stored in variant.resources.all_stored() {
                let handle = stored.handle();
                let (old, new) = match settled.get(&handle) {
                    Some((old, new)) => (Some(old), Some(new)),
                    None if deleted.contains(&handle) => (Some(stored), None),
                    None if leaving.contains(&handle) => (Some(stored), Some(stored)),
                    None => (pair.replaced.get(&handle).map(|old| old.stored), Some(stored)),
                };
                step.before.extend(old.cloned());
                step.after.extend(new.cloned());
                if is_edited(variant, stored, &leaving, &deleted) {
                    step.edited.insert(stored.id().clone());
                    if variants.sets.len() > 1 && shown.insert(handle) {
                        first_seen.insert(stored.id().clone());
                    }
                }
            }
            self.judge_step(
                pair,
                step,
                &facts,
                (variants.sets.len() > 1).then_some(&first_seen),
                &mut result,
            );
        }
        variants.settle(&mut result.found, &facts);
        result
    }

    /// Returns the handles of those that are deleted.
    fn judge_leavers(&self, pair: &Pair, ledger: &Ledger, found: &mut Findings) -> HashSet<usize> {
        let mut deleted = HashSet::new();
        for old in pair.leaving.iter().filter(|_| !self.facts.is_partial) {
            if self.change.old.side.lineage(old.home).any(|above| ledger.unknown.contains(&above.id)) {
                continue;
            }
            let resource = old.stored.parse();
            match fate(self.change, old.home, &resource) {
                Fate::Deleted => drop(deleted.insert(old.stored.handle())),
                Fate::Kept => {}
                Fate::LeftBehindBy(deployer) => found.list.extend(removals::left_behind(&resource, deployer)),
            }
        }
        deleted
    }

    /// Looks at what both sides have. Returns the states to judge where they differ from those written.
    fn judge_passages(&self, pair: &Pair, result: &mut Comparison) -> HashMap<usize, (Stored, Stored)> {
        let mut settled = HashMap::new();
        for new in &pair.definitions {
            let Some(old) = pair.replaced.get(&new.stored.handle()) else { continue };
            let mut doubt = |reason| {
                result.doubts.push(Doubt { resource: new.stored.id().clone(), home: new.home, reason })
            };
            let (from, to) = (old.deployment, new.deployment);
            let has_other_folder =
                self.change.old.side.tree().key(&from.path) != self.change.new.side.tree().key(&to.path);
            if from.deployer.is_some()
                && from.id.owner == to.id.owner
                && from.id.cluster != to.id.cluster
                && has_other_folder
            {
                doubt(format!(
                    "{} and its files have both moved, so nothing shows that it is still the same cluster",
                    to.id.owner
                ));
            }
            let with_old_secrets = WithSecrets { stored: old.stored, sealed: &from.sealed };
            if let Some(both) =
                settle_unknowns(&with_old_secrets, &WithSecrets { stored: new.stored, sealed: &to.sealed })
            {
                let fields = some_of(&both.fields, 3);
                doubt(format!(
                    "{fields} of {} changes, and a variable with no known value gives it",
                    new.stored.id()
                ));
                settled.insert(new.stored.handle(), (both.old, both.new));
            }
            if !old.is_contested && may_be_deleted(from, to, old.stored.has_same_body(new.stored)) {
                let passage = Passage {
                    old: &old.stored.parse(),
                    old_home: old.home,
                    new: &new.stored.parse(),
                    new_home: new.home,
                };
                result.found.list.extend(deletion_on_the_way(self.change, &passage));
            }
        }
        settled
    }

    /// Those of the new side, with those of the old side as their `earlier`.
    fn facts_of(&self, pair: &Pair) -> Facts {
        let common = &self.facts;
        let mut facts = pair.new.map_or_else(|| common.clone(), |new| self.new_links.facts_for(new, common));
        let Some(old) = pair.old else { return facts };
        let mut earlier = self.old_links.facts_for(old, common);
        old.manifests.add_evidence(&mut facts);
        old.manifests.add_evidence(&mut earlier);
        // The settings file says which release runs today, and so does not hide a change of it.
        let request = self.change.new.side.request();
        let is_from_settings =
            request.settings.release.as_ref().map(|named| named.release) == request.release;
        if is_from_settings && facts.pin.is_some() && earlier.pin.is_some() && facts.pin != earlier.pin {
            facts.release_flag = None;
            earlier.release_flag = None;
        }
        // A pin that comes or goes says nothing about a change of release.
        if facts.pin.is_none() || earlier.pin.is_none() || facts.release_flag.is_some() {
            facts.pin = facts.pin.or(earlier.pin.take());
            earlier.pin.clone_from(&facts.pin);
        }
        for id in earlier.contents.keys() {
            if !common.is_partial && !facts.contents.contains_key(id) && !self.may_be_elsewhere(id) {
                facts.contents.insert(id.clone(), Ok(None));
            }
        }
        facts.earlier = Some(Arc::new(earlier));
        facts
    }

    /// A Secret or a ConfigMap may have moved to a deployment that has no Strimzi resources.
    fn may_be_elsewhere(&self, id: &ResourceId) -> bool {
        let new = &self.change.new;
        let changed = new.changed.iter().map(|index| &new.side.deployments[*index]);
        let mut others =
            changed.filter(|one| one.signs.settings && !one.signs.strimzi).flat_map(|one| &one.inputs);
        let mut read = new.input.environments.iter().flat_map(|environment| &environment.manifests.others);
        read.any(|other| other.id == *id) || others.any(|file| new.side.tree().text(file).contains(&id.name))
    }

    /// `first_seen` is given where several variants repeat resources, whose changes are shown only once.
    fn judge_step(
        &self,
        pair: &Pair,
        step: Step,
        facts: &Facts,
        first_seen: Option<&BTreeSet<ResourceId>>,
        result: &mut Comparison,
    ) {
        let Step { mut before, mut after, edited } = step;
        keep_deployers_marks(&before, &mut after);
        let mut lent = BTreeSet::new();
        if let Some(environment) = pair.old.or(pair.new) {
            lent.extend(self.old_links.lend(environment, &mut before));
        }
        if let Some(environment) = pair.new.or(pair.old) {
            lent.extend(self.new_links.lend(environment, &mut after));
        }
        lent.retain(|id| !edited.contains(id));
        let before = Snapshot { resources: before, facts: facts.clone() };
        let mut judged = judge_edit(&before, &after, &edited, self.allowed);
        judged.list.retain(|finding| !lent.contains(&finding.resource) || !finding.preexisting);
        if !lent.is_empty() {
            soften_unless_sure(&mut judged, || {
                let alone = Snapshot { resources: without(&before.resources, &lent), facts: facts.clone() };
                judge_edit(&alone, &without(&after, &lent), &edited, self.allowed)
            });
        }
        result.found.append(judged);
        let mut effects = Effects::of(&before, &after, first_seen.unwrap_or(&edited));
        result.found.append(judge_rolls(&before, &after, &effects.rolls, self.allowed));
        if first_seen.is_some() {
            for id in effects.resources_mut() {
                let file = after.stored(id).or(before.resources.stored(id)).map(file_of);
                id.within = file.map(|file| Within::File(file.display().to_string()).into());
            }
        }
        result.effects.append(effects);
    }
}

fn is_edited(variant: &Variant, stored: &Stored, leaving: &HashSet<usize>, deleted: &HashSet<usize>) -> bool {
    let stays_as_it_was = leaving.contains(&stored.handle()) && !deleted.contains(&stored.handle());
    !stays_as_it_was && !variant.borrowed.contains(stored.id())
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
