//! The judge with no edit, on a live cluster. `warnings` and `status` share it.

use std::collections::{BTreeSet, HashSet};

use futures::future::try_join_all;

use super::local_history;
use super::target::Target;
use crate::base::failure::{Failure, Result};
use crate::checks::upgrade::Upgrade;
use crate::checks::{Findings, Survey};
use crate::cluster::Session;
use crate::cluster::read::{Needs, unless_denied};
use crate::cluster::session::Scope;
use crate::model::release::NamedRelease;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, Release, Resource, ResourceId};
use crate::operator::detect::{Detected, detect};

#[derive(Default)]
pub struct Selection<'a> {
    pub scope: Scope<'a>,
    pub target: Option<Target>,
    pub selector: Option<&'a str>,
    pub release: Option<NamedRelease>,
    pub upgrade_to: Option<Release>,
}

pub struct Surveyed {
    /// Without the topics and users, which are checked one by one and not kept.
    pub snapshot: Snapshot,
    pub found: Findings,
    pub checked: usize,
    pub releases: BTreeSet<Detected>,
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
    let root = match &selection.target {
        Some(target) => Some(target.find(&target.read(session).await?)?.clone()),
        None => None,
    };
    let is_wanted = |kind: &Kind| root.as_ref().is_none_or(|root| dependants(root.id.kind).contains(kind));
    let (numerous, others): (Vec<_>, Vec<_>) =
        session.served.kinds().filter(is_wanted).partition(|kind| kind.is_numerous());
    let family = root.as_ref().map(|root| format!("{CLUSTER_LABEL}={}", root.id.name));
    let labels = family.as_deref().or(selector);

    let clusters = async {
        let mut snapshot = session.read(&[scope], &others).await?;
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
    snapshot.resources.extend(root.clone());
    snapshot.facts.release_flag.clone_from(&selection.release);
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
    local_history::notice_if_unread(local_history::add_to(session, &mut snapshot));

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
    let (mut survey, mut upgrade) = (Survey::of(resources, facts), selection.upgrade_to.map(Upgrade::to));
    let (mut checked, mut releases) = (0, BTreeSet::new());
    for resource in
        resources.iter().filter(|resource| resource.id.kind != Kind::PodSet && is_selected(resource))
    {
        upgrade.iter_mut().for_each(|upgrade| upgrade.include(resource, resources));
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
            upgrade.iter_mut().for_each(|upgrade| upgrade.include(&resource, resources));
            checked += 1;
        };
        listing.for_each(visit).map_err(|error| session.api.garbled(&error))?;
    }

    let mut found = survey.finish();
    upgrade.into_iter().for_each(|upgrade| upgrade.finish(facts, &mut found));
    found.list.retain(|finding| resources.get(&finding.resource).is_none_or(is_selected));
    facts.unlisted.iter().for_each(|(kind, reason)| found.skip(kind.name(), reason));
    Ok(Surveyed { snapshot, found, checked, releases })
}
