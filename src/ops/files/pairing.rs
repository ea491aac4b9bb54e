//! Which old definition each new one replaces: the one with the same identity in the same cluster.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::fate::{Fate, fate};
use super::variants::file_of;
use crate::base::failure::Result;
use crate::checks::Findings;
use crate::checks::allow::Allowances;
use crate::files::deployers::deployment::{Cluster, Deployment};
use crate::files::manifests::defined_twice;
use crate::files::repository::change::{Change, Compared};
use crate::files::repository::environment::{Environment, EnvironmentId};
use crate::model::stored::Stored;
use crate::model::{Kind, ResourceId};

/// One environment on both sides of a change.
#[derive(Default)]
pub struct Pair<'a> {
    pub old: Option<&'a Environment>,
    pub new: Option<&'a Environment>,
    pub definitions: Vec<Definition<'a>>,
    /// By the new definition's handle.
    pub replaced: HashMap<usize, Definition<'a>>,
    /// The old definitions that nothing replaces.
    pub leaving: Vec<Definition<'a>>,
}

#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub stored: &'a Stored,
    /// The number of its deployment.
    pub home: usize,
    pub deployment: &'a Deployment,
    /// Another deployer now has it too, and its own still does.
    pub is_contested: bool,
    pair: usize,
}

#[derive(Default)]
struct Namesakes<'a> {
    old: Vec<Definition<'a>>,
    new: Vec<Definition<'a>>,
}

struct Pairing<'a> {
    change: &'a Change,
    pairs: Vec<Pair<'a>>,
    /// The keys of the files that the new side's deployments use, apart from loose ones.
    used: HashSet<PathBuf>,
}

impl Pair<'_> {
    pub fn mark_annotated(&self, found: &mut Findings, allowed: &Allowances) {
        if !found.list.is_empty() {
            let all = self.definitions.iter().chain(&self.leaving);
            allowed.mark_annotated(found, &[&all.map(|one| one.stored.clone()).collect()]);
        }
    }
}

/// Within one file, a second definition is a mistake and not a variant.
fn definitions_in<'a>(
    compared: &'a Compared,
    environment: &'a Environment,
    pair: usize,
) -> Result<Vec<Definition<'a>>> {
    let mut first = HashMap::new();
    let mut kept = Vec::new();
    for stored in environment.manifests.definitions() {
        let Some(home) = environment.home(stored) else { continue };
        match first.insert((stored.id(), file_of(stored)), stored) {
            Some(earlier) if !earlier.has_same_body(stored) => return Err(defined_twice(earlier, stored)),
            Some(_) => {}
            None => kept.push(Definition {
                stored,
                home,
                deployment: &compared.side.deployments[home],
                is_contested: false,
                pair,
            }),
        }
    }
    Ok(kept)
}

pub fn pair_up(change: &Change) -> Result<Vec<Pair<'_>>> {
    let mut by_environment: BTreeMap<&EnvironmentId, Pair> = BTreeMap::new();
    for environment in &change.old.input.environments {
        by_environment.entry(&environment.id).or_default().old = Some(environment);
    }
    for environment in &change.new.input.environments {
        by_environment.entry(&environment.id).or_default().new = Some(environment);
    }
    let mut pairs: Vec<_> = by_environment.into_values().collect();
    let mut by_id: BTreeMap<&ResourceId, Namesakes> = BTreeMap::new();
    for (index, pair) in pairs.iter_mut().enumerate() {
        if let Some(environment) = pair.old {
            for old in definitions_in(&change.old, environment, index)? {
                by_id.entry(old.stored.id()).or_default().old.push(old);
            }
        }
        if let Some(environment) = pair.new {
            pair.definitions = definitions_in(&change.new, environment, index)?;
            for new in &pair.definitions {
                by_id.entry(new.stored.id()).or_default().new.push(*new);
            }
        }
    }
    let side = &change.new.side;
    let deployed = side.deployments.iter().filter(|one| one.is_rendered_from_files() && !one.is_loose());
    let used = deployed.flat_map(|one| &one.inputs).map(|file| side.tree().key(file)).collect();
    let names: HashSet<(Kind, &str)> =
        change.new.input.all_strimzi().map(|stored| (stored.id().kind, stored.id().name.as_str())).collect();
    let mut pairing = Pairing { change, pairs, used };
    for namesakes in by_id.into_values() {
        for old in pairing.match_up(namesakes) {
            let id = old.stored.id();
            // What something else now builds on was perhaps never deployed as it stood.
            let was_a_base = pairing.is_adopted(&old) && names.contains(&(id.kind, id.name.as_str()));
            if !was_a_base && !old.deployment.is_a_guess {
                pairing.pairs[old.pair].leaving.push(old);
            }
        }
    }
    Ok(pairing.pairs)
}

impl<'a> Pairing<'a> {
    /// Returns the old definitions that nothing replaces.
    fn match_up(&mut self, mut rest: Namesakes<'a>) -> Vec<Definition<'a>> {
        let is_unchanged = |old: &Definition, new: &Definition| old.stored.has_same_body(new.stored);
        let all_old = rest.old.clone();
        let only_old = if let [only] = rest.old[..] { Some(only) } else { None };
        self.take(&mut rest, |pairing, old, new| old.pair == new.pair && pairing.is_same_place(old, new));
        self.take(&mut rest, |_, old, new| old.pair == new.pair && is_unchanged(old, new));
        self.take(&mut rest, |_, old, new| old.pair == new.pair);
        self.take(&mut rest, |pairing, old, new| pairing.may_have_moved(old, new) && is_unchanged(old, new));
        // Nothing shows which of several it has become, so it is compared with each.
        if let Some(old) = only_old.filter(|_| rest.old.len() == 1) {
            for new in &rest.new {
                if self.may_have_moved(&old, new) {
                    self.pairs[new.pair].replaced.insert(new.stored.handle(), old);
                    rest.old.clear();
                }
            }
        }
        self.take(&mut rest, Self::may_have_moved);
        for new in &rest.new {
            if let Some(old) = all_old.iter().find(|old| self.share_a_cluster(old, new)) {
                let contested = Definition { is_contested: true, ..*old };
                self.pairs[new.pair].replaced.entry(new.stored.handle()).or_insert(contested);
            }
        }
        rest.old
    }

    fn take(
        &mut self,
        rest: &mut Namesakes<'a>,
        fits: impl Fn(&Self, &Definition<'a>, &Definition<'a>) -> bool,
    ) {
        for old in std::mem::take(&mut rest.old) {
            let Some(position) = rest.new.iter().position(|new| fits(self, &old, new)) else {
                rest.old.push(old);
                continue;
            };
            let new = rest.new.remove(position);
            self.pairs[new.pair].replaced.insert(new.stored.handle(), old);
        }
    }

    /// For certain, and not only since their deployers lie in one folder.
    fn share_a_cluster(&self, old: &Definition, new: &Definition) -> bool {
        let old_root = self.change.old.side.tree().key(&old.deployment.root);
        let new_root = self.change.new.side.tree().key(&new.deployment.root);
        !old.deployment.is_loose()
            && old.deployment.id.cluster == new.deployment.id.cluster
            && old_root == new_root
    }

    /// Loose files can define a resource several times, for several clusters.
    fn is_same_place(&self, old: &Definition, new: &Definition) -> bool {
        let key = |compared: &Compared, definition: &Definition| {
            let tree = compared.side.tree();
            tree.locate(file_of(definition.stored)).map(|file| tree.key(&file)).ok()
        };
        if old.deployment.is_loose() {
            return old.deployment.id == new.deployment.id;
        }
        key(&self.change.old, old) == key(&self.change.new, new)
    }

    /// Whether it was applied by hand, and a deployer or an overlay now uses it.
    fn is_adopted(&self, old: &Definition) -> bool {
        let tree = self.change.old.side.tree();
        let root = old.deployment;
        let is_own = |file: &&PathBuf| **file == root.path || file.parent() == Some(Path::new(&root.path));
        root.parent.is_none()
            && self.change.new.with_id(&root.id).next().is_none()
            && root.inputs.iter().filter(is_own).any(|file| self.used.contains(&tree.key(file)))
    }

    /// Moving a resource between two clusters deletes it from one and creates it in the other. So one
    /// environment stands for another only when a root has been renamed, or has been given a deployer.
    fn may_have_moved(&self, old: &Definition, new: &Definition) -> bool {
        let from = old.deployment;
        let to = new.deployment;
        if from.is_a_guess || to.is_a_guess {
            return false;
        }
        if from.is_loose() || from.id.cluster == to.id.cluster || self.is_adopted(old) {
            return true;
        }
        let is_renamed =
            self.pairs[old.pair].new.is_none() && (self.pairs[new.pair].old.is_none() || to.is_loose());
        if from.pruning.tool.is_none() {
            return is_renamed;
        }
        let are_roots = [from, to].iter().all(|one| matches!(one.id.cluster, Cluster::Root(_)));
        let has_deployers = |compared: &Compared, cluster: &Cluster| {
            compared.side.deployments.iter().any(|one| one.deployer.is_some() && one.id.cluster == *cluster)
        };
        // A deployer that something else deploys is deleted when it leaves that one's reach.
        let is_by_hand = from.parent.is_none_or(|parent| self.change.old.side.deployments[parent].is_loose());
        let leaves_a_cluster = !is_by_hand && has_deployers(&self.change.new, &from.id.cluster);
        let is_the_same = from.id.owner == to.id.owner
            && !leaves_a_cluster
            && !has_deployers(&self.change.old, &to.id.cluster);
        let survives = || fate(self.change, old.home, &old.stored.parse()) != Fate::Deleted;
        is_renamed && are_roots && (is_the_same || survives())
    }
}
