//! Where in the repository each field of a rendered resource was written.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use regex_lite::Regex;
use serde_json::Value;

use super::deployers::flux::substitute;
use super::input;
use super::kustomize::{PatchSource, Sources};
use super::yaml::Document;
use crate::base::json::Json;
use crate::model::origin::{Origin, PathHash, Position, Positions};

struct Patch {
    kind: String,
    /// kustomize takes a target's name as a pattern.
    name: Option<Regex>,
    positions: Positions,
}

pub struct Origins<'a> {
    sources: &'a Sources,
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
    pub fn of(
        sources: &'a Sources,
        kustomization: &Path,
        name: &dyn Fn(&Path) -> String,
        variables: Option<&BTreeMap<String, String>>,
    ) -> Self {
        let mut origins =
            Self { sources, fallback: name(kustomization), definitions: HashMap::new(), patches: Vec::new() };
        for path in &sources.resources {
            let file = Arc::from(name(path));
            for (_, Document { value, marks, duplicates }) in
                input::read(path).into_iter().flatten().flat_map(Document::into_items)
            {
                let [kind, name, namespace] =
                    ["kind", "metadata.name", "metadata.namespace"].map(|field| match variables {
                        Some(variables) => substitute(value.at(field).text(), variables),
                        None => value.at(field).text().to_owned(),
                    });
                let origin = Origin { duplicates, ..Origin::of(marks.positions(&file)) };
                origins.definitions.entry((kind, name)).or_default().push((namespace, origin));
            }
        }
        for source in &sources.patches {
            origins.add_patch(source, name);
        }
        origins
    }

    fn add_patch(&mut self, source: &PatchSource, name: &dyn Fn(&Path) -> String) {
        let documents =
            source.file.as_ref().map_or_else(|| input::parse("", &source.inline), |file| input::read(file));
        for document in documents.into_iter().flatten() {
            let (kind, pattern) = match &source.target {
                Value::Null => (
                    document.value["kind"].text(),
                    Some(regex_lite::escape(document.value.at("metadata.name").text())),
                ),
                target => (target["kind"].text(), target["name"].as_str().map(str::to_owned)),
            };
            let mut add = |file: &Path, start, fields| {
                let pattern =
                    pattern.as_ref().and_then(|pattern| Regex::new(&format!("^(?:{pattern})$")).ok());
                self.patches.push(Patch {
                    kind: kind.to_owned(),
                    name: pattern,
                    positions: Positions::new(name(file).into(), start, fields),
                });
            };
            let mut fields = patched_fields(&document);
            match &source.file {
                Some(file) => add(file, document.marks.position, fields),
                None => {
                    // The lines of a block of text follow its key. Its columns are lost.
                    let is_block = source.inline.contains('\n');
                    for (_, position) in &mut fields {
                        *position = Position {
                            line: source.position.line + if is_block { position.line } else { 0 },
                            ..source.position
                        };
                    }
                    add(&source.listed_in, source.position, fields);
                }
            }
            if !source.target["version"].is_null() {
                add(&source.listed_in, source.position, vec![(api_version(), source.position)]);
            }
        }
    }

    pub fn locate(&self, rendered: &Value) -> Origin {
        let kind = rendered["kind"].text();
        let name = rendered.at("metadata.name").text();
        // Outer kustomizations come first, and their prefixes and suffixes are outermost.
        let mut names = vec![name];
        for prefix in &self.sources.prefixes {
            names.extend(
                names.iter().filter_map(|name| name.strip_prefix(prefix.as_str())).collect::<BTreeSet<_>>(),
            );
        }
        for suffix in &self.sources.suffixes {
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
