//! Fields that the running release deprecates.

use crate::base::path::FieldPath;
use crate::base::words;
use crate::catalog::deprecations;
use crate::catalog::deprecations::Deprecation;
use crate::checks::context::{Context, Versions};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::{Finding, Findings, Severity, codes};
use crate::model::{Release, Releases, Resource, annotations};
use crate::operator::Behaviour;
use crate::operator::detect::Clue;
use crate::operator::metadata_mode::KraftRequest;

pub static RULES: &[&Rule] =
    &[&DEPRECATED_FIELD, &DEPRECATED_KAFKA_FIELDS, &LISTENER_INGRESS_DEPRECATED, &DEPRECATED_TRACING_JAEGER];

/// The first use of each deprecation, with the number of uses.
pub fn first_uses(resource: &Resource) -> Vec<(FieldPath, &'static Deprecation, usize)> {
    let uses = deprecations::uses(resource.id.kind, resource.as_written());
    let by_deprecation = uses.chunk_by(|(_, a), (_, b)| std::ptr::eq(*a, *b));
    by_deprecation.map(|uses| (uses[0].0.clone(), uses[0].1, uses.len())).collect()
}

pub fn advice(path: &FieldPath, replacement: Option<&str>) -> String {
    match replacement {
        Some(replacement) => format!("Use {replacement}."),
        None if path.pattern().starts_with("spec.zookeeper") => {
            "Remove all of spec.zookeeper once the cluster runs on KRaft.".to_owned()
        }
        None if path.last_key() == "overrides" => {
            "Move to one node pool for each storage class. Up to Strimzi 0.45, keep the overrides until then, as \
             the operator refuses their removal from running nodes."
                .to_owned()
        }
        None => "It has no replacement; plan to remove it.".to_owned(),
    }
}

pub static DEPRECATED_FIELD: Rule = Rule {
    name: "deprecated-field",
    code: &codes::DEPRECATED_FIELD,
    reaction: Warns,
    upstream: Some("ValidationVisitor.checkForDeprecated"),
    problem: "A field is deprecated",
    next: "Use its replacement.",
    check: Check::Resource(deprecated_fields),
    ..Rule::DEFAULT
};

pub static DEPRECATED_KAFKA_FIELDS: Rule = Rule {
    name: "deprecated-kafka-fields",
    code: &codes::DEPRECATED_FIELD,
    reaction: Warns,
    upstream: Some("KRaftUtils.nodePoolWarnings"),
    releases: Releases::between(Release(0, 40), Release(0, 51)),
    problem: "Replicas, storage or ZooKeeper are set where pools or KRaft replace them",
    next: "Remove them.",
    check: Check::PartOf(&DEPRECATED_FIELD),
    ..Rule::DEFAULT
};

pub static LISTENER_INGRESS_DEPRECATED: Rule = Rule {
    name: "listener-ingress-deprecated",
    code: &codes::DEPRECATED_FIELD,
    reaction: Warns,
    upstream: Some("KafkaSpecChecker.checkIngressListeners"),
    releases: Releases::since(Release(0, 51)),
    problem: "A listener has the type ingress",
    next: "Plan to move to another type.",
    check: Check::PartOf(&DEPRECATED_FIELD),
    ..Rule::DEFAULT
};

pub static DEPRECATED_TRACING_JAEGER: Rule = Rule {
    name: "deprecated-tracing-jaeger",
    code: &codes::DEPRECATED_FIELD,
    reaction: Warns,
    upstream: Some("ValidationVisitor.checkForDeprecated"),
    releases: Releases::between(Release(0, 31), Release(0, 51)),
    problem: "Tracing of type jaeger no longer traces anything",
    next: "Use type: opentelemetry.",
    check: Check::PartOf(&DEPRECATED_FIELD),
    ..Rule::DEFAULT
};

fn deprecated_fields(_: &Context, resource: &Resource, versions: &Versions, out: &mut Findings) {
    let release = &versions.release;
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
        let mut message = format!(
            "{} is deprecated from Strimzi {}{removal}.{others}",
            deprecation.subject(&path),
            deprecation.since
        );
        if path.last_key() == "overrides" && Behaviour::of(release.range.oldest).overrides.are_honoured() {
            message = format!("Storage overrides stop working in Strimzi 0.46.{others}");
        }
        let hint = advice(&path, deprecation.replacement);
        let subject = path.pattern();
        let rule = match subject.as_str() {
            "spec.kafka.replicas" | "spec.kafka.storage" | "spec.zookeeper" => &DEPRECATED_KAFKA_FIELDS,
            "spec.kafka.listeners[]" => &LISTENER_INGRESS_DEPRECATED,
            "spec.tracing" => &DEPRECATED_TRACING_JAEGER,
            _ => &DEPRECATED_FIELD,
        };
        let finding = rule.at(resource, path, message).hint(hint).subjects([subject]);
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
        "spec.zookeeper" => KraftRequest::of(kafka) == KraftRequest::Enabled,
        _ => false,
    }
}
