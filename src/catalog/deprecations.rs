//! Deprecated fields. The CRDs do not mark them, so they are listed here.

use serde_json::Value;

use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::model::Kind::{
    self, Bridge, Connect, ConnectS2I, Connector, Kafka, MirrorMaker, MirrorMaker2, NodePool, User,
};
use crate::model::Release;
use GoneFrom::{NoneYet, V1, V1beta2};

/// The API version that no longer has a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GoneFrom {
    V1beta2,
    V1,
    NoneYet,
}

impl GoneFrom {
    pub fn api_version(self) -> Option<&'static str> {
        match self {
            V1beta2 => Some("v1beta2"),
            V1 => Some("v1"),
            NoneYet => None,
        }
    }

    pub fn covers(self, api_version: &str) -> bool {
        self != NoneYet && (api_version == "v1" || self.api_version() == Some(api_version))
    }
}

#[derive(Debug, Clone, Copy)]
enum When {
    Set,
    OfType(&'static str),
    IsMap,
}

#[derive(Debug)]
pub struct Deprecation {
    kinds: &'static [Kind],
    pattern: &'static str,
    when: When,
    pub since: Release,
    pub gone_from: GoneFrom,
    pub replacement: Option<&'static str>,
}

const fn field(
    kinds: &'static [Kind],
    pattern: &'static str,
    since: u16,
    gone_from: GoneFrom,
) -> Deprecation {
    Deprecation { kinds, pattern, when: When::Set, since: Release(0, since), gone_from, replacement: None }
}

impl Deprecation {
    const fn by(mut self, replacement: &'static str) -> Self {
        self.replacement = Some(replacement);
        self
    }

    const fn when(mut self, when: When) -> Self {
        self.when = when;
        self
    }

    const fn oauth(kinds: &'static [Kind], pattern: &'static str) -> Self {
        field(kinds, pattern, 49, V1).when(When::OfType("oauth")).by("type: custom")
    }

    /// Whether the whole field goes, rather than one of the forms it can take.
    pub fn is_whole_field(&self) -> bool {
        matches!(self.when, When::Set)
    }

    /// The deprecated thing at `path`, for a sentence.
    pub fn subject(&self, path: &FieldPath) -> String {
        match self.when {
            When::Set => path.last_key().to_owned(),
            When::OfType(name) => format!("{} of type {name}", path.last_key()),
            When::IsMap => format!("{} as a map", path.last_key()),
        }
    }
}

const KAFKA: &[Kind] = &[Kafka];
const WORKERS: &[Kind] = &[Connect, MirrorMaker2];
const MIRROR: &[Kind] = &[MirrorMaker2];
const OLD_WORKERS: &[Kind] = &[Connect, ConnectS2I, MirrorMaker, MirrorMaker2];

#[rustfmt::skip]
static DEPRECATIONS: &[Deprecation] = &[
    field(KAFKA, "spec.kafka.affinity", 12, V1beta2).by("spec.kafka.template.pod.affinity"),
    field(KAFKA, "spec.kafka.tolerations", 12, V1beta2).by("spec.kafka.template.pod.tolerations"),
    field(KAFKA, "spec.kafka.listeners", 20, V1beta2).when(When::IsMap).by("a list of listeners"),
    field(KAFKA, "spec.kafka.tlsSidecar", 20, V1beta2),
    field(KAFKA, "spec.kafka.template.tlsSidecarContainer", 20, V1beta2),
    field(KAFKA, "spec.kafka.template.externalBootstrapService.externalTrafficPolicy", 20, V1beta2),
    field(KAFKA, "spec.kafka.template.externalBootstrapService.loadBalancerSourceRanges", 20, V1beta2),
    field(KAFKA, "spec.kafka.template.perPodService.externalTrafficPolicy", 20, V1beta2),
    field(KAFKA, "spec.kafka.template.perPodService.loadBalancerSourceRanges", 20, V1beta2),
    field(KAFKA, "spec.zookeeper.affinity", 12, V1beta2).by("spec.zookeeper.template.pod.affinity"),
    field(KAFKA, "spec.zookeeper.tolerations", 12, V1beta2).by("spec.zookeeper.template.pod.tolerations"),
    field(KAFKA, "spec.zookeeper.tlsSidecar", 18, V1beta2),
    field(KAFKA, "spec.zookeeper.template.tlsSidecarContainer", 18, V1beta2),
    field(KAFKA, "spec.entityOperator.affinity", 12, V1beta2).by("spec.entityOperator.template.pod.affinity"),
    field(KAFKA, "spec.entityOperator.tolerations", 12, V1beta2).by("spec.entityOperator.template.pod.tolerations"),
    field(KAFKA, "spec.topicOperator", 12, V1beta2).by("spec.entityOperator.topicOperator"),
    field(OLD_WORKERS, "spec.affinity", 12, V1beta2).by("spec.template.pod.affinity"),
    field(OLD_WORKERS, "spec.tolerations", 12, V1beta2).by("spec.template.pod.tolerations"),

    field(KAFKA, "spec.kafka.replicas", 46, V1).by("spec.replicas of a KafkaNodePool"),
    field(KAFKA, "spec.kafka.storage", 46, V1).by("spec.storage of a KafkaNodePool"),
    field(KAFKA, "spec.kafka.resources", 49, V1).by("spec.resources of each KafkaNodePool"),
    field(KAFKA, "spec.kafka.storage.overrides", 43, V1),
    field(KAFKA, "spec.kafka.storage.volumes[].overrides", 43, V1),
    field(KAFKA, "spec.kafka.template.statefulset", 35, V1),
    field(KAFKA, "spec.kafka.authorization", 46, V1).when(When::OfType("opa")).by("type: custom"),
    field(KAFKA, "spec.kafka.authorization", 49, V1).when(When::OfType("keycloak")).by("type: custom"),
    field(KAFKA, "spec.kafka.listeners[]", 51, NoneYet).when(When::OfType("ingress")),
    Deprecation::oauth(KAFKA, "spec.kafka.listeners[].authentication"),
    field(KAFKA, "spec.kafka.listeners[].authentication.enableECDSA", 24, V1),
    field(KAFKA, "spec.kafka.listeners[].authentication.secrets", 46, V1).by("spec.kafka.template.pod.volumes"),
    field(KAFKA, "spec.zookeeper", 46, V1),
    field(KAFKA, "spec.zookeeper.storage.overrides", 43, V1),
    field(KAFKA, "spec.zookeeper.template.statefulset", 35, V1),
    field(KAFKA, "spec.entityOperator.tlsSidecar", 41, V1),
    field(KAFKA, "spec.entityOperator.template.tlsSidecarContainer", 41, V1),
    field(KAFKA, "spec.entityOperator.topicOperator.reconciliationIntervalSeconds", 42, V1).by("spec.entityOperator.topicOperator.reconciliationIntervalMs"),
    field(KAFKA, "spec.entityOperator.topicOperator.topicMetadataMaxAttempts", 41, V1),
    field(KAFKA, "spec.entityOperator.topicOperator.zookeeperSessionTimeoutSeconds", 41, V1),
    field(KAFKA, "spec.entityOperator.userOperator.reconciliationIntervalSeconds", 42, V1).by("spec.entityOperator.userOperator.reconciliationIntervalMs"),
    field(KAFKA, "spec.entityOperator.userOperator.zookeeperSessionTimeoutSeconds", 25, V1),
    field(KAFKA, "spec.cruiseControl.brokerCapacity.cpuUtilization", 29, V1),
    field(KAFKA, "spec.cruiseControl.brokerCapacity.disk", 29, V1),
    field(KAFKA, "spec.cruiseControl.tlsSidecar", 29, V1),
    field(KAFKA, "spec.cruiseControl.template.tlsSidecarContainer", 29, V1),
    field(KAFKA, "spec.kafkaExporter.template.service", 23, V1),
    field(KAFKA, "spec.jmxTrans", 33, V1),
    field(&[NodePool], "spec.storage.overrides", 43, V1),
    field(&[NodePool], "spec.storage.volumes[].overrides", 43, V1),

    Deprecation::oauth(&[Connect, Bridge], "spec.authentication"),
    field(&[Connect, MirrorMaker2, Bridge], "spec.tracing", 31, V1).when(When::OfType("jaeger")).by("type: opentelemetry"),
    field(WORKERS, "spec.externalConfiguration", 44, V1).by("spec.template"),
    field(WORKERS, "spec.externalConfiguration.env", 44, V1).by("spec.template.connectContainer.env"),
    field(WORKERS, "spec.externalConfiguration.volumes", 44, V1).by("spec.template.pod.volumes"),
    field(WORKERS, "spec.template.deployment", 39, V1),
    field(&[Connect], "spec.build.output.additionalKanikoOptions", 49, V1).by("spec.build.output.additionalBuildOptions"),
    field(&[Connector], "spec.pause", 38, V1).by("spec.state"),
    field(&[Bridge], "spec.enableMetrics", 48, V1).by("spec.metricsConfig"),
    field(&[User], "spec.authorization.acls[].operation", 32, V1).by("spec.authorization.acls[].operations"),

    field(MIRROR, "spec.clusters", 49, V1).by("spec.target and spec.mirrors[].source"),
    field(MIRROR, "spec.connectCluster", 49, V1).by("spec.target"),
    field(MIRROR, "spec.mirrors[].sourceCluster", 49, V1).by("spec.mirrors[].source"),
    field(MIRROR, "spec.mirrors[].targetCluster", 49, V1).by("spec.target"),
    field(MIRROR, "spec.mirrors[].heartbeatConnector", 49, V1),
    field(MIRROR, "spec.mirrors[].heartbeatConnector.pause", 38, V1).by("spec.mirrors[].heartbeatConnector.state"),
    field(MIRROR, "spec.mirrors[].checkpointConnector.pause", 38, V1).by("spec.mirrors[].checkpointConnector.state"),
    field(MIRROR, "spec.mirrors[].sourceConnector.pause", 38, V1).by("spec.mirrors[].sourceConnector.state"),
    field(MIRROR, "spec.mirrors[].groupsBlacklistPattern", 24, V1).by("spec.mirrors[].groupsExcludePattern"),
    field(MIRROR, "spec.mirrors[].topicsBlacklistPattern", 24, V1).by("spec.mirrors[].topicsExcludePattern"),
    Deprecation::oauth(MIRROR, "spec.clusters[].authentication"),
    Deprecation::oauth(MIRROR, "spec.target.authentication"),
    Deprecation::oauth(MIRROR, "spec.mirrors[].source.authentication"),
];

/// Every use of a field that some release deprecates.
pub fn uses(kind: Kind, body: &Value) -> Vec<(FieldPath, &'static Deprecation)> {
    let mut found = Vec::new();
    for deprecation in DEPRECATIONS.iter().filter(|row| row.kinds.contains(&kind)) {
        let matching =
            body.select(deprecation.pattern).into_iter().filter(|(_, value)| match deprecation.when {
                When::Set => true,
                When::OfType(name) => value["type"] == name,
                When::IsMap => value.is_object(),
            });
        found.extend(matching.map(|(path, _)| (path, deprecation)));
    }
    found
}
