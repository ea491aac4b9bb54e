//! Kafka versions, and the metadata and protocol versions that go with them.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::sections;
use crate::base::json::{Json, scalar_text};
use crate::base::words::{list, shortened};
use crate::catalog::kafka_versions::{known_metadata_version, releases_that_run};
use crate::checks::codes;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Rule};
use crate::checks::rule_context::{RuleContext, quoted};
use crate::model::kafka_version::{KafkaVersion, Series};
use crate::model::{Kind, Release, Releases};
use crate::operator::detect::Clue;
use crate::operator::versions::{MESSAGE_FORMAT, PROTOCOL_VERSION};

pub static RULES: &[&Rule] = &[
    &VERSION_UNSUPPORTED,
    &CONNECT_VERSION_UNSUPPORTED,
    &METADATA_VERSION_INVALID,
    &METADATA_VERSION_BEHIND,
    &METADATA_VERSION_AHEAD,
    &VERSION_DOWNGRADE_BLOCKED,
    &ZOOKEEPER_DOWNGRADE_BLOCKED,
    &ZOOKEEPER_KEYS_IN_KRAFT,
    &PROTOCOL_VERSION_UNKNOWN,
    &ZOOKEEPER_PROTOCOL_BEHIND,
];

/// From here on, an operator can be built for a Kafka version with a suffix.
const CUSTOM_VERSIONS: Release = Release(1, 1);

pub static VERSION_UNSUPPORTED: Rule = Rule {
    name: "version-unsupported",
    code: &codes::VERSION_UNSUPPORTED,
    reaction: Fails,
    upstream: Some("KafkaVersion.supportedVersion"),
    certain_from: Release(0, 23),
    problem: "The release does not run this Kafka version",
    check: Check::Section {
        places: sections::BROKERS,
        field: "version",
        when: &[(IT, Set)],
        run: unsupported,
    },
    ..Rule::DEFAULT
};

pub static CONNECT_VERSION_UNSUPPORTED: Rule = Rule {
    name: "connect-version-unsupported",
    code: &codes::VERSION_UNSUPPORTED,
    reaction: Fails,
    upstream: Some("KafkaVersion.kafkaConnectVersion"),
    problem: "The release does not run this Kafka version",
    check: Check::Section {
        places: &[(&[Kind::Connect, Kind::MirrorMaker2], "spec")],
        field: "version",
        when: &[(IT, Set), ("image", Unset)],
        run: unsupported,
    },
    ..Rule::DEFAULT
};

fn unsupported(here: &RuleContext, out: &mut Findings) {
    let release = &here.versions.release;
    let text = here.field().text();
    let operator = here.context.facts.operator_for(&here.resource.id.namespace);
    let offered = operator.map(|operator| &operator.kafka_versions).filter(|versions| !versions.is_empty());
    // With an image of its own, a Kafka needs no entry in the operator's list.
    if release.found_from != Clue::Flag
        && let Some(offered) = offered
        && here.field().is_string()
    {
        if offered.contains(text) {
            return;
        }
        if here.value["image"].is_null() {
            let problem = format!("The operator has no image for Kafka {}", shortened(text, 40));
            return out
                .add(here.found(here.field_path(), problem).hint(format!("Use one of: {}.", list(offered))));
        }
    }
    let version = KafkaVersion::parse(text);
    let patch_releases = release.patch_releases();
    let supported: BTreeSet<_> = patch_releases.iter().flat_map(|patch| &patch.supported).collect();
    // A vendor's build can run other versions, and the status shows when it does.
    let live = here.context.live(&here.resource.id);
    let is_running = live.is_some_and(|live| live.is_ready() && live.at("status.kafkaVersion") == text);
    if is_running || !here.field().is_string() || version.is_some_and(|version| supported.contains(&version))
    {
        return;
    }
    if KafkaVersion::of_custom_build(text).is_some() && here.releases.newest >= CUSTOM_VERSIONS {
        let problem = format!(
            "Kafka {} is a custom build. Only an operator that was rebuilt for it runs it, which cannot be \
             seen here",
            shortened(text, 40)
        );
        return out
            .add(here.suspected(here.field_path(), problem).hint("Go ahead if your operator lists it."));
    }
    if supported.is_empty() && here.releases.oldest >= Release(0, 23) {
        // A release that the tables lack may run later versions, but none that an earlier release dropped.
        let oldest = release.kafka_versions(None).first().map(|oldest| oldest.series());
        if version.is_none_or(|version| Some(version.series()) < oldest) {
            let problem =
                format!("Strimzi {} likely does not run Kafka {}", release.version, shortened(text, 40));
            let hint = "Check it against the versions that your release lists.";
            return out.add(here.suspected(here.field_path(), problem).hint(hint));
        }
    }
    let may_be_older = here.releases.oldest < Release(0, 23)
        && version.is_some_and(|version| version < KafkaVersion(2, 6, 0));
    let (Some(newest), false) = (supported.last(), may_be_older) else {
        return out
            .skip("the Kafka version", format!("the plugin has no list for Strimzi {}", release.version));
    };
    let is_unknown = |version: KafkaVersion| version > **newest || is_later_patch(version, &supported);
    let may_be_newer = release.is_open_ended() && version.is_some_and(is_unknown);
    let problem = format!("Strimzi {} does not run Kafka {}", release.version, shortened(text, 40));
    let elsewhere =
        version.and_then(releases_that_run).map(|span| format!(" Kafka {text} needs Strimzi {span}."));
    let choices = list(supported.iter().skip(supported.len().saturating_sub(8)));
    let finding = here.found_if(!may_be_newer, here.field_path(), problem);
    out.add(finding.hint(format!("Use one of: {choices}.{}", elsewhere.unwrap_or_default())));
}

/// A patch release of Strimzi can add a patch release of any Kafka series that it runs.
fn is_later_patch(version: KafkaVersion, supported: &BTreeSet<&KafkaVersion>) -> bool {
    let last_of_series = supported.iter().rfind(|known| known.series() == version.series());
    last_of_series.is_some_and(|last| version > **last)
}

pub static METADATA_VERSION_INVALID: Rule = Rule {
    name: "metadata-version-invalid",
    code: &codes::VERSION_CHANGE_REFUSED,
    reaction: Fails,
    upstream: Some("KafkaCluster.validateMetadataVersion"),
    releases: Releases::since(Release(0, 39)),
    problem: "Kafka has no such metadata version, or it is too old for KRaft",
    next: "Write the Kafka version's first two numbers, in quotes.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "metadataVersion",
        when: &[(IT, Set)],
        run: unknown_metadata_version,
    },
    ..Rule::DEFAULT
};

fn unknown_metadata_version(here: &RuleContext, out: &mut Findings) {
    let text = here.field().text();
    let oldest_kafka = here.versions.kafka_versions.first().map(|version| version.series());
    if !here.field().is_string()
        || here.cluster().uses_zookeeper
        || oldest_kafka.is_some_and(|kafka| is_ahead(text, kafka))
    {
        return;
    }
    let oldest = |release| (Series(3, 3), if release < Release(0, 46) { 0 } else { 3 });
    let is_refused = |release| known_metadata_version(text).is_none_or(|known| known < oldest(release));
    let problem = format!("{} is not a metadata version that the operator takes", quoted("", here.field()));
    out.list.extend(here.on_releases(is_refused, || here.found(here.field_path(), problem)));
}

pub static METADATA_VERSION_BEHIND: Rule = Rule {
    name: "metadata-version-behind",
    code: &codes::OPERATOR_WARNING,
    reaction: Warns,
    upstream: Some("KafkaSpecChecker.checkKafkaMetadataVersion"),
    releases: Releases::since(Release(0, 39)),
    reasons: &["KafkaMetadataVersion"],
    problem: "The metadata version is older than the Kafka version",
    next: "Raise it once the upgrade has proved itself. After that, Kafka cannot be downgraded.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "metadataVersion",
        when: &[],
        run: metadata_behind,
    },
    ..Rule::DEFAULT
};

fn metadata_behind(here: &RuleContext, out: &mut Findings) {
    let Some(kafka) = kraft_series(here) else { return };
    let running = here.earlier().and_then(|old| here.versions.release.running_series(old));
    match Series::from_json(here.field()) {
        Some(asked) if asked < kafka => {
            out.add(
                here.found(
                    here.field_path(),
                    format!("Metadata version {asked} is older than Kafka {kafka}"),
                ),
            );
        }
        None if running.is_some_and(|running| running < kafka) && here.field().is_null() => {
            let problem = format!(
                "The metadata version stays behind until the pods run Kafka {kafka}, and is then raised by \
                 itself"
            );
            let hint = format!("To keep a way back, first pin metadataVersion to {}.", list(running));
            out.add(here.found(here.field_path(), problem).hint(hint));
        }
        _ => {}
    }
}

pub static METADATA_VERSION_AHEAD: Rule = Rule {
    name: "metadata-version-ahead",
    code: &codes::SETTING_IGNORED,
    reaction: Ignores,
    upstream: Some("KRaftVersionChangeCreator.metadataVersionWithoutKafkaVersionChange"),
    releases: Releases::since(Release(0, 39)),
    problem: "The metadata version is newer than the Kafka version",
    next: "Upgrade Kafka first.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "metadataVersion",
        when: &[(IT, Set)],
        run: metadata_ahead,
    },
    ..Rule::DEFAULT
};

fn metadata_ahead(here: &RuleContext, out: &mut Findings) {
    if let Some(kafka) = kraft_series(here).filter(|kafka| is_ahead(here.field().text(), *kafka)) {
        out.add(here.found(
            here.field_path(),
            format!("Metadata version {} is newer than Kafka {kafka}", here.field().text()),
        ));
    }
}

pub static VERSION_DOWNGRADE_BLOCKED: Rule = Rule {
    name: "version-downgrade-blocked",
    code: &codes::VERSION_CHANGE_REFUSED,
    reaction: Fails,
    upstream: Some("KRaftVersionChangeCreator.metadataVersionAtDowngrade"),
    releases: Releases::since(Release(0, 39)),
    problem: "The version is older than the data format that the cluster runs",
    check: Check::Section {
        places: sections::BROKERS,
        field: "version",
        when: &[],
        run: |here, out| downgrade(here, false, out),
    },
    ..Rule::DEFAULT
};

pub static ZOOKEEPER_DOWNGRADE_BLOCKED: Rule = Rule {
    name: "zookeeper-downgrade-blocked",
    code: &codes::VERSION_CHANGE_REFUSED,
    reaction: Fails,
    upstream: Some("ZooKeeperVersionChangeCreator.prepareVersionChange"),
    releases: Releases::until(Release(0, 45)),
    problem: "The version is older than the data format that the cluster runs",
    check: Check::Section {
        places: sections::BROKERS,
        field: "version",
        when: &[],
        run: |here, out| downgrade(here, true, out),
    },
    ..Rule::DEFAULT
};

fn downgrade(here: &RuleContext, on_zookeeper: bool, out: &mut Findings) {
    let release = &here.versions.release;
    if here.cluster().uses_zookeeper != on_zookeeper {
        return;
    }
    let Some(old) = here.context.before.get(&here.resource.id) else {
        return;
    };
    let Some(wanted) = release.wanted_series(here.resource) else { return };
    let running = release
        .running_series(old)
        .filter(|running| wanted < *running && !here.cluster().running_brokers().is_empty());
    let keys = if on_zookeeper { &[PROTOCOL_VERSION, MESSAGE_FORMAT][..] } else { &[] };
    let pinned = keys.iter().map(|key| Series::from_json(&here.value["config"][key]));
    let format = pinned.chain([release.running_format(old, on_zookeeper)]).max().flatten();
    if let (Some(running), Some(format)) = (running, format.filter(|format| *format > wanted)) {
        let what = if on_zookeeper { "protocol" } else { "metadata" };
        let problem =
            format!("Kafka cannot go from {running} back to {wanted} while it runs {what} version {format}");
        let hint = format!(
            "Stay on {running}, or first lower the {what} version in an edit of its own, if Kafka allows \
             that."
        );
        out.add(here.found(here.field_path(), problem).hint(hint));
    }
}

pub static ZOOKEEPER_KEYS_IN_KRAFT: Rule = Rule {
    name: "zookeeper-keys-in-kraft",
    code: &codes::OPERATOR_WARNING,
    reaction: Warns,
    upstream: Some("KafkaSpecChecker.checkInterBrokerProtocolVersionInKRaft"),
    releases: Releases::since(Release(0, 39)),
    reasons: &["VersionInKRaft"],
    problem: "A protocol or message format version is set under KRaft",
    next: "Remove the key. KRaft has spec.kafka.metadataVersion instead.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "config",
        when: &[],
        run: zookeeper_keys_in_kraft,
    },
    ..Rule::DEFAULT
};

fn zookeeper_keys_in_kraft(here: &RuleContext, out: &mut Findings) {
    if !here.cluster().uses_zookeeper {
        for (key, _) in format_keys(here) {
            out.add(here.found(here.field_path().key(key), format!("{key} has no effect under KRaft")));
        }
    }
}

pub static PROTOCOL_VERSION_UNKNOWN: Rule = Rule {
    name: "zookeeper-keys-in-kraft",
    code: &codes::CONFIG_INVALID,
    reaction: Fails,
    upstream: Some("KafkaSpecChecker.checkInterBrokerProtocolVersionInKRaft"),
    problem: "Kafka 3 does not know this protocol or message format version",
    next: "Write the Kafka version's first two numbers, in quotes.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "config",
        when: &[],
        run: unknown_protocol_version,
    },
    ..Rule::DEFAULT
};

fn unknown_protocol_version(here: &RuleContext, out: &mut Findings) {
    for (key, text) in format_keys(here) {
        let versions = &here.versions.kafka_versions;
        if versions.iter().all(|kafka| is_unknown_protocol(&text, *kafka))
            && let Some(kafka) = versions.last()
        {
            let problem = format!(
                "{key} is {}, which Kafka {} does not know",
                quoted(key, &here.field()[key]),
                kafka.series()
            );
            out.add(here.found(here.field_path().key(key), problem));
        }
    }
}

pub static ZOOKEEPER_PROTOCOL_BEHIND: Rule = Rule {
    name: "zookeeper-protocol-behind",
    code: &codes::OPERATOR_WARNING,
    reaction: Warns,
    upstream: Some("KafkaSpecChecker.checkKafkaInterBrokerProtocolVersion"),
    releases: Releases::until(Release(0, 45)),
    reasons: &["KafkaInterBrokerProtocolVersion", "KafkaLogMessageFormatVersion"],
    problem: "The protocol or message format version differs from the Kafka version",
    next: "Raise it once the upgrade has proved itself.",
    check: Check::Section { places: sections::BROKERS, field: "config", when: &[], run: protocol_behind },
    ..Rule::DEFAULT
};

fn protocol_behind(here: &RuleContext, out: &mut Findings) {
    if here.cluster().uses_zookeeper {
        for (key, text) in format_keys(here) {
            let pair = Series::parse(&text).zip(here.versions.release.wanted_series(here.resource));
            if let Some((asked, kafka)) = pair.filter(|(asked, kafka)| asked < kafka) {
                out.add(
                    here.found(here.field_path().key(key), format!("{key} is {asked}, but Kafka is {kafka}")),
                );
            }
        }
    }
}

/// The Kafka's series, under KRaft only.
pub fn kraft_series(here: &RuleContext) -> Option<Series> {
    if here.cluster().uses_zookeeper { None } else { here.versions.release.wanted_series(here.resource) }
}

/// The operator compares as many numbers as there are, so `4` is ahead of 3.9 but not of 4.1.
fn is_ahead(text: &str, kafka: Series) -> bool {
    Series::parse(text).or(text.parse().ok().map(|major| Series(major, 0))).is_some_and(|asked| asked > kafka)
}

fn format_keys<'a>(here: &RuleContext<'_, 'a>) -> impl Iterator<Item = (&'static str, Cow<'a, str>)> {
    [PROTOCOL_VERSION, MESSAGE_FORMAT]
        .into_iter()
        .filter_map(|key| Some((key, scalar_text(&here.field()[key])?)))
}

fn is_unknown_protocol(text: &str, kafka: KafkaVersion) -> bool {
    kafka < KafkaVersion(4, 0, 0)
        && known_metadata_version(text).is_none_or(|(series, _)| series > kafka.series())
}
