//! What has to be true before brokers leave.

use serde_json::json;

use super::context::Context;
use super::{Code, Finding, Findings, Leeway, Severity};
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words::{count, shell_word, some_of};
use crate::model::resource::CLUSTER_LABEL;
use crate::model::{Kind, NodeIds, Resource, annotations};
use crate::operator::auto_rebalance::{AutoRebalance, REMOVE_BROKERS};
use crate::operator::behaviour::PartitionCheck;
use crate::operator::topology::{Cluster, Group};

pub static TOO_FEW_BROKERS: Code = Code {
    name: "too-few-brokers",
    severity: Severity::Error,
    leeway: Leeway::Allowable,
    summary: "Fewer brokers than a replication factor or minimum ISR needs",
    explanation: "The broker count is compared with the replication factors and minimum ISRs set in spec.kafka.config \
        and in the cluster's KafkaTopics. With too few brokers, topics cannot be created or drained, and producers that \
        wait for all replicas stop.\n\n\
        Lower those settings first, or keep more brokers. Topics that have no KafkaTopic are not seen.",
};

pub static PARTITION_CHECK_OFF: Code = Code {
    name: "partition-check-off",
    severity: Severity::Warning,
    leeway: Leeway::Allowable,
    summary: "Brokers will be removed even if they hold partitions",
    explanation: "From Strimzi 0.38 the operator keeps a broker that still holds partition replicas. Earlier releases \
        have no such check, and strimzi.io/skip-broker-scaledown-check on the Kafka turns it off.\n\n\
        Move the partitions off first, and confirm it with Kafka's own tools.",
};

pub static DRAIN_FIRST: Code = Code {
    name: "drain-first",
    severity: Severity::Note,
    leeway: Leeway::Allowable,
    summary: "Departing brokers must give up their partitions first",
    explanation: "The plugin talks only to Kubernetes, so it never knows what a broker holds. This note says what the \
        operator will do if the departing brokers still have partitions and, where Cruise Control runs without \
        auto-rebalance, gives the KafkaRebalance that drains exactly those brokers.",
};

const BROKER_SETTINGS: [&str; 7] = [
    "default.replication.factor",
    "min.insync.replicas",
    "offsets.topic.replication.factor",
    "transaction.state.log.replication.factor",
    "transaction.state.log.min.isr",
    "share.coordinator.state.topic.replication.factor",
    "share.coordinator.state.topic.min.isr",
];

pub fn check(context: &Context, cluster: &Cluster, out: &mut Findings) {
    let Some(kafka) = cluster.kafka else { return };
    check_broker_count(context, cluster, kafka, out);
    for group in &cluster.groups {
        let retiring = group.retiring_brokers();
        if !retiring.is_empty() {
            out.list.extend(unchecked(cluster, kafka, group, &retiring));
            out.add(drain_advice(context, cluster, kafka, group, &retiring).subjects(retiring.iter()));
        }
    }
}

fn cause(group: &Group) -> FieldPath {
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
    let message = format!("That makes {}, but {listed}.", count(brokers, "broker"));
    (!needs.is_empty()).then(|| TOO_FEW_BROKERS.at(resource, path, message).subjects(missing))
}

fn brokers_needed(topic: &Resource) -> Option<(String, i64)> {
    let needed =
        topic.at("spec.replicas").number().max(topic.at("spec.config")["min.insync.replicas"].number());
    needed.map(|needed| (topic.id.to_string(), needed))
}

const FOR_TOPICS: &str = "Keep more brokers, or lower the replicas and minimum ISR of these topics first.";

fn check_broker_count(context: &Context, cluster: &Cluster, kafka: &Resource, out: &mut Findings) {
    let brokers = cluster.wanted_brokers().len();
    let is_falling = brokers < cluster.running_brokers().len();
    let shrinking = cluster.all_groups().find(|group| is_falling && !group.retiring_brokers().is_empty());
    if shrinking.is_none() && !context.has_every_broker(cluster) {
        return;
    }
    let (resource, path) = shrinking
        .map_or((kafka, FieldPath::dotted("spec.kafka.config")), |group| (group.resource(), cause(group)));
    let config = kafka.at("spec.kafka.config");
    let settings = BROKER_SETTINGS.iter().filter_map(|name| Some((name.to_string(), config[name].number()?)));
    if let Some(finding) = shortfall(resource, path.clone(), brokers, settings.collect()) {
        out.add(
            finding
                .rule("config-replication-above-brokers")
                .hint("Keep more brokers, or lower these settings in spec.kafka.config first."),
        );
    }
    if shrinking.is_some() {
        let topics = context.after.members(&cluster.id, Kind::Topic).into_iter().filter_map(brokers_needed);
        out.list.extend(
            shortfall(resource, path, brokers, topics.collect()).map(|finding| finding.hint(FOR_TOPICS)),
        );
        if let Some(reason) = context.facts.unlisted.get(&Kind::Topic) {
            out.skip(format!("{} against topics", TOO_FEW_BROKERS.name), reason);
        }
    }
}

pub fn check_topic(context: &Context, topic: &Resource, out: &mut Findings) {
    let kafka = topic.kafka_id().filter(|_| topic.id.kind == Kind::Topic);
    if let Some((brokers, need)) =
        kafka.and_then(|kafka| context.broker_count(&kafka)).zip(brokers_needed(topic))
    {
        let finding = shortfall(topic, FieldPath::dotted("spec.replicas"), brokers, vec![need]);
        out.list.extend(finding.map(|finding| finding.hint(FOR_TOPICS)));
    }
}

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
        _ if !is_checked(cluster, kafka) => "they lose a replica",
        _ if drains_itself => "auto-rebalance moves them first, which can take long",
        PartitionCheck::FailsThePass => "every reconciliation fails until they are moved",
        _ => match automatic {
            AutoRebalance::LacksMode => {
                "every reconciliation fails until they are moved, as autoRebalance has no remove-brokers mode"
            }
            AutoRebalance::LacksTemplate(name) => {
                without_template = format!(
                    "the operator holds the change back, and does not move them: the auto-rebalance template {name} does not exist"
                );
                &without_template
            }
            AutoRebalance::Off | AutoRebalance::Runs => {
                "the operator holds the change back until they are moved"
            }
        },
    };
    let mut message = format!(
        "Kafka was not asked whether partitions remain on {}. If any do, {if_occupied}.",
        retiring.named("broker")
    );
    let drops_overrides =
        group.diff.allowed().any(|change| change.node.is_some_and(|node| retiring.contains(node)));
    if drops_overrides && is_checked(cluster, kafka) {
        message += " Until then those nodes keep running, so the edit to their overrides is discarded too.";
    }
    let is_broken = matches!(automatic, AutoRebalance::LacksMode | AutoRebalance::LacksTemplate(_))
        && is_checked(cluster, kafka);
    let finding = DRAIN_FIRST.at(group.resource(), cause(group), message).severity(if is_broken {
        Severity::Warning
    } else {
        Severity::Note
    });
    if drains_itself {
        return finding.hint("Follow it with --wait.");
    }
    if kafka.at("spec.cruiseControl").is_null() || !cluster.behaviour.rebalances_by_broker {
        return finding.hint("Move them with kafka-reassign-partitions.sh.");
    }
    let name = format!("{}-drain-{}", kafka.id.name, retiring.to_string().replace(',', "-"));
    let rebalance = json!({
        "apiVersion": kafka.body["apiVersion"], "kind": "KafkaRebalance",
        "metadata": {"name": name, "labels": {CLUSTER_LABEL: kafka.id.name}},
        "spec": {"mode": "remove-brokers", "brokers": retiring},
    });
    let command = format!(
        "echo {} | kubectl create -f - -n {}",
        shell_word(&rebalance.to_string()),
        shell_word(&kafka.id.namespace)
    );
    finding
        .hint("Create this KafkaRebalance, then approve its proposal with strimzi.io/rebalance=approve:")
        .command(command)
}
