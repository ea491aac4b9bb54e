//! CRD files as the source of schemas.

use std::path::Path;

use super::request::Request;
use super::{as_kubectl, input};
use crate::base::failure::{Failure, Result};
use crate::base::json::Json;
use crate::model::Resource;
use crate::model::kind::{CORE_GROUP, KAFKA_GROUP};
use crate::model::schema::Schemas;
use crate::model::snapshot::{self, Facts};

/// Reads the CRDs under `path` into `facts`.
pub fn read_crds(path: &Path, facts: &mut Facts) -> Result<()> {
    let request = Request { files: vec![path.to_owned()], is_recursive: true, ..Request::default() };
    let manifests = as_kubectl::read(&request)?.environments.remove(0).manifests;
    let is_ours = |crd: &&Resource| [KAFKA_GROUP, CORE_GROUP].contains(&crd.at("spec.group").text());
    let crds: Vec<_> = manifests
        .others
        .iter()
        .filter(|crd| crd.id.kind.name() == "CustomResourceDefinition")
        .filter(is_ours)
        .collect();
    if crds.is_empty() {
        return Err(Failure::new(format!("no Strimzi CRD in {}", input::name(path)))
            .hint("Point --crds at a release's CRD files, or at the output of: kubectl get crd -o yaml"));
    }
    let mut schemas = Schemas::default();
    facts.served = Default::default();
    for crd in crds.iter() {
        schemas.add_crd(&crd.body, &mut facts.served);
    }
    facts.schemas = Some(Ok(schemas));
    if crds.iter().any(|crd| !crd.at("status.storedVersions").is_blank()) {
        facts.stored_versions =
            Some(Ok(crds.iter().map(|crd| snapshot::stored_versions(&crd.body)).collect()));
    }
    Ok(())
}
