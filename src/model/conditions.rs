//! Status conditions, and what the operator's messages mean.

use std::sync::LazyLock;

use k8s_openapi::jiff::Timestamp;
use regex_lite::Regex;
use serde_json::Value;

use super::messages::condensed;
use super::rebalance::RebalanceState;
use super::{Kind, Resource};
use crate::base::json::Json;

#[derive(Debug, Clone, Copy)]
pub struct Condition<'a>(&'a Value);

impl Resource {
    pub fn conditions(&self) -> impl Iterator<Item = Condition<'_>> {
        self.at("status.conditions").items().iter().map(Condition)
    }

    pub fn has_condition(&self, kind: &str) -> bool {
        self.conditions().any(|condition| condition.is(kind))
    }

    pub fn is_ready(&self) -> bool {
        self.has_condition("Ready")
    }

    pub fn reports_pause(&self) -> bool {
        self.has_condition("ReconciliationPaused")
    }

    /// A KafkaRebalance's state, which is the type of its one condition that is no warning.
    pub fn rebalance_state(&self) -> RebalanceState {
        let mut states = RebalanceState::ALL.into_iter();
        states.find(|state| self.has_condition(&state.to_string())).unwrap_or(RebalanceState::New)
    }

    pub fn failure(&self) -> Option<Condition<'_>> {
        self.conditions().find(|condition| condition.is_failure())
    }
}

/// A field that the operator's own validation complains about.
#[derive(Debug, PartialEq, Eq)]
pub struct FieldWarning {
    /// The kind and name in the message, which may be a pool's when it is on a Kafka.
    pub subject: Option<(Kind, String)>,
    /// Without list indices. Empty when the message names none.
    pub paths: Vec<String>,
    pub replacement: Option<String>,
    pub removed_in: Option<String>,
}

macro_rules! captures {
    ($pattern:literal, $text:expr) => {{
        static PATTERN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("a valid literal pattern"));
        PATTERN.captures($text)
    }};
}

impl<'a> Condition<'a> {
    pub fn kind(self) -> &'a str {
        self.0["type"].text()
    }

    pub fn reason(self) -> &'a str {
        self.0["reason"].text()
    }

    pub fn message(self) -> &'a str {
        self.0["message"].text()
    }

    /// Also reads the `+0000` offsets of the oldest releases.
    pub fn time(self) -> Option<Timestamp> {
        self.0["lastTransitionTime"].text().parse().ok()
    }

    fn status_is(self, status: &str) -> bool {
        self.0["status"].text().eq_ignore_ascii_case(status)
    }

    pub fn is(self, kind: &str) -> bool {
        self.kind() == kind && self.status_is("true")
    }

    /// A new Kafka is NotReady too, but has not failed.
    pub fn is_creating(self) -> bool {
        self.is("NotReady") && self.reason() == "Creating"
    }

    pub fn is_failure(self) -> bool {
        let not_ready = self.is("NotReady") || (self.kind() == "Ready" && self.status_is("false"));
        (not_ready && !self.is_creating()) || self.is("Error")
    }

    /// The reason and the message, whichever are there.
    pub fn summary(self) -> String {
        match (self.reason(), condensed(self.message()).as_str()) {
            ("", "") => format!("{} with no reason given", self.kind()),
            ("", text) | (text, "") => text.to_owned(),
            (reason, message) => format!("{reason}: {message}"),
        }
    }

    /// The group whose storage was rejected: a pool's name, `kafka` or `zookeeper`.
    pub fn rejected_storage(self) -> Option<&'a str> {
        if !self.is("Warning") || !self.message().contains("changes which are not allowed") {
            return None;
        }
        let pool = captures!(r"KafkaNodePool (?:custom )?resource \S+/(\S+)", self.message())
            .and_then(|found| found.get(1));
        let unpooled = if self.reason() == "ZooKeeperStorage" { "zookeeper" } else { "kafka" };
        Some(pool.map_or(unpooled, |name| name.as_str()))
    }

    /// The group whose scale-down or loss of the broker role was reverted.
    pub fn held_back(self) -> Option<&'a str> {
        let found = captures!(
            r"^Reverting (?:scale-down|role change) of (Kafka|KafkaNodePool) (\S+)",
            self.message()
        )?;
        Some(if &found[1] == "Kafka" { "kafka" } else { found.get(2)?.as_str() })
    }

    /// A failure that the very next reconciliation gets past.
    pub fn is_passing(self) -> bool {
        let signs = [
            "code=409",
            "the object has been modified",
            "configuration specified for mode ADD_BROKERS",
            "Kafka cluster is not Ready",
            "CruiseControlRetriableConnectionException",
        ];
        signs.iter().any(|sign| self.message().contains(sign) || self.reason() == *sign)
    }

    /// The operator has given up on a pod that it could not restart safely.
    pub fn holds_a_roll(self) -> bool {
        self.is_failure() && self.message().contains("cannot be updated right now")
    }

    /// How the releases that cannot revert a scale-down refuse one.
    pub fn refuses_scale_down(self) -> bool {
        self.is_failure()
            && ["Cannot scale down brokers", "Cannot scale-down Kafka brokers"]
                .iter()
                .any(|words| self.message().contains(words))
    }

    pub fn field_warning(self) -> Option<FieldWarning> {
        let message = self.message();
        let first = |found: Option<regex_lite::Captures>| {
            found.map(|found| found[1].trim_start_matches('.').to_owned())
        };
        let paths = match self.reason() {
            "UnknownFields" => {
                let found = captures!(
                    r"at path (\S*) with (?:an unknown property|unknown properties): (.*)$",
                    message
                )?;
                let path = |name| format!("{}.{name}", &found[1]).trim_start_matches('.').to_owned();
                found[2].split(", ").map(path).collect()
            }
            "DeprecatedFields" | "DeprecatedObjects" => {
                Vec::from_iter(first(captures!(r"at path (\S+) has been deprecated", message)))
            }
            _ => return None,
        };
        let subject = captures!(r"^(?:In r|R)esource (\w+)\([^/]+/([^)]+)\)", message);
        let replacement = first(captures!(r"configured (?:at path|using) (\S+?)\.?(?: |$)", message))
            .or_else(|| first(captures!(r"replaced with (\w+)", message)).filter(|class| class != "void"));
        Some(FieldWarning {
            subject: subject.map(|found| (Kind::named(&found[1]), found[2].to_owned())),
            paths,
            replacement,
            removed_in: first(captures!(r"removed in API version (\w+)", message)),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_every_timestamp_spelling() {
        for time in [
            "2020-01-02T03:04:05Z",
            "2020-01-02T03:04:05.000000000Z",
            "2020-01-02T03:04:05+0000",
            "2020-01-02T04:04:05+0100",
        ] {
            let condition = json!({"lastTransitionTime": time});
            assert_eq!(Condition(&condition).time(), "2020-01-02T03:04:05Z".parse().ok(), "{time}");
        }
    }

    #[test]
    fn knows_each_shape_of_failure() {
        for (kind, status, reason, fails) in [
            ("NotReady", "True", "TimeoutException", true),
            ("NotReady", "True", "Creating", false),
            ("Ready", "False", "KafkaError", true),
            ("Error", "true", "", true),
            ("Ready", "True", "", false),
        ] {
            let condition = json!({"type": kind, "status": status, "reason": reason});
            assert_eq!(Condition(&condition).is_failure(), fails, "{condition}");
        }
    }

    #[test]
    fn extracts_paths_and_replacements() {
        for (reason, message, paths, replacement) in [
            (
                "UnknownFields",
                "Contains object at path spec.kafka with unknown properties: a, b",
                "spec.kafka.a, spec.kafka.b",
                None,
            ),
            (
                "UnknownFields",
                "Resource Kafka(n/c) contains object at path  with an unknown property: a",
                "a",
                None,
            ),
            (
                "DeprecatedFields",
                "x at path spec.a has been deprecated. It is configured at path spec.b.c.",
                "spec.a",
                Some("spec.b.c"),
            ),
            (
                "DeprecatedFields",
                "x at path spec.a has been deprecated, and is configured using .spec.b[*].c. More.",
                "spec.a",
                Some("spec.b[*].c"),
            ),
            (
                "DeprecatedObjects",
                "x at path spec.a has been deprecated. It is replaced with void.",
                "spec.a",
                None,
            ),
            ("DeprecatedObjects", "A listener type is deprecated.", "", None),
        ] {
            let condition = json!({"reason": reason, "message": message});
            let warning = Condition(&condition).field_warning().unwrap();
            assert_eq!(
                (warning.paths.join(", ").as_str(), warning.replacement.as_deref()),
                (paths, replacement),
                "{message}"
            );
        }
    }
}
