//! Variables that a deployer such as Flux fills in after the files are read.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use crate::base::json::Json;
use crate::base::path::FieldPath;

/// Kafka's own `${provider:key}` is none of these.
pub static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$?\$\{(?<name>[A-Za-z_][A-Za-z0-9_]*)(?::?[=-](?<default>[^}]*))?\}")
        .expect("a valid pattern")
});

/// An expression that Flux cannot fill in. It stays in the text, as an unknown value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mistake {
    Unset(String),
    Malformed(String),
}

/// The plugin's own variables, for a value from a Secret and for a template that it cannot work out.
pub const STAND_INS: [&str; 2] = ["SECRET", "UNKNOWN"];

/// `$${NAME}` is an escape, and stands for itself.
pub fn is_unknown(text: &str) -> bool {
    VARIABLE.find_iter(text).any(|found| !found.as_str().starts_with("$$"))
}

/// The fields whose value is not known yet.
pub fn unknown_fields(body: &Value) -> Vec<FieldPath> {
    body.paths_where(&|value| is_unknown(value.text()))
}
