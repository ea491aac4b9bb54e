use crate::prelude::*;

const CLIENT: &str = "";
const SERVER: &str = "--server-side";

/// Each step changes, adds and drops fields.
fn steps() -> Vec<[Value; 2]> {
    let step = |kafka: Value, pool: Value| [with(kraft_kafka(), kafka), with(brokers(3), pool)];
    vec![
        step(
            json!({"spec": {"kafka": {"config": {"a": 1, "b": 2}}}}),
            json!({"metadata": {"annotations": {"mine": "1"}}, "spec": {"jvmOptions": {"-Xmx": "1g"}}}),
        ),
        step(
            json!({"spec": {"kafka": {"config": {"b": 3, "c": 4}}, "entityOperator": {}}}),
            json!({"spec": {"replicas": 4}}),
        ),
        step(
            json!({"spec": {"kafka": {"config": {"d": "no"}}}}),
            json!({"metadata": {"labels": {"tier": "1"}}, "spec": {"replicas": 5, "template": {"pod": {}}}}),
        ),
        step(json!({"spec": {"kafka": {"jvmOptions": {"-Xms": "1g"}}}}), json!({"spec": {"replicas": 5}})),
    ]
}

fn state(sandbox: &Sandbox) -> Vec<Value> {
    let bookkeeping = json!({"kubectl.kubernetes.io/last-applied-configuration": null, "kubectl-strimzi/scaling-history": null});
    let authored = |live: Value| {
        json!([
            live["spec"],
            live["metadata"]["labels"],
            with(live["metadata"]["annotations"].clone(), bookkeeping.clone())
        ])
    };
    [KAFKA, BROKERS].iter().map(|target| authored(sandbox.get(target))).collect()
}

#[test]
fn gives_the_same_specs_as_kubectl_when_the_two_take_turns() {
    for modes in [
        [CLIENT; 4],
        [SERVER; 4],
        [CLIENT, SERVER, SERVER, CLIENT],
        [CLIENT, CLIENT, SERVER, SERVER],
        [SERVER, CLIENT, CLIENT, SERVER],
    ] {
        let [reference, ours_first, ours_second] = [(); 3].map(|()| Sandbox::on(V1_2));
        for (index, (resources, mode)) in steps().into_iter().zip(modes).enumerate() {
            for (sandbox, is_ours) in
                [(&reference, false), (&ours_first, index % 2 == 0), (&ours_second, index % 2 == 1)]
            {
                sandbox.save("step.json", resources.clone());
                sandbox
                    .sh(&format!(
                        "kubectl {} apply {mode} -f step.json",
                        if is_ours { "strimzi" } else { "" }
                    ))
                    .exits(0);
                sandbox.edit(KAFKA, json!({"metadata": {"annotations": {"theirs": "kept"}}}));
                assert_eq!(state(sandbox), state(&reference), "step {index} of {modes:?}");
            }
        }
        let receipts =
            |sandbox: &Sandbox| sandbox.sh("KUBECTL_STRIMZI_HOME=none kubectl strimzi history").stdout;
        assert!(
            receipts(&ours_first).contains("4 -> 5") && receipts(&ours_second).contains("3 -> 4"),
            "kubectl's turn dropped a record in {modes:?}"
        );
    }
}

#[test]
fn writes_records_and_leaves_other_kinds_alone() {
    let cluster = kraft_cluster(V1_2);
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"password": "hunter2"}});
    cluster.save("all.json", [kraft_kafka(), brokers(4), topic("orders", 3), secret]);
    assert_snapshot!(cluster.run("apply -f all.json"), @"
    RESOURCE               COMPONENT  PREVIOUS  NEW  JOINING  LEAVING
    KafkaNodePool/brokers  pool       3         4    6        -

    ~ KafkaNodePool/brokers
        + 1 PVC created (100Gi, class standard): data-0-my-cluster-brokers-6
    + KafkaTopic/orders (new)

    Restarts: none.

    warning[pool-removed] KafkaNodePool/controllers
      The pool is not in the files. It is left running, but a tool that prunes would
      delete it with no check for partitions.
      Next: Add it to the files, or scale it to 0 first.

    note[brokers-empty] KafkaNodePool/brokers
      at spec.replicas (all.json:42:5)
      New broker 6 will be empty: Kafka moves no partitions there by itself.
      Next: Add Cruise Control, or move some with kafka-reassign-partitions.sh.

    Checked as Strimzi 1.2.0 in context local, namespace demo. Not checked: 1 other
      object (this command is only for Strimzi's kinds).
    Verdict: applied, with 1 warning. 2 resources changed.
    --- stderr
    notice: left alone, as this command is only for the Strimzi kinds that users
      write: Secret/keys
    --- exit 0
    ");
    assert_eq!(cluster.history(""), ["3>4 applied"]);
    assert!(cluster.exists("kafkatopics/orders") && cluster.exists("kafkanodepools/controllers"));
    cluster.sh("kubectl strimzi apply -f - < all.json").exits(0).says("the Strimzi resources are unchanged");
    cluster.sh("kubectl get secret keys").exits(1);
}

#[test]
fn one_refusal_writes_nothing() {
    let cluster = kraft_cluster(V1_2);
    let proxy = Proxy::start(&cluster, |_| Fault::None);
    let bad_label = with(topic("second", 1), json!({"metadata": {"labels": {"team": "not valid!"}}}));
    for (bad, flags, code) in [
        (with(controllers(), json!({"spec": {"replicas": 4}})), "", "error quorum-change"),
        (topic("second", 0), "", "error invalid-value"),
        (bad_label, "--allow server-refused", "error server-refused"),
        (
            with(topic("second", 1), json!({"apiVersion": "kafka.strimzi.io/v1beta2"})),
            "",
            "error unserved-api",
        ),
        (with(topic("second", 1), json!({"metadata": {"name": null}})), "", "error missing-field"),
        (brokers(4), "--server-side", "error server-refused"),
    ] {
        cluster.save("all.json", [topic("first", 1), bad]);
        let mut errors = cluster.problems(1, &format!("apply -f all.json {flags} {}", proxy.flag));
        errors.retain(|problem| problem.starts_with("error"));
        assert_eq!(errors, [code]);
    }
    assert_eq!(proxy.count(Request::is_write), 0);
    cluster.run("apply -f all.json --server-side --force-conflicts").exits(0);
}

#[test]
fn a_failure_midway_says_what_was_and_was_not_written() {
    let cluster = Sandbox::on(V1_2);
    let proxy = Proxy::start(&cluster, |request| {
        if request.is_write() && request.line.contains("kafkatopics") {
            Fault::Answer(403, r#"{"message": "over quota"}"#)
        } else {
            Fault::None
        }
    });
    cluster.save(
        "all.json",
        [topic("orders", 1), kraft_kafka(), brokers(1), member("KafkaUser", "app", json!({}))],
    );
    cluster.run(&format!("apply -f all.json {}", proxy.flag)).exits(2)
        .says("Written: KafkaNodePool/brokers, Kafka/my-cluster. Not written: KafkaTopic/orders, KafkaUser/app.")
        .says("KafkaTopic/orders was not written: the API server refused it: over quota");
    assert!(cluster.exists(KAFKA) && !cluster.exists("kafkausers/app"));
}

#[test]
fn a_dump_applies_unless_the_spec_has_moved_on() {
    let cluster = kraft_cluster(V1_2);
    cluster.run("scale brokers --replicas 4").exits(0);
    cluster
        .sh("kubectl get knp/brokers -o yaml | sed 's/^  replicas: 4/  replicas: 5/' > dump.yaml")
        .exits(0);
    cluster.reconcile();
    cluster.run("apply -f dump.yaml").exits(0);
    cluster.run("scale brokers --replicas 6").exits(0);
    assert_eq!(cluster.problems(1, "apply -f dump.yaml"), ["error count-changed"]);
    assert_eq!(cluster.history(""), ["5>6 applied", "4>5 applied", "3>4 applied"]);
}

#[test]
fn ambiguous_input_is_an_error() {
    let cluster = Sandbox::on(V1_2);
    cluster.save("twice.json", [topic("orders", 1), topic("orders", 2)]);
    cluster.run("apply -f twice.json").exits(2).says("KafkaTopic/orders is defined twice");
    cluster.save("stray.json", [with(topic("orders", 1), json!({"metadata": {"namespace": "elsewhere"}}))]);
    cluster.run("apply -f stray.json -n default").exits(2).says("is for namespace elsewhere");
}
