//! Waits on staged clusters, for pending work that the recordings do not hold.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::base::json::merged;
use crate::model::claim::Claim;
use crate::model::cluster_operator::Operators;
use crate::model::contents::Contents;
use crate::model::deployment::Deployment;
use crate::model::kind::{CLAIM, CONFIG_MAP, DEPLOYMENT, POD, SECRET};
use crate::model::outcome::Outcome;
use crate::model::pod::Pod;
use crate::model::snapshot::{Snapshot, Source};
use crate::model::{Kind, Resource, ResourceId};
use crate::observe::goal::Goal;
use crate::observe::waiter::Waiter;
use crate::operator::effects::Effects;

const NODES: [&str; 3] = ["c-nodes-0", "c-nodes-1", "c-nodes-2"];
const CERT_GENERATION: &str = "strimzi.io/cluster-ca-cert-generation";
const KEY_GENERATION: &str = "strimzi.io/cluster-ca-key-generation";
const ROLL: &str = "strimzi.io/manual-rolling-update";
const A_DAY: i64 = 86_400;

fn now() -> Timestamp {
    "2026-01-01T12:00:00Z".parse().unwrap()
}

fn ago(seconds: i64) -> String {
    (now() - SignedDuration::from_secs(seconds)).to_string()
}

/// A patch that says when these fields were last written.
fn written(fields: Value, seconds_ago: i64) -> Value {
    json!({"metadata": {"managedFields": [{"time": ago(seconds_ago), "fieldsV1": fields}]}})
}

fn annotated(annotations: Value) -> Value {
    json!({"metadata": {"annotations": annotations}})
}

fn made(seconds_ago: i64, is_ready: bool) -> Value {
    let status = if is_ready { "True" } else { "False" };
    json!({
        "metadata": {"uid": format!("made-{seconds_ago}"), "creationTimestamp": ago(seconds_ago)},
        "status": {"conditions": [{"type": "Ready", "status": status, "lastTransitionTime": ago(seconds_ago)}]},
    })
}

/// The objects of one namespace, by kind and name.
#[derive(Clone)]
struct Stage(BTreeMap<(&'static str, &'static str), Value>);

/// Three nodes that have been Ready for a day.
fn at_rest() -> Stage {
    let old_status = written(json!({"f:status": {}}), A_DAY);
    let kafka = json!({
        "spec": {"kafka": {}},
        "status": {"conditions": [{"type": "Ready", "status": "True"}], "operatorLastSuccessfulVersion": "1.2.0"},
    });
    let roles = ["controller", "broker"];
    let storage = json!({"type": "persistent-claim", "size": "1Gi"});
    let pool = json!({
        "spec": {"replicas": 3, "roles": roles, "storage": storage},
        "status": {"nodeIds": [0, 1, 2], "roles": roles},
    });
    let set = json!({
        "metadata": {"annotations": {"strimzi.io/storage": storage.to_string()}},
        "spec": {"pods": NODES.map(|name| json!({"metadata": {"name": name}}))},
        "status": {"pods": 3, "readyPods": 3, "currentPods": 3},
    });
    let mut stage = Stage(BTreeMap::new());
    for (kind, name, body) in
        [("Kafka", "c", kafka), ("KafkaNodePool", "nodes", pool), ("StrimziPodSet", "c-nodes", set)]
    {
        stage = stage.with(kind, name, merged(&body, &old_status));
    }
    stage
        .with_nodes(made(A_DAY, true))
        .with_nodes(annotated(json!({CERT_GENERATION: "0", KEY_GENERATION: "0"})))
}

impl Stage {
    fn with(mut self, kind: &'static str, name: &'static str, patch: Value) -> Self {
        let blank = json!({
            "apiVersion": "kafka.strimzi.io/v1",
            "kind": kind,
            "metadata": {"name": name, "namespace": "n", "generation": 1, "labels": {"strimzi.io/cluster": "c"}},
            "status": {"observedGeneration": 1},
        });
        let body = self.0.entry((kind, name)).or_insert(blank);
        *body = merged(body, &patch);
        self
    }

    fn with_nodes(self, patch: Value) -> Self {
        NODES.into_iter().fold(self, |stage, name| stage.with("Pod", name, patch.clone()))
    }

    fn snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot::default();
        let facts = &mut snapshot.facts;
        facts.source = Source::Cluster;
        facts.now = now();
        let mut pods = BTreeMap::new();
        let mut deployments = BTreeMap::new();
        let mut claims = BTreeMap::new();
        for object in self.0.values().cloned().map(Resource::new) {
            match object.id.kind {
                POD if object.id.name == "operator" => {
                    facts.operators = Some(Operators::of(&[&object], &[], true))
                }
                POD => pods.extend([(object.id.name.clone(), Pod::of(&object))]),
                DEPLOYMENT => deployments.extend([(object.id.name.clone(), Deployment::of(&object))]),
                CLAIM => claims.extend([(object.id.name.clone(), Claim::of(&object))]),
                SECRET | CONFIG_MAP => {
                    facts.contents.extend([(object.id.clone(), Ok(Some(Contents::of(&object))))])
                }
                Kind::PodSet => facts.add_workload(&object),
                _ => snapshot.resources.insert(object),
            }
        }
        facts.pods.insert("n".to_owned(), Ok(pods));
        facts.deployments.insert("n".to_owned(), Ok(deployments));
        facts.claims.insert("n".to_owned(), Ok(claims));
        snapshot
    }
}

/// A wait that sees each snapshot for half a minute: how it has ended, if it has, and its last words.
fn wait_through(kind: Kind, name: &str, snapshots: &[Snapshot]) -> (Option<Outcome>, String) {
    let target = snapshots[0].resources.get(&ResourceId::new(kind, "n", name)).unwrap();
    let mut waiter = Waiter::new(Goal::of_state(target, &snapshots[0]));
    let mut message = String::new();
    for (step, snapshot) in snapshots.iter().flat_map(|snapshot| [snapshot; 2]).enumerate() {
        message = waiter.step(snapshot, Duration::from_secs(30 * step as u64)).to_owned();
        if waiter.is_over {
            return (waiter.ending(None).outcome, message);
        }
    }
    (None, message)
}

#[track_caller]
fn expect(stages: &[&Stage], outcome: Option<Outcome>, words: &str) {
    let snapshots: Vec<_> = stages.iter().map(|stage| stage.snapshot()).collect();
    let (actual, message) = wait_through(Kind::Kafka, "c", &snapshots);
    assert!(actual == outcome && message.contains(words), "{actual:?}: {message}");
}

#[track_caller]
fn is_open(stage: &Stage, words: &str) {
    expect(&[stage], None, words);
}

#[track_caller]
fn is_done(stage: &Stage) {
    expect(&[stage], Some(Outcome::Done), "Kafka/c is Ready");
}

#[test]
fn someone_elses_renewal_counts_from_the_request_on() {
    is_done(&at_rest());
    let secret = "c-cluster-ca-cert";
    let asked = at_rest().with("Secret", secret, annotated(json!({"strimzi.io/force-renew": "true"})));
    is_open(&asked, "a renewal of the cluster CA");
    is_done(&asked.with(
        "Kafka",
        "c",
        json!({"spec": {"clusterCa": {"generateCertificateAuthority": false}}}),
    ));
    let new_key =
        at_rest().with("Secret", "c-clients-ca", annotated(json!({"strimzi.io/force-replace": "true"})));
    is_open(&new_key, "a new key for the clients CA");

    let renewed = annotated(json!({CERT_GENERATION: "1"}));
    let taken_up = at_rest().with("Secret", secret, annotated(json!({"strimzi.io/ca-cert-generation": "1"})));
    is_open(&taken_up, "0 of 3 pods have the new certificate");
    is_open(&at_rest().with("Pod", NODES[0], renewed.clone()), "1 of 3 pods have the new certificate");
    is_done(&taken_up.with_nodes(renewed));
}

#[test]
fn a_new_cluster_key_takes_three_rolls() {
    let secret = "c-cluster-ca-cert";
    let after_first = at_rest().with_nodes(annotated(json!({KEY_GENERATION: "1"})));
    is_open(&after_first, "0 of 3 pods have the new certificate");
    let after_second = after_first.with_nodes(annotated(json!({CERT_GENERATION: "1"})));
    let old_one = json!({"data": {"ca.crt": "", "ca-2026-01-01T11-50-00Z.crt": ""}});
    is_open(&after_second.clone().with("Secret", secret, old_one), "old cluster CA is still trusted");
    let dropped = after_second.with("Secret", secret, written(json!({"f:data": {}}), 60));
    is_open(&dropped.clone().with("Pod", NODES[0], made(50, true)), "1 of 3 pods have stopped trusting");
    is_done(&dropped.with_nodes(made(10, true)));
}

#[test]
fn the_deployments_beside_a_kafka_must_be_up() {
    for (section, name) in [
        ("entityOperator", "c-entity-operator-a"),
        ("cruiseControl", "c-cruise-control-a"),
        ("kafkaExporter", "c-kafka-exporter-a"),
    ] {
        let wanted = at_rest().with("Kafka", "c", json!({"spec": {section: {"topicOperator": {}}}}));
        let down = wanted.clone().with("Pod", name, made(5, false));
        is_open(&down, &format!("{name} is not ready"));
        expect(&[&down, &wanted], None, "waiting for a new pod");
        is_open(&wanted.clone().with("Deployment", name.trim_end_matches("-a"), json!({})), "lacks a pod");
        is_done(&wanted.with("Pod", name, made(5, true)));
    }
}

#[test]
fn a_late_wait_sees_that_cruise_control_is_still_to_be_replaced() {
    let pod = "c-cruise-control-a";
    let running = at_rest().with("Kafka", "c", json!({"spec": {"cruiseControl": {}}})).with(
        "Pod",
        pod,
        made(A_DAY, true),
    );
    let told = |brokers: &[&str], size: &str| {
        let entry = |id: &&str| json!({"brokerId": id, "capacity": {"DISK": {"/data": size}}});
        let capacity = json!({"brokerCapacities": Vec::from_iter(brokers.iter().map(entry))});
        running.clone().with(
            "ConfigMap",
            "c-cruise-control-config",
            json!({"data": {"capacity.json": capacity.to_string()}}),
        )
    };
    let current = told(&["0", "1", "2"], "1024.0");
    is_done(&current);
    let just_settled = merged(
        &written(json!({"f:status": {}}), 5),
        &json!({"metadata": {"generation": 2}, "status": {"observedGeneration": 2}}),
    );
    is_done(&current.clone().with("StrimziPodSet", "c-nodes", just_settled.clone()));
    for outdated in [
        told(&["0", "1"], "1024.0"),
        told(&["0", "1", "2", "3"], "1024.0"),
        told(&["0", "1", "2"], "512.0"),
        current.with("Pod", pod, annotated(json!({"strimzi.io/capacity-configuration-hash": "00000000"}))),
        running.clone().with("StrimziPodSet", "c-nodes", just_settled),
    ] {
        is_open(&outdated, "waiting for a new pod of Cruise Control");
    }
}

#[test]
fn a_new_operator_must_have_finished_with_the_kafka() {
    let run_by = |release: &str| {
        let container = json!({"image": format!("quay.io/strimzi/operator:{release}")});
        at_rest().with("Pod", "operator", json!({"spec": {"containers": [container]}}))
    };
    is_done(&run_by("1.2.0"));
    is_open(&run_by("1.2.1"), "Strimzi 1.2.1 has not yet finished");
}

#[test]
fn the_last_passes_error_does_not_end_a_wait_while_the_next_one_rolls_pods() {
    let failure =
        json!({"status": {"conditions": [{"type": "NotReady", "status": "True", "message": "old"}]}});
    let failed =
        at_rest().with("Kafka", "c", failure).with("Kafka", "c", written(json!({"f:status": {}}), 60));
    expect(&[&failed], Some(Outcome::NotReady), "old");
    let rolling = failed.clone().with("Pod", NODES[0], made(20, false)).with(
        "StrimziPodSet",
        "c-nodes",
        json!({"status": {"readyPods": 2, "currentPods": 1}}),
    );
    let rolled = failed.with_nodes(made(10, true));
    let ready = rolled.clone().with(
        "Kafka",
        "c",
        json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}}),
    );
    expect(&[&rolling, &rolling, &rolled, &ready], Some(Outcome::Done), "is Ready");
}

fn asked_to_restart(seconds_ago: i64) -> Stage {
    let fields = json!({"f:metadata": {"f:annotations": {format!("f:{ROLL}"): {}}}, "f:status": {}});
    let request = merged(&annotated(json!({ROLL: "true"})), &written(fields, seconds_ago));
    at_rest().with("StrimziPodSet", "c-nodes", request)
}

#[test]
fn a_restart_that_someone_else_asked_for_is_followed_pod_by_pod() {
    let joined = asked_to_restart(100).with("Pod", NODES[0], made(50, true));
    let dropped = at_rest().with("Pod", NODES[0], made(50, true));
    expect(&[&joined, &dropped], Some(Outcome::NotReady), "did not restart c-nodes-1, c-nodes-2");
    let finished =
        dropped.clone().with("Pod", NODES[1], made(20, true)).with("Pod", NODES[2], made(10, true));
    expect(&[&joined, &finished], Some(Outcome::Done), "is Ready");

    let (outcome, _) = wait_through(Kind::NodePool, "nodes", &[joined.snapshot(), dropped.snapshot()]);
    assert_eq!(outcome, Some(Outcome::NotReady));
}

#[test]
fn the_order_decides_for_a_pod_that_is_as_old_as_the_request() {
    let joined = asked_to_restart(100).with_nodes(made(100, true));
    let rest_restarted = at_rest().with_nodes(made(20, true)).with("Pod", NODES[0], made(100, true));
    expect(&[&joined, &rest_restarted], Some(Outcome::Done), "is Ready");
    let last_left_out = at_rest().with_nodes(made(20, true)).with("Pod", NODES[2], made(100, true));
    expect(&[&joined, &last_left_out], Some(Outcome::NotReady), "did not restart c-nodes-2");
    let only_the_last = at_rest().with_nodes(made(100, true)).with("Pod", NODES[2], made(20, true));
    expect(&[&joined, &only_the_last], Some(Outcome::NotReady), "did not restart c-nodes-0, c-nodes-1");

    let older = asked_to_restart(99).with_nodes(made(100, true));
    expect(&[&older, &rest_restarted], Some(Outcome::NotReady), "did not restart c-nodes-0");
}

#[test]
fn a_roll_that_stands_still_is_named_as_held() {
    is_open(&asked_to_restart(30), "a restart can take two minutes to begin");
    is_open(&asked_to_restart(200), "the next restart is held");
    let outdated = at_rest().with("StrimziPodSet", "c-nodes", json!({"status": {"currentPods": 1}}));
    is_open(&outdated, "the next restart is held");
    let just_now = outdated.with("StrimziPodSet", "c-nodes", written(json!({"f:status": {}}), 2));
    assert_eq!(
        wait_through(Kind::Kafka, "c", &[just_now.snapshot()]),
        (None, "pods ready 3 of 3".to_owned())
    );
}

#[test]
fn a_connector_is_done_only_in_its_wanted_state_and_with_a_worker() {
    let connector = |wanted: &str, reported: &str| {
        let states = json!({"connector": {"state": reported}, "tasks": [{"id": 0, "state": reported}]});
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}], "connectorStatus": states});
        at_rest().with("KafkaConnector", "sink", json!({"spec": {"state": wanted}, "status": status}))
    };
    let no_worker = json!({"spec": {"pods": [{"metadata": {"name": "c-connect-0"}}]}, "status": {"pods": 1}});
    for (stage, expected) in [
        (connector("running", "RUNNING"), Some(Outcome::Done)),
        (connector("paused", "PAUSED"), Some(Outcome::Done)),
        (connector("running", "PAUSED"), None),
        (connector("stopped", "RUNNING"), None),
        (connector("running", "FAILED"), Some(Outcome::NotReady)),
        (connector("running", "RUNNING").with("StrimziPodSet", "c-connect", no_worker), None),
    ] {
        let (outcome, message) = wait_through(Kind::Connector, "sink", &[stage.snapshot()]);
        assert_eq!(outcome, expected, "{message}");
    }
}

#[test]
fn no_restart_is_certain_when_a_failed_edit_is_taken_back() {
    let failure = json!({"status": {"conditions": [{"type": "NotReady", "status": "True"}]}});
    let limit = |memory: &str| json!({"spec": {"resources": {"limits": {"memory": memory}}}});
    let version = |version: &str| json!({"spec": {"kafka": {"version": version}}});
    for (kind, name, bad, good) in [
        ("Kafka", "c", version("4.2.1"), version("4.3.1")),
        ("KafkaNodePool", "nodes", limit("1Gi"), limit("2Gi")),
        ("KafkaConnect", "w", limit("1Gi"), limit("2Gi")),
    ] {
        let edited = at_rest().with(kind, name, bad);
        let failed = edited.clone().with(
            if name == "w" { kind } else { "Kafka" },
            if name == "w" { name } else { "c" },
            failure.clone(),
        );
        for (before, is_certain) in [(edited, true), (failed, false)] {
            let after = before.clone().with(kind, name, good.clone()).snapshot().resources;
            let effects = Effects::of(
                &before.snapshot(),
                &after,
                &[ResourceId::new(Kind::named(kind), "n", name)].into(),
            );
            assert_eq!(effects.rolls[0].restarts[0].certain, is_certain, "{kind}");
        }
    }
}

#[test]
fn what_cannot_be_read_is_never_proven() {
    let refusal = || "you may not".to_owned();
    let mut without = [(); 4].map(|()| at_rest().snapshot());
    without[0].facts.pods.insert("n".to_owned(), Err(refusal()));
    without[1].facts.claims.insert("n".to_owned(), Err(refusal()));
    without[2].facts.unlisted.insert(Kind::NodePool, refusal());
    without[3].facts.unlisted.insert(Kind::PodSet, refusal());
    without[3].facts.workloads.clear();
    for snapshot in without {
        let (outcome, message) = wait_through(Kind::Kafka, "c", &[snapshot]);
        assert!(outcome == Some(Outcome::Unproven) && message.contains("you may not"), "{message}");
    }
}
