//! The `{{...}}` in an ApplicationSet's template: values, and the few functions that are common.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::Value;

use crate::base::json::{Json, scalar_text};

/// Stands for what could not be worked out, and makes its field unknown.
pub const UNKNOWN: &str = "${UNKNOWN}";

static ACTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)\{\{-?(.*?)-?\}\}").expect("a valid pattern"));

/// The template with every text in it filled in, keys included.
pub fn filled_in(template: &Value, element: &Value) -> Value {
    match template {
        Value::String(text) => fill_text(text, element).into(),
        Value::Array(items) => items.iter().map(|item| filled_in(item, element)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (fill_text(key, element), filled_in(value, element))).collect()
        }
        plain => plain.clone(),
    }
}

fn fill_text(text: &str, element: &Value) -> String {
    let value_of = |action: &Captures| evaluate(action[1].trim(), element).unwrap_or(UNKNOWN.to_owned());
    ACTION.replace_all(text, value_of).into_owned()
}

fn evaluate(action: &str, element: &Value) -> Option<String> {
    let mut stages = action.split('|');
    let first = shlex::split(stages.next()?)?;
    let mut value = match first.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [name] => lookup(name, element).clone(),
        ["index", name, key] => match key.parse::<usize>() {
            Ok(index) => lookup(name, element)[index].clone(),
            Err(_) => lookup(name, element)[key].clone(),
        },
        [function, name] => call(&[function.to_owned()], lookup(name, element))?,
        _ => return None,
    };
    for stage in stages {
        value = call(&shlex::split(stage)?, &value)?;
    }
    Some(scalar_text(&value)?.into_owned())
}

/// Takes `.path.basename`, and also the older `path.basename`, `path` and `path[1]`.
fn lookup<'a>(name: &str, element: &'a Value) -> &'a Value {
    let name = name.trim_start_matches('.');
    if let Some(index) =
        name.strip_prefix("path[").and_then(|rest| rest.strip_suffix(']')?.parse::<usize>().ok())
    {
        return &element.at("path.segments")[index];
    }
    match element.get(name).unwrap_or(element.at(name)) {
        _ if name.is_empty() => element,
        path if name == "path" && path.is_object() => &path["path"],
        value => value,
    }
}

fn call(words: &[String], value: &Value) -> Option<Value> {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    if let ["default", default] = words[..] {
        return Some(if value.is_blank() { default.into() } else { value.clone() });
    }
    let text = scalar_text(value)?;
    let result = match words[..] {
        ["lower"] => text.to_lowercase(),
        ["upper"] => text.to_uppercase(),
        ["toString"] => text.into_owned(),
        ["quote"] => Value::from(text).to_string(),
        ["normalize"] => normalized(&text),
        ["replace", from, to] => text.replace(from, to),
        ["trimSuffix", suffix] => text.strip_suffix(suffix).unwrap_or(&text).to_owned(),
        ["trimPrefix", prefix] => text.strip_prefix(prefix).unwrap_or(&text).to_owned(),
        _ => return None,
    };
    Some(result.into())
}

/// As a name that Kubernetes takes.
pub fn normalized(text: &str) -> String {
    let is_odd = |letter: char| !letter.is_ascii_alphanumeric() && !"-.".contains(letter);
    text.to_lowercase().replace(is_odd, "-").trim_matches(['-', '.']).to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_action_gives_its_value_or_an_unknown() {
        let element =
            json!({"env": "Prod_1", "path": {"path": "apps/a", "basename": "a", "segments": ["apps", "a"]}});
        for (text, expected) in [
            ("{{env}} {{ .env | lower }} {{ normalize .env }}", "Prod_1 prod_1 prod-1"),
            ("{{path}} {{.path.path}} {{path.basename}}", "apps/a apps/a a"),
            ("{{path[0]}} {{ index .path.segments 1 }}", "apps a"),
            (r#"{{ .size | default "1Gi" }}"#, "1Gi"),
            ("{{ .size }}", UNKNOWN),
            ("{{ if .env }}", UNKNOWN),
        ] {
            assert_eq!(filled_in(&json!(text), &element), expected, "{text}");
        }
    }
}
