//! What only a command can find out, such as the API server's answer to a dry run.

use crate::checks::codes;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};

pub static RULES: &[&Rule] = &[
    &SERVER_REFUSED,
    &COUNT_CHANGED,
    &DATA_NOT_RESTORED,
    &NODE_DOWN,
    &CRUISE_CONTROL_INVALID,
    &CONNECTOR_KEEPS_RUNNING,
    &TASKS_LEFT_FAILED,
    &NOT_CHECKED,
    &NOT_DEPLOYED,
    &CLIENTS_NEED_NEW_CA,
];

pub static SERVER_REFUSED: Rule = Rule {
    name: "server-refused",
    code: &codes::SERVER_REFUSED,
    reaction: Unconcerned,
    problem: "The API server refuses the resource in a dry run",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static COUNT_CHANGED: Rule = Rule {
    name: "count-changed",
    code: &codes::COUNT_CHANGED,
    reaction: Unconcerned,
    problem: "The resource is no longer as the command expected it",
    next: "Look at the history first.",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static DATA_NOT_RESTORED: Rule = Rule {
    name: "data-not-restored",
    code: &codes::DATA_NOT_RESTORED,
    reaction: Unconcerned,
    problem: "An undo restores the count, and not the data",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static NODE_DOWN: Rule = Rule {
    name: "node-down",
    code: &codes::NODE_DOWN,
    reaction: Unconcerned,
    problem: "A restart is asked for while another node is down",
    next: "Find out why it is down first.",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static CRUISE_CONTROL_INVALID: Rule = Rule {
    name: "cruise-control-invalid",
    code: &codes::CRUISE_CONTROL_INVALID,
    reaction: Fails,
    upstream: Some("KafkaRebalanceAssemblyOperator.reconcileKafkaRebalance"),
    problem: "A rebalance cannot start, or cannot take that action in its present state",
    check: Check::Command,
    stops_the_command: true,
    ..Rule::DEFAULT
};

pub static CONNECTOR_KEEPS_RUNNING: Rule = Rule {
    name: "connector-keeps-running",
    code: &codes::CHANGE_NOT_IN_FORCE,
    reaction: Unconcerned,
    problem: "This pauses only the operator. The connector itself keeps running",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static TASKS_LEFT_FAILED: Rule = Rule {
    name: "tasks-left-failed",
    code: &codes::CHANGE_NOT_IN_FORCE,
    reaction: Unconcerned,
    problem: "Before Strimzi 0.48, one request restarts only one of a connector's failed tasks",
    next: "Run the command again for each of the others.",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static NOT_CHECKED: Rule = Rule {
    name: "not-checked",
    code: &codes::NOT_CHECKED,
    reaction: Unconcerned,
    problem: "Files that may hold Strimzi resources could not be read",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static NOT_DEPLOYED: Rule = Rule {
    name: "not-deployed",
    code: &codes::NOT_DEPLOYED,
    reaction: Unconcerned,
    problem: "A file holds Strimzi resources, and nothing deploys it",
    next: "List it if it should be deployed, and otherwise delete or exclude it.",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static CLIENTS_NEED_NEW_CA: Rule = Rule {
    name: "clients-need-new-ca",
    code: &codes::CLIENTS_AFFECTED,
    reaction: Unconcerned,
    problem: "After a renewal, clients must load new certificates",
    check: Check::Command,
    ..Rule::DEFAULT
};
