//! Cruise Control and rebalances.

use std::collections::HashSet;

use serde_json::Value;

use super::sections;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words::count;
use crate::checks::codes;
use crate::checks::finding::{Finding, Findings};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::annotations::REBALANCE_TEMPLATE;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::volume::VolumeId;
use crate::model::{Kind, NodeId, Release, Releases, Resource};
use crate::operator::auto_rebalance::{ADD_BROKERS, AutoRebalance};
use crate::operator::storage;
use crate::operator::topology::Group;

const BY_BROKER: &[&str] = &["add-brokers", "remove-brokers"];
const NOT_FULL: &[&str] = &["add-brokers", "remove-brokers", "remove-disks"];

pub static RULES: &[&Rule] = &[
    &CRUISE_CONTROL_ONE_BROKER,
    &CRUISE_CONTROL_METRICS_TOPIC,
    &CRUISE_CONTROL_CAPACITY_OVERRIDE,
    &CRUISE_CONTROL_API_USERS,
    &AUTO_REBALANCE_MODE_MISSING,
    &REBALANCE_NO_CLUSTER,
    &REBALANCE_LIST_MISSING,
    &REBALANCE_LIST_MISSING_MOVE_REPLICAS_OFF_VOLUMES,
    &REBALANCE_FIELD_IGNORED,
    &REBALANCE_FIELD_IGNORED_REBALANCE_DISK,
    &REBALANCE_FIELD_IGNORED_MOVE_REPLICAS_OFF_VOLUMES,
    &REBALANCE_UNKNOWN_BROKER,
    &REBALANCE_DISK_WITH_GOALS,
];

pub static CRUISE_CONTROL_ONE_BROKER: Rule = Rule {
    name: "cruise-control-one-broker",
    code: &codes::CRUISE_CONTROL_INVALID,
    reaction: Fails,
    upstream: Some("CruiseControlMetricsReporter.validateCruiseControl"),
    problem: "Cruise Control needs at least two brokers",
    next: "Keep two brokers, or remove spec.cruiseControl.",
    check: Check::Section { places: sections::CRUISE_CONTROL, field: "", when: &[], run: one_broker },
    ..Rule::DEFAULT
};

fn one_broker(here: &RuleContext, out: &mut Findings) {
    if here.context.broker_count(&here.resource.id) == Some(1) {
        out.add(here.found_at_field());
    }
}

pub static CRUISE_CONTROL_METRICS_TOPIC: Rule = Rule {
    name: "cruise-control-metrics-topic",
    code: &codes::CRUISE_CONTROL_INVALID,
    reaction: Fails,
    upstream: Some("CruiseControlMetricsReporter.fromCrd"),
    problem: "The metrics topic has more replicas than there are brokers, or a minimum ISR above its \
              replicas",
    next: "Correct the value.",
    check: Check::Section { places: sections::CRUISE_CONTROL, field: "", when: &[], run: metrics_topic },
    ..Rule::DEFAULT
};

fn metrics_topic(here: &RuleContext, out: &mut Findings) {
    let path = FieldPath::dotted("spec.kafka.config");
    let config = here.resource.at("spec.kafka.config");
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

pub static CRUISE_CONTROL_CAPACITY_OVERRIDE: Rule = Rule {
    name: "cruise-control-capacity-override",
    code: &codes::SETTING_IGNORED,
    reaction: Ignores,
    upstream: Some("CapacityConfiguration.processBrokerCapacityOverrides"),
    problem: "An override names a broker that does not exist, or that an earlier one names",
    next: "Correct the ID, or remove it.",
    check: Check::Section {
        places: sections::CRUISE_CONTROL,
        field: "brokerCapacity.overrides",
        when: &[(IT, Filled)],
        run: unused_capacities,
    },
    ..Rule::DEFAULT
};

fn unused_capacities(here: &RuleContext, out: &mut Findings) {
    let brokers = here.cluster().wanted_brokers();
    let mut seen = HashSet::new();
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

pub static CRUISE_CONTROL_API_USERS: Rule = Rule {
    name: "cruise-control-api-users",
    code: &codes::REFERENCE_MISSING,
    reaction: Fails,
    upstream: Some("HashLoginServiceApiCredentials.parseEntriesFromString"),
    releases: Releases::since(Release(0, 43)),
    problem: "The Secret of the users needs both a name and a key",
    next: "Add the missing one.",
    check: Check::Fields {
        places: sections::CRUISE_CONTROL,
        fields: &["apiUsers.valueFrom.secretKeyRef.name", "apiUsers.valueFrom.secretKeyRef.key"],
        when: &[("apiUsers", Set), (IT, Unset)],
    },
    ..Rule::DEFAULT
};

pub static AUTO_REBALANCE_MODE_MISSING: Rule = Rule {
    name: "auto-rebalance-mode-missing",
    code: &codes::CRUISE_CONTROL_INVALID,
    reaction: Fails,
    upstream: Some("KafkaAutoRebalancingReconciler.createKafkaRebalance"),
    releases: Releases::since(Release(0, 44)),
    problem: "Brokers are added, but autoRebalance has no add-brokers mode",
    next: "Add that mode first.",
    check: Check::Section {
        places: sections::CRUISE_CONTROL,
        field: "autoRebalance",
        when: &[(IT, Filled)],
        run: no_mode_for_scale_up,
    },
    ..Rule::DEFAULT
};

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

pub static REBALANCE_NO_CLUSTER: Rule = Rule {
    name: "rebalance-no-cluster",
    code: &codes::CRUISE_CONTROL_INVALID,
    reaction: Fails,
    upstream: Some("KafkaRebalanceAssemblyOperator.reconcileKafkaRebalance"),
    problem: "The label names no Kafka that has Cruise Control",
    next: "Label it with the name of its Kafka.",
    check: Check::Section {
        places: &[(&[Kind::Rebalance], "metadata")],
        field: "labels",
        when: &[],
        run: no_cluster,
    },
    ..Rule::DEFAULT
};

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

pub static REBALANCE_LIST_MISSING: Rule = Rule {
    name: "rebalance-list-missing",
    code: &codes::CRUISE_CONTROL_INVALID,
    reaction: Fails,
    upstream: Some("KafkaRebalanceAssemblyOperator.convertRebalanceSpecToRebalanceOptions"),
    problem: "The mode needs a list of brokers",
    next: "List their IDs.",
    check: Check::Section {
        places: sections::REBALANCE,
        field: "brokers",
        when: &[("mode", Is(BY_BROKER)), (IT, Blank)],
        run: unless_template,
    },
    ..Rule::DEFAULT
};

pub static REBALANCE_LIST_MISSING_MOVE_REPLICAS_OFF_VOLUMES: Rule = Rule {
    name: "rebalance-list-missing",
    code: &codes::CRUISE_CONTROL_INVALID,
    reaction: Fails,
    upstream: Some("KafkaRebalanceAssemblyOperator.convertRebalanceSpecToRebalanceOptions"),
    problem: "The mode needs a list of volumes",
    next: "List each broker with its volume IDs.",
    check: Check::Section {
        places: sections::REBALANCE,
        field: "moveReplicasOffVolumes",
        when: &[("mode", Is(&["remove-disks"])), (IT, Blank)],
        run: unless_template,
    },
    ..Rule::DEFAULT
};

fn unless_template(here: &RuleContext, out: &mut Findings) {
    if !here.resource.annotation_is(REBALANCE_TEMPLATE, "true") {
        out.add(here.found_at_field());
    }
}

pub static REBALANCE_FIELD_IGNORED: Rule = Rule {
    name: "rebalance-field-ignored",
    code: &codes::SETTING_IGNORED,
    reaction: Ignores,
    upstream: Some("KafkaRebalanceAssemblyOperator.convertRebalanceSpecToRebalanceOptions"),
    problem: "The list of brokers counts only in the modes add-brokers and remove-brokers",
    next: "Set the mode. Without one, every broker is rebalanced.",
    check: Check::Fields {
        places: sections::REBALANCE,
        fields: &["brokers"],
        when: &[(IT, Filled), ("mode", IsNot(BY_BROKER))],
    },
    ..Rule::DEFAULT
};

pub static REBALANCE_FIELD_IGNORED_REBALANCE_DISK: Rule = Rule {
    name: "rebalance-field-ignored",
    code: &codes::SETTING_IGNORED,
    reaction: Ignores,
    upstream: Some("KafkaRebalanceAssemblyOperator.convertRebalanceSpecToRebalanceOptions"),
    problem: "rebalanceDisk counts only in a full rebalance",
    next: "Remove it.",
    check: Check::Fields {
        places: sections::REBALANCE,
        fields: &["rebalanceDisk"],
        when: &[(IT, Is(&["true"])), ("mode", Is(NOT_FULL))],
    },
    ..Rule::DEFAULT
};

pub static REBALANCE_FIELD_IGNORED_MOVE_REPLICAS_OFF_VOLUMES: Rule = Rule {
    name: "rebalance-field-ignored",
    code: &codes::SETTING_IGNORED,
    reaction: Ignores,
    upstream: Some("KafkaRebalanceAssemblyOperator.convertRebalanceSpecToRebalanceOptions"),
    problem: "The list of volumes counts only in the mode remove-disks",
    next: "Set the mode. Without one, every broker is rebalanced.",
    check: Check::Fields {
        places: sections::REBALANCE,
        fields: &["moveReplicasOffVolumes"],
        when: &[(IT, Filled), ("mode", IsNot(&["remove-disks"]))],
    },
    ..Rule::DEFAULT
};

pub static REBALANCE_UNKNOWN_BROKER: Rule = Rule {
    name: "rebalance-unknown-broker",
    code: &codes::CRUISE_CONTROL_INVALID,
    reaction: Fails,
    problem: "A new rebalance names a broker, or a volume, that the cluster does not have",
    next: "Check the IDs with: kubectl strimzi status",
    check: Check::Section { places: sections::REBALANCE, field: "brokers", when: &[], run: unknown_brokers },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "Kafka/c: {cruiseControl: {}}",
        trips: "KafkaRebalance/r: {mode: remove-brokers, brokers: [9]}",
        spares: "KafkaRebalance/r: {mode: remove-brokers, brokers: [2]}",
    }),
    ..Rule::DEFAULT
};

/// A finished drain rightly names brokers that are gone, so only a new rebalance is looked at.
fn unknown_brokers(here: &RuleContext, out: &mut Findings) {
    // A paused one may be waiting for its brokers.
    let is_new =
        here.context.is_live() && !here.context.before.has(&here.resource.id) && !here.resource.is_paused();
    if !is_new {
        return;
    }
    let Some(cluster) = here.kafka().map(|kafka| here.context.cluster(&kafka.id)) else {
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
    if here.context.has_every_broker(&cluster) {
        for (path, id) in named {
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
}

pub static REBALANCE_DISK_WITH_GOALS: Rule = Rule {
    name: "rebalance-disk-with-goals",
    code: &codes::CRUISE_CONTROL_INVALID,
    reaction: Fails,
    upstream: Some("KafkaRebalanceAssemblyOperator.convertRebalanceSpecToRebalanceOptions"),
    releases: Releases::since(Release(1, 1)),
    problem: "A rebalance between disks takes no goals",
    next: "Remove the goals.",
    check: Check::Fields {
        places: sections::REBALANCE,
        fields: &["goals"],
        when: &[(IT, Filled), ("rebalanceDisk", Is(&["true"])), ("mode", IsNot(NOT_FULL))],
    },
    ..Rule::DEFAULT
};
