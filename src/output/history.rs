//! Scaling records as a table.

use super::table::{Table, cell};
use super::{Format, View, terminal};
use crate::base::words;
use crate::base::words::list;
use crate::model::Component;
use crate::model::record::Record;
use crate::ops::live::fleet::Unreachable;

pub fn render(records: &[Record], unreachable: &[Unreachable], view: View, shows_namespace: bool) -> String {
    let is_wide = view.format == Format::Wide;
    // A narrow terminal gets short forms. A pipe gets all.
    let is_roomy = is_wide || terminal::width().is_none_or(|width| width >= 120);
    type Column = (&'static str, bool, fn(&Record) -> String);
    let has_contexts =
        !unreachable.is_empty() || records.iter().any(|record| record.resource.within.is_some());
    let columns: [Column; 16] = [
        ("CONTEXT", has_contexts, |record| list(record.resource.within.as_ref().map(|within| within.name()))),
        ("TIME (UTC)", !is_roomy, |record| record.entry.time.strftime("%m-%d %H:%M").to_string()),
        ("TIME (UTC)", is_roomy, |record| record.entry.time.strftime("%Y-%m-%dT%H:%M").to_string()),
        ("NAMESPACE", shows_namespace, |record| record.resource.namespace.clone()),
        ("NAME", !is_roomy, |record| record.resource.name.clone()),
        ("RESOURCE", is_roomy, |record| record.resource.to_string()),
        (
            "COMPONENT",
            is_roomy || records.iter().any(|record| record.entry.component == Component::ZooKeeper),
            |record| record.entry.component.to_string(),
        ),
        ("REPLICAS", true, |record| {
            format!("{} -> {}", record.entry.previous_replicas, record.entry.replicas)
        }),
        ("NODES", true, node_change),
        ("STATE", true, |record| record.state.to_string()),
        ("OUTCOME", true, |record| words::list(record.outcome)),
        ("USER", is_roomy, |record| record.entry.user.clone()),
        ("USER", !is_roomy, |record| words::shortened(&record.entry.user, 14)),
        ("COMMAND", is_roomy, |record| record.entry.command.clone()),
        ("GENERATION", is_wide, |record| record.entry.generation.to_string()),
        ("ID", is_wide, |record| record.entry.id.clone()),
    ];
    let shown = || columns.iter().filter(|(_, is_shown, _)| *is_shown);
    let mut table = Table::new(shown().map(|(header, ..)| header), view.shows_headers);
    for record in records.iter() {
        table.row(shown().map(|(.., value)| cell(value(record))));
    }
    for one in unreachable {
        table.row(shown().map(|(header, ..)| {
            cell(match *header {
                "CONTEXT" => &one.context,
                "STATE" => "unreachable",
                _ => "",
            })
        }));
    }
    table.render()
}

fn node_change(record: &Record) -> String {
    let before = &record.entry.previous_node_ids;
    let after = &record.entry.node_ids;
    let changes = [('+', after.without(before)), ('-', before.without(after))];
    changes.iter().filter(|(_, ids)| !ids.is_empty()).map(|(sign, ids)| format!("{sign}[{ids}]")).collect()
}
