//! Replacing several files so that a full disk changes none of them.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::rewrite::Rewrite;

/// A new text that waits beside its file. It is deleted if it is never put in place.
pub struct Staged<'a> {
    rewrite: &'a Rewrite,
    target: PathBuf,
    /// Its name is fixed, so that a later run takes over what a killed one left.
    copy: PathBuf,
    /// A rename would lose the file's owner or its other names.
    must_write_in_place: bool,
}

impl<'a> Staged<'a> {
    pub fn new(rewrite: &'a Rewrite) -> io::Result<Self> {
        let target = rewrite.path.canonicalize()?;
        let metadata = target.metadata()?;
        if metadata.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        if fs::read(&target)? != rewrite.old.as_bytes() {
            return Err(io::Error::other("it changed meanwhile"));
        }
        let name = target.file_name().unwrap_or_default().to_string_lossy();
        let copy = target.with_file_name(format!(".{name}.strimzi-fix"));
        // It may be a link that someone has put there.
        let _ = fs::remove_file(&copy);
        let mut file = File::create_new(&copy)?;
        let mut staged = Self { rewrite, target, copy, must_write_in_place: false };
        staged.must_write_in_place = !can_stand_in(&staged.copy, &metadata);
        file.set_permissions(metadata.permissions())?;
        file.write_all(rewrite.new.as_bytes())?;
        file.sync_all()?;
        Ok(staged)
    }

    pub fn put_in_place(self) -> io::Result<()> {
        if !self.must_write_in_place {
            return fs::rename(&self.copy, &self.target);
        }
        // Never emptied first, so that the file keeps the room that it has.
        let mut file = File::options().write(true).open(&self.target)?;
        file.write_all(self.rewrite.new.as_bytes())?;
        file.set_len(self.rewrite.new.len() as u64)
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.copy);
    }
}

#[cfg(unix)]
fn can_stand_in(copy: &Path, original: &Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, chown};
    original.nlink() == 1 && chown(copy, Some(original.uid()), Some(original.gid())).is_ok()
}

#[cfg(not(unix))]
fn can_stand_in(_: &Path, _: &Metadata) -> bool {
    true
}
