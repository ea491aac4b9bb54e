//! Pods that do not run, and restarts that are still to come.

use crate::base::path::FieldPath;
use crate::base::words::{count, shell_word};
use crate::checks::codes;
use crate::checks::context::Context;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::suggestion::{command_on, kubectl_on};
use crate::model::kind::POD;
use crate::model::pod::Pod;
use crate::model::{Kind, NodeId, Resource};
use crate::operator::restarts::workers_workload;

pub static RULES: &[&Rule] = &[&POD_NOT_RUNNING, &RESTART_PENDING];

pub static POD_NOT_RUNNING: Rule = Rule {
    name: "pod-not-running",
    code: &codes::POD_NOT_RUNNING,
    reaction: Unconcerned,
    problem: "A pod cannot be scheduled, pull its image or stay up",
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
    if !matches!(resource.id.kind, Kind::Kafka | Kind::Connect | Kind::MirrorMaker2 | Kind::Bridge) {
        return;
    }
    let pods = context.facts.pods(&resource.id.namespace).inspect_err(|reason| out.skip("pods", reason));
    // A Deployment's pods share their name up to two generated parts.
    let deployment = |pod: &str| pod.rsplitn(3, '-').last().map(str::to_owned);
    let is_replaced = |name: &str, pod: &Pod| {
        let is_numbered = name.rsplit('-').next().and_then(NodeId::parse).is_some();
        let mut others = pods.iter().copied().flatten();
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
    for (name, trouble) in own.iter().filter_map(|(name, pod)| Some((name, pod.trouble.as_ref()?))) {
        let id = resource.id.sibling(POD, name);
        let command = match &trouble.crashed {
            Some(container) => format!("{} --previous -c {}", kubectl_on("logs", &id), shell_word(container)),
            None => kubectl_on("describe", &id),
        };
        let finding = POD_NOT_RUNNING.at(resource, FieldPath::default(), format!("Pod {name} is {trouble}."));
        out.add(finding.subjects([format!("{name} {}", trouble.state)]).look(command));
    }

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
