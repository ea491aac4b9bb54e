//! The way from one Strimzi release to a later one: where to stop, and what to do at each stop.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::catalog::kafka_versions::{PatchRelease, oldest_kubernetes, patch_releases};
use crate::model::kafka_version::KafkaVersion;
use crate::model::milestones::{V1_ADDED, V1BETA2_REMOVED};
use crate::model::{Release, Releases};
use crate::operator::versions::PROTOCOL_VERSION;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    MirrorMaker,
    Pools,
    Migration,
    /// Raise Kafka to this version, which both this stop and the next one run.
    Kafka(KafkaVersion),
    Overrides,
    Api,
    StoredVersions,
    /// Whatever else the target needs.
    Prepare,
    Operator(Release),
}

#[derive(Debug, Clone, Serialize)]
pub struct RouteStep {
    pub step: usize,
    /// The release that runs while it is done.
    pub release: String,
    pub action: String,
    #[serde(skip)]
    pub task: Task,
}

const LAST_WITH_ZOOKEEPER: Release = Release(0, 45);

/// `needed` holds the tasks that have a finding. `kafka` is the oldest version that runs.
pub fn plan_route(
    start: &'static PatchRelease,
    mut kafka: Option<KafkaVersion>,
    target: Release,
    needed: &BTreeSet<Task>,
) -> Vec<RouteStep> {
    let (mut steps, mut here, mut left) = (Vec::new(), start, needed.clone());
    let mut add = |here: &PatchRelease, task: Task, action: String| {
        steps.push(RouteStep { step: steps.len() + 1, release: here.spelling.to_owned(), action, task });
    };
    let mut is_kraft = !needed.contains(&Task::Migration);
    loop {
        let must_leave_zookeeper = left.first().is_some_and(|task| *task <= Task::Migration);
        let limit = limit_from(here, kafka, target, must_leave_zookeeper);
        let next = furthest_stop(here, kafka, limit);
        if next.is_none_or(|next| next.release > LAST_WITH_ZOOKEEPER) {
            for task in left.extract_if(.., |task| *task <= Task::Migration) {
                add(here, task, describe_task(task, target));
            }
            is_kraft = true;
        }
        let shared = next
            .filter(|next| kafka.is_some_and(|kafka| !next.supported.contains(&kafka)))
            .and_then(|next| newest_shared(here, next));
        if let Some(version) = shared.filter(|version| kafka.is_some_and(|kafka| can_move(kafka, *version))) {
            let format = if is_kraft { "metadataVersion" } else { PROTOCOL_VERSION };
            let then = match version.series() {
                series if kafka.is_some_and(|kafka| kafka.series() == series) => {
                    "The next release runs that one too.".to_owned()
                }
                series => {
                    format!("Once the pods have restarted, raise {format} to {series}, if it is pinned.")
                }
            };
            add(here, Task::Kafka(version), format!("Set Kafka's version to {version}. {then}"));
            kafka = Some(version);
        }
        let crosses = |release| next.is_none_or(|next| next.release >= release || next.release == target);
        for task in left.extract_if(.., |task| {
            *task > Task::Migration && crosses(if *task == Task::Prepare { target } else { V1BETA2_REMOVED })
        }) {
            add(here, task, describe_task(task, target));
        }
        let Some(next) = next else { return steps };
        let raised = oldest_kubernetes(next.release)
            .filter(|oldest| Some(*oldest) > oldest_kubernetes(here.release) || next.release == target);
        let needs =
            raised.map(|oldest| format!(" It needs Kubernetes 1.{oldest} or later.")).unwrap_or_default();
        add(
            here,
            Task::Operator(next.release),
            format!("Upgrade the CRDs and the operator to Strimzi {}.{needs}", next.spelling),
        );
        here = next;
    }
}

/// The furthest release that may come next, since some work can only be done on certain releases.
fn limit_from(
    here: &PatchRelease,
    kafka: Option<KafkaVersion>,
    target: Release,
    must_leave_zookeeper: bool,
) -> Release {
    let is_one_hop_away = patch_releases(Releases::only(target))
        .any(|goal| kafka.is_none() || newest_shared(here, goal).is_some());
    let stop = match here.release {
        release if must_leave_zookeeper && release < LAST_WITH_ZOOKEEPER => LAST_WITH_ZOOKEEPER,
        release if release < V1_ADDED || (release < Release::LAST_BEFORE_ONE && !is_one_hop_away) => {
            Release::LAST_BEFORE_ONE
        }
        _ => target,
    };
    stop.min(target)
}

/// Going back to an earlier patch is safe, and is the only way on from one that no later release runs.
fn can_move(from: KafkaVersion, to: KafkaVersion) -> bool {
    to > from || to.series() == from.series()
}

fn newest_shared(here: &PatchRelease, next: &PatchRelease) -> Option<KafkaVersion> {
    here.supported.iter().filter(|version| next.supported.contains(version)).max().copied()
}

fn furthest_stop(
    here: &PatchRelease,
    kafka: Option<KafkaVersion>,
    limit: Release,
) -> Option<&'static PatchRelease> {
    let mut later = patch_releases(Releases { oldest: here.release, newest: limit })
        .filter(|next| next.release > here.release);
    let is_reachable = |next: &&PatchRelease| {
        kafka.is_none_or(|kafka| {
            next.supported.contains(&kafka)
                || newest_shared(here, next).is_some_and(|shared| can_move(kafka, shared))
        })
    };
    later.clone().rfind(is_reachable).or(later.next())
}

fn describe_task(task: Task, target: Release) -> String {
    match task {
        Task::MirrorMaker => "Replace MirrorMaker 1 with MirrorMaker 2.".to_owned(),
        Task::Pools => "Move the brokers into a node pool.".to_owned(),
        Task::Migration => "Add a pool of controllers, and migrate to KRaft.".to_owned(),
        Task::Overrides => "Remove the storage overrides, and let a reconciliation finish.".to_owned(),
        Task::Api if target >= V1BETA2_REMOVED => {
            "Convert the manifests to API version v1, and apply them.".to_owned()
        }
        Task::Api => "Convert the manifests to API version v1beta2, and apply them.".to_owned(),
        Task::StoredVersions => "Move the CRDs' storage to the new version, with the crd-upgrade command of \
                                 Strimzi's conversion tool."
            .to_owned(),
        Task::Prepare | Task::Kafka(_) | Task::Operator(_) => format!("Prepare for Strimzi {target}."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::kafka_versions::kafka_versions_of;

    #[test]
    fn every_hop_keeps_a_kafka_version_that_both_releases_run() {
        let needed = BTreeSet::from([Task::Api, Task::StoredVersions]);
        let starts = patch_releases(Releases { oldest: Release(0, 32), newest: Release::LAST_BEFORE_ONE });
        for (start, mut kafka) in
            starts.flat_map(|start| start.supported.iter().map(move |kafka| (start, *kafka)))
        {
            let mut last = start.release;
            for step in plan_route(start, Some(kafka), Release::NEWEST, &needed) {
                match step.task {
                    Task::Kafka(version) => kafka = version,
                    Task::Operator(release) => last = release,
                    _ => assert!((V1_ADDED..V1BETA2_REMOVED).contains(&last), "{step:?}"),
                }
                assert!(
                    kafka_versions_of(Releases::only(last)).contains(&kafka),
                    "from {}: {step:?}",
                    start.spelling
                );
            }
            assert_eq!(last, Release::NEWEST);
        }
    }
}
