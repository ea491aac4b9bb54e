//! That a connector has had what was asked of it, and that its tasks run.

use std::time::Duration;

use crate::model::Kind;
use crate::model::conditions::Condition;
use crate::model::outcome::Outcome;
use crate::observe::goal::REQUESTS;
use crate::observe::pass::Pass;
use crate::observe::progress::Standing;
use crate::operator::connectors::{connect_without_workers, connector_statuses, states_of, wanted_state};

/// A task that is still broken has been seen to fail again within a second.
const TASKS_STAY_UP: Duration = Duration::from_secs(5);

pub fn request_is_taken_up(pass: &Pass) -> Standing {
    let resource = pass.resource;
    if !matches!(resource.id.kind, Kind::Connector | Kind::MirrorMaker2) {
        return Standing::Proven;
    }
    let Some(request) = REQUESTS.into_iter().find(|name| resource.annotation(name).is_some()) else {
        return Standing::Proven;
    };
    let is_refusal = |warning: &Condition| {
        warning.is("Warning")
            && (warning.reason().starts_with("Restart") || warning.reason().ends_with("Offsets"))
    };
    match resource.conditions().find(is_refusal) {
        Some(refusal) if pass.evidence.is_status_new => {
            Standing::failed(Outcome::NotReady, refusal.summary())
        }
        _ => Standing::Open(format!("waiting for the operator to act on {request}")),
    }
}

pub fn has_a_worker(pass: &Pass) -> Standing {
    match connect_without_workers(pass.resource, pass.facts()) {
        Some(connect) => Standing::Open(format!("no worker of {connect} is ready")),
        None => Standing::Proven,
    }
}

/// The operator calls a connector Ready while its tasks restart, and they can fail again at once.
pub fn tasks_stay_up(pass: &Pass) -> Standing {
    let states: Vec<_> = connector_statuses(pass.resource).iter().flat_map(states_of).collect();
    if states.contains(&"FAILED") {
        return Standing::failed(Outcome::NotReady, "the connector or one of its tasks has failed");
    }
    // Each of MirrorMaker's connectors has a wanted state of its own.
    let wanted = (pass.resource.id.kind == Kind::Connector).then(|| wanted_state(pass.resource));
    let is_idle = states.contains(&"PAUSED") || states.contains(&"STOPPED");
    if let Some(idle @ ("paused" | "stopped")) = wanted
        && states.contains(&"RUNNING")
    {
        return Standing::Open(format!("waiting for the connector to be {idle}"));
    }
    if states.contains(&"RESTARTING")
        || states.contains(&"UNASSIGNED")
        || (is_idle && wanted == Some("running"))
    {
        return Standing::Open("waiting for the connector and its tasks to run".to_owned());
    }
    let has_just_started =
        pass.memory.had_request || pass.evidence.is_status_new || pass.memory.had_young_status;
    if has_just_started && states.contains(&"RUNNING") {
        return Standing::Settling { hold: TASKS_STAY_UP, shortest_hold: Duration::MAX };
    }
    Standing::Proven
}
