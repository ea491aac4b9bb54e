//! What the Secrets of certificates hold, and the Secrets that the User Operator would replace.

use super::sections;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::catalog::references::AUTHORITIES;
use crate::checks::codes;
use crate::checks::finding::{Findings, Severity};
use crate::checks::rule::Reaction::Unconcerned;
use crate::checks::rule::{Check, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::certificate::{KeyForm, belongs_to, expiry_of, form_of, is_marked_as_no_authority};
use crate::model::kind::SECRET;
use crate::model::{Kind, Release, Resource, ResourceId, Resources};

/// From here on brokers read a listener's key themselves, and Kafka takes only PKCS #8.
pub const KEYS_READ_BY_KAFKA: Release = Release(0, 49);

pub static RULES: &[&Rule] = &[&CERTIFICATE_INVALID, &USER_TAKES_SECRET];

pub static CERTIFICATE_INVALID: Rule = Rule {
    name: "certificate-invalid",
    code: &codes::CERTIFICATE_INVALID,
    reaction: Unconcerned,
    problem: "A key is encrypted, is another certificate's or has a form that cannot be loaded, or a CA \
        is no CA",
    check: Check::Section { places: sections::KAFKA_SPEC, field: "", when: &[], run: unusable_keys },
    ..Rule::DEFAULT
};

fn unusable_keys(here: &RuleContext, out: &mut Findings) {
    let text = |secret: &str, key: &str| {
        let contents = here.context.facts.contents(&here.resource.id.sibling(SECRET, secret)).ok()??;
        // A Secret in a repository often holds only a stand-in, or a value that is still encrypted.
        Some(contents.text(key)?.into_owned())
            .filter(|text| here.context.is_live() || text.contains("-----BEGIN"))
    };
    let mut report = |path: &FieldPath, problem: String, hint: &str| {
        let is_certain = here.context.is_live() || here.context.facts.is_on_route;
        let severity = if is_certain { Severity::Error } else { Severity::Warning };
        out.add(here.found(path.clone(), &problem).hint(hint).severity(severity).subjects([problem]));
    };
    for (path, reference) in here.select("kafka.listeners[].configuration.brokerCertChainAndKey") {
        let secret = reference["secretName"].text();
        let Some((certificate, key)) =
            text(secret, reference["certificate"].text()).zip(text(secret, reference["key"].text()))
        else {
            continue;
        };
        if let Some((problem, hint)) = flaw_in_pair(&certificate, &key) {
            report(&path, format!("In Secret {secret}, {problem}"), hint);
        } else if form_of(&key) == KeyForm::Traditional && here.releases.oldest >= KEYS_READ_BY_KAFKA {
            let problem = format!(
                "In Secret {secret}, the key is not in PKCS #8 form, so from Strimzi \
                 {KEYS_READ_BY_KAFKA} the brokers cannot load it"
            );
            report(
                &path,
                problem,
                "Convert it with openssl pkcs8 -topk8 -nocrypt. In cert-manager, set \
                 privateKey.encoding: PKCS8.",
            );
        }
    }
    for (section, ending) in AUTHORITIES {
        let secret = format!("{}-{ending}", here.resource.id.name);
        if here.value[section]["generateCertificateAuthority"] != false {
            continue;
        }
        let Some(certificate) = text(&format!("{secret}-cert"), "ca.crt") else { continue };
        let path = here.path_to(section);
        if is_marked_as_no_authority(&certificate) {
            report(
                &path,
                format!(
                    "The certificate in Secret {secret}-cert is marked CA:FALSE, so nothing that it \
                     signs is trusted"
                ),
                "Use a certificate with CA:TRUE.",
            );
        }
        // The key of a clients CA is not used while all certificates are issued elsewhere.
        if section == "clusterCa"
            && let Some((problem, hint)) =
                text(&secret, "ca.key").and_then(|key| flaw_in_pair(&certificate, &key))
        {
            report(&path, format!("In the Secrets {secret} and {secret}-cert, {problem}"), hint);
        }
    }
}

fn flaw_in_pair(certificate: &str, key: &str) -> Option<(&'static str, &'static str)> {
    match form_of(key) {
        KeyForm::Encrypted => Some((
            "the key is encrypted, and nothing has its password",
            "Store it unencrypted: openssl pkcs8 -topk8 -nocrypt.",
        )),
        // What cannot be read at all is listed as skipped by the check of expiry.
        _ if expiry_of(certificate).is_none() => None,
        KeyForm::Unreadable => {
            Some(("the key is not a private key in PEM form", "Store the certificate's own key."))
        }
        _ if belongs_to(key, certificate) == Some(false) => {
            Some(("the key belongs to another certificate", "Store the certificate's own key."))
        }
        _ => None,
    }
}

pub static USER_TAKES_SECRET: Rule = Rule {
    name: "user-takes-secret",
    code: &codes::USER_INVALID,
    reaction: Unconcerned,
    upstream: Some("KafkaUserOperator.reconcileUserSecret"),
    problem: "A new user's Secret already exists, and belongs to something else",
    next: "Give the user another name.",
    check: Check::Resource(|context, user, _, out| {
        if user.id.kind != Kind::User || !context.is_live() || context.before.has(&user.id) {
            return;
        }
        let secret = secret_of(user, context.after);
        match context.facts.contents(&secret) {
            Ok(Some(contents)) if !contents.is_a_users => {
                let message = format!(
                    "{secret} exists, and is not a user's. The User Operator would replace or delete it, \
                     and what it holds would be lost."
                );
                out.add(
                    USER_TAKES_SECRET
                        .at(user, FieldPath::dotted("metadata.name"), message)
                        .hint(USER_TAKES_SECRET.next),
                );
            }
            Ok(_) => {}
            Err(reason) => out.skip("whether a new user's Secret exists", reason),
        }
    }),
    ..Rule::DEFAULT
};

/// The Secret that the User Operator keeps for a user.
pub fn secret_of(user: &Resource, resources: &Resources) -> ResourceId {
    let kafka = user.kafka_id().and_then(|id| resources.get(&id));
    let prefix = kafka.map_or("", |kafka| kafka.at("spec.entityOperator.userOperator.secretPrefix").text());
    user.id.sibling(SECRET, &format!("{prefix}{}", user.id.name))
}
