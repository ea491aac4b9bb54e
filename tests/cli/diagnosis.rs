//! `status` in an outage.

use crate::prelude::*;
use crate::support::server::ROOT;

/// One broker cannot be scheduled, one runs out of memory, and a listener's Secret is missing.
pub fn stage_an_outage(cluster: &Sandbox) {
    let certificate = json!({"secretName": "broker-tls", "certificate": "tls.crt", "key": "tls.key"});
    let listener = json!({"name": "tls", "port": 9093, "type": "internal", "tls": true, "configuration": {"brokerCertChainAndKey": certificate}});
    cluster.edit(KAFKA, json!({"spec": {"kafka": {"listeners": [listener]}}}));
    cluster.create([broker_pod(1), broker_pod(2)]);
    let unschedulable = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/6 nodes are available: 6 Insufficient memory."});
    cluster
        .set_status("pods/my-cluster-brokers-1", json!({"phase": "Pending", "conditions": [unschedulable]}));
    let crashing = json!({
        "name": "kafka", "image": "kafka", "imageID": "", "ready": false, "restartCount": 14,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137}},
    });
    cluster.set_status(
        "pods/my-cluster-brokers-2",
        json!({"phase": "Running", "containerStatuses": [crashing]}),
    );
    cluster.write_pod_set("brokers", &[0, 1, 2, 3], &brokers(4)["spec"]["storage"], 2);
    cluster.write_kafka_status(&[condition(
        "NotReady",
        "TimeoutException",
        "Exceeded timeout of 300000ms while waiting for a pod",
    )]);
}

#[test]
fn every_cause_is_named_with_where_to_look() {
    let cluster = cruising_cluster();
    stage_an_outage(&cluster);
    let labels = json!({"metadata": {"labels": {"strimzi.io/cluster": "my-cluster"}}});
    cluster.create([with(claim("data-0-my-cluster-brokers-9", "100Gi", "standard", false), labels)]);
    assert_snapshot!(cluster.run("status my-cluster"), @"
    Kafka/my-cluster (local, demo): NotReady. Strimzi 1.2.0, KRaft
    error: TimeoutException: Exceeded timeout of 300000ms while waiting for a pod.
        kubectl describe kafka/my-cluster -n demo
    error: Pod my-cluster-brokers-1 cannot be scheduled: 0/6 nodes are available: 6
      Insufficient memory.
        kubectl describe pod/my-cluster-brokers-1 -n demo
    error: Pod my-cluster-brokers-2 keeps crashing: 14 restarts, OOMKilled at its
      limit of 8Gi.
        kubectl logs pod/my-cluster-brokers-2 -n demo --previous -c kafka
    error: Secret broker-tls (listener tls) is missing. Every reconciliation fails.
      Create it, or correct the name.
        kubectl get secret/broker-tls -n demo
    warning: There is no pod my-cluster-brokers-0, my-cluster-brokers-3. A quota or
      an admission policy may refuse it, or the operator may be down.
        kubectl describe strimzipodset/my-cluster-brokers -n demo
    note: No node uses 1 PVC, 100Gi in all: data-0-my-cluster-brokers-9.
        kubectl describe persistentvolumeclaim/data-0-my-cluster-brokers-9 -n demo
    4 errors, 1 warning. For every finding in full:
        kubectl strimzi warnings kafka/my-cluster -n demo

    POOL         ROLES       REPLICAS  NODE IDS  READY
    brokers      broker      4         0-3       2/4
    controllers  controller  3         4-6       3/3

    POOL         VOLUME  IN THE SPEC     OPERATOR USES   PVCS HAVE
    brokers      0       100Gi standard  100Gi standard  100Gi standard
    controllers  0       100Gi standard  100Gi standard  -

    LISTENER  BOOTSTRAP
    tls       my-cluster-kafka-bootstrap.demo.svc:9093

    Not checked: the Cluster Operator (its pod was not found).
    --- exit 0
    ");
    cluster.run("status my-cluster --fail-on error").exits(1);
    assert_eq!(
        cluster.problems(1, "warnings").iter().filter(|problem| *problem == "error pod-not-running").count(),
        2
    );
}

#[test]
fn without_the_right_to_pods_and_secrets_it_says_so_and_carries_on() {
    let cluster = cruising_cluster();
    stage_an_outage(&cluster);
    let run = cluster.run(&format!("status my-cluster -o wide {}", cluster.strimzi_admin()));
    run.exits(0)
        .says("NotReady")
        .says("you may not read Pod resources")
        .says("you may not read Secrets")
        .never_says("OOMKilled");
}

pub fn stage_a_failed_task(cluster: &Sandbox) {
    let spec = json!({
        "replicas": 1, "bootstrapServers": "my-cluster-kafka-bootstrap:9093", "groupId": "connect",
        "configStorageTopic": "configs", "offsetStorageTopic": "offsets", "statusStorageTopic": "states",
    });
    let metadata = json!({"name": "connect", "annotations": {"strimzi.io/use-connector-resources": "true"}});
    cluster.create([json!({"kind": "KafkaConnect", "metadata": metadata, "spec": spec})]);
    let metadata = json!({"name": "sink", "labels": {"strimzi.io/cluster": "connect"}});
    cluster.create([json!({"kind": "KafkaConnector", "metadata": metadata, "spec": {"class": "Sink"}})]);
    let trace = "org.example.ConnectException: task died\n\tat Task.run\nCaused by: java.sql.SQLException: no login at jdbc:db://h?password=hunter2\n\tat Db.open";
    let tasks =
        json!({"connector": {"state": "RUNNING"}, "tasks": [{"id": 0, "state": "FAILED", "trace": trace}]});
    cluster.set_status("kafkaconnectors/sink", json!({"observedGeneration": 1, "conditions": [condition("Ready", "", "")], "connectorStatus": tasks}));
}

#[test]
fn a_failed_task_shows_its_root_cause_and_no_password() {
    let cluster = Sandbox::on(V1_2);
    stage_a_failed_task(&cluster);
    cluster.run("status kafkaconnector/sink").says("SQLException: no login").never_says("hunter2");
}

#[test]
fn an_expired_authority_says_who_is_to_renew_it() {
    let cluster = kraft_cluster(V1_2);
    cluster.sh(&format!("kubectl create secret generic my-cluster-cluster-ca-cert --from-file ca.crt={ROOT}/tests/fixtures/expired-ca.crt")).exits(0);
    cluster.run("warnings").exits(1).says("The cluster CA expired on 2026-12-25. The operator will renew it");
    cluster.edit(KAFKA, json!({"spec": {"clusterCa": {"generateCertificateAuthority": false}}}));
    cluster.run("warnings").exits(1).says("the operator will not renew it");
}

/// The health of the first item and what it left unread, when one kind may not be read.
fn health_without(cluster: &Sandbox, target: &str, plural: &'static str) -> Value {
    let proxy = Proxy::start(cluster, move |request| {
        let path = request.line.split([' ', '?']).nth(1).unwrap();
        if path.ends_with(&format!("/{plural}")) { Fault::Answer(403, "") } else { Fault::None }
    });
    let report = cluster.json(0, &format!("status {target} {}", proxy.flag));
    json!([report["items"][0]["health"], report["items"][0]["unread"]])
}

#[test]
fn ready_needs_everything_that_it_rests_on_and_nothing_else() {
    let cluster = kraft_cluster(V1_2);
    for (plural, expected) in [
        ("kafkanodepools", json!(["Unknown", ["pools"]])),
        ("strimzipodsets", json!(["Unknown", ["pod sets"]])),
        ("pods", json!(["Unknown", ["pods"]])),
        ("persistentvolumeclaims", json!(["Unknown", ["PVCs"]])),
        ("events", json!(["Ready", null])),
        ("deployments", json!(["Ready", null])),
        ("storageclasses", json!(["Ready", null])),
    ] {
        assert_eq!(health_without(&cluster, "my-cluster", plural), expected, "{plural}");
    }
    cluster
        .run(&format!("status my-cluster {}", cluster.strimzi_admin()))
        .says("Unknown, although its status says Ready")
        .says("Its health rests on what could not be read: pods, PVCs.");
}

#[test]
fn a_connect_whose_connectors_cannot_be_read_is_not_ready() {
    let cluster = Sandbox::on(V1_2);
    stage_a_failed_task(&cluster);
    let ready = json!({"observedGeneration": 1, "conditions": [condition("Ready", "", "")]});
    cluster.set_status("kafkaconnects/connect", ready);
    let without = |plural| health_without(&cluster, "kafkaconnect/connect", plural);
    assert_eq!(without("pods"), json!(["Degraded", ["pods"]]));
    assert_eq!(without("kafkaconnectors"), json!(["Unknown", ["connectors"]]));
}

fn stage_a_ready_topic(cluster: &Sandbox) {
    let metadata = json!({"name": "orders", "labels": {"strimzi.io/cluster": "my-cluster"}});
    cluster.create([json!({"kind": "KafkaTopic", "metadata": metadata, "spec": {"replicas": 3}})]);
    let ready = json!({"observedGeneration": 1, "conditions": [condition("Ready", "", "")]});
    cluster.set_status("kafkatopics/orders", ready);
}

#[test]
fn a_topic_of_a_kafka_that_cannot_be_asked_is_not_ready() {
    let cluster = kraft_cluster(V1_2);
    stage_a_ready_topic(&cluster);
    cluster.run("status kt/orders --fail-on error").exits(0).says("): Ready");
    cluster
        .run("status kt/orders --kafka --fail-on error")
        .exits(1)
        .says("): Unknown")
        .says("warnings kafka/my-cluster");
}

#[test]
fn a_topic_says_when_its_kafka_has_no_topic_operator() {
    let cluster = kraft_cluster(V1_2);
    stage_a_ready_topic(&cluster);
    cluster.edit(KAFKA, json!({"spec": {"entityOperator": {"topicOperator": {}}}}));
    cluster.run("status kt/orders").never_says("Topic Operator");
    cluster.edit(KAFKA, json!({"spec": {"entityOperator": {"topicOperator": null}}}));
    cluster
        .run("status kt/orders --fail-on warning")
        .exits(0)
        .says("note: Kafka/my-cluster runs no Topic Operator");
}

#[test]
fn an_idle_connector_shows_on_its_own_screen_and_on_its_connects() {
    let cluster = Sandbox::on(V1_2);
    stage_a_failed_task(&cluster);
    for (state, words) in [("PAUSED", "sink is paused"), ("STOPPED", "sink is stopped")] {
        let reported = json!({"connector": {"state": state}, "tasks": []});
        cluster.set_status("kafkaconnectors/sink", json!({"connectorStatus": reported}));
        cluster.run("status kafkaconnector/sink --fail-on warning").exits(0).says(words);
        cluster.run("status kafkaconnect/connect").says(words);
    }
}
