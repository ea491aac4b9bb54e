//! Findings as one table, worst first.

use std::collections::{BTreeSet, HashMap};

use k8s_openapi::jiff::Timestamp;

use super::finding::{advice, excuse, tally};
use super::table::{Table, cell, coloured, lines};
use super::terminal::{self, paragraph, safe};
use super::{Format, View};
use crate::base::words::{self, some_of};
use crate::checks::Finding;
use crate::model::Kind;
use crate::ops::report::Report;

/// Fewer alike than this stay as rows of their own.
const FOLDED_FROM: usize = 4;
/// Below this, the columns that name a finding are stacked to leave room for its message.
const ROOMY: usize = 150;

/// Findings that differ only in which topic, user or connector they are about.
fn fold(findings: &[Finding], is_wide: bool) -> Vec<Vec<&Finding>> {
    let mut rows: Vec<Vec<&Finding>> = Vec::new();
    let mut row_of = HashMap::new();
    for finding in findings {
        let Finding { resource, message, .. } = finding;
        let is_about_nodes = resource.kind <= Kind::NodePool;
        let gist =
            message.split_inclusive(|c: char| !c.is_alphanumeric() && !"-._".contains(c)).filter(|word| {
                let word = word.trim_end_matches(|c: char| !c.is_alphanumeric());
                word != resource.name && word != resource.namespace
            });
        let key = (
            finding.code.name,
            finding.severity,
            resource.kind,
            finding.path.without_indices(),
            gist.collect::<String>(),
        );
        let index = if is_wide || is_about_nodes || finding.command.is_some() {
            rows.len()
        } else {
            *row_of.entry(key).or_insert(rows.len())
        };
        if index == rows.len() {
            rows.push(Vec::new());
        }
        rows[index].push(finding);
    }
    let unfold = |row: Vec<_>| {
        if row.len() >= FOLDED_FROM {
            vec![row]
        } else {
            row.into_iter().map(|finding| vec![finding]).collect()
        }
    };
    rows.into_iter().flat_map(unfold).collect()
}

pub fn table(findings: &[Finding], view: View, shows_namespace: bool) -> String {
    let is_wide = view.format == Format::Wide;
    let width = terminal::width();
    let is_stacked = width.is_some_and(|width| width < ROOMY);
    let headers = ["SEVERITY", "CODE", "NAMESPACE", "RESOURCE", "MESSAGE"]
        .into_iter()
        .filter(|header| shows_namespace || *header != "NAMESPACE");
    let mut table = Table::new(
        if is_stacked { vec!["FINDING", "MESSAGE"] } else { headers.collect() },
        view.shows_headers,
    );
    let mut commands = Vec::new();
    for (index, row) in fold(findings, is_wide).into_iter().enumerate() {
        let first = row[0];
        let namespaces: BTreeSet<_> = row.iter().map(|finding| finding.resource.namespace.as_str()).collect();
        let namespace = if namespaces.len() > 1 {
            format!("({} namespaces)", namespaces.len())
        } else {
            first.resource.namespace.clone()
        };
        let resource = if row.len() > 1 {
            format!("{} x{}", first.resource.kind, row.len())
        } else {
            first.resource.to_string()
        };
        let mut message = describe(&row, is_wide);
        if let Some(command) = &first.command {
            commands.push(format!("[{}] {}\n", commands.len() + 1, safe(command)));
            if let Some(hint) = message.last_mut() {
                *hint = format!("{}; see [{}] below.", hint.trim_end_matches(':'), commands.len());
            }
        }
        let severity =
            excuse(first).map_or(first.severity.to_string(), |why| format!("{}({why})", first.severity));
        let namespace = shows_namespace.then_some(namespace);
        if is_stacked {
            (index > 0).then(|| table.row([lines([""]), lines([""])]));
            let names = [severity, first.code.name.to_owned(), resource]
                .into_iter()
                .chain(namespace.map(|namespace| format!("in {namespace}")));
            table.row([coloured(lines(names), first.severity), lines(message)]);
        } else {
            let message = if width.is_some() { lines(message) } else { cell(message.join(" ")) };
            let names = [coloured(cell(severity), first.severity), cell(first.code.name)]
                .into_iter()
                .chain(namespace.map(cell));
            table.row(names.chain([cell(resource), message]));
        }
    }
    table.wrap_last_column(width.map_or(0, |width| width * if is_stacked { 2 } else { 1 } / 5) as u16);
    let gap = if commands.is_empty() { "" } else { "\n" };
    table.render() + gap + &commands.concat()
}

fn describe(row: &[&Finding], is_wide: bool) -> Vec<String> {
    let first = row[0];
    let mut lines = Vec::from_iter(first.source.as_ref().filter(|_| row.len() == 1).map(ToString::to_string));
    let step = first.step.map(|step| format!("Step {step}. ")).unwrap_or_default();
    let path = if first.path.0.is_empty() { String::new() } else { format!("{}: ", first.path) };
    lines.push(format!("{step}{path}{}", first.message));
    if row.len() > 1 {
        lines.push(format!(
            "Affects {}; -o wide lists each.",
            some_of(row.iter().map(|finding| &finding.resource.name), 3)
        ));
    }
    lines.extend(first.reported_at.filter(|_| is_wide).map(|time| format!("In the status of {time}.")));
    lines.extend(Some(advice(first).to_owned()).filter(|advice| !advice.is_empty()));
    lines
}

/// The table, then what was checked and what was not.
pub fn render(report: &Report, view: View, shows_namespace: bool, checked: usize) -> String {
    let rows = if report.judgement.findings.is_empty() {
        String::new()
    } else {
        table(&report.judgement.findings, view, shows_namespace)
    };
    if !view.shows_headers {
        for skipped in report.judgement.skipped.iter() {
            terminal::notice(&format!("skipped {}: {}", skipped.check, skipped.reason));
        }
        return rows;
    }
    let tally = tally(report.judgement.findings.iter().map(|finding| finding.severity));
    let summary = match checked {
        0 => "Found no Strimzi resource to check.".to_owned(),
        _ => format!(
            "{} in {}.",
            if tally.is_empty() { "No findings" } else { &tally },
            words::count(checked, "resource")
        ),
    };
    let closing: String =
        super::plan::basis(report).iter().chain([&summary]).map(|line| paragraph(line, "", "  ")).collect();
    if rows.is_empty() { closing } else { format!("{rows}\n{closing}") }
}

/// What came and went between two reports. None when nothing did.
pub fn update(earlier: &Report, later: &Report, view: View, shows_namespace: bool) -> Option<String> {
    let only_in = |one: &Report, other: &Report| -> Vec<Finding> {
        let known: BTreeSet<_> = other.judgement.findings.iter().map(Finding::identity).collect();
        one.judgement
            .findings
            .iter()
            .filter(|finding| !known.contains(&finding.identity()))
            .cloned()
            .collect()
    };
    let (new, resolved) = (only_in(later, earlier), only_in(earlier, later));
    let time = Timestamp::now().strftime("%H:%M:%SZ");
    let resolved_line = |row: Vec<&Finding>| {
        let names = some_of(
            row.iter().map(|finding| format!("{} in {}", finding.resource, finding.resource.namespace)),
            3,
        );
        paragraph(&format!("{time} resolved: {} on {names}", row[0].code.name), "", "  ")
    };
    let mut text: String =
        fold(&resolved, view.format == Format::Wide).into_iter().map(resolved_line).collect();
    if !new.is_empty() {
        text +=
            &format!("{time} new:\n{}", table(&new, View { shows_headers: false, ..view }, shows_namespace));
    }
    Some(text).filter(|text| !text.is_empty())
}
