//! One thing that gets deployed, and what it takes to render it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Declaration;
use super::helm::Chart;
use crate::base::json::Json;
use crate::files::input;
use crate::files::kustomize::{Sources, kustomization_in};
use crate::files::manifests::holds_strimzi;
use crate::files::walk::{every_file_under, is_manifest, real, tidied};
use crate::files::yaml::Marks;

pub struct Environment {
    pub folder: PathBuf,
    /// The deployer's own name for it.
    pub label: Option<String>,
    /// The name that the settings file gives it, which then stands alone.
    pub given_name: Option<String>,
    pub declared_in: Option<PathBuf>,
    /// For the resources that name none.
    pub namespace: Option<String>,
    /// The user asked for this very one, so a failure to render it is an error.
    pub is_named: bool,
    pub recipe: Recipe,
}

pub enum Recipe {
    Kustomize(Box<Overlay>),
    Helm(Chart),
}

/// A folder, with what a deployer adds to it.
pub struct Overlay {
    /// Empty for a kustomization that stands as it is. Otherwise the fields of one that wraps it.
    pub wrapper: Value,
    pub sources: Sources,
    /// None where nothing is substituted.
    pub variables: Option<BTreeMap<String, String>>,
}

/// Something that may hold Strimzi resources, and could not be turned into them.
#[derive(Debug, Clone)]
pub struct Unread {
    pub path: PathBuf,
    pub reason: String,
    /// A shell command that would help.
    pub command: Option<String>,
    /// Of everything that goes into it. None when that cannot be known.
    pub fingerprint: Option<u64>,
}

impl Unread {
    pub fn of_file(file: &Path, reason: impl Into<String>) -> Self {
        Self {
            path: tidied(file),
            reason: reason.into(),
            command: None,
            fingerprint: Some(fingerprint([file], "")),
        }
    }

    pub fn of_declaration(declaration: &Declaration, reason: String) -> Self {
        let fingerprint = Some(fingerprint([], &declaration.body.to_string()));
        Self { path: tidied(&declaration.file), reason, command: None, fingerprint }
    }
}

/// The same for two copies of the same files, wherever each copy lies.
pub fn fingerprint<'a>(files: impl IntoIterator<Item = &'a Path>, options: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    options.hash(&mut hasher);
    for file in files {
        (file.file_name(), input::read_bytes(file).ok()).hash(&mut hasher);
    }
    hasher.finish()
}

impl Overlay {
    pub fn plain(folder: &Path) -> Self {
        Self { wrapper: Value::Null, sources: Sources::of(folder), variables: None }
    }

    /// `fields` are those of a kustomization. A folder that has none stands for its files, which
    /// `is_included` picks by their path within it.
    pub fn wrapped(
        folder: &Path,
        mut fields: Value,
        declaration: &Declaration,
        marks: &Marks,
        is_included: &dyn Fn(&Path) -> bool,
    ) -> Self {
        let mut resources = BTreeSet::new();
        if kustomization_in(folder).is_some() {
            resources.insert(PathBuf::from("."));
        } else {
            for file in every_file_under(folder).filter(|file| is_manifest(file)) {
                let within = file.strip_prefix(folder).unwrap_or(&file);
                let has_kustomization = |inner: &&Path| kustomization_in(&folder.join(inner)).is_some();
                let entry = within.ancestors().skip(1).filter(has_kustomization).last().unwrap_or(within);
                if is_included(within) && (entry != within || has_resources(&file)) {
                    resources.insert(entry.to_owned());
                }
            }
        }
        fields["resources"] = json!(resources);
        if let Some(fields) = fields.as_object_mut() {
            fields.retain(|_, value| !value.is_blank());
        }
        let mut sources = Sources::default();
        sources.add_fields(&fields, marks, &declaration.file, folder, &mut HashSet::new());
        Self { wrapper: fields, sources, variables: None }
    }
}

/// Values files and the like lie among manifests, and kustomize would fail on them.
fn has_resources(file: &Path) -> bool {
    input::read_bytes(file).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains("apiVersion"))
}

impl Environment {
    pub fn new(folder: &Path, recipe: Recipe) -> Self {
        Self {
            folder: tidied(folder),
            label: None,
            given_name: None,
            declared_in: None,
            namespace: None,
            is_named: false,
            recipe,
        }
    }

    pub fn declared(
        folder: &Path,
        recipe: Recipe,
        declaration: &Declaration,
        namespace: Option<&str>,
    ) -> Self {
        Self {
            label: Some(declaration.name().to_owned()),
            declared_in: Some(declaration.file.clone()),
            namespace: namespace.map(str::to_owned),
            ..Self::new(folder, recipe)
        }
    }

    pub fn sources(&self) -> Option<&Sources> {
        match &self.recipe {
            Recipe::Kustomize(overlay) => Some(&overlay.sources),
            Recipe::Helm(_) => None,
        }
    }

    /// The folders of the kustomizations that it builds on, under their real names.
    pub fn bases(&self) -> impl Iterator<Item = PathBuf> {
        self.sources().into_iter().flat_map(|sources| &sources.bases).map(|base| real(base))
    }

    pub fn inputs(&self) -> Vec<&Path> {
        match &self.recipe {
            Recipe::Kustomize(overlay) => overlay.sources.inputs.iter().map(PathBuf::as_path).collect(),
            Recipe::Helm(chart) => {
                chart.files.iter().chain(&chart.value_files).map(PathBuf::as_path).collect()
            }
        }
    }

    pub fn may_hold_strimzi(&self) -> bool {
        match &self.recipe {
            Recipe::Kustomize(overlay) => overlay.sources.files().any(|file| holds_strimzi(file)),
            Recipe::Helm(chart) => chart.may_hold_strimzi(&self.folder),
        }
    }

    pub fn fingerprint(&self) -> u64 {
        let options = match &self.recipe {
            Recipe::Kustomize(overlay) => format!("{} {:?}", overlay.wrapper, overlay.variables),
            Recipe::Helm(chart) => {
                format!("{} {:?} {:?}", chart.release, chart.inline_values, chart.parameters)
            }
        };
        fingerprint(
            self.inputs(),
            &format!("{:?} {:?} {:?} {options}", self.given_name, self.label, self.namespace),
        )
    }
}
