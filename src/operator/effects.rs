//! What an edit changes: resources, nodes, claims and templates.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;
use serde_json::Value;

use super::claims;
use super::claims::{ClaimChange, Fate};
use super::detect::{Detected, detect};
use super::restarts::{Roll, has_init_container};
use super::running::Evidence;
use super::template::{Effective, PartChange};
use super::topology::{Cluster, Group};
use crate::base::parallel::map_all;
use crate::catalog::references::references_of;
use crate::model::authored::FieldChange;
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::stored::Stored;
use crate::model::{Component, Kind, NodeIds, Resource, ResourceId, Resources, authored};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Delete,
}

#[derive(Debug, Serialize)]
pub struct ResourceChange {
    pub resource: ResourceId,
    pub action: Action,
    pub fields: Vec<FieldChange>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplicaChange {
    pub resource: ResourceId,
    pub component: Component,
    pub previous_replicas: u32,
    pub replicas: u32,
    /// Against the nodes that run, which trail the previous spec while a scale is in flight.
    pub added_node_ids: NodeIds,
    pub removed_node_ids: NodeIds,
    pub previous_node_ids: NodeIds,
    pub node_ids: NodeIds,
}

#[derive(Debug, Serialize)]
pub struct ForGroup<T> {
    pub resource: ResourceId,
    pub component: Component,
    #[serde(flatten)]
    pub item: T,
}

/// The repository gives the operator another release, or other settings.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct OperatorChange {
    pub setting: &'static str,
    pub from: String,
    pub to: String,
}

impl OperatorChange {
    fn of(facts: &Facts) -> Option<Self> {
        let (from, to) = facts.earlier.as_ref()?.pin.as_ref().zip(facts.pin.as_ref())?;
        (from.spelling != to.spelling).then(|| Self {
            setting: "release",
            from: from.spelling.clone(),
            to: to.spelling.clone(),
        })
    }
}

#[derive(Debug, Serialize)]
pub struct Basis {
    pub message: String,
    #[serde(skip)]
    pub is_guess: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Effects {
    pub changes: Vec<ReplicaChange>,
    pub resources: Vec<ResourceChange>,
    pub claims: Vec<ForGroup<ClaimChange>>,
    pub templates: Vec<ForGroup<PartChange>>,
    /// What the running nodes and the accepted storage were learned from.
    pub evidence: Vec<ForGroup<Basis>>,
    pub releases: BTreeSet<Detected>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub operator: BTreeSet<OperatorChange>,
    #[serde(rename = "restarts", serialize_with = "pod_by_pod")]
    pub rolls: Vec<Roll>,
}

fn pod_by_pod<S: serde::Serializer>(rolls: &[Roll], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rolls.iter().flat_map(|roll| &roll.restarts))
}

impl ResourceChange {
    fn of(id: &ResourceId, states: [Option<&Stored>; 2]) -> Option<Self> {
        let (action, fields) = match states {
            [Some(old), Some(new)] if old.has_same_body(new) => return None,
            [Some(old), Some(new)] => {
                (Action::Update, authored::changes(&old.parse().body, &new.parse().body))
            }
            [None, _] => (Action::Create, Vec::new()),
            [_, None] => (Action::Delete, Vec::new()),
        };
        (action != Action::Update || !fields.is_empty()).then(|| Self {
            resource: id.clone(),
            action,
            fields,
        })
    }
}

impl Effects {
    pub fn of(before: &Snapshot, after: &Resources, edited: &BTreeSet<ResourceId>) -> Self {
        let mut effects = Self::default();
        let mut clusters = BTreeSet::new();
        let states = [&before.resources, after];
        let changes = map_all(&Vec::from_iter(edited), |id| {
            ResourceChange::of(id, states.map(|state| state.stored(id)))
        });
        effects.resources.extend(changes.into_iter().flatten());
        let changed: HashSet<ResourceId> =
            effects.resources.iter().map(|change| change.resource.clone()).collect();
        let upgrade = OperatorChange::of(&before.facts);
        effects.operator.extend(upgrade.clone());
        effects.add_changed_contents(before, after, edited);
        let mut rolling = BTreeSet::new();
        for id in edited.iter().filter(|id| !id.kind.is_numerous()) {
            let [old, new] = states.map(|state| state.get(id));
            let reporters =
                old.into_iter().chain(new).map(Resource::reconciled_with).filter(|id| id.kind == Kind::Kafka);
            clusters.extend(reporters.clone());
            let is_touched = changed.contains(id) || upgrade.is_some();
            if is_touched {
                rolling.extend(reporters);
            }
            if matches!(id.kind, Kind::Connect | Kind::MirrorMaker2)
                && is_touched
                && let Some(new) = new
            {
                let release = detect(id, &states, &before.facts);
                effects.rolls.push(Roll::of_workers(old, new, &release, upgrade.is_some()));
            }
        }
        for id in clusters {
            let release = detect(&id, &states, &before.facts);
            let [old, new] = states
                .map(|state| Cluster::new(&id, &before.resources, state, &before.facts, release.behaviour()));
            for group in new.all_groups() {
                effects.add_group(before, &old, &new, group);
            }
            if rolling.contains(&id) {
                effects.rolls.push(Roll::of_kafka(&old, &new, &release, upgrade.is_some()));
            }
            effects.releases.insert(release);
        }
        let counted: HashSet<ResourceId> =
            effects.changes.iter().map(|change| change.resource.clone()).collect();
        for id in edited.iter().filter(|id| !id.kind.is_numerous() && !counted.contains(id)) {
            effects.add_bare_count(id, before.resources.get(id), after.get(id));
        }
        if effects.releases.is_empty()
            && let Some(id) = edited.first()
        {
            effects.releases.insert(detect(id, &states, &before.facts));
        }
        effects
    }

    /// A Secret or a ConfigMap that a resource names is part of what gets deployed. Its values are never
    /// shown.
    fn add_changed_contents(&mut self, before: &Snapshot, after: &Resources, edited: &BTreeSet<ResourceId>) {
        let Some(earlier) = &before.facts.earlier else { return };
        if earlier.contents.is_empty() {
            return;
        }
        let users = edited.iter().filter(|id| id.kind != Kind::Topic).filter_map(|id| after.stored(id));
        let named: BTreeSet<_> = users
            .flat_map(|stored| references_of(&stored.parse()))
            .map(|reference| reference.object)
            .collect();
        for id in named {
            let action = match (earlier.contents(&id), before.facts.contents(&id)) {
                (Ok(Some(old)), Ok(Some(new))) if old != new => Action::Update,
                (Ok(Some(_)), Ok(None)) => Action::Delete,
                _ => continue,
            };
            self.resources.push(ResourceChange { resource: id, action, fields: Vec::new() });
        }
    }

    /// Every resource that these are about.
    pub fn resources_mut(&mut self) -> impl Iterator<Item = &mut ResourceId> {
        let rolls = self.rolls.iter_mut().flat_map(|roll| {
            roll.restarts.iter_mut().map(|restart| &mut restart.resource).chain([&mut roll.resource])
        });
        rolls
            .chain(self.changes.iter_mut().map(|change| &mut change.resource))
            .chain(self.resources.iter_mut().map(|change| &mut change.resource))
            .chain(self.claims.iter_mut().map(|change| &mut change.resource))
            .chain(self.templates.iter_mut().map(|change| &mut change.resource))
            .chain(self.evidence.iter_mut().map(|basis| &mut basis.resource))
    }

    pub fn append(&mut self, other: Self) {
        self.changes.extend(other.changes);
        self.resources.extend(other.resources);
        self.claims.extend(other.claims);
        self.templates.extend(other.templates);
        self.evidence.extend(other.evidence);
        self.releases.extend(other.releases);
        self.operator.extend(other.operator);
        self.rolls.extend(other.rolls);
    }

    /// Adds what an earlier attempt had found for the resources that it went on to write.
    pub fn carry_over(&mut self, earlier: Self, written: &[ResourceId]) {
        // What is written is no longer an edit, so only the earlier attempt saw all of the restarts.
        if !written.is_empty() {
            self.rolls = earlier.rolls;
        }
        self.changes.extend(earlier.changes.into_iter().filter(|change| written.contains(&change.resource)));
        self.resources
            .extend(earlier.resources.into_iter().filter(|change| written.contains(&change.resource)));
        self.claims.extend(earlier.claims.into_iter().filter(|change| written.contains(&change.resource)));
        self.templates
            .extend(earlier.templates.into_iter().filter(|change| written.contains(&change.resource)));
    }

    /// For a count with no node IDs behind it: a stateless kind's, or that of a pool which no Kafka uses.
    fn add_bare_count(&mut self, id: &ResourceId, old: Option<&Resource>, new: Option<&Resource>) {
        let is_unused_pool = id.kind == Kind::NodePool && old.zip(new).is_some();
        let Some(component) = Component::stateless(id.kind).or(is_unused_pool.then_some(Component::Pool))
        else {
            return;
        };
        let [previous_replicas, replicas] =
            [old, new].map(|resource| resource.map_or(0, |found| component.replicas(found)));
        if previous_replicas != replicas {
            let none = NodeIds::default;
            self.changes.push(ReplicaChange {
                resource: id.clone(),
                component,
                previous_replicas,
                replicas,
                added_node_ids: none(),
                removed_node_ids: none(),
                previous_node_ids: none(),
                node_ids: none(),
            });
        }
    }

    fn add_group(&mut self, before: &Snapshot, old: &Cluster, new: &Cluster, group: &Group) {
        let resource = &group.resource().id;
        let component = group.spec.component;
        let earlier = old.groups.iter().find(|earlier| earlier.spec.workload == group.spec.workload);
        let is_dropped = new.dropped.iter().any(|dropped| dropped.spec.workload == group.spec.workload);
        let previous_node_ids = earlier.map(|earlier| earlier.wanted.clone()).unwrap_or_default();
        let has_run = group.running.evidence != Evidence::NeverReconciled;

        let is_scaled = previous_node_ids != group.wanted;
        if is_scaled {
            let base = if has_run { &group.running.nodes } else { &previous_node_ids };
            self.changes.push(ReplicaChange {
                resource: resource.clone(),
                component,
                previous_replicas: earlier.map_or(0, |earlier| earlier.spec.replicas),
                replicas: if is_dropped { 0 } else { group.spec.replicas },
                added_node_ids: group.wanted.without(base),
                removed_node_ids: base.without(&group.wanted),
                previous_node_ids,
                node_ids: group.wanted.clone(),
            });
        }
        let label = |item| ForGroup { resource: resource.clone(), component, item };
        let is_judged = is_scaled
            || earlier.is_some_and(|earlier| {
                earlier.spec.storage != group.spec.storage || earlier.resource().id != *resource
            });
        if is_judged {
            let real = before.facts.claims(&resource.namespace).ok();
            let leftovers =
                claims::leftovers_by_history(group, &before.resources, &before.facts, new.behaviour);
            for mut change in claims::changes(group, real, new.behaviour) {
                if leftovers.iter().any(|(name, ..)| *name == change.name) {
                    (change.action, change.class) = (Fate::Reused, None);
                }
                self.claims.push(label(change));
            }
        }
        if is_judged && earlier.is_some() {
            self.evidence.push(ForGroup {
                resource: resource.clone(),
                component,
                item: Basis {
                    message: group.running.describe(),
                    is_guess: group.running.storage_source.is_none() && has_run,
                },
            });
        }
        if !is_dropped
            && component != Component::ZooKeeper
            && let Some(earlier) = earlier
        {
            let mut changes = template_of(old, earlier).changes_to(&template_of(new, group));
            for change in changes.iter_mut().filter(|change| change.section == "initContainer") {
                change.rolls_pods = has_init_container(new, group);
            }
            self.templates.extend(changes.into_iter().map(|item| ForGroup {
                resource: resource.clone(),
                component,
                item,
            }));
        }
    }
}

pub fn template_of<'a>(cluster: &Cluster<'a>, group: &Group<'a>) -> Effective<'a> {
    let pool = if group.spec.is_pool() { group.spec.resource.at("spec") } else { &Value::Null };
    Effective::of(cluster.kafka_field("spec.kafka"), pool, cluster.behaviour)
}
