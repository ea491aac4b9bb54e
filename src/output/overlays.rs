//! Saying a thing once, when it holds in several overlays.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use crate::base::words::list;
use crate::model::ResourceId;
use crate::model::resource::Within;

/// Groups the items that say the same of one resource, each in another overlay. The order stays.
pub fn group_alike<T, Content: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    resource: impl Fn(&T) -> &ResourceId,
    content: impl Fn(&T) -> Content,
) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    let mut group_of = HashMap::new();
    for item in items {
        let id = resource(&item);
        if !matches!(id.within.as_deref(), Some(Within::Overlay(_))) {
            groups.push(vec![item]);
            continue;
        }
        let index = *group_of.entry((id.kind, id.name.clone(), content(&item))).or_insert(groups.len());
        match groups.get_mut(index) {
            Some(group) if group.iter().all(|other| resource(other).within != id.within) => group.push(item),
            _ => groups.push(vec![item]),
        }
    }
    groups
}

/// The first resource, placed in the overlays of all. It has no namespace if theirs differ.
pub fn in_all<'a>(first: &ResourceId, all: impl IntoIterator<Item = &'a ResourceId>) -> ResourceId {
    let mut overlays = BTreeSet::new();
    let mut shared = first.clone();
    let mut is_one_namespace = true;
    for id in all {
        overlays.extend(id.within.as_ref().map(|within| within.name()));
        is_one_namespace &= id.namespace == first.namespace;
    }
    if overlays.len() > 1 {
        shared.within = Some(Arc::new(Within::Overlay(list(overlays))));
        if !is_one_namespace {
            shared.namespace.clear();
        }
    }
    shared
}

/// Each distinct statement about a resource, with the resource placed in every overlay where it holds.
pub fn once<'a, Content: Hash + Eq + Clone>(
    statements: impl IntoIterator<Item = (&'a ResourceId, Content)>,
) -> Vec<(ResourceId, Content)> {
    let groups = group_alike(statements, |(id, _)| id, |(_, content)| content.clone());
    let joined = |group: Vec<(&ResourceId, Content)>| {
        (in_all(group[0].0, group.iter().map(|(id, _)| *id)), group[0].1.clone())
    };
    groups.into_iter().map(joined).collect()
}
