//! From the roots to everything that they deploy: render, take the deployers from the result, repeat.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::candidates::{Candidate, Form, covers_of};
use super::workshop::Workshop;
use crate::base::parallel::{map_all, map_each};
use crate::files::deployers::deployment::{Cluster, Deployment, DeploymentId};
use crate::files::deployers::parts::parts_of;
use crate::files::deployers::scene::{Objects, Scene};
use crate::files::deployers::{deployer_for, files_of, helmfile};
use crate::files::render::Recipe;
use crate::files::tree::digest;
use crate::model::Resource;

/// A chart of Applications can nest itself a few times on purpose.
const MOST_REPEATS: usize = 4;
const MOST_DEPLOYMENTS: usize = 50_000;

pub struct Expansion<'a> {
    shop: &'a Workshop,
    /// Parents come before their children, and the roots first, in their order.
    pub deployments: Vec<Deployment>,
    pub objects: Objects,
    /// Those of the pass before, since a deployer may name an object that comes after it.
    earlier: &'a Objects,
    seen: HashSet<(PathBuf, DeploymentId, u64)>,
}

/// Whether it has to be rendered to learn what else is deployed, or costs nothing to render.
pub fn is_rendered_at_once(deployment: &Deployment) -> bool {
    let is_free = !deployment.is_rendered_from_files();
    let is_known_broken =
        matches!(&deployment.recipe, Recipe::Kustomize(build, _) if build.problem.is_some());
    is_free
        || is_known_broken
        || deployment.is_loose()
        || deployment.signs.deployers
        || deployment.signs.operator
}

impl<'a> Expansion<'a> {
    pub fn of(shop: &'a Workshop, roots: &[Candidate], earlier: &'a Objects) -> Self {
        let deployments = map_all(roots, |root| root.deployment(shop));
        let mut expansion =
            Self { shop, deployments, objects: Objects::default(), earlier, seen: HashSet::new() };
        let mut done = 0;
        while done < expansion.deployments.len() {
            let wave = done..expansion.deployments.len();
            done = wave.end;
            expansion.render(
                wave.clone().filter(|index| is_rendered_at_once(&expansion.deployments[*index])).collect(),
            );
            for index in wave {
                expansion.add_children(index, roots.get(index));
            }
        }
        expansion.render_providers();
        expansion
    }

    fn render(&mut self, indices: Vec<usize>) {
        let (loose, slow): (Vec<_>, Vec<_>) = indices
            .iter()
            .map(|index| &self.deployments[*index])
            .partition(|deployment| deployment.is_loose());
        map_all(&loose, |deployment| self.shop.render(deployment, None));
        if !slow.is_empty() {
            map_each(&slow, |deployment| self.shop.render(deployment, None));
        }
        for index in indices {
            let deployment = &mut self.deployments[index];
            if deployment.is_loose() {
                deployment.signs = match deployment.manifests() {
                    Some(manifests) => manifests.signs(),
                    None => self.shop.tree.signs(&deployment.inputs),
                };
            }
            for object in deployment.objects() {
                self.objects.add(object, deployment);
                if deployer_for(object).is_some() {
                    self.objects.busy_clusters.insert(deployment.id.cluster.clone());
                }
            }
        }
    }

    /// Renders what may hold a ConfigMap or a Secret that a deployer has looked for.
    fn render_providers(&mut self) {
        let wanted = self.shop.shelf.wanted();
        let tree = &self.shop.tree;
        let may_provide = |deployment: &Deployment| {
            let names_one = |text: String| wanted.iter().any(|name| text.contains(name));
            deployment.signs.settings
                && deployment.result.get().is_none()
                && deployment.inputs.iter().any(|file| names_one(tree.text(file)))
        };
        if !wanted.is_empty() {
            self.render(
                (0..self.deployments.len()).filter(|index| may_provide(&self.deployments[*index])).collect(),
            );
        }
    }

    /// Where a kustomization cannot be rendered, the deployers in its files still lead somewhere.
    fn objects_of(&self, deployment: &Deployment) -> Vec<Resource> {
        let is_deployer = |object: &Resource| deployer_for(object).is_some();
        if let Some(manifests) = deployment.manifests() {
            return manifests.others.iter().filter(|object| is_deployer(object)).cloned().collect();
        }
        let files = match &deployment.recipe {
            Recipe::Kustomize(build, _) if deployment.signs.deployers => &build.resources,
            Recipe::Files(files) if files.len() > 1 && deployment.signs.deployers => files,
            _ => return Vec::new(),
        };
        let renderer = self.shop.renderer(deployment, None);
        let read = files.iter().filter_map(|file| renderer.read(file).ok());
        read.flat_map(|manifests| manifests.others).filter(is_deployer).collect()
    }

    fn add_children(&mut self, index: usize, root: Option<&Candidate>) {
        let tree = &self.shop.tree;
        let parent = &self.deployments[index];
        let scene = Scene { tree, shelf: &self.shop.shelf, parent, objects: [&self.objects, self.earlier] };
        let mut children = parts_of(&scene);
        for part in &mut children {
            part.id = parent.id.clone();
            part.label.clone_from(&parent.label);
            part.pruning = parent.pruning.clone();
            part.lacks_values |= parent.lacks_values;
        }
        if root.is_some_and(|root| root.form == Form::Helmfile) {
            for mut release in
                helmfile::releases(&scene, &helmfile::state_of(tree, &parent.path).unwrap_or_default())
            {
                release.id.cluster = parent.id.cluster.clone();
                children.push(release);
            }
        }
        for object in self.objects_of(parent) {
            let Some(deploy) = deployer_for(&object) else { continue };
            let owner = self.owner_of(&object);
            let id = DeploymentId { cluster: parent.id.cluster.clone(), owner: owner.clone() };
            // A root that deploys itself finds its own deployer again.
            let is_its_own = self.lineage(index).any(|above| above.deployer.is_some() && above.id == id);
            if is_its_own || !self.seen.insert((parent.root.clone(), id, digest(&object.body))) {
                continue;
            }
            let object = Arc::new(object);
            for mut child in deploy(&scene, &object) {
                child.id.owner.clone_from(&owner);
                child.label = Some(object.id.name.clone());
                child.declared_in.extend(files_of(&object));
                child.deployer = Some(object.clone());
                children.push(child);
            }
        }
        children.retain(|child| !self.shop.excluded.has(&tree.name(&child.path)));
        if let Some(root) = root {
            self.hand_over(index, root, &mut children);
        }
        for child in children {
            let child = self.adopted(child, index);
            self.deployments.push(child);
        }
        let parent = &mut self.deployments[index];
        if let Recipe::Kustomize(build, _) = &parent.recipe {
            parent.covers.extend(covers_of(build));
        }
    }

    /// A root that one of its own deployers deploys is applied by hand only once. After that it is
    /// what that deployer makes of it.
    fn hand_over(&mut self, index: usize, root: &Candidate, children: &mut Vec<Deployment>) {
        let takes_over = |child: &Deployment| child.deployer.is_some() && child.inputs.contains(&root.file);
        let Some(heir) = children.iter().find(|child| takes_over(child)) else { return };
        let owner = heir.id.owner.clone();
        let parent = &mut self.deployments[index];
        let by_hand =
            std::mem::replace(&mut parent.id.cluster, Cluster::Root(self.shop.tree.key(&heir.path)));
        children.retain(|child| child.id.owner == owner);
        for child in children.iter_mut().filter(|child| child.id.cluster == by_hand) {
            child.id.cluster = parent.id.cluster.clone();
        }
        self.seen.retain(|(seen_from, ..)| *seen_from != parent.root);
        parent.replace_recipe(&self.shop.tree, Recipe::Unrelated);
        parent.result = OnceLock::from(Arc::new(Ok(Default::default())));
    }

    fn adopted(&self, mut child: Deployment, index: usize) -> Deployment {
        let parent = &self.deployments[index];
        let repeats =
            self.lineage(index).filter(|above| above.path == child.path && above.deployer.is_some());
        if repeats.count() >= MOST_REPEATS || self.deployments.len() > MOST_DEPLOYMENTS {
            let reason =
                "its Argo CD or Flux objects deploy each other in a circle, and never come to an end";
            let inputs = child.inputs.iter().cloned().collect();
            let ended = Deployment::unread(&self.shop.tree, &child.path, inputs, reason);
            child.label = None;
            child.replace_recipe(&self.shop.tree, ended.recipe);
        }
        child.parent = Some(index);
        child.root.clone_from(&parent.root);
        for (name, digest) in &parent.sealed {
            child.sealed.entry(name.clone()).or_insert(*digest);
        }
        child
    }

    fn lineage(&self, index: usize) -> impl Iterator<Item = &Deployment> {
        std::iter::successors(Some(&self.deployments[index]), |one| Some(&self.deployments[one.parent?]))
    }

    /// Writing down the namespace that a deployer has by custom does not make it another one.
    fn owner_of(&self, deployer: &Resource) -> String {
        let id = &deployer.id;
        if ["flux-system", "argocd", &self.shop.request.namespace].contains(&id.namespace.as_str()) {
            return id.to_string();
        }
        format!("{id} in {}", id.namespace)
    }
}
