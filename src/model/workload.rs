//! What runs a group of nodes.

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::annotations;
use super::kind::Kind;
use super::node_ids::{NodeId, NodeIds};
use super::resource::{Resource, ResourceId};
use crate::base::json::Json;

/// The StrimziPodSet or StatefulSet that runs a group of nodes.
#[derive(Debug, Clone)]
pub struct Workload {
    pub id: ResourceId,
    pub generation: i64,
    pub nodes: NodeIds,
    /// The last storage that the operator accepted.
    pub storage: Option<Value>,
    pub ready_pods: usize,
    /// False until its controller has counted the pods.
    pub has_status: bool,
    /// Pods that do not yet run the current revision.
    pub outdated_pods: usize,
    pub is_marked_for_restart: bool,
    /// When the request for a restart was written, if the server has kept that.
    pub restart_asked_at: Option<Timestamp>,
    /// When its controller last counted the pods differently.
    pub counted_at: Option<Timestamp>,
    pub labels: Value,
    /// Every pod exists, is ready and runs the current revision.
    pub is_settled: bool,
}

impl Workload {
    pub fn runs(&self, pod: &str) -> bool {
        pod.rsplit_once('-').is_some_and(|(start, _)| start == self.id.name)
    }

    /// In the order of the node IDs.
    pub fn pod_names(&self) -> Vec<String> {
        self.nodes.iter().map(|node| format!("{}-{node}", self.id.name)).collect()
    }

    pub fn of(resource: &Resource) -> Self {
        let count = |path| resource.at(path).as_u64().unwrap_or(0) as usize;
        let (nodes, counts): (NodeIds, _) = if resource.id.kind == Kind::PodSet {
            let names = resource.at("spec.pods").items().iter().map(|pod| pod.at("metadata.name").text());
            let nodes = names.filter_map(|name| NodeId::parse(name.rsplit('-').next()?)).collect();
            (nodes, ["status.readyPods", "status.pods", "status.currentPods"].map(count))
        } else {
            let nodes = NodeIds::first(count("spec.replicas") as u32);
            (nodes, ["status.readyReplicas", "status.replicas", "status.updatedReplicas"].map(count))
        };
        Self {
            id: resource.id.clone(),
            generation: resource.generation(),
            storage: resource
                .annotation(annotations::STORAGE)
                .and_then(|text| serde_json::from_str(text).ok()),
            ready_pods: counts[0],
            has_status: !resource.at("status").is_blank(),
            outdated_pods: counts[1].saturating_sub(counts[2]),
            is_marked_for_restart: resource.annotation_is(annotations::MANUAL_ROLL, "true"),
            restart_asked_at: resource.written_at(&format!(
                "/f:metadata/f:annotations/f:{}",
                annotations::MANUAL_ROLL.replace('/', "~1")
            )),
            counted_at: resource.written_at("/f:status"),
            labels: resource.at("metadata.labels").clone(),
            is_settled: resource.observed_generation() >= resource.generation() && counts == [nodes.len(); 3],
            nodes,
        }
    }
}
