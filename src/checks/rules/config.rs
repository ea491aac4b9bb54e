//! Config maps: the keys that the operator drops, and the values that it refuses.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;

use super::sections;
use crate::base::json::{Json, scalar_text};
use crate::catalog::forbidden::{
    BRIDGE_CLIENT_KEYS, BRIDGE_CONSUMER_KEYS, BRIDGE_KEYS, BRIDGE_TLS_KEYS, CONNECT_KEYS, CONNECTOR_KEYS,
    CRUISE_CONTROL_KEYS, MIRROR_KEYS, OwnedKeys, WORKER_IDENTITY, ZOOKEEPER_KEYS, drops_broker_key,
};
use crate::catalog::kafka_config::{Level, Setting, ValueError, is_tabled};
use crate::catalog::references::CLIENTS;
use crate::checks::codes;
use crate::checks::finding::{Finding, Findings};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Places, Rule};
use crate::checks::rule_context::{RuleContext, quoted};
use crate::model::kafka_version::KafkaVersion;
use crate::model::quantity::Quantity;
use crate::model::{Kind, Release, Releases};

const CLIENT_CONFIGS: Places = &[
    (&[Kind::Connect, Kind::Connector, Kind::Bridge], "spec"),
    (&[Kind::Bridge], "spec.consumer"),
    (&[Kind::Bridge], "spec.producer"),
    (&[Kind::Bridge], "spec.adminClient"),
    (&[Kind::MirrorMaker2], "spec.clusters[]"),
    (&[Kind::MirrorMaker2], "spec.target"),
    (&[Kind::MirrorMaker2], "spec.mirrors[].source"),
    (&[Kind::MirrorMaker2], "spec.mirrors[].sourceConnector"),
    (&[Kind::MirrorMaker2], "spec.mirrors[].checkpointConnector"),
    (&[Kind::MirrorMaker2], "spec.mirrors[].heartbeatConnector"),
];

pub static RULES: &[&Rule] = &[
    &CONFIG_FORBIDDEN,
    &CONFIG_TYPE,
    &CONFIG_RANGE,
    &CONFIG_ENUM,
    &CONFIG_ENUM_SLOPPY_LISTS,
    &CONFIG_NOT_SCALAR,
    &CONFIG_PROVIDER_RESERVED,
    &QUOTAS_BOTH_LIMITS,
    &QUOTAS_PLUGIN_CONFLICT,
    &LISTENER_CUSTOM_CONFIG_FORBIDDEN,
    &ZOOKEEPER_CONFIG_FORBIDDEN,
    &CRUISE_CONTROL_CONFIG_FORBIDDEN,
    &CRUISE_CONTROL_CONFIG_NOT_SCALAR,
    &CONNECT_CONFIG_FORBIDDEN,
    &CONNECTOR_CONFIG_FORBIDDEN,
    &MM2_CONFIG_FORBIDDEN,
    &BRIDGE_CONFIG_FORBIDDEN,
    &BRIDGE_CONFIG_FORBIDDEN_PRODUCER_CONFIG,
    &BRIDGE_CONFIG_FORBIDDEN_ADMIN_CLIENT_CONFIG,
    &BRIDGE_OWN_CONFIG_FORBIDDEN,
    &BRIDGE_OWN_CONFIG_FORBIDDEN_HTTP_TLS_CONFIG,
    &CLIENT_CUSTOM_AUTH_CONFIG,
    &CLIENT_CONFIG_NOT_SCALAR,
];

pub static CONFIG_FORBIDDEN: Rule = Rule {
    name: "config-forbidden",
    code: &codes::CONFIG_IGNORED,
    reaction: Ignores,
    upstream: Some("AbstractConfiguration.filterForbidden"),
    problem: "The config has a setting that Strimzi sets itself",
    next: "Remove it, and use the matching field of the spec.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "config",
        when: &[(IT, Filled)],
        run: |here, out| dropped_where(here, out, |key, release| drops_broker_key(here.value, key, release)),
    },
    ..Rule::DEFAULT
};

pub static CONFIG_TYPE: Rule = Rule {
    name: "config-type",
    code: &codes::CONFIG_INVALID,
    reaction: Fails,
    upstream: Some("ConfigModel.validate"),
    problem: "A value does not have the setting's type",
    next: "Correct the value.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "config",
        when: &[],
        run: |here, out| {
            bad_broker_values(here, |value_error| matches!(value_error, ValueError::Type(_)), out)
        },
    },
    ..Rule::DEFAULT
};

pub static CONFIG_RANGE: Rule = Rule {
    name: "config-range",
    code: &codes::CONFIG_INVALID,
    reaction: Fails,
    upstream: Some("ConfigModel.validate"),
    problem: "A number is outside the setting's range",
    next: "Correct the value.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "config",
        when: &[],
        run: |here, out| {
            bad_broker_values(here, |value_error| matches!(value_error, ValueError::Range(_)), out)
        },
    },
    ..Rule::DEFAULT
};

pub static CONFIG_ENUM: Rule = Rule {
    name: "config-enum",
    code: &codes::CONFIG_INVALID,
    reaction: Fails,
    upstream: Some("ConfigModel.validate"),
    problem: "A value is not among the setting's choices",
    next: "Correct the value, and mind its letter case.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "config",
        when: &[],
        run: |here, out| {
            bad_broker_values(here, |value_error| matches!(value_error, ValueError::Choice(_)), out)
        },
    },
    ..Rule::DEFAULT
};

fn bad_broker_values(here: &RuleContext, is_mine: fn(&ValueError) -> bool, out: &mut Findings) {
    out.list.extend(
        broker_settings(here).filter_map(|(key, text)| bad_value(here, Level::Broker, key, &text, is_mine)),
    );
}

pub static CONFIG_ENUM_SLOPPY_LISTS: Rule = Rule {
    name: "config-enum",
    code: &codes::CONFIG_INVALID,
    reaction: Fails,
    upstream: Some("ConfigModel.validate"),
    releases: Releases::since(Release(0, 51)),
    problem: "A list has an empty or repeated item",
    next: "Remove the item, or the whole key.",
    check: Check::Section { places: sections::BROKERS, field: "config", when: &[], run: sloppy_lists },
    ..Rule::DEFAULT
};

fn sloppy_lists(here: &RuleContext, out: &mut Findings) {
    for (key, text) in broker_settings(here) {
        let mut seen = HashSet::from([""]);
        let is_sloppy = !text.split(',').all(|item| seen.insert(item.trim()));
        let problem = |version| {
            let is_a_list = Level::Broker.setting(key, version).is_some_and(Setting::is_list);
            (is_sloppy && is_a_list).then(|| format!("{key} has an empty or repeated item"))
        };
        out.list.extend(for_kafka_versions(here, key, problem));
    }
}

pub static CONFIG_NOT_SCALAR: Rule = Rule {
    name: "config-not-scalar",
    code: &codes::CONFIG_INVALID,
    reaction: Fails,
    upstream: Some("OrderedProperties.addIterablePairs"),
    problem: "A value is a list, a map or empty",
    next: "Write one plain value. A list is one text with commas.",
    check: Check::Section { places: sections::BROKERS, field: "config", when: &[], run: nested_values },
    ..Rule::DEFAULT
};

pub static CONFIG_PROVIDER_RESERVED: Rule = Rule {
    name: "config-provider-reserved",
    code: &codes::CONFIG_INVALID,
    reaction: Fails,
    upstream: Some("KafkaBrokerConfigurationBuilder.getConfigProviderAliases"),
    releases: Releases::since(Release(0, 47)),
    problem: "A config provider has a name that the operator uses itself",
    next: "Choose another name.",
    check: Check::Section { places: sections::BROKERS, field: "config", when: &[], run: reserved_providers },
    ..Rule::DEFAULT
};

fn reserved_providers(here: &RuleContext, out: &mut Findings) {
    for name in here.field()["config.providers"].text().split(',') {
        let is_reserved = |release| match name {
            "strimzienv" | "strimzifile" | "strimzidir" => true,
            "strimzisecrets" => release >= Release(0, 49),
            _ => false,
        };
        let path = here.field_path().key("config.providers");
        let finding = || here.found(path, format!("The name {name} is the operator's own")).subjects([name]);
        out.list.extend(here.on_releases(is_reserved, finding));
    }
}

pub static QUOTAS_BOTH_LIMITS: Rule = Rule {
    name: "quotas-both-limits",
    code: &codes::SPEC_INVALID,
    reaction: Fails,
    upstream: Some("KafkaCluster.validateConfigurationOfQuotasPlugin"),
    releases: Releases::since(Release(0, 42)),
    problem: "The free space is limited both in bytes and as a ratio",
    next: "Keep one of the two.",
    check: Check::Fields {
        places: sections::BROKERS,
        fields: &["quotas.minAvailableRatioPerVolume"],
        when: &[("quotas.type", Is(&["strimzi"])), (IT, Set), ("quotas.minAvailableBytesPerVolume", Set)],
    },
    ..Rule::DEFAULT
};

pub static QUOTAS_PLUGIN_CONFLICT: Rule = Rule {
    name: "quotas-plugin-conflict",
    code: &codes::OPERATOR_WARNING,
    reaction: Warns,
    upstream: Some("KafkaCluster.validateConfigurationOfQuotasPlugin"),
    releases: Releases::since(Release(0, 42)),
    reasons: &["QuotasPluginConflict"],
    problem: "The quota plugin is set in both quotas and config, and the one in config is dropped",
    next: "Remove the key.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "quotas",
        when: &[(IT, Set)],
        run: second_quota_plugin,
    },
    ..Rule::DEFAULT
};

fn second_quota_plugin(here: &RuleContext, out: &mut Findings) {
    let path = here.path_to("config").key("client.quota.callback.class");
    if !path.find(&here.resource.body).is_null() {
        out.add(here.found(path, here.rule.problem));
    }
}

pub static LISTENER_CUSTOM_CONFIG_FORBIDDEN: Rule = Rule {
    name: "listener-custom-config-forbidden",
    code: &codes::CONFIG_IGNORED,
    reaction: Ignores,
    upstream: Some("KafkaBrokerConfigurationBuilder.configureAuthentication"),
    problem: "The key is one that the operator sets itself",
    next: "Remove it, and use the matching field of the spec.",
    check: Check::Section {
        places: sections::LISTENER,
        field: "authentication.listenerConfig",
        when: &[(IT, Filled)],
        run: |here, out| {
            dropped_where(here, out, |key, release| {
                key.starts_with(if release < Release(0, 46) { "ssl." } else { "ssl.keystore." })
            })
        },
    },
    ..Rule::DEFAULT
};

pub static ZOOKEEPER_CONFIG_FORBIDDEN: Rule = Rule {
    name: "zookeeper-config-forbidden",
    code: &codes::CONFIG_IGNORED,
    reaction: Ignores,
    upstream: Some("AbstractConfiguration.filterForbidden"),
    releases: Releases::until(Release(0, 45)),
    problem: "The key is one that the operator sets itself",
    next: "Remove it, and use the matching field of the spec.",
    check: Check::Section {
        places: sections::KAFKA_SPEC,
        field: "zookeeper.config",
        when: &[(IT, Filled)],
        run: |here, out| dropped(here, &ZOOKEEPER_KEYS, out),
    },
    ..Rule::DEFAULT
};

pub static CRUISE_CONTROL_CONFIG_FORBIDDEN: Rule = Rule {
    name: "cruise-control-config-forbidden",
    code: &codes::CONFIG_IGNORED,
    reaction: Ignores,
    upstream: Some("AbstractConfiguration.filterForbidden"),
    problem: "The key is one that the operator sets itself",
    next: "Remove it, and use the matching field of the spec.",
    check: Check::Section {
        places: sections::KAFKA_SPEC,
        field: "cruiseControl.config",
        when: &[(IT, Filled)],
        run: |here, out| dropped(here, &CRUISE_CONTROL_KEYS, out),
    },
    ..Rule::DEFAULT
};

pub static CRUISE_CONTROL_CONFIG_NOT_SCALAR: Rule = Rule {
    name: "cruise-control-config-not-scalar",
    code: &codes::CONFIG_INVALID,
    reaction: Fails,
    upstream: Some("OrderedProperties.addIterablePairs"),
    problem: "A value is a list, a map or empty",
    next: "Write one plain value. A list is one text with commas.",
    check: Check::Section {
        places: sections::KAFKA_SPEC,
        field: "cruiseControl.config",
        when: &[],
        run: nested_values,
    },
    ..Rule::DEFAULT
};

pub static CONNECT_CONFIG_FORBIDDEN: Rule = Rule {
    name: "connect-config-forbidden",
    code: &codes::CONFIG_IGNORED,
    reaction: Ignores,
    upstream: Some("AbstractConfiguration.filterForbidden"),
    problem: "The key is one that the operator sets itself",
    next: "Remove it, and use the matching field of the spec.",
    check: Check::Section {
        places: sections::CONNECT,
        field: "config",
        when: &[(IT, Filled)],
        run: |here, out| dropped_from_workers(here, &CONNECT_KEYS, out),
    },
    ..Rule::DEFAULT
};

fn dropped_from_workers(here: &RuleContext, owned: &OwnedKeys, out: &mut Findings) {
    let has_a_field =
        |key: &str| WORKER_IDENTITY.iter().any(|(own, field, _)| *own == key && !here.value[field].is_null());
    dropped_where(here, out, |key, release| owned.drops(key, release) || has_a_field(key));
}

pub static CONNECTOR_CONFIG_FORBIDDEN: Rule = Rule {
    name: "connector-config-forbidden",
    code: &codes::CONFIG_IGNORED,
    reaction: Ignores,
    upstream: Some("AbstractConfiguration.filterForbidden"),
    problem: "The key is one that the operator sets itself",
    next: "Remove it, and use the matching field of the spec.",
    check: Check::Section {
        places: sections::CONNECTOR,
        field: "config",
        when: &[(IT, Filled)],
        run: |here, out| dropped(here, &CONNECTOR_KEYS, out),
    },
    ..Rule::DEFAULT
};

pub static MM2_CONFIG_FORBIDDEN: Rule = Rule {
    name: "mm2-config-forbidden",
    code: &codes::CONFIG_IGNORED,
    reaction: Ignores,
    upstream: Some("AbstractConfiguration.filterForbidden"),
    problem: "The key is one that the operator sets itself",
    next: "Remove it, and use the matching field of the spec.",
    check: Check::Section {
        places: &[(&[Kind::MirrorMaker2], "spec.target"), (&[Kind::MirrorMaker2], "spec.clusters[]")],
        field: "config",
        when: &[(IT, Filled)],
        run: dropped_from_mirror_workers,
    },
    ..Rule::DEFAULT
};

fn dropped_from_mirror_workers(here: &RuleContext, out: &mut Findings) {
    if here.path.last_key() == "target" || here.value["alias"] == *here.resource.at("spec.connectCluster") {
        let already = out.list.len();
        dropped_from_workers(here, &MIRROR_KEYS, out);
        for finding in &mut out.list[already..] {
            finding.message += " The key still reaches the connectors.";
        }
    }
}

pub static BRIDGE_CONFIG_FORBIDDEN: Rule = Rule {
    name: "bridge-config-forbidden",
    code: &codes::CONFIG_IGNORED,
    reaction: Ignores,
    upstream: Some("AbstractConfiguration.filterForbidden"),
    problem: "The key is one that the operator sets itself",
    next: "Remove it, and use the matching field of the spec.",
    check: Check::Section {
        places: sections::BRIDGE,
        field: "consumer.config",
        when: &[(IT, Filled)],
        run: |here, out| dropped(here, &BRIDGE_CONSUMER_KEYS, out),
    },
    ..Rule::DEFAULT
};

pub static BRIDGE_CONFIG_FORBIDDEN_PRODUCER_CONFIG: Rule = Rule {
    name: "bridge-config-forbidden",
    code: &codes::CONFIG_IGNORED,
    reaction: Ignores,
    upstream: Some("AbstractConfiguration.filterForbidden"),
    problem: "The key is one that the operator sets itself",
    next: "Remove it, and use the matching field of the spec.",
    check: Check::Section {
        places: sections::BRIDGE,
        field: "producer.config",
        when: &[(IT, Filled)],
        run: |here, out| dropped(here, &BRIDGE_CLIENT_KEYS, out),
    },
    ..Rule::DEFAULT
};

pub static BRIDGE_CONFIG_FORBIDDEN_ADMIN_CLIENT_CONFIG: Rule = Rule {
    name: "bridge-config-forbidden",
    code: &codes::CONFIG_IGNORED,
    reaction: Ignores,
    upstream: Some("AbstractConfiguration.filterForbidden"),
    problem: "The key is one that the operator sets itself",
    next: "Remove it, and use the matching field of the spec.",
    check: Check::Section {
        places: sections::BRIDGE,
        field: "adminClient.config",
        when: &[(IT, Filled)],
        run: |here, out| dropped(here, &BRIDGE_CLIENT_KEYS, out),
    },
    ..Rule::DEFAULT
};

pub static BRIDGE_OWN_CONFIG_FORBIDDEN: Rule = Rule {
    name: "bridge-own-config-forbidden",
    code: &codes::CONFIG_IGNORED,
    reaction: Ignores,
    upstream: Some("AbstractConfiguration.filterForbidden"),
    releases: Releases::since(Release(1, 0)),
    problem: "The key is one that the operator sets itself",
    next: "Remove it, and use the matching field of the spec.",
    check: Check::Section {
        places: sections::BRIDGE,
        field: "config",
        when: &[(IT, Filled)],
        run: |here, out| dropped(here, &BRIDGE_KEYS, out),
    },
    ..Rule::DEFAULT
};

pub static BRIDGE_OWN_CONFIG_FORBIDDEN_HTTP_TLS_CONFIG: Rule = Rule {
    name: "bridge-own-config-forbidden",
    code: &codes::CONFIG_IGNORED,
    reaction: Ignores,
    upstream: Some("AbstractConfiguration.filterForbidden"),
    releases: Releases::since(Release(1, 0)),
    problem: "The key is one that the operator sets itself",
    next: "Remove it, and use the matching field of the spec.",
    check: Check::Section {
        places: sections::BRIDGE,
        field: "http.tls.config",
        when: &[(IT, Filled)],
        run: |here, out| dropped(here, &BRIDGE_TLS_KEYS, out),
    },
    ..Rule::DEFAULT
};

fn dropped(here: &RuleContext, owned: &OwnedKeys, out: &mut Findings) {
    dropped_where(here, out, |key, release| owned.drops(key, release));
}

pub static CLIENT_CUSTOM_AUTH_CONFIG: Rule = Rule {
    name: "client-custom-auth-config",
    code: &codes::CONFIG_IGNORED,
    reaction: Ignores,
    upstream: Some("AbstractConfiguration.filterForbidden"),
    releases: Releases::since(Release(0, 48)),
    problem: "The key is one that the operator sets itself",
    next: "Remove it, and use the matching field of the spec.",
    check: Check::Section {
        places: CLIENTS,
        field: "authentication.config",
        when: &[(IT, Filled)],
        run: |here, out| {
            dropped_where(here, out, |key, _| !key.starts_with("sasl.") && !key.starts_with("ssl.keystore."))
        },
    },
    ..Rule::DEFAULT
};

fn dropped_where(here: &RuleContext, out: &mut Findings, drops: impl Fn(&str, Release) -> bool) {
    // No key is dropped only in the middle of a range, so its two ends tell whether to look closer.
    let may_drop = |key: &str| drops(key, here.releases.oldest) || drops(key, here.releases.newest);
    for (key, _) in here.field().entries().filter(|(key, _)| may_drop(key)) {
        let finding = || {
            let finding = here
                .found(here.field_path().key(key), format!("Strimzi does not let you set {key} here"))
                .subjects([key]);
            match field_for(here.resource.id.kind, key) {
                Some(field) => finding.hint(format!("Remove it, and use {field}.")),
                None => finding,
            }
        };
        out.list.extend(here.on_releases(|release| drops(key, release), finding));
    }
}

pub static CLIENT_CONFIG_NOT_SCALAR: Rule = Rule {
    name: "client-config-not-scalar",
    code: &codes::CONFIG_INVALID,
    reaction: Fails,
    upstream: Some("OrderedProperties.addIterablePairs"),
    problem: "A value is a list, a map or empty",
    next: "Write one plain value. A list is one text with commas.",
    check: Check::Section { places: CLIENT_CONFIGS, field: "config", when: &[], run: nested_values },
    ..Rule::DEFAULT
};

fn nested_values(here: &RuleContext, out: &mut Findings) {
    for (key, value) in here.field().entries().filter(|(_, value)| scalar_text(value).is_none()) {
        let what = match value {
            Value::Array(_) => "is a list",
            Value::Null => "has no value",
            _ => "is a map",
        };
        out.add(here.found(here.field_path().key(key), format!("{key} {what}")));
    }
}

/// The field that does what a dropped key was likely meant to do.
fn field_for(kind: Kind, key: &str) -> Option<&'static str> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| key.starts_with(prefix));
    Some(match kind {
        Kind::Kafka if starts(&["super.user", "authorizer."]) => "spec.kafka.authorization",
        Kind::Kafka if starts(&["listener", "advertised.", "sasl."]) => "spec.kafka.listeners",
        Kind::Kafka if starts(&["broker.rack"]) => "spec.kafka.rack",
        Kind::Kafka => return None,
        Kind::Connector if key == "tasks.max" => "spec.tasksMax",
        Kind::Connector if key == "connector.class" => "spec.class",
        Kind::Connector if key == "name" => "metadata.name",
        _ if starts(&["ssl.", "sasl.", "security."]) => "the tls and authentication fields",
        _ if starts(&["bootstrap.servers"]) => "bootstrapServers",
        _ => WORKER_IDENTITY.iter().find(|(own, ..)| *own == key && kind != Kind::Bridge)?.1,
    })
}

/// The keys that reach the brokers, with their plain values.
fn broker_settings<'a>(here: &RuleContext<'_, 'a>) -> impl Iterator<Item = (&'a String, Cow<'a, str>)> {
    let kept =
        here.field().entries().filter(|(key, _)| !drops_broker_key(here.value, key, here.releases.newest));
    kept.filter_map(|(key, value)| Some((key, scalar_text(value)?)))
}

/// Reports a problem that a setting has in some of the Kafka versions that may be running.
pub fn for_kafka_versions(
    here: &RuleContext,
    key: &str,
    problem: impl Fn(KafkaVersion) -> Option<String>,
) -> Option<Finding> {
    let versions = &here.versions.kafka_versions;
    let failing: Vec<_> =
        versions.iter().filter_map(|version| Some((*version, problem(*version)?))).collect();
    let (first, _) = failing.first()?;
    let (last, problem) = failing.last()?;
    let path = here.field_path().key(key);
    if failing.len() < versions.len() {
        return Some(
            here.suspected(path, format!("With Kafka {} to {}, {problem}", first.series(), last.series())),
        );
    }
    if let Some(doubt) = &here.versions.doubt {
        return Some(here.suspected(path, format!("With Kafka {}, {problem}. {doubt}", last.series())));
    }
    Some(here.found_if(failing.iter().any(|(version, _)| is_tabled(*version)), path, problem))
}

pub fn bad_value(
    here: &RuleContext,
    level: Level,
    key: &str,
    text: &str,
    is_mine: fn(&ValueError) -> bool,
) -> Option<Finding> {
    level.variants(key).iter().find_map(|setting| setting.value_error(text, level))?;
    let finding = for_kafka_versions(here, key, |version| {
        let wanted = match level.setting(key, version)?.value_error(text, level).filter(is_mine)? {
            ValueError::Type(wanted) => wanted.to_owned(),
            ValueError::Range(wanted) | ValueError::Choice(wanted) => wanted,
        };
        Some(format!("{key} is {}, but must be {wanted}", quoted(key, &here.field()[key])))
    })?;
    Some(match in_own_unit(key, text) {
        Some(number) => finding.hint(format!("Write {number}.")),
        None => finding,
    })
}

/// `7d` or `1Gi` as the plain number that the setting's name asks for.
fn in_own_unit(key: &str, text: &str) -> Option<u128> {
    if !text.ends_with(char::is_alphabetic) {
        return None;
    }
    let unit = key.rsplit('.').next()?;
    if unit == "bytes" { in_bytes(text) } else { in_time_unit(unit, text) }
}

fn in_bytes(text: &str) -> Option<u128> {
    // A small m is a thousandth to Kubernetes, and a megabyte to most people.
    if text.ends_with('m') {
        return None;
    }
    Quantity::parse(text.trim_end_matches('B')).map(|size| size.0 as u128)
}

/// None unless it is a whole number of them.
fn in_time_unit(unit: &str, text: &str) -> Option<u128> {
    let milliseconds = match unit {
        "ms" => 1,
        "seconds" => 1_000,
        "minutes" => 60_000,
        "hours" => 3_600_000,
        _ => return None,
    };
    let duration = humantime::parse_duration(text).ok()?.as_millis();
    (duration % milliseconds == 0).then_some(duration / milliseconds)
}
