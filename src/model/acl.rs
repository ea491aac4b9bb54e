//! The ACLs of a KafkaUser, with their defaults filled in.

use serde::Serialize;
use serde_json::Value;

use super::Resource;
use crate::base::json::Json;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Acl {
    #[serde(rename = "type")]
    pub verdict: String,
    pub operations: Vec<String>,
    pub resource_type: String,
    pub name: String,
    pub prefix: bool,
    pub host: String,
}

impl Acl {
    pub fn read(rule: &Value) -> Self {
        Self {
            verdict: rule["type"].as_str().unwrap_or("allow").to_owned(),
            operations: rule["operations"]
                .items()
                .iter()
                .chain([&rule["operation"]])
                .filter_map(Value::as_str)
                .map(str::to_owned)
                .collect(),
            resource_type: rule.at("resource.type").text().to_owned(),
            name: rule.at("resource.name").text().to_owned(),
            prefix: rule.at("resource.patternType") == "prefix",
            host: rule["host"].as_str().unwrap_or("*").to_owned(),
        }
    }

    pub fn all_of(user: &Resource) -> Vec<Self> {
        user.at("spec.authorization.acls").items().iter().map(Self::read).collect()
    }

    pub fn covers(&self, topic: &str) -> bool {
        self.resource_type == "topic" && self.matches(topic)
    }

    /// A star is a wildcard only as a whole, literal name.
    pub fn is_wildcard(&self) -> bool {
        !self.prefix && self.name == "*"
    }

    fn matches(&self, name: &str) -> bool {
        self.is_wildcard() || if self.prefix { name.starts_with(&self.name) } else { self.name == name }
    }

    /// Whether this allows `operation` on everything that `other` names.
    pub fn allows_on(&self, other: &Self, operation: &str) -> bool {
        let is_narrower = (other.is_wildcard() && !self.is_wildcard())
            || (other.prefix && !self.prefix && !self.is_wildcard());
        self.verdict == "allow"
            && self.resource_type == other.resource_type
            && self.matches(&other.name)
            && !is_narrower
            && self.has(operation)
    }

    /// Such as `topic orders*`.
    pub fn target(&self) -> String {
        format!("{} {}", self.resource_type, self.pattern()).trim_end().to_owned()
    }

    pub fn has(&self, operation: &str) -> bool {
        self.operations.iter().any(|own| own == operation || own == "All")
    }

    /// Such as `orders*`, or `orders from 10.0.0.1`.
    pub fn pattern(&self) -> String {
        let host = if self.host == "*" { String::new() } else { format!(" from {}", self.host) };
        format!("{}{}{host}", self.name, if self.prefix { "*" } else { "" })
    }
}
