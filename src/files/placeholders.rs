//! Telling an unrendered template from a manifest.

use serde_json::Value;

use crate::base::failure::{Failure, Result};
use crate::base::json::Json;
use crate::base::path::{FieldPath, Step};
use crate::model::Resource;
use crate::model::resource::CLUSTER_LABEL;

/// No real value of these holds a brace. Elsewhere one may be meant, for a config provider or Vault.
const PLAIN_FIELDS: [&str; 8] =
    ["name", "namespace", CLUSTER_LABEL, "replicas", "partitions", "size", "class", "version"];

pub fn unrendered(place: impl std::fmt::Display) -> Failure {
    Failure::new(format!("{place}: this is an unrendered template, not a manifest"))
        .hint("Render it first, for example: helm template . | kubectl strimzi warnings -f -")
}

/// For a line at which the YAML parser gave up.
pub fn is_template_line(line: &str) -> bool {
    !line.trim_start().starts_with('#') && (line.contains("{{") || line.contains("{%")) && line.contains('}')
}

/// The path to a placeholder that is valid YAML, innermost step first.
fn find(field: &str, value: &Value) -> Option<Vec<Step>> {
    let text = value.text();
    let is_helm =
        text.contains("{{") && [".Values", ".Release", ".Chart"].iter().any(|object| text.contains(object));
    if is_helm
        || ((text.contains("{{") || text.contains("${"))
            && !text.contains(':')
            && PLAIN_FIELDS.contains(&field))
    {
        return Some(Vec::new());
    }
    let mut fields =
        value.entries().filter(|(key, _)| !["config", "annotations", "status"].contains(&key.as_str()));
    let in_map = fields.find_map(|(key, inner)| Some((find(key, inner)?, Step::Key(key.clone()))));
    let in_list = || {
        value
            .items()
            .iter()
            .enumerate()
            .find_map(|(index, item)| Some((find(field, item)?, Step::Index(index))))
    };
    in_map.or_else(in_list).map(|(inner, step)| [inner, vec![step]].concat())
}

pub fn refuse(resource: &Resource) -> Result<()> {
    match find("", &resource.body).zip(resource.origin.as_ref()) {
        Some((steps, origin)) => {
            Err(unrendered(origin.locate(&FieldPath(steps.into_iter().rev().collect()))))
        }
        None => Ok(()),
    }
}
