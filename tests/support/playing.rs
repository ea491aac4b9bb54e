//! The operator's part in a longer job, played in the order that was recorded.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use super::Sandbox;
use super::fixtures::{KAFKA, condition};
use super::server::eventually;

pub const ACTION: &str = "strimzi.io/rebalance";
pub const ROLL: &str = "strimzi.io/manual-rolling-update";

impl Sandbox {
    pub fn items(&self, plural: &str) -> Vec<Value> {
        self.get(plural)["items"].as_array().unwrap().clone()
    }

    /// Waits for the one KafkaRebalance, and returns it as a target.
    pub fn the_rebalance(&self) -> String {
        eventually("a rebalance", || !self.items("kafkarebalances").is_empty());
        let [only] = &self.items("kafkarebalances")[..] else { panic!("more than one rebalance") };
        target_of(only)
    }

    pub fn await_annotation(&self, target: &str, name: &str) {
        eventually(name, || self.get(target)["metadata"]["annotations"][name].is_string());
    }

    pub fn remove_annotation(&self, target: &str, name: &str) {
        self.edit(target, json!({"metadata": {"annotations": {name: null}}}));
    }

    /// The operator writes the new state, and then takes away the request that led to it.
    pub fn write_rebalance(&self, target: &str, state: Value) {
        let proposal = json!({"numReplicaMovements": 24, "dataToMoveMB": 3072, "numLeaderMovements": 6});
        self.set_status(
            target,
            json!({"observedGeneration": 1, "conditions": [state], "optimizationResult": proposal}),
        );
        self.remove_annotation(target, ACTION);
    }

    /// Runs `job` beside an operator with which everything succeeds.
    pub fn beside_an_operator<T>(&self, job: impl FnOnce() -> T) -> T {
        struct Stop<'a>(&'a AtomicBool);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let is_over = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    // Long enough for a command to finish its writes between two passes.
                    std::thread::sleep(Duration::from_millis(700));
                    self.play_one_pass();
                }
            });
            let _stop = Stop(&is_over);
            job()
        })
    }

    fn play_one_pass(&self) {
        for rebalance in self.items("kafkarebalances") {
            let state = rebalance["status"]["conditions"][0]["type"].as_str();
            let next = match (state, rebalance["metadata"]["annotations"][ACTION].as_str()) {
                (None, _) => "ProposalReady",
                (Some("ProposalReady"), Some("approve")) => "Rebalancing",
                (Some("Rebalancing"), _) => "Ready",
                _ => continue,
            };
            self.write_rebalance(&target_of(&rebalance), condition(next, "", ""));
        }
        let kafka = self.get(KAFKA);
        if kafka["metadata"]["annotations"]["strimzi.io/pause-reconciliation"] == "true" {
            return self.write_kafka_status(&[condition("ReconciliationPaused", "", "")]);
        }
        for pod_set in
            self.items("strimzipodsets").iter().filter(|set| set["metadata"]["annotations"][ROLL].is_string())
        {
            self.remove_annotation(&target_of(pod_set), ROLL);
        }
        let is_unseen = |one: &Value| one["status"]["observedGeneration"] != one["metadata"]["generation"];
        let pools = self.items("kafkanodepools");
        let conditions = kafka["status"]["conditions"].as_array().unwrap();
        if pools.iter().chain([&kafka]).any(is_unseen) || conditions.iter().any(|one| one["type"] != "Ready")
        {
            self.reconcile();
            let size = &pools[0]["spec"]["storage"]["volumes"][0]["size"];
            for claim in self.items("persistentvolumeclaims") {
                self.set_status(&target_of(&claim), json!({"capacity": {"storage": size}}));
            }
        }
    }
}

fn target_of(item: &Value) -> String {
    // The items of a built-in list do not say their kind.
    let kind = item["kind"].as_str().unwrap_or("PersistentVolumeClaim");
    format!("{}s/{}", kind.to_lowercase(), item["metadata"]["name"].as_str().unwrap())
}
