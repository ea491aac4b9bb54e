//! The findings in order, and the one place where they become a verdict.

use std::collections::HashSet;
use std::str::FromStr;

use serde::Serialize;

use super::allow::Allowances;
use super::{Finding, Findings, Severity, Skipped};
use crate::base::words::nearest;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Would be written, were this not a plan or a dry run.
    Accepted,
    Applied,
    Unchanged,
    Refused,
    /// Some of several writes were made, or some of the files could not be read.
    Incomplete,
}

/// How much of an edit has reached the cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    NotSent,
    /// Not sent either, and a part of it could not even be read.
    PartlyRead,
    Partial,
    Whole,
}

/// The lowest severity that gives exit status 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Never,
}

impl FailOn {
    pub const WORDS: [&str; 3] = ["error", "warning", "never"];

    pub fn stricter(self, other: Self) -> Self {
        [Self::Warning, Self::Error]
            .into_iter()
            .find(|level| [self, other].contains(level))
            .unwrap_or(Self::Never)
    }

    pub fn fails(self, judgement: &Judgement) -> bool {
        match self {
            Self::Error => judgement.fails_at(Severity::Error),
            Self::Warning => judgement.fails_at(Severity::Warning),
            Self::Never => false,
        }
    }
}

impl FromStr for FailOn {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match word {
            "error" => Ok(Self::Error),
            "warning" => Ok(Self::Warning),
            "never" => Ok(Self::Never),
            _ => Err(match nearest(word, Self::WORDS) {
                Some(meant) => format!("no such level; did you mean {meant}?"),
                None => "expected error, warning or never".to_owned(),
            }),
        }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Judgement {
    /// Worst first.
    pub findings: Vec<Finding>,
    pub skipped: Vec<Skipped>,
}

impl Judgement {
    pub fn new(mut found: Findings, allowed: &Allowances) -> Self {
        allowed.mark(&mut found);
        found.list.sort_by(|a, b| order(a).cmp(&order(b)));
        Self { findings: found.list, skipped: found.skipped.into_iter().collect() }
    }

    pub fn absorb(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.findings.sort_by(|a, b| order(a).cmp(&order(b)));
        self.skipped.extend(other.skipped);
        self.skipped.sort();
        self.skipped.dedup();
    }

    /// While a check that used to run cannot, nothing that was found earlier counts as resolved.
    pub fn keep_unrefuted(&mut self, earlier: &Self, always_skipped: &[Skipped]) {
        if self.skipped.iter().any(|skipped| !always_skipped.contains(skipped)) {
            let present: HashSet<_> = self.findings.iter().map(Finding::identity).collect();
            let unseen: Vec<_> =
                earlier.findings.iter().filter(|old| !present.contains(&old.identity())).cloned().collect();
            self.findings.extend(unseen);
        }
    }

    pub fn fails_at(&self, level: Severity) -> bool {
        self.findings.iter().any(|finding| finding.counts_at(level))
    }

    pub fn refuses(&self) -> bool {
        self.fails_at(Severity::Error)
    }

    pub fn verdict(&self, changes_something: bool, delivery: Delivery) -> Verdict {
        match delivery {
            Delivery::Partial => Verdict::Incomplete,
            _ if self.refuses() => Verdict::Refused,
            Delivery::PartlyRead => Verdict::Incomplete,
            _ if !changes_something => Verdict::Unchanged,
            Delivery::NotSent => Verdict::Accepted,
            Delivery::Whole => Verdict::Applied,
        }
    }
}

fn order(finding: &Finding) -> impl Ord {
    let Finding { step, preexisting, severity, resource, source, path, .. } = finding;
    (
        step.unwrap_or(usize::MAX),
        severity,
        preexisting,
        &resource.within,
        source,
        &resource.namespace,
        resource,
        finding.code().name,
        path,
        &finding.message,
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::Finding;
    use crate::checks::Findings;
    use crate::checks::allow::Allowances;
    use crate::checks::rules::commands::SERVER_REFUSED;
    use crate::checks::rules::fields::UNKNOWN_FIELD;
    use crate::model::Kind;
    use crate::model::ResourceId;

    #[test]
    fn only_a_new_error_that_is_not_allowed_refuses() {
        for (rule, preexisting, is_allowed, verdict) in [
            (&UNKNOWN_FIELD, false, false, Verdict::Refused),
            (&UNKNOWN_FIELD, true, false, Verdict::Accepted),
            (&UNKNOWN_FIELD, false, true, Verdict::Accepted),
            (&SERVER_REFUSED, false, true, Verdict::Refused),
        ] {
            let mut found = Findings::default();
            found.add(Finding { preexisting, ..rule.about(&ResourceId::new(Kind::Topic, "", "t"), "") });
            let entries = if is_allowed { vec![rule.code.name.parse().unwrap()] } else { Vec::new() };
            let judgement = Judgement::new(found, &Allowances { entries, ..Allowances::default() });
            assert_eq!(judgement.verdict(true, Delivery::NotSent), verdict);
            assert_eq!(judgement.verdict(true, Delivery::Partial), Verdict::Incomplete);
        }
    }
}
