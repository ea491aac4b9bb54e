//! The files in a folder. A link is listed, and never followed.

use std::path::{Path, PathBuf};

use super::paths::{file_name, has_ending, repository_top};
use super::{git, input};
use crate::base::failure::{Failure, Result};

pub const KUSTOMIZATION_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub struct Walk {
    pub is_recursive: bool,
    pub honours_gitignore: bool,
}

/// The patterns of `--exclude`. As in .gitignore, one matches a folder's contents too.
#[derive(Default)]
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

impl Walk {
    /// A part that cannot be listed is a problem.
    pub fn files(&self, folder: &Path) -> Vec<Result<PathBuf>> {
        let mut found = self.list(folder, self.honours_gitignore);
        if !self.honours_gitignore {
            return found;
        }
        // A folder whose manifests are all ignored, such as rendered output, was named on purpose.
        if !found.iter().flatten().any(|file| is_manifest(file)) {
            return self.list(folder, false);
        }
        // git's rules for ignoring do not apply to what it tracks.
        if repository_top(folder).is_some() {
            for file in git::tracked_although_ignored(folder) {
                let is_in_reach = self.is_recursive || file.parent() == Some(folder);
                if is_in_reach && file.symlink_metadata().is_ok() {
                    found.push(Ok(file));
                }
            }
        }
        found
    }

    fn list(&self, folder: &Path, honours_gitignore: bool) -> Vec<Result<PathBuf>> {
        // Outside a repository, a .gitignore further up is some other project's.
        let is_in_repository = honours_gitignore && repository_top(folder).is_some();
        let entries = ignore::WalkBuilder::new(folder)
            .standard_filters(false)
            .git_ignore(honours_gitignore)
            .parents(is_in_repository)
            .require_git(is_in_repository)
            .max_depth((!self.is_recursive).then_some(1))
            .sort_by_file_name(Ord::cmp)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();
        let mut found = Vec::new();
        for entry in entries {
            match entry {
                Err(error) => found.push(Err(input::unreadable(folder, error))),
                Ok(entry) if entry.depth() == 0 => {}
                Ok(entry) if entry.path_is_symlink() || entry.path().is_file() => {
                    found.push(Ok(entry.into_path()));
                }
                Ok(_) => {}
            }
        }
        found
    }
}

/// Whether git ignores them or not.
pub fn every_file_under(folder: &Path) -> Vec<PathBuf> {
    Walk { is_recursive: true, honours_gitignore: false }.files(folder).into_iter().flatten().collect()
}

/// As in kubectl, a folder stands for its YAML and JSON files.
pub fn is_manifest(file: &Path) -> bool {
    has_ending(file, &["yaml", "yml", "json"]) || is_kustomization(file)
}

pub fn is_kustomization(file: &Path) -> bool {
    KUSTOMIZATION_NAMES.contains(&file_name(file))
}

pub fn kustomization_in(folder: &Path) -> Option<PathBuf> {
    KUSTOMIZATION_NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}
