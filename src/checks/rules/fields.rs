//! Fields that the API server prunes or refuses, or that the operator ignores.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use crate::base::diff::{Pairing, differences};
use crate::base::edit::FieldEdit;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words;
use crate::catalog::{deprecations, unions};
use crate::checks::context::{Context, Versions};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::validator::Validator;
use crate::checks::{Finding, Findings, Severity, codes, security};
use crate::model::schema::{Fault, Schema, Violation};
use crate::model::{Release, Resource};

pub static RULES: &[&Rule] = &[
    &UNKNOWN_FIELD,
    &UNION_FOREIGN_FIELD,
    &INVALID_VALUE,
    &MISSING_FIELD,
    &UNSERVED_API,
    &UNSERVED_KIND,
    &DUPLICATE_KEY,
];

pub static UNKNOWN_FIELD: Rule = Rule {
    name: "unknown-field",
    code: &codes::UNKNOWN_FIELD,
    reaction: Unconcerned,
    problem: "The CRD does not have the field, so the API server drops it",
    next: "Move it, correct its spelling, or remove it.",
    check: Check::Resource(unknown_fields),
    ..Rule::DEFAULT
};

pub static UNION_FOREIGN_FIELD: Rule = Rule {
    name: "union-foreign-field",
    code: &codes::UNKNOWN_FIELD,
    reaction: Warns,
    upstream: Some("ValidationVisitor.visitObject"),
    problem: "A field belongs to another type of its section, in any kind",
    next: "Remove it, or correct the type.",
    check: Check::PartOf(&UNKNOWN_FIELD),
    ..Rule::DEFAULT
};

pub static INVALID_VALUE: Rule = Rule {
    name: "invalid-value",
    code: &codes::INVALID_VALUE,
    reaction: Unconcerned,
    problem: "A value breaks the schema, so the API server refuses the resource",
    next: "Correct the value.",
    check: Check::PartOf(&UNKNOWN_FIELD),
    ..Rule::DEFAULT
};

pub static MISSING_FIELD: Rule = Rule {
    name: "missing-field",
    code: &codes::MISSING_FIELD,
    reaction: Unconcerned,
    problem: "A required field is missing, so the API server refuses the resource",
    next: "Add it.",
    check: Check::PartOf(&UNKNOWN_FIELD),
    ..Rule::DEFAULT
};

pub static UNSERVED_API: Rule = Rule {
    name: "unserved-api",
    code: &codes::UNSERVED_API,
    reaction: Unconcerned,
    problem: "The CRDs do not have the API version",
    next: "Check it against your Strimzi release.",
    check: Check::PartOf(&UNKNOWN_FIELD),
    ..Rule::DEFAULT
};

pub static UNSERVED_KIND: Rule = Rule {
    name: "unserved-kind",
    code: &codes::UNSERVED_API,
    reaction: Unconcerned,
    problem: "The CRDs do not have the kind",
    next: "Check it against your Strimzi release.",
    check: Check::PartOf(&UNKNOWN_FIELD),
    ..Rule::DEFAULT
};

fn unknown_fields(context: &Context, resource: &Resource, versions: &Versions, out: &mut Findings) {
    let release = &versions.release;
    // What the server stores has passed its schema, so only a user's own text needs validating.
    let is_authored = resource.origin.is_some() || resource.submitted.is_some();
    let mut unknown = BTreeMap::new();
    if is_authored {
        let mut refused = Findings::default();
        let validator = Validator::of(context, resource, release, &mut refused);
        unknown = check_authored(context, resource, &validator, &mut refused);
        let is_built_in = match validator {
            Validator::Given(_) => false,
            Validator::BuiltIn { .. } => true,
            Validator::None => !context.is_live() && !context.facts.served.has(resource.id.kind),
        };
        if release.is_newer_than_known() && is_built_in && resource.submitted.is_none() {
            for finding in refused.list.iter_mut().chain(unknown.values_mut()) {
                doubt_on_newer_release(finding);
            }
        }
        out.append(refused);
    } else if !context.is_edit
        && let Some(applied) = resource.last_applied()
    {
        unknown = pruned_on_apply(resource, &applied, &Validator::of(context, resource, release, out));
    }
    let is_own_text = is_authored || context.is_edit;
    for foreign in unions::foreign_fields(resource.id.kind, resource.as_written()) {
        let message = format!(
            "{} belongs to type {}, so the operator ignores it on type {}.",
            foreign.path.last_key(),
            foreign.own_types.join(" or "),
            foreign.actual_type
        );
        let finding = UNION_FOREIGN_FIELD.at(resource, foreign.path.clone(), message);
        let finding = match foreign.actual_type {
            "jbod" => finding.hint("Set it on each volume under volumes."),
            "cluster" => finding.hint("Remove it.").edits(vec![FieldEdit::Remove(foreign.path.clone())]),
            _ => finding.hint("Remove it, or correct the type."),
        };
        // In storage it is an edit that silently never happens. Elsewhere the section still works.
        let is_lost_edit = is_own_text && foreign.path.keys().any(|key| key == "storage");
        unknown.entry(foreign.path).or_insert(finding.severity(if is_lost_edit {
            Severity::Error
        } else {
            Severity::Warning
        }));
    }
    out.list.extend(unknown.into_values());
}

/// The newest schema stands in for that of a later release, which may have the field after all.
fn doubt_on_newer_release(finding: &mut Finding) {
    finding.severity = finding.severity.max(Severity::Warning);
    finding.message +=
        &format!(" That is by the schema of Strimzi {}, the newest built in.", Release::NEWEST);
}

pub static DUPLICATE_KEY: Rule = Rule {
    name: "duplicate-key",
    code: &codes::DUPLICATE_KEY,
    reaction: Unconcerned,
    problem: "A map in a file has the same key twice",
    next: "Merge the two.",
    check: Check::Resource(duplicate_keys),
    ..Rule::DEFAULT
};

fn duplicate_keys(_: &Context, resource: &Resource, _: &Versions, out: &mut Findings) {
    let Some(origin) = &resource.origin else { return };
    for duplicate in &origin.duplicates {
        let key = duplicate.path.last_key();
        let first = duplicate.first.line;
        let last = duplicate.last.line;
        let message = format!(
            "{key} is set on line {first} and again on line {last}. kubectl silently keeps only the last."
        );
        let finding = DUPLICATE_KEY.at(resource, duplicate.path.clone(), message).hint("Merge the two.");
        let finding =
            finding.severity(if duplicate.same_value { Severity::Warning } else { Severity::Error });
        out.add(Finding { source: Some(origin.at(duplicate.last)), ..finding });
    }
}

/// The refused numbers and booleans that the schema would take as text.
fn mended_by_quotes(validator: &Validator, written: &Value, violations: &[Violation]) -> HashSet<FieldPath> {
    let mut mended = HashSet::new();
    if violations.is_empty() {
        return mended;
    }
    let mut quoted = written.clone();
    for Violation { path, .. } in violations {
        if let Some(value @ (Value::Number(_) | Value::Bool(_))) = quoted.pointer_mut(&path.pointer()) {
            *value = value.to_string().into();
            mended.insert(path.clone());
        }
    }
    for remaining in validator.violations(&quoted) {
        mended.remove(&remaining.path);
    }
    mended
}

/// Reports what the server would refuse, and returns what it would prune.
fn check_authored(
    context: &Context,
    resource: &Resource,
    validator: &Validator,
    out: &mut Findings,
) -> BTreeMap<FieldPath, Finding> {
    let kind = resource.id.kind;
    let written = resource.as_written();
    let schema = validator.newest();
    let mut violations = validator.violations(written);
    // The server ignores a status that comes with a spec.
    violations.retain(|violation| violation.path.keys().next() != Some("status"));
    // Where it has taken the resource in a dry run, it is the authority on what is valid.
    violations.retain(|violation| violation.fault == Fault::Unknown || resource.submitted.is_none());
    if resource.id.name.is_empty()
        && !violations.iter().any(|violation| violation.path == FieldPath::dotted("metadata.name"))
    {
        violations.push(Violation { path: FieldPath::dotted("metadata.name"), fault: Fault::Missing });
    }

    let mut pruned = Vec::new();
    if resource.submitted.is_some() {
        let is_dropped =
            |path: &FieldPath| path.find(&resource.body).is_null() && !path.find(written).is_blank();
        pruned.extend(
            differences(written, &resource.body, Pairing::Position)
                .into_iter()
                .map(|found| found.path)
                .filter(is_dropped)
                .filter(|path| !matches!(path.keys().next(), Some("metadata" | "status"))),
        );
    }
    let needing_quotes = mended_by_quotes(validator, written, &violations);
    for Violation { path, fault } in violations {
        let field = path.last_key().to_owned();
        match fault {
            Fault::Unknown => pruned.push(path),
            Fault::Missing => out.add(
                MISSING_FIELD
                    .at(resource, path, format!("The required field {field} is missing."))
                    .hint("Add it."),
            ),
            Fault::Invalid(problem) => {
                let needs_quotes = needing_quotes.contains(&path);
                out.add(
                    INVALID_VALUE.at(resource, path, format!("{field} {problem}.")).hint(if needs_quotes {
                        "Put it in quotes."
                    } else {
                        "Correct the value."
                    }),
                );
            }
        }
    }

    let mut unknown = BTreeMap::new();
    for path in pruned {
        let cause = format!("{} is not a field here, so the API server drops it.", path.last_key());
        let finding = match path.find(written) {
            // kubectl takes a key with no value, and nothing is lost.
            Value::Null => unknown_field(resource, written, path.clone(), schema, cause, Severity::Warning),
            _ => unknown_field(resource, written, path.clone(), schema, cause, Severity::Error),
        };
        unknown.insert(path, finding);
    }
    for (path, deprecation) in if unknown.is_empty() { Vec::new() } else { deprecations::uses(kind, written) }
    {
        if deprecation.gone_from.covers(resource.version())
            && deprecation.is_whole_field()
            && unknown.contains_key(&path)
        {
            let message = format!(
                "API version {} no longer has {}, so the API server drops it.",
                resource.version(),
                path.last_key()
            );
            let hint = deprecation
                .replacement
                .map_or("Remove it.".to_owned(), |replacement| format!("Use {replacement}."));
            unknown.insert(path.clone(), UNKNOWN_FIELD.at(resource, path, message).hint(hint));
        }
    }
    // CRDs that do not prune can hold old typos, which are not this edit's doing.
    if let Some(live) = resource.submitted.as_ref().and_then(|_| context.before.get(&resource.id)) {
        unknown.retain(|path, _| {
            path.find(&live.body) != path.find(&resource.body) || path.find(&live.body).is_null()
        });
    }
    unknown
}

/// Fields that a lenient `kubectl apply` sent and the server dropped.
fn pruned_on_apply(
    resource: &Resource,
    applied: &Value,
    validator: &Validator,
) -> BTreeMap<FieldPath, Finding> {
    // A field that is merely gone may have been patched away since, so the schema decides.
    let unknown = validator.violations(applied).into_iter().filter(|found| found.fault == Fault::Unknown);
    let pruned = unknown
        .map(|found| found.path)
        .filter(|path| path.find(&resource.body).is_null() && path.keys().next() != Some("status"));
    let report = |path: FieldPath| {
        let cause =
            format!("{} was applied but is not a field here, so the API server dropped it.", path.last_key());
        (path.clone(), unknown_field(resource, applied, path, validator.newest(), cause, Severity::Warning))
    };
    pruned.map(report).collect()
}

pub fn unknown_field(
    resource: &Resource,
    written: &Value,
    path: FieldPath,
    schema: Option<&Schema>,
    cause: String,
    severity: Severity,
) -> Finding {
    let home =
        security::home_of(resource.id.kind, &path).or_else(|| schema?.home_of(&path, path.find(written)));
    let siblings =
        schema.and_then(|schema| schema.at(&path.parent())).into_iter().flat_map(Schema::field_names);
    let unused = siblings.filter(|name| path.parent().find(written)[name].is_null());
    let (hint, replacement) = match (words::nearest(path.last_key(), unused), home) {
        (Some(spelling), None) => {
            (format!("Did you mean {spelling}?"), Some(path.parent().key(spelling).to_string()))
        }
        (Some(spelling), Some(home)) => (
            format!("Did you mean {spelling}? If not, it belongs at {home}."),
            Some(path.parent().key(spelling).to_string()),
        ),
        (None, Some(home)) => (format!("It belongs at {home}."), Some(home)),
        (None, None) => ("Remove it, or check it against your Strimzi release.".to_owned(), None),
    };
    let (message, severity) = match security::exposure(resource, &path, path.find(written)) {
        Some(exposure) => (format!("{cause} {exposure}"), Severity::Error),
        None => (cause, severity),
    };
    Finding { replacement, ..UNKNOWN_FIELD.at(resource, path, message).hint(hint).severity(severity) }
}
