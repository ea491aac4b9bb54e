//! The schemas that a resource is checked against: the cluster's, those of `--crds`, or the built-in ones.

use std::collections::HashSet;

use serde_json::Value;

use super::context::Context;
use super::finding::Findings;
use super::rules::fields::{UNSERVED_API, UNSERVED_KIND};
use crate::base::path::FieldPath;
use crate::base::words;
use crate::catalog::schemas::{WITH_SCHEMAS, built_in_schemas, built_in_versions};
use crate::model::schema::Schema;
use crate::model::schema::validate::Violation;
use crate::model::{Kind, Release, Releases, Resource};
use crate::operator::detect::Detected;

pub enum Validator<'a> {
    Given(&'a Schema),
    BuiltIn { kind: Kind, version: &'static str, range: Releases },
    None,
}

impl<'a> Validator<'a> {
    /// Reports a kind or an API version that is not served.
    pub fn of(context: &Context<'a>, resource: &Resource, release: &Detected, out: &mut Findings) -> Self {
        let kind = resource.id.kind;
        let version = resource.version();
        let facts = context.facts;
        if let Some(schema) = facts.schema(kind, version) {
            return Self::Given(schema);
        }
        let assumed =
            if release.is_newer_than_known() { Releases::only(Release::NEWEST) } else { release.range };
        let range = assumed.shared_with(WITH_SCHEMAS);
        let built_in = range.map(|range| built_in_versions(kind, range)).unwrap_or_default();
        // A few CRD files say nothing about the kinds that they leave out.
        let knows_all_kinds =
            context.is_live() || facts.served.has(Kind::Kafka) && facts.served.has(Kind::Topic);
        let (served, is_complete): (Vec<&str>, _) = match facts.served.versions(kind) {
            [] if !knows_all_kinds => (
                built_in.iter().copied().collect(),
                range == Some(assumed) && !matches!(kind, Kind::Unfamiliar(_)),
            ),
            versions => (versions.iter().map(String::as_str).collect(), true),
        };
        let spelling = || {
            words::nearest(kind.name(), Kind::familiar().map(Kind::name)).filter(|name| *name != kind.name())
        };
        if served.is_empty() && (is_complete || spelling().is_some()) {
            let hint = spelling().map_or("Check the kind against your Strimzi release.".to_owned(), |name| {
                format!("Did you mean {name}?")
            });
            out.add(
                UNSERVED_KIND
                    .at(resource, FieldPath::dotted("kind"), format!("There is no CRD for kind {kind}."))
                    .hint(hint),
            );
        } else if is_complete && !served.contains(&version) {
            let finding = UNSERVED_API.at(
                resource,
                FieldPath::dotted("apiVersion"),
                format!("{kind} is not served in API version {version}."),
            );
            out.add(finding.hint(format!("Use one of: {}.", words::list(served))));
        } else if let Some((version, range)) = built_in.get(version).zip(range) {
            return Self::BuiltIn { kind, version, range };
        } else if resource.submitted.is_none() {
            out.skip(
                "schema",
                format!(
                    "the plugin has none for {kind} {version} in Strimzi {}; pass --crds PATH",
                    release.version
                ),
            );
        }
        Self::None
    }

    pub fn newest(&self) -> Option<&'a Schema> {
        match self {
            Self::Given(schema) => Some(schema),
            Self::BuiltIn { kind, version, range } => built_in_schemas(*kind, version, *range).next(),
            Self::None => None,
        }
    }

    /// Of a range of releases, only what every one of them objects to.
    pub fn violations(&self, value: &Value) -> Vec<Violation> {
        let mut found = self.newest().map(|schema| schema.violations(value)).unwrap_or_default();
        let Self::BuiltIn { kind, version, range } = self else { return found };
        for older in built_in_schemas(*kind, version, *range).skip(1) {
            if found.is_empty() {
                break;
            }
            let theirs = older.violations(value);
            let only_theirs = covered_by(&found);
            let is_shared = covered_by(&theirs);
            let deeper: Vec<_> =
                theirs.iter().filter(|violation| only_theirs(violation) == Some(false)).cloned().collect();
            found = found
                .iter()
                .filter(|violation| is_shared(violation).is_some())
                .cloned()
                .chain(deeper)
                .collect();
        }
        found
    }
}

/// Tells whether these violations cover a given one: exactly, or by a field further out.
fn covered_by(violations: &[Violation]) -> impl Fn(&Violation) -> Option<bool> + use<> {
    let paths: HashSet<FieldPath> = violations.iter().map(|violation| violation.path.clone()).collect();
    move |violation| {
        let steps = &violation.path.0;
        let covering =
            (1..=steps.len()).rev().find(|length| paths.contains(&FieldPath(steps[..*length].to_vec())))?;
        Some(covering == steps.len())
    }
}
