//! Long work that is under way or has failed: rebalances, replica changes, the migration and connector tasks.

use std::collections::BTreeMap;

use super::conditions::NOT_READY;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words::{sentence, some_of};
use crate::checks::codes;
use crate::checks::context::Context;
use crate::checks::finding::{Finding, Findings, Severity};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::suggestion::{command_on, kubectl_on};
use crate::model::messages::{condensed, root_cause};
use crate::model::rebalance::{RebalanceState, describe_move, describe_proposal};
use crate::model::{Kind, Resource, annotations};
use crate::operator::connectors::{connect_without_workers, connector_statuses, states_of, wanted_state};
use crate::operator::metadata_mode::{MetadataMode, Phase};

pub static RULES: &[&Rule] = &[&IN_PROGRESS, &TASK_FAILED, &CONNECTOR_IDLE, &CONNECTOR_UNASSIGNED];

pub static IN_PROGRESS: Rule = Rule {
    name: "in-progress",
    code: &codes::IN_PROGRESS,
    reaction: Unconcerned,
    problem: "A rebalance, a change of replicas or the KRaft migration is not finished",
    check: Check::Live(unfinished_work),
    ..Rule::DEFAULT
};

fn unfinished_work(context: &Context, resource: &Resource, out: &mut Findings) {
    match resource.id.kind {
        Kind::Rebalance => out.list.extend(rebalance(context, resource)),
        Kind::Topic => out.list.extend(replicas_change(resource)),
        Kind::Kafka => out.list.extend(migration(resource)),
        _ => {}
    }
}

fn rebalance(context: &Context, rebalance: &Resource) -> Option<Finding> {
    let state = rebalance.rebalance_state();
    let with = |flag| format!("{} {flag}", command_on("rebalance", &rebalance.id));
    let (what, purpose, command) = match state {
        RebalanceState::Rebalancing => (
            format!("is {}", describe_move(rebalance, context.facts)),
            "To follow it:",
            command_on("wait", &rebalance.id),
        ),
        RebalanceState::PendingProposal => (
            "waits until Cruise Control has enough data".to_owned(),
            "To follow it:",
            command_on("wait", &rebalance.id),
        ),
        RebalanceState::ProposalReady => (
            format!("proposes to {}, and nothing has moved", describe_proposal(rebalance)),
            "To approve it:",
            with("--approve"),
        ),
        RebalanceState::Stopped => {
            ("was stopped before it finished".to_owned(), "To start it again:", with("--refresh"))
        }
        _ => return None,
    };
    Some(
        IN_PROGRESS
            .at(rebalance, FieldPath::default(), format!("The rebalance {what}."))
            .subjects([state])
            .offer(purpose, command),
    )
}

fn replicas_change(topic: &Resource) -> Option<Finding> {
    let change = topic.body["status"].get("replicasChange")?;
    let path = FieldPath::dotted("spec.replicas");
    let start = format!("The change to {} replicas", change["targetReplicas"]);
    Some(match change["message"].as_str() {
        Some(message) => NOT_READY.at(
            topic,
            path,
            format!("{start} is not going ahead: {}", sentence(&condensed(message))),
        ),
        None => IN_PROGRESS.at(topic, path, format!("{start} is {}.", change["state"].text())),
    })
}

fn migration(kafka: &Resource) -> Option<Finding> {
    let state = MetadataMode::reported(kafka)?;
    let next = match state {
        MetadataMode::ZooKeeper | MetadataMode::KRaft => return None,
        MetadataMode::Migrating(Phase::PostMigration) => {
            "Set strimzi.io/kraft to enabled to finish, or to rollback to go back."
        }
        MetadataMode::Migrating(Phase::Finishing) => {
            "The operator finishes it by itself. Then remove spec.zookeeper."
        }
        MetadataMode::Migrating(_) => "The operator goes on to KRaftPostMigration by itself.",
    };
    let message = format!("The KRaft migration is in the state {state}. {next}");
    Some(
        IN_PROGRESS
            .at(kafka, FieldPath::annotation(annotations::KRAFT), message)
            .look(kubectl_on("describe", &kafka.id)),
    )
}

pub static TASK_FAILED: Rule = Rule {
    name: "task-failed",
    code: &codes::TASK_FAILED,
    reaction: Unconcerned,
    problem: "A connector or one of its tasks has failed",
    check: Check::Live(failed_tasks),
    ..Rule::DEFAULT
};

fn failed_tasks(_: &Context, resource: &Resource, out: &mut Findings) {
    for connector in connector_statuses(resource) {
        let mut by_cause: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for part in connector["tasks"]
            .items()
            .iter()
            .chain([&connector["connector"]])
            .filter(|part| part["state"] == "FAILED")
        {
            let name = part["id"].as_i64().map_or("the connector".to_owned(), |id| format!("task {id}"));
            by_cause
                .entry(root_cause(part["trace"].as_str().unwrap_or("no trace was given")))
                .or_default()
                .push(name);
        }
        for (cause, parts) in by_cause {
            let name = connector["name"].as_str().unwrap_or(&resource.id.name);
            let message = format!("In {name}, {} failed: {}", some_of(&parts, 4), sentence(&cause));
            let finding = TASK_FAILED.at(resource, FieldPath::default(), message).subjects([name, &cause]);
            let finding = finding.symptoms(&resource.id, ["see connectorStatus", "see connectors"]);
            out.add(finding.look(kubectl_on("describe", &resource.id)));
        }
    }
}

pub static CONNECTOR_IDLE: Rule = Rule {
    name: "connector-idle",
    code: &codes::CONNECTOR_IDLE,
    reaction: Unconcerned,
    problem: "A connector is paused or stopped",
    check: Check::Live(idle_connectors),
    ..Rule::DEFAULT
};

fn idle_connectors(_: &Context, resource: &Resource, out: &mut Findings) {
    for connector in connector_statuses(resource) {
        let state = match connector["connector"]["state"].as_str() {
            Some(reported) => reported.to_lowercase(),
            None => wanted_state(resource).to_owned(),
        };
        if state != "paused" && state != "stopped" {
            continue;
        }
        let name = connector["name"].as_str().unwrap_or(&resource.id.name);
        let message = format!("Connector {name} is {state}, so it moves no data.");
        out.add(CONNECTOR_IDLE.at(resource, FieldPath::default(), message).subjects([name]));
    }
}

pub static CONNECTOR_UNASSIGNED: Rule = Rule {
    name: "connector-unassigned",
    code: &codes::TASK_FAILED,
    reaction: Unconcerned,
    problem: "No worker runs a connector, or one of its tasks",
    check: Check::Live(unassigned_connectors),
    ..Rule::DEFAULT
};

fn unassigned_connectors(context: &Context, resource: &Resource, out: &mut Findings) {
    let mut report = |name: &str, message: String| {
        let finding = CONNECTOR_UNASSIGNED.at(resource, FieldPath::default(), message).subjects([name]);
        out.add(finding.severity(Severity::Warning));
    };
    if let Some(connect) = connect_without_workers(resource, context.facts) {
        return report(&resource.id.name, format!("It does not run, as no worker of {connect} is ready."));
    }
    for connector in
        connector_statuses(resource).iter().filter(|status| states_of(status).contains(&"UNASSIGNED"))
    {
        let name = connector["name"].as_str().unwrap_or(&resource.id.name);
        report(
            name,
            format!(
                "No worker runs {name}, or one of its tasks. That is normal only while workers come or go."
            ),
        );
    }
}
