//! What is read beside the Strimzi resources, all at once.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;

use super::api::Call;
use super::causes::CauseRequest;
use super::read::{each, unless_denied};
use super::session::{AUTOSCALER, Session};
use crate::base::failure::Result;
use crate::base::json::Json;
use crate::catalog::references::references_of;
use crate::model::claim::Claim;
use crate::model::class::Class;
use crate::model::contents::Contents;
use crate::model::deployment::Deployment;
use crate::model::kind::{CLAIM, DEPLOYMENT, KAFKA_GROUP, POD, STORAGE_CLASS};
use crate::model::names::is_lower_word;
use crate::model::pod::Pod;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::schema::Schemas;
use crate::model::snapshot::{Facts, Known, Platform, Snapshot};
use crate::model::stored::Stored;
use crate::model::{Kind, Resource, ResourceId, snapshot};

/// What to read beside the Strimzi resources, once those show what matters.
#[derive(Debug, Clone, Default)]
pub struct FactRequest {
    /// Namespaces whose claims to read. Storage classes come with them.
    pub claims: BTreeSet<String>,
    /// The topics or users of these Kafkas.
    pub members: BTreeSet<(ResourceId, Kind)>,
    /// Every resource of a kind in a namespace.
    pub lists: BTreeSet<(String, Kind)>,
    pub schema_versions: BTreeSet<String>,
    pub autoscalers: BTreeSet<String>,
    pub stored_versions: bool,
    /// Secrets and ConfigMaps, which are only ever read by name.
    pub contents: BTreeSet<ResourceId>,
    /// Secrets that hold a private key, of which only the metadata is read.
    pub annotations: BTreeSet<ResourceId>,
    /// Namespaces whose Strimzi pods to read.
    pub pods: BTreeSet<String>,
    pub deployments: BTreeSet<String>,
    pub platform: bool,
    /// The namespace to look for the operator in, beside all of them.
    pub operator: Option<String>,
    pub events: BTreeSet<String>,
    pub causes: CauseRequest,
}

#[derive(Default)]
pub struct FetchedFacts {
    facts: Facts,
    members: Vec<(Kind, Known<Vec<Stored>>)>,
    autoscalers: Vec<Resource>,
    unreadable: Vec<Resource>,
}

impl FactRequest {
    /// What the checks of this resource will ask for.
    pub fn add_references(&mut self, resource: &Resource) {
        self.contents.extend(references_of(resource).into_iter().map(|reference| reference.object));
        self.platform |= resource.at("spec.build.output.type") == "imagestream";
    }
}

pub fn by_name<T>(all: Known<Vec<Stored>>, read: fn(&Resource) -> T) -> Known<BTreeMap<String, T>> {
    Ok(all?.iter().map(|stored| (stored.id().name.clone(), read(stored.parse_cached()))).collect())
}

impl Session {
    pub async fn read_facts(&self, request: &FactRequest) -> Result<FetchedFacts> {
        let claims = each(&request.claims, async |namespace| {
            Ok((
                namespace.clone(),
                by_name(self.list_if_allowed(CLAIM, Some(namespace), None).await?, Claim::of),
            ))
        });
        let pods = each(&request.pods, async |namespace| {
            Ok((
                namespace.clone(),
                by_name(self.list_if_allowed(POD, Some(namespace), Some(CLUSTER_LABEL)).await?, Pod::of),
            ))
        });
        let deployments = each(&request.deployments, async |namespace| {
            let listed = self.list_if_allowed(DEPLOYMENT, Some(namespace), Some(CLUSTER_LABEL)).await?;
            Ok((namespace.clone(), by_name(listed, Deployment::of)))
        });
        let classes = each((!request.claims.is_empty()).then_some(STORAGE_CLASS), async |kind| {
            Ok(by_name(self.list_if_allowed(kind, None, None).await?, Class::of))
        });
        let members =
            each(request.members.iter().filter(|(_, kind)| self.served.has(*kind)), async |(kafka, kind)| {
                let selector = format!("{CLUSTER_LABEL}={}", kafka.name);
                Ok((
                    *kind,
                    unless_denied(
                        self.list_cached(*kind, Some(&kafka.namespace), Some(&selector)).await,
                        &format!("{kind} resources"),
                    )?,
                ))
            });
        let lists = each(
            request.lists.iter().filter(|(_, kind)| self.served.has(*kind)),
            async |(namespace, kind)| Ok((*kind, self.list_if_allowed(*kind, Some(namespace), None).await?)),
        );
        let autoscalers = each(&request.autoscalers, async |namespace| {
            self.list_if_allowed(AUTOSCALER, Some(namespace), None).await
        });
        let contents = each(request.contents.union(&request.annotations), async |id| {
            // A name that no object can have would make another path of the request.
            let answer = if !id.name.split('.').all(|part| is_lower_word(part, "-")) {
                Ok(None)
            } else if request.contents.contains(id) {
                self.get(id).await
            } else {
                self.get_metadata(id).await
            };
            Ok((
                id.clone(),
                unless_denied(answer, &format!("{}s", id.kind))?
                    .map(|found| found.as_ref().map(Contents::of)),
            ))
        });
        let (
            claims,
            pods,
            deployments,
            classes,
            members,
            lists,
            autoscalers,
            contents,
            schemas,
            stored_versions,
            platform,
            operators,
            events,
            causes,
        ) = futures::join!(
            claims,
            pods,
            deployments,
            classes,
            members,
            lists,
            autoscalers,
            contents,
            self.schemas(&request.schema_versions),
            self.stored_versions(request.stored_versions),
            self.platform(request.platform),
            join_all(request.operator.iter().map(|namespace| self.operators(namespace))),
            join_all(request.events.iter().map(|namespace| self.events(namespace))),
            self.causes(&request.causes),
        );
        let facts = Facts {
            claims: claims?.into_iter().collect(),
            pods: pods?.into_iter().collect(),
            deployments: deployments?.into_iter().collect(),
            classes: classes?.pop(),
            contents: contents?.into_iter().collect(),
            causes,
            schemas,
            stored_versions: stored_versions?,
            platform: platform?,
            operators: operators.into_iter().next(),
            events: request.events.iter().cloned().zip(events).collect(),
            ..Facts::default()
        };
        Ok(FetchedFacts {
            facts,
            members: members?.into_iter().chain(lists?).collect(),
            autoscalers: autoscalers?
                .iter()
                .flatten()
                .flatten()
                .map(|stored| stored.parse_cached().clone())
                .collect(),
            unreadable: self.unreadable.take(),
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
        if !is_needed {
            return Ok(None);
        }
        let crds = each(self.served.kinds(), async |kind| {
            let path = format!(
                "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}.{}",
                kind.plural(),
                kind.group()
            );
            Ok(unless_denied(self.api.json(&Call::get(path)).await, "CustomResourceDefinitions")?
                .map(|crd| snapshot::stored_versions(&crd)))
        });
        let crds = crds.await?;
        Ok(Some(crds.into_iter().collect()))
    }

    async fn platform(&self, is_needed: bool) -> Result<Option<Platform>> {
        if !is_needed {
            return Ok(None);
        }
        let calls = ["/version", "/apis/build.openshift.io/v1"].map(Call::get);
        let (version, builds) = futures::join!(self.api.json(&calls[0]), self.api.json(&calls[1]));
        let minor = unless_denied(version, "the Kubernetes version")?.unwrap_or_default();
        let kubernetes = minor["minor"].text().trim_end_matches('+').parse().ok();
        Ok(Some(Platform { kubernetes, is_openshift: unless_denied(builds, "OpenShift's API")?.is_ok() }))
    }
}

impl FetchedFacts {
    /// Returns the autoscalers, which no check reads. What the snapshot already has, it keeps.
    pub fn add_to(self, snapshot: &mut Snapshot) -> Vec<Resource> {
        let facts = &mut snapshot.facts;
        let read = self.facts;
        facts.claims.extend(read.claims);
        facts.pods.extend(read.pods);
        facts.deployments.extend(read.deployments);
        facts.events.extend(read.events);
        facts.causes.add(read.causes);
        facts.operators = read.operators.or(facts.operators.take());
        facts.contents = read.contents.into_iter().chain(std::mem::take(&mut facts.contents)).collect();
        facts.unreadable.extend(self.unreadable);
        facts.classes = read.classes.or(facts.classes.take());
        facts.platform = read.platform.or(facts.platform);
        facts.schemas = facts.schemas.take().or(read.schemas);
        facts.stored_versions = facts.stored_versions.take().or(read.stored_versions);
        for (kind, answer) in self.members {
            match answer {
                // One that was read before keeps the version that the edit was made against.
                Ok(mut members) => {
                    members.retain(|member| !snapshot.resources.has(member.id()));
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
