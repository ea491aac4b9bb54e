//! The config keys that the operator owns, and so drops from what a user writes.

use serde_json::Value;

use crate::base::json::Json;
use crate::model::Release;

/// Each list holds words, with the first release to which they apply.
type Words = &'static [(Release, &'static [&'static str])];

#[derive(Debug)]
pub struct OwnedKeys {
    /// Compared with the lower-cased key.
    prefixes: Words,
    /// Compared with the key as written.
    exceptions: Words,
    whole_keys: Words,
}

const ALWAYS: Release = Release::OLDEST;
const REPORTER: (Release, &[&str]) = (Release(0, 48), &["prometheus.metrics.reporter."]);
#[rustfmt::skip]
const CLIENT_TLS: Words =
    &[(ALWAYS, &["ssl.endpoint.identification.algorithm", "ssl.cipher.suites", "ssl.protocol",
        "ssl.enabled.protocols"])];
#[rustfmt::skip]
const WORKER: (Release, &[&str]) = (
    ALWAYS,
    &["ssl.", "sasl.", "security.", "listeners", "plugin.path", "rest.", "bootstrap.servers",
        "consumer.interceptor.classes", "producer.interceptor.classes"],
);

#[rustfmt::skip]
pub const BROKER_KEYS: OwnedKeys = OwnedKeys {
    prefixes: &[
        (
            ALWAYS,
            &["listeners", "advertised.", "broker.", "listener.", "host.name", "port",
                "inter.broker.listener.name", "sasl.", "ssl.", "security.", "password.", "log.dir",
                "zookeeper.connect", "zookeeper.set.acl", "zookeeper.ssl", "authorizer.", "super.user",
                "cruise.control.metrics.topic", "cruise.control.metrics.reporter.bootstrap.servers",
                "node.id", "process.roles", "controller."],
        ),
        (Release(0, 37), &["metadata.log.dir"]),
        (Release(0, 40), &["zookeeper.metadata.migration.enable"]),
        (
            Release(0, 42),
            &["client.quota.callback.static.kafka.admin.", "client.quota.callback.static.produce",
                "client.quota.callback.static.fetch",
                "client.quota.callback.static.storage.per.volume.limit.min.available.",
                "client.quota.callback.static.excluded.principal.name.list"],
        ),
        (Release(0, 47), &["prometheus.metrics.reporter."]),
        (Release(1, 2), &["cordoned.log.dirs"]),
    ],
    exceptions: &[
        (
            ALWAYS,
            &["zookeeper.connection.timeout.ms", "sasl.server.max.receive.size", "ssl.cipher.suites",
                "ssl.protocol", "ssl.enabled.protocols", "cruise.control.metrics.topic.num.partitions",
                "cruise.control.metrics.topic.replication.factor",
                "cruise.control.metrics.topic.retention.ms",
                "cruise.control.metrics.topic.auto.create.retries",
                "cruise.control.metrics.topic.auto.create.timeout.ms",
                "cruise.control.metrics.topic.min.insync.replicas",
                "controller.quorum.election.backoff.max.ms", "controller.quorum.election.timeout.ms",
                "controller.quorum.fetch.timeout.ms"],
        ),
        (Release(0, 33), &["ssl.secure.random.implementation"]), (Release(0, 48),
            &["broker.session.timeout.ms", "broker.heartbeat.interval.ms", "controller.socket.timeout.ms"],
        ),
    ],
    whole_keys: &[],
};

/// Allowed after `listener.name.NAME-PORT.` for a listener that exists.
pub const PER_LISTENER: (Release, &[&str]) =
    (Release(0, 51), &["connections.max.reauth.ms", "max.connections", "max.connection.creation.rate"]);

/// The operator lists more, but with capitals, which a lower-cased key never matches.
#[rustfmt::skip]
pub const ZOOKEEPER_KEYS: OwnedKeys = OwnedKeys {
    prefixes: &[(ALWAYS, &["server.", "quorum.auth", "snapshot.trust.empty", "4lw.commands.whitelist",
        "ssl."])],
    exceptions: &[(
        ALWAYS,
        &["ssl.protocol", "ssl.quorum.protocol", "ssl.enabledProtocols", "ssl.quorum.enabledProtocols",
            "ssl.ciphersuites", "ssl.quorum.ciphersuites", "ssl.hostnameVerification",
            "ssl.quorum.hostnameVerification"],
    )],
    whole_keys: &[],
};

#[rustfmt::skip]
pub const CRUISE_CONTROL_KEYS: OwnedKeys = OwnedKeys {
    prefixes: &[(
        ALWAYS,
        &["bootstrap.servers", "client.id", "zookeeper.", "network.", "security.", "failed.brokers.zk.path",
            "webserver.http.", "webserver.api.urlprefix", "webserver.session.path", "webserver.accesslog.",
            "two.step.", "request.reason.required", "metric.reporter.sampler.bootstrap.servers",
            "capacity.config.file", "self.healing.", "ssl.", "kafka.broker.failure.detection.enable",
            "topic.config.provider.class"],
    )],
    exceptions: &[(
        ALWAYS,
        &["ssl.cipher.suites", "ssl.protocol", "ssl.enabled.protocols", "webserver.http.cors.enabled",
            "webserver.http.cors.origin", "webserver.http.cors.exposeheaders", "webserver.security.enable",
            "webserver.ssl.enable"],
    )],
    whole_keys: &[],
};

pub const CONNECT_KEYS: OwnedKeys =
    OwnedKeys { prefixes: &[WORKER, REPORTER], exceptions: CLIENT_TLS, whole_keys: &[] };
pub const MIRROR_KEYS: OwnedKeys = OwnedKeys { prefixes: &[WORKER], exceptions: CLIENT_TLS, whole_keys: &[] };

#[rustfmt::skip]
pub const CONNECTOR_KEYS: OwnedKeys = OwnedKeys {
    prefixes: &[],
    exceptions: &[],
    whole_keys: &[(ALWAYS, &["connector.class", "tasks.max"]), (Release(0, 42), &["name"]), (Release(0, 50),
        &["connector.plugin.version"])],
};

pub const BRIDGE_CLIENT_KEYS: OwnedKeys = OwnedKeys {
    prefixes: &[(ALWAYS, &["ssl.", "bootstrap.servers", "sasl.", "security."])],
    exceptions: CLIENT_TLS,
    whole_keys: &[],
};

pub const BRIDGE_CONSUMER_KEYS: OwnedKeys = OwnedKeys {
    prefixes: &[(ALWAYS, &["ssl.", "bootstrap.servers", "group.id", "sasl.", "security."])],
    ..BRIDGE_CLIENT_KEYS
};

pub const BRIDGE_KEYS: OwnedKeys = OwnedKeys {
    prefixes: &[(ALWAYS, &["kafka.", "http.", "bridge.metrics."])],
    exceptions: &[],
    whole_keys: &[(ALWAYS, &["bridge.id", "bridge.tracing", "bridge.metrics"])],
};

pub const BRIDGE_TLS_KEYS: OwnedKeys = OwnedKeys {
    prefixes: &[(ALWAYS, &["ssl."])],
    exceptions: &[(ALWAYS, &["ssl.enabled.cipher.suites", "ssl.enabled.protocols"])],
    whole_keys: &[],
};

#[rustfmt::skip]
const KANIKO_OPTIONS: Words = &[
    (
        ALWAYS,
        &["--customPlatform", "--insecure", "--insecure-pull", "--insecure-registry", "--log-format",
            "--log-timestamp", "--registry-mirror", "--reproducible", "--single-snapshot",
            "--skip-tls-verify", "--skip-tls-verify-pull", "--skip-tls-verify-registry", "--verbosity",
            "--snapshotMode", "--use-new-run"],
    ),
    (Release(0, 45), &["--custom-platform", "--registry-certificate", "--registry-client-cert"]),
    (Release(0, 46), &["--ignore-path"]),
];

pub fn kaniko_takes(option: &str, release: Release) -> bool {
    KANIKO_OPTIONS.iter().any(|(since, options)| release >= *since && options.contains(&option))
}

pub const BUILDAH_BUILD_OPTIONS: &[&str] =
    &["--authfile", "--cert-dir", "--creds", "--decryption-key", "--retry", "--retry-delay", "--tls-verify"];
pub const BUILDAH_PUSH_OPTIONS: &[&str] =
    &["--authfile", "--cert-dir", "--creds", "--quiet", "--retry", "--retry-delay", "--tls-verify"];

/// The config keys that make up a Connect cluster's identity: each with the field that takes its
/// place, and the ending of its default.
pub const WORKER_IDENTITY: [(&str, &str, &str); 4] = [
    ("group.id", "groupId", ""),
    ("config.storage.topic", "configStorageTopic", "-configs"),
    ("offset.storage.topic", "offsetStorageTopic", "-offsets"),
    ("status.storage.topic", "statusStorageTopic", "-status"),
];

impl OwnedKeys {
    pub fn drops(&self, key: &str, release: Release) -> bool {
        let words = |lists: Words| {
            let in_force = lists.iter().filter(move |(since, _)| release >= *since);
            in_force.flat_map(|(_, words)| words.iter().copied())
        };
        let lower = key.to_lowercase();
        words(self.whole_keys).any(|whole| whole == lower)
            || (words(self.prefixes).any(|prefix| lower.starts_with(prefix))
                && !words(self.exceptions).any(|kept| kept == key))
    }
}

/// Whether the operator keeps this key of `spec.kafka.config` from the brokers.
pub fn drops_broker_key(kafka: &Value, key: &str, release: Release) -> bool {
    let is_for = |listener: &Value| {
        let prefix = format!("listener.name.{}-{}.", listener["name"].text(), listener["port"]);
        key.strip_prefix(&prefix).is_some_and(|rest| PER_LISTENER.1.contains(&rest))
    };
    BROKER_KEYS.drops(key, release)
        && !(release >= PER_LISTENER.0 && kafka["listeners"].items().iter().any(is_for))
}
