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

/// A hash of a field's path. Thousands of resources keep one for each field, so it must be small.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathHash(u64);

impl PathHash {
    pub fn of_key(key: &str) -> Self {
        key.bytes().fold(Self(1), |hash, byte| hash.then(Self(byte.into())))
    }

    pub fn of_index(index: usize) -> Self {
        Self(2).then(Self(index as u64))
    }

    pub fn of_step(step: &Step) -> Self {
        match step {
            Step::Key(key) => Self::of_key(key),
            Step::Index(index) => Self::of_index(*index),
        }
    }

    /// The hash of the path that leads on by one step.
    pub fn then(self, step: Self) -> Self {
        Self((self.0.rotate_left(23) ^ step.0).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }
}

/// The fields that one file gives a resource. A map's entries are marked at their keys.
#[derive(Debug, Clone)]
pub struct Positions {
    pub file: Arc<str>,
    pub start: Position,
    fields: Box<[(PathHash, Position)]>,
}

impl Positions {
    /// Of two equal keys the last wins.
    pub fn new(file: Arc<str>, start: Position, mut fields: Vec<(PathHash, Position)>) -> Self {
        fields.sort_by_key(|(hash, _)| *hash);
        Self { file, start, fields: fields.into() }
    }

    /// Whether the file sets this field.
    pub fn touches(&self, path: &FieldPath) -> bool {
        self.deepest(path).0 == path.0.len()
    }

    /// How many steps of the path the file has, and where the last of them stands.
    fn deepest(&self, path: &FieldPath) -> (usize, Position) {
        let mut hash = PathHash::default();
        let mut found = (0, self.start);
        for (step, depth) in path.0.iter().zip(1..) {
            hash = hash.then(PathHash::of_step(step));
            let up_to = &self.fields[..self.fields.partition_point(|(other, _)| *other <= hash)];
            if let Some((_, position)) = up_to.last().filter(|(other, _)| *other == hash) {
                found = (depth, *position);
            }
        }
        found
    }
}

#[derive(Debug, Clone)]
pub struct DuplicateKey {
    pub path: FieldPath,
    pub first: Position,
    pub last: Position,
    pub same_value: bool,
}

#[derive(Debug, Clone)]
pub struct Origin {
    pub definition: Positions,
    /// The kustomize patches that changed it, in their order.
    pub patches: Vec<Positions>,
    pub duplicates: Vec<DuplicateKey>,
}

impl Origin {
    pub fn of(definition: Positions) -> Self {
        Self { definition, patches: Vec::new(), duplicates: Vec::new() }
    }

    /// For a resource whose fields have no place of their own.
    pub fn whole_file(file: &str) -> Self {
        Self::of(Positions::new(file.into(), Position { line: 1, column: 1 }, Vec::new()))
    }

    pub fn at(&self, position: Position) -> Location {
        Location { file: self.definition.file.clone(), position }
    }

    pub fn start(&self) -> Location {
        self.at(self.definition.start)
    }

    /// The place of a field, or of its nearest ancestor when it is in no file. A patch counts
    /// only for a field that it sets itself.
    pub fn locate(&self, path: &FieldPath) -> Location {
        let mut file = &self.definition.file;
        let mut best = self.definition.deepest(path);
        for patch in &self.patches {
            let found = patch.deepest(path);
            if found.0 > best.0 || (found.0 == path.0.len() && found.0 > 1) {
                (file, best) = (&patch.file, found);
            }
        }
        Location { file: file.clone(), position: best.1 }
    }
}
