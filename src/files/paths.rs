//! Spelling and comparing paths.

use std::path::{Component, Path, PathBuf};

/// Without `.` and `..`, where that can be told from the path alone.
pub fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        let follows_a_name = matches!(tidy.components().next_back(), Some(Component::Normal(_)));
        if part == Component::ParentDir && follows_a_name {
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

pub fn current_folder() -> PathBuf {
    real(Path::new("."))
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|ending| own == *ending))
}

/// The nearest folder at or above this one that holds `.git`.
pub fn repository_top(folder: &Path) -> Option<PathBuf> {
    let folder = folder.canonicalize().ok()?;
    folder.ancestors().find(|above| above.join(".git").exists()).map(Path::to_owned)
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

/// The start that two paths have in common.
pub fn shared_start(one: &Path, other: &Path) -> PathBuf {
    one.components().zip(other.components()).take_while(|(a, b)| a == b).map(|(part, _)| part).collect()
}
