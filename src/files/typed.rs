//! A document as a type that derives `Deserialize`, or else the field that is wrong.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;
use serde_value::DeserializerError;

use crate::base::json::scalar_text;
use crate::base::path::FieldPath;
use crate::base::words::{list, nearest};

/// Every scalar is read as text, and a key with no value counts as absent.
pub fn read<T: DeserializeOwned>(document: &Value) -> Result<T, (FieldPath, String)> {
    serde_path_to_error::deserialize(as_texts(document)).map_err(|error| {
        let mut path = FieldPath::default();
        for segment in error.path() {
            match segment {
                Segment::Seq { index } => path = path.index(*index),
                other => path = path.key(&other.to_string()),
            }
        }
        (path, describe(error.inner()))
    })
}

/// Unlike serde_json's, the errors of this value are data, and so hold the keys to suggest.
fn as_texts(value: &Value) -> serde_value::Value {
    use serde_value::Value::{Map, Seq, String, Unit};
    match value {
        Value::Object(entries) => {
            let filled = entries.iter().filter(|(_, value)| !value.is_null());
            Map(filled.map(|(key, value)| (String(key.clone()), as_texts(value))).collect())
        }
        Value::Array(items) => Seq(items.iter().map(as_texts).collect()),
        scalar => scalar_text(scalar).map_or(Unit, |text| String(text.into_owned())),
    }
}

fn describe(error: &DeserializerError) -> String {
    match error {
        DeserializerError::UnknownField(key, known) => match nearest(key, known.iter().copied()) {
            Some(meant) => format!("no such setting; did you mean {meant}?"),
            None => format!("no such setting; the keys here are {}", list(*known)),
        },
        DeserializerError::MissingField(key) => format!("{key} needs a value"),
        DeserializerError::InvalidType(_, wanted) => {
            format!("expected {}", wanted.replace("sequence", "list"))
        }
        other => other.to_string(),
    }
}
