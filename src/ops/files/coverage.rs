//! What was read and what was not. The second is never passed over in silence.

use serde::Serialize;

use crate::base::words::some_of;
use crate::checks::rules::commands::{NOT_CHECKED, NOT_DEPLOYED};
use crate::checks::{Finding, Findings};
use crate::files::repository::environment::{Input, NotRead};
use crate::files::repository::ledger::{Account, Ledger};
use crate::model::origin::Origin;

#[derive(Debug, Default, Serialize)]
pub struct Coverage {
    pub checked: usize,
    pub unread: Vec<NotRead>,
    /// The deployments that a plan did not render, as the change does not reach them.
    #[serde(skip_serializing_if = "is_zero")]
    pub unchanged: usize,
    /// In a plan between files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<Vec<ChangedPath>>,
    /// How many changed paths cannot reach Strimzi. None where only single files are compared.
    #[serde(skip)]
    pub unrelated: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct ChangedPath {
    pub path: String,
    #[serde(flatten)]
    pub account: Account,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

impl Coverage {
    /// Adds a finding for each thing that was not read, or is not deployed.
    pub fn of(input: &Input, found: &mut Findings) -> Self {
        let mut coverage = Self::counting(input, found);
        for entry in &input.unread {
            found.add(coverage.not_checked(entry));
        }
        for (file, reason) in &input.left_out {
            found.add(not_deployed(file, reason));
        }
        coverage
    }

    /// As `of`. What the change leaves as it was is marked as already there.
    pub fn of_change(new: &Input, ledger: &Ledger, found: &mut Findings) -> Self {
        let mut coverage = Self::counting(new, found);
        for entry in &ledger.unread {
            found.add(coverage.not_checked(entry));
        }
        for entry in &new.unread {
            if ledger.unread.iter().all(|changed| changed.path != entry.path) {
                found.add(Finding { preexisting: true, ..coverage.not_checked(entry) });
            }
        }
        for (file, reason) in &new.left_out {
            let preexisting = !ledger.has_changed(file) && ledger.was_left_out(file);
            found.add(Finding { preexisting, ..not_deployed(file, reason) });
        }
        let (unrelated, others): (Vec<_>, Vec<_>) =
            ledger.entries().partition(|(_, account)| **account == Account::Unrelated);
        coverage.unrelated = new.has_folders.then_some(unrelated.len());
        coverage.changed = Some(
            others
                .into_iter()
                .map(|(path, account)| ChangedPath { path, account: account.clone() })
                .collect(),
        );
        coverage
    }

    fn counting(input: &Input, found: &mut Findings) -> Self {
        for (reason, names) in &input.skipped {
            found.skip(some_of(names, 3), reason);
        }
        Self { checked: input.all_strimzi().count(), unchanged: input.unchanged, ..Self::default() }
    }

    fn not_checked(&mut self, entry: &NotRead) -> Finding {
        self.unread.push(entry.clone());
        let message = format!("Not checked: {}", entry.reason);
        let finding =
            NOT_CHECKED.in_file(Origin::whole_file(&entry.path).start(), message).subjects([&entry.reason]);
        match &entry.command {
            Some(command) => finding.hint("Make this work:").command(command.clone()),
            None => finding,
        }
    }
}

fn not_deployed(file: &str, reason: &str) -> Finding {
    let message = format!("Not deployed, and so not checked: {reason}");
    NOT_DEPLOYED.in_file(Origin::whole_file(file).start(), message).hint(NOT_DEPLOYED.next)
}
