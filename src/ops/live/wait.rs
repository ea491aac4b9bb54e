//! Follows goals until the operator has done something definite with each.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::kafka::add_kafka_states;
use crate::base::failure::{Failure, Result};
use crate::base::notice::Notice;
use crate::catalog::references::{
    AUTHORITIES, authority_key_secret, authority_secret, cruise_control_config,
};
use crate::checks::command_on;
use crate::cluster::facts::FactRequest;
use crate::cluster::{Session, Watcher};
use crate::history::Database;
use crate::model::kind::CLAIM;
use crate::model::outcome::Outcome;
use crate::model::rebalance::progress_config_map;
use crate::model::record::{Record, annotation};
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, Resource, ResourceId};
use crate::observe::goal::Goal;
use crate::observe::waiter::{Ending, Waiter};
use crate::ops::gather::gather;
use crate::ops::interrupt::unless_interrupted;
use crate::ops::options::CheckOptions;
use crate::ops::write::pipeline::WriteOptions;

const SETTLE: Duration = Duration::from_millis(100);
/// Bounds the delay for pods, which are not watched, and wherever watching is not allowed.
const LONGEST_SILENCE: Duration = Duration::from_secs(2);

const KAFKA_PERIOD: Duration = Duration::from_secs(15);

pub async fn wait(
    session: &Session,
    goals: Vec<Goal>,
    options: &WriteOptions,
    timeout: Duration,
) -> Vec<Ending> {
    let scales: Vec<_> = goals.iter().map(|goal| latest_scale(&goal.resource)).collect();
    let mut all: Vec<Waiter> = goals.into_iter().map(Waiter::new).collect();
    let following = tokio::time::timeout(timeout, follow_all(session, &mut all, &options.checking));
    let timeout = unless_interrupted(following).await.map(|_| timeout);
    (session.api.notify)(Notice::ProgressEnded);

    let mut endings = Vec::new();
    for (waiter, scale) in all.into_iter().zip(scales) {
        let is_ours = waiter.goal.write.is_some();
        let mut ending = waiter.ending(timeout);
        if let (Some(record), Some(outcome)) = (scale, ending.outcome) {
            if outcome == Outcome::HeldBack {
                ending.cancel = Some(command_on("undo", &ending.resource) + &options.checking.flags);
            }
            // A later wait can fail for reasons that have nothing to do with that scale.
            if options.keeps_history
                && (is_ours || outcome == Outcome::Done)
                && let Err(failure) = store(session, &record, outcome)
            {
                session.remark(format!("could not store the outcome: {failure}"));
            }
        }
        endings.push(ending);
    }
    endings
}

/// The scale that gave the resource its present spec, if one did.
fn latest_scale(resource: &Resource) -> Option<Record> {
    annotation::records(resource).pop().filter(|record| record.entry.generation == resource.generation())
}

fn store(session: &Session, record: &Record, outcome: Outcome) -> Result<()> {
    Database::open_existing(session.server())?
        .map_or(Ok(()), |database| database.set_outcome(&record.entry.id, outcome))
}

/// What to read at each step.
struct Reading {
    namespaces: BTreeSet<String>,
    kinds: Vec<Kind>,
    request: FactRequest,
}

impl Reading {
    fn for_goals<'a>(goals: impl Iterator<Item = &'a Goal>) -> Self {
        let mut reading =
            Self { namespaces: BTreeSet::new(), kinds: Vec::new(), request: FactRequest::default() };
        for goal in goals {
            let ResourceId { kind, namespace, .. } = &goal.resource.id;
            reading.request.operator = Some(namespace.clone());
            reading.namespaces.insert(namespace.clone());
            reading.kinds.push(*kind);
            if Kind::SCALABLE.contains(kind) {
                reading.request.pods.insert(namespace.clone());
            }
            if kind.has_nodes() || *kind == Kind::Bridge {
                reading.request.deployments.insert(namespace.clone());
            }
            if kind.has_nodes() {
                reading.request.claims.insert(namespace.clone());
                reading.request.lists.insert((namespace.clone(), Kind::Rebalance));
                reading.add_surroundings_of(&goal.resource.reconciled_with());
            }
        }
        reading
    }

    /// What shows a renewal, or a replacement of Cruise Control, before any pod does.
    fn add_surroundings_of(&mut self, kafka: &ResourceId) {
        for (_, ending) in AUTHORITIES {
            self.request.contents.insert(authority_secret(kafka, ending));
            self.request.annotations.insert(authority_key_secret(kafka, ending));
        }
        self.request.contents.insert(cruise_control_config(kafka));
    }

    fn watched(&self, session: &Session) -> BTreeSet<Kind> {
        let strimzi = self
            .kinds
            .iter()
            .copied()
            .chain([Kind::Kafka, Kind::PodSet])
            .chain(self.request.lists.iter().map(|(_, kind)| *kind));
        strimzi
            .filter(|kind| session.served.has(*kind))
            .chain(self.request.claims.first().map(|_| CLAIM))
            .collect()
    }

    async fn read(&mut self, session: &Session, checking: &CheckOptions) -> Result<Snapshot> {
        let scopes: Vec<_> = self.namespaces.iter().map(|namespace| Some(namespace.as_str())).collect();
        let resources = session.read(&scopes, &self.kinds);
        let snapshot = gather(session, checking.release.as_ref(), resources, self.request.clone()).await?;
        self.request
            .contents
            .extend(snapshot.resources.of_kind(Kind::Rebalance).filter_map(progress_config_map));
        // A resource that cannot be read would look deleted.
        match snapshot.facts.why_unlisted(&self.kinds) {
            Some(reason) => Err(Failure::new(reason)),
            None => Ok(snapshot),
        }
    }
}

async fn follow_all(session: &Session, all: &mut [Waiter], checking: &CheckOptions) {
    let began = Instant::now();
    let mut reading = Reading::for_goals(all.iter().map(|waiter| &waiter.goal));
    let show = |subject: &dyn ToString, state: &str| {
        (session.api.notify)(Notice::Progress { subject: subject.to_string(), state: state.to_owned() })
    };
    let mut watcher =
        Watcher::new(session, reading.namespaces.first().map(String::as_str), reading.watched(session));
    let mut is_first = true;
    let mut answers = BTreeMap::new();
    let mut asked_at: Option<Instant> = None;
    loop {
        let started = Instant::now();
        match reading.read(session, checking).await {
            Ok(mut snapshot) => {
                if checking.asks_kafka {
                    if asked_at.is_none_or(|time| time.elapsed() > KAFKA_PERIOD) {
                        let with_nodes = all
                            .iter()
                            .map(|waiter| &waiter.goal.resource)
                            .filter(|resource| resource.id.kind.has_nodes());
                        add_kafka_states(
                            session,
                            &mut snapshot,
                            &with_nodes.map(Resource::reconciled_with).collect(),
                        )
                        .await;
                        answers = snapshot.facts.kafka.clone();
                        asked_at = Some(Instant::now());
                    }
                    snapshot.facts.kafka.clone_from(&answers);
                }
                for waiter in all.iter_mut().filter(|waiter| !waiter.is_over) {
                    let id = waiter.goal.resource.id.clone();
                    let is_ours = waiter.goal.write.is_some();
                    let state = waiter.step(&snapshot, began.elapsed()).to_owned();
                    if is_first && is_ours {
                        show(&id, "the API server accepted the write");
                    }
                    if !waiter.is_over {
                        show(&id, &state);
                    }
                }
                is_first = false;
            }
            Err(failure) => {
                all.iter_mut().for_each(Waiter::lose_sight);
                show(&"notice", &format!("{failure}; still trying"));
            }
        }
        if all.iter().all(|waiter| waiter.is_over) {
            return;
        }
        watcher.wait_for_change(SETTLE.max(started.elapsed()), LONGEST_SILENCE).await;
    }
}
