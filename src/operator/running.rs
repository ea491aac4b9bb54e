//! Which nodes run, and on which storage. The spec cannot say: after an edit it already holds
//! the new values.

use serde_json::Value;

use super::behaviour::Overrides;
use super::layout::{GroupSpec, Layout, Roles};
use super::storage::{overrides, validity};
use super::{Behaviour, id_assignment};
use crate::base::json::Json;
use crate::model::record::{self, Place, Record};
use crate::model::snapshot::{Facts, Source};
use crate::model::workload::Workload;
use crate::model::{Kind, NodeIds, Resource};

/// Where the running nodes were learned, best first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Evidence {
    PoolStatus,
    Workload,
    Record {
        place: Place,
        paused: bool,
    },
    Spec,
    FreshInstall,
    #[default]
    NeverReconciled,
}

#[derive(Debug, Clone, Default)]
pub struct Running {
    pub nodes: NodeIds,
    /// The nodes that the operator takes as current. None for a pool that has no status yet,
    /// even when pods run under its name.
    pub counted: NodeIds,
    pub roles: Roles,
    /// The last accepted storage. With none, any valid storage is accepted.
    pub storage: Option<Value>,
    pub evidence: Evidence,
    /// The workload that the accepted storage was read from.
    pub storage_source: Option<String>,
    /// The operator says that it is rejecting the spec, and we could not read what it accepted.
    pub storage_is_doubtful: bool,
}

impl Running {
    /// Pods that run under a group's name although no resource described them before.
    pub fn adopted(workload: &Workload, roles: Roles) -> Self {
        Self {
            nodes: workload.nodes.clone(),
            roles,
            storage: workload.storage.clone(),
            evidence: Evidence::Workload,
            storage_source: Some(workload.id.to_string()),
            ..Self::default()
        }
    }

    /// One sentence for the verdict.
    pub fn describe(&self) -> String {
        let nodes = if self.nodes.is_empty() { "no nodes".to_owned() } else { self.nodes.named("node") };
        let storage = match (&self.storage_source, &self.storage) {
            (Some(workload), _) => format!("accepted storage from {workload}"),
            (None, Some(_)) => "storage assumed to be accepted".to_owned(),
            (None, None) => "no storage accepted yet".to_owned(),
        };
        match &self.evidence {
            Evidence::PoolStatus => format!("{nodes} from its status.nodeIds; {storage}"),
            Evidence::Workload => format!("{nodes} and {storage}"),
            Evidence::Record { place, paused } => {
                let caveat =
                    if *paused { "" } else { "; the operator may already have started on that scale" };
                format!("{nodes} from the scaling record in {place}{caveat}; {storage}")
            }
            Evidence::Spec => {
                format!("{nodes} and their storage assumed from the spec, as no PodSet could be read")
            }
            Evidence::FreshInstall => format!("assumed to have {nodes}, as a fresh install would"),
            Evidence::NeverReconciled => {
                "never reconciled, so it has no nodes and accepts any valid storage".to_owned()
            }
        }
    }
}

/// What runs for each group of `layout`, in the same order.
pub fn observe(layout: &Layout, facts: &Facts, behaviour: Behaviour) -> Vec<Running> {
    let mut running: Vec<_> =
        layout.groups.iter().map(|group| observe_group(group, layout.kafka, facts, behaviour)).collect();
    // Assumed IDs depend on all the pools together.
    let pools = layout.groups.iter().zip(&running).filter(|(group, _)| group.is_pool());
    let requests: Vec<_> = pools.map(|(group, running)| group.request(running.counted.clone())).collect();
    for (running, ids) in running.iter_mut().zip(id_assignment::assign(&requests)) {
        if matches!(running.evidence, Evidence::FreshInstall | Evidence::Spec) {
            running.counted = ids.clone();
            running.nodes = ids;
        }
    }
    running
}

fn observe_group(
    group: &GroupSpec,
    kafka: Option<&Resource>,
    facts: &Facts,
    behaviour: Behaviour,
) -> Running {
    let resource = group.resource;
    let workload = facts.workload(&resource.id, &group.workload);
    let status_ids = if group.is_pool() { NodeIds::from_json(resource.at("status.nodeIds")) } else { None };
    let unobserved = record::unobserved(resource, group.component, kafka, &facts.records);
    let roles = Roles::from_json(resource.at("status.roles")).unwrap_or(group.roles);

    let (nodes, evidence) = match (status_ids, workload, unobserved.first()) {
        (Some(ids), ..) => (ids, Evidence::PoolStatus),
        (None, Some(workload), _) if group.is_pool() => return Running::adopted(workload, roles),
        (None, Some(workload), _) => (workload.nodes.clone(), Evidence::Workload),
        (None, None, Some(record))
            if !group.is_pool() || kafka.is_some_and(|kafka| has_had_nodes(kafka, facts)) =>
        {
            let paused = kafka.is_some_and(Resource::is_paused);
            (record.previous_nodes(), Evidence::Record { place: record.place, paused })
        }
        _ if facts.source == Source::Baseline && group.is_pool() => {
            (NodeIds::default(), Evidence::FreshInstall)
        }
        _ if facts.source == Source::Baseline => (NodeIds::first(group.replicas), Evidence::FreshInstall),
        _ if group.is_pool() && resource.observed_generation() > 0 => (NodeIds::default(), Evidence::Spec),
        _ if !group.is_pool() && has_had_nodes(resource, facts) => {
            (NodeIds::first(group.replicas), Evidence::Spec)
        }
        _ => return Running { roles, ..Running::default() },
    };
    let reports_rejection =
        |holder: &Resource| holder.conditions().any(|c| c.rejected_storage() == Some(group.name));
    Running {
        counted: nodes.clone(),
        nodes,
        roles,
        storage: workload
            .map_or_else(|| assumed_storage(group, &unobserved, behaviour), |found| found.storage.clone()),
        evidence,
        storage_source: workload.map(|found| found.id.to_string()),
        storage_is_doubtful: workload.is_none()
            && (reports_rejection(resource) || kafka.is_some_and(reports_rejection)),
    }
}

/// False for a Kafka that has failed ever since it was created, and visibly has no pods.
fn has_had_nodes(kafka: &Resource, facts: &Facts) -> bool {
    let ever_succeeded = ["status.clusterId", "status.operatorLastSuccessfulVersion"]
        .iter()
        .any(|path| !kafka.at(path).is_blank());
    let could_have_pods = facts.unlisted.contains_key(&Kind::PodSet) || kafka.failure().is_none();
    ever_succeeded || kafka.is_ready() || (kafka.observed_generation() > 0 && could_have_pods)
}

/// The spec as it was before the scales that the operator has not seen.
fn assumed_storage(group: &GroupSpec, unobserved: &[Record], behaviour: Behaviour) -> Option<Value> {
    let recorded = unobserved.first().and_then(|record| record.storage_before.clone());
    let mut storage = recorded.unwrap_or_else(|| {
        let mut storage = group.storage.clone();
        for record in unobserved.iter() {
            overrides::restore(&mut storage, &record.entry.removed_overrides);
        }
        storage
    });
    if behaviour.overrides == Overrides::Removed {
        overrides::keep_only(&mut storage, &NodeIds::default());
    }
    (storage.is_object() && validity::flaws(&storage, None).is_empty()).then_some(storage)
}
