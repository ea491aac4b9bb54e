//! YAML and JSON text to values with positions. The only user of the parser's event API.

use std::collections::HashMap;

use granit_parser::{Event, Marker, Options, Parser, ScalarStyle};
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::scalar;
use crate::base::path::{FieldPath, Step};
use crate::model::origin::{DuplicateKey, Marks, Position};

const DEEPEST: usize = 128;
/// Roughly the bytes of memory that the anchors and aliases of one file may expand to.
const ALIAS_BUDGET: usize = 64 << 20;
const WEIGHT_OF_A_NODE: usize = 64;

#[derive(Debug)]
pub struct Document {
    pub value: Value,
    pub marks: Marks,
    pub duplicates: Vec<DuplicateKey>,
}

#[derive(Debug)]
pub struct SyntaxError {
    pub position: Position,
    pub message: String,
}

#[derive(Clone)]
struct Node {
    value: Value,
    marks: Marks,
    weight: usize,
    height: usize,
    is_merge_key: bool,
}

/// A map or list whose end has not come yet.
struct Open {
    node: Node,
    anchor: usize,
    key: Option<(String, Node)>,
    merged_keys: Vec<String>,
}

#[derive(Default)]
struct Builder {
    documents: Vec<Document>,
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    duplicates: Vec<DuplicateKey>,
    copied: usize,
}

/// The documents that are not empty.
pub fn parse(text: &str) -> Result<Vec<Document>, SyntaxError> {
    let mut builder = Builder::default();
    let mut lines_before = 0;
    for piece in json_pieces(text).unwrap_or_else(|| vec![text]) {
        builder.read(piece, lines_before)?;
        lines_before += piece.bytes().filter(|byte| *byte == b'\n').count();
    }
    Ok(builder.documents)
}

/// kubectl takes JSON objects one after another, which is not YAML until they are cut apart.
fn json_pieces(text: &str) -> Option<Vec<&str>> {
    text.trim_start().strip_prefix('{')?;
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let (mut pieces, mut start) = (Vec::new(), 0);
    while let Some(value) = values.next() {
        value.ok()?;
        pieces.push(&text[start..values.byte_offset()]);
        start = values.byte_offset();
    }
    Some(pieces)
}

impl Node {
    fn new(value: Value, position: Position) -> Self {
        let weight = WEIGHT_OF_A_NODE + value.as_str().map_or(0, str::len);
        let height = usize::from(value.is_array() || value.is_object());
        Self { value, marks: Marks { position, children: Vec::new() }, weight, height, is_merge_key: false }
    }
}

impl Builder {
    fn read(&mut self, text: &str, lines_before: usize) -> Result<(), SyntaxError> {
        let position = |marker: &Marker| Position {
            line: (marker.line() + lines_before) as u32,
            column: marker.col() as u32 + 1,
        };
        let mut options = Options::default();
        options.set_emit_comments(false);
        options.flow_nesting_limit = DEEPEST + 1;
        for event in Parser::new_from_str_with_options(text, options) {
            let (event, span) = event.map_err(|error| {
                let is_too_deep = error.info().contains("recursion limit");
                SyntaxError {
                    position: position(error.marker()),
                    message: if is_too_deep { too_deep() } else { error.info() },
                }
            })?;
            let position = position(&span.start);
            self.take(event, position).map_err(|message| SyntaxError { position, message })?;
        }
        Ok(())
    }

    fn take(&mut self, event: Event, position: Position) -> Result<(), String> {
        match event {
            Event::Scalar { value: text, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let value = match tag {
                    Some(tag) => {
                        scalar::tagged(&text, if tag.handle() == "!" { "str" } else { tag.suffix() })?
                    }
                    None if is_plain => scalar::plain(&text)?,
                    None => text.into(),
                };
                let is_merge_key = is_plain && value == "<<";
                self.finish(Node { is_merge_key, ..Node::new(value, position) }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => {
                self.start(Node::new(Value::Array(Vec::new()), position), anchor_id)
            }
            Event::MappingStart { anchor_id, .. } => {
                self.start(Node::new(Map::new().into(), position), anchor_id)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                self.open.pop().map_or(Ok(()), |open| self.finish(open.node, open.anchor))
            }
            Event::Alias { anchor_id, .. } => {
                let anchored = self
                    .anchors
                    .get(&anchor_id)
                    .ok_or("this alias has no finished anchor in its document")?;
                if self.open.len() + anchored.height > DEEPEST {
                    return Err(too_deep());
                }
                let mut node = copy(anchored, &mut self.copied)?;
                node.marks.position = position;
                self.finish(node, 0)
            }
            _ => Ok(()),
        }
    }

    fn start(&mut self, node: Node, anchor: usize) -> Result<(), String> {
        self.open.push(Open { node, anchor, key: None, merged_keys: Vec::new() });
        if self.open.len() > DEEPEST { Err(too_deep()) } else { Ok(()) }
    }

    fn finish(&mut self, node: Node, anchor: usize) -> Result<(), String> {
        if anchor != 0 {
            self.anchors.insert(anchor, copy(&node, &mut self.copied)?);
        }
        let Some((parent, ancestors)) = self.open.split_last_mut() else {
            self.anchors.clear();
            let duplicates = std::mem::take(&mut self.duplicates);
            if !node.value.is_null() {
                self.documents.push(Document { value: node.value, marks: node.marks, duplicates });
            }
            return Ok(());
        };
        parent.node.weight += node.weight;
        parent.node.height = parent.node.height.max(node.height + 1);
        if let Value::Array(items) = &mut parent.node.value {
            parent.node.marks.children.push((Step::Index(items.len()), node.marks));
            items.push(node.value);
            return Ok(());
        }
        match parent.key.take() {
            None => parent.take_key(node)?,
            Some((_, key)) if key.is_merge_key => parent.merge(node)?,
            Some((name, key)) => {
                if let Some(mut duplicate) = parent.insert(name, key.marks.position, node) {
                    duplicate.path =
                        FieldPath(ancestors.iter().map(Open::current_step).collect()).join(&duplicate.path);
                    self.duplicates.push(duplicate);
                }
            }
        }
        Ok(())
    }
}

impl Open {
    fn current_step(&self) -> Step {
        self.key
            .as_ref()
            .map_or(Step::Index(self.node.marks.children.len()), |(name, _)| Step::Key(name.clone()))
    }

    fn take_key(&mut self, mut key: Node) -> Result<(), String> {
        let name = match key.value.take() {
            Value::String(name) => name,
            simple @ (Value::Bool(_) | Value::Number(_)) => simple.to_string(),
            _ => return Err("a key must be text, a number or a boolean".to_owned()),
        };
        self.key = Some((name, key));
        Ok(())
    }

    fn insert(&mut self, name: String, position: Position, node: Node) -> Option<DuplicateKey> {
        let step = Step::Key(name.clone());
        let earlier = self.node.value.get(&name).and_then(|earlier| {
            // Overriding a merged key is what merging is for.
            if let Some(merged) = self.merged_keys.iter().position(|merged| *merged == name) {
                self.merged_keys.swap_remove(merged);
                return None;
            }
            let (_, first) = self.node.marks.children.iter().rev().find(|(own, _)| *own == step)?;
            let path = FieldPath(vec![step.clone()]);
            Some(DuplicateKey {
                path,
                first: first.position,
                last: position,
                same_value: *earlier == node.value,
            })
        });
        self.node.marks.children.push((step, Marks { position, ..node.marks }));
        self.node.value.as_object_mut()?.insert(name, node.value);
        earlier
    }

    /// As in kubectl, `<<` overrides the keys before it, and the first map of a list wins.
    fn merge(&mut self, node: Node) -> Result<(), String> {
        let sources = match node.value {
            Value::Array(maps) => {
                maps.into_iter().zip(node.marks.children.into_iter().map(|(_, marks)| marks)).collect()
            }
            map => vec![(map, node.marks)],
        };
        for (source, marks) in sources.into_iter().rev() {
            let (Value::Object(source), Value::Object(fields)) = (source, &mut self.node.value) else {
                return Err("<< takes a map or a list of maps".to_owned());
            };
            self.merged_keys.extend(source.keys().cloned());
            fields.extend(source);
            self.node.marks.children.extend(marks.children);
        }
        Ok(())
    }
}

fn copy(node: &Node, copied: &mut usize) -> Result<Node, String> {
    *copied += node.weight;
    if *copied > ALIAS_BUDGET {
        return Err(format!("anchors and aliases expand past the limit of {} MiB", ALIAS_BUDGET >> 20));
    }
    Ok(node.clone())
}

fn too_deep() -> String {
    format!("nested deeper than the limit of {DEEPEST} levels")
}
