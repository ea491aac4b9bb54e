//! Everything that one state of a repository deploys.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::candidates::Found;
use super::expansion::{Expansion, is_rendered_at_once};
use super::foreign::{Foreign, Leftovers};
use super::guesses::{inner_overlays, unnamed_values};
use super::roots::{Reach, reach};
use super::workshop::Workshop;
use crate::base::failure::Result;
use crate::base::parallel::map_each;
use crate::base::secrets::scrubbed;
use crate::files::deployers::deployment::{Cluster, Deployment, DeploymentId};
use crate::files::deployers::operator::installs_among;
use crate::files::paths::{current_folder, folder_of, relative_to, tidied};
use crate::files::render::{Cache, Recipe, Unread};
use crate::files::request::Request;
use crate::files::signs::words;
use crate::files::tree::{Place, Tree, digest};
use crate::files::walk::{is_kustomization, kustomization_in};
use crate::model::install::Install;
use crate::model::release::Pin;

/// The files that declare the deployers of one folder, by each deployer's name.
type FilesByLabel = HashMap<Option<String>, Vec<Option<Arc<str>>>>;

pub struct Side {
    pub(super) shop: Workshop,
    /// Parents come before their children.
    pub deployments: Vec<Deployment>,
    /// Every file and link under the named paths that is not excluded.
    pub files: Vec<PathBuf>,
    /// The files that are shown not to be deployed, each with the evidence.
    pub left_out: BTreeMap<PathBuf, String>,
    /// Each with the number of the deployment that holds it.
    pub installs: Vec<(usize, Install)>,
    /// For each deployment: whether it, or one that it deploys, may hold Strimzi's resources or operator.
    pub leads_to_strimzi: Vec<bool>,
    root_files: HashSet<PathBuf>,
}

impl Side {
    pub fn read(request: &Request) -> Result<Self> {
        let tree = Tree::around(request.paths(), None)?;
        let mut side = Self::of(tree, request.clone(), Arc::default(), None)?;
        side.settle_names(&side.crowded_clusters());
        Ok(side)
    }

    /// The whole repositories that the named paths are in, with nothing excluded.
    pub fn around(named: &Request) -> Result<Self> {
        let tops = Tree::around(named.paths(), None)?
            .tops()
            .iter()
            .map(|top| relative_to(&current_folder(), top))
            .collect();
        let mut whole = Request {
            files: tops,
            is_recursive: true,
            is_compared: true,
            excluded: Vec::new(),
            ..named.clone()
        };
        whole.settings.exclude.clear();
        Self::read(&whole)
    }

    /// The same side, as it would be if these files had these texts.
    pub fn edited(&self, new_texts: &BTreeMap<PathBuf, &str>) -> Result<Self> {
        let mut side = self.with_texts(new_texts)?;
        side.settle_names(&side.crowded_clusters());
        Ok(side)
    }

    pub(super) fn with_texts(&self, new_texts: &BTreeMap<PathBuf, &str>) -> Result<Self> {
        let mut tree = self.tree().copy();
        for (file, text) in new_texts {
            tree.hold(file.clone(), text.as_bytes().to_vec());
        }
        Self::of(tree, self.request().clone(), self.shop.cache.clone(), None)
    }

    /// `earlier` is the side before the change, which shows what is no longer deployed.
    pub(super) fn of(
        tree: Tree,
        request: Request,
        cache: Arc<Cache>,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let mut shop = Workshop::new(tree, request, cache)?;
        let found = Found::in_tree(&mut shop)?;
        let once_used = earlier.map(|earlier| earlier.used_keys(&shop.tree)).unwrap_or_default();
        let Reach { roots, mut deployments, objects, left_out } = reach(&shop, &found, &once_used);
        let mut root_files: HashSet<_> = roots.into_iter().map(|root| root.file).collect();

        let overlays =
            if shop.request.is_compared { inner_overlays(&shop, &deployments) } else { Vec::new() };
        let offset = deployments.len();
        for mut guess in Expansion::of(&shop, &overlays, &objects).deployments {
            guess.parent = guess.parent.map(|parent| parent + offset);
            guess.id.cluster = Cluster::Root(shop.tree.key(&guess.root));
            guess.is_a_guess = true;
            deployments.push(guess);
        }
        root_files.extend(overlays.into_iter().map(|overlay| overlay.file));
        for (folder, reason) in found.unlisted {
            // What cannot be listed is never the same on both sides.
            let recipe = Recipe::Unread(Unread::because(reason), digest(&folder));
            deployments.push(Deployment::new(&shop.tree, &folder, recipe));
        }
        let mut side = Self {
            shop,
            deployments,
            files: found.files,
            left_out,
            installs: Vec::new(),
            leads_to_strimzi: Vec::new(),
            root_files,
        };
        side.add_unread_files();
        side.installs = installs_among(&side.deployments, &side.shop.request.namespace);
        Ok(side)
    }

    pub fn tree(&self) -> &Tree {
        &self.shop.tree
    }

    pub fn request(&self) -> &Request {
        &self.shop.request
    }

    /// The files that something other than a person deploys.
    fn used_keys(&self, later: &Tree) -> HashSet<PathBuf> {
        let tree = self.tree();
        let mut keys = HashSet::new();
        for deployment in &self.deployments {
            if deployment.is_a_guess || matches!(deployment.recipe, Recipe::Unread(..)) {
                continue;
            }
            // With their kustomization gone, the files of a folder can still be applied as they are.
            let is_unpacked = deployment.parent.is_none()
                && kustomization_in(&deployment.path).is_some()
                && kustomization_in(&later.path_of(&tree.key(&deployment.path))).is_none();
            for file in deployment.inputs.iter().filter(|file| !self.root_files.contains(*file)) {
                if !(is_unpacked && folder_of(file) == deployment.path) {
                    keys.insert(tree.key(file));
                }
            }
        }
        keys
    }

    /// Adds what may hold Strimzi resources and is rendered by nothing that the plugin knows.
    fn add_unread_files(&mut self) {
        self.trace_strimzi();
        let mut charts = BTreeSet::new();
        let mut used = HashSet::new();
        let mut leftovers = Leftovers::default();
        for (deployment, leads_to_strimzi) in self.deployments.iter().zip(&self.leads_to_strimzi) {
            if *leads_to_strimzi && matches!(deployment.recipe, Recipe::Helm(_)) {
                charts.insert(deployment.path.clone());
            }
            let signs = deployment.signs;
            if deployment.is_loose() && deployment.why_unread().is_some_and(|unread| unread.is_template) {
                leftovers.templates.insert(&deployment.path);
            } else if !deployment.is_loose() || deployment.manifests().is_some_and(|all| !all.is_only_data())
            {
                used.extend(&deployment.inputs);
                if deployment.is_loose() && !signs.strimzi && !signs.deployers {
                    leftovers.objects.push(&deployment.path);
                }
            }
            if deployment.parent.is_none() && signs.strimzi && self.request().is_compared {
                leftovers.by_hand.extend(&deployment.inputs);
            }
        }
        leftovers.spare.extend(
            self.files.iter().filter(|file| !used.contains(file) && !self.left_out.contains_key(*file)),
        );
        let mut more = Foreign::among(&self.shop, leftovers, &charts).deployments();
        more.extend(unnamed_values(&self.shop, &self.deployments, &charts));
        more.retain(|deployment| self.shop.request.is_compared || !deployment.is_a_guess);
        for deployment in &more {
            if is_rendered_at_once(deployment) {
                self.shop.render(deployment, None);
            }
        }
        self.deployments.extend(more);
        self.trace_strimzi();
    }

    fn trace_strimzi(&mut self) {
        let mut leads = vec![false; self.deployments.len()];
        for (index, deployment) in self.deployments.iter().enumerate().rev() {
            let signs = deployment.signs;
            let is_unread = deployment.why_unread().is_some();
            let is_a_link_out = is_unread && self.tree().place(&deployment.path) == Place::Outside;
            let is_asked_for = is_unread && deployment.is_named;
            leads[index] |= signs.strimzi || signs.operator || is_a_link_out || is_asked_for;
            leads[index] |= is_unread && signs.deployers && self.names_strimzi(deployment);
            if let Some(parent) = deployment.parent {
                leads[parent] |= leads[index];
            }
        }
        self.leads_to_strimzi = leads;
    }

    /// For deployers that could not be read: whether their text names Kafka, or a folder that holds it.
    fn names_strimzi(&self, deployment: &Deployment) -> bool {
        if matches!(deployment.recipe, Recipe::Kustomize(..)) && !self.has_unparsed(deployment) {
            return false;
        }
        let tree = self.tree();
        let is_strimzis = |word: &str| match tree.place(&tidied(&tree.anchor.join(word))) {
            Place::Folder(folder) => word.len() > 1 && tree.signs_under(&folder).strimzi,
            _ => word.to_lowercase().contains("kafka"),
        };
        deployment.inputs.iter().any(|file| words(&tree.text(file)).any(is_strimzis))
    }

    fn has_unparsed(&self, deployment: &Deployment) -> bool {
        let tree = self.tree();
        let mut deployers = deployment.inputs.iter().filter(|file| tree.summary(file).signs.deployers);
        deployers.any(|file| !is_kustomization(file) && tree.documents(file).is_err())
    }

    /// The folders whose roots deploy the same thing twice, and so are not one cluster.
    pub(super) fn crowded_clusters(&self) -> BTreeSet<Cluster> {
        let mut roots: HashMap<&DeploymentId, &Path> = HashMap::new();
        let mut crowded = BTreeSet::new();
        for deployment in self.deployments.iter().filter(|deployment| deployment.deployer.is_some()) {
            if *roots.entry(&deployment.id).or_insert(&deployment.root) != deployment.root {
                crowded.insert(deployment.id.cluster.clone());
            }
        }
        crowded
    }

    /// Gives each root of a crowded cluster its own, and each deployment its name.
    pub(super) fn settle_names(&mut self, crowded: &BTreeSet<Cluster>) {
        let tree = &self.shop.tree;
        let mut sharers: HashMap<PathBuf, FilesByLabel> = HashMap::new();
        let declared_in = |deployment: &Deployment| {
            Some(deployment.deployer.as_ref()?.origin.as_ref()?.definition.file.clone())
        };
        for deployment in &mut self.deployments {
            if crowded.contains(&deployment.id.cluster) {
                deployment.id.cluster = Cluster::Root(tree.key(&deployment.root));
            }
            if deployment.is_rendered_from_files() && !deployment.is_loose() && !deployment.is_a_guess {
                let files = sharers.entry(deployment.path.clone()).or_default();
                files.entry(deployment.label.clone()).or_default().push(declared_in(deployment));
            }
        }
        for deployment in self.deployments.iter_mut().filter(|deployment| deployment.name.is_empty()) {
            let folder = tree.name(&deployment.path);
            let labels = sharers.get(&deployment.path);
            let twins =
                labels.and_then(|labels| labels.get(&deployment.label)).map_or(&[][..], Vec::as_slice);
            let file = declared_in(deployment);
            deployment.name = match (&deployment.label, &file, &deployment.id.cluster) {
                (None, ..) => folder,
                (Some(label), _, cluster) if twins.iter().filter(|other| **other == file).count() > 1 => {
                    let cluster = match cluster {
                        Cluster::Root(key) => tree.name(&tree.path_of(key)),
                        Cluster::Destination(name) => scrubbed(name),
                    };
                    format!("{folder} ({label} in {cluster})")
                }
                (_, Some(file), _) if twins.len() > 1 => {
                    format!("{folder} ({})", tidied(Path::new(&**file)).display())
                }
                (Some(label), ..) if labels.is_some_and(|all| all.len() > 1) => format!("{folder} ({label})"),
                (Some(label), ..) if matches!(deployment.recipe, Recipe::Helm(_)) => {
                    format!("{folder} ({label})")
                }
                _ => folder,
            };
        }
    }

    /// The operators of a deployment's own cluster, or else those whose paths have most in common with its own.
    pub fn installs_for(&self, deployment: &Deployment) -> Vec<&Install> {
        let own: HashSet<_> = [&deployment.root, &deployment.path].map(|path| self.tree().key(path)).into();
        let own: HashSet<_> = own.iter().flat_map(|path| path.components()).collect();
        let nearness = |holder: &Deployment| {
            let is_same_cluster = holder.id.cluster == deployment.id.cluster;
            let folder = if holder.root.is_dir() { &holder.root } else { folder_of(&holder.root) };
            let key = self.tree().key(folder);
            let shared =
                key.components().filter(|part| matches!(part, Component::Normal(_)) && own.contains(part));
            (is_same_cluster, if is_same_cluster { 0 } else { shared.count() })
        };
        let ranked: Vec<_> = self
            .installs
            .iter()
            .map(|(holder, install)| (nearness(&self.deployments[*holder]), install))
            .collect();
        let best = ranked.iter().map(|(rank, _)| *rank).max();
        ranked.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, install)| install).collect()
    }

    /// The operators of a deployment's own cluster, or else all that there are.
    pub fn possible_installs(&self, deployment: &Deployment) -> Vec<&Install> {
        let is_own = |holder: &usize| self.deployments[*holder].id.cluster == deployment.id.cluster;
        let has_own = self.installs.iter().any(|(holder, _)| is_own(holder));
        let possible = self.installs.iter().filter(|(holder, _)| !has_own || is_own(holder));
        possible.map(|(_, install)| install).collect()
    }

    /// Whether the named paths hold the whole repository, so that what they lack is not in it.
    pub fn is_whole(&self) -> bool {
        let tree = self.tree();
        let is_the_top = |path: PathBuf| {
            path == tree.top_of(&path) || (path.is_dir() && (tree.is_a_copy || !tree.is_repository))
        };
        self.request().is_recursive
            && self.request().files.iter().any(|named| tree.locate(named).is_ok_and(is_the_top))
    }

    pub fn render(&self, indices: impl IntoIterator<Item = usize>) {
        let all = indices.into_iter().map(|index| &self.deployments[index]);
        let waiting: Vec<_> = all.filter(|deployment| deployment.result.get().is_none()).collect();
        if waiting.is_empty() {
            return;
        }
        map_each(&waiting, |deployment| {
            let pins = self.installs_for(deployment).into_iter().filter_map(|install| install.pin.clone());
            self.shop.render(deployment, pins.reduce(Pin::joined).map(|pin| pin.range));
        });
    }

    /// A deployment and those that deploy it, nearest first.
    pub fn lineage(&self, index: usize) -> impl Iterator<Item = &Deployment> {
        std::iter::successors(Some(&self.deployments[index]), |one| Some(&self.deployments[one.parent?]))
    }
}
