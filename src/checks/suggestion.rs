//! The shell commands that findings suggest.

use serde_json::Value;

use crate::base::path::FieldPath;
use crate::base::words::shell_word;
use crate::model::{Resource, ResourceId};

/// The command that sets one field of a live resource, changing as little as possible.
pub fn patch_command(resource: &Resource, path: &FieldPath, value: &Value) -> String {
    let mut edited = resource.body.clone();
    if let Some(field) = edited.pointer_mut(&path.pointer()) {
        field.clone_from(value);
    }
    let patch = serde_json::to_string(&json_patch::diff(&resource.body, &edited)).unwrap_or_default();
    format!("{} --type json -p {}", command_on("patch", &resource.id), shell_word(&patch))
}

pub fn command_on(verb: &str, id: &ResourceId) -> String {
    let target = format!("{}/{}", id.kind.singular(), id.name);
    format!("kubectl strimzi {verb} {} -n {}", shell_word(&target), shell_word(&id.namespace))
}

/// A command of kubectl's own.
pub fn kubectl_on(verb: &str, id: &ResourceId) -> String {
    command_on(verb, id).replacen(" strimzi", "", 1)
}
