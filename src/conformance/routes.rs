//! Upgrade routes, followed from the inputs that the real operator accepted.

use proptest::prelude::*;

use super::{recorded, strimzi_resources};
use crate::base::json::Json;
use crate::checks::upgrade::blockers::Upgrade;
use crate::checks::upgrade::route::Task;
use crate::checks::upgrade::stops::{after_step, objections};
use crate::checks::{Findings, Severity};
use crate::model::Release;
use crate::model::snapshot::Facts;

#[test]
fn no_stop_has_an_error_that_the_route_did_not_announce() {
    let mut cases = recorded("rules.jsonl");
    cases.retain(|case| case.at("operator.outcome") == "accepts" && case["release"] != "1.2.0");
    let targets = vec![Release(0, 47), Release(0, 51), Release::NEWEST];
    proptest!(crate::base::seeded(), |(pick: prop::sample::Index, target in prop::sample::select(targets))| {
        let case = pick.get(&cases);
        let mut state = strimzi_resources(&case["objects"]);
        let facts = Facts { release_flag: case["release"].text().parse().ok(), ..Facts::default() };
        let mut upgrade = Upgrade::to(target);
        upgrade.include_all(state.all_stored(), &state, &facts);
        let mut announced = Findings::default();
        let route = upgrade.finish(&facts, &mut announced);
        let original = state.clone();
        for step in &route {
            state = after_step(&state, step.task);
            let Task::Operator(stop) = step.task else { continue };
            for error in objections(&state, &stop.to_string(), &facts) {
                let is_announced = announced.list.iter().any(|blocker| {
                    blocker.resource == error.resource && blocker.step < Some(step.step)
                });
                let is_ours = error.severity == Severity::Error && original.has(&error.resource);
                prop_assert!(!is_ours || is_announced, "{} on {stop}: {}", case["id"], error.message);
            }
        }
    });
}
