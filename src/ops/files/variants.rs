//! Files that define a resource more than once, as two environments in one folder do.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use crate::base::words::some_of;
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
        for owner in
            definitions.iter().filter(|stored| matches!(stored.id().kind, Kind::Kafka | Kind::Connect))
        {
            owners.entry(owner.id()).or_default().push(owner);
        }
        // By the owner's definition, then by how many of this name that owner already has.
        let (mut variants, mut sets) = (Self::default(), BTreeMap::<(usize, usize), Variant>::new());
        let (mut owners_seen, mut repeats) = (HashMap::new(), HashMap::new());
        for stored in definitions {
            let candidates =
                stored.owner().and_then(|owner| owners.get(&owner)).map_or(&[][..], Vec::as_slice);
            let best = candidates.iter().map(|owner| nearness(stored, owner)).max();
            let layers: Vec<usize> = match best {
                _ if owners.contains_key(stored.id()) => {
                    vec![*owners_seen.entry(stored.id()).and_modify(|seen| *seen += 1).or_insert(0)]
                }
                Some(best) => (0..candidates.len())
                    .filter(|layer| nearness(stored, candidates[*layer]) == best)
                    .collect(),
                None => vec![0],
            };
            for layer in &layers {
                let repeat = *repeats.entry((*layer, stored.id())).and_modify(|seen| *seen += 1).or_insert(0);
                sets.entry((*layer, repeat)).or_default().resources.insert((*stored).clone());
                let is_pool = stored.id().kind == Kind::NodePool;
                if let Some(owner) =
                    candidates.get(*layer).filter(|_| layers.len() > 1 || (repeat > 0 && is_pool))
                {
                    variants
                        .undecided
                        .insert(if layers.len() > 1 { owner.id() } else { stored.id() }.clone());
                    variants.doubtful.extend(
                        [stored]
                            .into_iter()
                            .chain(is_pool.then_some(owner))
                            .map(|one| (key(one), (*one).clone())),
                    );
                }
            }
        }
        let firsts: HashMap<_, _> = sets
            .iter()
            .filter(|((_, repeat), _)| *repeat == 0)
            .map(|((layer, _), set)| (*layer, set.resources.clone()))
            .collect();
        for ((layer, _), mut set) in sets {
            set.borrow_clusters(&firsts[&layer]);
            variants.sets.push(set);
        }
        variants
    }

    /// Drops what several variants found alike. An error that rests on a guess at what belongs
    /// together becomes a warning.
    pub fn settle(&self, found: &mut Findings, facts: &Facts) {
        if self.sets.len() > 1 {
            drop_repeats(&mut found.list);
        }
        let mut alone = BTreeMap::new();
        for finding in found.list.iter_mut().filter(|finding| {
            finding.severity == Severity::Error && !RUNNING_STATE.contains(&finding.code().name)
        }) {
            let up_to = (finding.resource.clone(), finding.source.clone());
            let Some((key, stored)) = self.doubtful.range(..=up_to).next_back() else { continue };
            if key.0 != finding.resource
                || key.1.as_ref().map(|start| &start.file)
                    != finding.source.as_ref().map(|source| &source.file)
            {
                continue;
            }
            let own = alone
                .entry(key)
                .or_insert_with(|| judge_state(&Resources::from_iter([stored.clone()]), facts, &[]));
            if !own.list.iter().any(|sure| sure.rule == finding.rule && sure.severity == Severity::Error) {
                finding.severity = Severity::Warning;
            }
        }
        if !self.undecided.is_empty() {
            let reason = "the files define it more than once, so each variant was tried, and what depends on it is only a warning";
            found.skip(format!("a sure answer about {}", some_of(&self.undecided, 3)), reason);
        }
    }
}

/// These compare a resource with its own earlier state, whichever cluster it is in.
const RUNNING_STATE: [&str; 6] = [
    "storage-rejected",
    "volume-removed",
    "topic-change-refused",
    "version-change-refused",
    "resource-removed",
    "pool-removed",
];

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
