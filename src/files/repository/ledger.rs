//! An account of each changed path. Only a ledger with nothing unread lets a plan pass.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::change::{Change, Compared};
use super::environment::{Environment, NotRead};
use super::side::Side;
use crate::base::parallel::map_all;
use crate::base::words::list;
use crate::files::deployers::deployment::{Deployment, DeploymentId};
use crate::files::render::{Recipe, Unread};
use crate::files::tree::{Place, Tree, is_prose};
use crate::model::Resource;

/// A worse account replaces a better one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case", tag = "account")]
pub enum Account {
    Unrelated,
    NotDeployed { reason: String },
    Judged { environments: BTreeSet<String> },
    Unread { reason: String },
}

pub struct Ledger<'a> {
    change: &'a Change,
    /// By the key of each changed path.
    accounts: BTreeMap<PathBuf, Account>,
    /// What has changed and was not read.
    pub unread: Vec<NotRead>,
    /// The deployments whose new state is not known, so that nothing of theirs counts as removed.
    pub unknown: HashSet<&'a DeploymentId>,
}

#[derive(PartialEq)]
enum State {
    Absent,
    /// A link counts by where it points.
    Link(PathBuf),
    /// With its content, and whether that stands in for what is on the disk.
    File(Arc<Vec<u8>>, bool),
}

fn state_of(tree: &Tree, key: &Path) -> State {
    let path = tree.path_of(key);
    match path.read_link() {
        Ok(target) => State::Link(target),
        Err(_) => {
            tree.bytes(&path).map_or(State::Absent, |bytes| State::File(bytes, tree.is_replaced(&path)))
        }
    }
}

impl<'a> Ledger<'a> {
    pub fn of(change: &'a Change) -> Self {
        let Change { old, new, .. } = change;
        let mut keys = BTreeSet::new();
        for side in [&old.side, &new.side] {
            let inputs = side.deployments.iter().flat_map(|deployment| &deployment.inputs);
            let paths: HashSet<_> = side.files.iter().chain(inputs).collect();
            keys.extend(paths.into_iter().map(|path| side.tree().key(path)));
        }
        let keys = Vec::from_iter(keys);
        let differs = map_all(&keys, |key| state_of(old.side.tree(), key) != state_of(new.side.tree(), key));
        let changed = keys.into_iter().zip(differs).filter(|(_, differs)| *differs);
        let accounts = changed.map(|(key, _)| (key, Account::Unrelated)).collect();
        let mut ledger = Self { change, accounts, unread: Vec::new(), unknown: HashSet::new() };
        ledger.enter_deployments(new, old);
        ledger.enter_deployments(old, new);
        ledger.enter_foundations();
        ledger.enter_the_rest();
        ledger.enter_the_unseen();
        ledger
    }

    /// Each changed path by its name.
    pub fn entries(&self) -> impl Iterator<Item = (String, &Account)> {
        self.accounts.iter().map(|(key, account)| (self.name_of(key), account))
    }

    pub fn has_changed(&self, name: &str) -> bool {
        let tree = self.change.new.side.tree();
        tree.locate(Path::new(name)).is_ok_and(|path| self.accounts.contains_key(&tree.key(&path)))
    }

    pub fn was_left_out(&self, name: &str) -> bool {
        let [old, new] = [&self.change.old.side, &self.change.new.side];
        let earlier = |path: PathBuf| old.tree().path_of(&new.tree().key(&path));
        new.tree().locate(Path::new(name)).is_ok_and(|path| old.left_out.contains_key(&earlier(path)))
    }

    fn name_of(&self, key: &Path) -> String {
        let [old, new] = [&self.change.old, &self.change.new].map(|compared| compared.side.tree());
        let is_gone = state_of(new, key) == State::Absent && state_of(old, key) != State::Absent;
        let tree = if is_gone { old } else { new };
        tree.name(&tree.path_of(key))
    }

    fn enter(&mut self, key: PathBuf, account: Account) {
        let present = self.accounts.entry(key).or_insert(Account::Unrelated);
        match (present, account) {
            (Account::Judged { environments }, Account::Judged { environments: more }) => {
                environments.extend(more)
            }
            (Account::Unread { .. }, _) => {}
            (present, account) => *present = account.max(present.clone()),
        }
    }

    fn changed_among<'p>(&self, tree: &Tree, paths: impl IntoIterator<Item = &'p PathBuf>) -> Vec<PathBuf> {
        paths.into_iter().map(|path| tree.key(path)).filter(|key| self.accounts.contains_key(key)).collect()
    }

    /// The changed paths that reach a deployment: its own, or else those of whatever makes its deployer.
    fn causes(&self, compared: &Compared, index: usize) -> Vec<PathBuf> {
        let side = &compared.side;
        let tree = side.tree();
        let deployment = &side.deployments[index];
        let declared: Vec<_> =
            deployment.declared_in.iter().filter_map(|name| tree.locate(Path::new(&**name)).ok()).collect();
        let own = self.changed_among(tree, deployment.inputs.iter().chain(&declared));
        if !own.is_empty() || deployment.parent.is_none() {
            return own;
        }
        let changed = compared.changed.iter().map(|index| &side.deployments[*index]);
        let providers = changed.filter(|other| declared.iter().any(|file| other.inputs.contains(file)));
        let near = self.changed_among(tree, providers.flat_map(|provider| &provider.inputs));
        match deployment.parent {
            Some(parent) if near.is_empty() => self.causes(compared, parent),
            _ => near,
        }
    }

    pub fn enter_unread(&mut self, compared: &Compared, index: usize, entry: NotRead) {
        let mut causes = self.causes(compared, index);
        if causes.is_empty() {
            causes.push(compared.side.tree().key(&compared.side.deployments[index].path));
        }
        for key in causes {
            self.enter(key, Account::Unread { reason: entry.reason.clone() });
        }
        if self.unread.iter().all(|known| known.path != entry.path || known.reason != entry.reason) {
            self.unread.push(entry);
        }
    }

    /// For a change that is read, and whose outcome rests on something that is not.
    pub fn enter_doubt(&mut self, index: usize, reason: String) {
        let new = &self.change.new;
        let entry = new.side.not_read(&new.side.deployments[index], &Unread::because(reason));
        self.enter_unread(new, index, entry);
    }

    /// For a file with nothing of Strimzi's in it, whose ConfigMap or Secret a resource names.
    pub fn enter_used(&mut self, environment: &Environment, object: &Resource) {
        let side = &self.change.new.side;
        let Some(origin) = &object.origin else { return };
        let tree = side.tree();
        let Ok(path) = tree.locate(Path::new(&*origin.definition.file)) else { return };
        let key = tree.key(&path);
        if !self.accounts.contains_key(&key) {
            return;
        }
        let mut environments = BTreeSet::new();
        for index in &environment.members {
            let deployment = &side.deployments[*index];
            if deployment.inputs.iter().any(|input| tree.key(input) == key) {
                environments.insert(deployment.name.clone());
            }
        }
        self.enter(key, Account::Judged { environments });
    }

    fn enter_deployments(&mut self, own: &'a Compared, other: &'a Compared) {
        let side = &own.side;
        let is_new = std::ptr::eq(own, &self.change.new);
        for (index, deployment) in side.deployments.iter().enumerate() {
            let twins = other.numbers_of(&deployment.id);
            let is_changed = own.changed.contains(&index);
            let had_strimzi = is_changed && twins.iter().any(|twin| other.side.leads_to_strimzi[*twin]);
            if is_changed {
                self.enter_hidden_parts(own, index, other);
            }
            if !side.leads_to_strimzi[index] && !had_strimzi {
                continue;
            }
            let unread = if is_changed { why_unread(own, index, other, is_new) } else { None };
            if let Some(unread) = unread {
                // The new side has said it already.
                let is_told = !is_new && self.unknown.contains(&deployment.id);
                if is_new && (deployment.why_unread().is_some() || deployment.is_missing) {
                    self.unknown.insert(&deployment.id);
                }
                if !is_told {
                    self.enter_unread(own, index, side.not_read(deployment, &unread));
                }
            } else if !deployment.is_a_guess && deployment.why_unread().is_none() {
                let causes = match is_changed {
                    true => self.causes(own, index),
                    false => self.changed_among(side.tree(), &deployment.inputs),
                };
                for key in causes {
                    self.enter(key, Account::Judged { environments: [deployment.name.clone()].into() });
                }
            }
        }
    }

    fn enter_hidden_parts(&mut self, own: &Compared, index: usize, other: &Compared) {
        let deployment = &own.side.deployments[index];
        let hidden_parts_of =
            |one: &Deployment| one.manifests().map(|all| all.hidden.clone()).unwrap_or_default();
        let others: HashSet<_> =
            other.with_id(&deployment.id).flat_map(hidden_parts_of).map(|hidden| hidden.digest).collect();
        for (hidden, entry) in hidden_parts_of(deployment).iter().zip(own.side.hidden_parts_in(deployment)) {
            if !others.contains(&hidden.digest) && !deployment.is_a_guess {
                self.enter_unread(own, index, entry);
            }
        }
    }

    fn enter_foundations(&mut self) {
        let Change { old, new, lost } = self.change;
        for foundation in
            lost.iter().filter(|lost| new.input.all_strimzi().any(|stored| lost.carries(stored.id())))
        {
            let environments = BTreeSet::from([old.side.deployments[foundation.home].name.clone()]);
            for key in self.causes(old, foundation.home) {
                self.enter(key, Account::Judged { environments: environments.clone() });
            }
        }
    }

    /// The changed paths that no deployment with Strimzi resources uses.
    fn enter_the_rest(&mut self) {
        let Change { old, new, .. } = self.change;
        let mut used = HashSet::new();
        for side in [&old.side, &new.side] {
            used.extend(self.changed_among(side.tree(), side.deployments.iter().flat_map(|one| &one.inputs)));
        }
        let open = self.accounts.iter().filter(|(_, account)| **account == Account::Unrelated);
        for key in open.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            let mut accounts =
                [&new.side, &old.side].into_iter().map(|side| spare_account(side, &key, used.contains(&key)));
            match accounts.find_map(|account| account) {
                Some(Account::Unread { reason }) => self.enter_path(key, &reason),
                Some(account) => self.enter(key, account),
                None => {}
            }
        }
    }

    /// Submodules that are not checked out, and what a sparse checkout hides.
    fn enter_the_unseen(&mut self) {
        let side = &self.change.new.side;
        let tree = side.tree();
        for (path, reason) in
            self.change.old.side.tree().export.iter().flat_map(|export| &export.unseen_changes)
        {
            let mut named = side.request().paths().filter_map(|named| tree.locate(named).ok());
            let is_documentation =
                ["docs", "doc", "themes", "website"].iter().any(|top| tree.key(path).starts_with(top));
            let is_named = named.any(|named| path.starts_with(named)) && !is_documentation;
            let is_used =
                side.deployments.iter().flat_map(|one| &one.inputs).any(|input| input.starts_with(path));
            if (is_named || is_used) && !side.shop.excluded.has(&tree.name(path)) {
                self.enter_path(tree.key(path), reason);
            }
        }
    }

    fn enter_path(&mut self, key: PathBuf, reason: &str) {
        self.unread.push(NotRead {
            path: self.name_of(&key),
            reason: reason.to_owned(),
            command: None,
            failure: None,
        });
        self.enter(key, Account::Unread { reason: reason.to_owned() });
    }
}

/// None where the path has nothing of Strimzi's on this side.
fn spare_account(side: &Side, key: &Path, is_used: bool) -> Option<Account> {
    let tree = side.tree();
    let path = tree.path_of(key);
    if let Some(reason) = side.left_out.get(&path) {
        let signs = tree.summary(&path).signs;
        let not_deployed = Account::NotDeployed { reason: reason.clone() };
        return Some(if signs.strimzi || signs.operator { not_deployed } else { Account::Unrelated });
    }
    let reason = match tree.place(&path) {
        _ if is_used => return None,
        Place::File(_) if !is_prose(&path) && tree.summary(&path).signs.strimzi => {
            "it names Strimzi's resources, and nothing that the plugin reads uses it"
        }
        Place::Folder(target) if path.is_symlink() && tree.signs_under(&target).strimzi => {
            let users =
                side.deployments.iter().filter(|one| one.deployer.is_some() && one.path.starts_with(&target));
            let environments: BTreeSet<_> = users.map(|user| user.name.clone()).collect();
            if !environments.is_empty() {
                return Some(Account::Judged { environments });
            }
            "it is a link to Strimzi's resources, and nothing shows who follows it"
        }
        Place::Outside if path.is_dir() => "it is a link that leads outside the repository",
        _ => return None,
    };
    Some(Account::Unread { reason: reason.to_owned() })
}

/// For a deployment that has changed.
fn why_unread(own: &Compared, index: usize, other: &Compared, is_new: bool) -> Option<Unread> {
    let deployment = &own.side.deployments[index];
    let is_remote = matches!(deployment.recipe, Recipe::Unread(..));
    if deployment.is_a_guess && !is_remote {
        return None;
    }
    let twin = twin_of(own, deployment, other);
    if !is_new && deployment.is_missing && twin.is_some_and(|twin| !twin.is_missing) {
        // The folder has come. A move from another repository shows as a change of the source.
        return None;
    }
    if !is_new && is_remote && deployment.deployer.is_some() && twin.is_none() && !runs_strimzi(own) {
        return None;
    }
    if let Some(unread) = deployment.why_unread() {
        return Some(unread.clone());
    }
    if deployment.is_missing && is_new && matches!(deployment.recipe, Recipe::Unrelated) {
        let is_lost = twin.is_some_and(|twin| !twin.is_missing);
        return is_lost.then(|| {
            Unread::because("the path that Argo CD or Flux deploys is no longer in this repository")
        });
    }
    let twin = twin.filter(|_| is_new)?;
    if let Some((from, to)) = twin.repository.as_ref().zip(deployment.repository.as_ref())
        && from != to
    {
        return Some(Unread::because(format!(
            "its files now come from the repository {to}, and no longer from {from}"
        )));
    }
    let earlier = &twin.unmodelled;
    let names: BTreeSet<_> = earlier.keys().chain(deployment.unmodelled.keys()).collect();
    let differing =
        list(names.into_iter().filter(|name| earlier.get(*name) != deployment.unmodelled.get(*name)));
    let subject = &deployment.id.owner;
    let is_comparable = twin.is_remote_chart() == deployment.is_remote_chart();
    (is_comparable && !differing.is_empty()).then(|| {
        Unread::because(format!(
            "{subject} changes {differing}, and the plugin cannot tell what that deploys"
        ))
    })
}

/// The same source of the same deployer, on the other side.
fn twin_of<'a>(own: &Compared, deployment: &Deployment, other: &'a Compared) -> Option<&'a Deployment> {
    let is_alike = |one: &&Deployment| one.deployer.is_some() == deployment.deployer.is_some();
    let siblings: Vec<_> = own.with_id(&deployment.id).filter(is_alike).collect();
    let twins: Vec<_> = other
        .numbers_of(&deployment.id)
        .iter()
        .map(|twin| &other.side.deployments[*twin])
        .filter(is_alike)
        .collect();
    let place = |compared: &Compared, one: &Deployment| compared.side.tree().key(&one.path);
    let in_place: Vec<_> = twins.iter().filter(|twin| place(other, twin) == place(own, deployment)).collect();
    if let [only] = in_place[..] {
        return Some(only);
    }
    let position = siblings.iter().position(|sibling| std::ptr::eq(*sibling, deployment))?;
    (siblings.len() == twins.len()).then(|| twins[position])
}

/// Without an operator or any resource of Strimzi's, a chart that is only named after Kafka held none.
fn runs_strimzi(compared: &Compared) -> bool {
    let mut all = compared.side.deployments.iter();
    !compared.side.installs.is_empty() || all.any(|one| one.is_rendered_from_files() && one.signs.strimzi)
}
