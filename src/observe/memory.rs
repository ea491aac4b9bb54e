//! What the earlier snapshots of a wait showed.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::SignedDuration;
use serde_json::Value;

use crate::model::pod::Pod;
use crate::model::workload::Workload;

/// Times are whole seconds, and a pod takes longer than this to shut down and be made again.
const QUICKEST_RESTART: SignedDuration = SignedDuration::from_secs(2);

#[derive(Debug, Clone, Default)]
pub struct Memory {
    /// Each pod's UID at the start.
    pub pods: Option<BTreeMap<String, String>>,
    /// The last conditions from before the operator had seen the edit. They end some earlier pass.
    pub stale_conditions: Option<Value>,
    /// The operator had work left, so that its end is proof in itself.
    pub was_busy: bool,
    /// The pods that someone has asked the operator to restart, with the UID that each had then.
    pub asked_to_restart: BTreeMap<String, String>,
    /// Those of them that are younger than the request: the wait has joined a roll that is under way.
    pub have_had_their_turn: BTreeSet<String>,
    /// Those that were made in the same moment as a request from before the wait, so that age cannot tell.
    pub as_old_as_the_request: BTreeSet<String>,
    /// A pod set has been rewritten or has rolled, since the operator saw the spec.
    pub has_acted: bool,
    pub was_growing: bool,
    pub was_rebalancing: bool,
    /// The last value of `strimzi.io/rebalance`.
    pub action: Option<String>,
    pub had_request: bool,
    /// The status was written only seconds before it was read.
    pub had_young_status: bool,
}

impl Memory {
    pub fn is_replaced(&self, name: &str, pod: &Pod) -> bool {
        self.pods.as_ref().and_then(|pods| pods.get(name)).is_some_and(|uid| *uid != pod.uid)
    }

    pub fn is_new(&self, name: &str) -> bool {
        self.pods.as_ref().is_some_and(|pods| !pods.contains_key(name))
    }

    /// Takes note of a request to restart a whole pod set.
    pub fn note_request(&mut self, set: &Workload, pods: &[(&str, &Pod)], is_from_before: bool) {
        for (name, pod) in pods {
            if !set.runs(name) || self.asked_to_restart.contains_key(*name) {
                continue;
            }
            self.asked_to_restart.insert((*name).to_owned(), pod.uid.clone());
            let age_gap =
                pod.created.zip(set.restart_asked_at).map(|(made, asked)| made.duration_since(asked));
            // One that was missing at the start was having its turn.
            let was_missing = self.is_new(name);
            if was_missing || age_gap.is_some_and(|gap| gap > QUICKEST_RESTART) {
                self.have_had_their_turn.insert((*name).to_owned());
            } else if is_from_before && age_gap.is_some_and(|gap| !gap.is_negative()) {
                self.as_old_as_the_request.insert((*name).to_owned());
            }
        }
        // A young pod that is restarted all the same shows that the ages say nothing about this roll.
        let is_restarted_again = |(name, pod): &(&str, &Pod)| {
            set.runs(name)
                && self.have_had_their_turn.contains(*name)
                && self.asked_to_restart.get(*name) != Some(&pod.uid)
        };
        if pods.iter().any(is_restarted_again) {
            self.have_had_their_turn.retain(|name| !set.runs(name));
        }
    }

    /// Where age cannot tell, the first pod has had its turn once all the others are restarted. Less is
    /// no proof, because the operator passes over a pod that it must hold.
    pub fn note_order(&mut self, set: &Workload, pods: &[(&str, &Pod)]) {
        let is_restarted =
            |name: &str| pods.iter().any(|(other, pod)| *other == name && self.is_replaced(name, pod));
        let names = set.pod_names();
        if let [first, others @ ..] = &names[..]
            && self.as_old_as_the_request.contains(first)
            && !others.is_empty()
            && others.iter().all(|name| is_restarted(name))
        {
            self.have_had_their_turn.insert(first.clone());
        }
    }
}
