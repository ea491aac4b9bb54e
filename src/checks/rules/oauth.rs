//! OAuth on a listener, and Keycloak authorization. API version v1 has neither.

use super::families::AUTH_INVALID;
use crate::base::json::Json;
use crate::checks::finding::Findings;
use crate::checks::rule::Test::*;
use crate::checks::rule::{IT, Rule, Test};
use crate::checks::rule_context::RuleContext;
use crate::model::Kind;

const AUTHENTICATION: Rule =
    Rule::on(&[(&[Kind::Kafka], "spec.kafka.listeners[].authentication")], &AUTH_INVALID)
        .until(0, 51)
        .long_standing();
const KAFKA: Rule = Rule { places: &[(&[Kind::Kafka], "spec.kafka")], ..AUTHENTICATION };

const OAUTH: (&str, Test) = ("type", Is("oauth"));
const KEYCLOAK: (&str, Test) = ("authorization.type", Is("keycloak"));
const JWKS: &str = "jwksEndpointUri";
const INTROSPECTION: &str = "introspectionEndpointUri";

const TIMEOUT: Rule = AUTHENTICATION
    .when(&[OAUTH, (IT, Below(1))])
    .says("The time must be at least 1 second", "Raise it, or remove it.");
const CREDENTIAL: Rule = AUTHENTICATION
    .when(&[OAUTH, (INTROSPECTION, Set), (IT, Unset)])
    .says("Introspection needs both clientId and clientSecret", "Add the missing one.");
const FOR_INTROSPECTION: Rule = AUTHENTICATION
    .when(&[OAUTH, (IT, Set), (INTROSPECTION, Unset)])
    .says("The field works only with introspectionEndpointUri", "Set that, or remove this field.");
const FOR_JWKS: Rule = AUTHENTICATION
    .when(&[OAUTH, (IT, Set), (JWKS, Unset)])
    .says("The field works only with jwksEndpointUri", "Set that, or remove this field.");
const FOR_KEYCLOAK: Rule = KAFKA
    .when(&[KEYCLOAK, (IT, Unset)])
    .says("Keycloak authorization needs both clientId and tokenEndpointUri", "Add the missing one.");
const UNCHECKED_TYPE: Rule = AUTHENTICATION
    .fails("oauth-token-type", "checkAccessTokenType")
    .says("The token's type check can be off only for JWTs that are checked by JWKS", "Remove the field.");

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    AUTHENTICATION.fails("oauth-no-mechanism", "enableOauthBearer").when(&[OAUTH, (IT, Is("false")), ("enablePlain", IsNot("true"))])
        .says("Both OAuth mechanisms are off", "Set enableOauthBearer or enablePlain to true."),
    AUTHENTICATION.fails("oauth-no-endpoint", JWKS).when(&[OAUTH, (IT, Unset), (INTROSPECTION, Unset)])
        .says("The listener has no way to check a token", "Set jwksEndpointUri or introspectionEndpointUri."),
    AUTHENTICATION.fails("oauth-no-issuer", "validIssuerUri").when(&[OAUTH, (IT, Unset), ("checkIssuer", IsNot("false"))])
        .says("The issuer is checked, but none is named", "Set validIssuerUri, or checkIssuer: false."),
    TIMEOUT.fails("oauth-timeout", "connectTimeoutSeconds"),
    TIMEOUT.fails("oauth-timeout", "readTimeoutSeconds"),
    AUTHENTICATION.fails("oauth-audience", "checkAudience").when(&[OAUTH, (IT, Is("true")), ("clientId", Unset)])
        .says("The audience is compared with clientId, which is not set", "Set clientId."),
    AUTHENTICATION.fails("oauth-json-path", "customClaimCheck").when(&[OAUTH, (IT, Set)]).by(bad_json_path)
        .says("The value is not a JsonPath filter", "Write it like: @.aud == 'kafka'"),
    AUTHENTICATION.fails("oauth-json-path", "groupsClaim").when(&[OAUTH, (IT, Set)]).by(bad_json_path)
        .says("The value is not a JsonPath query", "Write it like: $.groups"),
    CREDENTIAL.fails("oauth-introspection-credentials", "clientId"),
    CREDENTIAL.fails("oauth-introspection-credentials", "clientSecret"),
    FOR_INTROSPECTION.fails("oauth-needs-introspection", "userInfoEndpointUri"),
    FOR_INTROSPECTION.fails("oauth-needs-introspection", "validTokenType"),
    FOR_JWKS.fails("oauth-needs-jwks", "jwksRefreshSeconds"),
    FOR_JWKS.fails("oauth-needs-jwks", "jwksExpirySeconds"),
    FOR_JWKS.fails("oauth-needs-jwks", "jwksMinRefreshPauseSeconds"),
    AUTHENTICATION.fails("oauth-jwks-interval", "jwksExpirySeconds").when(&[OAUTH]).by(keys_expire_before_refresh)
        .says("The keys must expire at least 60 seconds later than they are refreshed", "Raise jwksExpirySeconds, or lower jwksRefreshSeconds."),
    TIMEOUT.fails("oauth-jwks-interval", "jwksRefreshSeconds"),
    AUTHENTICATION.fails("oauth-token-type", "accessTokenIsJwt").when(&[OAUTH, (IT, Is("false")), (JWKS, Set)])
        .says("JWKS can check only JWTs", "Remove the field, or use introspection."),
    UNCHECKED_TYPE.when(&[OAUTH, (IT, Is("false")), (INTROSPECTION, Set)]),
    UNCHECKED_TYPE.when(&[OAUTH, (IT, Is("false")), ("accessTokenIsJwt", Is("false"))]),
    AUTHENTICATION.fails("oauth-jwks-unpaired", "jwksRefreshSeconds").since(0, 45).when(&[OAUTH, (IT, Set), ("jwksExpirySeconds", Unset)])
        .says("The operator crashes on jwksRefreshSeconds without jwksExpirySeconds", "Set both."),
    AUTHENTICATION.ignores("oauth-jwks-unpaired", "jwksExpirySeconds").since(0, 45).when(&[OAUTH, (IT, Set), ("jwksRefreshSeconds", Unset)])
        .says("The expiry counts only together with jwksRefreshSeconds", "Set both."),
    FOR_KEYCLOAK.fails("keycloak-incomplete", "authorization.clientId"),
    FOR_KEYCLOAK.fails("keycloak-incomplete", "authorization.tokenEndpointUri"),
    KAFKA.fails("keycloak-incomplete", "authorization").when(&[KEYCLOAK]).by(no_oauth_listener)
        .says("Keycloak authorization needs a listener with oauth authentication", "Add one."),
];

/// Only what no JsonPath can be: a filter that names no part of the token, or open brackets.
fn bad_json_path(here: &RuleContext, out: &mut Findings) {
    let text = here.field().text();
    let unquoted: String = text.split(['\'', '"']).step_by(2).collect();
    let is_open = [('[', ']'), ('(', ')')]
        .iter()
        .any(|(open, close)| unquoted.matches(*open).count() > unquoted.matches(*close).count());
    if is_open || (here.rule.field == "customClaimCheck" && !text.contains(['@', '$'])) {
        out.add(here.found_at_field());
    }
}

fn keys_expire_before_refresh(here: &RuleContext, out: &mut Findings) {
    let seconds = |field: &str, default| here.value[field].as_i64().unwrap_or(default);
    if seconds("jwksExpirySeconds", 360) < seconds("jwksRefreshSeconds", 300).saturating_add(60) {
        out.add(here.found_at_field());
    }
}

fn no_oauth_listener(here: &RuleContext, out: &mut Findings) {
    if !here.value["listeners"].items().iter().any(|listener| listener.at("authentication.type") == "oauth") {
        out.add(here.found_at_field());
    }
}
