//! Settings that are listed node by node.

use std::collections::HashSet;

use serde_json::Value;

use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::checks::context::Context;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::{Findings, codes};
use crate::model::snapshot::Source;
use crate::model::{NodeIds, Resource};
use crate::operator::storage;
use crate::operator::storage::overrides;
use crate::operator::topology::Cluster;

pub static RULES: &[&Rule] = &[&NODE_ENTRY_MISSING, &LISTENER_UNKNOWN_BROKER];

fn listed(entries: &Value) -> NodeIds {
    entries.items().iter().filter_map(overrides::node_of).collect()
}

/// The new nodes that have no entry, when all the nodes that stay have one.
fn odd_ones_out(entries: &Value, staying: &NodeIds, joining: &NodeIds) -> Option<NodeIds> {
    let listed = listed(entries);
    Some(joining.without(&listed))
        .filter(|odd| !odd.is_empty() && !staying.is_empty() && staying.without(&listed).is_empty())
}

pub static NODE_ENTRY_MISSING: Rule = Rule {
    name: "node-entry-missing",
    code: &codes::NODE_ENTRY_MISSING,
    reaction: Accepts,
    problem: "A new node lacks an override or a listener entry that all the others have",
    next: "Add it in the same edit.",
    check: Check::Cluster(missing_overrides),
    ..Rule::DEFAULT
};

fn missing_overrides(_: &Context, cluster: &Cluster, out: &mut Findings) {
    if !cluster.behaviour.overrides.are_honoured() {
        return;
    }
    for group in &cluster.groups {
        let volumes = storage::persistent_volumes(group.spec.storage);
        let lacking = volumes.iter().find_map(|volume| {
            Some((volume, odd_ones_out(&volume.json["overrides"], &group.staying(), &group.joining())?))
        });
        if let Some((volume, odd)) = lacking {
            let class = volume.json["class"]
                .as_str()
                .map_or("the default class".to_owned(), |class| format!("class {class}"));
            let message = format!(
                "Every running node has a storage override. There is none for the new {}, so {class} is \
                 used. That cannot be changed later.",
                odd.named("node")
            );
            let finding = NODE_ENTRY_MISSING.at(
                group.resource(),
                group.spec.storage_path().join(&volume.path).key("overrides"),
                message,
            );
            out.add(
                finding
                    .hint("Add the overrides in the same edit; scale takes --override ID=CLASS.")
                    .subjects(odd.iter()),
            );
        }
    }
}

pub static LISTENER_UNKNOWN_BROKER: Rule = Rule {
    name: "listener-unknown-broker",
    code: &codes::UNKNOWN_NODE,
    reaction: Ignores,
    upstream: Some("ListenersValidator.validateBrokerIDs"),
    problem: "An entry names an ID that is no broker's, or repeats an earlier one",
    next: "Correct the ID.",
    check: Check::Cluster(listener_entries),
    ..Rule::DEFAULT
};

fn listener_entries(context: &Context, cluster: &Cluster, out: &mut Findings) {
    let Some(kafka) = cluster.kafka else { return };
    for (path, entries) in kafka.body.select("spec.kafka.listeners[].configuration.brokers") {
        // The IDs of pools cannot be told from files that may hold only some of them.
        check_repeats(kafka, &path, entries, out);
        if context.facts.source == Source::Files && !context.knows_node_ids(cluster) {
            out.skip(codes::UNKNOWN_NODE.name, "the files do not say which node IDs the pools have");
            continue;
        }
        check_listener(cluster, kafka, path, entries, out);
    }
}

fn check_listener(cluster: &Cluster, kafka: &Resource, path: FieldPath, entries: &Value, out: &mut Findings) {
    let running = cluster.running_brokers();
    let wanted = cluster.wanted_brokers();
    let listener = path.parent().parent().find(&kafka.body)["name"].text();
    // There, a missing entry is no oversight but a failure, which another rule reports.
    let section = path.parent().parent().find(&kafka.body);
    let needs_hosts = ["ingress", "tlsroute"].contains(&section["type"].text())
        && section.at("configuration.hostTemplate").is_null();
    if !needs_hosts
        && let Some(odd) = odd_ones_out(entries, &running.shared_with(&wanted), &wanted.without(&running))
    {
        let message = format!(
            "Listener {listener} has an entry for every running broker, but none for new {}.",
            odd.named("broker")
        );
        out.add(
            NODE_ENTRY_MISSING
                .at(kafka, path.clone(), message)
                .hint("Add the entries first, or clients may be unable to reach the new brokers.")
                .subjects(odd.iter().map(|node| format!("{listener} {node}"))),
        );
    }
    let unknown = listed(entries).without(&running).without(&wanted);
    if !unknown.is_empty() && !wanted.is_empty() {
        let first = entries
            .items()
            .iter()
            .position(|entry| overrides::node_of(entry).is_some_and(|node| unknown.contains(node)));
        let message = format!(
            "Listener {listener} configures {}, but the brokers are {wanted}. The operator ignores that.",
            unknown.named("broker")
        );
        let finding = LISTENER_UNKNOWN_BROKER
            .at(kafka, path.index(first.unwrap_or(0)).key("broker"), message)
            .hint("Correct the ID, or remove the entry.");
        out.add(finding.subjects(unknown.iter().map(|node| format!("{listener} {node}"))));
    }
}

fn check_repeats(kafka: &Resource, list: &FieldPath, entries: &Value, out: &mut Findings) {
    let mut seen = HashSet::new();
    for (index, entry) in entries.items().iter().enumerate() {
        // The operator takes each field from the first entry that has it.
        let repeated = entry
            .entries()
            .filter(|(key, _)| *key != "broker" && !seen.insert((&entry["broker"], *key)))
            .last();
        if let Some((key, _)) = repeated {
            let message = format!(
                "An earlier entry already sets {key} for broker {}. The operator ignores this one.",
                entry["broker"]
            );
            let finding = LISTENER_UNKNOWN_BROKER.at(kafka, list.index(index).key("broker"), message);
            out.add(finding.hint("Correct the ID, or merge the entries."));
        }
    }
}
