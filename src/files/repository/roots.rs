//! Which candidates are roots: those that nothing deploys, and that nothing is shown to leave out.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::candidates::{Candidate, Form, Found};
use super::expansion::Expansion;
use super::workshop::Workshop;
use crate::files::deployers::deployment::Deployment;
use crate::files::deployers::scene::Objects;
use crate::files::paths::{folder_of, tidied};
use crate::files::walk::is_manifest;

/// Each pass can settle one more link in a chain of ConfigMaps that variables fill in.
const MOST_PASSES: usize = 12;

pub struct Reach {
    pub roots: Vec<Candidate>,
    pub deployments: Vec<Deployment>,
    pub objects: Objects,
    /// The files that are shown not to be deployed, each with the evidence.
    pub left_out: BTreeMap<PathBuf, String>,
}

/// How the roots of one pass bear on each other, by their number.
struct Claims<'a> {
    roots: &'a [Candidate],
    deployments: Vec<(usize, &'a Deployment)>,
    users: HashMap<&'a Path, BTreeSet<usize>>,
    covers: HashMap<&'a Path, Vec<(usize, &'a Deployment, bool)>>,
}

/// `once_used` holds the keys of the files that something deployed before the change.
pub fn reach(shop: &Workshop, found: &Found, once_used: &HashSet<PathBuf>) -> Reach {
    let named = named_paths(shop, found);
    let is_likely_deployed = |candidate: &Candidate| {
        !candidate.is_named && candidate.path.ancestors().any(|above| named.contains(&shop.tree.key(above)))
    };
    let (mut waiting, mut roots): (Vec<_>, Vec<_>) =
        found.candidates.iter().cloned().partition(is_likely_deployed);
    let mut left_out = BTreeMap::new();
    let mut earlier = Objects::default();
    let mut earlier_keys = Vec::new();
    let mut passes = 0;
    loop {
        let Expansion { deployments, objects, .. } = Expansion::of(shop, &roots, &earlier);
        let claims = Claims::among(&roots, &deployments);
        let mut dropped = claims.deployed_by_others();
        for (number, reason) in
            claims.left_out(&dropped, |root| once_used.contains(&shop.tree.key(&root.file)))
        {
            dropped.insert(number);
            for (_, deployment) in claims.deployments.iter().filter(|(root, _)| *root == number) {
                let root = &roots[number];
                let name = shop.tree.name(&root.path);
                let reason = match deployment.parent {
                    Some(_) => reason.words(&format!("{name}, which would deploy it")),
                    None if root.form == Form::File => reason.words("it"),
                    None => reason.words(&name),
                };
                left_out.extend(deployment.inputs.iter().map(|file| (file.clone(), reason.clone())));
            }
        }
        let mut added = Vec::new();
        if dropped.is_empty() {
            added = std::mem::take(&mut waiting);
            added.retain(|one| {
                !claims.users.contains_key(one.file.as_path()) && !left_out.contains_key(&one.file)
            });
            left_out.retain(|file, _| !claims.users.contains_key(file.as_path()));
        }
        let deployers = deployments.iter().filter(|deployment| deployment.parent.is_some());
        let keys: Vec<_> = deployers.map(|deployment| deployment.key(&shop.tree)).collect();
        passes += 1;
        let is_settled = keys == earlier_keys || shop.shelf.wanted().is_empty() || passes > MOST_PASSES;
        if dropped.is_empty() && added.is_empty() && is_settled {
            return Reach { roots, deployments, objects, left_out };
        }
        let kept = roots.into_iter().enumerate().filter(|(number, _)| !dropped.contains(number));
        roots = kept.map(|(_, root)| root).chain(added).collect();
        earlier = objects;
        earlier_keys = keys;
    }
}

/// The paths that deployers' files name. They only decide what is tried first, which saves renderings.
fn named_paths(shop: &Workshop, found: &Found) -> HashSet<PathBuf> {
    let mut named = HashSet::new();
    if found.candidates.iter().all(|candidate| candidate.form == Form::File) {
        return named;
    }
    for file in found.files.iter().filter(|file| is_manifest(file) && shop.tree.summary(file).signs.deployers)
    {
        for line in shop.tree.text(file).lines() {
            let Some(path) = line.trim_start_matches([' ', '-']).strip_prefix("path:") else { continue };
            let path = tidied(Path::new(path.trim().trim_matches(['"', '\''])));
            if path != Path::new(".") && !shop.tree.key(file).starts_with(&path) {
                named.insert(path);
            }
        }
    }
    named
}

enum Evidence<'a> {
    LeftOutBy(&'a Deployment),
    NoLongerUsed,
}

impl Evidence<'_> {
    /// Of the root itself, or of a `subject` that it would deploy.
    fn words(&self, subject: &str) -> String {
        match self {
            Self::NoLongerUsed => format!("nothing uses {subject} after this change"),
            Self::LeftOutBy(Deployment { deployer: Some(deployer), .. }) if subject == "it" => {
                format!("{} covers its folder and leaves it out", deployer.id)
            }
            Self::LeftOutBy(Deployment { deployer: Some(deployer), .. }) => {
                format!("{} leaves out {subject}", deployer.id)
            }
            Self::LeftOutBy(_) => format!("the kustomization of the folder does not list {subject}"),
        }
    }
}

impl<'a> Claims<'a> {
    fn among(roots: &'a [Candidate], all: &'a [Deployment]) -> Self {
        let mut claims =
            Self { roots, deployments: Vec::new(), users: HashMap::new(), covers: HashMap::new() };
        for (index, deployment) in all.iter().enumerate() {
            let root = deployment.parent.map_or(index, |parent| claims.deployments[parent].0);
            claims.deployments.push((root, deployment));
            for file in &deployment.inputs {
                claims.users.entry(file).or_default().insert(root);
            }
            for cover in &deployment.covers {
                claims.covers.entry(&cover.folder).or_default().push((root, deployment, cover.is_deep));
            }
        }
        claims
    }

    fn uses(&self, user: usize, root: usize) -> bool {
        self.users.get(self.roots[root].file.as_path()).is_some_and(|users| users.contains(&user))
    }

    fn covering(&self, root: usize) -> impl Iterator<Item = (usize, &'a Deployment)> {
        let folder = folder_of(&self.roots[root].file);
        let all = folder.ancestors().flat_map(move |above| {
            let covers = self.covers.get(above).into_iter().flatten();
            covers.filter(move |(.., is_deep)| *is_deep || above == folder)
        });
        all.map(|(other, deployment, _)| (*other, *deployment))
    }

    fn deployed_by_others(&self) -> BTreeSet<usize> {
        let deployed: HashSet<_> = self
            .deployments
            .iter()
            .filter(|(_, one)| one.parent.is_some())
            .map(|(root, one)| (*root, &one.path))
            .collect();
        let mut dropped = BTreeSet::new();
        for (number, root) in self.roots.iter().enumerate() {
            let mut users =
                self.users.get(root.file.as_path()).into_iter().flatten().filter(|user| **user != number);
            let is_deployed = match root.form {
                Form::GivenChart { .. } => false,
                // One that the user names is rendered only as its own deployer does it.
                _ if root.is_named => users.any(|user| deployed.contains(&(*user, &root.path))),
                // Of two that deploy each other, the first stays.
                _ => users.any(|user| *user < number || !self.uses(number, *user)),
            };
            if is_deployed {
                dropped.insert(number);
            }
        }
        dropped
    }

    fn left_out(
        &self,
        dropped: &BTreeSet<usize>,
        was_used: impl Fn(&Candidate) -> bool,
    ) -> Vec<(usize, Evidence<'a>)> {
        let mut left_out = Vec::new();
        for (number, root) in self.roots.iter().enumerate() {
            if dropped.contains(&number) || root.is_named || matches!(root.form, Form::GivenChart { .. }) {
                continue;
            }
            let signs = self.deployments[number].1.signs;
            let outranks = |other: usize| {
                let is_mutual = other == number || self.covering(other).any(|(root, _)| root == number);
                // Deployers that lie side by side are applied alike.
                let is_beside = signs.deployers
                    && self.roots[other].form == Form::File
                    && self.roots[other].file.parent() == root.file.parent();
                !dropped.contains(&other) && !is_mutual && !is_beside
            };
            // A chart may be published from here, and values have no kind for a deployer to take.
            let is_coverable = match root.form {
                Form::File => signs.strimzi || signs.deployers || signs.operator || signs.settings,
                _ => root.form == Form::Kustomization,
            };
            let covering = self.covering(number).find(|(other, _)| is_coverable && outranks(*other));
            if let Some((_, deployment)) = covering {
                left_out.push((number, Evidence::LeftOutBy(deployment)));
            } else if was_used(root) {
                left_out.push((number, Evidence::NoLongerUsed));
            }
        }
        left_out
    }
}
