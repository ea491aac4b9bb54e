//! Fields that the running release deprecates.

use crate::base::path::FieldPath;
use crate::base::words;
use crate::catalog::deprecations;
use crate::catalog::deprecations::Deprecation;
use crate::checks::{AllowPolicy, Code, Finding, Findings, Severity};
use crate::model::{Release, Resource, annotations};
use crate::operator::detect::{Clue, Detected};

pub static DEPRECATED_FIELD: Code = Code {
    name: "deprecated-field",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Allowable,
    summary: "A field is deprecated",
    explanation: "The field still passes the API server, but a later API version drops it, and some already have no \
        effect. The finding names the replacement, where there is one. When the release is only guessed from files, \
        what a later release deprecates is a note.\n\n\
        `kubectl strimzi warnings --upgrade-to RELEASE` says which of them block an upgrade.",
};

/// The first use of each deprecation, with the number of uses.
pub fn first_uses(resource: &Resource) -> Vec<(FieldPath, &'static Deprecation, usize)> {
    let uses = deprecations::uses(resource.id.kind, resource.as_written());
    let by_deprecation = uses.chunk_by(|(_, a), (_, b)| std::ptr::eq(*a, *b));
    by_deprecation.map(|uses| (uses[0].0.clone(), uses[0].1, uses.len())).collect()
}

pub fn advice(replacement: Option<&str>) -> String {
    replacement.map_or("It has no replacement; plan to remove it.".to_owned(), |replacement| {
        format!("Use {replacement}.")
    })
}

pub fn check(resource: &Resource, release: &Detected, out: &mut Findings) {
    for (path, deprecation, uses) in first_uses(resource) {
        let gone_from = deprecation.gone_from;
        let replaced_early = is_replaced_by_pools(resource, &path) && release.range.newest >= Release(0, 40);
        let is_future = deprecation.since > release.range.newest && !replaced_early;
        let is_already_gone = gone_from.covers(resource.version());
        if (is_already_gone && deprecation.is_whole_field())
            || (is_future && release.found_from != Clue::Manifests)
        {
            continue;
        }
        let removal = gone_from
            .api_version()
            .map(|version| format!(", and API version {version} does not have it"))
            .unwrap_or_default();
        let others =
            if uses > 1 { format!(" It is used in {}.", words::count(uses, "place")) } else { String::new() };
        let message = format!(
            "{} is deprecated from Strimzi {}{removal}.{others}",
            deprecation.subject(&path),
            deprecation.since
        );
        let subject = path.pattern();
        let rule = match subject.as_str() {
            "spec.kafka.replicas" | "spec.kafka.storage" | "spec.zookeeper" => "deprecated-kafka-fields",
            "spec.kafka.listeners[]" => "listener-ingress-deprecated",
            "spec.tracing" => "deprecated-tracing-jaeger",
            _ => DEPRECATED_FIELD.name,
        };
        let finding = DEPRECATED_FIELD
            .at(resource, path, message)
            .hint(advice(deprecation.replacement))
            .rule(rule)
            .subjects([subject]);
        let finding = finding.severity(if is_future { Severity::Note } else { Severity::Warning });
        out.add(Finding { replacement: deprecation.replacement.map(str::to_owned), ..finding });
    }
}

/// The operator warns of these as unused from 0.40 on, before it deprecates them.
fn is_replaced_by_pools(kafka: &Resource, path: &FieldPath) -> bool {
    match path.pattern().as_str() {
        "spec.kafka.replicas" | "spec.kafka.storage" => {
            kafka.annotation_is(annotations::NODE_POOLS, "enabled")
        }
        "spec.zookeeper" => kafka.annotation_is(annotations::KRAFT, "enabled"),
        _ => false,
    }
}
