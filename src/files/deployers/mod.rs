//! Turns a repository into the things that get deployed.

pub mod argo;
pub mod environment;
pub mod flux;
pub mod helm;
pub mod pins;
pub mod render;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;

use self::environment::{Environment, Unread};
use serde_json::Value;

use super::documents::split_documents;
use super::walk::{real, repository_top, tidied, top_of};
use super::yaml::{Document, Marks};
use super::{input, yaml};
use crate::base::json::Json;
use crate::base::parallel::map_all;

/// Only a file with one of these in it is parsed to look for deployers.
const SIGNS: [&str; 5] =
    ["toolkit.fluxcd.io/", "argoproj.io/", "strimzi-kafka-operator", "strimzi/operator", "kind: ConfigMap"];

/// A document that may say what is deployed, and how.
pub struct Declaration {
    pub file: PathBuf,
    pub body: Value,
    pub marks: Marks,
}

impl Declaration {
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.body["kind"] == kind && self.body["apiVersion"].text().starts_with(group)
    }

    pub fn name(&self) -> &str {
        self.body.at("metadata.name").text()
    }

    /// A deployer's paths start at the top of its repository. Where a copy of a repository lies in
    /// a folder, that is the nearest folder above the file in which the path exists.
    pub fn locate(&self, path: &str) -> Option<(PathBuf, PathBuf)> {
        let path = path.trim_start_matches('/');
        let top = top_of(&self.file);
        let file = real(&self.file);
        let above = file.ancestors().skip(1).take_while(|folder| folder.starts_with(&top));
        let root = repository_top(&top)
            .into_iter()
            .chain(above.map(Path::to_owned))
            .find(|root| root.join(path).exists())?;
        // Spelled from the same place as the file, so that findings name both alike.
        let steps = file.strip_prefix(&root).ok()?.components().count();
        let root = tidied(&self.file.join("../".repeat(steps)));
        Some((tidied(&root.join(path)), root))
    }
}

pub fn declarations_in(files: &[PathBuf]) -> Vec<Declaration> {
    let read = |file: &PathBuf| {
        let bytes = input::read_bytes(file).unwrap_or_default();
        let text = input::decode("", &bytes).unwrap_or_default();
        let has_sign = |text: &str| SIGNS.iter().any(|sign| text.contains(sign));
        let mut found = Vec::new();
        if has_sign(&text) {
            for piece in split_documents(&text).iter().filter(|piece| has_sign(piece.text)) {
                let documents = yaml::parse(piece, &AtomicUsize::new(0))
                    .map(|(documents, _)| documents)
                    .unwrap_or_default();
                for (_, Document { value, marks, .. }) in documents.into_iter().flat_map(Document::into_items)
                {
                    found.push(Declaration { file: file.clone(), body: value, marks });
                }
            }
        }
        found
    };
    map_all(files, read).into_iter().flatten().collect()
}

#[derive(Default)]
pub struct Deployed {
    pub environments: Vec<Environment>,
    pub unread: Vec<Unread>,
}

impl Deployed {
    pub fn by(declarations: &[Declaration]) -> Self {
        let mut deployed = Self::default();
        for declaration in declarations {
            flux::add(declaration, declarations, &mut deployed);
            argo::add(declaration, &mut deployed);
        }
        deployed
    }

    /// What lies in another repository is worth a word only if it looks like a part of Kafka.
    fn note_remote(&mut self, declaration: &Declaration, what: &str, reason: String) {
        if sounds_like_kafka(what) || declaration.body["spec"].to_string().contains("kafka.strimzi.io/") {
            self.unread.push(Unread::of_declaration(declaration, reason));
        }
    }
}

fn sounds_like_kafka(name: &str) -> bool {
    const BESIDE_KAFKA: [&str; 8] =
        ["operator", "-ui", "exporter", "drain-cleaner", "registry", "console", "manager", "proxy"];
    let name = name.to_lowercase();
    name.contains("kafka") && !BESIDE_KAFKA.iter().any(|word| name.contains(word))
}
