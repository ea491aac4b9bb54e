//! A Kubernetes Event about a pod.

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::messages::condensed;
use crate::base::json::Json;

#[derive(Debug, Clone)]
pub struct Event {
    pub pod: String,
    /// Empty where the Event does not say.
    pub pod_uid: String,
    pub reason: String,
    pub message: String,
    pub time: Option<Timestamp>,
    pub is_from_operator: bool,
}

pub const OPERATOR: &str = "strimzi.io/cluster-operator";

impl Event {
    pub fn of(event: &Value) -> Option<Self> {
        // From Strimzi 0.46 an Event is about the Kafka, and the pod is only related.
        let pod = [&event["involvedObject"], &event["related"]]
            .into_iter()
            .find(|object| object["kind"] == "Pod")?;
        let times = ["lastTimestamp", "eventTime", "metadata.creationTimestamp"];
        Some(Self {
            pod: pod["name"].text().to_owned(),
            pod_uid: pod["uid"].text().to_owned(),
            reason: event["reason"].text().to_owned(),
            message: condensed(event["message"].text()),
            time: times.iter().find_map(|field| event.at(field).text().parse().ok()),
            is_from_operator: event["reportingComponent"] == OPERATOR,
        })
    }
}
