//! The rules that no recorded case reaches: our own advice, and those that need a cluster.

use std::collections::BTreeMap;

use serde_json::json;

use crate::catalog::references::references_of;
use crate::checks::Finding;
use crate::checks::allow::Allowances;
use crate::checks::judge::{judge_edit, judge_rolls, judge_state};
use crate::checks::registry::all_rules;
use crate::checks::tests::{CLUSTER, patched, resources};
use crate::model::claim::Claim;
use crate::model::snapshot::{Facts, Platform, Snapshot, Source};
use crate::model::{Resource, Resources};
use crate::operator::effects::Effects;

pub const RUNNING: &str = "
    KafkaNodePool/brokers: {status: {observedGeneration: 1, nodeIds: [0, 1, 2], roles: [broker]}}
    KafkaNodePool/quorum: {status: {observedGeneration: 1, nodeIds: [3, 4, 5], roles: [controller]}}";

/// In a cluster that has no Secret or ConfigMap, is not OpenShift, and has one PVC with no class.
fn trips(rule: &str, release: &str, old: &str, new: &str) -> bool {
    let before = patched(&patched(&resources(CLUSTER, release), RUNNING, release), old, release);
    let after = patched(&before, new, release);
    let claim = Claim::of(&Resource::new(json!({"spec": {"resources": {"requests": {"storage": "1Gi"}}}})));
    let facts = Facts {
        source: Source::Cluster,
        release_flag: release.parse().ok(),
        contents: after
            .iter()
            .flat_map(references_of)
            .map(|reference| (reference.object, Ok(None)))
            .collect(),
        platform: Some(Platform { kubernetes: None, is_openshift: false }),
        claims: [("n".to_owned(), Ok([("data-c-brokers-0".to_owned(), claim)].into()))].into(),
        classes: Some(Ok(BTreeMap::new())),
        is_on_route: true,
        ..Facts::default()
    };
    let found = all_findings(&Snapshot { resources: before, facts }, &after);
    found.iter().any(|finding| finding.rule.name == rule)
}

/// Of the later state, of the edit that leads to it, and of the restarts on the way.
pub fn all_findings(before: &Snapshot, after: &Resources) -> Vec<Finding> {
    let nothing = &Allowances::default();
    let edited = after.iter().map(|resource| resource.id.clone()).collect();
    let mut found = judge_state(after, &before.facts, nothing);
    found.append(judge_edit(before, after, &edited, nothing));
    found.append(judge_rolls(before, after, &Effects::of(before, after, &edited).rolls, nothing));
    found.list
}

#[test]
fn each_rule_trips_on_its_example_and_spares_the_near_miss() {
    for rule in all_rules() {
        let Some(example) = &rule.example else { continue };
        assert!(trips(rule.name, example.release, example.before, example.trips), "{} misses", rule.name);
        assert!(
            !trips(rule.name, example.release, example.before, example.spares),
            "{} is a false alarm",
            rule.name
        );
    }
}
