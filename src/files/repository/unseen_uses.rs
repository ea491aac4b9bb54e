//! What may use a file in a way that no rendering shows.

use std::collections::HashSet;
use std::path::Path;

use super::side::Side;
use crate::base::json::Json;
use crate::files::deployers::deployment::Deployment;
use crate::files::deployers::helmfile::is_helmfile;
use crate::files::paths::{file_name, has_ending};
use crate::files::render::Recipe;
use crate::files::signs::words;
use crate::model::Resource;

/// Languages that can load a manifest and edit it.
const LANGUAGES: &[&str] = &["jsonnet", "libsonnet", "cue", "tf"];

impl Side {
    /// None when rendering shows all that becomes of the file.
    pub fn unseen_use_of(&self, file: &Path) -> Option<String> {
        let key = self.tree().key(file);
        let mut names: HashSet<&str> = key.ancestors().map(file_name).collect();
        for (index, user) in self.deployments.iter().enumerate() {
            if !user.inputs.contains(file) {
                continue;
            }
            if matches!(user.recipe, Recipe::Helm(_)) {
                return Some("it belongs to a chart, whose output depends on its values".to_owned());
            }
            if self.lineage(index).any(may_edit_unseen) {
                return Some(format!(
                    "the Argo CD or Flux object for {} has a setting that is not read",
                    user.name
                ));
            }
            names.insert(file_name(&user.path));
        }
        names.remove("");
        let reader = self.unread_reader_of(&|path| names.contains(file_name(Path::new(path))))?;
        Some(format!("{} may use it, and is not read", self.tree().name(reader)))
    }

    /// A file that was not rendered, and names such a path.
    fn unread_reader_of(&self, is_its_path: &dyn Fn(&str) -> bool) -> Option<&Path> {
        let tree = self.tree();
        for deployment in &self.deployments {
            let Some(deployer) =
                deployment.deployer.as_ref().filter(|_| !deployment.is_rendered_from_files())
            else {
                continue;
            };
            if paths_of(deployer).any(|path| path.contains("${") || is_its_path(path)) {
                return Some(&deployment.path);
            }
        }
        let is_unread = |file: &Path| {
            has_ending(file, LANGUAGES)
                || (is_helmfile(file) && tree.text(file).contains("Patches"))
                || (tree.summary(file).signs.deployers && tree.documents(file).is_err())
        };
        let mut files = self.files.iter().map(|file| file.as_path());
        files.find(|file| is_unread(file) && words(&tree.text(file)).any(is_its_path))
    }
}

fn paths_of(deployer: &Resource) -> impl Iterator<Item = &str> {
    let fields = ["spec.path", "spec.source.path", "spec.sources[].path"];
    fields.into_iter().flat_map(|field| deployer.body.select(field)).map(|(_, path)| path.text())
}

fn may_edit_unseen(deployment: &Deployment) -> bool {
    let targets =
        deployment.deployer.iter().flat_map(|deployer| deployer.body.select("spec.patches[].target"));
    let has_an_unknown_target = targets.into_iter().any(|(_, target)| target.to_string().contains("${"));
    deployment.has_unknown_fields || deployment.lacks_values || has_an_unknown_target
}
