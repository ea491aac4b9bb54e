//! Topics, users and pools often live apart from their Kafka.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use crate::base::json::Json;
use crate::checks::finding::Findings;
use crate::checks::{Finding, Severity};
use crate::files::gather::Input;
use crate::files::manifests::Manifests;
use crate::model::snapshot::Facts;
use crate::model::stored::Stored;
use crate::model::{Kind, Resource, ResourceId, Resources};

/// Files that name no namespace are read into this one, and may be deployed to any.
const UNSPECIFIED: &str = "default";

pub struct Links<'a> {
    input: &'a Input,
    /// Every definition of a Kafka or a Connect cluster, by its kind and name.
    owners: BTreeMap<(Kind, &'a str), Vec<(&'a Manifests, &'a Stored)>>,
    names: Arc<BTreeSet<(Kind, String)>>,
}

impl<'a> Links<'a> {
    pub fn of(input: &'a Input) -> Self {
        let mut owners: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for unit in &input.units {
            for stored in
                unit.definitions().filter(|stored| matches!(stored.id().kind, Kind::Kafka | Kind::Connect))
            {
                owners.entry((stored.id().kind, stored.id().name.as_str())).or_default().push((unit, stored));
            }
        }
        let names = Arc::new(owners.keys().map(|(kind, name)| (*kind, (*name).to_owned())).collect());
        Self { input, owners, names }
    }

    /// What one environment's checks know, beside its resources.
    pub fn facts_for(&self, unit: &Manifests, common: &Facts) -> Facts {
        Facts {
            contents: unit.contents(),
            pin: unit.pin.clone(),
            elsewhere: if self.input.units.len() > 1 { self.names.clone() } else { Arc::default() },
            has_unread_files: !self.input.unread.is_empty(),
            ..common.clone()
        }
    }

    /// Adds what the resources belong to, where only one thing can be meant. Returns what it added.
    pub fn lend(&self, unit: &Manifests, resources: &mut Resources) -> BTreeSet<ResourceId> {
        if self.input.units.len() == 1 {
            return BTreeSet::new();
        }
        let mut lent = Vec::new();
        let owners: BTreeSet<_> = resources.all_stored().filter_map(Stored::owner).collect();
        for owner in owners {
            let Some((home, stored)) = self.only_definition(&owner) else { continue };
            let is_own = std::ptr::eq(home, unit);
            // One that was rendered with made-up values says nothing about the real cluster.
            if (is_own && !resources.has(&owner)) || (home.lacks_values && !is_own) {
                continue;
            }
            let lacks_pools = resources.stored_members(&owner, Kind::NodePool).next().is_none();
            let parts = [stored].into_iter().chain(if lacks_pools || !is_own {
                self.pools_of(stored, home)
            } else {
                Vec::new()
            });
            let serves_it =
                stored.id().namespace != owner.namespace && serves(stored.parse_cached(), &owner.namespace);
            lent.extend(
                parts.map(|part| if serves_it { moved(part, &owner.namespace) } else { part.clone() }),
            );
        }
        lent.retain(|stored| !resources.has(stored.id()));
        let ids = lent.iter().map(|stored| stored.id().clone()).collect();
        resources.extend(lent);
        ids
    }

    fn only_definition(&self, id: &ResourceId) -> Option<(&'a Manifests, &'a Stored)> {
        let all = self.owners.get(&(id.kind, id.name.as_str()))?;
        let beside: Vec<_> = all.iter().filter(|(_, stored)| stored.id() == id).collect();
        match (&beside[..], &all[..]) {
            ([only], _) => Some(**only),
            ([], [only]) => Some(*only),
            _ => None,
        }
    }

    /// Those in its own environment or, if that has none, those that are defined once anywhere.
    fn pools_of(&self, kafka: &Stored, home: &'a Manifests) -> Vec<&'a Stored> {
        let pools_in = |unit: &'a Manifests| {
            unit.definitions().filter(|stored| {
                stored.id().kind == Kind::NodePool && stored.owner().as_ref() == Some(kafka.id())
            })
        };
        let mut pools: Vec<_> = pools_in(home).collect();
        if pools.is_empty() {
            pools = self.input.units.iter().flat_map(pools_in).collect();
        }
        let names: BTreeSet<_> = pools.iter().map(|pool| pool.id()).collect();
        if names.len() == pools.len() { pools } else { Vec::new() }
    }
}

fn serves(kafka: &Resource, namespace: &str) -> bool {
    let watches =
        |operator: &str| kafka.at("spec.entityOperator")[operator]["watchedNamespace"].text() == namespace;
    [namespace, &kafka.id.namespace].contains(&UNSPECIFIED)
        || watches("topicOperator")
        || watches("userOperator")
}

/// The checks look for an owner in the namespace of what it owns.
fn moved(stored: &Stored, namespace: &str) -> Stored {
    let mut resource = stored.parse().into_owned();
    namespace.clone_into(&mut resource.id.namespace);
    resource.into()
}

/// That two folders are deployed together is a guess, so an error that needs it becomes a warning.
/// `judge_alone` judges without what was lent.
pub fn soften_linked(
    found: &mut Findings,
    lent: &BTreeSet<ResourceId>,
    judge_alone: impl FnOnce() -> Findings,
) {
    if lent.is_empty() || found.list.iter().all(|finding| finding.severity != Severity::Error) {
        return;
    }
    let alone = judge_alone().list;
    let sure: HashSet<_> =
        alone.iter().filter(|finding| finding.severity == Severity::Error).map(Finding::identity).collect();
    for finding in found.list.iter_mut().filter(|finding| !sure.contains(&finding.identity())) {
        finding.severity = finding.severity.max(Severity::Warning);
    }
}

pub fn without(resources: &Resources, lent: &BTreeSet<ResourceId>) -> Resources {
    resources.all_stored().filter(|stored| !lent.contains(stored.id())).cloned().collect()
}
