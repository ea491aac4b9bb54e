//! Findings for CI systems: GitHub workflow commands and SARIF 2.1.0.

use serde_json::{Value, json};

use super::finding::excuse;
use super::terminal::safe;
use crate::checks::{ALL_CODES, Finding, Severity};
use crate::ops::report::Report;

fn full_message(finding: &Finding) -> String {
    let at = if finding.path.0.is_empty() { String::new() } else { format!(" {}", finding.path) };
    format!("{}{at}: {} {}", finding.resource, finding.message, finding.hint).trim_end().to_owned()
}

/// A finding that does not count must not fail a check by its level.
fn level(finding: &Finding) -> Severity {
    if excuse(finding).is_some() { Severity::Note } else { finding.severity }
}

pub fn github(report: &Report) -> String {
    // `##[` starts a command of the older syntax anywhere in a line.
    let data = |text: &str| safe(text).replace('%', "%25").replace("##[", "## [");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let annotation = |finding: &Finding| {
        let command =
            if level(finding) == Severity::Note { "notice".to_owned() } else { level(finding).to_string() };
        let place = finding.source.as_ref().map(|source| {
            format!(
                "file={},line={},col={},",
                property(source.file.trim_start_matches("./")),
                source.position.line,
                source.position.column
            )
        });
        format!(
            "::{command} {}title={}::{}\n",
            place.unwrap_or_default(),
            finding.code.name,
            data(&full_message(finding))
        )
    };
    let skipped = report.judgement.skipped.iter().map(|skipped| {
        format!(
            "::notice title=skipped::{}\n",
            data(&format!("Skipped {}: {}", skipped.check, skipped.reason))
        )
    });
    report.judgement.findings.iter().map(annotation).chain(skipped).collect()
}

fn uri(file: &str) -> String {
    let segments = file.trim_start_matches("./").split(['/', std::path::MAIN_SEPARATOR]);
    let encoded: Vec<String> =
        segments.map(|segment| form_urlencoded::byte_serialize(segment.as_bytes()).collect()).collect();
    encoded.join("/").replace('+', "%20")
}

pub fn sarif(report: &Report) -> Value {
    let used = ALL_CODES
        .iter()
        .filter(|code| report.judgement.findings.iter().any(|finding| finding.code == **code));
    let behaviour = used.map(|code| json!({"id": code.name, "shortDescription": {"text": code.summary}, "help": {"text": code.explanation}}));
    let result = |finding: &Finding| {
        let name = format!("{}/{}", finding.resource.namespace, finding.resource);
        let mut location = json!({"logicalLocations": [{"fullyQualifiedName": name, "kind": "resource"}]});
        if let Some(source) = &finding.source {
            let region = json!({"startLine": source.position.line, "startColumn": source.position.column});
            location["physicalLocation"] =
                json!({"artifactLocation": {"uri": uri(&source.file)}, "region": region});
        }
        json!({"ruleId": finding.code.name, "level": level(finding), "message": {"text": safe(&full_message(finding))}, "locations": [location]})
    };
    let skipped = report.judgement.skipped.iter().map(|skipped| json!({"level": "note", "message": {"text": format!("Skipped {}: {}", skipped.check, skipped.reason)}}));
    json!({"version": "2.1.0", "runs": [{
        "tool": {"driver": {"name": "kubectl-strimzi", "version": env!("CARGO_PKG_VERSION"), "rules": behaviour.collect::<Vec<_>>()}},
        "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": skipped.collect::<Vec<_>>()}],
        "columnKind": "unicodeCodePoints",
        "results": report.judgement.findings.iter().map(result).collect::<Vec<_>>(),
    }]})
}
