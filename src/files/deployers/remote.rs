//! Charts and folders that are not in the repository. Nothing is downloaded, so each is the operator,
//! unread or unrelated.

use std::path::Path;

use serde_json::Value;

use super::deployment::Deployment;
use super::operator;
use super::scene::Scene;
use crate::base::json::Json;
use crate::files::paths::tidied;
use crate::files::render::values::Values;
use crate::files::render::{Recipe, Unread};
use crate::files::signs::{Signs, sounds_like_kafka};
use crate::files::tree::{Place, digest};
use crate::model::origin::Origin;

pub struct RemoteChart<'a> {
    pub name: &'a str,
    pub repository: &'a str,
    pub version: &'a str,
    pub values: Values,
    pub namespace: Option<&'a str>,
    pub declared_in: &'a Path,
    /// Some of its values are not in the repository.
    pub lacks_values: bool,
}

/// Whether values describe Kafka itself, and not only where to find it.
fn describe_kafka(values: &Value) -> bool {
    let has_any = |map: &Value, keys: &[&str]| keys.iter().any(|key| !map[key].is_blank());
    let is_telling = |value: &Value| {
        let mut with_kafka = value.entries().filter(|(key, _)| key.to_lowercase().contains("kafka"));
        has_any(value, &["nodePools", "kafkaNodePools", "kafkaTopics", "kafkaUsers"])
            || value["strimzi"].is_object()
            || (has_any(value, &["partitions"]) && has_any(value, &["replicas"]))
            || with_kafka.any(|(_, section)| has_any(section, &["storage", "listeners", "topics"]))
    };
    !values.paths_where(&is_telling).is_empty()
}

impl RemoteChart<'_> {
    pub fn deploy(self, scene: &Scene) -> Deployment {
        let values = self.values.merged(scene.tree);
        let name = self.name.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let recipe = if operator::is_its_chart(name) {
            let place = Origin::whole_file(&scene.tree.name(self.declared_in)).start();
            Recipe::Operator(operator::from_chart(&self, &values, place))
        } else if self.may_hold_strimzi(scene, name, &values) {
            let unread = Unread::because(format!("the chart {name} is not in this repository"));
            Recipe::Unread(
                unread,
                digest((self.name, self.repository, self.version, self.values_digest(scene))),
            )
        } else {
            Recipe::Unrelated
        };
        let mut deployment = Deployment::new(scene.tree, self.declared_in, recipe);
        deployment.inputs.extend(self.values.files().cloned());
        deployment.namespace = self.namespace.map(str::to_owned);
        deployment
    }

    /// A comment in the values is no change, unless they cannot be parsed.
    fn values_digest(&self, scene: &Scene) -> u64 {
        let tree = scene.tree;
        let mut files = self.values.files().filter(|file| tree.place(file) != Place::Absent);
        if files.any(|file| tree.documents(file).is_err()) {
            return self.values.digest(tree);
        }
        digest(self.values.merged(tree))
    }

    fn may_hold_strimzi(&self, scene: &Scene, name: &str, values: &Value) -> bool {
        // Bitnami's chart runs Kafka with no operator.
        if self.repository.contains("bitnami") || self.name.contains("bitnami") {
            return false;
        }
        let embeds_resources = values.to_string().contains("spec") && self.values.signs(scene.tree).strimzi;
        sounds_like_kafka(name)
            || scene.shelf.strimzi_charts.contains(name)
            || embeds_resources
            || describe_kafka(values)
    }
}

/// A deployer's path that is in another repository, or that does not exist. `source` is all that
/// decides what it gives.
pub fn folder_elsewhere(
    scene: &Scene,
    declared_in: &Path,
    address: &str,
    path: &str,
    source: &Value,
) -> Deployment {
    let repository = address.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let recipe = if let Some(install) = operator::from_source(scene, declared_in, address, path, source) {
        Recipe::Operator(install)
    } else if sounds_like_kafka(&format!("{repository} {path}"))
        || patches_strimzi(source)
        || is_strimzis_here(scene, path)
    {
        let reason = match path.contains("${") {
            true => format!("its path {path} holds a variable with no known value"),
            false => format!("the path {path} is not in this repository"),
        };
        Recipe::Unread(Unread::because(reason), digest((address, path, source)))
    } else {
        Recipe::Unrelated
    };
    Deployment { is_missing: true, ..Deployment::new(scene.tree, declared_in, recipe) }
}

fn patches_strimzi(source: &Value) -> bool {
    let is_telling =
        |value: &Value| value["kind"].text().starts_with("Kafka") || Signs::of(value.text()).strimzi;
    !source.paths_where(&is_telling).is_empty()
}

/// Whether the same path, as far as it is known, holds Strimzi resources in this repository.
fn is_strimzis_here(scene: &Scene, path: &str) -> bool {
    let known = match path.split_once("${") {
        Some((start, _)) => start.rsplit_once('/').map_or("", |(folder, _)| folder),
        None if tidied(Path::new(path)) == Path::new(".") => return false,
        None => path,
    };
    scene.locate(None, known).is_some_and(|local| scene.tree.signs_under(&local.path).strimzi)
}
