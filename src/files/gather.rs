//! Everything that `-f` and `-k` stand for.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::git::Export;
use super::input::Unreadable;
use super::kustomize::{PatchFinder, Sources, is_kustomization, kustomization_in};
use super::manifests::{Manifests, looks_like_strimzi};
use super::origins::Origins;
use super::settings::Settings;
use super::walk::{Exclusions, Walk, real, tidied};
use super::{input, kustomize, placeholders};
use crate::base::failure::{Failure, Result};
use crate::base::parallel::{map_all, map_each};
use crate::base::words::{list, shell_word, shortened, some_of};

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub files: Vec<PathBuf>,
    pub kustomizations: Vec<PathBuf>,
    pub is_recursive: bool,
    pub excluded: Vec<String>,
    pub namespace: String,
    pub settings: Settings,
    /// As kubectl reads for a write: every file, none rendered unasked, and no Strimzi file skipped.
    pub is_strict: bool,
    /// A path that does not exist counts as empty, since it was added or deleted.
    pub tolerates_absence: bool,
}

#[derive(Debug, Default)]
pub struct Input {
    /// The plain files together, then each kustomization apart.
    pub units: Vec<Manifests>,
    /// What holds Strimzi resources but could not be read. The rest is still worth checking.
    pub broken: Vec<Failure>,
    /// What was left out, by the reason.
    pub skipped: BTreeMap<String, Vec<String>>,
    /// The kustomizations that gave no result.
    pub unrendered: Vec<String>,
    /// The settings file as this side has it.
    pub settings: Settings,
    names: Vec<String>,
}

struct Gatherer<'a> {
    request: &'a Request,
    export: Option<&'a Export>,
    input: Input,
}

/// A file or a kustomization's folder.
struct Found {
    path: PathBuf,
    is_named: bool,
}

impl Request {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().chain(&self.kustomizations)
    }

    pub fn all_excluded(&self) -> Vec<String> {
        let from_settings = self.settings.exclude.iter().map(|(pattern, _)| pattern);
        self.excluded.iter().chain(from_settings).cloned().collect()
    }

    /// From the work tree, or else from an export of it.
    pub fn gather(&self, export: Option<&Export>) -> Result<Input> {
        let input = Input { names: self.paths().map(|path| input::name(path)).collect(), ..Input::default() };
        let mut gatherer = Gatherer { request: self, export, input };
        let (files, overlays) = gatherer.find()?;
        let used = gatherer.render(overlays);
        gatherer.read(
            files
                .into_iter()
                .filter(|file| file.is_named || used.is_empty() || !used.contains(&real(&file.path)))
                .collect(),
        );
        let mut input = gatherer.input;
        input.settings = match export {
            Some(export) => self.settings.as_in(export),
            None => self.settings.clone(),
        };
        match (self.is_strict || input.is_empty()).then(|| input.take_failure()).flatten() {
            Some(failure) => Err(failure),
            None => Ok(input),
        }
    }
}

impl Gatherer<'_> {
    fn name(&self, path: &Path) -> String {
        self.export.map_or_else(|| input::name(path), |export| export.name(path))
    }

    fn skip(&mut self, path: &Path, reason: impl Into<String>) {
        let name = self.name(&tidied(path));
        self.input.skipped.entry(reason.into()).or_default().push(name);
    }

    fn fail(&mut self, failure: Failure) {
        self.input.broken.push(match self.export {
            Some(export) => Failure { message: export.without_copy(&failure.message), ..failure }
                .during(format!("at {}", export.reference)),
            None => failure,
        });
    }

    fn find(&mut self) -> Result<(Vec<Found>, Vec<Found>)> {
        let Request { is_recursive, is_strict, tolerates_absence, .. } = *self.request;
        let walk = Walk {
            is_recursive,
            honours_gitignore: !is_strict,
            excluded: Exclusions::new(&self.request.all_excluded())?,
        };
        let located = |paths: &[PathBuf]| {
            let paths: Result<Vec<_>> = paths
                .iter()
                .map(|path| self.export.map_or(Ok(path.clone()), |export| export.counterpart(path)))
                .collect();
            paths.map(|paths| {
                paths.into_iter().filter(|path| !tolerates_absence || path.exists()).collect::<Vec<_>>()
            })
        };
        let (paths, named_overlays) = (located(&self.request.files)?, located(&self.request.kustomizations)?);
        let is_there = |folder: &PathBuf| self.export.is_none() || kustomization_in(folder).is_some();
        let mut overlays: Vec<_> =
            named_overlays.into_iter().filter(is_there).map(|path| Found { path, is_named: true }).collect();
        let mut files = Vec::new();
        for path in paths {
            if !path.is_dir() {
                files.extend(
                    (!walk.excluded.has(&self.name(&path))).then_some(Found { path, is_named: true }),
                );
                continue;
            }
            for file in walk.files(&path, |file| self.name(file)) {
                match file {
                    Ok(file) if is_kustomization(&file) && !is_strict => {
                        let folder = tidied(file.parent().unwrap_or(&file));
                        overlays.push(Found { is_named: folder == tidied(&path), path: folder });
                    }
                    Ok(file) => files.push(Found { path: file, is_named: false }),
                    Err(failure) if is_strict => return Err(failure),
                    Err(failure) => self.skip(&path, format!("in part, as the plugin {failure}")),
                }
            }
        }
        let mut seen = HashSet::new();
        overlays.retain(|overlay| seen.insert(real(&overlay.path)));
        Ok((files, overlays))
    }

    /// Renders each kustomization that no other builds on. Returns the files that they account for.
    fn render(&mut self, overlays: Vec<Found>) -> HashSet<PathBuf> {
        let mut waiting: Vec<_> =
            overlays.into_iter().map(|overlay| (Sources::of(&overlay.path), overlay)).collect();
        let used = waiting.iter().flat_map(|(sources, _)| sources.files()).map(|file| real(file)).collect();
        let mut covered = HashSet::new();
        // A base gets its own turn when nothing that builds on it could be rendered.
        while !waiting.is_empty() {
            let bases: HashSet<_> =
                waiting.iter().flat_map(|(sources, _)| &sources.bases).map(|base| real(base)).collect();

            let (mut ready, rest): (Vec<_>, Vec<_>) = waiting
                .into_iter()
                .partition(|(_, overlay)| overlay.is_named || !bases.contains(&real(&overlay.path)));
            waiting = rest;
            if ready.is_empty() {
                ready = std::mem::take(&mut waiting);
            }
            ready.retain(|(sources, overlay)| {
                overlay.is_named
                    || (!covered.contains(&real(&overlay.path)) && self.is_worth_rendering(sources, overlay))
            });
            for ((sources, overlay), rendered) in ready
                .iter()
                .zip(map_each(&ready, |(sources, overlay)| self.render_one(sources, &overlay.path)))
            {
                match rendered {
                    Ok(manifests) => {
                        covered.extend(sources.bases.iter().map(|base| real(base)));
                        self.input.units.push(manifests);
                    }
                    Err(failure) => self.note_unrendered(sources, overlay, failure),
                }
            }
        }
        used
    }

    fn is_worth_rendering(&mut self, sources: &Sources, overlay: &Found) -> bool {
        let has_strimzi = sources.files().any(|file| holds_strimzi(file));
        if has_strimzi && sources.is_component {
            self.skip(&overlay.path, "a kustomize component that no kustomization here uses");
        } else if !has_strimzi && sources.has_remote_parts {
            self.skip(
                &overlay.path,
                "a kustomization with remote parts and nothing of Strimzi's here; name it with -k to render \
                 it",
            );
        }
        has_strimzi && !sources.is_component
    }

    fn render_one(&self, sources: &Sources, folder: &Path) -> Result<Manifests> {
        let name = self.name(&tidied(folder));
        let failed = |cause: String| {
            let problem = format!("cannot render {name}: {}", shortened(&cause, 400));
            Failure::new(problem)
                .hint(format!("Correct it until this works: kubectl kustomize {}", shell_word(&name)))
        };
        let kustomization =
            kustomization_in(folder).ok_or_else(|| failed("it holds no kustomization.yaml".to_owned()))?;
        let bytes = kustomize::render(folder).map_err(failed)?;
        let origins = Origins::of(sources, &kustomization, &|path| self.name(&tidied(path)));
        let text = input::decode(&name, &bytes)?;
        let manifests = Manifests::parse(
            &name,
            &text,
            &self.request.namespace,
            Some(&|rendered| origins.locate(rendered)),
        );
        let mut manifests = manifests.map_err(|unreadable| unreadable.failure)?;
        // Flux fills in variables after rendering.
        for stored in manifests.strimzi.iter().filter(|stored| stored.may_mention("${")) {
            placeholders::refuse(&stored.parse()).map_err(|unreadable| unreadable.failure)?;
        }
        manifests.overlay = Some(name);
        Ok(manifests)
    }

    /// A broken Strimzi file is never merely skipped, wherever it is listed.
    fn note_unrendered(&mut self, sources: &Sources, overlay: &Found, failure: Failure) {
        self.input.unrendered.push(self.name(&tidied(&overlay.path)));
        let broken = sources
            .resources
            .iter()
            .find_map(|file| self.read_one(file).err().filter(|why| !why.is_template && holds_strimzi(file)));
        match broken {
            Some(unreadable) => self.fail(unreadable.failure),
            None if overlay.is_named => self.fail(failure),
            None => self
                .skip(&overlay.path, "a kustomization that cannot be rendered; name it with -k to see why"),
        }
    }

    fn read_one(&self, path: &Path) -> Result<Manifests, Unreadable> {
        let (name, bytes) = (self.name(path), input::read_bytes(path)?);
        Manifests::parse(&name, &input::decode(&name, &bytes)?, &self.request.namespace, None)
    }

    fn read(&mut self, files: Vec<Found>) {
        let mut plain = Manifests::default();
        let mut patches = PatchFinder::default();
        let is_strict = self.request.is_strict;
        for (Found { path, is_named }, read) in
            files.iter().zip(map_all(&files, |file| self.read_one(&file.path)))
        {
            match read {
                Ok(manifests)
                    if *is_named && !is_strict && !manifests.strimzi.is_empty() && patches.is_patch(path) =>
                {
                    self.skip(path, "a kustomize patch; name its folder with -k");
                }
                Ok(manifests) => plain.append(manifests),
                Err(unreadable) if *is_named => self.fail(unreadable.failure),
                Err(_) if !holds_strimzi(path) => self.skip(path, "not plain YAML, and nothing of Strimzi's"),
                Err(unreadable) if unreadable.is_template && !is_strict => {
                    self.skip(path, self.template_reason(path))
                }
                Err(unreadable) => self.fail(unreadable.failure),
            }
        }
        self.input.units.insert(0, plain);
    }

    fn template_reason(&self, file: &Path) -> String {
        let chart = file
            .ancestors()
            .find(|folder| folder.join("Chart.yaml").is_file())
            .map(|chart| self.name(&tidied(chart)));
        format!(
            "an unrendered template; use: helm template {} | kubectl strimzi check -f -",
            shell_word(chart.as_deref().unwrap_or("CHART"))
        )
    }
}

/// A file that cannot be opened may hold anything.
fn holds_strimzi(file: &Path) -> bool {
    input::read_bytes(file)
        .map_or(file.exists(), |bytes| looks_like_strimzi(&encoding_rs::UTF_8.decode(&bytes).0))
}

impl Input {
    pub fn is_empty(&self) -> bool {
        self.units.iter().all(|unit| unit.strimzi.is_empty())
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
            is_absence: false,
        })
    }

    /// Input with nothing to check must never pass for clean.
    pub fn require_strimzi(self) -> Result<Self> {
        if !self.is_empty() {
            return Ok(self);
        }
        let others = some_of(self.units.iter().flat_map(Manifests::other_names), 12);
        let found = if others.is_empty() { others } else { format!(", only {others}") };
        let skipped: String = self
            .skipped
            .iter()
            .map(|(reason, names)| format!(" Skipped {}: {reason}.", some_of(names, 3)))
            .collect();
        Err(Failure::new(format!("no Strimzi resource in {}{found}; nothing was checked", list(&self.names)))
            .hint(format!("Check the path, add -R for nested folders, or render templates first.{skipped}")))
    }
}
