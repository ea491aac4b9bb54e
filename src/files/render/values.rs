//! The values that a chart is given, weakest first.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::files::input;
use crate::files::signs::Signs;
use crate::files::tree::{Tree, digest};

#[derive(Clone, Default)]
pub struct Values {
    pub layers: Vec<Layer>,
    /// These outrank every layer.
    pub parameters: Vec<Parameter>,
}

#[derive(Clone)]
pub enum Layer {
    File(PathBuf),
    Text(String),
}

/// As `--set` takes it.
#[derive(Clone, Hash)]
pub struct Parameter {
    pub name: String,
    pub value: String,
    pub is_string: bool,
}

impl Parameter {
    pub fn flag(&self) -> String {
        let flag = if self.is_string { "--set-string" } else { "--set" };
        let is_a_list = self.value.starts_with('{');
        let value = if is_a_list { self.value.clone() } else { self.value.replace(',', "\\,") };
        format!("{flag}={}={value}", self.name)
    }

    fn typed_value(&self) -> Value {
        if let Some(items) = self.value.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            return items.split(',').map(str::trim).collect();
        }
        match serde_json::from_str(&self.value) {
            Ok(plain @ (Value::Bool(_) | Value::Number(_) | Value::Null)) if !self.is_string => plain,
            _ => json!(self.value),
        }
    }

    fn apply(&self, values: &mut Value) {
        let mut value = self.typed_value();
        let mut name = self.name.as_str();
        // An item such as `watchNamespaces[1]` joins its list.
        if let Some((list, _)) = name.split_once('[').filter(|_| name.ends_with(']')) {
            value = values.at(list).items().iter().cloned().chain([value]).collect();
            name = list;
        }
        json_patch::merge(values, &FieldPath::dotted(name).patch(value));
    }
}

impl Values {
    pub fn add_inline(&mut self, values: &Value) {
        if values.is_object() {
            self.layers.push(Layer::Text(values.to_string()));
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.layers.iter().filter_map(|layer| match layer {
            Layer::File(file) => Some(file),
            Layer::Text(_) => None,
        })
    }

    /// For the few values that are read without rendering the chart.
    pub fn merged(&self, tree: &Tree) -> Value {
        let mut merged = json!({});
        for layer in &self.layers {
            let documents = match layer {
                Layer::File(file) => tree.documents(file),
                Layer::Text(text) => input::parse("", text),
            };
            for document in documents.unwrap_or_default().iter().filter(|one| one.value.is_object()) {
                json_patch::merge(&mut merged, &document.value);
            }
        }
        for parameter in &self.parameters {
            parameter.apply(&mut merged);
        }
        merged
    }

    pub fn signs(&self, tree: &Tree) -> Signs {
        let mut signs = tree.signs(self.files());
        for layer in &self.layers {
            if let Layer::Text(text) = layer {
                signs.add(Signs::of(text));
            }
        }
        for parameter in &self.parameters {
            signs.add(Signs::of(&parameter.value));
        }
        signs
    }

    pub fn digest(&self, tree: &Tree) -> u64 {
        let of_layer = |layer: &Layer| match layer {
            Layer::File(file) => tree.summary(file).digest,
            Layer::Text(text) => digest(text),
        };
        digest((Vec::from_iter(self.layers.iter().map(of_layer)), &self.parameters))
    }
}
