//! Sections whose `type` decides which fields count.
//!
//! A CRD merges the fields of all the types, so the API server keeps a field of the wrong type
//! and the operator then ignores it.

use serde_json::Value;

use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::model::Kind;
use crate::model::Kind::{Bridge, Connect, Kafka, MirrorMaker, MirrorMaker2, NodePool, User};

struct Union {
    places: &'static [(&'static [Kind], &'static str)],
    /// Types, then the fields that only those types have.
    variants: &'static [(&'static [&'static str], &'static [&'static str])],
    /// Types with no field of their own.
    bare: &'static [&'static str],
}

const COMPONENTS: &[Kind] = &[Connect, MirrorMaker, MirrorMaker2, Bridge];

#[rustfmt::skip]
static UNIONS: &[Union] = &[
    Union {
        places: &[
            (&[Kafka], "spec.kafka.storage"), (&[Kafka], "spec.kafka.storage.volumes[]"), (&[Kafka],
                "spec.zookeeper.storage"),
            (&[NodePool], "spec.storage"), (&[NodePool], "spec.storage.volumes[]"),
        ],
        variants: &[
            (&["persistent-claim"], &["size", "class", "selector", "deleteClaim", "overrides",
                "volumeAttributesClass"]),
            (&["ephemeral"], &["sizeLimit"]),
            (&["persistent-claim", "ephemeral"], &["id", "kraftMetadata"]),
            (&["jbod"], &["volumes"]),
        ],
        bare: &[],
    },
    Union {
        places: &[(&[Kafka], "spec.kafka.authorization")],
        variants: &[
            (&["custom"], &["authorizerClass", "supportsAdminApi"]),
            (&["opa"], &["url", "allowOnError", "expireAfterMs", "initialCacheCapacity", "maximumCacheSize"]),
            (&["opa", "keycloak"], &["enableMetrics", "tlsTrustedCertificates"]),
            (&["keycloak"], &["clientId", "tokenEndpointUri", "delegateToKafkaAcls",
                "disableTlsHostnameVerification", "httpRetries", "connectTimeoutSeconds",
                "readTimeoutSeconds", "includeAcceptHeader", "grantsAlwaysLatest", "grantsGcPeriodSeconds",
                "grantsMaxIdleTimeSeconds", "grantsRefreshPeriodSeconds", "grantsRefreshPoolSize"]),
        ],
        bare: &["simple"],
    },
    Union {
        places: &[(&[Kafka], "spec.kafka.listeners[].authentication")],
        variants: &[
            (&["custom"], &["sasl", "listenerConfig", "secrets"]),
            (&["oauth"], &["accessTokenIsJwt", "checkAccessTokenType", "checkAudience", "checkIssuer",
                "clientAudience", "clientGrantType", "clientId", "clientScope", "clientSecret",
                "connectTimeoutSeconds", "customClaimCheck", "disableTlsHostnameVerification", "enableECDSA",
                "enableMetrics", "enableOauthBearer", "enablePlain", "failFast", "fallbackUserNameClaim",
                "fallbackUserNamePrefix", "groupsClaim", "groupsClaimDelimiter", "httpRetries",
                "httpRetryPauseMs", "includeAcceptHeader", "introspectionEndpointUri", "jwksEndpointUri",
                "jwksExpirySeconds", "jwksIgnoreKeyUse", "jwksMinRefreshPauseSeconds", "jwksRefreshSeconds",
                "maxSecondsWithoutReauthentication", "readTimeoutSeconds", "serverBearerTokenLocation",
                "tlsTrustedCertificates", "tokenEndpointUri", "userInfoEndpointUri", "userNameClaim",
                "userNamePrefix", "validIssuerUri", "validTokenType"]),
        ],
        bare: &["tls", "scram-sha-512"],
    },
    Union {
        places: &[
            (&[Connect, Bridge], "spec.authentication"),
            (&[MirrorMaker], "spec.consumer.authentication"), (&[MirrorMaker],
                "spec.producer.authentication"),
            (&[MirrorMaker2], "spec.clusters[].authentication"), (&[MirrorMaker2],
                "spec.target.authentication"),
            (&[MirrorMaker2], "spec.mirrors[].source.authentication"),
        ],
        variants: &[
            (&["tls"], &["certificateAndKey"]),
            (&["scram-sha-256", "scram-sha-512", "plain", "oauth"], &["username", "passwordSecret"]),
            (&["custom"], &["sasl", "config"]),
            (&["oauth"], &["accessToken", "accessTokenIsJwt", "accessTokenLocation", "audience",
                "clientAssertion", "clientAssertionLocation", "clientAssertionType", "clientId",
                "clientSecret", "connectTimeoutSeconds", "disableTlsHostnameVerification", "enableMetrics",
                "grantType", "httpRetries", "httpRetryPauseMs", "includeAcceptHeader",
                "maxTokenExpirySeconds", "readTimeoutSeconds", "refreshToken", "saslExtensions", "scope",
                "tlsTrustedCertificates", "tokenEndpointUri"]),
        ],
        bare: &[],
    },
    Union {
        places: &[(&[User], "spec.authentication")],
        variants: &[(&["scram-sha-512"], &["password"]), (&["tls"], &["validityDays", "renewalDays"])],
        bare: &["tls-external"],
    },
    Union {
        places: &[(&[User], "spec.authorization.acls[].resource")],
        variants: &[(&["topic", "group", "transactionalId"], &["name", "patternType"])],
        bare: &["cluster"],
    },
    Union {
        places: &[
            (COMPONENTS, "spec.logging"), (&[Kafka], "spec.kafka.logging"), (&[Kafka],
                "spec.zookeeper.logging"),
            (&[Kafka], "spec.cruiseControl.logging"), (&[Kafka], "spec.entityOperator.topicOperator.logging"),
            (&[Kafka], "spec.entityOperator.userOperator.logging"),
        ],
        variants: &[(&["inline"], &["loggers"]), (&["external"], &["valueFrom"])],
        bare: &[],
    },
    Union {
        places: &[
            (COMPONENTS, "spec.metricsConfig"), (&[Kafka], "spec.kafka.metricsConfig"),
            (&[Kafka], "spec.zookeeper.metricsConfig"), (&[Kafka], "spec.cruiseControl.metricsConfig"),
        ],
        variants: &[(&["jmxPrometheusExporter"], &["valueFrom"]), (&["strimziMetricsReporter"], &["values"])],
        bare: &[],
    },
    Union {
        places: &[(&[Kafka], "spec.kafka.quotas")],
        variants: &[
            (&["kafka"], &["requestPercentage", "controllerMutationRate"]),
            (&["strimzi"], &["excludedPrincipals", "minAvailableBytesPerVolume",
                "minAvailableRatioPerVolume"]),
        ],
        bare: &[],
    },
    Union {
        places: &[(&[Kafka], "spec.kafka.rack"), (COMPONENTS, "spec.rack")],
        variants: &[(&["topology-label"], &["topologyKey"]), (&["environment-variable"], &["envVarName"])],
        bare: &[],
    },
    Union {
        places: &[(&[Connect], "spec.build.output")],
        variants: &[(&["docker"], &["pushSecret", "additionalKanikoOptions", "additionalBuildOptions",
            "additionalPushOptions"])],
        bare: &["imagestream"],
    },
    Union {
        places: &[(&[Connect], "spec.build.plugins[].artifacts[]")],
        variants: &[
            (&["jar", "tgz", "zip", "other"], &["url", "sha512sum"]),
            (&["other"], &["fileName"]),
            (&["maven"], &["group", "artifact", "version", "repository", "includeScope", "mirrors"]),
        ],
        bare: &[],
    },
];

pub struct ForeignField<'a> {
    pub path: FieldPath,
    pub actual_type: &'a str,
    pub own_types: &'static [&'static str],
}

/// Fields known to belong to another type. An unfamiliar type or field is never reported.
pub fn foreign_fields(kind: Kind, body: &Value) -> Vec<ForeignField<'_>> {
    let mut found = Vec::new();
    for union in UNIONS {
        let places = union.places.iter().filter(|(kinds, _)| kinds.contains(&kind));
        for (path, section) in places.flat_map(|(_, pattern)| body.select(pattern)) {
            let actual_type = section["type"].text();
            let mut types = union.variants.iter().map(|(types, _)| *types).chain([union.bare]);
            if actual_type.is_empty() || !types.any(|types| types.contains(&actual_type)) {
                continue;
            }
            for (field, _) in section.entries().filter(|(_, value)| !value.is_null()) {
                let owner = union.variants.iter().find(|(_, fields)| fields.contains(&field.as_str()));
                if let Some((own_types, _)) = owner.filter(|(types, _)| !types.contains(&actual_type)) {
                    found.push(ForeignField { path: path.key(field), actual_type, own_types });
                }
            }
        }
    }
    found
}
