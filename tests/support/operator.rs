//! The writes that the operator would make. It shares no code with the product.

use serde_json::{Value, json};

use super::Sandbox;
use super::fixtures::{KAFKA, condition};

impl Sandbox {
    fn observed(&self, target: &str) -> Value {
        self.get(target)["metadata"]["generation"].clone()
    }

    pub fn write_pool_status(&self, pool: &str, ids: &[u64], conditions: &[Value]) {
        let target = format!("kafkanodepools/{pool}");
        let roles = self.get(&target)["spec"]["roles"].clone();
        let status = json!({"observedGeneration": self.observed(&target), "nodeIds": ids, "replicas": ids.len(), "roles": roles, "conditions": conditions});
        self.set_status(&target, status);
    }

    pub fn write_pod_set(&self, group: &str, ids: &[u64], storage: &Value, ready: usize) {
        let name = format!("my-cluster-{group}");
        let target = format!("strimzipodsets/{name}");
        let pods: Vec<_> =
            ids.iter().map(|id| json!({"metadata": {"name": format!("{name}-{id}")}})).collect();
        let pod_set = json!({
            "kind": "StrimziPodSet",
            "metadata": {"name": name, "labels": {"strimzi.io/cluster": "my-cluster"}, "annotations": {"strimzi.io/storage": storage.to_string()}},
            "spec": {"selector": {}, "pods": pods},
        });
        if self.exists(&target) {
            self.edit(&target, pod_set)
        } else {
            self.create([pod_set])
        }
        let status = json!({"observedGeneration": self.observed(&target), "pods": ids.len(), "currentPods": ids.len(), "readyPods": ready});
        self.set_status(&target, status);
    }

    /// Replaces every condition, ours included, as the operator does.
    pub fn write_kafka_status(&self, conditions: &[Value]) {
        let status = json!({"observedGeneration": self.observed(KAFKA), "operatorLastSuccessfulVersion": self.release.number(), "conditions": conditions});
        self.set_status(KAFKA, status);
    }

    pub fn write_ready(&self) {
        self.write_kafka_status(&[condition("Ready", "", "")]);
    }

    /// A whole successful pass that accepts the spec. Pools fill the lowest free IDs.
    pub fn reconcile(&self) {
        let kafka = self.get(KAFKA);
        let uses_pools = kafka["metadata"]["annotations"]["strimzi.io/node-pools"] == "enabled";
        let pools = if uses_pools {
            self.get("kafkanodepools")["items"].as_array().unwrap().clone()
        } else {
            Vec::new()
        };
        let ids_of = |pool: &Value| {
            serde_json::from_value::<Vec<u64>>(pool["status"]["nodeIds"].clone()).unwrap_or_default()
        };
        let mut used: Vec<u64> = pools.iter().flat_map(ids_of).collect();
        for pool in &pools {
            let (name, replicas) = (
                pool["metadata"]["name"].as_str().unwrap(),
                pool["spec"]["replicas"].as_u64().unwrap() as usize,
            );
            let ids: Vec<u64> = ids_of(pool)
                .into_iter()
                .chain((0..).filter(|id| !used.contains(id)))
                .take(replicas)
                .collect();
            used.extend(&ids);
            self.write_pool_status(name, &ids, &[]);
            self.write_pod_set(name, &ids, &pool["spec"]["storage"], replicas);
        }
        for group in ["kafka", "zookeeper"].into_iter().filter(|group| !uses_pools || *group == "zookeeper") {
            if let Some(replicas) = kafka["spec"][group]["replicas"].as_u64() {
                self.write_pod_set(
                    group,
                    &Vec::from_iter(0..replicas),
                    &kafka["spec"][group]["storage"],
                    replicas as usize,
                );
            }
        }
        self.write_ready();
    }
}
