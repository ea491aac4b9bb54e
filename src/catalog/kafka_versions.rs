//! The Kafka versions that each Strimzi release runs, and the metadata versions that Kafka knows.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::rows;
use crate::model::kafka_version::{KafkaVersion, Series};
use crate::model::{Release, Releases};

#[derive(Debug)]
pub struct PatchRelease {
    /// With its patch number, since patch releases differ.
    pub spelling: &'static str,
    pub release: Release,
    pub supported: Vec<KafkaVersion>,
    pub default: KafkaVersion,
}

static PATCH_RELEASES: LazyLock<Vec<PatchRelease>> = LazyLock::new(|| {
    let patch = |[spelling, supported, default]: [&'static str; 3]| {
        let supported = supported.split(',').filter_map(KafkaVersion::parse).collect();
        Some(PatchRelease {
            spelling,
            release: spelling.parse().ok()?,
            supported,
            default: KafkaVersion::parse(default)?,
        })
    };
    let mut all: Vec<_> = rows(include_str!("data/kafka-versions.tsv")).filter_map(patch).collect();
    all.sort_by_key(|patch| patch.release);
    all
});

/// Oldest first.
pub fn patch_releases(range: Releases) -> impl DoubleEndedIterator<Item = &'static PatchRelease> + Clone {
    PATCH_RELEASES.iter().filter(move |patch| range.contains(patch.release))
}

pub fn kafka_versions_of(range: Releases) -> BTreeSet<KafkaVersion> {
    patch_releases(range).flat_map(|patch| patch.supported.iter().copied()).collect()
}

pub fn releases_that_run(version: KafkaVersion) -> Option<Releases> {
    let mut running = patch_releases(Releases::ALL).filter(|patch| patch.supported.contains(&version));
    let oldest = running.next()?.release;
    Some(Releases { oldest, newest: running.next_back().map_or(oldest, |last| last.release) })
}

/// The highest `-IV` of the series that have more than `-IV0`, and of the newest. A later series may have
/// any.
const LAST_REVISIONS: [(Series, u8); 11] = [
    (Series(2, 7), 2),
    (Series(2, 8), 1),
    (Series(3, 0), 1),
    (Series(3, 3), 3),
    (Series(3, 5), 2),
    (Series(3, 6), 2),
    (Series(3, 7), 4),
    (Series(4, 0), 3),
    (Series(4, 1), 1),
    (Series(4, 2), 1),
    (Series(4, 3), 0),
];

/// A metadata or protocol version that Kafka knows, as its series and its `-IV` number.
pub fn known_metadata_version(text: &str) -> Option<(Series, u8)> {
    let series = Series::parse(text)?;
    let is_released = |patch: &PatchRelease| patch.supported.iter().any(|version| version.series() == series);
    let last = match LAST_REVISIONS.iter().find(|(known, _)| *known == series) {
        Some((_, last)) => *last,
        None if series < Series(2, 7) || series > LAST_REVISIONS[LAST_REVISIONS.len() - 1].0 => u8::MAX,
        None => patch_releases(Releases::ALL).any(is_released).then_some(0)?,
    };
    match text.split_once('-') {
        Some((_, suffix)) => {
            Some((series, suffix.strip_prefix("IV")?.parse().ok().filter(|number| *number <= last)?))
        }
        None => Some((series, last)),
    }
}

/// The oldest Kubernetes 1.x that a release supports, from Strimzi 0.32 on.
pub fn oldest_kubernetes(release: Release) -> Option<u32> {
    let steps = [(51, 30), (48, 27), (44, 25), (40, 23), (36, 21), (32, 19)];
    steps.into_iter().find(|(minor, _)| release >= Release(0, *minor)).map(|(_, kubernetes)| kubernetes)
}
