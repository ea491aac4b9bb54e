//! `--fix`: which edits each file gets, and writing them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::Value;

use super::fix_proof::{Converter, after_edit, unproven};
use super::variants::Variants;
use crate::base::edit::FieldEdit;
use crate::base::failure::Failure;
use crate::base::json::Json;
use crate::base::parallel::map_all;
use crate::base::path::FieldPath;
use crate::base::words::{list, sentence};
use crate::checks::allow::Allowances;
use crate::checks::judge::judge_state;
use crate::checks::upgrade::conversion::Conversion;
use crate::files::paths::{real, relative_to};
use crate::files::render::Recipe;
use crate::files::replace::Staged;
use crate::files::repository::environment::{Environment, Input};
use crate::files::repository::side::Side;
use crate::files::request::Request;
use crate::files::rewrite::{Rewrite, Untouched};
use crate::files::walk::{Exclusions, is_kustomization};
use crate::model::kind::KAFKA_GROUP;
use crate::model::milestones::{V1_ADDED, V1BETA2_REMOVED};
use crate::model::origin::{Location, Positions};
use crate::model::release::Pin;
use crate::model::snapshot::Facts;
use crate::model::stored::Stored;
use crate::model::variables::unknown_fields;
use crate::model::{Kind, Release, Resource, Resources};
use crate::operator::detect::{Clue, detect};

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
    #[serde(skip)]
    pub trouble: Trouble,
}

/// What a file that was left alone means for the exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    /// Nothing beyond its findings.
    None,
    /// It could be fixed only at a risk to what is deployed.
    Unsafe,
    /// The release that runs does not serve v1.
    TooEarly,
    /// It could not be replaced, or is not UTF-8.
    Failed,
}

/// Why one resource stays as it is.
struct Held {
    reason: String,
    trouble: Trouble,
}

pub struct FixRequest<'a> {
    /// Only files under these paths, and not excluded, are written.
    pub files: &'a Request,
    pub facts: &'a Facts,
    pub target: Option<Release>,
}

/// A resource as one overlay, or the plain files, have it.
#[derive(Clone, Copy)]
struct Use<'a> {
    stored: &'a Stored,
    all: &'a Resources,
    facts: &'a Facts,
}

struct Fixer<'a> {
    facts: &'a Facts,
    target: Option<Release>,
    deployer_files: HashSet<&'a str>,
    /// By the place of the definition.
    uses: BTreeMap<Location, Vec<Use<'a>>>,
    by_name: HashMap<(Kind, String), Use<'a>>,
    /// The patches that take the new API version along with their base.
    followers: Mutex<BTreeMap<Location, (Arc<str>, FieldEdit)>>,
    held: Mutex<BTreeMap<(Arc<str>, String), Trouble>>,
    /// The oldest release found to run that does not serve v1.
    too_early_on: Mutex<Option<String>>,
}

impl Fixer<'_> {
    fn edits_for(
        &self,
        mut resource: Resource,
        all: &Resources,
        facts: &Facts,
    ) -> Result<Vec<FieldEdit>, Held> {
        let release = detect(&resource.id, &[all], facts);
        let mut edits = Vec::new();
        let alone = Resources::from_iter([resource.clone()]);
        for finding in judge_state(&alone, facts, &Allowances::default()).list {
            for edit in finding.edits {
                edit.apply(&mut resource.body);
                edits.push(edit);
            }
        }
        let lacks_v1 = release.found_from != Clue::Manifests && release.range.newest < V1_ADDED;
        let conversion = match self.target.filter(|target| *target >= V1BETA2_REMOVED) {
            Some(target) if !lacks_v1 => {
                Conversion::to_v1(&resource, &all.members(&resource.id, Kind::NodePool), target)
            }
            wanted => {
                if wanted.is_some() {
                    *locked(&self.too_early_on) = Some(release.version.clone());
                }
                Conversion::in_place(&resource, release.range.oldest)
            }
        };
        match conversion.obstacles.first() {
            Some(obstacle) => Err(Held {
                reason: format!("{} {}", sentence(&obstacle.problem), obstacle.next),
                trouble: Trouble::None,
            }),
            None => Ok([edits, conversion.edits].concat()),
        }
    }

    /// A rendered resource as a fix of it alone would leave it.
    fn converted(&self, body: &Value) -> Value {
        let mut resource = Resource::new(body.clone());
        // Files are read into a namespace, and their Kafka's pools are looked for there.
        let own = self.by_name.get(&(resource.id.kind, resource.id.name.clone()));
        if let Some(own) = own {
            resource.id = own.stored.id().clone();
        }
        let nothing = Resources::default();
        let mut result = body.clone();
        let (all, facts) = own.map_or((&nothing, self.facts), |own| (own.all, own.facts));
        for edit in self.edits_for(resource, all, facts).unwrap_or_default() {
            edit.apply(&mut result);
        }
        result
    }

    /// A base is fixed only if every overlay comes out right with no change to its patches but their API
    /// version.
    fn decide(&self, place: &Location, written: Value) -> Result<Vec<FieldEdit>, Held> {
        let uses = self.uses.get(place).map_or(&[][..], Vec::as_slice);
        let Some(first) = uses.first() else { return Ok(Vec::new()) };
        let edits =
            self.edits_for(first.stored.parse().with_body(written.clone()), first.all, first.facts)?;
        if let Some(field) = lost_variable(&written, &edits) {
            let reason =
                format!("A variable gives {field}, and the fix depends on its value. Convert it by hand.");
            return Err(Held { reason, trouble: Trouble::Unsafe });
        }
        let mut followers = Vec::new();
        for one in
            uses.iter().filter(|one| one.stored.origin().is_some_and(|origin| !origin.patches.is_empty()))
        {
            let patches = one.stored.origin().map_or(&[][..], |origin| &origin.patches);
            let in_the_way = |patch: &Positions| Held {
                reason: format!(
                    "The kustomize patch in {} must change with it. Convert the two by hand.",
                    patch.file
                ),
                trouble: Trouble::Unsafe,
            };
            if self.edits_for(one.stored.parse().into_owned(), one.all, one.facts)? != edits {
                return Err(in_the_way(&patches[0]));
            }
            for (patch, edit) in patches
                .iter()
                .flat_map(|patch| edits.iter().map(move |edit| (patch, edit)))
                .filter(|(patch, edit)| patch.touches(edit.path()))
            {
                let is_inline =
                    is_kustomization(Path::new(&*patch.file)) || self.deployer_files.contains(&*patch.file);
                if edit.path().last_key() != "apiVersion" || is_inline {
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
            let place = Location { file: file.clone(), position };
            let name = Resource::new(written.clone()).id;
            if let Some((_, edit)) = locked(&self.followers).get(&place) {
                return vec![edit.clone()];
            }
            self.decide(&place, written).unwrap_or_else(|Held { reason, trouble }| {
                locked(&self.held).insert((file.clone(), format!("{name}: {reason}")), trouble);
                Vec::new()
            })
        })
    }
}

/// A field whose variable these edits would drop. Moving one is safe, whatever its value.
fn lost_variable(written: &Value, edits: &[FieldEdit]) -> Option<FieldPath> {
    let mut fixed = written.clone();
    for edit in edits {
        edit.apply(&mut fixed);
    }
    let mut kept: Vec<_> = unknown_fields(&fixed).iter().map(|field| field.find(&fixed)).collect();
    for field in unknown_fields(written) {
        match kept.iter().position(|value| *value == field.find(written)) {
            Some(position) => kept.remove(position),
            None => return Some(field),
        };
    }
    None
}

/// Of the operators that get the file, the one that a fix must still suit.
fn oldest_pin(whole: &Side, file: &Path) -> Option<Pin> {
    let users = whole.deployments.iter().filter(|user| user.inputs.contains(file));
    let pins = users.flat_map(|user| whole.installs_for(user)).filter_map(|install| install.pin.clone());
    pins.min_by_key(|pin| pin.range.newest)
}

fn locked<T>(shared: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Each file's new text, or why it has none.
type Prepared = BTreeMap<Arc<str>, Result<Rewrite, Untouched>>;

pub struct FixPlan {
    prepared: Prepared,
    /// The files that change together or not at all, as a base and its patch.
    ties: BTreeSet<(Arc<str>, Arc<str>)>,
    notes: Vec<Fix>,
}

impl Fix {
    fn left(file: &str, reason: String, trouble: Trouble) -> Self {
        Self { file: file.to_owned(), fixed: false, left_alone: Some(reason), diff: None, trouble }
    }
}

impl FixPlan {
    pub fn of(side: &Side, input: &Input, request: &FixRequest) -> Result<Self, Failure> {
        let editable = |environment: &Environment| {
            let is_from_a_chart = |home: usize| matches!(side.deployments[home].recipe, Recipe::Helm(_));
            let all = environment.manifests.strimzi.iter();
            Variants::of(&Vec::from_iter(
                all.filter(|stored| !environment.home(stored).is_some_and(is_from_a_chart)),
            ))
        };
        let variants: Vec<_> = input.environments.iter().map(editable).collect();
        let whole = Side::around(request.files)?;
        let mut pinned: HashMap<Arc<str>, Option<Facts>> = HashMap::new();
        for origin in input.all_strimzi().filter_map(Stored::origin) {
            pinned.entry(origin.start().file).or_insert_with_key(|file| {
                let pin = oldest_pin(&whole, &real(Path::new(&**file)))?;
                Some(Facts { pin: Some(pin), ..request.facts.clone() })
            });
        }
        let deployer_files = side.deployments.iter().flat_map(|deployment| &deployment.declared_in);
        let mut fixer = Fixer {
            facts: request.facts,
            target: request.target,
            deployer_files: deployer_files.map(|file| &**file).collect(),
            uses: BTreeMap::new(),
            by_name: HashMap::new(),
            followers: Mutex::default(),
            held: Mutex::default(),
            too_early_on: Mutex::default(),
        };
        for all in variants.iter().flat_map(|variants| &variants.sets).map(|set| &set.resources) {
            for stored in all.all_stored() {
                let Some(origin) = stored.origin() else { continue };
                let facts = pinned.get(&origin.start().file).and_then(Option::as_ref);
                let one = Use { stored, all, facts: facts.unwrap_or(request.facts) };
                fixer.uses.entry(origin.start()).or_default().push(one);
                fixer.by_name.insert((stored.id().kind, stored.id().name.clone()), one);
            }
        }
        let mut files: Vec<_> = fixer.uses.keys().map(|place| place.file.clone()).collect();
        files.dedup();
        // A file with two names is fixed once.
        let mut seen = BTreeSet::new();
        files.retain(|file| !is_kustomization(Path::new(&**file)) && seen.insert(real(Path::new(&**file))));
        let mut prepared: Prepared =
            map_all(&files, |file| (file.clone(), fixer.prepare(file))).into_iter().collect();
        let mut ties = BTreeSet::new();
        for (patch, (base, _)) in locked(&fixer.followers).iter() {
            ties.insert((base.clone(), patch.file.clone()));
        }
        for (_, patch) in &ties {
            prepared.insert(patch.clone(), fixer.prepare(patch));
        }
        prepared.retain(|_, rewrite| !rewrite.as_ref().is_ok_and(|rewrite| rewrite.old == rewrite.new));

        let mut notes = Vec::new();
        for ((file, reason), trouble) in locked(&fixer.held).iter() {
            notes.push(Fix::left(file, reason.clone(), *trouble));
        }
        if let Some(release) = locked(&fixer.too_early_on).take() {
            let reason = format!(
                "Strimzi {release} does not serve API version v1, so nothing is converted to it yet."
            );
            notes.push(Fix::left(
                &list(request.files.paths().map(|path| path.display())),
                reason,
                Trouble::TooEarly,
            ));
        }
        let mut plan = Self { prepared, ties, notes };
        plan.keep_to(request.files)?;
        plan.prove(&whole, &|body| fixer.converted(body))?;
        Ok(plan)
    }

    fn keep_to(&mut self, named: &Request) -> Result<(), Failure> {
        let scope = Scope::of(named)?;
        for (file, rewrite) in &mut self.prepared {
            if !scope.has(Path::new(&**file)) {
                *rewrite = Err(Untouched::NotNamed);
            }
        }
        self.honour_ties();
        Ok(())
    }

    /// Leaving one file alone changes what the others render to, so this repeats until all hold.
    fn prove(&mut self, whole: &Side, converted: Converter) -> Result<(), Failure> {
        loop {
            let rewrites = self.prepared.values().flatten();
            let new_texts = rewrites.map(|rewrite| (real(&rewrite.path), rewrite.new.as_str())).collect();
            let unproven = unproven(whole, &new_texts, converted)?;
            if unproven.is_empty() {
                return Ok(());
            }
            for (file, rewrite) in &mut self.prepared {
                if let Some(reason) = unproven.get(&real(Path::new(&**file))) {
                    *rewrite = Err(Untouched::Unproven(reason.clone()));
                }
            }
            self.honour_ties();
        }
    }

    fn honour_ties(&mut self) {
        loop {
            let is_sound = |file| self.prepared.get(file).map(Result::is_ok);
            let mut both_ways = self.ties.iter().flat_map(|(base, patch)| [(base, patch), (patch, base)]);
            let broken = both_ways
                .find(|(one, other)| is_sound(*one) == Some(true) && is_sound(*other) == Some(false));
            let Some((sound, stuck)) = broken else { return };
            self.prepared.insert(sound.clone(), Err(Untouched::TiedTo(stuck.to_string())));
        }
    }

    pub fn diffs(self) -> Vec<Fix> {
        self.report(false)
    }

    /// Every new text is on the disk before the first file is replaced.
    pub fn write(mut self) -> Vec<Fix> {
        while let Some((file, error)) = self.try_writing() {
            self.prepared.insert(file, Err(Untouched::Unwritable(error)));
            self.honour_ties();
        }
        self.report(true)
    }

    /// Returns the first file that fails.
    fn try_writing(&self) -> Option<(Arc<str>, std::io::Error)> {
        let mut staged = Vec::new();
        for (file, rewrite) in &self.prepared {
            let Ok(rewrite) = rewrite else { continue };
            if std::fs::read(&rewrite.path).is_ok_and(|now| now == rewrite.new.as_bytes()) {
                continue;
            }
            match Staged::new(rewrite) {
                Ok(ready) => staged.push((file, ready)),
                Err(error) => return Some((file.clone(), error)),
            }
        }
        // Patches come last, since a run that follows a kill can tell which of them lag behind.
        staged.sort_by_key(|(file, _)| self.ties.iter().any(|(_, patch)| patch == *file));
        staged.into_iter().find_map(|(file, ready)| Some((file.clone(), ready.put_in_place().err()?)))
    }

    fn report(self, is_written: bool) -> Vec<Fix> {
        let mut fixes = self.notes;
        for (file, rewrite) in self.prepared {
            fixes.push(match rewrite {
                Ok(rewrite) => Fix {
                    file: file.to_string(),
                    fixed: is_written,
                    left_alone: None,
                    diff: (!is_written).then(|| diff(&rewrite)),
                    trouble: Trouble::None,
                },
                Err(why) => {
                    let trouble = match why {
                        Untouched::NotUtf8 | Untouched::Unwritable(_) => Trouble::Failed,
                        Untouched::Unproven(_) | Untouched::TiedTo(_) => Trouble::Unsafe,
                        _ => Trouble::None,
                    };
                    Fix::left(&file, format!("The file is not touched, as {why}."), trouble)
                }
            });
        }
        fixes
    }
}

/// The files that may be written.
struct Scope {
    paths: Vec<PathBuf>,
    excluded: Exclusions,
}

impl Scope {
    fn of(named: &Request) -> Result<Self, Failure> {
        let paths = named.files.iter().map(|path| real(path)).collect();
        Ok(Self { paths, excluded: Exclusions::new(&named.all_excluded())? })
    }

    fn has(&self, file: &Path) -> bool {
        let target = real(file);
        let name = relative_to(&real(Path::new(".")), &target);
        let is_excluded = [file, &name].iter().any(|name| self.excluded.has(&name.to_string_lossy()));
        !is_excluded && self.paths.iter().any(|path| target.starts_with(path))
    }
}

/// A run that was killed can leave a base at v1 and its patch at the old version, which kustomize
/// cannot render. This converts such patches, if that makes it render again.
pub fn finish_interrupted(named: &Request) -> Result<Vec<Fix>, Failure> {
    let scope = Scope::of(named)?;
    let header = |body: &Value| (body["kind"].to_string(), body.at("metadata.name").to_string());
    let v1 = Value::from(format!("{KAFKA_GROUP}/v1"));
    let mut fixes = Vec::new();
    let whole = Side::around(named)?;
    for (index, user) in whole.deployments.iter().enumerate() {
        let Recipe::Kustomize(build, _) = &user.recipe else { continue };
        let patches: Vec<_> = build.patch_files().filter(|patch| scope.has(patch)).collect();
        if patches.is_empty() {
            continue;
        }
        let documents =
            build.resources.iter().flat_map(|file| whole.tree().documents(file).unwrap_or_default());
        let converted: BTreeSet<_> = documents
            .filter(|document| document.value["apiVersion"] == v1)
            .map(|document| header(&document.value))
            .collect();
        let catch_up = |_, body: Value| {
            let lags = body["apiVersion"] != v1 && converted.contains(&header(&body));
            Vec::from_iter(lags.then(|| FieldEdit::Set(FieldPath::dotted("apiVersion"), v1.clone())))
        };
        let rewrites = patches.iter().filter_map(|patch| Rewrite::prepare(patch, &catch_up).ok());
        let rewrites: Vec<_> = rewrites.filter(|rewrite| rewrite.old != rewrite.new).collect();
        let new_texts = rewrites.iter().map(|rewrite| (real(&rewrite.path), rewrite.new.as_str())).collect();
        if rewrites.is_empty() {
            continue;
        }
        whole.render([index]);
        let edited = whole.edited(&new_texts)?;
        if user.why_unread().is_none()
            || after_edit(&edited, user).is_none_or(|after| after.why_unread().is_some())
        {
            continue;
        }
        let name =
            |rewrite: &Rewrite| relative_to(&real(Path::new(".")), &rewrite.path).to_string_lossy().into();
        let prepared = rewrites.into_iter().map(|rewrite| (name(&rewrite), Ok(rewrite))).collect();
        fixes.extend(FixPlan { prepared, ties: BTreeSet::new(), notes: Vec::new() }.write());
    }
    Ok(fixes)
}

/// As `git diff` does, it shows the file's own lines. One line of context keeps a neighbouring Secret out.
fn diff(Rewrite { path, old, new }: &Rewrite) -> String {
    let name = relative_to(&real(Path::new(".")), &real(path));
    let diff = similar::TextDiff::configure().algorithm(similar::Algorithm::Patience).diff_lines(old, new);
    let from = format!("a/{}", name.display());
    let to = format!("b/{}", name.display());
    diff.unified_diff().context_radius(1).header(&from, &to).to_string()
}
