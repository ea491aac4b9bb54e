//! Findings as data. Rendering is in `output`.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use serde::{Serialize, Serializer};

use crate::base::edit::FieldEdit;
use crate::base::parallel::map_chunks;
use crate::base::path::FieldPath;
use crate::model::origin::Location;
use crate::model::resource::Within;
use crate::model::snapshot::Facts;
use crate::model::{Releases, Resource, ResourceId};

/// A kind of problem. Its name is part of the command-line contract.
#[derive(Debug)]
pub struct Code {
    pub name: &'static str,
    pub severity: Severity,
    pub allow_policy: AllowPolicy,
    pub summary: &'static str,
    /// Paragraphs: what is checked, why it hurts, and what to do.
    pub explanation: &'static str,
}

/// What a user can do about a code's findings, short of mending them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AllowPolicy {
    /// `--allow` lets the write go ahead.
    Allowable,
    /// `--allow` is taken, but is not offered: the operator throws this part of the edit away.
    Discarded,
    /// The same, and worth saying even when it is old: the operator does nothing with any edit.
    Futile,
    /// `--allow` is taken, but the API server refuses the write anyway.
    ServerRefuses,
    /// Going ahead is impossible, or would overwrite someone's work.
    None,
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

/// Only a new finding counts toward the verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    New,
    Preexisting,
    Allowed,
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
    /// Which of the code's rules found it. A code with a single rule lends it its name.
    pub rule: &'static str,
    pub severity: Severity,
    pub resource: ResourceId,
    /// The overlay or the context, as on the resource.
    #[serde(flatten)]
    pub within: Option<Arc<Within>>,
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
    /// The things concerned, by name and never by position or wording. With the rule and the
    /// resource they are the finding's identity. An edit makes a problem worse when it adds one.
    #[serde(skip)]
    pub subjects: BTreeSet<String>,
    #[serde(skip)]
    pub when_old: WhenOld,
    /// The one right repair, which changes nothing that runs.
    #[serde(skip)]
    pub edits: Vec<FieldEdit>,
    /// Words by which this resource's conditions would report the same problem.
    #[serde(skip)]
    pub symptoms: Option<(ResourceId, Vec<String>)>,
}

impl Code {
    pub fn at(&'static self, resource: &Resource, path: FieldPath, message: impl Into<String>) -> Finding {
        let written = resource.as_written();
        // Another bad value in the same field is another problem.
        let value = Some(path.find(written)).filter(|value| !value.is_object() && !value.is_array());
        Finding {
            subjects: BTreeSet::from([format!("{} {}", path.by_names(written), value.unwrap_or_default())]),
            source: resource.origin.as_ref().map(|origin| origin.locate(&path)),
            cluster: resource.cluster_name().map(str::to_owned),
            path,
            ..self.about(&resource.id, message)
        }
    }

    pub fn about(&'static self, resource: &ResourceId, message: impl Into<String>) -> Finding {
        Finding {
            code: self,
            rule: self.name,
            severity: self.severity,
            resource: resource.clone(),
            cluster: None,
            within: None,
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
            subjects: BTreeSet::new(),
            when_old: WhenOld::Keep,
            edits: Vec::new(),
            symptoms: None,
        }
    }
}

impl Finding {
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    pub fn rule(self, rule: &'static str) -> Self {
        Self { rule, ..self }
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn command(self, command: String) -> Self {
        Self { command: Some(command), ..self }
    }

    /// Ends the hint with a command that shows more.
    pub fn look(self, command: String) -> Self {
        Self {
            hint: format!("{} To look further:", self.hint).trim_start().to_owned(),
            ..self.command(command)
        }
    }

    pub fn edits(self, edits: Vec<FieldEdit>) -> Self {
        Self { edits, ..self }
    }

    /// With some releases content, an error could be a false alarm.
    pub fn doubted_on(self, span: Releases) -> Self {
        Self { severity: self.severity.max(Severity::Warning), ..self.only_on(span) }
    }

    pub fn when_old(self, when_old: WhenOld) -> Self {
        Self { when_old, ..self }
    }

    pub fn subjects(self, subjects: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { subjects: subjects.into_iter().map(|subject| subject.to_string()).collect(), ..self }
    }

    pub fn symptoms(self, reporter: &ResourceId, words: impl IntoIterator<Item = impl ToString>) -> Self {
        Self {
            symptoms: Some((reporter.clone(), words.into_iter().map(|word| word.to_string()).collect())),
            ..self
        }
    }

    /// For a finding that holds in only a part of the range of releases.
    pub fn only_on(self, span: Releases) -> Self {
        let message = format!("On Strimzi {span}: {}", self.message);
        let hint = format!("{} Pass --strimzi-version for a definite answer.", self.hint).trim().to_owned();
        Self { message, hint, ..self }
    }

    pub fn standing(&self) -> Standing {
        match (self.allowed, self.preexisting) {
            (true, _) => Standing::Allowed,
            (false, true) => Standing::Preexisting,
            (false, false) => Standing::New,
        }
    }

    pub fn identity(&self) -> (&'static str, &ResourceId, &BTreeSet<String>) {
        (self.rule, &self.resource, &self.subjects)
    }

    /// Whether this refuses a write, or fails a check at this level.
    pub fn counts_at(&self, level: Severity) -> bool {
        self.severity <= level && self.standing() == Standing::New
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
    #[serde(flatten)]
    pub within: Option<Arc<Within>>,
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
        self.skipped.insert(Skipped { check: check.into(), reason: reason.into(), within: None });
    }

    pub fn skip_unreadable(&mut self, facts: &Facts) {
        for Resource { id, .. } in facts.unreadable.iter() {
            self.skip(format!("{id} in {}", id.namespace), "it is stored in a form that cannot be parsed");
        }
    }

    pub fn allow(&mut self, codes: &[&Code]) {
        for finding in &mut self.list {
            finding.allowed = finding.code.allow_policy != AllowPolicy::None && codes.contains(&finding.code);
        }
    }

    /// Names the overlay or the context that these were found in.
    pub fn within(mut self, place: Option<Within>) -> Self {
        let place = place.map(Arc::new);
        for finding in &mut self.list {
            finding.resource.within.clone_from(&place);
            finding.within.clone_from(&place);
        }
        self
    }

    /// Merges as it goes, since thousands of topics can each skip the same check.
    pub fn of_each<T: Sync>(items: &[T], check: impl Fn(&T) -> Self + Sync) -> Self {
        map_chunks(items, |chunk| chunk.iter().map(&check).collect::<Self>()).into_iter().collect()
    }

    pub fn append(&mut self, other: Self) {
        self.list.extend(other.list);
        self.skipped.extend(other.skipped);
    }
}

impl FromIterator<Findings> for Findings {
    fn from_iter<I: IntoIterator<Item = Findings>>(parts: I) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.append(part);
        }
        all
    }
}
