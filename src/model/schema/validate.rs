//! Checks a value as the API server's strict validation would.

use serde_json::{Map, Value};

use super::{Additional, CelRule, Schema};
use crate::base::json::{describe, merged};
use crate::base::path::{FieldPath, Step};
use crate::base::words;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fault {
    Unknown,
    Missing,
    /// Completes "the field ...". Never quotes free text, which can be a credential.
    Invalid(String),
}

#[derive(Debug, Clone)]
pub struct Violation {
    pub path: FieldPath,
    pub fault: Fault,
}

/// The path so far, borrowed, so that a valid document costs no allocation.
enum Trail<'a> {
    Root,
    Key(&'a Trail<'a>, &'a str),
    Index(&'a Trail<'a>, usize),
}

impl Trail<'_> {
    fn path(&self) -> FieldPath {
        let (parent, step) = match self {
            Self::Root => return FieldPath::default(),
            Self::Key(parent, key) => (parent, Step::Key((*key).to_owned())),
            Self::Index(parent, index) => (parent, Step::Index(*index)),
        };
        let mut path = parent.path();
        path.0.push(step);
        path
    }

    fn violation(&self, fault: Fault) -> Violation {
        Violation { path: self.path(), fault }
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn in_words(json_type: &str) -> &str {
    match json_type {
        "null" => "empty",
        "boolean" => "true or false",
        "integer" => "a whole number",
        "number" => "a number",
        "string" => "text",
        "array" => "a list",
        "object" => "a map",
        other => other,
    }
}

impl Schema {
    pub fn violations(&self, value: &Value) -> Vec<Violation> {
        let mut found = Vec::new();
        self.check(value, &Trail::Root, &mut found);
        found
    }

    fn check(&self, value: &Value, trail: &Trail, found: &mut Vec<Violation>) {
        if value.is_null() && self.nullable {
            return;
        }
        if let Some(problem) = self.type_problem(value).or_else(|| self.value_problem(value)) {
            return found.push(trail.violation(Fault::Invalid(problem)));
        }
        let before = found.len();
        match (value, &self.items) {
            (Value::Object(fields), _) => self.check_fields(fields, trail, found),
            (Value::Array(items), Some(schema)) => {
                for (index, item) in items.iter().enumerate() {
                    schema.check(item, &Trail::Index(trail, index), found);
                }
            }
            _ => {}
        }
        // The server evaluates rules only on values that are otherwise sound.
        if found[before..].iter().all(|violation| violation.fault == Fault::Unknown) {
            for rule in self.rules.iter().filter(|rule| rule.is_broken_by(value)) {
                let problem =
                    format!("breaks a rule of the CRD: {}", rule.message.as_ref().unwrap_or(&rule.rule));
                found.push(trail.violation(Fault::Invalid(problem)));
            }
        }
    }

    fn type_problem(&self, value: &Value) -> Option<String> {
        let actual = type_of(value);
        let expected = match self.json_type.as_deref() {
            _ if self.int_or_string && matches!(actual, "integer" | "string") => return None,
            _ if self.int_or_string => "a whole number or text",
            Some(expected) if expected != actual && (expected, actual) != ("number", "integer") => {
                in_words(expected)
            }
            _ => return None,
        };
        Some(format!("must be {expected}, but is {}", in_words(actual)))
    }

    fn value_problem(&self, value: &Value) -> Option<String> {
        if !self.choices.is_empty() && !self.choices.contains(value) {
            return Some(format!(
                "is {value}, which is not one of: {}",
                words::list(self.choices.iter().map(describe))
            ));
        }
        match value {
            Value::Number(number) => {
                let number = number.as_f64()?;
                let low = self
                    .minimum
                    .filter(|least| number < *least)
                    .map(|least| format!("is {number}, but must be at least {least}"));
                low.or(self
                    .maximum
                    .filter(|most| number > *most)
                    .map(|most| format!("is {number}, but must be at most {most}")))
            }
            Value::String(text) if self.format.is_some() => self.format?.problem(text),
            Value::String(text) => {
                let pattern = self.pattern.as_ref()?;
                let regex =
                    self.compiled_pattern.get_or_init(|| regex_lite::Regex::new(pattern).ok()).as_ref()?;
                (!regex.is_match(text)).then(|| format!("must match {pattern}"))
            }
            Value::Array(items) => {
                let least = self.min_items.filter(|least| items.len() < *least)?;
                Some(format!("must have at least {}", words::count(least, "item")))
            }
            _ => None,
        }
    }

    fn check_fields(&self, fields: &Map<String, Value>, trail: &Trail, found: &mut Vec<Violation>) {
        for (key, value) in fields {
            let trail = Trail::Key(trail, key);
            let schema = match (self.properties.get(key), self.additional_properties.as_ref()) {
                (Some(schema), _) => schema,
                (None, Some(Additional::Typed(schema))) => schema,
                (None, Some(Additional::Allowed(true))) => continue,
                _ if self.keeps_unknown => continue,
                _ => {
                    found.push(trail.violation(Fault::Unknown));
                    continue;
                }
            };
            // The server drops a null field before it validates.
            if !value.is_null() {
                schema.check(value, &trail, found);
            }
        }
        let is_set = |name: &String| fields.get(name).is_some_and(|value| !value.is_null());
        let missing = self.required.iter().filter(|name| !is_set(name));
        found.extend(missing.map(|name| Trail::Key(trail, name).violation(Fault::Missing)));

        // Strimzi uses `oneOf` only to choose between required fields.
        let chooses_a_field =
            !self.one_of.is_empty() && self.one_of.iter().all(|option| !option.required.is_empty());
        if chooses_a_field
            && self.one_of.iter().filter(|option| option.required.iter().all(is_set)).count() != 1
        {
            let names = words::list(self.one_of.iter().flat_map(|option| &option.required));
            found.push(trail.violation(Fault::Invalid(format!("must have exactly one of: {names}"))));
        }
    }
}

impl CelRule {
    /// A rule that needs Kubernetes' own CEL functions, or the old object, is left to the server.
    fn is_broken_by(&self, value: &Value) -> bool {
        let Some(program) = self.compiled.get_or_init(|| cel::Program::compile(&self.rule).ok()) else {
            return false;
        };
        // Merging into nothing drops the null fields, as the server does first.
        let mut context = cel::Context::default();
        context.add_variable("self", merged(&Value::Null, value)).is_ok()
            && matches!(
                program.execute(&context),
                Ok(cel::Value::Bool(false)) | Err(cel::ExecutionError::NoSuchKey(_))
            )
    }
}
