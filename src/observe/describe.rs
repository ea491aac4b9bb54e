//! The line of a wait's progress that says what the pods are doing.

use k8s_openapi::jiff::SignedDuration;

use super::pass::Pass;
use crate::base::words::some_of;
use crate::model::partitions::named;

/// In a roll that nothing holds, the next pod goes down well within this time.
const BETWEEN_TURNS: SignedDuration = SignedDuration::from_secs(20);
/// A requested restart begins with the next periodic reconciliation.
const BEFORE_FIRST_TURN: SignedDuration = SignedDuration::from_secs(140);

impl Pass<'_> {
    pub fn describe_pods(&self) -> String {
        let mut parts = Vec::new();
        let restarts = self.restarts();
        if restarts.predicted > 0 {
            parts.push(format!("pods restarted {} of {}", restarts.done, restarts.predicted));
        } else if self.replaced_pods() > 0 {
            parts.push(format!("pods restarted {}", self.replaced_pods()));
        }
        let workloads = self.workloads();
        if !workloads.is_empty() {
            let ready: usize = workloads.iter().map(|workload| workload.ready_pods).sum();
            let wanted = self.wanted_pods();
            parts.push(format!("pods ready {} of {wanted}", ready.min(wanted)));
        }
        parts.extend(self.trouble().or_else(|| self.hold()).or_else(|| self.requested_restart()));
        if parts.is_empty() { "the change was seen".to_owned() } else { parts.join("; ") }
    }

    pub fn trouble(&self) -> Option<String> {
        self.pods().iter().find_map(|(name, pod)| Some(format!("{name} {}", pod.trouble.as_ref()?)))
    }

    /// A restart that was asked for, when no pod shows that it has begun.
    fn requested_restart(&self) -> Option<String> {
        let marked = self.marked_pods();
        if !self.memory.asked_to_restart.is_empty() && !self.has_roll_begun() {
            Some("a restart can take two minutes to begin".to_owned())
        } else if !marked.is_empty() {
            Some(format!("a restart of {} is pending", some_of(marked, 3)))
        } else {
            None
        }
    }

    fn has_roll_begun(&self) -> bool {
        self.replaced_pods() > 0 || !self.memory.have_had_their_turn.is_empty()
    }

    /// Why a Kafka's roll stands still although every pod is up.
    fn hold(&self) -> Option<String> {
        self.cluster?;
        let workloads = self.workloads();
        let is_pending = workloads.iter().any(|set| set.outdated_pods > 0 || set.is_marked_for_restart)
            || !self.marked_pods().is_empty()
            || self.restarts().are_pending();
        // While a pod has its turn, the others are held as a matter of course. A broker leaves the
        // ISR as it shuts down, when its pod still counts as ready.
        let are_all_up = workloads.iter().all(|set| set.ready_pods == set.nodes.len())
            && !self.pods().iter().any(|(_, pod)| pod.is_terminating);
        if !is_pending || !are_all_up {
            return None;
        }
        if let Some(state) = self.facts().state_of(&self.reporter.id) {
            let holding = state.holding(&state.registered);
            if !holding.is_empty() && state.silent.is_empty() {
                return Some(format!("held by {} at the minimum ISR", named(&holding)));
            }
        }
        if !self.stands_still() {
            None
        } else if self.facts().kafka.contains_key(&self.reporter.id) {
            Some("the operator is holding the next restart".to_owned())
        } else {
            Some(
                "the next restart is held, most likely by a partition at its minimum ISR (--kafka shows which)"
                    .to_owned(),
            )
        }
    }

    fn stands_still(&self) -> bool {
        let workloads = self.workloads();
        let counted_at = workloads.iter().filter_map(|set| set.counted_at).max();
        let last_move =
            counted_at.max(self.members().iter().filter_map(|(_, pod)| pod.since.max(pod.created)).max());
        if last_move.is_none() || self.is_recent(last_move, BETWEEN_TURNS) {
            return false;
        }
        let is_requested = workloads.iter().any(|set| set.is_marked_for_restart);
        let is_overdue = workloads.iter().any(|set| {
            set.restart_asked_at.is_some() && !self.is_recent(set.restart_asked_at, BEFORE_FIRST_TURN)
        });
        workloads.iter().any(|set| set.outdated_pods > 0)
            || (is_requested && self.has_roll_begun())
            || is_overdue
    }
}
