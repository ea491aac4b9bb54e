//! What the named paths hold, before anything is rendered.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::deployers::environment::{Environment, Overlay, Recipe, Unread, fingerprint};
use super::deployers::helm::{Chart, is_chart_file};
use super::deployers::pins::Pins;
use super::deployers::{Deployed, declarations_in};
use super::gather::Request;
use super::git::Export;
use super::input;
use super::kustomize::{is_kustomization, kustomization_in};
use super::settings::{DeclaredEnvironment, Settings};
use super::walk::{Exclusions, Walk, is_manifest, real, tidied};
use crate::base::failure::{Failure, Result};

/// The release name for a chart that no deployer names.
const RELEASE: &str = "release-name";

pub struct FoundFile {
    pub path: PathBuf,
    pub is_named: bool,
}

pub struct Discovery<'a> {
    pub request: &'a Request,
    pub export: Option<&'a Export>,
    pub settings: Settings,
    /// Those that no environment accounts for.
    pub files: Vec<FoundFile>,
    pub environments: Vec<Environment>,
    pub unread: Vec<Unread>,

    pub pins: Pins,
}

impl<'a> Discovery<'a> {
    /// In the work tree, or else in an export of it.
    pub fn of(request: &'a Request, export: Option<&'a Export>) -> Result<Self> {
        let mut found = Self {
            request,
            export,
            settings: export
                .map_or_else(|| request.settings.clone(), |export| request.settings.as_in(export)),
            files: Vec::new(),
            environments: Vec::new(),
            unread: Vec::new(),

            pins: Pins::default(),
        };
        let excluded = Exclusions::new(&request.all_excluded())?;
        let mut overlays = found.walk(&excluded)?;
        for folder in found.located(&request.kustomizations)? {
            if export.is_none() || kustomization_in(&folder).is_some() {
                overlays.insert(0, Environment { is_named: true, ..plain_overlay(&folder) });
            }
        }
        if !request.is_strict {
            found.add_deployed(&excluded)?;
        }
        found.add_overlays(overlays);
        found.set_accounted_files_aside();
        Ok(found)
    }

    pub fn name(&self, path: &Path) -> String {
        self.export.map_or_else(|| input::name(path), |export| export.name(path))
    }

    fn located(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut located = Vec::new();
        for path in paths {
            located.push(self.export.map_or(Ok(path.clone()), |export| export.counterpart(path))?);
        }
        located.retain(|path| !self.request.tolerates_absence || path.exists());
        Ok(located)
    }

    /// Lists the files, and returns the kustomizations among them.
    fn walk(&mut self, excluded: &Exclusions) -> Result<Vec<Environment>> {
        let Request { is_recursive, is_strict, .. } = *self.request;
        // An export holds only what git tracks.
        let walk = Walk { is_recursive, honours_gitignore: !is_strict && self.export.is_none(), excluded };
        let mut overlays = Vec::new();
        for path in self.located(&self.request.files)? {
            if !path.is_dir() {
                if !excluded.has(&self.name(&path)) {
                    self.files.push(FoundFile { path, is_named: true });
                }
                continue;
            }
            for file in walk.files(&path, |file| self.name(file)) {
                match file {
                    Ok(file) => {
                        if is_kustomization(&file) && !is_strict {
                            let folder = tidied(file.parent().unwrap_or(&file));
                            overlays.push(Environment {
                                is_named: folder == tidied(&path),
                                ..plain_overlay(&folder)
                            });
                        }
                        self.files.push(FoundFile { path: file, is_named: false });
                    }
                    Err(failure) if is_strict => return Err(failure),
                    Err(failure) => self.unread.push(Unread {
                        fingerprint: None,
                        ..Unread::of_file(&path, format!("the plugin {failure}"))
                    }),
                }
            }
            self.note_hidden_changes(&path, excluded);
        }
        Ok(overlays)
    }

    fn note_hidden_changes(&mut self, folder: &Path, excluded: &Exclusions) {
        for file in self.export.iter().flat_map(|export| &export.hidden_changes) {
            let is_yaml = file
                .extension()
                .is_some_and(|ending| ["yaml", "yml", "json"].iter().any(|known| ending == *known));
            if is_yaml && file.starts_with(folder) && !excluded.has(&self.name(file)) {
                self.unread.push(Unread {
                    fingerprint: None,
                    ..Unread::of_file(file, "it has changed, and the sparse checkout leaves it out")
                });
            }
        }
    }

    fn add_deployed(&mut self, excluded: &Exclusions) -> Result<()> {
        let paths: Vec<_> =
            self.files.iter().map(|file| file.path.clone()).filter(|path| is_manifest(path)).collect();
        let charts: Vec<_> = paths
            .iter()
            .filter(|file| is_chart_file(file))
            .map(|file| tidied(file.parent().unwrap_or(file)))
            .collect();
        for chart in &charts {
            self.export.inspect(|export| export.lend_dependencies(chart));
        }
        let mut declarations = declarations_in(&paths);
        // A chart's templates are not what they seem until they are rendered.
        declarations.retain(|one| {
            !charts.iter().any(|chart| tidied(&one.file).starts_with(tidied(&chart.join("templates"))))
        });
        self.pins = Pins::among(&declarations);
        let Deployed { environments, unread } = Deployed::by(&declarations);
        self.unread.extend(unread);
        self.environments = environments;
        self.add_named_chart()?;
        let named_folders: Vec<_> =
            self.located(&self.request.files)?.iter().map(|path| real(path)).collect();
        for declared in self.settings.environments.clone() {
            if named_folders.iter().any(|folder| real(&declared.chart).starts_with(folder)) {
                self.environments.push(self.declared_chart(&declared));
            }
        }
        let environments = std::mem::take(&mut self.environments);
        self.environments = environments
            .into_iter()
            .filter(|one| one.is_named || !excluded.has(&self.name(&one.folder)))
            .collect();

        for folder in &charts {
            let is_a_dependency =
                charts.iter().any(|outer| folder.starts_with(tidied(&outer.join("charts"))));
            if !is_a_dependency && self.environments.iter().all(|known| real(&known.folder) != real(folder)) {
                let chart = Chart { lacks_values: true, ..Chart::at(folder, RELEASE) };
                self.environments.push(Environment::new(folder, Recipe::Helm(chart)));
            }
        }
        Ok(())
    }

    fn declared_chart(&self, declared: &DeclaredEnvironment) -> Environment {
        let chart =
            Chart { value_files: declared.values.clone(), ..Chart::at(&declared.chart, &declared.name) };
        Environment {
            given_name: Some(declared.name.clone()),
            namespace: declared.namespace.clone(),
            ..Environment::new(&declared.chart, Recipe::Helm(chart))
        }
    }

    /// That of `--helm`.
    fn add_named_chart(&mut self) -> Result<()> {
        let Some(folder) = self.located(self.request.chart.as_slice())?.pop() else { return Ok(()) };
        if !folder.join("Chart.yaml").is_file() {
            let problem = format!("{} is not a chart, as it holds no Chart.yaml", self.name(&folder));
            return Err(Failure::new(problem).hint(
                "Give --helm the folder of a chart. Fetch a remote one first, with helm pull --untar.",
            ));
        }
        self.export.inspect(|export| export.lend_dependencies(&folder));
        let value_files = self.located(&self.request.values)?;
        let chart = Chart {
            lacks_values: self.request.values.is_empty(),
            value_files,
            ..Chart::at(&folder, RELEASE)
        };
        self.environments
            .push(Environment { is_named: true, ..Environment::new(&folder, Recipe::Helm(chart)) });
        Ok(())
    }

    /// A kustomization that a deployer names is rendered only as that deployer does it.
    fn add_overlays(&mut self, overlays: Vec<Environment>) {
        let mut seen: HashSet<_> = self.environments.iter().map(|deployed| real(&deployed.folder)).collect();
        self.environments.extend(overlays.into_iter().filter(|overlay| seen.insert(real(&overlay.folder))));
    }

    fn set_accounted_files_aside(&mut self) {
        if self.environments.is_empty() {
            return;
        }
        let mut used = HashSet::new();
        for environment in &self.environments {
            match &environment.recipe {
                Recipe::Kustomize(overlay) => used.extend(overlay.sources.files().map(|file| real(file))),
                Recipe::Helm(_) => used.extend(environment.inputs().into_iter().map(real)),
            }
        }
        self.files.retain(|file| {
            file.is_named || !(is_kustomization(&file.path) || used.contains(&real(&file.path)))
        });
        self.note_unused_values();
    }

    /// A change to values that nothing is known to use would otherwise pass as no change.
    fn note_unused_values(&mut self) {
        let charts = self.environments.iter().filter_map(|environment| match &environment.recipe {
            Recipe::Helm(chart) => Some((&environment.folder, chart)),
            Recipe::Kustomize(_) => None,
        });
        let charts: Vec<_> = charts.collect();
        let with_strimzi: Vec<_> =
            charts.iter().filter(|(folder, chart)| chart.may_hold_strimzi(folder)).collect();
        if with_strimzi.is_empty() {
            return;
        }
        for file in self.files.iter().map(|file| tidied(&file.path)) {
            let beside =
                charts.iter().find(|(folder, _)| file.parent().map(tidied).as_ref() == Some(*folder));
            let mut takers =
                with_strimzi.iter().filter(|(folder, _)| beside.is_none_or(|(own, _)| own == folder));
            if let Some((folder, chart)) =
                takers.find(|(folder, _)| beside.is_some() || Chart::could_take(folder, &file))
            {
                let reason = format!(
                    "it looks like values for the chart {}, but nothing names it. List it under \
                     environments in the settings file",
                    self.name(folder)
                );
                // A change of the chart is a change of what these values would give.
                let inputs = chart.files.iter().chain([&file]).map(PathBuf::as_path);
                self.unread.push(Unread {
                    fingerprint: Some(fingerprint(inputs, "")),
                    ..Unread::of_file(&file, reason)
                });
            }
        }
    }
}

fn plain_overlay(folder: &Path) -> Environment {
    Environment::new(folder, Recipe::Kustomize(Overlay::plain(folder).into()))
}
