//! Keys that cert-manager will write in a form that Kafka cannot load.

use super::keys::KEYS_READ_BY_KAFKA;
use super::sections;
use crate::base::json::Json;
use crate::checks::finding::Findings;
use crate::checks::rule::Test::Set;
use crate::checks::rule::{Check, IT, Places, Reaction, Rule};
use crate::checks::rule_context::RuleContext;
use crate::checks::{Severity, codes};
use crate::model::kind::SECRET;
use crate::model::{Kind, Release, Releases};

const CLIENT_KEY: &str = "authentication.certificateAndKey";
const MIRRORS_AND_BRIDGE: Places = &[
    (&[Kind::Bridge], "spec"),
    (&[Kind::MirrorMaker2], "spec.clusters[]"),
    (&[Kind::MirrorMaker2], "spec.target"),
    (&[Kind::MirrorMaker2], "spec.mirrors[].source"),
];

/// The entries of its Secret in which cert-manager puts the key in the Certificate's encoding.
const KEY_ENTRIES: [&str; 2] = ["tls.key", "tls-combined.pem"];

pub static RULES: &[&Rule] = &[&LISTENER_KEY_ENCODING, &CONNECT_KEY_ENCODING, &CLIENT_KEY_ENCODING];

// Each starts with the release that hands the key to Kafka as it is. Earlier ones convert it.
pub static LISTENER_KEY_ENCODING: Rule =
    key_encoding(sections::LISTENER, "configuration.brokerCertChainAndKey", KEYS_READ_BY_KAFKA);
pub static CONNECT_KEY_ENCODING: Rule = key_encoding(sections::CONNECT, CLIENT_KEY, Release(0, 47));
pub static CLIENT_KEY_ENCODING: Rule = key_encoding(MIRRORS_AND_BRIDGE, CLIENT_KEY, Release(1, 1));

const fn key_encoding(places: Places, field: &'static str, since: Release) -> Rule {
    Rule {
        name: "certificate-key-encoding",
        code: &codes::CERTIFICATE_INVALID,
        reaction: Reaction::Unconcerned,
        upstream: Some("DefaultSslEngineFactory.PemStore"),
        releases: Releases::since(since),
        problem: "The pods cannot load a key, because its cert-manager Certificate does not ask for PKCS #8",
        next: "Set spec.privateKey.encoding: PKCS8 in the Certificate.",
        check: Check::Section { places, field, when: &[(IT, Set)], run: traditional_key },
        ..Rule::DEFAULT
    }
}

fn traditional_key(here: &RuleContext, out: &mut Findings) {
    if !KEY_ENTRIES.contains(&here.field()["key"].text()) {
        return;
    }
    let secret = here.resource.id.sibling(SECRET, here.field()["secretName"].text());
    for (certificate, contents) in &here.context.facts.contents {
        let Ok(Some(contents)) = contents else { continue };
        if contents.traditional_key_for.as_ref() != Some(&secret) {
            continue;
        }
        let problem = format!(
            "The pods cannot load the key in Secret {}, because {certificate} has cert-manager write it as \
             PKCS #1, and from Strimzi {} it must be PKCS #8",
            secret.name, here.rule.releases.oldest
        );
        let hint =
            format!("Set spec.privateKey.encoding: PKCS8 in {certificate}, and let it be issued first.");
        let severity = if here.context.facts.is_on_route { Severity::Error } else { Severity::Warning };
        out.add(here.found(here.field_path(), problem).hint(hint).severity(severity).subjects([certificate]));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::checks::allow::Allowances;
    use crate::checks::judge::judge_state;
    use crate::checks::tests::{CLUSTER, patched, resources};
    use crate::model::Resource;
    use crate::model::contents::Contents;
    use crate::model::snapshot::Facts;

    #[test]
    fn a_key_must_be_pkcs8_once_kafka_reads_it() {
        let key = "{secretName: s, certificate: tls.crt, key: tls.key}";
        let listener = format!(
            "Kafka/c: {{kafka: {{listeners: [{{configuration: {{brokerCertChainAndKey: {key}}}}}]}}}}"
        );
        let client = |kind| format!("{kind}/x: {{authentication: {{type: tls, certificateAndKey: {key}}}}}");
        for (release, user, secret, private_key, is_unreadable) in [
            ("0.49", &listener, "s", json!(null), true),
            ("0.49", &listener, "s", json!({"algorithm": "ECDSA", "encoding": "PKCS1"}), true),
            ("0.48", &listener, "s", json!(null), false),
            ("0.49", &listener, "other", json!(null), false),
            ("0.49", &listener, "s", json!({"encoding": "PKCS8"}), false),
            ("0.49", &listener, "s", json!({"algorithm": "Ed25519"}), false),
            ("0.47", &client("KafkaConnect"), "s", json!(null), true),
            ("1.0", &client("KafkaBridge"), "s", json!(null), false),
            ("1.1", &client("KafkaBridge"), "s", json!(null), true),
        ] {
            let certificate = Resource::new(json!({
                "apiVersion": "cert-manager.io/v1",
                "kind": "Certificate",
                "metadata": {"name": "a", "namespace": "n"},
                "spec": {"secretName": secret, "privateKey": private_key},
            }));
            let facts = Facts {
                release_flag: release.parse().ok(),
                contents: [(certificate.id.clone(), Ok(Some(Contents::of_certificate(&certificate))))].into(),
                ..Facts::default()
            };
            let state = patched(&resources(CLUSTER, release), user, release);
            let found = judge_state(&state, &facts, &Allowances::default()).list;
            let is_found = found.iter().any(|finding| finding.rule.name == "certificate-key-encoding");
            assert_eq!(is_found, is_unreadable, "{release} {user} {private_key}");
        }
    }
}
