//! Judging with values that are not known. Doubt never turns an error into a pass.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::checks::{Finding, Findings, Severity};
use crate::files::render::variables::ANY_OTHER;
use crate::files::repository::environment::Environment;
use crate::files::repository::side::Side;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::stored::Stored;
use crate::model::variables::{VARIABLE, unknown_fields};

/// The fields on which the verdict about an edit rests.
#[rustfmt::skip]
const DECISIVE: &[&str] = &[
    "size", "class", "deleteClaim", "id", "replicas", "roles", "partitions", "topicName", "version",
    "metadataVersion", CLUSTER_LABEL,
];

/// A resource, with a digest of each variable that a Secret gives it.
pub struct WithSecrets<'a> {
    pub stored: &'a Stored,
    pub sealed: &'a BTreeMap<String, u64>,
}

impl WithSecrets<'_> {
    fn source_of(&self, variable: &str) -> Option<&u64> {
        self.sealed.get(variable).or(self.sealed.get(ANY_OTHER))
    }
}

/// Both states with each undecidable field taken to stay, so that it hides nothing beside it.
pub struct Settled {
    pub old: Stored,
    pub new: Stored,
    pub fields: Vec<FieldPath>,
}

/// None when no decisive field changes to or from an unknown value.
pub fn settle_unknowns(old: &WithSecrets, new: &WithSecrets) -> Option<Settled> {
    if !old.stored.may_mention("${") && !new.stored.may_mention("${") {
        return None;
    }
    let mut before = old.stored.parse().into_owned();
    let mut after = new.stored.parse().into_owned();
    let unknown_after = unknown_fields(&after.body);
    let mut fields = Vec::new();
    for field in unknown_after.iter().chain(&unknown_fields(&before.body)) {
        let was = field.find(&before.body).clone();
        let is = field.find(&after.body).clone();
        let is_resealed = || {
            VARIABLE
                .captures_iter(is.text())
                .any(|found| old.source_of(&found["name"]) != new.source_of(&found["name"]))
        };
        let is_added_or_removed =
            [&before, &after].iter().any(|state| field.parent().find(&state.body).is_null());
        if !DECISIVE.contains(&field.last_key()) || is_added_or_removed || (was == is && !is_resealed()) {
            continue;
        }
        if !fields.contains(field) {
            fields.push(field.clone());
        }
        if unknown_after.contains(field) {
            set(&mut after.body, field, was);
        } else {
            set(&mut before.body, field, is);
        }
    }
    (!fields.is_empty()).then(|| Settled { old: before.into(), new: after.into(), fields })
}

fn set(body: &mut Value, field: &FieldPath, value: Value) {
    if let Some(slot) = body.pointer_mut(&field.pointer()).filter(|_| !value.is_null()) {
        *slot = value;
    }
}

/// An error that rests on made-up values could be a false alarm. `is_sure` exempts findings. Returns the
/// deployments whose errors became warnings.
pub fn soften_guessed(
    side: &Side,
    environment: &Environment,
    found: &mut Findings,
    is_sure: impl Fn(&Finding, usize) -> bool,
) -> HashSet<usize> {
    let lacks_values = |home: &usize| side.deployments[*home].lacks_values;
    let mut softened = HashSet::new();
    for finding in found.list.iter_mut().filter(|finding| finding.severity == Severity::Error) {
        let Some(home) = environment.home_of(&finding.resource).filter(lacks_values) else { continue };
        if !is_sure(finding, home) {
            if finding.blocks() {
                softened.insert(home);
            }
            finding.severity = Severity::Warning;
        }
    }
    for home in environment.members.iter().filter(|home| lacks_values(home)) {
        let name = &side.deployments[*home].name;
        found.skip(format!("a sure answer about {name}"), "its real values are not all known");
    }
    softened
}

/// An error that `judge_without` does not find too rests on a guess, and becomes a warning.
pub fn soften_unless_sure(found: &mut Findings, judge_without: impl FnOnce() -> Findings) {
    if found.list.iter().all(|finding| finding.severity != Severity::Error) {
        return;
    }
    let without = judge_without().list;
    let errors = without.iter().filter(|finding| finding.severity == Severity::Error);
    let sure: HashSet<_> = errors.map(Finding::identity).collect();
    for finding in found.list.iter_mut().filter(|finding| !sure.contains(&finding.identity())) {
        finding.severity = finding.severity.max(Severity::Warning);
    }
}
