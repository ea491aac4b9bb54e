//! The ConfigMaps and Secrets from which Flux takes variables and values.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex_lite::Regex;
use serde_json::{Value, json};

use super::scene::Scene;
use crate::base::json::{Json, scalar_text};
use crate::base::secrets::sounds_secret;
use crate::files::tree::digest;
use crate::model::Resource;

pub enum Entry {
    Open(String),
    /// From a Secret, and so not to be printed.
    Secret(String),
    /// Known only by a digest.
    Encrypted(u64),
}

pub struct Source {
    pub entries: BTreeMap<String, Entry>,
    pub files: Vec<Arc<str>>,
}

/// The files that give an object its fields.
pub fn files_of(object: &Resource) -> Vec<Arc<str>> {
    let origin = object.origin.iter();
    let all = origin.flat_map(|origin| origin.patches.iter().chain([&origin.definition]));
    all.map(|positions| positions.file.clone()).collect()
}

/// A size, a small number or a switch gives nothing away, and a verdict can rest on it.
pub fn may_be_shown(name: &str, value: &str) -> bool {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(true|false|\d{1,3}|\d+[KMGTP]i?|\d+\.\d+(\.\d+)?)$").expect("a valid pattern")
    });
    PLAIN.is_match(value.trim()) && !sounds_secret(name)
}

/// All that the repository says of one that it does not hold: its name, and any ExternalSecret that makes it.
pub fn unseen_source(scene: &Scene, deployer: &Resource, reference: &Value) -> Value {
    let maker = scene.find("ExternalSecret", &deployer.id.namespace, reference["name"].text());
    let content = maker
        .map(|maker| ["spec.target.template", "spec.data", "spec.dataFrom"].map(|field| maker.at(field)));
    json!([reference, content])
}

/// None for one that the repository does not hold.
pub fn source_of(scene: &Scene, deployer: &Resource, reference: &Value) -> Option<Source> {
    let kind = reference["kind"].text();
    let find = |kind| scene.find(kind, &deployer.id.namespace, reference["name"].text());
    let object = if kind == "Secret" { find(kind).or_else(|| find("SealedSecret"))? } else { find(kind)? };
    let mut entries = BTreeMap::new();
    for section in ["data", "stringData", "spec.encryptedData"] {
        for (name, value) in object.at(section).entries() {
            let text = scalar_text(value).unwrap_or_default().into_owned();
            let entry = if text.starts_with("ENC[") || section == "spec.encryptedData" {
                Entry::Encrypted(digest(&text))
            } else if kind == "ConfigMap" {
                Entry::Open(text)
            } else if section == "stringData" {
                Entry::Secret(text)
            } else {
                match BASE64_STANDARD.decode(text.replace('\n', "")) {
                    Ok(bytes) => Entry::Secret(String::from_utf8_lossy(&bytes).into_owned()),
                    Err(_) => Entry::Encrypted(digest(&text)),
                }
            };
            entries.insert(name.clone(), entry);
        }
    }
    Some(Source { entries, files: files_of(object) })
}
