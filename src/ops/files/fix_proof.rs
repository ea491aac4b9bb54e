//! Proves a fix by rendering: every deployment of the whole repository that uses a changed file must
//! mean what it meant before.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use crate::base::diff::{Pairing, differences};
use crate::base::failure::Result;
use crate::base::words::shortened;
use crate::files::deployers::deployment::Deployment;
use crate::files::manifests::Manifests;
use crate::files::repository::side::Side;
use crate::model::ResourceId;

/// By the real name of each file.
pub type NewTexts<'a> = BTreeMap<PathBuf, &'a str>;

/// Gives a resource as a fix of it alone would leave it.
pub type Converter<'a> = &'a (dyn Fn(&Value) -> Value + Sync);

/// The numbers of the deployments that make something of these files.
fn users_of(side: &Side, new_texts: &NewTexts) -> Vec<usize> {
    let uses_one =
        |one: &Deployment| !one.is_loose() && one.inputs.iter().any(|file| new_texts.contains_key(file));
    (0..side.deployments.len()).filter(|index| uses_one(&side.deployments[*index])).collect()
}

/// The same deployment after the edit, rendered.
pub fn after_edit<'a>(edited: &'a Side, before: &Deployment) -> Option<&'a Deployment> {
    let index =
        edited.deployments.iter().position(|after| after.id == before.id && after.path == before.path)?;
    edited.render([index]);
    Some(&edited.deployments[index])
}

/// Each changed file that a deployment would suffer from, with the reason.
pub fn unproven(
    whole: &Side,
    new_texts: &NewTexts,
    converted: Converter,
) -> Result<BTreeMap<PathBuf, String>> {
    let users = users_of(whole, new_texts);
    let mut unproven = BTreeMap::new();
    for file in new_texts.keys() {
        unproven.extend(whole.unseen_use_of(file).map(|reason| (file.clone(), reason)));
    }
    if users.is_empty() || !unproven.is_empty() {
        return Ok(unproven);
    }
    let edited = whole.edited(new_texts)?;
    whole.render(users.iter().copied());
    edited.render(users_of(&edited, new_texts));
    for before in users.iter().map(|index| &whole.deployments[*index]) {
        let Err(reason) = compare(before, after_edit(&edited, before), converted) else { continue };
        for file in new_texts.keys().filter(|file| before.inputs.contains(*file)) {
            unproven.entry(file.clone()).or_insert(format!("{} {reason}", before.name));
        }
    }
    Ok(unproven)
}

fn compare(before: &Deployment, after: Option<&Deployment>, converted: Converter) -> Result<(), String> {
    if let Some(unread) = before.why_unread() {
        // An overlay that others build on need not render by itself. They speak for it.
        if before.is_a_guess && before.is_rendered_from_files() {
            return Ok(());
        }
        return Err(format!(
            "uses it and is not read, so the fix cannot be proved: {}",
            shortened(&unread.reason, 200)
        ));
    }
    if let Some(unread) = after.and_then(Deployment::why_unread) {
        return Err(format!("would then break: {}", shortened(&unread.reason, 200)));
    }
    let old = bodies(before.manifests());
    let new = bodies(after.and_then(Deployment::manifests));
    if !old.keys().eq(new.keys()) {
        return Err("would render other resources than it does now".to_owned());
    }
    for ((id, old), new) in old.iter().zip(new.values()) {
        if old == new {
            continue;
        }
        if let Some(difference) = differences(&converted(old), &converted(new), Pairing::Name).first() {
            return Err(format!("would then give {id} another {}", difference.path));
        }
    }
    Ok(())
}

fn bodies(manifests: Option<&Manifests>) -> BTreeMap<&ResourceId, Value> {
    let mut bodies = BTreeMap::new();
    for manifests in manifests.iter() {
        bodies.extend(manifests.strimzi.iter().map(|stored| (stored.id(), stored.parse().body.clone())));
        bodies.extend(manifests.others.iter().map(|other| (&other.id, other.body.clone())));
    }
    bodies
}
