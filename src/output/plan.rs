//! A judged edit as text: what changes, the findings, and one verdict line.

use std::collections::{BTreeMap, HashSet};

use super::finding::{accepted_lines, block, command_line, excuse, fold, tally};
use super::footer::basis;
use super::restarts::restart_lines;
use super::table::{Table, cell, wrapped};
use super::terminal::paragraph;
use super::{Format, View, data, finding, overlays};
use crate::base::words;
use crate::base::words::{count, some_of};
use crate::checks::allow::ALLOW_ADDED;
use crate::checks::{AllowPolicy, Finding, Severity, Verdict};
use crate::model::authored::FieldChange;
use crate::model::gitops::{AUTOSCALER, Manager};
use crate::model::kind::{CONFIG_MAP, SECRET};
use crate::model::snapshot::{LEFT_ALONE, NEEDS_RECURSIVE};
use crate::model::{Kind, ResourceId};
use crate::observe::waiter::Ending;
use crate::operator::claims::Fate;
use crate::operator::effects::{Action, Effects};
use crate::ops::report::Report;

const FIELDS_SHOWN: usize = 12;
const NAMES_SHOWN: usize = 6;

/// One resource's changes. Each line has a sign: `+`, `-`, `~` or `=`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Section {
    pub sign: char,
    pub title: String,
    pub lines: Vec<(char, String)>,
}

/// The resources' names, with their namespace when the report spans several.
pub fn report_namer(report: &Report) -> impl Fn(&ResourceId) -> String {
    let changed = report.effects.resources.iter().map(|change| &change.resource);
    finding::namer(changed.chain(report.judgement.findings.iter().map(|finding| &finding.resource)))
}

pub fn sections(report: &Report, shows_all: bool) -> Vec<Section> {
    let effects = &report.effects;
    let name = report_namer(report);
    let most = if shows_all { usize::MAX } else { FIELDS_SHOWN };
    let mut by_resource: BTreeMap<&ResourceId, Section> = BTreeMap::new();
    let counted: HashSet<_> =
        effects.changes.iter().map(|change| (&change.resource, change.component.path("replicas"))).collect();
    for change in &effects.resources {
        let (sign, verb) = match change.action {
            Action::Create => ('+', " (new)"),
            Action::Update => ('~', ""),
            Action::Delete => ('-', " (removed)"),
        };
        // The table of counts already has it.
        let is_counted = |field: &&FieldChange| counted.contains(&(&change.resource, field.path.clone()));
        let fields = change
            .fields
            .iter()
            .filter(|field| !is_counted(field))
            .take(most)
            .map(|field| ('~', format!("{}: {}", field.path, field.summary)));
        let rest = (change.fields.len() > most).then(|| {
            ('~', format!("and {}; -o wide shows them", count(change.fields.len() - most, "more field")))
        });
        let mut lines: Vec<_> = fields.chain(rest).collect();
        if change.action == Action::Update
            && [SECRET, CONFIG_MAP].contains(&change.resource.kind)
            && lines.is_empty()
        {
            lines.push(('~', "its data changes".to_owned()));
        }
        by_resource.insert(&change.resource, Section { sign, title: verb.to_owned(), lines });
    }
    for (id, sign, text) in consequences(effects, if shows_all { usize::MAX } else { NAMES_SHOWN }) {
        by_resource
            .entry(id)
            .or_insert_with(|| Section { sign: '~', title: String::new(), lines: Vec::new() })
            .lines
            .push((sign, text));
    }
    let settings =
        effects.operator.iter().map(|one| ('~', format!("{}: {} -> {}", one.setting, one.from, one.to)));
    let operator = Section { sign: '~', title: "The Strimzi operator".to_owned(), lines: settings.collect() };
    by_resource.retain(|_, section| section.sign != '~' || !section.lines.is_empty());
    let titled = overlays::once(by_resource)
        .into_iter()
        .map(|(id, section)| Section { title: name(&id) + &section.title, ..section });
    [operator].into_iter().filter(|section| !section.lines.is_empty()).chain(titled).collect()
}

fn consequences(effects: &Effects, most: usize) -> Vec<(&ResourceId, char, String)> {
    let mut lines = Vec::new();
    let mut claims: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for claim in &effects.claims {
        let item = &claim.item;
        claims
            .entry((&claim.resource, item.action, &item.previous_size, &item.size, &item.class))
            .or_default()
            .push(&item.name);
    }
    for ((resource, fate, previous, size, class), names) in claims {
        let (sign, verb) = match fate {
            Fate::Created => ('+', "created"),
            Fate::Reused => ('=', "reused"),
            Fate::Grown => ('~', "grown"),
            Fate::Kept => ('=', "kept"),
            Fate::Deleted => ('-', "deleted"),
        };
        let from = previous.as_ref().map(|previous| format!("{previous} -> ")).unwrap_or_default();
        let class = class.as_ref().map(|class| format!(", class {class}")).unwrap_or_default();
        lines.push((
            resource,
            sign,
            format!("{} {verb} ({from}{size}{class}): {}", count(names.len(), "PVC"), some_of(&names, most)),
        ));
    }
    for change in &effects.templates {
        let item = &change.item;
        let kinds = [("gains", &item.added), ("loses", &item.removed), ("changes", &item.changed)];
        let parts: Vec<_> = kinds
            .iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(verb, names)| format!("{verb} {}", some_of(*names, most)))
            .collect();

        lines.push((&change.resource, '~', format!("effective {} {}", item.section, parts.join("; "))));
    }
    lines
}

pub const NODE_HEADERS: [&str; 6] = ["RESOURCE", "COMPONENT", "PREVIOUS", "NEW", "JOINING", "LEAVING"];

pub fn node_rows(report: &Report) -> Vec<[String; 6]> {
    let name = report_namer(report);
    let counts = report.effects.changes.iter().map(|change| {
        let cells: [&dyn ToString; 5] = [
            &change.component,
            &change.previous_replicas,
            &change.replicas,
            &change.added_node_ids,
            &change.removed_node_ids,
        ];
        (&change.resource, cells.map(ToString::to_string))
    });
    let row = |(id, [component, previous, new, joining, leaving]): (ResourceId, [String; 5])| {
        [name(&id), component, previous, new, joining, leaving]
    };
    overlays::once(counts).into_iter().map(row).collect()
}

/// A resource's namespace and overlays go on further lines when the table would be too wide.
fn node_table(report: &Report, view: View) -> String {
    let rows = node_rows(report);
    let room = Table::room_after(&NODE_HEADERS[1..], rows.iter().map(|row| &row[1..]));
    let mut table = Table::new(NODE_HEADERS, view.shows_headers);
    for row in &rows {
        table.row([wrapped(&row[..1], room)].into_iter().chain(row[1..].iter().map(cell)));
    }
    table.render()
}

pub fn verdict_line(report: &Report, is_plan: bool) -> String {
    let counted = report
        .judgement
        .findings
        .iter()
        .filter(|finding| excuse(finding).is_none() && finding.severity != Severity::Note);
    let tally = tally(counted);
    let has_skipped = |reason| report.judgement.skipped.iter().any(|skipped| skipped.reason == reason);
    let with = if tally.is_empty() { tally } else { format!(", with {tally}") };
    let changed = report.effects.resources.len();
    let resources = count(if changed == 0 { report.written.len() } else { changed }, "resource");
    let not_read = format!("Could not read {}.", report.unread_paths());
    match report.verdict {
        Some(Verdict::Refused) if is_plan && report.is_incomplete => {
            format!("refused{with}, and incomplete. {not_read}")
        }
        Some(Verdict::Refused) if is_plan => format!("refused{with}."),
        Some(Verdict::Accepted) if changed == 0 && !report.effects.operator.is_empty() => {
            format!("accepted{with}. The operator changes.")
        }
        Some(Verdict::Refused) => format!("refused{with}. Nothing was written."),
        Some(Verdict::Accepted) if is_plan => format!("accepted{with}. {resources} to change."),
        Some(Verdict::Accepted) => format!("accepted{with}. Dry run: nothing was written."),
        Some(Verdict::Applied) => format!("applied{with}. {resources} changed."),
        Some(Verdict::Incomplete) if is_plan => {
            format!("incomplete{with}. {not_read}")
        }
        Some(Verdict::Incomplete) => {
            let name = report_namer(report);
            let groups = [
                ("Written", &report.written[..]),
                ("Sent with no answer", report.unconfirmed.as_slice()),
                ("Not written", &report.not_written),
            ];
            let filled = groups.iter().filter(|(_, ids)| !ids.is_empty());
            filled.fold("incomplete.".to_owned(), |line, (label, ids)| {
                format!("{line} {label}: {}.", words::list(ids.iter().map(&name)))
            })
        }
        Some(Verdict::Unchanged) if has_skipped(NEEDS_RECURSIVE) => {
            format!("the files that were read change nothing{with}. Add -R for the nested folders.")
        }
        Some(Verdict::Unchanged) if has_skipped(LEFT_ALONE) => {
            format!(
                "the Strimzi resources are unchanged{with}. The other objects were not compared; use kubectl diff for those."
            )
        }
        Some(Verdict::Unchanged) | None => format!("no change{with}."),
    }
}

/// The findings to show in full, and lines for the rest. Accepted findings and old warnings would
/// bury what the edit itself causes.
pub fn split_findings(report: &Report, shows_all: bool) -> (Vec<&Finding>, Vec<String>) {
    let findings = &report.judgement.findings;
    if shows_all {
        return (findings.iter().collect(), Vec::new());
    }
    let mut shown = Vec::new();
    let mut earlier = Vec::new();
    for finding in findings {
        let is_futile = finding.code().allow_policy == AllowPolicy::Futile;
        if finding.allowed {
            continue;
        }
        if finding.preexisting && finding.severity != Severity::Error && !is_futile {
            earlier.push(finding);
        } else {
            shown.push(finding);
        }
    }
    let mut lines = accepted_lines(findings, report_namer(report));
    if !earlier.is_empty() {
        lines.push(format!("Unchanged from before: {} (-o wide shows them).", tally(earlier)));
    }
    (shown, lines)
}

pub fn render(report: &Report, view: View, is_plan: bool) -> String {
    let bold = anstyle::Style::new().bold();
    let verdict = paragraph(&verdict_line(report, is_plan), &format!("{bold}Verdict:{bold:#} "), "  ");
    let Some(shown) = &report.shown else { return preview(report, view) + &verdict };
    let name = report_namer(report);
    let (findings, _) = split_findings(report, view.format == Format::Wide);
    let news = findings.into_iter().filter(|finding| !shown.contains(&finding.identity()));
    let blocks: String = fold(news, false).iter().map(|row| block(row, &name, true) + "\n").collect();
    format!("\n{blocks}{verdict}")
}

/// Everything but the verdict.
pub fn preview(report: &Report, view: View) -> String {
    let is_wide = view.format == Format::Wide;
    let name = report_namer(report);
    let (shown, background) = split_findings(report, is_wide);
    let (own_excuses, shown): (Vec<_>, Vec<_>) =
        shown.into_iter().partition(|finding| *finding.rule == ALLOW_ADDED);
    let mut blocks: Vec<_> = fold(own_excuses, is_wide).iter().map(|row| block(row, &name, true)).collect();
    if !report.effects.changes.is_empty() {
        blocks.push(node_table(report, view));
    }
    let section = |section: Section| {
        let lines =
            section.lines.iter().map(|(sign, text)| paragraph(text, &format!("    {sign} "), "      "));
        paragraph(&section.title, &format!("{} ", section.sign), "  ") + &lines.collect::<String>()
    };
    blocks.push(sections(report, is_wide).into_iter().map(section).collect());
    blocks.push(restart_lines(report).iter().map(|line| paragraph(line, "", "  ")).collect());

    blocks.extend(fold(shown, is_wide).iter().map(|row| block(row, &name, true)));
    for managed in &report.managed_by {
        let tool = |manager: &Manager| {
            manager.name.as_ref().map_or(manager.tool.to_owned(), |name| format!("{} ({name})", manager.tool))
        };
        let is_autoscaled = managed.managers.iter().any(|manager| manager.tool == AUTOSCALER);
        let bounds =
            if is_autoscaled { "Change the HPA's minReplicas and maxReplicas instead. " } else { "" };
        let text = format!(
            "{} is managed by {}, which may undo this. {bounds}The change to make in Git:",
            name(&managed.resource),
            words::list(managed.managers.iter().map(tool))
        );
        blocks.push(paragraph(&text, "", "") + &data::indented_yaml(&managed.change, "    "));
    }
    let closing = background.into_iter().chain(basis(report, is_wide)).map(|line| paragraph(&line, "", "  "));
    blocks.retain(|block| !block.is_empty());
    blocks.push(closing.collect());
    blocks.join("\n")
}

/// How each wait ended.
pub fn endings(report: &Report) -> String {
    let line = |ending: &Ending| {
        let outcome =
            ending.outcome.map_or("interrupted".to_owned(), |outcome| outcome.to_string().replace('-', " "));
        let cancel = ending
            .cancel
            .as_ref()
            .map(|command| {
                format!(
                    "  To {} it:\n{}",
                    if ending.resource.kind == Kind::Rebalance { "stop" } else { "cancel" },
                    command_line(command)
                )
            })
            .unwrap_or_default();
        paragraph(
            &format!("{outcome}. {}: {}.", ending.resource, ending.message.trim_end_matches('.')),
            "Outcome: ",
            "  ",
        ) + &cancel
    };
    report.outcomes.iter().map(line).collect()
}
