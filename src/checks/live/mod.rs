//! Why a live cluster is as it is, from what lies around its resources. These never judge an edit.

pub mod conditions;
pub mod certificates;
pub mod disks;
pub mod pods;
pub mod work;

use crate::catalog::references::AUTHORITIES;
use super::context::Context;
use super::finding::Findings;
use crate::model::{Kind, Resource, ResourceId};
use crate::model::rebalance::progress_config_map;

pub fn check(context: &Context, resource: &Resource, out: &mut Findings) {
    if !context.is_live() || context.is_edit {
        return;
    }
    pods::check(context, resource, out);
    work::check(context, resource, out);
    if resource.id.kind == Kind::Kafka {
        certificates::check(context, resource, out);
        disks::check(context, resource, out);
    }
}

/// The Secrets and ConfigMaps that a diagnosis reads, beyond those that the spec names.
pub fn objects_to_diagnose(resource: &Resource) -> Vec<ResourceId> {
    match resource.id.kind {
        Kind::Kafka => AUTHORITIES.map(|(_, ending)| certificates::authority_secret(resource, ending)).into(),
        _ => Vec::from_iter(progress_config_map(resource)),
    }
}
