//! Reading untyped JSON, and merge patches between documents.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::path::FieldPath;

/// Reading where a missing or mistyped field counts as empty.
pub trait Json {
    fn at(&self, dotted: &str) -> &Value;
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// A whole number, also when it is quoted, as Kafka settings often are.
    fn number(&self) -> Option<i64>;
    /// Null, or a string, list or map with nothing in it.
    fn is_blank(&self) -> bool;
    /// Every value that is set at a pattern such as `spec.kafka.listeners[].authentication`.
    fn select(&self, pattern: &str) -> Vec<(FieldPath, &Value)>;
    /// The values at any depth that pass the test.
    fn paths_where(&self, test: &impl Fn(&Value) -> bool) -> Vec<FieldPath>;
}

impl Json for Value {
    fn paths_where(&self, test: &impl Fn(&Value) -> bool) -> Vec<FieldPath> {
        let start = FieldPath::default();
        let mut found = Vec::from_iter(test(self).then(FieldPath::default));
        for (key, inner) in self.entries() {
            found.extend(inner.paths_where(test).iter().map(|rest| start.key(key).join(rest)));
        }
        for (index, item) in self.items().iter().enumerate() {
            found.extend(item.paths_where(test).iter().map(|rest| start.index(index).join(rest)));
        }
        found
    }

    fn at(&self, dotted: &str) -> &Value {
        // For keys this short, a plain scan is faster than the search for one character.
        dotted.split(['.']).fold(self, |value, key| &value[key])
    }

    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn number(&self) -> Option<i64> {
        self.as_i64().or_else(|| self.text().trim().parse().ok())
    }

    fn is_blank(&self) -> bool {
        match self {
            Value::Null => true,
            Value::String(text) => text.is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(map) => map.is_empty(),
            Value::Bool(_) | Value::Number(_) => false,
        }
    }

    fn select(&self, pattern: &str) -> Vec<(FieldPath, &Value)> {
        let (through, rest) =
            pattern.split_once(['[']).map_or((pattern, None), |(a, b)| (a, b.strip_prefix(']')));
        let through = through.trim_start_matches('.');
        let value = if through.is_empty() { self } else { self.at(through) };
        if value.is_null() {
            return Vec::new();
        }
        let path = FieldPath::dotted(through);
        let Some(rest) = rest else {
            return vec![(path, value)];
        };
        let mut found = Vec::new();
        for (index, item) in value.items().iter().enumerate() {
            let inside = item.select(rest).into_iter();
            found.extend(inside.map(|(tail, value)| (path.index(index).join(&tail), value)));
        }
        found
    }
}

pub fn merged(document: &Value, patch: &Value) -> Value {
    let mut result = document.clone();
    json_patch::merge(&mut result, patch);
    result
}

/// The smallest merge patch (RFC 7386) that turns `from` into `to`.
pub fn merge_patch(from: &Value, to: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (from, to) else {
        return to.clone();
    };
    let removed = old.keys().filter(|key| !new.contains_key(*key));
    let mut patch: Map<_, _> = removed.map(|key| (key.clone(), Value::Null)).collect();
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        patch.insert(key.clone(), merge_patch(&from[key], value));
    }
    Value::Object(patch)
}

/// A value inside a sentence.
pub fn describe(value: &Value) -> String {
    match value {
        Value::Null => "unset".to_owned(),
        Value::String(text) if !text.is_empty() => text.clone(),
        other => other.to_string(),
    }
}

/// A plain value as Java's properties have it. None for a list, a map or null.
pub fn scalar_text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string().into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn selects_through_lists() {
        let body = json!({"a": [{"b": [1, 2]}, {}, {"b": [3]}]});
        let paths: Vec<_> = body.select("a[].b[]").iter().map(|(path, _)| path.to_string()).collect();
        assert_eq!(paths, ["a[0].b[0]", "a[0].b[1]", "a[2].b[0]"]);
    }

    #[test]
    fn a_merge_patch_holds_only_what_changed() {
        let from = json!({"keep": 1, "drop": 2, "map": {"a": 1, "b": [1]}});
        let to = json!({"keep": 1, "map": {"a": 1, "b": [2]}, "new": {}});
        let patch = merge_patch(&from, &to);
        assert_eq!(patch, json!({"drop": null, "map": {"b": [2]}, "new": {}}));
        assert_eq!(merged(&from, &patch), to);
    }
}
