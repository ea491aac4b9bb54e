//! The wait for a KafkaRebalance, whose one state says where it stands.

use std::time::Duration;

use super::pass::Pass;
use super::progress::{Progress, ended, waiting};
use crate::model::annotations;
use crate::model::conditions::Condition;
use crate::model::outcome::Outcome;
use crate::model::rebalance::{RebalanceState, describe_move, describe_proposal, describe_rebalance_failure};

/// The operator removes a request's annotation just before it writes the new state.
pub const STATE_FOLLOWS: Duration = Duration::from_secs(10);

impl Pass<'_> {
    pub fn of_rebalance(&self) -> Progress {
        let rebalance = self.resource;
        let state = self.resource.rebalance_state();
        let pending = rebalance.annotation(annotations::REBALANCE);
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
        let action = self.memory.action.as_deref();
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
            (RebalanceState::ProposalReady, _)
                if self.memory.was_rebalancing && action != Some("refresh") =>
            {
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
