//! Telling an unrendered template from a manifest.

use std::fmt;

use serde_json::Value;

use super::input::Unreadable;
use crate::base::failure::{Failure, Result};
use crate::base::json::Json;
use crate::base::path::{FieldPath, Step};
use crate::model::Resource;
use crate::model::resource::CLUSTER_LABEL;

/// No real value of these holds a brace. Elsewhere one may be meant, for a config provider or Vault.
const PLAIN_FIELDS: [&str; 8] =
    ["name", "namespace", CLUSTER_LABEL, "replicas", "partitions", "size", "class", "version"];

pub fn unrendered(place: impl fmt::Display) -> Unreadable {
    let failure = Failure::new(format!("{place}: this is an unrendered template, not a manifest"))
        .hint("Render it first, for example: helm template . | kubectl strimzi warnings -f -");
    Unreadable { failure, is_template: true }
}

/// The template's line that made the parser give up: one close by, or a directive anywhere.
pub fn template_line(text: &str, failed_at: u32) -> Option<u32> {
    let is_to_blame = |(line, number): &(&str, u32)| {
        let line = line.trim_start();
        let is_near = (failed_at.saturating_sub(2)..=failed_at).contains(number) && !line.starts_with('#');
        ["{{", "{%"]
            .iter()
            .any(|opening| if is_near { line.contains(opening) } else { line.starts_with(opening) })
    };
    text.lines().zip(1..).find(is_to_blame).map(|(_, number)| number)
}

/// The path to a placeholder that is valid YAML, innermost step first.
fn find(opening: &str, field: &str, value: &Value) -> Option<Vec<Step>> {
    let text = value.text();
    let is_helm =
        text.contains("{{") && [".Values", ".Release", ".Chart"].iter().any(|object| text.contains(object));
    if is_helm || (text.contains(opening) && !text.contains(':') && PLAIN_FIELDS.contains(&field)) {
        return Some(Vec::new());
    }
    let mut fields =
        value.entries().filter(|(key, _)| !["config", "annotations", "status"].contains(&key.as_str()));
    let in_map = fields.find_map(|(key, inner)| Some((find(opening, key, inner)?, Step::Key(key.clone()))));
    let in_list = || {
        value
            .items()
            .iter()
            .enumerate()
            .find_map(|(index, item)| Some((find(opening, field, item)?, Step::Index(index))))
    };
    in_map.or_else(in_list).map(|(inner, step)| [inner, vec![step]].concat())
}

/// `opening` is how a placeholder starts: `{{` or `${`.
pub fn refuse(opening: &str, resource: &Resource) -> Result<(), Unreadable> {
    match find(opening, "", &resource.body).zip(resource.origin.as_ref()) {
        Some((steps, origin)) => {
            Err(unrendered(origin.locate(&FieldPath(steps.into_iter().rev().collect()))))
        }
        None => Ok(()),
    }
}
