//! How a user connects and what it may do, and who may use a topic.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::client_setup::{ClientSetup, Route};
use super::overview::listeners;
use crate::base::json::{Json, scalar_text};
use crate::base::secrets::masked;
use crate::base::words::list;
use crate::catalog::references::authority_secret;
use crate::model::acl::Acl;
use crate::model::kind::SECRET;
use crate::model::partitions::Partition;
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, Resource, ResourceId, Resources};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UserAccess {
    pub principal: String,
    pub authentication: Option<String>,
    pub listeners: Vec<UsableListener>,
    /// Names only.
    pub credentials: Option<SecretKeys>,
    /// The User Operator has made its Secret.
    #[serde(skip)]
    pub has_credentials: bool,
    pub authorizer: Authorizer,
    pub super_user: bool,
    /// Whatever has no ACL at all is open to everyone.
    pub open_without_acl: bool,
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
    pub client: Option<ClientSetup>,
}

#[derive(Debug, Serialize)]
pub struct SecretKeys {
    pub secret: String,
    pub namespace: String,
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
    /// No KafkaUser has an ACL for it, and the Kafka lets everyone use what has none.
    pub open_to_everyone: bool,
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

/// Where a Kafka's Topic Operator or User Operator looks for resources of this kind.
pub fn watched_namespace(kafka: &Resource, kind: Kind) -> &str {
    let operator = if kind == Kind::Topic { "topicOperator" } else { "userOperator" };
    kafka.at("spec.entityOperator")[operator]["watchedNamespace"].as_str().unwrap_or(&kafka.id.namespace)
}

/// The Kafka of a topic or a user, which may watch it from another namespace.
pub fn kafka_of<'a>(member: &Resource, resources: &'a Resources) -> Option<&'a Resource> {
    let id = member.kafka_id()?;
    let watches_it = |kafka: &&Resource| {
        kafka.id.name == id.name && watched_namespace(kafka, member.id.kind) == id.namespace
    };
    resources.of_kind(Kind::Kafka).find(watches_it).or(resources.get(&id))
}

/// The Kafka's name, in the namespace that holds the users of a topic's Kafka.
pub fn users_of(topic: &Resource, resources: &Resources) -> Option<ResourceId> {
    match kafka_of(topic, resources) {
        Some(kafka) => {
            Some(ResourceId::new(Kind::Kafka, watched_namespace(kafka, Kind::User), &kafka.id.name))
        }
        None => topic.kafka_id(),
    }
}

/// The Secret and the key of what a listener's clients must trust. None without TLS.
pub fn trusted_by_clients(kafka: &Resource, listener: &Value) -> Option<(ResourceId, String)> {
    if listener["tls"] != true {
        return None;
    }
    let own = listener.at("configuration.brokerCertChainAndKey");
    Some(match own["secretName"].as_str() {
        Some(secret) => (kafka.id.sibling(SECRET, secret), own["certificate"].text().to_owned()),
        None => (authority_secret(&kafka.id, "cluster-ca"), "ca.crt".to_owned()),
    })
}

fn is_open_without_acl(kafka: Option<&Resource>) -> bool {
    let setting =
        kafka.and_then(|kafka| scalar_text(&kafka.at("spec.kafka.config")["allow.everyone.if.no.acl.found"]));
    Authorizer::of(kafka) == Authorizer::Simple
        && setting.is_some_and(|value| value.eq_ignore_ascii_case("true"))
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
    pub fn of(user: &Resource, secret: &str, snapshot: &Snapshot, flags: &str) -> Self {
        let kafka = kafka_of(user, &snapshot.resources);
        let kind = user.at("spec.authentication.type").text();
        let keys: &[&str] = match kind {
            "tls" => &["user.crt", "user.key", "user.p12", "user.password"],
            "scram-sha-512" => &["password", "sasl.jaas.config"],
            _ => &[],
        };
        let principal = principal_of(user);
        let secret = user.at("status.secret").as_str().unwrap_or(secret).to_owned();
        let credentials = (!keys.is_empty()).then(|| SecretKeys {
            secret,
            namespace: user.id.namespace.clone(),
            keys: keys.iter().map(ToString::to_string).collect(),
        });
        let mut listeners = kafka
            .map(|kafka| usable_listeners(kafka, kind.trim_end_matches("-external")))
            .unwrap_or_default();
        for listener in &mut listeners {
            let Some(address) = &listener.bootstrap_servers else { continue };
            listener.client = ClientSetup::of(&Route {
                address,
                protocol: listener.security_protocol,
                trust: listener.trust.as_ref(),
                authentication: kind,
                credentials: credentials.as_ref(),
                flags,
            });
        }
        Self {
            authentication: Some(kind.to_owned()).filter(|kind| !kind.is_empty()),
            listeners,
            credentials,
            has_credentials: user.is_ready() || user.at("status.secret").is_string(),
            open_without_acl: is_open_without_acl(kafka),
            authorizer: Authorizer::of(kafka),
            super_user: super_users(kafka).contains(&principal.as_str()),
            acls: Acl::all_of(user),
            principal,
        }
    }
}

fn takes(listener: &Value, authentication: &str) -> bool {
    let settings = listener.at("authentication.listenerConfig");
    match (listener.at("authentication.type").text(), authentication) {
        ("", _) => false,
        // A user with no authentication of Strimzi's is known to OAuth, or to a custom handler.
        ("oauth" | "custom", "") => true,
        ("custom", "tls") => ["required", "requested"].contains(&settings["ssl.client.auth"].text()),
        ("custom", "scram-sha-512") => settings["sasl.enabled.mechanisms"].text().contains("SCRAM-SHA-512"),
        (theirs, ours) => theirs == ours,
    }
}

fn security_protocol(listener: &Value) -> &'static str {
    let has_sasl = match listener.at("authentication.type").text() {
        "tls" => false,
        "custom" => listener.at("authentication.sasl") == true,
        _ => true,
    };
    match (has_sasl, listener["tls"] == true) {
        (true, true) => "SASL_SSL",
        (true, false) => "SASL_PLAINTEXT",
        (false, true) => "SSL",
        (false, false) => "PLAINTEXT",
    }
}

fn usable_listeners(kafka: &Resource, authentication: &str) -> Vec<UsableListener> {
    let mut usable = Vec::new();
    for (spec, listener) in kafka.at("spec.kafka.listeners").items().iter().zip(listeners(kafka)) {
        if !takes(spec, authentication) {
            continue;
        }
        let trust = trusted_by_clients(kafka, spec).map(|(secret, key)| SecretKeys {
            secret: secret.name,
            namespace: secret.namespace,
            keys: vec![key],
        });
        usable.push(UsableListener {
            name: listener.name,
            bootstrap_servers: listener.bootstrap_servers,
            security_protocol: security_protocol(spec),
            trust,
            client: None,
        });
    }
    usable
}

impl TopicAccess {
    pub fn of(topic: &Resource, Snapshot { resources, facts }: &Snapshot) -> Self {
        let name = topic.topic_name();
        let kafka_id = topic.kafka_id();
        let kafka = kafka_of(topic, resources);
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
        let mut has_acl = false;
        for user in users_of(topic, resources).iter().flat_map(|id| resources.members(id, Kind::User)) {
            has_acl |= Acl::all_of(user).iter().any(|acl| acl.covers(name));
            if !super_users.contains(&principal_of(user).as_str()) {
                users.extend(Grant::of(user, name));
            }
        }
        let are_users_known = facts.why_unlisted(&[Kind::User]).is_none();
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
            open_to_everyone: are_users_known && !has_acl && is_open_without_acl(kafka),
            users: are_users_known.then_some(users),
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
