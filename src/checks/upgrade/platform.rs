//! The blockers that are in no manifest: in the CRDs, in the accepted storage, and in Kubernetes itself.

use super::blockers::Blocker;
use super::obstacles::route_rule;
use super::route::{RouteStep, Task};
use crate::base::path::FieldPath;
use crate::base::words::list;
use crate::catalog::kafka_versions::oldest_kubernetes;
use crate::checks::finding::{Finding, Findings};
use crate::checks::rule::Rule;
use crate::model::milestones::{V1BETA1_REMOVED, V1BETA2_REMOVED};
use crate::model::snapshot::Facts;
use crate::model::{Kind, Release, ResourceId, annotations};
use crate::operator::Behaviour;
use crate::operator::behaviour::Overrides;
use crate::operator::storage::overrides;

pub static RULES: &[&Rule] = &[&OVERRIDES_STILL_ACCEPTED, &STORED_VERSION_OLD, &KUBERNETES_TOO_OLD];

static OVERRIDES_STILL_ACCEPTED: Rule =
    route_rule("overrides-still-accepted", "The storage that the operator accepted still lists overrides");
static STORED_VERSION_OLD: Rule =
    route_rule("stored-version-old", "A CRD may still store an API version that the release lacks");
static KUBERNETES_TOO_OLD: Rule = route_rule("kubernetes-too-old", "The release needs a later Kubernetes");

pub fn blockers(facts: &Facts, target: Release, out: &mut Findings) -> Vec<Blocker> {
    let mut blockers = old_stored_versions(facts, target, out);
    blockers.extend(accepted_overrides(facts, target));
    blockers
}

fn accepted_overrides(facts: &Facts, target: Release) -> Vec<Blocker> {
    let mut blockers = Vec::new();
    if Behaviour::of(target).overrides != Overrides::Removed {
        return blockers;
    }
    for workload in facts.workloads.values() {
        if workload.storage.as_ref().is_none_or(|storage| overrides::all(storage).is_empty()) {
            continue;
        }
        let message = format!(
            "Its accepted storage still lists overrides, so Strimzi {target} likely rejects every storage \
             change."
        );
        let hint = "Remove them from the spec on Strimzi 0.46 to 0.51, and let a reconciliation finish.";
        let finding = OVERRIDES_STILL_ACCEPTED.about(&workload.id, message).hint(hint);
        let path = FieldPath::annotation(annotations::STORAGE);
        blockers.push((Task::Overrides, Finding { path, ..finding }));
    }
    blockers
}

fn old_stored_versions(facts: &Facts, target: Release, out: &mut Findings) -> Vec<Blocker> {
    let mut blockers = Vec::new();
    if target < V1BETA1_REMOVED {
        return blockers;
    }
    let crds = match facts.stored_versions() {
        Ok(crds) => crds,
        Err(reason) => {
            out.skip("the CRDs' stored versions", reason);
            return blockers;
        }
    };
    let has_v1beta2 = target < V1BETA2_REMOVED;
    let is_kept = |version: &str| version == "v1" || (version == "v1beta2" && has_v1beta2);
    for (name, versions) in crds {
        let plural = name.split('.').next().unwrap_or_default();
        // Topics and users keep their oldest versions for as long as v1beta2 exists.
        let keeps_all = has_v1beta2 && ["kafkatopics", "kafkausers"].contains(&plural);
        // The target ships no CRD for these, so whatever is left of them stays as it is.
        let is_left_over = ["kafkamirrormakers", "kafkaconnects2is"].contains(&plural);
        let old = list(versions.iter().filter(|version| !is_kept(version)));
        if keeps_all || is_left_over || old.is_empty() {
            continue;
        }
        let crd = ResourceId::new(Kind::Unfamiliar("CustomResourceDefinition"), "", name);
        let message =
            format!("storedVersions still has {old}, so Kubernetes refuses the CRDs of Strimzi {target}.");
        let hint = "Run crd-upgrade once every resource is converted.";
        let finding = STORED_VERSION_OLD.about(&crd, message).hint(hint);
        let path = FieldPath::dotted("status.storedVersions");
        blockers.push((Task::StoredVersions, Finding { path, ..finding }));
    }
    blockers
}

/// At the first stop that needs a later one. The steps name what the stops after it need.
pub fn kubernetes_too_old(facts: &Facts, route: &[RouteStep]) -> Option<Blocker> {
    let running = facts.platform().ok()?.kubernetes?;
    for step in route {
        let Task::Operator(stop) = step.task else { continue };
        if let Some(oldest) = oldest_kubernetes(stop).filter(|oldest| running < *oldest) {
            let server = ResourceId::new(Kind::Unfamiliar("Kubernetes"), "", &format!("1.{running}"));
            let message = format!("Strimzi {stop} needs Kubernetes 1.{oldest} or later.");
            let finding = KUBERNETES_TOO_OLD.about(&server, message).hint("Upgrade Kubernetes first.");
            return Some((Task::Prepare(stop), finding));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::catalog::kafka_versions::patch_releases;
    use crate::checks::upgrade::route::plan_route;
    use crate::model::Releases;
    use crate::model::snapshot::Platform;

    #[test]
    fn kubernetes_is_named_before_the_first_stop_that_needs_a_later_one() {
        let start = patch_releases(Releases::only(Release(0, 45))).next().unwrap();
        let route = plan_route(start, Some(start.default), Release::NEWEST, &BTreeSet::new());
        for (minor, stop) in [(24, Some(Release(0, 47))), (30, None)] {
            let platform = Some(Platform { kubernetes: Some(minor), is_openshift: false });
            let found = kubernetes_too_old(&Facts { platform, ..Facts::default() }, &route);
            let expected = stop.map(|stop| (Task::Prepare(stop), "kubernetes-too-old"));
            assert_eq!(found.map(|(task, finding)| (task, finding.rule.name)), expected, "1.{minor}");
        }
    }
}
