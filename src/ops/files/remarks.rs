//! What follows from how a resource is deployed, and not from the resource itself.

use std::collections::HashSet;

use super::fate::{Fate, fate};
use super::pairing::Pair;
use crate::checks::rules::{installs, removals, rendering};
use crate::checks::{Finding, Findings};
use crate::files::deployers::deployment::Deployment;
use crate::files::render::Recipe;
use crate::files::repository::change::Change;
use crate::files::repository::environment::Environment;
use crate::files::repository::side::Side;
use crate::model::gitops::{HELM_HOOK, Tool};
use crate::model::stored::Stored;
use crate::model::{Kind, Resource};

pub fn of_state(side: &Side, environment: &Environment) -> Findings {
    let mut found = Findings::default();
    for stored in environment.manifests.definitions() {
        let Some(home) = environment.home(stored) else { continue };
        let deployment = &side.deployments[home];
        if deployment.pruning.tool.is_some() && stored.may_mention("${") {
            found.list.extend(variables(side, home, &stored.parse()));
        }
        if deployment.pruning.tool == Some(Tool::Helm) && stored.may_mention(HELM_HOOK) {
            found.list.extend(rendering::upgrade_hook(&stored.parse()));
        }
        if !stored.id().kind.is_numerous() && stored.id().namespace != side.request().namespace {
            found
                .list
                .extend(installs::unwatched(stored.parse_cached(), &side.possible_installs(deployment)));
        }
    }
    found
}

pub fn of_change(change: &Change, pair: &Pair) -> Findings {
    let Some(environment) = pair.new else { return Findings::default() };
    let mut found = of_state(&change.new.side, environment);
    let earlier = pair.old.map(|old| of_state(&change.old.side, old)).unwrap_or_default();
    let earlier: HashSet<_> = earlier.list.iter().map(Finding::identity).collect();
    for finding in &mut found.list {
        // Any change of a release runs its hooks.
        let home = environment.home_of(&finding.resource);
        let is_run_again = *finding.rule == rendering::HELM_HOOK_RECREATES
            && home.is_some_and(|home| change.new.changed.contains(&home));
        finding.preexisting = earlier.contains(&finding.identity()) && !is_run_again;
    }
    found.list.extend(lost_with_foundations(change, pair));
    if let Some(old) = pair.old.filter(|old| !old.installs.is_empty()) {
        let kafkas = environment.manifests.definitions().filter(|stored| stored.id().kind == Kind::Kafka);
        found.list.extend(kafkas.filter_map(|kafka| lost_operator(change, old, environment, kafka)));
    }
    found
}

fn lost_with_foundations(change: &Change, pair: &Pair) -> Vec<Finding> {
    let mut found = Vec::new();
    for lost in change.lost.iter().filter(|lost| fate(change, lost.home, &lost.object) == Fate::Deleted) {
        let cluster = &change.old.side.deployments[lost.home].id.cluster;
        let mut carried: Vec<_> =
            pair.definitions.iter().filter(|one| pair.replaced.contains_key(&one.stored.handle())).collect();
        carried.retain(|one| one.deployment.id.cluster == *cluster && lost.carries(one.stored.id()));
        // The loss of a Kafka says it all.
        if carried.iter().any(|one| one.stored.id().kind == Kind::Kafka) {
            carried.retain(|one| one.stored.id().kind == Kind::Kafka);
        }
        let cause = format!("{} is no longer deployed, and Kubernetes deletes this with it.", lost.object.id);
        found.extend(carried.iter().filter_map(|one| removals::recreated(&one.stored.parse(), &cause)));
    }
    found
}

fn lost_operator(change: &Change, old: &Environment, new: &Environment, kafka: &Stored) -> Option<Finding> {
    let cluster = &change.new.side.deployments[new.home(kafka)?].id.cluster;
    let holders = |side: &'_ Side| -> Vec<usize> {
        let all = side.installs.iter().map(|(holder, _)| *holder);
        all.filter(|holder| {
            side.deployments[*holder].id.cluster == *cluster || change.new.side.installs.is_empty()
        })
        .collect()
    };
    let is_unread = |holder: &usize| {
        let mut twins = change.old.side.lineage(*holder).flat_map(|above| change.new.with_id(&above.id));
        twins.any(|twin| twin.why_unread().is_some())
    };
    let earlier = holders(&change.old.side);
    if old.installs.is_empty()
        || earlier.is_empty()
        || !holders(&change.new.side).is_empty()
        || earlier.iter().any(is_unread)
    {
        return None;
    }
    let takes_crds = |holder: &usize| {
        let deployment = &change.old.side.deployments[*holder];
        let is_pruned = deployment.pruning.tool == Some(Tool::Flux) && !deployment.pruning.keeps_leavers;
        is_pruned && change.old.with_id(&deployment.id).any(Deployment::has_crds)
    };
    let has_crds_still = change.new.side.deployments.iter().any(Deployment::has_crds);
    Some(installs::operator_removed(kafka.parse_cached(), earlier.iter().any(takes_crds) && !has_crds_still))
}

/// Flux substitutes in a resource that it builds, and in the HelmRelease whose values reach one.
fn variables(side: &Side, home: usize, resource: &Resource) -> Vec<Finding> {
    let substitutes = |deployment: &Deployment| matches!(deployment.recipe, Recipe::Kustomize(_, Some(_)));
    if !side.lineage(home).any(substitutes) {
        // A parent that patches variables in may lie outside the named paths.
        return if side.is_whole() { rendering::never_filled(resource) } else { Vec::new() };
    }
    let mut found = Vec::new();
    let mut holder = &resource.id;
    for deployment in side.lineage(home).take(2) {
        for (id, mistake) in deployment.manifests().into_iter().flat_map(|manifests| &manifests.mistakes) {
            if id.kind == holder.kind && id.name == holder.name {
                found.extend(rendering::mistaken_variable(resource, mistake));
            }
        }
        match &deployment.deployer {
            Some(deployer) if !substitutes(deployment) => holder = &deployer.id,
            _ => break,
        }
    }
    found
}
