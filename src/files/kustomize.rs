//! Kustomizations: the files that one is made of, and its result from the user's own kubectl.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::input;
use super::walk::{every_file_under, real, tidied};
use super::yaml::Document;
use crate::base::json::Json;
use crate::base::secrets::without_quoted_objects;
use crate::model::origin::{PathHash, Position};

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn is_kustomization(file: &Path) -> bool {
    file.file_name().is_some_and(|name| FILE_NAMES.iter().any(|known| name == *known))
}

pub fn kustomization_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

pub struct PatchSource {
    /// The kustomization that lists it, and the place there.
    pub listed_in: PathBuf,
    pub position: Position,
    /// None for one that is written inline.
    pub file: Option<PathBuf>,
    pub inline: String,
    pub target: Value,
}

/// Everything that a kustomization draws on, through all of its bases and components.
#[derive(Default)]
pub struct Sources {
    pub is_component: bool,
    pub has_remote_parts: bool,
    /// The folders of the other kustomizations.
    pub bases: Vec<PathBuf>,
    pub resources: Vec<PathBuf>,
    /// In the order in which they apply.
    pub patches: Vec<PatchSource>,
    pub prefixes: Vec<String>,
    pub suffixes: Vec<String>,
}

impl Sources {
    /// What cannot be read is left out: rendering will say what is wrong.
    pub fn of(folder: &Path) -> Self {
        let mut sources = Self::default();
        sources.is_component = sources.add(folder, &mut HashSet::new()) == Some(true);
        sources
    }

    /// Returns whether it is a component.
    fn add(&mut self, folder: &Path, seen: &mut HashSet<PathBuf>) -> Option<bool> {
        let file = kustomization_in(folder).filter(|file| seen.insert(real(file)))?;
        let Document { value, marks, .. } = input::read(&file).ok()?.pop()?;
        self.prefixes.extend(value["namePrefix"].as_str().map(str::to_owned));
        self.suffixes.extend(value["nameSuffix"].as_str().map(str::to_owned));
        self.has_remote_parts |= !value["helmCharts"].is_blank();
        for path in ["resources", "bases", "components"]
            .iter()
            .flat_map(|list| value[list].items())
            .map(|entry| tidied(&folder.join(entry.text())))
        {
            if path.is_dir() {
                self.add(&path, seen);
                self.bases.push(path);
            } else if path.is_file() {
                self.resources.push(path);
            } else {
                self.has_remote_parts = true;
            }
        }
        for list in ["patchesStrategicMerge", "patches", "patchesJson6902"] {
            let entries = marks.child(PathHash::of_key(list)).into_iter().flat_map(|marks| &marks.children);
            for (entry, (_, marks)) in value[list].items().iter().zip(entries) {
                let path = entry["path"].as_str().or(entry.as_str().filter(|text| !text.contains('\n')));
                self.patches.push(PatchSource {
                    listed_in: file.clone(),
                    position: marks.child(PathHash::of_key("patch")).unwrap_or(marks).position,
                    file: path.map(|path| tidied(&folder.join(path))),
                    inline: entry["patch"].as_str().unwrap_or(entry.text()).to_owned(),
                    target: entry["target"].clone(),
                });
            }
        }
        Some(value["kind"] == "Component")
    }

    pub fn patch_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.patches.iter().filter_map(|patch| patch.file.as_ref())
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.resources.iter().chain(self.patch_files())
    }
}

/// Tells whether a file is a patch of a kustomization beside or just above it.
#[derive(Default)]
pub struct PatchFinder {
    by_folder: HashMap<PathBuf, HashSet<PathBuf>>,
}

impl PatchFinder {
    pub fn is_patch(&mut self, file: &Path) -> bool {
        let patches_in =
            |folder: &PathBuf| Sources::of(folder).patch_files().map(|patch| real(patch)).collect();
        let mut folders = file.ancestors().skip(1).take(3);
        folders.any(|folder| {
            self.by_folder.entry(tidied(folder)).or_insert_with_key(patches_in).contains(&real(file))
        })
    }
}

/// Every kustomization at or below a folder, whether git ignores it or not.
pub fn all_under(folder: &Path) -> Vec<PathBuf> {
    let files = every_file_under(folder).filter(|file| is_kustomization(file));
    files.filter_map(|file| file.parent().map(real)).collect()
}

pub fn render(folder: &Path) -> Result<Vec<u8>, String> {
    // An absolute path is never taken for a flag or for a remote address.
    let output = Command::new("kubectl")
        .arg("kustomize")
        .arg(real(folder))
        .env("GIT_TERMINAL_PROMPT", "0")
        .stdin(Stdio::null())
        .output();
    let output = output.map_err(|error| format!("kubectl did not start: {error}"))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    let errors: Vec<_> = errors.lines().filter(|line| !line.starts_with("# Warning")).collect();
    Err(without_quoted_objects(errors.join(" ").trim_start_matches("error: ")))
}
