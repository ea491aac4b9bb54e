//! Follows writes until the operator has done something definite with each.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::interrupt::unless_interrupted;
use super::write::WriteOptions;
use crate::base::failure::{Failure, Result};
use crate::base::notice::Notice;
use crate::checks::command_on;
use crate::cluster::read::Needs;
use crate::cluster::session::CLAIM;
use crate::cluster::{Session, Watcher};
use crate::history::Database;
use crate::model::outcome::Outcome;
use crate::model::record::annotation;
use crate::model::release::NamedRelease;
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, Resource};
use crate::observe::progress::Expectation;
use crate::observe::waiter::{Ending, Waiter};

const SETTLE: Duration = Duration::from_millis(100);
/// Also bounds the delay where watching is not allowed.
const LONGEST_SILENCE: Duration = Duration::from_secs(3);

pub async fn wait(
    session: &Session,
    goals: Vec<Expectation>,
    options: &WriteOptions,
    timeout: Duration,
) -> Vec<Ending> {
    let written: Vec<_> = goals.iter().map(|goal| goal.written.clone()).collect();
    let mut all: Vec<Waiter> = goals.into_iter().map(Waiter::new).collect();
    let following =
        tokio::time::timeout(timeout, follow_all(session, &mut all, options.judging.release.clone()));
    let timeout = unless_interrupted(following).await.map(|_| timeout);
    (session.api.notify)(Notice::ProgressEnded);
    let mut endings: Vec<_> = all.into_iter().map(|waiter| waiter.ending(timeout)).collect();
    for (ending, written) in endings.iter_mut().zip(&written).filter(|_| options.keeps_history) {
        let is_a_scale = annotation::records(written)
            .last()
            .is_some_and(|record| record.entry.generation == written.generation());
        if ending.outcome == Some(Outcome::HeldBack) && is_a_scale {
            ending.cancel = Some(command_on("undo", &ending.resource) + &options.judging.flags);
        }
        if let Some(outcome) = ending.outcome.filter(|_| is_a_scale)
            && let Err(failure) = store(session, written, outcome)
        {
            session.remark(format!("could not store the outcome: {failure}"));
        }
    }
    endings
}

fn store(session: &Session, written: &Resource, outcome: Outcome) -> Result<()> {
    let Some(database) = Database::open_existing(session.server())? else { return Ok(()) };
    database.set_outcome(written.uid(), written.generation(), outcome)
}

async fn follow_all(session: &Session, all: &mut [Waiter], release: Option<NamedRelease>) {
    let began = Instant::now();
    let show = |subject: &dyn ToString, state: &str| {
        (session.api.notify)(Notice::Progress { subject: subject.to_string(), state: state.to_owned() })
    };
    let ids = || all.iter().map(|followed| &followed.expectation.written.id);
    let namespaces: BTreeSet<String> = ids().map(|id| id.namespace.clone()).collect();
    let kinds: Vec<Kind> = ids().map(|id| id.kind).collect();
    let resizes = all.iter().any(|followed| followed.expectation.grows_claims);
    let needs =
        Needs { claims: namespaces.iter().filter(|_| resizes).cloned().collect(), ..Needs::default() };
    let scopes: Vec<_> = namespaces.iter().map(|namespace| Some(namespace.as_str())).collect();

    let watched: BTreeSet<Kind> = kinds
        .iter()
        .copied()
        .chain([Kind::Kafka, Kind::PodSet])
        .filter(|kind| session.served.has(*kind))
        .collect();
    let mut watcher = Watcher::new(
        session,
        scopes.first().copied().flatten(),
        watched.into_iter().chain(resizes.then_some(CLAIM)),
    );
    for followed in all.iter() {
        show(&followed.expectation.written.id, "accepted");
    }
    loop {
        let started = Instant::now();
        match read(session, &scopes, &kinds, &needs).await {
            Ok(mut snapshot) => {
                snapshot.facts.release_flag.clone_from(&release);
                for followed in all.iter_mut().filter(|followed| !followed.is_over) {
                    followed.step(&snapshot, began.elapsed());
                    if let Some((latest, _)) = followed.latest.as_ref().filter(|_| !followed.is_over) {
                        show(
                            &followed.expectation.written.id,
                            if latest.outcome.is_some() { "confirming" } else { &latest.message },
                        );
                    }
                }
            }
            Err(failure) => show(&"notice", &format!("{failure}; still trying")),
        }
        if all.iter().all(|followed| followed.is_over) {
            return;
        }
        watcher.wait_for_change(SETTLE.max(started.elapsed()), LONGEST_SILENCE).await;
    }
}

async fn read(session: &Session, scopes: &[Option<&str>], kinds: &[Kind], needs: &Needs) -> Result<Snapshot> {
    let (mut snapshot, surroundings) =
        futures::try_join!(session.read(scopes, kinds), session.surroundings(needs))?;
    surroundings.add_to(&mut snapshot);
    // A resource that cannot be listed would look deleted.
    match snapshot.facts.why_unlisted(kinds) {
        Some(reason) => Err(Failure::new(reason)),
        None => Ok(snapshot),
    }
}
