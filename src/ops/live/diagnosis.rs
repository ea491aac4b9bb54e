//! What is read once a first look has shown where the trouble is.

use std::collections::BTreeSet;

use futures::future::join_all;

use crate::base::failure::Result;
use crate::base::json::Json;
use crate::checks::live::awaited::{entrance_kinds, may_be_waiting};
use crate::cluster::Session;
use crate::cluster::facts::FactRequest;
use crate::kafka::probe::{Tls, probe};
use crate::model::entrance::{Entrance, Probe};
use crate::model::kind::{CLAIM, INGRESS, POD};
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::{Kind, Resource, ResourceId};
use crate::observe::access::trusted_by_clients;
use crate::observe::overview::listeners;
use crate::operator::rights::all_needed;

/// Pods that crash together mostly do so alike.
const MOST_LOGS: usize = 24;
/// A listener of node ports publishes every Kubernetes node.
const MOST_ADDRESSES: usize = 6;

/// Logs, Events and outside addresses are read only for what is in trouble.
pub async fn add_causes(session: &Session, snapshot: &mut Snapshot, chosen: &[ResourceId]) -> Result<()> {
    let Snapshot { resources, facts } = &*snapshot;
    let mut request = FactRequest::default();
    for resource in chosen.iter().filter_map(|id| resources.get(id)) {
        request.causes.rights.extend(all_needed(resource, resources, facts));
        if resource.id.kind.has_pods() {
            ask_about_pods(resource, facts, &mut request);
            ask_about_awaited(resource, facts, &mut request);
        }
    }
    request.causes.logs = request.causes.logs.into_iter().take(MOST_LOGS).collect();
    session.read_facts(&request).await?.add_to(snapshot);
    Ok(())
}

fn ask_about_pods(owner: &Resource, facts: &Facts, request: &mut FactRequest) {
    let namespace = &owner.id.namespace;
    for (name, pod) in facts.pods(namespace).into_iter().flatten().filter(|(_, pod)| pod.owner == owner.id) {
        if pod.is_ready != Some(true) && !facts.events.contains_key(namespace) {
            request.events.insert(namespace.clone());
        }
        if let Some(crash) = pod.crash() {
            request.causes.logs.insert(owner.id.sibling(POD, name), crash.clone());
        }
    }
    if !facts.short_deployments(owner).is_empty() {
        request.deployments.insert(namespace.clone());
    }
    if let Some(operator) = facts.operator_for(namespace).filter(|operator| !operator.is_running())
        && let Some((name, pod)) = operator.pods.first_key_value()
        && let Some(crash) = pod.crash()
    {
        request.causes.logs.insert(operator.id.sibling(POD, name), crash.clone());
    }
}

fn ask_about_awaited(owner: &Resource, facts: &Facts, request: &mut FactRequest) {
    let namespace = &owner.id.namespace;
    let causes = &mut request.causes;
    if facts.pods(namespace).into_iter().flatten().any(|(_, pod)| pod.owner == owner.id && pod.is_unscheduled)
    {
        causes.events.insert((namespace.clone(), CLAIM));
    }
    if may_be_waiting(owner) {
        for kind in entrance_kinds(owner) {
            causes.entrances.insert((Some(namespace.clone()), kind));
            causes.events.insert((namespace.clone(), kind));
            causes.ingress_classes |= kind == INGRESS;
        }
    }
}

/// Tries each outside listener of these Kafkas at the addresses that its status publishes.
pub async fn add_probes(snapshot: &mut Snapshot, chosen: &[ResourceId]) {
    let Snapshot { resources, facts } = &*snapshot;
    let mut attempts = Vec::new();
    for kafka in chosen.iter().filter(|id| id.kind == Kind::Kafka).filter_map(|id| resources.get(id)) {
        for (spec, listener) in kafka.at("spec.kafka.listeners").items().iter().zip(listeners(kafka)) {
            let is_outside = spec["type"] == "nodeport" || Entrance::kind_for(spec["type"].text()).is_some();
            let Some(addresses) = listener.bootstrap_servers.filter(|_| is_outside) else { continue };
            let tls = trusted_by_clients(kafka, spec).map(|(secret, key)| {
                let contents = facts.contents(&secret).ok().flatten();
                Tls {
                    expected: contents
                        .and_then(|contents| contents.text(&key))
                        .unwrap_or_default()
                        .into_owned(),
                    wants_client_certificate: ["tls", "custom"]
                        .contains(&spec.at("authentication.type").text()),
                }
            });
            attempts.push(async move {
                (kafka.id.clone(), listener.name, try_all(&addresses, tls.as_ref()).await)
            });
        }
    }
    for (kafka, listener, probes) in join_all(attempts).await {
        snapshot.facts.probes.entry(kafka).or_default().insert(listener, probes);
    }
}

async fn try_all(addresses: &str, tls: Option<&Tls>) -> Vec<Probe> {
    let addresses: BTreeSet<_> = addresses.split(',').map(str::trim).collect();
    join_all(addresses.into_iter().take(MOST_ADDRESSES).map(|address| probe(address, tls))).await
}
