//! The names by which the workers of a Connect cluster find each other in Kafka.

use std::borrow::Cow;

use serde_json::Value;

use crate::base::json::{Json, scalar_text};
use crate::catalog::forbidden::WORKER_IDENTITY;
use crate::model::{Kind, Resource};

/// The Kafka's address with each name that the workers use there.
pub fn worker_identity(workers: &Resource) -> Vec<(&str, String)> {
    let spec = &workers.body["spec"];
    let by_alias = spec["clusters"].items().iter().find(|cluster| cluster["alias"] == spec["connectCluster"]);
    let (section, stem) = match workers.id.kind {
        Kind::MirrorMaker2 => {
            (spec.get("target").or(by_alias).unwrap_or(&Value::Null), "mirrormaker2-cluster")
        }
        _ => (spec, "connect-cluster"),
    };
    let name = |(key, field, ending): (&str, &str, &str)| {
        let set = scalar_text(&section[field]).or(scalar_text(&section["config"][key]));
        (section["bootstrapServers"].text(), set.map_or(format!("{stem}{ending}"), Cow::into_owned))
    };
    WORKER_IDENTITY.map(name).into()
}
