//! Lists of goals that stop Cruise Control from starting.

use serde_json::Value;

use super::sections;
use crate::base::json::Json;
use crate::base::words::some_of;
use crate::catalog::goals::{
    Capacities, DEFAULT_GOALS, DISK_GOALS, GOALS, HARD_GOALS, PACKAGE, default_list,
};
use crate::checks::finding::Findings;
use crate::checks::rule::Test::Filled;
use crate::checks::rule::{Check, IT, Reaction, Rule};
use crate::checks::rule_context::RuleContext;
use crate::checks::{Severity, codes};
use crate::model::{Release, Releases};

pub static RULES: &[&Rule] = &[&CRUISE_CONTROL_GOALS];

pub static CRUISE_CONTROL_GOALS: Rule = Rule {
    name: "cruise-control-goals",
    code: &codes::CRUISE_CONTROL_INVALID,
    reaction: Reaction::Unconcerned,
    upstream: Some("KafkaCruiseControlConfig.sanityCheckGoalNames"),
    releases: Releases::since(Release(0, 40)),
    problem: "Cruise Control exits at every start, because its lists of goals do not fit together",
    next: "Keep hard.goals within default.goals, and default.goals within goals.",
    check: Check::Section {
        places: sections::CRUISE_CONTROL,
        field: "config",
        when: &[(IT, Filled)],
        run: check_goals,
    },
    ..Rule::DEFAULT
};

/// One reason for which Cruise Control refuses its config.
struct Conflict {
    /// The list that is to blame, and that the config sets.
    key: &'static str,
    goals: Vec<String>,
    cause: String,
    hint: String,
}

type Test = fn(&Value, Release) -> Option<Conflict>;

fn check_goals(here: &RuleContext, out: &mut Findings) {
    let lists = [GOALS, DEFAULT_GOALS, HARD_GOALS, DISK_GOALS].map(|key| &here.field()[key]);
    // A variable hides a list, and another rule reports a list that is not written as text.
    if lists.iter().any(|list| list.text().contains("${") || !(list.is_null() || list.is_string())) {
        return;
    }
    let tests: [Test; 5] = [
        empty_list,
        repeated_goal,
        goal_of_both_kinds,
        |section, release| left_out(section, release, DEFAULT_GOALS, GOALS),
        |section, release| left_out(section, release, HARD_GOALS, DEFAULT_GOALS),
    ];
    for test in tests {
        let Some(conflict) = here.releases.iter().filter_map(|release| test(here.value, release)).last()
        else {
            continue;
        };
        let problem = format!("Cruise Control exits at every start, because {}", conflict.cause);
        let finding = here.found(here.field_path().key(conflict.key), problem).severity(Severity::Error);
        let subjects = conflict.goals.iter().map(|goal| format!("{} {goal}", conflict.key));
        let finding = finding.hint(conflict.hint).subjects(subjects);
        out.list.extend(here.on_releases(|release| test(here.value, release).is_some(), || finding));
    }
}

fn written(section: &Value, key: &str) -> Option<Vec<String>> {
    let names = section["config"][key].as_str()?.split(',').map(str::trim);
    Some(names.filter(|name| !name.is_empty()).map(str::to_owned).collect())
}

fn in_force(section: &Value, key: &str, release: Release, capacities: Capacities) -> Vec<String> {
    written(section, key).unwrap_or_else(|| default_list(key, release, capacities))
}

fn is_overridden(section: &Value, direction: &str) -> bool {
    section.at("brokerCapacity.overrides").items().iter().any(|entry| !entry[direction].is_null())
}

/// Overrides may or may not cover every broker, so the capacities are known only between two bounds.
fn sure_capacities(section: &Value) -> Capacities {
    let inbound = !section.at("brokerCapacity.inboundNetwork").is_null();
    Capacities {
        inbound,
        same_inbound: inbound && !is_overridden(section, "inboundNetwork"),
        outbound: !section.at("brokerCapacity.outboundNetwork").is_null(),
    }
}

fn possible_capacities(section: &Value) -> Capacities {
    let sure = sure_capacities(section);
    let inbound = sure.inbound || is_overridden(section, "inboundNetwork");
    let outbound = sure.outbound || is_overridden(section, "outboundNetwork");
    Capacities { inbound, same_inbound: inbound, outbound }
}

fn named(goals: &[String]) -> String {
    some_of(goals.iter().map(|goal| goal.strip_prefix(PACKAGE).unwrap_or(goal)), 4)
}

fn empty_list(section: &Value, _: Release) -> Option<Conflict> {
    let is_empty = |key: &&str| written(section, key).is_some_and(|goals| goals.is_empty());
    let key = [GOALS, DEFAULT_GOALS, DISK_GOALS].into_iter().find(is_empty)?;
    let hint = "Name a goal, or remove the key.".to_owned();
    Some(Conflict { key, goals: vec![String::new()], cause: format!("{key} is empty"), hint })
}

fn repeated_goal(section: &Value, _: Release) -> Option<Conflict> {
    for key in [GOALS, DISK_GOALS] {
        let goals = written(section, key).unwrap_or_default();
        for (index, goal) in goals.iter().enumerate() {
            if goals[..index].contains(goal) {
                let goals = vec![goal.clone()];
                let cause = format!("{key} has {} twice", named(&goals));
                return Some(Conflict { key, goals, cause, hint: "Remove one of the two.".to_owned() });
            }
        }
    }
    None
}

fn goal_of_both_kinds(section: &Value, release: Release) -> Option<Conflict> {
    let capacities = sure_capacities(section);
    let between_disks = in_force(section, DISK_GOALS, release, capacities);
    let mut goals = in_force(section, GOALS, release, capacities);
    goals.retain(|goal| between_disks.contains(goal));
    if goals.is_empty() {
        return None;
    }
    let key = if written(section, GOALS).is_some() { GOALS } else { DISK_GOALS };
    let cause = format!("both {GOALS} and {DISK_GOALS} have {}", named(&goals));
    Some(Conflict {
        key,
        goals,
        cause,
        hint: format!("Keep goals for disks in {DISK_GOALS}, and only those."),
    })
}

/// The goals of the list `inner` that the list `outer` must have too, and lacks.
fn left_out(section: &Value, release: Release, inner: &'static str, outer: &'static str) -> Option<Conflict> {
    let mut allowed = in_force(section, outer, release, possible_capacities(section));
    if outer == GOALS {
        allowed.extend(in_force(section, DISK_GOALS, release, possible_capacities(section)));
    }
    let mut goals = in_force(section, inner, release, sure_capacities(section));
    goals.retain(|goal| !allowed.contains(goal));
    if goals.is_empty() {
        return None;
    }
    let is_set = |key| written(section, key).is_some();
    let describe = |key| if is_set(key) { key.to_owned() } else { format!("Strimzi's default for {key}") };
    let cause = format!("{} has {}, which {} lacks", describe(inner), named(&goals), describe(outer));
    let hint = if goals.iter().chain(&allowed).any(|goal| !goal.contains('.')) {
        format!("Write each goal as its whole class name, which starts with {PACKAGE}")
    } else if !is_set(inner) {
        format!("Set {inner} too, to goals that are in {outer}.")
    } else if is_set(outer) {
        format!("Add what is missing to {outer}, or take it out of {inner}.")
    } else {
        format!("Set {outer} too, with every goal of {inner} in it.")
    };
    let key = if is_set(inner) { inner } else { outer };
    Some(Conflict { key, goals, cause, hint })
}

#[cfg(test)]
mod tests {
    use super::PACKAGE;
    use crate::checks::tests::assert_edits;

    const EXITS: &str = "error cruise-control-goals";

    #[test]
    fn each_list_is_compared_with_the_defaults_of_its_release() {
        let inbound = "inboundNetwork: 1MiB/s";
        let overridden = "overrides: [{brokers: [0, 1, 2], inboundNetwork: 1MiB/s}]";
        for (release, capacity, config, expected) in [
            ("1.2", "", "goals: ~RackAwareGoal", EXITS),
            ("1.2", "", "default.goals: ~RackAwareGoal", EXITS),
            ("1.2", "", "default.goals: ~RackAwareGoal, hard.goals: ~RackAwareGoal", ""),
            ("1.2", "", "hard.goals: RackAwareGoal", EXITS),
            ("1.2", "", "hard.goals: ''", ""),
            ("1.2", "", "default.goals: '', hard.goals: ''", EXITS),
            ("1.2", "", "goals: '${GOALS}'", ""),
            ("1.2", "", "intra.broker.goals: ~RackAwareGoal", EXITS),
            (
                "1.2",
                "",
                "intra.broker.goals: '~IntraBrokerDiskCapacityGoal, ~IntraBrokerDiskCapacityGoal'",
                EXITS,
            ),
            ("1.2", "", "default.goals: ~IntraBrokerDiskCapacityGoal, hard.goals: ''", ""),
            ("1.2", "", "hard.goals: ~NetworkInboundCapacityGoal", EXITS),
            ("1.2", inbound, "hard.goals: ~NetworkInboundCapacityGoal", ""),
            ("1.2", overridden, "hard.goals: ~NetworkInboundCapacityGoal", ""),
            ("0.47", "", "hard.goals: ~NetworkInboundCapacityGoal", ""),
            ("0.51", "", "hard.goals: ~PreferredLeaderElectionGoal", ""),
            ("1.0", "", "hard.goals: ~PreferredLeaderElectionGoal", EXITS),
        ] {
            let config = config.replace('~', PACKAGE);
            let edit = format!(
                "Kafka/c: {{cruiseControl: {{brokerCapacity: {{{capacity}}}, config: {{{config}}}}}}}"
            );
            assert_edits(release, &[("", &edit, expected)]);
        }
    }
}
