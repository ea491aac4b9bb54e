//! Settings that the operator passes on, and that stop a broker from starting.

use super::sections;
use crate::base::json::{Json, scalar_text};
use crate::catalog::kafka_config::Level;
use crate::catalog::kafka_limits::{Ordering, number_in_force, orderings};
use crate::checks::finding::{Findings, WhenOld};
use crate::checks::rule::Test::Filled;
use crate::checks::rule::{Check, IT, Reaction, Rule};
use crate::checks::rule_context::RuleContext;
use crate::checks::{Severity, codes};
use crate::model::kafka_version::KafkaVersion;

/// Share and streams groups were previews with other limits before this version.
const GROUP_LIMITS_CONFIRMED: KafkaVersion = KafkaVersion(4, 3, 0);
const DEDUPE_BYTES_PER_THREAD: i64 = 1 << 20;

pub static RULES: &[&Rule] = &[&CONFIG_STOPS_BROKER];

pub static CONFIG_STOPS_BROKER: Rule = Rule {
    name: "config-stops-broker",
    code: &codes::CONFIG_INVALID,
    reaction: Reaction::Unconcerned,
    upstream: Some("KafkaConfig.validateValues"),
    problem: "Kafka checks these settings against each other when it starts, and then exits",
    next: "Kafka exits on this when it starts, and the operator does not check it. Correct the value.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "config",
        when: &[(IT, Filled)],
        run: check_together,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "",
        trips: "Kafka/c: {kafka: {config: {replica.fetch.wait.max.ms: 30001}}}",
        spares: "Kafka/c: {kafka: {config: {replica.fetch.wait.max.ms: 30000, queued.max.request.bytes: \
            -1}}}",
    }),
    ..Rule::DEFAULT
};

fn check_together(here: &RuleContext, out: &mut Findings) {
    let Some(version) = here.versions.kafka_versions.last().copied() else { return };
    let config = here.field();
    let number = |key: &str| {
        Level::Broker.setting(key, version)?;
        number_in_force(config, key, version)
    };
    let mut report = |keys: &[&str], is_certain: bool, problem: String| {
        if let Some(key) = keys.iter().find(|key| !config[key].is_null()) {
            // The operator accepts the value, so it is an error only for an edit of a cluster that runs.
            let severity = if is_certain && here.context.is_edit && here.earlier().is_some() {
                Severity::Error
            } else {
                Severity::Warning
            };
            let finding = here.found(here.field_path().key(key), problem);
            out.add(finding.severity(severity).when_old(WhenOld::Lower(Severity::Warning)));
        }
    };

    for Ordering { lower, upper, is_strict } in orderings() {
        let (Some(low), Some(high)) = (number(&lower), number(&upper)) else { continue };
        // A negative bound is no bound, and the queue takes 0 for that too.
        let is_unbounded = high < 0 || (high == 0 && upper == "queued.max.request.bytes");
        if !is_unbounded && (low > high || (is_strict && low == high)) {
            let is_preview = lower.starts_with("group.s") && version < GROUP_LIMITS_CONFIRMED;
            let relation = if is_strict { "below" } else { "at most" };
            report(
                &[&lower, &upper],
                !is_preview,
                format!("{lower} ({low}) must be {relation} {upper} ({high})"),
            );
        }
    }
    if number("log.retention.ms") == Some(0) {
        let keys = ["log.retention.ms", "log.retention.minutes", "log.retention.hours"];
        report(&keys, true, "The retention must be above 0, or -1 for no limit".to_owned());
    }
    for (key, least) in [("log.cleaner.threads", 1), ("log.roll.ms", 1), ("log.roll.jitter.ms", 0)] {
        if number(key).is_some_and(|value| value < least) {
            report(&[key], true, format!("{key} must be at least {least}"));
        }
    }
    for key in ["offsets.topic.compression.codec", "share.coordinator.state.topic.compression.codec"] {
        if number(key).is_some_and(|codec| !(0..=4).contains(&codec)) {
            report(&[key], true, format!("{key} must be the number of a codec, from 0 to 4"));
        }
    }
    let cleaner = ["log.cleaner.dedupe.buffer.size", "log.cleaner.threads"];
    if let [Some(bytes), Some(threads)] = cleaner.map(number)
        && bytes / threads.max(1) < DEDUPE_BYTES_PER_THREAD
    {
        report(&cleaner, true, format!("{} must give each cleaner thread 1 MiB", cleaner[0]));
    }
    let overrides = "max.connections.per.ip.overrides";
    if number("max.connections.per.ip") == Some(0)
        && scalar_text(&config[overrides]).is_none_or(|text| text.is_empty())
    {
        report(
            &["max.connections.per.ip"],
            true,
            format!("max.connections.per.ip can be 0 only with {overrides}"),
        );
    }
    if config["group.share.assignors"].text().contains(',') {
        let problem = "group.share.assignors must name exactly one assignor".to_owned();
        report(&["group.share.assignors"], version >= GROUP_LIMITS_CONFIRMED, problem);
    }
    let protocols = "group.coordinator.rebalance.protocols";
    if config[protocols]
        .as_str()
        .is_some_and(|list| !list.to_lowercase().contains("classic") && !list.contains("${"))
    {
        report(&[protocols], true, format!("{protocols} must include classic"));
    }
}
