//! Settings that are listed node by node.

use std::collections::HashSet;

use serde_json::Value;

use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words::has_word;
use crate::checks::context::Context;
use crate::checks::{AllowPolicy, Code, Findings, Severity};
use crate::model::snapshot::Source;
use crate::model::{NodeIds, Resource};
use crate::operator::storage;
use crate::operator::storage::overrides;
use crate::operator::topology::Cluster;

pub static NODE_ENTRY_MISSING: Code = Code {
    name: "node-entry-missing",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Allowable,
    summary: "A new node lacks an override or listener entry that all its peers have",
    explanation: "When every running node has a storage override, or an entry in a listener's configuration.brokers, a \
        new node without one is probably an oversight. It gets the default class or address, and an override cannot be \
        added once the node runs.\n\n\
        Add the entry first, or in the same edit: scale takes --override ID=CLASS.",
};

pub static UNKNOWN_NODE: Code = Code {
    name: "unknown-node",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Allowable,
    summary: "A listener has an entry for a broker that does not exist",
    explanation: "The operator silently ignores an entry in configuration.brokers whose ID is not a broker's. With node \
        pools, IDs need not start at 0, so the real brokers may be running without their address.\n\n\
        Correct the ID, or remove the entry. One added ahead of a scale-up is harmless.",
};

fn listed(entries: &Value) -> NodeIds {
    entries.items().iter().filter_map(overrides::node_of).collect()
}

/// The new nodes that have no entry, when all the nodes that stay have one.
fn odd_ones_out(entries: &Value, staying: &NodeIds, joining: &NodeIds) -> Option<NodeIds> {
    let listed = listed(entries);
    Some(joining.without(&listed))
        .filter(|odd| !odd.is_empty() && !staying.is_empty() && staying.without(&listed).is_empty())
}

pub fn check(context: &Context, cluster: &Cluster, out: &mut Findings) {
    for group in cluster.groups.iter().filter(|_| cluster.behaviour.overrides.are_honoured()) {
        let volumes = storage::persistent_volumes(group.spec.storage);
        let lacking = volumes.iter().find_map(|volume| {
            Some((volume, odd_ones_out(&volume.json["overrides"], &group.staying(), &group.joining())?))
        });
        if let Some((volume, odd)) = lacking {
            let class = volume.json["class"]
                .as_str()
                .map_or("the default class".to_owned(), |class| format!("class {class}"));
            let message = format!(
                "Every running node has a storage override, but new {} will not, and so get {class} for good.",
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
    let Some(kafka) = cluster.kafka else { return };
    for (path, entries) in kafka.body.select("spec.kafka.listeners[].configuration.brokers") {
        // The IDs of pools cannot be told from files that may hold only some of them.
        check_repeats(kafka, &path, entries, out);
        if context.facts.source == Source::Files && !context.knows_node_ids(cluster) {
            out.skip(UNKNOWN_NODE.name, "the files do not say which node IDs the pools have");
            continue;
        }
        check_listener(cluster, kafka, path, entries, out);
    }
}

fn check_listener(cluster: &Cluster, kafka: &Resource, path: FieldPath, entries: &Value, out: &mut Findings) {
    let (running, wanted) = (cluster.running_brokers(), cluster.wanted_brokers());
    let listener = path.parent().parent().find(&kafka.body)["name"].text();
    // There, a missing entry is no oversight but a failure, which another rule reports.
    let section = path.parent().parent().find(&kafka.body);
    let needs_hosts = has_word("ingress tlsroute", section["type"].text())
        && section.at("configuration.hostTemplate").is_null();
    if let Some(odd) = odd_ones_out(entries, &running.shared_with(&wanted), &wanted.without(&running))
        .filter(|_| !needs_hosts)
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
        let finding = UNKNOWN_NODE
            .at(kafka, path.index(first.unwrap_or(0)).key("broker"), message)
            .rule("listener-unknown-broker")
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
            let finding = UNKNOWN_NODE.at(kafka, list.index(index).key("broker"), message);
            out.add(finding.rule("listener-unknown-broker").hint("Correct the ID, or merge the entries."));
        }
    }
}
