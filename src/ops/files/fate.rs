//! What the old deployer does to a resource that it no longer has.

use crate::checks::Finding;
use crate::checks::rules::removals;
use crate::files::deployers::deployment::Deployment;
use crate::files::repository::change::Change;
use crate::model::Resource;
use crate::model::gitops::{self, HELM_HOOK, Occasion, Tool};

#[derive(Debug, PartialEq, Eq)]
pub enum Fate<'a> {
    Deleted,
    /// It has a mark that its deployer obeys.
    Kept,
    /// This deployer is set not to delete.
    LeftBehindBy(&'a str),
}

/// A deployer that goes takes its resources along only if whatever deployed it deletes it in turn.
pub fn fate<'a>(change: &'a Change, home: usize, resource: &Resource) -> Fate<'a> {
    let mut object = resource;
    for deployment in change.old.side.lineage(home) {
        let twin = change.new.with_id(&deployment.id).next();
        let occasion = if twin.is_some() { Occasion::LeavesTheFiles } else { Occasion::DeployerGoes };
        let is_marked = match deployment.pruning.tool {
            Some(tool) => tool.keeps(object, occasion),
            None => gitops::is_kept(object),
        };
        if is_marked && std::ptr::eq(object, resource) {
            return Fate::Kept;
        }
        if is_marked || twin.map_or(deployment.pruning.keeps_all, |twin| twin.pruning.keeps_leavers) {
            return Fate::LeftBehindBy(&deployment.id.owner);
        }
        let is_a_part =
            deployment.parent.is_some_and(|parent| change.old.side.deployments[parent].id == deployment.id);
        match &deployment.deployer {
            _ if twin.is_some() => break,
            Some(deployer) => object = deployer,
            None if is_a_part => {}
            None => break,
        }
    }
    Fate::Deleted
}

/// A resource on both sides of a change, each with its deployment.
pub struct Passage<'a> {
    pub old: &'a Resource,
    pub old_home: usize,
    pub new: &'a Resource,
    pub new_home: usize,
}

/// Whether a resource that both sides have could be deleted on the way.
pub fn may_be_deleted(old: &Deployment, new: &Deployment, is_unchanged: bool) -> bool {
    let has_same_deployer = old.id.owner == new.id.owner && old.pruning.release == new.pruning.release;
    old.pruning.tool.is_some() && !(has_same_deployer && is_unchanged)
}

/// The annotation with which this tool deletes a resource, and perhaps makes it again.
fn deleting_mark(tool: Tool, resource: &Resource) -> Option<&'static str> {
    let options = resource.annotation("argocd.argoproj.io/sync-options").unwrap_or_default();
    let is_argos_hook = resource.annotation("argocd.argoproj.io/hook").is_some_and(|phase| phase != "Skip");
    match tool {
        Tool::Helm | Tool::ArgoCd if resource.annotation(HELM_HOOK).is_some() => Some("becomes a Helm hook"),
        Tool::ArgoCd if is_argos_hook => Some("becomes an Argo CD hook"),
        Tool::ArgoCd if options.contains("Force=true") && options.contains("Replace=true") => {
            Some("is now replaced by force")
        }
        _ => None,
    }
}

pub fn deletion_on_the_way(change: &Change, passage: &Passage) -> Option<Finding> {
    let old = &change.old.side.deployments[passage.old_home];
    let new = &change.new.side.deployments[passage.new_home];
    let from = &old.id.owner;
    let to = &new.id.owner;
    let is_helms = old.pruning.tool == Some(Tool::Helm);
    if from != to {
        if fate(change, passage.old_home, passage.old) != Fate::Deleted {
            return None;
        }
        if is_helms || change.new.with_id(&old.id).next().is_none() {
            let cause = format!("{from} no longer deploys it and deletes it, whatever {to} does.");
            return removals::recreated(passage.new, &cause);
        }
        return removals::moved(passage.new, from, to);
    }
    if is_helms && Tool::Helm.keeps(passage.old, Occasion::DeployerGoes) {
        return None;
    }
    for ((what, before), (_, after)) in old.pruning.release.iter().zip(&new.pruning.release) {
        if before != after && !before.is_empty() && !after.is_empty() {
            let cause = format!(
                "The {what} of {from} changes from {before} to {after}, so Flux uninstalls the old release."
            );
            return removals::recreated(passage.new, &cause);
        }
    }
    let tool = new.pruning.tool?;
    let mark = deleting_mark(tool, passage.new).filter(|_| deleting_mark(tool, passage.old).is_none())?;
    removals::recreated(passage.new, &format!("It {mark}, so {to} deletes it the next time that it deploys."))
}
