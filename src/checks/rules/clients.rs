//! How Connect, MirrorMaker 2 and the bridge sign in to Kafka.

use super::families::AUTH_INVALID;
use crate::catalog::references::CLIENTS;
use crate::checks::finding::Findings;
use crate::checks::rule::Test::*;
use crate::checks::rule::{IT, Rule, Test};
use crate::checks::rule_context::RuleContext;

pub const CLIENT: Rule = Rule::on(CLIENTS, &AUTH_INVALID).long_standing();

const OAUTH: (&str, Test) = ("authentication.type", Is("oauth"));
const PASSWORD: Rule = CLIENT
    .when(&[("authentication.type", Is("plain scram-sha-256 scram-sha-512")), (IT, Unset)])
    .says("This authentication needs both username and passwordSecret", "Add the missing one.");
const TIMEOUT: Rule = CLIENT
    .when(&[OAUTH, (IT, Below(1))])
    .says("The timeout must be at least 1 second", "Raise it, or remove it.");
const RETRY: Rule =
    CLIENT.when(&[OAUTH, (IT, Below(0))]).says("The number cannot be negative", "Raise it, or remove it.");

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    PASSWORD.fails("client-auth-incomplete", "authentication.username"),
    PASSWORD.fails("client-auth-incomplete", "authentication.passwordSecret"),
    CLIENT.fails("client-auth-incomplete", "authentication.certificateAndKey").when(&[("authentication.type", Is("tls")), (IT, Unset)])
        .says("Authentication by certificate names no certificate", "Add certificateAndKey."),
    CLIENT.ignores("client-mtls-without-tls", "authentication").when(&[("authentication.type", Is("tls")), ("tls", Unset)])
        .says("Without a tls section the client connects in plain text, and its certificate is not used", "Add tls, with the cluster's CA certificate."),
    CLIENT.fails("client-oauth-incomplete", "authentication").when(&[OAUTH]).by(no_way_to_a_token)
        .says("The client has no complete way to get a token",
              "Give an access token, or tokenEndpointUri and clientId with a secret, a refresh token, an assertion or a password."),
    TIMEOUT.fails("client-oauth-incomplete", "authentication.connectTimeoutSeconds"),
    TIMEOUT.fails("client-oauth-incomplete", "authentication.readTimeoutSeconds"),
    RETRY.fails("client-oauth-incomplete", "authentication.httpRetries"),
    RETRY.fails("client-oauth-incomplete", "authentication.httpRetryPauseMs"),
];

fn no_way_to_a_token(here: &RuleContext, out: &mut Findings) {
    let has_all = |fields: &str| fields.split(' ').all(|field| !here.field()[field].is_null());
    let proofs = [
        "refreshToken",
        "clientSecret",
        "username passwordSecret",
        "clientAssertion",
        "clientAssertionLocation",
    ];
    let can_ask = has_all("tokenEndpointUri clientId") && proofs.into_iter().any(has_all);
    if !(can_ask || has_all("accessToken") || has_all("accessTokenLocation")) {
        out.add(here.found_at_field());
    }
}
