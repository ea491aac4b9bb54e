//! A plan as a pull-request comment.

use super::finding::{advice, excuse};
use super::plan;
use super::terminal::safe;
use crate::base::words;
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
    safe(raw).chars().map(escape).collect::<String>().replace("://", ":&#8203;//")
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

pub fn render(report: &Report) -> String {
    let mut blocks =
        vec![format!("### Strimzi plan\n\n**Verdict: {}**\n", text(&plan::verdict_line(report, true)))];
    if !report.effects.changes.is_empty() {
        let row = |cells: [String; 6]| format!("| {} |\n", cells.join(" | "));
        let rows = plan::node_rows(report).into_iter().map(|cells| row(cells.map(|cell| text(&cell))));
        let headers = plan::NODE_HEADERS.map(|header| header[..1].to_owned() + &header[1..].to_lowercase());
        blocks.push(row(headers) + &"|---".repeat(6) + "|\n" + &rows.collect::<String>());
    }
    let mut changes = Vec::new();
    for section in plan::sections(report, false) {
        changes.push(format!("{} {}", section.sign, section.title));
        changes.extend(section.lines.iter().map(|(sign, line)| format!("{sign}     {line}")));
    }
    if !changes.is_empty() {
        blocks.push(fenced("diff", &changes, ""));
    }

    let ((shown, background), name) = (plan::split_findings(report, false), plan::namer(report));
    for finding in shown {
        let standing = excuse(finding).map(|why| format!(" ({why})")).unwrap_or_default();
        let place = [
            Some(name(&finding.resource)),
            Some(finding.path.to_string()),
            finding.source.as_ref().map(ToString::to_string),
        ];
        let place = text(&words::list(place.into_iter().flatten().filter(|part| !part.is_empty())));
        let body = text(&format!("{} {}", finding.message, advice(finding)));
        let command = finding
            .command
            .as_ref()
            .map(|command| fenced("sh", std::slice::from_ref(command), "  "))
            .unwrap_or_default();
        blocks.push(format!(
            "- **{}** `{}`{standing} in {place}<br>{body}\n{command}",
            finding.severity, finding.code.name
        ));
    }
    let basis: Vec<_> = background.into_iter().chain(plan::basis(report)).map(|line| text(&line)).collect();
    blocks.push(format!("<sub>{}</sub>\n", basis.join("<br>")));
    blocks.join("\n")
}
