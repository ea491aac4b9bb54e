//! Where the keys, values and comments of a YAML text are, in bytes.

use std::ops::Range;

use granit_parser::{Event, Options, Parser, StructureStyle};

use crate::base::path::{FieldPath, Step};

#[derive(Debug, Default)]
pub struct Syntax {
    pub range: Range<usize>,
    /// None for a scalar or an alias.
    pub collection: Option<Collection>,
}

#[derive(Debug)]
pub struct Collection {
    pub is_flow: bool,
    pub is_map: bool,
    pub entries: Vec<SyntaxEntry>,
}

#[derive(Debug)]
pub struct SyntaxEntry {
    pub step: Step,
    /// The key or, for an item of a list, the empty range at its start.
    pub key: Range<usize>,
    pub value: Syntax,
}

pub struct Outline<'a> {
    pub text: &'a str,
    /// A list of the documents that are not empty.
    pub root: Syntax,
    pub comments: Vec<Range<usize>>,
}

impl Syntax {
    fn open(start: usize, style: StructureStyle, is_map: bool) -> Self {
        Self {
            range: start..start,
            collection: Some(Collection {
                is_flow: style == StructureStyle::Flow,
                is_map,
                entries: Vec::new(),
            }),
        }
    }

    /// None where the path leads through an alias, or nowhere.
    pub fn at(&self, path: &FieldPath) -> Option<&Self> {
        path.0.iter().try_fold(self, |node, step| {
            let collection = node.collection.as_ref()?;
            Some(&collection.entries[collection.position(step)?].value)
        })
    }

    pub fn is_block(&self) -> bool {
        self.collection.as_ref().is_some_and(|collection| !collection.is_flow)
    }
}

impl Collection {
    pub fn position(&self, step: &Step) -> Option<usize> {
        match step {
            Step::Index(index) => Some(*index).filter(|index| !self.is_map && *index < self.entries.len()),
            Step::Key(_) => self.entries.iter().rposition(|entry| entry.step == *step),
        }
    }
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let mut options = Options::default();
        options.set_emit_comments(true);
        type Key = (String, Range<usize>);
        // Each open collection, with the key that waits for its value.
        let mut open: Vec<(Syntax, Option<Key>)> =
            vec![(Syntax::open(0, StructureStyle::Block, false), None)];
        let mut comments = Vec::new();
        for event in Parser::new_from_str_with_options(text, options) {
            let (event, span) = event.ok()?;
            let Range { start, end } = span.byte_range()?;
            let range = start..start + text.get(start..end)?.trim_end().len();
            let (mut node, name) = match event {
                Event::Comment { .. } => {
                    comments.push(range);
                    continue;
                }
                Event::MappingStart { style, .. } | Event::SequenceStart { style, .. } => {
                    open.push((
                        Syntax::open(start, style, matches!(event, Event::MappingStart { .. })),
                        None,
                    ));
                    continue;
                }
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                    let (mut node, _) = open.pop()?;
                    if !node.is_block() {
                        node.range.end = start + 1;
                    }
                    (node, String::new())
                }
                Event::Scalar { value, style, .. } => {
                    let is_absent = matches!(style, granit_parser::ScalarStyle::Plain { implicit: true, .. });
                    (
                        Syntax { range: if is_absent { start..start } else { range }, collection: None },
                        value.into_owned(),
                    )
                }
                Event::Alias { .. } => (Syntax { range, collection: None }, String::new()),
                _ => continue,
            };
            let is_document = open.len() == 1;
            let (parent, waiting) = open.last_mut()?;
            let collection = parent.collection.as_mut()?;
            let (step, key) = match waiting.take() {
                None if collection.is_map => {
                    *waiting = Some((name, node.range));
                    continue;
                }
                None if is_document && node.collection.is_none() => continue,
                None => (Step::Index(collection.entries.len()), node.range.start..node.range.start),
                Some((name, key)) => (Step::Key(name), key),
            };
            if node.range.is_empty() && collection.is_map {
                let after_colon = key.end + text[key.end..].find(':')? + 1;
                node.range = after_colon..after_colon;
            }
            if collection.entries.is_empty() && collection.is_map && !collection.is_flow {
                parent.range.start = key.start;
            }
            parent.range.end = node.range.end;
            collection.entries.push(SyntaxEntry { step, key, value: node });
        }
        Some(Self { text, root: open.pop()?.0, comments })
    }

    pub fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |end| end + 1)
    }

    /// Just before the line break.
    pub fn line_end(&self, at: usize) -> usize {
        self.text[at..].find(['\r', '\n']).map_or(self.text.len(), |length| at + length)
    }

    pub fn next_line(&self, at: usize) -> usize {
        self.text[at..].find('\n').map_or(self.text.len(), |length| at + length + 1)
    }

    /// As many spaces as there are characters before this place on its line.
    pub fn indent_at(&self, at: usize) -> String {
        " ".repeat(self.text[self.line_start(at)..at].chars().count())
    }

    pub fn comments_in(&self, range: Range<usize>) -> &[Range<usize>] {
        let [from, to] = [range.start, range.end]
            .map(|bound| self.comments.partition_point(|comment| comment.start < bound));
        &self.comments[from..to]
    }
}
