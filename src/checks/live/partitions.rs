//! What Kafka itself reports. These need `--kafka`.

use super::work::IN_PROGRESS;
use crate::base::path::FieldPath;
use crate::base::words::{count, readable_bytes, some_of};
use crate::checks::codes;
use crate::checks::context::Context;
use crate::checks::finding::{Finding, Findings, Severity};
use crate::checks::rule::Reaction::Unconcerned;
use crate::checks::rule::{Check, Rule};
use crate::checks::suggestion::{command_on, kubectl_on};
use crate::model::kind::POD;
use crate::model::partitions::{Disk, KafkaState, Partition, named};
use crate::model::quantity::Quantity;
use crate::model::snapshot::Facts;
use crate::model::{Kind, NodeId, NodeIds, Resource};
use crate::operator::storage::persistent_volumes;
use crate::operator::topology::{Cluster, Group};

const NEARLY_FULL_PERCENT: u64 = 85;
const FULL_PERCENT: u64 = 95;

pub static RULES: &[&Rule] =
    &[&KAFKA_UNANSWERED, &BROKER_SILENT, &PARTITIONS_SHORT, &CONTROLLER_SILENT, &DISK_FULL];

/// Lists the check as skipped where Kafka was asked and gave no answer.
pub fn state_of<'a>(context: &Context<'a>, kafka: &Resource, out: &mut Findings) -> Option<&'a KafkaState> {
    if kafka.id.kind != Kind::Kafka {
        return None;
    }
    let state = context.facts.state_of(&kafka.id);
    if let Some(reason) = context.facts.why_partitions_unknown(&kafka.id) {
        let check = match state {
            Some(_) => format!("the partitions of {}", kafka.id),
            None => format!("what {} itself reports", kafka.id),
        };
        out.skip(check, reason);
    }
    state
}

pub static KAFKA_UNANSWERED: Rule = Rule {
    name: "kafka-unanswered",
    code: &codes::PARTITIONS_AT_RISK,
    reaction: Unconcerned,
    problem: "Kafka gave no answer, or answered with an error for some topics",
    check: Check::Live(unanswered),
    reports_a_gap: true,
    ..Rule::DEFAULT
};

fn unanswered(context: &Context, kafka: &Resource, out: &mut Findings) {
    if let Some(reason) = context.facts.why_partitions_unknown(&kafka.id) {
        out.add(unknown_partitions(kafka, &reason));
    }
}

/// An error, since the answer could have held one: seeing less must not give a better verdict.
fn unknown_partitions(resource: &Resource, reason: &str) -> Finding {
    let message = format!("The state of the partitions is unknown: {reason}.");
    KAFKA_UNANSWERED.at(resource, FieldPath::default(), message).severity(Severity::Error)
}

/// For a topic that is looked at alone. Elsewhere its Kafka reports the partitions of all topics at once.
pub fn check_topic(topic: &Resource, facts: &Facts) -> Findings {
    let mut out = Findings::default();
    if let Some(reason) = facts.why_topic_unknown(topic) {
        out.add(unknown_partitions(topic, &reason));
        out.skip("the partitions", reason);
    }
    if let Some(state) = topic.kafka_id().and_then(|kafka| facts.state_of(&kafka)) {
        let own = state.partitions_where(|partition| *partition.topic == *topic.topic_name());
        report_shortages(topic, &own, state.moving.as_deref().unwrap_or_default(), &mut out);
    }
    out
}

fn group_of<'a, 'b>(cluster: &'a Cluster<'b>, broker: NodeId) -> Option<&'a Group<'b>> {
    cluster.all_groups().find(|group| group.spec.roles.broker && group.running.nodes.contains(broker))
}

pub static BROKER_SILENT: Rule = Rule {
    name: "broker-silent",
    code: &codes::PARTITIONS_AT_RISK,
    reaction: Unconcerned,
    problem: "A broker does not answer, or does not reach the controllers",
    check: Check::Live(silent_brokers),
    ..Rule::DEFAULT
};

fn silent_brokers(context: &Context, kafka: &Resource, out: &mut Findings) {
    let Some(state) = state_of(context, kafka, out) else { return };
    let cluster = context.cluster(&kafka.id);
    let found = |broker: NodeId, pod: &str, problem: &str, severity| {
        BROKER_SILENT
            .at(kafka, FieldPath::default(), format!("Broker {broker} ({pod}) {problem}."))
            .subjects([broker])
            .severity(severity)
            .look(kubectl_on("logs", &kafka.id.sibling(POD, pod)))
    };
    for (broker, reason) in &state.silent {
        let Some(name) = group_of(&cluster, *broker).map(|group| group.pod(*broker)) else { continue };
        let pod = context.facts.pods(&kafka.id.namespace).ok().and_then(|pods| pods.get(&name));
        let looks_well = pod.is_some_and(|pod| pod.is_ready == Some(true) && !pod.is_terminating);
        let (severity, meaning) = match (state.registered.contains(*broker), looks_well) {
            (true, _) => (Severity::Warning, "Kafka still counts it as alive"),
            (false, true) => {
                (Severity::Error, "Its pod is ready, but Kafka has shut it out, so it likely hangs")
            }
            (false, false) => (Severity::Warning, "Kafka does not count it as alive"),
        };
        out.add(found(*broker, &name, &format!("does not answer: {reason}. {meaning}"), severity));
        out.skip(format!("the disks of broker {broker}"), "it does not answer");
    }
    for broker in state.cut_off.iter() {
        let Some(name) = group_of(&cluster, broker).map(|group| group.pod(broker)) else { continue };
        let severity = if state.registered.contains(broker) { Severity::Warning } else { Severity::Error };
        out.add(found(broker, &name, "answers, but does not reach the controllers", severity));
    }
}

pub static PARTITIONS_SHORT: Rule = Rule {
    name: "partitions-short",
    code: &codes::PARTITIONS_AT_RISK,
    reaction: Unconcerned,
    problem: "Partitions are offline, below their minimum of in-sync replicas, or under-replicated",
    check: Check::Live(short_partitions),
    ..Rule::DEFAULT
};

fn short_partitions(context: &Context, kafka: &Resource, out: &mut Findings) {
    let Some(state) = state_of(context, kafka, out) else { return };
    if let Err(reason) = &state.moving {
        out.skip("the moves under way", reason);
    }
    let moving = state.moving.as_deref().unwrap_or_default();
    report_shortages(kafka, &Vec::from_iter(&state.partitions), moving, out);
    if !moving.is_empty() {
        let message =
            format!("Kafka is moving {}: {}.", count(moving.len(), "partition"), some_of(moving, 6));
        out.add(IN_PROGRESS.at(kafka, FieldPath::default(), message).subjects(["moves"]));
    }
}

fn report_shortages(resource: &Resource, partitions: &[&Partition], moving: &[String], out: &mut Findings) {
    let mut offline = Vec::new();
    let mut under_minimum = Vec::new();
    let mut under_replicated = Vec::new();
    for &partition in partitions {
        if partition.is_offline() {
            offline.push(partition);
        } else if partition.is_under_minimum() {
            under_minimum.push(partition);
        } else if partition.is_under_replicated() && !moving.contains(&partition.to_string()) {
            // A replica that a move is adding is not in sync yet, and nothing is wrong with that.
            under_replicated.push(partition);
        }
    }
    let groups = [
        ("Offline", Severity::Error, offline),
        ("Below min.insync.replicas, and refusing writes with acks=all", Severity::Error, under_minimum),
        ("Under-replicated", Severity::Warning, under_replicated),
    ];
    for (what, severity, partitions) in groups.into_iter().filter(|(.., partitions)| !partitions.is_empty()) {
        let is_out = |partition: &Partition, broker: &NodeId| {
            partition.is_offline() || !partition.in_sync.contains(broker)
        };
        let out_of_sync: NodeIds = partitions
            .iter()
            .flat_map(|partition| {
                partition.replicas.iter().copied().filter(|broker| is_out(partition, broker))
            })
            .collect();
        let message = format!("{what}: {}, for want of {}.", named(&partitions), out_of_sync.named("broker"));
        out.add(
            PARTITIONS_SHORT.at(resource, FieldPath::default(), message).subjects([what]).severity(severity),
        );
    }
}

pub static CONTROLLER_SILENT: Rule = Rule {
    name: "controller-silent",
    code: &codes::PARTITIONS_AT_RISK,
    reaction: Unconcerned,
    problem: "A controller does not follow the leader, or the quorum does not answer",
    check: Check::Live(silent_controllers),
    ..Rule::DEFAULT
};

fn silent_controllers(context: &Context, kafka: &Resource, out: &mut Findings) {
    let Some(state) = state_of(context, kafka, out) else { return };
    let message = match &state.quorum {
        Some(Ok(quorum)) if !quorum.lagging.is_empty() => {
            format!("The quorum's leader has not heard from {} lately.", quorum.lagging.named("controller"))
        }
        Some(Err(reason)) => {
            out.skip("the quorum", reason);
            format!("The quorum did not say who leads it: {reason}.")
        }
        _ => return,
    };
    out.add(CONTROLLER_SILENT.at(kafka, FieldPath::default(), message));
}

pub static DISK_FULL: Rule = Rule {
    name: "disk-full",
    code: &codes::PARTITIONS_AT_RISK,
    reaction: Unconcerned,
    problem: "A broker's disk is nearly full, or has failed",
    check: Check::Live(full_disks),
    ..Rule::DEFAULT
};

fn full_disks(context: &Context, kafka: &Resource, out: &mut Findings) {
    let Some(state) = state_of(context, kafka, out) else { return };
    let cluster = context.cluster(&kafka.id);
    for (broker, disks) in &state.disks {
        let Some(group) = group_of(&cluster, *broker) else { continue };
        for disk in disks {
            out.list.extend(
                full_disk(group, *broker, disk)
                    .map(|finding| finding.subjects([format!("{broker} {}", disk.path)])),
            );
        }
    }
}

fn full_disk(group: &Group, broker: NodeId, disk: &Disk) -> Option<Finding> {
    let found = |message: String| DISK_FULL.at(group.resource(), group.spec.storage_path(), message);
    if disk.has_failed {
        return Some(
            found(format!("Kafka has taken {} of broker {broker} offline.", disk.path))
                .severity(Severity::Error),
        );
    }
    let used = disk.percent_used().filter(|used| *used >= NEARLY_FULL_PERCENT)?;
    let left = readable_bytes(disk.usable_bytes? as f64);
    let finding = found(format!("{} of broker {broker} is {used}% full, with {left} left.", disk.path));
    let finding = finding.severity(if used >= FULL_PERCENT { Severity::Error } else { Severity::Warning });
    let volumes = persistent_volumes(group.effective_storage());
    let volume = volumes.iter().find(|volume| disk.path.contains(&format!("/{}/", volume.mount_name())));
    let Some((volume, size)) = volume.and_then(|volume| Some((volume, Quantity::parse(volume.size_text())?)))
    else {
        return Some(finding);
    };
    let gibibytes = (size.0 * 1.5 / f64::from(1 << 30)).ceil();
    let which = volume.id.map(|id| format!(" --volume {id}")).unwrap_or_default();
    let command = format!("{}{which} --size {gibibytes}Gi", command_on("resize", &group.resource().id));
    Some(finding.offer("To grow it by half:", command))
}
