//! Each cluster's overview, with the findings that say why.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;

use super::check::{CheckedCluster, Selection, check_cluster};
use super::kafka::add_kafka_states;
use crate::base::failure::{Failure, Result};
use crate::checks::live::partitions::check_topic;
use crate::checks::rules::keys::secret_of;
use crate::checks::{Finding, Severity, command_on};
use crate::cluster::Session;
use crate::cluster::facts::FactRequest;
use crate::model::snapshot::Snapshot;
use crate::model::stored::Stored;
use crate::model::{Kind, Resource, ResourceId};
use crate::observe::access::{TopicAccess, UserAccess, kafka_of, users_of};
use crate::observe::health::{Health, unread};
use crate::observe::overview::Overview;
use crate::ops::report::Report;

#[derive(Debug, Serialize)]
pub struct ClusterStatus {
    #[serde(flatten)]
    pub overview: Overview,
    /// Our own judgement, which can be worse than the operator's `state`.
    pub health: Health,
    /// What the health rests on, and could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<UserAccess>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<TopicAccess>,
    pub context: String,
    pub errors: usize,
    pub warnings: usize,
    pub findings: Vec<Finding>,
    /// The command that lists all of its findings.
    #[serde(skip)]
    pub more: String,
}

pub struct Status {
    pub clusters: Vec<ClusterStatus>,
    pub report: Report,
}

impl ClusterStatus {
    fn of(
        resource: &Resource,
        findings: Vec<Finding>,
        snapshot: &Snapshot,
        session: &Session,
        selection: &Selection,
    ) -> Self {
        let count = |severity| {
            findings.iter().filter(|finding| finding.severity == severity && !finding.allowed).count()
        };
        let overview = Overview::of(resource, snapshot);
        let is_troubled = findings.iter().any(Finding::degrades_health);
        let unread = unread(resource, snapshot);
        let secret = secret_of(resource, &snapshot.resources);
        let kafka_flag = if selection.checking.asks_kafka { " --kafka" } else { "" };
        // `warnings` reports a topic's partitions under its Kafka.
        let kafka = resource.kafka_id().filter(|kafka| snapshot.resources.has(kafka));
        let listed = match &kafka {
            Some(kafka) if resource.id.kind == Kind::Topic && selection.checking.asks_kafka => kafka,
            _ => &resource.id,
        };
        Self {
            health: Health::of(overview.state, is_troubled, &unread),
            unread,
            user: (resource.id.kind == Kind::User)
                .then(|| UserAccess::of(resource, &secret.name, snapshot, &selection.checking.flags)),
            topic: (resource.id.kind == Kind::Topic).then(|| TopicAccess::of(resource, snapshot)),
            overview,
            context: session.api.connection.context.clone(),
            errors: count(Severity::Error),
            warnings: count(Severity::Warning),
            more: command_on("warnings", listed) + kafka_flag + &selection.checking.flags,
            findings,
        }
    }
}

/// The resource on whose screen a finding belongs.
fn screen_of(finding: &Finding, snapshot: &Snapshot, selected: &HashSet<ResourceId>) -> ResourceId {
    let owner = snapshot.resources.stored(&finding.resource).and_then(Stored::owner);
    match (owner, &finding.cluster) {
        (Some(owner), _) if selected.contains(&owner) => owner,
        (_, Some(kafka)) if finding.resource.kind == Kind::PodSet => {
            finding.resource.sibling(Kind::Kafka, kafka)
        }
        _ => finding.resource.clone(),
    }
}

pub async fn read_status(session: &Session, selection: &Selection<'_>) -> Result<Status> {
    let CheckedCluster { mut snapshot, mut report, root, mut selected } =
        check_cluster(session, selection).await?;
    if selection.target.is_none()
        && let Some(reason) = snapshot.facts.unlisted.get(&Kind::Kafka)
    {
        return Err(Failure::new(reason).hint("Choose a namespace with -n, or ask for that right."));
    }
    let member = root.as_ref().filter(|id| id.kind.is_numerous()).and_then(|id| snapshot.resources.get(id));
    if let Some(member) = member.cloned() {
        if kafka_of(&member, &snapshot.resources).is_none() {
            // Its Kafka may watch this namespace from another. Without that right, it stays unknown.
            let everywhere = session.list_if_allowed(Kind::Kafka, None, None).await?;
            let elsewhere =
                everywhere.into_iter().flatten().filter(|kafka| kafka.id().namespace != member.id.namespace);
            snapshot.resources.extend(elsewhere);
        }
        if member.id.kind == Kind::Topic
            && let Some(kafka) = member.kafka_id()
        {
            let request = FactRequest {
                members: users_of(&member, &snapshot.resources)
                    .into_iter()
                    .map(|id| (id, Kind::User))
                    .collect(),
                ..FactRequest::default()
            };
            session.read_facts(&request).await?.add_to(&mut snapshot);
            if selection.checking.asks_kafka {
                add_kafka_states(session, &mut snapshot, &BTreeSet::from([kafka])).await;
            }
            let mut found = check_topic(&member, &snapshot.facts);
            selection.checking.allowed.mark_annotated(&mut found, &[&snapshot.resources]);
            report.judgement.absorb(selection.checking.conclude(found));
        }
        selected.insert(member.id);
    }

    let mut by_screen: HashMap<ResourceId, Vec<Finding>> = HashMap::new();
    for finding in &report.judgement.findings {
        by_screen.entry(screen_of(finding, &snapshot, &selected)).or_default().push(finding.clone());
    }
    let mut clusters = Vec::new();
    for id in BTreeSet::from_iter(&selected) {
        let findings = by_screen.remove(id).unwrap_or_default();
        // Connect and the like get a screen when they are asked for, or have an error.
        let gets_a_screen = match &root {
            _ if id.kind == Kind::Kafka => true,
            Some(root) => root == id,
            None => {
                matches!(id.kind, Kind::Connect | Kind::MirrorMaker2 | Kind::Connector | Kind::Bridge)
                    && findings.iter().any(Finding::blocks)
            }
        };
        if gets_a_screen && let Some(resource) = snapshot.resources.get(id) {
            clusters.push(ClusterStatus::of(resource, findings, &snapshot, session, selection));
        }
    }
    Ok(Status { clusters, report })
}
