//! Composes a repository from a seed, and makes one edit to it.
//!
//! A repository is composed twice from the same seed. The first time, each part offers the edits that it
//! can make. The second time, one of them is made. So no random choice may depend on an edit.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::parts::{Contents, Folder, Form, MARKS, Tool, Variable};

const UNRELATED: &str = "add the unrelated";

pub type Files = BTreeMap<String, String>;

pub struct Case {
    pub old: Layout,
    pub new: Layout,
    pub edit: Edit,
}

#[derive(Clone, PartialEq)]
pub struct Edit {
    action: &'static str,
    place: String,
}

pub struct Layout {
    pub files: Files,
    /// The folder from which each cluster starts.
    pub clusters: Vec<String>,
    /// Folders that count as applied by hand, each to its own cluster, unless a deployer names them.
    pub by_hand: Vec<String>,
    pub random: fastrand::Rng,
    tools: Vec<Tool>,
    offered: Vec<Edit>,
    chosen: Option<Edit>,
}

/// One Kafka, with a folder for each stage.
struct App {
    name: &'static str,
    tool: Tool,
    folders: Vec<Folder>,
}

impl Case {
    pub fn generate(seed: u64) -> Self {
        let mut old = Layout::compose(seed, None);

        // The action is drawn first, or the many places for a comment would crowd out the rest.
        let distinct: BTreeSet<_> = old.offered.iter().map(|edit| edit.action).collect();
        let mut actions = Vec::new();
        for action in distinct {
            // Overriding layers and removals are where a verdict most easily goes wrong.
            let weight = match action {
                "shrink" => 8,
                "unlist" | "delete" => 3,
                _ => 1,
            };
            actions.extend(vec![action; weight]);
        }
        let offered = std::mem::take(&mut old.offered);
        loop {
            let action = old.pick(&actions);
            let edits: Vec<_> = offered.iter().filter(|edit| edit.action == action).collect();
            let edit = old.pick(&edits).clone();
            let new = Layout::compose(seed, Some(edit.clone()));
            // An edit can leave no trace, as when a chart puts its own placeholder in that field.
            if new.files != old.files {
                return Self { old, new, edit };
            }
        }
    }

    /// The plugin need not imitate every tool, but an unrelated change passes beside any of them.
    pub fn may_be_incomplete(&self) -> bool {
        let is_optional = |tool: &Tool| matches!(tool, Tool::ApplicationSet | Tool::Helmfile);
        self.old.tools.iter().any(is_optional) && self.edit.action != UNRELATED
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.action, self.place)
    }
}

impl Layout {
    fn compose(seed: u64, chosen: Option<Edit>) -> Self {
        let mut layout = Self {
            files: Files::new(),
            clusters: Vec::new(),
            by_hand: Vec::new(),
            random: fastrand::Rng::with_seed(seed),
            tools: Vec::new(),
            offered: Vec::new(),
            chosen,
        };
        let clusters: &[&str] = if layout.random.bool() { &["prod"] } else { &["prod", "staging"] };
        let mut apps = vec![layout.app("events", clusters)];
        if layout.one_in(4) {
            apps.push(layout.app("audit", clusters));
        }
        for (index, cluster) in clusters.iter().enumerate() {
            layout.cluster(cluster, index, &apps);
        }
        if layout.edits(UNRELATED, "docs/notes.md") {
            layout.files.insert("docs/notes.md".to_owned(), "# Notes\n".to_owned());
        }
        layout
    }

    fn app(&mut self, name: &'static str, clusters: &[&str]) -> App {
        let form =
            self.pick(&[Form::Plain, Form::Listed, Form::Overlay, Form::Overlay, Form::Chart, Form::Chart]);
        let rare = if form == Form::Chart { Tool::Helmfile } else { Tool::ApplicationSet };
        let tool = if self.one_in(4) {
            self.pick(&[Tool::Hand, rare])
        } else {
            self.pick(&[Tool::Flux, Tool::Argo])
        };
        self.tools.push(tool);
        let variable = self.variable(tool, form);
        // With one cluster the second stage is a spare, in which nothing would fill a variable in.
        let may_have_two = clusters.len() == 2 || variable == Variable::None;
        let has_two = may_have_two && form != Form::Chart && !self.one_in(4);
        let stages: &[&str] = if has_two { &["prod", "staging"] } else { &["prod"] };

        // Nothing says which marks would be obeyed in a folder that is applied by hand.
        let is_all_deployed = tool != Tool::Hand && stages.len() <= clusters.len();
        let mark = if is_all_deployed && self.random.bool() { Some(self.pick(&MARKS)) } else { None };

        let root = format!("apps/{name}");
        let mut folders = Vec::new();
        let mut are_independent = has_two;
        if form == Form::Overlay {
            let path = format!("{root}/base");
            let contents = self.kafka(name, &path, mark);
            let base = self.folder(&path, Form::Listed, contents, variable);
            let is_stacked = has_two && self.one_in(3);
            are_independent = has_two && !is_stacked;
            for stage in stages {
                let below = if is_stacked && *stage == "prod" { "staging" } else { "base" };
                folders.push(self.overlay(&root, stage, below, &base));
            }
        } else {
            for stage in stages {
                let path =
                    if form == Form::Chart { format!("charts/{name}") } else { format!("{root}/{stage}") };
                let contents = self.kafka(name, &path, mark);
                folders.push(self.folder(&path, form, contents, variable));
            }
        }
        self.by_hand.extend(folders.iter().map(|folder| folder.path.clone()));

        if are_independent && self.edits("swap the stages of", &root) {
            self.swap(&format!("{root}/prod/"), &format!("{root}/staging/"));
        }
        // An ApplicationSet would replace its Application, and the old and the new one would race.
        if has_two && matches!(tool, Tool::Flux | Tool::Argo) {
            self.repoint(&root, &mut folders, clusters);
        }
        App { name, tool, folders }
    }

    fn repoint(&mut self, root: &str, folders: &mut [Folder], clusters: &[&str]) {
        if clusters.len() == 2 && self.edits("swap the paths to", root) {
            folders.swap(0, 1);
        }
        for (index, cluster) in clusters.iter().enumerate() {
            if self.edits("repoint", &format!("{cluster} to the other stage of {root}")) {
                folders[index] = folders[1 - index].clone();
            }
        }
    }

    fn cluster(&mut self, cluster: &str, index: usize, apps: &[App]) {
        let mut top = Contents::named("top");
        for app in apps {
            if app.tool == Tool::Hand {
                continue;
            }
            // Two clusters share the folder of an app that has only one.
            let folder = app.folders.get(index).unwrap_or(&app.folders[0]);
            if app.tool == Tool::Helmfile {
                self.helmfile(cluster, app.name, folder);
                continue;
            }
            let mut contents = self.deployer(app.tool, cluster, app.name, folder);
            for level in 1..=self.pick(&[0, 0, 1, 1, 2]) {
                if self.random.bool() {
                    top.settings.append(&mut contents.settings);
                }
                contents = self.parent(cluster, &format!("{}-level{level}", app.name), contents);
            }
            top.files.append(&mut contents.files);
            top.settings.append(&mut contents.settings);
        }
        if top.files.is_empty() {
            return;
        }

        let path = format!("clusters/{cluster}");
        if apps.iter().any(|app| app.tool == Tool::Flux) && self.random.bool() {
            self.flux_system(&path);
            top.folders.push("flux-system");
        }
        let form = self.pick(&[Form::Plain, Form::Listed]);
        self.folder(&path, form, top, Variable::None);
        self.clusters.push(path);
    }

    /// Puts a deployer in a folder, and gives the deployer of that folder.
    fn parent(&mut self, cluster: &str, name: &str, contents: Contents) -> Contents {
        let form = self.pick(&[Form::Plain, Form::Listed, Form::Overlay, Form::Chart]);
        let tool = self.pick(&[Tool::Flux, Tool::Argo]);
        let variable = if contents.size.is_some() { self.variable(tool, form) } else { Variable::None };
        let root = format!("deploy/{cluster}/{name}");
        let folder = if form == Form::Overlay {
            let base = self.folder(&format!("{root}/base"), Form::Listed, contents, variable);
            self.overlay(&root, cluster, "base", &base)
        } else {
            self.folder(&root, form, contents, variable)
        };
        self.deployer(tool, cluster, name, &folder)
    }

    fn variable(&mut self, tool: Tool, form: Form) -> Variable {
        if tool != Tool::Flux || form == Form::Chart {
            return Variable::None;
        }
        self.pick(&[Variable::None, Variable::None, Variable::Bare, Variable::WithDefault])
    }

    fn swap(&mut self, one: &str, other: &str) {
        for (mut path, text) in std::mem::take(&mut self.files) {
            if let Some(rest) = path.strip_prefix(one) {
                path = format!("{other}{rest}");
            } else if let Some(rest) = path.strip_prefix(other) {
                path = format!("{one}{rest}");
            }
            self.files.insert(path, text);
        }
    }

    /// Offers an edit, and says whether it is the one to make.
    pub fn edits(&mut self, action: &'static str, place: &str) -> bool {
        let edit = Edit { action, place: place.to_owned() };
        let is_chosen = self.chosen.as_ref() == Some(&edit);
        self.offered.push(edit);
        is_chosen
    }

    pub fn size(&mut self, place: &str) -> String {
        let mut size = 10 * self.random.u32(2..10);
        if self.edits("shrink", place) {
            size -= 5;
        }
        if self.edits("grow", place) {
            size += 5;
        }
        format!("{size}Gi")
    }

    /// A size that only some layouts have, and that overrides the layers below it.
    pub fn layer(&mut self, place: &str) -> Option<String> {
        if !self.one_in(3) {
            return None;
        }
        let size = self.size(place);
        if self.edits("drop the size in", place) {
            return None;
        }
        Some(size)
    }

    pub fn write(&mut self, path: &str, mut text: String) {
        if self.edits("comment on", path) {
            text.insert_str(0, "# Ask the platform team first.\n");
        }
        self.files.insert(path.to_owned(), text);
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.u32(..choices.len() as u32) as usize]
    }
}
