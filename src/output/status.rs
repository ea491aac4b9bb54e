//! A cluster's overview on one screen.

use std::collections::BTreeSet;

use super::finding::{command_line, fold, subject};
use super::table::{Table, cell};
use super::terminal::{paragraph, style_of};
use super::{Format, View, access, connect, system};
use crate::base::words::{count, list, sentence};
use crate::checks::{Finding, Severity, codes};
use crate::model::entrance::Probe;
use crate::model::{Kind, ResourceId};
use crate::observe::health::Health;
use crate::observe::overview::{
    ClassOverride, GroupOverview, Listener, Overview, ScaleInFlight, VolumeState,
};
use crate::observe::system::Upgrade;
use crate::ops::live::status::ClusterStatus;

pub fn scale(group: &GroupOverview) -> Option<String> {
    let ScaleInFlight { previous_replicas, replicas, stage, .. } = group.scale.as_ref()?;
    Some(format!("{} {previous_replicas} -> {replicas} ({stage})", group.name))
}

/// Out of the nodes that are wanted or, in a scale-down, of those that still run.
pub fn pods(groups: &[GroupOverview]) -> String {
    let ready: Option<usize> = groups.iter().map(|group| group.ready_pods).sum();
    let all = groups
        .iter()
        .map(|group| (group.replicas as usize).max(group.node_ids.len()).max(group.ready_pods.unwrap_or(0)));
    format!("{}/{}", ready.map_or("?".to_owned(), |ready| ready.to_string()), all.sum::<usize>())
}

/// More causes than this would push the worst off the screen.
const CAUSES_SHOWN: usize = 12;

/// Whether the screen shows it without `-o wide`.
fn is_news(finding: &Finding) -> bool {
    if finding.allowed || finding.is(&codes::DEPRECATED_FIELD) {
        return false;
    }
    let is_stale_connector = finding.is(&codes::STATUS_STALE) && finding.resource.kind == Kind::Connector;
    finding.severity != Severity::Note || finding.code().is_diagnosis || is_stale_connector
}

fn causes(status: &ClusterStatus, is_wide: bool) -> String {
    let rows = fold(status.findings.iter().filter(|finding| is_wide || is_news(finding)), is_wide);
    let shown = &rows[..if is_wide { rows.len() } else { rows.len().min(CAUSES_SHOWN) }];
    let mut text = String::new();
    for row in shown {
        let finding = row[0];
        let style = style_of(row[0].severity);
        let about = if finding.resource == status.overview.resource {
            String::new()
        } else {
            format!("{}: ", subject(row, ResourceId::to_string))
        };
        let line = format!("{about}{} {}", sentence(&finding.message), finding.hint);
        text += &paragraph(line.trim_end(), &format!("{style}{}:{style:#} ", finding.severity), "  ");
        text.extend(finding.command.as_deref().map(command_line));
    }
    let tally = format!("{}, {}.", count(status.errors, "error"), count(status.warnings, "warning"));
    let is_all_shown = shown.iter().map(Vec::len).sum::<usize>() == status.findings.len();
    if status.errors + status.warnings == 0 && (is_all_shown || shown.is_empty()) {
        text + &tally + "\n"
    } else {
        text + &tally + " For every finding in full:\n" + &command_line(&status.more)
    }
}

/// `100Gi a/b/c` where the PVCs differ only in their class.
fn claims(states: &BTreeSet<VolumeState>) -> String {
    let states = Vec::from_iter(states);
    list(states.chunk_by(|one, other| one.size == other.size).map(|alike| {
        let classes: Vec<_> = alike.iter().filter_map(|state| state.class.as_deref()).collect();
        format!("{} {}", alike[0].size, classes.join("/")).trim_end().to_owned()
    }))
}

fn tables(groups: &[GroupOverview], view: View) -> Vec<String> {
    let mut nodes = Table::new(["POOL", "ROLES", "REPLICAS", "NODE IDS", "READY"], view.shows_headers);
    let mut storage =
        Table::new(["POOL", "VOLUME", "IN THE SPEC", "OPERATOR USES", "PVCS HAVE"], view.shows_headers);
    let show = |state: &Option<VolumeState>| cell(list(state));
    for group in groups {
        nodes.row([
            cell(&group.name),
            cell(group.roles.join(",")),
            cell(group.replicas),
            cell(&group.node_ids),
            cell(pods(std::slice::from_ref(group))),
        ]);
        for volume in &group.volumes {
            let accepted = if group.is_accepted_storage_known { show(&volume.accepted) } else { cell("?") };
            storage.row([
                cell(&group.name),
                cell(list(volume.id)),
                show(&volume.wanted),
                accepted,
                cell(volume.actual.as_ref().map_or("?".to_owned(), claims)),
            ]);
        }
    }
    if groups.is_empty() { Vec::new() } else { vec![nodes.render(), storage.render() + &overrides(groups)] }
}

fn describe_override(ClassOverride { node, class, actual_class }: &ClassOverride) -> String {
    match actual_class {
        Some(actual) if actual != class => format!("{node}={class} (but its PVC has {actual})"),
        _ => format!("{node}={class}"),
    }
}

/// Which node has which class, and where its PVC has another.
fn overrides(groups: &[GroupOverview]) -> String {
    let mut text = String::new();
    for group in groups {
        for volume in group.volumes.iter().filter(|volume| !volume.overrides.is_empty()) {
            let on_volume = volume.id.map(|id| format!(", volume {id}")).unwrap_or_default();
            let entries = list(volume.overrides.iter().map(describe_override));
            text +=
                &paragraph(&format!("Overrides of {}{on_volume}, by node: {entries}", group.name), "", "  ");
        }
    }
    text
}

fn addresses(listeners: &[Listener], view: View) -> String {
    let mut table = Table::new(["LISTENER", "BOOTSTRAP"], view.shows_headers);
    let mut reached = String::new();
    for listener in listeners {
        table.row([cell(&listener.name), cell(list(&listener.bootstrap_servers))]);
        // A finding tells of those that failed.
        let is_fine = |probe: &Probe| probe.problem.is_none() && probe.has_own_certificate != Some(false);
        if !listener.probes.is_empty() && listener.probes.iter().all(is_fine) {
            let is_own = listener.probes.iter().all(|probe| probe.has_own_certificate == Some(true));
            let certificate = if is_own { ", with this cluster's certificate" } else { "" };
            reached += &paragraph(
                &format!("From this machine, listener {} answers{certificate}.", listener.name),
                "",
                "  ",
            );
        }
    }
    table.render() + &reached
}

/// The state, why, and then the details.
pub fn screen(status: &ClusterStatus, view: View) -> String {
    let Overview { resource, release, state, groups, kafka_version, metadata, listeners, .. } =
        &status.overview;
    let software = [
        kafka_version.as_ref().map(|version| format!("Kafka {version}")),
        Some(format!("Strimzi {}", release.version)),
        metadata.map(str::to_owned),
    ];
    let state = if status.health == *state {
        state.to_string()
    } else {
        format!("{}, although its status says {state}", status.health)
    };
    let title = format!(
        "{resource} ({}, {}): {state}. {}",
        status.context,
        resource.namespace,
        list(software.into_iter().flatten())
    );
    let mut top = paragraph(&title, "", "  ");
    if status.health == Health::Unknown && !status.unread.is_empty() {
        top += &paragraph(
            &format!("Its health rests on what could not be read: {}.", list(&status.unread)),
            "",
            "  ",
        );
    }
    for (line, scale) in groups.iter().filter_map(|group| scale(group).zip(group.scale.as_ref())) {
        let moves = [("joining", &scale.added_node_ids), ("leaving", &scale.removed_node_ids)];
        let moves: String = moves
            .iter()
            .filter(|(_, ids)| !ids.is_empty())
            .map(|(verb, ids)| format!("; {verb}: {ids}"))
            .collect();
        top += &paragraph(&format!("Scale in flight: {line}{moves}"), "", "  ");
    }
    if let Some(Upgrade { kafka_version, nodes_there, nodes }) = &status.overview.upgrade {
        let line = format!(
            "The version is changing to Kafka {kafka_version}: {nodes_there} of {nodes} nodes are there."
        );
        top += &paragraph(&line, "", "  ");
    }
    let mut blocks = vec![top + &causes(status, view.format == Format::Wide)];
    blocks.extend(tables(groups, view));
    blocks.extend(status.overview.connect.iter().flat_map(|overview| connect::tables(overview, view)));
    if view.format == Format::Wide {
        blocks.push(system::nodes(&status.overview.nodes, view));
    }
    blocks.extend(status.overview.kafka.as_ref().map(|kafka| system::kafka(kafka, view)));
    if !listeners.is_empty() {
        blocks.push(addresses(listeners, view));
    }
    blocks.extend(status.user.as_ref().map(|user| access::user(user, view)));
    blocks.extend(status.topic.as_ref().map(|topic| access::topic(topic, view)));
    blocks.push(system::surroundings(&status.overview));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}
