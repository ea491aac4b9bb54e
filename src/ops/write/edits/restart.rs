//! Asks the operator for a restart. It then takes the pods down one at a time.

use serde_json::json;

use super::{Edit, Proposal};
use crate::base::failure::{Failure, Result};
use crate::base::json::{Json, merged};
use crate::base::path::FieldPath;
use crate::base::words::{count, list, some_of};
use crate::checks::rules::commands::{NODE_DOWN, TASKS_LEFT_FAILED};
use crate::checks::{Finding, command_on};
use crate::cluster::Session;
use crate::cluster::facts::by_name;
use crate::cluster::write::Write;
use crate::model::kind::POD;
use crate::model::pod::Pod;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::workload::Workload;
use crate::model::{Kind, NodeIds, Release, Resource, ResourceId, annotations};
use crate::operator::detect::detect;
use crate::operator::layout::Layout;
use crate::operator::restarts::{Roll, workers_workload};
use crate::ops::target::Target;

pub const RESTARTABLE: [Kind; 5] =
    [Kind::Kafka, Kind::NodePool, Kind::Connect, Kind::MirrorMaker2, Kind::Connector];

/// From here on `strimzi.io/restart` can take a connector's tasks along.
const RESTART_TAKES_ARGUMENTS: Release = Release(0, 48);

pub struct RestartRequest {
    pub target: Target,
    pub scope: Scope,
}

/// Which of the target's pods restart.
pub enum Scope {
    All,
    Nodes(NodeIds),
    Pod(String),
}

impl RestartRequest {
    pub async fn of_pod(session: &Session, name: &str) -> Result<Self> {
        let id = ResourceId::new(POD, session.namespace(), name);
        let pods = session.list_if_allowed(POD, Some(&id.namespace), Some(CLUSTER_LABEL)).await?;
        let pods = pods.map_err(|reason| Failure::new(reason).hint("Name the Kafka or the pool instead."))?;
        let Some(pod) = pods.iter().find(|pod| *pod.id() == id) else {
            let problem = format!("found no pod of Strimzi's named \"{name}\" in namespace {}", id.namespace);
            return Err(Failure::new(problem).hint("Check the name, and the namespace (-n)."));
        };
        Ok(Self { target: Target::of(&Pod::of(&pod.parse()).owner), scope: Scope::Pod(name.to_owned()) })
    }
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
            return match self.scope {
                Scope::All => Ok(restart_connector(live, snapshot)),
                _ => Err(Failure::new("a connector has no nodes").hint("Leave out --node.")),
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
        let marked = match &self.scope {
            Scope::Pod(pod) => {
                pods.retain(|(_, name)| name == pod);
                if pods.is_empty() {
                    return Err(Failure::new(format!("the operator does not restart pod {pod} on request"))
                        .hint("It belongs to a Deployment, so use kubectl rollout restart."));
                }
                vec![live.id.sibling(POD, pod)]
            }
            Scope::All => own.iter().map(|workload| workload.id.clone()).collect(),
            Scope::Nodes(nodes) => {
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
            let cause = match snapshot.facts.pods(&id.namespace) {
                Err(reason) if id.kind == POD => reason,
                _ => format!("found no {id}"),
            };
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
            roll: Some(Roll::asked_for(&live.reconciled_with(), names.into_iter())),
            ..Proposal::default()
        })
    }
}

/// A plain request restarts only the connector's own instance, and leaves its failed tasks as they are.
fn restart_connector(connector: &Resource, snapshot: &Snapshot) -> Proposal {
    let tasks = connector.at("status.connectorStatus.tasks").items().iter();
    let failed: Vec<_> =
        tasks.filter(|task| task["state"] == "FAILED").map(|task| task["id"].to_string()).collect();
    let release = detect(&connector.id, &[&snapshot.resources], &snapshot.facts);
    let mut proposal = Proposal::default();
    let mut requests = json!({annotations::RESTART: "true"});
    if let Some((first, others)) = failed.split_first() {
        if release.range.oldest >= RESTART_TAKES_ARGUMENTS {
            requests[annotations::RESTART] = json!("includeTasks,onlyFailed");
        } else {
            requests["strimzi.io/restart-task"] = json!(first);
            if !others.is_empty() {
                let message =
                    format!("This restarts task {first}, and leaves these failed: {}", list(others));
                let finding = TASKS_LEFT_FAILED.at(connector, FieldPath::default(), message);
                proposal.findings.push(finding.hint(TASKS_LEFT_FAILED.next));
            }
        }
    }
    let body = merged(&connector.body, &json!({"metadata": {"annotations": requests}}));
    proposal.writes.push(Write::patch(connector, body));
    proposal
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
    let names = workload.pod_names().into_iter();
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
