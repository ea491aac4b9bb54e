//! What `status` sees around the Strimzi resources, and `renew`.

use super::day_two::documented_rights;
use crate::prelude::*;

const CA: &str = "secrets/my-cluster-cluster-ca-cert";
const GENERATION: &str = "strimzi.io/cluster-ca-cert-generation";

fn pod_of(name: &str, generation: &str) -> Value {
    with(broker_pod(0), json!({"metadata": {"name": name, "annotations": {GENERATION: generation}}}))
}

fn pod_names() -> Vec<String> {
    (0..6)
        .map(|node| format!("my-cluster-{}-{node}", if node < 3 { "brokers" } else { "controllers" }))
        .collect()
}

fn set_ready(cluster: &Sandbox, pod: &str, is_ready: bool, since: &str) {
    let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }, "lastTransitionTime": since});
    cluster.set_status(&format!("pods/{pod}"), json!({"phase": "Running", "conditions": [ready]}));
}

#[test]
fn a_lost_quorum_outranks_the_operators_ready() {
    let cluster = kraft_cluster(V1_2);
    cluster.create(pod_names().iter().map(|name| pod_of(name, "0")));
    set_ready(&cluster, "my-cluster-controllers-3", false, "2026-01-05T10:00:00Z");
    cluster.run("status my-cluster").says("Degraded").never_says("quorum is lost");
    set_ready(&cluster, "my-cluster-controllers-4", false, "2026-01-05T10:00:00Z");
    cluster
        .run_unwrapped("status my-cluster --fail-on error")
        .exits(1)
        .says("The quorum is lost, with 2 of 3");
}

#[test]
fn a_user_is_shown_how_to_connect_and_a_topic_who_may_use_it() {
    let cluster = kraft_cluster(V1_2);
    let listener = json!({"name": "tls", "port": 9093, "type": "internal", "tls": true, "authentication": {"type": "scram-sha-512"}});
    let authorization = json!({"type": "simple", "superUsers": ["admin"]});
    cluster.edit(
        "kafkas/my-cluster",
        json!({"spec": {"kafka": {"listeners": [listener], "authorization": authorization}}}),
    );
    let acls = json!([{"resource": {"type": "topic", "name": "ord", "patternType": "prefix"}, "operations": ["Read"]}]);
    let spec = json!({"authentication": {"type": "scram-sha-512"}, "authorization": {"type": "simple", "acls": acls}});
    cluster.create([member("KafkaUser", "billing", spec), secret("billing", json!({"password": "hunter2"}))]);
    cluster.create([with(topic("orders", 3), json!({"spec": {"config": {"retention.ms": 259_200_000}}}))]);
    assert_snapshot!(cluster.run("status ku/billing"), @r#"
    KafkaUser/billing (local, demo): Unknown. Strimzi 1.2.0
    0 errors, 0 warnings.

    It signs in as billing, with scram-sha-512.
    Its credentials will be in Secret billing (password, sasl.jaas.config).
    Listener tls: my-cluster-kafka-bootstrap.demo.svc:9093, with SASL_SSL. Trust
      Secret my-cluster-cluster-ca-cert (ca.crt).

    For listener tls, put this into client.properties:
        bootstrap.servers=my-cluster-kafka-bootstrap.demo.svc:9093
        security.protocol=SASL_SSL
        ssl.truststore.type=PEM
        ssl.truststore.location=ca.crt
        sasl.mechanism=SCRAM-SHA-512
    Then fetch the rest:
        kubectl get secret my-cluster-cluster-ca-cert -n demo -o go-template='{{index .data "ca.crt" | base64decode}}' > ca.crt
        kubectl get secret billing -n demo -o go-template='sasl.jaas.config={{index .data "sasl.jaas.config" | base64decode}}{{println}}' >> client.properties

    RULE   RESOURCE  NAME  OPERATIONS
    allow  topic     ord*  Read
    --- exit 0
    "#);
    assert_snapshot!(cluster.run("status kt/orders"), @"
    KafkaTopic/orders (local, demo): Unknown. Strimzi 1.2.0
    0 errors, 0 warnings.

    SETTING        VALUE
    name in Kafka  orders
    partitions     1
    replicas       3
    retention.ms   259200000 (3 days)

    USER     READ  WRITE  BECAUSE
    admin    yes   yes    super user
    billing  yes   no     allow ord*
    ACLs that were made outside a KafkaUser are not shown.
    --- exit 0
    ");
}

#[test]
fn a_new_user_may_not_take_a_secret_that_is_not_its_own() {
    let cluster = kraft_cluster(V1_2);
    cluster.create([secret("ledger", json!({"note": "x"}))]);
    cluster.save("user.json", [member("KafkaUser", "ledger", json!({}))]);
    assert_eq!(cluster.problems(1, "apply -f user.json"), ["error user-invalid"]);
}

#[test]
fn renew_waits_for_every_pod_with_exactly_its_documented_rights() {
    let cluster = kraft_cluster(V1_2);
    cluster.create([secret("my-cluster-cluster-ca-cert", json!({"ca.crt": "never shown"}))]);
    cluster.create(pod_names().iter().map(|name| pod_of(name, "0")));
    let renewer = documented_rights(&cluster, &["renew", "read"]);
    let mut renewal = cluster.spawn(&format!("renew my-cluster --ca cluster --wait --timeout 60s {renewer}"));
    renewal.sees("0 of 6 pods have the new certificate");
    assert_eq!(cluster.get(CA)["metadata"]["annotations"]["strimzi.io/force-renew"], "true");
    for name in pod_names() {
        cluster.delete(&format!("pods/{name}"));
        cluster.create([pod_of(&name, "1")]);
    }
    renewal.finish().exits(0).says("Outcome: done").never_says("never shown");

    cluster
        .edit("kafkas/my-cluster", json!({"spec": {"clusterCa": {"generateCertificateAuthority": false}}}));
    cluster.run("renew my-cluster --ca cluster").exits(2).says("does not manage");
}

#[test]
fn kafka_that_cannot_be_asked_is_never_passed() {
    let cluster = kraft_cluster(V1_2);
    cluster.sh("openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out crt -subj /CN=ca").exits(0);
    let [key, certificate] = ["key", "crt"].map(|name| std::fs::read_to_string(cluster.path(name)).unwrap());
    cluster.create([
        secret("my-cluster-cluster-ca-cert", json!({"ca.crt": certificate})),
        secret(
            "my-cluster-cluster-operator-certs",
            json!({"cluster-operator.crt": certificate, "cluster-operator.key": key}),
        ),
    ]);
    let status = |roles: &[&str]| {
        cluster.run_unwrapped(&format!(
            "status my-cluster --kafka -o wide {}",
            documented_rights(&cluster, roles)
        ))
    };
    status(&["read"]).says("): Unknown").says("itself reports (you may not read Secret/");
    // With the rights, the request gets as far as the pod, which is not there.
    status(&["inspect", "read"])
        .says("broker 0: it has no pod")
        .says("The cluster CA expires on")
        .never_says("PRIVATE KEY");
}

#[test]
fn an_old_clients_ca_is_named_while_it_is_trusted() {
    const OLD: &str = "ca-2099-01-01T00-00-00Z.crt";
    let cluster = kraft_cluster(V1_2);
    let certificate = include_str!("../fixtures/expired-ca.crt");
    cluster.create([
        secret("my-cluster-clients-ca-cert", json!({"ca.crt": certificate, OLD: certificate})),
        secret("my-cluster-clients-ca", json!({"ca.key": "never shown"})),
    ]);
    let renew = "renew my-cluster --ca clients --dry-run";
    cluster.run_unwrapped(&format!("{renew} --replace-key")).says("The old CA stays trusted");
    cluster.run_unwrapped(renew).says("warning[clients-need-new-ca]").says(OLD);
    cluster.run_unwrapped("status my-cluster").says(&format!("An older one is still trusted: {OLD}"));
}

#[test]
fn an_old_pod_that_stops_being_ready_is_named_at_once() {
    const POD: &str = "my-cluster-brokers-1";
    let cluster = kraft_cluster(V1_2);
    cluster.create(pod_names().iter().map(|name| pod_of(name, "0")));
    let now = cluster.get(&format!("pods/{POD}"))["metadata"]["creationTimestamp"].clone();
    let ready = json!({"type": "Ready", "status": "False", "lastTransitionTime": now});
    let started = |time: &Value| {
        cluster.set_status(&format!("pods/{POD}"), json!({"startTime": time, "conditions": [ready]}));
        cluster.run("status my-cluster")
    };
    started(&now).never_says(POD);
    started(&json!("2026-01-05T10:00:00Z")).says(POD).says("Degraded");
}

#[test]
fn a_wait_needs_the_entity_operator_to_be_ready() {
    const POD: &str = "my-cluster-entity-operator-5d8f-x2k";
    let cluster = kraft_cluster(V1_2);
    cluster.create([pod_of(POD, "0")]);
    set_ready(&cluster, POD, false, "2026-01-05T10:00:00Z");
    let mut waiting = cluster.spawn("wait my-cluster --timeout 60s");
    waiting.sees(&format!("{POD} is not ready"));
    set_ready(&cluster, POD, true, "2026-01-05T10:01:00Z");
    waiting.finish().exits(0);
}
