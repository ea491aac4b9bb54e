//! The Secrets and ConfigMaps that a spec names.

use serde_json::Value;

use super::unions;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::model::kind::{CONFIG_MAP, SECRET};
use crate::model::{Kind, Resource, ResourceId};

#[derive(Debug, Clone)]
pub struct Reference {
    /// The rule that reports it when it is missing.
    pub rule: &'static str,
    pub path: FieldPath,
    pub object: ResourceId,
    pub keys: Vec<String>,
}

/// Where a client's `tls` and `authentication` stand.
pub const CLIENTS: &[(&[Kind], &str)] = &[
    (&[Kind::Connect, Kind::Bridge], "spec"),
    (&[Kind::MirrorMaker2], "spec.clusters[]"),
    (&[Kind::MirrorMaker2], "spec.target"),
    (&[Kind::MirrorMaker2], "spec.mirrors[].source"),
];

/// The sections that describe a Java process, with its logging, metrics and resources.
pub const PROCESSES: &[(&[Kind], &str)] = &[
    (&[Kind::Kafka], "spec.kafka"),
    (&[Kind::Kafka], "spec.zookeeper"),
    (&[Kind::Kafka], "spec.cruiseControl"),
    (&[Kind::Kafka], "spec.kafkaExporter"),
    (&[Kind::Kafka], "spec.entityOperator.topicOperator"),
    (&[Kind::Kafka], "spec.entityOperator.userOperator"),
    (&[Kind::NodePool, Kind::Connect, Kind::MirrorMaker2, Kind::Bridge], "spec"),
];

pub const TEMPLATES: &[(&[Kind], &str)] = &[
    (&[Kind::Kafka], "spec.kafka.template"),
    (&[Kind::Kafka], "spec.zookeeper.template"),
    (&[Kind::Kafka], "spec.cruiseControl.template"),
    (&[Kind::Kafka], "spec.kafkaExporter.template"),
    (&[Kind::Kafka], "spec.entityOperator.template"),
    (&[Kind::NodePool, Kind::Connect, Kind::MirrorMaker2, Kind::Bridge, Kind::User], "spec.template"),
];

const KAFKA: &[(&[Kind], &str)] = &[(&[Kind::Kafka], "spec")];
const USER: &[(&[Kind], &str)] = &[(&[Kind::User], "spec")];

/// The rule, the sections, the reference inside one, what it names, and its fields that name keys.
type Row =
    (&'static str, &'static [(&'static [Kind], &'static str)], &'static str, Kind, &'static [&'static str]);

#[rustfmt::skip]
const ROWS: &[Row] = &[
    ("listener-cert-secret-missing", KAFKA, "kafka.listeners[].configuration.brokerCertChainAndKey", SECRET,
        &["certificate", "key"]),
    ("cruise-control-api-users", KAFKA, "cruiseControl.apiUsers.valueFrom.secretKeyRef", SECRET, &["key"]),
    ("logging-configmap-missing", PROCESSES, "logging.valueFrom.configMapKeyRef", CONFIG_MAP, &["key"]),
    ("metrics-configmap-missing", PROCESSES, "metricsConfig.valueFrom.configMapKeyRef", CONFIG_MAP, &["key"]),
    ("user-password-secret", USER, "authentication.password.valueFrom.secretKeyRef", SECRET, &["key"]),
    ("client-secret-missing", CLIENTS, "tls.trustedCertificates[]", SECRET, &["certificate"]),
    ("client-secret-missing", CLIENTS, "authentication.certificateAndKey", SECRET, &["certificate", "key"]),
    ("client-secret-missing", CLIENTS, "authentication.passwordSecret", SECRET, &["password"]),
    ("client-secret-missing", CLIENTS, "authentication.clientSecret", SECRET, &["key"]),
    ("client-secret-missing", CLIENTS, "authentication.accessToken", SECRET, &["key"]),
    ("client-secret-missing", CLIENTS, "authentication.refreshToken", SECRET, &["key"]),
    ("client-secret-missing", CLIENTS, "authentication.clientAssertion", SECRET, &["key"]),
    ("client-secret-missing", CLIENTS, "authentication.tlsTrustedCertificates[]", SECRET, &["certificate"]),
    ("pod-reference-missing", KAFKA, "kafka.listeners[].authentication.clientSecret", SECRET, &["key"]),
    ("pod-reference-missing", KAFKA, "kafka.listeners[].authentication.tlsTrustedCertificates[]", SECRET,
        &["certificate"]),
    ("pod-reference-missing", TEMPLATES, "pod.volumes[].secret", SECRET, &[]),
    ("pod-reference-missing", TEMPLATES, "pod.volumes[].configMap", CONFIG_MAP, &[]),
    ("pod-reference-missing", TEMPLATES, "kafkaContainer.env[].valueFrom.secretKeyRef", SECRET, &["key"]),
    ("pod-reference-missing", TEMPLATES, "kafkaContainer.env[].valueFrom.configMapKeyRef", CONFIG_MAP,
        &["key"]),
    ("pod-reference-missing", TEMPLATES, "connectContainer.env[].valueFrom.secretKeyRef", SECRET, &["key"]),
    ("pod-reference-missing", TEMPLATES, "connectContainer.env[].valueFrom.configMapKeyRef", CONFIG_MAP,
        &["key"]),
    ("pod-reference-missing", CLIENTS, "externalConfiguration.env[].valueFrom.secretKeyRef", SECRET,
        &["key"]),
    ("pod-reference-missing", CLIENTS, "externalConfiguration.volumes[].secret", SECRET, &[]),
    ("pod-reference-missing", CLIENTS, "externalConfiguration.volumes[].configMap", CONFIG_MAP, &[]),
];

/// Each certificate authority's section, and the ending of its key's Secret.
pub const AUTHORITIES: [(&str, &str); 2] = [("clusterCa", "cluster-ca"), ("clientsCa", "clients-ca")];

/// The Secret of an authority's certificate.
pub fn authority_secret(kafka: &ResourceId, ending: &str) -> ResourceId {
    kafka.sibling(SECRET, &format!("{}-{ending}-cert", kafka.name))
}

/// The Secret of an authority's key.
pub fn authority_key_secret(kafka: &ResourceId, ending: &str) -> ResourceId {
    kafka.sibling(SECRET, &format!("{}-{ending}", kafka.name))
}

/// The ConfigMap in which the operator tells Cruise Control of the brokers and their disks.
pub fn cruise_control_config(kafka: &ResourceId) -> ResourceId {
    kafka.sibling(CONFIG_MAP, &format!("{}-cruise-control-config", kafka.name))
}

/// The values that a resource has at these places.
pub fn sections_at<'a>(resource: &'a Resource, places: &[(&[Kind], &str)]) -> Vec<(FieldPath, &'a Value)> {
    let own = places.iter().filter(|(kinds, _)| kinds.contains(&resource.id.kind));
    own.flat_map(|(_, pattern)| resource.body.select(pattern)).collect()
}

pub fn references_of(resource: &Resource) -> Vec<Reference> {
    let mut found = Vec::new();
    for (rule, places, pattern, kind, key_fields) in ROWS {
        for (start, section) in sections_at(resource, places) {
            for (path, reference) in section.select(pattern) {
                let name =
                    reference["secretName"].as_str().or(reference["name"].as_str()).unwrap_or_default();
                let keys = key_fields.iter().filter_map(|field| reference[field].as_str().map(str::to_owned));
                // The operator does not honour `optional`; only Kubernetes does.
                if !(name.is_empty() || (*rule == "pod-reference-missing" && reference["optional"] == true)) {
                    let object = resource.id.sibling(*kind, name);
                    found.push(Reference { rule, path: start.join(&path), object, keys: keys.collect() });
                }
            }
        }
    }
    if resource.id.kind == Kind::Kafka {
        for (section, ending) in AUTHORITIES {
            if resource.body["spec"][section]["generateCertificateAuthority"] == false {
                found.extend([("", "ca.key"), ("-cert", "ca.crt")].map(|(suffix, key)| Reference {
                    rule: "ca-secrets-missing",
                    path: FieldPath::dotted("spec").key(section),
                    object: resource.id.sibling(SECRET, &format!("{}-{ending}{suffix}", resource.id.name)),
                    keys: vec![key.to_owned()],
                }));
            }
        }
    }
    if !found.is_empty() {
        let ignored = unions::foreign_fields(resource.id.kind, &resource.body);
        found.retain(|reference| !ignored.iter().any(|foreign| reference.path.starts_with(&foreign.path)));
    }
    found
}
