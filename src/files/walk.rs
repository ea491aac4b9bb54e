//! The files in a folder.

use std::path::{Path, PathBuf};

use super::{git, input, kustomize};
use crate::base::failure::{Failure, Result};

pub struct Walk<'a> {
    pub is_recursive: bool,
    pub honours_gitignore: bool,
    pub excluded: &'a Exclusions,
}

/// The patterns of `--exclude`. As in .gitignore, one matches a folder's contents too.
pub struct Exclusions(globset::GlobSet);

impl Exclusions {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let mut set = globset::GlobSetBuilder::new();
        let invalid = |error| {
            Failure::new(format!("--exclude: {error}"))
                .hint("Write a pattern such as 'charts/**' or '*.values.yaml'.")
        };
        for pattern in patterns.iter().map(|pattern| pattern.trim_start_matches("./").trim_end_matches('/')) {
            let pattern = pattern.strip_suffix("/**").unwrap_or(pattern);
            let anywhere =
                if pattern.starts_with('/') { pattern.to_owned() } else { format!("**/{pattern}") };
            for glob in [format!("{anywhere}/**"), anywhere] {
                set.add(globset::GlobBuilder::new(&glob).literal_separator(true).build().map_err(invalid)?);
            }
        }
        Ok(Self(set.build().map_err(invalid)?))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

impl Walk<'_> {
    /// As in kubectl, a folder gives its YAML and JSON files. A part that cannot be listed is a problem.
    pub fn files(&self, folder: &Path, name: impl Fn(&Path) -> String) -> Vec<Result<PathBuf>> {
        let mut found = self.list(folder, self.honours_gitignore);
        // A folder that is ignored whole, such as rendered output, was named on purpose.
        if found.is_empty() {
            found = self.list(folder, false);
        } else if self.honours_gitignore && repository_top(folder).is_some() {
            // git's rules for ignoring do not apply to what it tracks.
            let tracked = git::tracked_although_ignored(folder).into_iter();
            let is_in_reach =
                |file: &PathBuf| is_manifest(file) && (self.is_recursive || file.parent() == Some(folder));
            found.extend(tracked.filter(is_in_reach).map(Ok));
        }
        found.retain(|file| !file.as_ref().is_ok_and(|file| self.excluded.has(&name(file))));
        found
    }

    fn list(&self, folder: &Path, honours_gitignore: bool) -> Vec<Result<PathBuf>> {
        // Outside a repository, a .gitignore further up is some other project's.
        let is_in_repository = repository_top(folder).is_some();
        let entries = ignore::WalkBuilder::new(folder)
            .standard_filters(false)
            .git_ignore(honours_gitignore)
            .parents(honours_gitignore && is_in_repository)
            .require_git(is_in_repository)
            .max_depth((!self.is_recursive).then_some(1))
            .sort_by_file_name(Ord::cmp)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();

        let paths = entries.map(|entry| {
            entry.map(ignore::DirEntry::into_path).map_err(|error| input::unreadable(folder, error))
        });
        paths.filter(|path| path.as_deref().map_or(true, is_manifest)).collect()
    }
}

pub fn is_manifest(file: &Path) -> bool {
    let ending = file.extension().and_then(|ending| ending.to_str()).unwrap_or_default();
    (["yaml", "yml", "json"].contains(&ending) || kustomize::is_kustomization(file)) && file.is_file()
}

/// Without `.` and `..`, where that can be told from the path alone.
pub fn tidied(path: &Path) -> PathBuf {
    use std::path::Component::{CurDir, Normal, ParentDir};
    let mut tidy = PathBuf::new();
    for part in path.components().filter(|part| *part != CurDir) {
        if part == ParentDir && matches!(tidy.components().next_back(), Some(Normal(_))) {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    if tidy.as_os_str().is_empty() { PathBuf::from(".") } else { tidy }
}

/// The same file under any of its names.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The nearest folder at or above this one that holds `.git`.
pub fn repository_top(folder: &Path) -> Option<PathBuf> {
    let folder = folder.canonicalize().ok()?;
    folder.ancestors().find(|above| above.join(".git").exists()).map(Path::to_owned)
}

pub fn every_file_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
    walk.build().flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file())
}

/// The way from one folder to a path. Both are absolute.
pub fn relative_to(folder: &Path, path: &Path) -> PathBuf {
    for (steps, above) in folder.ancestors().enumerate() {
        if let Ok(rest) = path.strip_prefix(above) {
            return tidied(&Path::new(&"../".repeat(steps)).join(rest));
        }
    }
    path.to_owned()
}

/// The top of the repository that a path is in. Outside one, the current folder stands in if the
/// path is below it, and otherwise the path's own folder.
pub fn top_of(path: &Path) -> PathBuf {
    let path = real(path);
    let folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
    let here = Some(real(Path::new("."))).filter(|here| folder.starts_with(here) && here.parent().is_some());
    repository_top(folder).or(here).unwrap_or(folder.to_owned())
}
