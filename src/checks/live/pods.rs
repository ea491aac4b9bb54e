//! Pods that do not run, and restarts that are still to come.

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::awaited::may_be_waiting;
use super::troubles::{report_troubles, symptoms_of, warning_about};
use crate::base::path::FieldPath;
use crate::base::words::{count, sentence, some_of};
use crate::checks::codes;
use crate::checks::context::Context;
use crate::checks::finding::{Finding, Findings, Severity};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::suggestion::{command_on, kubectl_on};
use crate::model::kind::{DEPLOYMENT, POD};
use crate::model::pod::Pod;
use crate::model::workload::Workload;
use crate::model::{Component, Kind, NodeId, Resource};
use crate::operator::restarts::workers_workload;
use crate::operator::topology::Group;

pub static RULES: &[&Rule] = &[&POD_NOT_RUNNING, &RESTART_PENDING, &QUORUM_LOST];

/// A pod in an ordinary roll is ready again well within this.
const PATIENCE: SignedDuration = SignedDuration::from_mins(5);
/// The operator replaces a deleted pod at once.
const REPLACED_WITHIN: SignedDuration = SignedDuration::from_mins(1);

pub fn is_overdue(since: Option<Timestamp>, context: &Context) -> bool {
    since.is_some_and(|since| context.facts.now.duration_since(since) > PATIENCE)
}

pub static POD_NOT_RUNNING: Rule = Rule {
    name: "pod-not-running",
    code: &codes::POD_NOT_RUNNING,
    reaction: Unconcerned,
    problem: "A pod is missing, has long been unready, or cannot be scheduled, pull its image or stay up",
    check: Check::Live(check_pods),
    ..Rule::DEFAULT
};

pub static RESTART_PENDING: Rule = Rule {
    name: "restart-pending",
    code: &codes::RESTART_PENDING,
    reaction: Unconcerned,
    problem: "Pods are still to be restarted",
    check: Check::PartOf(&POD_NOT_RUNNING),
    ..Rule::DEFAULT
};

fn check_pods(context: &Context, resource: &Resource, out: &mut Findings) {
    if !resource.id.kind.has_pods() {
        return;
    }
    let pods = context.facts.pods(&resource.id.namespace);
    if let Err(reason) = &pods {
        out.skip("pods", reason);
    }
    // A Deployment's pods share their name up to two generated parts.
    let deployment = |pod: &str| pod.rsplitn(3, '-').last().map(str::to_owned);
    let is_replaced = |name: &str, pod: &Pod| {
        let is_numbered = name.rsplit('-').next().and_then(NodeId::parse).is_some();
        let mut others = pods.iter().copied().flatten();
        // A failed build matters until the Connect cluster is Ready again, although the old workers run.
        if pod.has_succeeded || name.ends_with("-build") {
            return pod.has_succeeded || (pod.has_ended && !may_be_waiting(resource));
        }
        pod.has_ended
            && !is_numbered
            && others.any(|(other, pod)| !pod.has_ended && deployment(other) == deployment(name))
    };
    let own: Vec<_> = pods
        .iter()
        .copied()
        .flatten()
        .filter(|(name, pod)| pod.owner == resource.id && !is_replaced(name, pod))
        .collect();
    report_troubles(context, resource, &own, out);
    for (name, pod) in own.iter().filter(|(_, pod)| pod.trouble.is_none()) {
        out.list.extend(unready_pod(context, resource, name, pod));
    }

    report_short_deployments(context, resource, out);
    out.list.extend(groups_without_pods(context, resource));

    let pending = |message: String, subject: &str| {
        RESTART_PENDING
            .at(resource, FieldPath::default(), message)
            .subjects([subject])
            .look(command_on("wait", &resource.id))
    };
    let names = match resource.id.kind {
        Kind::Kafka => {
            context.cluster(&resource.id).groups.iter().map(|group| group.spec.workload.clone()).collect()
        }
        Kind::Bridge => Vec::new(),
        _ => vec![workers_workload(&resource.id)],
    };
    for workload in names.iter().filter_map(|name| context.facts.workload(&resource.id, name)) {
        let name = &workload.id.name;
        if let Ok(pods) = pods {
            out.list.extend(missing_pods(context, resource, workload, pods));
        }
        if workload.is_marked_for_restart {
            out.add(pending(
                format!("A rolling restart of {name} was asked for, and has not finished."),
                name,
            ));
        } else if workload.outdated_pods > 0 {
            out.add(pending(
                format!("A restart is pending for {} of {name}.", count(workload.outdated_pods, "pod")),
                name,
            ));
        }
    }
    for (name, _) in own.iter().filter(|(_, pod)| pod.is_marked_for_restart) {
        out.add(pending(format!("A restart of pod {name} was asked for, and has not happened."), name));
    }
}

fn unready_pod(context: &Context, owner: &Resource, name: &str, pod: &Pod) -> Option<Finding> {
    let id = owner.id.sibling(POD, name);
    let warned = |reason: &str, start: &str| warning_about(context, name, pod, reason, start);
    let found = |state: &str, text: String| {
        POD_NOT_RUNNING
            .at(owner, FieldPath::default(), sentence(&format!("Pod {name} {text}")))
            .subjects([format!("{name} {state}")])
            .symptoms(&owner.id, symptoms_of(name))
    };
    if pod.is_ready == Some(true) && !pod.is_terminating {
        return None;
    }
    // A roll makes new pods, so an old one that is not ready has no such excuse.
    let is_old = !pod.is_terminating && is_overdue(pod.started.or(pod.created), context);
    let is_late = pod.is_ready == Some(false) && (is_old || is_overdue(pod.since, context));
    let since = pod.since.map(|time| time.strftime("%Y-%m-%d %H:%MZ").to_string()).unwrap_or_default();
    let finding = match warned("FailedAttachVolume", "").or(warned("FailedMount", "")) {
        // A volume often takes a moment to follow its pod to another node.
        Some(event) => found("Volume", format!("cannot get its volume: {}", event.message))
            .severity(if is_late { Severity::Error } else { Severity::Warning }),
        None if !is_late => return None,
        None if pod.is_terminating => found("Terminating", format!("has been stopping since {since}")),
        None => {
            let cause =
                warned("Unhealthy", "").map(|event| format!(": {}", event.message)).unwrap_or_default();
            found("Unready", format!("has not been ready since {since}{cause}"))
        }
    };
    Some(finding.look(kubectl_on("describe", &id)))
}

fn report_short_deployments(context: &Context, owner: &Resource, out: &mut Findings) {
    for name in context.facts.short_deployments(owner) {
        let deployment = match context.facts.deployments(&owner.id.namespace) {
            Ok(all) => all.get(&name),
            Err(reason) => return out.skip("deployments", reason),
        };
        // Without one, the operator has not got that far.
        let Some(deployment) = deployment else { continue };
        let (severity, cause) = match &deployment.refusal {
            Some(refusal) => (Severity::Error, format!("Kubernetes refuses it: {refusal}")),
            None => (Severity::Warning, "It may be about to be replaced".to_owned()),
        };
        let message = format!("Deployment {name} lacks a pod. {}", sentence(&cause));
        let finding =
            POD_NOT_RUNNING.at(owner, FieldPath::default(), message).severity(severity).subjects([&name]);
        let finding = finding.symptoms(&owner.id, [format!("Deployment resource {name} ")]);
        out.add(finding.look(kubectl_on("describe", &owner.id.sibling(DEPLOYMENT, &name))));
    }
}

/// The Kafka's status stays Ready after a pod set is deleted, until the operator's next pass.
fn groups_without_pods(context: &Context, kafka: &Resource) -> Vec<Finding> {
    if kafka.id.kind != Kind::Kafka || !kafka.is_ready() {
        return Vec::new();
    }
    let mut found = Vec::new();
    for group in context.cluster(&kafka.id).groups.iter().filter(|group| group.has_vanished(context.facts)) {
        let name = &group.spec.workload;
        let message = format!(
            "No pod of {name} exists. The operator makes them again within two minutes, if it is running."
        );
        let finding = POD_NOT_RUNNING.at(kafka, FieldPath::default(), message).subjects([name]);
        found.push(finding.severity(Severity::Warning).look(command_on("wait", &kafka.id)));
    }
    found
}

fn missing_pods(
    context: &Context,
    owner: &Resource,
    workload: &Workload,
    pods: &BTreeMap<String, Pod>,
) -> Option<Finding> {
    let down = workload.nodes.len().saturating_sub(workload.ready_pods);
    let mut missing = workload.pod_names();
    missing.retain(|name| !pods.contains_key(name));
    if missing.is_empty() || !workload.has_status || down == 0 {
        return None;
    }
    let is_fresh =
        workload.counted_at.is_some_and(|time| context.facts.now.duration_since(time) < REPLACED_WITHIN);
    let is_rolling = workload.is_marked_for_restart || workload.outdated_pods > 0;
    if is_fresh && is_rolling && down == 1 {
        return None;
    }
    let message = format!(
        "There is no pod {}. A quota or an admission policy may refuse it, or the operator may be down.",
        some_of(&missing, 6)
    );
    let finding = POD_NOT_RUNNING.at(owner, FieldPath::default(), message).subjects(&missing);
    Some(
        finding
            .severity(if is_fresh { Severity::Warning } else { Severity::Error })
            .look(kubectl_on("describe", &workload.id)),
    )
}

pub static QUORUM_LOST: Rule = Rule {
    name: "quorum-lost",
    code: &codes::QUORUM_LOST,
    reaction: Unconcerned,
    problem: "Half of the controllers or more are down, so the quorum is lost",
    next: "Bring them back first, and keep their volumes.",
    check: Check::Live(quorum_lost),
    ..Rule::DEFAULT
};

fn quorum_lost(context: &Context, kafka: &Resource, out: &mut Findings) {
    // The operator keeps these in the status through every later failure.
    let has_run = ["status.clusterId", "status.operatorLastSuccessfulVersion"]
        .iter()
        .any(|field| !kafka.at(field).is_null());
    if kafka.id.kind != Kind::Kafka || !(has_run || kafka.is_ready()) {
        return;
    }
    let facts = context.facts;
    let cluster = context.cluster(&kafka.id);
    let silent = facts.state_of(&kafka.id).map(|state| &state.silent_controllers);
    let is_voting = |group: &&Group| {
        if cluster.uses_zookeeper {
            group.spec.component == Component::ZooKeeper
        } else {
            group.spec.roles.controller
        }
    };
    let mut voters = 0;
    let mut down = 0;
    let mut names = Vec::new();
    for group in cluster.groups.iter().filter(is_voting) {
        let Some(workload) = facts.workload(&kafka.id, &group.spec.workload) else { continue };
        let is_down = |node: &NodeId| {
            let pod = facts.pods(&kafka.id.namespace).ok().and_then(|pods| pods.get(&group.pod(*node)));
            pod.is_some_and(Pod::is_down) || silent.is_some_and(|silent| silent.contains(*node))
        };
        let known: Vec<_> = workload.nodes.iter().filter(is_down).map(|node| group.pod(node)).collect();
        let unready =
            if workload.has_status { workload.nodes.len().saturating_sub(workload.ready_pods) } else { 0 };
        voters += workload.nodes.len();
        down += known.len().max(unready);
        names.extend(known);
    }
    if voters > 0 && down * 2 >= voters {
        let what = if cluster.uses_zookeeper { "ZooKeeper nodes" } else { "controllers" };
        let which = if names.is_empty() { String::new() } else { format!(" ({})", some_of(&names, 5)) };
        let message =
            format!("The quorum is lost, with {down} of {voters} {what} down or not answering{which}.");
        out.add(QUORUM_LOST.at(kafka, FieldPath::default(), message).hint(QUORUM_LOST.next));
    }
}
