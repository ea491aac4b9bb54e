//! What changes between releases in ways that no rule can see, such as a class that left the images.
//! The facts are from Strimzi's changelog, 0.32 to 1.2.

use serde_json::Value;

use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::checks::finding::Severity;
use crate::model::{Kind, Release, Resource, Resources};

pub struct Hazard {
    pub when: When,
    pub severity: Severity,
    pub find: fn(&Resource, &Resources) -> Vec<FieldPath>,
    pub problem: &'static str,
    pub next: &'static str,
}

#[derive(Clone, Copy)]
pub enum When {
    /// The route reaches or passes this release.
    From(Release),
    /// The route stops on this release.
    StoppingOn(Release),
    Kafka4,
}

pub static HAZARDS: &[Hazard] = &[
    Hazard {
        when: When::From(Release(0, 33)),
        severity: Severity::Warning,
        find: |resource, _| texts(resource, |text| text == "OTEL_EXPORTER_JAEGER_ENDPOINT"),
        problem: "From Strimzi 0.33 the images send traces by OTLP, and have no Jaeger exporter.",
        next: "Set OTEL_EXPORTER_OTLP_ENDPOINT instead.",
    },
    Hazard {
        when: When::From(Release(0, 37)),
        severity: Severity::Warning,
        find: |resource, _| fields(resource, "spec.tracing.type", |kind| kind == "jaeger"),
        problem: "From Strimzi 0.37, tracing of type jaeger does nothing.",
        next: "Use type opentelemetry.",
    },
    Hazard {
        when: When::From(Release(0, 46)),
        severity: Severity::Error,
        find: |resource, _| texts(resource, |text| text.contains("io.strimzi.kafka.EnvVarConfigProvider")),
        problem: "The images of Strimzi 0.46 and later lack the class io.strimzi.kafka.EnvVarConfigProvider.",
        next: "Use org.apache.kafka.common.config.provider.EnvVarConfigProvider, which Kafka has from 3.5.",
    },
    Hazard {
        when: When::From(Release(0, 46)),
        severity: Severity::Error,
        find: |resource, _| texts(resource, |text| text.contains("io.strimzi.kafka.connect.mirror.")),
        problem: "The images of Strimzi 0.46 and later lack Strimzi's own IdentityReplicationPolicy.",
        next: "Use org.apache.kafka.connect.mirror.IdentityReplicationPolicy.",
    },
    Hazard {
        when: When::From(Release(0, 46)),
        severity: Severity::Warning,
        find: |resource, _| texts(resource, |text| text == "statefulset.kubernetes.io/pod-name"),
        problem: "From Strimzi 0.46, pods do not have the label statefulset.kubernetes.io/pod-name.",
        next: "Use strimzi.io/pod-name.",
    },
    Hazard {
        when: When::Kafka4,
        severity: Severity::Warning,
        find: log4j_1_settings,
        problem: "Kafka 4 logs with Log4j 2, which does not read settings that were written for Log4j 1.",
        next: "Check this logging, and change it in the same edit that sets Kafka 4.",
    },
    Hazard {
        when: When::From(Release(0, 47)),
        severity: Severity::Warning,
        find: |resource, _| match resource.id.kind {
            Kind::Connector | Kind::MirrorMaker2 => {
                texts(resource, |text| text.starts_with("/tmp/kafka/") && text.ends_with(".p12"))
            }
            _ => Vec::new(),
        },
        problem: "From Strimzi 0.47, Connect keeps its certificates as PEM, so this store is no longer made.",
        next: "Use ssl.truststore.certificates and ssl.keystore.certificate.chain.",
    },
    Hazard {
        when: When::From(Release(0, 48)),
        severity: Severity::Note,
        find: |resource, _| {
            let has_acls = resource.at("spec.kafka.authorization.type") == "simple";
            fields(resource, "spec.entityOperator.userOperator", |_| has_acls)
        },
        problem: "From Strimzi 0.48, the User Operator no longer leaves the ACLs of the users * and \
            ANONYMOUS alone.",
        next: "If you made such ACLs by hand, set STRIMZI_IGNORED_USERS_PATTERN in its container.",
    },
    Hazard {
        when: When::From(Release(0, 49)),
        severity: Severity::Warning,
        find: rack_without_spreading,
        problem: "From Strimzi 0.49, rack no longer spreads the pods over the zones.",
        next: "Add topologySpreadConstraints or an affinity to the pod template.",
    },
    Hazard {
        when: When::From(Release(0, 49)),
        severity: Severity::Note,
        find: |resource, all| {
            let pools = all.members(&resource.id, Kind::NodePool);
            let has_own = pools.iter().any(|pool| !pool.at("spec.template").is_blank());
            fields(resource, "spec.kafka.template", |template| has_own && !template.is_blank())
        },
        problem: "From Strimzi 0.49, a pool gets those sections of its Kafka's template that it does not \
            have itself.",
        next: "`kubectl strimzi templates --compare-to 0.49` shows what changes.",
    },
    Hazard {
        when: When::StoppingOn(Release(0, 49)),
        severity: Severity::Warning,
        find: |resource, _| {
            fields(resource, "spec.clusterCa", |ca| ca["generateCertificateAuthority"] == false)
        },
        problem: "From Strimzi 0.49.0 to 0.50.0, brokers do not send the chain of your own CA, so a \
            client that trusts only its root cannot connect.",
        next: "Go to 0.50.1 or later instead.",
    },
    Hazard {
        when: When::From(Release(1, 0)),
        severity: Severity::Error,
        find: |resource, _| {
            let has_own_copy = !resource.at("spec.kafka.image").is_null()
                || !resource.at("spec.kafka.template.pod.volumes").is_blank();
            let is_opa = |class: &Value| class.text().starts_with("org.openpolicyagent.");
            fields(resource, "spec.kafka.authorization.authorizerClass", |class| {
                is_opa(class) && !has_own_copy
            })
        },
        problem: "The images of Strimzi 1.0 and later lack the Open Policy Agent authorizer.",
        next: "Add it in an image of your own, or mount it as a volume.",
    },
    Hazard {
        when: When::From(Release(1, 0)),
        severity: Severity::Warning,
        find: |resource, _| match resource.id.kind {
            Kind::Bridge => [
                fields(resource, "spec.metricsConfig", Value::is_object),
                fields(resource, "spec.enableMetrics", |on| on == true),
            ]
            .concat(),
            _ => Vec::new(),
        },
        problem: "From Strimzi 1.0, the bridge serves its metrics on port 8081, and not on its HTTP port.",
        next: "Change what scrapes them.",
    },
];

fn fields(resource: &Resource, pattern: &str, test: impl Fn(&Value) -> bool) -> Vec<FieldPath> {
    let found = resource.body.select(pattern).into_iter();
    found.filter(|(_, value)| !value.is_null() && test(value)).map(|(path, _)| path).collect()
}

/// Wherever in the spec such a text stands.
fn texts(resource: &Resource, test: impl Fn(&str) -> bool) -> Vec<FieldPath> {
    let paths = resource.body["spec"].paths_where(&|value| value.as_str().is_some_and(&test));
    paths.iter().map(|path| FieldPath::dotted("spec").join(path)).collect()
}

fn log4j_1_settings(resource: &Resource, _: &Resources) -> Vec<FieldPath> {
    let section = match resource.id.kind {
        Kind::Kafka => "spec.kafka.logging",
        Kind::Connect | Kind::MirrorMaker2 => "spec.logging",
        _ => return Vec::new(),
    };
    let is_for_log4j_1 = |key: &str| key.starts_with("log4j.") || key.ends_with(".root.logger.level");
    fields(resource, section, |logging| {
        logging["type"] == "external" || logging["loggers"].entries().any(|(key, _)| is_for_log4j_1(key))
    })
}

fn rack_without_spreading(kafka: &Resource, all: &Resources) -> Vec<FieldPath> {
    let spreads = |pod: &Value| !pod["topologySpreadConstraints"].is_blank() || !pod["affinity"].is_blank();
    let pools = all.members(&kafka.id, Kind::NodePool);
    let is_spread = spreads(kafka.at("spec.kafka.template.pod"))
        || pools.iter().any(|pool| spreads(pool.at("spec.template.pod")));
    fields(kafka, "spec.kafka.rack", |_| !is_spread)
}
