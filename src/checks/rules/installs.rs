//! The Cluster Operator's own settings, as a repository gives them.

use std::collections::HashSet;

use crate::base::path::FieldPath;
use crate::base::words::{alternatives, list};
use crate::catalog::feature_gates::gates_of;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::{Finding, Severity, codes};
use crate::model::install::Install;
use crate::model::{Kind, Release, Resource};

pub static RULES: &[&Rule] =
    &[&NAMESPACE_UNWATCHED, &FEATURE_GATE_INVALID, &CRDS_LEFT_OLD, &OPERATOR_REMOVED];

pub static NAMESPACE_UNWATCHED: Rule = Rule {
    name: "namespace-unwatched",
    code: &codes::UNWATCHED,
    reaction: Ignores,
    upstream: Some("ClusterOperatorConfig.getNamespaces"),
    problem: "The operator in the repository does not watch the resource's namespace",
    next: "Add the namespace to the chart's watchNamespaces, or to STRIMZI_NAMESPACE.",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static FEATURE_GATE_INVALID: Rule = Rule {
    name: "feature-gate-invalid",
    code: &codes::OPERATOR_UNFIT,
    reaction: Fails,
    upstream: Some("FeatureGates.FeatureGates"),
    problem: "The operator is given a feature gate that its release does not take, and cannot start",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static CRDS_LEFT_OLD: Rule = Rule {
    name: "crds-left-old",
    code: &codes::OPERATOR_UNFIT,
    reaction: Unconcerned,
    problem: "Flux raises the operator and leaves its CRDs as they are",
    next: "Set spec.upgrade.crds: CreateReplace in the HelmRelease.",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static OPERATOR_REMOVED: Rule = Rule {
    name: "operator-removed",
    code: &codes::RESOURCE_REMOVED,
    reaction: Unconcerned,
    problem: "The operator is no longer deployed, and its Kafka still is",
    next: "Put the operator back, unless something else now installs it.",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub fn unwatched(resource: &Resource, installs: &[&Install]) -> Option<Finding> {
    let namespace = &resource.id.namespace;
    let is_the_operators =
        [Kind::Kafka, Kind::Connect, Kind::MirrorMaker2, Kind::Bridge].contains(&resource.id.kind);
    if !is_the_operators || installs.is_empty() || installs.iter().any(|install| install.watches(namespace)) {
        return None;
    }
    let watched = list(installs.iter().flat_map(|install| install.watched.iter().flatten()));
    let message =
        format!("Nothing will act on it. The operator watches only {watched}, and not {namespace}.");
    let finding = NAMESPACE_UNWATCHED.at(resource, FieldPath::dotted("metadata.namespace"), message);
    Some(finding.subjects([namespace]).hint(NAMESPACE_UNWATCHED.next))
}

pub fn invalid_gates(install: &Install, release: Release) -> Vec<Finding> {
    let mut found = Vec::new();
    let Some((gates, known)) = install.gates.as_ref().zip(gates_of(release)) else { return found };
    let mut seen = HashSet::new();
    for setting in gates.split(',').map(str::trim).filter(|_| !gates.trim().is_empty()) {
        let (problem, hint) = match setting.strip_prefix(['+', '-']) {
            None => (
                format!("\"{setting}\" is no feature gate"),
                "Write each as +NAME or -NAME, with commas between.".to_owned(),
            ),
            Some(name) if !known.contains(&name) => {
                let others = if known.is_empty() {
                    "no gate".to_owned()
                } else {
                    format!("only {}", alternatives(&known))
                };
                (
                    format!("Strimzi {release} has no feature gate {name}"),
                    format!("Remove it. This release takes {others}."),
                )
            }
            Some(name) if !seen.insert(name) => {
                (format!("the feature gate {name} is set twice"), "Remove one.".to_owned())
            }
            Some(_) => continue,
        };
        let message = format!("The operator will not start, since {problem}.");
        found.push(
            FEATURE_GATE_INVALID.in_file(install.place.clone(), message).subjects([setting]).hint(hint),
        );
    }
    found
}

/// `target` says where the operator is going, such as "to 1.2".
pub fn crds_left_old(install: &Install, target: &str) -> Finding {
    let message = format!(
        "Flux raises the operator {target} and leaves its CRDs as they are. New fields are then dropped, and \
         from 0.49 the operator needs an API version that older CRDs lack."
    );
    CRDS_LEFT_OLD
        .in_file(install.place.clone(), message)
        .subjects([target])
        .severity(Severity::Warning)
        .hint(CRDS_LEFT_OLD.next)
}

pub fn operator_removed(kafka: &Resource, takes_crds: bool) -> Finding {
    let (severity, outcome) = if takes_crds {
        (Severity::Error, "Flux deletes its CRDs, and with them this Kafka and all of its topics")
    } else {
        (Severity::Warning, "Nothing will restart this Kafka's pods or renew its certificates")
    };
    let message = format!("The operator is no longer deployed. {outcome}.");
    OPERATOR_REMOVED.at(kafka, FieldPath::default(), message).severity(severity).hint(OPERATOR_REMOVED.next)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::origin::Origin;

    #[test]
    fn a_gate_must_be_known_to_the_release_and_set_once() {
        for (gates, release, problems) in [
            ("", Release(1, 2), 0),
            ("+UseKRaft", Release(0, 41), 0),
            ("+UseKRaft", Release(0, 42), 1),
            (" +UseKRaft , -KafkaNodePools ", Release(0, 40), 0),
            ("+UseKRaft,+KafkaNodePools", Release(0, 45), 2),
            ("UseKRaft", Release(0, 40), 1),
            ("+UseKRaft,", Release(0, 40), 1),
            ("+UseKRaft,-UseKRaft", Release(0, 40), 1),
            ("+Later", Release(9, 0), 0),
        ] {
            let place = Origin::whole_file("operator.yaml").start();
            let install = Install {
                place,
                pin: None,
                watched: None,
                gates: Some(gates.into()),
                leaves_crds: false,
                rest: 0,
            };
            assert_eq!(invalid_gates(&install, release).len(), problems, "{gates} on {release}");
        }
    }
}
