//! A set of resources. Cheap to clone, since an edit is judged as two sets that mostly agree.

use std::collections::{BTreeMap, BTreeSet};

use super::kind::Kind;
use super::resource::{Resource, ResourceId};
use super::stored::Stored;

#[derive(Debug, Clone, Default)]
pub struct Resources {
    by_id: BTreeSet<Stored>,
    by_owner: BTreeMap<ResourceId, BTreeSet<Stored>>,
}

impl Resources {
    pub fn insert(&mut self, resource: impl Into<Stored>) {
        let stored = resource.into();
        if let Some(replaced) = self.by_id.replace(stored.clone()) {
            self.unlink(&replaced);
        }
        if let Some(owner) = stored.owner() {
            self.by_owner.entry(owner).or_default().insert(stored);
        }
    }

    pub fn remove(&mut self, id: &ResourceId) {
        if let Some(removed) = self.by_id.take(id) {
            self.unlink(&removed);
        }
    }

    fn unlink(&mut self, stored: &Stored) {
        if let Some(members) = stored.owner().and_then(|owner| self.by_owner.get_mut(&owner)) {
            members.remove(stored.id());
        }
    }

    pub fn stored(&self, id: &ResourceId) -> Option<&Stored> {
        self.by_id.get(id)
    }

    pub fn has(&self, id: &ResourceId) -> bool {
        self.by_id.contains(id)
    }

    pub fn get(&self, id: &ResourceId) -> Option<&Resource> {
        self.stored(id).map(Stored::parse_cached)
    }

    pub fn all_stored(&self) -> impl Iterator<Item = &Stored> {
        self.by_id.iter()
    }

    /// Unpacks every topic and user for good. `all_stored` does not.
    pub fn iter(&self) -> impl Iterator<Item = &Resource> {
        self.all_stored().map(Stored::parse_cached)
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Resource> {
        let from_kind = self.by_id.range(ResourceId::new(kind, "", "")..);
        from_kind.take_while(move |found| found.id().kind == kind).map(Stored::parse_cached)
    }

    pub fn in_namespace<'a>(&'a self, kind: Kind, namespace: &'a str) -> impl Iterator<Item = &'a Resource> {
        let from_namespace = self.by_id.range(ResourceId::new(kind, namespace, "")..);
        let is_inside = move |found: &&Stored| found.id().kind == kind && found.id().namespace == namespace;
        from_namespace.take_while(is_inside).map(Stored::parse_cached)
    }

    /// The resources of one kind that are labelled for a Kafka or a KafkaConnect, by name.
    pub fn stored_members<'a>(
        &'a self,
        owner: &ResourceId,
        kind: Kind,
    ) -> impl Iterator<Item = &'a Stored> + use<'a> {
        let from_kind = self.by_owner.get(owner).map(|members| members.range(owner.sibling(kind, "")..));
        from_kind.into_iter().flatten().take_while(move |member| member.id().kind == kind)
    }

    pub fn members(&self, owner: &ResourceId, kind: Kind) -> Vec<&Resource> {
        self.stored_members(owner, kind).map(Stored::parse_cached).collect()
    }

    /// Every Kafka that exists or that a pool names.
    pub fn clusters(&self) -> BTreeSet<ResourceId> {
        let nodes = self.of_kind(Kind::Kafka).chain(self.of_kind(Kind::NodePool));
        nodes.filter_map(Resource::kafka_id).collect()
    }
}

impl<R: Into<Stored>> Extend<R> for Resources {
    fn extend<I: IntoIterator<Item = R>>(&mut self, resources: I) {
        for resource in resources {
            self.insert(resource);
        }
    }
}

impl<R: Into<Stored>> FromIterator<R> for Resources {
    fn from_iter<I: IntoIterator<Item = R>>(resources: I) -> Self {
        let mut set = Self::default();
        set.extend(resources);
        set
    }
}
