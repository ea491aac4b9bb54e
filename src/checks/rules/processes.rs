//! What every component has: resources, logging and metrics. Also specs that cannot be read.

use regex_lite::Regex;
use serde_json::Value;

use super::families::{RESOURCES_INVALID, SPEC_INVALID};
use crate::base::json::{Json, describe};
use crate::base::path::FieldPath;
use crate::base::words::has_word;
use crate::catalog::references::PROCESSES;
use crate::catalog::schemas::{WITH_SCHEMAS, built_in_schemas};
use crate::checks::finding::{Findings, Severity};
use crate::checks::rule::Test::*;
use crate::checks::rule::{IT, Rule};
use crate::checks::rule_context::{RuleContext, quoted};
use crate::model::quantity::Quantity;
use crate::model::schema::Schema;
use crate::model::{Kind, Release};

pub const PROCESS: Rule = Rule::on(PROCESSES, &SPEC_INVALID);
const BROKERS: Rule = Rule::on(&[(&[Kind::Kafka], "spec.kafka")], &SPEC_INVALID);
const WITH_SPEC: &[Kind] = &[
    Kind::Kafka,
    Kind::NodePool,
    Kind::Connect,
    Kind::MirrorMaker2,
    Kind::Bridge,
    Kind::User,
    Kind::Rebalance,
];
const LOGGING: Rule = PROCESS
    .when(&[("logging.type", Is("external")), (IT, Unset)])
    .says("External logging needs the name and the key of a ConfigMap", "Add the missing one.");
const METRICS: Rule = PROCESS
    .when(&[("metricsConfig.type", Is("jmxPrometheusExporter")), (IT, Unset)])
    .says("The metrics exporter needs the name and the key of a ConfigMap", "Add the missing one.");
const RESOURCES: Rule = PROCESS
    .code(&RESOURCES_INVALID)
    .by(bad_resources)
    .says("A request is above its limit, or an amount is not above zero", "Correct the amount.");

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    RESOURCES.fails("resources-request-above-limit", "resources"),
    Rule { places: &[(&[Kind::Connect], "spec.build")], ..RESOURCES }.fails("resources-request-above-limit", "resources").since(1, 0),
    LOGGING.fails("logging-reference-incomplete", "logging.valueFrom.configMapKeyRef.name"),
    LOGGING.fails("logging-reference-incomplete", "logging.valueFrom.configMapKeyRef.key"),
    METRICS.fails("metrics-reference-incomplete", "metricsConfig.valueFrom.configMapKeyRef.name"),
    METRICS.fails("metrics-reference-incomplete", "metricsConfig.valueFrom.configMapKeyRef.key"),
    PROCESS.fails("metrics-allowlist", "metricsConfig.values.allowList").when(&[("metricsConfig.type", Is("strimziMetricsReporter")), (IT, Set)])
        .by(bad_allow_list)
        .says("The allow list is empty, or an item is no regular expression", "Write .* for everything, or remove the list."),
    PROCESS.fails("rack-incomplete", "rack.topologyKey").when(&[("rack", Set), ("rack.type", IsNot("environment-variable")), (IT, Blank)]).since(1, 0)
        .says("The rack needs a node label to read", "Set topologyKey, such as topology.kubernetes.io/zone."),
    BROKERS.fails("tiered-storage-incomplete", "tieredStorage.remoteStorageManager").when(&[("tieredStorage.type", Is("custom")), (IT, Unset)])
        .says("Tiered storage has no storage manager", "Set remoteStorageManager.className."),
    Rule::on(&[(&[Kind::Kafka], "spec")], &SPEC_INVALID).ignores("maintenance-window-invalid", "maintenanceTimeWindows").by(bad_windows)
        .says("A window is not a Quartz cron expression, so certificates are never renewed in time",
              "Write six fields, seconds first, with ? in one of the two day fields: * * 0-1 ? * SUN"),
    Rule::on(&[(WITH_SPEC, "spec"), (&[Kind::Connector], "spec")], &SPEC_INVALID).fails("integer-overflow", "").by(too_large_numbers)
        .says("A number is above 2147483647, so the operator cannot read the resource", "Lower it."),
    Rule::on(&[(WITH_SPEC, "")], &SPEC_INVALID).fails("spec-missing", "spec").until(0, 51).when(&[(IT, Unset)])
        .says("The resource has no spec", "Add one."),
    Rule::on(&[(&[Kind::Bridge], "spec")], &SPEC_INVALID).fails("bridge-http-missing", "http").when(&[(IT, Unset)])
        .says("The bridge has no http section", "Add http: {port: 8080}."),
];

fn bad_resources(here: &RuleContext, out: &mut Findings) {
    let is_node =
        here.resource.id.kind == Kind::NodePool || ["kafka", "zookeeper"].contains(&here.path.last_key());
    // Before 1.0 the operator checks only its nodes, and leaves the others to Kubernetes.
    let is_checked = |release| is_node || release >= Release(1, 0);
    for name in ["cpu", "memory"].into_iter().filter(|_| here.field().is_object()) {
        let [request, limit] = ["requests", "limits"]
            .map(|side| (here.field_path().key(side).key(name), &here.field()[side][name]));
        for (path, amount) in [&request, &limit] {
            if Quantity::from_json(amount).is_some_and(|amount| amount.0 <= 0.0) {
                out.list.extend(here.on_releases(is_checked, || {
                    here.found(
                        path.clone(),
                        format!("The {name} amount {} is not above zero", describe(amount)),
                    )
                }));
            }
        }
        if Quantity::from_json(request.1)
            .zip(Quantity::from_json(limit.1))
            .is_some_and(|(request, limit)| request > limit)
        {
            let problem = format!(
                "The {name} request {} is above the limit {}",
                describe(request.1),
                describe(limit.1)
            );
            let refused = here.on_releases(is_checked, || here.found(request.0.clone(), &problem));
            let passed_on = || {
                RESOURCES_INVALID
                    .at(
                        here.resource,
                        request.0.clone(),
                        format!("{problem}, so Kubernetes will refuse the pods."),
                    )
                    .severity(Severity::Note)
            };
            out.add(refused.unwrap_or_else(passed_on).hint("Lower the request, or raise the limit."));
        }
    }
}

/// Java's expressions can do more than ours, so only what no engine takes counts.
fn is_no_expression(text: &str) -> bool {
    let is_plain = !text.contains(['\\', '{']) && !text.contains("(?") && !text.contains("[[");
    text.starts_with(['*', '+', '?']) || (is_plain && Regex::new(text).is_err())
}

fn bad_allow_list(here: &RuleContext, out: &mut Findings) {
    if here.field().is_blank() {
        out.add(here.found(here.field_path(), "The allow list is empty"));
    }
    for (path, item) in here
        .select("metricsConfig.values.allowList[]")
        .into_iter()
        .filter(|(_, item)| is_no_expression(item.text()))
    {
        out.add(here.found(path, format!("{} is not a regular expression", quoted("", item))));
    }
}

/// Only what is certain: the number of fields, the day fields, and numbers out of range.
fn is_no_quartz_expression(text: &str) -> bool {
    let fields: Vec<_> = text.split_ascii_whitespace().collect();
    let ranges = [0..=59, 0..=59, 0..=23, 1..=31, 1..=12, 1..=7];
    let is_out_of_range = fields.iter().zip(ranges).any(|(field, range)| {
        let bounds =
            field.split(',').filter(|item| !item.contains(['/', 'L', '#'])).flat_map(|item| item.split('-'));
        bounds.filter_map(|bound| bound.parse::<u32>().ok()).any(|number| !range.contains(&number))
    });
    fields.len() < 6 || (fields[3] == "?") == (fields[5] == "?") || is_out_of_range
}

fn bad_windows(here: &RuleContext, out: &mut Findings) {
    for (path, window) in here
        .select("maintenanceTimeWindows[]")
        .into_iter()
        .filter(|(_, window)| is_no_quartz_expression(window.text()))
    {
        out.add(here.found(
            path,
            format!(
                "{} is not a Quartz cron expression, so renewals wait for a window that never opens",
                quoted("", window)
            ),
        ));
    }
}

/// The whole numbers that the operator holds in 64 bits.
const LONG_FIELDS: &str = "expireAfterMs minAvailableBytesPerVolume reconciliationIntervalMs reconciliationIntervalSeconds \
    replicationThrottle zookeeperSessionTimeoutSeconds runAsUser runAsGroup fsGroup supplementalGroups tolerationSeconds \
    expirationSeconds";

fn too_large_numbers(here: &RuleContext, out: &mut Findings) {
    let is_large = |value: &Value| {
        value.as_f64().is_some_and(|number| number > i32::MAX.into() || number < i32::MIN.into())
    };
    for path in here.value.paths_where(&is_large).into_iter().map(|path| here.path.join(&path)) {
        let is_long = has_word(LONG_FIELDS, path.last_key())
            || path.starts_with(&FieldPath::dotted("spec.kafka.quotas"));
        let mut schemas = built_in_schemas(here.resource.id.kind, here.resource.version(), WITH_SCHEMAS);
        if !is_long && schemas.next().and_then(|schema| schema.at(&path)).is_some_and(Schema::is_integer) {
            out.add(here.found(path, here.rule.problem));
        }
    }
}
