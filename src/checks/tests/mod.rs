//! A check's test is a few lines of YAML and the rules expected.

mod identity;
mod releases;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::allow::Allowances;
use super::{Code, Judgement, Severity, judge_edit};
use crate::base::json::merged;
use crate::base::words;
use crate::model::origin::Origin;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::snapshot::{Facts, Snapshot, Source};
use crate::model::{Resource, Resources};

/// Documents as they would come from a file. A line `Kind/name` starts each, and the rest is its spec,
/// but for the keys `labels`, `annotations` and `status`.
pub fn resources(text: &str, release: &str) -> Resources {
    let version = match release {
        _ if release.starts_with("1.") => "v1",
        "0.21" => "v1beta1",
        _ => "v1beta2",
    };
    let documents: BTreeMap<String, Value> = serde_saphyr::from_str(&textwrap::dedent(text)).unwrap();
    let resource = |(id, mut spec): (String, Value)| {
        let (kind, name) = id.split_once('/').unwrap();
        let mut take = |key| spec.as_object_mut().unwrap().remove(key).unwrap_or_default();
        let labels = take("labels");
        let annotations = take("annotations");
        let status = take("status");
        let metadata = json!({"name": name, "namespace": "n", "labels": labels, "annotations": annotations});
        let api_version = format!("kafka.strimzi.io/{version}");
        let body = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "status": status});
        let mut body = merged(&json!({"metadata": {"labels": {}}}), &body);
        if kind != "Kafka" && labels.is_null() {
            body["metadata"]["labels"][CLUSTER_LABEL] = json!("c");
        }
        body["spec"] = spec;
        from_file(body)
    };
    documents.into_iter().map(resource).collect()
}

pub fn from_file(body: Value) -> Resource {
    Resource { origin: Some(Arc::new(Origin::whole_file("test.yaml"))), ..Resource::new(body) }
}

/// A healthy cluster: controllers 3 to 5, and brokers 0 to 2.
pub const CLUSTER: &str = "
    Kafka/c:
      kafka:
        listeners: [{name: plain, port: 9092, type: internal, tls: false}]
        config: {default.replication.factor: 3, min.insync.replicas: 2}
      entityOperator: {topicOperator: {}, userOperator: {}}
      annotations: {strimzi.io/kraft: enabled, strimzi.io/node-pools: enabled}
    KafkaNodePool/brokers: {replicas: 3, roles: [broker], storage: {type: persistent-claim, size: 1Gi}}
    KafkaNodePool/quorum: {replicas: 3, roles: [controller], storage: {type: persistent-claim, size: 1Gi}}";

/// `state` with each document of `text` merged in, or added.
pub fn patched(state: &Resources, text: &str, release: &str) -> Resources {
    let mut result = state.clone();
    for patch in resources(if text.is_empty() { "{}" } else { text }, release).iter() {
        result.insert(from_file(
            state.get(&patch.id).map_or(patch.body.clone(), |old| merged(&old.body, &patch.body)),
        ));
    }
    result
}

/// The new errors and warnings, as `severity rule`, when `CLUSTER` changed by `old` is changed by `new`.
/// An empty release is detected.
pub fn judged(release: &str, old: &str, new: &str, allowed: &[&Code]) -> String {
    let entries = allowed.iter().map(|code| code.name.parse().unwrap()).collect();
    let allowed = &Allowances { entries, ..Allowances::default() };
    let before = patched(&resources(CLUSTER, release), old, release);
    let after = patched(&before, new, release);
    let facts = Facts { source: Source::Baseline, release_flag: release.parse().ok(), ..Facts::default() };
    let edited = after.iter().map(|resource| resource.id.clone()).collect();
    let found = judge_edit(&Snapshot { resources: before, facts }, &after, &edited, allowed);
    let findings = Judgement::new(found, allowed).findings;
    let counted = findings.iter().filter(|finding| finding.counts_at(Severity::Warning));
    let own = counted.filter(|finding| finding.code().name != "deprecated-field");
    words::list(own.map(|finding| format!("{} {}", finding.severity, finding.rule.name)))
}

/// Each row is the earlier change, the edit, and the findings expected.
#[track_caller]
pub fn assert_edits(release: &str, rows: &[(&str, &str, &str)]) {
    for (old, new, expected) in rows {
        assert_eq!(judged(release, old, new, &[]), *expected, "on {release}, from `{old}` to `{new}`");
    }
}
