//! Topics, users and pools often live apart from their Kafka.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::base::json::Json;
use crate::files::repository::environment::{Environment, Input};
use crate::files::repository::side::Side;
use crate::model::snapshot::Facts;
use crate::model::stored::Stored;
use crate::model::{Kind, Resource, ResourceId, Resources};

/// Files that name no namespace are read into this one, and may be deployed to any.
const UNSPECIFIED: &str = "default";

pub struct Links<'a> {
    side: &'a Side,
    input: &'a Input,
    /// Every definition of a Kafka or a Connect cluster, by its kind and name.
    owners: BTreeMap<(Kind, &'a str), Vec<(&'a Environment, &'a Stored)>>,
    names: Arc<BTreeSet<(Kind, String)>>,
    is_whole: bool,
}

impl<'a> Links<'a> {
    pub fn of(side: &'a Side, input: &'a Input) -> Self {
        let mut owners: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for environment in input.environments.iter().filter(|environment| !environment.is_a_guess) {
            for stored in environment
                .manifests
                .definitions()
                .filter(|stored| matches!(stored.id().kind, Kind::Kafka | Kind::Connect))
            {
                owners
                    .entry((stored.id().kind, stored.id().name.as_str()))
                    .or_default()
                    .push((environment, stored));
            }
        }
        let names = Arc::new(owners.keys().map(|(kind, name)| (*kind, (*name).to_owned())).collect());
        Self { side, input, owners, names, is_whole: side.is_whole() }
    }

    /// What one environment's checks know, beside its resources.
    pub fn facts_for(&self, environment: &Environment, common: &Facts) -> Facts {
        Facts {
            contents: environment.manifests.contents(),
            pin: environment.pin.clone(),
            elsewhere: if self.input.environments.len() > 1 { self.names.clone() } else { Arc::default() },
            in_repository: if self.is_whole { self.names.clone() } else { Arc::default() },
            has_unread_files: self.input.may_lack_clusters,
            ..common.clone()
        }
    }

    /// Adds what the resources belong to, where only one thing can be meant. Returns what it added.
    pub fn lend(&self, environment: &Environment, resources: &mut Resources) -> BTreeSet<ResourceId> {
        if self.input.environments.len() == 1 || environment.is_a_guess {
            return BTreeSet::new();
        }
        let mut lent = Vec::new();
        let owners: BTreeSet<_> = resources.all_stored().filter_map(Stored::owner).collect();
        for owner in owners {
            let Some((home, stored)) = self.only_definition(&owner) else { continue };
            let is_own = std::ptr::eq(home, environment);
            // One that was rendered with made-up values says nothing about the real cluster.
            let lacks_values = home.home(stored).is_some_and(|home| self.side.deployments[home].lacks_values);
            if (is_own && !resources.has(&owner)) || (lacks_values && !is_own) {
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

    fn only_definition(&self, id: &ResourceId) -> Option<(&'a Environment, &'a Stored)> {
        let all = self.owners.get(&(id.kind, id.name.as_str()))?;
        let beside: Vec<_> = all.iter().filter(|(_, stored)| stored.id() == id).collect();
        match (&beside[..], &all[..]) {
            ([only], _) => Some(**only),
            ([], [only]) => Some(*only),
            _ => None,
        }
    }

    /// Those in its own environment or, if that has none, those that are defined once anywhere.
    fn pools_of(&self, kafka: &Stored, home: &'a Environment) -> Vec<&'a Stored> {
        let pools_in = |environment: &'a Environment| {
            environment.manifests.definitions().filter(|stored| {
                stored.id().kind == Kind::NodePool && stored.owner().as_ref() == Some(kafka.id())
            })
        };
        let mut pools: Vec<_> = pools_in(home).collect();
        if pools.is_empty() {
            pools = self
                .input
                .environments
                .iter()
                .filter(|environment| !environment.is_a_guess)
                .flat_map(pools_in)
                .collect();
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

pub fn without(resources: &Resources, lent: &BTreeSet<ResourceId>) -> Resources {
    resources.all_stored().filter(|stored| !lent.contains(stored.id())).cloned().collect()
}
