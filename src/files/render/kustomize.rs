//! Kustomizations: the files that one is made of, and its result from the user's own kubectl.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use super::process;
use super::sandbox::{Content, Sandbox};
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::secrets::without_quoted_objects;
use crate::files::input;
use crate::files::paths::{file_name, folder_of, real, relative_to, tidied};
use crate::files::signs::{Signs, sounds_like_kafka, words};
use crate::files::tree::{Place, Tree, digest};
use crate::files::walk::{KUSTOMIZATION_NAMES, kustomization_in};
use crate::model::install::OPERATOR_CHART;
use crate::model::origin::{Location, Origin};

const RESOURCE_LISTS: [&str; 3] = ["resources", "bases", "components"];
const PLUGIN_LISTS: [&str; 3] = ["generators", "transformers", "validators"];
const PATCH_LISTS: [&str; 3] = ["patchesStrategicMerge", "patches", "patchesJson6902"];

pub struct PatchSource {
    /// The place where a kustomization or a deployer lists it.
    pub listed_at: Location,
    /// None for one that is written inline.
    pub file: Option<PathBuf>,
    pub inline: String,
    pub target: Value,
}

/// What Flux or Argo CD writes into the folder's own kustomization.
#[derive(Default)]
pub struct Edits {
    /// Each replaces the field of its name, unless it is blank.
    pub fields: Vec<(&'static str, Value)>,
    pub labels: Value,
    pub annotations: Value,
    pub images: Vec<Value>,
    pub components: Vec<Value>,
    pub patches: Vec<(Value, Location)>,
    /// What the kustomization lists, where the folder has none.
    pub generated: Option<Vec<PathBuf>>,
}

/// Everything that a kustomization draws on, through all of its bases and components.
#[derive(Default)]
pub struct Build {
    pub folder: PathBuf,
    pub is_component: bool,
    /// The folder of each kustomization in it, with those that it builds on.
    pub bases: BTreeMap<PathBuf, Vec<PathBuf>>,
    pub resources: Vec<PathBuf>,
    /// In the order in which they apply.
    pub patches: Vec<PatchSource>,
    pub prefixes: Vec<String>,
    pub suffixes: Vec<String>,
    /// Every file and link that it names, present or not.
    pub inputs: BTreeSet<PathBuf>,
    pub addresses: Vec<String>,
    /// The entries of `helmCharts`, each with the folder that lists it.
    pub charts: Vec<(PathBuf, Value)>,
    pub signs: Signs,
    /// Why it cannot be rendered, where that shows beforehand.
    pub problem: Option<String>,
    /// As kustomize gets them, so that it can follow only the paths that were checked.
    pub kustomizations: BTreeMap<PathBuf, Value>,
    copies: Sandbox,
}

struct Scan<'a> {
    tree: &'a Tree,
    /// The files that the deployer never sees.
    is_hidden: &'a dyn Fn(&Path) -> bool,
    build: Build,
}

impl Edits {
    fn apply(&self, kustomization: &mut Value, folder: &Path) {
        for (name, value) in self.fields.iter().filter(|(_, value)| !value.is_blank()) {
            kustomization[name] = value.clone();
        }
        if !self.annotations.is_blank() {
            json_patch::merge(&mut kustomization["commonAnnotations"], &self.annotations);
        }
        let mut append = |list: &str, item: Value| match kustomization[list].as_array_mut() {
            Some(items) => items.push(item),
            None => kustomization[list] = json!([item]),
        };
        if !self.labels.is_blank() {
            append("labels", json!({"pairs": self.labels}));
        }
        for file in self.generated.iter().flatten() {
            append("resources", json!(relative_to(folder, file).to_string_lossy()));
        }
        for image in &self.images {
            append("images", image.clone());
        }
        for component in &self.components {
            append("components", component.clone());
        }
        for (patch, _) in &self.patches {
            append("patches", patch.clone());
        }
    }
}

fn is_address(entry: &str) -> bool {
    let (start, rest) = entry.split_once('/').unwrap_or((entry, ""));
    let starts_with_a_host = start.trim_matches('.').contains('.') && rest.contains('/');
    entry.contains("://") || entry.starts_with("git@") || starts_with_a_host
}

pub fn is_the_operator(address: &str) -> bool {
    let is_strimzis = address.contains(OPERATOR_CHART) || address.contains("strimzi.io/install");
    is_strimzis && !address.contains("examples") && !address.contains("-crds")
}

fn may_hold_resources(address: &str) -> bool {
    sounds_like_kafka(&address.replace(OPERATOR_CHART, "strimzi")) && !is_the_operator(address)
}

impl Scan<'_> {
    fn refuse(&mut self, problem: String) {
        self.build.problem.get_or_insert(problem);
    }

    fn place(&self, path: &Path) -> Place {
        if (self.is_hidden)(path) { Place::Absent } else { self.tree.place(path) }
    }

    fn add(&mut self, folder: &Path, edits: &Edits) {
        if self.build.bases.contains_key(folder) {
            return;
        }
        self.build.bases.insert(folder.to_owned(), Vec::new());
        let Some((mut value, origin)) = self.read(folder, edits) else { return };
        let own_patches = value["patches"].items().len();
        edits.apply(&mut value, folder);
        self.build.signs.add(Signs::of(&value.to_string()));
        self.build.prefixes.extend(value["namePrefix"].as_str().map(str::to_owned));
        self.build.suffixes.extend(value["nameSuffix"].as_str().map(str::to_owned));
        self.take_charts(&mut value, folder);

        let mut lists = Vec::new();
        for list in RESOURCE_LISTS.into_iter().chain(PLUGIN_LISTS) {
            let entries = value[list].take();
            let checked: Vec<_> =
                entries.items().iter().map(|entry| self.add_entry(entry.text(), list, folder)).collect();
            if !entries.is_null() && !entries.is_array() {
                self.refuse(format!("{list} is not a list in {}", origin.definition.file));
            }
            lists.push((list, checked));
        }
        for list in PATCH_LISTS {
            for (index, entry) in value[list].items().iter().enumerate() {
                let deployers = index.checked_sub(own_patches).filter(|_| list == "patches");
                let listed_at = match deployers.and_then(|index| edits.patches.get(index)) {
                    Some((_, place)) => place.clone(),
                    None => origin.locate(&FieldPath::dotted(list).index(index).key("patch")),
                };
                self.add_patch(entry, listed_at, folder);
            }
        }
        self.add_named_files(&mut value, folder);
        for (list, entries) in lists {
            value[list] = json!(entries);
        }
        self.build.kustomizations.insert(folder.to_owned(), value);
    }

    fn read(&mut self, folder: &Path, edits: &Edits) -> Option<(Value, Origin)> {
        if edits.generated.is_some() {
            return Some((json!({}), Origin::whole_file(&self.tree.name(folder))));
        }
        let Some(file) = kustomization_in(folder).filter(|file| !(self.is_hidden)(file)) else {
            self.build.inputs.insert(folder.join(KUSTOMIZATION_NAMES[0]));
            self.build.signs.add(self.tree.signs_under(folder));
            self.refuse(format!("{} holds no kustomization.yaml", self.tree.name(folder)));
            return None;
        };
        self.build.inputs.extend([real(&file), file.clone()]);
        let name = self.tree.name(&file);
        let problem = match self.tree.documents(&file).map(|mut documents| documents.pop()) {
            Err(failure) => failure.message,
            Ok(Some(document)) if !document.duplicates.is_empty() => {
                format!("{name} sets {} twice", document.duplicates[0].path)
            }
            Ok(Some(document)) if document.value.is_object() => {
                let origin = Origin::of(document.marks.positions(&name.into()));
                return Some((with_plain_keys(document.value), origin));
            }
            Ok(_) => format!("{name} is empty, or is not a map"),
        };
        self.refuse(problem);
        // Whatever it might name shows whether it could reach Strimzi.
        for word in words(&self.tree.text(&file)) {
            if matches!(self.place(&folder.join(word)), Place::File(_) | Place::Folder(_)) {
                self.add_entry(word, "resources", folder);
            }
        }
        None
    }

    /// kustomize would download them, so they are rendered apart or not at all.
    fn take_charts(&mut self, value: &mut Value, folder: &Path) {
        for chart in value["helmCharts"].take().items() {
            let mut chart = chart.clone();
            if !chart.is_object() {
                continue;
            }
            chart["chartHome"] = value.at("helmGlobals.chartHome").clone();
            if value["namespace"].is_string() {
                chart["namespace"] = value["namespace"].clone();
            }
            self.build.charts.push((folder.to_owned(), chart));
        }
    }

    /// Returns the entry as the sandbox needs it.
    fn add_entry(&mut self, entry: &str, list: &str, folder: &Path) -> String {
        let is_plugin = PLUGIN_LISTS.contains(&list);
        if is_plugin && entry.contains("apiVersion") {
            for mut config in input::parse("", entry).unwrap_or_default() {
                self.add_named_files(&mut config.value, folder);
            }
            return entry.to_owned();
        }
        let path = tidied(&folder.join(entry));
        let first_resource = self.build.resources.len();
        let spelling = match self.place(&path) {
            Place::File(_) => {
                self.build.resources.push(path.clone());
                self.add_file(&path, folder)
            }
            Place::Folder(base) => {
                self.build.inputs.insert(path);
                self.add(&base, &Edits::default());
                self.build.bases.entry(folder.to_owned()).or_default().push(base.clone());
                // The dot keeps a folder from being taken for an address.
                format!("./{}", relative_to(folder, &base).display())
            }
            Place::Absent if is_address(entry) && !entry.to_lowercase().contains("file:") => {
                self.build.addresses.push(entry.to_owned());
                entry.to_owned()
            }
            Place::Absent => {
                self.refuse(format!("it lists {}, which does not exist", self.tree.name(&path)));
                self.build.inputs.insert(path);
                String::new()
            }
            Place::Outside => {
                self.refuse(self.tree.leads_out(&path));
                self.build.signs.strimzi = true;
                self.build.inputs.insert(path);
                String::new()
            }
        };
        if is_plugin {
            for file in self.build.resources.split_off(first_resource) {
                for mut config in self.tree.documents(&file).unwrap_or_default() {
                    self.add_named_files(&mut config.value, folder);
                }
            }
        }
        spelling
    }

    /// Flux lets a kustomization read above its folder. Such a file is copied into the folder, so
    /// that kustomize's own limit on what it loads can stay on.
    fn add_file(&mut self, file: &Path, folder: &Path) -> String {
        self.build.inputs.extend([real(file), file.to_owned()]);
        let mut spelling = relative_to(folder, file);
        if !file.starts_with(folder) {
            let above = format!(".above-{:x}", digest(folder_of(&spelling)));
            spelling = Path::new(&above).join(file_name(file));
        }
        self.build.copies.0.insert(folder.join(&spelling), Content::CopyOf(file.to_owned()));
        spelling.display().to_string()
    }

    fn add_patch(&mut self, entry: &Value, listed_at: Location, folder: &Path) {
        let path = entry["path"].as_str().or(entry.as_str().filter(|text| !text.contains('\n')));
        let file = path.map(|path| tidied(&folder.join(path)));
        self.build.inputs.extend(file.clone());
        self.build.patches.push(PatchSource {
            listed_at,
            file,
            inline: entry["patch"].as_str().unwrap_or(entry.text()).to_owned(),
            target: entry["target"].clone(),
        });
    }

    /// Many fields can name a file, so any text that does is taken to.
    fn add_named_files(&mut self, value: &mut Value, folder: &Path) {
        for field in value.paths_where(&|value| !value.text().is_empty() && !value.text().contains('\n')) {
            let text = field.find(value).text().to_owned();
            // A generator's file can be written as key=path.
            let name = match field.last_key() {
                "literals" => continue,
                "files" => text.split_once('=').map_or(text.as_str(), |(_, name)| name),
                _ => &text,
            };
            let path = tidied(&folder.join(name));
            match self.place(&path) {
                Place::File(_) if path.starts_with(folder) => drop(self.add_file(&path, folder)),
                Place::File(_) => {
                    let moved = text.replace(name, &self.add_file(&path, folder));
                    if let Some(slot) = value.pointer_mut(&field.pointer()) {
                        *slot = moved.into();
                    }
                }
                Place::Outside if path.is_file() && !name.starts_with('/') => {
                    self.refuse(self.tree.leads_out(&path));
                    self.build.inputs.insert(path);
                }
                _ => {}
            }
        }
    }
}

/// kustomize takes its fields in any letter case.
fn with_plain_keys(mut kustomization: Value) -> Value {
    let Some(fields) = kustomization.as_object_mut() else { return kustomization };
    for (key, value) in std::mem::take(fields) {
        let mut known = RESOURCE_LISTS.iter().chain(&PLUGIN_LISTS).chain(&PATCH_LISTS).chain(&["helmCharts"]);
        let plain = known.find(|name| name.to_uppercase() == key.to_uppercase());
        fields.insert(plain.map_or(key, |name| name.to_string()), value);
    }
    kustomization
}

impl Build {
    pub fn plain(tree: &Tree, folder: &Path) -> Self {
        Self::of(tree, folder, &Edits::default(), &|_| false)
    }

    pub fn of(tree: &Tree, folder: &Path, edits: &Edits, is_hidden: &dyn Fn(&Path) -> bool) -> Self {
        let mut scan = Scan { tree, is_hidden, build: Self { folder: folder.to_owned(), ..Self::default() } };
        scan.add(folder, edits);
        let mut build = scan.build;
        build.is_component = build.kustomizations.get(folder).is_some_and(|own| own["kind"] == "Component");
        build.signs.add(tree.signs(&build.inputs));
        build.signs.strimzi |= build.addresses.iter().any(|address| may_hold_resources(address));
        if !build.addresses.is_empty() || !build.charts.is_empty() {
            build.drop_unrelated_patches(tree);
        }
        build
    }

    /// Such a patch fails when the remote part that it is for is left out.
    fn drop_unrelated_patches(&mut self, tree: &Tree) {
        for (folder, kustomization) in &mut self.kustomizations {
            let matters = |entry: &Value| {
                let inline = entry["patch"].as_str().unwrap_or(entry.text());
                let file = tidied(&folder.join(entry["path"].as_str().unwrap_or(inline)));
                let text = if tree.is_file(&file) { tree.text(&file) } else { inline.to_owned() };
                let signs = Signs::of(&text);
                signs.strimzi || signs.deployers || text.is_empty() || !entry["target"].is_null()
            };
            for list in ["patches", "patchesStrategicMerge"] {
                if let Some(entries) = kustomization[list].as_array_mut() {
                    entries.retain(matters);
                }
            }
        }
    }

    /// The remote parts that are worth fetching. A kustomization that the user names gets them all.
    pub fn needed_addresses(&self, is_named: bool) -> Vec<&String> {
        let is_patched = self.patches.iter().any(|patch| patch.target["kind"].text().starts_with("Kafka"));
        let is_needed = |address: &&String| {
            may_hold_resources(address) || (!is_the_operator(address) && (is_named || is_patched))
        };
        self.addresses.iter().filter(is_needed).collect()
    }

    pub fn has_unfetched_parts(&self, is_named: bool) -> bool {
        let needed = self.needed_addresses(is_named);
        self.addresses.iter().any(|address| !needed.contains(&address) && !is_the_operator(address))
    }

    pub fn patch_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.patches.iter().filter_map(|patch| patch.file.as_ref())
    }

    /// Of the remote parts, only those in `fetched` stay.
    pub fn sandbox(&self, fetched: &[&String]) -> Sandbox {
        let mut sandbox = self.copies.clone();
        for (folder, value) in &self.kustomizations {
            let mut value = value.clone();
            for list in RESOURCE_LISTS.into_iter().chain(PLUGIN_LISTS) {
                let is_left_out = |entry: &Value| {
                    self.addresses.iter().any(|address| entry == address && !fetched.contains(&address))
                };
                if let Some(entries) = value[list].as_array_mut() {
                    entries.retain(|entry| !is_left_out(entry));
                }
            }
            if let Some(fields) = value.as_object_mut() {
                fields.retain(|name, field| name == "resources" || !field.is_blank());
            }
            sandbox.0.retain(|file, _| {
                file.parent() != Some(folder) || !KUSTOMIZATION_NAMES.contains(&file_name(file))
            });
            sandbox.0.insert(folder.join(KUSTOMIZATION_NAMES[0]), Content::Text(value.to_string()));
        }
        sandbox
    }
}

pub fn run(folder: &Path, deadline: Duration) -> Result<Vec<u8>, String> {
    let mut command = Command::new("kubectl");
    // An absolute path is never taken for a flag or for a remote address.
    command.arg("kustomize").arg(real(folder)).env("GIT_TERMINAL_PROMPT", "0");
    process::run(&mut command, deadline).map_err(|errors| {
        let lines: Vec<_> = errors.lines().filter(|line| !line.starts_with("# Warning")).collect();
        without_quoted_objects(lines.join(" ").trim_start_matches("error: "))
    })
}
