//! What Kafka itself says about the brokers that an edit removes. These need `--kafka`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::base::words::{count, list, readable_bytes, some_of};
use crate::checks::codes;
use crate::checks::context::Context;
use crate::checks::finding::{Findings, Severity, WhenOld};
use crate::checks::live::partitions::{KAFKA_UNANSWERED, state_of};
use crate::checks::rule::Reaction::Unconcerned;
use crate::checks::rule::{Check, Rule};
use crate::model::partitions::KafkaState;
use crate::model::{Kind, NodeIds};
use crate::operator::topology::Cluster;

pub static RULES: &[&Rule] = &[&DRAIN_DOES_NOT_FIT, &TOO_FEW_BROKERS_IN_KAFKA];

const LARGEST_SHOWN: usize = 3;

pub static DRAIN_DOES_NOT_FIT: Rule = Rule {
    name: "drain-does-not-fit",
    code: &codes::TOO_FEW_BROKERS,
    reaction: Unconcerned,
    problem: "What the leaving brokers hold does not fit on the others",
    next: "Grow the remaining disks first, or shorten the retention.",
    check: Check::Cluster(check_leaving),
    ..Rule::DEFAULT
};

pub static TOO_FEW_BROKERS_IN_KAFKA: Rule = Rule {
    name: "too-few-brokers-in-kafka",
    code: &codes::TOO_FEW_BROKERS,
    reaction: Unconcerned,
    problem: "A topic in Kafka has more replicas than there will be brokers",
    next: "Lower their replicas first, or keep more brokers.",
    check: Check::PartOf(&DRAIN_DOES_NOT_FIT),
    ..Rule::DEFAULT
};

/// `broker 3 holds 12 replicas (4 GiB)`, for each that holds any.
pub fn holdings(state: &KafkaState, brokers: &NodeIds) -> Option<String> {
    let mut parts = Vec::new();
    for broker in brokers.iter().filter(|broker| state.replicas_on(*broker) > 0) {
        let size = state
            .bytes_on(broker)
            .map(|bytes| format!(" ({})", readable_bytes(bytes as f64)))
            .unwrap_or_default();
        parts.push(format!("broker {broker} holds {}{size}", count(state.replicas_on(broker), "replica")));
    }
    (!parts.is_empty()).then(|| list(parts))
}

/// `orders (3 GiB), clicks (1 GiB)`, by what each has on these brokers. None when no size is known.
pub fn largest_topics(state: &KafkaState, brokers: &NodeIds) -> Option<String> {
    let mut sizes: BTreeMap<&str, u64> = BTreeMap::new();
    for partition in &state.partitions {
        let Some(bytes) = partition.bytes.filter(|bytes| *bytes > 0) else { continue };
        for replica in &partition.replicas {
            if brokers.contains(*replica) {
                *sizes.entry(&partition.topic).or_default() += bytes;
            }
        }
    }
    if sizes.is_empty() {
        return None;
    }
    let mut sizes = Vec::from_iter(sizes);
    sizes.sort_by_key(|(_, bytes)| Reverse(*bytes));
    sizes.truncate(LARGEST_SHOWN);
    Some(list(sizes.iter().map(|(topic, bytes)| format!("{topic} ({})", readable_bytes(*bytes as f64)))))
}

/// Whether Kafka has shown that the brokers hold nothing.
pub fn are_empty(state: &KafkaState, brokers: &NodeIds) -> bool {
    state.why_incomplete().is_none() && holdings(state, brokers).is_none()
}

/// The bytes that must move and the room that there is for them, if every broker has said.
pub fn needed_and_free(state: &KafkaState, leaving: &NodeIds, remaining: &NodeIds) -> Option<(u64, u64)> {
    let needed = leaving.iter().map(|broker| state.bytes_on(broker)).sum::<Option<u64>>()?;
    Some((needed, remaining.iter().map(|broker| state.room_on(broker)).sum::<Option<u64>>()?))
}

/// The missing answer could have refused the scale-down, so its absence must not let it through.
fn why_unchecked(context: &Context, cluster: &Cluster) -> Option<String> {
    if let Some(reason) = context.facts.why_partitions_unknown(&cluster.id) {
        return Some(reason);
    }
    let state = context.facts.state_of(&cluster.id)?;
    let running = cluster.running_brokers();
    if are_empty(state, &running.without(&cluster.wanted_brokers())) {
        return None;
    }
    let unsized_brokers: NodeIds =
        running.iter().filter(|broker| state.bytes_on(*broker).is_none()).collect();
    if unsized_brokers.is_empty() {
        return None;
    }
    Some(format!("the disks of {} could not be read", unsized_brokers.named("broker")))
}

fn check_leaving(context: &Context, cluster: &Cluster, out: &mut Findings) {
    let remaining = cluster.wanted_brokers();
    let leaving = cluster.running_brokers().without(&remaining);
    let Some(group) = cluster.all_groups().find(|group| !group.retiring_brokers().is_empty()) else { return };
    if context.is_edit
        && let Some(reason) = why_unchecked(context, cluster)
    {
        let message = format!("The scale-down cannot be checked against Kafka: {reason}.");
        let finding = KAFKA_UNANSWERED.at(group.resource(), group.spec.component.path("replicas"), message);
        out.add(
            finding
                .hint("Try again when Kafka answers, or leave out --kafka to go by the KafkaTopics alone.")
                .severity(Severity::Error)
                .subjects(group.retiring_brokers().iter()),
        );
    }
    let Some(state) = cluster.kafka.and_then(|kafka| state_of(context, kafka, out)) else { return };
    if remaining.is_empty() {
        return;
    }
    let path = group.spec.component.path("replicas");
    match needed_and_free(state, &leaving, &remaining) {
        Some((needed, free)) if needed > free => {
            let message = format!(
                "The leaving brokers hold {}, and the others have only {} free.",
                readable_bytes(needed as f64),
                readable_bytes(free as f64)
            );
            let finding =
                DRAIN_DOES_NOT_FIT.at(group.resource(), path.clone(), message).hint(DRAIN_DOES_NOT_FIT.next);
            out.add(finding.subjects(leaving.iter()).when_old(WhenOld::Lower(Severity::Warning)));
        }
        Some(_) => {}
        None => out.skip(
            "whether the data fits on the other brokers",
            "not every broker gave the size of its disks",
        ),
    }

    let moving = state.moving.as_deref().unwrap_or_default();
    let too_wide = state.partitions_where(|partition| {
        partition.replicas.len() > remaining.len() && !moving.contains(&partition.to_string())
    });
    let mut topics: BTreeSet<&str> = too_wide.iter().map(|partition| &*partition.topic).collect();
    // Another rule names those whose KafkaTopic asks for too many.
    for topic in context.after.stored_members(&cluster.id, Kind::Topic) {
        if topic.summary().brokers_needed.is_some_and(|needed| needed as usize > remaining.len()) {
            topics.remove(topic.parse().topic_name());
        }
    }
    if !topics.is_empty() {
        let message = format!(
            "With {} left, the replicas of {} have nowhere to go: {}.",
            count(remaining.len(), "broker"),
            count(topics.len(), "topic"),
            some_of(&topics, 8)
        );
        out.add(
            TOO_FEW_BROKERS_IN_KAFKA
                .at(group.resource(), path, message)
                .hint(TOO_FEW_BROKERS_IN_KAFKA.next)
                .subjects(topics),
        );
    }
}
