//! Where in a file each field of a resource stands.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::base::path::{FieldPath, Step};

/// Counted from 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Location {
    pub file: Arc<str>,
    #[serde(flatten)]
    pub position: Position,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.position.line, self.position.column)
    }
}

/// A tree of positions beside a value. A map's entries are marked at their keys.
#[derive(Debug, Clone, Default)]
pub struct Marks {
    pub position: Position,
    pub children: Vec<(Step, Marks)>,
}

impl Marks {
    /// Searches from the end, since the last of two equal keys wins.
    fn child(&self, step: &Step) -> Option<&Self> {
        self.children.iter().rev().find(|(own, _)| own == step).map(|(_, marks)| marks)
    }
}

#[derive(Debug, Clone)]
pub struct DuplicateKey {
    pub path: FieldPath,
    pub first: Position,
    pub last: Position,
    pub same_value: bool,
}

#[derive(Debug)]
pub struct Origin {
    pub file: Arc<str>,
    pub marks: Marks,
    pub duplicates: Vec<DuplicateKey>,
}

impl Origin {
    /// For a resource whose fields have no place of their own.
    #[cfg(test)]
    pub fn whole_file(file: &str) -> Self {
        Self { file: file.into(), marks: Marks::default(), duplicates: Vec::new() }
    }

    pub fn at(&self, position: Position) -> Location {
        Location { file: self.file.clone(), position }
    }

    /// The place of a field, or of its nearest ancestor when it is not in the file.
    pub fn locate(&self, path: &FieldPath) -> Location {
        let mut marks = &self.marks;
        for step in &path.0 {
            let Some(child) = marks.child(step) else { break };
            marks = child;
        }
        self.at(marks.position)
    }
}
