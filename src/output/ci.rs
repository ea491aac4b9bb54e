//! Findings for CI systems: GitHub workflow commands and SARIF 2.1.0.

use std::path::Path;

use serde_json::{Value, json};

use super::finding::{excuse, hint_with_command, namer};
use super::terminal::safe;
use crate::base::words::sentence;
use crate::checks::{ALL_CODES, Finding, Severity, Skipped};
use crate::files::paths::{real, repository_top, tidied};
use crate::model::origin::Position;
use crate::ops::report::Report;

fn full_message(finding: &Finding) -> String {
    let mut message = namer([].into_iter())(&finding.resource);
    if !finding.path.0.is_empty() {
        message += &format!(" {}", finding.path);
    }
    message += format!(": {} {}", sentence(&finding.message), hint_with_command(finding)).trim_end();
    message
}

/// A finding that does not count must not fail a check by its level.
fn level(finding: &Finding) -> Severity {
    if excuse(finding).is_some() { Severity::Note } else { finding.severity }
}

fn not_checked(skipped: &Skipped) -> String {
    format!("Not checked: {} ({})", skipped.check, skipped.reason)
}

pub fn github(report: &Report) -> String {
    let data = |text: &str| safe(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let annotation = |finding: &Finding| {
        let command =
            if level(finding) == Severity::Note { "notice".to_owned() } else { level(finding).to_string() };
        let place = finding.source.as_ref().map(|source| {
            format!(
                "file={},line={},col={},",
                property(&from_top(&source.file)),
                source.position.line,
                source.position.column
            )
        });
        format!(
            "::{command} {}title={}::{}\n",
            place.unwrap_or_default(),
            finding.rule.name,
            data(&full_message(finding))
        )
    };
    let skipped = report
        .judgement
        .skipped
        .iter()
        .map(|skipped| format!("::notice title=skipped::{}\n", data(&not_checked(skipped))));
    report.judgement.findings.iter().map(annotation).chain(skipped).collect()
}

/// CI systems look for a file from the top of the repository.
fn from_top(file: &str) -> String {
    let here = real(Path::new("."));
    let top = repository_top(&here).unwrap_or(here.clone());
    let path = tidied(&here.join(file));
    let within = path
        .strip_prefix(&top)
        .map(Path::to_owned)
        .or_else(|_| real(&path).strip_prefix(&top).map(Path::to_owned));
    within.map_or(file.to_owned(), |within| within.to_string_lossy().into_owned())
}

fn uri(file: &str) -> String {
    let scheme = if Path::new(file).is_absolute() { "file://" } else { "" };
    let segments = file.split(['/', std::path::MAIN_SEPARATOR]);
    let encoded: Vec<String> =
        segments.map(|segment| form_urlencoded::byte_serialize(segment.as_bytes()).collect()).collect();
    scheme.to_owned() + &encoded.join("/").replace('+', "%20")
}

fn sarif_result(finding: &Finding) -> Value {
    let name = format!("{}/{}", finding.resource.namespace, finding.resource);
    // GitHub rejects the whole upload for one result with no file, so a live resource goes by its name.
    let (file, position) = match &finding.source {
        Some(source) => (from_top(&source.file), source.position),
        None => (name.trim_start_matches('/').to_owned(), Position { line: 1, column: 1 }),
    };
    let mut result = json!({
        "ruleId": finding.code().name,
        "level": level(finding),
        "message": {"text": safe(&full_message(finding))},
        "locations": [{
            "physicalLocation": {
                "artifactLocation": {"uri": uri(&file)},
                "region": {"startLine": position.line, "startColumn": position.column},
            },
            "logicalLocations": [{"fullyQualifiedName": name, "kind": "resource"}],
        }],
        "properties": {"rule": finding.rule.name},
    });
    if finding.allowed {
        result["suppressions"] = json!([{"kind": "external", "status": "accepted"}]);
        if let Some(reason) = &finding.allowed_because {
            result["suppressions"][0]["justification"] = json!(safe(reason));
        }
    }
    result
}

pub fn sarif(report: &Report) -> Value {
    let findings = &report.judgement.findings;
    let mut rules = Vec::new();
    for code in ALL_CODES.iter().filter(|code| findings.iter().any(|finding| finding.is(code))) {
        rules.push(json!({
            "id": code.name,
            "shortDescription": {"text": code.summary},
            "fullDescription": {"text": code.explanation},
            "help": {"text": code.explanation},
        }));
    }
    let mut notifications = Vec::new();
    for skipped in &report.judgement.skipped {
        let text = not_checked(skipped);
        notifications.push(json!({"level": "note", "message": {"text": text}}));
    }
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {
                "driver": {"name": "kubectl-strimzi", "version": env!("CARGO_PKG_VERSION"), "rules": rules},
            },
            "invocations": [{
                "executionSuccessful": !report.is_incomplete,
                "toolExecutionNotifications": notifications,
            }],
            "columnKind": "unicodeCodePoints",
            "results": findings.iter().map(sarif_result).collect::<Vec<_>>(),
        }],
    })
}
