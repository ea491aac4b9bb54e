//! One thing that gets deployed: what it is made of, where it goes, and what its tool deletes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::fields_beyond;
use crate::files::manifests::Manifests;
use crate::files::render::kustomize::is_the_operator;
use crate::files::render::{Recipe, Rendered, Unread};
use crate::files::signs::Signs;
use crate::files::tree::{Tree, digest};
use crate::model::Resource;
use crate::model::gitops::Tool;

/// The Kubernetes cluster that something goes to, as far as a repository shows it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cluster {
    /// The one to which this folder or file is applied.
    Root(PathBuf),
    /// One that a deployer names.
    Destination(String),
}

/// The same on both sides of a plan, wherever the files are.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeploymentId {
    pub cluster: Cluster,
    /// The deployer's kind, namespace and name, or else the root's path.
    pub owner: String,
}

#[derive(Debug, Clone, Default)]
pub struct Pruning {
    /// None for what is applied by hand, or from elsewhere.
    pub tool: Option<Tool>,
    /// A resource that leaves the files stays in the cluster.
    pub keeps_leavers: bool,
    /// The resources stay when the deployer itself goes.
    pub keeps_all: bool,
    /// Helm's name for it. When that changes, the old release is uninstalled first.
    pub release: Vec<(&'static str, String)>,
}

/// A folder whose files a deployment speaks for: one that it does not take is left out.
#[derive(Debug, Clone)]
pub struct Cover {
    pub folder: PathBuf,
    pub is_deep: bool,
}

pub struct Deployment {
    pub id: DeploymentId,
    /// As reports show it.
    pub name: String,
    /// The deployer's own name for it.
    pub label: Option<String>,
    /// What it renders. For something remote, the file that declares it.
    pub path: PathBuf,
    /// The file or folder, deployed by nothing here, from which it is reached.
    pub root: PathBuf,
    pub parent: Option<usize>,
    /// The Flux or Argo CD object, as its parent built it.
    pub deployer: Option<Arc<Resource>>,
    pub recipe: Recipe,
    /// For the resources that name none.
    pub namespace: Option<String>,
    pub pruning: Pruning,
    /// The files that it uses, present or not.
    pub inputs: BTreeSet<PathBuf>,
    /// The files, by name, that hold its deployer and the objects which that names.
    pub declared_in: BTreeSet<Arc<str>>,
    pub covers: Vec<Cover>,
    pub signs: Signs,
    /// What bears on the result in a way that is not modelled, by a name for it. A change is unread.
    pub unmodelled: BTreeMap<String, u64>,
    /// Its deployer has a field that is not modelled, and so may edit what is rendered.
    pub has_unknown_fields: bool,
    /// The owner and name of the repository that its deployer reads, where that is known.
    pub repository: Option<String>,
    /// The variables from Secrets that may stand in it, each with a digest of its value.
    pub sealed: BTreeMap<String, u64>,
    /// The real values may differ from those that it is rendered with.
    pub lacks_values: bool,
    /// Nothing shows that it is deployed as it stands, so only an edit of it is judged.
    pub is_a_guess: bool,
    /// The user asked for this very one, so a failure to render it is an error.
    pub is_named: bool,
    /// Its files are not where its deployer looks for them.
    pub is_missing: bool,
    pub result: OnceLock<Arc<Rendered>>,
    /// Filled in by `key`.
    pub known_key: OnceLock<u64>,
}

impl Deployment {
    pub fn new(tree: &Tree, path: &Path, recipe: Recipe) -> Self {
        let mut deployment = Self { signs: recipe.signs(tree), ..Self::unscanned(tree, path, recipe) };
        if let Recipe::Helm(chart) = &deployment.recipe
            && !chart.files.questions.is_empty()
        {
            let questions = digest(Vec::from_iter(chart.files.questions.iter().map(|(_, lines)| lines)));
            deployment.unmodelled.insert("what its templates ask the cluster".to_owned(), questions);
        }
        deployment
    }

    /// With no signs yet, for a file that is read in any case.
    pub fn unscanned(tree: &Tree, path: &Path, recipe: Recipe) -> Self {
        let key = tree.key(path);
        Self {
            id: DeploymentId { owner: key.display().to_string(), cluster: Cluster::Root(key) },
            name: String::new(),
            label: None,
            path: path.to_owned(),
            root: path.to_owned(),
            parent: None,
            deployer: None,
            namespace: None,
            pruning: Pruning::default(),
            inputs: recipe.inputs().into_iter().collect(),
            declared_in: BTreeSet::new(),
            covers: Vec::new(),
            signs: Signs::default(),
            unmodelled: BTreeMap::new(),
            has_unknown_fields: false,
            repository: None,
            sealed: BTreeMap::new(),
            lacks_values: false,
            is_a_guess: false,
            is_named: false,
            is_missing: false,
            result: OnceLock::new(),
            known_key: OnceLock::new(),
            recipe,
        }
    }

    /// Something that may hold Strimzi resources, and is made of these files in a way that is not known.
    pub fn unread(tree: &Tree, path: &Path, files: Vec<PathBuf>, reason: impl Into<String>) -> Self {
        let contents = digest(Vec::from_iter(files.iter().map(|file| tree.summary(file).digest)));
        let mut unread = Self::new(tree, path, Recipe::Unread(Unread::because(reason), contents));
        unread.inputs.extend(files);
        unread
    }

    /// Equal keys give equal results.
    pub fn key(&self, tree: &Tree) -> u64 {
        *self.known_key.get_or_init(|| {
            let context =
                (&self.namespace, &self.pruning.release, &self.unmodelled, &self.sealed, &self.repository);
            digest((self.recipe.digest(tree), context, self.lacks_values))
        })
    }

    /// The same repository can be reached over HTTPS and over SSH.
    pub fn note_repository(&mut self, address: &str) {
        let address = address.trim_end_matches('/').trim_end_matches(".git").to_lowercase();
        let mut parts: Vec<_> = address.rsplit(['/', ':', '@']).take(2).collect();
        parts.reverse();
        self.repository = Some(parts.join("/"));
    }

    pub fn note_unmodelled(&mut self, name: &str, value: &Value) {
        self.unmodelled.insert(name.to_owned(), digest(value));
    }

    pub fn note_fields_beyond(&mut self, section: &Value, prefix: &str, known: &[&str]) {
        for (name, value) in fields_beyond(section, known) {
            self.note_unmodelled(&format!("{prefix}.{name}"), value);
            self.has_unknown_fields = true;
        }
    }

    pub fn manifests(&self) -> Option<&Manifests> {
        self.result.get()?.as_ref().as_ref().ok()
    }

    /// What it has rendered beside Strimzi's resources.
    pub fn objects(&self) -> impl Iterator<Item = &Resource> {
        self.manifests().into_iter().flat_map(|manifests| &manifests.others)
    }

    pub fn why_unread(&self) -> Option<&Unread> {
        self.result.get()?.as_ref().as_ref().err()
    }

    pub fn replace_recipe(&mut self, tree: &Tree, recipe: Recipe) {
        self.signs = recipe.signs(tree);
        self.recipe = recipe;
        self.known_key = OnceLock::new();
    }

    pub fn is_rendered_from_files(&self) -> bool {
        matches!(self.recipe, Recipe::Files(_) | Recipe::Kustomize(..) | Recipe::Helm(_))
    }

    /// Whether it installs Strimzi's CRDs as resources of its own.
    pub fn has_crds(&self) -> bool {
        let is_strimzis = |address: &String| is_the_operator(address) || address.contains("strimzi-crds");
        let is_remote =
            matches!(&self.recipe, Recipe::Kustomize(build, _) if build.addresses.iter().any(is_strimzis));
        is_remote || self.objects().any(|object| object.id.name == "kafkas.kafka.strimzi.io")
    }

    pub fn is_remote_chart(&self) -> bool {
        !self.is_rendered_from_files() && !self.is_missing
    }

    /// A manifest file that nothing here deploys.
    pub fn is_loose(&self) -> bool {
        self.parent.is_none() && matches!(self.recipe, Recipe::Files(_))
    }
}
