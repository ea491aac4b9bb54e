//! The codes and the rules as pages.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::table::{Table, cell, coloured, wrapped};
use super::terminal::paragraph;
use crate::base::words::{list, some_of};
use crate::checks::Code;
use crate::checks::rule::{Reaction, Rule};
use crate::model::Release;

fn releases(rule: &Rule) -> String {
    match (rule.releases.oldest == Release::OLDEST, rule.releases.newest == Release::FUTURE) {
        (true, true) => "all".to_owned(),
        (true, false) => format!("up to {}", rule.releases.newest),
        (false, true) => format!("from {}", rule.releases.oldest),
        (false, false) => rule.releases.to_string(),
    }
}

pub fn as_data(codes: &[&Code], rules: &[&Rule]) -> Value {
    let item = |code: &&Code| json!({"code": code.name, "severity": code.severity, "summary": code.summary, "explanation": code.explanation});
    let rule = |rule: &&Rule| {
        let fields: Value =
            rule.fields().map(|(kind, field)| json!({"kind": kind, "field": field})).collect();
        json!({"rule": rule.name, "code": rule.code, "operator": rule.reaction, "releases": releases(rule), "when": rule.problem, "fields": fields})
    };
    json!({"items": codes.iter().map(item).collect::<Value>(), "rules": rules.iter().map(rule).collect::<Value>()})
}

fn page(paragraphs: impl Iterator<Item = impl AsRef<str>>) -> String {
    paragraphs.map(|text| paragraph(text.as_ref(), "", "")).collect::<Vec<_>>().join("\n")
}

pub fn code_page(code: &Code, rules: &[&Rule]) -> String {
    let title = format!("{} ({}): {}", code.name, code.severity, code.summary);
    let names: BTreeSet<_> = rules.iter().map(|rule| rule.name).collect();
    let rules = (!names.is_empty()).then(|| format!("Its rules, which explain also takes: {}.", list(names)));
    page([title.as_str()].into_iter().chain(code.explanation.split("\n\n")).chain(rules.as_deref()))
}

/// `rows` are those of one rule.
pub fn rule_page(rows: &[&Rule]) -> String {
    let first = rows[0];
    let mut paragraphs =
        vec![format!("{} is a rule of the code {} ({}).", first.name, first.code.name, first.code.summary)];
    for row in rows {
        let reaction = match row.reaction {
            Reaction::Fails => "The operator fails on it",
            Reaction::Warns => "The operator warns of it",
            Reaction::Ignores => "The operator ignores it",
            Reaction::Accepts => "The operator has no objection, so this is our advice",
        };
        paragraphs.push(format!("{}. {reaction}. Releases: {}. {}", row.problem, releases(row), row.next));
    }
    paragraphs.dedup();
    let fields: BTreeSet<_> = rows
        .iter()
        .flat_map(|row| row.fields())
        .map(|(kind, field)| format!("{kind} {field}").trim().to_owned())
        .collect();
    page(paragraphs.into_iter().chain([format!("Where: {}.", some_of(fields, 8))]))
}

pub fn code_table(codes: &[&Code], shows_headers: bool) -> String {
    let rows: Vec<_> = codes.iter().map(|code| [code.name.to_owned(), code.severity.to_string()]).collect();
    let room =
        Table::room_after(&["CODE", "SEVERITY"], rows.iter().map(|row| &row[..])).map(|room| room.max(20));
    let mut table = Table::new(["CODE", "SEVERITY", "SUMMARY"], shows_headers);
    for code in codes {
        table.row([
            cell(code.name),
            coloured(cell(code.severity), code.severity),
            wrapped(&[code.summary.to_owned()], room),
        ]);
    }
    table.render()
}
