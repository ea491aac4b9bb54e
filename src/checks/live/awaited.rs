//! The objects that the operator waits for, with their own state and Events.

use std::collections::{BTreeMap, BTreeSet};

use super::pods::is_overdue;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words::{list, plural, sentence, some_of, without_ids};
use crate::checks::codes;
use crate::checks::context::Context;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::Unconcerned;
use crate::checks::rule::{Check, Rule};
use crate::checks::rules::entrances::why_no_controller;
use crate::checks::suggestion::kubectl_on;
use crate::model::claim::Claim;
use crate::model::entrance::Entrance;
use crate::model::event::Event;
use crate::model::kind::{CLAIM, INGRESS, SERVICE};
use crate::model::{Kind, Resource, ResourceId};
use crate::operator::claims;

pub static RULES: &[&Rule] = &[&ADDRESS_PENDING, &CLAIM_PENDING];

const NAMES_SHOWN: usize = 4;

pub static ADDRESS_PENDING: Rule = Rule {
    name: "address-pending",
    code: &codes::OBJECT_PENDING,
    reaction: Unconcerned,
    problem: "A listener's load balancer, Ingress or Route has no address",
    check: Check::Live(pending_addresses),
    ..Rule::DEFAULT
};

pub static CLAIM_PENDING: Rule = Rule {
    name: "claim-pending",
    code: &codes::OBJECT_PENDING,
    reaction: Unconcerned,
    problem: "A node's PVC has no volume",
    check: Check::Live(pending_claims),
    ..Rule::DEFAULT
};

/// Whether the operator may still be waiting for something of this resource.
pub fn may_be_waiting(resource: &Resource) -> bool {
    !resource.is_ready() || resource.observed_generation() < resource.generation()
}

fn has_timed_out(kafka: &Resource) -> bool {
    kafka.failure().is_some_and(|failure| failure.message().contains("while waiting for"))
}

/// The kinds that publish its outside listeners.
pub fn entrance_kinds(kafka: &Resource) -> BTreeSet<Kind> {
    let listeners = kafka.at("spec.kafka.listeners").items();
    listeners.iter().filter_map(|listener| Entrance::kind_for(listener["type"].text())).collect()
}

/// The latest Event about the object, with a warning before any other.
fn latest_event<'a>(
    context: &Context<'a>,
    id: &ResourceId,
    uid: &str,
    out: &mut Findings,
) -> Option<&'a Event> {
    let events = context
        .facts
        .events_about(&id.namespace, id.kind)
        .inspect_err(|reason| out.skip("Events", reason))
        .ok()?;
    let own = events
        .iter()
        .filter(|event| event.object == id.name && ["", uid].contains(&event.object_uid.as_str()));
    own.max_by_key(|event| (event.is_warning, event.time))
}

/// Objects that wait for the same reason share a finding.
#[derive(Default)]
struct Waiting(BTreeMap<String, (String, Vec<ResourceId>)>);

impl Waiting {
    fn add(&mut self, id: &ResourceId, cause: &str) {
        let cause = sentence(&cause.replace(&id.name, "it"));
        self.0.entry(without_ids(&cause)).or_insert((cause, Vec::new())).1.push(id.clone());
    }
}

fn pending_addresses(context: &Context, kafka: &Resource, out: &mut Findings) {
    if kafka.id.kind != Kind::Kafka || !may_be_waiting(kafka) {
        return;
    }
    for kind in entrance_kinds(kafka) {
        let all = match context.facts.entrances(kind) {
            Ok(all) => all,
            Err(reason) => {
                out.skip("the listeners' addresses", reason);
                continue;
            }
        };
        let mut waiting = Waiting::default();
        for entrance in all.iter().filter(|entrance| !entrance.has_address) {
            if entrance.id.namespace == kafka.id.namespace
                && entrance.cluster.as_ref() == Some(&kafka.id.name)
                && let Some(cause) = why_no_address(context, kafka, entrance, out)
            {
                waiting.add(&entrance.id, &cause);
            }
        }
        for (cause, ids) in waiting.0.into_values() {
            let names = || ids.iter().map(|id| &id.name);
            let what = if kind == SERVICE { "load balancer" } else { kind.name() };
            let message = format!(
                "The operator is waiting for an address for {what} {}. {cause}",
                some_of(names(), NAMES_SHOWN)
            );
            let finding = ADDRESS_PENDING.at(kafka, FieldPath::dotted("spec.kafka.listeners"), message);
            let symptoms = names().map(|name| format!("resource {name} "));
            out.add(
                finding.subjects(names()).symptoms(&kafka.id, symptoms).look(kubectl_on("describe", &ids[0])),
            );
        }
    }
}

/// None while it may only be taking its time.
fn why_no_address(
    context: &Context,
    kafka: &Resource,
    entrance: &Entrance,
    out: &mut Findings,
) -> Option<String> {
    if let Some(refusal) = &entrance.refusal {
        return Some(format!("Its controller says: {refusal}"));
    }
    let event = latest_event(context, &entrance.id, &entrance.uid, out);
    if let Some(event) = event.filter(|event| event.is_warning) {
        return Some(format!("Its Event says: {}", event.message));
    }
    if !has_timed_out(kafka) && !is_overdue(entrance.created, context) {
        return None;
    }
    if let Some(event) = event {
        return Some(format!(
            "A controller has seen it, but given it none. Its last Event says: {}",
            event.message
        ));
    }
    if entrance.id.kind == INGRESS
        && let Ok(classes) = context.facts.ingress_classes()
        && let Some(cause) = why_no_controller(entrance.class.as_deref(), classes)
    {
        return Some(cause);
    }
    Some(
        "No controller has given it one. Check that the cluster has a controller for it, and that this runs"
            .to_owned(),
    )
}

/// The PVCs that keep a pod from being scheduled, each with the pod's name and the cause.
pub fn blocking_claims(
    context: &Context,
    kafka: &Resource,
    out: &mut Findings,
) -> Vec<(ResourceId, String, String)> {
    let namespace = &kafka.id.namespace;
    let (Kind::Kafka, Ok(real), Ok(pods)) =
        (kafka.id.kind, context.facts.claims(namespace), context.facts.pods(namespace))
    else {
        return Vec::new();
    };
    let mut blocking = Vec::new();
    for group in &context.cluster(&kafka.id).groups {
        for (name, node, _) in claims::wanted(group) {
            let pod = group.pod(node);
            let id = kafka.id.sibling(CLAIM, &name);
            if let Some(claim) = real.get(&name).filter(|claim| claim.is_pending)
                && let Some(waiting) = pods.get(&pod).filter(|pod| pod.is_unscheduled)
                && let Some(cause) = why_no_volume(
                    context,
                    &id,
                    claim,
                    has_timed_out(kafka) || is_overdue(waiting.since, context),
                    out,
                )
            {
                blocking.push((id, pod, cause));
            }
        }
    }
    blocking
}

/// None where the PVC only waits for its pod to be scheduled.
fn why_no_volume(
    context: &Context,
    id: &ResourceId,
    claim: &Claim,
    is_late: bool,
    out: &mut Findings,
) -> Option<String> {
    if let Ok(classes) = context.facts.classes() {
        let others = if classes.is_empty() { "none".to_owned() } else { list(classes.keys()) };
        match &claim.class {
            None if !classes.values().any(|class| class.is_default) => {
                return Some(format!(
                    "It names no storage class, and none is the default. The cluster has: {others}"
                ));
            }
            Some(class) if !classes.contains_key(class) => {
                return Some(format!("There is no storage class {class}. The cluster has: {others}"));
            }
            _ => {}
        }
    }
    let event =
        latest_event(context, id, &claim.uid, out).filter(|event| !event.reason.starts_with("WaitFor"))?;
    (event.is_warning || is_late).then(|| format!("Its Event says: {}", event.message))
}

fn pending_claims(context: &Context, kafka: &Resource, out: &mut Findings) {
    let mut waiting = Waiting::default();
    let mut pods = BTreeMap::new();
    for (id, pod, cause) in blocking_claims(context, kafka, out) {
        waiting.add(&id, &cause);
        pods.insert(id, pod);
    }
    for (cause, ids) in waiting.0.into_values() {
        let own_pods: BTreeSet<_> = ids.iter().map(|id| &pods[id]).collect();
        let names = || ids.iter().map(|id| &id.name);
        let message = format!(
            "{} {} cannot start without a volume for {} {}. {cause}",
            plural(own_pods.len(), "Pod"),
            some_of(&own_pods, NAMES_SHOWN),
            plural(ids.len(), "PVC"),
            some_of(names(), NAMES_SHOWN),
        );
        let finding = CLAIM_PENDING.at(kafka, FieldPath::default(), message).subjects(names());
        out.add(finding.symptoms(&kafka.id, own_pods).look(kubectl_on("describe", &ids[0])));
    }
}
