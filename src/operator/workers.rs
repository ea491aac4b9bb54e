//! The names by which the workers of a Connect cluster find each other in Kafka.

use std::borrow::Cow;

use serde_json::Value;

use crate::base::json::{Json, scalar_text};
use crate::base::path::FieldPath;
use crate::catalog::forbidden::WORKER_IDENTITY;
use crate::model::{Kind, Resource};

/// The section that describes the Kafka in which the workers keep their state.
pub fn home_section(workers: &Resource) -> (FieldPath, &Value) {
    let path = FieldPath::dotted("spec");
    let spec = &workers.body["spec"];
    if workers.id.kind != Kind::MirrorMaker2 {
        return (path, spec);
    }
    if let Some(target) = spec.get("target") {
        return (path.key("target"), target);
    }
    let mut clusters = workers.body.select("spec.clusters[]").into_iter();
    clusters.find(|(_, cluster)| cluster["alias"] == spec["connectCluster"]).unwrap_or((path, &Value::Null))
}

/// The Kafka's address with each name that the workers use there.
pub fn worker_identity(workers: &Resource) -> Vec<(&str, String)> {
    let address = home_section(workers).1["bootstrapServers"].text();
    WORKER_IDENTITY.map(|row| (address, name_in_force(workers, row))).into()
}

/// The topic that a setting such as `config.storage.topic` names.
pub fn storage_topic(workers: &Resource, key: &str) -> String {
    let row = WORKER_IDENTITY.into_iter().find(|(own, ..)| *own == key);
    row.map(|row| name_in_force(workers, row)).unwrap_or_default()
}

fn name_in_force(workers: &Resource, (key, field, ending): (&str, &str, &str)) -> String {
    let (_, section) = home_section(workers);
    let stem = if workers.id.kind == Kind::MirrorMaker2 { "mirrormaker2-cluster" } else { "connect-cluster" };
    let set = scalar_text(&section[field]).or(scalar_text(&section["config"][key]));
    set.map_or(format!("{stem}{ending}"), Cow::into_owned)
}
