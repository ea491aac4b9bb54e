//! What the named paths hold that could be a root, before anything is rendered.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::workshop::Workshop;
use crate::base::failure::{Failure, Result};
use crate::base::parallel::{Memo, map_all};
use crate::files::deployers::deployment::{Cluster, Cover, Deployment, Pruning};
use crate::files::deployers::helmfile;
use crate::files::input;
use crate::files::paths::{folder_of, real};
use crate::files::render::Recipe;
use crate::files::render::helm::{Chart, DESCRIPTION};
use crate::files::render::kustomize::Build;
use crate::files::render::values::{Layer, Values};
use crate::files::tree::Place;
use crate::files::walk::{KUSTOMIZATION_NAMES, Walk, is_kustomization, is_manifest, kustomization_in};
use crate::model::gitops::Tool;

/// The release name for a chart that no deployer names.
pub const RELEASE: &str = "release-name";

#[derive(Clone)]
pub struct Candidate {
    /// The file or the folder.
    pub path: PathBuf,
    /// Whatever uses this file deploys the candidate.
    pub file: PathBuf,
    pub form: Form,
    pub is_named: bool,
}

#[derive(Clone, PartialEq)]
pub enum Form {
    File,
    /// A named file that is only a patch.
    Patch,
    Kustomization,
    Helmfile,
    Chart,
    /// Of `--helm`, or of the settings file.
    GivenChart {
        name: Option<String>,
        values: Vec<PathBuf>,
        namespace: Option<String>,
    },
}

#[derive(Default)]
pub struct Found {
    /// Every file and link under the named paths that is not excluded.
    pub files: Vec<PathBuf>,
    pub candidates: Vec<Candidate>,
    /// The folders that could not be listed in full, with the reason.
    pub unlisted: Vec<(PathBuf, String)>,
}

impl Candidate {
    fn file(path: PathBuf, form: Form, is_named: bool) -> Self {
        Self { file: path.clone(), path, form, is_named }
    }

    pub fn kustomization(folder: &Path, is_named: bool) -> Self {
        let file = kustomization_in(folder).unwrap_or(folder.join(KUSTOMIZATION_NAMES[0]));
        Self { path: folder.to_owned(), file, form: Form::Kustomization, is_named }
    }

    fn chart(folder: &Path, form: Form, is_named: bool) -> Self {
        Self { path: folder.to_owned(), file: folder.join(DESCRIPTION), form, is_named }
    }

    pub fn deployment(&self, shop: &Workshop) -> Deployment {
        let tree = &shop.tree;
        let path = &self.path;
        let mut deployment = match &self.form {
            Form::File => Deployment::unscanned(tree, path, Recipe::Files(vec![path.clone()])),
            Form::Helmfile => Deployment::new(tree, path, Recipe::Unrelated),
            Form::Patch => {
                Deployment::unread(tree, path, Vec::new(), "it is a kustomize patch; name its folder with -k")
            }
            Form::Kustomization => self.overlay(shop),
            Form::Chart => Deployment { lacks_values: true, ..chart(shop, path, RELEASE, &[]) },
            Form::GivenChart { name, values, namespace } => {
                let mut given = chart(shop, path, name.as_deref().unwrap_or(RELEASE), values);
                given.lacks_values = name.is_none() && values.is_empty();
                given.namespace.clone_from(namespace);
                if let Some(name) = name {
                    given.name.clone_from(name);
                    given.id.owner.clone_from(name);
                    given.id.cluster = Cluster::Root(Path::new("environments").join(name));
                    given.pruning = Pruning { tool: Some(Tool::Helm), ..Pruning::default() };
                }
                given
            }
        };
        if self.file == self.path {
            deployment.id.cluster = Cluster::Root(tree.key(folder_of(path)));
        }
        deployment.inputs.extend([self.file.clone(), real(&self.file)]);
        deployment.is_named = self.is_named;
        deployment
    }

    fn overlay(&self, shop: &Workshop) -> Deployment {
        let build = Build::plain(&shop.tree, &self.path);
        if build.is_component && !self.is_named {
            let inputs = build.inputs.into_iter().collect();
            let reason = "it is a kustomize component that nothing here uses";
            return Deployment {
                signs: build.signs,
                ..Deployment::unread(&shop.tree, &self.path, inputs, reason)
            };
        }
        Deployment::new(&shop.tree, &self.path, Recipe::Kustomize(build.into(), None))
    }
}

pub fn chart(shop: &Workshop, folder: &Path, release: &str, values: &[PathBuf]) -> Deployment {
    let values = Values { layers: values.iter().cloned().map(Layer::File).collect(), ..Values::default() };
    let chart = Chart::new(shop.shelf.chart(&shop.tree, folder), release, values);
    Deployment::new(&shop.tree, folder, Recipe::Helm(chart))
}

/// A kustomization speaks for its own folder, and for those below it from which it lists files.
pub fn covers_of(build: &Build) -> Vec<Cover> {
    if build.problem.is_some() {
        return Vec::new();
    }
    let own: HashSet<_> = build.kustomizations.keys().map(PathBuf::as_path).collect();
    let mut folders = own.clone();
    for file in &build.resources {
        if file.ancestors().any(|above| own.contains(above)) {
            folders.insert(folder_of(file));
        }
    }
    folders.into_iter().map(|folder| Cover { folder: folder.to_owned(), is_deep: false }).collect()
}

impl Found {
    pub fn in_tree(shop: &mut Workshop) -> Result<Self> {
        let mut found = Self::default();
        let request = shop.request.clone();
        let mut named_folders = Vec::new();
        let patches = Memo::default();
        for typed in &request.files {
            let path = shop.tree.locate(typed)?;
            match shop.tree.place(&path) {
                Place::Absent if request.tolerates_absence => {}
                Place::Folder(folder) => {
                    found.walk(shop, &folder);
                    named_folders.push(folder);
                }
                _ if shop.excluded.has(&input::name(typed)) => {}
                _ => {
                    let form = if is_a_patch(shop, &path, &patches) { Form::Patch } else { Form::File };
                    found.candidates.push(Candidate::file(path, form, true));
                }
            }
        }
        for typed in &request.kustomizations {
            let folder = shop.tree.locate(typed)?;
            let folder = if let Place::Folder(target) = shop.tree.place(&folder) { target } else { folder };
            let is_absent = if shop.tree.export.is_some() {
                kustomization_in(&folder).is_none()
            } else {
                !folder.exists()
            };
            if !(is_absent && request.tolerates_absence) {
                found.candidates.push(Candidate::kustomization(&folder, true));
            }
        }
        found.add_named_chart(shop)?;
        for declared in &request.settings.environments {
            let folder = real(&shop.tree.locate(&declared.chart)?);
            let values =
                declared.values.iter().map(|file| shop.tree.locate(file)).collect::<Result<Vec<_>>>()?;
            // In a plan, the environments of both sides are tried on each.
            let is_absent = !folder.exists() || values.iter().any(|file| !file.exists());
            let is_named = named_folders.iter().any(|named| folder.starts_with(named));
            let is_excluded = shop.excluded.has(&shop.tree.name(&folder));
            if is_named && !is_excluded && !(is_absent && declared.is_borrowed) {
                let name = Some(declared.name.clone());
                let form = Form::GivenChart { name, values, namespace: declared.namespace.clone() };
                found.candidates.push(Candidate::chart(&folder, form, false));
            }
        }
        found.files.sort();
        found.files.dedup();
        found.add_unused(shop, &named_folders);
        Ok(found)
    }

    fn walk(&mut self, shop: &Workshop, folder: &Path) {
        // An export holds only what git tracks.
        let walk =
            Walk { is_recursive: shop.request.is_recursive, honours_gitignore: shop.tree.export.is_none() };
        for file in walk.files(folder) {
            match file {
                Ok(file) if shop.excluded.has(&shop.tree.name(&file)) => {}
                Ok(file) => self.files.push(file),
                Err(failure) => self.unlisted.push((folder.to_owned(), format!("the plugin {failure}"))),
            }
        }
    }

    fn add_named_chart(&mut self, shop: &mut Workshop) -> Result<()> {
        let request = shop.request.clone();
        let Some(typed) = &request.chart else { return Ok(()) };
        let folder = shop.tree.locate(typed)?;
        if !folder.exists() && request.tolerates_absence {
            return Ok(());
        }
        if !folder.join(DESCRIPTION).is_file() {
            let problem = format!("{} is not a chart, as it holds no Chart.yaml", shop.tree.name(&folder));
            let hint = "Give --helm the folder of a chart. Fetch a remote one first, with helm pull --untar.";
            return Err(Failure::new(problem).hint(hint));
        }
        let mut values = Vec::new();
        for typed in &request.values {
            let file = shop.tree.admit(typed)?;
            if file.exists() || shop.tree.export.is_none() {
                values.push(file);
            }
        }
        let folder = if let Place::Folder(target) = shop.tree.place(&folder) { target } else { folder };
        self.candidates.push(Candidate::chart(
            &folder,
            Form::GivenChart { name: None, values, namespace: None },
            true,
        ));
        Ok(())
    }

    /// Adds each kustomization, chart and manifest that no kustomization or chart uses.
    fn add_unused(&mut self, shop: &mut Workshop, named_folders: &[PathBuf]) {
        let tree = &shop.tree;
        let mut used: HashSet<PathBuf> = self.candidates.iter().map(|named| named.file.clone()).collect();
        let folders_of = |is_wanted: &dyn Fn(&Path) -> bool| -> Vec<&Path> {
            self.files.iter().filter(|file| is_wanted(file)).map(|file| folder_of(file)).collect()
        };
        let charts = map_all(&folders_of(&|file| file.ends_with(DESCRIPTION)), |folder| {
            shop.shelf.chart(tree, folder)
        });
        let builds = map_all(&folders_of(&is_kustomization), |folder| Build::plain(tree, folder));
        for chart in &charts {
            let own = chart.folder.join(DESCRIPTION);
            used.extend(chart.inputs.iter().filter(|file| **file != own).cloned());
            if chart.signs.strimzi {
                shop.shelf.strimzi_charts.insert(chart.name.clone());
            }
        }
        let by_folder: HashMap<_, _> = builds.iter().map(|build| (&build.folder, build)).collect();
        for build in &builds {
            // Of kustomizations that build on each other in a circle, the first is the outermost.
            let is_inner = |file: &&PathBuf| {
                let other = by_folder.get(&folder_of(file).to_owned()).filter(|_| is_kustomization(file));
                other.is_none_or(|other| {
                    !other.bases.contains_key(&build.folder) || build.folder < other.folder
                })
            };
            used.extend(build.inputs.iter().filter(is_inner).cloned());
        }
        for file in &self.files {
            let folder = folder_of(file);
            let is_named = is_kustomization(file) && named_folders.iter().any(|named| named == folder);
            let is_listed = || self.candidates.iter().any(|named| named.file == *file);
            if !is_manifest(file) || (used.contains(file) && (!is_named || is_listed())) {
                continue;
            }
            let candidate = if is_kustomization(file) {
                // Under -R it is one of many, and may have nothing to do with Strimzi.
                Candidate::kustomization(folder, is_named && !shop.request.is_recursive)
            } else if file.ends_with(DESCRIPTION) {
                Candidate::chart(folder, Form::Chart, false)
            } else if helmfile::is_helmfile(file) && helmfile::state_of(tree, file).is_some() {
                Candidate::file(file.clone(), Form::Helmfile, false)
            } else if helmfile::is_helmfile(file)
                || matches!(tree.place(file), Place::Absent | Place::Folder(_))
            {
                continue;
            } else {
                Candidate::file(file.clone(), Form::File, false)
            };
            self.candidates.push(candidate);
        }
    }
}

/// Whether a kustomization beside or just above the file has it as a patch.
fn is_a_patch(shop: &Workshop, file: &Path, patches: &Memo<PathBuf, Arc<HashSet<PathBuf>>>) -> bool {
    let mut folders = file.ancestors().skip(1).take(3).filter(|folder| kustomization_in(folder).is_some());
    let is_listed = folders.any(|folder| {
        let listed = || Arc::new(Build::plain(&shop.tree, folder).patch_files().cloned().collect());
        patches.get(folder.to_owned(), listed).contains(file)
    });
    is_listed && shop.tree.summary(file).signs.strimzi
}
