//! What someone who knows kubectl types first.

use crate::prelude::*;

#[test]
fn kubectls_words_point_to_ours_and_a_typo_never_to_a_write() {
    let shell = Shell::offline();
    shell.write("kafka.yaml", "");
    shell.write("-x/kafka.yaml", "");
    for (typed, pointer) in [
        ("describe kafka my-cluster", "kubectl strimzi status"),
        ("get kafka", "kubectl strimzi status"),
        ("diff -f kafka.yaml", "kubectl strimzi plan -f"),
        ("lint", "kubectl strimzi warnings -f"),
        ("create", "kubectl strimzi apply -f"),
        ("rollout restart kafka/a", "kubectl strimzi restart"),
        ("rollout status kafka/a", "kubectl strimzi wait"),
        ("rollout", "kubectl strimzi wait"),
        ("upgrade", "--upgrade-to"),
        ("chekc", "Did you mean check?"),
        ("check kafka.yaml kafka.yaml", "check -f kafka.yaml"),
        ("check -f -x", "-f ./-x"),
        ("wait a --for=condition=Ready", "kubectl strimzi wait --help"),
        ("wait a --timeuot 1s", "Did you mean --timeout?"),
        ("plan -f kafka.yaml --local", "--from-ref"),
        ("statsu", "Did you mean status?"),
        ("resiez", "--help lists the commands"),
        ("check kafka.yaml", "kubectl strimzi check -f kafka.yaml"),
        ("apply kafka.yaml", "-f kafka.yaml"),
        ("plan", "Name the files with -f, -k or --helm."),
        ("warnings -f kafka.yaml --fix --dry-run", "--diff"),
    ] {
        shell.run(typed).exits(2).says(pointer);
    }
    shell.run("version").exits(0).says(env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_help_groups_the_commands_and_lists_the_connection_flags_once() {
    let shell = Shell::offline();
    assert_snapshot!(shell.run("-h"), @"
    Know what the Strimzi operator will do with an edit, and what it did

    Usage: kubectl strimzi [OPTIONS] <COMMAND>

    Look at a cluster or at files:
      status      Show how a cluster is, and why
      warnings    List the problems in a cluster or in files. Also called check
      templates   Show the template that each node pool really gets
      history     Show the recorded changes of replica counts, newest first
      wait        Wait until the operator has finished with a resource, whoever
                  changed it
      explain     Explain a finding's code or a rule, or list the codes

    Preview a change:
      plan        Show what a set of manifests would do, and write nothing

    Change a cluster (each takes --dry-run):
      apply       Check Strimzi's manifests together, then apply them as kubectl
                  does
      patch       Patch a resource, unless the operator would discard the result
      scale       Change a replica count, and record the previous one
      undo        Return to the previous replica count
      rebalance   Move partitions with Cruise Control, or approve, stop or refresh a
                  rebalance
      resize      Grow a volume on every node of a pool
      restart     Ask the operator to restart a cluster, a pool, some nodes, a pod
                  or a connector
      renew       Ask the operator to renew a certificate authority
      pause       Stop the operator from reconciling a resource
      resume      Let the operator reconcile a paused resource again

    Set up:
      completion  Print the script that gives kubectl tab completion for this plugin

    Upgrade Strimzi:
      kubectl strimzi warnings --upgrade-to 1.2             The route, step by step
      kubectl strimzi warnings --upgrade-to 1.2 -f . --fix  Convert the files

    Examples:
      kubectl strimzi status my-cluster
      kubectl strimzi plan -f cluster.yaml
      kubectl strimzi scale kafka/my-cluster --replicas 5 --wait

    Exit status:
      0  done, or nothing found at the --fail-on level
      1  refused, found something, or a wait ended badly
      2  could not do the job

    Flags of every command:
      -n, --namespace <NAME>   The namespace, in place of the context's
          --kubeconfig <FILE>  The kubeconfig file, in place of $KUBECONFIG or
                               ~/.kube/config
          --context <NAME>     The kubeconfig context to use
      -v, --verbose[=<LEVEL>]  Show each request on stderr, without credentials
                               [alias: --v]
          --no-headers         Print tables without their headers
      -h, --help               Print help (see more with '--help')
      -V, --version            Print version
    --- exit 0
    ");
    assert_snapshot!(shell.run("wait -h"), @r"
    Wait until the operator has finished with a resource, whoever changed it


    Examples:
      kubectl strimzi wait kafka/my-cluster --timeout 30m

    Usage: kubectl strimzi wait [OPTIONS] <TARGET>

    Arguments:
      <TARGET>  KIND/NAME, KIND NAME, or a name that only one resource has

    Options:
          --timeout <DURATION>
              How long to wait; 0 for no limit [default: 15m]
          --strimzi-version <RELEASE>
              The operator's release, in place of the detected one
          --kafka
              Also ask Kafka itself, through a port-forward and with the operator's
              key [env: KUBECTL_STRIMZI_KAFKA=true]
      -o, --output <FORMAT>
              The output format [default: table] [possible values: table, wide,
              json, yaml]
          --no-headers
              Print tables without their headers
      -h, --help
              Print help (see more with '--help')

    For -n, --context and the other connection flags: kubectl strimzi --help
    --- exit 0
    ");
}

#[test]
fn a_bare_name_finds_a_topic_and_a_kind_asks_for_a_name() {
    let cluster = kraft_cluster(V1_2);
    cluster.create([topic("orders", 3), topic("my-cluster", 3)]);
    cluster.run("status orders").exits(0).says("KafkaTopic/orders");
    cluster.run("status my-cluster").exits(0).says("Kafka/my-cluster").never_says("name in Kafka");
    for command in ["templates orders", "restart orders", "scale orders --replicas 1", "history orders"] {
        cluster.run(command).exits(2).says("orders is a KafkaTopic, which this command does not take");
    }
    cluster.run("status knp").exits(2).says("knp/brokers, knp/controllers");
}

#[test]
fn apply_says_what_it_leaves_to_kubectl() {
    let cluster = kraft_cluster(V1_2);
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "logs"}, "data": {"log4j2.properties": ""}});
    cluster.save("same.json", [kraft_kafka(), map.clone()]);
    cluster.run("apply -f same.json").exits(0);
    cluster
        .run("apply -f same.json")
        .exits(0)
        .says("other objects were not compared")
        .never_says("no change");

    let logging = json!({"type": "external", "valueFrom": {"configMapKeyRef": {"name": "logs", "key": "log4j2.properties"}}});
    cluster.save("new.json", [with(kraft_kafka(), json!({"spec": {"kafka": {"logging": logging}}})), map]);
    cluster
        .run("apply -f new.json")
        .exits(1)
        .says("is in your files but not in the cluster")
        .says("kubectl apply");

    cluster.sh("kubectl create configmap logs --from-literal other=").exits(0);
    cluster.run("apply -f new.json").exits(1).says("not the one in your files").says("kubectl apply");
    cluster.run("plan -f new.json").exits(0);

    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "fresh"}});
    cluster.save("fresh.json", [namespace, with(topic("t", 1), json!({"metadata": {"namespace": "fresh"}}))]);
    cluster.run("apply -f fresh.json").exits(2).says("namespace fresh is in your files");
}

#[test]
fn apply_names_the_nested_folders_that_it_did_not_read() {
    let cluster = kraft_cluster(V1_2);
    cluster.save("top/a.json", [topic("a", 1)]);
    cluster.write("top/notes/other.yaml", "a: 1");
    cluster.run("apply -f top").exits(0);
    cluster.run("apply -f top").exits(0).says("Verdict: no change");
    cluster.save("top/nested/b.json", [topic("b", 1)]);
    cluster.run("apply -f top").exits(0).says("top/nested (nested folders need -R)").never_says("no change");
    cluster.run("apply -f top -f top/nested").exits(0).never_says("-R");
}

#[test]
fn a_value_with_a_unit_is_given_in_the_settings_own() {
    let shell = Shell::offline();
    let config = json!({"retention.ms": "7d", "segment.bytes": "1Gi", "segment.ms": "see www.example.com ##[error]", "::error::x": 1});
    let manifest = |config: Value| {
        with(topic("t", 1), json!({"apiVersion": "kafka.strimzi.io/v1", "spec": {"config": config}}))
    };
    shell.write("old.json", manifest(json!({})).to_string());
    shell.write("new.json", manifest(config).to_string());
    let plan = "plan --from old.json -f new.json";
    shell
        .run(plan)
        .says("Write 604800000.")
        .says("Write 1073741824.")
        .never_says("##[")
        .never_says(" ::error");
    let markdown = shell.run(&format!("{plan} -o markdown")).stdout;
    assert!(!markdown.split("```").next().unwrap().contains("www.example"), "{markdown}");
}
