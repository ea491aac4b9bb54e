//! Proves a fix by rendering: every kustomization that uses a changed file must give what it gave before.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use crate::base::diff::{Pairing, differences};
use crate::base::parallel::map_each;
use crate::base::words::shortened;
use crate::files::kustomize::Sources;
use crate::files::process::RENDER_DEADLINE;
use crate::files::walk::{every_file_under, real, relative_to, top_of};
use crate::files::{input, kustomize};
use crate::model::Resource;

pub struct Kustomization {
    pub folder: PathBuf,
    pub sources: Sources,
    /// Under their real names.
    pub files: BTreeSet<PathBuf>,
}

/// Those in the repository of any of these paths.
pub fn kustomizations_around(paths: &[PathBuf]) -> Vec<Kustomization> {
    let tops: BTreeSet<_> = paths.iter().map(|path| top_of(path)).collect();
    let folders: BTreeSet<_> = tops.iter().flat_map(|top| kustomize::all_under(top)).collect();
    let read = |folder: PathBuf| {
        let sources = Sources::of(&folder);
        Kustomization { files: sources.files().map(|file| real(file)).collect(), sources, folder }
    };
    // A component is rendered only as a part of others.
    folders.into_iter().map(read).filter(|found| !found.sources.is_component).collect()
}

fn rendered(folder: &Path) -> Result<Vec<Value>, String> {
    let bytes = kustomize::render(folder, &[], RENDER_DEADLINE)?;
    let documents =
        input::parse("its output", &String::from_utf8_lossy(&bytes)).map_err(|failure| failure.message)?;
    Ok(documents.into_iter().map(|document| document.value).collect())
}

impl Kustomization {
    pub fn renders(&self) -> bool {
        rendered(&self.folder).is_ok()
    }

    /// Renders a copy in which the files have their new texts.
    pub fn rendered_with(&self, new_texts: &BTreeMap<PathBuf, &str>) -> Result<Vec<Value>, String> {
        let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
        let in_copy = |path: &Path| {
            let steps = path.components().filter(|step| matches!(step, Component::Normal(_)));
            scratch.path().join(steps.collect::<PathBuf>())
        };
        let folders = self.sources.bases.iter().map(|base| real(base)).chain([self.folder.clone()]);
        let files: BTreeSet<_> = folders
            .flat_map(|folder| every_file_under(&folder))
            .chain(self.sources.files().cloned())
            .collect();
        for file in files {
            let copy = in_copy(&file);
            let written = fs::create_dir_all(copy.parent().unwrap_or(&copy)).and_then(|()| {
                match new_texts.get(&real(&file)) {
                    Some(text) => fs::write(&copy, text),
                    None => fs::copy(&file, &copy).map(drop),
                }
            });
            written.map_err(|error| format!("{} cannot be copied: {error}", file.display()))?;
        }
        rendered(&in_copy(&self.folder))
            .map_err(|cause| cause.replace(&*scratch.path().to_string_lossy(), ""))
    }

    /// `converted` gives a resource as a fix of it alone would leave it.
    fn check(
        &self,
        new_texts: &BTreeMap<PathBuf, &str>,
        converted: &(dyn Fn(&Value) -> Value + Sync),
    ) -> Result<(), String> {
        let name = relative_to(&real(Path::new(".")), &self.folder).display().to_string();
        let before = rendered(&self.folder).map_err(|cause| {
            format!(
                "{name} uses it and cannot be rendered, so the fix cannot be proved: {}",
                shortened(&cause, 200)
            )
        })?;
        let after = self
            .rendered_with(new_texts)
            .map_err(|cause| format!("{name} would no longer render: {}", shortened(&cause, 200)))?;
        let by_id = |all: Vec<Value>| {
            all.into_iter().map(|body| (Resource::new(body.clone()).id, body)).collect::<BTreeMap<_, _>>()
        };
        let before = by_id(before);
        let after = by_id(after);
        if !before.keys().eq(after.keys()) {
            return Err(format!("{name} would render other resources than it does now"));
        }
        for ((id, old), new) in before.iter().zip(after.values()) {
            if old == new {
                continue;
            }
            let expected = converted(old);
            let actual = converted(new);
            if let Some(difference) = differences(&expected, &actual, Pairing::Name).first() {
                return Err(format!("{name} would then give {id} another {}", difference.path));
            }
        }
        Ok(())
    }
}

/// Each changed file that a kustomization would suffer from, with the reason.
pub fn unproven(
    all: &[Kustomization],
    new_texts: &BTreeMap<PathBuf, &str>,
    converted: &(dyn Fn(&Value) -> Value + Sync),
) -> BTreeMap<PathBuf, String> {
    let users: Vec<_> =
        all.iter().filter(|user| new_texts.keys().any(|file| user.files.contains(file))).collect();
    let results = map_each(&users, |user| user.check(new_texts, converted));
    let mut unproven = BTreeMap::new();
    for (user, result) in users.iter().zip(results) {
        let Err(reason) = result else { continue };
        // A base need not render by itself. Its overlays speak for it.
        let is_a_base =
            users.iter().any(|other| other.sources.bases.iter().any(|base| real(base) == user.folder));
        if is_a_base && !user.renders() {
            continue;
        }
        for file in new_texts.keys().filter(|file| user.files.contains(*file)) {
            unproven.entry(file.clone()).or_insert(reason.clone());
        }
    }
    unproven
}
