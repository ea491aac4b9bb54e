//! The judge with no edit, on a live cluster. `warnings` and `status` share it.

use std::collections::{BTreeSet, HashSet};

use futures::future::try_join_all;

use super::judging::Judging;
use super::local_history;
use super::report::Report;
use super::target::Target;
use crate::base::failure::{Failure, Result};
use crate::checks::Survey;
use crate::checks::upgrade::Upgrade;
use crate::cluster::Session;
use crate::cluster::read::{Needs, unless_denied};
use crate::cluster::session::Scope;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, Release, Resource, ResourceId};
use crate::operator::detect::detect;

#[derive(Default)]
pub struct Selection<'a> {
    pub scope: Scope<'a>,
    pub target: Option<Target>,
    pub selector: Option<&'a str>,
    /// A pool as the target stands for its whole cluster.
    pub widens_to_cluster: bool,
    pub judging: Judging,
    pub upgrade_to: Option<Release>,
}

pub struct Surveyed {
    /// Without the topics and users, which are checked one by one and not kept.
    pub snapshot: Snapshot,
    pub root: Option<ResourceId>,
    pub report: Report,
    pub checked: usize,
}

/// The kinds that are labelled for a resource of this kind.
fn dependants(kind: Kind) -> &'static [Kind] {
    match kind {
        Kind::Kafka => &[Kind::NodePool, Kind::PodSet, Kind::Rebalance, Kind::Topic, Kind::User],
        Kind::Connect | Kind::ConnectS2I => &[Kind::Connector],
        _ => &[],
    }
}

pub async fn survey(session: &Session, selection: &Selection<'_>) -> Result<Surveyed> {
    let Selection { scope, selector, .. } = *selection;
    let (root, read_already) = match &selection.target {
        Some(target) => {
            let snapshot = target.read(session).await?;
            let mut root = target.find(&snapshot)?;
            if selection.widens_to_cluster {
                root = Target::of(&root.reconciled_with()).find(&snapshot)?;
            }
            (Some(root.clone()), Some(snapshot))
        }
        None => (None, None),
    };
    let is_wanted = |kind: &Kind| root.as_ref().is_none_or(|root| dependants(root.id.kind).contains(kind));
    let (numerous, others): (Vec<_>, Vec<_>) =
        session.served.kinds().filter(is_wanted).partition(|kind| kind.is_numerous());
    let family = root.as_ref().map(|root| format!("{CLUSTER_LABEL}={}", root.id.name));
    let labels = family.as_deref().or(selector);

    let clusters = async {
        let mut snapshot = match read_already {
            Some(mut snapshot) => {
                let unread =
                    others.iter().copied().filter(|kind| ![Kind::NodePool, Kind::PodSet].contains(kind));
                session.read_more(&mut snapshot, &[scope], &Vec::from_iter(unread)).await?;
                snapshot
            }
            None => session.read(&[scope], &others).await?,
        };
        let claims =
            snapshot.resources.of_kind(Kind::Kafka).map(|kafka| kafka.id.namespace.clone()).collect();
        session.surroundings(&Needs { claims, ..Needs::default() }).await?.add_to(&mut snapshot);
        Ok::<_, Failure>(snapshot)
    };
    let listings = try_join_all(numerous.iter().map(async |kind| {
        Ok((
            *kind,
            unless_denied(session.list_cached(*kind, scope, labels).await, &format!("{kind} resources"))?,
        ))
    }));
    // The server evaluates the selector, so it means exactly what it means to kubectl.
    let matching = try_join_all(
        others
            .iter()
            .filter(|_| selector.is_some())
            .map(|kind| session.list_if_allowed(*kind, scope, selector)),
    );
    let needs = Needs {
        schema_versions: session.preferred_versions(),
        stored_versions: selection.upgrade_to.is_some(),
        ..Needs::default()
    };
    let (mut snapshot, listings, matching, definitions) =
        futures::try_join!(clusters, listings, matching, session.surroundings(&needs))?;

    definitions.add_to(&mut snapshot);

    snapshot.facts.release_flag.clone_from(&selection.judging.release);
    snapshot
        .facts
        .unlisted
        .extend(listings.iter().filter_map(|(kind, listing)| Some((*kind, listing.as_ref().err()?.clone()))));
    if root.is_none() && session.served.kinds().all(|kind| snapshot.facts.unlisted.contains_key(&kind)) {
        let place =
            scope.map_or("across namespaces".to_owned(), |namespace| format!("in namespace {namespace}"));
        return Err(Failure::new(format!("you may not list any Strimzi kind {place}"))
            .hint("Choose a namespace with -n, or ask for that right."));
    }
    local_history::remark_if_unread(session, local_history::add_to(session, &mut snapshot));

    let matching: HashSet<ResourceId> =
        matching.into_iter().flatten().flatten().map(|resource| resource.id).collect();
    let is_selected = |resource: &Resource| match &root {
        Some(root) => {
            resource.id == root.id
                || (is_wanted(&resource.id.kind) && resource.cluster_name() == Some(&root.id.name))
        }
        None => selector.is_none() || matching.contains(&resource.id),
    };
    let Snapshot { resources, facts } = &snapshot;
    let (mut survey, mut upgrade) =
        (Survey::of(resources, facts, &selection.judging.allowed), selection.upgrade_to.map(Upgrade::to));
    let (mut checked, mut releases) = (0, BTreeSet::new());
    for resource in
        resources.iter().filter(|resource| resource.id.kind != Kind::PodSet && is_selected(resource))
    {
        if let Some(upgrade) = &mut upgrade {
            upgrade.include(resource, resources);
        }
        releases.extend(
            resources
                .get(&resource.reconciled_with())
                .is_some_and(|holder| holder.id.kind == Kind::Kafka)
                .then(|| detect(&resource.reconciled_with(), &[resources], facts)),
        );
        checked += 1;
    }
    for listing in listings.into_iter().filter_map(|(_, listing)| listing.ok()) {
        let visit = |resource: Resource| {
            survey.include(&resource);
            if let Some(upgrade) = &mut upgrade {
                upgrade.include(&resource, resources);
            }
            checked += 1;
        };
        session.visit(&listing, visit)?;
    }

    let mut found = survey.finish();
    if let Some(upgrade) = upgrade {
        upgrade.finish(facts, &mut found);
    }
    found.list.retain(|finding| resources.get(&finding.resource).is_none_or(is_selected));
    for (kind, reason) in facts.unlisted.iter() {
        found.skip(kind.name(), reason);
    }
    session.note_unreadable(&mut snapshot.facts);
    found.skip_unreadable(&snapshot.facts);
    let report = Report::of_state(selection.judging.conclude(found), releases);
    Ok(Surveyed { snapshot, root: root.map(|root| root.id), report, checked })
}
