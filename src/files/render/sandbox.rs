//! A scratch folder with only the files that one rendering may read. Nothing else can change the
//! result, so a digest of these files tells whether rendering again is needed.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;

use crate::files::paths::{folder_of, real, relative_to};
use crate::files::tree::{Tree, digest};

#[derive(Clone)]
pub enum Content {
    CopyOf(PathBuf),
    Text(String),
}

/// By the place that each file has, or would have, in the tree.
#[derive(Clone, Default)]
pub struct Sandbox(pub BTreeMap<PathBuf, Content>);

/// Deleted when it is dropped.
pub struct Scratch {
    _folder: TempDir,
    root: PathBuf,
}

impl Sandbox {
    /// The same for the same files around `folder`, wherever that lies.
    pub fn digest(&self, tree: &Tree, folder: &Path) -> u64 {
        let mut entries = Vec::new();
        for (path, content) in &self.0 {
            let content = match content {
                Content::CopyOf(file) => tree.summary(file).digest,
                Content::Text(text) => digest(text),
            };
            entries.push((relative_to(folder, path), content));
        }
        digest(entries)
    }

    pub fn write(&self, tree: &Tree) -> Result<Scratch, String> {
        let failed = |error: std::io::Error| format!("its files cannot be copied for rendering: {error}");
        let folder = tempfile::tempdir().map_err(failed)?;
        let scratch = Scratch { root: real(folder.path()), _folder: folder };
        for (path, content) in &self.0 {
            let copy = scratch.path_of(path);
            std::fs::create_dir_all(folder_of(&copy)).map_err(failed)?;
            let written = match content {
                Content::CopyOf(file) => {
                    std::fs::write(copy, &*tree.bytes(file).map_err(|failure| failure.message)?)
                }
                Content::Text(text) => std::fs::write(copy, text),
            };
            written.map_err(failed)?;
        }
        Ok(scratch)
    }
}

impl Scratch {
    pub fn path_of(&self, path: &Path) -> PathBuf {
        let steps = path.components().filter(|step| matches!(step, Component::Normal(_)));
        self.root.join(steps.collect::<PathBuf>())
    }

    /// A renderer's complaint, with paths that start in the repository.
    pub fn without_own_paths(&self, text: &str, tree: &Tree) -> String {
        let mut text = text.to_owned();
        for start in [&tree.anchor].into_iter().chain(tree.tops()) {
            let copy = self.path_of(start).display().to_string();
            text = text.replace(&format!("{copy}/"), "").replace(&copy, ".");
        }
        text.replace(&*self.root.to_string_lossy(), "")
    }
}
