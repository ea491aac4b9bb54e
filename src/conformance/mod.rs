//! The plugin beside what the real operator did. `tests/recorded/README.md` says how that was recorded.

mod conversions;
mod crashes;
mod expectations;
mod restarts;
mod routes;
mod rules;
mod situations;
mod traces;
mod unrecorded;
mod waits;

use std::path::Path;

use serde_json::Value;

use crate::base::json::Json;
use crate::checks::tests::from_file;
use crate::model::{Resource, Resources};

fn recorded(file: &str) -> Vec<Value> {
    let text =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded").join(file));
    text.unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn objects(list: &Value) -> impl Iterator<Item = Resource> {
    list.items().iter().cloned().map(from_file)
}

fn is_strimzi(resource: &Resource) -> bool {
    resource.at("apiVersion").text().starts_with("kafka.strimzi.io/")
}

fn strimzi_resources(list: &Value) -> Resources {
    objects(list).filter(is_strimzi).collect()
}
