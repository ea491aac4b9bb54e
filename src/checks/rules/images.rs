//! Classes, files and labels that a spec can name, and that later images and pods no longer have.

use super::sections;
use crate::base::json::Json;
use crate::checks::codes;
use crate::checks::finding::Findings;
#[cfg(test)]
use crate::checks::rule::Example;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, Places, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::{Kind, Release, Releases};

pub static RULES: &[&Rule] = &[
    &JAEGER_EXPORTER_REMOVED,
    &POD_NAME_LABEL_REMOVED,
    &ENV_PROVIDER_REMOVED,
    &IDENTITY_POLICY_REMOVED,
    &OPA_AUTHORIZER_REMOVED,
    &CONNECT_STORE_REMOVED,
    &BROKER_STORE_REMOVED,
    &MIRROR_STORE_REMOVED,
];

const ANY_SPEC: Places = &[(
    &[
        Kind::Kafka,
        Kind::NodePool,
        Kind::Connect,
        Kind::Connector,
        Kind::MirrorMaker,
        Kind::MirrorMaker2,
        Kind::Bridge,
    ],
    "spec",
)];

static JAEGER_EXPORTER_REMOVED: Rule = Rule {
    name: "jaeger-exporter-removed",
    code: &codes::SETTING_IGNORED,
    reaction: Unconcerned,
    releases: Releases::since(Release(0, 33)),
    problem: "The images send traces by OTLP, and have no Jaeger exporter",
    next: "Set OTEL_EXPORTER_OTLP_ENDPOINT instead.",
    check: Check::Section {
        places: ANY_SPEC,
        field: "",
        when: &[],
        run: |here, out| report_texts(here, |text| text == "OTEL_EXPORTER_JAEGER_ENDPOINT", out),
    },
    #[cfg(test)]
    example: Some(Example {
        release: "0.33",
        before: "",
        trips: "KafkaConnect/k: {template: {connectContainer: {env: [{name: \
                OTEL_EXPORTER_JAEGER_ENDPOINT}]}}}",
        spares: "KafkaConnect/k: {template: {connectContainer: {env: [{name: \
                 OTEL_EXPORTER_OTLP_ENDPOINT}]}}}",
    }),
    ..Rule::DEFAULT
};

static POD_NAME_LABEL_REMOVED: Rule = Rule {
    name: "pod-name-label-removed",
    code: &codes::SETTING_IGNORED,
    reaction: Unconcerned,
    releases: Releases::since(Release(0, 46)),
    problem: "Pods no longer have the label statefulset.kubernetes.io/pod-name",
    next: "Use strimzi.io/pod-name.",
    check: Check::Section {
        places: ANY_SPEC,
        field: "",
        when: &[],
        run: |here, out| report_texts(here, |text| text == "statefulset.kubernetes.io/pod-name", out),
    },
    #[cfg(test)]
    example: Some(Example {
        release: "0.46",
        before: "",
        trips: "KafkaNodePool/brokers: {template: {pod: {topologySpreadConstraints: [{matchLabelKeys: \
                [statefulset.kubernetes.io/pod-name]}]}}}",
        spares: "KafkaNodePool/brokers: {template: {pod: {topologySpreadConstraints: [{matchLabelKeys: \
                 [strimzi.io/pod-name]}]}}}",
    }),
    ..Rule::DEFAULT
};

static ENV_PROVIDER_REMOVED: Rule = Rule {
    name: "env-provider-removed",
    code: &codes::CONFIG_INVALID,
    reaction: Fails,
    releases: Releases::since(Release(0, 46)),
    problem: "The images no longer have the class io.strimzi.kafka.EnvVarConfigProvider",
    next: "Use org.apache.kafka.common.config.provider.EnvVarConfigProvider, which Kafka has from 3.5.",
    check: Check::Section {
        places: ANY_SPEC,
        field: "",
        when: &[],
        run: |here, out| {
            report_classes(here, |text| text.contains("io.strimzi.kafka.EnvVarConfigProvider"), out)
        },
    },
    #[cfg(test)]
    example: Some(Example {
        release: "0.46",
        before: "",
        trips: "KafkaConnector/k: {config: {a: io.strimzi.kafka.EnvVarConfigProvider}}",
        spares: "KafkaConnector/k: {config: {a: \
                 org.apache.kafka.common.config.provider.EnvVarConfigProvider}}",
    }),
    ..Rule::DEFAULT
};

static IDENTITY_POLICY_REMOVED: Rule = Rule {
    name: "identity-policy-removed",
    code: &codes::CONFIG_INVALID,
    reaction: Fails,
    releases: Releases::since(Release(0, 46)),
    problem: "The images no longer have Strimzi's own IdentityReplicationPolicy",
    next: "Use org.apache.kafka.connect.mirror.IdentityReplicationPolicy.",
    check: Check::Section {
        places: ANY_SPEC,
        field: "",
        when: &[],
        run: |here, out| report_classes(here, |text| text.contains("io.strimzi.kafka.connect.mirror."), out),
    },
    #[cfg(test)]
    example: Some(Example {
        release: "0.46",
        before: "",
        trips: "KafkaConnector/k: {config: {a: io.strimzi.kafka.connect.mirror.IdentityReplicationPolicy}}",
        spares: "KafkaConnector/k: {config: {a: org.apache.kafka.connect.mirror.IdentityReplicationPolicy}}",
    }),
    ..Rule::DEFAULT
};

static OPA_AUTHORIZER_REMOVED: Rule = Rule {
    name: "opa-authorizer-removed",
    code: &codes::CONFIG_INVALID,
    reaction: Fails,
    releases: Releases::since(Release(1, 0)),
    problem: "The images no longer have the Open Policy Agent authorizer",
    next: "Add it in an image of your own, or mount it as a volume.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "authorization.authorizerClass",
        when: &[("image", Unset), ("template.pod.volumes", Blank)],
        run: opa_authorizer,
    },
    #[cfg(test)]
    example: Some(Example {
        release: "1.0",
        before: "",
        trips: "Kafka/c: {kafka: {authorization: {type: custom, authorizerClass: \
                org.openpolicyagent.kafka.OpaAuthorizer}}}",
        spares: "Kafka/c: {kafka: {authorization: {type: custom, authorizerClass: own.Authorizer}}}",
    }),
    ..Rule::DEFAULT
};

fn opa_authorizer(here: &RuleContext, out: &mut Findings) {
    // A pool's own volume could still hold it.
    if here.field().text().starts_with("org.openpolicyagent.") {
        out.add(here.suspected(here.field_path(), here.rule.problem));
    }
}

static CONNECT_STORE_REMOVED: Rule = Rule {
    name: "connect-store-removed",
    code: &codes::CONFIG_INVALID,
    reaction: Unconcerned,
    releases: Releases::since(Release(0, 47)),
    problem: "Connect keeps its certificates as PEM, so this PKCS #12 store is no longer made",
    next: "Mount a store of your own, or give the certificates as PEM in ssl.truststore.certificates and \
           ssl.keystore.certificate.chain.",
    check: Check::Section {
        places: &[(&[Kind::Connect, Kind::Connector, Kind::MirrorMaker2], "spec")],
        field: "",
        when: &[],
        run: |here, out| report_texts(here, |text| is_store(text) && !is_mirror_store(text), out),
    },
    #[cfg(test)]
    example: Some(Example {
        release: "0.47",
        before: "",
        trips: "KafkaConnector/k: {config: {a: /tmp/kafka/cluster.truststore.p12}}",
        spares: "KafkaConnector/k: {config: {a: /tmp/kafka/clusters/a.truststore.p12}}",
    }),
    ..Rule::DEFAULT
};

static BROKER_STORE_REMOVED: Rule = Rule {
    name: "broker-store-removed",
    code: &codes::CONFIG_INVALID,
    reaction: Unconcerned,
    releases: Releases::since(Release(0, 49)),
    problem: "The brokers keep their certificates as PEM, so this PKCS #12 store is no longer made",
    next: "Mount a store of your own, or give the certificates as PEM in ssl.truststore.certificates and \
           ssl.keystore.certificate.chain.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "",
        when: &[],
        run: |here, out| report_texts(here, is_broker_store, out),
    },
    #[cfg(test)]
    example: Some(Example {
        release: "0.49",
        before: "",
        trips: "Kafka/c: {kafka: {config: {own.store: /tmp/kafka/clients.truststore.p12}}}",
        spares: "Kafka/c: {kafka: {config: {own.store: /tmp/kafka/authz-opa.truststore.p12}}}",
    }),
    ..Rule::DEFAULT
};

static MIRROR_STORE_REMOVED: Rule = Rule {
    name: "mirror-store-removed",
    code: &codes::CONFIG_INVALID,
    reaction: Unconcerned,
    releases: Releases::since(Release(1, 1)),
    problem: "MirrorMaker 2 keeps its clusters' certificates as PEM, so this PKCS #12 store is no longer \
              made",
    next: "Mount a store of your own, or give the certificates as PEM in ssl.truststore.certificates and \
           ssl.keystore.certificate.chain.",
    check: Check::Section {
        places: sections::MIRROR_MAKER,
        field: "",
        when: &[],
        run: |here, out| report_texts(here, is_mirror_store, out),
    },
    #[cfg(test)]
    example: Some(Example {
        release: "1.1",
        before: "",
        trips: "KafkaMirrorMaker2/m: {mirrors: [{sourceConnector: {config: {a: \
                /tmp/kafka/clusters/a.truststore.p12}}}]}",
        spares: "KafkaMirrorMaker2/m: {mirrors: [{sourceConnector: {config: {a: /mnt/a.truststore.p12}}}]}",
    }),
    ..Rule::DEFAULT
};

fn is_store(text: &str) -> bool {
    text.starts_with("/tmp/kafka/") && text.ends_with(".p12")
}

fn is_mirror_store(text: &str) -> bool {
    is_store(text) && text.starts_with("/tmp/kafka/clusters/")
}

/// The stores of OAuth and of the authorizers stay for as long as those types exist.
fn is_broker_store(text: &str) -> bool {
    is_store(text) && !text.starts_with("/tmp/kafka/oauth-") && !text.starts_with("/tmp/kafka/authz-")
}

/// Wherever in the section such a text stands.
fn report_texts(here: &RuleContext, test: fn(&str) -> bool, out: &mut Findings) {
    for path in here.value.paths_where(&|value| value.as_str().is_some_and(test)) {
        out.add(here.found(here.path.join(&path), here.rule.problem));
    }
}

/// Only suspected, since an image or a plugin of the user's own may bring the class back.
fn report_classes(here: &RuleContext, test: fn(&str) -> bool, out: &mut Findings) {
    for path in here.value.paths_where(&|value| value.as_str().is_some_and(test)) {
        out.add(here.suspected(here.path.join(&path), here.rule.problem));
    }
}
