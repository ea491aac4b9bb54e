//! A copy of a repository as it was at a ref. The work tree and the index are left alone.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::walk::{real, tidied};
use crate::base::failure::{Failure, Result};
use crate::base::secrets::scrubbed;
use crate::base::words::shell_word;

pub struct Export {
    /// Deleted when this is dropped.
    _folder: tempfile::TempDir,
    copy: PathBuf,
    work_tree: PathBuf,
    pub reference: String,
}

fn git(folder: &Path, index: Option<&Path>, arguments: &[&str]) -> Result<String, String> {
    let mut command = Command::new("git");
    command
        .arg("-C")
        .arg(folder)
        .args(["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"])
        .args(arguments);
    command.envs(index.map(|index| ("GIT_INDEX_FILE", index))).env("GIT_LFS_SKIP_SMUDGE", "1");
    let output =
        command.stdin(Stdio::null()).output().map_err(|error| format!("git did not start: {error}"))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(scrubbed(&text(&output.stderr))) }
}

/// A path that may not exist, with its links resolved as far as it does.
fn resolved(path: &Path) -> PathBuf {
    let path = tidied(&std::path::absolute(path).unwrap_or(path.to_owned()));
    let existing = path.ancestors().find(|above| above.exists()).unwrap_or(&path);
    tidied(&real(existing).join(path.strip_prefix(existing).unwrap_or(Path::new(""))))
}

fn missing_reference(work_tree: &Path, reference: &str) -> Failure {
    let remotes = git(work_tree, None, &["remote"]).unwrap_or_default();
    let is_shallow =
        git(work_tree, None, &["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true");
    let (remote, branch) = reference
        .split_once('/')
        .filter(|(remote, _)| remotes.lines().any(|known| known == *remote))
        .unwrap_or((remotes.lines().next().unwrap_or("origin"), reference));
    let fetch = if reference.contains(['~', '^']) {
        "git fetch --unshallow".to_owned()
    } else {
        let is_commit = branch.len() >= 7 && branch.chars().all(|digit| digit.is_ascii_hexdigit());
        let destination =
            if branch == reference { format!(":{branch}") } else { format!(":refs/remotes/{reference}") };
        let wanted = format!("{branch}{}", if is_commit { "" } else { &destination });
        format!(
            "git fetch {}{} {}",
            if is_shallow { "--depth=1 " } else { "" },
            shell_word(remote),
            shell_word(&wanted)
        )
    };
    let clone = if is_shallow { "shallow clone" } else { "repository" };
    Failure::new(format!("this {clone} has no commit named {reference}"))
        .hint(format!("Check the name, or fetch it: {fetch}"))
}

impl Export {
    /// Exports the whole tree that `path` is in, since a kustomize base lies outside its overlay.
    pub fn of(reference: &str, path: &Path) -> Result<Self> {
        let failed = |cause: String| {
            Failure::new(format!("cannot read {reference}: {cause}"))
                .hint("--from-ref needs git, and paths inside a repository.")
        };
        let path = resolved(path);
        let folder = path.ancestors().find(|above| above.is_dir()).unwrap_or(&path);
        let work_tree = real(git(folder, None, &["rev-parse", "--show-toplevel"]).map_err(failed)?.as_ref());
        let commit = git(
            &work_tree,
            None,
            &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{reference}^{{commit}}")],
        )
        .map_err(|_| missing_reference(&work_tree, reference))?;

        let folder = tempfile::tempdir().map_err(|error| failed(error.to_string()))?;
        let (index, copy) = (folder.path().join("index"), real(folder.path()).join("tree"));
        // The empty .git marks the top, for the .gitignore files above a path.
        std::fs::create_dir_all(copy.join(".git")).map_err(|error| failed(error.to_string()))?;
        git(&work_tree, Some(&index), &["read-tree", &commit]).map_err(failed)?;
        git(&work_tree, Some(&index), &["checkout-index", "--all", &format!("--prefix={}/", copy.display())])
            .map_err(failed)?;
        Ok(Self { _folder: folder, copy, work_tree, reference: reference.to_owned() })
    }

    /// Where a path of the work tree is in the copy.
    pub fn counterpart(&self, path: &Path) -> Result<PathBuf> {
        let outside = |_| {
            Failure::new(format!("{} is outside the repository {}", path.display(), self.work_tree.display()))
                .hint("Plan one repository at a time.")
        };
        Ok(tidied(&self.copy.join(resolved(path).strip_prefix(&self.work_tree).map_err(outside)?)))
    }

    /// The name that a path of the copy has in the work tree, from the current folder.
    pub fn name(&self, path: &Path) -> String {
        let original = tidied(path)
            .strip_prefix(&self.copy)
            .map_or(path.to_owned(), |inside| self.work_tree.join(inside));
        let here = real(Path::new("."));
        let shared = here
            .ancestors()
            .enumerate()
            .find(|(_, above)| above.starts_with(&self.work_tree) && original.starts_with(above));
        let relative = shared.and_then(|(steps, above)| {
            Some(Path::new(&"../".repeat(steps)).join(original.strip_prefix(above).ok()?))
        });
        tidied(&relative.unwrap_or(original)).display().to_string()
    }

    /// A message from another tool, without the temporary folder.
    pub fn without_copy(&self, text: &str) -> String {
        text.replace(&*self.copy.to_string_lossy(), &self.work_tree.to_string_lossy())
    }
}
