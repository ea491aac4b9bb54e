//! What every format says of a finding.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::overlays;
use super::terminal::{paragraph, safe, style_of};
use crate::base::words;
use crate::base::words::{sentence, shell_word, some_of};
use crate::checks::finding::CommandRole;
use crate::checks::{AllowPolicy, Finding, Severity, Standing, codes};
use crate::model::ResourceId;
use crate::model::kind::FILE;
use crate::model::resource::Within;

/// `2 errors, 1 warning`; empty when there is nothing. What holds in several overlays is printed once,
/// and so counts once.
pub fn tally<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let mut counts: BTreeMap<Severity, usize> = BTreeMap::new();
    for row in fold(findings, false) {
        let is_in_a_fleet = matches!(row[0].resource.within.as_deref(), Some(Within::Context(_)));
        *counts.entry(row[0].severity).or_default() +=
            if is_in_a_fleet { row.len() } else { in_one_overlay(&row).len() };
    }
    words::list(counts.iter().map(|(level, count)| words::count(*count, &level.to_string())))
}

/// For a finding that is also one of the operator's own conditions.
pub fn reported_line(finding: &Finding) -> Option<String> {
    let reason = finding.reason.as_ref()?;
    let is_said = reason.is_empty() || finding.message.starts_with(reason.as_str());
    let named = if is_said { String::new() } else { format!(" ({reason})") };
    Some(format!("The operator reports this{named}."))
}

/// The hint, leading up to the command if there is one.
pub fn full_hint(finding: &Finding) -> String {
    if finding.command.is_some() && finding.command_role == CommandRole::CloserLook {
        return format!("{} Look closer:", finding.hint).trim_start().to_owned();
    }
    finding.hint.clone()
}

/// For the formats that have one field for the next step.
pub fn hint_with_command(finding: &Finding) -> String {
    match &finding.command {
        Some(command) => format!("{} {command}", full_hint(finding)),
        None => finding.hint.clone(),
    }
}

/// Why a finding does not count, if it does not.
pub fn excuse(finding: &Finding) -> Option<&'static str> {
    match finding.standing() {
        Standing::New => None,
        Standing::Preexisting => Some("unchanged"),
        Standing::Allowed => Some("allowed"),
    }
}

/// One line for each accepted finding, or for each row of alike ones.
pub fn accepted_lines(findings: &[Finding], name: impl Fn(&ResourceId) -> String) -> Vec<String> {
    let line = |row: Vec<&Finding>| {
        let reason = row[0].allowed_because.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        format!("Allowed: {} on {}{reason}", row[0].rule.name, subject(&row, &name))
    };
    let mut lines: Vec<_> =
        fold(findings.iter().filter(|finding| finding.allowed), false).into_iter().map(line).collect();
    lines.dedup();
    lines
}

/// Fewer alike than this stay apart.
const FOLDED_FROM: usize = 4;

/// Findings that differ only in their overlay, or in which topic, user or connector they are about.
pub fn fold<'a>(findings: impl IntoIterator<Item = &'a Finding>, is_wide: bool) -> Vec<Vec<&'a Finding>> {
    let mut rows: Vec<Vec<&Finding>> = Vec::new();
    let mut row_of = HashMap::new();
    for finding in findings {
        let Finding { resource, message, .. } = finding;
        let is_about_nodes = resource.kind.has_nodes();
        let gist =
            message.split_inclusive(|c: char| !c.is_alphanumeric() && !"-._".contains(c)).filter(|word| {
                let word = word.trim_end_matches(|c: char| !c.is_alphanumeric());
                word != resource.name && word != resource.namespace
            });
        let key = (
            finding.rule.name,
            finding.severity,
            resource.kind,
            &resource.within,
            excuse(finding),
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
    let rows = rows.into_iter().flat_map(unfold);
    if is_wide {
        return rows.collect();
    }
    let content = |row: &Vec<&'a Finding>| {
        let said = row.iter().map(|one| (&one.resource.name, &one.message, &one.hint, &one.command));
        (row[0].rule.name, row[0].severity, excuse(row[0]), row[0].path.to_string(), said.collect::<Vec<_>>())
    };
    overlays::group_alike(rows, |row| &row[0].resource, content).iter().map(|rows| rows.concat()).collect()
}

/// The part of a row that is in its first overlay. Every other overlay has the same.
fn in_one_overlay<'a, 'b>(row: &'a [&'b Finding]) -> &'a [&'b Finding] {
    &row[..row.partition_point(|finding| finding.resource.within == row[0].resource.within)]
}

/// The row's first resource, in all of the row's overlays.
pub fn resource_of(row: &[&Finding]) -> ResourceId {
    overlays::in_all(&row[0].resource, row.iter().map(|finding| &finding.resource))
}

/// Where in the files a row about one resource comes from.
pub fn sources(row: &[&Finding]) -> Option<String> {
    // Its subject is the file already.
    if row[0].is(&codes::NOT_CHECKED) || row[0].is(&codes::NOT_DEPLOYED) {
        return None;
    }
    let all = row.iter().filter_map(|finding| finding.source.as_ref().map(ToString::to_string));
    let all: BTreeSet<_> = all.collect();
    (in_one_overlay(row).len() == 1 && !all.is_empty()).then(|| words::list(all))
}

/// The names of the resources in a row about several.
pub fn several_names<'a>(row: &[&'a Finding]) -> Option<Vec<&'a String>> {
    let names: Vec<_> = in_one_overlay(row).iter().map(|finding| &finding.resource.name).collect();
    (names.len() > 1).then_some(names)
}

/// The resource with its overlay or context, and with its namespace where a report spans several.
pub fn namer<'a>(ids: impl Iterator<Item = &'a ResourceId>) -> impl Fn(&ResourceId) -> String {
    let is_mixed =
        ids.map(|id| &id.namespace).filter(|namespace| !namespace.is_empty()).collect::<BTreeSet<_>>().len()
            > 1;
    move |id| {
        let namespace = if is_mixed && !id.namespace.is_empty() {
            format!(" in {}", id.namespace)
        } else {
            String::new()
        };
        format!(
            "{id}{namespace}{}",
            id.within.as_ref().map(|within| format!(" ({})", within.name())).unwrap_or_default()
        )
    }
}

/// What a row of alike findings is about.
pub fn subject(row: &[&Finding], name: impl Fn(&ResourceId) -> String) -> String {
    let resource = resource_of(row);
    match in_one_overlay(row).len() {
        1 => name(&resource),
        many if resource.kind == FILE => words::count(many, "file"),
        many => {
            name(&ResourceId { name: "*".to_owned(), ..resource }).replacen("/*", &format!(" x{many}"), 1)
        }
    }
}

pub fn affected(row: &[&Finding]) -> Option<String> {
    several_names(row).map(|names| format!("Affects {}; -o wide lists each.", some_of(names, 3)))
}

/// Never wrapped, so that it can be copied.
pub fn command_line(command: &str) -> String {
    format!("    {}\n", safe(command))
}

/// One finding, or a row of alike ones, as a few lines.
pub fn block(row: &[&Finding], name: impl Fn(&ResourceId) -> String, offers_allow: bool) -> String {
    let finding = row[0];
    let style = style_of(row[0].severity);
    let standing = excuse(finding).map(|why| format!(" ({why})")).unwrap_or_default();
    let label = format!("{style}{}[{}]{style:#} ", finding.severity, finding.rule.name);
    let mut block = paragraph(&format!("{}{standing}", subject(row, name)), &label, "  ");
    let place = match sources(row) {
        Some(source) if finding.path.0.is_empty() => source,
        Some(source) => format!("{} ({source})", finding.path),
        None => finding.path.to_string(),
    };
    if !place.is_empty() {
        block += &paragraph(&place, "  at ", "     ");
    }
    for text in [sentence(&finding.message)].into_iter().chain(affected(row)).chain(reported_line(finding)) {
        block += &paragraph(&text, "  ", "  ");
    }
    let hint = full_hint(finding);
    if !hint.is_empty() {
        let lead = if finding.command_role == CommandRole::Offer { "  " } else { "  Next: " };
        block += &paragraph(&hint, lead, "        ");
    }
    block.extend(finding.command.as_deref().map(command_line));
    let allowing_helps =
        finding.code().allow_policy == AllowPolicy::Allowable && !finding.rule.stops_the_command;
    if offers_allow && finding.blocks() && allowing_helps {
        // The narrowest form, so that the next such problem is still refused.
        let flag = match in_one_overlay(row) {
            [only] => shell_word(&format!("{}:{}", only.rule.name, only.resource)),
            _ => finding.rule.name.to_owned(),
        };
        let flag = format!("--allow {flag}");
        let one_line = paragraph(&flag, "  To go ahead anyway: ", "    ");
        if one_line.lines().count() == 1 {
            block += &one_line;
        } else {
            // Broken after `--allow`, it could not be copied.
            block += &format!("  To go ahead anyway:\n{}", command_line(&flag));
        }
    }
    block
}
