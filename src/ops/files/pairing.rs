//! Which old definition each new one replaces, where overlays or environments repeat a name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::variants::file_of;
use crate::base::failure::Result;
use crate::files::gather::Input;
use crate::files::manifests::{Manifests, defined_twice};
use crate::model::ResourceId;
use crate::model::stored::Stored;

/// One overlay, or the plain files, on both sides of a change.
#[derive(Default)]
pub struct Pair<'a> {
    pub old: Option<&'a Manifests>,
    pub new: Option<&'a Manifests>,
    pub definitions: Vec<&'a Stored>,
    /// By the new definition's handle.
    pub replaced: HashMap<usize, &'a Stored>,
    pub removed: Vec<&'a Stored>,
}

/// How many parts of two paths agree, from the end. The starts differ: `old/prod` and `new/prod`.
fn shared_ending(one: &Path, other: &Path) -> usize {
    one.components().rev().zip(other.components().rev()).take_while(|(a, b)| a == b).count()
}

/// Pairs two lists one to one, the best scores first.
fn best_pairs<S: Ord>(lengths: [usize; 2], score: impl Fn(usize, usize) -> Option<S>) -> Vec<(usize, usize)> {
    let all = (0..lengths[0]).flat_map(|old| (0..lengths[1]).map(move |new| (old, new)));
    let mut scored: Vec<_> =
        all.filter_map(|(old, new)| Some((Reverse(score(old, new)?), old, new))).collect();
    scored.sort();
    let mut is_taken = lengths.map(|length| vec![false; length]);
    scored.retain(|(_, old, new)| {
        let is_free = !is_taken[0][*old] && !is_taken[1][*new];
        (is_taken[0][*old], is_taken[1][*new]) = (is_taken[0][*old] || is_free, is_taken[1][*new] || is_free);
        is_free
    });
    scored.into_iter().map(|(_, old, new)| (old, new)).collect()
}

/// Within one file, a second definition is a mistake and not a variant.
fn without_repeats(unit: &Manifests) -> Result<Vec<&Stored>> {
    let mut first = HashMap::new();
    let mut kept = Vec::new();
    for stored in unit.definitions() {
        match first.insert((stored.id(), file_of(stored)), stored) {
            Some(earlier) if !earlier.has_same_body(stored) => return Err(defined_twice(earlier, stored)),
            Some(_) => {}
            None => kept.push(stored),
        }
    }
    Ok(kept)
}

pub fn pair_up<'a>(old: &'a Input, new: &'a Input) -> Result<Vec<Pair<'a>>> {
    let is_same_overlay = |one: &str, other: &str| {
        Some(shared_ending(Path::new(one), Path::new(other))).filter(|shared| *shared > 0)
    };
    let unit_pairs = best_pairs([old.units.len(), new.units.len()], |was, is| {
        match (&old.units[was].overlay, &new.units[is].overlay) {
            (Some(was), Some(is)) => is_same_overlay(was, is),
            (was, is) => (was == is).then_some(0),
        }
    });
    let mut pairs: Vec<_> =
        new.units.iter().map(|unit| Pair { new: Some(unit), ..Pair::default() }).collect();
    // For each resource: its old and its new definitions, each with the pair that it is in.
    let mut by_id: BTreeMap<&ResourceId, [Vec<(usize, &Stored)>; 2]> = BTreeMap::new();
    for (index, pair) in pairs.iter_mut().enumerate() {
        pair.definitions = without_repeats(&new.units[index])?;
        for stored in &pair.definitions {
            by_id.entry(stored.id()).or_insert_with(|| [1, 1].map(Vec::with_capacity))[1]
                .push((index, stored));
        }
    }
    for (was, unit) in old.units.iter().enumerate() {
        let index = unit_pairs.iter().find(|(paired, _)| *paired == was).map_or(pairs.len(), |(_, is)| *is);
        if index == pairs.len() {
            // An overlay that no longer renders has not been removed.
            if new
                .unrendered
                .iter()
                .any(|name| unit.overlay.as_ref().is_some_and(|own| is_same_overlay(own, name).is_some()))
            {
                continue;
            }
            pairs.push(Pair::default());
        }
        pairs[index].old = Some(unit);
        for stored in without_repeats(unit)? {
            by_id.entry(stored.id()).or_default()[0].push((index, stored));
        }
    }
    // A resource that leaves one standing overlay for another leaves one cluster for another.
    let is_standing: Vec<_> = pairs
        .iter()
        .map(|both| both.old.zip(both.new).is_some_and(|(unit, _)| unit.overlay.is_some()))
        .collect();
    for [olds, news] in by_id.into_values() {
        let matches = best_pairs([olds.len(), news.len()], |was, is| {
            let (from, old) = olds[was];
            let (to, new) = news[is];
            (from == to || !is_standing[from] || !is_standing[to])
                .then(|| (from == to, shared_ending(file_of(old), file_of(new))))
        });
        for (was, (from, old)) in olds.into_iter().enumerate() {
            match matches.iter().find(|(paired, _)| *paired == was).map(|(_, is)| news[*is]) {
                Some((to, new)) => {
                    pairs[to].replaced.insert(new.handle(), old);
                }
                None => pairs[from].removed.push(old),
            }
        }
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each overlay with the names of its topics.
    fn side(overlays: &[(&str, &[&str])]) -> Input {
        let mut input = Input::default();
        for (overlay, topics) in overlays {
            let document = |name| {
                format!(
                    "{{apiVersion: kafka.strimzi.io/v1, kind: KafkaTopic, metadata: {{name: \
                     {name}}}}}\n---\n"
                )
            };
            let text: String = topics.iter().map(document).collect();
            let mut unit = Manifests::parse(&format!("{overlay}/t.yaml"), &text, "n", None).ok().unwrap();
            unit.overlay = Some(overlay.to_string());
            input.units.push(unit);
        }
        input
    }

    /// For each pair: how many resources have an old definition, and how many are removed.
    fn outcome(old: &Input, new: &Input) -> Vec<(usize, usize)> {
        pair_up(old, new).unwrap().iter().map(|pair| (pair.replaced.len(), pair.removed.len())).collect()
    }

    #[test]
    fn overlays_pair_by_the_end_of_their_path() {
        let old = side(&[("old/dev", &["a"]), ("old/prod", &["a", "b"])]);
        assert_eq!(outcome(&old, &side(&[("new/prod", &["a", "b"]), ("new/dev", &["a"])])), [(2, 0), (1, 0)]);
    }

    #[test]
    fn a_move_between_overlays_is_a_removal_and_a_renamed_overlay_is_not() {
        let old = side(&[("dev", &["a"]), ("prod", &["b"])]);
        assert_eq!(outcome(&old, &side(&[("dev", &[]), ("prod", &["a", "b"])])), [(0, 1), (1, 0)]);
        assert_eq!(outcome(&old, &side(&[("test", &["a"]), ("prod", &["b"])])), [(1, 0), (1, 0), (0, 0)]);
    }
}
