//! The judge with no edit, on a live cluster. `warnings` and `status` share it.

use std::collections::{BTreeSet, HashSet};

use futures::future::try_join_all;

use super::diagnosis::{add_causes, add_probes};
use super::kafka::add_kafka_states;
use crate::base::failure::{Failure, Result};
use crate::checks::judge::judge_some;
use crate::checks::live::objects_to_diagnose;
use crate::checks::upgrade::blockers::Upgrade;
use crate::cluster::Session;
use crate::cluster::facts::FactRequest;
use crate::cluster::read::unless_denied;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::snapshot::Snapshot;
use crate::model::stored::Stored;
use crate::model::{Kind, Release, Resource, ResourceId};
use crate::operator::detect::detect;
use crate::ops::gather::gather;
use crate::ops::local_history;
use crate::ops::options::CheckOptions;
use crate::ops::report::{Report, Whereabouts};
use crate::ops::target::Target;

#[derive(Clone, Default)]
pub struct Selection<'a> {
    pub all_namespaces: bool,
    pub target: Option<Target>,
    pub selector: Option<&'a str>,
    /// A pool as the target, or a Kafka that the selector matches, stands for its whole cluster.
    pub widens_to_cluster: bool,
    pub checking: CheckOptions,
    pub upgrade_to: Option<Release>,
}

pub struct CheckedCluster {
    pub snapshot: Snapshot,

    pub report: Report,
    /// What the target turned out to be.
    pub root: Option<ResourceId>,
    /// The resources that were asked about.
    pub selected: HashSet<ResourceId>,
}

/// The kinds that are labelled for a resource of this kind.
fn dependants(kind: Kind) -> &'static [Kind] {
    match kind {
        Kind::Kafka => &[Kind::NodePool, Kind::PodSet, Kind::Rebalance, Kind::Topic, Kind::User],
        Kind::Connect | Kind::ConnectS2I => &[Kind::Connector],
        _ => &[],
    }
}

/// The kinds that a resource of this kind is checked against.
fn peers(kind: Kind) -> &'static [Kind] {
    match kind {
        Kind::Connect | Kind::MirrorMaker2 | Kind::Connector => &[Kind::Connect, Kind::MirrorMaker2],
        _ => &[],
    }
}

/// What the checks and the diagnosis of these resources read.
fn facts_needed<'a>(resources: impl Iterator<Item = &'a Stored>) -> FactRequest {
    let mut request = FactRequest::default();
    for resource in resources.filter(|stored| stored.may_mention("secretKeyRef")).map(Stored::parse) {
        request.add_references(&resource);
        request.contents.extend(objects_to_diagnose(&resource));
        if resource.id.kind.has_nodes() {
            request.claims.insert(resource.id.namespace.clone());
        }
        if Kind::SCALABLE.contains(&resource.id.kind) {
            request.pods.insert(resource.id.namespace.clone());
        }
    }
    request
}

async fn read_root(session: &Session, selection: &Selection<'_>) -> Result<Option<(Resource, Snapshot)>> {
    let Some(target) = selection.target.clone().map(|target| target.in_namespace(session.namespace())) else {
        return Ok(None);
    };
    let snapshot = target.read(session).await?;
    let mut root = target.find(&snapshot)?;
    if selection.widens_to_cluster {
        root = Target::of(&root.reconciled_with()).find(&snapshot)?;
    }
    Ok(Some((root.clone(), snapshot)))
}

pub async fn check_cluster(session: &Session, selection: &Selection<'_>) -> Result<CheckedCluster> {
    let scope = (!selection.all_namespaces).then(|| session.namespace());
    let selector = selection.selector;
    let (root, read_already) =
        read_root(session, selection).await?.map(|(root, snapshot)| (root.id, snapshot)).unzip();
    let belongs = |kind: &Kind| root.as_ref().is_none_or(|root| dependants(root.kind).contains(kind));
    let is_read =
        |kind: &Kind| belongs(kind) || root.as_ref().is_some_and(|root| peers(root.kind).contains(kind));
    let (numerous, others): (Vec<_>, Vec<_>) =
        session.served.kinds().filter(is_read).partition(|kind| kind.is_numerous());
    let family = root.as_ref().map(|root| format!("{CLUSTER_LABEL}={}", root.name));
    let is_in_family = |stored: &Stored| {
        root.as_ref().is_none_or(|root| {
            stored.id() == root
                || (belongs(&stored.id().kind)
                    && stored.summary().cluster_label.as_deref() == Some(&root.name))
        })
    };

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
        let mut request = facts_needed(snapshot.resources.all_stored().filter(|stored| is_in_family(stored)));
        if selection.widens_to_cluster && !selection.all_namespaces {
            request.events.clone_from(&request.pods);
        }
        session.read_facts(&request).await?.add_to(&mut snapshot);
        if selection.checking.asks_kafka {
            let with_nodes = snapshot
                .resources
                .all_stored()
                .filter(|stored| stored.id().kind.has_nodes() && is_in_family(stored));
            let kafkas = with_nodes.filter_map(Stored::kafka_id).collect();
            add_kafka_states(session, &mut snapshot, &kafkas).await;
        }
        Ok::<_, Failure>(snapshot)
    };
    let members = try_join_all(numerous.iter().map(async |kind| {
        let labels = family.as_deref().or(if selection.widens_to_cluster { None } else { selector });
        let listed =
            unless_denied(session.list_cached(*kind, scope, labels).await, &format!("{kind} resources"))?;
        let users = listed.iter().flatten().filter(|stored| stored.id().kind == Kind::User);
        let passwords = session.read_facts(&facts_needed(users)).await?;
        Ok((*kind, listed, passwords))
    }));
    // The server evaluates the selector, so it means exactly what it means to kubectl.
    let selected_kinds = if selector.is_some() { &others[..] } else { &[] };
    let matching =
        try_join_all(selected_kinds.iter().map(|kind| session.list_if_allowed(*kind, scope, selector)));
    let is_upgrade = selection.upgrade_to.is_some();
    let request = FactRequest {
        schema_versions: session.preferred_versions(),
        stored_versions: is_upgrade,
        platform: is_upgrade,
        ..FactRequest::default()
    };
    let clusters = gather(session, selection.checking.release.as_ref(), clusters, request);
    let (mut snapshot, members, matching) = futures::try_join!(clusters, members, matching)?;

    for (kind, listed, passwords) in members {
        passwords.add_to(&mut snapshot);
        snapshot.facts.unlisted.extend(listed.as_ref().err().map(|reason| (kind, reason.clone())));
        snapshot.resources.extend(listed.into_iter().flatten());
    }
    if root.is_none() && session.served.kinds().all(|kind| snapshot.facts.unlisted.contains_key(&kind)) {
        let place =
            scope.map_or("across namespaces".to_owned(), |namespace| format!("in namespace {namespace}"));
        return Err(Failure::new(format!("you may not list any Strimzi kind {place}"))
            .hint("Choose a namespace with -n, or ask for that right."));
    }
    session.note_unreadable(&mut snapshot.facts);
    local_history::remark_if_unread(session, local_history::add_to(session, &mut snapshot));

    let matching: HashSet<&ResourceId> = matching.iter().flatten().flatten().map(Stored::id).collect();
    let matches = |stored: &Stored| {
        if selector.is_none() {
            true
        } else if selection.widens_to_cluster {
            matching.contains(&stored.owner().unwrap_or(stored.id().clone()))
        } else {
            stored.id().kind.is_numerous() || matching.contains(stored.id())
        }
    };
    let is_chosen = |stored: &&Stored| is_in_family(stored) && matches(stored);
    let few = snapshot.resources.all_stored().filter(|stored| !stored.id().kind.is_numerous());
    let selected: Vec<_> = few.filter(is_chosen).map(|stored| stored.id().clone()).collect();
    add_causes(session, &mut snapshot, &selected).await?;
    if selection.widens_to_cluster && selection.checking.asks_kafka {
        add_probes(&mut snapshot, &selected).await;
    }

    let chosen: Vec<_> = snapshot.resources.all_stored().filter(is_chosen).collect();
    let report = Report {
        place: Some(Whereabouts::of(session, scope)),
        ..judge_chosen(&snapshot, &chosen, selection)
    };
    Ok(CheckedCluster { snapshot, report, root: root.clone(), selected: selected.into_iter().collect() })
}

fn judge_chosen(
    Snapshot { resources, facts }: &Snapshot,
    chosen: &[&Stored],
    selection: &Selection,
) -> Report {
    let mut found = judge_some(resources, chosen, facts, &selection.checking.allowed);
    let written_by_users = || chosen.iter().copied().filter(|stored| stored.id().kind != Kind::PodSet);
    let route = selection.upgrade_to.map(Upgrade::to).map(|mut upgrade| {
        upgrade.include_all(written_by_users(), resources, facts);
        upgrade.finish(facts, &mut found)
    });
    let ids: HashSet<_> = chosen.iter().map(|stored| stored.id()).collect();
    found.list.retain(|finding| ids.contains(&finding.resource) || !resources.has(&finding.resource));
    for (kind, reason) in &facts.unlisted {
        found.skip(kind.name(), reason);
    }
    found.skip_unreadable(facts);
    let kafkas: BTreeSet<_> = chosen
        .iter()
        .filter(|stored| stored.id().kind.has_nodes())
        .filter_map(|stored| stored.kafka_id())
        .collect();
    let releases = kafkas
        .iter()
        .filter(|kafka| resources.has(kafka))
        .map(|kafka| detect(kafka, &[resources], facts))
        .collect();
    Report {
        route: route.unwrap_or_default(),
        checked: written_by_users().count(),
        ..Report::of_state(selection.checking.conclude(found), releases)
    }
}
