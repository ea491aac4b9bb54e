//! What may be deployed although nothing in the repository says so.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::candidates::{Candidate, RELEASE, chart};
use super::workshop::Workshop;
use crate::base::json::Json;
use crate::files::deployers::deployment::{Cluster, Deployment};
use crate::files::paths::{folder_of, shared_start};
use crate::files::render::Recipe;
use crate::files::render::helm::DESCRIPTION;
use crate::files::render::kustomize::Build;

const BASE_NAMES: [&str; 7] = ["base", "common", "component", "shared", "template", "default", "lib"];
const VALUES_NAMES: [&str; 6] = ["values", "env", "prod", "stag", "dev", "override"];

/// The overlays that others build on. A base is not one: it is named so, or it neither builds on
/// anything outside its folder nor lies beside the overlay that uses it.
pub fn inner_overlays(shop: &Workshop, deployments: &[Deployment]) -> Vec<Candidate> {
    let deployed: HashSet<_> = deployments.iter().map(|deployment| &deployment.path).collect();
    let mut folders = BTreeSet::new();
    for deployment in deployments {
        let Recipe::Kustomize(build, _) = &deployment.recipe else { continue };
        for (user, bases) in &build.bases {
            for base in bases.iter().filter(|base| !base.starts_with(user) && !deployed.contains(base)) {
                let mut own_bases = build.bases.get(base).into_iter().flatten();
                let is_an_overlay = own_bases.any(|inner| !inner.starts_with(base));
                if (is_an_overlay || base.parent() == user.parent())
                    && !is_named_as_base(&shop.tree.key(base))
                {
                    folders.insert(base);
                }
            }
        }
    }
    let may_matter = |folder: &&PathBuf| {
        let build = Build::plain(&shop.tree, folder);
        !build.is_component && (build.signs.strimzi || build.signs.deployers)
    };
    folders.into_iter().filter(may_matter).map(|folder| Candidate::kustomization(folder, false)).collect()
}

fn is_named_as_base(folder: &Path) -> bool {
    let name = folder.to_string_lossy().to_lowercase();
    name.split(|letter: char| !letter.is_alphabetic())
        .any(|word| BASE_NAMES.contains(&word.trim_end_matches('s')))
}

/// For each file that looks like values for one of `charts` and that nothing names: the file as unread,
/// and the chart as those values would make it.
pub fn unnamed_values(
    shop: &Workshop,
    deployments: &[Deployment],
    charts: &BTreeSet<PathBuf>,
) -> Vec<Deployment> {
    let tree = &shop.tree;
    let mut by_key: HashMap<String, Vec<(&PathBuf, Value)>> = HashMap::new();
    for folder in charts {
        for (key, value) in tree.value(&folder.join("values.yaml")).entries() {
            by_key.entry(key.clone()).or_default().push((folder, value.clone()));
        }
    }
    let mut found = Vec::new();
    for loose in deployments.iter().filter(|one| one.is_loose() && !one.is_named && !charts.is_empty()) {
        let file = &loose.path;
        if loose.manifests().is_some_and(|manifests| !manifests.is_only_data()) {
            continue;
        }
        let values = tree.value(file);
        let name = tree.key(file).to_string_lossy().to_lowercase();
        let is_named_so = VALUES_NAMES.iter().any(|word| name.contains(word)) && !name.starts_with('.');
        let mut shared: HashMap<&PathBuf, (usize, usize)> = HashMap::new();
        for (key, value) in values.entries() {
            for (folder, defaults) in by_key.get(key).into_iter().flatten() {
                let (keys, settings) = shared.entry(folder).or_default();
                *keys += 1;
                *settings += shared_settings(value, defaults);
            }
        }
        let home = file.ancestors().find(|above| above.join(DESCRIPTION).is_file());
        let taker = if let Some(home) = home {
            charts.get(home).filter(|home| shared.contains_key(home) || is_named_so)
        } else {
            let fits = |(keys, settings): &(usize, usize)| {
                keys * 2 > values.entries().count() && *settings >= if is_named_so { 1 } else { 2 }
            };
            let fitting = shared.iter().filter(|(_, score)| fits(score));
            let best = fitting
                .max_by_key(|(folder, score)| (**score, shared_start(folder, folder_of(file)), **folder));
            best.map(|(folder, _)| *folder)
        };
        let Some(folder) = taker else { continue };
        let reason = format!(
            "it looks like values for the chart {}, but nothing names it. List it under environments in the \
             settings file",
            tree.name(folder)
        );
        found.push(Deployment::unread(tree, file, vec![file.clone()], reason));
        let mut guess = chart(shop, folder, RELEASE, std::slice::from_ref(file));
        guess.id.cluster = Cluster::Root(tree.key(file));
        guess.label = Some(tree.name(file));
        guess.is_a_guess = true;
        found.push(guess);
    }
    found
}

/// How many plain values the two have at the same place.
fn shared_settings(one: &Value, other: &Value) -> usize {
    if !one.is_object() || other.is_blank() {
        return usize::from(!other.is_object() || one.is_object());
    }
    one.entries().filter_map(|(key, value)| Some(shared_settings(value, other.get(key)?))).sum()
}
