//! The Secrets and ConfigMaps that a spec names. What they hold is never put into a finding.

use std::collections::HashSet;

use super::sections;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words::some_of;
use crate::catalog::references::Reference;
use crate::checks::context::Context;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Places, Rule};
use crate::checks::rule_context::RuleContext;
use crate::checks::suggestion::kubectl_on;
use crate::checks::{codes, security};
use crate::model::kind::SECRET;
use crate::model::{Kind, Release, Releases, ResourceId};

const COMPONENTS: Places =
    &[(&[Kind::Kafka, Kind::NodePool, Kind::Connect, Kind::MirrorMaker2, Kind::Bridge], "spec")];

pub static RULES: &[&Rule] = &[
    &LISTENER_CERT_SECRET_MISSING,
    &CA_SECRETS_MISSING,
    &CRUISE_CONTROL_API_USERS,
    &LOGGING_CONFIGMAP_MISSING,
    &METRICS_CONFIGMAP_MISSING,
    &CLIENT_SECRET_MISSING,
    &POD_REFERENCE_MISSING,
    &USER_PASSWORD_SECRET,
];

pub static LISTENER_CERT_SECRET_MISSING: Rule = Rule {
    name: "listener-cert-secret-missing",
    code: &codes::REFERENCE_MISSING,
    reaction: Fails,
    upstream: Some("KafkaListenersReconciler.customListenerCertificates"),
    problem: "The Secret of a listener's certificate, or a key in it, is missing",
    check: Check::Section {
        places: sections::KAFKA_SPEC,
        field: "kafka.listeners[].configuration.brokerCertChainAndKey",
        when: &[],
        run: missing,
    },
    ..Rule::DEFAULT
};

pub static CA_SECRETS_MISSING: Rule = Rule {
    name: "ca-secrets-missing",
    code: &codes::REFERENCE_MISSING,
    reaction: Fails,
    upstream: Some("CustomCaProvider.createAndReconcileCa"),
    problem: "The Secrets of your own certificate authority are missing",
    check: Check::Section {
        places: sections::KAFKA_SPEC,
        field: "clusterCa.generateCertificateAuthority",
        when: &[],
        run: missing,
    },
    ..Rule::DEFAULT
};

pub static CRUISE_CONTROL_API_USERS: Rule = Rule {
    name: "cruise-control-api-users",
    code: &codes::REFERENCE_MISSING,
    reaction: Fails,
    upstream: Some("HashLoginServiceApiCredentials.parseEntriesFromString"),
    releases: Releases::since(Release(0, 43)),
    problem: "The Secret of Cruise Control's users is missing, or has a line that is not allowed",
    check: Check::Section {
        places: sections::KAFKA_SPEC,
        field: "cruiseControl.apiUsers",
        when: &[],
        run: missing,
    },
    ..Rule::DEFAULT
};

pub static LOGGING_CONFIGMAP_MISSING: Rule = Rule {
    name: "logging-configmap-missing",
    code: &codes::REFERENCE_MISSING,
    reaction: Fails,
    upstream: Some("LoggingUtils.loggingConfiguration"),
    problem: "The ConfigMap of the logging, or its key, is missing",
    check: Check::Section { places: COMPONENTS, field: "logging", when: &[], run: missing },
    ..Rule::DEFAULT
};

pub static METRICS_CONFIGMAP_MISSING: Rule = Rule {
    name: "metrics-configmap-missing",
    code: &codes::REFERENCE_MISSING,
    reaction: Fails,
    upstream: Some("JmxPrometheusExporterModel.metricsJson"),
    problem: "The ConfigMap of the metrics or its key is missing, or is not YAML",
    check: Check::Section { places: COMPONENTS, field: "metricsConfig", when: &[], run: missing },
    ..Rule::DEFAULT
};

pub static CLIENT_SECRET_MISSING: Rule = Rule {
    name: "client-secret-missing",
    code: &codes::REFERENCE_MISSING,
    reaction: Fails,
    upstream: Some("ReconcilerUtils.validatedSecret"),
    problem: "A Secret for TLS or authentication, or a key in it, is missing",
    check: Check::Section { places: COMPONENTS, field: "authentication", when: &[], run: missing },
    ..Rule::DEFAULT
};

pub static POD_REFERENCE_MISSING: Rule = Rule {
    name: "pod-reference-missing",
    code: &codes::REFERENCE_MISSING,
    reaction: Fails,
    problem: "A Secret or ConfigMap that a pod needs is missing, so it cannot start",
    check: Check::Section { places: COMPONENTS, field: "template", when: &[], run: missing },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "",
        trips: "Kafka/c: {kafka: {template: {pod: {volumes: [{name: extra, configMap: {name: m}}]}}}}",
        spares: "Kafka/c: {kafka: {template: {pod: {volumes: [{name: extra, configMap: {name: m, optional: \
                 true}}]}}}}",
    }),
    ..Rule::DEFAULT
};

pub static USER_PASSWORD_SECRET: Rule = Rule {
    name: "user-password-secret",
    code: &codes::REFERENCE_MISSING,
    reaction: Fails,
    upstream: Some("KafkaUserModel.maybeGeneratePassword"),
    problem: "The Secret of the password or its key is missing, or is empty",
    check: Check::Section {
        places: sections::USER,
        field: "authentication.password",
        when: &[],
        run: missing,
    },
    ..Rule::DEFAULT
};

const ONLY_STRIMZI: &str = "this command writes only Strimzi's kinds";
pub const USE_KUBECTL: &str = "Check with kubectl strimzi plan, then write everything with kubectl apply.";

/// For something that `apply` needs, and leaves to kubectl.
pub fn only_in_the_files(name: &str) -> String {
    format!("{name} is in your files but not in the cluster, and {ONLY_STRIMZI}")
}

fn missing(here: &RuleContext, out: &mut Findings) {
    let is_own_ca = here.rule.name == "ca-secrets-missing";
    for Reference { path, object, keys, .. } in
        here.references().iter().filter(|reference| reference.rule == here.rule.name)
    {
        let name = format!("{} {}", object.kind, object.name);
        let is_left_in_files = here.context.facts.left_in_files.contains(object);
        let (problem, hint) = match here.context.facts.contents(object) {
            _ if !is_own_ca && will_be_generated(here.context, object) => continue,
            Err(_) if is_own_ca && !here.context.is_live() => (
                format!("Your own certificate authority needs the {name}, which is not among these files"),
                "Make sure that it exists first.".to_owned(),
            ),
            Err(reason) => {
                out.skip("Secrets and ConfigMaps", reason);
                continue;
            }
            Ok(None) if is_left_in_files => (only_in_the_files(&name), USE_KUBECTL.to_owned()),
            Ok(None) => (
                format!("{name}{} is missing", listener_of(here, path)),
                "Create it, or correct the name.".to_owned(),
            ),
            Ok(Some(contents)) => {
                let flaw = keys.iter().find_map(|key| match contents.text(key) {
                    Some(text) => flaw_in(here.rule.name, &text)
                        .map(|(flaw, hint)| (format!("The key {key} of {name} {flaw}"), hint.to_owned())),
                    None => Some((
                        format!("{name} has no key {key}"),
                        format!("Add it, or use one of: {}.", some_of(contents.keys(), 6)),
                    )),
                });
                let Some((problem, hint)) = flaw else { continue };
                if is_left_in_files {
                    (
                        format!(
                            "{problem}. That is the cluster's copy, and not the one in your files, as {ONLY_STRIMZI}"
                        ),
                        USE_KUBECTL.to_owned(),
                    )
                } else {
                    (problem, hint)
                }
            }
        };
        let mut finding = here.found_if(here.context.is_live(), path.clone(), &problem).hint(hint);
        if here.rule.name == "pod-reference-missing" {
            finding.message = format!("{problem}. The pods cannot start without it.");
        }
        if here.context.is_live() && !here.context.is_edit {
            finding = finding.look(kubectl_on("get", object));
        }
        // An unknown key says nothing about whether the object itself is there.
        if matches!(here.context.facts.contents(object), Ok(Some(_))) {
            finding = finding.rests_on(keys);
        }
        out.add(finding.rests_on([&object.name]).subjects([format!("{name} {keys:?}")]));
    }
}

/// The operators make these Secrets themselves, so they come with the resource that is written.
fn will_be_generated(context: &Context, secret: &ResourceId) -> bool {
    let kafka =
        ["-cluster-ca-cert", "-clients-ca-cert"].iter().find_map(|ending| secret.name.strip_suffix(ending));
    let maker =
        kafka.map_or(secret.sibling(Kind::User, &secret.name), |name| secret.sibling(Kind::Kafka, name));
    secret.kind == SECRET && context.after.has(&maker) && !(context.is_live() && context.before.has(&maker))
}

fn flaw_in(rule: &str, text: &str) -> Option<(&'static str, &'static str)> {
    match rule {
        "user-password-secret" if text.is_empty() => Some(("is empty", "Give it a password.")),
        "metrics-configmap-missing"
            if granit_parser::Parser::new_from_str(text).any(|event| event.is_err()) =>
        {
            Some(("is not YAML", "Correct it."))
        }
        "cruise-control-api-users" if !has_only_allowed_users(text) => Some((
            "has a line that the operator refuses",
            "Write NAME: PASSWORD, ROLE with the role VIEWER or USER, and each name once.",
        )),
        _ => None,
    }
}

fn has_only_allowed_users(text: &str) -> bool {
    let mut taken = HashSet::from(["admin", "user", "healthcheck", "rebalance-operator", "topic-operator"]);
    text.lines().all(|line| {
        let entry =
            line.split_once(':').and_then(|(name, rest)| Some((name.trim(), rest.split_once(',')?.1.trim())));
        entry.is_some_and(|(name, role)| {
            taken.insert(name) && ["VIEWER", "USER"].contains(&role.to_uppercase().as_str())
        })
    })
}

fn listener_of(here: &RuleContext, path: &FieldPath) -> String {
    security::listener_of(path)
        .map(|listener| format!(" (listener {})", listener.find(&here.resource.body)["name"].text()))
        .unwrap_or_default()
}
