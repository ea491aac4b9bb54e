//! Crashes, races and a server in trouble.

use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::prelude::*;

type MakeFault = fn() -> Fault;

fn on_the_write(cluster: &Sandbox, fault: MakeFault) -> Proxy {
    Proxy::start(cluster, move |request| if request.is_spec_write() { fault() } else { Fault::None })
}

fn scale_to_five(proxy: &Proxy) -> String {
    format!("scale brokers --replicas 5 {}", proxy.flag)
}

#[test]
fn killed_before_the_patch() {
    let cluster = kraft_cluster(V1_2);
    let proxy = on_the_write(&cluster, || Fault::Hang);
    let scale = cluster.spawn(&scale_to_five(&proxy));
    eventually("the write", || proxy.count(Request::is_spec_write) == 1);
    drop(scale);
    assert_eq!(cluster.history(&proxy.flag), ["3>5 not-applied"]);

    cluster.edit(BROKERS, json!({"spec": {"replicas": 5}}));
    assert_eq!(cluster.history(&proxy.flag), ["3>5 not-applied"], "someone else's write is not ours");
}

#[test]
fn killed_after_the_patch() {
    let cluster = kraft_cluster(V1_2);
    let proxy = on_the_write(&cluster, || Fault::HoldReply);
    let scale = cluster.spawn(&scale_to_five(&proxy));
    eventually("the write", || proxy.forwarded_writes() == 1);
    drop(scale);
    assert_eq!(cluster.history(&proxy.flag), ["3>5 applied"]);

    cluster.delete(BROKERS);
    assert_eq!(cluster.history(&proxy.flag), ["3>5 applied"], "the row was settled for good");
}

#[test]
fn a_lost_reply_is_settled_by_the_receipt() {
    let cluster = kraft_cluster(V1_2);
    let proxy = on_the_write(&cluster, || Fault::LoseReply);
    cluster.run(&scale_to_five(&proxy)).exits(0).says("Verdict: applied");
    cluster
        .run(&format!("patch brokers {} {}", set("/spec/storage/volumes/-", volume(1)), proxy.flag))
        .exits(0);
    assert_eq!(proxy.count(Request::is_spec_write), 2);
    assert_eq!(cluster.history(&proxy.flag), ["3>5 applied"]);
}

#[test]
fn twenty_concurrent_scales_form_an_unbroken_chain() {
    let cluster = kraft_cluster(V1_2);
    let scales: Vec<_> =
        (4..24).map(|count| cluster.spawn(&format!("scale brokers --replicas {count}"))).collect();
    scales.into_iter().for_each(|scale| drop(scale.finish().exits(0)));

    let records = cluster.json(0, "history")["items"].as_array().unwrap().clone();
    assert_eq!(records.len(), 20);
    let mut count = json!(3);
    for record in records.iter().rev() {
        assert_eq!((&record["state"], &record["previousReplicas"]), (&json!("applied"), &count));
        count = record["replicas"].clone();
    }
    assert_eq!(cluster.get(BROKERS)["spec"]["replicas"], count);
}

#[test]
fn another_writer_causes_a_new_judgement() {
    let shrunk = json!({"spec": {"storage": {"volumes": [with(volume(0), json!({"size": "1Gi"}))]}}});
    for (theirs, status, history) in
        [(json!({"spec": {"replicas": 4}}), 0, &["4>5 applied"][..]), (shrunk, 1, &NONE)]
    {
        let cluster = kraft_cluster(V1_2);
        let (server, url, once) = (cluster.server, cluster.url(BROKERS), Once::new());
        let proxy = Proxy::start(&cluster, move |request| {
            if request.is_spec_write() {
                once.call_once(|| drop(server.request("PATCH", &url, &theirs)));
            }
            Fault::None
        });
        cluster.run(&scale_to_five(&proxy)).exits(status);
        assert_eq!(cluster.history(&proxy.flag), history);
    }
}

#[test]
fn a_server_in_trouble_ends_with_a_clear_message() {
    let cluster = kraft_cluster(V1_2);
    let faults: [(MakeFault, &str); 4] = [
        (|| Fault::Answer(429, ""), "throttling requests (429)"),
        (|| Fault::Answer(503, ""), "unavailable (503)"),
        (|| Fault::Hang, "did not answer within 3s"),
        (|| Fault::Answer(200, "<html>"), "not what a Kubernetes API server sends"),
    ];
    for (fault, message) in faults {
        let for_everything = Proxy::start(&cluster, move |_| fault());
        let for_the_write = on_the_write(&cluster, fault);
        for proxy in [&for_everything, &for_the_write] {
            cluster.run(&(scale_to_five(proxy) + " --request-timeout 3s")).exits(2).says(message);
        }
        assert!(
            for_the_write.count(Request::is_spec_write) == 1 || message.contains("429"),
            "only an unread write is repeated"
        );
        assert!(!cluster.history(&for_the_write.flag).contains(&"3>5 applied".to_owned()));
    }
    assert_eq!(cluster.get(BROKERS)["metadata"]["generation"], 1);
}

#[test]
fn a_passing_429_is_waited_out() {
    let cluster = kraft_cluster(V1_2);
    let attempts = AtomicUsize::new(0);
    let proxy = Proxy::start(&cluster, move |request| {
        if request.is_spec_write() && attempts.fetch_add(1, Ordering::Relaxed) < 2 {
            Fault::Answer(429, "")
        } else {
            Fault::None
        }
    });
    cluster.run(&scale_to_five(&proxy)).exits(0);
    assert_eq!(cluster.history(&proxy.flag), ["3>5 applied"]);
    assert_eq!(cluster.get(BROKERS)["metadata"]["generation"], 2);
}

#[test]
fn a_list_is_followed_past_its_first_page() {
    let cluster = kraft_cluster(V1_2);
    cluster.create([topic("narrow", 1), topic("wide", 3)]);
    let first_page: &str = cluster.get("kafkatopics?limit=1").to_string().leak();
    let proxy = Proxy::start(&cluster, move |request| {
        let is_first = request.line.contains("kafkatopics") && !request.line.contains("continue=");
        if is_first { Fault::Answer(200, first_page) } else { Fault::None }
    });
    cluster
        .run(&format!("scale brokers --replicas 2 {}", proxy.flag))
        .exits(1)
        .says("KafkaTopic/wide needs 3");
}

#[test]
fn the_number_of_requests_does_not_grow_with_the_pools() {
    let cluster = kraft_cluster(V1_2);
    let requests = || {
        let proxy = Proxy::start(&cluster, |_| Fault::None);
        cluster.run(&format!("scale knp/brokers --replicas 2 --dry-run {}", proxy.flag)).exits(0);
        proxy.requests().len()
    };
    let with_two = requests();
    cluster.create((0..8).map(|number| pool(&format!("pool{number}"), &["broker"], 1)));
    cluster.reconcile();
    assert_eq!(requests(), with_two);
}
