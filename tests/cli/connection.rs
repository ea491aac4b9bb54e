//! Connecting and behaving as kubectl does.

use crate::prelude::*;
use crate::support::server::Server;

const WORKS: &str = "status my-cluster";

struct Admin {
    server: String,
    authority: String,
    token: String,
}

fn admin(cluster: &Sandbox) -> Admin {
    let field =
        |path: &str| cluster.sh(&format!("kubectl config view --raw -o 'jsonpath={{{path}}}'")).stdout;
    Admin {
        server: field(".clusters[0].cluster.server"),
        authority: field(".clusters[0].cluster.certificate-authority"),
        token: field(".users[0].user.token"),
    }
}

/// Replaces the kubeconfig with one whose user is `user`.
fn sign_in_with(cluster: &Sandbox, admin: &Admin, user: Value) {
    cluster.write("kubeconfig", json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u", "namespace": cluster.namespace}}],
        "clusters": [{"name": "c", "cluster": {"server": admin.server, "certificate-authority": admin.authority}}],
        "users": [{"name": "u", "user": user}],
    }).to_string());
}

#[test]
fn flags_alone_can_connect() {
    let cluster = kraft_cluster(V1_2);
    let Admin { server, authority, token } = admin(&cluster);
    let bare = |flags: &str| {
        cluster
            .sh(&format!("KUBECONFIG=none kubectl strimzi {WORKS} -n {} {flags}", cluster.namespace))
            .never_says(&token)
    };
    bare(&format!("--server {server} --token {token} --certificate-authority {authority} -v"))
        .exits(0)
        .says("GET https://127.0.0.1");
    bare(&format!("-s {} --token {token} --insecure-skip-tls-verify", server.trim_start_matches("https://")))
        .exits(2)
        .says("Write it as https://HOST:PORT");
    bare(&format!("-s {server} --token {token} --insecure-skip-tls-verify")).exits(0);
    bare(&format!("--server {server} --token {token}")).exits(2).says("cannot connect");
    bare(&format!("--server {server} --token wrong --insecure-skip-tls-verify"))
        .exits(2)
        .says("did not accept your credentials");
    bare(&format!("--server {server} --certificate-authority {authority} --insecure-skip-tls-verify"))
        .exits(2)
        .says("contradicts");
    bare("--server '://'").exits(2).says("not the address of a server");
    bare("--kubeconfig kubeconfig").exits(0);
    assert_snapshot!(bare(""), @"
    --- stderr
    error: found no kubeconfig with a context.
    hint: Set KUBECONFIG, or pass --kubeconfig FILE.
    --- exit 2
    ");
}

#[test]
fn chooses_context_cluster_and_user_as_kubectl_does() {
    let cluster = kraft_cluster(V1_2);
    cluster.write(
        "first",
        "apiVersion: v1\nkind: Config\ncurrent-context: ''\nusers: [{name: nobody, user: {token: wrong}}]\n",
    );
    let merged = |flags: &str| {
        cluster.sh(&format!("KUBECONFIG=missing:first:kubeconfig kubectl strimzi {WORKS} {flags}"))
    };
    merged("").exits(0);
    merged("--context local --cluster local --user admin").exits(0);
    merged("--user nobody").exits(2).says("did not accept");
    merged("-n default").exits(2).says("in namespace default");
    merged("--as somebody").exits(2).says("you may not read");
    merged("--as somebody --as-group system:masters").exits(0);
    for what in ["context", "cluster", "user"] {
        merged(&format!("--{what} typo")).exits(2).says(&format!("no {what} named \"typo\""));
    }
}

#[test]
fn a_broken_kubeconfig_is_an_error_that_quotes_nothing() {
    let cluster = Sandbox::on(V1_2);
    let in_cluster = Proxy::start(&cluster, |_| Fault::None);
    let port = in_cluster.flag.rsplit(':').next().unwrap();
    cluster.write("kubeconfig", "users:\n- name: u\n  user: {token: hunter2, [\n");
    let run = cluster.sh(&format!(
        "KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT={port} kubectl strimzi status"
    ));
    run.exits(2).says("not a valid kubeconfig").never_says("hunter2");
    assert_eq!(in_cluster.requests().len(), 0);
}

#[test]
fn a_token_file_may_end_in_a_newline_and_an_exec_plugin_runs_once() {
    let cluster = kraft_cluster(V1_2);
    let admin = admin(&cluster);
    cluster.write("token", format!("{}\n", admin.token));
    sign_in_with(&cluster, &admin, json!({"token": "stale", "tokenFile": cluster.path("token")}));
    cluster.run(WORKS).exits(0);

    let version = "client.authentication.k8s.io/v1";
    cluster.write(
        "credential",
        json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": admin.token}})
            .to_string(),
    );
    let plugin = |command: &str, script: &str| json!({"token": "", "exec": {"apiVersion": version, "command": command, "args": ["-c", script], "installHint": "Install it."}});
    sign_in_with(&cluster, &admin, plugin("sh", "echo run >> runs; cat credential"));
    cluster.run("scale brokers --replicas 4").exits(0);
    assert_eq!(std::fs::read_to_string(cluster.path("runs")).unwrap(), "run\n");
    assert!(
        !String::from_utf8_lossy(&std::fs::read(cluster.path("history/history.db")).unwrap())
            .contains(&admin.token)
    );

    sign_in_with(&cluster, &admin, plugin("sh", "cat credential; exit 3"));
    cluster.run(WORKS).exits(2).says("credential plugin sh failed").never_says(&admin.token);
    sign_in_with(&cluster, &admin, plugin("absent", ""));
    cluster.run(WORKS).exits(2).says("hint: Install it.");
}

#[test]
fn says_who_it_is_and_sends_no_token_over_plain_http() {
    let cluster = kraft_cluster(V1_2);
    let proxy = Proxy::start(&cluster, |_| Fault::None);
    cluster.run(&format!("{WORKS} {}", proxy.flag)).exits(0);
    assert!(proxy.requests().iter().all(|request| request.headers.contains("user-agent: kubectl-strimzi/")
        && !request.headers.contains("authorization")));
}

#[test]
fn a_server_without_strimzi_and_then_with_v1beta1() {
    let server: &Server = Box::leak(Box::new(Server::start()));
    let sandbox = Sandbox::on_server(server, V0_32);
    sandbox.run("scale my-cluster --replicas 3").exits(2).says("has no Strimzi CRDs");

    let mut crd =
        V0_32.compact_crds().into_iter().find(|crd| crd["spec"]["names"]["kind"] == "Kafka").unwrap();
    let version = &mut crd["spec"]["versions"][0];
    *version = with(
        version.clone(),
        json!({"name": "v1beta1", "deprecated": true, "deprecationWarning": "v1beta1 is old"}),
    );
    server.install(&[crd]);
    sandbox.write_all(
        "kafka.json",
        &[with(zookeeper_kafka(), json!({"apiVersion": "kafka.strimzi.io/v1beta1"}))],
    );
    sandbox.run("apply -f kafka.json").exits(0);
    let run = sandbox.run("scale my-cluster --replicas 3").exits(0).says("Strimzi 0.12 to 0.21 (a guess)");
    assert_eq!(run.stderr.matches("the API server warns: v1beta1 is old").count(), 1);
}

#[test]
fn completes_commands_flags_codes_and_live_names() {
    let cluster = kraft_cluster(V1_2);
    cluster
        .sh("mkdir bin && kubectl strimzi completion > bin/kubectl_complete-strimzi && chmod +x bin/*")
        .exits(0);
    for (words, expected) in [
        ("s", "status scale :4"),
        ("scale ''", "kafka/my-cluster kafkanodepool/brokers kafkanodepool/controllers :4"),
        ("scale --replicas 3 knp/b", "knp/brokers :4"),
        ("undo knp c", "controllers :4"),
        ("scale -n default ''", ":4"),
        ("scale brokers --re", "--replicas --rebalance --request-timeout :4"),
        ("scale --allow storage-r", "storage-rejected :4"),
        ("explain quorum-c", "quorum-change :4"),
        ("warnings -n kube-s", "kube-system :4"),
        ("warnings -o=s", "sarif :4"),
        ("warnings --context ''", "local :4"),
        ("plan -f ''", ":0"),
        ("status --kubeconfig nowhere ''", ":4"),
    ] {
        let run = cluster.sh(&format!("kubectl __complete strimzi {words}")).exits(0);
        assert_eq!(run.stdout.split_whitespace().collect::<Vec<_>>().join(" "), expected, "{words}");
    }
}

#[test]
fn the_completion_program_that_cargo_installs_works_too() {
    let run = Shell::offline().sh("kubectl __complete strimzi explain quorum-c").exits(0);
    assert_eq!(run.stdout, "quorum-change\n:4\n");
}

#[test]
fn a_closed_pipe_is_quiet_and_no_color_is_honoured() {
    let shell = Shell::offline();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = shell.command("kubectl strimzi explain").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(0), &b""[..]));

    let plan = format!("kubectl strimzi plan --from {} -f {}", example("before.yaml"), example("after.yaml"));
    shell.sh(&format!("CLICOLOR_FORCE=1 {plan}")).says("\u{1b}[31m");
    shell.sh(&format!("NO_COLOR=1 CLICOLOR_FORCE=1 {plan}")).never_says("\u{1b}");
}

#[test]
fn the_token_goes_only_where_kubectl_would_send_it() {
    let cluster = kraft_cluster(V1_2);
    let admin = admin(&cluster);
    let set = |setting: &str| {
        sign_in_with(&cluster, &admin, json!({"token": admin.token}));
        cluster.sh(&format!("kubectl config set clusters.c.{setting}")).exits(0);
    };
    set("insecure-skip-tls-verify true");
    cluster.run(WORKS).exits(2).says("both a CA and insecure-skip-tls-verify");

    set("certificate-authority-data eA==");
    cluster.run(WORKS).exits(2).says("both certificate-authority and certificate-authority-data");

    set("tls-server-name other.test");
    cluster.run(WORKS).exits(2).says("cannot connect");
    cluster.run(&format!("{WORKS} --server {}", admin.server)).exits(0);

    cluster.write("twice", "users: [{name: u, user: {token: one}}, {name: u, user: {token: two}}]\n");
    cluster.run(&format!("{WORKS} --kubeconfig twice")).exits(2).says("two users named \"u\"");

    cluster.write("quoted", "clusters: [{name: c, cluster: {insecure-skip-tls-verify: 'true'}}]\n");
    cluster.run(&format!("{WORKS} --kubeconfig quoted")).exits(2).says("neither true nor false");
    sign_in_with(&cluster, &admin, json!({"token": admin.token, "username": "u", "password": "p"}));
    cluster.run(WORKS).exits(2).says("both a token and a password");

    let proxy = Proxy::start(&cluster, |_| Fault::Answer(403, ""));
    set(&format!("proxy-url {}", proxy.flag.trim_start_matches("--server ")));
    cluster.sh(&format!("NO_PROXY=127.0.0.1 kubectl strimzi {WORKS}")).exits(2);
    assert!(!proxy.requests().is_empty());
}
