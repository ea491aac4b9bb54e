//! Whether the operator has finished, as a pure function of a snapshot and of what was seen before.
//!
//! No single field says so. `observedGeneration` advances on failures too, a pool has no Ready
//! condition, and editing a pool leaves its Kafka's status as it is. Quiet proves nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use super::goal::Goal;
use super::proof::{Evidence, Unmet};
use crate::base::words::{sentence, some_of};
use crate::model::outcome::Outcome;
use crate::model::partitions::{named, why_held};
use crate::model::snapshot::Snapshot;
use crate::model::workload::Workload;
use crate::model::{Kind, Resource, annotations};

/// A failure of an earlier pass starts the next one, which reaches a pool well within this time.
const NEXT_PASS: Duration = Duration::from_secs(25);
/// Longer than the operator's default period, so that a dropped event has been made up for.
const PERIODIC_PASS: Duration = Duration::from_secs(150);

/// Pods and pod sets are read side by side, so one snapshot can show them at different moments.
const READS_APART: Duration = Duration::from_secs(4);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Progress {
    pub message: String,
    /// How the wait ends if nothing changes: at once, after `hold`, or else at the timeout.
    pub outcome: Option<Outcome>,
    pub hold: Duration,
    /// A success that has stood this long counts even if the timeout cuts its hold short.
    pub shortest_hold: Duration,
}

pub fn waiting(message: impl Into<String>) -> Progress {
    Progress { message: message.into(), outcome: None, hold: Duration::ZERO, shortest_hold: Duration::MAX }
}

pub fn ended(outcome: Outcome, message: impl Into<String>) -> Progress {
    Progress { outcome: Some(outcome), ..waiting(message) }
}

pub fn unproven(message: impl Into<String>) -> Progress {
    ended(Outcome::Unproven, message).after(PERIODIC_PASS)
}

impl Progress {
    pub fn after(self, hold: Duration) -> Self {
        Self { hold, ..self }
    }

    pub fn at_timeout(self) -> Self {
        self.after(Duration::MAX)
    }
}

/// What earlier snapshots showed.
#[derive(Debug, Default)]
pub struct Seen {
    /// Each pod's UID at the start.
    pub pods: Option<BTreeMap<String, String>>,
    /// The last conditions from before the operator had seen the edit. They end some earlier pass.
    pub stale_conditions: Option<Value>,
    /// The operator had work left, so that its end is proof in itself.
    pub was_busy: bool,
    /// The pods that someone has asked the operator to restart.
    pub asked_to_restart: BTreeSet<String>,
    /// A pod set has been rewritten or has rolled, since the operator saw the spec.
    pub has_acted: bool,
    pub was_growing: bool,
    pub was_rebalancing: bool,
    /// The last value of `strimzi.io/rebalance`.
    pub action: Option<String>,
    pub had_request: bool,
}

pub struct Pass<'a> {
    pub goal: &'a Goal,
    pub seen: &'a mut Seen,
    pub snapshot: &'a Snapshot,
    pub resource: &'a Resource,
    /// The resource whose status says how the reconciliation ended.
    pub reporter: &'a Resource,
    pub evidence: Evidence,
}

pub fn progress(goal: &Goal, seen: &mut Seen, snapshot: &Snapshot) -> Progress {
    let Some(resource) =
        snapshot.resources.get(&goal.resource.id).filter(|live| live.uid() == goal.resource.uid())
    else {
        return ended(Outcome::Superseded, "the resource was deleted");
    };
    if let Some(field) = goal.overwritten_field(resource) {
        return ended(Outcome::Superseded, format!("someone else has changed {field} since"));
    }
    let Some(reporter) = snapshot.resources.get(&resource.reconciled_with()) else {
        return waiting(format!("waiting for {} to exist", resource.reconciled_with()));
    };
    if goal.is_to_pause {
        return if reporter.reports_pause() {
            ended(Outcome::Done, "the operator has paused, and applies no change until it is resumed")
        } else {
            waiting("waiting for the operator to acknowledge the pause")
        };
    }
    if reporter.is_paused() {
        return ended(
            Outcome::Paused,
            format!("{} is paused; the change waits until {} is removed", reporter.id, annotations::PAUSE),
        );
    }
    let evidence = Evidence::gather(goal, resource, reporter, snapshot, &mut seen.stale_conditions);
    let mut pass = Pass { goal, seen, snapshot, resource, reporter, evidence };
    pass.remember_pods();
    match reporter.id.kind {
        Kind::Rebalance => pass.of_rebalance(),
        Kind::Kafka => pass.of_cluster(),
        _ => pass.of_single_resource(),
    }
}

impl Pass<'_> {
    fn remember_pods(&mut self) {
        let (None, Ok(pods)) = (&self.seen.pods, self.snapshot.facts.pods(&self.reporter.id.namespace))
        else {
            return;
        };
        let mut uids = BTreeMap::new();
        for (name, pod) in pods.iter().filter(|(_, pod)| pod.owner == self.reporter.id) {
            let earlier_request =
                self.goal.workloads.values().find(|set| set.is_marked_for_restart && set.runs(name));
            // The wait has joined a roll that is under way, and this pod has had its turn.
            if earlier_request.is_some_and(|set| pod.created >= set.restart_asked_at) {
                continue;
            }
            let is_ours =
                self.goal.restarts().iter().any(|restart| restart.is_asked_for && restart.pod == *name);
            if is_ours || (self.goal.covers_pools() && earlier_request.is_some()) {
                self.seen.asked_to_restart.insert(name.clone());
            }
            uids.insert(name.clone(), pod.uid.clone());
        }
        self.seen.pods = Some(uids);
    }

    /// The operator gives up on a restart that it cannot do safely: it removes the request, and stays Ready.
    pub fn dropped_restart(&self) -> Option<Progress> {
        let facts = &self.snapshot.facts;
        let (before, now) = self.seen.pods.as_ref().zip(facts.pods(&self.reporter.id.namespace).ok())?;
        let mut left_out = Vec::new();
        for name in &self.seen.asked_to_restart {
            let Some(pod) = now.get(name).filter(|pod| before.get(name) == Some(&pod.uid)) else { continue };
            let mut sets = facts.workloads.values().filter(|set| set.id.namespace == pod.owner.namespace);
            if pod.is_marked_for_restart || sets.any(|set| set.is_marked_for_restart && set.runs(name)) {
                return None;
            }
            left_out.push(name);
        }
        if left_out.is_empty() {
            return None;
        }
        let message = format!(
            "the operator dropped the request, and did not restart {}. {}",
            some_of(left_out, 8),
            why_held(facts, &self.reporter.id)
        );
        Some(ended(Outcome::NotReady, message).after(READS_APART))
    }

    /// Only the pods show whether a restart was done or dropped.
    pub fn unseen_restart(&self) -> Option<Unmet> {
        let reason = self.snapshot.facts.pods(&self.reporter.id.namespace).err()?;
        let is_asked_for = self.goal.restarts().iter().any(|restart| restart.is_asked_for);
        is_asked_for.then(|| {
            Unmet::Unreadable(format!(
                "the operator has removed the request, but {reason}, so it is unknown whether they restarted"
            ))
        })
    }

    /// `work` is what the pods are doing, if anything.
    pub fn failure(&self, work: Option<&str>) -> Option<Progress> {
        let failure = self.reporter.failure()?;
        let (outcome, summary) = if failure.refuses_scale_down() {
            (Outcome::HeldBack, held_back_message(&failure.summary()))
        } else {
            (Outcome::NotReady, failure.summary())
        };
        let summary = if failure.holds_a_roll() {
            format!("{} {}", sentence(&summary), why_held(&self.snapshot.facts, &self.reporter.id))
        } else {
            summary
        };
        let end =
            ended(outcome, work.map_or(summary.clone(), |work| format!("{} Now {work}", sentence(&summary))));
        if failure.is_passing() {
            return Some(end.at_timeout());
        }
        if self.evidence.is_answered {
            // Pods that are still moving may be the repair.
            let may_be_mending = work.is_some() && self.goal.write.is_none() && !self.evidence.is_status_new;
            return Some(if may_be_mending { end.after(NEXT_PASS) } else { end });
        }
        if self.evidence.is_status_new && !self.evidence.is_seen && self.resource.id != self.reporter.id {
            return Some(end.after(NEXT_PASS));
        }
        // A pass that fails as the last one did writes no status.
        Some(end.at_timeout())
    }

    /// How many of the certain restarts have happened, of those that can be followed pod by pod.
    pub fn restarts(&self) -> (usize, usize) {
        let Some((before, now)) =
            self.seen.pods.as_ref().zip(self.snapshot.facts.pods(&self.reporter.id.namespace).ok())
        else {
            return (0, 0);
        };
        let followed = self
            .goal
            .restarts()
            .iter()
            .filter(|restart| restart.certain)
            .filter_map(|restart| before.get_key_value(&restart.pod));
        let is_new: Vec<bool> =
            followed.map(|(name, uid)| now.get(name).is_some_and(|pod| pod.uid != *uid)).collect();
        (is_new.iter().filter(|is_new| **is_new).count(), is_new.len())
    }

    /// The pods that carry a request for a restart themselves. The operator never drops such a request.
    pub fn marked_pods(&self, workloads: &[&Workload]) -> Vec<&str> {
        let mut marked = Vec::new();
        for (name, pod) in self.snapshot.facts.pods(&self.reporter.id.namespace).into_iter().flatten() {
            if pod.is_marked_for_restart && workloads.iter().any(|workload| workload.runs(name)) {
                marked.push(name.as_str());
            }
        }
        marked
    }

    /// A restart that was asked for, when no pod shows that it has begun.
    fn requested_restart(&self, workloads: &[&Workload], replaced: usize) -> Option<String> {
        let marked = self.marked_pods(workloads);
        if !self.seen.asked_to_restart.is_empty() && replaced == 0 {
            Some("a restart can take two minutes to begin".to_owned())
        } else if !marked.is_empty() {
            Some(format!("a restart of {} is pending", some_of(marked, 3)))
        } else {
            None
        }
    }

    /// While a pod is down in its turn, the others are held as a matter of course.
    fn held_by(&self, workloads: &[&Workload]) -> Option<String> {
        let state = self.snapshot.facts.state_of(&self.reporter.id)?;
        let is_pending =
            workloads.iter().any(|workload| workload.outdated_pods > 0 || workload.is_marked_for_restart)
                || !self.marked_pods(workloads).is_empty()
                || self.restarts().0 < self.restarts().1;
        let are_all_up = workloads.iter().all(|workload| workload.ready_pods == workload.nodes.len());
        if !is_pending || !are_all_up || !state.silent.is_empty() {
            return None;
        }
        // A broker leaves the ISR as it shuts down, while its pod still counts as ready.
        let mut pods = self.snapshot.facts.pods(&self.reporter.id.namespace).into_iter().flatten();
        if pods.any(|(_, pod)| pod.owner == self.reporter.id && pod.is_terminating) {
            return None;
        }
        let holding = state.holding(&state.registered);
        (!holding.is_empty()).then(|| format!("held by {} at the minimum ISR", named(&holding)))
    }

    /// One line on the pods of these workloads, with the reason why one does not start.
    pub fn describe_pods(&self, workloads: &[&Workload], wanted: usize) -> String {
        let pods = self.snapshot.facts.pods(&self.reporter.id.namespace).ok();
        let own = || pods.into_iter().flatten().filter(|(_, pod)| pod.owner == self.reporter.id);
        let replaced = own().filter(|(name, pod)| {
            self.seen.pods.as_ref().and_then(|before| before.get(*name)).is_some_and(|uid| *uid != pod.uid)
        });
        let replaced = replaced.count();
        let restarted = match (self.restarts(), replaced) {
            ((done, all @ 1..), _) => Some(format!("pods restarted {done} of {all}")),
            (_, unforeseen) => (unforeseen > 0).then(|| format!("pods restarted {unforeseen}")),
        };
        let ready = workloads
            .iter()
            .map(|workload| workload.ready_pods)
            .reduce(|a, b| a + b)
            .map(|ready| format!("pods ready {} of {wanted}", ready.min(wanted)));
        let trouble = own().find_map(|(name, pod)| Some(format!("{name} {}", pod.trouble.as_ref()?)));
        let delay = self.requested_restart(workloads, replaced);
        let parts: Vec<_> =
            [restarted, ready, trouble.or(self.held_by(workloads)).or(delay)].into_iter().flatten().collect();
        if parts.is_empty() { "the change was seen".to_owned() } else { parts.join("; ") }
    }

    /// For when nothing is left to do, and the reporter is Ready.
    pub fn conclude(&self, so_far: &str) -> Progress {
        let (restarted, predicted) = self.restarts();
        let write = self.goal.write.as_ref();
        if restarted < predicted {
            let is_over = self.evidence.is_answered && self.goal.raises_generation();
            let message = format!("{so_far}, although the operator has finished a reconciliation");
            return if is_over {
                unproven(message)
            } else {
                waiting(format!("{so_far}; waiting for the operator"))
            };
        }
        let is_known_to_be_all = write.is_some_and(|write| write.raised_generation)
            && self.goal.restarts().iter().all(|restart| restart.certain);
        if self.evidence.is_answered || self.seen.was_busy || predicted > 0 || is_known_to_be_all {
            return ended(Outcome::Done, format!("{so_far}, and {} is Ready", self.reporter.id));
        }
        let may_still_show = write.is_none_or(|write| {
            !write.restarts.is_empty() || write.fields.iter().any(|field| field.contains("strimzi.io/"))
        });
        if may_still_show {
            unproven(
                "nothing looks wrong, but no status or pod shows that the operator has finished with the \
                 change",
            )
        } else {
            ended(
                Outcome::Unproven,
                "only labels or annotations changed, and the operator acknowledges those nowhere",
            )
        }
    }
}

pub fn held_back_message(detail: &str) -> String {
    format!(
        "brokers still hold partitions ({detail}). The scale-down stays pending, and happens as soon as \
         they are moved"
    )
}
