//! Files that define a resource more than once, as two environments in one folder do.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;
use std::path::Path;

use crate::base::words::some_of;
use crate::checks::allow::Allowances;
use crate::checks::judge::judge_state;
use crate::checks::{Findings, Severity, drop_repeats};
use crate::model::origin::{Location, Origin};
use crate::model::snapshot::Facts;
use crate::model::stored::Stored;
use crate::model::{Kind, ResourceId, Resources};

/// The resources of one environment.
#[derive(Default)]
pub struct Variant {
    pub resources: Resources,
    /// Those that are here only for the sake of the others, and are judged in another variant.
    pub borrowed: BTreeSet<ResourceId>,
}

#[derive(Default)]
pub struct Variants {
    pub sets: Vec<Variant>,
    /// The resources that cannot be told to belong together with certain others, by where they start.
    doubtful: BTreeMap<(ResourceId, Option<Location>), Stored>,
    undecided: BTreeSet<ResourceId>,
}

pub fn file_of(stored: &Stored) -> &Path {
    Path::new(stored.origin().map_or("", |origin| &origin.definition.file))
}

fn key(stored: &Stored) -> (ResourceId, Option<Location>) {
    (stored.id().clone(), stored.origin().map(Origin::start))
}

/// The same file is nearest, then the same folder, then the folder that shares the most of the path.
fn nearness(one: &Stored, other: &Stored) -> impl Ord + Copy + use<> {
    let [one, other] = [one, other].map(file_of);
    (
        one.components().zip(other.components()).take_while(|(a, b)| a == b).count(),
        one.parent() == other.parent(),
    )
}

/// The owner's definitions that stand nearest, by their number.
fn nearest_layers(member: &Stored, owners: &[&Stored]) -> Vec<usize> {
    let Some(best) = owners.iter().map(|owner| nearness(member, owner)).max() else { return vec![0] };
    (0..owners.len()).filter(|layer| nearness(member, owners[*layer]) == best).collect()
}

/// 0 for the first call with this key, 1 for the second, and so on.
fn next_number<K: Hash + Eq>(seen: &mut HashMap<K, usize>, key: K) -> usize {
    *seen.entry(key).and_modify(|number| *number += 1).or_insert(0)
}

impl Variants {
    /// Each definition of a Kafka or a KafkaConnect gets the resources that stand nearest to it.
    pub fn of(definitions: &[&Stored]) -> Self {
        let whole: Resources = definitions.iter().copied().cloned().collect();
        if whole.all_stored().count() == definitions.len() {
            return Self {
                sets: vec![Variant { resources: whole, ..Variant::default() }],
                ..Self::default()
            };
        }
        let mut owners: HashMap<&ResourceId, Vec<&Stored>> = HashMap::new();
        for stored in definitions {
            if matches!(stored.id().kind, Kind::Kafka | Kind::Connect) {
                owners.entry(stored.id()).or_default().push(stored);
            }
        }

        // A layer is the nth definition of an owner. A repeat is the nth of one name within a layer.
        let mut sets = BTreeMap::<(usize, usize), Variant>::new();
        let mut variants = Self::default();
        let mut owners_seen = HashMap::new();
        let mut repeats = HashMap::new();
        for stored in definitions {
            let candidates =
                stored.owner().and_then(|owner| owners.get(&owner)).map_or(&[][..], Vec::as_slice);
            let layers = if owners.contains_key(stored.id()) {
                vec![next_number(&mut owners_seen, stored.id())]
            } else {
                nearest_layers(stored, candidates)
            };
            for layer in &layers {
                let repeat = next_number(&mut repeats, (*layer, stored.id()));
                sets.entry((*layer, repeat)).or_default().resources.insert((*stored).clone());
                let Some(owner) = candidates.get(*layer) else { continue };
                if layers.len() > 1 {
                    variants.doubt(stored, owner, owner.id());
                } else if repeat > 0 && stored.id().kind == Kind::NodePool {
                    variants.doubt(stored, owner, stored.id());
                }
            }
        }

        let mut first_of_layer = HashMap::new();
        for ((layer, _), mut set) in sets {
            let first = first_of_layer.entry(layer).or_insert_with(|| set.resources.clone());
            set.borrow_clusters(first);
            variants.sets.push(set);
        }
        variants
    }

    /// Records that it is a guess whether `member` goes with this definition of its owner.
    fn doubt(&mut self, member: &Stored, owner: &Stored, repeated: &ResourceId) {
        self.undecided.insert(repeated.clone());
        self.doubtful.insert(key(member), member.clone());
        if member.id().kind == Kind::NodePool {
            self.doubtful.insert(key(owner), owner.clone());
        }
    }

    /// Drops what several variants found alike. An error that rests on a guess at what belongs
    /// together becomes a warning.
    pub fn settle(&self, found: &mut Findings, facts: &Facts) {
        if self.sets.len() > 1 {
            drop_repeats(&mut found.list);
        }
        let mut alone = BTreeMap::new();
        for finding in found
            .list
            .iter_mut()
            .filter(|finding| finding.severity == Severity::Error && !finding.code().compares_states)
        {
            let up_to = (finding.resource.clone(), finding.source.clone());
            let Some((key, stored)) = self.doubtful.range(..=up_to).next_back() else { continue };
            if key.0 != finding.resource
                || key.1.as_ref().map(|start| &start.file)
                    != finding.source.as_ref().map(|source| &source.file)
            {
                continue;
            }
            let own = alone.entry(key).or_insert_with(|| {
                judge_state(&Resources::from_iter([stored.clone()]), facts, &Allowances::default())
            });
            if !own.list.iter().any(|sure| sure.rule == finding.rule && sure.severity == Severity::Error) {
                finding.severity = Severity::Warning;
            }
        }
        if !self.undecided.is_empty() {
            let reason = "the files define it more than once, so each variant was tried, and what depends \
                          on it is only a warning";
            found.skip(format!("a sure answer about {}", some_of(&self.undecided, 3)), reason);
        }
    }
}

impl Variant {
    /// A second variant of a topic or a pool needs the rest of its cluster beside it.
    fn borrow_clusters(&mut self, from: &Resources) {
        for owner in self.resources.all_stored().filter_map(Stored::owner).collect::<BTreeSet<_>>() {
            for stored in from.stored(&owner).into_iter().chain(from.stored_members(&owner, Kind::NodePool)) {
                if !self.resources.has(stored.id()) {
                    self.borrowed.insert(stored.id().clone());
                    self.resources.insert(stored.clone());
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::words::list;
    use crate::files::manifests::Manifests;

    /// The files in each variant, given a kind for each file.
    fn grouped(files: &[(&str, &str)]) -> (Vec<String>, bool) {
        let mut all = Manifests::default();
        for (file, kind) in files {
            let metadata = "{name: c, labels: {strimzi.io/cluster: c}}";
            let text = format!("{{apiVersion: kafka.strimzi.io/v1, kind: {kind}, metadata: {metadata}}}");
            all.append(Manifests::parse(file, &text, "n", None).ok().unwrap());
        }
        let variants = Variants::of(&Vec::from_iter(&all.strimzi));
        let files_of =
            |set: &Variant| list(set.resources.all_stored().map(|stored| file_of(stored).display()));
        (variants.sets.iter().map(files_of).collect(), variants.undecided.is_empty())
    }

    #[test]
    fn a_pool_joins_the_nearest_kafka_and_each_one_when_none_is_nearer() {
        let kafkas = [("dev/k", "Kafka"), ("prod/k", "Kafka")];
        let (sets, is_sure) = grouped(&[kafkas[0], kafkas[1], ("prod/p", "KafkaNodePool")]);
        assert_eq!(sets, ["dev/k", "prod/k, prod/p"]);
        assert!(is_sure);
        let (sets, is_sure) = grouped(&[kafkas[0], kafkas[1], ("pools/p", "KafkaNodePool")]);
        assert_eq!(sets, ["dev/k, pools/p", "prod/k, pools/p"]);
        assert!(!is_sure);
    }
}
