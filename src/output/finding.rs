//! What every format says of a finding.

use crate::base::words;
use crate::checks::{Finding, Severity, Standing};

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
pub fn excuse(finding: &Finding) -> Option<&'static str> {
    match finding.standing() {
        Standing::New => None,
        Standing::Preexisting => Some("already there"),
        Standing::Allowed => Some("allowed"),
    }
}
