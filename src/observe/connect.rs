//! A Connect or MirrorMaker 2 cluster at a glance: its workers, connectors and tasks.

use serde::Serialize;
use serde_json::Value;

use crate::base::json::Json;
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, Resource};
use crate::operator::connectors::connect_without_workers;
use crate::operator::restarts::workers_workload;

#[derive(Debug, Serialize)]
pub struct ConnectOverview {
    /// None when the pods could not be listed.
    pub workers: Option<Vec<Worker>>,
    /// None when the KafkaConnectors could not be listed.
    pub connectors: Option<Vec<Connector>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Worker {
    pub pod: String,
    pub ready: Option<bool>,
    pub kubernetes_node: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Connector {
    pub name: String,
    /// As Connect last told the operator. None before it has.
    pub state: Option<String>,
    pub tasks: Vec<Task>,
}

#[derive(Debug, Serialize)]
pub struct Task {
    pub id: Option<i64>,
    pub state: String,
    /// The pod's name, or else the worker's address.
    pub worker: String,
}

impl ConnectOverview {
    /// A connector has one too, of itself alone. None for other kinds.
    pub fn of(resource: &Resource, Snapshot { resources, facts }: &Snapshot) -> Option<Self> {
        let of_resource = |connector: &Resource| {
            // With no worker up, the status is out of date.
            let is_stale = connect_without_workers(connector, facts).is_some();
            Connector::of(
                &connector.id.name,
                if is_stale { &Value::Null } else { connector.at("status.connectorStatus") },
            )
        };
        let connectors = match resource.id.kind {
            Kind::Connector => {
                return Some(Self {
                    workers: Some(Vec::new()),
                    connectors: Some(vec![of_resource(resource)]),
                });
            }
            Kind::Connect if facts.why_unlisted(&[Kind::Connector]).is_some() => None,
            Kind::Connect => {
                Some(resources.members(&resource.id, Kind::Connector).into_iter().map(of_resource).collect())
            }
            Kind::MirrorMaker2 => {
                let statuses = resource.at("status.connectors").items().iter();
                Some(statuses.map(|status| Connector::of(status["name"].text(), status)).collect())
            }
            _ => return None,
        };
        let prefix = format!("{}-", workers_workload(&resource.id));
        let workers = facts.pods(&resource.id.namespace).ok().map(|pods| {
            let mut workers = Vec::new();
            for (name, pod) in pods {
                if pod.owner == resource.id
                    && name.starts_with(&prefix)
                    && !name.ends_with("-build")
                    && !pod.has_ended
                {
                    workers.push(Worker {
                        pod: name.clone(),
                        ready: pod.is_ready,
                        kubernetes_node: pod.host.clone(),
                    });
                }
            }
            workers
        });
        Some(Self { workers, connectors })
    }
}

impl Connector {
    fn of(name: &str, status: &Value) -> Self {
        let task = |task: &Value| {
            let address = task["worker_id"].text();
            let is_named = address.starts_with(|letter: char| letter.is_alphabetic());
            let worker = if is_named { address.split(['.', ':']).next().unwrap_or(address) } else { address };
            Task {
                id: task["id"].as_i64(),
                state: task["state"].text().to_owned(),
                worker: worker.to_owned(),
            }
        };
        Self {
            name: name.to_owned(),
            state: status.at("connector.state").as_str().map(str::to_owned),
            tasks: status["tasks"].items().iter().map(task).collect(),
        }
    }
}
