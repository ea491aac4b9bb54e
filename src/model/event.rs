//! A Kubernetes Event about a pod, or about something that the operator waits for.

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::messages::condensed;
use crate::base::json::Json;

#[derive(Debug, Clone)]
pub struct Event {
    pub object: String,
    /// Empty where the Event does not say.
    pub object_uid: String,
    pub reason: String,
    pub message: String,
    pub time: Option<Timestamp>,
    pub is_warning: bool,
    pub is_from_operator: bool,
}

pub const OPERATOR: &str = "strimzi.io/cluster-operator";

impl Event {
    pub fn of(event: &Value) -> Self {
        // From Strimzi 0.46 an Event is about the Kafka, and the pod is only related.
        let object =
            if event["related"]["kind"] == "Pod" { &event["related"] } else { &event["involvedObject"] };
        let times = ["lastTimestamp", "eventTime", "metadata.creationTimestamp"];
        Self {
            object: object["name"].text().to_owned(),
            object_uid: object["uid"].text().to_owned(),
            reason: event["reason"].text().to_owned(),
            message: condensed(event["message"].text()),
            time: times.iter().find_map(|field| event.at(field).text().parse().ok()),
            is_warning: event["type"] == "Warning",
            is_from_operator: event["reportingComponent"] == OPERATOR,
        }
    }
}
