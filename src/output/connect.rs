//! The workers, connectors and tasks in the status of a Connect cluster.

use std::collections::BTreeMap;

use super::View;
use super::table::{Table, cell};
use crate::base::words::list;
use crate::observe::connect::{ConnectOverview, Connector, Worker};

pub fn tables(connect: &ConnectOverview, view: View) -> Vec<String> {
    let mut blocks = Vec::new();
    if let Some(workers) = connect.workers.as_ref().filter(|workers| !workers.is_empty()) {
        blocks.push(workers_table(workers, connect.connectors.as_deref(), view));
    }
    if let Some(connectors) = connect.connectors.as_ref().filter(|connectors| !connectors.is_empty()) {
        blocks.push(connectors_table(connectors, view));
    }
    blocks
}

fn workers_table(workers: &[Worker], connectors: Option<&[Connector]>, view: View) -> String {
    let mut table = Table::new(["WORKER", "READY", "TASKS", "KUBERNETES NODE"], view.shows_headers);
    for worker in workers {
        let ready = worker.ready.map_or("?", |is_ready| if is_ready { "yes" } else { "no" });
        let tasks = connectors.map_or("?".to_owned(), |connectors| {
            let all = connectors.iter().flat_map(|connector| &connector.tasks);
            all.filter(|task| task.worker == worker.pod).count().to_string()
        });
        table.row([cell(&worker.pod), cell(ready), cell(tasks), cell(list(&worker.kubernetes_node))]);
    }
    table.render()
}

fn connectors_table(connectors: &[Connector], view: View) -> String {
    let mut table = Table::new(["CONNECTOR", "STATE", "TASKS"], view.shows_headers);
    for connector in connectors {
        let mut by_state: BTreeMap<&str, usize> = BTreeMap::new();
        for task in &connector.tasks {
            *by_state.entry(&task.state).or_default() += 1;
        }
        let tasks = list(by_state.iter().map(|(state, number)| format!("{number} {state}")));
        table.row([cell(&connector.name), cell(connector.state.as_deref().unwrap_or("?")), cell(tasks)]);
    }
    table.render()
}
