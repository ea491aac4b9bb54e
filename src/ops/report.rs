//! The one result that every format of the judging commands is rendered from.

use serde::Serialize;
use serde_json::Value;

use super::wait::Ending;
use crate::base::words;
use crate::checks::{CLAIM_REUSED, Code, Finding, Findings, Severity, Skipped};
use crate::model::ResourceId;
use crate::model::gitops::Manager;
use crate::operator::claims::Fate;
use crate::operator::effects::Effects;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Would be written, were this not a plan or a dry run.
    Accepted,
    Applied,
    Unchanged,
    Refused,
    /// Some of several writes were made.
    Incomplete,
}

#[derive(Debug, Serialize)]
pub struct Managed {
    pub resource: ResourceId,
    pub managers: Vec<Manager>,
    /// The change as a merge patch, with likely credentials masked.
    pub change: Value,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    #[serde(flatten)]
    pub effects: Effects,
    pub findings: Vec<Finding>,
    pub skipped: Vec<Skipped>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub managed_by: Vec<Managed>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written: Vec<ResourceId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_written: Vec<ResourceId>,
    /// Sent, with no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unconfirmed: Option<ResourceId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outcomes: Vec<Ending>,
}

impl Report {
    /// `flags` are appended to each suggested command.
    pub fn new(found: Findings, allowed: &[&'static Code], flags: &str) -> Self {
        let mut findings = found.list;
        for finding in &mut findings {
            finding.allowed = finding.code.can_be_allowed() && allowed.contains(&finding.code);
            if let Some(command) = &mut finding.command {
                command.push_str(flags);
                finding.hint = format!("{} {command}", finding.hint);
            }
        }
        findings.sort_by(|a, b| order(a).cmp(&order(b)));
        Self { findings, skipped: found.skipped.into_iter().collect(), ..Self::default() }
    }

    /// Adds what the edit changes, and with that the verdict before any write.
    pub fn conclude(&mut self, mut effects: Effects) {
        // Where only the history shows that a claim is left over, its line must not say "created".
        let leftovers = self.findings.iter().filter(|finding| finding.code == &CLAIM_REUSED);
        for name in leftovers.flat_map(|finding| finding.subjects.iter().flatten()) {
            for claim in effects
                .claims
                .iter_mut()
                .filter(|claim| claim.item.action == Fate::Created && claim.item.name == *name)
            {
                (claim.item.action, claim.item.class) = (Fate::Reused, None);
            }
        }
        let if_allowed = if effects.resources.is_empty() { Verdict::Unchanged } else { Verdict::Accepted };
        self.verdict =
            Some(if self.findings.iter().any(Finding::blocks) { Verdict::Refused } else { if_allowed });
        self.effects = effects;
    }

    pub fn stop_midway(&mut self, mut unsent: Vec<ResourceId>, unconfirmed: Option<ResourceId>) {
        unsent.retain(|id| Some(id) != unconfirmed.as_ref());
        (self.verdict, self.not_written, self.unconfirmed) = (Some(Verdict::Incomplete), unsent, unconfirmed);
    }

    pub fn fails_at(&self, level: Option<Severity>) -> bool {
        level.is_some_and(|level| self.findings.iter().any(|finding| finding.counts_at(level)))
    }

    /// `2 errors, 1 warning`; empty when there is nothing.
    pub fn tally(findings: impl Iterator<Item = Severity> + Clone) -> String {
        let counts = [Severity::Error, Severity::Warning, Severity::Note]
            .map(|level| (level, findings.clone().filter(|found| *found == level).count()));
        words::list(
            counts
                .iter()
                .filter(|(_, count)| *count > 0)
                .map(|(level, count)| words::count(*count, &level.to_string())),
        )
    }
}

fn order(finding: &Finding) -> impl Ord {
    let Finding { step, preexisting, severity, resource, source, path, .. } = finding;
    (
        step.unwrap_or(usize::MAX),
        severity,
        preexisting,
        source,
        &resource.namespace,
        resource,
        finding.code.name,
        path,
        &finding.message,
    )
}

/// The hint without the command that JSON has at its end.
pub fn advice(finding: &Finding) -> &str {
    finding
        .command
        .as_ref()
        .and_then(|command| finding.hint.strip_suffix(command.as_str()))
        .unwrap_or(&finding.hint)
        .trim_end()
}

/// Why a finding does not count, if it does not.
pub fn standing(finding: &Finding) -> Option<&'static str> {
    finding.allowed.then_some("allowed").or(finding.preexisting.then_some("already there"))
}
