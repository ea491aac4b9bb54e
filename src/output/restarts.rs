//! Which pods restart, in a line for each cluster.

use std::collections::BTreeSet;

use super::{overlays, plan};
use crate::base::words::some_of;
use crate::operator::restarts::{Restart, Roll};
use crate::ops::report::Report;

/// `c-brokers-3 to -5, c-quorum-0`.
fn pod_ranges(restarts: &[&Restart]) -> String {
    let numbered = restarts
        .iter()
        .filter_map(|restart| restart.pod.rsplit_once('-'))
        .filter_map(|(start, id)| Some((start, id.parse::<u32>().ok()?)));
    let numbered: Vec<_> = numbered.collect();
    let runs = numbered.chunk_by(|(a, one), (b, next)| a == b && one + 1 == *next).map(|run| match run {
        [(start, first), .., (_, last)] => format!("{start}-{first} to -{last}"),
        _ => format!("{}-{}", run[0].0, run[0].1),
    });
    some_of(runs, 8)
}

fn describe(roll: &Roll) -> String {
    let (certain, possible): (Vec<_>, Vec<_>) = roll.restarts.iter().partition(|restart| restart.certain);
    let reasons = |restarts: &[&Restart]| {
        some_of(restarts.iter().map(|restart| &restart.reason).collect::<BTreeSet<_>>(), 3)
    };
    let mut parts = Vec::new();
    if !certain.is_empty() {
        let pace = if certain.len() > 1 { ", one at a time" } else { "" };
        parts.push(format!("{}{pace} ({})", pod_ranges(&certain), reasons(&certain)));
    }
    if !possible.is_empty() {
        let pods = if possible.len() == roll.pods && roll.pods > 1 {
            format!("all {} nodes", roll.pods)
        } else {
            pod_ranges(&possible)
        };
        parts.push(format!("possibly {pods} ({})", reasons(&possible)));
    }
    let live = if roll.applied_live.is_empty() {
        String::new()
    } else {
        format!(" Applied live: {}.", some_of(&roll.applied_live, 6))
    };
    if roll.replaces_cruise_control {
        parts.push(if parts.is_empty() { "only Cruise Control" } else { "Cruise Control" }.to_owned());
    }
    format!("{}.{live}", if parts.is_empty() { "none".to_owned() } else { parts.join("; ") })
}

pub fn restart_lines(report: &Report) -> Vec<String> {
    let name = plan::report_namer(report);
    match &report.effects.rolls[..] {
        [only] => vec![format!("Restarts: {}", describe(only))],
        several => overlays::once(several.iter().map(|roll| (&roll.resource, describe(roll))))
            .iter()
            .map(|(resource, restarts)| format!("Restarts: in {}, {restarts}", name(resource)))
            .collect(),
    }
}
