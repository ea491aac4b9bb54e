//! A copy of a repository as it was at a ref. The work tree and the index are left alone.

use std::collections::{BTreeMap, HashSet};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::paths::{folder_of, has_ending, real, tidied};
use super::walk::{every_file_under, is_manifest};
use crate::base::failure::{Failure, Result};
use crate::base::secrets::scrubbed;
use crate::base::words::shell_word;

pub struct Export {
    /// Deleted when this is dropped.
    _folder: tempfile::TempDir,
    copy: PathBuf,
    work_tree: PathBuf,
    pub reference: String,
    /// The paths of the work tree that differ from the ref and cannot be looked into, with the reason.
    pub unseen_changes: BTreeMap<PathBuf, &'static str>,
}

fn git(folder: &Path, index: Option<&Path>, arguments: &[&str]) -> Result<String, String> {
    git_with(Stdio::null(), folder, index, arguments)
}

fn git_with(stdin: Stdio, folder: &Path, index: Option<&Path>, arguments: &[&str]) -> Result<String, String> {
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
    let output = command.stdin(stdin).output().map_err(|error| format!("git did not start: {error}"))?;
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

/// The addresses of the repository's remotes.
pub fn remotes(folder: &Path) -> Vec<String> {
    let listing = git(folder, None, &["config", "--get-regexp", r"^remote\..*\.url$"]).unwrap_or_default();
    listing.lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect()
}

/// The commit of each submodule in an index.
fn submodules(work_tree: &Path, index: Option<&Path>) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for entry in entries(work_tree, index, &["ls-files", "-z", "--stage"]) {
        if let Some((commit, name)) = entry.strip_prefix("160000 ").and_then(|rest| rest.split_once(" 0\t")) {
            found.insert(name.to_owned(), commit.to_owned());
        }
    }
    found
}

/// The files that a sparse checkout leaves out.
fn hidden_files(work_tree: &Path) -> HashSet<String> {
    let listed = entries(work_tree, None, &["ls-files", "-z", "-t"]);
    let hidden = listed.iter().filter_map(|entry| entry.strip_prefix("S "));
    hidden.filter(|name| !work_tree.join(name).exists()).map(str::to_owned).collect()
}

fn as_stdin<'a>(names: impl Iterator<Item = &'a String>) -> std::io::Result<Stdio> {
    let mut file = tempfile::tempfile()?;
    file.write_all(names.flat_map(|name| [name, "\0"]).collect::<String>().as_bytes())?;
    file.rewind()?;
    Ok(file.into())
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

fn missing_reference(work_tree: &Path, reference: &str) -> Failure {
    let remotes = git(work_tree, None, &["remote"]).unwrap_or_default();
    let is_shallow =
        git(work_tree, None, &["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true");
    let clone = if is_shallow { "shallow clone" } else { "repository" };
    let failure = Failure::new(format!("this {clone} has no commit named {reference}"));
    let Some(first_remote) = remotes.lines().next() else {
        return failure.hint("Check the name. The repository has no remote to fetch it from.");
    };
    let (remote, branch) = reference
        .split_once('/')
        .filter(|(remote, _)| remotes.lines().any(|known| known == *remote))
        .unwrap_or((first_remote, reference));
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
    failure.hint(format!("Check the name, or fetch it: {fetch}"))
}

impl Export {
    /// Exports the whole tree that `path` is in, since a kustomize base lies outside its overlay.
    pub fn of(reference: &str, path: &Path) -> Result<Self> {
        let failed = |cause: String| {
            Failure::new(format!("cannot read {reference}: {cause}"))
                .hint("--from-ref needs git, and paths inside a repository.")
        };
        let path = tidied(&real(Path::new(".")).join(path));
        let folder = path.ancestors().find(|above| above.is_dir() && !above.is_symlink()).unwrap_or(&path);
        let work_tree = real(git(folder, None, &["rev-parse", "--show-toplevel"]).map_err(failed)?.as_ref());
        let commit = commit_of(&work_tree, reference)?;

        let folder = tempfile::tempdir().map_err(|error| failed(error.to_string()))?;
        let copy = real(folder.path()).join("tree");
        // The empty .git marks the top of the copy.
        std::fs::create_dir_all(copy.join(".git")).map_err(|error| failed(error.to_string()))?;
        let mut export = Self {
            _folder: folder,
            copy: copy.clone(),
            work_tree: work_tree.clone(),
            reference: reference.to_owned(),
            unseen_changes: BTreeMap::new(),
        };
        export.check_out(&work_tree, &commit, &copy).map_err(failed)?;
        export.lend_ignored_files();
        Ok(export)
    }

    /// Writes a commit's files into `copy`, with those of each submodule that is checked out.
    fn check_out(&mut self, work_tree: &Path, commit: &str, copy: &Path) -> Result<(), String> {
        let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
        let index = scratch.path().join("index");
        let index = Some(index.as_path());
        git(work_tree, index, &["read-tree", commit])?;

        // What a sparse checkout lacks would look removed, and a partial clone would have to fetch it.
        let hidden = hidden_files(work_tree);
        let changed = entries(work_tree, None, &["diff-index", "-z", "--cached", "--name-only", commit]);
        for name in changed.iter().filter(|name| hidden.contains(*name) && is_manifest(name.as_ref())) {
            let reason = "it has changed, and the sparse checkout leaves it out";
            self.unseen_changes.insert(work_tree.join(name), reason);
        }
        Self::fetch_together(work_tree, commit, changed.iter().filter(|name| !hidden.contains(*name)));
        let names = entries(work_tree, index, &["ls-files", "-z"]);
        let wanted = as_stdin(names.iter().filter(|name| !hidden.contains(*name)));
        let prefix = format!("--prefix={}/", copy.display());
        let wanted = wanted.map_err(|error| error.to_string())?;
        git_with(wanted, work_tree, index, &["checkout-index", "-z", "--stdin", &prefix])?;

        let earlier = submodules(work_tree, index);
        let present = submodules(work_tree, None);
        for name in earlier.keys().chain(present.keys().filter(|name| !earlier.contains_key(*name))) {
            let inner = work_tree.join(name);
            let is_read = match earlier.get(name) {
                _ if !inner.join(".git").exists() => false,
                Some(commit) => self.check_out(&inner, commit, &copy.join(name)).is_ok(),
                None => true,
            };
            if !is_read && earlier.get(name) != present.get(name) {
                let reason = "it is a submodule that has changed, and its commits are not both checked out";
                self.unseen_changes.insert(inner, reason);
            }
        }
        Ok(())
    }

    /// A partial clone fetches the files of a diff in one request, and those of a checkout one by one.
    fn fetch_together<'a>(work_tree: &Path, commit: &str, names: impl Iterator<Item = &'a String>) {
        if git(work_tree, None, &["config", "--get-regexp", r"^remote\..*\.promisor$"]).is_err() {
            return;
        }
        let names: Vec<_> = names.map(String::as_str).collect();
        for some in names.chunks(500) {
            let diff = ["--literal-pathspecs", "diff-index", "--cached", "--numstat", commit, "--"];
            // The checkout reports what is still missing.
            let _ = git(work_tree, None, &[&diff, some].concat());
        }
    }

    /// Git does not hold the archives that `helm dependency build` downloads, or a generator's `.env`
    /// file. Those of the work tree serve for the copy too.
    fn lend_ignored_files(&self) {
        let ignored = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        for name in entries(&self.work_tree, None, &ignored) {
            let path = self.work_tree.join(&name);
            let files =
                if path.is_dir() && path.ends_with("charts") { every_file_under(&path) } else { vec![path] };
            for file in files {
                let is_lent = has_ending(&file, &["tgz", "env"]) || file.ends_with(".env");
                let Ok(copy) = self.counterpart(&file) else { continue };
                let existing = copy.ancestors().find(|above| above.symlink_metadata().is_ok());
                let stays_inside = existing.is_some_and(|above| above != copy && real(above) == above);
                if is_lent && !file.is_symlink() && stays_inside {
                    // A file that is not lent is reported by the rendering that needs it.
                    let _ =
                        std::fs::create_dir_all(folder_of(&copy)).and_then(|()| std::fs::copy(file, copy));
                }
            }
        }
    }

    /// Where an absolute path of the work tree is in the copy.
    pub fn counterpart(&self, path: &Path) -> Result<PathBuf> {
        let outside = |_| {
            Failure::new(format!("{} is outside the repository {}", path.display(), self.work_tree.display()))
                .hint("Plan one repository at a time.")
        };
        Ok(tidied(&self.copy.join(path.strip_prefix(&self.work_tree).map_err(outside)?)))
    }

    /// Where a path of the copy is in the work tree.
    pub fn original(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.copy).map_or(path.to_owned(), |inside| tidied(&self.work_tree.join(inside)))
    }
}
