//! YAML and JSON text to values with positions.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use granit_parser::{Event, Marker, Options, Parser, ScalarStyle};
use serde_json::{Map, Value};

use super::documents::DocumentText;
use super::scalar;
use crate::base::json::Json;
use crate::base::path::{FieldPath, Step};
use crate::model::origin::{DuplicateKey, PathHash, Position, Positions};

const DEEPEST: usize = 128;
/// Roughly the bytes of memory that the anchors and aliases of one file may expand to.
const ALIAS_BUDGET: usize = 64 << 20;
/// Roughly the bytes of memory that all parsed documents may take at one time.
const MEMORY_BUDGET: usize = 600 << 20;
const WEIGHT_OF_A_NODE: usize = 128;
const WEIGHT_OF_A_MAP: usize = 800;

static MEMORY_HELD: AtomicUsize = AtomicUsize::new(0);

/// A share of the memory budget, which is given back when it is dropped.
#[derive(Debug, Default)]
pub struct Held(usize);

impl Held {
    fn take(&mut self, bytes: usize) -> Result<(), Problem> {
        self.0 += bytes;
        if MEMORY_HELD.fetch_add(bytes, Ordering::Relaxed) > MEMORY_BUDGET {
            return Err(Problem::OverALimit(format!(
                "the documents need more memory than the limit of {} MiB",
                MEMORY_BUDGET >> 20
            )));
        }
        Ok(())
    }

    /// For documents that stay in memory as they are.
    pub fn keep(mut self) {
        self.0 = 0;
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        MEMORY_HELD.fetch_sub(self.0, Ordering::Relaxed);
    }
}

/// A tree of positions beside a value. A map's entries are marked at their keys.
#[derive(Debug, Clone, Default)]
pub struct Marks {
    pub position: Position,
    pub children: Vec<(PathHash, Marks)>,
}

impl Marks {
    /// Searches from the end, since the last of two equal keys wins.
    pub fn child(&self, step: PathHash) -> Option<&Self> {
        self.children.iter().rfind(|(own, _)| *own == step).map(|(_, marks)| marks)
    }

    /// Adds every field inside, as found under the path `prefix`.
    pub fn flatten(&self, prefix: PathHash, fields: &mut Vec<(PathHash, Position)>) {
        for (step, marks) in &self.children {
            fields.push((prefix.then(*step), marks.position));
            marks.flatten(prefix.then(*step), fields);
        }
    }

    pub fn positions(&self, file: &Arc<str>) -> Positions {
        let mut fields = Vec::with_capacity(32);
        self.flatten(PathHash::default(), &mut fields);
        Positions::new(file.clone(), self.position, fields)
    }
}

#[derive(Debug)]
pub struct Document {
    pub value: Value,
    pub marks: Marks,
    pub duplicates: Vec<DuplicateKey>,
}

#[derive(Debug)]
pub struct SyntaxError {
    pub position: Position,
    pub problem: Problem,
}

#[derive(Debug)]
pub enum Problem {
    Malformed(String),
    OverALimit(String),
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
    merged_keys: HashSet<String>,
    /// Where each key last stood, and how many entries that covers. Kept only once a key repeats.
    key_positions: (HashMap<PathHash, Position>, usize),
}

#[derive(Default)]
struct Builder {
    documents: Vec<Document>,
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    duplicates: Vec<DuplicateKey>,
    copied: usize,
    held: Held,
    /// Not yet taken from the budget, which is shared and so slow to ask.
    unreported: usize,
}

/// The documents that are not empty. `copied` counts what aliases have cost in this file so far.
pub fn parse(piece: &DocumentText, copied: &AtomicUsize) -> Result<(Vec<Document>, Held), SyntaxError> {
    let copied_before = copied.load(Ordering::Relaxed);
    let mut builder = Builder { copied: copied_before, ..Builder::default() };
    let outcome = builder.read(piece.text, piece.lines_before);
    if builder.copied > copied_before {
        copied.fetch_add(builder.copied - copied_before, Ordering::Relaxed);
    }
    outcome?;
    let position = builder.documents.first().map(|document| document.marks.position).unwrap_or_default();
    builder.held.take(builder.unreported).map_err(|problem| SyntaxError { position, problem })?;
    Ok((builder.documents, builder.held))
}

impl Node {
    fn new(value: Value, position: Position) -> Self {
        let weight = WEIGHT_OF_A_NODE + if value.is_object() { WEIGHT_OF_A_MAP } else { value.text().len() };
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
                    problem: if is_too_deep { too_deep() } else { Problem::Malformed(error.info()) },
                }
            })?;
            let position = position(&span.start);
            self.take(event, position).map_err(|problem| SyntaxError { position, problem })?;
        }
        Ok(())
    }

    fn take(&mut self, event: Event, position: Position) -> Result<(), Problem> {
        match event {
            Event::Scalar { value: text, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let value = match tag {
                    Some(tag) => {
                        scalar::tagged(&text, if tag.handle() == "!" { "str" } else { tag.suffix() })
                            .map_err(Problem::Malformed)?
                    }
                    None if is_plain => scalar::plain(&text).map_err(Problem::Malformed)?,
                    None => text.into(),
                };
                let is_merge_key = is_plain && value == "<<";
                let node = Node { is_merge_key, ..Node::new(value, position) };
                self.spend(node.weight)?;
                self.finish(node, anchor_id)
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
                let anchored = self.anchors.get(&anchor_id).ok_or_else(|| {
                    Problem::Malformed("this alias has no finished anchor in its document".to_owned())
                })?;
                if self.open.len() + anchored.height > DEEPEST {
                    return Err(too_deep());
                }
                let mut node = copy(anchored, &mut self.copied)?;
                node.marks.position = position;
                self.spend(node.weight)?;
                self.finish(node, 0)
            }
            _ => Ok(()),
        }
    }

    fn spend(&mut self, weight: usize) -> Result<(), Problem> {
        self.unreported += weight;
        if self.unreported > 1 << 20 { self.held.take(std::mem::take(&mut self.unreported)) } else { Ok(()) }
    }

    fn start(&mut self, node: Node, anchor: usize) -> Result<(), Problem> {
        self.spend(node.weight)?;
        self.open.push(Open {
            node,
            anchor,
            key: None,
            merged_keys: HashSet::new(),
            key_positions: Default::default(),
        });
        if self.open.len() > DEEPEST { Err(too_deep()) } else { Ok(()) }
    }

    fn finish(&mut self, node: Node, anchor: usize) -> Result<(), Problem> {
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
            parent.node.marks.children.push((PathHash::of_index(items.len()), node.marks));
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

    fn take_key(&mut self, mut key: Node) -> Result<(), Problem> {
        let name = match key.value.take() {
            Value::String(name) => name,
            simple @ (Value::Bool(_) | Value::Number(_)) => simple.to_string(),
            _ => return Err(Problem::Malformed("a key must be text, a number or a boolean".to_owned())),
        };
        self.key = Some((name, key));
        Ok(())
    }

    fn insert(&mut self, name: String, position: Position, node: Node) -> Option<DuplicateKey> {
        let step = PathHash::of_key(&name);
        // Overriding a merged key is what merging is for.
        let earlier = if !self.merged_keys.remove(&name) { self.node.value.get(&name) } else { None };
        let duplicate = earlier.map(|earlier| {
            let (positions, covered) = &mut self.key_positions;
            let entries = &self.node.marks.children;
            positions.extend(entries[*covered..].iter().map(|(key, marks)| (*key, marks.position)));
            *covered = entries.len();
            let first = positions.get(&step).copied().unwrap_or(position);
            DuplicateKey {
                path: FieldPath::default().key(&name),
                first,
                last: position,
                same_value: *earlier == node.value,
            }
        });
        self.node.marks.children.push((step, Marks { position, ..node.marks }));
        self.node.value.as_object_mut()?.insert(name, node.value);
        duplicate
    }

    /// As in kubectl, `<<` overrides the keys before it, and the first map of a list wins.
    fn merge(&mut self, node: Node) -> Result<(), Problem> {
        let sources = match node.value {
            Value::Array(maps) => {
                maps.into_iter().zip(node.marks.children.into_iter().map(|(_, marks)| marks)).collect()
            }
            map => vec![(map, node.marks)],
        };
        for (source, marks) in sources.into_iter().rev() {
            let (Value::Object(source), Value::Object(fields)) = (source, &mut self.node.value) else {
                return Err(Problem::Malformed("<< takes a map or a list of maps".to_owned()));
            };
            self.merged_keys.extend(source.keys().cloned());
            fields.extend(source);
            self.node.marks.children.extend(marks.children);
        }
        Ok(())
    }
}

fn copy(node: &Node, copied: &mut usize) -> Result<Node, Problem> {
    *copied += node.weight;
    if *copied > ALIAS_BUDGET {
        return Err(Problem::OverALimit(format!(
            "anchors and aliases expand past the limit of {} MiB",
            ALIAS_BUDGET >> 20
        )));
    }
    Ok(node.clone())
}

fn too_deep() -> Problem {
    Problem::OverALimit(format!("nested deeper than the limit of {DEEPEST} levels"))
}

impl Document {
    /// The items of a `List` with their places in it, or else the document itself.
    pub fn into_items(self) -> Vec<(FieldPath, Self)> {
        let Self { mut value, marks, duplicates } = self;
        let is_a_list = value["kind"].text().ends_with("List");
        let Some(Value::Array(items)) =
            value.get_mut("items").filter(|items| is_a_list && items.is_array()).map(Value::take)
        else {
            return vec![(FieldPath::default(), Self { value, marks, duplicates })];
        };
        let mut by_item: HashMap<Vec<Step>, Vec<DuplicateKey>> = HashMap::new();
        for mut duplicate in duplicates.into_iter().filter(|duplicate| duplicate.path.0.len() > 2) {
            by_item.entry(duplicate.path.0.drain(..2).collect()).or_default().push(duplicate);
        }
        let item_marks = marks.children.into_iter().rfind(|(step, _)| *step == PathHash::of_key("items"));
        let items = items.into_iter().zip(item_marks.unwrap_or_default().1.children).enumerate();
        let inside = |(index, (value, (_, marks)))| {
            let path = FieldPath::dotted("items").index(index);
            let item = Self { value, marks, duplicates: by_item.remove(&path.0).unwrap_or_default() };
            item.into_items().into_iter().map(move |(rest, item)| (path.join(&rest), item))
        };
        items.flat_map(inside).collect()
    }
}
