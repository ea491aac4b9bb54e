//! What Flux and Helm do to a resource on its way to the cluster.

use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::{Finding, Severity, codes};
use crate::model::Resource;
use crate::model::gitops::HELM_HOOK;
use crate::model::variables::{Mistake, STAND_INS, VARIABLE, unknown_fields};

pub static RULES: &[&Rule] =
    &[&VARIABLE_NEVER_FILLED, &VARIABLE_UNSET, &VARIABLE_MALFORMED, &HELM_HOOK_RECREATES];

pub static VARIABLE_NEVER_FILLED: Rule = Rule {
    name: "variable-never-filled",
    code: &codes::VARIABLE_UNFILLED,
    reaction: Unconcerned,
    problem: "A value holds a variable, and nothing that deploys it fills in variables",
    next: "Write the value itself, or give the Flux Kustomization a postBuild that sets the variable.",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static VARIABLE_UNSET: Rule = Rule {
    name: "variable-unset",
    code: &codes::VARIABLE_UNFILLED,
    reaction: Unconcerned,
    problem: "Flux takes a text for a variable that nothing sets",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static VARIABLE_MALFORMED: Rule = Rule {
    name: "variable-malformed",
    code: &codes::VARIABLE_UNFILLED,
    reaction: Unconcerned,
    problem: "Flux cannot parse a text as a variable, and applies nothing",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static HELM_HOOK_RECREATES: Rule = Rule {
    name: "helm-hook-recreates",
    code: &codes::RESOURCE_REMOVED,
    reaction: Unconcerned,
    problem: "A resource is a Helm upgrade hook, so each upgrade deletes it and makes it again",
    next: "Make it an ordinary resource of the chart.",
    check: Check::Command,
    ..Rule::DEFAULT
};

/// For a resource whose deployer substitutes nothing.
pub fn never_filled(resource: &Resource) -> Vec<Finding> {
    let mut found = Vec::new();
    for field in unknown_fields(&resource.body) {
        let is_under = |sections: &[&str]| field.keys().any(|key| sections.contains(&key));
        // A shell, log4j, Strimzi and connectors each have variables of their own.
        let is_meant_for_a_deployer = |name: &str| {
            let is_a_connectors = is_under(&["config"]) && name != name.to_uppercase();
            let is_strimzis = name.starts_with("STRIMZI_") || STAND_INS.contains(&name);
            !is_under(&["annotations", "env", "logging"]) && !is_a_connectors && !is_strimzis
        };
        let mut variables = VARIABLE.captures_iter(field.find(&resource.body).text());
        if let Some(variable) = variables.find(|variable| is_meant_for_a_deployer(&variable["name"])) {
            let message = format!(
                "The cluster gets the text ${{{}}} itself, since nothing substitutes it.",
                &variable["name"]
            );
            found.push(VARIABLE_NEVER_FILLED.at(resource, field, message).hint(VARIABLE_NEVER_FILLED.next));
        }
    }
    found
}

pub fn mistaken_variable(resource: &Resource, mistake: &Mistake) -> Vec<Finding> {
    let (Mistake::Unset(text) | Mistake::Malformed(text)) = mistake;
    let escape = format!("write ${text} to keep the text");
    let (rule, message, hint) = match mistake {
        Mistake::Unset(_) => (
            &VARIABLE_UNSET,
            format!(
                "Flux takes {text} for a variable that nothing sets. It leaves it empty or, from Flux 2.9, applies nothing."
            ),
            format!("Set the variable, or {escape}."),
        ),
        Mistake::Malformed(_) => (
            &VARIABLE_MALFORMED,
            format!(
                "Flux applies nothing of this Kustomization, since it cannot parse {text} as a variable."
            ),
            format!("Correct it, or {escape}."),
        ),
    };
    let fields = resource.body.paths_where(&|value| value.text().contains(text));
    let finding = |field: FieldPath| {
        rule.at(resource, field.clone(), &message).subjects([format!("{field} {text}")]).hint(&hint)
    };
    fields.into_iter().map(finding).collect()
}

/// For a resource that Helm itself installs.
pub fn upgrade_hook(resource: &Resource) -> Option<Finding> {
    let loss = super::removals::loss_of(resource)?.1;
    resource.annotation(HELM_HOOK).filter(|events| events.contains("upgrade"))?;
    let message = format!(
        "It is a Helm hook, so each upgrade deletes it and makes it again. Deleting it deletes {loss}."
    );
    let finding = HELM_HOOK_RECREATES.at(resource, FieldPath::annotation(HELM_HOOK), message);
    Some(finding.severity(Severity::Warning).hint(HELM_HOOK_RECREATES.next))
}
