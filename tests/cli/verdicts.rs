//! An answer that was not read, or not understood, is never a pass.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::prelude::*;

const UNAUTHORIZED: &str =
    r#"{"kind": "Status", "code": 401, "reason": "Unauthorized", "message": "Unauthorized"}"#;

#[test]
fn an_expired_token_passes_no_file() {
    let cluster = Sandbox::on(V1_2);
    let proxy = Proxy::start(&cluster, |_| Fault::Answer(401, UNAUTHORIZED));
    for (spec, status) in [(json!({"partitons": 1}), 1), (json!({}), 2)] {
        cluster.save("topic.json", [with(topic("t", 1), json!({"spec": spec}))]);
        assert!(cluster.run(&format!("warnings -f topic.json {}", proxy.flag)).status >= status);
    }
}

#[test]
fn a_watch_resolves_nothing_that_it_could_not_read() {
    static IS_DENIED: AtomicBool = AtomicBool::new(false);
    let cluster = kraft_cluster(V1_2);
    cluster.create([topic("t", 1)]);
    cluster.set_status(
        "kafkatopics/t",
        json!({"observedGeneration": 1, "conditions": [condition("NotReady", "KafkaError", "Broken")]}),
    );
    let proxy = Proxy::start(&cluster, |request| {
        match IS_DENIED.load(Ordering::Relaxed) && request.line.contains("kafkatopics") {
            true => Fault::Answer(
                403,
                r#"{"kind": "Status", "code": 403, "reason": "Forbidden", "message": "kafkatopics is forbidden: User \"u\" cannot list resource"}"#,
            ),
            false => Fault::None,
        }
    });
    let mut watching = cluster.spawn(&format!("warnings --watch {}", proxy.flag));
    watching.sees("Broken");
    IS_DENIED.store(true, Ordering::Relaxed);
    cluster.write_kafka_status(&[condition("NotReady", "Later", "The next change")]);
    watching.sees("The next change");
    // Not INT: a watch has no handler for it, and a job in the background inherits it as ignored.
    watching.signal("TERM");
    watching.finish().never_says("resolved");
}

#[test]
fn a_reply_of_200_is_not_taken_for_our_write() {
    let cluster = kraft_cluster(V1_2);
    let proxy =
        Proxy::start(
            &cluster,
            |request| if request.is_spec_write() { Fault::Answer(200, "{}") } else { Fault::None },
        );
    cluster
        .run(&format!("scale brokers --replicas 4 {}", proxy.flag))
        .exits(2)
        .never_says("Verdict: applied");
}

#[test]
fn a_full_quota_is_no_missing_right() {
    let cluster = kraft_cluster(V1_2);
    cluster.save("topic.json", [topic("t", 1)]);
    let quota = r#"{"kind": "Status", "code": 403, "reason": "Forbidden", "message": "kafkatopics \"t\" is forbidden: exceeded quota: topics"}"#;
    let proxy = Proxy::start(&cluster, move |request| {
        if request.line.starts_with("POST") { Fault::Answer(403, quota) } else { Fault::None }
    });
    cluster.run(&format!("plan -f topic.json {}", proxy.flag)).exits(1).says("exceeded quota");
}

#[test]
fn a_resource_that_cannot_be_parsed_is_named_and_hides_no_other() {
    let cluster = kraft_cluster(V1_2);
    let deep = format!("{}1{}", "{\"a\":".repeat(200), "}".repeat(200));
    cluster.write(
        "deep.json",
        cluster
            .versioned(with(topic("deep", 1), json!({"spec": {"config": "DEEP"}})))
            .to_string()
            .replace("\"DEEP\"", &deep),
    );
    cluster.sh("kubectl create -f deep.json").exits(0);
    cluster.create([topic("wide", 9)]);
    cluster.run("warnings").says("KafkaTopic/deep").says("too-few-brokers");
}

#[test]
fn apply_drops_nulls_as_kubectl_does_and_writes_a_pools_spec_last() {
    static LATE_WRITE: AtomicBool = AtomicBool::new(false);
    let cluster = kraft_cluster(V1_2);
    let mut with_null = topic("t", 1);
    with_null["spec"]["config"] = json!({"retention.ms": null, "segment.ms": 1000});
    cluster.save("topic.json", [with_null]);
    for (flags, count) in [("", 4), ("--server-side --force-conflicts", 5)] {
        cluster.save("pool.json", [brokers(count)]);
        let (server, url) = (cluster.server, cluster.url(BROKERS));
        let proxy = Proxy::start(&cluster, move |request| {
            let is_after_the_spec = || server.request("GET", &url, &Value::Null)["spec"]["replicas"] == count;
            LATE_WRITE.fetch_or(
                request.is_write() && request.line.contains("kafkanodepools") && is_after_the_spec(),
                Ordering::Relaxed,
            );
            Fault::None
        });
        cluster.run(&format!("apply -f pool.json -f topic.json {flags} {}", proxy.flag)).exits(0);
        assert!(!LATE_WRITE.load(Ordering::Relaxed), "{flags}");
        assert_eq!(cluster.get("kafkatopics/t")["spec"]["config"], json!({"segment.ms": 1000}));
        cluster.save("topic.json", [topic("other", 1)]);
    }
}

#[test]
fn only_the_exact_word_false_makes_a_topic_unmanaged() {
    let shell = Shell::offline();
    for (word, status, expected) in [("false", 0, &NONE[..]), ("False", 1, &["error resource-removed"])] {
        let annotated = json!({"apiVersion": "kafka.strimzi.io/v1", "metadata": {"annotations": {"strimzi.io/managed": word}}});
        let kept = with(topic("kept", 1), json!({"apiVersion": "kafka.strimzi.io/v1"}));
        shell.write_all("old.json", &[with(topic("t", 1), annotated), kept.clone()]);
        shell.write_all("new.json", &[kept]);
        assert_eq!(shell.problems(status, "plan --from old.json -f new.json"), expected, "{word}");
    }
}

#[test]
fn no_field_manager_of_ours_is_one_that_flux_erases() {
    let cluster = kraft_cluster(V1_2);
    cluster.run("scale brokers --replicas 4 --node-ids 9").exits(0);
    let pool = cluster.get(BROKERS);
    let owner = pool["metadata"]["managedFields"]
        .as_array()
        .unwrap()
        .iter()
        .find(|entry| entry.to_string().contains("scaling-history"));
    assert_eq!(owner.unwrap()["manager"], "strimzi-plugin");
}

#[test]
fn a_gate_over_an_empty_selection_does_not_pass() {
    let cluster = kraft_cluster(V1_2);
    for command in ["status", "warnings"] {
        cluster.run(&format!("{command} -l team=typo")).exits(0);
        cluster.run(&format!("{command} -l team=typo --fail-on error")).exits(2).says("nothing was checked");
        cluster.run(&format!("{command} -n kafak --fail-on warning")).exits(2);
    }
    cluster.run("status -l team=typo").says("No Kafka with the labels team=typo");
}

#[test]
fn a_zookeeper_cluster_is_refused_on_every_release_without_zookeeper() {
    let shell = Shell::offline();
    shell.write("kafka.json", zookeeper_kafka().to_string());
    for release in ["0.46", "0.47", "0.48", "0.51"] {
        shell
            .run(&format!("warnings --local -f kafka.json --strimzi-version {release}"))
            .exits(1)
            .says("error[zookeeper-unsupported]");
    }
}

#[test]
fn a_cluster_whose_pod_set_is_gone_is_neither_ready_nor_done() {
    let cluster = kraft_cluster(V1_2);
    cluster.delete("strimzipodsets/my-cluster-brokers");
    cluster.run("status my-cluster").says("Degraded").says("No pod of my-cluster-brokers exists");
    cluster.run("wait my-cluster --timeout 3s").exits(1).never_says("Outcome: done");
}

#[test]
fn a_misspelt_policy_does_not_begin_compaction() {
    let shell = Shell::offline();
    let old = with(topic("t", 1), json!({"apiVersion": "kafka.strimzi.io/v1"}));
    shell.write("old.json", old.to_string());
    shell.write(
        "new.json",
        with(old, json!({"spec": {"config": {"cleanup.policy": "compacted"}}})).to_string(),
    );
    shell.run("plan --from old.json -f new.json").exits(1).never_says("Compaction begins");
}
