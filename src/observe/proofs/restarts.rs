//! That every restart which was predicted or asked for has happened.

use std::time::Duration;

use crate::base::words::some_of;
use crate::model::Kind;
use crate::model::outcome::Outcome;
use crate::model::partitions::why_held;
use crate::observe::pass::Pass;
use crate::observe::progress::{Standing, ended};

/// Pods and pod sets are read side by side, so one snapshot can show them at different moments.
const READS_APART: Duration = Duration::from_secs(4);

/// The operator gives up on a restart that it cannot do safely: it removes the request, and stays Ready.
pub fn none_was_dropped(pass: &Pass) -> Standing {
    let workloads = pass.workloads();
    let mut left_out = Vec::new();
    for (name, pod) in pass.pods() {
        let is_unrestarted = pass.memory.asked_to_restart.get(name) == Some(&pod.uid);
        if !is_unrestarted || pass.memory.have_had_their_turn.contains(name) {
            continue;
        }
        if pod.is_marked_for_restart
            || workloads.iter().any(|set| set.is_marked_for_restart && set.runs(name))
        {
            return Standing::Proven;
        }
        left_out.push(name);
    }
    if left_out.is_empty() {
        return Standing::Proven;
    }
    let mut message =
        format!("the operator dropped the request, and did not restart {}", some_of(left_out, 8));
    if pass.cluster.is_some() {
        message = format!("{message}. {}", why_held(pass.facts(), &pass.reporter.id));
    }
    Standing::Failed(ended(Outcome::NotReady, message).after(READS_APART))
}

/// Only pods and their sets show a restart, unless a reconciliation has just ended that speaks for them.
pub fn can_be_seen(pass: &Pass) -> Standing {
    let is_asked_for = pass.goal.restarts().iter().any(|restart| restart.is_asked_for);
    if is_asked_for && let Some(reason) = pass.why_no_pods() {
        return Standing::Unreadable(format!(
            "the operator has removed the request, but {reason}, so it is unknown whether they restarted"
        ));
    }
    let has_pods = Kind::SCALABLE.contains(&pass.resource.id.kind);
    if !has_pods || !pass.goal.covers_everything() || pass.evidence.is_fresh {
        return Standing::Proven;
    }
    let has_pod_sets = pass.cluster.is_some() || pass.has_workers();
    if has_pod_sets && let Some(reason) = pass.facts().why_unlisted(&[Kind::PodSet]) {
        return Standing::Unreadable(format!("{reason}, so a roll would not show"));
    }
    match pass.why_no_pods() {
        Some(reason) => Standing::Unreadable(format!(
            "{reason}, so a pod that is down or still to restart would not show"
        )),
        None => Standing::Proven,
    }
}

pub fn have_happened(pass: &Pass) -> Standing {
    if !pass.restarts().are_pending() {
        return Standing::Proven;
    }
    let so_far = pass.describe_pods();
    if pass.evidence.is_answered && pass.goal.raises_generation() {
        return Standing::Unshown(format!("{so_far}, although the operator has finished a reconciliation"));
    }
    Standing::Open(format!("{so_far}; waiting for the operator"))
}
