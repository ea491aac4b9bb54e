//! Fixing a file in place. Whatever does not read back as intended is never written.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;

use serde_json::Value;

use super::documents::{DocumentText, split_documents};
use super::splice::{Splice, Splicer};
use super::syntax::Outline;
use super::yaml::Document;
use super::{input, yaml};
use crate::base::edit::FieldEdit;
use crate::base::failure::Failure;
use crate::base::parallel::map_all;
use crate::base::path::{FieldPath, Step};
use crate::model::origin::Position;

pub struct Rewrite {
    pub path: PathBuf,
    pub old: String,
    pub new: String,
}

/// Gives the edits for the resource that starts at this place in the file.
pub type Decide<'a> = &'a (dyn Fn(Position, Value) -> Vec<FieldEdit> + Sync);

fn documents(piece: &DocumentText) -> Option<Vec<Document>> {
    yaml::parse(piece, &AtomicUsize::new(0)).ok().map(|(documents, _)| documents)
}

fn values(text: &str) -> Option<Value> {
    Some(
        documents(&DocumentText { text, offset: 0, lines_before: 0 })?
            .into_iter()
            .map(|document| document.value)
            .collect(),
    )
}

fn comments(text: &str) -> Option<Vec<&str>> {
    Some(Outline::of(text)?.comments.into_iter().map(|comment| &text[comment]).collect())
}

fn spliced(text: &str, mut splices: Vec<Splice>) -> Option<String> {
    splices.sort_by_key(|(range, _)| (range.start, range.end));
    let mut result = String::new();
    let mut copied = 0;
    for (range, replacement) in splices {
        result.extend([text.get(copied..range.start)?, &replacement]);
        copied = range.end;
    }
    Some(result + &text[copied..])
}

/// The list item that an edit stays within, if any. Edits in different items cannot meet.
fn lane(edit: &FieldEdit) -> Option<&[Step]> {
    let steps = &edit.path().0;
    let item = &steps[..=steps.iter().position(|step| matches!(step, Step::Index(_)))?];
    let stays_within = match edit {
        FieldEdit::Move { to, .. } => to.0.len() > item.len() && to.0.starts_with(item),
        _ => true,
    };
    (steps.len() > item.len() && stays_within).then_some(item)
}

/// For each of one resource's edits, the round in which it can be made. The text is parsed once a round.
fn rounds_of(edits: &[FieldEdit]) -> Vec<usize> {
    let mut next_in_lane = HashMap::new();
    let mut first_free = 0;
    let mut end = 0;
    let mut rounds = Vec::new();
    for edit in edits {
        let round = match lane(edit) {
            Some(lane) => {
                let next = next_in_lane.entry(lane).or_insert(0);
                *next = first_free.max(*next) + 1;
                *next - 1
            }
            None => {
                first_free = end + 1;
                end
            }
        };
        end = end.max(round + 1);
        rounds.push(round);
    }
    rounds
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

fn rewrite_piece(piece: &DocumentText, newline: &'static str, decide: Decide) -> Option<String> {
    let mut by_round: BTreeMap<usize, Vec<FieldEdit>> = BTreeMap::new();
    for (index, document) in documents(piece)?.into_iter().enumerate() {
        for (path, item) in document.into_items() {
            let start = FieldPath::default().index(index).join(&path);
            let edits = decide(item.marks.position, item.value);
            for (edit, round) in edits.iter().zip(rounds_of(&edits)) {
                by_round.entry(round).or_default().push(edit.under(&start));
            }
        }
    }
    let mut text = piece.text.to_owned();
    if by_round.is_empty() {
        return Some(text);
    }
    let was_json = is_json(&text);
    let mut intended = values(&text)?;
    for edits in by_round.values() {
        let splicer = Splicer { outline: Outline::of(&text)?, newline, is_json: was_json };
        let mut splices = Vec::new();
        for edit in edits {
            splices.extend(splicer.splices(edit, edit.path().find(&intended)).into_iter().flatten());
            edit.apply(&mut intended);
        }
        text = spliced(&text, splices)?;
    }
    let mut before = comments(piece.text)?;
    let mut after = comments(&text)?;
    before.sort_unstable();
    after.sort_unstable();
    (before == after && values(&text)? == intended && (!was_json || is_json(&text))).then_some(text)
}

/// None when the result would not be exactly the intended values with every comment.
pub fn rewritten(text: &str, decide: Decide) -> Option<String> {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let pieces = split_documents(text);
    let splice = |piece: &DocumentText| {
        Some((piece.offset..piece.offset + piece.text.len(), rewrite_piece(piece, newline, decide)?))
    };
    spliced(text, map_all(&pieces, splice).into_iter().collect::<Option<_>>()?)
}

/// Why a file is left as it is.
#[derive(Debug)]
pub enum Untouched {
    Unreadable(Failure),
    NotUtf8,
    Entangled,
    /// It must change together with this other file, which cannot.
    TiedTo(String),
    NotNamed,
    /// A kustomization uses it, and this says what is wrong with its result.
    Unproven(String),
    Unwritable(std::io::Error),
}

/// Completes "the file is not touched, as ...".
impl fmt::Display for Untouched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(failure) => write!(f, "the plugin {failure}"),
            Self::NotUtf8 => f.write_str("it is not UTF-8"),
            Self::Entangled => {
                f.write_str("a change would also touch an anchor's other uses, a comment or another value")
            }
            Self::NotNamed => f.write_str("it is excluded, or outside the paths that you named"),
            Self::Unproven(reason) => f.write_str(reason),
            Self::Unwritable(error) => write!(f, "it cannot be replaced: {error}"),
            Self::TiedTo(other) => write!(f, "it must change together with {other}"),
        }
    }
}

impl Rewrite {
    pub fn prepare(path: &Path, decide: Decide) -> Result<Self, Untouched> {
        let bytes = input::read_bytes(path).map_err(Untouched::Unreadable)?;
        let old = String::from_utf8(bytes.clone())
            .unwrap_or_else(|_| encoding_rs::UTF_8.decode(&bytes).0.into_owned());
        let new = rewritten(&old, decide).ok_or(Untouched::Entangled)?;
        if old.as_bytes() != bytes && old != new {
            return Err(Untouched::NotUtf8);
        }
        Ok(Self { path: path.to_owned(), old, new })
    }
}

#[cfg(test)]
mod tests {
    use crate::base::json::Json;
    use crate::base::path::Step;
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn path(dotted: &str) -> FieldPath {
        FieldPath(
            dotted
                .split('.')
                .map(|step| step.parse().map_or(Step::Key(step.to_owned()), Step::Index))
                .collect(),
        )
    }

    fn moved(from: &str, to: &str) -> FieldEdit {
        FieldEdit::Move { from: path(from), to: path(to) }
    }

    #[test]
    fn changes_only_what_it_must() {
        let remove = |dotted| FieldEdit::Remove(path(dotted));
        let set = |dotted, value| FieldEdit::Set(path(dotted), value);
        let rows = [
            ("a: 'x' # why\r\nb: 2\r\n", set("a", json!("y")), Some("a: 'y' # why\r\nb: 2\r\n")),
            ("a:\nb: 2", set("a", json!(3)), Some("a: 3\nb: 2")),
            ("a: 1\r\n", set("b", json!("no")), Some("a: 1\r\nb: \"no\"\r\n")),
            ("a: 1\nb:\n  c: 2 # why\nd: 3\n", remove("b"), Some("a: 1\n# why\nd: 3\n")),
            ("a:\n  b: 1\nc: 2\n", remove("a.b"), Some("a: {}\nc: 2\n")),
            ("l:\n- a: 1\n  b: 2\n", remove("l.0.a"), Some("l:\n- b: 2\n")),
            ("{\"a\": 1, \"b\": 2}", remove("a"), Some("{\"b\": 2}")),
            ("{\"a\": true}", set("a", json!("paused")), Some("{\"a\": \"paused\"}")),
            ("{a: 1}", set("b", json!("x")), Some("{a: 1, b: x}")),
            ("\"a\": 1 # why\n", moved("a", "b"), Some("\"b\": 1 # why\n")),
            (
                "l:\n- a: 1 # why\n  b: 2\n- c\n",
                moved("l.0", "m"),
                Some("l:\n- c\nm:\n  a: 1 # why\n  b: 2\n"),
            ),
            ("a: &x {b: 1, c: 2}\nd: *x\n", remove("a.b"), None),
        ];
        for (old, edit, expected) in rows {
            assert_eq!(rewritten(old, &|_, _| vec![edit.clone()]).as_deref(), expected, "{old}");
        }
    }

    /// Nested maps and lists in block style, with a numbered comment wherever `noise` asks for one.
    fn write(value: &Value, indent: &str, noise: &mut impl Iterator<Item = (usize, u8)>, text: &mut String) {
        let items = value.items().iter().map(|item| ("-".to_owned(), item));
        for (lead, inner) in value.entries().map(|(key, inner)| (format!("{key}:"), inner)).chain(items) {
            let (number, choice) = noise.next().unwrap_or_default();
            if choice & 1 == 1 {
                *text += &format!("{indent}# above {number}\n");
            }
            let is_block = choice & 2 == 0 && (inner.is_object() || inner.is_array()) && !inner.is_blank();
            let comment = if choice & 4 == 4 { format!("  # beside {number}") } else { String::new() };
            *text += &format!(
                "{indent}{lead}{}{comment}\n",
                if is_block { String::new() } else { format!(" {inner}") }
            );
            if is_block {
                write(inner, &format!("{indent}  "), noise, text);
            }
        }
    }

    fn maps() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![(0..99).prop_map(Value::from), "[a-z #:é]{0,6}".prop_map(Value::from)];
        let map = |inner| prop::collection::btree_map("[a-e]", inner, 1..4).prop_map(|fields| json!(fields));
        let any = leaf.prop_recursive(3, 20, 3, move |inner| {
            prop_oneof![map(inner.clone()), prop::collection::vec(inner, 1..3).prop_map(Value::from)]
        });
        map(any.boxed())
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn a_fix_loses_no_comment_and_changes_no_other_value(
            spec in maps(),
            noise in prop::collection::vec(0..8u8, 60),
            pick: prop::sample::Index,
            action in 0..4,
            is_windows: bool,
        ) {
            let mut document = json!({"kind": "K", "spec": spec});
            let mut text = String::new();
            write(&document, "", &mut noise.into_iter().enumerate(), &mut text);
            let text = if is_windows { text.replace('\n', "\r\n") } else { text };
            let mut keys = document.paths_where(&|_| true);
            keys.retain(|path| path.0.len() > 1 && matches!(path.0.last(), Some(Step::Key(_))));
            let chosen = pick.get(&keys).clone();
            let edit = match action {
                0 => FieldEdit::Remove(chosen),
                1 => FieldEdit::Set(chosen.parent().key("new"), json!("yes")),
                2 => FieldEdit::Move { to: chosen.parent().key("new"), from: chosen },
                _ => FieldEdit::Move { to: path("new"), from: chosen },
            };
            let fixed = rewritten(&text, &|_, _| vec![edit.clone()]);
            prop_assert!(fixed.is_some(), "left alone: {edit:?} in\n{text}");
            let fixed = fixed.unwrap();
            edit.apply(&mut document);
            prop_assert_eq!(serde_saphyr::from_str::<Value>(&fixed).unwrap(), document);
            for line in text.lines() {
                let Some(start) = line.find("# above").or(line.find("# beside")) else { continue };
                let comment = &line[start..];
                let is_kept = fixed.lines().any(|line| line.ends_with(comment));
                prop_assert!(is_kept, "lost {comment} in\n{fixed}");
            }
            prop_assert!(!is_windows || !fixed.replace("\r\n", "").contains('\n'));
        }
    }
}
