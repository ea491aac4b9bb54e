//! `.kubectl-strimzi.yaml`. The author of a pull request controls it, so it can never choose a
//! cluster or name a program.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use super::paths::{real, repository_top, tidied};
use super::tree::Tree;
use super::walk::Exclusions;
use super::yaml::Document;
use super::{input, typed};
use crate::base::failure::{Failure, Result};
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::checks::allow::Allowance;
use crate::checks::registry::known_name;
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
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with a name and a helm chart")]
pub struct DeclaredEnvironment {
    pub name: String,
    #[serde(rename = "helm")]
    pub chart: PathBuf,
    #[serde(default)]
    pub values: Vec<PathBuf>,
    pub namespace: Option<String>,
    /// Only the other side of a plan lists it, so its files may be absent.
    #[serde(skip)]
    pub is_borrowed: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields, expecting = "a map of settings")]
struct WrittenSettings {
    #[serde(deserialize_with = "parsed")]
    strimzi_version: Option<NamedRelease>,
    #[serde(deserialize_with = "parsed")]
    fail_on: Option<FailOn>,
    exclude: Vec<String>,
    allow: Vec<WrittenAllowance>,
    environments: Vec<DeclaredEnvironment>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with a rule")]
struct WrittenAllowance {
    rule: String,
    resource: Option<String>,
    reason: Option<String>,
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
        let origin = Origin::of(document.marks.positions(&input::name(file).into()));
        if let Some(second) = documents.next() {
            return Err(invalid(origin.at(second.marks.position), "the settings must be one document"));
        }
        if let Some(twice) = document.duplicates.first() {
            return Err(invalid(origin.at(twice.last), &format!("{} is set twice", twice.path)));
        }
        if document.value["strimziVersion"].is_number() {
            let problem = "write the release in quotes, since YAML reads 0.50 as 0.5";
            return Err(invalid_field(&origin, &FieldPath::dotted("strimziVersion"), problem));
        }
        // serde would take a list for a map's values, in order.
        let mut maps = vec![(FieldPath::default(), &document.value)];
        maps.extend(["allow[]", "environments[]"].into_iter().flat_map(|list| document.value.select(list)));
        if let Some((path, _)) = maps.iter().find(|(_, value)| value.is_array()) {
            return Err(invalid_field(&origin, path, "expected a map, and not a list"));
        }
        let written: WrittenSettings = typed::read(&document.value)
            .map_err(|(path, problem)| invalid_field(&origin, &path, &problem))?;

        settings.release = written.strimzi_version;
        settings.fail_on = written.fail_on;
        for (index, pattern) in written.exclude.into_iter().enumerate() {
            let path = FieldPath::dotted("exclude").index(index);
            Exclusions::new(std::slice::from_ref(&pattern))
                .map_err(|failure| invalid_field(&origin, &path, &failure.message))?;
            settings.exclude.push((pattern, origin.locate(&path)));
        }
        for (index, entry) in written.allow.into_iter().enumerate() {
            settings.allow.push(allowance(entry, &origin, &FieldPath::dotted("allow").index(index))?);
        }
        let folder = settings.folder();
        for mut environment in written.environments {
            for path in environment.values.iter_mut().chain([&mut environment.chart]) {
                *path = tidied(&folder.join(&path));
            }
            settings.environments.push(environment);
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

fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err = String>>(field: D) -> Result<Option<T>, D::Error> {
    String::deserialize(field)?.parse().map(Some).map_err(de::Error::custom)
}

fn allowance(entry: WrittenAllowance, origin: &Origin, path: &FieldPath) -> Result<Allowance> {
    let name =
        known_name(&entry.rule).map_err(|problem| invalid_field(origin, &path.key("rule"), &problem))?;
    let mut allowance = Allowance::new(name, entry.resource.as_deref())
        .map_err(|problem| invalid_field(origin, &path.key("resource"), &problem))?;
    allowance.reason = entry.reason;
    allowance.written_at = Some(origin.locate(path));
    Ok(allowance)
}

fn invalid(place: Location, problem: &str) -> Failure {
    Failure::new(format!("{place}: {problem}")).hint("Correct the settings file at that place.")
}

fn invalid_field(origin: &Origin, path: &FieldPath, problem: &str) -> Failure {
    if path.0.is_empty() {
        return invalid(origin.start(), problem);
    }
    invalid(origin.locate(path), &format!("{path}: {problem}"))
}
