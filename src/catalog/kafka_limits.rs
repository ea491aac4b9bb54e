//! Broker settings that depend on each other or on their present value. From Apache Kafka 4.3.1's
//! `KafkaConfig`, `GroupCoordinatorConfig`, `ShareGroupConfig` and `DynamicThreadPool`.

use std::sync::LazyLock;

use serde_json::Value;

use super::rows;
use crate::base::json::scalar_text;
use crate::model::kafka_version::KafkaVersion;

static DEFAULTS: LazyLock<Vec<[&str; 3]>> =
    LazyLock::new(|| rows(include_str!("data/kafka-defaults.tsv")).collect());

/// Kafka changes one of these live only to between half and double its present value.
pub const THREAD_COUNTS: &[&str] = &[
    "background.threads",
    "log.cleaner.threads",
    "num.io.threads",
    "num.network.threads",
    "num.recovery.threads.per.data.dir",
    "num.replica.fetchers",
    "remote.log.manager.copier.thread.pool.size",
    "remote.log.manager.expiration.thread.pool.size",
    "remote.log.manager.follower.thread.pool.size",
    "remote.log.reader.threads",
];

/// A broker does not start unless `lower` is at most `upper`, or below it if `is_strict`.
pub struct Ordering {
    pub lower: String,
    pub upper: String,
    pub is_strict: bool,
}

/// Each lies between the settings that have `min.` and `max.` before its name.
const BOUNDED_IN_EVERY_GROUP: [&str; 3] =
    ["heartbeat.interval.ms", "session.timeout.ms", "assignment.interval.ms"];
const BOUNDED_IN_SHARE_GROUPS: [&str; 3] =
    ["delivery.count.limit", "partition.max.record.locks", "record.lock.duration.ms"];

pub fn orderings() -> Vec<Ordering> {
    let at_most = |lower: &str, upper: &str| Ordering {
        lower: lower.to_owned(),
        upper: upper.to_owned(),
        is_strict: false,
    };
    let below = |lower: &str, upper: &str| Ordering { is_strict: true, ..at_most(lower, upper) };
    let mut all = vec![
        at_most("replica.fetch.wait.max.ms", "replica.socket.timeout.ms"),
        at_most("replica.fetch.wait.max.ms", "replica.lag.time.max.ms"),
        at_most("socket.request.max.bytes", "queued.max.request.bytes"),
        below("connection.failed.authentication.delay.ms", "connections.max.idle.ms"),
        at_most("group.share.max.size", "group.share.max.share.sessions"),
        at_most("group.streams.num.standby.replicas", "group.streams.max.standby.replicas"),
    ];
    for group in ["group.consumer", "group.share", "group.streams"] {
        let own = if group == "group.share" { &BOUNDED_IN_SHARE_GROUPS[..] } else { &[] };
        for name in BOUNDED_IN_EVERY_GROUP.iter().chain(own) {
            let key = format!("{group}.{name}");
            all.push(at_most(&format!("{group}.min.{name}"), &key));
            all.push(at_most(&key, &format!("{group}.max.{name}")));
        }
        all.push(below(&format!("{group}.heartbeat.interval.ms"), &format!("{group}.session.timeout.ms")));
    }
    all
}

/// The other settings that give a key its value while it is not set.
pub fn fallbacks(key: &str) -> &'static [(&'static str, i64)] {
    match key {
        "log.retention.ms" => &[("log.retention.minutes", 60_000), ("log.retention.hours", 3_600_000)],
        "log.roll.ms" => &[("log.roll.hours", 3_600_000)],
        "log.roll.jitter.ms" => &[("log.roll.jitter.hours", 3_600_000)],
        _ => &[],
    }
}

pub fn default_of(key: &str, version: KafkaVersion) -> Option<&'static str> {
    let mut latest = None;
    for [name, value, first] in DEFAULTS.iter() {
        if *name == key && KafkaVersion::parse(first).is_none_or(|first| first <= version) {
            latest = Some(*value);
        }
    }
    latest
}

/// A whole-number setting as a broker sees it: from `config`, from what stands in for it, or its default.
pub fn number_in_force(config: &Value, key: &str, version: KafkaVersion) -> Option<i64> {
    let names = || [(key, 1)].into_iter().chain(fallbacks(key).iter().copied());
    let in_unit = |text: &str, factor: i64| {
        let number: i64 = text.trim().parse().ok()?;
        // A negative number means "no limit" in every unit.
        Some(if number < 0 { number } else { number.saturating_mul(factor) })
    };
    if let Some((name, factor)) = names().find(|(name, _)| !config[name].is_null()) {
        return in_unit(&scalar_text(&config[name])?, factor);
    }
    names().find_map(|(name, factor)| in_unit(default_of(name, version)?, factor))
}

/// The values on the way from one thread count to another that Kafka takes live, the last one included.
pub fn thread_steps(from: i64, to: i64) -> Vec<i64> {
    let mut steps = Vec::new();
    let mut now = from;
    while now != to && now > 0 && to > 0 {
        now = to.clamp(now / 2, now.saturating_mul(2));
        steps.push(now);
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_count_moves_by_at_most_a_factor_of_two() {
        assert_eq!(thread_steps(8, 16), [16]);
        assert_eq!(thread_steps(1, 5), [2, 4, 5]);
        assert_eq!(thread_steps(3, 1), [1]);
        assert_eq!(thread_steps(32, 8), [16, 8]);
    }

    #[test]
    fn the_defaults_are_in_order() {
        let number = |key| number_in_force(&Value::Null, key, KafkaVersion(4, 3, 1));
        for ordering in &orderings() {
            if ordering.upper != "queued.max.request.bytes" {
                assert!(
                    number(&ordering.lower).unwrap() <= number(&ordering.upper).unwrap(),
                    "{}",
                    ordering.lower
                );
            }
        }
    }
}
