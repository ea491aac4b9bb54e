//! The wait for a resource that reports on itself alone: a topic, a connector, a rebalance and so on.

use std::time::Duration;

use super::goal::REQUESTS;
use super::pass::{Pass, Progress, ended, waiting};
use super::proof::progress_on;
use crate::base::json::Json;
use crate::model::conditions::Condition;
use crate::model::messages::condensed;
use crate::model::outcome::Outcome;
use crate::model::rebalance::{RebalanceState, describe_move, describe_proposal, describe_rebalance_failure};
use crate::model::workload::Workload;
use crate::model::{Component, Kind, annotations};
use crate::operator::restarts::workers_workload;

/// The operator removes a rebalance's annotation just before it writes the new state.
const STATE_FOLLOWS: Duration = Duration::from_secs(10);
/// A task that is still broken has been seen to fail again within a second.
const TASKS_STAY_UP: Duration = Duration::from_secs(5);

impl Pass<'_> {
    pub fn of_single_resource(&mut self) -> Progress {
        let resource = self.resource;
        let request = REQUESTS.into_iter().find(|name| resource.annotation(name).is_some());
        if matches!(resource.id.kind, Kind::Connector | Kind::MirrorMaker2)
            && let Some(request) = request
        {
            self.seen.had_request = true;
            let is_refusal = |warning: &Condition| {
                warning.is("Warning")
                    && (warning.reason().starts_with("Restart") || warning.reason().ends_with("Offsets"))
            };
            return match resource.conditions().find(is_refusal) {
                Some(refusal) if self.evidence.is_status_new => ended(Outcome::NotReady, refusal.summary()),
                _ => waiting(format!("waiting for the operator to act on {request}")),
            };
        }
        self.seen.had_request |=
            REQUESTS.into_iter().any(|name| self.goal.resource.annotation(name).is_some());
        let has_pods = matches!(resource.id.kind, Kind::Connect | Kind::MirrorMaker2);
        let workload = if has_pods {
            self.snapshot.facts.workload(&resource.id, &workers_workload(&resource.id))
        } else {
            None
        };
        let wanted =
            Component::stateless(resource.id.kind).map_or(0, |component| component.replicas(resource));
        let so_far = self.describe_pods(workload.as_slice(), wanted as usize);
        let is_busy = workload.is_some_and(|workload| {
            (workload.has_status && !workload.is_settled) || self.awaits_restart(workload)
        });
        self.seen.was_busy |= is_busy || self.seen.had_request;

        let change = resource.at("status.replicasChange");
        match self.failure(is_busy.then_some(&so_far)) {
            // A restarted connector that fails again keeps the status that it had.
            Some(failure) if self.seen.had_request => {
                Progress { hold: failure.hold.min(STATE_FOLLOWS), ..failure }
            }
            Some(failure) => failure,
            None if is_busy => waiting(so_far),
            None if !self.evidence.is_seen
                || !(resource.is_ready() || resource.has_condition("Unmanaged")) =>
            {
                waiting("waiting for the operator")
            }
            None if change["message"].is_string() => {
                ended(Outcome::NotReady, condensed(change["message"].text()))
            }
            None if change.is_object() => waiting(format!(
                "the change to {} replicas is {}",
                change["targetReplicas"],
                change["state"].text()
            )),
            None => {
                let unmet = Vec::from_iter(self.unseen_restart());
                self.dropped_restart().or(progress_on(&unmet)).unwrap_or_else(|| self.conclude_tasks(&so_far))
            }
        }
    }

    /// The operator calls a connector Ready while its tasks restart, and they can fail again at once.
    fn conclude_tasks(&self, so_far: &str) -> Progress {
        let mut connectors = vec![self.resource.at("status.connectorStatus")];
        connectors.extend(self.resource.at("status.connectors").items());
        let mut states = Vec::new();
        for connector in connectors {
            states.push(connector.at("connector.state").text());
            states.extend(connector["tasks"].items().iter().map(|task| task["state"].text()));
        }
        if states.contains(&"RESTARTING") || states.contains(&"UNASSIGNED") {
            return waiting("waiting for the connector and its tasks to run");
        }
        let end = self.conclude(so_far);
        let has_just_started = self.seen.had_request || self.evidence.is_status_new;
        if end.outcome == Some(Outcome::Done) && has_just_started && states.contains(&"RUNNING") {
            return end.after(TASKS_STAY_UP);
        }
        end
    }

    /// A request for a restart stays on the workload until the operator has seen to it.
    pub fn awaits_restart(&self, workload: &Workload) -> bool {
        let (restarted, predicted) = self.restarts();
        let has_marked_pod = !self.marked_pods(&[workload]).is_empty();
        has_marked_pod || (workload.is_marked_for_restart && (predicted == 0 || restarted < predicted))
    }

    pub fn of_rebalance(&mut self) -> Progress {
        let rebalance = self.resource;
        let state = self.resource.rebalance_state();
        let pending = rebalance.annotation(annotations::REBALANCE);
        if let Some(action) = pending {
            self.seen.action = Some(action.to_owned());
        } else if self.seen.action.is_none() {
            self.seen.action = self.goal.resource.annotation(annotations::REBALANCE).map(str::to_owned);
        }
        self.seen.was_rebalancing |= state == RebalanceState::Rebalancing;
        // An approval that comes twice is refused, but the move goes on.
        let is_moot = pending == Some("approve")
            && matches!(state, RebalanceState::Rebalancing | RebalanceState::Ready);
        if !is_moot && let Some(action) = pending {
            let is_refusal = |warning: &Condition| {
                warning.reason() == "InvalidAnnotation"
                    && (self.evidence.is_status_new || warning.message().contains(&format!(": {action}")))
            };
            return match rebalance.conditions().find(is_refusal) {
                Some(refusal) => ended(Outcome::NotReady, refusal.summary()),
                None => waiting(format!("waiting for the operator to take up the request to {action}")),
            };
        }
        let action = self.seen.action.as_deref();
        let approves_itself = rebalance.annotation_is(annotations::AUTO_APPROVAL, "true");
        let is_back = ended(
            Outcome::NotApproved,
            "the move was cut short, as happens when Cruise Control restarts. There is a new proposal, \
             which needs a new approval",
        );
        let progress = match (state, rebalance.failure()) {
            _ if rebalance.annotation_is(annotations::REBALANCE_TEMPLATE, "true") => {
                return ended(Outcome::Done, "a template is not reconciled");
            }
            _ if !self.evidence.is_seen => waiting("waiting for the operator"),
            (_, Some(failure)) => {
                let end = ended(Outcome::RebalanceFailed, describe_rebalance_failure(failure));
                if failure.is_passing() { end.at_timeout() } else { end }
            }
            (RebalanceState::Ready, _) => ended(Outcome::Done, "the rebalance is finished"),
            (RebalanceState::Stopped, _) if action == Some("stop") => {
                ended(Outcome::Done, "the rebalance has stopped; what has moved stays where it is")
            }
            (RebalanceState::Stopped, _) => {
                ended(Outcome::NotReady, "the rebalance was stopped before it finished")
            }
            (RebalanceState::ProposalReady, _) if approves_itself => {
                waiting("approved; waiting for the move to start")
            }
            (RebalanceState::ProposalReady, _) if self.seen.was_rebalancing && action != Some("refresh") => {
                is_back
            }
            // The move may have begun and been cut short between two reads.
            (RebalanceState::ProposalReady, _)
                if action == Some("approve") && self.evidence.is_status_new =>
            {
                is_back.after(STATE_FOLLOWS)
            }
            (RebalanceState::ProposalReady, _) if action == Some("approve") => {
                waiting("approved; waiting for the move to start")
            }
            (RebalanceState::ProposalReady, _) => ended(
                Outcome::Done,
                format!(
                    "the proposal is ready, and nothing has moved. It would {}. To approve it, annotate it \
                     with {}=approve",
                    describe_proposal(rebalance),
                    annotations::REBALANCE
                ),
            ),
            (RebalanceState::Rebalancing, _) => waiting(describe_move(rebalance, &self.snapshot.facts)),
            _ => waiting("waiting for Cruise Control's proposal"),
        };
        match action {
            // The earlier run's end is no answer to a refresh.
            Some("refresh") if !self.evidence.is_status_new && state == RebalanceState::Ready => {
                waiting("waiting for a new proposal")
            }
            Some("refresh") if !self.evidence.is_status_new => {
                Progress { hold: progress.hold.max(STATE_FOLLOWS), ..progress }
            }
            _ => progress,
        }
    }
}
