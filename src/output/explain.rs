//! The codes and the rules as pages.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::table::{Table, cell, coloured, wrapped};
use super::terminal::paragraph;
use crate::base::words::{list, some_of};
use crate::checks::Code;
use crate::checks::rule::{Check, Reaction, Rule};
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
    let item = |code: &&Code| {
        json!({
            "code": code.name,
            "severity": code.severity,
            "summary": code.summary,
            "explanation": code.explanation,
        })
    };
    let rule = |rule: &&Rule| {
        let fields: Value =
            rule.fields().iter().map(|(kind, field)| json!({"kind": kind, "field": field})).collect();
        let mut data = json!({
            "rule": rule.name,
            "code": rule.code.name,
            "operator": rule.reaction,
            "releases": releases(rule),
            "when": rule.problem,
            "fields": fields,
        });
        if let Some(upstream) = rule.upstream {
            data["upstream"] = upstream.into();
        }
        data
    };
    let items: Value = codes.iter().map(item).collect();
    let rules: Value = rules.iter().map(rule).collect();
    json!({"items": items, "rules": rules})
}

fn page(paragraphs: impl Iterator<Item = impl AsRef<str>>) -> String {
    paragraphs.map(|text| paragraph(text.as_ref(), "", "")).collect::<Vec<_>>().join("\n")
}

pub fn code_page(code: &Code, rules: &[&Rule]) -> String {
    let title = format!("{} ({}): {}", code.name, code.severity, code.summary);
    let names: BTreeSet<_> = rules.iter().map(|rule| rule.name).collect();
    let mut paragraphs = vec![title];
    paragraphs.extend(code.explanation.split("\n\n").map(str::to_owned));
    let namesakes: Vec<_> = rules.iter().copied().filter(|rule| rule.name == code.name).collect();
    paragraphs.extend(upstream_line(&namesakes));
    if names.iter().any(|name| *name != code.name) {
        paragraphs.push(format!("Its rules, which explain also takes: {}.", list(names)));
    }
    page(paragraphs.iter())
}

fn upstream_line(cases: &[&Rule]) -> Option<String> {
    let methods: BTreeSet<_> = cases.iter().filter_map(|case| case.upstream).collect();
    (!methods.is_empty()).then(|| format!("Source: {}", list(methods)))
}

/// `cases` are those of one rule.
pub fn rule_page(cases: &[&Rule]) -> String {
    let mut paragraphs = Vec::new();
    for case in cases {
        let reaction = match case.reaction {
            Reaction::Fails => " The operator fails on it.",
            Reaction::Warns => " The operator warns of it.",
            Reaction::Ignores => " The operator ignores that setting.",
            Reaction::Accepts | Reaction::Unconcerned => "",
        };
        paragraphs.push(format!("{}.{reaction} {}", case.problem, case.next).trim_end().to_owned());
        paragraphs.push(format!("Releases: {}", releases(case)));
    }
    paragraphs.dedup();
    let fields = cases.iter().flat_map(|case| case.fields());
    let fields: BTreeSet<_> =
        fields.map(|(kind, field)| format!("{kind} {field}").trim().to_owned()).collect();
    if !fields.is_empty() {
        paragraphs.push(format!("Where: {}.", some_of(fields, 8)));
    }
    if let Check::PartOf(other) = cases[0].check {
        paragraphs.push(format!("Checked together with: {}", other.name));
    }
    let codes: BTreeSet<_> = cases.iter().map(|case| case.code.name).collect();
    paragraphs.push(format!("Code: {} (explain takes that too, and says more)", list(codes)));
    paragraphs.extend(upstream_line(cases));
    page(paragraphs.iter())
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
