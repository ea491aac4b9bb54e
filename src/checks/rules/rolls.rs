//! What the restarts that an edit causes, or fails to cause, do to Kafka.

use serde_json::Value;

use crate::base::json::scalar_text;
use crate::base::path::FieldPath;
use crate::base::words::{count, some_of};
use crate::catalog::kafka_limits::{default_of, number_in_force};
use crate::checks::codes;
use crate::checks::context::Context;
use crate::checks::finding::Findings;
use crate::checks::live::partitions::state_of;
use crate::checks::rule::Reaction::Unconcerned;
use crate::checks::rule::{Check, Rule};
use crate::checks::suggestion::command_on;
use crate::model::partitions::{KafkaState, named};
use crate::model::rebalance::RebalanceState;
use crate::model::{Kind, NodeIds, Resource};
use crate::operator::restarts::Roll;

pub static RULES: &[&Rule] = &[&ROLL_STOPS_TOPICS, &ROLL_HELD, &REBALANCE_DISTURBED, &CONFIG_REMOVAL_WAITS];

pub static ROLL_STOPS_TOPICS: Rule = Rule {
    name: "roll-stops-topics",
    code: &codes::ROLL_DISRUPTS,
    reaction: Unconcerned,
    upstream: Some("KafkaAvailability.wouldAffectAvailability"),
    problem: "Brokers restart, and some topics have no replica to spare",
    next: "The operator does not wait for such topics. Give them more replicas first, or choose a quiet \
        time.",
    check: Check::Roll(topics_without_a_spare),
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "KafkaTopic/t: {replicas: 2}",
        trips: "KafkaNodePool/brokers: {jvmOptions: {-Xmx: 1g}}",
        spares: "KafkaNodePool/quorum: {jvmOptions: {-Xmx: 1g}}",
    }),
    ..Rule::DEFAULT
};

fn topics_without_a_spare(context: &Context, kafka: &Resource, roll: &Roll, out: &mut Findings) {
    if !roll.restarts_a_broker(&context.cluster(&kafka.id)) {
        return;
    }
    let state = state_of(context, kafka, out);
    if let Some(state) = state {
        partitions_without_a_spare(state, kafka, &roll.restarted_brokers(&context.cluster(&kafka.id)), out);
        if state.why_incomplete().is_none() {
            return;
        }
    }
    // The KafkaTopics stand in for what Kafka did not say.
    if let Some(reason) = context.facts.why_unlisted(&[Kind::Topic]) {
        return out.skip("the topics that a restart interrupts", reason);
    }
    let number = |value: &Value| scalar_text(value)?.parse::<u64>().ok();
    let defaults = kafka.at("spec.kafka.config");
    let mut offline = Vec::new();
    let mut unwritable = Vec::new();
    for stored in context.after.stored_members(&kafka.id, Kind::Topic) {
        let topic = stored.parse();
        if state.is_some_and(|state| state.knows(topic.topic_name())) {
            continue;
        }
        let replicas = number(topic.at("spec.replicas")).or(number(&defaults["default.replication.factor"]));
        let minimum = number(&topic.at("spec.config")["min.insync.replicas"])
            .or(number(&defaults["min.insync.replicas"]));
        if replicas.unwrap_or(1) == 1 {
            offline.push(&stored.id().name);
        } else if replicas <= minimum {
            unwritable.push(&stored.id().name);
        }
    }
    let groups = [
        (offline, "go offline, for want of a second replica"),
        (unwritable, "refuse writes with acks=all, since min.insync.replicas needs every replica"),
    ];
    for (topics, fate) in groups.into_iter().filter(|(topics, _)| !topics.is_empty()) {
        let message = format!(
            "While a broker restarts, {} will {fate}: {}",
            count(topics.len(), "topic"),
            some_of(&topics, 12)
        );
        out.add(
            ROLL_STOPS_TOPICS
                .at(kafka, FieldPath::default(), message)
                .subjects(topics)
                .hint(ROLL_STOPS_TOPICS.next),
        );
    }
}

fn partitions_without_a_spare(state: &KafkaState, kafka: &Resource, brokers: &NodeIds, out: &mut Findings) {
    let stopping =
        state.partitions_where(|partition| brokers.iter().any(|broker| partition.stops_without(broker)));
    let (offline, unwritable): (Vec<_>, Vec<_>) =
        stopping.into_iter().partition(|partition| partition.in_sync.len() == 1);
    for (partitions, fate) in [(offline, "go offline"), (unwritable, "refuse writes with acks=all")] {
        if !partitions.is_empty() {
            let message = format!("While a broker restarts, {} will {fate}", named(&partitions));
            out.add(
                ROLL_STOPS_TOPICS
                    .at(kafka, FieldPath::default(), message)
                    .subjects(partitions)
                    .hint(ROLL_STOPS_TOPICS.next),
            );
        }
    }
}

pub static ROLL_HELD: Rule = Rule {
    name: "roll-held",
    code: &codes::ROLL_DISRUPTS,
    reaction: Unconcerned,
    upstream: Some("KafkaAvailability.wouldAffectAvailability"),
    problem: "Partitions are at their minimum of in-sync replicas, so the operator will hold the restarts",
    next: "Let their replicas catch up first. After about two minutes, the operator drops a request to \
        restart a pool. An edit, or a request for single pods, stays pending until it is safe.",
    check: Check::Roll(held_roll),
    ..Rule::DEFAULT
};

fn held_roll(context: &Context, kafka: &Resource, roll: &Roll, out: &mut Findings) {
    let Some(state) = context.facts.state_of(&kafka.id) else { return };
    let holding = state.holding(&roll.restarted_brokers(&context.cluster(&kafka.id)));
    if !holding.is_empty() {
        let message = format!(
            "The operator will hold the roll, since a restart would take {} below the minimum ISR",
            named(&holding)
        );
        out.add(ROLL_HELD.at(kafka, FieldPath::default(), message).subjects(holding).hint(ROLL_HELD.next));
    }
}

pub static REBALANCE_DISTURBED: Rule = Rule {
    name: "rebalance-disturbed",
    code: &codes::ROLL_DISRUPTS,
    reaction: Unconcerned,
    problem: "A broker or Cruise Control restarts while a rebalance is moving partitions",
    check: Check::Roll(running_rebalances),
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "{Kafka/c: {cruiseControl: {}}, KafkaRebalance/r: {status: {conditions: [{type: \
            Rebalancing, status: 'True'}]}}}",
        trips: "KafkaNodePool/brokers: {storage: {size: 2Gi}}",
        spares: "KafkaNodePool/quorum: {storage: {size: 2Gi}}",
    }),
    is_solved_by_rebalance: true,
    ..Rule::DEFAULT
};

fn running_rebalances(context: &Context, kafka: &Resource, roll: &Roll, out: &mut Findings) {
    let what = if roll.replaces_cruise_control {
        "Cruise Control"
    } else if roll.restarts_a_broker(&context.cluster(&kafka.id)) {
        "brokers"
    } else {
        return;
    };
    for rebalance in context.before.members(&kafka.id, Kind::Rebalance) {
        if rebalance.rebalance_state() == RebalanceState::Rebalancing {
            let message = format!(
                "{} is moving partitions. This restarts {what}, which can cut the move short",
                rebalance.id
            );
            let finding =
                REBALANCE_DISTURBED.at(kafka, FieldPath::default(), message).subjects([&rebalance.id]);
            out.add(finding.hint("Let it finish first:").command(command_on("wait", &rebalance.id)));
        }
    }
}

pub static CONFIG_REMOVAL_WAITS: Rule = Rule {
    name: "config-removal-waits",
    code: &codes::CHANGE_NOT_IN_FORCE,
    reaction: Unconcerned,
    problem: "A broker that started with a setting keeps it after the key is removed, until it restarts",
    check: Check::Roll(removed_settings),
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "Kafka/c: {kafka: {config: {log.retention.ms: 60000}}}",
        trips: "Kafka/c: {kafka: {config: {log.retention.ms: null}}}",
        spares: "Kafka/c: {kafka: {config: {log.retention.ms: 604800000}}}",
    }),
    ..Rule::DEFAULT
};

fn removed_settings(context: &Context, kafka: &Resource, roll: &Roll, out: &mut Findings) {
    let cluster = context.cluster(&kafka.id);
    let Some(old) = context.before.get(&kafka.id) else { return };
    let Some(version) = context.versions(kafka).kafka_versions.last().copied() else { return };
    if roll.restarts_every_broker(&cluster) {
        return;
    }
    for key in &roll.removed_settings {
        let old_value = scalar_text(&old.at("spec.kafka.config")[key]).unwrap_or_default();
        let number =
            number_in_force(kafka.at("spec.kafka.config"), key, version).map(|number| number.to_string());
        let default = number.as_deref().or(default_of(key, version));
        if default == Some(&old_value) {
            continue;
        }
        let hint = match default {
            Some(value) => format!("Set it to its default instead, which is applied live: {key}: {value}"),
            None => "Set the value that you want instead, or restart the brokers.".to_owned(),
        };
        let message = format!(
            "Removing {key} changes nothing on a broker that started with it. Its value stays in force \
             until that broker restarts"
        );
        out.add(
            CONFIG_REMOVAL_WAITS
                .at(kafka, FieldPath::dotted("spec.kafka.config").key(key), message)
                .hint(hint),
        );
    }
}
