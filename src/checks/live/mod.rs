//! Why a live cluster is as it is, from what lies around its resources. These never judge an edit.

pub mod awaited;
pub mod certificates;
pub mod conditions;
pub mod disks;
pub mod operator;
pub mod partitions;
pub mod pods;
pub mod reach;
mod troubles;
pub mod work;

use crate::catalog::references::{AUTHORITIES, authority_secret};
use crate::model::rebalance::progress_config_map;
use crate::model::{Kind, Resource, ResourceId};

/// The Secrets and ConfigMaps that a diagnosis reads, beyond those that the spec names.
pub fn objects_to_diagnose(resource: &Resource) -> Vec<ResourceId> {
    match resource.id.kind {
        Kind::Kafka => AUTHORITIES.map(|(_, ending)| authority_secret(&resource.id, ending)).into(),
        _ => Vec::from_iter(progress_config_map(resource)),
    }
}
