//! One change to a document, as data.

use serde_json::Value;

use super::path::{FieldPath, Step};

#[derive(Debug, Clone, PartialEq)]
pub enum FieldEdit {
    Remove(FieldPath),
    Set(FieldPath, Value),
    /// Replaces whatever is at `to`.
    Move {
        from: FieldPath,
        to: FieldPath,
    },
}

impl FieldEdit {
    /// The field that it changes, or moves away.
    pub fn path(&self) -> &FieldPath {
        let (Self::Remove(path) | Self::Set(path, _) | Self::Move { from: path, .. }) = self;
        path
    }

    /// The same edit of a document that sits at `start` in another.
    pub fn under(&self, start: &FieldPath) -> Self {
        match self {
            Self::Remove(path) => Self::Remove(start.join(path)),
            Self::Set(path, value) => Self::Set(start.join(path), value.clone()),
            Self::Move { from, to } => Self::Move { from: start.join(from), to: start.join(to) },
        }
    }

    pub fn apply(&self, document: &mut Value) {
        match self {
            Self::Remove(path) => {
                take(document, path);
            }
            Self::Set(path, value) => put(document, path, value.clone()),
            Self::Move { from, to } => {
                if let Some(value) = take(document, from) {
                    put(document, to, value);
                }
            }
        }
    }
}

fn take(document: &mut Value, path: &FieldPath) -> Option<Value> {
    match (document.pointer_mut(&path.parent().pointer())?, path.0.last()?) {
        (Value::Object(fields), Step::Key(key)) => fields.remove(key),
        (Value::Array(items), Step::Index(index)) if *index < items.len() => Some(items.remove(*index)),
        _ => None,
    }
}

fn put(document: &mut Value, path: &FieldPath, value: Value) {
    if let Some(Value::Object(fields)) = document.pointer_mut(&path.parent().pointer()) {
        fields.insert(path.last_key().to_owned(), value);
    }
}
