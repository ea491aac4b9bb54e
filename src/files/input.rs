//! A file or standard input as text, and text as documents.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::atomic::AtomicUsize;

use super::documents::split_documents;
use super::yaml::{Document, Problem, SyntaxError};
use super::{placeholders, yaml};
use crate::base::failure::{Failure, Result};

pub const LARGEST_FILE: usize = 64 << 20;

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn name(path: &Path) -> String {
    if is_stdin(path) { "stdin".to_owned() } else { path.display().to_string() }
}

pub fn unreadable(path: &Path, cause: impl fmt::Display) -> Failure {
    Failure::new(format!("cannot read {}: {cause}", name(path)))
        .hint("Give a local file, a folder, or - for standard input.")
}

/// Stops just past the limit on size.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let (source, size): (Box<dyn Read>, _) = if is_stdin(path) {
        (Box::new(std::io::stdin()), 0)
    } else {
        let file = std::fs::File::open(path).map_err(|error| unreadable(path, error))?;
        let size = file.metadata().map_or(0, |metadata| metadata.len());
        (Box::new(file), size as usize)
    };
    let mut bytes = Vec::with_capacity(size.min(LARGEST_FILE) + 1);
    source.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes).map_err(|error| unreadable(path, error))?;
    Ok(bytes)
}

pub fn decode<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    if bytes.len() > LARGEST_FILE {
        let problem = format!("{name} is larger than the limit of {} MiB", LARGEST_FILE >> 20);
        return Err(Failure::new(problem).hint("Split it into several files."));
    }
    Ok(encoding_rs::UTF_8.decode(bytes).0)
}

pub fn read(path: &Path) -> Result<Vec<Document>> {
    parse(&name(path), &decode(&name(path), &read_bytes(path)?)?)
}

pub fn parse(name: &str, text: &str) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    let copied = AtomicUsize::new(0);
    let mut shares = Vec::new();
    for piece in split_documents(text) {
        let (parsed, held) =
            yaml::parse(&piece, &copied).map_err(|error| explain(name, text, &error).failure)?;
        documents.extend(parsed);
        shares.push(held);
    }
    Ok(documents)
}

/// Why a file could not be read.
pub struct Unreadable {
    pub failure: Failure,
    pub is_template: bool,
}

impl From<Failure> for Unreadable {
    fn from(failure: Failure) -> Self {
        Self { failure, is_template: false }
    }
}

pub fn explain(name: &str, text: &str, SyntaxError { position, problem }: &SyntaxError) -> Unreadable {
    let (message, hint) = match problem {
        Problem::OverALimit(message) => (message, "Split it into smaller documents."),
        Problem::Malformed(message) => {
            if let Some(line) = placeholders::template_line(text, position.line) {
                return placeholders::unrendered(format!("{name}:{line}"));
            }
            (message, "Correct the YAML or JSON at that place.")
        }
    };
    Failure::new(format!("{name}:{}:{}: {message}", position.line, position.column)).hint(hint).into()
}
