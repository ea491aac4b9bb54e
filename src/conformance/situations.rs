//! The rules that need more than Strimzi's resources: pods, claims, Secrets, the operator or Kafka's answers.

use std::sync::Arc;

use serde_json::{Value, json};

use super::unrecorded::{RUNNING, all_findings};
use crate::base::json::merged;
use crate::checks::Finding;
use crate::checks::live::partitions::check_topic;
use crate::checks::tests::{CLUSTER, from_file, patched, resources};
use crate::model::claim::Claim;
use crate::model::class::Class;
use crate::model::cluster_operator::Operators;
use crate::model::contents::Contents;
use crate::model::partitions::{Disk, KafkaState, Partition, Quorum};
use crate::model::pod::Pod;
use crate::model::snapshot::{Facts, Snapshot, Source};
use crate::model::{Kind, NodeId, NodeIds, Resource, ResourceId};
use crate::observe::health::{Health, unread};

const RELEASE: &str = "1.2";
const GIBIBYTE: u64 = 1 << 30;
const SCALE_DOWN: &str = "KafkaNodePool/brokers: {replicas: 2}";

/// A running cluster, and an edit of it.
#[derive(Clone)]
struct Situation {
    before: Snapshot,
    edit: &'static str,
}

fn running() -> Situation {
    let facts = Facts { source: Source::Cluster, release_flag: RELEASE.parse().ok(), ..Facts::default() };
    Situation { before: Snapshot { resources: resources(CLUSTER, RELEASE), facts }, edit: "" }.with(RUNNING)
}

fn object(kind: &str, name: &str, rest: Value) -> Resource {
    Resource::new(merged(&json!({"kind": kind, "metadata": {"name": name, "namespace": "n"}}), &rest))
}

/// The topic's first partition, with every replica in sync.
fn partition(topic: &str, replicas: &[u32]) -> Partition {
    let replicas: Vec<_> = replicas.iter().copied().map(NodeId).collect();
    Partition {
        topic: topic.into(),
        index: 0,
        leader: replicas.first().copied(),
        in_sync: replicas.clone(),
        replicas,
        minimum: Some(1),
        bytes: None,
    }
}

fn holding(partitions: impl Into<Vec<Partition>>) -> KafkaState {
    KafkaState { partitions: partitions.into(), ..KafkaState::of(NodeIds::first(3)) }
}

impl Situation {
    fn with(mut self, change: &str) -> Self {
        self.before.resources = patched(&self.before.resources, change, RELEASE);
        self
    }

    fn edited(self, edit: &'static str) -> Self {
        Self { edit, ..self }
    }

    fn with_kafka(mut self, state: KafkaState) -> Self {
        self.before.facts.kafka.insert(ResourceId::new(Kind::Kafka, "n", "c"), Ok(Arc::new(state)));
        self
    }

    /// Each broker has one disk of 100 GiB.
    fn with_disks(self, mount: &str, used: u64) -> Self {
        let mut state = KafkaState::of(NodeIds::first(3));
        for broker in 0..3 {
            let disk = Disk {
                path: format!("/var/lib/kafka/{mount}/kafka-log{broker}"),
                total_bytes: Some(100 * GIBIBYTE),
                usable_bytes: Some((100 - used) * GIBIBYTE),
                bytes: Some(used * GIBIBYTE),
                has_failed: false,
            };
            state.disks.insert(NodeId(broker), vec![disk]);
        }
        self.with_kafka(state)
    }

    fn with_secret(mut self, name: &str, rest: Value) -> Self {
        let secret = object("Secret", name, rest);
        self.before.facts.contents.insert(secret.id.clone(), Ok(Some(Contents::of(&secret))));
        self
    }

    fn with_claim(mut self, name: &str, rest: Value) -> Self {
        let usual = json!({"spec": {"resources": {"requests": {"storage": "1Gi"}}}});
        let claim = Claim::of(&Resource::new(merged(&usual, &rest)));
        self.before.facts.claims.insert("n".to_owned(), Ok([(name.to_owned(), claim)].into()));
        self
    }

    fn with_operator(mut self, watched: &str, ready: &str) -> Self {
        let container = json!({"env": [{"name": "STRIMZI_NAMESPACE", "value": watched}]});
        let status = json!({"conditions": [{"type": "Ready", "status": ready}]});
        let pod = object("Pod", "operator", json!({"spec": {"containers": [container]}, "status": status}));
        self.before.facts.operators = Some(Operators::of(&[&pod], &[], true));
        self
    }

    fn with_controllers(mut self, ready: u32, current: u32) -> Self {
        let pods = [3, 4, 5].map(|node| json!({"metadata": {"name": format!("c-quorum-{node}")}}));
        let status = json!({"pods": 3, "readyPods": ready, "currentPods": current});
        let pod_set = object("StrimziPodSet", "c-quorum", json!({"spec": {"pods": pods}, "status": status}));
        self.before.facts.add_workload(&pod_set);
        self.with("Kafka/c: {status: {conditions: [{type: Ready, status: 'True'}]}}")
    }

    /// The pods and the claims were read, and there are none.
    fn fully_read(mut self) -> Self {
        self.before.facts.pods.insert("n".to_owned(), Ok([].into()));
        self.before.facts.claims.insert("n".to_owned(), Ok([].into()));
        self.before.facts.deployments.insert("n".to_owned(), Ok([].into()));
        self
    }

    fn unread(&self, kind: Kind, name: &str) -> Vec<&'static str> {
        unread(self.before.resources.get(&ResourceId::new(kind, "n", name)).unwrap(), &self.before)
    }

    /// Of the Kafka, whose status says Ready.
    fn health(&self) -> Health {
        let is_troubled =
            all_findings(&self.before, &self.before.resources).iter().any(Finding::degrades_health);
        Health::of(Health::Ready, is_troubled, &self.unread(Kind::Kafka, "c"))
    }

    fn finding(&self, rule: &str) -> Option<Finding> {
        let found = all_findings(&self.before, &patched(&self.before.resources, self.edit, RELEASE));
        found.into_iter().find(|finding| finding.rule.name == rule)
    }
}

#[track_caller]
fn assert_raised(rule: &str, words: &str, trips: Situation, spares: Situation) {
    let message = trips.finding(rule).unwrap_or_else(|| panic!("{rule} misses")).message;
    assert!(message.contains(words), "{rule} says: {message}");
    assert_eq!(spares.finding(rule).map(|finding| finding.message), None, "{rule} is a false alarm");
}

#[test]
fn a_drain_must_fit_on_the_other_brokers() {
    let drain = |used| running().with_disks("data", used).edited(SCALE_DOWN);
    assert_raised("drain-does-not-fit", "the others have only", drain(70), drain(60));
}

#[test]
fn a_scale_down_names_the_largest_topics_on_the_leaving_brokers() {
    let sized = |topic, replicas: &[u32], size| Partition {
        bytes: Some(size * GIBIBYTE),
        ..partition(topic, replicas)
    };
    let state = holding([
        sized("audit", &[2], 1),
        sized("clicks", &[1, 2], 4),
        sized("logs", &[2], 2),
        sized("orders", &[0, 2], 3),
        Partition { index: 1, ..sized("orders", &[2], 2) },
        sized("stays", &[0, 1], 50),
    ]);
    let message = running().with_kafka(state).edited(SCALE_DOWN).finding("drain-first").unwrap().message;
    assert!(message.ends_with("there: orders (5 GiB), clicks (4 GiB), logs (2 GiB)."), "{message}");
}

#[test]
fn a_full_disk_comes_with_the_command_that_grows_it() {
    let filled = |used| running().with_disks("data", used);
    assert_raised("disk-full", "85% full", filled(85), filled(84));

    let command = |situation: Situation| situation.finding("disk-full").unwrap().command.unwrap();
    assert!(command(filled(96)).ends_with("resize kafkanodepool/brokers -n n --size 2Gi"));
    let jbod = running().with(
        "KafkaNodePool/brokers: {storage: {type: jbod, size: null, volumes: [
            {id: 1, type: persistent-claim, size: 10Gi}, {id: 10, type: persistent-claim, size: 100Gi}]}}",
    );
    assert!(command(jbod.with_disks("data-10", 96)).ends_with("--volume 10 --size 150Gi"));
}

#[test]
fn an_offline_partition_is_named_without_its_minimum() {
    let led_by =
        |leader| running().with_kafka(holding([Partition { leader, minimum: None, ..partition("t", &[0]) }]));
    assert_raised("partitions-short", "Offline: 1 partition (t-0)", led_by(None), led_by(Some(NodeId(0))));
}

#[test]
fn before_a_roll_the_kafka_topics_stand_in_for_what_kafka_did_not_say() {
    let rolled = |state| {
        let situation = running().with("KafkaTopic/t: {replicas: 1}").with_kafka(state);
        situation.edited("KafkaNodePool/brokers: {jvmOptions: {-Xmx: 1g}}")
    };
    let replicated = || holding([partition("t", &[0, 1, 2])]);
    let unread = |topic: &str| [(topic.to_owned(), "Kafka answered RequestTimedOut".to_owned())].into();
    let words = "1 topic will go offline";

    let frozen = KafkaState { quorum: Some(Err("it has no leader".to_owned())), ..holding([]) };
    assert_raised("roll-stops-topics", words, rolled(frozen), rolled(replicated()));

    let lacks_it = KafkaState { unread_topics: unread("t"), ..holding([]) };
    let lacks_another = KafkaState { unread_topics: unread("other"), ..replicated() };
    assert_raised("roll-stops-topics", words, rolled(lacks_it), rolled(lacks_another));
}

#[test]
fn a_controller_that_lags_is_named() {
    let with_lagging = |lagging: NodeIds| {
        let voters = [3, 4, 5].map(NodeId).into_iter().collect();
        let quorum = Some(Ok(Quorum { leader: NodeId(3), voters, lagging }));
        running().with_kafka(KafkaState { quorum, ..KafkaState::of(NodeIds::first(3)) })
    };
    let lags = with_lagging(NodeIds::from_iter([NodeId(5)]));
    assert_raised("controller-silent", "controller 5", lags, with_lagging(NodeIds::default()));
}

#[test]
fn the_controllers_pods_show_a_lost_quorum_and_a_pending_restart() {
    let pods = |ready, current| running().with_controllers(ready, current);
    assert_raised("quorum-lost", "2 of 3 controllers", pods(1, 3), pods(2, 3));
    assert_raised("restart-pending", "1 pod of c-quorum", pods(3, 2), pods(3, 3));
}

#[test]
fn a_listeners_key_must_not_be_encrypted() {
    let with_key = |label: &str| {
        let data = json!({"stringData": {"crt": "", "key": format!("-----BEGIN {label}-----")}});
        running().with_secret("own", data).with(
            "Kafka/c: {kafka: {listeners: [{name: tls, port: 9093, type: internal, tls: true,
                configuration: {brokerCertChainAndKey: {secretName: own, certificate: crt, key: key}}}]}}",
        )
    };
    let encrypted = with_key("ENCRYPTED PRIVATE KEY");
    assert_raised("certificate-invalid", "is encrypted", encrypted, with_key("PRIVATE KEY"));
}

#[test]
fn an_authority_is_reported_only_near_its_end() {
    let on = |day: &str| {
        let data = json!({"stringData": {"ca.crt": include_str!("../../tests/fixtures/expired-ca.crt")}});
        let mut situation = running().with_secret("c-cluster-ca-cert", data);
        situation.before.facts.now = format!("{day}T00:00:00Z").parse().unwrap();
        situation
    };
    assert_raised("certificate-expiry", "The cluster CA expires in", on("2026-12-20"), on("2026-11-01"));
}

#[test]
fn a_new_user_must_not_take_another_secret() {
    let beside = |secret| running().with_secret("app", secret).edited("KafkaUser/app: {}");
    let own = json!({"metadata": {"labels": {"strimzi.io/kind": "KafkaUser"}}});
    assert_raised("user-takes-secret", "is not a user's", beside(json!({})), beside(own));
}

#[test]
fn an_operator_must_run_and_watch_the_namespace() {
    let operator = |watched, ready| running().with_operator(watched, ready);
    assert_raised("operator-down", "is not ready", operator("n", "False"), operator("n", "True"));
    assert_raised("operator-elsewhere", "namespace n", operator("a,b", "True"), operator("a,n", "True"));
}

#[test]
fn the_crds_must_be_as_new_as_the_operator() {
    let serving = |version| {
        let mut situation = running();
        situation.before.facts.served.add(Kind::Kafka, version);
        situation.before.facts.served.add(Kind::NodePool, version);
        situation
    };
    assert_raised("crds-outdated", "the operator is 1.2", serving("v1beta2"), serving("v1"));
}

#[test]
fn a_finalizer_that_holds_a_deleted_topic_is_named() {
    let deleted_at = |time: Value| {
        let mut situation = running();
        let metadata = json!({"deletionTimestamp": time, "finalizers": ["strimzi.io/topic-operator"]});
        let topic = json!({"apiVersion": "kafka.strimzi.io/v1", "metadata": metadata});
        situation.before.resources.insert(from_file(object("KafkaTopic", "t", topic).body));
        situation
    };
    let deleted = deleted_at(json!("2026-01-01T00:00:00Z"));
    assert_raised("deletion-stuck", "strimzi.io/topic-operator", deleted, deleted_at(Value::Null));
}

#[test]
fn claims_that_are_short_unused_or_to_be_deleted_are_named() {
    let holding =
        |size| running().with_claim("data-c-brokers-0", json!({"status": {"capacity": {"storage": size}}}));
    assert_raised("resize-stuck", "still has 512Mi", holding("512Mi"), holding("1Gi"));

    let named = |name| running().with_claim(name, json!({}));
    assert_raised("claim-unused", "data-c-brokers-7", named("data-c-brokers-7"), named("data-c-brokers-2"));

    let marked = |deletes: &str| {
        let mark = json!({"metadata": {"annotations": {"strimzi.io/delete-claim": deletes}}});
        running().with_claim("data-c-brokers-2", mark).edited(SCALE_DOWN)
    };
    assert_raised("claim-deleted", "data-c-brokers-2", marked("true"), marked("false"));
}

#[test]
fn a_new_claim_needs_a_class_that_exists() {
    let offering = |class: &str| {
        let mut situation = running().with("KafkaNodePool/brokers: {storage: {class: fast}}");
        situation.before.facts.classes =
            Some(Ok([(class.to_owned(), Class { can_expand: true, is_default: false })].into()));
        situation.edited("KafkaNodePool/brokers: {replicas: 4}")
    };
    assert_raised("storage-class", "fast", offering("slow"), offering("fast"));
}

#[test]
fn unfinished_work_and_failed_tasks_are_reported() {
    let rebalance = |state| {
        running().with(&format!(
            "KafkaRebalance/r: {{status: {{conditions: [{{type: {state}, status: 'True'}}]}}}}"
        ))
    };
    assert_raised("in-progress", "was stopped", rebalance("Stopped"), rebalance("Ready"));

    let task = |state| {
        running().with(&format!(
            "KafkaConnector/k: {{status: {{connectorStatus: {{tasks: [{{id: 1, state: {state}}}]}}}}}}"
        ))
    };
    assert_raised("task-failed", "task 1 failed", task("FAILED"), task("RUNNING"));
    assert_raised("connector-unassigned", "No worker runs", task("UNASSIGNED"), task("RUNNING"));
}

#[test]
fn a_gap_in_kafkas_answer_is_unknown_unless_something_is_seen_to_be_wrong() {
    let answering = |state| running().fully_read().with_kafka(state);
    assert_eq!(answering(holding([partition("t", &[0])])).health(), Health::Ready);

    let unread_topics = [("other".to_owned(), "Kafka answered RequestTimedOut".to_owned())].into();
    let partial = KafkaState { unread_topics, ..holding([]) };
    assert_eq!(answering(partial.clone()).health(), Health::Unknown);
    let no_moves = KafkaState { moving: Err("Kafka answered RequestTimedOut".to_owned()), ..holding([]) };
    assert_eq!(answering(no_moves).health(), Health::Unknown);

    let partitions = vec![Partition { leader: None, ..partition("t", &[0]) }];
    assert_eq!(answering(KafkaState { partitions, ..partial }).health(), Health::Degraded);
}

#[test]
fn health_rests_on_claims_only_where_there_are_some() {
    let mut situation = running().fully_read();
    situation.before.facts.claims.insert("n".to_owned(), Err("forbidden".to_owned()));
    assert_eq!(situation.unread(Kind::Kafka, "c"), ["PVCs"]);

    let ephemeral = situation.with(
        "{KafkaNodePool/brokers: {storage: {type: ephemeral}}, KafkaNodePool/quorum: {storage: {type: ephemeral}}}",
    );
    assert_eq!(ephemeral.health(), Health::Ready);
}

#[test]
fn health_rests_on_events_only_while_a_pod_is_not_ready() {
    for (is_ready, expected) in [(true, Health::Ready), (false, Health::Unknown)] {
        let mut situation = running().fully_read();
        let owner = ResourceId::new(Kind::Kafka, "n", "c");
        let pod =
            Pod { owner, is_ready: Some(is_ready), ..Pod::of(&object("Pod", "c-brokers-0", json!({}))) };
        situation.before.facts.pods.insert("n".to_owned(), Ok([("c-brokers-0".to_owned(), pod)].into()));
        situation.before.facts.events.insert("n".to_owned(), Err("forbidden".to_owned()));
        assert_eq!(situation.health(), expected);
    }
}

#[test]
fn a_topic_is_judged_by_its_own_partitions() {
    let health_in = |state| {
        let situation = running().with("KafkaTopic/t: {topicName: orders}").with_kafka(state);
        let Snapshot { resources, facts } = &situation.before;
        let found = check_topic(resources.of_kind(Kind::Topic).next().unwrap(), facts);
        let is_troubled = found.list.iter().any(Finding::degrades_health);
        Health::of(Health::Ready, is_troubled, &situation.unread(Kind::Topic, "t"))
    };
    let offline = |topic| Partition { leader: None, ..partition(topic, &[0]) };
    assert_eq!(health_in(holding([offline("orders")])), Health::Degraded);
    assert_eq!(health_in(holding([partition("orders", &[1]), offline("other")])), Health::Ready);

    let with_an_error_for = |topic: &str| KafkaState {
        unread_topics: [(topic.to_owned(), "Kafka answered RequestTimedOut".to_owned())].into(),
        ..holding([partition("orders", &[1])])
    };
    assert_eq!(health_in(with_an_error_for("orders")), Health::Unknown);
    assert_eq!(health_in(with_an_error_for("other")), Health::Ready);
}

#[test]
fn a_connector_is_idle_by_its_status_or_else_by_its_spec() {
    let connector = |rest: &str| running().with(&format!("KafkaConnector/k: {{{rest}}}"));
    let still_running = connector("state: paused, status: {connectorStatus: {connector: {state: RUNNING}}}");
    assert_raised("connector-idle", "k is paused", connector("pause: true"), still_running);
    assert_raised("connector-idle", "k is stopped", connector("state: stopped"), connector("state: running"));
}
