//! Everything that `-f`, `-k` and `--helm` stand for.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::deployers::environment::{Environment, Recipe, Unread};
use super::deployers::render::{Renderer, Unrendered};
use super::discovery::{Discovery, FoundFile};
use super::git::Export;
use super::input;
use super::input::Unreadable;
use super::kustomize::PatchFinder;
use super::manifests::{Manifests, holds_strimzi};
use super::process::RENDER_DEADLINE;
use super::settings::Settings;
use super::walk::{real, tidied};
use crate::base::failure::{Cause, Failure, Result};
use crate::base::parallel::{map_all, map_each};
use crate::base::words::{list, some_of};
use crate::model::release::Pin;

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub files: Vec<PathBuf>,
    pub kustomizations: Vec<PathBuf>,
    pub chart: Option<PathBuf>,
    pub values: Vec<PathBuf>,
    pub is_recursive: bool,
    pub excluded: Vec<String>,
    pub namespace: String,
    pub settings: Settings,
    /// How long a kustomization may take to fetch its remote parts.
    pub remote_deadline: Option<Duration>,
    /// As kubectl reads for a write: every file, none rendered unasked, and no Strimzi file skipped.
    pub is_strict: bool,
    /// The resources go to a server, which would take a variable for a value.
    pub refuses_variables: bool,
    /// A path that does not exist counts as empty, since it was added or deleted.
    pub tolerates_absence: bool,
}

#[derive(Debug, Default)]
pub struct Input {
    /// The plain files together, then each environment apart.
    pub units: Vec<Manifests>,
    /// What holds Strimzi resources but could not be read. The rest is still worth checking.
    pub broken: Vec<Failure>,
    /// What may hold Strimzi resources and was not read, the broken files included.
    pub unread: Vec<NotRead>,
    /// What was left out and holds nothing to check, by the reason.
    pub skipped: BTreeMap<String, Vec<String>>,
    /// The environments that gave no result.
    pub unrendered: Vec<String>,
    /// How many environments a plan left out, as the change does not reach them.
    pub unchanged: usize,
    /// The files of deployers, whose patches `--fix` cannot edit.
    pub deployer_files: HashSet<String>,
    /// The settings file as this side has it.
    pub settings: Settings,
    names: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct NotRead {
    pub path: String,
    pub reason: String,
    #[serde(skip)]
    pub command: Option<String>,
    #[serde(skip)]
    pub fingerprint: Option<u64>,
}

impl Request {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().chain(&self.kustomizations).chain(&self.chart)
    }

    pub fn all_excluded(&self) -> Vec<String> {
        let from_settings = self.settings.exclude.iter().map(|(pattern, _)| pattern);
        self.excluded.iter().chain(from_settings).cloned().collect()
    }

    /// From the work tree, or else from an export of it.
    pub fn gather(&self, export: Option<&Export>) -> Result<Input> {
        let mut gatherer = Gatherer::new(Discovery::of(self, export)?);
        let all = std::mem::take(&mut gatherer.waiting);
        gatherer.render(all);
        gatherer.finish()
    }
}

/// Reads the plain files at once, and renders the environments as it is told.
pub struct Gatherer<'a> {
    pub found: Discovery<'a>,
    pub input: Input,
    /// The environments that are worth rendering, and that no other builds on.
    pub waiting: Vec<Environment>,
    /// Each gets its own turn only when nothing that builds on it could be rendered.
    bases: Vec<Environment>,
    /// The real folders of the bases that something rendered, or unchanged, builds on.
    pub covered: HashSet<PathBuf>,
    /// Each environment's real folder and label.
    labels: Vec<(PathBuf, Option<String>)>,
}

impl<'a> Gatherer<'a> {
    pub fn new(mut found: Discovery<'a>) -> Self {
        let names = found.request.paths().map(|path| input::name(path)).collect();
        let input = Input { names, settings: found.settings.clone(), ..Input::default() };
        let environments = std::mem::take(&mut found.environments);
        let mut gatherer = Self {
            found,
            input,
            waiting: Vec::new(),
            bases: Vec::new(),
            covered: HashSet::new(),
            labels: Vec::new(),
        };
        gatherer.read_files();
        for unread in std::mem::take(&mut gatherer.found.unread) {
            gatherer.note_unread(unread);
        }
        let bases: HashSet<_> = environments.iter().flat_map(Environment::bases).collect();
        let has_strimzi = map_all(&environments, Environment::may_hold_strimzi);
        for (environment, has_strimzi) in environments.into_iter().zip(has_strimzi) {
            gatherer.labels.push((real(&environment.folder), environment.label.clone()));
            let deployer_file =
                environment.declared_in.as_deref().map(|file| gatherer.found.name(&tidied(file)));
            gatherer.input.deployer_files.extend(deployer_file);
            let is_asked_for = environment.is_named || environment.declared_in.is_some();
            if !is_asked_for
                && bases.contains(&real(&environment.folder))
                && !environment.bases().any(|base| base == real(&environment.folder))
            {
                gatherer.bases.extend(has_strimzi.then_some(environment));
            } else if environment.is_named || gatherer.is_worth_rendering(&environment, has_strimzi) {
                gatherer.waiting.push(environment);
            }
        }
        gatherer
    }

    /// The folder, and as much more as it takes to say which environment is meant.
    pub fn name_of(&self, environment: &Environment) -> String {
        let folder = self.found.name(&environment.folder);
        let (Some(label), Some(file)) = (&environment.label, &environment.declared_in) else {
            return environment.given_name.clone().unwrap_or(folder);
        };
        let own_folder = real(&environment.folder);
        let sharers: Vec<_> = self.labels.iter().filter(|(folder, _)| *folder == own_folder).collect();
        if sharers.iter().filter(|(_, other)| *other == environment.label).count() > 1 {
            format!("{folder} ({})", self.found.name(&tidied(file)))
        } else if sharers.len() > 1 || matches!(environment.recipe, Recipe::Helm(_)) {
            format!("{folder} ({label})")
        } else {
            folder
        }
    }

    pub fn skip(&mut self, path: &Path, reason: impl Into<String>) {
        let name = self.found.name(&tidied(path));
        self.input.skipped.entry(reason.into()).or_default().push(name);
    }

    fn without_copy(&self, text: &str) -> String {
        self.found.export.map_or(text.to_owned(), |export| export.without_copy(text))
    }

    fn note_unread(&mut self, Unread { path, reason, command, fingerprint }: Unread) {
        let entry = NotRead {
            path: self.found.name(&path),
            reason: self.without_copy(&reason),
            command,
            fingerprint,
        };
        self.input.unread.push(entry);
    }

    fn fail(&mut self, failure: Failure) {
        let failure = Failure { message: self.without_copy(&failure.message), ..failure };
        self.input.broken.push(match self.found.export {
            Some(export) => failure.during(format!("at {}", export.reference)),
            None => failure,
        });
    }

    fn is_worth_rendering(&mut self, environment: &Environment, has_strimzi: bool) -> bool {
        let Some(sources) = environment.sources() else { return has_strimzi };
        if has_strimzi && sources.is_component {
            let unread =
                Unread::of_file(&environment.folder, "it is a kustomize component that nothing here uses");
            self.note_unread(Unread { fingerprint: Some(environment.fingerprint()), ..unread });
        } else if !has_strimzi && sources.has_remote_parts && environment.declared_in.is_none() {
            self.skip(
                &environment.folder,
                "a kustomization with remote parts and nothing of Strimzi's here; \
                 name it with -k to render it",
            );
        }
        has_strimzi && !sources.is_component
    }

    pub fn render(&mut self, environments: Vec<Environment>) {
        let request = self.found.request;
        let renderer = Renderer {
            name: &|path| self.found.name(path),
            namespace: &request.namespace,
            remote_deadline: request.remote_deadline.unwrap_or(RENDER_DEADLINE),
            is_strict: request.is_strict,
        };
        let results = map_each(&environments, |environment| {
            let manifests = renderer.render(environment)?;
            if request.refuses_variables
                && let Err(unreadable) = manifests.refuse_variables()
            {
                return Err(Unrendered {
                    cause: unreadable.failure.message,
                    command: "kubectl strimzi warnings --local -R -f .".to_owned(),
                });
            }
            Ok(manifests)
        });
        for (environment, result) in environments.iter().zip(results) {
            match result {
                Ok(mut manifests) => {
                    self.covered.extend(environment.bases());
                    manifests.overlay = Some(self.name_of(environment));
                    let places: Vec<_> = environment
                        .declared_in
                        .iter()
                        .chain([&environment.folder])
                        .map(PathBuf::as_path)
                        .collect();
                    manifests.pin = self.found.pins.nearest_to(&places);
                    self.input.units.push(manifests);
                }
                Err(unrendered) => self.note_unrendered(environment, unrendered),
            }
        }
    }

    /// A broken Strimzi file is never merely unread, wherever it is listed.
    fn note_unrendered(&mut self, environment: &Environment, Unrendered { cause, command }: Unrendered) {
        let name = self.name_of(environment);
        let files = environment.sources().into_iter().flat_map(|sources| &sources.resources);
        let mut unreadable =
            files.filter(|file| holds_strimzi(file)).filter_map(|file| self.read_one(file).err());
        if let Some(broken) = unreadable.find(|why| !why.is_template) {
            self.fail(broken.failure);
        } else if environment.is_named {
            self.fail(
                Failure::new(format!("cannot render {name}: {cause}"))
                    .hint(format!("Correct it until this works: {command}")),
            );
        }
        let what =
            environment.given_name.as_ref().or(environment.label.as_ref()).map_or("it", String::as_str);
        self.note_unread(Unread {
            path: environment.folder.clone(),
            reason: format!("{what} cannot be rendered: {cause}"),
            command: Some(command),
            fingerprint: Some(environment.fingerprint()),
        });
        self.input.unrendered.push(name);
    }

    pub fn finish(mut self) -> Result<Input> {
        loop {
            let bases = std::mem::take(&mut self.bases);
            let uncovered: Vec<_> =
                bases.into_iter().filter(|base| !self.covered.contains(&real(&base.folder))).collect();
            let inner: HashSet<_> = uncovered.iter().flat_map(Environment::bases).collect();
            let (outer, rest): (Vec<_>, Vec<_>) =
                uncovered.into_iter().partition(|base| !inner.contains(&real(&base.folder)));
            // Kustomizations that build on each other in a circle have no outermost one.
            let mut ready = if outer.is_empty() {
                rest
            } else {
                self.bases = rest;
                outer
            };
            if ready.is_empty() {
                break;
            }
            ready.retain(|base| self.is_worth_rendering(base, true));
            self.render(ready);
        }
        let mut input = self.input;
        if (self.found.request.is_strict || input.is_empty())
            && let Some(failure) = input.take_failure()
        {
            return Err(failure);
        }
        Ok(input)
    }

    fn read_one(&self, path: &Path) -> Result<Manifests, Unreadable> {
        let name = self.found.name(path);
        let bytes = input::read_bytes(path)?;
        let manifests =
            Manifests::parse(&name, &input::decode(&name, &bytes)?, &self.found.request.namespace, None)?;
        if self.found.request.refuses_variables {
            manifests.refuse_variables()?;
        }
        Ok(manifests)
    }

    fn read_files(&mut self) {
        let files = std::mem::take(&mut self.found.files);
        let is_strict = self.found.request.is_strict;
        let mut plain = Manifests::default();
        let mut patches = PatchFinder::default();
        let mut pins = Vec::new();
        for (FoundFile { path, is_named }, read) in
            files.iter().zip(map_all(&files, |file| self.read_one(&file.path)))
        {
            match read {
                Ok(manifests) if manifests.strimzi.is_empty() => plain.append(manifests),
                Ok(_) if *is_named && !is_strict && patches.is_patch(path) => {
                    self.note_unread(Unread::of_file(
                        path,
                        "it is a kustomize patch; name its folder with -k",
                    ));
                }
                Ok(manifests) => {
                    pins.push(self.found.pins.nearest_to(&[path]));
                    plain.append(manifests);
                }
                Err(_) if !is_named && !holds_strimzi(path) => {
                    self.skip(path, "not plain YAML, and nothing of Strimzi's")
                }
                Err(unreadable) if unreadable.is_template && !is_named && !is_strict => {
                    self.note_unread(Unread::of_file(
                        path,
                        "it is a template outside any chart. Render it, and pass the result with -f -",
                    ));
                }
                Err(unreadable) => {
                    let reason = unreadable.failure.message.clone();
                    self.note_unread(Unread { path: tidied(path), reason, command: None, fingerprint: None });
                    self.fail(unreadable.failure);
                }
            }
        }
        plain.pin = pins.into_iter().flatten().reduce(Pin::joined);
        self.input.units.push(plain);
    }
}

impl Input {
    pub fn is_empty(&self) -> bool {
        self.unchanged == 0 && self.units.iter().all(|unit| unit.strimzi.is_empty())
    }

    /// The namespace of a dump: every resource comes from a server, and all from one namespace.
    pub fn dumped_namespace(&self) -> Option<&str> {
        let mut namespace = None;
        for stored in self.units.iter().flat_map(|unit| &unit.strimzi) {
            let own = stored.id().namespace.as_str();
            let is_from_a_server = !stored.parse().at("metadata.uid").is_null();
            let is_elsewhere = namespace.is_some_and(|earlier| earlier != own);
            if !is_from_a_server || is_elsewhere {
                return None;
            }
            namespace = Some(own);
        }
        namespace
    }

    pub fn merged(self) -> Manifests {
        let mut all = Manifests::default();
        for unit in self.units {
            all.append(unit);
        }
        all
    }

    /// Everything that could not be read, as one failure.
    pub fn take_failure(&mut self) -> Option<Failure> {
        let mut broken = std::mem::take(&mut self.broken);
        let mut seen = HashSet::new();
        broken.retain(|failure| seen.insert(failure.message.clone()));
        let hint = broken.first()?.hint.clone();
        Some(Failure {
            message: broken.into_iter().map(|failure| failure.message).collect::<Vec<_>>().join("; "),
            hint,
            cause: Cause::Other,
        })
    }

    /// Input with nothing to check must never pass for clean.
    pub fn require_strimzi(self) -> Result<Self> {
        if !self.is_empty() {
            return Ok(self);
        }
        Err(self.nothing_checked())
    }

    pub fn nothing_checked(&self) -> Failure {
        let others = some_of(self.units.iter().flat_map(Manifests::other_names), 12);
        let found = if others.is_empty() { others } else { format!(", only {others}") };
        let mut hint = "Check the path, add -R for nested folders, or render templates first.".to_owned();
        for (reason, names) in &self.skipped {
            hint += &format!(" Skipped {}: {reason}.", some_of(names, 3));
        }
        for NotRead { path, reason, .. } in self.unread.iter().take(3) {
            hint += &format!(" Not read: {path}, as {reason}.");
        }
        Failure::new(format!("no Strimzi resource in {}{found}; nothing was checked", list(&self.names)))
            .hint(hint)
    }
}
