//! MirrorMaker: its aliases, and the connector settings that the operator overwrites.

use std::collections::HashSet;

use serde_json::Value;

use super::sections;
use crate::base::json::{Json, describe};
use crate::checks::codes;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::milestones::V1_ADDED;
use crate::model::{Kind, Release, Releases};

pub static RULES: &[&Rule] = &[
    &MM2_SECTION_MISSING,
    &MM2_SECTION_MISSING_MIRRORS,
    &MM2_SECTION_MISSING_CLUSTERS,
    &MM2_ALIAS_UNKNOWN,
    &MM2_CONNECT_NOT_TARGET,
    &MM2_ALIAS_DUPLICATE,
    &MM2_SOURCE_DUPLICATE,
    &MM2_CONNECTOR_CONFIG_OVERRIDDEN,
    &MIRROR_MAKER_1,
];

pub static MM2_SECTION_MISSING: Rule = Rule {
    name: "mm2-section-missing",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaMirrorMaker2Cluster.validateAndUpdateToNewAPI"),
    releases: Releases::until(Release(0, 51)),
    certain_from: Release(0, 40),
    problem: "There are no mirrors, or no clusters",
    next: "Add a mirror.",
    check: Check::Fields { places: sections::MIRROR_MAKER, fields: &["mirrors"], when: &[(IT, Unset)] },
    ..Rule::DEFAULT
};

pub static MM2_SECTION_MISSING_MIRRORS: Rule = Rule {
    name: "mm2-section-missing",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaMirrorMaker2Cluster.validateAndUpdateToNewAPI"),
    releases: Releases::between(Release(0, 49), Release(0, 51)),
    certain_from: Release(0, 40),
    problem: "The list of mirrors is empty",
    next: "Add a mirror.",
    check: Check::Fields {
        places: sections::MIRROR_MAKER,
        fields: &["mirrors"],
        when: &[(IT, Set), (IT, Blank)],
    },
    ..Rule::DEFAULT
};

pub static MM2_SECTION_MISSING_CLUSTERS: Rule = Rule {
    name: "mm2-section-missing",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaMirrorMaker2Cluster.validateAndUpdateToNewAPI"),
    releases: Releases::until(Release(0, 51)),
    certain_from: Release(0, 40),
    problem: "No cluster is described",
    next: "Add the clusters.",
    check: Check::Fields {
        places: sections::MIRROR_MAKER,
        fields: &["clusters"],
        when: &[(IT, Unset), ("target", Unset)],
    },
    ..Rule::DEFAULT
};

pub static MM2_ALIAS_UNKNOWN: Rule = Rule {
    name: "mm2-alias-unknown",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaMirrorMaker2Cluster.validateAndUpdateToNewAPI"),
    releases: Releases::until(Release(0, 51)),
    problem: "An alias is not among spec.clusters",
    next: "Correct it, or add the cluster.",
    check: Check::Section {
        places: sections::MIRROR_MAKER,
        field: "connectCluster",
        when: &[],
        run: unknown_aliases,
    },
    ..Rule::DEFAULT
};

fn unknown_aliases(here: &RuleContext, out: &mut Findings) {
    let mut uses = here.select("mirrors[].sourceCluster");
    uses.retain(|(path, _)| path.parent().find(&here.resource.body)["source"].is_null());
    if here.value["target"].is_null() {
        uses.extend(here.select("connectCluster").into_iter().chain(here.select("mirrors[].targetCluster")));
    }
    for (path, alias) in uses.into_iter().filter(|(_, alias)| cluster_named(here, alias).is_none()) {
        let declared = here.value["clusters"].items().iter().map(|cluster| cluster["alias"].text());
        out.add(here.found(path, format!("No cluster has the alias {}", describe(alias))).rests_on(declared));
    }
    for (path, _) in here
        .select("mirrors[]")
        .into_iter()
        .filter(|(_, mirror)| mirror["source"].is_null() && mirror["sourceCluster"].is_null())
    {
        out.add(here.found(path, "The mirror has no source"));
    }
}

pub static MM2_CONNECT_NOT_TARGET: Rule = Rule {
    name: "mm2-connect-not-target",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaMirrorMaker2Connectors.validateConnectors"),
    releases: Releases::between(Release(0, 41), Release(0, 51)),
    problem: "A mirror's target is not the cluster that Connect runs on",
    next: "Use one MirrorMaker 2 for each target.",
    check: Check::Section {
        places: sections::MIRROR_MAKER,
        field: "connectCluster",
        when: &[],
        run: other_target,
    },
    ..Rule::DEFAULT
};

fn other_target(here: &RuleContext, out: &mut Findings) {
    let connect = connect_alias(here);
    let address = |alias| cluster_named(here, alias).map(|cluster| &cluster["bootstrapServers"]);
    for (path, target) in
        here.select("mirrors[].targetCluster").into_iter().filter(|(_, target)| *target != connect)
    {
        let is_refused = |release| release >= V1_ADDED || address(target) != address(connect);
        let problem =
            format!("The mirror's target is {}, but Connect runs on {}", describe(target), describe(connect));
        out.list
            .extend(here.on_releases(is_refused, || here.found(path, problem).rests_on([connect.text()])));
    }
}

pub static MM2_ALIAS_DUPLICATE: Rule = Rule {
    name: "mm2-alias-duplicate",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaMirrorMaker2Cluster.validateAndUpdateToNewAPI"),
    releases: Releases::until(Release(0, 51)),
    problem: "Two clusters share an alias",
    next: "Give each its own.",
    check: Check::Section {
        places: sections::MIRROR_MAKER,
        field: "clusters[].alias",
        when: &[],
        run: duplicate_clusters,
    },
    ..Rule::DEFAULT
};

fn duplicate_clusters(here: &RuleContext, out: &mut Findings) {
    for (path, alias) in here.repeats("clusters[]", "alias") {
        out.add(here.found(path, format!("Two clusters have the alias {}", describe(alias))));
    }
}

pub static MM2_SOURCE_DUPLICATE: Rule = Rule {
    name: "mm2-alias-duplicate",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaMirrorMaker2Cluster.validateAndUpdateToNewAPI"),
    releases: Releases::between(Release(0, 49), Release(0, 51)),
    problem: "Two mirrors have one source, or a source is the target",
    next: "Merge the mirrors, or give each source its own alias.",
    check: Check::Section {
        places: sections::MIRROR_MAKER,
        field: "mirrors",
        when: &[],
        run: duplicate_sources,
    },
    ..Rule::DEFAULT
};

fn duplicate_sources(here: &RuleContext, out: &mut Findings) {
    let mut seen = HashSet::from([connect_alias(here)]);
    for (path, mirror) in here.select("mirrors[]") {
        let alias = mirror.pointer("/source/alias").unwrap_or(&mirror["sourceCluster"]);
        if !seen.insert(alias) && !alias.is_null() {
            out.add(here.found(
                path,
                format!("The alias {} is already the target's or another mirror's", describe(alias)),
            ));
        }
    }
}

pub static MM2_CONNECTOR_CONFIG_OVERRIDDEN: Rule = Rule {
    name: "mm2-connector-config-overridden",
    code: &codes::CONFIG_IGNORED,
    reaction: Ignores,
    upstream: Some("KafkaMirrorMaker2Connectors.prepareMirrorMaker2ConnectorConfig"),
    problem: "The operator overwrites this key from a field of the spec",
    next: "Remove it, and set the field.",
    check: Check::Section {
        places: &[(&[Kind::MirrorMaker2], "spec.mirrors[]")],
        field: "sourceConnector.config",
        when: &[],
        run: overwritten_keys,
    },
    ..Rule::DEFAULT
};

fn overwritten_keys(here: &RuleContext, out: &mut Findings) {
    for connector in ["sourceConnector", "checkpointConnector", "heartbeatConnector"] {
        for (key, _) in here.value[connector]["config"].entries() {
            let (field, must_be_set) = match key.as_str() {
                "tasks.max" => ("tasksMax", false),
                "name" | "connector.class" => ("the kind of connector", false),
                "source.cluster.alias" | "target.cluster.alias" => ("alias", false),
                "source.cluster.bootstrap.servers" | "target.cluster.bootstrap.servers" => {
                    ("bootstrapServers", false)
                }
                "topics" => ("topicsPattern", true),
                "topics.exclude" => ("topicsExcludePattern", true),
                "groups" => ("groupsPattern", true),
                "groups.exclude" => ("groupsExcludePattern", true),
                _ => continue,
            };
            if !must_be_set || !here.value[field].is_null() {
                out.add(here.found(
                    here.path.key(connector).key("config").key(key),
                    format!("{key} comes from {field} instead"),
                ));
            }
        }
    }
}

pub static MIRROR_MAKER_1: Rule = Rule {
    name: "mirror-maker-1",
    code: &codes::DEPRECATED_FIELD,
    reaction: Warns,
    upstream: Some("KafkaMirrorMakerAssemblyOperator.createOrUpdate"),
    releases: Releases::since(Release(0, 43)),
    reasons: &["MirrorMaker1Deprecation"],
    problem: "MirrorMaker 1 is gone from Strimzi 0.46",
    next: "Move to a KafkaMirrorMaker2.",
    check: Check::Fields { places: &[(&[Kind::MirrorMaker], "")], fields: &[""], when: &[] },
    ..Rule::DEFAULT
};

fn cluster_named<'a>(here: &RuleContext<'_, 'a>, alias: &Value) -> Option<&'a Value> {
    here.value["clusters"].items().iter().find(|cluster| cluster["alias"] == *alias)
}

fn connect_alias<'a>(here: &RuleContext<'_, 'a>) -> &'a Value {
    here.value.pointer("/target/alias").unwrap_or(&here.value["connectCluster"])
}
