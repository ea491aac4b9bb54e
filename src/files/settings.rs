//! `.kubectl-strimzi.yaml`. The author of a pull request controls it, so it can never choose a
//! cluster or name a program.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::input;
use super::paths::{real, repository_top, tidied};
use super::tree::Tree;
use super::walk::Exclusions;
use super::yaml::Document;
use crate::base::failure::{Failure, Result};
use crate::base::json::{Json, scalar_text};
use crate::base::path::FieldPath;
use crate::base::words::{list, nearest};
use crate::checks::allow::Allowance;
use crate::checks::verdict::FailOn;
use crate::model::origin::{Location, Origin};
use crate::model::release::NamedRelease;

const FILE_NAME: &str = ".kubectl-strimzi.yaml";

#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// None where there is no file.
    pub file: Option<PathBuf>,
    pub release: Option<NamedRelease>,
    pub fail_on: Option<FailOn>,
    pub exclude: Vec<(String, Location)>,
    pub allow: Vec<Allowance>,
    pub environments: Vec<DeclaredEnvironment>,
}

/// What no deployer's file in the repository describes. Its paths start at the current folder.
#[derive(Debug, Clone, Default)]
pub struct DeclaredEnvironment {
    pub name: String,
    pub chart: PathBuf,
    pub values: Vec<PathBuf>,
    pub namespace: Option<String>,
    /// Only the other side of a plan lists it, so its files may be absent.
    pub is_borrowed: bool,
}

impl Settings {
    /// The named file, or else the nearest one at or above the current folder, within the repository.
    pub fn find(named: Option<&Path>) -> Result<Self> {
        if let Some(file) = named {
            return Self::of(file, input::read(file)?);
        }
        match nearest_places().find(|file| file.is_file()) {
            Some(file) => {
                let tree = Tree::around([&file].into_iter(), None)?;
                Self::of(&file, tree.documents(&tree.locate(&file)?)?)
            }
            None => Ok(Self::default()),
        }
    }

    fn of(file: &Path, documents: Vec<Document>) -> Result<Self> {
        let mut settings = Self { file: Some(file.to_owned()), ..Self::default() };
        let mut documents = documents.into_iter();
        let Some(document) = documents.next() else { return Ok(settings) };
        let name: Arc<str> = input::name(file).into();
        let origin = Origin::of(document.marks.positions(&name));
        let top = Field { value: &document.value, path: FieldPath::default(), origin: &origin };
        if let Some(second) = documents.next() {
            return Err(invalid(origin.at(second.marks.position), "the settings must be one document"));
        }
        if let Some(twice) = document.duplicates.first() {
            return Err(invalid(origin.at(twice.last), &format!("{} is set twice", twice.path)));
        }
        top.expect_keys(&["strimziVersion", "failOn", "exclude", "allow", "environments"])?;

        let release = top.field("strimziVersion");
        if release.value.is_number() {
            return Err(release.invalid("write the release in quotes, since YAML reads 0.50 as 0.5"));
        }
        settings.release = release.parsed(str::parse)?;
        settings.fail_on = top.field("failOn").parsed(str::parse)?;
        for entry in top.field("exclude").items()? {
            let pattern = entry.required_text()?;
            Exclusions::new(std::slice::from_ref(&pattern))
                .map_err(|failure| entry.invalid(&failure.message))?;
            settings.exclude.push((pattern, entry.place()));
        }
        for entry in top.field("allow").items()? {
            settings.allow.push(allowance(&entry)?);
        }
        for entry in top.field("environments").items()? {
            settings.environments.push(environment(&entry, &settings.folder())?);
        }
        Ok(settings)
    }

    /// The same file at a git ref. One that was absent or broken there had no entry in force.
    pub fn as_in(&self, tree: &Tree) -> Self {
        let file = self
            .file
            .clone()
            .or_else(|| nearest_places().find(|file| tree.locate(file).is_ok_and(|copy| copy.is_file())));
        let Some(file) = file else { return Self::default() };
        match tree.locate(&file) {
            Ok(copy) => {
                tree.documents(&copy).and_then(|documents| Self::of(&file, documents)).unwrap_or_default()
            }
            Err(_) => self.clone(),
        }
    }

    /// What one side of a plan is read with: the exclusions of both sides, and the environments of either.
    pub fn shared_with(&self, other: &Self) -> Self {
        let mut shared = self.clone();
        shared.exclude.retain(|(pattern, _)| other.exclude.iter().any(|(same, _)| same == pattern));
        for environment in &other.environments {
            if self.environments.iter().all(|own| own.name != environment.name) {
                shared.environments.push(DeclaredEnvironment { is_borrowed: true, ..environment.clone() });
            }
        }
        shared
    }

    pub fn exclusions_beyond<'a>(
        &'a self,
        earlier: &'a Self,
    ) -> impl Iterator<Item = &'a (String, Location)> {
        self.exclude.iter().filter(|(pattern, _)| earlier.exclude.iter().all(|(old, _)| old != pattern))
    }

    /// Where the file's own paths start.
    pub fn folder(&self) -> PathBuf {
        tidied(self.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(".")))
    }
}

/// At or above the current folder, within the repository.
fn nearest_places() -> impl Iterator<Item = PathBuf> {
    let here = real(Path::new("."));
    let top = repository_top(&here).unwrap_or(here.clone());
    let levels = here.ancestors().take_while(|above| above.starts_with(&top)).count();
    (0..levels).map(|level| Path::new(&"../".repeat(level)).join(FILE_NAME))
}

fn allowance(entry: &Field) -> Result<Allowance> {
    entry.expect_keys(&["rule", "resource", "reason"])?;
    let rule = entry.field("rule");
    let name = rule.required_text()?;
    let everywhere = Allowance::new(&name, None).map_err(|problem| rule.invalid(&problem))?;
    let on_resource = entry.field("resource").parsed(|resource| Allowance::new(&name, Some(resource)))?;
    let mut allowance = on_resource.unwrap_or(everywhere);
    allowance.reason = entry.field("reason").text()?;
    allowance.written_at = Some(entry.place());
    Ok(allowance)
}

fn environment(entry: &Field, folder: &Path) -> Result<DeclaredEnvironment> {
    entry.expect_keys(&["name", "helm", "values", "namespace"])?;
    let path = |field: &Field| Ok(tidied(&folder.join(field.required_text()?)));
    Ok(DeclaredEnvironment {
        name: entry.field("name").required_text()?,
        chart: path(&entry.field("helm"))?,
        values: entry.field("values").items()?.iter().map(path).collect::<Result<_>>()?,
        namespace: entry.field("namespace").text()?,
        is_borrowed: false,
    })
}

fn invalid(place: Location, problem: &str) -> Failure {
    Failure::new(format!("{place}: {problem}")).hint("Correct the settings file at that place.")
}

/// A value of the file, which knows where it stands.
struct Field<'a> {
    value: &'a Value,
    path: FieldPath,
    origin: &'a Origin,
}

impl Field<'_> {
    fn place(&self) -> Location {
        self.origin.locate(&self.path)
    }

    fn invalid(&self, problem: &str) -> Failure {
        if self.path.0.is_empty() {
            return invalid(self.place(), problem);
        }
        invalid(self.place(), &format!("{}: {problem}", self.path))
    }

    fn field(&self, key: &str) -> Self {
        Self { value: &self.value[key], path: self.path.key(key), origin: self.origin }
    }

    fn expect_keys(&self, known: &[&str]) -> Result<()> {
        if !self.value.is_object() {
            return Err(self.invalid(&format!("expected a map with the keys {}", list(known))));
        }
        let Some((key, _)) = self.value.entries().find(|(key, _)| !known.contains(&key.as_str())) else {
            return Ok(());
        };
        Err(self.field(key).invalid(&match nearest(key, known.iter().copied()) {
            Some(meant) => format!("no such setting; did you mean {meant}?"),
            None => format!("no such setting; the keys here are {}", list(known)),
        }))
    }

    fn items(&self) -> Result<Vec<Self>> {
        if !self.value.is_array() && !self.value.is_null() {
            return Err(self.invalid("expected a list"));
        }
        let item = |(index, value)| Self { value, path: self.path.index(index), origin: self.origin };
        Ok(self.value.items().iter().enumerate().map(item).collect())
    }

    fn text(&self) -> Result<Option<String>> {
        if self.value.is_null() {
            return Ok(None);
        }
        let text = scalar_text(self.value).ok_or_else(|| self.invalid("expected text"))?;
        Ok(Some(text.into_owned()))
    }

    fn required_text(&self) -> Result<String> {
        self.text()?.ok_or_else(|| self.invalid("a value is needed here"))
    }

    fn parsed<T>(&self, parse: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>> {
        self.text()?.map(|text| parse(&text).map_err(|problem| self.invalid(&problem))).transpose()
    }
}
