//! How Connect, MirrorMaker 2 and the bridge sign in to Kafka.

use crate::catalog::references::CLIENTS;
use crate::checks::codes;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Rule, Test};
use crate::checks::rule_context::RuleContext;
use crate::model::{Release, Releases};

const OAUTH: (&str, Test) = ("authentication.type", Is(&["oauth"]));

pub static RULES: &[&Rule] = &[
    &CLIENT_AUTH_INCOMPLETE,
    &CLIENT_AUTH_INCOMPLETE_AUTHENTICATION_CERTIFICATE_AND_KEY,
    &CLIENT_MTLS_WITHOUT_TLS,
    &CLIENT_OAUTH_INCOMPLETE,
    &CLIENT_OAUTH_INCOMPLETE_AUTHENTICATION_CONNECT_TIMEOUT_SECONDS,
    &CLIENT_OAUTH_INCOMPLETE_AUTHENTICATION_HTTP_RETRIES,
];

pub static CLIENT_AUTH_INCOMPLETE: Rule = Rule {
    name: "client-auth-incomplete",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("AuthenticationUtils.validateClientAuthentication"),
    problem: "This authentication needs both username and passwordSecret",
    next: "Add the missing one.",
    check: Check::Fields {
        places: CLIENTS,
        fields: &["authentication.username", "authentication.passwordSecret"],
        when: &[("authentication.type", Is(&["plain", "scram-sha-256", "scram-sha-512"])), (IT, Unset)],
    },
    ..Rule::DEFAULT
};

pub static CLIENT_AUTH_INCOMPLETE_AUTHENTICATION_CERTIFICATE_AND_KEY: Rule = Rule {
    name: "client-auth-incomplete",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("AuthenticationUtils.validateClientAuthentication"),
    problem: "Authentication by certificate names no certificate",
    next: "Add certificateAndKey.",
    check: Check::Fields {
        places: CLIENTS,
        fields: &["authentication.certificateAndKey"],
        when: &[("authentication.type", Is(&["tls"])), (IT, Unset)],
    },
    ..Rule::DEFAULT
};

pub static CLIENT_MTLS_WITHOUT_TLS: Rule = Rule {
    name: "client-mtls-without-tls",
    code: &codes::SETTING_IGNORED,
    reaction: Ignores,
    upstream: Some("AuthenticationUtils.validateClientAuthentication"),
    problem: "Without a tls section the client connects in plain text, and its certificate is not used",
    next: "Add tls, with the cluster's CA certificate.",
    check: Check::Fields {
        places: CLIENTS,
        fields: &["authentication"],
        when: &[("authentication.type", Is(&["tls"])), ("tls", Unset)],
    },
    ..Rule::DEFAULT
};

pub static CLIENT_OAUTH_INCOMPLETE: Rule = Rule {
    name: "client-oauth-incomplete",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("AuthenticationUtils.validateClientAuthenticationOAuth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The client has no complete way to get a token",
    next: "Give an access token, or tokenEndpointUri and clientId with a secret, a refresh token, an \
           assertion or a password.",
    check: Check::Section {
        places: CLIENTS,
        field: "authentication",
        when: &[OAUTH],
        run: no_way_to_a_token,
    },
    ..Rule::DEFAULT
};

fn no_way_to_a_token(here: &RuleContext, out: &mut Findings) {
    let has_all = |fields: &[&str]| fields.iter().all(|field| !here.field()[field].is_null());
    let proofs: [&[&str]; 5] = [
        &["refreshToken"],
        &["clientSecret"],
        &["username", "passwordSecret"],
        &["clientAssertion"],
        &["clientAssertionLocation"],
    ];
    let can_ask = has_all(&["tokenEndpointUri", "clientId"]) && proofs.into_iter().any(has_all);
    if !(can_ask || has_all(&["accessToken"]) || has_all(&["accessTokenLocation"])) {
        out.add(here.found_at_field());
    }
}

pub static CLIENT_OAUTH_INCOMPLETE_AUTHENTICATION_CONNECT_TIMEOUT_SECONDS: Rule = Rule {
    name: "client-oauth-incomplete",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("AuthenticationUtils.validateClientAuthenticationOAuth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The timeout must be at least 1 second",
    next: "Raise it, or remove it.",
    check: Check::Fields {
        places: CLIENTS,
        fields: &["authentication.connectTimeoutSeconds", "authentication.readTimeoutSeconds"],
        when: &[OAUTH, (IT, Below(1))],
    },
    ..Rule::DEFAULT
};

pub static CLIENT_OAUTH_INCOMPLETE_AUTHENTICATION_HTTP_RETRIES: Rule = Rule {
    name: "client-oauth-incomplete",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("AuthenticationUtils.validateClientAuthenticationOAuth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The number cannot be negative",
    next: "Raise it, or remove it.",
    check: Check::Fields {
        places: CLIENTS,
        fields: &["authentication.httpRetries", "authentication.httpRetryPauseMs"],
        when: &[OAUTH, (IT, Below(0))],
    },
    ..Rule::DEFAULT
};
