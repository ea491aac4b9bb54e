//! Changes of behaviour between releases. They matter to someone who is about to upgrade and to nobody
//! who is there already, so these rules report only on a route. The facts are from Strimzi's changelog.

use serde_json::Value;

use crate::base::json::Json;
use crate::checks::codes;
use crate::checks::finding::{Findings, Severity};
#[cfg(test)]
use crate::checks::rule::Example;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Rule};
use crate::checks::rule_context::RuleContext;
use crate::checks::rules::sections;
use crate::model::{Kind, Release, Releases};
use crate::operator::versions::pinned_version;

pub static RULES: &[&Rule] = &[
    &JAEGER_TRACING_STOPS,
    &LOG4J_1_SETTINGS,
    &UNOWNED_ACLS_REMOVED,
    &RACK_STOPS_SPREADING,
    &TEMPLATE_MERGE_CHANGES,
    &CA_CHAIN_NOT_SENT,
    &BRIDGE_METRICS_MOVE,
];

static JAEGER_TRACING_STOPS: Rule = Rule {
    name: "jaeger-tracing-stops",
    code: &codes::UPGRADE_BLOCKER,
    reaction: Unconcerned,
    releases: Releases::since(Release(0, 37)),
    problem: "From Strimzi 0.37, tracing of type jaeger does nothing",
    next: "Use type opentelemetry.",
    check: Check::Section {
        places: &[(&[Kind::Connect, Kind::MirrorMaker, Kind::MirrorMaker2, Kind::Bridge], "spec")],
        field: "tracing.type",
        when: &[(IT, Is(&["jaeger"]))],
        run: |here, out| report(here, Severity::Warning, out),
    },
    #[cfg(test)]
    example: Some(Example {
        release: "0.37",
        before: "",
        trips: "KafkaBridge/b: {tracing: {type: jaeger}}",
        spares: "KafkaBridge/b: {tracing: {type: opentelemetry}}",
    }),
    ..Rule::DEFAULT
};

static LOG4J_1_SETTINGS: Rule = Rule {
    name: "log4j-1-settings",
    code: &codes::UPGRADE_BLOCKER,
    reaction: Unconcerned,
    releases: Releases::since(Release(0, 46)),
    problem: "Kafka 4 logs with Log4j 2, which does not read settings that were written for Log4j 1",
    next: "Check this logging, and change it in the same edit that moves to Kafka 4.",
    check: Check::Section {
        places: &[(&[Kind::Kafka], "spec.kafka"), (&[Kind::Connect, Kind::MirrorMaker2], "spec")],
        field: "logging",
        when: &[(IT, Set)],
        run: log4j_1_settings,
    },
    #[cfg(test)]
    example: Some(Example {
        release: "0.46",
        before: "",
        trips: "Kafka/c: {kafka: {logging: {type: inline, loggers: {kafka.root.logger.level: INFO}}}}",
        spares: "Kafka/c: {kafka: {logging: {type: inline, loggers: {rootLogger.level: INFO}}}}",
    }),
    ..Rule::DEFAULT
};

fn log4j_1_settings(here: &RuleContext, out: &mut Findings) {
    let runs_kafka_4 = pinned_version(here.resource).is_none_or(|version| version.0 >= 4);
    let is_for_log4j_1 = |key: &str| key.starts_with("log4j.") || key.ends_with(".root.logger.level");
    let logging = here.field();
    let may_be_old =
        logging["type"] == "external" || logging["loggers"].entries().any(|(key, _)| is_for_log4j_1(key));
    if runs_kafka_4 && may_be_old {
        report(here, Severity::Warning, out);
    }
}

static UNOWNED_ACLS_REMOVED: Rule = Rule {
    name: "unowned-acls-removed",
    code: &codes::UPGRADE_BLOCKER,
    reaction: Unconcerned,
    releases: Releases::since(Release(0, 48)),
    problem: "From Strimzi 0.48, the User Operator no longer leaves the ACLs of the users * and ANONYMOUS \
              alone",
    next: "If you made such ACLs by hand, set STRIMZI_IGNORED_USERS_PATTERN in its container.",
    check: Check::Section {
        places: sections::KAFKA_SPEC,
        field: "entityOperator.userOperator",
        when: &[(IT, Set), ("kafka.authorization.type", Is(&["simple"]))],
        run: |here, out| report(here, Severity::Note, out),
    },
    #[cfg(test)]
    example: Some(Example {
        release: "0.48",
        before: "",
        trips: "Kafka/c: {kafka: {authorization: {type: simple}}}",
        spares: "Kafka/c: {kafka: {authorization: {type: custom}}}",
    }),
    ..Rule::DEFAULT
};

static RACK_STOPS_SPREADING: Rule = Rule {
    name: "rack-stops-spreading",
    code: &codes::UPGRADE_BLOCKER,
    reaction: Unconcerned,
    releases: Releases::since(Release(0, 49)),
    problem: "From Strimzi 0.49, rack no longer spreads the pods over the zones",
    next: "Add topologySpreadConstraints or an affinity to the pod template.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "rack",
        when: &[(IT, Set)],
        run: rack_without_spreading,
    },
    #[cfg(test)]
    example: Some(Example {
        release: "0.49",
        before: "Kafka/c: {kafka: {rack: {topologyKey: zone}}}",
        trips: "",
        spares: "KafkaNodePool/brokers: {template: {pod: {topologySpreadConstraints: [{maxSkew: 1}]}}}",
    }),
    ..Rule::DEFAULT
};

fn rack_without_spreading(here: &RuleContext, out: &mut Findings) {
    let spreads = |pod: &Value| !pod["topologySpreadConstraints"].is_blank() || !pod["affinity"].is_blank();
    let a_pool_spreads = here.cluster().pools().any(|pool| spreads(pool.resource().at("spec.template.pod")));
    if !spreads(here.value.at("template.pod")) && !a_pool_spreads {
        report(here, Severity::Warning, out);
    }
}

static TEMPLATE_MERGE_CHANGES: Rule = Rule {
    name: "template-merge-changes",
    code: &codes::UPGRADE_BLOCKER,
    reaction: Unconcerned,
    releases: Releases::since(Release(0, 49)),
    problem: "From Strimzi 0.49, a pool gets those sections of its Kafka's template that it does not have \
              itself",
    next: "`kubectl strimzi templates --compare-to 0.49` shows what changes.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "template",
        when: &[(IT, Filled)],
        run: template_beside_a_pools,
    },
    #[cfg(test)]
    example: Some(Example {
        release: "0.49",
        before: "Kafka/c: {kafka: {template: {pod: {priorityClassName: high}}}}",
        trips: "KafkaNodePool/brokers: {template: {podSet: {metadata: {labels: {a: b}}}}}",
        spares: "",
    }),
    ..Rule::DEFAULT
};

fn template_beside_a_pools(here: &RuleContext, out: &mut Findings) {
    if here.cluster().pools().any(|pool| !pool.resource().at("spec.template").is_blank()) {
        report(here, Severity::Note, out);
    }
}

static CA_CHAIN_NOT_SENT: Rule = Rule {
    name: "ca-chain-not-sent",
    code: &codes::UPGRADE_BLOCKER,
    reaction: Unconcerned,
    releases: Releases::between(Release(0, 49), Release(0, 49)),
    problem: "From Strimzi 0.49.0 to 0.50.0, brokers do not send the chain of your own CA, so a client that \
              trusts only its root cannot connect",
    next: "Go to 0.50.1 or later instead.",
    check: Check::Section {
        places: sections::KAFKA_SPEC,
        field: "clusterCa",
        when: &[("clusterCa.generateCertificateAuthority", Is(&["false"]))],
        run: |here, out| report(here, Severity::Warning, out),
    },
    #[cfg(test)]
    example: Some(Example {
        release: "0.49",
        before: "",
        trips: "Kafka/c: {clusterCa: {generateCertificateAuthority: false}}",
        spares: "Kafka/c: {clusterCa: {generateCertificateAuthority: true}}",
    }),
    ..Rule::DEFAULT
};

static BRIDGE_METRICS_MOVE: Rule = Rule {
    name: "bridge-metrics-move",
    code: &codes::UPGRADE_BLOCKER,
    reaction: Unconcerned,
    releases: Releases::since(Release(1, 0)),
    problem: "From Strimzi 1.0, the bridge serves its metrics on port 8081, and not on its HTTP port",
    next: "Change what scrapes them.",
    check: Check::Section {
        places: sections::BRIDGE,
        field: "metricsConfig",
        when: &[],
        run: bridge_with_metrics,
    },
    #[cfg(test)]
    example: Some(Example {
        release: "1.0",
        before: "",
        trips: "KafkaBridge/b: {metricsConfig: {type: strimziMetricsReporter}}",
        spares: "KafkaBridge/b: {replicas: 1}",
    }),
    ..Rule::DEFAULT
};

fn bridge_with_metrics(here: &RuleContext, out: &mut Findings) {
    if here.field().is_object() || here.value["enableMetrics"] == true {
        report(here, Severity::Warning, out);
    }
}

fn report(here: &RuleContext, severity: Severity, out: &mut Findings) {
    if here.context.facts.is_on_route {
        out.add(here.found_at_field().severity(severity));
    }
}
