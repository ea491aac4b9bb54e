//! One side's files. Everything that is read or rendered goes through here, and so never comes from
//! `.git` or from behind a link that leads out of the repository.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use serde_json::Value;

use super::git::Export;
use super::input;
use super::paths::{current_folder, folder_of, has_ending, real, relative_to, repository_top};
use super::paths::{shared_start, tidied};
use super::signs::Signs;
use super::walk::{every_file_under, kustomization_in};
use super::yaml::Document;
use crate::base::failure::{Failure, Result};
use crate::base::parallel::Memo;

/// Paths in a tree are absolute.
#[derive(Default)]
pub struct Tree {
    /// The two sides of a plan compare their paths from here.
    pub anchor: PathBuf,
    pub export: Option<Arc<Export>>,
    tops: Vec<PathBuf>,
    pub is_repository: bool,
    /// The named folder stands for a whole repository, as each side of `--from` does.
    pub is_a_copy: bool,
    /// Each named path in the work tree, and as it was typed.
    spellings: Vec<(PathBuf, PathBuf)>,
    here: PathBuf,
    /// What stands in for the disk: pipes, the user's own values, and edits that are being tried.
    held: HashMap<PathBuf, Arc<Vec<u8>>>,
    summaries: Memo<PathBuf, Summary>,
    folders: Memo<PathBuf, Signs>,
}

/// What a path leads to, under its real name.
#[derive(Debug, PartialEq, Eq)]
pub enum Place {
    File(PathBuf),
    Folder(PathBuf),
    Absent,
    Outside,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Summary {
    pub digest: u64,
    pub signs: Signs,
}

/// Equal within one run for equal values. The key is random, so a collision cannot be prepared.
pub fn digest(value: impl Hash) -> u64 {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEY.hash_one(value)
}

/// Links above the repository are resolved. One inside it is the repository's content, and stays.
fn absolute(typed: &Path) -> PathBuf {
    let path = tidied(&current_folder().join(typed));
    if let Some(top) = path.ancestors().find(|above| above.join(".git").exists()) {
        return tidied(&real(top).join(relative_to(top, &path)));
    }
    let existing = path.ancestors().find(|above| above.is_dir()).unwrap_or(&path);
    tidied(&real(existing).join(relative_to(existing, &path)))
}

impl Tree {
    /// The work tree around the named paths, or else an export of it.
    pub fn around<'a>(named: impl Iterator<Item = &'a PathBuf>, export: Option<Arc<Export>>) -> Result<Self> {
        let mut tree = Self { export, here: current_folder(), ..Self::default() };
        let mut anchor: Option<PathBuf> = None;
        for typed in named {
            tree.spellings.push((absolute(typed), typed.clone()));
            let path = tree.locate(typed)?;
            let folder = if path.is_dir() { &path } else { folder_of(&path) };
            anchor = Some(anchor.map_or(folder.to_owned(), |others| shared_start(&others, folder)));
            let top = path.ancestors().find(|above| above.join(".git").exists());
            if let Some(top) = top {
                tree.is_repository = true;
                tree.tops.push(top.to_owned());
            } else if folder.starts_with(&tree.here) && tree.here.parent().is_some() {
                tree.tops.push(tree.here.clone());
            } else {
                tree.tops.push(folder.to_owned());
            }
            // Standard input and pipes can be read only once.
            let is_a_pipe = input::is_stdin(typed) || (path.exists() && !path.is_file() && !path.is_dir());
            let is_own_link = path.is_symlink() && path.is_file();
            if input::is_stdin(typed) || (top.is_none() && (is_a_pipe || is_own_link)) {
                tree.hold(path, input::read_bytes(typed)?);
            }
        }
        tree.tops.sort();
        tree.tops.dedup();
        tree.anchor = anchor.unwrap_or_else(|| tree.here.clone());
        Ok(tree)
    }

    /// For `--from`, where the named folder stands for a whole repository.
    pub fn into_copy(self) -> Self {
        Self { is_a_copy: true, ..self }
    }

    /// A named folder that one side lacks must not shift that side's keys.
    pub fn with_one_anchor(mut old: Self, mut new: Self) -> Result<(Self, Self)> {
        if let Some(export) = &old.export {
            new.anchor = export.original(old.top_of(&old.anchor));
            old.anchor = export.counterpart(&new.anchor)?;
        }
        Ok((old, new))
    }

    /// The same tree, for trying edits on.
    pub fn copy(&self) -> Self {
        Self {
            anchor: self.anchor.clone(),
            export: self.export.clone(),
            tops: self.tops.clone(),
            is_repository: self.is_repository,
            is_a_copy: self.is_a_copy,
            spellings: self.spellings.clone(),
            here: self.here.clone(),
            held: self.held.clone(),
            ..Self::default()
        }
    }

    /// Whether a file on the disk has been given another text.
    pub fn is_replaced(&self, file: &Path) -> bool {
        self.held
            .get(file)
            .is_some_and(|held| file.is_file() && input::read_bytes(file).is_ok_and(|own| own != **held))
    }

    pub fn hold(&mut self, file: PathBuf, bytes: Vec<u8>) {
        self.held.insert(file, bytes.into());
    }

    /// Where a path that the user typed is on this side.
    pub fn locate(&self, typed: &Path) -> Result<PathBuf> {
        let path = absolute(typed);
        match &self.export {
            Some(export) => export.counterpart(&path),
            None => Ok(path),
        }
    }

    /// As `locate`, for a file of the user's own that may lie outside the repository.
    pub fn admit(&mut self, typed: &Path) -> Result<PathBuf> {
        if let Ok(path) = self.locate(typed)
            && self.tops.iter().any(|top| self.is_repository && path.starts_with(top))
        {
            return Ok(path);
        }
        let path = absolute(typed);
        if typed.exists() {
            self.hold(path.clone(), input::read_bytes(typed)?);
        }
        Ok(path)
    }

    /// A folder in which git can be asked about the repository.
    pub fn work_folder(&self) -> PathBuf {
        self.export.as_ref().map_or(self.anchor.clone(), |export| export.original(self.top_of(&self.anchor)))
    }

    pub fn tops(&self) -> &[PathBuf] {
        &self.tops
    }

    pub fn top_of<'a>(&'a self, path: &'a Path) -> &'a Path {
        self.tops.iter().find(|top| path.starts_with(top)).map_or(folder_of(path), PathBuf::as_path)
    }

    pub fn place(&self, path: &Path) -> Place {
        if self.held.contains_key(path) {
            return Place::File(path.to_owned());
        }
        let Ok(target) = path.canonicalize() else { return Place::Absent };
        if !self.holds(&target) {
            Place::Outside
        } else if target.is_dir() {
            Place::Folder(target)
        } else if target.is_file() {
            Place::File(target)
        } else {
            Place::Absent
        }
    }

    fn holds(&self, target: &Path) -> bool {
        let is_gits =
            |inside: &Path| inside.components().any(|part| part.as_os_str().eq_ignore_ascii_case(".git"));
        if let Some(inside) = self.tops.iter().find_map(|top| target.strip_prefix(top).ok()) {
            return !is_gits(inside);
        }
        // With no repository to bound it, a kustomization may use any other, as in kubectl.
        !self.is_repository
            && !is_gits(target)
            && repository_top(folder_of(target)).is_none()
            && target.ancestors().any(|above| kustomization_in(above).is_some())
    }

    pub fn is_file(&self, path: &Path) -> bool {
        matches!(self.place(path), Place::File(_))
    }

    pub fn leads_out(&self, path: &Path) -> String {
        format!("{} leads outside the repository", self.name(path))
    }

    pub fn bytes(&self, file: &Path) -> Result<Arc<Vec<u8>>> {
        let target = match self.place(file) {
            Place::File(target) => target,
            Place::Outside => {
                return Err(Failure::new(self.leads_out(file)).hint("Replace the link with the file itself."));
            }
            Place::Absent | Place::Folder(_) => {
                return Err(input::unreadable(self.name(file).as_ref(), "No such file or directory"));
            }
        };
        match self.held.get(&target) {
            Some(bytes) => Ok(bytes.clone()),
            None => Ok(input::read_bytes(&target)?.into()),
        }
    }

    /// Empty for a file that cannot be read.
    pub fn text(&self, file: &Path) -> String {
        let bytes = self.bytes(file).unwrap_or_default();
        input::decode("", &bytes).unwrap_or_default().into_owned()
    }

    pub fn documents(&self, file: &Path) -> Result<Vec<Document>> {
        let name = self.name(file);
        input::parse(&name, &input::decode(&name, &self.bytes(file)?)?)
    }

    /// The content of a file that is one document. Null where it cannot be read.
    pub fn value(&self, file: &Path) -> Value {
        self.documents(file).unwrap_or_default().pop().map(|document| document.value).unwrap_or_default()
    }

    pub fn summary(&self, file: &Path) -> Summary {
        self.summaries.get(file.to_owned(), || {
            let Ok(bytes) = self.bytes(file) else {
                // A file that cannot be opened may hold anything.
                let signs = Signs { strimzi: self.is_file(file), ..Signs::default() };
                return Summary { digest: digest(file.read_link().ok()), signs };
            };
            let mut unpacked = Vec::new();
            if has_ending(file, &["tgz"]) {
                let archive = flate2::read::GzDecoder::new(bytes.as_slice());
                // Helm reports a damaged archive when it renders.
                let _ = archive.take(input::LARGEST_FILE as u64).read_to_end(&mut unpacked);
            }
            let content = if unpacked.is_empty() { bytes.as_slice() } else { &unpacked };
            Summary { digest: digest(&bytes), signs: Signs::of(&encoding_rs::UTF_8.decode(content).0) }
        })
    }

    pub fn signs<'a>(&self, files: impl IntoIterator<Item = &'a PathBuf>) -> Signs {
        let mut signs = Signs::default();
        for file in files {
            signs.add(self.summary(file).signs);
        }
        signs
    }

    pub fn signs_under(&self, folder: &Path) -> Signs {
        self.folders.get(folder.to_owned(), || {
            let mut files = every_file_under(folder);
            files.retain(|file| !is_prose(file));
            self.signs(&files)
        })
    }

    /// What a path is called on both sides of a plan.
    pub fn key(&self, path: &Path) -> PathBuf {
        relative_to(&self.anchor, path)
    }

    pub fn path_of(&self, key: &Path) -> PathBuf {
        tidied(&self.anchor.join(key))
    }

    /// A path as the user would type it.
    pub fn name(&self, path: &Path) -> String {
        input::name(&tidied(&self.spelled(path)))
    }

    /// As `name`, and starting just as the named path that it is under.
    pub fn typed_name(&self, path: &Path) -> String {
        input::name(&self.spelled(path))
    }

    fn spelled(&self, path: &Path) -> PathBuf {
        let path = self.export.as_ref().map_or(path.to_owned(), |export| export.original(path));
        for (named, typed) in &self.spellings {
            match path.strip_prefix(named) {
                Ok(rest) if rest.as_os_str().is_empty() => return typed.clone(),
                Ok(rest) => return typed.join(rest),
                Err(_) => {}
            }
        }
        if self.spellings.iter().any(|(_, typed)| typed.is_absolute()) {
            return path;
        }
        relative_to(&self.here, &path)
    }
}

/// Documentation shows manifests, and deploys none.
pub fn is_prose(file: &Path) -> bool {
    #[rustfmt::skip]
    const ENDINGS: &[&str] = &[
        "md", "mdx", "markdown", "adoc", "rst", "txt", "html", "css", "ipynb", "log", "pdf", "drawio", "svg",
        "png", "jpg", "jpeg", "gif", "webp", "ico", "mp4", "ttf", "eot", "woff", "woff2",
    ];
    has_ending(file, ENDINGS)
}
