//! Reads a snapshot. Everything that can be asked for at once is, so that the number of round
//! trips does not grow with the cluster.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use k8s_openapi::jiff::Timestamp;

use super::session::Scope;
use super::{ApiError, Session};
use crate::base::failure::{Failure, Result};
use crate::model::Kind;
use crate::model::kind::STATEFUL_SET;
use crate::model::snapshot::{Facts, Known, Snapshot, Source};
use crate::model::stored::Stored;

/// HTTP/1.1 needs a connection for each request in flight.
pub const AT_ONCE: usize = 6;

/// A missing right narrows the checks. Any other error would make the verdict a guess.
pub fn unless_denied<T>(answer: Result<T, ApiError>, what: &str) -> Result<Known<T>> {
    match answer {
        Ok(value) => Ok(Ok(value)),
        Err(error) if error.is_forbidden() => Ok(Err(format!("you may not read {what}"))),
        Err(error) if error.is_not_found() => Ok(Err(format!("the server does not serve {what}"))),
        Err(error) => Err(Failure::from(error).during(format!("reading {what}"))),
    }
}

pub(super) async fn each<I: IntoIterator, T>(
    items: I,
    read: impl AsyncFn(I::Item) -> Result<T>,
) -> Result<Vec<T>> {
    let answers: Vec<_> = stream::iter(items).map(|item| read(item)).buffered(AT_ONCE).collect().await;
    answers.into_iter().collect()
}

impl Session {
    pub async fn list_if_allowed(
        &self,
        kind: Kind,
        scope: Scope<'_>,
        selector: Option<&str>,
    ) -> Result<Known<Vec<Stored>>> {
        unless_denied(self.list(kind, scope, selector).await, &format!("{kind} resources"))
    }

    /// The given kinds, and always the Kafkas, pools and workloads that every verdict rests on.
    pub async fn read(&self, scopes: &[Scope<'_>], also: &[Kind]) -> Result<Snapshot> {
        // StatefulSets were gone by the time pools arrived.
        let old_workloads = (!self.served.has(Kind::NodePool)).then_some(STATEFUL_SET);
        let kinds = [&[Kind::Kafka, Kind::NodePool, Kind::PodSet], also, old_workloads.as_slice()].concat();
        let facts = Facts {
            source: Source::Cluster,
            now: Timestamp::now(),
            served: self.served.clone(),
            ..Facts::default()
        };
        let mut snapshot = Snapshot { facts, ..Snapshot::default() };
        self.read_more(&mut snapshot, scopes, &kinds).await?;
        Ok(snapshot)
    }

    pub async fn read_more(
        &self,
        snapshot: &mut Snapshot,
        scopes: &[Scope<'_>],
        kinds: &[Kind],
    ) -> Result<()> {
        let kinds: BTreeSet<Kind> =
            kinds.iter().copied().filter(|kind| self.served.has(*kind) || *kind == STATEFUL_SET).collect();
        let lists = scopes.iter().flat_map(|scope| kinds.iter().map(move |kind| (*kind, *scope)));
        let answers =
            each(lists, async |(kind, scope)| Ok((kind, self.list_if_allowed(kind, scope, None).await?)))
                .await?;
        for (kind, answer) in answers {
            let is_workload = [Kind::PodSet, STATEFUL_SET].contains(&kind);
            match answer {
                Ok(resources) => {
                    if is_workload {
                        for workload in resources.iter() {
                            snapshot.facts.add_workload(workload.parse_cached());
                        }
                    }
                    if kind != STATEFUL_SET {
                        snapshot.resources.extend(resources);
                    }
                }
                Err(reason) => {
                    snapshot.facts.unlisted.insert(if is_workload { Kind::PodSet } else { kind }, reason);
                }
            }
        }
        self.note_unreadable(&mut snapshot.facts);
        Ok(())
    }

    /// The versions that resources are read in.
    pub fn preferred_versions(&self) -> BTreeSet<String> {
        self.served.kinds().filter_map(|kind| self.served.versions(kind).first().cloned()).collect()
    }
}
