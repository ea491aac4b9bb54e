//! The resources that are judged together: those of one cluster, or the loose files.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;

use super::expansion::is_rendered_at_once;
use super::side::Side;
use crate::base::failure::{Cause, Failure, Result};
use crate::base::words::{list, some_of};
use crate::files::deployers::deployment::{Cluster, Deployment, DeploymentId};
use crate::files::input;
use crate::files::manifests::Manifests;
use crate::files::render::{Recipe, Unread};
use crate::files::walk::is_kustomization;
use crate::model::ResourceId;
use crate::model::install::Install;
use crate::model::release::Pin;
use crate::model::stored::Stored;

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EnvironmentId {
    #[default]
    Loose,
    Cluster(Cluster),
    /// It defines a resource that another deployment of its cluster has too, so they go to different places.
    Apart(DeploymentId),
}

#[derive(Default)]
pub struct Environment {
    pub id: EnvironmentId,
    pub manifests: Manifests,
    /// The numbers of its deployments.
    pub members: Vec<usize>,
    pub installs: Vec<Install>,
    pub pin: Option<Pin>,
    pub is_a_guess: bool,
    /// The deployment of each definition, by its handle.
    homes: HashMap<usize, usize>,
    /// The same by ID. Empty for loose files, where an ID can repeat.
    homes_by_id: HashMap<ResourceId, usize>,
}

/// What there is to check on one side.
#[derive(Default)]
pub struct Input {
    /// The loose files come first.
    pub environments: Vec<Environment>,
    /// What may hold Strimzi resources and was not read.
    pub unread: Vec<NotRead>,
    /// What was passed over and holds nothing to check, by the reason.
    pub skipped: BTreeMap<String, Vec<String>>,
    /// The Strimzi files that are not deployed, with the evidence.
    pub left_out: BTreeMap<String, String>,
    /// How many deployments a plan did not judge, as the change does not reach them.
    pub unchanged: usize,
    /// A Kafka or a Connect cluster may be in something that was not read.
    pub may_lack_clusters: bool,
    /// The named paths, and whether any is more than one file.
    pub names: Vec<String>,
    pub has_folders: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct NotRead {
    pub path: String,
    pub reason: String,
    #[serde(skip)]
    pub command: Option<String>,
    /// For a broken Strimzi file, or something that the user named.
    #[serde(skip)]
    pub failure: Option<Failure>,
}

impl Environment {
    pub fn home(&self, stored: &Stored) -> Option<usize> {
        self.homes.get(&stored.handle()).copied()
    }

    pub fn home_of(&self, id: &ResourceId) -> Option<usize> {
        self.homes_by_id.get(id).copied()
    }

    fn add(&mut self, index: usize, deployment: &Deployment, manifests: &Manifests) {
        self.members.push(index);
        self.is_a_guess = deployment.is_a_guess;
        for stored in &manifests.strimzi {
            self.homes.insert(stored.handle(), index);
            if !deployment.is_loose() {
                self.homes_by_id.insert(stored.id().clone(), index);
            }
        }
        self.manifests.append(manifests.clone());
    }

    pub(super) fn drop_members(&mut self, dropped: &HashSet<usize>) {
        let homes = &self.homes;
        self.manifests
            .strimzi
            .retain(|stored| !homes.get(&stored.handle()).is_some_and(|home| dropped.contains(home)));
    }

    /// Of a deployer's two definitions of a resource, the cluster ends up with the last.
    fn drop_overridden(&mut self) {
        if self.id == EnvironmentId::Loose {
            return;
        }
        let mut seen = HashSet::new();
        self.manifests.strimzi.reverse();
        self.manifests.strimzi.retain(|stored| seen.insert(stored.id().clone()));
        self.manifests.strimzi.reverse();
    }

    fn find_operator(&mut self, side: &Side) {
        let mut installs: Vec<&Install> = Vec::new();
        for member in
            self.members.iter().map(|index| &side.deployments[*index]).filter(|one| one.signs.strimzi)
        {
            for install in side.installs_for(member) {
                if !installs.iter().any(|known| std::ptr::eq(*known, install)) {
                    installs.push(install);
                }
            }
        }
        self.installs = installs.iter().copied().cloned().collect();
        let watches_one = |install: &&Install| {
            self.manifests.strimzi.iter().any(|stored| install.watches(&stored.id().namespace))
        };
        if installs.iter().any(watches_one) {
            installs.retain(watches_one);
        }
        self.pin = installs.iter().filter_map(|install| install.pin.clone()).reduce(Pin::joined);
    }
}

impl Side {
    /// The deployments whose own resources may be Strimzi's, apart from loose files.
    pub(super) fn with_strimzi(&self) -> impl Iterator<Item = usize> {
        let has_resources = |one: &Deployment| one.manifests().is_some_and(|all| !all.strimzi.is_empty());
        (0..self.deployments.len()).filter(move |index| {
            let one = &self.deployments[*index];
            one.is_rendered_from_files()
                && !one.is_loose()
                && (one.signs.strimzi || one.is_named || has_resources(one))
        })
    }

    /// Renders everything that may hold Strimzi resources.
    pub fn input(&self) -> Result<Input> {
        let chosen: BTreeSet<_> = self.with_strimzi().collect();
        self.render(chosen.iter().copied());
        let input = self.input_of(&chosen, &self.rivals(&chosen));
        match input.failure() {
            Some(failure) if input.is_empty() => Err(failure),
            _ => Ok(input),
        }
    }

    /// The deployments that define a resource which another of their cluster defines too.
    pub(super) fn rivals(&self, chosen: &BTreeSet<usize>) -> HashSet<DeploymentId> {
        let mut first: HashMap<_, &DeploymentId> = HashMap::new();
        let mut rivals = HashSet::new();
        for deployment in chosen.iter().map(|index| &self.deployments[*index]) {
            for stored in deployment.manifests().into_iter().flat_map(Manifests::definitions) {
                let owner = *first.entry((&deployment.id.cluster, stored.id())).or_insert(&deployment.id);
                if *owner != deployment.id {
                    rivals.extend([owner.clone(), deployment.id.clone()]);
                }
            }
        }
        rivals
    }

    pub(super) fn input_of(&self, chosen: &BTreeSet<usize>, rivals: &HashSet<DeploymentId>) -> Input {
        let tree = self.tree();
        let mut input = Input {
            names: self.request().paths().map(|path| input::name(path)).collect(),
            ..Input::default()
        };
        input.has_folders = self.request().paths().any(|path| path.is_dir());
        let mut environments = BTreeMap::from([(EnvironmentId::Loose, Environment::default())]);
        for (index, deployment) in self.deployments.iter().enumerate() {
            let is_chosen = chosen.contains(&index);
            if !is_chosen && !is_rendered_at_once(deployment) {
                continue;
            }
            if let Some(unread) = deployment.why_unread() {
                self.note_unread(index, unread, &mut input);
            }
            let Some(manifests) = deployment.manifests() else { continue };
            input.unread.extend(self.hidden_parts_in(deployment));
            let id = if deployment.is_loose() {
                EnvironmentId::Loose
            } else if !is_chosen {
                continue;
            } else if rivals.contains(&deployment.id) {
                EnvironmentId::Apart(deployment.id.clone())
            } else {
                EnvironmentId::Cluster(deployment.id.cluster.clone())
            };
            if let Recipe::Kustomize(build, _) = &deployment.recipe
                && build.has_unfetched_parts(deployment.is_named)
            {
                let reason = "its remote parts are fetched only when it is named with -k";
                input
                    .skipped
                    .entry(reason.to_owned())
                    .or_default()
                    .push(format!("a part of {}", deployment.name));
            }
            let environment = environments
                .entry(id.clone())
                .or_insert_with(|| Environment { id, ..Environment::default() });
            environment.add(index, deployment, manifests);
        }
        for (file, reason) in self.left_out.iter().filter(|(file, _)| tree.summary(file).signs.strimzi) {
            if !is_kustomization(file) {
                input.left_out.insert(tree.name(file), reason.clone());
            }
        }
        let mut listed = HashSet::new();
        input.unread.retain(|entry| listed.insert((entry.path.clone(), entry.reason.clone())));
        input.environments = environments.into_values().collect();
        for environment in &mut input.environments {
            environment.drop_overridden();
            environment.find_operator(self);
        }
        input
    }

    fn note_unread(&self, index: usize, unread: &Unread, input: &mut Input) {
        let deployment = &self.deployments[index];
        if deployment.is_a_guess {
            return;
        }
        if self.leads_to_strimzi[index] {
            input.unread.push(self.not_read(deployment, unread));
            let is_remote = matches!(deployment.recipe, Recipe::Unread(..)) && !deployment.is_missing;
            input.may_lack_clusters |= is_remote || deployment.signs.kafka || deployment.signs.deployers;
        } else if deployment.is_loose() {
            let reason = "not plain YAML, and nothing of Strimzi's";
            input.skipped.entry(reason.to_owned()).or_default().push(deployment.name.clone());
        } else if deployment.is_rendered_from_files() {
            let reason = "cannot be rendered, and nothing of Strimzi's";
            input.skipped.entry(reason.to_owned()).or_default().push(deployment.name.clone());
        }
    }

    pub(super) fn not_read(&self, deployment: &Deployment, unread: &Unread) -> NotRead {
        let is_one_of_several =
            deployment.is_rendered_from_files() && deployment.name != self.tree().name(&deployment.path);
        let reason = match &deployment.label {
            Some(label) if is_one_of_several => format!("for {label}, {}", unread.reason),
            _ => unread.reason.clone(),
        };
        let Unread { command, failure, .. } = unread.clone();
        NotRead { path: self.tree().name(&deployment.path), reason, command, failure }
    }

    pub(super) fn hidden_parts_in(&self, deployment: &Deployment) -> impl Iterator<Item = NotRead> {
        let parts = deployment.manifests().into_iter().flat_map(|manifests| &manifests.hidden);
        parts.map(|part| NotRead {
            path: part.file.trim_start_matches("./").to_owned(),
            reason: part.reason.to_owned(),
            command: None,
            failure: None,
        })
    }
}

/// Everything that is broken, as one failure.
pub fn failure_among<'a>(unread: impl IntoIterator<Item = &'a NotRead>) -> Option<Failure> {
    let mut broken: Vec<_> = unread.into_iter().filter_map(|entry| entry.failure.as_ref()).collect();
    let mut seen = HashSet::new();
    broken.retain(|failure| seen.insert(&failure.message));
    let hint = broken.first()?.hint.clone();
    let messages: Vec<_> = broken.iter().map(|failure| failure.message.as_str()).collect();
    Some(Failure { message: messages.join("; "), hint, cause: Cause::Other })
}

impl Input {
    /// For files that are sent as they are.
    pub fn of_loose(manifests: Manifests, names: Vec<String>) -> Self {
        Self {
            environments: vec![Environment { manifests, ..Environment::default() }],
            names,
            ..Self::default()
        }
    }

    pub fn all_strimzi(&self) -> impl Iterator<Item = &Stored> {
        let sure = self.environments.iter().filter(|environment| !environment.is_a_guess);
        sure.flat_map(|environment| &environment.manifests.strimzi)
    }

    pub fn is_empty(&self) -> bool {
        self.unchanged == 0 && self.all_strimzi().next().is_none()
    }

    pub fn failure(&self) -> Option<Failure> {
        failure_among(&self.unread)
    }

    /// Input with nothing to check must never pass for clean.
    pub fn require_strimzi(self) -> Result<Self> {
        if self.is_empty() { Err(self.nothing_checked()) } else { Ok(self) }
    }

    pub fn nothing_checked(&self) -> Failure {
        let others = some_of(self.environments.iter().flat_map(|one| one.manifests.other_names()), 12);
        let found = if others.is_empty() { others } else { format!(", only {others}") };
        let mut hint = "Check the path, add -R for nested folders, or render templates first.".to_owned();
        for (reason, names) in &self.skipped {
            hint += &format!(" Skipped {}: {reason}.", some_of(names, 3));
        }
        for NotRead { path, reason, .. } in self.unread.iter().take(3) {
            hint += &format!(" Not read: {path} ({reason}).");
        }
        if !self.left_out.is_empty() {
            hint += &format!(" Not deployed: {}.", some_of(self.left_out.keys(), 3));
        }
        Failure::new(format!("no Strimzi resource in {}{found}; nothing was checked", list(&self.names)))
            .hint(hint)
    }
}
