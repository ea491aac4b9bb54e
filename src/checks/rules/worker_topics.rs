//! The topics that Connect and MirrorMaker 2 create for themselves, against the brokers of their Kafka.

use serde_json::Value;

use super::scale_down::cause;
use crate::base::json::Json;
use crate::base::words::{count, list, some_of};
use crate::checks::context::Context;
use crate::checks::finding::Findings;
use crate::checks::rule::{Check, Reaction, Rule};
use crate::checks::rule_context::RuleContext;
use crate::checks::{Severity, codes};
use crate::model::{Kind, Resource};
use crate::operator::addresses::kafka_at;
use crate::operator::topology::Cluster;
use crate::operator::workers::{home_section, storage_topic};

const WORKERS: [Kind; 2] = [Kind::Connect, Kind::MirrorMaker2];

/// From Kafka's `DistributedConfig`, as is the default.
const STORES: [&str; 3] = ["config.storage", "offset.storage", "status.storage"];
const STORE_REPLICAS: i64 = 3;

const OFFSET_SYNCS: &str = "offset-syncs.topic.replication.factor";

/// A mirror's connector, its setting and the default. From the config classes of Kafka's connectors.
const CONNECTOR_TOPICS: [(&str, &str, i64); 4] = [
    ("sourceConnector", "replication.factor", 2),
    ("sourceConnector", OFFSET_SYNCS, 3),
    ("checkpointConnector", "checkpoints.topic.replication.factor", 3),
    ("heartbeatConnector", "heartbeats.topic.replication.factor", 3),
];

pub static RULES: &[&Rule] =
    &[&WORKER_TOPICS_ABOVE_BROKERS, &MIRROR_TOPICS_ABOVE_BROKERS, &WORKER_TOPICS_NEED_BROKERS];

pub static WORKER_TOPICS_ABOVE_BROKERS: Rule = Rule {
    name: "worker-topics-above-brokers",
    code: &codes::TOO_FEW_BROKERS,
    reaction: Reaction::Unconcerned,
    upstream: Some("TopicAdmin.createOrFindTopics"),
    problem: "The workers exit, because their own topics need more brokers than their Kafka has",
    next: "Set the replication factors to -1, which takes the brokers' default.",
    check: Check::Section { places: &[(&WORKERS, "spec")], field: "", when: &[], run: check_stores },
    ..Rule::DEFAULT
};

pub static MIRROR_TOPICS_ABOVE_BROKERS: Rule = Rule {
    name: "mirror-topics-above-brokers",
    code: &codes::RISKY_SETTING,
    reaction: Reaction::Unconcerned,
    upstream: Some("MirrorUtils.createCompactedTopic"),
    problem: "A mirror's connector cannot create its topics, because they need more brokers than there are",
    next: "Set the replication factor to -1, which takes the brokers' default.",
    check: Check::Section {
        places: &[(&[Kind::MirrorMaker2], "spec.mirrors[]")],
        field: "",
        when: &[],
        run: check_connectors,
    },
    ..Rule::DEFAULT
};

pub static WORKER_TOPICS_NEED_BROKERS: Rule = Rule {
    name: "worker-topics-need-brokers",
    code: &codes::RISKY_SETTING,
    reaction: Reaction::Unconcerned,
    problem: "A scale-down leaves fewer brokers than the topics of Connect or MirrorMaker 2 have replicas",
    next: "Keep more brokers, or first lower the replicas of those topics and the settings that create them.",
    check: Check::Cluster(check_scale_down),
    ..Rule::DEFAULT
};

/// The replicas that one setting asks for.
struct Factor {
    key: String,
    replicas: i64,
    is_default: bool,
}

impl Factor {
    /// None for a value that is no number, such as a variable.
    fn of(config: &Value, key: &str, default: i64) -> Option<Self> {
        let is_default = config[key].is_null();
        let replicas = if is_default { default } else { config[key].number()? };
        Some(Self { key: key.to_owned(), replicas, is_default })
    }

    fn describe(&self) -> String {
        let origin = if self.is_default { " by default" } else { "" };
        format!("{} is {}{origin}", self.key, self.replicas)
    }
}

fn home_kafka<'a>(context: &Context<'a>, workers: &Resource) -> Option<&'a Resource> {
    kafka_at(home_section(workers).1["bootstrapServers"].text(), &workers.id, context.after)
}

/// None when the files may hold only some of the brokers, or a variable gives their number.
fn brokers_of(context: &Context, kafka: &Resource) -> Option<usize> {
    let cluster = context.cluster(&kafka.id);
    if cluster.pools().any(|pool| pool.resource().at("spec.replicas").is_string()) {
        return None;
    }
    context.broker_count(&kafka.id)
}

/// The storage topics that need more than `brokers`. One that a KafkaTopic creates has that one's replicas.
fn stores_above(context: &Context, workers: &Resource, kafka: &Resource, brokers: usize) -> Vec<Factor> {
    let config = &home_section(workers).1["config"];
    let mut factors = Vec::new();
    for store in STORES {
        let topic = storage_topic(workers, &format!("{store}.topic"));
        if context.topics_named(&kafka.id, &topic).is_empty() {
            factors.extend(Factor::of(config, &format!("{store}.replication.factor"), STORE_REPLICAS));
        }
    }
    factors.retain(|factor| factor.replicas > brokers as i64);
    factors
}

fn check_stores(here: &RuleContext, out: &mut Findings) {
    let context = here.context;
    if let Some(reason) = context.facts.why_unlisted(&[Kind::Kafka, Kind::NodePool]) {
        out.skip(here.rule.name, reason);
        return;
    }
    let Some(kafka) = home_kafka(context, here.resource) else { return };
    let Some(brokers) = brokers_of(context, kafka) else { return };
    let factors = stores_above(context, here.resource, kafka, brokers);
    let Some(first) = factors.first() else { return };

    // The factor counts only when a topic is created, so workers that have their topics are not hurt.
    let earlier = context.before.get(&here.resource.id);
    let keeps_its_topics = earlier.is_some_and(|old| has_same_topics(old, here.resource));
    if keeps_its_topics && earlier.is_some_and(Resource::is_ready) {
        return;
    }
    // A write shows whether the topics are new. Files alone do not: a count that someone wrote may be for
    // topics that exist, where a default was chosen by nobody.
    let is_certain =
        if context.is_edit { !keeps_its_topics } else { factors.iter().any(|one| one.is_default) };

    let (section, _) = home_section(here.resource);
    let problem = format!(
        "The workers exit when they create their topics, because {} has {} and {}",
        kafka.id,
        count(brokers, "broker"),
        list(factors.iter().map(Factor::describe))
    );
    let hint = format!("Set each to -1 for the brokers' default, or to at most {brokers}.");
    let finding = here.found(section.key("config").key(&first.key), problem).hint(hint);
    let may_have_kafka_topics = context.facts.why_unlisted(&[Kind::Topic]).is_some();
    let severity = if is_certain && !may_have_kafka_topics { Severity::Error } else { Severity::Warning };
    out.add(finding.severity(severity).subjects(factors.iter().map(|factor| &factor.key)));
}

fn has_same_topics(old: &Resource, new: &Resource) -> bool {
    let topics = |workers| STORES.map(|store| storage_topic(workers, &format!("{store}.topic")));
    let kafka = |workers| home_section(workers).1["bootstrapServers"].text().split([':', '.']).next();
    topics(old) == topics(new) && kafka(old) == kafka(new)
}

fn check_connectors(here: &RuleContext, out: &mut Findings) {
    let clusters = here.resource.at("spec.clusters").items();
    let by_alias = |field: &str| clusters.iter().find(|cluster| cluster["alias"] == here.value[field]);
    let source = here.value.get("source").or(by_alias("sourceCluster"));
    let target = here.resource.at("spec").get("target").or(by_alias("targetCluster"));
    for (connector, key, default) in CONNECTOR_TOPICS {
        if here.value[connector].is_null() {
            continue;
        }
        let config = &here.value[connector]["config"];
        let is_on_source = key == OFFSET_SYNCS && config["offset-syncs.topic.location"] != "target";
        let Some(side) = (if is_on_source { source } else { target }) else { continue };
        let servers = side["bootstrapServers"].text();
        let Some(kafka) = kafka_at(servers, &here.resource.id, here.context.after) else { continue };
        let Some(brokers) = brokers_of(here.context, kafka) else { continue };
        let Some(factor) = Factor::of(config, key, default) else { continue };
        if factor.replicas > brokers as i64 {
            let problem = format!(
                "The {connector} cannot create its topics, because {} has {} and {}",
                kafka.id,
                count(brokers, "broker"),
                factor.describe()
            );
            let hint = format!("Set it to -1 for the brokers' default, or to at most {brokers}.");
            out.add(here.found(here.path.key(connector).key("config").key(key), problem).hint(hint));
        }
    }
}

fn check_scale_down(context: &Context, cluster: &Cluster, out: &mut Findings) {
    let Some(kafka) = cluster.kafka else { return };
    let Some(group) = cluster.all_groups().find(|group| !group.retiring_brokers().is_empty()) else { return };
    let Some(brokers) = brokers_of(context, kafka) else { return };
    let running = cluster.running_brokers().len();
    if brokers >= running {
        return;
    }
    if let Some(reason) = context.facts.why_unlisted(&WORKERS) {
        out.skip(WORKER_TOPICS_NEED_BROKERS.name, reason);
    }
    let mut stranded = Vec::new();
    for workers in WORKERS.into_iter().flat_map(|kind| context.after.of_kind(kind)) {
        if home_kafka(context, workers).is_none_or(|home| home.id != kafka.id) {
            continue;
        }
        // A factor above the brokers that run was never used for a topic.
        let factors = stores_above(context, workers, kafka, brokers);
        if let Some(factor) = factors.iter().find(|factor| factor.replicas <= running as i64) {
            stranded.push(format!("{} ({})", workers.id, factor.describe()));
        }
    }
    if stranded.is_empty() {
        return;
    }
    let message = format!(
        "The brokers that leave cannot be emptied, because the topics of {} do not fit on {}.",
        some_of(&stranded, 3),
        count(brokers, "broker")
    );
    let finding =
        WORKER_TOPICS_NEED_BROKERS.at(group.resource(), cause(group), message).severity(Severity::Warning);
    out.add(finding.hint(WORKER_TOPICS_NEED_BROKERS.next).subjects(stranded));
}

#[cfg(test)]
mod tests {
    use crate::checks::tests::judged;

    const TWO_BROKERS: &str = "KafkaNodePool/brokers: {replicas: 2}";
    const EXITS: &str = "error worker-topics-above-brokers";

    #[test]
    fn every_spelling_of_the_address_finds_the_kafka() {
        for (servers, is_found) in [
            ("c-kafka-bootstrap:9092", true),
            ("c-kafka-bootstrap.n:9092", true),
            ("PLAINTEXT://C-kafka-bootstrap.n.svc.cluster.local.:9092", true),
            ("other:9092, c-kafka-brokers.n.svc:9092", true),
            ("c-brokers-0.c-kafka-brokers.n.svc:9092", true),
            ("c-kafka-plain-bootstrap:9092", true),
            ("c-kafka-bootstrap.elsewhere.svc:9092", false),
            ("c-kafka-bootstrap.n.example.org:9092", false),
            ("cc-kafka-bootstrap:9092", false),
        ] {
            let connect = format!("KafkaConnect/w: {{bootstrapServers: '{servers}'}}");
            assert_eq!(judged("0.51", TWO_BROKERS, &connect, &[]).contains(EXITS), is_found, "{servers}");
        }
    }

    #[test]
    fn only_a_topic_that_the_workers_create_counts() {
        let connect = |offsets: &str| {
            format!(
                "KafkaConnect/w: {{bootstrapServers: 'c-kafka-bootstrap:9092', config: {{
                    config.storage.replication.factor: -1, status.storage.replication.factor: 2,
                    offset.storage.replication.factor: {offsets}}}}}"
            )
        };
        let with_topic = format!("{TWO_BROKERS}\nKafkaTopic/connect-cluster-offsets: {{replicas: 2}}");
        for (old, offsets, exits) in [
            (TWO_BROKERS, "3", true),
            (TWO_BROKERS, "'2'", false),
            (TWO_BROKERS, "'${N}'", false),
            (&with_topic, "3", false),
            ("", "3", false),
        ] {
            assert_eq!(judged("0.51", old, &connect(offsets), &[]).contains(EXITS), exits, "{old} {offsets}");
        }
    }

    #[test]
    fn both_layouts_of_a_mirror_are_read() {
        let here = "{alias: b, bootstrapServers: 'c-kafka-bootstrap:9092'}";
        let there = "{alias: a, bootstrapServers: 'far:9092'}";
        let old = format!(
            "KafkaMirrorMaker2/m: {{connectCluster: b, clusters: [{there}, {here}],
                mirrors: [{{sourceCluster: a, targetCluster: b, checkpointConnector: {{}}}}]}}"
        );
        let new = |connector: &str| {
            format!("KafkaMirrorMaker2/m: {{target: {here}, mirrors: [{{source: {there}, {connector}}}]}}")
        };
        for (mirror, connector_fails) in [
            (old, true),
            (new("checkpointConnector: {}"), true),
            (new("sourceConnector: {}"), false),
            (new("sourceConnector: {config: {offset-syncs.topic.location: target}}"), true),
        ] {
            let found = judged("0.51", TWO_BROKERS, &mirror, &[]);
            assert!(found.contains(EXITS), "{mirror}");
            assert_eq!(found.contains("warning mirror-topics-above-brokers"), connector_fails, "{mirror}");
        }
    }

    #[test]
    fn a_scale_down_must_leave_room_for_the_topics() {
        let old = "KafkaNodePool/brokers: {replicas: 4}\nKafkaConnect/w: {bootstrapServers: 'c-kafka-bootstrap:9092'}";
        for (replicas, is_short) in [(2, true), (3, false)] {
            let found = judged("0.51", old, &format!("KafkaNodePool/brokers: {{replicas: {replicas}}}"), &[]);
            assert_eq!(found.contains("warning worker-topics-need-brokers"), is_short, "{found}");
            assert!(!found.contains(EXITS), "{found}");
        }
    }
}
