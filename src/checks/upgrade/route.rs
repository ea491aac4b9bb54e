//! The way from one Strimzi release to a later one: where to stop, and what to do at each stop.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::catalog::kafka_versions::{PatchRelease, oldest_kubernetes, patch_releases};
use crate::model::kafka_version::KafkaVersion;
use crate::model::milestones::{V1_ADDED, V1BETA2_REMOVED};
use crate::model::{Release, Releases};
use crate::operator::versions::{MESSAGE_FORMAT, PROTOCOL_VERSION};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    MirrorMaker,
    Pools,
    Migration,
    Overrides,
    /// Whatever else this next stop needs.
    Prepare(Release),
    /// Raise Kafka to this version, which both this stop and the next one run.
    Kafka(KafkaVersion),
    Api,
    StoredVersions,

    Operator(Release),
}

#[derive(Debug, Clone, Serialize)]
pub struct RouteStep {
    pub step: usize,
    /// The release that runs while it is done.
    pub release: String,
    pub action: String,
    /// Whether the pods restart.
    pub rolls: bool,
    pub irreversible: bool,
    #[serde(skip)]
    pub on: Release,
    #[serde(skip)]
    pub task: Task,
}

pub const LAST_WITH_ZOOKEEPER: Release = Release(0, 45);

/// From here on Connect's pods have stable names. Strimzi 0.46 cannot take over older ones.
const STABLE_CONNECT_PODS: Release = Release(0, 39);

/// `needed` holds the tasks that have a finding. `kafka` is the oldest version that runs.
pub fn plan_route(
    start: &'static PatchRelease,
    mut kafka: Option<KafkaVersion>,
    target: Release,
    needed: &BTreeSet<Task>,
) -> Vec<RouteStep> {
    let mut steps = Vec::new();
    let mut here = start;
    let mut left = needed.clone();
    loop {
        let must_leave_zookeeper = left.first().is_some_and(|task| *task <= Task::Migration);
        let next = furthest_stop(here, kafka, limit_from(here, kafka, target, must_leave_zookeeper));
        let mut tasks: Vec<Task> = left.extract_if(.., |task| is_due(*task, next, target)).collect();
        let raised = next.zip(kafka).and_then(|(next, running)| version_for(here, next, running));
        tasks.extend(raised.map(Task::Kafka));
        tasks.sort();
        for task in tasks {
            let mut step = RouteStep::new(steps.len() + 1, here, task, describe_task(task, here.release));
            if let (Task::Kafka(version), Some(running)) = (task, kafka) {
                step.irreversible = version.series() > running.series();
                step.action =
                    describe_kafka_step(version, step.irreversible, left.contains(&Task::Migration));
                kafka = Some(version);
            }
            steps.push(step);
        }

        let Some(next) = next else { return steps };
        let mut action = format!("Upgrade the CRDs and the operator to Strimzi {}.", next.spelling);
        if let Some(oldest) = oldest_kubernetes(next.release)
            && (Some(oldest) > oldest_kubernetes(here.release) || next.release == target)
        {
            action += &format!(" It needs Kubernetes 1.{oldest} or later.");
        }
        steps.push(RouteStep::new(steps.len() + 1, here, Task::Operator(next.release), action));
        here = next;
    }
}

impl RouteStep {
    fn new(step: usize, here: &PatchRelease, task: Task, action: String) -> Self {
        Self {
            step,
            release: here.spelling.to_owned(),
            action,
            rolls: matches!(task, Task::Pools | Task::Migration | Task::Kafka(_) | Task::Operator(_)),
            irreversible: matches!(task, Task::Migration | Task::StoredVersions),
            on: here.release,
            task,
        }
    }
}

/// Each task is done on the last stop before the one where it would bite.
fn is_due(task: Task, next: Option<&PatchRelease>, target: Release) -> bool {
    let Some(next) = next.map(|next| next.release) else { return true };
    match task {
        Task::MirrorMaker | Task::Pools | Task::Migration | Task::Overrides => next > LAST_WITH_ZOOKEEPER,
        Task::Prepare(stop) => next >= stop,
        _ => next >= V1BETA2_REMOVED || next == target,
    }
}

/// The version to move to before the next stop, if that does not run the present one.
fn version_for(here: &PatchRelease, next: &PatchRelease, running: KafkaVersion) -> Option<KafkaVersion> {
    if next.supported.contains(&running) {
        return None;
    }
    newest_shared(here, next).filter(|version| can_move(running, *version))
}

fn describe_kafka_step(version: KafkaVersion, is_new_series: bool, is_on_zookeeper: bool) -> String {
    if !is_new_series {
        return format!("Set Kafka's version to {version}. The next release runs that one too.");
    }
    let series = version.series();
    let then = if is_on_zookeeper {
        format!("raise {PROTOCOL_VERSION} and {MESSAGE_FORMAT} to {series}, if they are pinned")
    } else {
        format!("raise metadataVersion to {series}, if it is pinned")
    };
    format!("Set Kafka's version to {version}. Once the pods have restarted, {then}.")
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
        release if release < STABLE_CONNECT_PODS => LAST_WITH_ZOOKEEPER,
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

fn describe_task(task: Task, here: Release) -> String {
    match task {
        Task::MirrorMaker => "Replace MirrorMaker 1 with MirrorMaker 2.".to_owned(),
        Task::Pools => "Move the brokers into a node pool: create a KafkaNodePool named kafka with the same \
                        replicas and storage, then set strimzi.io/node-pools: enabled."
            .to_owned(),
        Task::Migration => format!(
            "Migrate to KRaft. If {PROTOCOL_VERSION} and {MESSAGE_FORMAT} are pinned, first raise them to \
             Kafka's own version. Add a pool of controllers along with strimzi.io/kraft: migration, and set \
             it to enabled once the status says KRaftPostMigration."
        ),
        // Until then the operator discards an edit that removes the override of a running node.
        Task::Overrides if here <= LAST_WITH_ZOOKEEPER => {
            "Move the nodes that have storage overrides to one pool for each class.".to_owned()
        }
        Task::Overrides => "Remove the storage overrides, and let a reconciliation finish.".to_owned(),
        Task::Api => "Convert the manifests to API version v1, and apply them.".to_owned(),
        Task::StoredVersions => "Move the CRDs' storage to the new version, with the crd-upgrade command of \
                                 Strimzi's conversion tool."
            .to_owned(),
        Task::Prepare(stop) | Task::Operator(stop) => format!("Prepare for Strimzi {stop}."),
        Task::Kafka(version) => format!("Set Kafka's version to {version}."),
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
