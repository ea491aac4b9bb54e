//! `--fix`: which edits each file gets, and writing them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::Value;

use super::variants::Variants;
use crate::base::edit::FieldEdit;
use crate::base::parallel::map_all;
use crate::base::secrets::scrubbed_line;
use crate::base::words::sentence;
use crate::checks::allow::Allowances;
use crate::checks::judge::judge_state;
use crate::checks::upgrade::conversion::Conversion;
use crate::files::gather::Input;
use crate::files::kustomize::is_kustomization;
use crate::files::rewrite::{Rewrite, Untouched};
use crate::model::milestones::V1BETA2_REMOVED;
use crate::model::origin::{Location, Positions};
use crate::model::snapshot::Facts;
use crate::model::stored::Stored;
use crate::model::{Kind, Release, Resource, Resources};
use crate::operator::detect::detect;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fix {
    pub file: String,
    pub fixed: bool,
    /// Why the file, or a resource in it, stays as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_alone: Option<String>,
    /// With `--diff`, as a unified diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The file could not be replaced, or is not UTF-8.
    #[serde(skip)]
    pub has_failed: bool,
}

/// A resource as one overlay, or the plain files, have it.
struct Use<'a> {
    stored: &'a Stored,
    all: &'a Resources,
}

struct Fixer<'a> {
    facts: &'a Facts,
    target: Option<Release>,
    /// By the place of the definition.
    uses: BTreeMap<Location, Vec<Use<'a>>>,
    /// The patches that take the new API version along with their base.
    followers: Mutex<BTreeMap<Location, (Arc<str>, FieldEdit)>>,
    held: Mutex<BTreeSet<(Arc<str>, String)>>,
}

impl Fixer<'_> {
    fn edits_for(&self, body: Value, Use { stored, all }: &Use) -> Result<Vec<FieldEdit>, String> {
        let release = detect(stored.id(), &[all], self.facts);
        let mut resource = stored.parse().with_body(body);
        let mut edits = Vec::new();
        for edit in judge_state(&Resources::from_iter([resource.clone()]), self.facts, &Allowances::default())
            .list
            .into_iter()
            .flat_map(|finding| finding.edits)
        {
            edit.apply(&mut resource.body);
            edits.push(edit);
        }
        let conversion = match self.target.filter(|target| *target >= V1BETA2_REMOVED) {
            Some(target) => Conversion::to_v1(&resource, &all.members(stored.id(), Kind::NodePool), target),
            None => Conversion::in_place(&resource, release.range.oldest),
        };
        match conversion.obstacles.first() {
            Some(obstacle) => Err(format!("{} {}", sentence(&obstacle.problem), obstacle.next)),
            None => Ok([edits, conversion.edits].concat()),
        }
    }

    /// A base is fixed only if every overlay comes out right with no change to its patches but their API version.
    fn decide(&self, place: &Location, written: Value) -> Result<Vec<FieldEdit>, String> {
        let uses = self.uses.get(place).map_or(&[][..], Vec::as_slice);
        let Some(first) = uses.first() else { return Ok(Vec::new()) };
        let edits = self.edits_for(written, first)?;
        let mut followers = Vec::new();
        for one in
            uses.iter().filter(|one| one.stored.origin().is_some_and(|origin| !origin.patches.is_empty()))
        {
            let patches = one.stored.origin().map_or(&[][..], |origin| &origin.patches);
            let in_the_way = |patch: &Positions| {
                format!("The kustomize patch in {} must change with it. Convert the two by hand.", patch.file)
            };
            if self.edits_for(one.stored.parse().body.clone(), one)? != edits {
                return Err(in_the_way(&patches[0]));
            }
            for (patch, edit) in patches
                .iter()
                .flat_map(|patch| edits.iter().map(move |edit| (patch, edit)))
                .filter(|(patch, edit)| patch.touches(edit.path()))
            {
                if edit.path().last_key() != "apiVersion" || is_kustomization(Path::new(&*patch.file)) {
                    return Err(in_the_way(patch));
                }
                followers.push((
                    Location { file: patch.file.clone(), position: patch.start },
                    (place.file.clone(), edit.clone()),
                ));
            }
        }
        locked(&self.followers).extend(followers);
        Ok(edits)
    }

    fn prepare(&self, file: &Arc<str>) -> Result<Rewrite, Untouched> {
        Rewrite::prepare(Path::new(&**file), &|position, written| {
            let (place, name) =
                (Location { file: file.clone(), position }, Resource::new(written.clone()).id);
            if let Some((_, edit)) = locked(&self.followers).get(&place) {
                return vec![edit.clone()];
            }
            self.decide(&place, written).unwrap_or_else(|reason| {
                locked(&self.held).insert((file.clone(), format!("{name}: {reason}")));
                Vec::new()
            })
        })
    }
}

fn locked<T>(shared: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// With `writes` off, gives the diffs instead.
pub fn fix(input: &Input, facts: &Facts, target: Option<Release>, writes: bool) -> Vec<Fix> {
    let variants: Vec<_> =
        input.units.iter().map(|unit| Variants::of(&Vec::from_iter(&unit.strimzi))).collect();
    let mut fixer =
        Fixer { facts, target, uses: BTreeMap::new(), followers: Mutex::default(), held: Mutex::default() };
    for all in variants.iter().flat_map(|variants| &variants.sets).map(|set| &set.resources) {
        for (stored, origin) in all.all_stored().filter_map(|stored| Some((stored, stored.origin()?))) {
            fixer.uses.entry(origin.start()).or_default().push(Use { stored, all });
        }
    }
    let files: BTreeSet<_> = fixer
        .uses
        .keys()
        .map(|place| place.file.clone())
        .filter(|file| !is_kustomization(Path::new(&**file)))
        .collect();
    let mut prepared: BTreeMap<_, _> =
        map_all(&Vec::from_iter(files), |file| (file.clone(), fixer.prepare(file))).into_iter().collect();
    let links: BTreeSet<_> = locked(&fixer.followers)
        .iter()
        .map(|(patch, (base, _))| (base.clone(), patch.file.clone()))
        .collect();
    for (_, patch) in &links {
        prepared.insert(patch.clone(), fixer.prepare(patch));
    }
    // A base and its patches change together or not at all.
    while let Some((base, patch)) =
        links.iter().find(|(base, patch)| prepared[base].is_ok() != prepared[patch].is_ok())
    {
        let (sound, stuck) = if prepared[base].is_ok() { (base, patch) } else { (patch, base) };
        prepared.insert(sound.clone(), Err(Untouched::TiedTo(stuck.to_string())));
    }

    let left = |file: &str, reason, has_failed| Fix {
        file: file.to_owned(),
        fixed: false,
        left_alone: Some(reason),
        diff: None,
        has_failed,
    };
    let mut fixes: Vec<_> =
        locked(&fixer.held).iter().map(|(file, reason)| left(file, reason.clone(), false)).collect();
    for (file, rewrite) in prepared {
        fixes.push(match rewrite {
            Ok(rewrite) if rewrite.old == rewrite.new => continue,
            Ok(rewrite) => match if writes { rewrite.write() } else { Ok(()) } {
                Ok(()) => Fix {
                    file: file.to_string(),
                    fixed: writes,
                    left_alone: None,
                    diff: (!writes).then(|| diff(&rewrite)),
                    has_failed: false,
                },
                Err(error) => left(&file, format!("It cannot be replaced: {error}."), true),
            },
            Err(reason) => left(
                &file,
                format!("The file is not touched, as {reason}."),
                matches!(reason, Untouched::NotUtf8),
            ),
        });
    }
    fixes
}

/// One line of context keeps a neighbouring Secret out of it.
fn diff(Rewrite { path, old, new }: &Rewrite) -> String {
    let name = path.strip_prefix(".").unwrap_or(path).display();
    let diff = similar::TextDiff::configure().algorithm(similar::Algorithm::Patience).diff_lines(old, new);
    let text =
        diff.unified_diff().context_radius(1).header(&format!("a/{name}"), &format!("b/{name}")).to_string();
    text.split_inclusive('\n').map(scrubbed_line).collect()
}
