//! The two sides of a plan. Only the environments that the change can reach are rendered.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::deployers::environment::{Environment, Recipe};
use super::gather::{Gatherer, Input};
use super::input;
use super::manifests::Manifests;
use crate::base::failure::Result;
use crate::base::parallel::map_all;
use crate::model::Kind;

pub fn gather_both(old: Gatherer, mut new: Gatherer) -> Result<(Input, Input)> {
    let has_same_pins = old.found.pins.are_the_same_as(&new.found.pins);
    for file in new.found.pins.with_new_settings(&old.found.pins) {
        new.skip(&file, "it changes the operator's own settings, and only the operator's release is read");
    }
    let mut sides = [old, new];
    let prints = sides.each_ref().map(|side| map_all(&side.waiting, Environment::fingerprint));

    for (index, side) in sides.iter_mut().enumerate() {
        let mut changed = Vec::new();
        for (environment, print) in std::mem::take(&mut side.waiting).into_iter().zip(&prints[index]) {
            // Where the inputs are not all at hand, nothing shows that they are the same.
            let is_doubtful =
                environment.is_named || environment.sources().is_some_and(|sources| sources.has_remote_parts);
            let copies_among = |prints: &Vec<u64>| prints.iter().filter(|other| *other == print).count();
            if has_same_pins && !is_doubtful && copies_among(&prints[0]) == copies_among(&prints[1]) {
                side.waiting.push(environment);
            } else {
                changed.push(environment);
            }
        }
        side.render(changed);
    }

    let read: Vec<&Manifests> = sides.iter().flat_map(|side| &side.input.units).collect();
    let needs_an_owner = read.iter().any(|unit| has_loose_parts(unit));
    let offers_an_owner =
        read.iter().flat_map(|unit| &unit.strimzi).any(|stored| !stored.id().kind.is_numerous());
    for side in &mut sides {
        let is_linked = |environment: &Environment| match shape_of(environment) {
            Shape::WholeCluster => needs_an_owner,
            Shape::Parts => needs_an_owner || offers_an_owner,
        };
        let (linked, unreached): (Vec<_>, Vec<_>) =
            std::mem::take(&mut side.waiting).into_iter().partition(is_linked);
        side.render(linked);
        side.input.unchanged = unreached.len();
        side.covered.extend(unreached.iter().flat_map(Environment::bases));
    }
    let [old, new] = sides;
    Ok((old.finish()?, new.finish()?))
}

/// Whether something in it belongs to a resource that is not in it, or is a Kafka without its pools.
fn has_loose_parts(unit: &Manifests) -> bool {
    let ids: HashSet<_> = unit.definitions().map(|stored| stored.id()).collect();
    let has_pools = ids.iter().any(|id| id.kind == Kind::NodePool);
    unit.definitions().any(|stored| {
        let lacks_pools = stored.id().kind == Kind::Kafka
            && !has_pools
            && stored.parse_cached().at("spec.zookeeper").is_null();
        lacks_pools || stored.owner().is_some_and(|owner| !ids.contains(&owner))
    })
}

enum Shape {
    /// It has its own Kafka and nodes, so nothing elsewhere bears on it.
    WholeCluster,
    Parts,
}

/// Told from the text of its files, since rendering is what is to be saved.
fn shape_of(environment: &Environment) -> Shape {
    static SIGNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r#"kind"?:\s*["']?Kafka["']?\s*[,}\n]"#, r#"KafkaNodePool|zookeeper"?:"#]
            .map(|sign| Regex::new(sign).expect("a valid pattern"))
    });
    let Recipe::Kustomize(overlay) = &environment.recipe else { return Shape::Parts };
    let texts = overlay.sources.resources.iter().filter_map(|file| input::read_bytes(file).ok());
    let mut lines = String::new();
    for bytes in texts {
        let text = String::from_utf8_lossy(&bytes);
        for line in text.lines().filter(|line| line.contains("kind") || line.contains("zookeeper")) {
            lines.extend([line, "\n"]);
        }
    }
    if SIGNS.iter().all(|sign| sign.is_match(&lines)) { Shape::WholeCluster } else { Shape::Parts }
}
