//! A field edit as the smallest change of the text. The caller checks the result.

use std::ops::Range;

use serde_json::{Value, json};

use super::scalar;
use super::syntax::{Collection, Outline, Syntax, SyntaxEntry};
use crate::base::edit::FieldEdit;
use crate::base::path::{FieldPath, Step};
use crate::base::words::list;
use crate::model::names::is_made_of;

pub type Splice = (Range<usize>, String);

pub struct Splicer<'a> {
    pub outline: Outline<'a>,
    pub newline: &'static str,
    pub is_json: bool,
}

/// What goes after a key's colon.
enum Text {
    Inline(String),
    /// Lines with no indent of their own.
    Block(Vec<String>),
}

fn plain(value: &Value) -> String {
    let is_safe = |text: &&str| {
        text.starts_with(|first: char| first.is_ascii_alphabetic())
            && is_made_of(text, "._/-")
            && scalar::plain(text).is_ok_and(|read| read.is_string())
    };
    value.as_str().filter(is_safe).map_or_else(|| value.to_string(), str::to_owned)
}

impl Splicer<'_> {
    /// `moved` is the value that a move carries. A path that the text lacks, since it comes through
    /// an alias, gives no splice: the anchor's own edit may already have seen to it.
    pub fn splices(&self, edit: &FieldEdit, moved: &Value) -> Option<Vec<Splice>> {
        match edit {
            FieldEdit::Remove(path) => self.remove(path, 0..0),
            FieldEdit::Set(path, value) => match self.entry(path) {
                Some((_, entry)) => Some(vec![self.replace(&entry.value, value)]),
                None => Some(vec![self.insert(path, None, value, None)?]),
            },
            FieldEdit::Move { from, to } => {
                let (parent, entry) = self.entry(from)?;
                if from.parent() == to.parent() {
                    let key = &self.outline.text[entry.key.clone()];
                    return Some(vec![(entry.key.clone(), key.replacen(from.last_key(), to.last_key(), 1))]);
                }
                let is_between_blocks = !parent.is_flow && self.outline.root.at(&to.parent())?.is_block();
                let carried = if is_between_blocks {
                    Some(entry.value.range.start..self.outline.line_end(entry.value.range.end))
                } else {
                    None
                };
                let text = carried.clone().map(|range| self.carry(range, entry.value.is_block()));
                let insertion = self.insert(to, Some(from), moved, text)?;
                Some([vec![insertion], self.remove(from, carried.unwrap_or_default())?].concat())
            }
        }
    }

    fn entry(&self, path: &FieldPath) -> Option<(&Collection, &SyntaxEntry)> {
        let parent = self.outline.root.at(&path.parent())?.collection.as_ref()?;
        Some((parent, &parent.entries[parent.position(path.0.last()?)?]))
    }

    /// A value as it was written, comments included.
    fn carry(&self, range: Range<usize>, is_block: bool) -> Text {
        let indent = self.outline.indent_at(range.start);
        let text = &self.outline.text[range];
        let lines =
            text.lines().map(|line| line.strip_prefix(&indent).unwrap_or(line.trim_start()).to_owned());
        if is_block { Text::Block(lines.collect()) } else { Text::Inline(text.to_owned()) }
    }

    /// Keeps the quotes that the old value had.
    fn replace(&self, old: &Syntax, value: &Value) -> Splice {
        let written = &self.outline.text[old.range.clone()];
        let render = |value: &Value| match (written.chars().next(), value) {
            _ if self.is_json => value.to_string(),
            (Some('"'), _) => value.to_string(),
            (Some('\''), Value::String(text)) => format!("'{}'", text.replace('\'', "''")),
            _ => plain(value),
        };
        let text = match value {
            Value::Array(items) => format!("[{}]", list(items.iter().map(render))),
            _ => render(value),
        };
        (old.range.clone(), if written.is_empty() { format!(" {text}") } else { text })
    }

    /// Puts a new key beside the one that it comes from or replaces, or else last.
    fn insert(
        &self,
        path: &FieldPath,
        from: Option<&FieldPath>,
        value: &Value,
        text: Option<Text>,
    ) -> Option<Splice> {
        let outline = &self.outline;
        let key = path.last_key();
        let node = outline.root.at(&path.parent())?;
        let map = node.collection.as_ref().filter(|collection| collection.is_map)?;
        let source = from
            .filter(|from| from.starts_with(&path.parent()))
            .and_then(|from| map.position(from.0.get(path.0.len() - 1)?));
        let namesake = || {
            map.entries.iter().position(|entry| matches!(&entry.step, Step::Key(own) if own.starts_with(key)))
        };
        let Some(neighbour) =
            source.or_else(namesake).map(|position| &map.entries[position]).or(map.entries.last())
        else {
            return Some((node.range.start + 1..node.range.start + 1, format!("{}: {value}", json!(key))));
        };
        let indent = outline.indent_at(neighbour.key.start);
        let end = neighbour.value.range.end;
        let line_break = format!("{}{indent}", self.newline);
        if map.is_flow {
            let is_on_own_line =
                outline.text[outline.line_start(neighbour.key.start)..neighbour.key.start].trim().is_empty();
            let quotes_its_keys = outline.text[neighbour.key.clone()].starts_with('"');
            let entry = if !quotes_its_keys {
                format!("{key}: {}", plain(value))
            } else if is_on_own_line {
                format!("{}: {value:#}", json!(key)).replace('\n', &line_break)
            } else {
                format!("{}: {value}", json!(key))
            };
            return Some((end..end, format!(",{}{entry}", if is_on_own_line { &line_break } else { " " })));
        }
        let generated = || {
            if value.is_object() {
                Text::Block(
                    serde_saphyr::to_string(value).unwrap_or_default().lines().map(str::to_owned).collect(),
                )
            } else {
                Text::Inline(plain(value))
            }
        };
        let after_colon =
            match text.unwrap_or_else(generated) {
                Text::Inline(text) => format!(" {text}"),
                Text::Block(lines) => lines
                    .iter()
                    .map(|line| {
                        if line.is_empty() {
                            self.newline.to_owned()
                        } else {
                            format!("{line_break}  {line}")
                        }
                    })
                    .collect(),
            };
        let end = outline.line_end(end);
        Some((end..end, format!("{line_break}{key}:{after_colon}")))
    }

    /// The comments of what is removed stay, each on a line of its own, unless they were `carried` off.
    fn remove(&self, path: &FieldPath, carried: Range<usize>) -> Option<Vec<Splice>> {
        let outline = &self.outline;
        let (parent, entry) = self.entry(path)?;
        let position = parent.position(path.0.last()?)?;
        let previous = position.checked_sub(1).map(|index| &parent.entries[index]);
        let next = parent.entries.get(position + 1);
        let end = entry.value.range.end;
        if parent.is_flow {
            let range = match previous {
                Some(previous) => previous.value.range.end..end,
                None => entry.key.start..next.map_or(end, |next| next.key.start),
            };
            return Some(vec![(range, String::new())]);
        }
        let start =
            if parent.is_map { entry.key.start } else { outline.text[..entry.key.start].rfind('-')? };
        let line_start = outline.line_start(start);
        let before = &outline.text[line_start..start];
        let indent = &before[..before.len() - before.trim_start().len()];
        let kept = |range: Range<usize>| -> Vec<&str> {
            let comments =
                outline.comments_in(range).iter().filter(|comment| !carried.contains(&comment.start));
            comments.map(|comment| &outline.text[comment.clone()]).collect()
        };
        let as_lines = |comments: Vec<&str>| {
            comments.iter().map(|comment| format!("{indent}{comment}{}", self.newline)).collect::<String>()
        };
        let line_end = outline.line_end(end);
        Some(match next {
            None if previous.is_none() => {
                let empty = if parent.is_map { "{}" } else { "[]" };
                let comments = as_lines(kept(start..line_end));
                let after_colon = outline.text[..start].trim_end().len();
                let follows_its_key = outline.text[..after_colon].ends_with(':')
                    && outline.comments_in(outline.line_start(after_colon)..start).is_empty();
                if follows_its_key {
                    let text = format!(" {empty}{}{comments}", self.newline);
                    vec![(after_colon..line_end, text.trim_end().to_owned())]
                } else if parent.is_map {
                    vec![(line_start..line_end, format!("{comments}{before}{empty}"))]
                } else {
                    vec![(line_start..line_end, format!("{comments}{before}  {empty}"))]
                }
            }
            // The first key of a list's item hands its dash on to the second.
            Some(next) if before.len() > indent.len() => {
                vec![(
                    line_start..next.key.start,
                    format!("{}{before}", as_lines(kept(start..next.key.start))),
                )]
            }
            // The line break before it goes, so that a file's last line stays as it was.
            _ if line_start > 0 => {
                let previous_end = outline.line_end(outline.line_start(line_start - 1));
                let comments = format!("{}{}", self.newline, as_lines(kept(start..line_end)));
                vec![(previous_end..line_end, comments.trim_end().to_owned())]
            }
            _ => vec![(0..outline.next_line(end), as_lines(kept(start..line_end)))],
        })
    }
}
