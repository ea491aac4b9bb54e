//! The Kafka and metadata versions that a cluster runs, and those that it will get.

use std::collections::BTreeSet;

use super::detect::Detected;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::catalog::kafka_versions::{PatchRelease, kafka_versions_of, patch_releases};
use crate::model::kafka_version::{KafkaVersion, Series};
use crate::model::{Kind, Release, Releases, Resource};

pub const PROTOCOL_VERSION: &str = "inter.broker.protocol.version";
pub const MESSAGE_FORMAT: &str = "log.message.format.version";

/// Where a resource pins its Kafka version, if the operator then looks it up.
pub fn version_path(resource: &Resource) -> Option<FieldPath> {
    match resource.id.kind {
        Kind::Kafka => Some(FieldPath::dotted("spec.kafka.version")),
        Kind::Connect | Kind::MirrorMaker2 if resource.at("spec.image").is_null() => {
            Some(FieldPath::dotted("spec.version"))
        }
        _ => None,
    }
}

pub fn pinned_version(resource: &Resource) -> Option<KafkaVersion> {
    KafkaVersion::parse(version_path(resource)?.find(&resource.body).text())
}

impl Detected {
    /// The patch releases that this may be. None for a release that the table does not have.
    pub fn patch_releases(&self) -> Vec<&'static PatchRelease> {
        let all = patch_releases(self.range);
        let spelling = self.version.trim_start_matches('v');
        match KafkaVersion::parse(spelling) {
            Some(_) => all.filter(|patch| patch.spelling == spelling).collect(),
            None => all.collect(),
        }
    }

    /// The versions that a Kafka may get. For one that is not at hand, all that the release runs.
    pub fn kafka_versions(&self, kafka: Option<&Resource>) -> BTreeSet<KafkaVersion> {
        if let Some(pinned) = kafka.and_then(pinned_version) {
            return BTreeSet::from([pinned]);
        }
        let mut candidates = self.patch_releases();
        if candidates.is_empty() {
            candidates =
                patch_releases(Releases::only(self.range.newest.clamp(Release(0, 23), Release::NEWEST)))
                    .collect();
        }
        match kafka {
            Some(_) => candidates.iter().map(|patch| patch.default).collect(),
            None => candidates.iter().flat_map(|patch| patch.supported.iter().copied()).collect(),
        }
    }

    /// Why `kafka_versions` may not hold the version that really runs.
    pub fn doubt_about_kafka_version(&self, kafka: Option<&Resource>) -> Option<String> {
        let asked = kafka.map_or("", |kafka| kafka.at("spec.kafka.version").text());
        if KafkaVersion::of_custom_build(asked).is_some() {
            return Some("This is a custom build of Kafka, which may differ".to_owned());
        }
        let is_unknown = asked.is_empty() && self.is_newer_than_known();
        is_unknown
            .then(|| format!("The plugin does not know which Kafka version Strimzi {} runs", self.version))
    }

    /// The series that a Kafka's spec asks for, unless that depends on the release.
    pub fn wanted_series(&self, kafka: &Resource) -> Option<Series> {
        let versions = self.kafka_versions(Some(kafka));
        Some(versions.first()?.series())
            .filter(|series| versions.iter().all(|version| version.series() == *series))
    }

    /// From the status, or else from a spec that stands for what runs.
    pub fn running_series(&self, kafka: &Resource) -> Option<Series> {
        let could_run =
            |series: &Series| kafka_versions_of(self.range).iter().any(|version| version.series() == *series);
        Series::from_json(kafka.at("status.kafkaVersion")).or(self.wanted_series(kafka).filter(could_run))
    }

    /// The version of what is on the disks: KRaft's metadata, or ZooKeeper's protocol and messages.
    pub fn running_format(&self, kafka: &Resource, uses_zookeeper: bool) -> Option<Series> {
        let running = self.running_series(kafka)?;
        let config = kafka.at("spec.kafka.config");
        if uses_zookeeper {
            let protocol = Series::from_json(&config[PROTOCOL_VERSION]).unwrap_or(running);
            return Some(protocol.max(Series::from_json(&config[MESSAGE_FORMAT]).unwrap_or(protocol)));
        }
        let asked = Series::from_json(kafka.at("spec.kafka.metadataVersion")).unwrap_or(running);
        Series::from_json(kafka.at("status.kafkaMetadataVersion")).or(Some(asked.min(running)))
    }
}
