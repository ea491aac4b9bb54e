//! Where in the repository each field of a rendered resource was written.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use regex_lite::Regex;
use serde_json::Value;

use super::kustomize::{Build, PatchSource};
use super::variables::Variables;
use crate::base::json::Json;
use crate::files::input;
use crate::files::tree::Tree;
use crate::files::walk::kustomization_in;
use crate::files::yaml::Document;
use crate::model::origin::{Origin, PathHash, Position, Positions};

struct Patch {
    kind: String,
    /// kustomize takes a target's name as a pattern.
    name: Option<Regex>,
    positions: Positions,
}

pub struct Origins<'a> {
    build: &'a Build,
    /// The kustomization itself, for what comes from a remote base or a generator.
    fallback: String,
    /// By kind and name, each with the namespace that it was written with.
    definitions: HashMap<(String, String), Vec<(String, Origin)>>,
    patches: Vec<Patch>,
}

fn api_version() -> PathHash {
    PathHash::default().then(PathHash::of_key("apiVersion"))
}

/// The fields that a strategic merge patch, or a list of JSON patch operations, sets.
fn patched_fields(Document { value, marks, .. }: &Document) -> Vec<(PathHash, Position)> {
    let mut fields = Vec::new();
    if value.is_object() {
        marks.flatten(PathHash::default(), &mut fields);
        let name = PathHash::default().then(PathHash::of_key("metadata")).then(PathHash::of_key("name"));
        fields.retain(|(hash, _)| *hash != name);
    }
    for (operation, (_, marks)) in value.items().iter().zip(&marks.children) {
        let step = |part: &str| {
            part.parse().map_or_else(
                |_| PathHash::of_key(&part.replace("~1", "/").replace("~0", "~")),
                PathHash::of_index,
            )
        };
        let path =
            operation["path"].text().split('/').skip(1).map(step).fold(PathHash::default(), PathHash::then);
        fields.push((path, marks.position));
        if let Some(inside) = marks.child(PathHash::of_key("value")) {
            inside.flatten(path, &mut fields);
        }
    }
    fields
}

impl<'a> Origins<'a> {
    pub fn of(tree: &Tree, build: &'a Build, variables: Option<&Variables>) -> Self {
        let fallback = tree.name(&kustomization_in(&build.folder).unwrap_or(build.folder.clone()));
        let mut origins = Self { build, fallback, definitions: HashMap::new(), patches: Vec::new() };
        let filled_in = |value: &Value| match variables {
            Some(variables) => variables.substitute(value.text(), &mut Vec::new()),
            None => value.text().to_owned(),
        };
        for path in &build.resources {
            let file = Arc::from(tree.name(path));
            let documents = tree.documents(path).unwrap_or_default();
            for (_, Document { value, marks, duplicates }) in
                documents.into_iter().flat_map(Document::into_items)
            {
                let header = (filled_in(&value["kind"]), filled_in(value.at("metadata.name")));
                let namespace = filled_in(value.at("metadata.namespace"));
                let origin = Origin { duplicates, ..Origin::of(marks.positions(&file)) };
                origins.definitions.entry(header).or_default().push((namespace, origin));
            }
        }
        for source in &build.patches {
            origins.add_patch(tree, source);
        }
        origins
    }

    fn add_patch(&mut self, tree: &Tree, source: &PatchSource) {
        let documents = match &source.file {
            Some(file) => tree.documents(file),
            None => input::parse("", &source.inline),
        };
        let listed_in = &source.listed_at.file;
        let listed_at = source.listed_at.position;
        for document in documents.into_iter().flatten() {
            let (kind, pattern) = match &source.target {
                Value::Null => (
                    document.value["kind"].text(),
                    Some(regex_lite::escape(document.value.at("metadata.name").text())),
                ),
                target => (target["kind"].text(), target["name"].as_str().map(str::to_owned)),
            };
            let name = pattern.and_then(|pattern| Regex::new(&format!("^(?:{pattern})$")).ok());
            let mut add = |file: Arc<str>, start, fields| {
                let positions = Positions::new(file, start, fields);
                self.patches.push(Patch { kind: kind.to_owned(), name: name.clone(), positions });
            };
            let mut fields = patched_fields(&document);
            if let Some(file) = &source.file {
                add(tree.name(file).into(), document.marks.position, fields);
            } else {
                // The lines of a block of text follow its key. Its columns are lost.
                let is_block = source.inline.contains('\n');
                for (_, position) in &mut fields {
                    let offset = if is_block { position.line } else { 0 };
                    *position = Position { line: listed_at.line + offset, ..listed_at };
                }
                add(listed_in.clone(), listed_at, fields);
            }
            if !source.target["version"].is_null() {
                add(listed_in.clone(), listed_at, vec![(api_version(), listed_at)]);
            }
        }
    }

    pub fn locate(&self, rendered: &Value) -> Origin {
        let kind = rendered["kind"].text();
        let name = rendered.at("metadata.name").text();
        // Outer kustomizations come first, and their prefixes and suffixes are outermost.
        let mut names = vec![name];
        for prefix in &self.build.prefixes {
            names.extend(
                names.iter().filter_map(|name| name.strip_prefix(prefix.as_str())).collect::<BTreeSet<_>>(),
            );
        }
        for suffix in &self.build.suffixes {
            names.extend(
                names.iter().filter_map(|name| name.strip_suffix(suffix.as_str())).collect::<BTreeSet<_>>(),
            );
        }
        let candidates =
            names.iter().rev().find_map(|name| self.definitions.get(&(kind.to_owned(), (*name).to_owned())));
        let own = candidates.and_then(|all| {
            all.iter().find(|(namespace, _)| rendered.at("metadata.namespace") == namespace).or(all.first())
        });
        let applies = |patch: &&Patch| {
            (patch.kind.is_empty() || patch.kind == kind)
                && patch.name.as_ref().is_none_or(|pattern| names.iter().any(|name| pattern.is_match(name)))
        };
        Origin {
            patches: self.patches.iter().filter(applies).map(|patch| patch.positions.clone()).collect(),
            ..own.map_or_else(|| Origin::whole_file(&self.fallback), |(_, origin)| origin.clone())
        }
    }
}
