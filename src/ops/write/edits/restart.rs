//! Asks the operator for a restart. It then takes the pods down one at a time, when that is safe.

use super::{Edit, Proposal};
use crate::base::failure::{Failure, Result};
use crate::base::path::FieldPath;
use crate::base::words::{count, some_of};
use crate::checks::rules::commands::NODE_DOWN;
use crate::checks::{Finding, command_on};
use crate::cluster::Session;
use crate::cluster::facts::by_name;
use crate::cluster::write::Write;
use crate::model::kind::POD;
use crate::model::pod::Pod;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::workload::Workload;
use crate::model::{Kind, NodeIds, Resource, ResourceId, annotations};
use crate::operator::detect::detect;
use crate::operator::layout::Layout;
use crate::operator::restarts::{Roll, workers_workload};
use crate::ops::target::Target;

pub const RESTARTABLE: [Kind; 5] =
    [Kind::Kafka, Kind::NodePool, Kind::Connect, Kind::MirrorMaker2, Kind::Connector];

pub struct RestartRequest {
    pub target: Target,
    pub nodes: Option<NodeIds>,
}

impl Edit for RestartRequest {
    fn command(&self) -> &'static str {
        "restart"
    }

    async fn read(&self, session: &Session) -> Result<Snapshot> {
        let namespace = session.namespace();
        let (mut snapshot, pods) = futures::try_join!(
            self.target.read(session),
            session.list_if_allowed(POD, Some(namespace), Some(CLUSTER_LABEL))
        )?;
        snapshot.resources.extend(pods.iter().flatten().cloned());
        snapshot.facts.pods.insert(namespace.to_owned(), by_name(pods, Pod::of));
        Ok(snapshot)
    }

    fn propose(&self, snapshot: &Snapshot) -> Result<Proposal> {
        let live = self.target.find(snapshot)?;
        if live.id.kind == Kind::Connector {
            return match self.nodes {
                Some(_) => Err(Failure::new("a connector has no nodes").hint("Leave out --node.")),
                None => Ok(Proposal {
                    writes: vec![Write::annotate(live, annotations::RESTART, Some("true"))],
                    ..Proposal::default()
                }),
            };
        }
        let (all, own) = workloads(live, snapshot)?;
        let pods_of = |workload: &Workload| {
            workload
                .nodes
                .iter()
                .map(|node| (node, format!("{}-{node}", workload.id.name)))
                .collect::<Vec<_>>()
        };
        let mut pods: Vec<_> = own.iter().flat_map(|workload| pods_of(workload)).collect();
        let marked = match &self.nodes {
            None => own.iter().map(|workload| workload.id.clone()).collect(),
            Some(nodes) => {
                // ZooKeeper's nodes have the same numbers as the brokers.
                pods.retain(|(_, name)| !name.starts_with(&format!("{}-zookeeper-", live.id.name)));
                let running: NodeIds = pods.iter().map(|(node, _)| *node).collect();
                if let Some(unknown) = Some(nodes.without(&running)).filter(|unknown| !unknown.is_empty()) {
                    return Err(Failure::new(format!("{} has no {}", live.id, unknown.named("node")))
                        .hint(format!("It has {running}.")));
                }
                pods.retain(|(node, _)| nodes.contains(*node));
                Vec::from_iter(pods.iter().map(|(_, name)| live.id.sibling(POD, name)))
            }
        };
        let write = |id: &ResourceId| {
            let cause = snapshot
                .facts
                .pods(&id.namespace)
                .err()
                .filter(|_| id.kind == POD)
                .unwrap_or(format!("found no {id}"));
            let absent = || {
                Failure::new(format!("cannot ask for the restart: {cause}"))
                    .hint("--node needs the pods to exist, and the right to list and patch them.")
            };
            Ok(Write::annotate(
                snapshot.resources.get(id).ok_or_else(absent)?,
                annotations::MANUAL_ROLL,
                Some("true"),
            ))
        };
        let names: Vec<_> = pods.into_iter().map(|(_, name)| name).collect();
        Ok(Proposal {
            writes: marked.iter().map(write).collect::<Result<_>>()?,
            findings: all
                .iter()
                .filter_map(|workload| other_node_down(live, workload, &names, &snapshot.facts))
                .collect(),
            subject: Some(live.id.clone()),
            roll: Some(Roll::of_pods(&live.reconciled_with(), names.into_iter(), true, "you asked for it")),
            ..Proposal::default()
        })
    }
}

/// Those of the whole cluster, and those of the target.
fn workloads<'a>(
    live: &Resource,
    Snapshot { resources, facts }: &'a Snapshot,
) -> Result<(Vec<&'a Workload>, Vec<&'a Workload>)> {
    let reporter = live.reconciled_with();
    let names: Vec<_> = match reporter.kind {
        Kind::Kafka => {
            let groups = Layout::of(&reporter, resources, detect(&reporter, &[resources], facts).behaviour())
                .groups
                .into_iter();
            groups
                .map(|group| (live.id == reporter || group.resource.id == live.id, group.workload))
                .collect()
        }
        _ => vec![(true, workers_workload(&live.id))],
    };
    let existing: Vec<_> =
        names.iter().filter_map(|(is_own, name)| Some((*is_own, facts.workload(&reporter, name)?))).collect();
    let own: Vec<_> = existing
        .iter()
        .filter(|(is_own, workload)| *is_own && !workload.nodes.is_empty())
        .map(|(_, workload)| *workload)
        .collect();
    if own.is_empty() || own.iter().any(|workload| workload.id.kind != Kind::PodSet) {
        let cause = facts.why_unlisted(&[Kind::PodSet]).unwrap_or("it has no StrimziPodSet with pods");
        return Err(Failure::new(format!("cannot restart {}: {cause}", live.id))
            .hint("Check that it runs, and that you may list StrimziPodSets."));
    }
    Ok((existing.into_iter().map(|(_, workload)| workload).collect(), own))
}

/// Restarting only the node that is down takes nothing more away.
fn other_node_down(
    live: &Resource,
    workload: &Workload,
    restarting: &[String],
    facts: &Facts,
) -> Option<Finding> {
    let pods = facts
        .pods(&live.id.namespace)
        .ok()
        .filter(|pods| pods.values().any(|pod| pod.owner == live.reconciled_with()));
    let names = workload.nodes.iter().map(|node| format!("{}-{node}", workload.id.name));
    let (harmless, down): (Vec<_>, Vec<_>) = names
        .filter(|name| pods.is_some_and(|pods| pods.get(name).is_none_or(Pod::is_down)))
        .partition(|name| restarting == std::slice::from_ref(name));
    let unready = if workload.has_status {
        workload.nodes.len().saturating_sub(workload.ready_pods + harmless.len())
    } else {
        0
    };
    let what = match unready {
        _ if !down.is_empty() => some_of(&down, 4),
        0 => return None,
        _ => format!("{} of {}", count(unready, "pod"), workload.id.name),
    };
    let message = format!("Not ready: {what}. Restarting another node now can take partitions offline.");
    Some(
        NODE_DOWN
            .at(live, FieldPath::default(), message)
            .hint("Find out why first:")
            .command(command_on("status", &live.reconciled_with())),
    )
}
