//! What has to be true before brokers leave, and after they come.

use serde_json::Value;

use super::drains::{are_empty, holdings, largest_topics, needed_and_free};
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words::{count, readable_bytes, some_of};
use crate::checks::context::{Context, Versions};
use crate::checks::finding::WhenOld;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::suggestion::command_on;
use crate::checks::{Finding, Findings, Severity, codes};
use crate::model::quantity::Quantity;
use crate::model::rebalance::RebalanceState;
use crate::model::stored::Stored;
use crate::model::{Kind, NodeIds, Resource, annotations};
use crate::operator::auto_rebalance::{ADD_BROKERS, AutoRebalance, REMOVE_BROKERS};
use crate::operator::behaviour::PartitionCheck;
use crate::operator::storage::persistent_volumes;
use crate::operator::topology::{Cluster, Group};

pub static RULES: &[&Rule] = &[
    &TOO_FEW_BROKERS_FOR_TOPIC,
    &DRAIN_FIRST,
    &PARTITION_CHECK_OFF,
    &TOO_FEW_BROKERS,
    &CONFIG_REPLICATION_ABOVE_BROKERS,
    &BROKERS_EMPTY,
    &LITTLE_DISK_REMAINS,
];

const CHECKED_BY_OPERATOR: [&str; 4] = [
    "default.replication.factor",
    "offsets.topic.replication.factor",
    "transaction.state.log.replication.factor",
    "transaction.state.log.min.isr",
];
const LEFT_TO_KAFKA: [&str; 3] = [
    "min.insync.replicas",
    "share.coordinator.state.topic.replication.factor",
    "share.coordinator.state.topic.min.isr",
];

pub static DRAIN_FIRST: Rule = Rule {
    name: "drain-first",
    code: &codes::DRAIN_FIRST,
    reaction: Accepts,
    problem: "Brokers leave, and may still hold partitions",
    next: "Scale with --rebalance.",
    check: Check::Cluster(leaving_brokers),
    is_solved_by_rebalance: true,
    ..Rule::DEFAULT
};

pub static PARTITION_CHECK_OFF: Rule = Rule {
    name: "partition-check-off",
    code: &codes::PARTITION_CHECK_OFF,
    reaction: Accepts,
    problem: "Brokers leave with no check for partitions",
    next: "Move the partitions off first.",
    check: Check::PartOf(&DRAIN_FIRST),
    is_solved_by_rebalance: true,
    ..Rule::DEFAULT
};

fn leaving_brokers(context: &Context, cluster: &Cluster, out: &mut Findings) {
    let Some(kafka) = cluster.kafka else { return };
    for group in &cluster.groups {
        let retiring = group.retiring_brokers();
        let state = context.facts.state_of(&kafka.id);
        if !retiring.is_empty() && state.is_some_and(|state| are_empty(state, &retiring)) {
            let message = format!("Kafka says that no partition is on {}.", retiring.named("broker"));
            out.add(
                DRAIN_FIRST
                    .at(group.resource(), cause(group), message)
                    .severity(Severity::Note)
                    .subjects(retiring.iter()),
            );
        } else if !retiring.is_empty() {
            out.list.extend(unchecked(cluster, kafka, group, &retiring));
            out.add(drain_advice(context, cluster, kafka, group, &retiring).subjects(retiring.iter()));
        }
    }
}

pub static LITTLE_DISK_REMAINS: Rule = Rule {
    name: "little-disk-remains",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    problem: "The brokers that remain have far less disk than those that leave",
    next: "Check that the data fits before you move it, or grow the remaining disks.",
    check: Check::Cluster(little_disk_remains),
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "KafkaNodePool/big: {replicas: 1, roles: [broker], storage: {type: persistent-claim, \
            size: 9Gi}, status: {observedGeneration: 1, nodeIds: [9], roles: [broker]}}",
        trips: "KafkaNodePool/big: {replicas: 0}",
        spares: "KafkaNodePool/brokers: {replicas: 1}",
    }),
    ..Rule::DEFAULT
};

fn little_disk_remains(_: &Context, cluster: &Cluster, out: &mut Findings) {
    let mut leaving = Vec::new();
    let mut remaining = Vec::new();
    for group in cluster.all_groups() {
        let volumes = persistent_volumes(group.effective_storage());
        let bytes: f64 =
            volumes.iter().filter_map(|volume| Quantity::parse(volume.size_text())).map(|size| size.0).sum();
        leaving.extend(group.retiring_brokers().iter().map(|_| bytes));
        if group.spec.roles.broker && cluster.group(&group.resource().id, group.spec.component).is_some() {
            remaining.extend(group.wanted.iter().map(|_| bytes));
        }
    }
    let total = |disks: &[f64]| disks.iter().sum::<f64>();
    let largest = |disks: &[f64]| disks.iter().copied().fold(0.0, f64::max);
    // Fewer brokers of the same size are an ordinary scale-down.
    let is_far_less = total(&remaining) * 2.0 <= total(&leaving) && largest(&remaining) < largest(&leaving);
    let Some(group) = cluster.all_groups().find(|group| !group.retiring_brokers().is_empty()) else { return };
    if is_far_less && total(&remaining) > 0.0 {
        let message = format!(
            "The brokers that leave have {} of disk, and those that remain only {}",
            readable_bytes(total(&leaving)),
            readable_bytes(total(&remaining))
        );
        out.add(
            LITTLE_DISK_REMAINS.at(group.resource(), cause(group), message).hint(LITTLE_DISK_REMAINS.next),
        );
    }
}

pub fn cause(group: &Group) -> FieldPath {
    group.spec.component.path(if group.spec.roles.broker { "replicas" } else { "roles" })
}

/// Each broker that something lacks is a subject, so that losing one more is a new problem.
fn shortfall(
    resource: &Resource,
    path: FieldPath,
    brokers: usize,
    mut needs: Vec<(String, i64)>,
) -> Option<Finding> {
    needs.retain(|(_, needed)| *needed > brokers as i64);
    let listed = some_of(needs.iter().map(|(what, needed)| format!("{what} needs {needed}")), 5);
    let missing = needs.iter().flat_map(|(what, needed)| {
        (brokers as i64..*needed).take(32).map(move |rank| format!("{what} {rank}"))
    });
    let message = format!("The cluster would have {}, but {listed}.", count(brokers, "broker"));
    (!needs.is_empty()).then(|| TOO_FEW_BROKERS.at(resource, path, message).subjects(missing))
}

fn brokers_needed(topic: &Stored, brokers: usize) -> Option<(String, i64)> {
    let needed = topic.summary().brokers_needed.filter(|needed| *needed > brokers as i64)?;
    topic.parse().is_managed().then(|| (topic.id().to_string(), needed))
}

const FOR_TOPICS: &str = "Keep more brokers, or lower the replicas and minimum ISR of these topics first.";

pub static TOO_FEW_BROKERS: Rule = Rule {
    name: "too-few-brokers",
    code: &codes::TOO_FEW_BROKERS,
    reaction: Accepts,
    problem: "There are fewer brokers than a topic or a minimum ISR needs",
    next: "Keep more brokers.",
    check: Check::Cluster(check_broker_count),
    ..Rule::DEFAULT
};

pub static CONFIG_REPLICATION_ABOVE_BROKERS: Rule = Rule {
    name: "config-replication-above-brokers",
    code: &codes::TOO_FEW_BROKERS,
    reaction: Fails,
    upstream: Some("KafkaCluster.validateIntConfigProperty"),
    problem: "A replication factor or minimum ISR is above the number of brokers",
    next: "Lower it, or add brokers.",
    check: Check::PartOf(&TOO_FEW_BROKERS),
    ..Rule::DEFAULT
};

/// The fewest brokers that the Kafka's own settings work with.
pub fn fewest_brokers(cluster: &Cluster) -> i64 {
    let config = cluster.kafka_field("spec.kafka.config");
    let needs = CHECKED_BY_OPERATOR.iter().chain(&LEFT_TO_KAFKA).filter_map(|name| config[name].number());
    needs.max().unwrap_or(1)
}

fn check_broker_count(context: &Context, cluster: &Cluster, out: &mut Findings) {
    let Some(kafka) = cluster.kafka else { return };
    let brokers = cluster.wanted_brokers().len();
    let is_falling = brokers < cluster.running_brokers().len();
    let shrinking = cluster.all_groups().find(|group| is_falling && !group.retiring_brokers().is_empty());
    // A cluster with no broker at all has a finding of its own.
    if brokers == 0 || (shrinking.is_none() && !context.has_every_broker(cluster)) {
        return;
    }
    let (resource, path) = shrinking
        .map_or((kafka, FieldPath::dotted("spec.kafka.config")), |group| (group.resource(), cause(group)));
    let config = kafka.at("spec.kafka.config");
    let needs = |names: &[&str]| {
        names.iter().filter_map(|name| Some((name.to_string(), config[name].number()?))).collect()
    };
    let hint = "Keep more brokers, or lower these settings in spec.kafka.config first.";
    if let Some(finding) = shortfall(resource, path.clone(), brokers, needs(&CHECKED_BY_OPERATOR)) {
        let message = format!("{} Every reconciliation fails.", finding.message);
        out.add(Finding { rule: &CONFIG_REPLICATION_ABOVE_BROKERS, message, ..finding.hint(hint) });
    }
    if let Some(finding) = shortfall(resource, path.clone(), brokers, needs(&LEFT_TO_KAFKA)) {
        let message = format!("{} Writes that wait for all replicas can fail.", finding.message);
        let severity = if shrinking.is_some() { Severity::Error } else { Severity::Warning };
        out.add(Finding { message, ..finding.severity(severity).hint(hint) });
    }
    if shrinking.is_some() {
        let topics = context
            .after
            .stored_members(&cluster.id, Kind::Topic)
            .filter_map(|topic| brokers_needed(topic, brokers));
        out.list.extend(
            shortfall(resource, path, brokers, topics.collect()).map(|finding| finding.hint(FOR_TOPICS)),
        );
        if let Some(reason) = context.facts.unlisted.get(&Kind::Topic) {
            out.skip(format!("{} against topics", TOO_FEW_BROKERS.name), reason);
        }
    }
}

fn topic_needs_more_brokers(context: &Context, topic: &Resource, _: &Versions, out: &mut Findings) {
    if topic.id.kind != Kind::Topic {
        return;
    }
    if let Some(brokers) = topic.kafka_id().and_then(|kafka| context.broker_count(&kafka))
        && let Some(need) = context.after.stored(&topic.id).and_then(|stored| brokers_needed(stored, brokers))
        && let Some(finding) = shortfall(topic, FieldPath::dotted("spec.replicas"), brokers, vec![need])
    {
        out.add(finding.hint(FOR_TOPICS));
    }
}

pub static TOO_FEW_BROKERS_FOR_TOPIC: Rule = Rule {
    name: "too-few-brokers",
    code: &codes::TOO_FEW_BROKERS,
    reaction: Accepts,
    problem: "A topic has more replicas, or a higher minimum ISR, than there are brokers",
    next: FOR_TOPICS,
    check: Check::Resource(topic_needs_more_brokers),
    ..Rule::DEFAULT
};

fn is_checked(cluster: &Cluster, kafka: &Resource) -> bool {
    cluster.behaviour.partition_check != PartitionCheck::Absent
        && !kafka.annotation_is(annotations::SKIP_SCALE_DOWN_CHECK, "true")
}

fn unchecked(cluster: &Cluster, kafka: &Resource, group: &Group, retiring: &NodeIds) -> Option<Finding> {
    let why = match cluster.behaviour.partition_check {
        _ if is_checked(cluster, kafka) => return None,
        PartitionCheck::Absent => "This release has no partition check".to_owned(),
        _ => format!("{} switches the partition check off", annotations::SKIP_SCALE_DOWN_CHECK),
    };
    let message = format!(
        "{why}, so the operator removes {} with any partitions still there.",
        retiring.named("broker")
    );
    let finding = PARTITION_CHECK_OFF.at(group.resource(), cause(group), message);
    Some(
        finding
            .hint("Move the partitions off first, and confirm it with Kafka's own tools.")
            .subjects(retiring.iter()),
    )
}

fn drain_advice(
    context: &Context,
    cluster: &Cluster,
    kafka: &Resource,
    group: &Group,
    retiring: &NodeIds,
) -> Finding {
    let automatic = cluster.auto_rebalance(REMOVE_BROKERS, context.whole(Kind::Rebalance));
    let without_template;
    let drains_itself =
        automatic == AutoRebalance::Runs && is_checked(cluster, kafka) && group.spec.roles.broker;
    let if_occupied = match cluster.behaviour.partition_check {
        _ if !is_checked(cluster, kafka) => "those partitions lose a replica",
        _ if drains_itself => "auto-rebalance moves them first, which can take long",
        PartitionCheck::FailsThePass => "every reconciliation fails until they are moved",
        _ => match automatic {
            AutoRebalance::LacksMode => {
                "every reconciliation fails until they are moved, as autoRebalance has no remove-brokers mode"
            }
            AutoRebalance::LacksTemplate(name) => {
                without_template = format!(
                    "the operator holds the change back, and does not move them: the auto-rebalance \
                     template {name} does not exist"
                );
                &without_template
            }
            AutoRebalance::Off | AutoRebalance::Runs => {
                "the operator holds the change back until they are moved"
            }
        },
    };
    let state = context.facts.state_of(&kafka.id);
    let mut message = match state.and_then(|state| holdings(state, retiring)) {
        Some(held) => format!("Kafka says that {held}, so {if_occupied}."),
        None if context.facts.kafka.contains_key(&kafka.id) => format!(
            "Kafka did not say whether partitions remain on {}. If any do, {if_occupied}.",
            retiring.named("broker")
        ),
        None => format!(
            "Kafka was not asked whether partitions remain on {}. If any do, {if_occupied}.",
            retiring.named("broker")
        ),
    };
    if let Some((needed, free)) =
        state.and_then(|state| needed_and_free(state, retiring, &cluster.wanted_brokers()))
        && needed <= free
    {
        message += &format!(" That fits on the others, which have {} free.", readable_bytes(free as f64));
    }
    if let Some(topics) = state.and_then(|state| largest_topics(state, retiring)) {
        message += &format!(" The largest topics there: {topics}.");
    }
    let drops_overrides =
        group.diff.allowed().any(|change| change.node.is_some_and(|node| retiring.contains(node)));
    if drops_overrides && is_checked(cluster, kafka) {
        message += " Until then those nodes keep running, so the edit to their overrides is discarded too.";
    }
    let is_broken = matches!(automatic, AutoRebalance::LacksMode | AutoRebalance::LacksTemplate(_))
        && is_checked(cluster, kafka);
    let finding = DRAIN_FIRST.at(group.resource(), cause(group), message).severity(
        if is_broken || (state.is_some() && !drains_itself) { Severity::Warning } else { Severity::Note },
    );
    if drains_itself {
        return finding.hint("Follow it with --wait.");
    }
    if kafka.at("spec.cruiseControl").is_null() || !cluster.behaviour.rebalances_by_broker {
        return finding.hint("Move them with kafka-reassign-partitions.sh.");
    }
    let command = format!("{} --remove {retiring}", command_on("rebalance", &kafka.id));
    let mut earlier = context.after.members(&kafka.id, Kind::Rebalance);
    earlier.retain(|rebalance| drains(rebalance, retiring));
    if let Some(open) = earlier.iter().find(|one| one.rebalance_state() != RebalanceState::Ready) {
        finding.hint(format!("{} is for these brokers; see it through first.", open.id))
    } else if let Some(finished) = earlier.first()
        && state.is_none()
    {
        finding.hint(format!(
            "{} has drained them, but a newer topic may be there. Add --kafka to check.",
            finished.id
        ))
    } else if group.spec.roles.broker {
        finding.hint("Scale with --rebalance, or first drain them with:").command(command)
    } else {
        finding.hint("First drain them with:").command(command)
    }
}

fn drains(rebalance: &Resource, brokers: &NodeIds) -> bool {
    let listed = NodeIds::from_json(rebalance.at("spec.brokers")).unwrap_or_default();
    rebalance.at("spec.mode") == REMOVE_BROKERS && brokers.without(&listed).is_empty()
}

pub static BROKERS_EMPTY: Rule = Rule {
    name: "brokers-empty",
    code: &codes::BROKERS_EMPTY,
    reaction: Accepts,
    problem: "New brokers get no partitions by themselves",
    next: "Scale with --rebalance.",
    check: Check::Cluster(joining_brokers),
    is_solved_by_rebalance: true,
    ..Rule::DEFAULT
};

fn joining_brokers(context: &Context, cluster: &Cluster, out: &mut Findings) {
    if let Some(kafka) = cluster.kafka {
        out.list.extend(empty_brokers(context, cluster, kafka));
    }
}

fn empty_brokers(context: &Context, cluster: &Cluster, kafka: &Resource) -> Option<Finding> {
    let running = cluster.running_brokers();
    let automatic = cluster.auto_rebalance(ADD_BROKERS, context.whole(Kind::Rebalance));
    let joining = cluster.wanted_brokers().without(&running);
    let grows = |group: &&Group| group.spec.roles.broker && !group.joining().is_empty();
    if running.is_empty() || automatic == AutoRebalance::Runs {
        return None;
    }
    let group = cluster.groups.iter().find(grows)?;
    let why = match automatic {
        AutoRebalance::LacksTemplate(name) => format!(" The auto-rebalance template {name} does not exist."),
        _ => String::new(),
    };
    let message = format!(
        "New {} will be empty: Kafka moves no partitions there by itself.{why}",
        joining.named("broker")
    );
    let finding = BROKERS_EMPTY
        .at(group.resource(), cause(group), message)
        .subjects(joining.iter())
        .when_old(WhenOld::Drop);
    Some(match kafka.at("spec.cruiseControl") {
        Value::Null => finding.hint("Add Cruise Control, or move some with kafka-reassign-partitions.sh."),
        _ => finding
            .hint("Scale with --rebalance, or fill them afterwards with:")
            .command(format!("{} --add {joining}", command_on("rebalance", &kafka.id))),
    })
}
