use crate::prelude::*;

fn as_teammate(cluster: &Sandbox, arguments: &str) -> Run {
    cluster.sh(&format!("KUBECTL_STRIMZI_HOME=teammate kubectl strimzi {arguments}"))
}

fn database(cluster: &Sandbox) -> rusqlite::Connection {
    std::fs::create_dir_all(cluster.path("history")).unwrap();
    rusqlite::Connection::open(cluster.path("history/history.db")).unwrap()
}

#[test]
fn merges_teammates_records_with_our_own() {
    let cluster = kraft_cluster(V1_2);
    assert_snapshot!(cluster.run("history"), @"
    --- stderr
    No scaling records in context local, namespace demo.
    --- exit 0
    ");
    cluster.run("scale brokers --replicas 5").exits(0);
    as_teammate(&cluster, &format!("scale brokers --replicas 4 {}", cluster.strimzi_admin())).exits(0);
    insta::with_settings!({filters => vec![(r"\d{4}-\d\d-\d\dT\d\d:\d\d", "YYYY-MM-DDTHH:MM")]}, {
        assert_snapshot!(cluster.run_unwrapped("history kafka/my-cluster").to_string(), @"
        TIME (UTC)        RESOURCE               COMPONENT  REPLICAS  NODES   STATE    OUTCOME  USER   COMMAND
        YYYY-MM-DDTHH:MM  KafkaNodePool/brokers  pool       5 -> 4    -[7]    applied  -        7-11   scale
        YYYY-MM-DDTHH:MM  KafkaNodePool/brokers  pool       3 -> 5    +[6,7]  applied  -        admin  scale
        --- stderr
        Read in context local, namespace demo.
        --- exit 0
        ");
    });
    cluster.run("history").says("brokers 3 -> 5 +[6,7] applied");
    assert_eq!(cluster.history("knp/controllers"), NONE);
    assert!(cluster.history("-A").contains(&"3>5 applied".to_owned()));
    cluster.run("history nothing").exits(2).says("found no Strimzi resource named");
}

#[test]
fn the_annotation_keeps_ten_records_and_the_database_all() {
    let cluster = kraft_cluster(V1_2);
    for count in 4..16 {
        cluster.run(&format!("scale brokers --replicas {count}")).exits(0);
    }
    assert_eq!(cluster.history("").len(), 12);
    assert_eq!(as_teammate(&cluster, "history --no-headers").stdout.lines().count(), 10);
}

#[test]
fn shows_local_records_when_the_cluster_is_unreachable() {
    static IS_DOWN: std::sync::OnceLock<()> = std::sync::OnceLock::new();
    let cluster = kraft_cluster(V1_2);
    let proxy =
        Proxy::start(&cluster, |_| if IS_DOWN.get().is_some() { Fault::LoseReply } else { Fault::None });
    cluster.run(&format!("scale brokers --replicas 4 {}", proxy.flag)).exits(0);
    IS_DOWN.set(()).unwrap();
    cluster
        .run(&format!("history my-cluster {}", proxy.flag))
        .exits(0)
        .says("3 -> 4")
        .says("showing only the local records");
    cluster.run(&format!("scale brokers --replicas 5 {}", proxy.flag)).exits(2).says("lost the connection");
}

#[test]
fn a_recreated_resource_inherits_nothing() {
    let cluster = kraft_cluster(V1_2);
    cluster.run("scale brokers --replicas 4").exits(0);
    let annotations = cluster.get(BROKERS)["metadata"]["annotations"].clone();
    cluster.delete(BROKERS);
    cluster.create([with(brokers(4), json!({"metadata": {"annotations": annotations}}))]);
    assert_eq!(cluster.history("brokers"), NONE);
    assert_eq!(cluster.history("brokers --include-replaced"), ["3>4 applied"]);
    cluster.run("undo brokers").exits(2).says("no recorded scale");
}

#[test]
fn an_unusable_database_stops_the_write_and_is_left_alone() {
    let cluster = kraft_cluster(V1_2);
    cluster.write("a-file", "");
    cluster
        .sh("KUBECTL_STRIMZI_HOME=a-file/inside kubectl strimzi scale brokers --replicas 4")
        .exits(2)
        .says("cannot use the history database");

    database(&cluster).pragma_update(None, "user_version", 99).unwrap();
    assert_snapshot!(cluster.run("scale brokers --replicas 4"), @"
    --- stderr
    error: the history database history/history.db has format 99, newer than this
      release's 1.
    hint: Upgrade the plugin, or pass --no-history to write without a record.
    --- exit 2
    ");

    let mut damaged =
        std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/history-format-1.db")).unwrap();
    damaged[4096..8192].fill(0xAB);
    for corrupt in [b"not a database at all".to_vec(), damaged] {
        cluster.write("history/history.db", &corrupt);
        cluster.run("scale brokers --replicas 4").exits(2).says("is corrupt").says("Move the file aside");
        assert_eq!(std::fs::read(cluster.path("history/history.db")).unwrap(), corrupt);
    }
    assert_eq!(cluster.get(BROKERS)["spec"]["replicas"], 3);

    cluster.run("scale brokers --replicas 4 --no-history").exits(0);
    assert!(cluster.get(BROKERS)["metadata"]["annotations"].is_null());
}

#[test]
fn a_mangled_annotation_does_not_stop_a_scale() {
    let cluster = kraft_cluster(V1_2);
    for (mangled, count) in [("{oops", 4), ("[7, {\"id\": null}]", 5)] {
        cluster.edit(
            BROKERS,
            json!({"metadata": {"annotations": {"kubectl-strimzi/scaling-history": mangled}}}),
        );
        cluster.run(&format!("scale brokers --replicas {count}")).exits(0);
        as_teammate(&cluster, "history").exits(0).says(&format!("-> {count}"));
    }
}

#[test]
fn the_first_database_format_opens() {
    let cluster = Sandbox::on(V0_45);
    let fixture =
        std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/history-format-1.db")).unwrap();
    cluster.write("history/history.db", fixture);
    // Records are keyed by the server's address, which is new in each run.
    let proxy = Proxy::start(&cluster, |_| Fault::None);
    database(&cluster)
        .execute("UPDATE scaling_records SET server = ?", [proxy.flag.trim_start_matches("--server ")])
        .unwrap();
    assert_snapshot!(cluster.run_unwrapped(&format!("history -n kafka -o wide {}", proxy.flag)), @"
    TIME (UTC)        RESOURCE          COMPONENT  REPLICAS  NODES   STATE    OUTCOME    USER   COMMAND  GENERATION  ID
    2026-12-25T19:51  Kafka/my-cluster  kafka      3 -> 5    +[3,4]  applied  timed-out  admin  undo     3           79f059e7-f3ba-42a6-916b-9938b11254b7
    2026-12-25T19:51  Kafka/my-cluster  kafka      5 -> 3    -[3,4]  applied  -          admin  scale    2           74d78c78-219a-4370-99b1-5c227fd3d561
    --- stderr
    Read in context PROXY, namespace kafka.
    --- exit 0
    ");
    let oldest = cluster.json(0, &format!("history -n kafka {}", proxy.flag))["items"][1].clone();
    assert_eq!(oldest["storageBefore"], zookeeper_kafka()["spec"]["kafka"]["storage"]);
}

#[test]
fn the_first_annotation_and_condition_formats_are_read() {
    let cluster = Sandbox::on(V0_45);
    cluster.create([zookeeper_kafka()]);
    let uid = cluster.get(KAFKA)["metadata"]["uid"].as_str().unwrap().to_owned();
    let message = format!(
        "previousReplicas=2 replicas=5 component=kafka name=my-cluster generation=1 previousNodeIds=0,1 uid={uid} id=a"
    );
    cluster.set_status(
        KAFKA,
        json!({"conditions": [condition("ScalingRequested", "KubectlStrimzi", &message)]}),
    );
    cluster
        .run("scale my-cluster --replicas 6 --dry-run")
        .says("nodes 0,1 from the scaling record in the status condition");

    let entries = json!([{
        "id": "b", "time": "2026-01-02T03:04:05Z", "user": "admin", "command": "scale", "uid": uid, "component": "kafka",
        "previousReplicas": 6, "replicas": 5, "previousNodeIds": [0, 1, 2, 3, 4, 5], "nodeIds": [0, 1, 2, 3, 4], "generation": 1,
        "removedOverrides": [{"volume": 0, "broker": 5, "class": "fast"}],
    }]);
    cluster.edit(
        KAFKA,
        json!({"metadata": {"annotations": {"kubectl-strimzi/scaling-history": entries.to_string()}}}),
    );
    cluster.run("undo my-cluster").exits(0);
    assert_eq!(
        cluster.get(KAFKA)["spec"]["kafka"]["storage"]["volumes"][0]["overrides"][5],
        json!({"broker": 5, "class": "fast"})
    );
}
