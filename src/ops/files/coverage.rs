//! What was read and what was not. The second is never passed over in silence.

use serde::Serialize;

use crate::base::words::some_of;
use crate::checks::rules::commands::NOT_CHECKED;
use crate::checks::{Findings, Severity};
use crate::files::gather::{Input, NotRead};
use crate::files::manifests::Manifests;
use crate::model::origin::Origin;

#[derive(Debug, Default, Serialize)]
pub struct Coverage {
    pub checked: usize,
    pub unread: Vec<NotRead>,
    /// The environments that a plan did not render, as the change does not reach them.
    #[serde(skip_serializing_if = "is_zero")]
    pub unchanged: usize,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

impl Coverage {
    /// The last input is the one that is checked. Adds a finding for each thing that was not read.
    pub fn of(inputs: &[&Input], found: &mut Findings) -> Self {
        let mut coverage = Self::default();
        for input in inputs {
            coverage.checked = input.units.iter().map(|unit| unit.strimzi.len()).sum();
            coverage.unchanged = input.unchanged;
            for (reason, names) in &input.skipped {
                found.skip(some_of(names, 3), reason);
            }
        }
        for entry in inputs.iter().rev().flat_map(|input| &input.unread) {
            let is_listed = |listed: &NotRead| {
                (listed.path == entry.path && listed.reason == entry.reason)
                    || (entry.fingerprint.is_some()
                        && listed.fingerprint == entry.fingerprint
                        && inputs.len() > 1)
            };
            if coverage.unread.iter().any(is_listed) {
                continue;
            }
            let message = format!("Not checked: {}", entry.reason);
            let finding = NOT_CHECKED
                .in_file(Origin::whole_file(&entry.path).start(), message)
                .subjects([&entry.reason]);
            found.add(match &entry.command {
                Some(command) => finding.hint("Make this work:").command(command.clone()),
                None => finding,
            });
            coverage.unread.push(entry.clone());
        }
        coverage
    }
}

/// What was not read, and is not known to be the same on both sides.
pub fn unread_changes<'a>(old: &'a Input, new: &'a Input) -> Vec<&'a str> {
    let only_in = |one: &'a Input, other: &'a Input| {
        let is_on_both = move |entry: &NotRead| {
            entry.fingerprint.is_some()
                && other.unread.iter().any(|twin| twin.fingerprint == entry.fingerprint)
        };
        one.unread.iter().filter(move |entry| !is_on_both(entry)).map(|entry| entry.path.as_str())
    };
    only_in(new, old).chain(only_in(old, new)).collect()
}

/// An error that rests on made-up values could be a false alarm.
pub fn soften_if_guessed(unit: &Manifests, found: &mut Findings) {
    if !unit.lacks_values {
        return;
    }
    for finding in &mut found.list {
        finding.severity = finding.severity.max(Severity::Warning);
    }
    let name = unit.overlay.as_deref().unwrap_or_default();
    found.skip(
        format!("a sure answer about {name}"),
        "its real values are not all known, so it gives warnings at most",
    );
}
