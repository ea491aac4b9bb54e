//! How a user connects and what it may do, and who may use a topic.

use std::collections::BTreeMap;

use serde::Serialize;

use super::overview::listeners;
use crate::base::json::{Json, scalar_text};
use crate::base::secrets::masked;
use crate::base::words::list;
use crate::catalog::references::authority_secret;
use crate::model::acl::Acl;
use crate::model::partitions::Partition;
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, Resource};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UserAccess {
    pub principal: String,
    pub authentication: Option<String>,
    pub listeners: Vec<UsableListener>,
    /// Names only.
    pub credentials: Option<SecretKeys>,
    pub authorizer: Authorizer,
    pub super_user: bool,
    pub acls: Vec<Acl>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UsableListener {
    pub name: String,
    pub bootstrap_servers: Option<String>,
    pub security_protocol: &'static str,
    /// What a client must trust.
    pub trust: Option<SecretKeys>,
}

#[derive(Debug, Serialize)]
pub struct SecretKeys {
    pub secret: String,
    pub keys: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Authorizer {
    /// Any client may do anything.
    None,
    /// Kafka's own ACLs.
    Simple,
    /// One whose rules cannot be seen here, or a Kafka that could not be read.
    Unknown,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TopicAccess {
    pub name: String,
    /// Partitions, replicas and config, as the spec has them.
    pub settings: BTreeMap<String, String>,
    pub authorizer: Authorizer,
    /// None when the users could not be listed.
    pub users: Option<Vec<Grant>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitions: Option<Vec<Partition>>,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Grant {
    pub user: String,
    pub read: bool,
    pub write: bool,
    pub because: String,
}

impl Authorizer {
    fn of(kafka: Option<&Resource>) -> Self {
        match kafka.map(|kafka| kafka.at("spec.kafka.authorization.type").text()) {
            Some("") => Self::None,
            Some("simple") => Self::Simple,
            _ => Self::Unknown,
        }
    }
}

fn principal_of(user: &Resource) -> String {
    let has_certificate = user.at("spec.authentication.type").text().starts_with("tls");
    if has_certificate { format!("CN={}", user.id.name) } else { user.id.name.clone() }
}

fn super_users(kafka: Option<&Resource>) -> Vec<&str> {
    kafka
        .into_iter()
        .flat_map(|kafka| kafka.at("spec.kafka.authorization.superUsers").items())
        .map(Json::text)
        .collect()
}

impl Grant {
    /// A denial outranks every grant. One for a single host leaves the others their access.
    fn of(user: &Resource, topic: &str) -> Option<Self> {
        let mut acls = Acl::all_of(user);
        acls.retain(|acl| acl.covers(topic) && (acl.has("Read") || acl.has("Write")));
        let may = |operation: &str| {
            let rules = |verdict: &'static str| {
                acls.iter().filter(move |acl| acl.verdict == verdict && acl.has(operation))
            };
            rules("allow")
                .any(|grant| !rules("deny").any(|denial| denial.host == "*" || denial.host == grant.host))
        };
        let because = list(acls.iter().map(|acl| format!("{} {}", acl.verdict, acl.pattern())));
        (!acls.is_empty()).then(|| Self {
            user: user.id.name.clone(),
            read: may("Read"),
            write: may("Write"),
            because,
        })
    }
}

impl UserAccess {
    pub fn of(user: &Resource, secret: &str, snapshot: &Snapshot) -> Self {
        let kafka = user.kafka_id().and_then(|id| snapshot.resources.get(&id));
        let kind = user.at("spec.authentication.type").text();
        let keys: &[&str] = match kind {
            "tls" => &["user.crt", "user.key", "user.p12", "user.password"],
            "scram-sha-512" => &["password", "sasl.jaas.config"],
            _ => &[],
        };
        let principal = principal_of(user);
        let secret = user.at("status.secret").as_str().unwrap_or(secret).to_owned();
        Self {
            authentication: Some(kind.to_owned()).filter(|kind| !kind.is_empty()),
            listeners: kafka
                .map(|kafka| usable_listeners(kafka, kind.trim_end_matches("-external")))
                .unwrap_or_default(),
            credentials: (!keys.is_empty())
                .then(|| SecretKeys { secret, keys: keys.iter().map(ToString::to_string).collect() }),
            authorizer: Authorizer::of(kafka),
            super_user: super_users(kafka).contains(&principal.as_str()),
            acls: Acl::all_of(user),
            principal,
        }
    }
}

fn usable_listeners(kafka: &Resource, authentication: &str) -> Vec<UsableListener> {
    let mut usable = Vec::new();
    for (spec, listener) in kafka.at("spec.kafka.listeners").items().iter().zip(listeners(kafka)) {
        let theirs = spec.at("authentication.type").text();
        // A user with no authentication of Strimzi's is known to OAuth, or to a custom handler.
        if theirs.is_empty()
            || !(theirs == authentication
                || (authentication.is_empty() && ["oauth", "custom"].contains(&theirs)))
        {
            continue;
        }
        let own = spec.at("configuration.brokerCertChainAndKey");
        let trust = match own["secretName"].as_str() {
            Some(secret) => {
                SecretKeys { secret: secret.to_owned(), keys: vec![own["certificate"].text().to_owned()] }
            }
            None => SecretKeys {
                secret: authority_secret(&kafka.id, "cluster-ca").name,
                keys: vec!["ca.crt".to_owned()],
            },
        };
        let has_tls = spec["tls"] == true;
        usable.push(UsableListener {
            name: listener.name,
            bootstrap_servers: listener.bootstrap_servers,
            security_protocol: if theirs == "tls" {
                "SSL"
            } else if has_tls {
                "SASL_SSL"
            } else {
                "SASL_PLAINTEXT"
            },
            trust: has_tls.then_some(trust),
        });
    }
    usable
}

impl TopicAccess {
    pub fn of(topic: &Resource, Snapshot { resources, facts }: &Snapshot) -> Self {
        let name = topic.topic_name();
        let kafka_id = topic.kafka_id();
        let kafka = kafka_id.as_ref().and_then(|id| resources.get(id));
        let config = masked(topic.at("spec.config"));
        let counts = ["partitions", "replicas"].map(|key| (key, &topic.body["spec"][key]));
        let settings = counts.into_iter().chain(config.entries().map(|(key, value)| (key.as_str(), value)));

        let super_users = super_users(kafka);
        let all_powerful = |name: &&str| Grant {
            user: (*name).to_owned(),
            read: true,
            write: true,
            because: "super user".to_owned(),
        };
        let mut users: Vec<_> = super_users.iter().map(all_powerful).collect();
        for user in kafka_id.iter().flat_map(|id| resources.members(id, Kind::User)) {
            if !super_users.contains(&principal_of(user).as_str()) {
                users.extend(Grant::of(user, name));
            }
        }
        let state = kafka_id.and_then(|id| facts.state_of(&id));
        let partitions = state.and_then(|state| {
            let own = state.partitions_where(|partition| *partition.topic == *name);
            // An empty list says that Kafka has no such topic.
            (state.knows(name) || !own.is_empty()).then(|| own.into_iter().cloned().collect())
        });
        Self {
            name: name.to_owned(),
            settings: settings
                .filter_map(|(key, value)| Some((key.to_owned(), scalar_text(value)?.into_owned())))
                .collect(),
            authorizer: Authorizer::of(kafka),
            users: facts.why_unlisted(&[Kind::User]).is_none().then_some(users),
            partitions,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn prefixes_wildcards_and_denials_count() {
        let acl = |verdict: &str, name: &str, pattern: &str, operation: &str| {
            let resource = json!({"type": "topic", "name": name, "patternType": pattern});
            json!({"type": verdict, "resource": resource, "operations": [operation]})
        };
        for (acls, expected) in [
            (json!([acl("allow", "orders", "literal", "Read")]), Some((true, false))),
            (json!([acl("allow", "ord", "prefix", "All")]), Some((true, true))),
            (json!([acl("allow", "ord", "literal", "All")]), None),
            (json!([acl("allow", "*", "prefix", "All")]), None),
            (
                json!([acl("allow", "*", "literal", "All"), acl("deny", "o", "prefix", "Write")]),
                Some((true, false)),
            ),
        ] {
            let user = Resource::new(json!({"spec": {"authorization": {"acls": acls}}}));
            assert_eq!(Grant::of(&user, "orders").map(|grant| (grant.read, grant.write)), expected, "{acls}");
        }
    }
}
