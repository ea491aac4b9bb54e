//! What a connector is asked to do, and what Connect says of it.

use serde_json::Value;

use super::restarts::workers_workload;
use crate::base::json::Json;
use crate::model::snapshot::Facts;
use crate::model::{Kind, Resource, ResourceId};

/// What Connect has said of each connector that the resource runs.
pub fn connector_statuses(resource: &Resource) -> &[Value] {
    match resource.id.kind {
        Kind::Connector => std::slice::from_ref(resource.at("status.connectorStatus")),
        Kind::MirrorMaker2 => resource.at("status.connectors").items(),
        _ => &[],
    }
}

/// The connector's own state, and then its tasks'.
pub fn states_of(status: &Value) -> Vec<&str> {
    let mut states = vec![status.at("connector.state").text()];
    states.extend(status["tasks"].items().iter().map(|task| task["state"].text()));
    states
}

/// `state` outranks the older `pause`.
pub fn wanted_state(connector: &Resource) -> &str {
    match connector.at("spec.state").as_str() {
        Some(state) => state,
        None if connector.at("spec.pause") == true => "paused",
        None => "running",
    }
}

/// A connector's Connect cluster, if none of its workers is ready. The connector's status stays as it was.
pub fn connect_without_workers(connector: &Resource, facts: &Facts) -> Option<ResourceId> {
    let connect = connector.connect_id().filter(|_| connector.id.kind == Kind::Connector)?;
    let workers = facts.workload(&connect, &workers_workload(&connect))?;
    (workers.has_status && workers.ready_pods == 0 && !workers.nodes.is_empty()).then_some(connect)
}
