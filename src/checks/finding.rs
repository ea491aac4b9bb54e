//! Findings as data. Rendering is in `output`.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::Code;
use super::rule::Rule;
use crate::base::edit::FieldEdit;
use crate::base::parallel::map_chunks;
use crate::base::path::FieldPath;
use crate::model::kind::FILE;
use crate::model::origin::Location;
use crate::model::resource::Within;
use crate::model::snapshot::Facts;
use crate::model::{Releases, Resource, ResourceId};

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

/// How a finding's command relates to its hint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommandRole {
    /// The hint is the next step, and the command takes it.
    NextStep,
    /// The hint only says what the command is for.
    Offer,
    /// The command shows more, and changes nothing.
    CloserLook,
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub resource: ResourceId,
    /// The name of the cluster that the resource is, or is labelled for.
    pub cluster: Option<String>,
    pub path: FieldPath,
    pub message: String,
    pub hint: String,
    /// A shell command that the hint leads up to.
    pub command: Option<String>,
    pub command_role: CommandRole,
    pub source: Option<Location>,
    pub replacement: Option<String>,
    /// The reason of the operator's condition, when it reports this too.
    pub reason: Option<String>,
    pub reported_at: Option<Timestamp>,
    /// The place in the order of an upgrade's blockers.
    pub step: Option<usize>,
    /// It was there before the edit, and the edit makes it no worse.
    pub preexisting: bool,
    pub allowed: bool,
    /// The reason that the settings file gives.
    pub allowed_because: Option<String>,
    /// The things concerned, by name and never by position or wording. An edit makes a problem
    /// worse when it adds one.
    pub subjects: BTreeSet<String>,
    /// The values that it follows from, beside the one at `path`. If one is unknown, so is the finding.
    pub rests_on: Vec<String>,
    pub when_old: WhenOld,
    /// The one right repair, which changes nothing that runs.
    pub edits: Vec<FieldEdit>,
    /// Words by which this resource's conditions would report the same problem.
    pub symptoms: Option<(ResourceId, Vec<String>)>,
}

/// Two findings are the same when these agree. Their wording and their position never count.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    pub rule: &'static str,
    pub resource: ResourceId,
    pub subjects: BTreeSet<String>,
}

impl Rule {
    pub fn at(&'static self, resource: &Resource, path: FieldPath, message: impl Into<String>) -> Finding {
        let written = resource.as_written();
        // Another bad value in the same field is another problem.
        let value = match path.find(written) {
            Value::Object(_) | Value::Array(_) => &Value::Null,
            plain => plain,
        };
        Finding {
            subjects: BTreeSet::from([format!("{} {value}", path.by_names(written))]),
            source: resource.origin.as_ref().map(|origin| origin.locate(&path)),
            cluster: resource.cluster_name().map(str::to_owned),
            path,
            ..self.about(&resource.id, message)
        }
    }

    /// For a finding that is about a file, and not about a resource in it.
    pub fn in_file(&'static self, place: Location, message: impl Into<String>) -> Finding {
        let about = self.about(&ResourceId::new(FILE, "", &place.file), message);
        Finding { source: Some(place), ..about }
    }

    pub fn about(&'static self, resource: &ResourceId, message: impl Into<String>) -> Finding {
        Finding {
            rule: self,
            severity: self.code.severity,
            resource: resource.clone(),
            cluster: None,
            path: FieldPath::default(),
            message: message.into(),
            hint: String::new(),
            command: None,
            command_role: CommandRole::NextStep,
            source: None,
            replacement: None,
            reason: None,
            reported_at: None,
            step: None,
            preexisting: false,
            allowed: false,
            allowed_because: None,
            subjects: BTreeSet::new(),
            rests_on: Vec::new(),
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

    /// Under a step of a route, every rule's finding is an upgrade blocker.
    pub fn code(&self) -> &'static Code {
        if self.step.is_some() { &super::codes::UPGRADE_BLOCKER } else { self.rule.code }
    }

    /// Whether it has this code.
    pub fn is(&self, code: &Code) -> bool {
        self.code() == code
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn command(self, command: String) -> Self {
        Self { command: Some(command), command_role: CommandRole::NextStep, ..self }
    }

    pub fn offer(self, purpose: &str, command: String) -> Self {
        Self { command_role: CommandRole::Offer, ..self.hint(purpose).command(command) }
    }

    pub fn look(self, command: String) -> Self {
        Self { command_role: CommandRole::CloserLook, ..self.command(command) }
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

    pub fn rests_on(mut self, values: impl IntoIterator<Item = impl ToString>) -> Self {
        self.rests_on.extend(values.into_iter().map(|value| value.to_string()));
        self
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

    pub fn identity(&self) -> Identity {
        Identity { rule: self.rule.name, resource: self.resource.clone(), subjects: self.subjects.clone() }
    }

    /// Whether this is the same problem as `later`, and at least as bad.
    pub fn covers(&self, later: &Self) -> bool {
        self.rule == later.rule
            && self.resource == later.resource
            && self.severity <= later.severity
            && self.subjects.is_superset(&later.subjects)
    }

    /// Whether this refuses a write, or fails a check at this level.
    pub fn counts_at(&self, level: Severity) -> bool {
        self.severity <= level && self.standing() == Standing::New
    }

    /// Whether it shows that something does not run as it should.
    pub fn degrades_health(&self) -> bool {
        self.code().degrades_health && !self.rule.reports_a_gap && self.counts_at(Severity::Warning)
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

/// Keeps the first of the findings that are the same and stand in the same file.
pub fn drop_repeats(findings: &mut Vec<Finding>) {
    let mut seen = HashSet::new();
    findings.retain(|finding| {
        let file = finding.source.as_ref().map(|source| source.file.clone());
        seen.insert((finding.identity(), finding.severity, finding.path.clone(), file))
    });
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
