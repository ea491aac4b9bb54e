//! MirrorMaker: its aliases, and the connector settings that the operator overwrites.

use std::collections::HashSet;

use serde_json::Value;

use super::deprecations::DEPRECATED_FIELD;
use super::families::{CONFIG_IGNORED, CONNECT_INVALID};
use crate::base::json::{Json, describe};
use crate::checks::finding::Findings;
use crate::checks::rule::Test::*;
use crate::checks::rule::{IT, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::Kind;
use crate::model::milestones::V1_ADDED;

const MIRROR_MAKER: Rule = Rule::on(&[(&[Kind::MirrorMaker2], "spec")], &CONNECT_INVALID).until(0, 51);
const MIRROR: Rule = Rule::on(&[(&[Kind::MirrorMaker2], "spec.mirrors[]")], &CONNECT_INVALID);

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    MIRROR_MAKER.fails("mm2-section-missing", "mirrors").when(&[(IT, Unset)])
        .says("There are no mirrors, or no clusters", "Add a mirror."),
    MIRROR_MAKER.fails("mm2-section-missing", "mirrors").since(0, 49).when(&[(IT, Set), (IT, Blank)])
        .says("The list of mirrors is empty", "Add a mirror."),
    MIRROR_MAKER.fails("mm2-section-missing", "clusters").when(&[(IT, Unset), ("target", Unset)])
        .says("No cluster is described", "Add the clusters."),
    MIRROR_MAKER.fails("mm2-alias-unknown", "connectCluster").by(unknown_aliases)
        .says("An alias is not among spec.clusters", "Correct it, or add the cluster."),
    MIRROR_MAKER.fails("mm2-connect-not-target", "connectCluster").by(other_target)
        .says("A mirror's target is not the cluster that Connect runs on", "Use one MirrorMaker 2 for each target."),
    MIRROR_MAKER.fails("mm2-alias-duplicate", "clusters[].alias").by(duplicate_clusters)
        .says("Two clusters share an alias", "Give each its own."),
    MIRROR_MAKER.fails("mm2-alias-duplicate", "mirrors").since(0, 49).by(duplicate_sources)
        .says("Two mirrors have one source, or a source is the target", "Merge the mirrors, or give each source its own alias."),
    MIRROR.ignores("mm2-connector-config-overridden", "sourceConnector.config").code(&CONFIG_IGNORED).by(overwritten_keys)
        .says("The operator overwrites this key from a field of the spec", "Remove it, and set the field."),
    Rule::on(&[(&[Kind::MirrorMaker], "")], &CONNECT_INVALID).warns("mirror-maker-1", "", "MirrorMaker1Deprecation").code(&DEPRECATED_FIELD).since(0, 43)
        .says("MirrorMaker 1 is gone from Strimzi 0.46", "Move to a KafkaMirrorMaker2."),
];

fn cluster_named<'a>(here: &RuleContext<'_, 'a>, alias: &Value) -> Option<&'a Value> {
    here.value["clusters"].items().iter().find(|cluster| cluster["alias"] == *alias)
}

fn unknown_aliases(here: &RuleContext, out: &mut Findings) {
    let mut uses = here.select("mirrors[].sourceCluster");
    uses.retain(|(path, _)| path.parent().find(&here.resource.body)["source"].is_null());
    if here.value["target"].is_null() {
        uses.extend(here.select("connectCluster").into_iter().chain(here.select("mirrors[].targetCluster")));
    }
    for (path, alias) in uses.into_iter().filter(|(_, alias)| cluster_named(here, alias).is_none()) {
        out.add(here.found(path, format!("No cluster has the alias {}", describe(alias))));
    }
    for (path, _) in here
        .select("mirrors[]")
        .into_iter()
        .filter(|(_, mirror)| mirror["source"].is_null() && mirror["sourceCluster"].is_null())
    {
        out.add(here.found(path, "The mirror has no source"));
    }
}

fn connect_alias<'a>(here: &RuleContext<'_, 'a>) -> &'a Value {
    here.value.pointer("/target/alias").unwrap_or(&here.value["connectCluster"])
}

fn other_target(here: &RuleContext, out: &mut Findings) {
    let connect = connect_alias(here);
    let address = |alias| cluster_named(here, alias).map(|cluster| &cluster["bootstrapServers"]);
    for (path, target) in
        here.select("mirrors[].targetCluster").into_iter().filter(|(_, target)| *target != connect)
    {
        let is_refused = |release| release >= V1_ADDED || address(target) != address(connect);
        let problem =
            format!("The mirror's target is {}, but Connect runs on {}", describe(target), describe(connect));
        out.list.extend(here.on_releases(is_refused, || here.found(path, problem)));
    }
}

fn duplicate_clusters(here: &RuleContext, out: &mut Findings) {
    for (path, alias) in here.repeats("clusters[]", "alias") {
        out.add(here.found(path, format!("Two clusters have the alias {}", describe(alias))));
    }
}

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
