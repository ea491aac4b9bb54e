//! That a connector has had what was asked of it, and that its tasks run.

use std::time::Duration;

use crate::base::json::Json;
use crate::model::Kind;
use crate::model::conditions::Condition;
use crate::model::outcome::Outcome;
use crate::observe::goal::REQUESTS;
use crate::observe::pass::Pass;
use crate::observe::progress::Standing;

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

/// The operator calls a connector Ready while its tasks restart, and they can fail again at once.
pub fn tasks_stay_up(pass: &Pass) -> Standing {
    let mut connectors = vec![pass.resource.at("status.connectorStatus")];
    connectors.extend(pass.resource.at("status.connectors").items());
    let mut states = Vec::new();
    for connector in connectors {
        states.push(connector.at("connector.state").text());
        states.extend(connector["tasks"].items().iter().map(|task| task["state"].text()));
    }
    if states.contains(&"FAILED") {
        return Standing::failed(Outcome::NotReady, "the connector or one of its tasks has failed");
    }
    if states.contains(&"RESTARTING") || states.contains(&"UNASSIGNED") {
        return Standing::Open("waiting for the connector and its tasks to run".to_owned());
    }
    let has_just_started = pass.memory.had_request || pass.evidence.is_status_new;
    if has_just_started && states.contains(&"RUNNING") {
        return Standing::Settling { hold: TASKS_STAY_UP, shortest_hold: Duration::MAX };
    }
    Standing::Proven
}
