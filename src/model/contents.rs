//! What a Secret or a ConfigMap holds. It has no way to be printed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::kind::SECRET;
use super::resource::{Resource, ResourceId};
use crate::base::json::Json;

#[derive(Clone, Default, PartialEq)]
pub struct Contents {
    data: BTreeMap<String, Vec<u8>>,
    /// Whether the User Operator made it, for the user of the same name.
    pub is_a_users: bool,
    /// Strimzi's own only, since another tool's can repeat the data.
    annotations: BTreeMap<String, String>,
    pub written_at: Option<Timestamp>,
    /// For a cert-manager Certificate whose key will not be PKCS #8: the Secret that gets the key.
    pub traditional_key_for: Option<ResourceId>,
}

impl Contents {
    pub fn of(object: &Resource) -> Self {
        let [encoded, plain] =
            if object.id.kind.name() == "Secret" { ["data", "stringData"] } else { ["binaryData", "data"] };
        let decoded =
            |value: &Value| BASE64_STANDARD.decode(value.text().trim()).unwrap_or(value.text().into());
        let encoded = object.body[encoded].entries().map(|(key, value)| (key.clone(), decoded(value)));
        let plain = object.body[plain].entries().map(|(key, value)| (key.clone(), value.text().into()));
        let has_user_as_owner =
            object.at("metadata.ownerReferences").items().iter().any(|owner| owner["kind"] == "KafkaUser");
        let mut annotations = BTreeMap::new();
        for (name, value) in object.at("metadata.annotations").entries() {
            if name.starts_with("strimzi.io/") {
                annotations.insert(name.clone(), value.text().to_owned());
            }
        }
        Self {
            annotations,
            written_at: object.written_at("/f:data"),
            data: encoded.chain(plain).collect(),
            is_a_users: has_user_as_owner || object.label("strimzi.io/kind") == Some("KafkaUser"),
            traditional_key_for: None,
        }
    }

    /// What a cert-manager Certificate tells of the Secret that it will fill.
    pub fn of_certificate(certificate: &Resource) -> Self {
        let key = certificate.at("spec.privateKey");
        // PKCS #1 is the default. An Ed25519 key has no such form, and is always written as PKCS #8.
        let is_traditional = ["", "PKCS1"].contains(&key["encoding"].text()) && key["algorithm"] != "Ed25519";
        let secret = certificate.id.sibling(SECRET, certificate.at("spec.secretName").text());
        Self { traditional_key_for: is_traditional.then_some(secret), ..Self::default() }
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations.get(name).map(String::as_str)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.data.keys().map(String::as_str)
    }

    pub fn text(&self, key: &str) -> Option<Cow<'_, str>> {
        self.data.get(key).map(|bytes| String::from_utf8_lossy(bytes))
    }
}

impl fmt::Debug for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.keys()).finish()
    }
}
