//! Kustomizations: the files that one is made of, and its result from the user's own kubectl.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use super::walk::{every_file_under, real, tidied};
use super::yaml::{Document, Marks};
use super::{input, process};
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
    /// Every file that it may read: these, the kustomizations, and those of generators and transformers.
    pub inputs: BTreeSet<PathBuf>,
    /// It names a file outside a kustomization's own folder, which Flux allows and kubectl does not.
    pub reads_above: bool,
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
        self.inputs.insert(file.clone());
        let Document { value, marks, .. } = input::read(&file).ok()?.pop()?;
        self.add_fields(&value, &marks, &file, folder, seen);
        Some(value["kind"] == "Component")
    }

    /// The fields of a kustomization, which a deployer's file can have too. Their paths start at `folder`.
    pub fn add_fields(
        &mut self,
        value: &Value,
        marks: &Marks,
        file: &Path,
        folder: &Path,
        seen: &mut HashSet<PathBuf>,
    ) {
        self.prefixes.extend(value["namePrefix"].as_str().map(str::to_owned));
        self.suffixes.extend(value["nameSuffix"].as_str().map(str::to_owned));
        self.has_remote_parts |= !value["helmCharts"].is_blank();
        for entry in ["resources", "bases", "components"].iter().flat_map(|list| value[list].items()) {
            let path = tidied(&folder.join(entry.text()));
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
            let list_marks = marks.child(PathHash::of_key(list));
            for (index, entry) in value[list].items().iter().enumerate() {
                let marks =
                    list_marks.and_then(|list| list.children.get(index)).map_or(marks, |(_, marks)| marks);
                let path = entry["path"].as_str().or(entry.as_str().filter(|text| !text.contains('\n')));
                self.patches.push(PatchSource {
                    listed_in: file.to_owned(),
                    position: marks.child(PathHash::of_key("patch")).unwrap_or(marks).position,
                    file: path.map(|path| tidied(&folder.join(path))),
                    inline: entry["patch"].as_str().unwrap_or(entry.text()).to_owned(),
                    target: entry["target"].clone(),
                });
            }
        }
        self.add_named_files(value, folder);
        for entry in ["transformers", "generators", "validators"].iter().flat_map(|list| value[list].items())
        {
            let path = tidied(&folder.join(entry.text()));
            let mut inner = Self::default();
            inner.add(&path, seen);
            let files = inner.resources.iter().chain([&path]).filter(|file| file.is_file());
            let from_files = files.flat_map(|file| input::read(file).unwrap_or_default());
            for config in from_files.chain(input::parse("", entry.text()).unwrap_or_default()) {
                self.add_named_files(&config.value, folder);
            }
            self.reads_above |= inner.reads_above;
            self.has_remote_parts |= inner.has_remote_parts;
            self.inputs.extend(inner.inputs);
        }
    }

    /// Many fields can name a file, so any text that does is taken to.
    fn add_named_files(&mut self, value: &Value, folder: &Path) {
        let texts = value.paths_where(&Value::is_string);
        for text in texts.iter().map(|path| path.find(value).text()).filter(|text| !text.contains('\n')) {
            // A generator's file can be written as key=path.
            for name in [text, text.split_once('=').map_or("", |(_, path)| path)] {
                let path = tidied(&folder.join(name));
                if !name.is_empty() && path.is_file() {
                    self.reads_above |= !real(&path).starts_with(real(folder));
                    self.inputs.insert(path);
                }
            }
        }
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

/// Only for a kustomization whose inputs are all known to lie within the repository.
pub const MAY_READ_ABOVE: &[&str] = &["--load-restrictor", "LoadRestrictionsNone"];

pub fn render(folder: &Path, options: &[&str], deadline: Duration) -> Result<Vec<u8>, String> {
    let mut command = Command::new("kubectl");
    // An absolute path is never taken for a flag or for a remote address.
    command.arg("kustomize").arg(real(folder)).args(options).env("GIT_TERMINAL_PROMPT", "0");
    process::run(&mut command, deadline).map_err(|errors| {
        let lines: Vec<_> = errors.lines().filter(|line| !line.starts_with("# Warning")).collect();
        without_quoted_objects(lines.join(" ").trim_start_matches("error: "))
    })
}
