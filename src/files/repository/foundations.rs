//! Namespaces and CRDs that a change stops deploying. Kubernetes deletes whatever is in them.

use super::change::Compared;
use crate::files::deployers::deployment::Deployment;
use crate::model::kind::{KAFKA_GROUP, NAMESPACE};
use crate::model::{Resource, ResourceId};

pub struct LostFoundation {
    /// The number of the old side's deployment that had it.
    pub home: usize,
    pub object: Resource,
}

impl LostFoundation {
    pub fn carries(&self, resource: &ResourceId) -> bool {
        let name = &self.object.id.name;
        if self.object.id.kind == NAMESPACE {
            return *name == resource.namespace;
        }
        *name == format!("{}.{KAFKA_GROUP}", resource.kind.plural())
    }
}

fn foundations_in(deployment: &Deployment) -> impl Iterator<Item = &Resource> {
    deployment.objects().filter(|object| {
        let is_a_crd = object.id.kind.name() == "CustomResourceDefinition";
        object.id.kind == NAMESPACE || (is_a_crd && object.id.name.ends_with(KAFKA_GROUP))
    })
}

fn may_have_some(compared: &Compared, index: usize) -> bool {
    let deployment = &compared.side.deployments[index];
    (deployment.signs.namespaces || deployment.signs.operator) && !deployment.is_a_guess
}

pub fn lost_foundations(old: &Compared, new: &Compared) -> Vec<LostFoundation> {
    let changed = |compared: &Compared| {
        Vec::from_iter(compared.changed.iter().copied().filter(|index| may_have_some(compared, *index)))
    };
    old.side.render(changed(old));
    new.side.render(changed(new));
    let mut lost = Vec::new();
    for home in changed(old) {
        let deployment = &old.side.deployments[home];
        // What a person once applied is not pruned, and what is broken deletes nothing.
        let is_by_hand = deployment.is_loose()
            || (deployment.parent.is_none() && new.numbers_of(&deployment.id).is_empty());
        let mut twins = old.side.lineage(home).flat_map(|above| new.with_id(&above.id));
        if is_by_hand || twins.any(|twin| twin.why_unread().is_some() || twin.is_missing) {
            continue;
        }
        for object in foundations_in(deployment) {
            let has_it =
                |other: &Deployment| foundations_in(other).any(|same| same.id.name == object.id.name);
            if new.with_id(&deployment.id).any(has_it) {
                continue;
            }
            let neighbours: Vec<_> = (0..new.side.deployments.len())
                .filter(|index| {
                    may_have_some(new, *index)
                        && new.side.deployments[*index].id.cluster == deployment.id.cluster
                })
                .collect();
            new.side.render(neighbours.iter().copied());
            if !neighbours.iter().any(|index| has_it(&new.side.deployments[*index])) {
                lost.push(LostFoundation { home, object: object.clone() });
            }
        }
    }
    lost
}
