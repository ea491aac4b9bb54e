//! Reading the two sides of a plan, so that a change cannot choose how it is itself read.

use std::path::PathBuf;
use std::sync::Arc;

use super::change::Change;
use super::mending::mends;
use super::side::Side;
use crate::base::failure::{Failure, Result};
use crate::files::git::Export;
use crate::files::input;
use crate::files::render::Cache;
use crate::files::request::Request;
use crate::files::settings::Settings;
use crate::files::tree::Tree;

pub enum Baseline<'a> {
    Files { paths: &'a [PathBuf], lends_namespace: bool },
    Reference(&'a str),
}

pub fn read_change(request: &Request, baseline: &Baseline) -> Result<Change> {
    let request = Request { is_compared: true, ..request.clone() };
    let cache = Arc::new(Cache::default());
    let old_paths = if let Baseline::Files { paths, .. } = baseline { paths } else { &request.files[..] };
    if old_paths.iter().chain(&request.files).filter(|path| input::is_stdin(path)).count() > 1 {
        let problem = "standard input can stand for only one side, and has no git ref";
        return Err(Failure::new(problem).hint("Save one side to a file."));
    }
    let change = match baseline {
        Baseline::Reference(reference) => against_reference(request, reference, cache.clone()),
        Baseline::Files { paths, lends_namespace } => {
            against_files(request, paths, *lends_namespace, cache.clone())
        }
    }?;
    let mended = mends(&change);
    if mended.is_empty() {
        return Ok(change);
    }
    let old = change
        .old
        .side
        .with_texts(&mended.iter().map(|(file, text)| (file.clone(), text.as_str())).collect())?;
    let new = Side::of(change.new.side.tree().copy(), change.new.side.request().clone(), cache, Some(&old))?;
    Change::between(old, new, [change.old.settings, change.new.settings])
}

fn against_reference(mut request: Request, reference: &str, cache: Arc<Cache>) -> Result<Change> {
    let first = request.paths().next().cloned().unwrap_or_default();
    let old_tree = Tree::around(request.paths(), Some(Export::of(reference, &first)?.into()))?;
    let new_tree = Tree::around(request.paths(), None)?;
    for path in request.paths().filter(|path| !path.exists()) {
        if !old_tree.locate(path)?.exists() {
            return Err(input::unreadable(path, format!("it exists neither here nor at {reference}")));
        }
    }
    let (old_tree, new_tree) = Tree::with_one_anchor(old_tree, new_tree)?;
    let written = request.settings.clone();
    let earlier = written.as_in(&old_tree);
    request.tolerates_absence = true;
    let side_with = |settings| Request { settings, ..request.clone() };
    let old = Side::of(old_tree, side_with(earlier.shared_with(&written)), cache.clone(), None)?;
    let new = Side::of(new_tree, side_with(written.shared_with(&earlier)), cache, Some(&old))?;
    Change::between(old, new, [earlier, written])
}

fn against_files(
    mut request: Request,
    paths: &[PathBuf],
    lends_namespace: bool,
    cache: Arc<Cache>,
) -> Result<Change> {
    let copy_of = |request: &Request| Ok::<_, Failure>(Tree::around(request.paths(), None)?.into_copy());
    let old_request =
        Request { files: paths.to_vec(), kustomizations: Vec::new(), chart: None, ..request.clone() };
    let old = Side::of(copy_of(&old_request)?, old_request, cache.clone(), None)?;
    if lends_namespace && let Some(namespace) = dumped_namespace(&old) {
        request.namespace = namespace;
    }
    let settings: [Settings; 2] = [request.settings.clone(), request.settings.clone()];
    let new = Side::of(copy_of(&request)?, request, cache, Some(&old))?;
    Change::between(old, new, settings)
}

/// The namespace of a dump: every resource comes from a server, and all from one namespace.
fn dumped_namespace(side: &Side) -> Option<String> {
    let mut namespace = None;
    let loose = side.deployments.iter().filter(|deployment| deployment.is_loose());
    for stored in loose.filter_map(|deployment| deployment.manifests()).flat_map(|all| &all.strimzi) {
        let own = &stored.id().namespace;
        let is_from_a_server = !stored.parse().at("metadata.uid").is_null();
        if !is_from_a_server || namespace.is_some_and(|earlier| earlier != own) {
            return None;
        }
        namespace = Some(own);
    }
    namespace.cloned()
}
