//! A cluster's overview: one screen, or one line.

use super::View;
use super::table::{Table, cell};
use super::terminal::paragraph;
use crate::base::words::{count, list};
use crate::observe::overview::{GroupOverview, Overview, ScaleInFlight, VolumeState};

fn scale(group: &GroupOverview) -> Option<String> {
    let ScaleInFlight { previous_replicas, replicas, stage, .. } = group.scale.as_ref()?;
    Some(format!("{} {previous_replicas} -> {replicas} ({stage})", group.name))
}

fn pods(groups: &[GroupOverview]) -> String {
    let ready: Option<usize> = groups.iter().map(|group| group.ready_pods).sum();
    format!(
        "{}/{}",
        ready.map_or("?".to_owned(), |ready| ready.to_string()),
        groups.iter().map(|group| u64::from(group.replicas)).sum::<u64>()
    )
}

pub fn lines(clusters: &[Overview], view: View) -> String {
    let mut table = Table::new(
        ["NAMESPACE", "NAME", "STRIMZI", "STATE", "PODS", "ERR", "WARN", "SCALING"],
        view.shows_headers,
    );
    for cluster in clusters {
        let Overview { resource, release, state, errors, warnings, groups, .. } = cluster;
        let names = [
            cell(&resource.namespace),
            cell(&resource.name),
            cell(release.version.replace(" to ", "-")),
            cell(state),
        ];
        table.row(names.into_iter().chain([
            cell(pods(groups)),
            cell(errors),
            cell(warnings),
            cell(list(groups.iter().filter_map(scale))),
        ]));
    }
    table.render()
}

pub fn screen(cluster: &Overview, view: View) -> String {
    let Overview { resource, release, state, groups, .. } = cluster;
    let reason = cluster.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let mut text = paragraph(&format!("{resource} in {}: {state}{reason}", resource.namespace), "", "  ");
    text += &paragraph(&format!("{release}, {}", cluster.metadata), "", "  ");

    let mut nodes = Table::new(["POOL", "ROLES", "REPLICAS", "NODE IDS", "READY"], view.shows_headers);
    let mut storage = Table::new(["POOL", "VOLUME", "WANTED", "ACCEPTED", "ACTUAL"], view.shows_headers);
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
                cell(volume.actual.as_ref().map_or("?".to_owned(), list)),
            ]);
        }
    }
    if !groups.is_empty() {
        text += &format!("\n{}\n{}", nodes.render(), storage.render());
    }
    text += "\n";
    for (line, scale) in groups.iter().filter_map(|group| scale(group).zip(group.scale.as_ref())) {
        let moves = [("joining", &scale.added_node_ids), ("leaving", &scale.removed_node_ids)];
        let moves: String = moves
            .iter()
            .filter(|(_, ids)| !ids.is_empty())
            .map(|(verb, ids)| format!("; {verb}: {ids}"))
            .collect();
        text += &paragraph(&format!("Scale in flight: {line}{moves}"), "", "  ");
    }
    let pointer = if cluster.errors + cluster.warnings > 0 {
        format!("; see: kubectl strimzi warnings kafka/{}", resource.name)
    } else {
        ".".to_owned()
    };
    text + &paragraph(
        &format!("{}, {}{pointer}", count(cluster.errors, "error"), count(cluster.warnings, "warning")),
        "",
        "  ",
    )
}
