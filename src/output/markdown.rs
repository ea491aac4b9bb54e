//! A plan as a pull-request comment.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::finding::{excuse, fold, full_hint, several_names, sources, subject};
use super::footer::basis;
use super::plan;
use super::restarts::restart_lines;
use super::terminal::safe;
use crate::base::words;
use crate::base::words::{sentence, shortened, some_of};
use crate::checks::Finding;
use crate::checks::allow::ALLOW_ADDED;
use crate::model::ResourceId;
use crate::ops::report::Report;

/// Text that cannot become markup, a link, a mention or a table's edge.
fn text(raw: &str) -> String {
    let escape = |character: char| match character {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        // A zero-width space, since GitHub finds mentions after it has undone escapes.
        '@' => "@&#8203;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => format!("\\{character}"),
        other => other.to_string(),
    };
    static BARE_ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)(www)\.").expect("a valid literal pattern"));
    let escaped = safe(raw).chars().map(escape).collect::<String>().replace("://", ":&#8203;//");
    BARE_ADDRESS.replace_all(&escaped, "${1}&#8203;.").into_owned()
}

/// The fence is longer than any run of backticks inside it.
fn fenced(language: &str, lines: &[String], indent: &str) -> String {
    let longest = lines
        .iter()
        .flat_map(|line| line.split(|character| character != '`'))
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let body: String = lines.iter().map(|line| format!("{indent}{}\n", safe(line))).collect();
    format!("{indent}{fence}{language}\n{body}{indent}{fence}\n")
}

/// GitHub refuses a comment of more than 65,536 characters. The rest is room for a recipe's own words.
const LONGEST_COMMENT: usize = 62_000;
const LONGEST_ITEM: usize = 2_000;

/// Takes items while they fit, and says how many did not.
fn fitting(items: Vec<String>, room: &mut usize, rest: impl Fn(usize) -> String) -> Vec<String> {
    let total = items.len();
    let mut kept = Vec::new();
    for item in items {
        let Some(left) = room.checked_sub(item.len() + 2) else { break };
        *room = left;
        kept.push(item);
    }
    let left_out = total - kept.len();
    kept.into_iter().chain((left_out > 0).then(|| rest(left_out))).collect()
}

fn finding_item(row: &[&Finding], name: impl Fn(&ResourceId) -> String) -> String {
    let finding = row[0];
    let standing = excuse(finding).map(|why| format!(" ({why})")).unwrap_or_default();
    let place = [Some(subject(row, name)), Some(finding.path.to_string()), sources(row)];
    let place = text(&shortened(
        &words::list(place.into_iter().flatten().filter(|part| !part.is_empty())),
        LONGEST_ITEM,
    ));
    let others =
        several_names(row).map(|names| format!(" Affects {}.", some_of(names, 20))).unwrap_or_default();
    let body = text(&shortened(
        &format!("{} {}{others}", sentence(&finding.message), full_hint(finding)),
        LONGEST_ITEM,
    ));
    let command = finding
        .command
        .as_ref()
        .map(|command| fenced("sh", std::slice::from_ref(command), "  "))
        .unwrap_or_default();
    format!("- **{}** `{}`{standing} in {place}<br>{body}\n{command}", finding.severity, finding.rule.name)
}

/// The worst findings come first, and get the room first.
pub fn render(report: &Report) -> String {
    let (mut shown, background) = plan::split_findings(report, false);
    // A reviewer must first know what the change accepts of itself.
    shown.sort_by_key(|finding| *finding.rule != ALLOW_ADDED);
    let name = plan::report_namer(report);
    let mut room = LONGEST_COMMENT;
    let short = |line: String| text(&shortened(&line, LONGEST_ITEM));
    let more = |number| format!("and {number} more; the command's own output has them all\n");
    let closing: Vec<_> = basis(report, false).into_iter().take(4).map(short).collect();
    let closing = fitting(vec![format!("<sub>{}</sub>\n", closing.join("<br>"))], &mut room, more);

    let mut blocks =
        vec![format!("### Strimzi plan\n\n**Verdict: {}**\n", text(&plan::verdict_line(report, true)))];
    blocks.extend(fitting(
        fold(shown, false).iter().map(|row| finding_item(row, &name)).collect(),
        &mut room,
        more,
    ));
    blocks.extend(fitting(
        background.into_iter().chain(restart_lines(report)).map(|line| short(line) + "\n").collect(),
        &mut room,
        more,
    ));
    if !report.effects.changes.is_empty() {
        let row = |cells: [String; 6]| format!("| {} |\n", cells.join(" | "));
        let rows =
            plan::node_rows(report).into_iter().map(|cells| row(cells.map(|cell| text(&cell)))).collect();
        let headers = plan::NODE_HEADERS.map(|header| header[..1].to_owned() + &header[1..].to_lowercase());
        blocks.push(row(headers) + &"|---".repeat(6) + "|\n" + &fitting(rows, &mut room, more).concat());
    }
    let mut changes = Vec::new();
    for section in plan::sections(report, false) {
        changes.push(format!("{} {}", section.sign, section.title));
        changes.extend(section.lines.iter().map(|(sign, line)| format!("{sign}     {line}")));
    }
    if !changes.is_empty() {
        let lines = changes.iter().map(|line| shortened(&safe(line), 400)).collect();
        blocks.push(fenced(
            "diff",
            &fitting(lines, &mut room, |number| format!("  and {number} more lines")),
            "",
        ));
    }
    [blocks, closing].concat().join("\n")
}
