//! `--contexts`.

use crate::prelude::*;

/// `prod-eu` and `prod-us` have a cluster each, on two servers. Nothing listens for `prod-down`.
fn fleet() -> [Sandbox; 2] {
    let [eu, us] = [V1_2, V0_48].map(kraft_cluster);
    us.write_kafka_status(&[condition("NotReady", "TimeoutException", "A pod is not ready")]);
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let view = |sandbox: &Sandbox| {
        serde_json::from_str::<Value>(&sandbox.sh("kubectl config view --raw -o json").stdout).unwrap()
    };
    let mut config = json!({"apiVersion": "v1", "kind": "Config", "current-context": "prod-eu", "clusters": [], "users": [], "contexts": []});
    for (name, sandbox, server) in [
        ("prod-eu", &eu, None),
        ("prod-us", &us, None),
        ("prod-down", &eu, Some(format!("https://{closed}"))),
    ] {
        let own = view(sandbox);
        let cluster = with(
            own["clusters"][0]["cluster"].clone(),
            server.map_or(json!({}), |server| json!({"server": server})),
        );
        let context = json!({"cluster": name, "user": name, "namespace": sandbox.namespace});
        for (key, value) in
            [("cluster", cluster), ("user", own["users"][0]["user"].clone()), ("context", context)]
        {
            config[format!("{key}s")].as_array_mut().unwrap().push(json!({"name": name, key: value}));
        }
    }
    eu.write("kubeconfig", config.to_string());
    [eu, us]
}

#[test]
fn a_context_that_cannot_be_reached_hides_no_other() {
    let [shell, _us] = fleet();
    shell
        .run_unwrapped("status --contexts prod-eu,prod-us")
        .exits(0)
        .says("CONTEXT")
        .says("prod-eu")
        .says("NotReady");
    for command in ["status", "warnings", "history"] {
        shell.run(&format!("{command} --contexts 'prod-*'")).exits(2).says("prod-down");
    }
    let report = shell.json(2, "warnings --contexts 'prod-*'");
    let failure = finding(&report, "not-ready");
    assert_eq!(failure["context"], "prod-us");
    assert!(failure["command"].as_str().unwrap().contains("--context prod-us"), "{failure}");

    shell.run("status --contexts 'staging*'").exits(2).says("staging*");
    shell.run("scale brokers --replicas 4 --contexts prod-eu").exits(2).says("--contexts");
}

#[test]
fn a_suggested_command_keeps_the_connection_flags() {
    let cluster = kraft_cluster(V1_2);
    cluster.write_kafka_status(&[condition("NotReady", "TimeoutException", "A pod is not ready")]);
    let report = cluster.json(1, "warnings --context local --kubeconfig kubeconfig");
    let command = finding(&report, "not-ready")["command"].as_str().unwrap();
    assert!(
        ["-n demo", "--context local", "--kubeconfig kubeconfig"].iter().all(|flag| command.contains(flag)),
        "{command}"
    );
}

#[test]
fn the_table_says_why_a_context_was_not_read_within_80_columns() {
    let [shell, _us] = fleet();
    shell.set_status(KAFKA, json!({"kafkaVersion": "4.3.1"}));
    let words_of = |arguments: &str| {
        let table = shell.run(&format!("status {arguments}")).exits(2).stdout;
        table.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    shell.sh("kubectl config set-credentials stranger --token wrong").exits(0);
    shell.sh("kubectl config set-context expired --cluster prod-eu --user stranger").exits(0);
    for (arguments, state) in [
        ("--contexts prod-down", "Unreachable"),
        ("--contexts expired", "SignInFailed"),
        ("kafka/absent --contexts prod-eu", "NotFound"),
    ] {
        let words = words_of(arguments);
        assert!(words.contains(&format!("- {state} -")), "{arguments}: {words}");
    }

    let long = "arn:aws:eks:eu-west-1:000000000000:cluster/production";
    shell.sh(&format!("kubectl config rename-context prod-eu {long}")).exits(0);
    let table = shell.run("status --contexts 'arn*,prod-us'").exits(0).says(long).says("4.3.1").stdout;
    assert!(table.lines().all(|line| line.len() <= 80), "{table}");
}
