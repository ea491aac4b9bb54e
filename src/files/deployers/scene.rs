//! What a deployer can look up: the repository's files, and the other objects of its cluster.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::deployment::{Cluster, Deployment};
use crate::base::json::Json;
use crate::base::parallel::Memo;
use crate::files::git;
use crate::files::paths::{folder_of, shared_start, tidied};
use crate::files::render::helm::ChartFiles;
use crate::files::tree::{Place, Tree};
use crate::model::Resource;

/// The source that `flux bootstrap` makes for the repository itself.
pub const OWN_SOURCE: &str = "flux-system";

const NAMED_KINDS: [&str; 10] = [
    "ConfigMap",
    "Secret",
    "SealedSecret",
    "ExternalSecret",
    "GitRepository",
    "OCIRepository",
    "Bucket",
    "HelmRepository",
    "HelmChart",
    "ExternalArtifact",
];

struct Object {
    resource: Arc<Resource>,
    cluster: Cluster,
    root: PathBuf,
}

/// The objects that a deployer can name, as they are deployed.
#[derive(Default)]
pub struct Objects {
    by_name: HashMap<String, Vec<Object>>,
    /// Those that have deployers of their own, and so are not a folder of shared objects.
    pub busy_clusters: HashSet<Cluster>,
}

/// What is worked out once for a whole side.
#[derive(Default)]
pub struct Shelf {
    /// The namespace of the objects that name none.
    pub unspecified: String,
    /// The names of the repository's own charts that hold Strimzi resources.
    pub strimzi_charts: HashSet<String>,
    /// The names that deployers have looked for.
    wanted: Mutex<BTreeSet<String>>,
    charts: Memo<PathBuf, Arc<ChartFiles>>,
    remotes: OnceLock<Vec<String>>,
}

pub struct Scene<'a> {
    pub tree: &'a Tree,
    pub shelf: &'a Shelf,
    /// The deployment that holds the deployer.
    pub parent: &'a Deployment,
    /// Those found so far, then those of the pass before.
    pub objects: [&'a Objects; 2],
}

/// A path of a deployer's source, found in this repository.
pub struct Local {
    pub path: PathBuf,
    /// Where the source's paths start.
    pub top: PathBuf,
}

impl Objects {
    pub fn add(&mut self, resource: &Resource, holder: &Deployment) {
        if NAMED_KINDS.contains(&resource.id.kind.name()) {
            let name = resource.at("spec.target.name").as_str().unwrap_or(&resource.id.name);
            self.by_name.entry(name.to_owned()).or_default().push(Object {
                resource: resource.clone().into(),
                cluster: holder.id.cluster.clone(),
                root: holder.root.clone(),
            });
        }
    }
}

impl Shelf {
    pub fn chart(&self, tree: &Tree, folder: &Path) -> Arc<ChartFiles> {
        self.charts.get(folder.to_owned(), || ChartFiles::of(tree, folder).into())
    }

    pub fn wanted(&self) -> BTreeSet<String> {
        self.wanted.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// The last part of a repository's address, which its forks and mirrors share.
fn repository_name(address: &str) -> String {
    let address = address.trim_end_matches('/').trim_end_matches(".git");
    address.rsplit(['/', ':']).next().unwrap_or_default().to_lowercase()
}

impl Scene<'_> {
    /// The object that a deployer names: one of its own cluster, or else the nearest shared one.
    pub fn find(&self, kind: &str, namespace: &str, name: &str) -> Option<&Resource> {
        self.shelf.wanted.lock().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned());
        let unspecified = self.shelf.unspecified.as_str();
        let mut best = None;
        for object in self.objects.iter().filter_map(|objects| objects.by_name.get(name)).flatten() {
            let id = &object.resource.id;
            let is_in_namespace = id.namespace == namespace;
            let may_be_in_namespace = is_in_namespace || [namespace, &id.namespace].contains(&unspecified);
            if id.kind.name() != kind || !may_be_in_namespace || !self.can_reach(object) {
                continue;
            }
            let rank = (
                object.cluster == self.parent.id.cluster,
                object.root == self.parent.root,
                shared_start(&object.root, &self.parent.root).components().count(),
                is_in_namespace,
            );
            if best.as_ref().is_none_or(|(best_rank, _)| rank > *best_rank) {
                best = Some((rank, &*object.resource));
            }
        }
        best.map(|(_, resource)| resource)
    }

    fn can_reach(&self, object: &Object) -> bool {
        let is_busy = self.objects.iter().any(|objects| objects.busy_clusters.contains(&object.cluster));
        let is_above = self.parent.root.starts_with(folder_of(&object.root)) && !object.root.is_dir();
        object.cluster == self.parent.id.cluster || object.root == self.parent.root || !is_busy || is_above
    }

    /// Where a source's path is in this repository. `address` is None for a source that is not known.
    pub fn locate(&self, address: Option<&str>, path: &str) -> Option<Local> {
        let path = tidied(Path::new(path.trim_start_matches('/')));
        if address.is_some_and(|address| !self.may_be_this_repository(address, path == Path::new("."))) {
            return None;
        }
        self.tops().into_iter().find_map(|top| match self.tree.place(&tidied(&top.join(&path))) {
            Place::File(path) | Place::Folder(path) => Some(Local { path, top }),
            Place::Absent | Place::Outside => None,
        })
    }

    /// A deployer's paths start at the top of its repository. Where a copy of a repository lies in a
    /// folder, that is a folder above the root.
    pub fn tops(&self) -> Vec<PathBuf> {
        let root = &self.parent.root;
        let top = self.tree.top_of(root);
        let mut tops = Vec::new();
        if self.tree.is_a_copy || !self.tree.is_repository {
            tops.push(self.tree.anchor.clone());
        }
        tops.push(top.to_owned());
        tops.extend(root.ancestors().take_while(|above| above.starts_with(top)).map(Path::to_owned));
        tops
    }

    fn may_be_this_repository(&self, address: &str, is_the_top: bool) -> bool {
        let name = repository_name(address);
        let remotes = self.shelf.remotes.get_or_init(|| git::remotes(&self.tree.work_folder()));
        if remotes.iter().any(|remote| repository_name(remote) == name) || address.contains("${") {
            return true;
        }
        if let Some(own) = self.find("GitRepository", OWN_SOURCE, OWN_SOURCE) {
            let is_packed = address.starts_with("oci://") && !is_the_top;
            return is_packed || repository_name(own.at("spec.url").text()) == name;
        }
        // Every repository has a top, so that path alone does not show that this one is meant.
        let is_by_hand = self.parent.parent.is_none() && !address.starts_with("oci://");
        !is_the_top || (remotes.is_empty() && is_by_hand)
    }

    /// The file in which an object is written.
    pub fn file_of(&self, object: &Resource) -> PathBuf {
        let name = object.origin.as_ref().map(|origin| &origin.definition.file);
        let file = name.and_then(|name| self.tree.locate(Path::new(&**name)).ok());
        file.unwrap_or_else(|| self.parent.path.clone())
    }
}
