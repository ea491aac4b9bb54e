//! Kafka's broker and topic settings: the values that each takes, and whether a change needs a restart.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::kafka_versions::kafka_versions_of;
use super::rows;
use crate::base::words::alternatives;
use crate::model::Releases;
use crate::model::kafka_version::{KafkaVersion, Series};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Level {
    Broker,
    Topic,
}

#[derive(Debug)]
pub struct Setting {
    value_type: &'static str,
    least: Option<f64>,
    most: Option<f64>,
    allowed: Option<&'static str>,
    flags: &'static str,
    pub is_read_only: bool,
    versions: RangeInclusive<KafkaVersion>,
}

const SETTINGS: &str = include_str!("data/kafka-config.tsv");

const OLDEST_TABLED: KafkaVersion = KafkaVersion(3, 9, 0);
const STILL_CURRENT: KafkaVersion = KafkaVersion(u32::MAX, 0, 0);

type Table = BTreeMap<&'static str, Vec<Setting>>;

fn read(scope: &str, text: &'static str) -> Table {
    let mut table = Table::new();
    for [own, key, value_type, least, most, allowed, mode, flags, first, last] in rows(text) {
        if own == scope
            && let Some((first, last)) =
                KafkaVersion::parse(first).zip(KafkaVersion::parse(last).or(Some(STILL_CURRENT)))
        {
            table.entry(key).or_default().push(Setting {
                value_type,
                least: least.parse().ok(),
                most: most.parse().ok(),
                allowed: Some(allowed).filter(|allowed| *allowed != "-"),
                flags,
                is_read_only: mode == "read-only",
                // A patch release that is not in the table is like the one before it.
                versions: first..=KafkaVersion(last.0, last.1, u32::MAX),
            });
        }
    }
    table
}

impl Level {
    fn table(self) -> &'static Table {
        static BROKER: LazyLock<Table> = LazyLock::new(|| read("broker", SETTINGS));
        static TOPIC: LazyLock<Table> = LazyLock::new(|| read("topic", SETTINGS));
        if self == Self::Broker { &BROKER } else { &TOPIC }
    }

    pub fn keys(self) -> impl Iterator<Item = &'static str> {
        self.table().keys().copied()
    }

    /// The setting as each version has had it.
    pub fn variants(self, key: &str) -> &'static [Setting] {
        self.table().get(key).map_or(&[], Vec::as_slice)
    }

    pub fn setting(self, key: &str, version: KafkaVersion) -> Option<&'static Setting> {
        let nearest = version.max(OLDEST_TABLED);
        self.variants(key).iter().rfind(|setting| setting.versions.contains(&nearest))
    }
}

/// Whether the table's facts are this version's own. Kafka 3.8 was seen to agree with 3.9, and the
/// table is brought up to date with each Strimzi release.
pub fn is_tabled(version: KafkaVersion) -> bool {
    static NEWEST: LazyLock<Option<KafkaVersion>> =
        LazyLock::new(|| kafka_versions_of(Releases::ALL).pop_last());
    version.series() >= Series(3, 8) && NEWEST.is_some_and(|newest| version.series() <= newest.series())
}

/// What is wrong with a value. The text completes "it must be ...".
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ValueError {
    Type(&'static str),
    Range(String),
    Choice(String),
}

impl Setting {
    pub fn is_list(&self) -> bool {
        self.value_type == "list"
    }

    /// The operator reads a broker's values more strictly than Kafka reads a topic's.
    pub fn value_error(&self, text: &str, level: Level) -> Option<ValueError> {
        let text = if level == Level::Topic { text.trim() } else { text };
        let whole = |most: i64| text.parse::<i64>().ok().filter(|number| (-most - 1..=most).contains(number));
        let (number, wanted) = match self.value_type {
            "boolean" => {
                let is =
                    |word: &str| text == word || (level == Level::Topic && text.eq_ignore_ascii_case(word));
                return (!is("true") && !is("false")).then_some(ValueError::Type("true or false"));
            }
            "short" => (
                whole(i16::MAX.into()).map(|number| number as f64),
                "a whole number up to 32767, with no unit",
            ),
            "int" => (
                whole(i32::MAX.into()).map(|number| number as f64),
                "a whole number up to 2147483647, with no unit",
            ),
            "long" => (whole(i64::MAX).map(|number| number as f64), "a whole number, with no unit"),
            "double" => {
                (text.trim().trim_end_matches(['d', 'D', 'f', 'F']).parse().ok(), "a number such as 0.5")
            }
            "list" if level == Level::Topic && text.is_empty() => return None,
            "list" => return text.split(',').find_map(|item| self.choice_error(item.trim())),
            _ => return self.choice_error(text),
        };
        let Some(number) = number else { return Some(ValueError::Type(wanted)) };
        Some(ValueError::Range(match (self.least, self.most) {
            (Some(least), _) if number < least => format!("at least {least}"),
            (_, Some(most)) if number > most => format!("at most {most}"),
            _ if number == 0.0 && self.flags.contains("not-0") => "other than 0".to_owned(),
            _ => return None,
        }))
    }

    fn choice_error(&self, text: &str) -> Option<ValueError> {
        if text.is_empty() && self.flags.contains("not-empty") {
            return Some(ValueError::Choice("filled in".to_owned()));
        }
        let is_same = |allowed: &str| {
            allowed == text || (self.flags.contains("any-case") && allowed.eq_ignore_ascii_case(text))
        };
        let allowed = self.allowed.filter(|allowed| !allowed.split(',').any(is_same))?;
        Some(ValueError::Choice(alternatives(&Vec::from_iter(allowed.split(',')))))
    }
}

/// The settings that a KRaft controller reads, apart from whole families, which follow.
#[rustfmt::skip]
const CONTROLLER_KEYS: &[&str] = &["alter.config.policy.class.name", "auto.create.topics.enable",
    "background.threads", "broker.heartbeat.interval.ms", "broker.session.timeout.ms",
    "connection.failed.authentication.delay.ms", "connections.max.idle.ms", "connections.max.reauth.ms",
    "create.topic.policy.class.name", "default.replication.factor", "delete.topic.enable",
    "early.start.listeners", "metric.reporters", "min.insync.replicas", "num.io.threads",
    "num.network.threads", "num.partitions", "offsets.topic.replication.factor", "principal.builder.class",
    "queued.max.requests", "replica.selector.class", "reserved.broker.max.id", "server.max.startup.time.ms",
    "transaction.state.log.min.isr", "transaction.state.log.replication.factor",
    "unclean.leader.election.enable"];
#[rustfmt::skip]
const CONTROLLER_FAMILIES: &[&str] = &["controlled.shutdown.", "controller.", "kafka.metrics.",
    "leader.imbalance.", "max.connection", "metadata.", "metrics.", "sasl.", "socket.", "ssl."];

pub fn concerns_controllers(key: &str) -> bool {
    CONTROLLER_KEYS.contains(&key) || CONTROLLER_FAMILIES.iter().any(|family| key.starts_with(family))
}

pub fn concerns_brokers(key: &str) -> bool {
    !key.starts_with("controller.quorum.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_for_a_new_kafka_version_counts_and_hides_no_other() {
        let text = format!("{SETTINGS}topic\tnew.key\tlong\t-\t-\t-\t-\t-\t4.4.0\t-\n").leak();
        let table = read("topic", text);
        let has = |key: &str, version| table[key].iter().any(|setting| setting.versions.contains(&version));
        assert!(has("new.key", KafkaVersion(4, 4, 0)) && has("retention.ms", KafkaVersion(4, 4, 0)));
        assert!(!has("new.key", KafkaVersion(4, 3, 1)));
    }
}
