//! The parts of a status that lie around the Strimzi resources.

use super::View;
use super::table::{Table, cell};
use super::terminal::paragraph;
use crate::base::words::{count, list, readable_bytes};
use crate::observe::overview::Overview;
use crate::observe::system::{KafkaOverview, NodeOverview};

pub fn nodes(nodes: &[NodeOverview], view: View) -> String {
    if nodes.is_empty() {
        return String::new();
    }
    let mut table = Table::new(["POD", "READY", "KUBERNETES NODE", "LAST RESTART"], view.shows_headers);
    let mut reasons = String::new();
    for node in nodes {
        let ready = node.ready.map_or("?", |is_ready| if is_ready { "yes" } else { "no" });
        let time = node.last_restart.map(|time| time.strftime("%Y-%m-%d %H:%MZ"));
        table.row([cell(&node.pod), cell(ready), cell(list(&node.kubernetes_node)), cell(list(time))]);
        if let Some(reason) = &node.reason {
            reasons += &paragraph(&format!("{} restarted: {reason}", node.pod), "", "  ");
        }
    }
    table.render() + &reasons
}

pub fn kafka(kafka: &KafkaOverview, view: View) -> String {
    let figure = |number: Option<usize>| number.map_or("?".to_owned(), |number| number.to_string());
    let mut table = Table::new(["BROKER", "REPLICAS", "LEADERS", "DATA", "DISKS USED"], view.shows_headers);
    for broker in &kafka.brokers {
        let disks = broker.volumes.iter().filter_map(|disk| {
            Some(format!("{}% of {}", disk.percent_used()?, readable_bytes(disk.total_bytes? as f64)))
        });
        let data = broker.bytes.map_or("?".to_owned(), |bytes| readable_bytes(bytes as f64));
        table.row([
            cell(broker.id),
            cell(figure(broker.replicas)),
            cell(figure(broker.leaders)),
            cell(data),
            cell(list(disks)),
        ]);
    }
    let moving = kafka.moving.map(|moving| format!(", {moving} moving")).unwrap_or_default();
    let mut text = match kafka.partitions {
        None => "The partitions could not be counted.".to_owned(),
        Some(all) => format!(
            "{}: {} offline, {} below the minimum ISR, {} under-replicated{moving}.",
            count(all, "partition"),
            figure(kafka.offline),
            figure(kafka.under_min_isr),
            figure(kafka.under_replicated)
        ),
    };
    if let Some(quorum) = &kafka.quorum {
        let voters = quorum.voters.named("controller");
        text += &format!(" The quorum is {voters}, with {} as its leader.", quorum.leader);
    }
    table.render() + &paragraph(&text, "", "  ")
}

pub fn surroundings(overview: &Overview) -> String {
    let mut sentences = Vec::new();
    for authority in &overview.authorities {
        sentences.push(format!(
            "The {} expires on {}.",
            authority.name.replace("-ca", " CA"),
            authority.expires.strftime("%Y-%m-%d")
        ));
        if !authority.still_trusted.is_empty() {
            sentences.push(format!("An older one is still trusted: {}.", list(&authority.still_trusted)));
            if authority.name == "clients-ca" {
                sentences.push("To end that, run renew with --ca clients.".to_owned());
            }
        }
    }
    if let Some(operator) = overview
        .operator
        .as_ref()
        .filter(|operator| operator.running && !overview.resource.kind.is_numerous())
    {
        sentences.push(format!(
            "The operator runs in namespace {}, and watches this one.",
            operator.resource.namespace
        ));
    }
    if sentences.is_empty() { String::new() } else { paragraph(&sentences.join(" "), "", "") }
}
