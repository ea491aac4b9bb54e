//! The route of an upgrade, with each blocker under its step. Each sentence comes once.

use std::collections::HashMap;

use super::finding::namer;
use super::terminal::paragraph;
use crate::base::words::some_of;
use crate::checks::Finding;
use crate::checks::upgrade::route::{RouteStep, Task};

const PLACES_SHOWN: usize = 6;

pub fn render_route(route: &[RouteStep], blockers: &[&Finding], is_wide: bool) -> String {
    let name = namer(blockers.iter().map(|finding| &finding.resource));
    let mut stops = Vec::new();
    for steps in route.chunk_by(|a, b| a.release == b.release) {
        let mut text = format!("On Strimzi {}\n", steps[0].release);
        for RouteStep { step, action, rolls, irreversible, task, .. } in steps {
            let mut action = action.clone();
            if *rolls {
                action += " The pods roll.";
            }
            if *irreversible && matches!(task, Task::Kafka(_)) {
                action += " Once the format is raised, this cannot be undone.";
            } else if *irreversible {
                action += " Once it is finished, this cannot be undone.";
            }
            text += &paragraph(&action, &format!("{step:>3}. "), "     ");
            let own: Vec<_> =
                blockers.iter().copied().filter(|finding| finding.step == Some(*step)).collect();
            for alike in grouped(&own, |finding| &finding.hint) {
                for same in grouped(&alike, |finding| &finding.message) {
                    text += &paragraph(&same[0].message, "     - ", "       ");
                    let place = |finding: &&Finding| match &finding.source {
                        Some(source) => {
                            format!("{} ({}:{})", name(&finding.resource), source.file, source.position.line)
                        }
                        None => name(&finding.resource),
                    };
                    let places =
                        some_of(same.iter().map(place), if is_wide { usize::MAX } else { PLACES_SHOWN });
                    let label = format!("{}[{}]", same[0].severity, same[0].rule.name);
                    let is_allowed = same.iter().all(|finding| finding.allowed);
                    let standing = if is_allowed { " (allowed)" } else { "" };
                    text += &paragraph(&format!("{label} {places}{standing}"), "       ", "       ");
                }
                if !alike[0].hint.is_empty() {
                    text += &paragraph(&alike[0].hint, "     Next: ", "       ");
                }
            }
        }
        stops.push(text);
    }
    stops.join("\n")
}

/// In the order in which each key first comes.
fn grouped<'a>(findings: &[&'a Finding], key: fn(&Finding) -> &String) -> Vec<Vec<&'a Finding>> {
    let (mut groups, mut positions): (Vec<Vec<_>>, _) = (Vec::new(), HashMap::new());
    for finding in findings {
        let position = *positions.entry(key(finding)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(*finding);
    }
    groups
}
