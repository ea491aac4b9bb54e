//! Scaling records as a table.

use super::table::{Table, cell};
use super::{Format, View, terminal};
use crate::base::words;
use crate::model::record::Record;

pub fn render(records: &[Record], view: View, shows_namespace: bool) -> String {
    let is_wide = view.format == Format::Wide;
    // A narrow terminal gets short forms, the outcome in place of the state, and no user. A pipe gets all.
    let is_roomy = is_wide || terminal::width().is_none_or(|width| width >= 120);
    type Column = (&'static str, bool, fn(&Record) -> String);
    let columns: [Column; 15] = [
        ("TIME (UTC)", !is_roomy, |record| record.entry.time.strftime("%m-%d %H:%M").to_string()),
        ("TIME (UTC)", is_roomy, |record| record.entry.time.strftime("%Y-%m-%dT%H:%M").to_string()),
        ("NAMESPACE", shows_namespace, |record| record.resource.namespace.clone()),
        ("NAME", !is_roomy, |record| record.resource.name.clone()),
        ("RESOURCE", is_roomy, |record| record.resource.to_string()),
        ("COMPONENT", true, |record| record.entry.component.to_string()),
        ("REPLICAS", true, |record| {
            format!("{} -> {}", record.entry.previous_replicas, record.entry.replicas)
        }),
        ("NODES", true, node_change),
        ("STATE", !is_roomy, |record| {
            record.outcome.map_or(record.state.to_string(), |outcome| outcome.to_string())
        }),
        ("STATE", is_roomy, |record| record.state.to_string()),
        ("OUTCOME", is_roomy, |record| words::list(record.outcome)),
        ("USER", is_roomy, |record| record.entry.user.clone()),
        ("COMMAND", is_roomy, |record| record.entry.command.clone()),
        ("GENERATION", is_wide, |record| record.entry.generation.to_string()),
        ("ID", is_wide, |record| record.entry.id.clone()),
    ];
    let shown = || columns.iter().filter(|(_, is_shown, _)| *is_shown);
    let mut table = Table::new(shown().map(|(header, ..)| header), view.shows_headers);
    for record in records.iter() {
        table.row(shown().map(|(.., value)| cell(value(record))));
    }
    table.render()
}

fn node_change(record: &Record) -> String {
    let (before, after) = (&record.entry.previous_node_ids, &record.entry.node_ids);
    let changes = [('+', after.without(before)), ('-', before.without(after))];
    changes.iter().filter(|(_, ids)| !ids.is_empty()).map(|(sign, ids)| format!("{sign}[{ids}]")).collect()
}
