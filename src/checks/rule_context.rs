//! One rule at one section of one resource.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::context::{Context, Versions};
use super::finding::{Finding, Findings, Severity};
use super::rule::{Check, IT, Reaction, Rule, Test};
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::secrets::masked_as;
use crate::base::words::{sentence, shortened};
use crate::catalog::references::{Reference, references_of};
use crate::model::{Kind, Release, Releases, Resource};
use crate::operator::topology::Cluster;

pub struct RuleContext<'a: 's, 's> {
    pub context: &'s Context<'a>,
    pub resource: &'s Resource,
    pub versions: &'s Versions,
    pub rule: &'static Rule,
    /// The rule's field, relative to the section.
    pub field: &'static str,
    /// The releases that the resource may be on, and that have the rule.
    pub releases: Releases,
    pub path: &'s FieldPath,
    pub value: &'s Value,
    pub shared: &'s Shared<'a>,
}

/// What several rules need of one resource, worked out for the first that asks.
#[derive(Default)]
pub struct Shared<'a> {
    cluster: OnceCell<Arc<Cluster<'a>>>,
    references: OnceCell<Vec<Reference>>,
    earlier: OnceCell<Option<Cow<'a, Resource>>>,
}

impl<'a, 's> RuleContext<'a, 's> {
    pub fn check(&self, out: &mut Findings) {
        let (Check::Fields { when, .. } | Check::Section { when, .. }) = self.rule.check else { return };
        let holds = |(name, test): &(&str, Test)| {
            test.passes(if *name == IT { self.field() } else { self.value.at(name) })
        };
        if !when.iter().all(holds) {
            return;
        }
        let earlier = out.list.len();
        match self.rule.check {
            Check::Section { run, .. } => run(self, out),
            _ => out.add(self.found_at_field()),
        }
        if self.releases != self.versions.release.range {
            for finding in out.list.split_off(earlier) {
                out.add(finding.doubted_on(self.releases));
            }
        }
    }

    /// The value of the rule's field.
    pub fn field(&self) -> &'s Value {
        if self.field.is_empty() { self.value } else { self.value.at(self.field) }
    }

    pub fn field_path(&self) -> FieldPath {
        self.path_to(self.field)
    }

    pub fn path_to(&self, dotted: &str) -> FieldPath {
        self.path.join(&FieldPath::dotted(dotted))
    }

    /// The values at a pattern inside the section, with their whole paths.
    pub fn select(&self, pattern: &str) -> Vec<(FieldPath, &'s Value)> {
        self.value.select(pattern).into_iter().map(|(path, value)| (self.path.join(&path), value)).collect()
    }

    /// The items at a pattern whose value of `key` an earlier one already has.
    pub fn repeats(&self, pattern: &str, key: &str) -> Vec<(FieldPath, &'s Value)> {
        let mut seen = HashSet::new();
        let values = self.select(pattern).into_iter().map(|(path, item)| (path.key(key), &item[key]));
        values.filter(|(_, value)| !value.is_null() && !seen.insert(*value)).collect()
    }

    pub fn cluster(&self) -> &'s Cluster<'a> {
        self.shared.cluster.get_or_init(|| self.context.cluster(&self.resource.reconciled_with()))
    }

    pub fn references(&self) -> &[Reference] {
        self.shared.references.get_or_init(|| references_of(self.resource))
    }

    /// The Kafka that the resource is labelled for.
    pub fn kafka(&self) -> Option<&'a Resource> {
        self.context.after.get(&self.resource.kafka_id()?)
    }

    /// The resource as it was, when this is an edit of it.
    pub fn earlier(&self) -> Option<&'s Resource> {
        if !self.context.is_edit {
            return None;
        }
        let unpack = || {
            let old = self.context.before.stored(&self.resource.id)?;
            let new = self.context.after.stored(&self.resource.id)?;
            (old.handle() != new.handle()).then(|| old.parse())
        };
        self.shared.earlier.get_or_init(unpack).as_deref()
    }

    /// The rule's finding in the rule's own words, at its field.
    pub fn found_at_field(&self) -> Finding {
        self.found(self.field_path(), self.rule.problem)
    }

    pub fn found(&self, path: FieldPath, problem: impl fmt::Display) -> Finding {
        self.finding(path, &problem, self.releases.newest >= self.rule.certain_from)
    }

    /// For a failure that depends on something which cannot be seen from here.
    pub fn suspected(&self, path: FieldPath, problem: impl fmt::Display) -> Finding {
        self.finding(path, &problem, false)
    }

    pub fn found_if(&self, is_certain: bool, path: FieldPath, problem: impl fmt::Display) -> Finding {
        if is_certain { self.found(path, problem) } else { self.suspected(path, problem) }
    }

    /// Reports a finding that holds on those releases that pass the test.
    pub fn on_releases(
        &self,
        test: impl Fn(Release) -> bool,
        finding: impl FnOnce() -> Finding,
    ) -> Option<Finding> {
        let span = self.releases.span_where(test)?;
        Some(if span == self.releases { finding() } else { finding().doubted_on(span) })
    }

    fn finding(&self, path: FieldPath, problem: &dyn fmt::Display, is_certain: bool) -> Finding {
        let rule = self.rule;
        let likely = if is_certain { "" } else { "likely " };
        let consequence = match (rule.reaction, self.resource.id.kind) {
            (Reaction::Fails, Kind::Topic) => {
                format!("The Topic Operator {likely}fails the topic, and leaves it as it is.")
            }
            (Reaction::Fails, Kind::User) => {
                format!("The User Operator {likely}fails the whole user, and makes no Secret for it.")
            }
            (Reaction::Fails, _) => format!("Every reconciliation {likely}fails."),
            (Reaction::Ignores, _) => format!("The operator {likely}ignores it."),
            (Reaction::Warns | Reaction::Accepts | Reaction::Unconcerned, _) => String::new(),
        };
        let message = format!("{} {consequence}", sentence(&problem.to_string()));
        let is_error = is_certain && rule.reaction == Reaction::Fails;
        let severity = if is_error { Severity::Error } else { Severity::Warning };
        let finding = rule.at(self.resource, path, message.trim_end()).hint(rule.next).severity(severity);
        if rule.reasons.is_empty() {
            return finding;
        }
        finding.symptoms(&self.resource.reconciled_with(), rule.reasons)
    }
}

/// A value inside a message: masked if it may be a credential, and never long.
pub fn quoted(key: &str, value: &Value) -> String {
    shortened(&masked_as(key, value).to_string(), 80)
}
