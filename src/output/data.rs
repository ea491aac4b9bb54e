//! JSON and YAML.

use serde::Serialize;
use serde_json::Value;

use super::Format;
use super::terminal::is_unsafe;
use crate::base::secrets::masked;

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

pub fn indented_yaml(value: &Value, indent: &str) -> String {
    textwrap::indent(&yaml(&masked(value)), indent)
}
