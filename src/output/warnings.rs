//! Findings as one table, worst first.

use std::collections::BTreeSet;

use k8s_openapi::jiff::Timestamp;

use super::finding::{
    accepted_lines, affected, block, excuse, fold, full_hint, namer, reported_line, resource_of, sources,
    subject, tally,
};
use super::footer::{basis, skipped_line};
use super::route::render_route;
use super::table::{Table, cell, coloured, wrapped};
use super::terminal::{paragraph, safe};
use super::{Format, View, terminal};
use crate::base::words::{count, sentence, some_of};
use crate::checks::{Finding, Severity};
use crate::model::{Kind, ResourceId};
use crate::ops::files::fix::Fix;
use crate::ops::report::Report;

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
    let new = only_in(later, earlier);
    let resolved = only_in(earlier, later);
    let time = Timestamp::now().strftime("%H:%M:%SZ");
    let resolved_line = |row: Vec<&Finding>| {
        let names = some_of(
            row.iter().map(|finding| format!("{} in {}", finding.resource, finding.resource.namespace)),
            3,
        );
        paragraph(&format!("{time} resolved: {} on {names}", row[0].rule.name), "", "  ")
    };
    let mut text: String =
        fold(&resolved, view.format == Format::Wide).into_iter().map(resolved_line).collect();
    if !new.is_empty() {
        text += &format!(
            "{time} new:\n{}",
            table(&Vec::from_iter(&new), later, View { shows_headers: false, ..view }, shows_namespace)
        );
    }
    Some(text).filter(|text| !text.is_empty())
}

/// A message needs at least this much room beside the other columns.
const NARROWEST_MESSAGE: usize = 44;

/// As a table where that fits, and otherwise one block for each.
fn table(findings: &[&Finding], report: &Report, view: View, shows_namespace: bool) -> String {
    let is_wide = view.format == Format::Wide;
    let has_overlays = findings.iter().any(|finding| finding.resource.within.is_some()) && !report.is_fleet;
    let is_shown = [report.is_fleet || has_overlays, true, true, shows_namespace, true];
    let shown = |cells: [String; 5]| {
        cells
            .into_iter()
            .zip(is_shown)
            .filter_map(|(cell, is_shown)| is_shown.then_some(cell))
            .collect::<Vec<_>>()
    };
    let headers = shown(
        [if has_overlays { "OVERLAY" } else { "CONTEXT" }, "SEVERITY", "RULE", "NAMESPACE", "RESOURCE"]
            .map(str::to_owned),
    );

    let folded = fold(findings.iter().copied(), is_wide);
    let mut commands = Vec::new();
    let unreachable = report.unreachable.iter().map(|one| {
        (
            shown([&one.context, "error", "unreachable", "", ""].map(str::to_owned)),
            Severity::Error,
            vec![sentence(&one.error)],
        )
    });
    let mut rows: Vec<_> = unreachable.collect();
    for row in &folded {
        let first = row[0];
        let namespaces: BTreeSet<_> = row.iter().map(|finding| finding.resource.namespace.as_str()).collect();
        let cells = shown([
            resource_of(row).within.map(|within| within.name().replace(", ", ",")).unwrap_or_default(),
            excuse(first).map_or(first.severity.to_string(), |why| format!("{}({why})", first.severity)),
            first.rule.name.to_owned(),
            if namespaces.len() > 1 {
                format!("({})", count(namespaces.len(), "namespace").replace(' ', "-"))
            } else {
                first.resource.namespace.clone()
            },
            subject(row, ResourceId::to_string),
        ]);
        let mut message = describe(row, is_wide);
        if let Some((command, hint)) = first.command.as_ref().zip(message.last_mut()) {
            commands.push(format!("[{}] {}\n", commands.len() + 1, safe(command)));
            *hint = format!("{hint} see [{}] below.", commands.len());
        }
        rows.push((cells, first.severity, message));
    }

    let headers: Vec<&str> = headers.iter().map(String::as_str).collect();
    let room = Table::room_after(&headers, rows.iter().map(|(cells, ..)| &cells[..]));
    let longest_word =
        rows.iter().flat_map(|(.., message)| message).flat_map(|text| text.split(' ')).map(str::len).max();
    if room.is_some_and(|room| room < longest_word.unwrap_or(0).max(NARROWEST_MESSAGE)) {
        let anywhere = ResourceId::new(Kind::Kafka, "*", "");
        let name = namer(
            findings.iter().map(|finding| &finding.resource).chain(shows_namespace.then_some(&anywhere)),
        );
        let unreachable = report.unreachable.iter().map(|one| {
            paragraph(&format!("{}: {}", one.context, sentence(&one.error)), "error[unreachable] ", "  ")
        });
        return unreachable
            .chain(folded.iter().map(|row| block(row, &name, false)))
            .collect::<Vec<_>>()
            .join("\n");
    }
    let mut table = Table::new(headers.iter().chain(&["MESSAGE"]), view.shows_headers);
    for (cells, severity, message) in rows {
        let styled = |(header, text): (&&str, String)| {
            if *header == "SEVERITY" { coloured(cell(text), severity) } else { cell(text) }
        };
        table.row(headers.iter().zip(cells).map(styled).chain([wrapped(&message, room)]));
    }
    table.render() + if commands.is_empty() { "" } else { "\n" } + &commands.concat()
}

fn describe(row: &[&Finding], is_wide: bool) -> Vec<String> {
    let first = row[0];
    let mut lines = Vec::new();
    lines.extend(sources(row));
    let path = if first.path.0.is_empty() { String::new() } else { format!("{}: ", first.path) };
    lines.push(format!("{path}{}", sentence(&first.message)));
    lines.extend(affected(row));
    lines.extend(reported_line(first));
    if is_wide && let Some(time) = first.reported_at {
        lines.push(format!("In the status of {time}."));
    }
    let hint = full_hint(first);
    if !hint.is_empty() {
        lines.push(hint);
    }
    lines
}

/// The route of an upgrade, the findings, and then what was checked and what was not.
pub fn render(report: &Report, view: View, shows_namespace: bool) -> String {
    let is_on_route =
        |finding: &&Finding| finding.step.is_some() && !report.route.is_empty() && view.shows_headers;
    let shows_accepted_in_full = view.format == Format::Wide || !view.shows_headers;
    let findings = &report.judgement.findings;
    let (blockers, mut others): (Vec<_>, Vec<_>) = findings.iter().partition(is_on_route);
    let mut accepted = Vec::new();
    if !shows_accepted_in_full {
        others.retain(|finding| !finding.allowed);
        accepted = accepted_lines(findings, namer(findings.iter().map(|finding| &finding.resource)));
    }
    let rows = if others.is_empty() && report.unreachable.is_empty() {
        String::new()
    } else {
        table(&others, report, view, shows_namespace)
    };
    if !view.shows_headers {
        if let Some(skipped) = skipped_line(&report.judgement.skipped, true) {
            terminal::notice(&skipped);
        }
        return rows;
    }
    let mut tally = tally(findings.iter().filter(|finding| !finding.allowed));
    let allowed = findings.iter().filter(|finding| finding.allowed).count();
    if allowed > 0 {
        let separator = if tally.is_empty() { "" } else { ", " };
        tally = format!("{tally}{separator}{}", count(allowed, "allowed finding"));
    }
    let resources = count(report.checked, "resource");
    let unread = report.coverage.as_ref().map_or(0, |coverage| coverage.unread.len());
    let summary = match (tally.as_str(), report.is_incomplete) {
        (_, false) if unread > 0 => {
            format!("{tally}. Checked {resources}, and could not read {}.", count(unread, "more part"))
        }
        ("", true) => format!("Incomplete: only {resources} could be read, and those have no findings."),
        ("", false) if report.checked == 0 => "Found no Strimzi resource to check.".to_owned(),
        ("", false) if !report.judgement.skipped.is_empty() => {
            format!("The checks that ran found nothing in {resources}.")
        }
        ("", false) => format!("No findings in {resources}."),
        (_, true) => format!("Incomplete: {tally} in the {resources} that could be read."),
        (_, false) => format!("{tally} in {resources}."),
    };
    let closing = accepted
        .into_iter()
        .chain(basis(report, view.format == Format::Wide))
        .chain([summary])
        .map(|line| paragraph(&line, "", "  "))
        .collect();
    let blocks = [
        fixes(&report.fixes),
        render_route(&report.route, &blockers, view.format == Format::Wide),
        rows,
        closing,
    ];
    blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n")
}

pub fn fixes(fixes: &[Fix]) -> String {
    let fixed: Vec<_> = fixes.iter().filter(|fix| fix.fixed).map(|fix| &fix.file).collect();
    let summary = (!fixed.is_empty())
        .then(|| format!("Fixed {}: {}.", count(fixed.len(), "file"), some_of(&fixed, 12)));
    let left = fixes
        .iter()
        .filter_map(|fix| Some(format!("Left alone in {}: {}", fix.file, fix.left_alone.as_ref()?)));
    summary.into_iter().chain(left).map(|line| paragraph(&line, "", "  ")).collect()
}
