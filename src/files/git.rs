//! A copy of a repository as it was at a ref. The work tree and the index are left alone.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::input;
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
    /// The files that a sparse checkout hides, and that differ from the ref.
    pub hidden_changes: Vec<PathBuf>,
}

fn git(folder: &Path, index: Option<&Path>, arguments: &[&str]) -> Result<String, String> {
    let mut command = Command::new("git");
    command
        .arg("-C")
        .arg(folder)
        .args([
            "-c",
            "core.sparseCheckout=false",
            "-c",
            "core.splitIndex=false",
            "-c",
            "core.fsmonitor=false",
        ])
        .args(arguments);
    // git sets these for a hook, and they would outrank the folder.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"] {
        command.env_remove(name);
    }
    command.envs(index.map(|index| ("GIT_INDEX_FILE", index))).env("GIT_LFS_SKIP_SMUDGE", "1");
    let output =
        command.stdin(Stdio::null()).output().map_err(|error| format!("git did not start: {error}"))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(scrubbed(&text(&output.stderr))) }
}

fn entries(folder: &Path, index: Option<&Path>, arguments: &[&str]) -> Vec<String> {
    let listing = git(folder, index, arguments).unwrap_or_default();
    listing.split('\0').filter(|entry| !entry.is_empty()).map(str::to_owned).collect()
}

pub fn tracked_although_ignored(folder: &Path) -> Vec<PathBuf> {
    let names = entries(
        folder,
        None,
        &["ls-files", "-z", "--cached", "--ignored", "--exclude-per-directory=.gitignore"],
    );
    names.iter().map(|name| folder.join(name)).collect()
}

/// Writes a commit's files into `copy`, with those of each submodule that is checked out.
fn check_out(work_tree: &Path, commit: &str, copy: &Path) -> Result<(), String> {
    let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
    let index = scratch.path().join("index");
    git(work_tree, Some(&index), &["read-tree", commit])?;
    git(work_tree, Some(&index), &["checkout-index", "--all", &format!("--prefix={}/", copy.display())])?;
    for entry in entries(work_tree, Some(&index), &["ls-files", "-z", "--stage"]) {
        let Some((object, name)) = entry.strip_prefix("160000 ").and_then(|rest| rest.split_once(" 0\t"))
        else {
            continue;
        };
        if work_tree.join(name).join(".git").exists() {
            check_out(&work_tree.join(name), object, &copy.join(name))
                .map_err(|cause| format!("submodule {name}: {cause}"))?;
        }
    }
    Ok(())
}

fn commit_of(work_tree: &Path, reference: &str) -> Result<String> {
    let name = reference.strip_suffix("...").unwrap_or(reference);
    let arguments = ["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")];
    let commit = git(work_tree, None, &arguments).map_err(|_| missing_reference(work_tree, name))?;
    if name == reference {
        return Ok(commit);
    }
    git(work_tree, None, &["merge-base", &commit, "HEAD"]).map_err(|_| {
        Failure::new(format!("{name} and HEAD have no commit in common here"))
            .hint("In a shallow clone, fetch the history first: git fetch --unshallow")
    })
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
        let commit = commit_of(&work_tree, reference)?;

        let folder = tempfile::tempdir().map_err(|error| failed(error.to_string()))?;
        let copy = real(folder.path()).join("tree");
        // The empty .git marks the top of the copy.
        std::fs::create_dir_all(copy.join(".git")).map_err(|error| failed(error.to_string()))?;
        check_out(&work_tree, &commit, &copy).map_err(failed)?;
        let mut export = Self {
            _folder: folder,
            copy,
            work_tree,
            reference: reference.to_owned(),
            hidden_changes: Vec::new(),
        };
        export.make_as_sparse(&commit);
        Ok(export)
    }

    /// What a sparse checkout lacks would look removed.
    fn make_as_sparse(&mut self, commit: &str) {
        let listed = entries(&self.work_tree, None, &["ls-files", "-z", "-t"]);
        let mut hidden: Vec<_> = listed.iter().filter_map(|entry| entry.strip_prefix("S ")).collect();
        hidden.retain(|name| !self.work_tree.join(name).exists());
        if hidden.is_empty() {
            return;
        }
        let changed =
            entries(&self.work_tree, None, &["diff-index", "-z", "--cached", "--name-only", commit]);
        for name in hidden {
            let _ = std::fs::remove_file(self.copy.join(name));
            if changed.iter().any(|changed| changed == name) {
                self.hidden_changes.push(self.copy.join(name));
            }
        }
    }

    /// Git does not hold the dependencies that `helm dependency build` downloads. While a chart asks
    /// for the same ones, those in the work tree serve for the copy too.
    pub fn lend_dependencies(&self, chart: &Path) {
        let Ok(inside) = chart.strip_prefix(&self.copy) else { return };
        let original = self.work_tree.join(inside);
        let dependencies = |folder: &Path| {
            Some(input::read(&folder.join("Chart.yaml")).ok()?.pop()?.value["dependencies"].take())
        };
        if dependencies(chart) != dependencies(&original) {
            return;
        }
        let tracked = entries(&original, None, &["ls-files", "-z", "charts"]);
        for entry in std::fs::read_dir(original.join("charts")).into_iter().flatten().flatten() {
            let name = format!("charts/{}", entry.file_name().to_string_lossy());
            if name.ends_with(".tgz")
                && !tracked.contains(&name)
                && std::fs::create_dir_all(chart.join("charts")).is_ok()
            {
                let _ = std::fs::copy(entry.path(), chart.join(name));
            }
        }
    }

    /// Where a path of the work tree is in the copy.
    pub fn counterpart(&self, path: &Path) -> Result<PathBuf> {
        let outside = |_| {
            Failure::new(format!("{} is outside the repository {}", path.display(), self.work_tree.display()))
                .hint("Plan one repository at a time.")
        };
        // A link within the repository may have pointed elsewhere at the ref, so it is not followed here.
        let as_written = tidied(&real(Path::new(".")).join(path));
        let path = if as_written.starts_with(&self.work_tree) { as_written } else { resolved(path) };
        Ok(tidied(&self.copy.join(path.strip_prefix(&self.work_tree).map_err(outside)?)))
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
