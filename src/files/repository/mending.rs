//! A kustomization that was broken gives nothing to compare with. Where a change only mends it, the old
//! files are rendered with the mended ones in their place.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::change::Change;
use crate::files::paths::{folder_of, tidied};
use crate::files::render::Recipe;
use crate::files::signs::words;
use crate::files::tree::{Place, Tree};
use crate::files::walk::is_kustomization;

/// The texts to give the old side, by its own paths.
pub fn mends(change: &Change) -> BTreeMap<PathBuf, String> {
    let old = change.old.side.tree();
    let new = change.new.side.tree();
    let mut texts = BTreeMap::new();
    for index in &change.old.changed {
        let deployment = &change.old.side.deployments[*index];
        let is_whole_now = change
            .new
            .with_id(&deployment.id)
            .any(|twin| twin.manifests().is_some() && (twin.signs.strimzi || twin.signs.deployers));
        if !matches!(deployment.recipe, Recipe::Kustomize(..))
            || deployment.why_unread().is_none()
            || !is_whole_now
        {
            continue;
        }
        for file in &deployment.inputs {
            let later = new.path_of(&old.key(file));
            if !new.is_file(&later) || old.summary(file).digest == new.summary(&later).digest {
                continue;
            }
            if old.place(file) == Place::Absent {
                // What a missing file now holds is new.
                texts.insert(file.clone(), String::new());
            } else if only_mends(old, file, new, &later) {
                texts.insert(file.clone(), new.text(&later));
            }
        }
    }
    texts
}

/// Whether the edit of a file can hide no change of what is deployed.
fn only_mends(old: &Tree, file: &Path, new: &Tree, later: &Path) -> bool {
    let before = old.text(file);
    let after = new.text(later);
    let signs = old.summary(file).signs;
    if old.documents(file).is_err()
        && (words(&before).eq(words(&after)) || !(signs.strimzi || signs.deployers || is_kustomization(file)))
    {
        return true;
    }
    if !is_kustomization(file) {
        return false;
    }
    let earlier = old.value(file);
    let present = new.value(later);
    let renames =
        ["namespace", "namePrefix", "nameSuffix"].iter().any(|field| earlier[field] != present[field]);
    if earlier.is_object() && renames {
        return false;
    }
    let before: BTreeSet<_> = words(&before).collect();
    let after: BTreeSet<_> = words(&after).collect();
    let path_of = |word: &str| tidied(&folder_of(file).join(word));
    let is_deployable = |word: &&&str| {
        let signs = match old.place(&path_of(word)) {
            Place::File(file) => old.summary(&file).signs,
            Place::Folder(folder) => old.signs_under(&folder),
            Place::Absent | Place::Outside => return false,
        };
        signs.strimzi || signs.deployers || before.contains("patches") || before.contains("components")
    };
    let changes_a_number = before
        .symmetric_difference(&after)
        .any(|word| word.starts_with(|first: char| first.is_ascii_digit()) && !word.contains(".y"));
    let drops_a_file = before.difference(&after).any(|word| is_deployable(&word));
    // A file may take the place of a name that was misspelled.
    let added_files = after.difference(&before).filter(is_deployable).count();
    !changes_a_number && !drops_a_file && added_files <= before.difference(&after).count()
}
