//! That the pods which are no Kafka nodes are up: the Deployments beside a Kafka, and workers.

use k8s_openapi::jiff::SignedDuration;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::Value;

use crate::base::json::Json;
use crate::catalog::references::cruise_control_config;
use crate::model::deployment::BESIDE_A_KAFKA;
use crate::model::quantity::Quantity;
use crate::model::{NodeId, NodeIds};
use crate::observe::pass::Pass;
use crate::observe::progress::Standing;
use crate::operator::claims;
use crate::operator::topology::{Cluster, Group};

const CRUISE_CONTROL: &str = "cruise-control";

/// Once the brokers are up, the operator reaches Cruise Control within this time.
const REST_OF_PASS: SignedDuration = SignedDuration::from_mins(2);
const MEBIBYTE: f64 = 1024.0 * 1024.0;

pub fn are_up(pass: &Pass) -> Standing {
    let mut missing = Vec::new();
    for (component, section, title) in BESIDE_A_KAFKA {
        if pass.reporter.body["spec"][section].is_null() {
            continue;
        }
        let mut pods = pass.pods_of_component(component);
        pods.retain(|(_, pod)| !pod.is_terminating);
        if pods.is_empty() && pass.has_seen_component(component) {
            missing.push(format!("waiting for a new pod of {title}"));
        }
        for (name, pod) in pods {
            if pod.is_down() || (pod.is_ready.is_none() && pass.memory.is_new(name)) {
                missing.push(format!("{name} is not ready"));
            }
        }
    }
    Standing::lacking(missing)
}

/// For a pod that was gone before the wait began.
pub fn deployments_have_their_pods(pass: &Pass) -> Standing {
    let mut missing = Vec::new();
    for name in pass.facts().short_deployments(pass.reporter) {
        match pass.facts().deployments(&pass.reporter.id.namespace) {
            Ok(all) if all.contains_key(&name) => missing.push(format!("Deployment {name} lacks a pod")),
            Ok(_) => {}
            // The reconciliation that has just ended waited for it.
            Err(_) if pass.evidence.is_fresh || !pass.goal.covers_everything() => {}
            Err(reason) => return Standing::Unreadable(format!("no pod of {name} was found, and {reason}")),
        }
    }
    Standing::lacking(missing)
}

pub fn are_workers_busy(pass: &Pass) -> bool {
    pass.has_workers() && (pass.is_moving() || pass.workloads().iter().any(|set| pass.awaits_restart(set)))
}

/// For Connect, MirrorMaker and the bridge.
pub fn workers_are_up(pass: &Pass) -> Standing {
    if are_workers_busy(pass) {
        return Standing::Open(pass.describe_pods());
    }
    let mut missing = Vec::new();
    for (name, pod) in pass.pods() {
        if pod.is_down() && !pod.is_terminating {
            missing.push(match &pod.trouble {
                Some(trouble) => format!("{name} {trouble}"),
                None => format!("{name} is not ready"),
            });
        }
    }
    Standing::lacking(missing)
}

/// The operator replaces Cruise Control at the end of a pass, which cuts short a rebalance that was
/// started meanwhile. After an edit of a pool that pass writes no status.
pub fn cruise_control_is_current(pass: &Pass, cluster: &Cluster) -> Standing {
    if cluster.kafka_field("spec.cruiseControl").is_null() || pass.evidence.is_fresh {
        return Standing::Proven;
    }
    let is_due = pass.goal.write.as_ref().is_some_and(|write| write.replaces_cruise_control);
    if is_due && let Some(reason) = pass.why_no_pods() {
        return Standing::Unshown(format!("{reason}, so the new pod of Cruise Control cannot be seen"));
    }
    let pods = pass.pods_of_component(CRUISE_CONTROL);
    let newest = pods.iter().filter(|(_, pod)| !pod.is_terminating).max_by_key(|(_, pod)| pod.created);
    let Some((_, pod)) = newest else { return Standing::Proven };
    let is_replaced = pods.iter().any(|(name, _)| pass.memory.is_new(name));

    let config = pass.facts().contents(&cruise_control_config(&pass.reporter.id)).ok().flatten();
    let is_outdated = match config.and_then(|config| config.text("capacity.json")) {
        _ if is_due => !is_replaced,
        _ if pass.goal.write.is_some() => false,
        Some(capacity) => {
            !lists_the_brokers(&capacity, cluster)
                || pod.capacity_hash.as_ref().is_some_and(|hash| *hash != short_hash(&capacity))
        }
        None => {
            let may_differ = |group: &&Group| {
                let Some(set) = pass.workload(group).filter(|_| group.spec.roles.broker) else {
                    return false;
                };
                let has_changed_meanwhile =
                    pass.goal.workloads.get(&set.id.name).is_some_and(|earlier| earlier.nodes != set.nodes);
                // A larger disk shows in the pool's status, and moves no pod.
                let changed_at = set.counted_at.max(group.resource().written_at("/f:status"));
                let has_just_changed = (set.generation > 1 || group.resource().generation() > 1)
                    && changed_at > pod.created.max(pass.reporter.written_at("/f:status"))
                    && pass.is_recent(changed_at, REST_OF_PASS);
                has_changed_meanwhile || has_just_changed
            };
            !is_replaced && pass.groups().iter().any(may_differ)
        }
    };
    if is_outdated {
        return Standing::Unshown(format!(
            "{}; waiting for a new pod of Cruise Control",
            pass.describe_pods()
        ));
    }
    Standing::Proven
}

/// Whether Cruise Control's `capacity.json` has the brokers and the disks that are wanted.
fn lists_the_brokers(capacity: &str, cluster: &Cluster) -> bool {
    let capacity: Value = serde_json::from_str(capacity).unwrap_or_default();
    let entries = capacity["brokerCapacities"].items();
    // Older releases add an entry for the ID -1, which is no node.
    let id_of = |entry: &Value| NodeId::parse(&entry["brokerId"].to_string().replace('"', ""));
    if entries.iter().filter_map(id_of).collect::<NodeIds>() != cluster.wanted_brokers() {
        return false;
    }
    for group in cluster.groups.iter().filter(|group| group.spec.roles.broker) {
        for (_, node, volume) in claims::wanted(group) {
            let Some(Quantity(bytes)) = Quantity::parse(volume.size_text()) else { continue };
            let Some(entry) = entries.iter().find(|entry| id_of(entry) == Some(node)) else { continue };
            let disk = entry.at("capacity.DISK");
            let mut sizes = disk.entries().map(|(_, size)| size).chain([disk]);
            let is_its_size = |size: &Value| {
                size.text().parse::<f64>().is_ok_and(|size| (size - bytes / MEBIBYTE).abs() < 1.0)
            };
            if !sizes.any(is_its_size) {
                return false;
            }
        }
    }
    true
}

/// As the operator puts it on the pod.
fn short_hash(text: &str) -> String {
    let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, text.as_bytes());
    hash.as_ref()[..4].iter().map(|byte| format!("{byte:02x}")).collect()
}
