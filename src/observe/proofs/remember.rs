//! What a wait keeps of each snapshot.

use k8s_openapi::jiff::SignedDuration;

use super::{components, disks, nodes, rebalances};
use crate::model::annotations;
use crate::model::rebalance::{RebalanceState, is_rebalancing};
use crate::observe::goal::REQUESTS;
use crate::observe::memory::Memory;
use crate::observe::pass::Pass;

pub fn remember(pass: &Pass) -> Memory {
    let mut memory = pass.memory.clone();
    remember_pods(pass, &mut memory);

    let at_start = &pass.goal.resource;
    let request = pass.resource.annotation(annotations::REBALANCE);
    if let Some(action) = request.or(memory.action.as_deref()).or(at_start.annotation(annotations::REBALANCE))
    {
        memory.action = Some(action.to_owned());
    }
    for resource in [pass.resource, at_start] {
        memory.had_request |= REQUESTS.iter().any(|name| resource.annotation(name).is_some());
    }
    memory.had_young_status |=
        pass.is_recent(pass.resource.written_at("/f:status"), SignedDuration::from_secs(10));
    memory.was_rebalancing |=
        is_rebalancing(pass.reporter) || pass.resource.rebalance_state() == RebalanceState::Rebalancing;
    for group in pass.groups() {
        memory.was_growing |= group.diff.allowed().any(|change| change.field == "size");
    }
    let is_rolling = pass.workloads().iter().any(|workload| workload.outdated_pods > 0);
    memory.has_acted = pass.evidence.is_seen && (memory.has_acted || is_rolling);

    let is_busy = is_busy(&Pass { memory: &memory, ..*pass });
    memory.was_busy |= is_busy;
    memory
}

fn remember_pods(pass: &Pass, memory: &mut Memory) {
    if pass.why_no_pods().is_some() {
        return;
    }
    let pods = pass.pods();
    let is_first = memory.pods.is_none();
    if is_first {
        memory.pods = Some(pods.iter().map(|(name, pod)| ((*name).to_owned(), pod.uid.clone())).collect());
    }
    for set in pass.workloads() {
        // A request that came before our own write has the time by which to judge the pods' ages.
        let at_start = pass.goal.workloads.get(&set.id.name).filter(|_| is_first);
        if let Some(marked) = at_start.into_iter().chain([set]).find(|set| set.is_marked_for_restart) {
            memory.note_request(marked, &pods, at_start.is_some_and(|set| set.is_marked_for_restart));
        }
        memory.note_order(set, &pods);
    }
    if !is_first {
        return;
    }
    for (name, pod) in pods {
        if pass.goal.restarts().iter().any(|restart| restart.is_asked_for && restart.pod == name) {
            memory.asked_to_restart.insert(name.to_owned(), pod.uid.clone());
        }
    }
}

/// Whether this snapshot shows work that the operator has yet to finish.
fn is_busy(pass: &Pass) -> bool {
    let Some(cluster) = pass.cluster else {
        return pass.memory.had_request || components::are_workers_busy(pass);
    };
    let is_at_work = |group| pass.workload(group).is_some() && !nodes::is_finished(pass, group);
    if pass.is_any_rewritten() || pass.groups().into_iter().any(is_at_work) {
        return true;
    }
    pass.evidence.is_seen
        && (disks::have_their_size(pass).is_open() || rebalances::are_over(pass, cluster).is_open())
}
