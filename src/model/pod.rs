//! A pod, as far as a wait and a diagnosis need it.

use std::collections::BTreeMap;
use std::fmt;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::annotations;
use super::conditions::Condition;
use super::kind::Kind;
use super::messages::condensed;
use super::resource::{CLUSTER_LABEL, Resource, ResourceId};
use crate::base::json::{Json, describe};
use crate::base::words::count;

#[derive(Debug, Clone)]
pub struct Pod {
    pub uid: String,
    pub created: Option<Timestamp>,
    /// When the kubelet took it up.
    pub started: Option<Timestamp>,
    /// The Kafka, Connect cluster or bridge that it belongs to.
    pub owner: ResourceId,
    /// None until the kubelet has said.
    pub is_ready: Option<bool>,
    pub trouble: Option<Trouble>,
    pub is_marked_for_restart: bool,
    /// Someone has asked the operator to delete it with its PVCs.
    pub is_marked_for_deletion: bool,
    pub is_unscheduled: bool,
    /// It has done its work, as a build does.
    pub has_succeeded: bool,
    /// For a Kafka node, as the operator noted it.
    pub kafka_version: Option<String>,
    /// When it last became ready or unready, or else when it was made.
    pub since: Option<Timestamp>,
    pub is_terminating: bool,
    /// The Kubernetes node.
    pub host: Option<String>,
    /// The kubelet's latest restart of a container, and why.
    pub last_crash: Option<(Timestamp, String)>,
    /// The generations of the certificate authorities that it started with, by annotation.
    pub generations: BTreeMap<String, i64>,
    /// For Cruise Control, the hash of the brokers' capacities that it started with.
    pub capacity_hash: Option<String>,
    /// It has ended for good, as after an eviction. Kubernetes keeps such a pod for its logs.
    pub has_ended: bool,
}

/// Why a pod is not running.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Trouble {
    pub state: &'static str,
    pub detail: String,
    pub crash: Option<Crash>,
}

/// A container's run that has ended badly.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Crash {
    pub container: String,
    /// The kubelet has begun another run, or is about to, so the log is the previous one.
    pub is_previous: bool,
    pub exit_code: Option<i64>,
    pub is_out_of_memory: bool,
}

impl Pod {
    pub fn of(pod: &Resource) -> Self {
        let kind = pod.label("strimzi.io/kind").map_or(Kind::Kafka, Kind::named);
        let ready = pod.conditions().find(|condition| condition.kind() == "Ready");
        let created = pod.at("metadata.creationTimestamp").text().parse().ok();
        let annotations =
            pod.at("metadata.annotations").entries().filter(|(name, _)| name.ends_with("-generation"));
        Self {
            uid: pod.uid().to_owned(),
            created,
            started: pod.at("status.startTime").text().parse().ok(),
            owner: pod.id.sibling(kind, pod.label(CLUSTER_LABEL).unwrap_or_default()),
            is_ready: ready.map(|condition| condition.is("Ready")),
            trouble: trouble(pod),
            since: ready.and_then(|condition| condition.time()).or(created),
            is_terminating: !pod.at("metadata.deletionTimestamp").is_null(),
            host: pod.at("spec.nodeName").as_str().map(str::to_owned),
            last_crash: last_crash(pod),
            generations: annotations
                .filter_map(|(name, value)| Some((name.clone(), value.text().parse().ok()?)))
                .collect(),
            capacity_hash: pod.annotation("strimzi.io/capacity-configuration-hash").map(str::to_owned),
            is_unscheduled: pod.conditions().any(is_refusal_to_schedule),
            has_succeeded: pod.at("status.phase") == "Succeeded",
            kafka_version: kafka_version(pod),
            has_ended: ["Failed", "Succeeded"].contains(&pod.at("status.phase").text()),
            is_marked_for_deletion: pod.annotation_is("strimzi.io/delete-pod-and-pvc", "true"),
            is_marked_for_restart: pod.annotation_is(annotations::MANUAL_ROLL, "true"),
        }
    }

    /// The run whose log tells the cause. The kernel leaves no word when it kills for memory.
    pub fn crash(&self) -> Option<&Crash> {
        self.trouble.as_ref()?.crash.as_ref().filter(|crash| !crash.is_out_of_memory)
    }

    pub fn is_down(&self) -> bool {
        self.trouble.is_some() || self.is_ready == Some(false)
    }
}

fn is_refusal_to_schedule(condition: Condition) -> bool {
    condition.kind() == "PodScheduled" && !condition.is("PodScheduled")
}

fn kafka_version(pod: &Resource) -> Option<String> {
    let image = pod.at("spec.containers")[0]["image"].text();
    let from_tag =
        image.split('@').next().and_then(|name| Some(name.rsplit_once(':')?.1.split_once("-kafka-")?.1));
    pod.annotation("strimzi.io/kafka-version").or(from_tag).map(str::to_owned)
}

fn last_crash(pod: &Resource) -> Option<(Timestamp, String)> {
    let endings = pod
        .at("status.containerStatuses")
        .items()
        .iter()
        .map(|container| container.at("lastState.terminated"));
    let described = endings.filter_map(|ended| {
        let why = match ended["reason"].text() {
            "OOMKilled" => "it ran out of memory".to_owned(),
            _ => format!("it exited with code {}", ended["exitCode"]),
        };
        Some((ended["finishedAt"].text().parse().ok()?, why))
    });
    described.max()
}

fn trouble(pod: &Resource) -> Option<Trouble> {
    let found = |state, detail: &str| Trouble { state, detail: condensed(detail), crash: None };
    if let Some(unscheduled) = pod.conditions().find(|condition| is_refusal_to_schedule(*condition)) {
        // What follows is the scheduler repeating itself about preemption.
        return Some(found(
            "Pending",
            unscheduled.message().split(" preemption:").next().unwrap_or_default(),
        ));
    }
    let mut containers = ["status.initContainerStatuses", "status.containerStatuses"]
        .into_iter()
        .flat_map(|list| pod.at(list).items());
    let of_container = containers.find_map(|container| {
        let waiting = container.at("state.waiting");
        let ended = container.at("state.terminated");
        match waiting["reason"].text() {
            "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => {
                Some(found("CannotPull", waiting["message"].as_str().unwrap_or(container["image"].text())))
            }
            "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
                Some(found("CannotStart", waiting["message"].text()))
            }
            "CrashLoopBackOff" => Some(crash(pod, container, container.at("lastState.terminated"))),
            _ if ended["exitCode"].as_i64().is_some_and(|code| code != 0)
                && pod.at("metadata.deletionTimestamp").is_null() =>
            {
                Some(crash(pod, container, ended))
            }
            // Between two crashes it runs for a moment.
            _ if container["ready"] == false
                && container["restartCount"].as_u64() > Some(2)
                && !container.at("state.running").is_null() =>
            {
                Some(crash(pod, container, container.at("lastState.terminated")))
            }
            _ => None,
        }
    });
    of_container.or_else(|| {
        (pod.at("status.phase") == "Failed").then(|| found("Failed", pod.at("status.message").text()))
    })
}

fn crash(pod: &Resource, container: &Value, ended: &Value) -> Trouble {
    let restarts = container["restartCount"].as_u64().unwrap_or(0) as usize;
    let is_previous = container.at("state.terminated").is_null();
    let is_out_of_memory = ended["reason"] == "OOMKilled";
    let mut specs =
        ["spec.containers", "spec.initContainers"].into_iter().flat_map(|list| pod.at(list).items());
    let limit = specs
        .find(|spec| spec["name"] == container["name"])
        .and_then(|spec| spec.pointer("/resources/limits/memory"));
    let mut parts = Vec::new();
    if restarts > 0 {
        parts.push(count(restarts, "restart"));
    }
    if is_out_of_memory {
        parts.push(limit.map_or("OOMKilled with no limit".to_owned(), |limit| {
            format!("OOMKilled at its limit of {}", describe(limit))
        }));
    } else if !ended.is_null() {
        parts.push(format!("exit code {}", ended["exitCode"]));
    }
    Trouble {
        state: if restarts == 0 && !is_previous { "Failed" } else { "CrashLoop" },
        detail: parts.join(", "),
        crash: Some(Crash {
            container: container["name"].text().to_owned(),
            is_previous,
            exit_code: ended["exitCode"].as_i64(),
            is_out_of_memory,
        }),
    }
}

impl Trouble {
    /// What one pod does, or what several do.
    pub fn verb(&self, pods: usize) -> &'static str {
        match (self.state, pods) {
            ("Pending", _) => "cannot be scheduled",
            ("CannotPull", 1) => "cannot pull its image",
            ("CannotPull", _) => "cannot pull their image",
            ("CannotStart", _) => "cannot start",
            ("CrashLoop", 1) => "keeps crashing",
            ("CrashLoop", _) => "keep crashing",
            (_, 1) => "has failed",
            _ => "have failed",
        }
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.verb(1), self.detail.trim_end_matches('.'))
    }
}
