//! Edits that the operator accepts, and that delete records or make their loss more likely.

use serde_json::Value;

use super::topics::topic_value;
use crate::base::json::Json;
use crate::base::words::{count, readable_bytes, readable_duration};
use crate::catalog::kafka_limits::{fallbacks, number_in_force};
use crate::checks::codes;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Places, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::kafka_version::KafkaVersion;
use crate::model::{Kind, Resource};

const CONFIGURED: Places = &[(&[Kind::Topic], "spec"), (&[Kind::Kafka], "spec.kafka")];

/// Retention that falls by this factor or more is cut sharply. Halving it is everyday tuning.
const SHARP_CUT: i64 = 5;

pub static RULES: &[&Rule] =
    &[&RETENTION_CUT, &COMPACTION_ADDED, &MINIMUM_ISR_LOWERED, &UNCLEAN_ELECTION, &FEWER_REPLICAS];

/// A setting's name on a topic, and on the brokers from which a topic inherits it.
struct Key {
    topic: &'static str,
    broker: &'static str,
}

const TIME: Key = Key { topic: "retention.ms", broker: "log.retention.ms" };
const SIZE: Key = Key { topic: "retention.bytes", broker: "log.retention.bytes" };
const POLICY: Key = Key { topic: "cleanup.policy", broker: "log.cleanup.policy" };
const MINIMUM_ISR: Key = Key { topic: "min.insync.replicas", broker: "min.insync.replicas" };
const UNCLEAN: Key =
    Key { topic: "unclean.leader.election.enable", broker: "unclean.leader.election.enable" };

/// What applies to one topic or, with no `topic` config, to each that sets nothing itself.
struct Settings {
    topic: Value,
    brokers: Value,
    version: KafkaVersion,
}

impl Settings {
    /// Before and after the edit. None unless it changes the resource's own config.
    fn around_edit(here: &RuleContext) -> Option<[Self; 2]> {
        if !here.resource.is_managed() {
            return None;
        }
        let old = here.earlier()?;
        let old_config = here.field_path().find(&old.body);
        if old_config == here.field() {
            return None;
        }
        let version = *here.versions.kafka_versions.last()?;
        let of =
            |topic: &Value, brokers: &Value| Self { topic: topic.clone(), brokers: brokers.clone(), version };
        if here.resource.id.kind == Kind::Kafka {
            return Some([of(&Value::Null, old_config), of(&Value::Null, here.field())]);
        }
        let old_kafka = old.kafka_id().and_then(|id| here.context.before.get(&id));
        Some([of(old_config, broker_config(old_kafka)), of(here.field(), broker_config(here.kafka()))])
    }

    fn number(&self, key: &Key) -> Option<i64> {
        match &self.topic[key.topic] {
            Value::Null => number_in_force(&self.brokers, key.broker, self.version),
            own => own.number(),
        }
    }

    fn text(&self, key: &Key) -> Option<String> {
        let value = topic_value(&self.topic[key.topic]).or_else(|| topic_value(&self.brokers[key.broker]));
        value.map(|text| text.trim().to_lowercase())
    }

    fn compacts(&self) -> bool {
        self.text(&POLICY).is_some_and(|policy| {
            policy.split(',').any(|word| word.trim_matches([' ', '[', ']', '"']) == "compact")
        })
    }

    fn deletes(&self) -> bool {
        self.text(&POLICY).is_none_or(|policy| policy.contains("delete"))
    }

    fn elects_uncleanly(&self) -> bool {
        self.text(&UNCLEAN).is_some_and(|text| text == "true")
    }
}

fn broker_config(kafka: Option<&Resource>) -> &Value {
    kafka.map_or(&Value::Null, |kafka| kafka.at("spec.kafka.config"))
}

/// Reports a change of `key`, unless a topic merely inherits it: the Kafka has that finding.
fn report(here: &RuleContext, key: &Key, [old, new]: &[Settings; 2], problem: &str, out: &mut Findings) {
    let (name, reach) = if here.resource.id.kind == Kind::Kafka {
        let written = fallbacks(key.broker).iter().map(|(name, _)| *name);
        let written = [key.broker].into_iter().chain(written).find(|name| !new.brokers[name].is_null());
        (written.unwrap_or(key.broker), " This holds for every topic that does not set its own.")
    } else if old.topic[key.topic] == new.topic[key.topic] {
        return;
    } else if here.kafka().is_none() && (old.topic[key.topic].is_null() || new.topic[key.topic].is_null()) {
        (key.topic, " Its Kafka was not read, so this assumes that the brokers have the default.")
    } else {
        (key.topic, "")
    };
    out.add(here.found(here.field_path().key(name), format!("{problem}.{reach}")).subjects([key.topic]));
}

pub static RETENTION_CUT: Rule = Rule {
    name: "retention-cut",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    problem: "Retention falls to a fifth or less, so Kafka deletes the older records",
    next: "Check the number and its unit, and that every consumer has read those records.",
    check: Check::Section { places: CONFIGURED, field: "config", when: &[], run: retention_cut },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "KafkaTopic/t: {config: {retention.ms: 2592000000}}",
        trips: "KafkaTopic/t: {config: {retention.ms: 259200}}",
        spares: "KafkaTopic/t: {config: {retention.ms: 604800000}}",
    }),
    ..Rule::DEFAULT
};

fn retention_cut(here: &RuleContext, out: &mut Findings) {
    let Some(settings) = Settings::around_edit(here) else { return };
    let [old, new] = &settings;
    if !new.deletes() {
        return;
    }
    if !old.deletes() {
        // Where compaction ends altogether, `compaction-removed` says so.
        if new.compacts()
            && let Some(time) = new.number(&TIME).filter(|time| *time >= 0)
        {
            let age = readable_duration(time as f64);
            let problem = format!("Kafka now deletes even the latest value of a key once it is {age} old");
            report(here, &POLICY, &settings, &problem, out);
        }
        return;
    }
    let readable: [fn(f64) -> String; 2] = [readable_duration, readable_bytes];
    for (key, readable) in [TIME, SIZE].iter().zip(readable) {
        let Some((was, is)) = old.number(key).zip(new.number(key)).filter(|(_, is)| *is >= 0) else {
            continue;
        };
        // A first cap on the size is housekeeping, and how much the topic holds is not known.
        let is_sharp = if was < 0 { key.topic == TIME.topic } else { is < was && is <= was / SHARP_CUT };
        if is_sharp {
            let from = if was < 0 { "no limit".to_owned() } else { readable(was as f64) };
            let problem = format!(
                "Retention falls from {from} to {}, so Kafka deletes the older records for good",
                readable(is as f64)
            );
            report(here, key, &settings, &problem, out);
        }
    }
}

pub static COMPACTION_ADDED: Rule = Rule {
    name: "compaction-added",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    problem: "Compaction begins, so Kafka deletes all but the latest record of each key, and refuses \
              records without a key",
    next: "Go ahead only if every record has a key, and no consumer needs the earlier values.",
    check: Check::Section { places: CONFIGURED, field: "config", when: &[], run: compaction_added },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "KafkaTopic/t: {partitions: 1}",
        trips: "KafkaTopic/t: {config: {cleanup.policy: 'compact,delete'}}",
        spares: "KafkaTopic/t: {config: {cleanup.policy: delete}}",
    }),
    ..Rule::DEFAULT
};

fn compaction_added(here: &RuleContext, out: &mut Findings) {
    if let Some(settings) = Settings::around_edit(here).filter(|[old, new]| !old.compacts() && new.compacts())
    {
        report(here, &POLICY, &settings, here.rule.problem, out);
    }
}

pub static MINIMUM_ISR_LOWERED: Rule = Rule {
    name: "min-isr-lowered",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    problem: "The minimum ISR falls, so an acknowledged write has fewer copies",
    next: "If this is to get through an outage, raise it again afterwards.",
    check: Check::Section { places: CONFIGURED, field: "config", when: &[], run: minimum_isr_lowered },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "KafkaTopic/t: {replicas: 3}",
        trips: "KafkaTopic/t: {config: {min.insync.replicas: 1}}",
        spares: "KafkaTopic/t: {config: {min.insync.replicas: 2}}",
    }),
    ..Rule::DEFAULT
};

fn minimum_isr_lowered(here: &RuleContext, out: &mut Findings) {
    let Some(settings) = Settings::around_edit(here) else { return };
    let [old, new] = &settings;
    if let Some((was, is)) = old.number(&MINIMUM_ISR).zip(new.number(&MINIMUM_ISR))
        && (1..was).contains(&is)
    {
        let problem = format!(
            "The minimum ISR falls from {was} to {is}, so losing {} can lose acknowledged writes",
            count(is as usize, "broker")
        );
        report(here, &MINIMUM_ISR, &settings, &problem, out);
    }
}

pub static UNCLEAN_ELECTION: Rule = Rule {
    name: "unclean-election-enabled",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    problem: "A replica that is behind may now become the leader, which loses the acknowledged writes that \
              it lacks",
    next: "If this is to get through an outage, switch it off again afterwards.",
    check: Check::Section { places: CONFIGURED, field: "config", when: &[], run: unclean_election },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "",
        trips: "Kafka/c: {kafka: {config: {unclean.leader.election.enable: true}}}",
        spares: "Kafka/c: {kafka: {config: {unclean.leader.election.enable: false}}}",
    }),
    ..Rule::DEFAULT
};

fn unclean_election(here: &RuleContext, out: &mut Findings) {
    let Some(settings) = Settings::around_edit(here) else { return };
    let [old, new] = &settings;
    if !old.elects_uncleanly() && new.elects_uncleanly() {
        report(here, &UNCLEAN, &settings, here.rule.problem, out);
    }
}

pub static FEWER_REPLICAS: Rule = Rule {
    name: "fewer-replicas",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    problem: "A topic, or each new topic, gets fewer replicas",
    next: "Keep the count, unless the data can be made again.",
    check: Check::Section { places: CONFIGURED, field: "", when: &[], run: fewer_replicas },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "Kafka/c: {cruiseControl: {}}\nKafkaTopic/t: {replicas: 3}",
        trips: "KafkaTopic/t: {replicas: 2}",
        spares: "KafkaTopic/t: {partitions: 3}",
    }),
    ..Rule::DEFAULT
};

fn fewer_replicas(here: &RuleContext, out: &mut Findings) {
    if !here.resource.is_managed() {
        return;
    }
    let Some(old) = here.earlier() else { return };
    let (path, holder) = if here.resource.id.kind == Kind::Kafka {
        (here.path_to("config").key("default.replication.factor"), "Each new topic that sets no count")
    } else if here.kafka().is_some_and(|kafka| kafka.at("spec.cruiseControl").is_null()) {
        // The operator refuses the change, and `topic-replicas-change` says so.
        return;
    } else {
        (here.path_to("replicas"), "The topic")
    };
    if let Some((was, is)) = path.find(&old.body).number().zip(path.find(&here.resource.body).number())
        && (1..was).contains(&is)
    {
        let problem = format!(
            "{holder} has {} instead of {was}, so losing {} can lose data",
            count(is as usize, "replica"),
            count(is as usize, "disk")
        );
        out.add(here.found(path, problem));
    }
}

#[cfg(test)]
mod tests {
    use crate::checks::tests::assert_edits;

    const CUT: &str = "warning retention-cut";

    #[test]
    fn retention_counts_what_is_inherited_and_what_the_policy_applies() {
        let topic = |config: &str| format!("KafkaTopic/t: {{config: {{{config}}}}}");
        for (old, new, expected) in [
            ("retention.ms: -1", "retention.ms: 604800000", CUT),
            ("retention.ms: -1", "retention.ms: null", CUT),
            ("segment.ms: 1000", "retention.ms: '3600000'", CUT),
            ("segment.ms: 1000", "retention.ms: 259200000", ""),
            ("retention.ms: 1000", "retention.ms: -1", ""),
            ("retention.ms: 0", "segment.ms: 1000", ""),
            ("segment.ms: 1000", "retention.bytes: 1000000", ""),
            ("retention.bytes: 9000000", "retention.bytes: 1000000", CUT),
            ("cleanup.policy: compact", "retention.ms: 1000", ""),
            ("cleanup.policy: compact", "cleanup.policy: 'compact,delete'", CUT),
        ] {
            assert_edits("1.2", &[(&topic(old), &topic(new), expected)]);
        }
    }

    #[test]
    fn the_brokers_retention_is_compared_across_its_units() {
        let month = "Kafka/c: {kafka: {config: {log.retention.hours: 720}}}";
        assert_edits(
            "1.2",
            &[
                (month, "Kafka/c: {kafka: {config: {log.retention.ms: 259200}}}", CUT),
                (month, "Kafka/c: {kafka: {config: {log.retention.minutes: 43200}}}", ""),
                ("", "Kafka/c: {kafka: {config: {log.retention.hours: 1}}}", CUT),
                ("", "KafkaTopic/new: {config: {retention.ms: 1000, cleanup.policy: 'compact,delete'}}", ""),
            ],
        );
    }
}
