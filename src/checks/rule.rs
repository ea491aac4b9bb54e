//! How a rule is written down. Every finding comes from one, and `registry.rs` lists them all.

use serde::Serialize;
use serde_json::Value;

use super::codes;
use super::codes::Code;
use super::context::{Context, Versions};
use super::finding::Findings;
use super::rule_context::RuleContext;
use crate::base::json::{Json, scalar_text};
use crate::model::{Kind, Release, Releases, Resource};
use crate::operator::restarts::Roll;
use crate::operator::topology::Cluster;

/// Kinds, each with the pattern of a section in them.
pub type Places = &'static [(&'static [Kind], &'static str)];

/// Fields of a section, each with the test that its value must pass.
pub type Conditions = &'static [(&'static str, Test)];

/// In a condition, the rule's own field.
pub const IT: &str = "";

/// The oldest release whose source the rules were compared with.
const OLDEST_READ: Release = Release(0, 32);

/// One rule. Where it has cases that differ in release or reaction, several share a name.
#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    pub code: &'static Code,
    pub reaction: Reaction,
    /// The class and method that it follows: the operator's, or Kafka's. None for our own advice,
    /// and for what the API server or the kubelet refuses.
    pub upstream: Option<&'static str>,
    pub releases: Releases,
    /// Before this release the rule is only likely, and so gives a warning at most.
    pub certain_from: Release,
    /// The reasons of the conditions by which the operator reports it.
    pub reasons: &'static [&'static str],
    pub problem: &'static str,
    pub next: &'static str,
    pub check: Check,
    /// A command that moves the partitions itself, and waits for the move, takes care of it.
    pub is_solved_by_rebalance: bool,
    /// It says that something could not be read, and not that something is wrong.
    pub reports_a_gap: bool,
    /// The command cannot do its job while this holds, so `--allow` is taken but not offered.
    pub stops_the_command: bool,
    /// For a rule that no recording of the operator reaches.
    #[cfg(test)]
    pub example: Option<Example>,
}

/// What a rule looks at, which decides when the registry runs it.
#[derive(Debug)]
pub enum Check {
    /// Reports each of the fields for which the conditions hold.
    Fields {
        places: Places,
        fields: &'static [&'static str],
        when: Conditions,
    },
    /// Runs a function on each section in which the conditions hold.
    Section {
        places: Places,
        field: &'static str,
        when: Conditions,
        run: fn(&RuleContext, &mut Findings),
    },
    Resource(fn(&Context, &Resource, &Versions, &mut Findings)),
    /// A Kafka with its pools, once for each way in which its possible releases behave.
    Cluster(fn(&Context, &Cluster, &mut Findings)),
    /// A Kafka, with the restarts that an edit causes in it.
    Roll(fn(&Context, &Resource, &Roll, &mut Findings)),
    /// A resource that an edit deletes.
    Removal(fn(&Resource, &mut Findings)),
    /// A resource of a running cluster, when nothing is being edited.
    Live(fn(&Context, &Resource, &mut Findings)),
    /// The function of this other rule reports it, since both come out of one comparison.
    PartOf(&'static Rule),
    /// Only a command knows enough to report it.
    Command,
}

/// What the operator does about a rule's input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reaction {
    Fails,
    Warns,
    Ignores,
    /// It has no objection, and the rule is our own advice.
    Accepts,
    /// The input never reaches it, or the rule is about the state of the cluster.
    Unconcerned,
}

#[derive(Debug, Clone, Copy)]
pub enum Test {
    Set,
    Unset,
    /// Set, and not an empty text, list or map.
    Filled,
    Blank,
    Is(&'static [&'static str]),
    /// None of these, or unset.
    IsNot(&'static [&'static str]),
    Below(i64),
    Above(i64),
}

/// Changes to `checks::tests::CLUSTER`: an earlier one, then an edit that trips the rule and one that does
/// not.
#[cfg(test)]
#[derive(Debug)]
pub struct Example {
    pub release: &'static str,
    pub before: &'static str,
    pub trips: &'static str,
    pub spares: &'static str,
}

impl Test {
    pub fn passes(self, value: &Value) -> bool {
        match self {
            Self::Set => !value.is_null(),
            Self::Unset => value.is_null(),
            Self::Filled => !value.is_blank(),
            Self::Blank => value.is_blank(),
            Self::Is(choices) => scalar_text(value).is_some_and(|text| choices.contains(&&*text)),
            Self::IsNot(choices) => !Self::Is(choices).passes(value),
            Self::Below(bound) => value.as_i64().is_some_and(|number| number < bound),
            Self::Above(bound) => value.as_i64().is_some_and(|number| number > bound),
        }
    }
}

impl Rule {
    /// For the fields that a declaration leaves out.
    pub const DEFAULT: Self = Self {
        name: "",
        code: &codes::SPEC_INVALID,
        reaction: Reaction::Fails,
        upstream: None,
        releases: Releases::since(Release::OLDEST),
        certain_from: OLDEST_READ,
        reasons: &[],
        problem: "",
        next: "",
        check: Check::Command,
        is_solved_by_rebalance: false,
        reports_a_gap: false,
        stops_the_command: false,
        #[cfg(test)]
        example: None,
    };

    /// The sections that it looks at, and its fields in them. Empty for a rule about more than sections.
    pub fn sections(&self) -> (Places, &[&'static str]) {
        match &self.check {
            Check::Fields { places, fields, .. } => (places, fields),
            Check::Section { places, field, .. } => (places, std::slice::from_ref(field)),
            _ => (&[], &[]),
        }
    }

    /// Each kind that it is about, with the whole pattern of a field there.
    pub fn fields(&self) -> Vec<(Kind, String)> {
        let (places, fields) = self.sections();
        let mut all = Vec::new();
        for (kinds, section) in places {
            for field in fields {
                let pattern = format!("{section}.{field}");
                all.extend(kinds.iter().map(|kind| (*kind, pattern.trim_matches('.').to_owned())));
            }
        }
        all
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
