//! Files as kubectl reads them for a write: every one, none rendered unasked, and no Strimzi file skipped.

use std::collections::BTreeSet;
use std::path::Path;

use super::input::{self, Unreadable};
use super::manifests::Manifests;
use super::paths::{real, tidied};
use super::render::process::RENDER_DEADLINE;
use super::render::{Cache, Renderer};
use super::repository::environment::{Input, NotRead, failure_among};
use super::request::Request;
use super::signs::Signs;
use super::tree::Tree;
use super::walk::{Exclusions, Walk, is_manifest};
use crate::base::failure::Result;
use crate::base::parallel::map_all;
use crate::model::Releases;

pub fn read(request: &Request) -> Result<Input> {
    let excluded = Exclusions::new(&request.all_excluded())?;
    let mut files = Vec::new();
    for path in &request.files {
        if !path.is_dir() {
            files.push((path.clone(), true));
            continue;
        }
        for file in (Walk { is_recursive: request.is_recursive, honours_gitignore: false }).files(path) {
            let file = file?;
            if is_manifest(&file) && file.is_file() {
                files.push((file, false));
            }
        }
    }
    files.retain(|(file, _)| !excluded.has(&input::name(file)));

    let mut all = Manifests::default();
    let mut broken = Vec::new();
    let mut skipped = Vec::new();
    for ((file, is_named), result) in files.iter().zip(map_all(&files, |(file, _)| read_file(file, request)))
    {
        match result {
            Ok(manifests) => all.append(manifests),
            Err(_) if !is_named && !may_hold_strimzi(file) => skipped.push(input::name(&tidied(file))),
            Err(unreadable) => broken.push(unreadable.failure),
        }
    }
    for folder in &request.kustomizations {
        match kustomize(folder, request) {
            Ok(manifests) => all.append(manifests),
            Err(failure) => broken.push(failure),
        }
    }
    let as_unread = |failure| NotRead {
        path: String::new(),
        reason: String::new(),
        command: None,
        failure: Some(failure),
    };
    if let Some(failure) = failure_among(&Vec::from_iter(broken.into_iter().map(as_unread))) {
        return Err(failure);
    }
    let mut input = Input::of_loose(all, request.paths().map(|path| input::name(path)).collect());
    if !skipped.is_empty() {
        input.skipped.insert("not plain YAML, and nothing of Strimzi's".to_owned(), skipped);
    }
    Ok(input)
}

/// The nested folders that hold Strimzi's files, and are not read because `-R` is missing.
pub fn unread_folders(request: &Request) -> Vec<String> {
    if request.is_recursive {
        return Vec::new();
    }
    let is_named = |path: &Path| request.files.iter().any(|named| named == path);
    let walk = Walk { is_recursive: true, honours_gitignore: false };
    let mut folders = BTreeSet::new();
    for named in request.files.iter().filter(|path| path.is_dir()) {
        for file in walk.files(named).into_iter().flatten() {
            let Some(folder) = file.parent() else { continue };
            let was_read = is_named(folder) || is_named(&file);
            if !was_read && is_manifest(&file) && file.is_file() && may_hold_strimzi(&file) {
                folders.insert(input::name(&tidied(folder)));
            }
        }
    }
    folders.into_iter().collect()
}

fn read_file(file: &Path, request: &Request) -> Result<Manifests, Unreadable> {
    let name = input::name(file);
    let bytes = input::read_bytes(file)?;
    let manifests = Manifests::parse(&name, &input::decode(&name, &bytes)?, &request.namespace, None)?;
    if request.refuses_variables {
        manifests.refuse_variables()?;
    }
    Ok(manifests)
}

/// A file that cannot be opened may hold anything.
fn may_hold_strimzi(file: &Path) -> bool {
    input::read_bytes(file).map_or(true, |bytes| Signs::of(&encoding_rs::UTF_8.decode(&bytes).0).strimzi)
}

fn kustomize(folder: &Path, request: &Request) -> Result<Manifests> {
    let renderer = Renderer {
        tree: &Tree::around(request.kustomizations.iter(), None)?,
        cache: &Cache::default(),
        namespace: &request.namespace,
        releases: Releases::ALL,
        remote_deadline: RENDER_DEADLINE,
        is_named: true,
    };
    let manifests = renderer
        .kustomize_in_place(&real(folder))
        .map_err(|unread| unread.as_failure(&input::name(folder)))?;
    manifests.refuse_variables().map_err(|unreadable| unreadable.failure)?;
    Ok(manifests)
}
