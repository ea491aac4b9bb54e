//! A schema from one line of the built-in table, which `examples/add-release.rs` writes.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::format::TextFormat;
use super::{Additional, Schema};

/// The shapes inside it are given by their line numbers.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Shape {
    is: Option<String>,
    fields: BTreeMap<String, usize>,
    items: Option<usize>,
    values: Option<usize>,
    open: bool,
    needs: Vec<String>,
    needs_one: Vec<String>,
    choices: Vec<Value>,
    least: Option<f64>,
    most: Option<f64>,
    least_items: Option<usize>,
    format: Option<TextFormat>,
}

impl Shape {
    pub fn into_schema(self, on_line: fn(usize) -> Arc<Schema>) -> Schema {
        let option = |field| Schema { required: vec![field], ..Schema::default() };
        Schema {
            int_or_string: self.is.as_deref() == Some("integer-or-string"),
            json_type: self.is,
            properties: self.fields.into_iter().map(|(name, line)| (name, on_line(line))).collect(),
            items: self.items.map(on_line),
            additional_properties: self.values.map(on_line).map(Additional::Typed),
            keeps_unknown: self.open,
            required: self.needs,
            one_of: self.needs_one.into_iter().map(option).collect(),
            choices: self.choices,
            minimum: self.least,
            maximum: self.most,
            min_items: self.least_items,
            format: self.format,
            ..Schema::default()
        }
    }
}
