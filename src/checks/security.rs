//! Mistakes that leave a cluster open.

use serde_json::Value;

use crate::base::json::Json;
use crate::base::path::{FieldPath, Step};
use crate::base::words;
use crate::model::{Kind, Resource};

const AUTHORIZATION: &str = "authorization";
const AUTHENTICATION: &str = "authentication";

/// Maps whose keys are the user's own.
const FREE_FORM: [&str; 12] = [
    "config",
    "listenerConfig",
    "loggers",
    "labels",
    "annotations",
    "matchLabels",
    "selector",
    "saslExtensions",
    "-XX",
    "template",
    "status",
    "metadata",
];

/// Where a security section is valid. The first place is the one to suggest.
fn homes(kind: Kind, section: &str) -> &'static [&'static str] {
    match (kind, section) {
        (Kind::Kafka, AUTHORIZATION) => &["spec.kafka.authorization"],
        (Kind::Kafka, AUTHENTICATION) => &[
            "spec.kafka.listeners[].authentication",
            "spec.kafka.jmxOptions.authentication",
            "spec.zookeeper.jmxOptions.authentication",
            "spec.kafka.listeners.plain.authentication",
            "spec.kafka.listeners.tls.authentication",
            "spec.kafka.listeners.external.authentication",
        ],
        (Kind::User, AUTHORIZATION) => &["spec.authorization"],
        (Kind::User | Kind::Bridge | Kind::Connect | Kind::ConnectS2I, AUTHENTICATION) => {
            &["spec.authentication", "spec.jmxOptions.authentication"]
        }
        (Kind::MirrorMaker, AUTHENTICATION) => {
            &["spec.consumer.authentication", "spec.producer.authentication"]
        }
        (Kind::MirrorMaker2, AUTHENTICATION) => &[
            "spec.clusters[].authentication",
            "spec.target.authentication",
            "spec.mirrors[].source.authentication",
            "spec.jmxOptions.authentication",
        ],
        _ => &[],
    }
}

fn section_meant(key: &str) -> Option<&'static str> {
    key.starts_with(['a', 'A']).then(|| words::nearest(key, [AUTHORIZATION, AUTHENTICATION])).flatten()
}

/// Every key under `value` that is, or is a misspelling of, a security section.
fn sections_in(value: &Value, path: &mut FieldPath, found: &mut Vec<(FieldPath, &'static str)>) {
    let fields = value.entries().filter(|(key, _)| !FREE_FORM.contains(&key.as_str()));
    let children = fields
        .map(|(key, inner)| (Some(key), 0, inner))
        .chain(value.items().iter().enumerate().map(|(index, item)| (None, index, item)));
    for (key, index, inner) in children {
        let section = key.and_then(|key| section_meant(key));
        if section.is_some() || inner.is_object() || inner.is_array() {
            path.0.push(key.map_or(Step::Index(index), |key| Step::Key(key.clone())));
            found.extend(section.map(|section| (path.clone(), section)));
            sections_in(inner, path, found);
            path.0.pop();
        }
    }
}

/// Security sections in the wrong place, found with no schema.
pub fn misplaced(kind: Kind, body: &Value) -> Vec<FieldPath> {
    let mut found = Vec::new();
    if !matches!(kind, Kind::Unfamiliar(_) | Kind::PodSet) {
        sections_in(body, &mut FieldPath::default(), &mut found);
    }
    let astray =
        found.into_iter().filter(|(path, section)| !homes(kind, section).contains(&path.pattern().as_str()));
    astray.map(|(path, _)| path).collect()
}

/// The listener that a path leads through.
pub fn listener_of(path: &FieldPath) -> Option<FieldPath> {
    Some(FieldPath(path.0.get(..4)?.to_vec())).filter(|start| start.pattern() == "spec.kafka.listeners[]")
}

pub fn home_of(kind: Kind, path: &FieldPath) -> Option<String> {
    if path.keys().any(|key| key == "jmxOptions") {
        return None;
    }
    let section = section_meant(path.last_key())?;
    let home = match listener_of(path) {
        Some(listener) if section == AUTHENTICATION => listener.key(section).to_string(),
        _ if kind == Kind::NodePool => format!("{} of the Kafka", homes(Kind::Kafka, section)[0]),
        None if kind == Kind::MirrorMaker2 => return None,
        _ => homes(kind, section).first()?.to_string(),
    };
    Some(home)
}

/// Says that security is off, if losing the field at `path` has that result.
pub fn exposure(resource: &Resource, path: &FieldPath, lost: &Value) -> Option<String> {
    if resource.id.kind != Kind::Kafka || lost.is_null() {
        return None;
    }
    let mut sections = Vec::from_iter(section_meant(path.last_key()).map(|section| (path.clone(), section)));
    sections_in(lost, &mut path.clone(), &mut sections);
    let loses = |wanted| {
        sections.iter().any(|(path, section)| {
            *section == wanted
                && !path
                    .keys()
                    .any(|key| key.starts_with("jmx") || key == "zookeeper" && wanted == AUTHENTICATION)
        })
    };
    if loses(AUTHORIZATION) && resource.at("spec.kafka.authorization").is_null() {
        return Some("Security is off: the cluster has no authorization, so no ACL is enforced.".to_owned());
    }
    let meant = listener_of(path);
    let listeners = resource.body.select("spec.kafka.listeners[]").into_iter();
    let open = listeners.filter(|(own, listener)| {
        listener[AUTHENTICATION].is_null() && meant.as_ref().is_none_or(|meant| meant == own)
    });
    let open = words::list(open.map(|(_, listener)| listener["name"].text()));
    (loses(AUTHENTICATION) && !open.is_empty())
        .then(|| format!("Security is off: there is no authentication on listener {open}."))
}
