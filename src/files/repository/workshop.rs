//! One side's means of rendering, which renders nothing twice.

use std::path::PathBuf;
use std::sync::Arc;

use crate::base::failure::Result;
use crate::base::parallel::Memo;
use crate::files::deployers::deployment::Deployment;
use crate::files::deployers::scene::Shelf;
use crate::files::render::process::RENDER_DEADLINE;
use crate::files::render::{Cache, Rendered, Renderer, Unread};
use crate::files::request::Request;
use crate::files::tree::Tree;
use crate::files::walk::Exclusions;
use crate::model::{Release, Releases};

pub struct Workshop {
    pub tree: Tree,
    pub request: Request,
    pub excluded: Exclusions,
    pub shelf: Shelf,
    pub cache: Arc<Cache>,
    /// By a deployment's path and key, and the releases that a chart is told of.
    results: Memo<(PathBuf, u64, [Release; 2]), Arc<Rendered>>,
}

impl Workshop {
    pub fn new(tree: Tree, request: Request, cache: Arc<Cache>) -> Result<Self> {
        let excluded = Exclusions::new(&request.all_excluded())?;
        let mut shelf = Shelf::default();
        shelf.unspecified.clone_from(&request.namespace);
        Ok(Self { tree, request, excluded, shelf, cache, results: Memo::default() })
    }

    pub fn renderer<'a>(&'a self, deployment: &'a Deployment, pinned: Option<Releases>) -> Renderer<'a> {
        Renderer {
            tree: &self.tree,
            cache: &self.cache,
            namespace: deployment.namespace.as_deref().unwrap_or(&self.request.namespace),
            releases: self.request.release.map(Releases::only).or(pinned).unwrap_or(Releases::ALL),
            remote_deadline: self.request.remote_deadline.unwrap_or(RENDER_DEADLINE),
            is_named: deployment.is_named,
        }
    }

    pub fn render(&self, deployment: &Deployment, pinned: Option<Releases>) {
        let renderer = self.renderer(deployment, pinned);
        // A loose file is known by its path, which saves reading it twice.
        let key = if deployment.is_loose() { 0 } else { deployment.key(&self.tree) };
        let key = (deployment.path.clone(), key, [renderer.releases.oldest, renderer.releases.newest]);
        let render = || Arc::new(self.checked(deployment, renderer.render(&deployment.recipe)));
        let is_cheap = !deployment.is_rendered_from_files();
        deployment.result.get_or_init(|| if is_cheap { render() } else { self.results.get(key, render) });
    }

    fn checked(&self, deployment: &Deployment, mut result: Rendered) -> Rendered {
        if self.request.refuses_variables
            && let Ok(manifests) = &result
            && let Err(unreadable) = manifests.refuse_variables()
        {
            let reason = unreadable.failure.message.clone();
            let failure = deployment.is_named.then_some(unreadable.failure);
            let command = Some("kubectl strimzi warnings --local -R -f .".to_owned());
            result = Err(Unread { reason, command, failure, is_template: false });
        }
        result.map_err(|mut unread| {
            if deployment.is_named && unread.command.is_some() {
                unread.failure = Some(unread.as_failure(&self.tree.name(&deployment.path)));
            }
            if let Some(export) = &self.tree.export {
                unread.failure =
                    unread.failure.map(|failure| failure.during(format!("at {}", export.reference)));
            }
            unread
        })
    }
}
