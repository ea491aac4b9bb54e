//! Each cluster's overview, with the findings that say why.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::check::{CheckedCluster, Selection, check_cluster};
use crate::base::failure::{Failure, Result};
use crate::checks::{Finding, Severity, command_on};
use crate::cluster::Session;
use crate::model::stored::Stored;
use crate::model::{Kind, ResourceId};
use crate::observe::overview::Overview;
use crate::ops::report::Report;

#[derive(Debug, Serialize)]
pub struct ClusterStatus {
    #[serde(flatten)]
    pub overview: Overview,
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

pub async fn read_status(session: &Session, selection: &Selection<'_>) -> Result<Status> {
    let CheckedCluster { snapshot, report, selected } = check_cluster(session, selection).await?;
    if selection.target.is_none()
        && let Some(reason) = snapshot.facts.unlisted.get(&Kind::Kafka)
    {
        return Err(Failure::new(reason).hint("Choose a namespace with -n, or ask for that right."));
    }
    let mut by_cluster: HashMap<ResourceId, Vec<Finding>> = HashMap::new();
    for finding in &report.judgement.findings {
        let owner = snapshot
            .resources
            .stored(&finding.resource)
            .and_then(Stored::owner)
            .filter(|owner| selected.contains(owner));
        let owner = owner.or(finding
            .cluster
            .as_ref()
            .filter(|_| finding.resource.kind == Kind::PodSet)
            .map(|name| finding.resource.sibling(Kind::Kafka, name)));
        by_cluster.entry(owner.unwrap_or(finding.resource.clone())).or_default().push(finding.clone());
    }
    let mut clusters = Vec::new();
    for id in BTreeSet::from_iter(&selected) {
        let findings = by_cluster.remove(id).unwrap_or_default();
        let count = |severity| {
            findings.iter().filter(|finding| finding.severity == severity && !finding.allowed).count()
        };
        let (errors, warnings) = (count(Severity::Error), count(Severity::Warning));
        // Connect and the like get a screen when they are asked for, or have an error.
        let is_asked_for =
            selection.target.as_ref().is_some_and(|target| target.names(id)) && id.kind != Kind::NodePool;
        let is_in_trouble = errors > 0
            && selection.target.is_none()
            && matches!(id.kind, Kind::Connect | Kind::MirrorMaker2 | Kind::Connector | Kind::Bridge);
        if let Some(resource) = snapshot.resources.get(id).filter(|_| {
            id.kind == Kind::Kafka
                || (is_asked_for && selected.iter().all(|other| other.kind != Kind::Kafka))
                || is_in_trouble
        }) {
            let (context, more) = (
                session.api.connection.context.clone(),
                command_on("warnings", id) + &selection.checking.flags,
            );
            clusters.push(ClusterStatus {
                overview: Overview::of(resource, &snapshot),
                context,
                errors,
                warnings,
                findings,
                more,
            });
        }
    }
    Ok(Status { clusters, report })
}
