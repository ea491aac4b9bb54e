//! Follows writes until the operator has done something definite with each.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::base::failure::{Failure, Result};
use crate::cluster::read::Needs;
use crate::cluster::session::CLAIM;
use crate::cluster::{Session, Watcher};
use crate::model::outcome::Outcome;
use crate::model::release::NamedRelease;
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, ResourceId};
use crate::observe::progress::{self, Expectation, Progress};
use crate::output::progress::Display;

const SETTLE: Duration = Duration::from_millis(100);
/// Also bounds the delay where watching is not allowed.
const LONGEST_SILENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Serialize)]
pub struct Ending {
    pub resource: ResourceId,
    /// None when the user stopped the waiting.
    pub outcome: Option<Outcome>,
    pub message: String,
    /// A shell command that cancels a change which is still pending.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancel: Option<String>,
}

struct Followed {
    expectation: Expectation,
    latest: Option<(Progress, Instant)>,
    has_rebalanced: bool,
    is_over: bool,
}

impl Followed {
    fn update(&mut self, snapshot: &Snapshot) {
        let holder = snapshot.resources.get(&self.expectation.written.reconciled_with());
        self.has_rebalanced |= holder.is_some_and(progress::is_rebalancing);
        let now = self.expectation.progress(snapshot, self.has_rebalanced);
        let since = self
            .latest
            .take()
            .filter(|(earlier, _)| *earlier == now)
            .map_or_else(Instant::now, |(_, since)| since);
        self.is_over = now.outcome.is_some() && since.elapsed() >= now.after;
        self.latest = Some((now, since));
        self.expectation.discount_earlier_pass(snapshot);
    }

    fn ending(self, timeout: Option<Duration>) -> Ending {
        let (outcome, message) =
            self.latest.map_or((None, "the cluster could not be read".to_owned()), |(latest, _)| {
                (latest.outcome, latest.message)
            });
        let (outcome, message) = match timeout {
            _ if self.is_over => (outcome, message),
            None => (
                None,
                "stopped waiting; the change is written, and the operator carries on with it".to_owned(),
            ),
            // An unconfirmed success is no success, but an unconfirmed refusal is the best answer there is.
            Some(_) if outcome.is_some_and(|outcome| outcome != Outcome::Done) => (outcome, message),
            Some(timeout) => {
                let state = if outcome.is_some() {
                    "no sign yet of a reconciliation since the write"
                } else {
                    &message
                };
                let message = format!(
                    "after {} it was still at: {state}. The change is written, and stays in force",
                    humantime::format_duration(timeout)
                );
                (Some(Outcome::TimedOut), message)
            }
        };
        Ending { resource: self.expectation.written.id, outcome, message, cancel: None }
    }
}

pub async fn wait(
    session: &Session,
    expectations: Vec<Expectation>,
    release: Option<NamedRelease>,
    timeout: Duration,
) -> Vec<Ending> {
    let follow = |expectation| Followed { expectation, latest: None, has_rebalanced: false, is_over: false };
    let mut all: Vec<Followed> = expectations.into_iter().map(follow).collect();
    let mut display = Display::new();
    let timeout = tokio::select! {
        // First, so that the handler is in place before any progress invites a Ctrl-C.
        biased;
        Ok(()) = tokio::signal::ctrl_c() => None,
        _ = tokio::time::timeout(timeout, follow_all(session, &mut all, release, &mut display)) => Some(timeout),
    };
    display.finish();
    all.into_iter().map(|followed| followed.ending(timeout)).collect()
}

async fn follow_all(
    session: &Session,
    all: &mut [Followed],
    release: Option<NamedRelease>,
    display: &mut Display,
) {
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
    all.iter().for_each(|followed| display.show(&followed.expectation.written.id, "accepted"));
    loop {
        let started = Instant::now();
        match read(session, &scopes, &kinds, &needs).await {
            Ok(mut snapshot) => {
                snapshot.facts.release_flag.clone_from(&release);
                for followed in all.iter_mut().filter(|followed| !followed.is_over) {
                    followed.update(&snapshot);
                    if let Some((latest, _)) = followed.latest.as_ref().filter(|_| !followed.is_over) {
                        display.show(
                            &followed.expectation.written.id,
                            if latest.outcome.is_some() { "confirming" } else { &latest.message },
                        );
                    }
                }
            }
            Err(failure) => display.trouble(&format!("{failure}; still trying")),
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
