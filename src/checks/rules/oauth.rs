//! OAuth on a listener, and Keycloak authorization. API version v1 has neither.

use super::sections;
use crate::base::json::Json;
use crate::checks::codes;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Rule, Test};
use crate::checks::rule_context::RuleContext;
use crate::model::{Release, Releases};

const OAUTH: (&str, Test) = ("type", Is(&["oauth"]));
const KEYCLOAK: (&str, Test) = ("authorization.type", Is(&["keycloak"]));
const JWKS: &str = "jwksEndpointUri";
const INTROSPECTION: &str = "introspectionEndpointUri";

pub static RULES: &[&Rule] = &[
    &OAUTH_NO_MECHANISM,
    &OAUTH_NO_ENDPOINT,
    &OAUTH_NO_ISSUER,
    &OAUTH_TIMEOUT,
    &OAUTH_AUDIENCE,
    &OAUTH_JSON_PATH,
    &OAUTH_JSON_PATH_GROUPS_CLAIM,
    &OAUTH_INTROSPECTION_CREDENTIALS,
    &OAUTH_NEEDS_INTROSPECTION,
    &OAUTH_NEEDS_JWKS,
    &OAUTH_JWKS_INTERVAL,
    &OAUTH_JWKS_INTERVAL_JWKS_REFRESH_SECONDS,
    &OAUTH_TOKEN_TYPE,
    &OAUTH_TYPE_CHECK_WITH_INTROSPECTION,
    &OAUTH_TYPE_CHECK_WITHOUT_JWT,
    &OAUTH_JWKS_UNPAIRED,
    &OAUTH_JWKS_UNPAIRED_JWKS_EXPIRY_SECONDS,
    &KEYCLOAK_INCOMPLETE,
    &KEYCLOAK_INCOMPLETE_NO_OAUTH_LISTENER,
];

pub static OAUTH_NO_MECHANISM: Rule = Rule {
    name: "oauth-no-mechanism",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "Both OAuth mechanisms are off",
    next: "Set enableOauthBearer or enablePlain to true.",
    check: Check::Fields {
        places: sections::LISTENER_AUTHENTICATION,
        fields: &["enableOauthBearer"],
        when: &[OAUTH, (IT, Is(&["false"])), ("enablePlain", IsNot(&["true"]))],
    },
    ..Rule::DEFAULT
};

pub static OAUTH_NO_ENDPOINT: Rule = Rule {
    name: "oauth-no-endpoint",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The listener has no way to check a token",
    next: "Set jwksEndpointUri or introspectionEndpointUri.",
    check: Check::Fields {
        places: sections::LISTENER_AUTHENTICATION,
        fields: &[JWKS],
        when: &[OAUTH, (IT, Unset), (INTROSPECTION, Unset)],
    },
    ..Rule::DEFAULT
};

pub static OAUTH_NO_ISSUER: Rule = Rule {
    name: "oauth-no-issuer",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The issuer is checked, but none is named",
    next: "Set validIssuerUri, or checkIssuer: false.",
    check: Check::Fields {
        places: sections::LISTENER_AUTHENTICATION,
        fields: &["validIssuerUri"],
        when: &[OAUTH, (IT, Unset), ("checkIssuer", IsNot(&["false"]))],
    },
    ..Rule::DEFAULT
};

pub static OAUTH_TIMEOUT: Rule = Rule {
    name: "oauth-timeout",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The time must be at least 1 second",
    next: "Raise it, or remove it.",
    check: Check::Fields {
        places: sections::LISTENER_AUTHENTICATION,
        fields: &["connectTimeoutSeconds", "readTimeoutSeconds"],
        when: &[OAUTH, (IT, Below(1))],
    },
    ..Rule::DEFAULT
};

pub static OAUTH_AUDIENCE: Rule = Rule {
    name: "oauth-audience",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The audience is compared with clientId, which is not set",
    next: "Set clientId.",
    check: Check::Fields {
        places: sections::LISTENER_AUTHENTICATION,
        fields: &["checkAudience"],
        when: &[OAUTH, (IT, Is(&["true"])), ("clientId", Unset)],
    },
    ..Rule::DEFAULT
};

pub static OAUTH_JSON_PATH: Rule = Rule {
    name: "oauth-json-path",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The value is not a JsonPath filter",
    next: "Write it like: @.aud == 'kafka'",
    check: Check::Section {
        places: sections::LISTENER_AUTHENTICATION,
        field: "customClaimCheck",
        when: &[OAUTH, (IT, Set)],
        run: bad_json_path,
    },
    ..Rule::DEFAULT
};

pub static OAUTH_JSON_PATH_GROUPS_CLAIM: Rule = Rule {
    name: "oauth-json-path",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The value is not a JsonPath query",
    next: "Write it like: $.groups",
    check: Check::Section {
        places: sections::LISTENER_AUTHENTICATION,
        field: "groupsClaim",
        when: &[OAUTH, (IT, Set)],
        run: bad_json_path,
    },
    ..Rule::DEFAULT
};

/// Only what no JsonPath can be: a filter that names no part of the token, or open brackets.
fn bad_json_path(here: &RuleContext, out: &mut Findings) {
    let text = here.field().text();
    let unquoted: String = text.split(['\'', '"']).step_by(2).collect();
    let is_open = [('[', ']'), ('(', ')')]
        .iter()
        .any(|(open, close)| unquoted.matches(*open).count() > unquoted.matches(*close).count());
    if is_open || (here.field == "customClaimCheck" && !text.contains(['@', '$'])) {
        out.add(here.found_at_field());
    }
}

pub static OAUTH_INTROSPECTION_CREDENTIALS: Rule = Rule {
    name: "oauth-introspection-credentials",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "Introspection needs both clientId and clientSecret",
    next: "Add the missing one.",
    check: Check::Fields {
        places: sections::LISTENER_AUTHENTICATION,
        fields: &["clientId", "clientSecret"],
        when: &[OAUTH, (INTROSPECTION, Set), (IT, Unset)],
    },
    ..Rule::DEFAULT
};

pub static OAUTH_NEEDS_INTROSPECTION: Rule = Rule {
    name: "oauth-needs-introspection",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The field works only with introspectionEndpointUri",
    next: "Set that, or remove this field.",
    check: Check::Fields {
        places: sections::LISTENER_AUTHENTICATION,
        fields: &["userInfoEndpointUri", "validTokenType"],
        when: &[OAUTH, (IT, Set), (INTROSPECTION, Unset)],
    },
    ..Rule::DEFAULT
};

pub static OAUTH_NEEDS_JWKS: Rule = Rule {
    name: "oauth-needs-jwks",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The field works only with jwksEndpointUri",
    next: "Set that, or remove this field.",
    check: Check::Fields {
        places: sections::LISTENER_AUTHENTICATION,
        fields: &["jwksRefreshSeconds", "jwksExpirySeconds", "jwksMinRefreshPauseSeconds"],
        when: &[OAUTH, (IT, Set), (JWKS, Unset)],
    },
    ..Rule::DEFAULT
};

pub static OAUTH_JWKS_INTERVAL: Rule = Rule {
    name: "oauth-jwks-interval",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The keys must expire at least 60 seconds later than they are refreshed",
    next: "Raise jwksExpirySeconds, or lower jwksRefreshSeconds.",
    check: Check::Section {
        places: sections::LISTENER_AUTHENTICATION,
        field: "jwksExpirySeconds",
        when: &[OAUTH],
        run: keys_expire_before_refresh,
    },
    ..Rule::DEFAULT
};

fn keys_expire_before_refresh(here: &RuleContext, out: &mut Findings) {
    let seconds = |field: &str, default| here.value[field].as_i64().unwrap_or(default);
    if seconds("jwksExpirySeconds", 360) < seconds("jwksRefreshSeconds", 300).saturating_add(60) {
        out.add(here.found_at_field());
    }
}

pub static OAUTH_JWKS_INTERVAL_JWKS_REFRESH_SECONDS: Rule = Rule {
    name: "oauth-jwks-interval",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The time must be at least 1 second",
    next: "Raise it, or remove it.",
    check: Check::Fields {
        places: sections::LISTENER_AUTHENTICATION,
        fields: &["jwksRefreshSeconds"],
        when: &[OAUTH, (IT, Below(1))],
    },
    ..Rule::DEFAULT
};

pub static OAUTH_TOKEN_TYPE: Rule = Rule {
    name: "oauth-token-type",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "JWKS can check only JWTs",
    next: "Remove the field, or use introspection.",
    check: Check::Fields {
        places: sections::LISTENER_AUTHENTICATION,
        fields: &["accessTokenIsJwt"],
        when: &[OAUTH, (IT, Is(&["false"])), (JWKS, Set)],
    },
    ..Rule::DEFAULT
};

pub static OAUTH_TYPE_CHECK_WITH_INTROSPECTION: Rule = Rule {
    name: "oauth-token-type",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The token's type check can be off only for JWTs that are checked by JWKS",
    next: "Remove the field.",
    check: Check::Fields {
        places: sections::LISTENER_AUTHENTICATION,
        fields: &["checkAccessTokenType"],
        when: &[OAUTH, (IT, Is(&["false"])), (INTROSPECTION, Set)],
    },
    ..Rule::DEFAULT
};

pub static OAUTH_TYPE_CHECK_WITHOUT_JWT: Rule = Rule {
    name: "oauth-token-type",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateOauth"),
    releases: Releases::until(Release(0, 51)),
    problem: "The token's type check can be off only for JWTs that are checked by JWKS",
    next: "Remove the field.",
    check: Check::Fields {
        places: sections::LISTENER_AUTHENTICATION,
        fields: &["checkAccessTokenType"],
        when: &[OAUTH, (IT, Is(&["false"])), ("accessTokenIsJwt", Is(&["false"]))],
    },
    ..Rule::DEFAULT
};

pub static OAUTH_JWKS_UNPAIRED: Rule = Rule {
    name: "oauth-jwks-unpaired",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("KafkaBrokerConfigurationBuilder.getOAuthOptions"),
    releases: Releases::until(Release(0, 51)),
    problem: "The operator crashes on jwksRefreshSeconds without jwksExpirySeconds",
    next: "Set both.",
    check: Check::Fields {
        places: sections::LISTENER_AUTHENTICATION,
        fields: &["jwksRefreshSeconds"],
        when: &[OAUTH, (IT, Set), ("jwksExpirySeconds", Unset)],
    },
    ..Rule::DEFAULT
};

pub static OAUTH_JWKS_UNPAIRED_JWKS_EXPIRY_SECONDS: Rule = Rule {
    name: "oauth-jwks-unpaired",
    code: &codes::SETTING_IGNORED,
    reaction: Ignores,
    upstream: Some("KafkaBrokerConfigurationBuilder.getOAuthOptions"),
    releases: Releases::until(Release(0, 51)),
    problem: "The expiry counts only together with jwksRefreshSeconds",
    next: "Set both.",
    check: Check::Fields {
        places: sections::LISTENER_AUTHENTICATION,
        fields: &["jwksExpirySeconds"],
        when: &[OAUTH, (IT, Set), ("jwksRefreshSeconds", Unset)],
    },
    ..Rule::DEFAULT
};

pub static KEYCLOAK_INCOMPLETE: Rule = Rule {
    name: "keycloak-incomplete",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("KafkaCluster.fromCrd"),
    releases: Releases::until(Release(0, 51)),
    problem: "Keycloak authorization needs both clientId and tokenEndpointUri",
    next: "Add the missing one.",
    check: Check::Fields {
        places: sections::BROKERS,
        fields: &["authorization.clientId", "authorization.tokenEndpointUri"],
        when: &[KEYCLOAK, (IT, Unset)],
    },
    ..Rule::DEFAULT
};

pub static KEYCLOAK_INCOMPLETE_NO_OAUTH_LISTENER: Rule = Rule {
    name: "keycloak-incomplete",
    code: &codes::AUTH_INVALID,
    reaction: Fails,
    upstream: Some("KafkaCluster.fromCrd"),
    releases: Releases::until(Release(0, 51)),
    problem: "Keycloak authorization needs a listener with oauth authentication",
    next: "Add one.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "authorization",
        when: &[KEYCLOAK],
        run: no_oauth_listener,
    },
    ..Rule::DEFAULT
};

fn no_oauth_listener(here: &RuleContext, out: &mut Findings) {
    if !here.value["listeners"].items().iter().any(|listener| listener.at("authentication.type") == "oauth") {
        out.add(here.found_at_field());
    }
}
