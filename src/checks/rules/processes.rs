//! What every component has: resources, logging and metrics. Also specs that cannot be read.

use regex_lite::Regex;
use serde_json::Value;

use super::sections;
use crate::base::json::{Json, describe};
use crate::base::path::FieldPath;
use crate::catalog::references::PROCESSES;
use crate::catalog::schemas::{WITH_SCHEMAS, built_in_schemas};
use crate::checks::codes;
use crate::checks::finding::{Findings, Severity};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Rule};
use crate::checks::rule_context::{RuleContext, quoted};
use crate::model::quantity::Quantity;
use crate::model::schema::Schema;
use crate::model::{Kind, Release, Releases};

const WITH_SPEC: &[Kind] = &[
    Kind::Kafka,
    Kind::NodePool,
    Kind::Connect,
    Kind::MirrorMaker2,
    Kind::Bridge,
    Kind::User,
    Kind::Rebalance,
];

pub static RULES: &[&Rule] = &[
    &RESOURCES_REQUEST_ABOVE_LIMIT,
    &BUILD_REQUEST_ABOVE_LIMIT,
    &REQUEST_LEFT_TO_KUBERNETES,
    &LOGGING_REFERENCE_INCOMPLETE,
    &METRICS_REFERENCE_INCOMPLETE,
    &METRICS_ALLOWLIST,
    &RACK_INCOMPLETE,
    &TIERED_STORAGE_INCOMPLETE,
    &MAINTENANCE_WINDOW_INVALID,
    &INTEGER_OVERFLOW,
    &SPEC_MISSING,
    &BRIDGE_HTTP_MISSING,
];

pub static RESOURCES_REQUEST_ABOVE_LIMIT: Rule = Rule {
    name: "resources-request-above-limit",
    code: &codes::RESOURCES_INVALID,
    reaction: Fails,
    upstream: Some("ModelUtils.validateComputeResources"),
    releases: Releases::since(Release(0, 33)),
    problem: "A request is above its limit, or an amount is not above zero",
    next: "Correct the amount.",
    check: Check::Section { places: PROCESSES, field: "resources", when: &[], run: bad_resources },
    ..Rule::DEFAULT
};

pub static BUILD_REQUEST_ABOVE_LIMIT: Rule = Rule {
    name: "resources-request-above-limit",
    code: &codes::RESOURCES_INVALID,
    reaction: Fails,
    upstream: Some("ModelUtils.validateComputeResources"),
    releases: Releases::since(Release(1, 0)),
    problem: "A request is above its limit, or an amount is not above zero",
    next: "Correct the amount.",
    check: Check::Section {
        places: &[(&[Kind::Connect], "spec.build")],
        field: "resources",
        when: &[],
        run: bad_resources,
    },
    ..Rule::DEFAULT
};

pub static REQUEST_LEFT_TO_KUBERNETES: Rule = Rule {
    name: "resources-invalid",
    code: &codes::RESOURCES_INVALID,
    reaction: Accepts,
    releases: Releases::until(Release(0, 51)),
    problem: "A request is above its limit in a component that the operator does not check",
    check: Check::PartOf(&RESOURCES_REQUEST_ABOVE_LIMIT),
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "0.51",
        before: "Kafka/c: {kafkaExporter: {resources: {limits: {cpu: 2}}}}",
        trips: "Kafka/c: {kafkaExporter: {resources: {requests: {cpu: 3}}}}",
        spares: "Kafka/c: {kafkaExporter: {resources: {requests: {cpu: 2}}}}",
    }),
    ..Rule::DEFAULT
};

fn bad_resources(here: &RuleContext, out: &mut Findings) {
    let is_node =
        here.resource.id.kind == Kind::NodePool || ["kafka", "zookeeper"].contains(&here.path.last_key());
    // Before 1.0 the operator checks only its nodes, and leaves the others to Kubernetes.
    let is_checked = |release| is_node || release >= Release(1, 0);
    if here.field().is_object() {
        for name in ["cpu", "memory"] {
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
                    REQUEST_LEFT_TO_KUBERNETES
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
}

pub static LOGGING_REFERENCE_INCOMPLETE: Rule = Rule {
    name: "logging-reference-incomplete",
    code: &codes::SPEC_INVALID,
    reaction: Fails,
    upstream: Some("LoggingUtils.validateLogging"),
    problem: "External logging needs the name and the key of a ConfigMap",
    next: "Add the missing one.",
    check: Check::Fields {
        places: PROCESSES,
        fields: &["logging.valueFrom.configMapKeyRef.name", "logging.valueFrom.configMapKeyRef.key"],
        when: &[("logging.type", Is(&["external"])), (IT, Unset)],
    },
    ..Rule::DEFAULT
};

pub static METRICS_REFERENCE_INCOMPLETE: Rule = Rule {
    name: "metrics-reference-incomplete",
    code: &codes::SPEC_INVALID,
    reaction: Fails,
    upstream: Some("JmxPrometheusExporterModel.validateJmxExporterMetricsConfig"),
    problem: "The metrics exporter needs the name and the key of a ConfigMap",
    next: "Add the missing one.",
    check: Check::Fields {
        places: PROCESSES,
        fields: &[
            "metricsConfig.valueFrom.configMapKeyRef.name",
            "metricsConfig.valueFrom.configMapKeyRef.key",
        ],
        when: &[("metricsConfig.type", Is(&["jmxPrometheusExporter"])), (IT, Unset)],
    },
    ..Rule::DEFAULT
};

pub static METRICS_ALLOWLIST: Rule = Rule {
    name: "metrics-allowlist",
    code: &codes::SPEC_INVALID,
    reaction: Fails,
    upstream: Some("StrimziMetricsReporterModel.validate"),
    releases: Releases::since(Release(0, 47)),
    problem: "The allow list is empty, or an item is no regular expression",
    next: "Write .* for everything, or remove the list.",
    check: Check::Section {
        places: PROCESSES,
        field: "metricsConfig.values.allowList",
        when: &[("metricsConfig.type", Is(&["strimziMetricsReporter"])), (IT, Set)],
        run: bad_allow_list,
    },
    ..Rule::DEFAULT
};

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

pub static RACK_INCOMPLETE: Rule = Rule {
    name: "rack-incomplete",
    code: &codes::SPEC_INVALID,
    reaction: Fails,
    releases: Releases::since(Release(1, 0)),
    problem: "The rack needs a node label to read",
    next: "Set topologyKey, such as topology.kubernetes.io/zone.",
    check: Check::Fields {
        places: PROCESSES,
        fields: &["rack.topologyKey"],
        when: &[("rack", Set), ("rack.type", IsNot(&["environment-variable"])), (IT, Blank)],
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "",
        trips: "Kafka/c: {kafka: {rack: {type: topology-label}}}",
        spares: "Kafka/c: {kafka: {rack: {topologyKey: zone}}}",
    }),
    ..Rule::DEFAULT
};

pub static TIERED_STORAGE_INCOMPLETE: Rule = Rule {
    name: "tiered-storage-incomplete",
    code: &codes::SPEC_INVALID,
    reaction: Fails,
    upstream: Some("KafkaBrokerConfigurationBuilder.withTieredStorage"),
    releases: Releases::since(Release(0, 40)),
    problem: "Tiered storage has no storage manager",
    next: "Set remoteStorageManager.className.",
    check: Check::Fields {
        places: sections::BROKERS,
        fields: &["tieredStorage.remoteStorageManager"],
        when: &[("tieredStorage.type", Is(&["custom"])), (IT, Unset)],
    },
    ..Rule::DEFAULT
};

pub static MAINTENANCE_WINDOW_INVALID: Rule = Rule {
    name: "maintenance-window-invalid",
    code: &codes::SETTING_IGNORED,
    reaction: Ignores,
    upstream: Some("Util.isMaintenanceTimeWindowsSatisfied"),
    problem: "A window is not a Quartz cron expression, so certificates are never renewed in time",
    next: "Write six fields, seconds first, with ? in one of the two day fields: * * 0-1 ? * SUN",
    check: Check::Section {
        places: sections::KAFKA_SPEC,
        field: "maintenanceTimeWindows",
        when: &[],
        run: bad_windows,
    },
    ..Rule::DEFAULT
};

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

pub static INTEGER_OVERFLOW: Rule = Rule {
    name: "integer-overflow",
    code: &codes::SPEC_INVALID,
    reaction: Fails,
    problem: "A number is above 2147483647, so the operator cannot read the resource",
    next: "Lower it.",
    check: Check::Section {
        places: &[(WITH_SPEC, "spec"), (&[Kind::Connector], "spec")],
        field: "",
        when: &[],
        run: too_large_numbers,
    },
    ..Rule::DEFAULT
};

fn too_large_numbers(here: &RuleContext, out: &mut Findings) {
    let is_large = |value: &Value| {
        value.as_f64().is_some_and(|number| number > i32::MAX.into() || number < i32::MIN.into())
    };
    for path in here.value.paths_where(&is_large).into_iter().map(|path| here.path.join(&path)) {
        let is_long = LONG_FIELDS.contains(&path.last_key())
            || path.starts_with(&FieldPath::dotted("spec.kafka.quotas"));
        let mut schemas = built_in_schemas(here.resource.id.kind, here.resource.version(), WITH_SCHEMAS);
        if !is_long && schemas.next().and_then(|schema| schema.at(&path)).is_some_and(Schema::is_integer) {
            out.add(here.found(path, here.rule.problem));
        }
    }
}

pub static SPEC_MISSING: Rule = Rule {
    name: "spec-missing",
    code: &codes::SPEC_INVALID,
    reaction: Fails,
    upstream: Some("AbstractOperator.reconcileResource"),
    releases: Releases::until(Release(0, 51)),
    problem: "The resource has no spec",
    next: "Add one.",
    check: Check::Fields { places: &[(WITH_SPEC, "")], fields: &["spec"], when: &[(IT, Unset)] },
    ..Rule::DEFAULT
};

pub static BRIDGE_HTTP_MISSING: Rule = Rule {
    name: "bridge-http-missing",
    code: &codes::SPEC_INVALID,
    reaction: Fails,
    upstream: Some("KafkaBridgeCluster.fromCrd"),
    problem: "The bridge has no http section",
    next: "Add http: {port: 8080}.",
    check: Check::Fields { places: sections::BRIDGE, fields: &["http"], when: &[(IT, Unset)] },
    ..Rule::DEFAULT
};

/// Java's expressions can do more than ours, so only what no engine takes counts.
fn is_no_expression(text: &str) -> bool {
    let is_plain = !text.contains(['\\', '{']) && !text.contains("(?") && !text.contains("[[");
    text.starts_with(['*', '+', '?']) || (is_plain && Regex::new(text).is_err())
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

/// The whole numbers that the operator holds in 64 bits.
#[rustfmt::skip]
const LONG_FIELDS: &[&str] = &["expireAfterMs", "minAvailableBytesPerVolume", "reconciliationIntervalMs",
    "reconciliationIntervalSeconds", "replicationThrottle", "zookeeperSessionTimeoutSeconds", "runAsUser",
    "runAsGroup", "fsGroup", "supplementalGroups", "tolerationSeconds", "expirationSeconds"];
