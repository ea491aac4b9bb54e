//! `status` follows a symptom to its cause: a log, an object that is waited for, a right or an address.

use std::io::{Read, Write};
use std::sync::Arc;

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer};

use crate::prelude::*;
use crate::support::listener::Listener;

const KAFKA: &str = "kafkas/my-cluster";

fn crash(cluster: &Sandbox, pod: &str, state: Value, restarts: u32) {
    let container = json!({
        "name": "kafka", "image": "kafka", "imageID": "", "ready": false, "restartCount": restarts,
        "state": state, "lastState": {"terminated": {"reason": "Error", "exitCode": 1}},
    });
    cluster.set_status(&format!("pods/{pod}"), json!({"containerStatuses": [container]}));
}

fn time_out_on(cluster: &Sandbox, what: &str) {
    let message = format!("Exceeded timeout of 300000ms while waiting for {what} in namespace n to be ready");
    cluster.write_kafka_status(&[condition("NotReady", "TimeoutException", &message)]);
}

fn is_log(request: &Request) -> bool {
    request.line.contains("/log?")
}

fn status_through(cluster: &Sandbox, proxy: &Proxy, target: &str) -> String {
    let run = cluster.run(&format!("status {target} {}", proxy.flag));
    run.to_string().replace(proxy.flag.rsplit(':').next().unwrap(), "PORT")
}

fn rules(run: Run) -> Vec<String> {
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    let alarms = report["findings"].as_array().unwrap().iter().filter(|found| found["severity"] != "note");
    alarms.map(|found| found["rule"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn pods_that_crash_alike_share_one_finding_with_the_line_from_their_log() {
    let cluster = kraft_cluster(V1_2);
    cluster.create([0, 1, 2].map(broker_pod));
    let logs = Proxy::start(&cluster, |request| match request {
        _ if !is_log(request) => Fault::None,
        _ if request.line.contains("brokers-2") => {
            Fault::Answer(200, "key=hunter2\nrm: \u{1b}]0;x\u{7}: Permission denied\n")
        }
        _ => Fault::Answer(200, include_str!("../recorded/logs/heap-96m.log")),
    });
    cluster.run(&format!("status my-cluster {}", logs.flag)).exits(0);
    assert_eq!(logs.count(is_log), 0);

    let backing_off = json!({"waiting": {"reason": "CrashLoopBackOff"}});
    crash(&cluster, "my-cluster-brokers-0", backing_off.clone(), 4);
    crash(&cluster, "my-cluster-brokers-1", backing_off, 3);
    crash(&cluster, "my-cluster-brokers-2", json!({"terminated": {"exitCode": 1}}), 0);
    time_out_on(&cluster, "Pods resource my-cluster-brokers-0");
    let causes = status_through(&cluster, &logs, "my-cluster").split("\n\n").next().unwrap().to_owned();
    assert_snapshot!(causes, @r"
    Kafka/my-cluster (http://127.0.0.1:PORT, demo): NotReady. Strimzi 1.2.0, KRaft
    error: Pod my-cluster-brokers-2 has failed: exit code 1. The log says: rm:
      \u{1b}]0;x\u{7}: Permission denied.
        kubectl logs pod/my-cluster-brokers-2 -n demo -c kafka --server http://127.0.0.1:PORT
    error: Pods my-cluster-brokers-0, my-cluster-brokers-1 keep crashing: 4
      restarts, exit code 1. The log says: Encountered fatal fault: Error starting
      LogManager: OutOfMemoryError: Java heap space.
        kubectl logs pod/my-cluster-brokers-0 -n demo --previous -c kafka --server http://127.0.0.1:PORT
    2 errors, 0 warnings. For every finding in full:
        kubectl strimzi warnings kafka/my-cluster -n demo --server http://127.0.0.1:PORT
    ");

    let refusing =
        Proxy::start(&cluster, |request| if is_log(request) { Fault::Answer(403, "") } else { Fault::None });
    cluster
        .run_unwrapped(&format!("status my-cluster {}", refusing.flag))
        .says("keep crashing: 4 restarts, exit code 1")
        .says("you may not read the logs of pods");
}

#[test]
fn a_failed_rebuild_shows_beside_running_workers_and_their_tasks() {
    let cluster = kraft_cluster(V1_2);
    let spec = json!({
        "replicas": 1, "bootstrapServers": "kafka:9092", "groupId": "w",
        "configStorageTopic": "a", "offsetStorageTopic": "b", "statusStorageTopic": "c",
    });
    let labels = json!({"strimzi.io/cluster": "w", "strimzi.io/kind": "KafkaConnect"});
    let pod = |name: &str| with(broker_pod(0), json!({"metadata": {"name": name, "labels": labels}}));
    let uses_connectors =
        json!({"metadata": {"labels": null, "annotations": {"strimzi.io/use-connector-resources": "true"}}});
    let of_connect = json!({"metadata": {"labels": {"strimzi.io/cluster": "w"}}});
    cluster.create([
        with(member("KafkaConnect", "w", spec), uses_connectors),
        with(member("KafkaConnector", "sink", json!({"class": "a.Sink"})), of_connect),
        pod("w-connect-0"),
        pod("w-connect-build"),
    ]);
    let ready = json!([{"type": "Ready", "status": "True"}]);
    cluster.set_status("pods/w-connect-0", json!({"conditions": ready}));
    let task =
        |id: u32| json!({"id": id, "state": "RUNNING", "worker_id": "w-connect-0.w-connect.n.svc:8083"});
    let states = json!({"connector": {"state": "RUNNING"}, "tasks": [task(0), task(1)]});
    cluster.set_status(
        "kafkaconnectors/sink",
        json!({"observedGeneration": 1, "conditions": ready, "connectorStatus": states}),
    );
    crash(&cluster, "w-connect-build", json!({"terminated": {"exitCode": 1}}), 0);
    cluster.set_status("pods/w-connect-build", json!({"phase": "Failed"}));
    let failure = condition("NotReady", "RuntimeException", "The Kafka Connect build failed");
    cluster.set_status("kafkaconnects/w", json!({"observedGeneration": 1, "conditions": [failure]}));

    let logs = Proxy::start(&cluster, |request| {
        if is_log(request) {
            Fault::Answer(200, "Step 9\nError: pushing the image: unauthorized\n")
        } else {
            Fault::None
        }
    });
    assert_snapshot!(status_through(&cluster, &logs, "kc/w"), @"
    KafkaConnect/w (http://127.0.0.1:PORT, demo): NotReady. Strimzi 1.2.0
    error: Pod w-connect-build has failed: exit code 1. The log says: Error: pushing
      the image: unauthorized.
        kubectl logs pod/w-connect-build -n demo -c kafka --server http://127.0.0.1:PORT
    1 error, 0 warnings. For every finding in full:
        kubectl strimzi warnings kafkaconnect/w -n demo --server http://127.0.0.1:PORT

    WORKER       READY  TASKS  KUBERNETES NODE
    w-connect-0  yes    2      -

    CONNECTOR  STATE    TASKS
    sink       RUNNING  2 RUNNING

    Not checked: the Cluster Operator (its pod was not found).
    --- exit 0
    ");
}

#[test]
fn an_address_that_does_not_come_is_foreseen_and_then_explained() {
    let cluster = kraft_cluster(V1_2);
    let hosts: Vec<_> = (0..3).map(|node| json!({"broker": node, "host": format!("b{node}.test")})).collect();
    let configuration = json!({"class": "nowhere", "bootstrap": {"host": "kafka.test"}, "brokers": hosts});
    let ingress =
        json!({"name": "web", "port": 9094, "type": "ingress", "tls": true, "configuration": configuration});
    let edit = format!("patch my-cluster --dry-run {}", set("/spec/kafka/listeners", json!([ingress])));
    assert!(rules(cluster.run(&format!("{edit} -o json"))).contains(&"no-address-expected".to_owned()));

    let balanced = json!({"name": "lb", "port": 9094, "type": "loadbalancer", "tls": true});
    cluster.edit(KAFKA, json!({"spec": {"kafka": {"listeners": [balanced]}}}));
    let name = "my-cluster-kafka-lb-bootstrap";
    cluster.save("objects.json", [
        json!({
            "apiVersion": "v1", "kind": "Service",
            "metadata": {"name": name, "labels": {"strimzi.io/cluster": "my-cluster"}},
            "spec": {"type": "LoadBalancer", "allocateLoadBalancerNodePorts": false, "ports": [{"port": 9094}]},
        }),
        json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"name": "refusal"}, "type": "Warning",
            "message": "The pool has no address left",
            "involvedObject": {"kind": "Service", "name": name, "namespace": cluster.namespace},
        }),
    ]);
    cluster.sh("kubectl create -f objects.json").exits(0);
    time_out_on(&cluster, &format!("Service resource {name}"));
    assert_eq!(rules(cluster.run("status my-cluster -o json")), ["address-pending"]);
    cluster.run_unwrapped("status my-cluster").says("Its Event says: The pool has no address left.");
}

#[test]
fn a_claim_with_no_volume_is_the_one_cause_of_its_pod_and_the_timeout() {
    let cluster = kraft_cluster(V1_2);
    let name = "data-0-my-cluster-brokers-0";
    cluster.create([broker_pod(0), claim(name, "100Gi", "gone", false)]);
    cluster
        .set_status(&format!("persistentvolumeclaims/{name}"), json!({"phase": "Pending", "capacity": null}));
    let unbound = json!({"type": "PodScheduled", "status": "False", "message": "pod has unbound PersistentVolumeClaims"});
    cluster.set_status("pods/my-cluster-brokers-0", json!({"conditions": [unbound]}));
    time_out_on(&cluster, "Pods resource my-cluster-brokers-0");
    let found = rules(cluster.run("status my-cluster -o json"));
    assert!(found.contains(&"claim-pending".to_owned()), "{found:?}");
    cluster
        .run_unwrapped("status my-cluster")
        .says("There is no storage class gone")
        .says("pending gone")
        .never_says("Exceeded timeout")
        .never_says("cannot be scheduled");

    let classless = with(
        pool("more", &["broker"], 1),
        json!({"spec": {"storage": {"volumes": [{"id": 0, "type": "persistent-claim", "size": "1Gi"}]}}}),
    );
    cluster.save("more.json", [classless]);
    assert!(rules(cluster.run("plan -f more.json -o json")).contains(&"no-default-class".to_owned()));
}

#[test]
fn the_server_is_asked_what_the_operator_and_connect_may_do() {
    let cluster = kraft_cluster(V1_2);
    let operator = json!({
        "metadata": {"name": "operator", "namespace": cluster.namespace},
        "spec": {"serviceAccountName": "operator"},
    });
    // A real pod would be the operator of every other test on this server.
    let pods = json!({"kind": "PodList", "items": [operator]}).to_string().leak() as &str;
    let with_operator = Proxy::start(&cluster, move |request| {
        let is_for_its_pods = request.line.contains("/pods?") && request.line.contains("cluster-operator");
        if is_for_its_pods { Fault::Answer(200, pods) } else { Fault::None }
    });
    let found = |command: &str| rules(cluster.run(&format!("{command} -o json {}", with_operator.flag)));
    assert_eq!(found("status my-cluster"), ["operator-lacks-right"]);

    let grant = format!(
        "kubectl create rolebinding all --clusterrole cluster-admin --serviceaccount {}:operator",
        cluster.namespace
    );
    cluster.sh(&grant).exits(0);
    eventually("the binding counts", || found("status my-cluster").is_empty());
    let racks = set("/spec/kafka/rack", json!({"topologyKey": "zone"}));
    cluster
        .run_unwrapped(&format!("patch my-cluster {racks} {}", with_operator.flag))
        .exits(1)
        .says("get nodes");

    let provider = "io.strimzi.kafka.KubernetesSecretConfigProvider";
    let config =
        json!({"config.providers": "s", "config.providers.s.class": provider, "a": "${s:shop/db:password}"});
    let spec = json!({
        "replicas": 1, "bootstrapServers": "kafka:9092", "groupId": "w", "config": config,
        "configStorageTopic": "a", "offsetStorageTopic": "b", "statusStorageTopic": "c",
    });
    cluster.create([member("KafkaConnect", "w", spec)]);
    assert_eq!(found("warnings kc/w"), ["connect-lacks-right"]);
}

/// A port that shows this certificate, and answers Kafka's first request.
fn broker_showing(cluster: &Sandbox, name: &str) -> Listener {
    let openssl = format!(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout {name}.key -out {name}.crt -subj /CN={name} \
         -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    );
    cluster.sh(&openssl).exits(0);
    let chain = vec![CertificateDer::from_pem_file(cluster.path(&format!("{name}.crt"))).unwrap()];
    let key = PrivateKeyDer::from_pem_file(cluster.path(&format!("{name}.key"))).unwrap();
    #[allow(deprecated, reason = "ring is the provider that the plugin is built with")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = Arc::new(builder.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap());
    Listener::start(move |client| {
        let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), client);
        let mut start_of_request = [0; 12];
        stream.read_exact(&mut start_of_request)?;
        // The length, the request's number, no error and no versions.
        stream.write_all(&[&[0, 0, 0, 10], &start_of_request[8..], &[0; 6]].concat())?;
        stream.flush()?;
        stream.read_to_end(&mut Vec::new()).map(drop)
    })
}

#[test]
fn outside_listeners_are_tried_from_this_machine() {
    let cluster = kraft_cluster(V1_2);
    let ports = [
        ("own", broker_showing(&cluster, "own").port),
        ("foreign", broker_showing(&cluster, "foreign").port),
        ("mute", Listener::start(|_| Ok(())).port),
    ];
    let authority = std::fs::read_to_string(cluster.path("own.crt")).unwrap();
    cluster.create([secret("my-cluster-cluster-ca-cert", json!({"ca.crt": authority}))]);
    let mut specs = Vec::new();
    let mut statuses = Vec::new();
    for (index, (name, port)) in ports.into_iter().enumerate() {
        specs.push(json!({"name": name, "port": 9094 + index, "type": "nodeport", "tls": true}));
        statuses.push(json!({"name": name, "bootstrapServers": format!("127.0.0.1:{port}")}));
    }
    cluster.edit(KAFKA, json!({"spec": {"kafka": {"listeners": specs}}}));
    cluster.reconcile();
    cluster.set_status(KAFKA, json!({"listeners": statuses}));

    cluster.run("status my-cluster").never_says("this machine");
    let found = rules(cluster.run("status my-cluster --kafka -o json"));
    for rule in ["listener-unreachable", "listener-foreign-certificate"] {
        assert_eq!(found.iter().filter(|name| *name == rule).count(), 1, "{found:?}");
    }
    cluster
        .run_unwrapped("status my-cluster --kafka")
        .says("From this machine, listener own answers, with this cluster's certificate.");
}

#[test]
fn a_change_of_version_shows_how_far_it_has_got() {
    let cluster = kraft_cluster(V1_2);
    cluster.edit(KAFKA, json!({"spec": {"kafka": {"version": "4.3.1"}}}));
    let on = |node, version: &str| {
        with(broker_pod(node), json!({"metadata": {"annotations": {"strimzi.io/kafka-version": version}}}))
    };
    cluster.create([on(0, "4.3.1"), on(1, "4.2.1")]);
    cluster.run("status my-cluster").says("The version is changing to Kafka 4.3.1: 1 of 6 nodes are there.");
}

#[test]
fn one_refused_topic_is_one_error_and_a_lost_finalizer_has_a_way_out() {
    let cluster = kraft_cluster(V1_2);
    let bad = json!({"metadata": {"finalizers": ["strimzi.io/topic-operator"]}, "spec": {"config": {"segment.bytes": 1000}}});
    cluster.create([with(topic("orders", 3), bad)]);
    let refusal = json!({"type": "Ready", "status": "False", "reason": "KafkaError", "message": "Invalid value 1000 for configuration segment.bytes"});
    cluster.set_status("kafkatopics/orders", json!({"observedGeneration": 1, "conditions": [refusal]}));
    cluster.run("status kt/orders").says("1 error,");

    cluster.delete(KAFKA);
    cluster.delete("kafkatopics/orders");
    let run = cluster.run_unwrapped("status kt/orders").says("Kafka/my-cluster is gone");
    let command = run.stdout.lines().find(|line| line.contains("kubectl patch")).unwrap();
    cluster.sh(&command.replace("demo", &cluster.namespace)).exits(0);
    assert!(!cluster.exists("kafkatopics/orders"));
}
