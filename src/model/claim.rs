//! What holds the data of a node.

use k8s_openapi::jiff::Timestamp;

use super::annotations;
use super::conditions::Condition;
use super::messages::condensed;
use super::quantity::Quantity;
use super::resource::{CLUSTER_LABEL, Resource};
use super::size::Size;
use crate::base::json::Json;

/// A PersistentVolumeClaim.
#[derive(Debug, Clone)]
pub struct Claim {
    pub uid: String,
    pub class: Option<String>,
    /// It has no volume yet.
    pub is_pending: bool,
    pub requested: String,
    pub capacity: Option<String>,
    /// The claim's own annotation decides, not the spec.
    pub deleted_with_node: bool,
    pub cluster: Option<String>,
    /// What the claim says of a resize that is under way.
    pub resize: Option<ResizeState>,
}

#[derive(Debug, Clone)]
pub struct ResizeState {
    pub has_failed: bool,
    pub message: String,
    pub since: Option<Timestamp>,
}

impl Claim {
    pub fn of(resource: &Resource) -> Self {
        let text = |path| resource.at(path).as_str().map(str::to_owned);
        Self {
            uid: resource.uid().to_owned(),
            is_pending: resource.at("status.phase") == "Pending" && text("status.capacity.storage").is_none(),
            class: text("spec.storageClassName").filter(|class| !class.is_empty()),
            requested: text("spec.resources.requests.storage").unwrap_or_default(),
            capacity: text("status.capacity.storage"),
            deleted_with_node: resource.annotation_is(annotations::DELETE_CLAIM, "true"),
            cluster: resource.label(CLUSTER_LABEL).map(str::to_owned),
            resize: ResizeState::of(resource),
        }
    }

    /// Whether the volume has yet to reach the size that the claim asks for.
    pub fn is_growing(&self) -> bool {
        Quantity::parse(self.actual()) < Quantity::parse(&self.requested)
    }

    pub fn requested_size(&self) -> Option<Size> {
        Size::parse(&self.requested)
    }

    /// What the volume offers now, which trails the request during a resize.
    pub fn actual(&self) -> &str {
        self.capacity.as_deref().unwrap_or(&self.requested)
    }
}

impl ResizeState {
    fn of(claim: &Resource) -> Option<Self> {
        let phase = claim.at("status.allocatedResourceStatuses.storage").text();
        let conditions = claim
            .conditions()
            .filter(|condition| condition.kind().contains("Resiz") && condition.is(condition.kind()));
        let worst = conditions
            .max_by_key(|condition| (condition.kind().ends_with("Error"), !condition.message().is_empty()));
        let name = worst.map_or(phase, Condition::kind);
        (!name.is_empty()).then(|| Self {
            has_failed: name.ends_with("Error") || phase.ends_with("Infeasible") || phase.ends_with("Failed"),
            message: worst
                .map(|condition| condensed(condition.message()))
                .filter(|text| !text.is_empty())
                .unwrap_or(name.to_owned()),
            since: worst.and_then(Condition::time),
        })
    }
}
