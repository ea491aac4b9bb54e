//! JSON and YAML, and the masking of secrets in YAML that is meant for people.

use serde::Serialize;
use serde_json::Value;

use super::Format;
use super::terminal::is_unsafe;
use crate::base::json::Json;

/// Outside strings these formats have no unsafe character but the newline. Inside, `\u` escapes
/// keep the value and protect the terminal.
fn escaped(text: String) -> String {
    let needs_escape = |character| character != '\n' && is_unsafe(character);
    if !text.contains(needs_escape) {
        return text;
    }
    text.chars()
        .map(|character| {
            if needs_escape(character) {
                format!("\\u{:04x}", character as u32)
            } else {
                character.to_string()
            }
        })
        .collect()
}

pub fn json(data: &impl Serialize) -> String {
    escaped(serde_json::to_string_pretty(data).unwrap_or_default() + "\n")
}

pub fn json_line(data: &impl Serialize) -> String {
    escaped(serde_json::to_string(data).unwrap_or_default() + "\n")
}

pub fn yaml(data: &impl Serialize) -> String {
    let mut options = serde_saphyr::SerializerOptions::default();
    options.prefer_block_scalars = false;
    let text = serde_saphyr::to_string_with_options(data, options).unwrap_or_default();
    // An escape is valid only in double quotes, and JSON is YAML that has them everywhere.
    if text.contains(|character| character != '\n' && is_unsafe(character)) { json(data) } else { text }
}

/// None when the format is not one of these two.
pub fn render(data: &impl Serialize, format: Format) -> Option<String> {
    match format {
        Format::Json => Some(json(data)),
        Format::Yaml => Some(yaml(data)),
        _ => None,
    }
}

/// A list under `items`, with each item's fields in their declared order.
pub fn render_items<T: Serialize>(items: &[T], format: Format) -> Option<String> {
    render(&std::collections::BTreeMap::from([("items", items)]), format)
}

fn sounds_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_a_reference = ["name", "path", "file", "uri", "url"].iter().any(|ending| name.ends_with(ending));
    !is_a_reference
        && ["password", "passwd", "secret", "token", "credential", "jaas", "_key", "apikey", ".key"]
            .iter()
            .any(|word| name.contains(word))
}

/// A copy without the values that look like credentials.
pub fn masked(value: &Value) -> Value {
    let mask_field = |(key, inner): (&String, &Value)| {
        let name = if key == "value" { value["name"].text() } else { key };
        let text = inner.text();
        let holds_one =
            text.to_lowercase().contains("password=") || (text.contains("://") && text.contains('@'));
        (
            key.clone(),
            if inner.is_string() && (sounds_secret(name) || holds_one) {
                "(masked)".into()
            } else {
                masked(inner)
            },
        )
    };
    match value {
        Value::Object(fields) => fields.iter().map(mask_field).collect(),
        Value::Array(items) => items.iter().map(masked).collect(),
        other => other.clone(),
    }
}

pub fn indented_yaml(value: &Value, indent: &str) -> String {
    textwrap::indent(&yaml(&masked(value)), indent)
}
