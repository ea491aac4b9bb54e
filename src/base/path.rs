//! The place of one field in a resource.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

/// The fields by which an item of a list is known.
pub const NAMING_FIELDS: [&str; 4] = ["id", "broker", "name", "alias"];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// The place of one field, shown as `spec.kafka.listeners[0].name`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldPath(pub Vec<Step>);

impl FieldPath {
    pub fn dotted(keys: &str) -> Self {
        let keys = keys.split('.').filter(|key| !key.is_empty());
        Self(keys.map(|key| Step::Key(key.to_owned())).collect())
    }

    pub fn annotation(name: &str) -> Self {
        Self::dotted("metadata.annotations").key(name)
    }

    pub fn key(&self, key: &str) -> Self {
        self.join(&Self(vec![Step::Key(key.to_owned())]))
    }

    pub fn index(&self, index: usize) -> Self {
        self.join(&Self(vec![Step::Index(index)]))
    }

    pub fn join(&self, rest: &Self) -> Self {
        Self([&self.0[..], &rest.0[..]].concat())
    }

    pub fn parent(&self) -> Self {
        Self(self.0[..self.0.len().saturating_sub(1)].to_vec())
    }

    pub fn starts_with(&self, prefix: &Self) -> bool {
        self.0.starts_with(&prefix.0)
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|step| match step {
            Step::Key(key) => Some(key.as_str()),
            Step::Index(_) => None,
        })
    }

    pub fn last_key(&self) -> &str {
        self.keys().next_back().unwrap_or_default()
    }

    /// The path as the operator writes it, and as it stays when list items move.
    pub fn without_indices(&self) -> String {
        self.keys().collect::<Vec<_>>().join(".")
    }

    /// The path with `[]` for every list item.
    pub fn pattern(&self) -> String {
        let mut pattern = String::new();
        for step in &self.0 {
            match step {
                Step::Key(key) if pattern.is_empty() => pattern.push_str(key),
                Step::Key(key) => pattern.extend([".", key]),
                Step::Index(_) => pattern.push_str("[]"),
            }
        }
        pattern
    }

    /// The path with each list item given by its name, or else by its content, so that it stays
    /// the same when the items move.
    pub fn by_names(&self, root: &Value) -> String {
        let mut value = root;
        let mut named = String::new();
        for step in &self.0 {
            named += &match step {
                Step::Key(key) => {
                    value = &value[key];
                    format!(".{key}")
                }
                Step::Index(index) => {
                    value = &value[index];
                    format!("[{}]", NAMING_FIELDS.iter().find_map(|key| value.get(key)).unwrap_or(value))
                }
            };
        }
        named
    }

    /// As a JSON pointer (RFC 6901).
    pub fn pointer(&self) -> String {
        let segment = |step: &Step| match step {
            Step::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            Step::Index(index) => format!("/{index}"),
        };
        self.0.iter().map(segment).collect()
    }

    pub fn find<'a>(&self, root: &'a Value) -> &'a Value {
        self.0.iter().fold(root, |value, step| match step {
            Step::Key(key) => &value[key],
            Step::Index(index) => &value[index],
        })
    }

    /// The merge patch that sets this path, which must not lead through a list.
    pub fn patch(&self, value: Value) -> Value {
        self.keys().rev().fold(value, |inner, key| json!({ key: inner }))
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if key.contains(['.', '[', ' ']) => write!(f, "[\"{key}\"]")?,
                Step::Key(key) if position == 0 => f.write_str(key)?,
                Step::Key(key) => write!(f, ".{key}")?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

impl Serialize for FieldPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
