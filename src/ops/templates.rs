//! The template that each node pool really gets, in files or in a cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::files::placing::Placer;
use super::gather::gather;
use super::target::Target;
use crate::base::failure::{Failure, Result};
use crate::base::notice::{Notice, Notify};
use crate::base::words::some_of;
use crate::cluster::Session;
use crate::cluster::facts::FactRequest;
use crate::files::repository::side::Side;
use crate::files::request::Request;
use crate::model::release::NamedRelease;
use crate::model::resource::Within;
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::{Component, Kind, ResourceId};
use crate::operator::detect::{Detected, detect};
use crate::operator::effects::template_of;
use crate::operator::template::{Effective, PartChange, Provider};
use crate::operator::topology::{Cluster, Group};
use crate::operator::{Behaviour, template};

pub struct TemplateQuery {
    pub target: Option<Target>,
    pub release: Option<NamedRelease>,
    pub compare_to: Option<NamedRelease>,
    pub notify: Notify,
}

pub struct Templates {
    pub pools: Vec<PoolTemplate>,
    /// Why some files may hold more pools.
    pub unread: Option<Failure>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PoolTemplate {
    pub pool: String,
    pub cluster: String,
    pub namespace: String,
    pub release: Detected,
    #[serde(flatten)]
    pub within: Option<Arc<Within>>,
    pub template: Value,
    pub sources: BTreeMap<&'static str, Provider>,
    /// The Kafka's sections that do not reach the pool as they are.
    pub hidden: Vec<&'static str>,
    pub hidden_settings: Vec<String>,
    pub overridden_settings: Vec<String>,
    pub cluster_wide: Value,
    #[serde(flatten)]
    pub beside: BTreeMap<&'static str, Beside>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    #[serde(skip)]
    pub as_spec: Value,
}

#[derive(Debug, Serialize)]
pub struct Beside {
    pub source: Provider,
    pub value: Value,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub release: String,
    pub template: Value,
    pub changes: Vec<PartChange>,
    pub rolls_pods: bool,
    /// A merge patch of the pool that keeps today's result.
    pub patch: Value,
    #[serde(skip)]
    pub as_spec: Value,
}

impl TemplateQuery {
    pub fn in_files(&self, request: &Request, facts: &Facts) -> Result<Templates> {
        let side = Side::read(request)?;
        let input = side.input()?.require_strimzi()?;
        let mut pools = Vec::new();
        let mut first_failure = None;
        for environment in input.environments.iter().filter(|one| !one.manifests.strimzi.is_empty()) {
            let snapshot = Snapshot {
                resources: environment.manifests.to_set()?,
                facts: Facts {
                    pin: environment.pin.clone(),
                    release_flag: self.release.clone(),
                    ..facts.clone()
                },
            };
            let placer = Placer(vec![(&side, environment)]);
            match self.pools_in(snapshot, &|id| placer.within(id)) {
                Ok(found) => pools.extend(found),
                // A target need not be in every overlay.
                Err(failure) => first_failure = first_failure.or(Some(failure)),
            }
        }
        for (reason, names) in &input.skipped {
            self.remark(format!("skipped {}: {reason}", some_of(names, 3)));
        }
        for entry in &input.unread {
            self.remark(format!("not read: {} ({})", entry.path, entry.reason));
        }
        if pools.is_empty() {
            return Err(input.failure().or(first_failure).unwrap_or_else(no_pools));
        }
        Ok(Templates { pools, unread: input.failure() })
    }

    pub async fn in_cluster(mut self, session: &Session) -> Result<Templates> {
        let scope = [Some(session.namespace())];
        let request = FactRequest { schema_versions: session.preferred_versions(), ..FactRequest::default() };
        self.target = self.target.map(|target| target.in_namespace(session.namespace()));
        let reading = async {
            match &self.target {
                Some(target) => target.read(session).await,
                None => session.read(&scope, &[]).await,
            }
        };
        let snapshot = gather(session, self.release.as_ref(), reading, request).await?;
        let context = &session.api.connection.context;
        let pools = self.pools_in(snapshot, &|_| Some(Within::Context(context.clone())))?;
        if pools.is_empty() {
            return Err(no_pools());
        }
        Ok(Templates { pools, unread: None })
    }

    fn pools_in(
        &self,
        snapshot: Snapshot,
        within: &dyn Fn(&ResourceId) -> Option<Within>,
    ) -> Result<Vec<PoolTemplate>> {
        if let Some(reason) = snapshot.facts.why_unlisted(&[Kind::Kafka, Kind::NodePool]) {
            return Err(Failure::new(reason).hint("Check the namespace, or ask for that right."));
        }
        let chosen = self.target.as_ref().map(|target| target.find(&snapshot)).transpose()?;

        let Snapshot { resources, facts } = &snapshot;
        let mut pools = Vec::new();
        for id in &resources.clusters() {
            if chosen.is_some_and(|chosen| chosen.reconciled_with() != *id) {
                continue;
            }
            let release = detect(id, &[resources], facts);
            // A comparison starts from the oldest release of a range, so that it misses no change.
            let shown = if self.compare_to.is_some() { release.range.oldest } else { release.range.newest };
            let cluster = Cluster::new(id, resources, resources, facts, Behaviour::of(shown));
            if cluster.kafka.is_none() {
                self.remark(format!("{id} was not found, so its pools are shown with nothing to inherit"));
            }
            for group in &cluster.groups {
                let pool = &group.resource().id;
                let is_chosen = chosen.is_none_or(|chosen| chosen.id == *id || chosen.id == *pool);
                if !is_chosen || group.spec.component == Component::ZooKeeper {
                    continue;
                }
                if differs_within(&release, &cluster, group) {
                    self.remark(format!(
                        "the result for {} differs within Strimzi {}; shown for {shown}. Pass --strimzi-version",
                        group.spec.name, release.version
                    ));
                }
                let described = describe(&cluster, group, &release, self.compare_to.as_ref());
                pools.push(PoolTemplate { within: within(pool).map(Arc::new), ..described });
            }
        }
        Ok(pools)
    }

    fn remark(&self, text: String) {
        (self.notify)(Notice::Remark(text));
    }
}

fn no_pools() -> Failure {
    Failure::new("found no Kafka or node pool in use")
        .hint("Check the namespace (-n), or give the Kafka together with its pools.")
}

fn differs_within(release: &Detected, cluster: &Cluster, group: &Group) -> bool {
    let shown = template_of(cluster, group);
    let eras = Behaviour::across(release.range);
    eras.iter().any(|(_, other)| !shown.changes_to(&under(*other, cluster, group)).is_empty())
}

fn under<'a>(behaviour: Behaviour, cluster: &Cluster<'a>, group: &Group<'a>) -> Effective<'a> {
    template_of(&Cluster { behaviour, ..cluster.clone() }, group)
}

fn describe(
    cluster: &Cluster,
    group: &Group,
    release: &Detected,
    compare_to: Option<&NamedRelease>,
) -> PoolTemplate {
    let today = template_of(cluster, group);
    let compare = |other: &NamedRelease| {
        let later = under(Behaviour::of(other.release), cluster, group);
        let changes = today.changes_to(&later);
        Comparison {
            release: other.spelling.clone(),
            template: later.template(),
            rolls_pods: changes.iter().any(|change| change.rolls_pods),
            changes,
            patch: today.patch_to_keep(&later),
            as_spec: later.as_spec(),
        }
    };
    PoolTemplate {
        pool: group.spec.name.to_owned(),
        cluster: cluster.id.name.clone(),
        namespace: cluster.id.namespace.clone(),
        release: release.clone(),
        within: None,
        template: today.template(),
        sources: today.sections.iter().map(|part| (part.name, part.provider)).collect(),
        hidden: today
            .sections
            .iter()
            .filter(|part| !part.hidden.is_empty() || !part.overridden.is_empty())
            .map(|part| part.name)
            .collect(),
        hidden_settings: today.parts().flat_map(|part| part.hidden.clone()).collect(),
        overridden_settings: today.parts().flat_map(|part| part.overridden.clone()).collect(),
        cluster_wide: template::cluster_wide(cluster.kafka_field("spec.kafka")),
        beside: today
            .beside
            .iter()
            .map(|part| (part.name, Beside { source: part.provider, value: part.value.clone() }))
            .collect(),
        comparison: compare_to.map(compare),
        as_spec: today.as_spec(),
    }
}
