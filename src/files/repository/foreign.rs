//! Files in a language that the plugin does not know, such as Jsonnet, Jinja or Terraform. One that
//! names Strimzi's API or a chart that holds it is unread, and so is whatever feeds it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::workshop::Workshop;
use crate::base::json::Json;
use crate::base::parallel::map_all;
use crate::files::deployers::deployment::Deployment;
use crate::files::deployers::helmfile::is_helmfile;
use crate::files::deployers::operator::is_its_chart;
use crate::files::paths::{file_name, folder_of, has_ending};
use crate::files::render::{Recipe, TEMPLATE, Unread};
use crate::files::signs::{sounds_like_kafka, words};
use crate::files::tree::{digest, is_prose};
use crate::files::walk::is_manifest;

/// These exist to make manifests. Scripts and programs may only mention one, so they count once they change.
#[rustfmt::skip]
const TEMPLATES: &[&str] = &[
    "j2", "jinja", "jinja2", "jsonnet", "libsonnet", "cue", "tf", "tftpl", "gotmpl", "tpl", "tmpl", "template",
    "erb", "envsubst", "nix", "dhall", "pkl", "k",
];
const DATA: &[&str] = &["yaml", "yml", "json", "env", "properties", "tfvars", "tf", "hcl", "toml", "ini"];
const LARGEST_SOURCE: u64 = 4 << 20;

#[derive(Default)]
pub struct Leftovers<'a> {
    /// The files that no deployer, kustomization or chart uses, and that are no manifests.
    pub spare: Vec<&'a PathBuf>,
    /// The manifests that turned out to be templates.
    pub templates: HashSet<&'a PathBuf>,
    /// The manifests of kinds that the plugin knows nothing of.
    pub objects: Vec<&'a PathBuf>,
    /// What is applied by hand, perhaps through `envsubst`.
    pub by_hand: BTreeSet<&'a PathBuf>,
}

pub struct Foreign<'a> {
    shop: &'a Workshop,
    files: Leftovers<'a>,
    by_name: HashMap<&'a str, Vec<&'a PathBuf>>,
    /// The names, and the folders' names, of the charts that lead to Strimzi.
    charts: HashSet<String>,
}

impl<'a> Foreign<'a> {
    pub fn among(shop: &'a Workshop, mut files: Leftovers<'a>, charts: &BTreeSet<PathBuf>) -> Self {
        files.spare.retain(|file| {
            !is_prose(file)
                && file.metadata().is_ok_and(|about| about.is_file() && about.len() < LARGEST_SOURCE)
        });
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for file in &files.spare {
            by_name.entry(file_name(file)).or_default().push(*file);
        }
        let folders = charts.iter().map(|folder| file_name(folder).to_owned());
        Self {
            shop,
            files,
            by_name,
            charts: folders.chain(shop.shelf.strimzi_charts.iter().cloned()).collect(),
        }
    }

    pub fn deployments(&self) -> Vec<Deployment> {
        let tree = &self.shop.tree;
        let deploy = |file: &&PathBuf| {
            let is_template = self.files.templates.contains(file) || self.is_a_ytt_overlay(file);
            let reason = if is_template {
                TEMPLATE
            } else if !is_manifest(file) && tree.summary(file).signs.strimzi {
                "it names Strimzi's resources in a language that the plugin does not read. Render it, and \
                 pass the result with -f -"
            } else if self.installs_a_chart(file) {
                "it installs a chart that may hold Strimzi resources, in a way that the plugin does not read"
            } else {
                return None;
            };
            Some(self.deployment(file, reason, is_template))
        };
        let files = [&self.files.spare[..], &self.files.objects].concat();
        map_all(&files, deploy).into_iter().flatten().chain(self.shell_variables()).collect()
    }

    fn is_a_ytt_overlay(&self, file: &Path) -> bool {
        let text = if is_manifest(file) { self.shop.tree.text(file) } else { String::new() };
        // One that names no kind can match any resource.
        text.contains("#@overlay/") && (text.contains("Kafka") || !text.contains("kind"))
    }

    /// The files that set a variable which gives a size or a count in a manifest that is applied by hand.
    fn shell_variables(&self) -> Vec<Deployment> {
        let tree = &self.shop.tree;
        let mut files: Vec<_> = self.files.spare.iter().filter(|file| !is_manifest(file)).collect();
        files.retain(|file| {
            has_ending(file, &["env", "sh", "properties"]) || file_name(file).starts_with(".env")
        });
        let mut names = HashSet::new();
        for manifest in self.files.by_hand.iter().filter(|_| !files.is_empty()) {
            let is_decisive = |line: &&str| {
                ["size:", "replicas:", "partitions:", "class:", "version:"]
                    .iter()
                    .any(|key| line.contains(key))
            };
            let text = tree.text(manifest);
            if text.contains("${") && tree.summary(manifest).signs.strimzi {
                names.extend(text.lines().filter(is_decisive).flat_map(variables_in));
            }
        }
        let mut found = Vec::new();
        for file in files {
            let text = tree.text(file);
            let sets_one =
                |line: &&str| line.contains('=') && words(line).take(2).any(|word| names.contains(word));
            let settings: Vec<_> = text.lines().filter(sets_one).collect();
            if !settings.is_empty() {
                let unread = Unread::because(
                    "it sets a variable that gives a Strimzi resource a size, a count or a version",
                );
                let mut deployment = Deployment::new(tree, file, Recipe::Unread(unread, digest(settings)));
                deployment.inputs.insert((*file).clone());
                deployment.is_a_guess = true;
                found.push(deployment);
            }
        }
        found
    }

    fn installs_a_chart(&self, file: &Path) -> bool {
        static INSTALLS: LazyLock<Regex> = LazyLock::new(|| {
            let command = r"helm\s+(upgrade|install)(.*\\\r?\n)*.*";
            let field = r#"\bchart(_ref|Path)?"?\s*[=:].*"#;
            Regex::new(&format!("{command}|{field}")).expect("a valid pattern")
        });
        if has_ending(file, &["json", "lock"]) || file.ends_with(".kubectl-strimzi.yaml") {
            return false;
        }
        let text = self.shop.tree.text(file);
        if !text.contains("helm") && !text.contains("chart") {
            return false;
        }
        if file.ends_with("fleet.yaml") && self.shop.tree.signs_under(folder_of(file)).strimzi {
            return true;
        }
        let is_a_state = is_helmfile(file) || file_name(file).starts_with("helmfile.");
        let may_be_ours = |word: &str| {
            let name = word.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            let is_remote = !word.contains("bitnami")
                && word.contains('/')
                && !name.contains('.')
                && sounds_like_kafka(name);
            self.charts.contains(name) || is_its_chart(name) || is_remote
        };
        let names_one = |found: regex_lite::Match| {
            let is_templated = is_a_state && found.as_str().contains("{{") && !self.charts.is_empty();
            let is_named_so =
                has_ending(file, &["tf"]) && sounds_like_kafka(found.as_str()) && !text.contains("bitnami");
            is_templated || is_named_so || words(found.as_str()).skip(1).any(may_be_ours)
        };
        INSTALLS.find_iter(&text).any(names_one)
    }

    fn deployment(&self, file: &Path, reason: &str, is_template: bool) -> Deployment {
        let tree = &self.shop.tree;
        let sources = self.sources_of(file);
        let mut contents: Vec<_> = sources.iter().map(|source| tree.summary(source).digest).collect();
        let names = variables_in(&tree.text(file));
        let mut inputs = sources.clone();
        for other in self.files.spare.iter().filter(|other| !names.is_empty() && !sources.contains(**other)) {
            if let Some(values) = self.values_in(other, &names) {
                contents.push(values);
                inputs.insert((*other).clone());
            }
        }
        let mut deployment =
            Deployment::new(tree, file, Recipe::Unread(Unread::because(reason), digest(contents)));
        deployment.inputs = inputs;
        deployment.is_a_guess = !is_template && !has_ending(file, TEMPLATES) && !is_helmfile(file);
        deployment
    }

    /// The file, those that it names, and those of its own language that name it.
    fn sources_of(&self, file: &Path) -> BTreeSet<PathBuf> {
        let tree = &self.shop.tree;
        let mut pending = vec![file.to_owned()];
        let is_a_state = file_name(file).starts_with("helmfile.");
        for other in &self.files.spare {
            let is_kin = has_ending(other, &["jsonnet", "libsonnet", "cue"]) && has_ending(file, TEMPLATES);
            let is_a_values_template =
                is_a_state && has_ending(other, &["gotmpl"]) && other.starts_with(folder_of(file));
            if is_a_values_template || (is_kin && tree.text(other).contains(file_name(file))) {
                pending.push((*other).clone());
            }
        }
        let mut sources = BTreeSet::new();
        while let Some(source) = pending.pop() {
            let text = tree.text(&source);
            if !sources.insert(source) {
                continue;
            }
            for word in words(&text).filter(|word| word.contains('.')) {
                let end = Path::new(word.trim_start_matches(['.', '/']));
                let named = self.by_name.get(file_name(end)).into_iter().flatten();
                pending.extend(named.filter(|other| other.ends_with(end)).map(|other| (*other).clone()));
            }
        }
        sources
    }

    /// A digest of what a file of data gives these variables. None if it sets none of them.
    fn values_in(&self, file: &Path, names: &HashSet<String>) -> Option<u64> {
        let tree = &self.shop.tree;
        let is_data = has_ending(file, DATA) || file.extension().is_none();
        if !is_data || tree.key(file).to_string_lossy().starts_with(".git") {
            return None;
        }
        let text = tree.text(file);
        if !words(&text).any(|word| names.contains(word)) {
            return None;
        }
        let data = tree.value(file);
        if !data.is_object() && !data.is_array() {
            let sets_one = |line: &str| words(line).take(2).any(|word| names.contains(word));
            return (file.extension().is_some() && text.lines().any(sets_one)).then(|| digest(&text));
        }
        let paths = data.paths_where(&|_| true);
        let set: Vec<_> = paths
            .iter()
            .filter(|path| names.contains(path.last_key()))
            .map(|path| path.find(&data))
            .collect();
        (!set.is_empty()).then(|| digest(set))
    }
}

/// The first word of each expression such as `{{ kafka.size }}`, `${SIZE}` or `var.size`.
fn variables_in(text: &str) -> HashSet<String> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        let starts =
            r"\{\{-?\s*\.?(?:Values\.)?|\{%-?\s*(?:if|for \w+ in)\s+|\$\{|\bvar\.|\blocal\.|data\.values\.";
        Regex::new(&format!(r"(?:{starts})([A-Za-z_]\w*)")).expect("a valid pattern")
    });
    let names = VARIABLE.captures_iter(text).map(|found| found[1].to_owned());
    names
        .filter(|name| !["name", "item", "var", "local", "if", "end", "range"].contains(&name.as_str()))
        .collect()
}
