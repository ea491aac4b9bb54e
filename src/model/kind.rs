//! The Strimzi kinds and their names.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub const KAFKA_GROUP: &str = "kafka.strimzi.io";
pub const CORE_GROUP: &str = "core.strimzi.io";

/// Ordered as reports list them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Kafka,
    NodePool,
    Connect,
    ConnectS2I,
    Connector,
    MirrorMaker,
    MirrorMaker2,
    Bridge,
    Rebalance,
    Topic,
    User,
    PodSet,
    /// From a newer release, or misspelled in a file.
    Unfamiliar(&'static str),
}

// Kubernetes' own kinds.
pub const CLAIM: Kind = Kind::Unfamiliar("PersistentVolumeClaim");
pub const STORAGE_CLASS: Kind = Kind::Unfamiliar("StorageClass");
pub const STATEFUL_SET: Kind = Kind::Unfamiliar("StatefulSet");
pub const NAMESPACE: Kind = Kind::Unfamiliar("Namespace");
pub const SECRET: Kind = Kind::Unfamiliar("Secret");
pub const CONFIG_MAP: Kind = Kind::Unfamiliar("ConfigMap");
pub const POD: Kind = Kind::Unfamiliar("Pod");

pub const DEPLOYMENT: Kind = Kind::Unfamiliar("Deployment");
pub const EVENT: Kind = Kind::Unfamiliar("Event");
pub const SERVICE_ACCOUNT: Kind = Kind::Unfamiliar("ServiceAccount");
pub const SERVICE: Kind = Kind::Unfamiliar("Service");
pub const INGRESS: Kind = Kind::Unfamiliar("Ingress");
pub const INGRESS_CLASS: Kind = Kind::Unfamiliar("IngressClass");
pub const ROUTE: Kind = Kind::Unfamiliar("Route");
pub const TLS_ROUTE: Kind = Kind::Unfamiliar("TLSRoute");

/// Stands in for a resource in a finding that is about a file or a folder.
pub const FILE: Kind = Kind::Unfamiliar("File");

const NAMES: [(Kind, &str, &str); 12] = [
    (Kind::Kafka, "Kafka", "k"),
    (Kind::NodePool, "KafkaNodePool", "knp"),
    (Kind::Connect, "KafkaConnect", "kc"),
    (Kind::ConnectS2I, "KafkaConnectS2I", "kcs2i"),
    (Kind::Connector, "KafkaConnector", "kctr"),
    (Kind::MirrorMaker, "KafkaMirrorMaker", "kmm"),
    (Kind::MirrorMaker2, "KafkaMirrorMaker2", "kmm2"),
    (Kind::Bridge, "KafkaBridge", "kb"),
    (Kind::Rebalance, "KafkaRebalance", "kr"),
    (Kind::Topic, "KafkaTopic", "kt"),
    (Kind::User, "KafkaUser", "ku"),
    (Kind::PodSet, "StrimziPodSet", "sps"),
];

impl Kind {
    pub const SCALABLE: [Self; 5] =
        [Self::Kafka, Self::NodePool, Self::Connect, Self::MirrorMaker2, Self::Bridge];

    /// Whether pods carry its name in their cluster label.
    pub fn has_pods(self) -> bool {
        matches!(self, Self::Kafka | Self::Connect | Self::MirrorMaker2 | Self::Bridge)
    }

    pub fn familiar() -> impl Iterator<Item = Self> {
        NAMES.iter().map(|(kind, ..)| *kind)
    }

    /// From a `kind` field.
    pub fn named(name: &str) -> Self {
        // Leaking the rare unfamiliar name keeps `Kind` a `Copy` type.
        let familiar = Self::familiar().find(|kind| kind.name() == name);
        familiar.unwrap_or_else(|| Self::Unfamiliar(name.to_owned().leak()))
    }

    /// From any spelling that kubectl takes: `knp`, `Kafkas`, `kafkas.v1.kafka.strimzi.io`.
    pub fn spelled(word: &str) -> Option<Self> {
        let word = word.to_lowercase();
        let (word, group) = word.split_once('.').unwrap_or((&word, ""));
        let (kind, ..) = NAMES.iter().find(|(kind, name, short)| {
            word == *short || word == kind.plural() || name.eq_ignore_ascii_case(word)
        })?;
        let (_, unversioned) = group.split_once('.').unwrap_or_default();
        (kind.group().starts_with(group) || unversioned == kind.group()).then_some(*kind)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Unfamiliar(name) => name,
            _ => NAMES.iter().find(|(kind, ..)| *kind == self).map_or("", |(_, name, _)| name),
        }
    }

    pub fn singular(self) -> String {
        self.name().to_lowercase()
    }

    pub fn plural(self) -> String {
        self.singular() + "s"
    }

    pub fn group(self) -> &'static str {
        if self == Self::PodSet { CORE_GROUP } else { KAFKA_GROUP }
    }

    /// Whether resources of this kind describe Kafka nodes.
    pub fn has_nodes(self) -> bool {
        matches!(self, Self::Kafka | Self::NodePool)
    }

    /// Kinds that a fleet has by the thousand.
    pub fn is_numerous(self) -> bool {
        matches!(self, Self::Topic | Self::User)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Kind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::named(&String::deserialize(deserializer)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_kubectls_spellings() {
        for (word, kind) in [
            ("k", Some(Kind::Kafka)),
            ("KAFKAS", Some(Kind::Kafka)),
            ("kafka.kafka.strimzi.io", Some(Kind::Kafka)),
            ("kafkanodepools.v1beta2.kafka.strimzi.io", Some(Kind::NodePool)),
            ("KafkaMirrorMaker2", Some(Kind::MirrorMaker2)),
            ("kafkas.example.org", None),
            ("deployment", None),
        ] {
            assert_eq!(Kind::spelled(word), kind, "{word}");
        }
    }
}
