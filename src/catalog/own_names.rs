//! The volumes and variables that the operator gives its pods itself, from its source at each tag.

use crate::model::{Release, Releases};

/// The kinds of pod that take a template.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PodKind {
    Kafka,
    ZooKeeper,
    CruiseControl,
    Exporter,
    EntityOperator,
    Workers,
    Bridge,
}

/// Whether a pod has a volume whatever its spec says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Always,
    /// Only with some other setting, such as a rack or one of the entity operators.
    Sometimes,
}

use PodKind::*;
use Presence::*;

const ALWAYS: Releases = Releases::since(Release::OLDEST);

const fn since(major: u16, minor: u16) -> Releases {
    Releases::since(Release(major, minor))
}

const fn until(major: u16, minor: u16) -> Releases {
    Releases::until(Release(major, minor))
}

/// A name that ends in `-` stands for every name that starts so.
#[rustfmt::skip]
const VOLUMES: &[(&[PodKind], Releases, Presence, &[&str])] = &[
    (&[Kafka, ZooKeeper, CruiseControl, Exporter, Workers, Bridge], ALWAYS, Always, &["strimzi-tmp"]),
    (&[Kafka, EntityOperator, Workers, Bridge], since(1, 2), Always, &["kube-api-access"]),
    (&[Kafka, Workers, Bridge], ALWAYS, Sometimes, &["rack-volume"]),
    (&[Kafka, Workers, Bridge], until(0, 51), Sometimes, &["oauth-", "custom-", "authz-"]),
    (&[Kafka], ALWAYS, Always, &["kafka-metrics-and-logging", "ready-files"]),
    (&[Kafka], until(0, 48), Always, &["cluster-ca", "broker-certs", "client-ca-cert"]),
    (&[ZooKeeper], ALWAYS, Always, &["zookeeper-metrics-and-logging", "zookeeper-nodes", "cluster-ca-certs"]),
    (&[CruiseControl], ALWAYS, Always, &["cc-certs", "cluster-ca-certs", "config", "api-auth-config"]),
    (&[Exporter], ALWAYS, Always, &["kafka-exporter-certs", "cluster-ca-certs"]),
    (&[EntityOperator], ALWAYS, Sometimes, &["strimzi-to-tmp", "strimzi-uo-tmp", "cluster-ca-certs", "eto-cc-api",
        "entity-topic-operator-metrics-and-logging", "entity-user-operator-metrics-and-logging"]),
    (&[EntityOperator], until(1, 0), Sometimes, &["eto-certs"]),
    (&[EntityOperator], until(0, 49), Sometimes, &["euo-certs"]),
    (&[Workers, Bridge], until(0, 45), Always, &["kafka-metrics-and-logging"]),
    (&[Workers], since(0, 46), Always, &["kafka-connect-configurations"]),
    (&[Workers], ALWAYS, Sometimes, &["ext-conf-", "plugin-"]),
    (&[Bridge], since(0, 46), Always, &["kafka-bridge-configurations"]),
];

/// By the container's section in a template. Those that depend on `jvmOptions` are not listed.
#[rustfmt::skip]
const VARIABLES: &[(&str, Releases, &[&str])] = &[
    ("kafkaContainer", ALWAYS, &["STRIMZI_KAFKA_GC_LOG_ENABLED"]),
    ("kafkaContainer", until(0, 46), &["KAFKA_METRICS_ENABLED"]),
    ("kafkaContainer", since(0, 47), &["KAFKA_JMX_EXPORTER_ENABLED"]),
    ("kafkaContainer", since(0, 49), &["KAFKA_CLUSTER_NAME"]),
    ("zookeeperContainer", ALWAYS, &["STRIMZI_KAFKA_GC_LOG_ENABLED", "ZOOKEEPER_METRICS_ENABLED",
        "ZOOKEEPER_SNAPSHOT_CHECK_ENABLED", "ZOOKEEPER_CONFIGURATION"]),
    ("connectContainer", ALWAYS, &["STRIMZI_KAFKA_GC_LOG_ENABLED"]),
    ("connectContainer", until(0, 45), &["KAFKA_CONNECT_CONFIGURATION", "KAFKA_CONNECT_BOOTSTRAP_SERVERS"]),
    ("connectContainer", until(0, 47), &["KAFKA_CONNECT_METRICS_ENABLED"]),
    ("connectContainer", since(0, 48), &["KAFKA_CONNECT_JMX_EXPORTER_ENABLED"]),
    ("bridgeContainer", ALWAYS, &["STRIMZI_GC_LOG_ENABLED"]),
    ("bridgeContainer", until(0, 47), &["KAFKA_BRIDGE_METRICS_ENABLED"]),
    ("bridgeContainer", until(0, 45), &["KAFKA_BRIDGE_BOOTSTRAP_SERVERS", "KAFKA_BRIDGE_ADMIN_CLIENT_CONFIG",
        "KAFKA_BRIDGE_ID", "KAFKA_BRIDGE_HTTP_HOST", "KAFKA_BRIDGE_HTTP_PORT"]),
    ("cruiseControlContainer", ALWAYS, &["STRIMZI_KAFKA_GC_LOG_ENABLED", "STRIMZI_KAFKA_BOOTSTRAP_SERVERS",
        "STRIMZI_CC_API_AUTH_ENABLED", "STRIMZI_CC_API_SSL_ENABLED", "API_PORT", "API_HEALTHCHECK_PATH"]),
    ("cruiseControlContainer", until(0, 46), &["CRUISE_CONTROL_METRICS_ENABLED"]),
    ("cruiseControlContainer", since(0, 45), &["API_HEALTHCHECK_USERNAME"]),
    ("cruiseControlContainer", since(0, 47), &["CRUISE_CONTROL_JMX_EXPORTER_ENABLED"]),
    ("topicOperatorContainer", ALWAYS, &["STRIMZI_GC_LOG_ENABLED", "STRIMZI_KAFKA_BOOTSTRAP_SERVERS",
        "STRIMZI_NAMESPACE", "STRIMZI_RESOURCE_LABELS", "STRIMZI_SECURITY_PROTOCOL"]),
    ("topicOperatorContainer", until(0, 41), &["STRIMZI_FULL_RECONCILIATION_INTERVAL_MS"]),
    ("topicOperatorContainer", until(0, 51), &["STRIMZI_TLS_ENABLED"]),
    ("topicOperatorContainer", since(1, 0), &["STRIMZI_CLUSTER_NAMESPACE", "STRIMZI_TLS_SECRET_NAME",
        "STRIMZI_TLS_TRUSTED_CERTS_SECRET_NAME", "STRIMZI_TLS_KEY_NAME", "STRIMZI_TLS_CERT_NAME"]),
    ("userOperatorContainer", ALWAYS, &["STRIMZI_GC_LOG_ENABLED", "STRIMZI_KAFKA_BOOTSTRAP_SERVERS",
        "STRIMZI_NAMESPACE", "STRIMZI_LABELS", "STRIMZI_ACLS_ADMIN_API_SUPPORTED", "STRIMZI_CA_CERT_NAME",
        "STRIMZI_CA_KEY_NAME", "STRIMZI_CA_NAMESPACE", "STRIMZI_CA_RENEWAL", "STRIMZI_CA_VALIDITY",
        "STRIMZI_SECRET_PREFIX", "STRIMZI_CLUSTER_CA_CERT_SECRET_NAME", "STRIMZI_EO_KEY_SECRET_NAME"]),
    ("userOperatorContainer", until(0, 41), &["STRIMZI_FULL_RECONCILIATION_INTERVAL_MS"]),
    ("container", ALWAYS, &["KAFKA_EXPORTER_ENABLE_SARAMA", "KAFKA_EXPORTER_GROUP_REGEX",
        "KAFKA_EXPORTER_TOPIC_REGEX", "KAFKA_EXPORTER_KAFKA_SERVER", "KAFKA_EXPORTER_KAFKA_VERSION",
        "KAFKA_EXPORTER_LOGGING"]),
    ("container", since(0, 40), &["KAFKA_EXPORTER_OFFSET_SHOW_ALL"]),
    ("initContainer", ALWAYS, &["NODE_NAME"]),
];

/// None for a name that the operator never gives a volume of this pod.
pub fn own_volume(pod: PodKind, name: &str, release: Release) -> Option<Presence> {
    let is_named = |own: &&str| *own == name || (own.ends_with('-') && name.starts_with(own));
    let row = VOLUMES.iter().find(|(pods, releases, _, names)| {
        pods.contains(&pod) && releases.contains(release) && names.iter().any(is_named)
    });
    row.map(|(_, _, presence, _)| *presence)
}

pub fn is_own_variable(container: &str, name: &str, release: Release) -> bool {
    VARIABLES.iter().any(|(own, releases, names)| {
        *own == container && releases.contains(release) && names.contains(&name)
    })
}
