//! Config maps: the keys that the operator drops, and the values that it refuses.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;

use super::clients::CLIENT;
use super::connect::{CONNECT, CONNECTOR};
use super::families::{CONFIG_IGNORED, CONFIG_INVALID, SPEC_INVALID};
use super::listeners::LISTENER;
use crate::base::json::{Json, scalar_text};
use crate::base::words::has_word;
use crate::catalog::forbidden::{
    BRIDGE_CLIENT_KEYS, BRIDGE_CONSUMER_KEYS, BRIDGE_KEYS, BRIDGE_TLS_KEYS, CONNECT_KEYS, CONNECTOR_KEYS,
    CRUISE_CONTROL_KEYS, MIRROR_KEYS, OwnedKeys, WORKER_IDENTITY, ZOOKEEPER_KEYS, drops_broker_key,
};
use crate::catalog::kafka_config::{Level, Setting, ValueError, is_tabled};
use crate::checks::finding::{Finding, Findings};
use crate::checks::rule::Test::*;
use crate::checks::rule::{IT, Places, Rule};
use crate::checks::rule_context::{RuleContext, quoted};
use crate::model::kafka_version::KafkaVersion;
use crate::model::{Kind, Release};

const BROKERS: Rule = Rule::on(&[(&[Kind::Kafka], "spec.kafka")], &CONFIG_INVALID).long_standing();
const KAFKA: Rule = Rule::on(&[(&[Kind::Kafka], "spec")], &CONFIG_INVALID);
const BRIDGE: Rule = Rule::on(&[(&[Kind::Bridge], "spec")], &CONFIG_INVALID);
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

const fn drops(section: Rule, name: &'static str, field: &'static str) -> Rule {
    let rule = section.ignores(name, field).code(&CONFIG_IGNORED).when(&[(IT, Filled)]);
    rule.says(
        "The key is one that the operator sets itself",
        "Remove it, and use the matching field of the spec.",
    )
}

const fn plain_only(section: Rule, name: &'static str, field: &'static str) -> Rule {
    let rule = section.fails(name, field).by(nested_values);
    rule.says("A value is a list, a map or empty", "Write one plain value. A list is one text with commas.")
}

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    drops(BROKERS, "config-forbidden", "config")
        .by(|here, out| dropped_where(here, out, |key, release| drops_broker_key(here.value, key, release))),
    BROKERS.fails("config-type", "config").by(|here, out| bad_broker_values(here, |value_error| matches!(value_error, ValueError::Type(_)), out))
        .says("A value does not have the setting's type", "Correct the value."),
    BROKERS.fails("config-range", "config").by(|here, out| bad_broker_values(here, |value_error| matches!(value_error, ValueError::Range(_)), out))
        .says("A number is outside the setting's range", "Correct the value."),
    BROKERS.fails("config-enum", "config").by(|here, out| bad_broker_values(here, |value_error| matches!(value_error, ValueError::Choice(_)), out))
        .says("A value is not among the setting's choices", "Correct the value, and mind its letter case."),
    BROKERS.fails("config-enum", "config").since(0, 51).by(sloppy_lists)
        .says("A list has an empty or repeated item", "Remove the item, or the whole key."),
    plain_only(BROKERS, "config-not-scalar", "config"),
    BROKERS.fails("config-provider-reserved", "config").since(0, 48).by(reserved_providers)
        .says("A config provider has a name that the operator uses itself", "Choose another name."),
    BROKERS.fails("quotas-both-limits", "quotas.minAvailableRatioPerVolume").code(&SPEC_INVALID)
        .when(&[("quotas.type", Is("strimzi")), (IT, Set), ("quotas.minAvailableBytesPerVolume", Set)])
        .says("The free space is limited both in bytes and as a ratio", "Keep one of the two."),
    BROKERS.warns("quotas-plugin-conflict", "quotas", "QuotasPluginConflict").when(&[(IT, Set)]).by(second_quota_plugin)
        .says("The quota plugin is set in both quotas and config, and the one in config is dropped", "Remove the key."),
    drops(LISTENER, "listener-custom-config-forbidden", "authentication.listenerConfig").by(|here, out| {
        dropped_where(here, out, |key, release| key.starts_with(if release < Release(0, 46) { "ssl." } else { "ssl.keystore." }))
    }),
    drops(KAFKA, "zookeeper-config-forbidden", "zookeeper.config").until(0, 45).by(|here, out| dropped(here, &ZOOKEEPER_KEYS, out)),
    drops(KAFKA, "cruise-control-config-forbidden", "cruiseControl.config").by(|here, out| dropped(here, &CRUISE_CONTROL_KEYS, out)),
    plain_only(KAFKA, "cruise-control-config-not-scalar", "cruiseControl.config"),
    drops(CONNECT, "connect-config-forbidden", "config").by(|here, out| dropped_from_workers(here, &CONNECT_KEYS, out)),
    drops(CONNECTOR, "connector-config-forbidden", "config").by(|here, out| dropped(here, &CONNECTOR_KEYS, out)),
    drops(Rule::on(&[(&[Kind::MirrorMaker2], "spec.target"), (&[Kind::MirrorMaker2], "spec.clusters[]")], &CONFIG_INVALID), "mm2-config-forbidden", "config")
        .by(dropped_from_mirror_workers),
    drops(BRIDGE, "bridge-config-forbidden", "consumer.config").by(|here, out| dropped(here, &BRIDGE_CONSUMER_KEYS, out)),
    drops(BRIDGE, "bridge-config-forbidden", "producer.config").by(|here, out| dropped(here, &BRIDGE_CLIENT_KEYS, out)),
    drops(BRIDGE, "bridge-config-forbidden", "adminClient.config").by(|here, out| dropped(here, &BRIDGE_CLIENT_KEYS, out)),
    drops(BRIDGE, "bridge-own-config-forbidden", "config").by(|here, out| dropped(here, &BRIDGE_KEYS, out)),
    drops(BRIDGE, "bridge-own-config-forbidden", "http.tls.config").by(|here, out| dropped(here, &BRIDGE_TLS_KEYS, out)),
    drops(CLIENT, "client-custom-auth-config", "authentication.config")
        .by(|here, out| dropped_where(here, out, |key, _| !key.starts_with("sasl.") && !key.starts_with("ssl.keystore."))),
    plain_only(Rule::on(CLIENT_CONFIGS, &CONFIG_INVALID), "client-config-not-scalar", "config"),
];

fn dropped_where(here: &RuleContext, out: &mut Findings, drops: impl Fn(&str, Release) -> bool) {
    // The lists only ever grew or shrank once, so the ends of the range tell whether to look closer.
    let may_drop = |key: &str| drops(key, here.releases.oldest) || drops(key, here.releases.newest);
    for (key, _) in here.field().entries().filter(|(key, _)| may_drop(key)) {
        let finding = || {
            let finding = here
                .found(here.field_path().key(key), format!("{key} is not yours to set here"))
                .subjects([key]);
            match field_for(here.resource.id.kind, key) {
                Some(field) => finding.hint(format!("Remove it, and use {field}.")),
                None => finding,
            }
        };
        out.list.extend(here.on_releases(|release| drops(key, release), finding));
    }
}

/// The field that does what a dropped key was likely meant to do.
fn field_for(kind: Kind, key: &str) -> Option<&'static str> {
    let starts = |prefixes: &str| prefixes.split(' ').any(|prefix| key.starts_with(prefix));
    Some(match kind {
        Kind::Kafka if starts("super.user authorizer.") => "spec.kafka.authorization",
        Kind::Kafka if starts("listener advertised. sasl.") => "spec.kafka.listeners",
        Kind::Kafka if starts("broker.rack") => "spec.kafka.rack",
        Kind::Kafka => return None,
        Kind::Connector if key == "tasks.max" => "spec.tasksMax",
        Kind::Connector if key == "connector.class" => "spec.class",
        Kind::Connector if key == "name" => "metadata.name",
        _ if starts("ssl. sasl. security.") => "the tls and authentication fields",
        _ if starts("bootstrap.servers") => "bootstrapServers",
        _ => WORKER_IDENTITY.iter().find(|(own, ..)| *own == key && kind != Kind::Bridge)?.1,
    })
}

fn dropped(here: &RuleContext, owned: &OwnedKeys, out: &mut Findings) {
    dropped_where(here, out, |key, release| owned.drops(key, release));
}

fn dropped_from_workers(here: &RuleContext, owned: &OwnedKeys, out: &mut Findings) {
    let has_a_field =
        |key: &str| WORKER_IDENTITY.iter().any(|(own, field, _)| *own == key && !here.value[field].is_null());
    dropped_where(here, out, |key, release| owned.drops(key, release) || has_a_field(key));
}

fn dropped_from_mirror_workers(here: &RuleContext, out: &mut Findings) {
    if here.path.last_key() == "target" || here.value["alias"] == *here.resource.at("spec.connectCluster") {
        let already = out.list.len();
        dropped_from_workers(here, &MIRROR_KEYS, out);
        for finding in &mut out.list[already..] {
            finding.message += " The key still reaches the connectors.";
        }
    }
}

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
    let ((first, _), (last, problem)) = (failing.first()?, failing.last()?);
    let path = here.field_path().key(key);
    Some(if failing.len() < versions.len() {
        here.suspected(path, format!("With Kafka {} to {}, {problem}", first.series(), last.series()))
    } else {
        here.found_if(failing.iter().any(|(version, _)| is_tabled(*version)), path, problem)
    })
}

pub fn bad_value(
    here: &RuleContext,
    level: Level,
    key: &str,
    text: &str,
    is_mine: fn(&ValueError) -> bool,
) -> Option<Finding> {
    level.variants(key).iter().find_map(|setting| setting.value_error(text, level))?;
    for_kafka_versions(here, key, |version| {
        let wanted = match level.setting(key, version)?.value_error(text, level).filter(is_mine)? {
            ValueError::Type(wanted) => wanted.to_owned(),
            ValueError::Range(wanted) | ValueError::Choice(wanted) => wanted,
        };
        Some(format!("{key} is {}, but must be {wanted}", quoted(key, &here.field()[key])))
    })
}

fn bad_broker_values(here: &RuleContext, is_mine: fn(&ValueError) -> bool, out: &mut Findings) {
    out.list.extend(
        broker_settings(here).filter_map(|(key, text)| bad_value(here, Level::Broker, key, &text, is_mine)),
    );
}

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

fn reserved_providers(here: &RuleContext, out: &mut Findings) {
    let mut names = here.field()["config.providers"].text().split(',');
    if let Some(name) = names.find(|name| has_word("strimzienv strimzisecrets strimzifile strimzidir", name))
    {
        out.add(here.found(
            here.field_path().key("config.providers"),
            format!("The name {name} is the operator's own"),
        ));
    }
}

fn second_quota_plugin(here: &RuleContext, out: &mut Findings) {
    let path = here.path_to("config").key("client.quota.callback.class");
    if !path.find(&here.resource.body).is_null() {
        out.add(here.found(path, here.rule.problem));
    }
}
