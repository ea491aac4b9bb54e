//! Findings as data. Rendering is in `output`.

use std::collections::BTreeSet;
use std::fmt;

use k8s_openapi::jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::base::path::FieldPath;
use crate::base::words::shell_word;
use crate::model::origin::Location;
use crate::model::{Resource, ResourceId};

/// A kind of problem. Its name is part of the command-line contract.
#[derive(Debug)]
pub struct Code {
    pub name: &'static str,
    pub severity: Severity,
    pub summary: &'static str,
    /// Paragraphs: what is checked, why it hurts, and what to do.
    pub explanation: &'static str,
}

impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

/// Worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}

/// What becomes of a finding that no edit introduced.
#[derive(Debug, Clone, Copy)]
pub enum WhenOld {
    Keep,
    Lower(Severity),
    Drop,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub code: &'static Code,
    pub severity: Severity,
    pub resource: ResourceId,
    /// The name of the cluster that the resource is, or is labelled for.
    #[serde(skip)]
    pub cluster: Option<String>,
    pub path: FieldPath,
    pub message: String,
    pub hint: String,
    /// A shell command that the hint leads up to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replacement: Option<String>,
    /// The reason of the operator's condition, when it reports this too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reported_at: Option<Timestamp>,
    /// The place in the order of an upgrade's blockers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
    /// It was there before the edit, and the edit makes it no worse.
    pub preexisting: bool,
    pub allowed: bool,
    /// What is at risk. An edit makes a problem worse when it adds to this set.
    #[serde(skip)]
    pub subjects: Option<BTreeSet<String>>,
    #[serde(skip)]
    pub when_old: WhenOld,
    /// Words by which this resource's conditions would report the same problem.
    #[serde(skip)]
    pub symptoms: Option<(ResourceId, Vec<String>)>,
}

impl Code {
    pub fn at(&'static self, resource: &Resource, path: FieldPath, message: impl Into<String>) -> Finding {
        Finding {
            source: resource.origin.as_ref().map(|origin| origin.locate(&path)),
            cluster: resource.cluster_name().map(str::to_owned),
            path,
            ..self.about(&resource.id, message)
        }
    }

    pub fn about(&'static self, resource: &ResourceId, message: impl Into<String>) -> Finding {
        Finding {
            code: self,
            severity: self.severity,
            resource: resource.clone(),
            cluster: None,
            path: FieldPath::default(),
            message: message.into(),
            hint: String::new(),
            command: None,
            source: None,
            replacement: None,
            reason: None,
            reported_at: None,
            step: None,
            preexisting: false,
            allowed: false,
            subjects: None,
            when_old: WhenOld::Keep,
            symptoms: None,
        }
    }
}

impl Finding {
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn command(self, command: String) -> Self {
        Self { command: Some(command), ..self }
    }

    pub fn when_old(self, when_old: WhenOld) -> Self {
        Self { when_old, ..self }
    }

    pub fn subjects(self, subjects: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { subjects: Some(subjects.into_iter().map(|subject| subject.to_string()).collect()), ..self }
    }

    pub fn symptoms(self, holder: &ResourceId, words: impl IntoIterator<Item = impl ToString>) -> Self {
        Self {
            symptoms: Some((holder.clone(), words.into_iter().map(|word| word.to_string()).collect())),
            ..self
        }
    }

    /// Whether this refuses a write, or fails a check at this level.
    pub fn counts_at(&self, level: Severity) -> bool {
        self.severity <= level && !self.allowed && !self.preexisting
    }

    pub fn blocks(&self) -> bool {
        self.counts_at(Severity::Error)
    }
}

/// A check that could not run.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Skipped {
    pub check: String,
    pub reason: String,
}

#[derive(Debug, Default)]
pub struct Findings {
    pub list: Vec<Finding>,
    pub skipped: BTreeSet<Skipped>,
}

impl Findings {
    pub fn add(&mut self, finding: Finding) {
        self.list.push(finding);
    }

    pub fn skip(&mut self, check: impl Into<String>, reason: impl Into<String>) {
        self.skipped.insert(Skipped { check: check.into(), reason: reason.into() });
    }

    pub fn append(&mut self, other: Self) {
        self.list.extend(other.list);
        self.skipped.extend(other.skipped);
    }
}

/// The command that sets one field of a live resource, changing as little as possible.
pub fn patch_command(resource: &Resource, path: &FieldPath, value: &Value) -> String {
    let mut edited = resource.body.clone();
    edited.pointer_mut(&path.pointer()).into_iter().for_each(|field| field.clone_from(value));
    let patch = serde_json::to_string(&json_patch::diff(&resource.body, &edited)).unwrap_or_default();
    format!("{} --type json -p {}", command_on("patch", &resource.id), shell_word(&patch))
}

pub fn command_on(verb: &str, id: &ResourceId) -> String {
    let target = format!("{}/{}", id.kind.singular(), id.name);
    format!("kubectl strimzi {verb} {} -n {}", shell_word(&target), shell_word(&id.namespace))
}
