//! Cruise Control and rebalances.

use std::collections::HashSet;

use serde_json::Value;

use super::families::{CRUISE_CONTROL_INVALID, REFERENCE_MISSING};
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words::count;
use crate::checks::finding::{Finding, Findings};
use crate::checks::rule::Test::*;
use crate::checks::rule::{IT, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::annotations::REBALANCE_TEMPLATE;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::volume::VolumeId;
use crate::model::{Kind, NodeId, Resource};
use crate::operator::auto_rebalance::{ADD_BROKERS, AutoRebalance};
use crate::operator::storage;
use crate::operator::topology::Group;

const CRUISE_CONTROL: Rule = Rule::on(&[(&[Kind::Kafka], "spec.cruiseControl")], &CRUISE_CONTROL_INVALID);
const REBALANCE: Rule = Rule::on(&[(&[Kind::Rebalance], "spec")], &CRUISE_CONTROL_INVALID);
const BY_BROKER: &str = "add-brokers remove-brokers";
const NOT_FULL: &str = "add-brokers remove-brokers remove-disks";
const API_USERS: Rule = CRUISE_CONTROL
    .code(&REFERENCE_MISSING)
    .when(&[("apiUsers", Set), (IT, Unset)])
    .says("The Secret of the users needs both a name and a key", "Add the missing one.");

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    CRUISE_CONTROL.fails("cruise-control-one-broker", "").long_standing().by(one_broker)
        .says("Cruise Control needs at least two brokers", "Keep two brokers, or remove spec.cruiseControl."),
    CRUISE_CONTROL.fails("cruise-control-metrics-topic", "").by(metrics_topic)
        .says("The metrics topic has more replicas than there are brokers, or a minimum ISR above its replicas", "Correct the value."),
    CRUISE_CONTROL.ignores("cruise-control-capacity-override", "brokerCapacity.overrides").when(&[(IT, Filled)]).by(unused_capacities)
        .says("An override names a broker that does not exist, or that an earlier one names", "Correct the ID, or remove it."),
    API_USERS.fails("cruise-control-api-users", "apiUsers.valueFrom.secretKeyRef.name"),
    API_USERS.fails("cruise-control-api-users", "apiUsers.valueFrom.secretKeyRef.key"),
    CRUISE_CONTROL.fails("auto-rebalance-mode-missing", "autoRebalance").when(&[(IT, Filled)]).by(no_mode_for_scale_up)
        .says("Brokers are added, but autoRebalance has no add-brokers mode", "Add that mode first."),
    Rule { places: &[(&[Kind::Rebalance], "metadata")], ..REBALANCE }.fails("rebalance-no-cluster", "labels").by(no_cluster)
        .says("The label names no Kafka that has Cruise Control", "Label it with the name of its Kafka."),
    REBALANCE.fails("rebalance-list-missing", "brokers").when(&[("mode", Is(BY_BROKER)), (IT, Blank)]).by(unless_template)
        .says("The mode needs a list of brokers", "List their IDs."),
    REBALANCE.fails("rebalance-list-missing", "moveReplicasOffVolumes").when(&[("mode", Is("remove-disks")), (IT, Blank)]).by(unless_template)
        .says("The mode needs a list of volumes", "List each broker with its volume IDs."),
    REBALANCE.ignores("rebalance-field-ignored", "brokers").when(&[(IT, Filled), ("mode", IsNot(BY_BROKER))])
        .says("The list of brokers counts only in the modes add-brokers and remove-brokers", "Set the mode. Without one, every broker is rebalanced."),
    REBALANCE.ignores("rebalance-field-ignored", "rebalanceDisk").when(&[(IT, Is("true")), ("mode", Is(NOT_FULL))])
        .says("rebalanceDisk counts only in a full rebalance", "Remove it."),
    REBALANCE.ignores("rebalance-field-ignored", "moveReplicasOffVolumes").when(&[(IT, Filled), ("mode", IsNot("remove-disks"))])
        .says("The list of volumes counts only in the mode remove-disks", "Set the mode. Without one, every broker is rebalanced."),
    REBALANCE.fails("rebalance-unknown-broker", "brokers").by(unknown_brokers)
        .says("A new rebalance names a broker, or a volume, that the cluster does not have", "Check the IDs with: kubectl strimzi status"),
    REBALANCE.fails("rebalance-disk-with-goals", "goals").since(1, 2).when(&[(IT, Filled), ("rebalanceDisk", Is("true")), ("mode", IsNot(NOT_FULL))])
        .says("A rebalance between disks takes no goals", "Remove the goals."),
];

fn one_broker(here: &RuleContext, out: &mut Findings) {
    if here.context.broker_count(&here.resource.id) == Some(1) {
        out.add(here.found_at_field());
    }
}

fn metrics_topic(here: &RuleContext, out: &mut Findings) {
    let (path, config) = (FieldPath::dotted("spec.kafka.config"), here.resource.at("spec.kafka.config"));
    let keys = ["num.partitions", "replication.factor", "min.insync.replicas"]
        .map(|name| format!("cruise.control.metrics.topic.{name}"));
    for key in keys.iter().filter(|key| !config[key].is_null() && config[key].number().is_none()) {
        out.add(here.found(path.key(key), format!("{key} is not a whole number")));
    }
    let [_, factor, minimum] = &keys;
    let counts = config[factor].number().zip(here.context.broker_count(&here.resource.id));
    if let Some((replicas, brokers)) = counts.filter(|(replicas, brokers)| *replicas > *brokers as i64) {
        out.add(here.found(
            path.key(factor),
            format!("The metrics topic has {replicas} replicas, but there are {}", count(brokers, "broker")),
        ));
    }
    let replicas = config[factor].number().or(config["default.replication.factor"].number()).unwrap_or(1);
    if let Some(isr) = config[minimum].number().filter(|isr| *isr > replicas) {
        out.add(here.found(
            path.key(minimum),
            format!("The metrics topic's minimum ISR of {isr} is above its replication factor of {replicas}"),
        ));
    }
}

fn unused_capacities(here: &RuleContext, out: &mut Findings) {
    let (brokers, mut seen) = (here.cluster().wanted_brokers(), HashSet::new());
    for (path, id) in here.select("brokerCapacity.overrides[].brokers[]") {
        if !seen.insert(id) {
            out.add(here.found(path, format!("An earlier override already names broker {id}")));
        } else if here.context.has_every_broker(here.cluster())
            && NodeId::from_json(id).is_none_or(|id| !brokers.contains(id))
        {
            let problem = format!("The override names broker {id}, but the brokers are {brokers}");
            out.add(here.found_if(here.context.knows_node_ids(here.cluster()), path, problem));
        }
    }
}

fn no_mode_for_scale_up(here: &RuleContext, out: &mut Findings) {
    let cluster = here.cluster();
    let joining = cluster.wanted_brokers().without(&cluster.running_brokers());
    if cluster.auto_rebalance(ADD_BROKERS, None) == AutoRebalance::LacksMode
        && !joining.is_empty()
        && !cluster.running_brokers().is_empty()
    {
        let message = format!(
            "{}. The reconciliation that adds {} fails at its end, and they stay empty.",
            here.rule.problem,
            joining.named("broker")
        );
        out.add(Finding { message, ..here.found_at_field().subjects(joining.iter()) });
    }
}

fn unless_template(here: &RuleContext, out: &mut Findings) {
    if !here.resource.annotation_is(REBALANCE_TEMPLATE, "true") {
        out.add(here.found_at_field());
    }
}

fn no_cluster(here: &RuleContext, out: &mut Findings) {
    let path = Resource::cluster_label_path();
    match (here.resource.kafka_id(), here.kafka()) {
        _ if here.resource.annotation_is(REBALANCE_TEMPLATE, "true") => {}
        (None, _) => out.add(here.found(path, format!("It has no {CLUSTER_LABEL} label"))),
        (_, Some(kafka)) if kafka.at("spec.cruiseControl").is_null() => {
            // Writing it harms nothing, since it only waits. A finished one has had its Cruise Control.
            let is_harmless = here.resource.is_ready() || (here.context.is_live() && here.context.is_edit);
            let message = format!("{} has no Cruise Control, so the rebalance cannot run.", kafka.id);
            let finding = Finding { message, ..here.found_if(!is_harmless, path, here.rule.problem) };
            out.add(finding.hint("Add spec.cruiseControl: {} to the Kafka."));
        }
        (_, Some(_)) => {}
        (Some(id), None) => {
            if let Some(absence) = here.context.absence(&id, out) {
                out.add(here.found_if(here.context.is_live(), path, absence.problem).hint(absence.hint));
            }
        }
    }
}

/// A finished drain rightly names brokers that are gone, so only a new rebalance is looked at.
fn unknown_brokers(here: &RuleContext, out: &mut Findings) {
    let is_new = here.context.is_live() && !here.context.before.has(&here.resource.id);
    let Some(cluster) = here.kafka().filter(|_| is_new).map(|kafka| here.context.cluster(&kafka.id)) else {
        return;
    };
    let group_of = |id: &Value| {
        let has = |group: &&Group| {
            NodeId::from_json(id)
                .is_some_and(|id| group.wanted.contains(id) || group.running.nodes.contains(id))
        };
        cluster.groups.iter().filter(|group| group.spec.roles.broker || group.running.roles.broker).find(has)
    };
    let named = if Is(BY_BROKER).passes(&here.value["mode"]) {
        here.select("brokers[]")
    } else {
        here.select("moveReplicasOffVolumes[].brokerId")
    };
    for (path, id) in named.into_iter().filter(|_| here.context.has_every_broker(&cluster)) {
        let Some(group) = group_of(id) else {
            out.add(here.found(
                path,
                format!("There is no broker {id}; the brokers are {}", cluster.wanted_brokers()),
            ));
            continue;
        };
        let storages = [Some(group.spec.storage), group.running.storage.as_ref()];
        let volumes: Vec<_> = storages
            .into_iter()
            .flatten()
            .flat_map(storage::volumes)
            .filter_map(|volume| volume.id)
            .collect();
        let mut asked =
            path.parent().find(&here.resource.body)["volumeIds"].items().iter().filter_map(Value::as_i64);
        if let Some(unknown) = asked.find(|volume| !volumes.contains(&VolumeId(*volume))) {
            out.add(here.found(path, format!("Broker {id} has no JBOD volume {unknown}")));
        }
    }
}
