//! Many clusters, one line each.

use std::ops::Range;

use super::View;
use super::status::{pods, scale};
use super::table::{Table, cell};
use super::terminal::{self, paragraph};
use crate::base::words::list;
use crate::model::Kind;
use crate::observe::overview::Overview;
use crate::ops::live::status::ClusterStatus;
use crate::ops::report::Report;

const HEADERS: [&str; 10] =
    ["CONTEXT", "NAMESPACE", "NAME", "STRIMZI", "KAFKA", "STATE", "PODS", "ERR", "WARN", "SCALING"];
const CONTEXT: usize = 0;
const NAMESPACE: usize = 1;
const NAME: usize = 2;
const STATE: usize = 5;
const SCALING: usize = 9;

type Row = [String; HEADERS.len()];

fn row(status: &ClusterStatus) -> Row {
    let Overview { resource, release, groups, kafka_version, .. } = &status.overview;
    [
        status.context.clone(),
        resource.namespace.clone(),
        if resource.kind == Kind::Kafka { resource.name.clone() } else { resource.to_string() },
        release.version.replace(" to ", "-"),
        list(kafka_version),
        status.health.to_string(),
        if groups.is_empty() { String::new() } else { pods(groups) },
        status.errors.to_string(),
        status.warnings.to_string(),
        list(groups.iter().filter_map(scale)),
    ]
}

fn table(rows: &[Row], columns: Range<usize>, view: View) -> String {
    let mut table = Table::new(&HEADERS[columns.clone()], view.shows_headers);
    for row in rows {
        table.row(row[columns.clone()].iter().map(cell));
    }
    table.render()
}

fn fits(text: &str) -> bool {
    terminal::width().is_none_or(|width| text.lines().all(|line| line.chars().count() <= width))
}

/// A table for each place, under a heading that stands in for the columns before `first`.
fn under_headings(rows: &[Row], first: usize, view: View) -> String {
    let part = |rows: &[Row]| {
        let place = list(rows[0][..first].iter().filter(|cell| !cell.is_empty()));
        paragraph(&format!("In {place}:"), "", "  ") + &table(rows, first..SCALING, view)
    };
    rows.chunk_by(|one, next| one[..first] == next[..first]).map(part).collect::<Vec<_>>().join("\n")
}

/// Where the table is too wide, the scales move below it, and then the places into headings.
pub fn lines(clusters: &[ClusterStatus], report: &Report, view: View) -> String {
    let mut rows: Vec<Row> = clusters.iter().map(row).collect();
    for unread in &report.unreachable {
        let mut row = Row::default();
        row[CONTEXT] = unread.context.clone();
        row[STATE] = unread.state.to_owned();
        rows.push(row);
    }
    let first = if report.is_fleet { CONTEXT } else { NAMESPACE };
    let whole = table(&rows, first..HEADERS.len(), view);
    if fits(&whole) {
        return whole;
    }
    let mut text = table(&rows, first..SCALING, view);
    for next in first + 1..=NAME {
        if !fits(&text) {
            text = under_headings(&rows, next, view);
        }
    }
    for row in rows.iter().filter(|row| !row[SCALING].is_empty()) {
        text += &paragraph(&format!("Scaling in {}: {}", list(&row[first..=NAME]), row[SCALING]), "", "  ");
    }
    text
}
