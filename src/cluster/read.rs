//! Reads a snapshot. Everything that can be asked for at once is, so that the number of round
//! trips does not grow with the cluster.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use futures::{StreamExt, join, stream};
use k8s_openapi::jiff::Timestamp;

use super::api::Call;
use super::session::{AUTOSCALER, CLAIM, STATEFUL_SET, STORAGE_CLASS, Scope};
use super::{ApiError, Session};
use crate::base::failure::{Failure, Result};
use crate::model::kind::KAFKA_GROUP;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::schema::Schemas;
use crate::model::snapshot::{self, Claim, Facts, Known, Snapshot, Source};
use crate::model::{Kind, Resource, ResourceId};

/// HTTP/1.1 needs a connection for each request in flight.
pub const AT_ONCE: usize = 6;

/// What to read beside the Strimzi resources, once those show what matters.
#[derive(Debug, Default)]
pub struct Needs {
    /// Namespaces whose claims to read. Storage classes come with them.
    pub claims: BTreeSet<String>,
    /// The topics or users of these Kafkas.
    pub members: BTreeSet<(ResourceId, Kind)>,
    /// Every resource of a kind in a namespace.
    pub lists: BTreeSet<(String, Kind)>,
    pub schema_versions: BTreeSet<String>,
    pub autoscalers: BTreeSet<String>,
    pub stored_versions: bool,
}

#[derive(Default)]
pub struct Surroundings {
    claims: BTreeMap<String, Known<BTreeMap<String, Claim>>>,
    classes: Option<Known<BTreeMap<String, bool>>>,
    members: Vec<(Kind, Known<Vec<Resource>>)>,
    schemas: Option<Known<Schemas>>,
    stored_versions: Option<Known<BTreeMap<String, Vec<String>>>>,
    pub autoscalers: Vec<Resource>,
    unreadable: Vec<Resource>,
}

/// A missing right narrows the checks. Any other error would make the verdict a guess.
pub fn unless_denied<T>(answer: Result<T, ApiError>, what: &str) -> Result<Known<T>> {
    match answer {
        Ok(value) => Ok(Ok(value)),
        Err(error) if error.is_forbidden() => Ok(Err(format!("you may not read {what}"))),
        Err(error) if error.is_not_found() => Ok(Err(format!("the server does not serve {what}"))),
        Err(error) => Err(Failure::from(error).during(format!("reading {what}"))),
    }
}

async fn each<I: IntoIterator, T>(items: I, read: impl AsyncFn(I::Item) -> Result<T>) -> Result<Vec<T>> {
    let answers: Vec<_> = stream::iter(items).map(|item| read(item)).buffered(AT_ONCE).collect().await;
    answers.into_iter().collect()
}

impl Session {
    pub async fn list_if_allowed(
        &self,
        kind: Kind,
        scope: Scope<'_>,
        selector: Option<&str>,
    ) -> Result<Known<Vec<Resource>>> {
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
                    for workload in resources.iter().filter(|_| is_workload) {
                        snapshot.facts.add_workload(workload);
                    }
                    snapshot.resources.extend(resources.into_iter().filter(|_| kind != STATEFUL_SET));
                }
                Err(reason) => {
                    snapshot.facts.unlisted.insert(if is_workload { Kind::PodSet } else { kind }, reason);
                }
            }
        }
        self.note_unreadable(&mut snapshot.facts);
        Ok(())
    }

    pub async fn surroundings(&self, needs: &Needs) -> Result<Surroundings> {
        let claims = each(&needs.claims, async |namespace| {
            let by_name = |claims: Vec<Resource>| {
                claims.iter().map(|claim| (claim.id.name.clone(), Claim::of(claim))).collect()
            };
            Ok((namespace.clone(), self.list_if_allowed(CLAIM, Some(namespace), None).await?.map(by_name)))
        });
        let classes = each((!needs.claims.is_empty()).then_some(STORAGE_CLASS), async |kind| {
            let expandable = |class: Resource| (class.id.name, class.body["allowVolumeExpansion"] == true);
            Ok(self
                .list_if_allowed(kind, None, None)
                .await?
                .map(|classes| classes.into_iter().map(expandable).collect()))
        });
        let members =
            each(needs.members.iter().filter(|(_, kind)| self.served.has(*kind)), async |(kafka, kind)| {
                let selector = format!("{CLUSTER_LABEL}={}", kafka.name);
                let specs = self.list_specs(*kind, Some(&kafka.namespace), Some(&selector)).await;
                Ok((*kind, unless_denied(specs, &format!("{kind} resources"))?))
            });
        let lists =
            each(needs.lists.iter().filter(|(_, kind)| self.served.has(*kind)), async |(namespace, kind)| {
                Ok((*kind, self.list_if_allowed(*kind, Some(namespace), None).await?))
            });
        let autoscalers = each(&needs.autoscalers, async |namespace| {
            self.list_if_allowed(AUTOSCALER, Some(namespace), None).await
        });
        let (claims, classes, members, lists, autoscalers, schemas, stored_versions) = join!(
            claims,
            classes,
            members,
            lists,
            autoscalers,
            self.schemas(&needs.schema_versions),
            self.stored_versions(needs.stored_versions)
        );
        Ok(Surroundings {
            claims: claims?.into_iter().collect(),
            classes: classes?.pop(),
            members: members?.into_iter().chain(lists?).collect(),
            unreadable: self.unreadable.take(),
            schemas,
            stored_versions: stored_versions?,
            autoscalers: autoscalers?.into_iter().flatten().flatten().collect(),
        })
    }

    /// Any signed-in user may read these documents, unlike the CRDs themselves.
    async fn schemas(&self, versions: &BTreeSet<String>) -> Option<Known<Schemas>> {
        let is_served =
            |version: &&String| self.served.kinds().any(|kind| self.served.versions(kind).contains(version));
        let calls: Vec<_> = versions
            .iter()
            .filter(is_served)
            .map(|version| Call::get(format!("/openapi/v3/apis/{KAFKA_GROUP}/{version}")))
            .collect();
        let mut schemas = Schemas::default();
        for answer in join_all(calls.iter().map(|call| self.api.bytes(call))).await {
            let added = answer.and_then(|document| {
                schemas.add_openapi(&document).map_err(|error| self.api.garbled(&error))
            });
            if let Err(error) = added {
                return Some(Err(format!("cannot read the server's OpenAPI document: {}", error.message())));
            }
        }
        (!calls.is_empty()).then_some(Ok(schemas))
    }

    async fn stored_versions(&self, is_needed: bool) -> Result<Option<Known<BTreeMap<String, Vec<String>>>>> {
        let crds = each(self.served.kinds().filter(|_| is_needed), async |kind| {
            let path = format!(
                "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}.{}",
                kind.plural(),
                kind.group()
            );
            Ok(unless_denied(self.api.json(&Call::get(path)).await, "CustomResourceDefinitions")?
                .map(|crd| snapshot::stored_versions(&crd)))
        });
        let crds = crds.await?;
        Ok(is_needed.then(|| crds.into_iter().collect()))
    }

    /// The versions that resources are read in.
    pub fn preferred_versions(&self) -> BTreeSet<String> {
        self.served.kinds().filter_map(|kind| self.served.versions(kind).first().cloned()).collect()
    }
}

impl Surroundings {
    /// Returns the autoscalers, which no check reads.
    pub fn add_to(self, snapshot: &mut Snapshot) -> Vec<Resource> {
        let facts = &mut snapshot.facts;
        facts.claims.extend(self.claims);
        facts.unreadable.extend(self.unreadable);
        facts.classes = self.classes.or(facts.classes.take());
        facts.schemas = facts.schemas.take().or(self.schemas);
        facts.stored_versions = facts.stored_versions.take().or(self.stored_versions);
        for (kind, answer) in self.members {
            match answer {
                // One that was read before keeps the version that the edit was made against.
                Ok(mut members) => {
                    members.retain(|member| snapshot.resources.get(&member.id).is_none());
                    snapshot.resources.extend(members);
                }
                Err(reason) => {
                    facts.unlisted.insert(kind, reason);
                }
            }
        }
        self.autoscalers
    }
}
