//! What differs between two sides. Only the clusters that a change can reach are rendered.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::environment::{EnvironmentId, Input};
use super::foundations::{LostFoundation, lost_foundations};
use super::side::Side;
use crate::base::failure::Result;
use crate::base::parallel::map_all;
use crate::files::deployers::deployment::{Cluster, Deployment, DeploymentId};
use crate::files::manifests::Manifests;
use crate::files::settings::Settings;
use crate::files::tree::digest;
use crate::files::walk::Exclusions;
use crate::model::Kind;

/// One side, as it compares with the other.
pub struct Compared {
    pub side: Side,
    pub input: Input,
    /// The settings file as this side has it.
    pub settings: Settings,
    /// The deployments that the other side does not have with the same inputs.
    pub changed: BTreeSet<usize>,
    by_id: HashMap<DeploymentId, Vec<usize>>,
    /// The deployments that are judged.
    chosen: BTreeSet<usize>,
}

pub struct Change {
    pub old: Compared,
    pub new: Compared,
    pub lost: Vec<LostFoundation>,
}

impl Compared {
    fn of(mut side: Side, settings: Settings, crowded: &BTreeSet<Cluster>) -> Self {
        side.settle_names(crowded);
        let mut by_id: HashMap<_, Vec<_>> = HashMap::new();
        for (index, deployment) in side.deployments.iter().enumerate() {
            by_id.entry(deployment.id.clone()).or_default().push(index);
        }
        if !side.shop.cache.is_on {
            side.render(0..side.deployments.len());
        }
        Self {
            side,
            settings,
            by_id,
            input: Input::default(),
            changed: BTreeSet::new(),
            chosen: BTreeSet::new(),
        }
    }

    /// The numbers of the deployments with this ID. A deployer can have several sources and parts.
    pub fn numbers_of(&self, id: &DeploymentId) -> &[usize] {
        self.by_id.get(id).map_or(&[], Vec::as_slice)
    }

    pub fn with_id(&self, id: &DeploymentId) -> impl Iterator<Item = &Deployment> {
        self.numbers_of(id).iter().map(|index| &self.side.deployments[*index])
    }

    /// With the cache off, the results are compared too, which shows any input that a key misses.
    fn states(&self) -> Vec<u64> {
        map_all(&self.side.deployments, |deployment| {
            let results = deployment.manifests().filter(|_| !self.side.shop.cache.is_on);
            let resources = results.into_iter().flat_map(Manifests::definitions);
            let bodies: Vec<_> = resources.map(|stored| digest(&stored.parse().body)).collect();
            digest((&deployment.id, deployment.key(self.side.tree()), bodies))
        })
    }

    fn operator_state(&self, deployment: &Deployment) -> u64 {
        let installs = self.side.installs_for(deployment);
        digest(Vec::from_iter(installs.iter().map(|install| install.settings())))
    }

    /// The clusters in which something changes that Strimzi may see.
    fn reached_clusters(&self, other: &Self) -> Vec<Cluster> {
        let mut clusters = Vec::new();
        for index in self.side.with_strimzi() {
            let deployment = &self.side.deployments[index];
            let has_same_operator = |twin| other.operator_state(twin) == self.operator_state(deployment);
            let is_same =
                !self.changed.contains(&index) && other.with_id(&deployment.id).any(has_same_operator);
            if !is_same || deployment.is_named {
                clusters.push(deployment.id.cluster.clone());
            }
        }
        clusters
    }

    fn choose(&mut self, is_wanted: impl Fn(usize, &Deployment) -> bool) {
        let wanted =
            self.side.with_strimzi().filter(|index| is_wanted(*index, &self.side.deployments[*index]));
        self.chosen.extend(wanted);
        self.side.render(self.chosen.iter().copied());
    }

    fn changes_loose_files(&self) -> bool {
        self.changed
            .iter()
            .map(|index| &self.side.deployments[*index])
            .any(|one| one.is_loose() && one.signs.strimzi)
    }
}

impl Change {
    pub(super) fn between(old: Side, new: Side, [old_settings, new_settings]: [Settings; 2]) -> Result<Self> {
        let crowded = &old.crowded_clusters() | &new.crowded_clusters();
        let old = Compared::of(old, old_settings, &crowded);
        let new = Compared::of(new, new_settings, &crowded);
        let mut change = Self { old, new, lost: Vec::new() };
        change.find_changed();
        change.lost = lost_foundations(&change.old, &change.new);

        let mut reached: HashSet<_> = change.old.reached_clusters(&change.new).into_iter().collect();
        reached.extend(change.new.reached_clusters(&change.old));
        reached
            .extend(change.lost.iter().map(|lost| change.old.side.deployments[lost.home].id.cluster.clone()));
        let newly_excluded = change.newly_excluded()?;
        for compared in change.both() {
            let spared = compared.unchanged_within(&newly_excluded);
            compared.choose(|index, one| reached.contains(&one.id.cluster) && !spared.contains(&index));
        }
        change.render_twins();
        change.gather();
        let changes_something =
            !reached.is_empty() || change.old.changes_loose_files() || change.new.changes_loose_files();
        let has_all_owners = changes_something && change.choose_linked();
        for compared in change.both() {
            let spared = compared.unchanged_within(&newly_excluded);
            compared.input.environments[0].drop_members(&spared);
            let rest = compared.side.with_strimzi().filter(|index| !compared.chosen.contains(index));
            compared.input.unchanged =
                rest.filter(|index| !compared.side.deployments[*index].is_a_guess).count();
            compared.input.may_lack_clusters |= compared.input.unchanged > 0 && !has_all_owners;
        }
        Ok(change)
    }

    /// Refuses two sides with nothing to check. One empty side is a first install or a removal, and
    /// is judged as such, with the notice that this returns.
    pub fn vet(&self) -> Result<Option<&'static str>> {
        let inputs = [&self.old.input, &self.new.input];
        for input in inputs.iter().filter(|input| input.is_empty() && !input.has_folders) {
            if let Some(failure) = input.failure() {
                return Err(failure);
            }
        }
        if inputs.iter().any(|input| !input.unread.is_empty() || !input.left_out.is_empty()) {
            return Ok(None);
        }
        match (self.old.input.is_empty(), self.new.input.is_empty()) {
            (true, true) => Err(self.new.input.nothing_checked()),
            (true, false) => {
                Ok(Some("the old files hold no Strimzi resource, so everything is taken as new"))
            }
            (false, true) => {
                Ok(Some("the new files hold no Strimzi resource at all; check that they were rendered"))
            }
            (false, false) => Ok(None),
        }
    }

    fn both(&mut self) -> [&mut Compared; 2] {
        [&mut self.old, &mut self.new]
    }

    fn find_changed(&mut self) {
        let only_in = |own: &[u64], other: &[u64]| {
            let other: HashSet<_> = other.iter().collect();
            (0..own.len()).filter(|index| !other.contains(&own[*index])).collect()
        };
        let old = self.old.states();
        let new = self.new.states();
        self.old.changed = only_in(&old, &new);
        self.new.changed = only_in(&new, &old);
    }

    /// An `exclude` that the change adds covers only what the change leaves as it is.
    fn newly_excluded(&self) -> Result<Exclusions> {
        let added = self.new.settings.exclusions_beyond(&self.old.settings);
        Exclusions::new(&Vec::from_iter(added.map(|(pattern, _)| pattern.clone())))
    }

    /// A deployment that has lost its Strimzi files may be broken, which only rendering shows.
    fn render_twins(&self) {
        for (one, other) in [(&self.old, &self.new), (&self.new, &self.old)] {
            let ids = one.changed.iter().filter(|index| one.side.leads_to_strimzi[**index]);
            other
                .side
                .render(ids.flat_map(|index| other.numbers_of(&one.side.deployments[*index].id)).copied());
        }
    }

    fn gather(&mut self) {
        let rivals = &self.old.side.rivals(&self.old.chosen) | &self.new.side.rivals(&self.new.chosen);
        for compared in self.both() {
            compared.input = compared.side.input_of(&compared.chosen, &rivals);
        }
    }

    /// Topics, users and pools often lie apart from their Kafka. Returns whether every Kafka was read.
    fn choose_linked(&mut self) -> bool {
        let environments = || self.old.input.environments.iter().chain(&self.new.input.environments);
        let sure = || environments().filter(|environment| !environment.is_a_guess);
        let needs_an_owner = sure().any(|environment| has_loose_parts(&environment.manifests));
        let mut resources = sure().flat_map(|environment| &environment.manifests.strimzi);
        let offers_an_owner = resources.any(|stored| !stored.id().kind.is_numerous());
        let mut linked = HashSet::new();
        for compared in [&self.old, &self.new] {
            let mut whole = HashMap::new();
            for deployment in compared.side.with_strimzi().map(|index| &compared.side.deployments[index]) {
                if !deployment.is_a_guess {
                    whole
                        .entry(deployment.id.cluster.clone())
                        .or_insert(deployment.signs)
                        .add(deployment.signs);
                }
            }
            // Nothing elsewhere bears on a cluster that has its own Kafka and nodes.
            whole.retain(|_, signs| needs_an_owner || (offers_an_owner && !(signs.kafka && signs.nodes)));
            linked.extend(whole.into_keys());
        }
        let is_judged =
            |cluster: &Cluster| environments().any(|one| one.id == EnvironmentId::Cluster(cluster.clone()));
        linked.retain(|cluster| !is_judged(cluster));
        if !linked.is_empty() {
            for compared in self.both() {
                compared.choose(|_, deployment| linked.contains(&deployment.id.cluster));
            }
            self.gather();
        }
        needs_an_owner
    }
}

impl Compared {
    fn unchanged_within(&self, patterns: &Exclusions) -> HashSet<usize> {
        let mut within = HashSet::new();
        for (index, deployment) in self.side.deployments.iter().enumerate() {
            if !self.changed.contains(&index) && patterns.has(&self.side.tree().name(&deployment.path)) {
                within.insert(index);
            }
        }
        within
    }
}

/// Whether something in it belongs to a resource that is not in it, or is a Kafka without its pools.
fn has_loose_parts(manifests: &Manifests) -> bool {
    let ids: HashSet<_> = manifests.definitions().map(|stored| stored.id()).collect();
    let has_pools = ids.iter().any(|id| id.kind == Kind::NodePool);
    manifests.definitions().any(|stored| {
        let is_kafka = stored.id().kind == Kind::Kafka;
        let lacks_pools = is_kafka && !has_pools && stored.parse_cached().at("spec.zookeeper").is_null();
        lacks_pools || stored.owner().is_some_and(|owner| !ids.contains(&owner))
    })
}
