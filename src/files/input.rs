//! Files, folders and standard input as parsed documents.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::placeholders;
use super::yaml::{self, Document};
use crate::base::failure::{Failure, Result};

const LARGEST_FILE: u64 = 64 << 20;

/// The files that `-f` arguments stand for. As in kubectl, a folder gives its YAML and JSON files.
pub fn expand(paths: &[PathBuf], recursive: bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        for entry in
            walkdir::WalkDir::new(path).max_depth(if recursive { usize::MAX } else { 1 }).sort_by_file_name()
        {
            let file = entry.map_err(|error| unreadable(path, error))?.into_path();
            if file.is_file()
                && file
                    .extension()
                    .is_some_and(|ending| ["yaml", "yml", "json"].iter().any(|known| ending == *known))
            {
                files.push(file);
            }
        }
    }
    Ok(files)
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn name(path: &Path) -> String {
    if is_stdin(path) { "stdin".to_owned() } else { path.display().to_string() }
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::new(format!("cannot read {}: {cause}", name(path)))
        .hint("Give a local file, a folder, or - for standard input.")
}

pub fn read(path: &Path) -> Result<Vec<Document>> {
    let source: Box<dyn Read> = if is_stdin(path) {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path).map_err(|error| unreadable(path, error))?)
    };
    let mut bytes = Vec::new();
    source.take(LARGEST_FILE + 1).read_to_end(&mut bytes).map_err(|error| unreadable(path, error))?;
    if bytes.len() as u64 > LARGEST_FILE {
        let problem = format!("{} is larger than the limit of {} MiB", name(path), LARGEST_FILE >> 20);
        return Err(Failure::new(problem).hint("Split it into several files."));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(Failure::new(format!("{} is not valid UTF-8 or UTF-16 text", name(path)))
            .hint("Save it as UTF-8."));
    }
    parse(&name(path), &text)
}

pub fn parse(name: &str, text: &str) -> Result<Vec<Document>> {
    yaml::parse(text).map_err(|yaml::SyntaxError { position, message }| {
        // The parser trips on a template's line, or on one of the next few.
        let mut nearby = text.lines().zip(1..).skip((position.line as usize).saturating_sub(3)).take(3);
        match nearby.find(|(line, _)| placeholders::is_template_line(line) && !message.contains("limit")) {
            Some((_, number)) => placeholders::unrendered(format!("{name}:{number}")),
            None => Failure::new(format!("{name}:{}:{}: {message}", position.line, position.column))
                .hint("Correct the YAML or JSON at that place."),
        }
    })
}
