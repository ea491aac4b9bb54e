//! What the next reconciliation does to each PersistentVolumeClaim.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Behaviour;
use super::storage::{self, Volume, overrides};
use super::topology::Group;
use crate::model::claim::Claim;
use crate::model::record::{self, Record};
use crate::model::size::Size;
use crate::model::snapshot::Facts;
use crate::model::{NodeId, Resources};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Created,
    /// Left by an earlier node, and attached again with its data.
    Reused,
    Grown,
    /// No longer used, but not deleted.
    Kept,
    Deleted,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClaimChange {
    pub name: String,
    pub node_id: NodeId,
    pub action: Fate,
    pub size: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_size: Option<String>,
    pub class: Option<String>,
}

/// Each claim that a group wants, with its node and volume.
pub fn wanted<'a>(group: &'a Group) -> Vec<(String, NodeId, Volume<'a>)> {
    let volumes = storage::persistent_volumes(group.effective_storage());
    let for_node =
        |node| volumes.iter().map(move |volume| (volume.claim_name(&group.pod(node)), node, volume.clone()));
    group.wanted.iter().flat_map(for_node).collect()
}

/// `real` holds the claims that exist. Without it they are inferred from the accepted storage.
pub fn changes(
    group: &Group,
    real: Option<&BTreeMap<String, Claim>>,
    behaviour: Behaviour,
) -> Vec<ClaimChange> {
    let accepted = group.running.storage.as_ref().map(storage::persistent_volumes).unwrap_or_default();
    let mut in_use = BTreeMap::new();
    for node in group.running.nodes.iter() {
        in_use.extend(accepted.iter().map(|volume| (volume.claim_name(&group.pod(node)), (node, volume))));
    }
    let change = |name: &str, node_id, volume: &Volume, action, previous_size: Option<&str>| {
        let existing = real.and_then(|claims| claims.get(name));
        let size = match existing {
            Some(claim) if action != Fate::Grown => claim.actual(),
            _ => volume.size_text(),
        };
        ClaimChange {
            name: name.to_owned(),
            node_id,
            action,
            size: size.to_owned(),
            previous_size: previous_size.map(str::to_owned),
            class: existing.map_or_else(
                || volume.class_for(node_id, behaviour).map(str::to_owned),
                |claim| claim.class.clone(),
            ),
        }
    };

    let mut changes = Vec::new();
    for (name, node, volume) in wanted(group) {
        let existing = real.and_then(|claims| claims.get(&name));
        match in_use.remove(&name) {
            Some((_, old)) => {
                let size = existing.map_or(old.size_text(), |claim| &claim.requested);
                if Size::parse(size).is_some_and(|size| Some(size) < volume.size()) {
                    changes.push(change(&name, node, &volume, Fate::Grown, Some(size)));
                }
            }
            None if existing.is_none() => changes.push(change(&name, node, &volume, Fate::Created, None)),
            None if group.running.storage.is_none() && group.running.nodes.contains(node) => {}
            None => changes.push(change(&name, node, &volume, Fate::Reused, None)),
        }
    }
    for (name, (node, volume)) in in_use {
        let existing = real.and_then(|claims| claims.get(&name));
        let deleted = existing.map_or(volume.deletes_claim(), |claim| claim.deleted_with_node);
        changes.push(change(&name, node, volume, if deleted { Fate::Deleted } else { Fate::Kept }, None));
    }
    changes
}

/// The claims of joining nodes that an earlier scale-down kept, each with its class then and the
/// one wanted now. Empty when the real claims tell.
pub fn leftovers_by_history<'a>(
    group: &'a Group,
    before: &Resources,
    facts: &Facts,
    behaviour: Behaviour,
) -> Vec<(String, Option<String>, Option<&'a str>)> {
    // A list that lacks even the running nodes' claims proves nothing about leftovers.
    let real = facts.claims(&group.resource().id.namespace);
    let real_ones_tell =
        real.is_ok_and(|real| wanted(group).iter().any(|(name, ..)| real.contains_key(name)));
    if real_ones_tell {
        return Vec::new();
    }
    let Some(live) = before.get(&group.resource().id) else { return Vec::new() };
    let records = record::applied(live, group.spec.component, None, &facts.records);
    let departure = |record: &Record| {
        let today = || group.spec.storage_path().find(&live.body).clone();
        let mut storage = record.storage_before.clone().unwrap_or_else(today);
        overrides::restore(&mut storage, &record.entry.removed_overrides);
        (record.entry.previous_node_ids.without(&record.entry.node_ids), storage)
    };
    let (departures, joining): (Vec<_>, _) = (records.iter().rev().map(departure).collect(), group.joining());
    let new_claims = wanted(group).into_iter().filter(|(_, node, _)| joining.contains(*node));
    let leftovers = new_claims.filter_map(|(name, node, volume)| {
        let (_, storage) = departures.iter().find(|(left, _)| left.contains(node))?;
        let mut kept = storage::persistent_volumes(storage).into_iter().filter(|old| !old.deletes_claim());
        let old_class = kept.find(|old| old.id == volume.id)?.class_for(node, behaviour).map(str::to_owned);
        Some((name, old_class, volume.class_for(node, behaviour)))
    });
    leftovers.collect()
}
