//! How a rule is written down.

use serde::Serialize;
use serde_json::Value;

use super::finding::{Code, Findings, Severity};
use super::live::conditions::OPERATOR_WARNING;
use super::rule_context::RuleContext;
use super::rules::families::{RISKY_SETTING, SETTING_IGNORED};
use crate::base::json::{Json, scalar_text};
use crate::base::words::has_word;
use crate::model::{Kind, Release, Releases};

pub type Places = &'static [(&'static [Kind], &'static str)];

/// What the operator does about a rule's input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reaction {
    Fails,
    Warns,
    Ignores,
    /// It has no objection, and the rule is our own advice.
    Accepts,
}

#[derive(Debug, Clone, Copy)]
pub enum Test {
    Set,
    Unset,
    /// Set, and not an empty text, list or map.
    Filled,
    Blank,
    /// One of these words.
    Is(&'static str),
    /// None of these words, or unset.
    IsNot(&'static str),
    Below(i64),
    Above(i64),
}

impl Test {
    pub fn passes(self, value: &Value) -> bool {
        match self {
            Self::Set => !value.is_null(),
            Self::Unset => value.is_null(),
            Self::Filled => !value.is_blank(),
            Self::Blank => value.is_blank(),
            Self::Is(words) => scalar_text(value).is_some_and(|text| has_word(words, &text)),
            Self::IsNot(words) => !Self::Is(words).passes(value),
            Self::Below(bound) => value.as_i64().is_some_and(|number| number < bound),
            Self::Above(bound) => value.as_i64().is_some_and(|number| number > bound),
        }
    }
}

/// In a condition, the rule's own field. Any other name is a field of the section.
pub const IT: &str = "";

#[derive(Clone, Copy)]
pub struct Rule {
    pub name: &'static str,
    pub code: &'static Code,
    pub reaction: Reaction,
    /// The sections that it looks at.
    pub places: Places,
    /// Relative to the section.
    pub field: &'static str,
    pub releases: Releases,
    /// Before this release the rule was neither observed nor read in the source.
    pub certain_from: Release,
    pub conditions: &'static [(&'static str, Test)],
    /// Runs where the conditions hold, and does the reporting.
    pub function: Option<fn(&RuleContext, &mut Findings)>,
    pub problem: &'static str,
    pub next: &'static str,
    /// The reason of the condition by which the operator reports it.
    pub reason: &'static str,
}

impl Rule {
    /// The start of every rule about these sections. `code` is for those that fail.
    pub const fn on(places: Places, code: &'static Code) -> Self {
        Self {
            name: "",
            code,
            reaction: Reaction::Fails,
            places,
            field: "",
            releases: Releases::since(Release::OLDEST),
            certain_from: Release(0, 45),
            conditions: &[],
            function: None,
            problem: "",
            next: "",
            reason: "",
        }
    }

    pub const fn fails(self, name: &'static str, field: &'static str) -> Self {
        Self { name, field, ..self }
    }

    pub const fn ignores(self, name: &'static str, field: &'static str) -> Self {
        Self { name, field, reaction: Reaction::Ignores, code: &SETTING_IGNORED, ..self }
    }

    pub const fn warns(self, name: &'static str, field: &'static str, reason: &'static str) -> Self {
        Self { name, field, reason, reaction: Reaction::Warns, code: &OPERATOR_WARNING, ..self }
    }

    pub const fn advises(self, name: &'static str, field: &'static str) -> Self {
        Self { name, field, reaction: Reaction::Accepts, code: &RISKY_SETTING, ..self }
    }

    pub const fn code(self, code: &'static Code) -> Self {
        Self { code, ..self }
    }

    pub const fn when(self, conditions: &'static [(&'static str, Test)]) -> Self {
        Self { conditions, ..self }
    }

    pub const fn by(self, function: fn(&RuleContext, &mut Findings)) -> Self {
        Self { function: Some(function), ..self }
    }

    pub const fn says(self, problem: &'static str, next: &'static str) -> Self {
        Self { problem, next, ..self }
    }

    pub const fn since(self, major: u16, minor: u16) -> Self {
        Self { releases: Releases { oldest: Release(major, minor), ..self.releases }, ..self }
    }

    pub const fn until(self, major: u16, minor: u16) -> Self {
        Self { releases: Releases { newest: Release(major, minor), ..self.releases }, ..self }
    }

    /// For rules that are the same in the source of Strimzi 0.32.
    pub const fn long_standing(self) -> Self {
        Self { certain_from: Release(0, 32), ..self }
    }

    pub fn severity(&self) -> Severity {
        if self.reaction == Reaction::Fails { Severity::Error } else { Severity::Warning }
    }

    /// Each kind that it is about, with the whole pattern of its field there.
    pub fn fields(&self) -> impl Iterator<Item = (Kind, String)> {
        self.places.iter().flat_map(|(kinds, section)| {
            kinds.iter().map(|kind| (*kind, [*section, self.field].join(".").trim_matches('.').to_owned()))
        })
    }
}
