//! How a pool's template, JVM options and resources combine with its Kafka's.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Behaviour;
use super::behaviour::TemplateMerge;
use crate::base::json::Json;
use crate::base::path::FieldPath;

/// The sections that a pool can set. Every other section of the Kafka's template is cluster-wide.
pub const SECTIONS: [&str; 8] = [
    "podSet",
    "pod",
    "perPodService",
    "perPodRoute",
    "perPodIngress",
    "persistentVolumeClaim",
    "kafkaContainer",
    "initContainer",
];

/// Settings that combine like a section, but sit beside the template.
pub const BESIDE_TEMPLATE: [&str; 2] = ["jvmOptions", "resources"];

/// Whether a change to this part restarts the pods.
pub fn rolls_pods(part: &str) -> bool {
    ["pod", "kafkaContainer", "initContainer"].contains(&part) || BESIDE_TEMPLATE.contains(&part)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    #[serde(rename = "Kafka")]
    Kafka,
    Pool,
    /// The pool sets `{}`.
    Reset,
    Unset,
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kafka => "Kafka",
            Self::Pool => "pool",
            Self::Reset => "reset by {}",
            Self::Unset => "unset",
        })
    }
}

#[derive(Debug, Clone)]
pub struct Part<'a> {
    pub name: &'static str,
    pub provider: Provider,
    pub value: &'a Value,
    /// The Kafka's settings that do not reach the pool. Names only, since values can be secret.
    pub hidden: Vec<String>,
    /// Those to which the pool gives a value of its own, which is no accident.
    pub overridden: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Effective<'a> {
    pub sections: Vec<Part<'a>>,
    pub beside: Vec<Part<'a>>,
}

impl<'a> Effective<'a> {
    /// `kafka` is the Kafka's `spec.kafka`; `pool` is the pool's `spec`, or null without pools.
    pub fn of(kafka: &'a Value, pool: &'a Value, behaviour: Behaviour) -> Self {
        let inherits = behaviour.template_merge == TemplateMerge::PerSection || pool["template"].is_null();
        let section = |name| Part::new(name, &kafka["template"][name], &pool["template"][name], inherits);
        let beside = |name| {
            let inherits = name != "resources" || behaviour.pools_inherit_resources;
            Part::new(name, &kafka[name], &pool[name], inherits)
        };
        Self { sections: SECTIONS.map(section).into(), beside: BESIDE_TEMPLATE.map(beside).into() }
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part<'a>> {
        self.sections.iter().chain(&self.beside)
    }

    pub fn value_of(&self, name: &str) -> &'a Value {
        self.parts().find(|part| part.name == name).map_or(&Value::Null, |part| part.value)
    }

    pub fn template(&self) -> Value {
        let set = self.sections.iter().filter(|part| !part.value.is_null());
        set.map(|part| (part.name, part.value.clone())).collect()
    }

    /// The template and what sits beside it, shaped like a pool's spec, without empty sections.
    pub fn as_spec(&self) -> Value {
        let filled = |parts: &[Part]| -> Map<_, _> {
            let set = parts.iter().filter(|part| !part.value.is_blank());
            set.map(|part| (part.name.to_owned(), part.value.clone())).collect()
        };
        let mut spec = filled(&self.beside);
        spec.insert("template".to_owned(), filled(&self.sections).into());
        spec.into()
    }

    pub fn changes_to(&self, later: &Effective) -> Vec<PartChange> {
        let compare = |(old, new): (&Part, &Part)| {
            let from = settings(old.name, old.value);
            let to = settings(new.name, new.value);
            let only_in = |a: &Settings, b: &Settings| {
                a.keys().filter(|name| !b.contains_key(*name)).cloned().collect()
            };
            let differing =
                to.iter().filter(|(name, value)| from.get(*name).is_some_and(|old| old != *value));
            (from != to).then(|| PartChange {
                section: old.name,
                added: only_in(&to, &from),
                removed: only_in(&from, &to),
                changed: differing.map(|(name, _)| name.clone()).collect(),
                rolls_pods: rolls_pods(old.name),
            })
        };
        self.parts().zip(later.parts()).filter_map(compare).collect()
    }

    /// The patch of the pool that keeps this result where the rules would give `later`.
    pub fn patch_to_keep(&self, later: &Effective) -> Value {
        let mut patch = json!({"spec": {}});
        for change in self.changes_to(later) {
            let today = self.parts().find(|part| part.name == change.section).map(|part| part.value);
            let value = today.filter(|value| !value.is_null()).cloned().unwrap_or(json!({}));
            if BESIDE_TEMPLATE.contains(&change.section) {
                patch["spec"][change.section] = value;
            } else {
                patch["spec"]["template"][change.section] = value;
            }
        }
        patch
    }
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PartChange {
    pub section: &'static str,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub changed: Vec<String>,
    pub rolls_pods: bool,
}

impl<'a> Part<'a> {
    fn new(name: &'static str, kafka: &'a Value, pool: &'a Value, inherits: bool) -> Self {
        let (provider, value) = match pool {
            Value::Null if inherits && !kafka.is_null() => (Provider::Kafka, kafka),
            Value::Null => (Provider::Unset, pool),
            _ if pool.is_blank() => (Provider::Reset, pool),
            _ => (Provider::Pool, pool),
        };
        let effective = settings(name, value);
        let mut hidden = Vec::new();
        let mut overridden = Vec::new();
        for (setting, inherited) in settings(name, kafka) {
            let own = effective.get(&setting).map_or(&[][..], Vec::as_slice);
            if own.len() < inherited.len() {
                hidden.push(setting);
            } else if !inherited.iter().all(|value| own.contains(value)) {
                overridden.push(setting);
            }
        }
        Self { name, provider, value, hidden, overridden }
    }
}

/// Two list items can go by the same name, as tolerations of one key do.
type Settings<'a> = BTreeMap<String, Vec<&'a Value>>;

/// The single settings of a section. List items go by what identifies them, not by position.
fn settings<'a>(section: &str, value: &'a Value) -> Settings<'a> {
    fn walk<'a>(path: &FieldPath, value: &'a Value, found: &mut Settings<'a>) {
        let identity = |item: &'a Value| {
            ["mountPath", "name", "key", "topologyKey", "ip"].iter().find_map(|key| item[key].as_str())
        };
        match value {
            Value::Object(fields) => {
                for (key, inner) in fields {
                    walk(&path.key(key), inner, found);
                }
            }
            Value::Array(items) if items.iter().all(|item| identity(item).is_some()) => {
                for item in items {
                    found
                        .entry(format!("{path}[{}]", identity(item).unwrap_or_default()))
                        .or_default()
                        .push(item);
                }
            }
            Value::Null => {}
            _ => found.entry(path.to_string()).or_default().push(value),
        }
    }
    let mut found = Settings::new();
    walk(&FieldPath::dotted(section), value, &mut found);
    found
}

/// The sections of the Kafka's template that apply whatever the pools say.
pub fn cluster_wide(kafka: &Value) -> Value {
    let own = kafka["template"]
        .entries()
        .filter(|(name, _)| !SECTIONS.contains(&name.as_str()) && *name != "statefulset");
    own.map(|(name, section)| (name.clone(), section.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::Provider::*;
    use super::*;
    use crate::base::json::merged;
    use crate::model::Release;

    fn kafka() -> Value {
        json!({"resources": {"limits": {"cpu": 1}}, "template": {
            "pod": {"priorityClassName": "high"},
            "kafkaContainer": {"env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]},
        }})
    }

    #[test]
    fn a_section_comes_whole_from_one_side() {
        let own_env = json!({"kafkaContainer": {"env": [{"name": "A", "value": "9"}]}});
        let everything = "pod.priorityClassName, kafkaContainer.env[A], kafkaContainer.env[B]";
        for (minor, template, pod, container, hidden) in [
            (48, Value::Null, Kafka, Kafka, ""),
            (48, json!({}), Unset, Unset, everything),
            (48, own_env.clone(), Unset, Pool, "pod.priorityClassName, kafkaContainer.env[B]"),
            (49, json!({}), Kafka, Kafka, ""),
            (49, json!({"pod": null}), Kafka, Kafka, ""),
            (49, json!({"pod": {}}), Reset, Kafka, "pod.priorityClassName"),
            (49, own_env, Kafka, Pool, "kafkaContainer.env[B]"),
        ] {
            let kafka = kafka();
            let pool = json!({"template": template});
            let effective = Effective::of(&kafka, &pool, Behaviour::of(Release(0, minor)));
            assert_eq!(
                (effective.sections[1].provider, effective.sections[6].provider),
                (pod, container),
                "0.{minor} {pool}"
            );
            assert_eq!(
                crate::base::words::list(effective.sections.iter().flat_map(|part| &part.hidden)),
                hidden
            );
        }
    }

    #[test]
    fn the_suggested_patch_keeps_todays_result_across_an_upgrade() {
        let kafka = kafka();
        let pool = json!({"template": {"podSet": {"metadata": {"labels": {"a": "b"}}}}});
        let today = Effective::of(&kafka, &pool, Behaviour::of(Release(0, 48)));
        let later = Behaviour::of(Release(1, 0));
        let patch = today.patch_to_keep(&Effective::of(&kafka, &pool, later));
        assert_eq!(
            patch,
            json!({"spec": {"resources": kafka["resources"], "template": {"pod": {}, "kafkaContainer": {}}}})
        );
        assert!(today.changes_to(&Effective::of(&kafka, &merged(&pool, &patch["spec"]), later)).is_empty());
    }
}
