//! Topics. One that is marked as unmanaged is not looked at.

use std::borrow::Cow;

use serde_json::Value;

use super::config::{bad_value, for_kafka_versions};
use super::sections;
use crate::base::json::{Json, scalar_text};
use crate::base::words::nearest;
use crate::catalog::kafka_config::Level;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Rule};
use crate::checks::rule_context::{RuleContext, quoted};
use crate::checks::{Severity, codes};
use crate::model::kafka_version::KafkaVersion;
use crate::model::names::is_topic_name;
use crate::model::snapshot::Source;
use crate::model::stored::Stored;
use crate::model::{Kind, Release, Releases, Resource};

pub static RULES: &[&Rule] = &[
    &TOPIC_FEWER_PARTITIONS,
    &TOPIC_REPLICAS_CHANGE,
    &TOPIC_RENAMED,
    &TOPIC_MANAGED_TWICE,
    &TOPIC_NAME_ILLEGAL,
    &TOPIC_CONFIG_MAP_VALUE,
    &TOPIC_CONFIG_UNKNOWN,
    &TOPIC_CONFIG_VALUE,
    &TOPIC_THROTTLE_CONFIG,
    &TOPIC_NO_SPEC,
];

pub static TOPIC_FEWER_PARTITIONS: Rule = Rule {
    name: "topic-fewer-partitions",
    code: &codes::TOPIC_CHANGE_REFUSED,
    reaction: Fails,
    upstream: Some("BatchingTopicController.partitionChanges"),
    problem: "A topic cannot lose partitions",
    next: "Keep the count, or copy the data to a new topic.",
    check: Check::Section { places: sections::TOPIC, field: "partitions", when: &[], run: fewer_partitions },
    ..Rule::DEFAULT
};

fn fewer_partitions(here: &RuleContext, out: &mut Findings) {
    let Some(old) = here.earlier().filter(|old| old.is_managed()) else { return };
    if let Some((was, is)) =
        old.at("spec.partitions").as_i64().zip(here.field().as_i64()).filter(|(was, is)| is < was)
    {
        refuse_change(here, old, format!("A topic cannot go from {was} partitions to {is}"), out);
    }
}

pub static TOPIC_REPLICAS_CHANGE: Rule = Rule {
    name: "topic-replicas-change",
    code: &codes::TOPIC_CHANGE_REFUSED,
    reaction: Fails,
    upstream: Some("BatchingTopicController.checkReplicasChanges"),
    certain_from: Release(0, 39),
    problem: "The replicas change, but the Kafka has no Cruise Control",
    next: "Add spec.cruiseControl to the Kafka, or reassign the partitions by hand first.",
    check: Check::Section { places: sections::TOPIC, field: "replicas", when: &[], run: replicas_changed },
    ..Rule::DEFAULT
};

fn replicas_changed(here: &RuleContext, out: &mut Findings) {
    let Some(old) = here.earlier().filter(|old| old.is_managed()) else { return };
    let Some((was, is)) =
        old.at("spec.replicas").as_i64().zip(here.field().as_i64()).filter(|(was, is)| is != was)
    else {
        return;
    };
    let problem = format!("Going from {was} replicas to {is} takes Cruise Control");
    match here.kafka() {
        Some(kafka) if kafka.at("spec.cruiseControl").is_null() => {
            refuse_change(here, old, format!("{problem}, which {} does not have", kafka.id), out);
        }
        Some(_) => {}
        None => out.add(
            here.suspected(here.field_path(), format!("{problem}. If its Kafka has none, it cannot be done")),
        ),
    }
}

pub static TOPIC_RENAMED: Rule = Rule {
    name: "topic-renamed",
    code: &codes::TOPIC_CHANGE_REFUSED,
    reaction: Fails,
    upstream: Some("BatchingTopicController.validateUnchangedTopicName"),
    certain_from: Release(0, 39),
    problem: "A topic cannot be renamed",
    next: "Put the name back, and create another KafkaTopic for the new one.",
    check: Check::Section { places: sections::TOPIC, field: "topicName", when: &[], run: renamed },
    ..Rule::DEFAULT
};

fn renamed(here: &RuleContext, out: &mut Findings) {
    let earlier = here.earlier();
    let is = here.resource.topic_name();
    let old = earlier.unwrap_or(here.resource);
    let in_status =
        if here.context.facts.source != Source::Files { old.at("status.topicName").as_str() } else { None };
    let was = in_status.or(old.failure().is_none().then(|| old.topic_name())).unwrap_or(is);
    if was != is {
        let problem = format!("The topic {was} cannot be renamed to {is}");
        out.add(here.found(here.field_path(), problem).rests_on([was, is]));
    }
}

pub static TOPIC_MANAGED_TWICE: Rule = Rule {
    name: "topic-managed-twice",
    code: &codes::TOPIC_INVALID,
    reaction: Fails,
    upstream: Some("BatchingTopicController.validateSingleManagingResource"),
    certain_from: Release(0, 39),
    problem: "Two resources manage one topic",
    next: "Remove one, after annotating it with strimzi.io/managed=false so that the data stays.",
    check: Check::Section {
        places: sections::TOPIC,
        field: "topicName",
        when: &[(IT, Set)],
        run: managed_twice,
    },
    ..Rule::DEFAULT
};

/// Of two topics with one name, at least one has `topicName`.
fn managed_twice(here: &RuleContext, out: &mut Findings) {
    let topic = here.resource;
    let name = here.field().text();
    let Some(kafka) = topic.kafka_id() else { return };
    let is_rival = |other: &&Stored| *other.id() != topic.id && other.parse().is_managed();
    if let Some(other) = here.context.topics_named(&kafka, name).into_iter().find(is_rival) {
        let problem =
            format!("{} manages the topic {name} too, and only the older of the two may", other.id());
        out.add(here.found(here.field_path(), problem).subjects([other.id()]));
    }
}

pub static TOPIC_NAME_ILLEGAL: Rule = Rule {
    name: "topic-name-illegal",
    code: &codes::TOPIC_INVALID,
    reaction: Fails,
    upstream: Some("Topic.validate"),
    problem: "Kafka refuses the name",
    next: "Use up to 249 letters, digits, dots, _ and -.",
    check: Check::Section {
        places: sections::TOPIC,
        field: "topicName",
        when: &[(IT, Set)],
        run: illegal_name,
    },
    ..Rule::DEFAULT
};

fn illegal_name(here: &RuleContext, out: &mut Findings) {
    if here.field().as_str().is_some_and(|name| !is_topic_name(name)) {
        out.add(
            here.found(here.field_path(), format!("Kafka refuses the name {}", quoted("", here.field()))),
        );
    }
}

pub static TOPIC_CONFIG_MAP_VALUE: Rule = Rule {
    name: "topic-config-map-value",
    code: &codes::TOPIC_INVALID,
    reaction: Fails,
    upstream: Some("TopicOperatorUtil.configValueAsString"),
    certain_from: Release(0, 39),
    problem: "A value is a map, or empty",
    next: "Write the key on one line with its dots, and give it a value.",
    check: Check::Section { places: sections::TOPIC, field: "config", when: &[], run: nested_values },
    ..Rule::DEFAULT
};

fn nested_values(here: &RuleContext, out: &mut Findings) {
    for (key, value) in here.field().entries().filter(|(_, value)| value.is_object() || value.is_null()) {
        let path = here.field_path().key(key);
        let is_only_in_a_file = here.resource.origin.is_some() && here.resource.submitted.is_none();
        out.add(match value {
            Value::Null if is_only_in_a_file => here.suspected(
                path,
                format!(
                    "{key} has no value. Client-side apply drops the key, but create and server-side apply \
                     keep it"
                ),
            ),
            Value::Null => here.found(path, format!("{key} has no value")),
            _ => here.found(path, format!("{key} is a map")),
        });
    }
}

pub static TOPIC_CONFIG_UNKNOWN: Rule = Rule {
    name: "topic-config-unknown",
    code: &codes::TOPIC_INVALID,
    reaction: Fails,
    upstream: Some("LogConfig.validateNames"),
    problem: "Kafka has no topic setting of this name",
    next: "Remove it, or look up the topic setting's name.",
    check: Check::Section { places: sections::TOPIC, field: "config", when: &[], run: unknown_keys },
    ..Rule::DEFAULT
};

fn unknown_keys(here: &RuleContext, out: &mut Findings) {
    let versions = &here.versions.kafka_versions;
    let is_known = |key: &str, version: Option<&KafkaVersion>| {
        version.is_some_and(|version| Level::Topic.setting(key, *version).is_some())
    };
    for (key, value) in here.field().entries() {
        if value.is_object() || (is_known(key, versions.first()) && is_known(key, versions.last())) {
            continue;
        }
        let problem =
            |version| (!is_known(key, Some(&version))).then(|| format!("{key} is not a topic setting"));
        let Some(mut finding) = for_kafka_versions(here, key, problem) else { continue };
        // A standalone Topic Operator can manage any vendor's brokers, and those have keys of their own.
        if here.kafka().is_none() && finding.severity == Severity::Error {
            let problem = format!(
                "{key} is not a topic setting of Apache Kafka, though the topic's own Kafka is not known"
            );
            finding = here.suspected(finding.path, problem);
        }
        if let Some(meant) = meant(key) {
            finding = finding.hint(format!("Did you mean {meant}?"));
        }
        out.add(finding);
    }
}

pub static TOPIC_CONFIG_VALUE: Rule = Rule {
    name: "topic-config-value",
    code: &codes::TOPIC_INVALID,
    reaction: Fails,
    upstream: Some("LogConfig.validate"),
    problem: "Kafka refuses the value",
    next: "Correct the value.",
    check: Check::Section { places: sections::TOPIC, field: "config", when: &[], run: bad_values },
    ..Rule::DEFAULT
};

fn bad_values(here: &RuleContext, out: &mut Findings) {
    let values = here.field().entries().filter_map(|(key, value)| Some((key, topic_value(value)?)));
    out.list.extend(values.filter_map(|(key, text)| bad_value(here, Level::Topic, key, &text, |_| true)));
    let [least, most] = ["min.compaction.lag.ms", "max.compaction.lag.ms"];
    if here.field()[least].number().zip(here.field()[most].number()).is_some_and(|(least, most)| least > most)
    {
        out.add(here.found(here.field_path().key(least), format!("{least} is above {most}")));
    }
}

pub static TOPIC_THROTTLE_CONFIG: Rule = Rule {
    name: "topic-throttle-config",
    code: &codes::OPERATOR_WARNING,
    reaction: Warns,
    upstream: Some("BatchingTopicController.filterOutThrottlingConfig"),
    releases: Releases::since(Release(0, 44)),
    reasons: &["InvalidConfig"],
    problem: "A replication throttle can clash with Cruise Control's",
    next: "Remove the key.",
    check: Check::Section { places: sections::TOPIC, field: "config", when: &[], run: throttles },
    ..Rule::DEFAULT
};

fn throttles(here: &RuleContext, out: &mut Findings) {
    for (key, _) in here.field().entries().filter(|(key, _)| key.ends_with(".replication.throttled.replicas"))
    {
        out.add(here.found(here.field_path().key(key), here.rule.problem));
    }
}

pub static TOPIC_NO_SPEC: Rule = Rule {
    name: "topic-no-spec",
    code: &codes::SETTING_IGNORED,
    reaction: Ignores,
    upstream: Some("BatchingTopicController.addOrRemoveFinalizer"),
    releases: Releases::until(Release(0, 51)),
    certain_from: Release(0, 39),
    problem: "The topic has no spec",
    next: "Add one; spec: {} takes the brokers' defaults.",
    check: Check::Fields { places: &[(&[Kind::Topic], "")], fields: &["spec"], when: &[(IT, Unset)] },
    ..Rule::DEFAULT
};

/// The old value may itself be an edit that failed, and going back is then a repair.
fn refuse_change(here: &RuleContext, old: &Resource, problem: String, out: &mut Findings) {
    if !here.context.is_live() || old.failure().is_none() {
        out.add(here.found(here.field_path(), problem));
    } else if here.field == "partitions" {
        out.add(here.suspected(here.field_path(), format!("{problem}, unless it never had them")));
    }
}

/// The topic setting that a broker's setting, or a typo, stands for.
fn meant(key: &str) -> Option<&'static str> {
    match key.trim_start_matches("log.") {
        "retention.hours" | "retention.minutes" => Some("retention.ms"),
        "roll.ms" | "roll.hours" => Some("segment.ms"),
        "message.max.bytes" => Some("max.message.bytes"),
        "replication.factor" | "default.replication.factor" => Some("spec.replicas"),
        "num.partitions" | "partitions" => Some("spec.partitions"),
        short => nearest(short, Level::Topic.keys()).filter(|meant| *meant != key),
    }
}

/// The Topic Operator joins a list with commas.
pub fn topic_value(value: &Value) -> Option<Cow<'_, str>> {
    let joined =
        |items: &Vec<Value>| items.iter().filter_map(scalar_text).collect::<Vec<_>>().join(",").into();
    scalar_text(value).or_else(|| value.as_array().map(joined))
}
