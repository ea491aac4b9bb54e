//! Turning a recipe into resources, each with the place where it was written.

pub mod helm;
pub mod kustomize;
mod origins;
pub mod process;
mod sandbox;
pub mod values;
pub mod variables;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use self::helm::{Chart, api_versions};
use self::kustomize::Build;
use self::origins::Origins;
use self::process::RENDER_DEADLINE;
use self::variables::Variables;
use super::documents::split_documents;
use super::input::{self, Unreadable};
use super::manifests::{Hidden, Manifests};
use super::placeholders;
use super::signs::Signs;
use super::tree::{Place, Tree, digest};
use crate::base::failure::Failure;
use crate::base::json::Json;
use crate::base::parallel::Memo;
use crate::base::secrets::{scrubbed, sounds_secret};
use crate::base::words::{shell_word, shortened};
use crate::model::install::Install;
use crate::model::origin::Origin;
use crate::model::stored::Stored;
use crate::model::{Releases, Resource};

pub const TEMPLATE: &str = "it is a template outside any chart. Render it, and pass the result with -f -";

/// All that it takes to make one deployment's resources.
pub enum Recipe {
    /// Read as they are.
    Files(Vec<PathBuf>),
    Kustomize(Box<Build>, Option<Variables>),
    Helm(Chart),
    /// The Applications of an ApplicationSet.
    Generated(Vec<Resource>),
    /// The operator's own chart or manifests, of which only the settings are read.
    Operator(Install),
    /// With a digest of all that is known to go into it.
    Unread(Unread, u64),
    /// It lies elsewhere, and nothing suggests that it holds Strimzi resources.
    Unrelated,
}

/// Why something could not be turned into resources.
#[derive(Debug, Clone)]
pub struct Unread {
    pub reason: String,
    /// A shell command that shows the cause, or removes it.
    pub command: Option<String>,
    /// A broken Strimzi file is an error, and never merely unread.
    pub failure: Option<Failure>,
    pub is_template: bool,
}

pub type Rendered = Result<Manifests, Unread>;

/// What kustomize and helm printed, by a digest of what they were given. Both sides of a plan share it.
pub struct Cache {
    /// Off, every deployment is rendered and compared. Tests use that to check the digests.
    pub is_on: bool,
    texts: Memo<u64, Result<Arc<Vec<u8>>, String>>,
}

pub struct Renderer<'a> {
    pub tree: &'a Tree,
    pub cache: &'a Cache,
    /// For the resources that name none.
    pub namespace: &'a str,
    pub releases: Releases,
    /// For a kustomization that fetches a part of itself.
    pub remote_deadline: Duration,
    /// The user asked for this very one.
    pub is_named: bool,
}

impl Default for Cache {
    fn default() -> Self {
        let renders_all = std::env::var("KUBECTL_STRIMZI_RENDER_ALL").is_ok_and(|value| value == "true");
        Self { is_on: !renders_all, texts: Memo::default() }
    }
}

impl Cache {
    fn text(&self, key: u64, run: impl FnOnce() -> Result<Vec<u8>, String>) -> Result<Arc<Vec<u8>>, String> {
        let run = || run().map(Arc::new);
        if self.is_on { self.texts.get(key, run) } else { run() }
    }
}

impl Unread {
    pub fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), command: None, failure: None, is_template: false }
    }

    /// For something that the user has named.
    pub fn as_failure(&self, name: &str) -> Failure {
        let mut failure = Failure::new(format!("{name}: {}", self.reason));
        failure.hint = self.command.as_ref().map(|command| format!("Correct it until this works: {command}"));
        self.failure.clone().unwrap_or(failure)
    }
}

impl Recipe {
    pub fn digest(&self, tree: &Tree) -> u64 {
        match self {
            Self::Files(files) => digest(Vec::from_iter(files.iter().map(|file| tree.summary(file).digest))),
            Self::Kustomize(build, variables) => {
                let all: Vec<_> = build.addresses.iter().collect();
                let files = build.sandbox(&all).digest(tree, &build.folder);
                // What it could not parse or reach is in no sandbox.
                let rest = build.problem.iter().flat_map(|_| &build.inputs);
                let rest: Vec<_> = rest.map(|file| (tree.key(file), tree.summary(file).digest)).collect();
                digest((files, variables, rest))
            }
            Self::Helm(chart) => chart.digest(tree),
            Self::Generated(objects) => digest(Vec::from_iter(objects.iter().map(|object| &object.body))),
            Self::Operator(install) => digest(install.settings()),
            Self::Unread(_, digest) => *digest,
            Self::Unrelated => 0,
        }
    }

    pub fn signs(&self, tree: &Tree) -> Signs {
        match self {
            Self::Files(files) => tree.signs(files),
            Self::Kustomize(build, _) => build.signs,
            Self::Helm(chart) => {
                let mut signs = chart.files.signs;
                signs.add(chart.values.signs(tree));
                signs
            }
            Self::Generated(_) => Signs { deployers: true, ..Signs::default() },
            Self::Operator(_) => Signs { operator: true, ..Signs::default() },
            Self::Unread(..) => Signs { strimzi: true, ..Signs::default() },
            Self::Unrelated => Signs::default(),
        }
    }

    pub fn inputs(&self) -> Vec<PathBuf> {
        match self {
            Self::Files(files) => files.clone(),
            Self::Kustomize(build, _) => build.inputs.iter().cloned().collect(),
            Self::Helm(chart) => chart.files.inputs.iter().chain(chart.values.files()).cloned().collect(),
            _ => Vec::new(),
        }
    }
}

impl Renderer<'_> {
    pub fn render(&self, recipe: &Recipe) -> Rendered {
        match recipe {
            Recipe::Files(files) => self.read_all(files),
            Recipe::Kustomize(build, variables) => {
                self.kustomize(build, variables.as_ref()).map_err(|cause| {
                    let command = format!("kubectl kustomize {}", self.word(&build.folder));
                    let mut unread = self.unrendered(recipe, &cause, command);
                    let files = build.resources.iter().filter(|file| self.tree.summary(file).signs.strimzi);
                    let mut broken = files.filter_map(|file| self.read(file).err());
                    unread.failure = broken.find(|why| !why.is_template).map(|why| why.failure);
                    unread
                })
            }
            Recipe::Helm(chart) => {
                self.helm(chart).map_err(|cause| self.unrendered(recipe, &cause, self.helm_command(chart)))
            }
            Recipe::Generated(objects) => Ok(Manifests { others: objects.clone(), ..Manifests::default() }),
            Recipe::Unread(unread, _) => Err(unread.clone()),
            Recipe::Operator(_) | Recipe::Unrelated => Ok(Manifests::default()),
        }
    }

    pub fn read(&self, file: &Path) -> Result<Manifests, Unreadable> {
        let name = self.tree.typed_name(file);
        let bytes = self.tree.bytes(file)?;
        let text = input::decode(&name, &bytes)?;
        // ytt's templates are valid YAML, with their logic in comments.
        if text.contains("#@ data.values") && Signs::of(&text).strimzi {
            return Err(placeholders::unrendered(name));
        }
        Manifests::parse(&name, &text, self.namespace, None)
    }

    fn read_all(&self, files: &[PathBuf]) -> Rendered {
        let mut all = Manifests::default();
        for file in files {
            let unreadable = match self.read(file) {
                Ok(manifests) => {
                    all.append(manifests);
                    continue;
                }
                Err(unreadable) => unreadable,
            };
            let signs = self.tree.summary(file).signs;
            let reason = unreadable.failure.message.clone();
            if self.tree.place(file) == Place::Outside && !self.is_named {
                return Err(Unread::because(reason));
            } else if unreadable.is_template && signs.strimzi && !self.is_named {
                return Err(Unread { is_template: true, ..Unread::because(TEMPLATE) });
            } else if signs.strimzi || self.is_named {
                return Err(Unread { failure: Some(unreadable.failure), ..Unread::because(reason) });
            } else if signs.deployers || signs.operator || files.len() == 1 {
                return Err(Unread::because(reason));
            }
        }
        Ok(all)
    }

    fn kustomize(&self, build: &Build, variables: Option<&Variables>) -> Result<Manifests, String> {
        if let Some(problem) = &build.problem {
            return Err(problem.clone());
        }
        let run = |fetched: &[&String]| {
            let sandbox = build.sandbox(fetched);
            let deadline = if fetched.is_empty() { RENDER_DEADLINE } else { self.remote_deadline };
            self.cache.text(sandbox.digest(self.tree, &build.folder), || {
                let scratch = sandbox.write(self.tree)?;
                kustomize::run(&scratch.path_of(&build.folder), deadline)
                    .map_err(|cause| scratch.without_own_paths(&cause, self.tree))
            })
        };
        let needed = build.needed_addresses(self.is_named);
        let mut bytes = run(&needed);
        // A patch may be for something in a remote part.
        if bytes.is_err() && build.signs.strimzi && needed.len() < build.addresses.len() {
            bytes = run(&Vec::from_iter(&build.addresses));
        }
        self.parse_build(&bytes?, build, variables)
    }

    /// With no sandbox, as `kubectl apply -k` does it.
    pub fn kustomize_in_place(&self, folder: &Path) -> Rendered {
        let build = Build::plain(self.tree, folder);
        let result = kustomize::run(folder, self.remote_deadline)
            .and_then(|bytes| self.parse_build(&bytes, &build, None));
        let command = format!("kubectl kustomize {}", self.word(folder));
        result.map_err(|cause| self.unrendered(&Recipe::Kustomize(build.into(), None), &cause, command))
    }

    fn parse_build(
        &self,
        bytes: &[u8],
        build: &Build,
        variables: Option<&Variables>,
    ) -> Result<Manifests, String> {
        let name = self.tree.name(&build.folder);
        let mut text = input::decode(&name, bytes).map_err(|failure| failure.message)?.into_owned();
        let mut mistakes = Vec::new();
        if let Some(variables) = variables {
            text = variables.substitute_documents(&text, &mut mistakes);
        }
        let origins = Origins::of(self.tree, build, variables);
        Manifests::parse(&name, &text, self.namespace, Some(&|rendered| origins.locate(rendered)))
            .map(|manifests| Manifests { mistakes, ..manifests })
            .map_err(|unreadable| unreadable.failure.message)
    }

    fn helm(&self, chart: &Chart) -> Result<Manifests, String> {
        let served = api_versions(self.releases);
        let key = digest((chart.digest(self.tree), self.namespace, &served));
        let bytes = self.cache.text(key, || chart.run(self.tree, self.namespace, &served))?;
        let text = input::decode("its output", &bytes).map_err(|failure| failure.message)?;
        let mut all = Manifests::default();
        for piece in split_documents(&text) {
            let file = self.tree.name(&chart.template_of(piece.text));
            let part =
                Manifests::parse(&file, piece.text, self.namespace, Some(&|_| Origin::whole_file(&file)));
            all.append(part.map_err(|unreadable| unreadable.failure.message)?);
        }
        for (template, _) in &chart.files.questions {
            let file: Arc<str> = self.tree.name(template).into();
            let is_from_it =
                |stored: &Stored| stored.origin().is_some_and(|origin| origin.definition.file == file);
            if !all.strimzi.iter().any(is_from_it) {
                let reason = "it gives nothing here, and asks the cluster what to give";
                all.hidden.push(Hidden { file, reason, digest: key });
            }
        }
        Ok(all)
    }

    /// A path as one word of a command, which is never taken for a flag.
    fn word(&self, path: &Path) -> String {
        let name = self.tree.name(path);
        shell_word(&if name.starts_with('-') { format!("./{name}") } else { name })
    }

    fn helm_command(&self, chart: &Chart) -> String {
        let folder = self.word(&chart.files.folder);
        if !chart.files.absent.is_empty() {
            return format!("helm dependency build {folder}");
        }
        let mut command = format!("helm template {folder}");
        for file in chart.values.files() {
            command += &format!(" --values {}", self.word(file));
        }
        command
    }

    fn unrendered(&self, recipe: &Recipe, cause: &str, command: String) -> Unread {
        let cause = shortened(&self.without_secrets(cause, recipe), 400);
        Unread { command: Some(command), ..Unread::because(format!("it cannot be rendered: {cause}")) }
    }

    /// A renderer can quote any value in its complaint.
    fn without_secrets(&self, cause: &str, recipe: &Recipe) -> String {
        let mut documents: Vec<Value> = Vec::new();
        for file in recipe.inputs() {
            documents.extend(self.tree.documents(&file).into_iter().flatten().map(|document| document.value));
        }
        if let Recipe::Helm(chart) = recipe {
            documents.push(chart.values.merged(self.tree));
            for parameter in &chart.values.parameters {
                documents.push(json!({&parameter.name: parameter.value}));
            }
        }
        let mut cause = scrubbed(cause);
        for document in &documents {
            for path in document.paths_where(&|value| value.text().len() > 3) {
                let is_data = path.keys().next().is_some_and(|key| ["data", "stringData"].contains(&key));
                let is_in_a_secret = document["kind"] == "Secret" && is_data;
                if is_in_a_secret
                    || sounds_secret(path.last_key())
                    || path.keys().any(|key| key == "literals")
                {
                    cause = cause.replace(path.find(document).text(), "***");
                }
            }
        }
        cause
    }
}
