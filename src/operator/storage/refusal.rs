//! Why the operator refuses a change of storage, in the user's words.

use std::collections::BTreeMap;

use super::diff::{Change, Ruling};
use crate::base::json::describe;
use crate::model::{Component, NodeIds};

/// Whole sentences. The nodes whose overrides change alike share one.
pub fn explain_refusal(forbidden: &[&Change], component: Component) -> String {
    let noun = if component == Component::ZooKeeper { "ZooKeeper node" } else { "Node" };
    let mut sentences = Vec::new();
    let mut overridden: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for change in forbidden {
        match (change.ruling, change.node) {
            (Ruling::OverrideOfRunningNode, Some(node)) => {
                overridden.entry(fate_of_override(change)).or_default().push(node)
            }
            _ => sentences.push(explain(change)),
        }
    }
    for (fate, nodes) in overridden {
        let nodes: NodeIds = nodes.into_iter().collect();
        sentences.push(match Vec::from_iter(nodes.iter())[..] {
            [only] => format!("{noun} {only} keeps running, so its override cannot {fate}."),
            [one, other] => {
                format!("{noun}s {one} and {other} keep running, so their overrides cannot {fate}.")
            }
            _ => format!("{noun}s {nodes} keep running, so their overrides cannot {fate}."),
        });
    }
    sentences.dedup();
    sentences.join(" ")
}

/// Completes "its override cannot ...".
fn fate_of_override(change: &Change) -> &'static str {
    if change.wanted.is_null() {
        "be removed"
    } else if change.accepted.is_null() {
        "be added"
    } else {
        "change"
    }
}

fn explain(change: &Change) -> String {
    let volume = change.volume.map_or("The volume".to_owned(), |id| format!("Volume {id}"));
    let field = &change.field;
    let accepted = describe(&change.accepted);
    let wanted = describe(&change.wanted);
    match change.ruling {
        Ruling::Shrinks => format!("{volume} cannot shrink from {accepted} to {wanted}."),
        Ruling::OverridesFrozen => "This release allows no change to overrides.".to_owned(),
        Ruling::LeftoverOverrides => "The accepted storage still lists overrides.".to_owned(),
        Ruling::DuplicateId => format!("{volume} is listed twice."),
        Ruling::SecondMetadataVolume => {
            format!("{volume} has kraftMetadata, which only one volume can have.")
        }
        _ if change.accepted.is_null() => format!("{volume} cannot be given a {field} ({wanted}) later."),
        _ if change.wanted.is_null() => format!("{volume} cannot lose its {field} ({accepted})."),
        _ => format!("{volume} cannot change its {field} from {accepted} to {wanted}."),
    }
}
