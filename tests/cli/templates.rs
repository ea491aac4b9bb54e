use crate::prelude::*;

fn cluster_with_templates() -> [Value; 3] {
    let template = json!({
        "kafkaContainer": {"env": [{"name": "AWS_SECRET_ACCESS_KEY", "value": "hunter2"}]},
        "persistentVolumeClaim": {"metadata": {"annotations": {"argocd.argoproj.io/sync-options": "Prune=false"}}},
        "bootstrapService": {"metadata": {"labels": {"team": "data"}}},
    });
    [
        with(kraft_kafka(), json!({"spec": {"kafka": {"template": template, "jvmOptions": {"-Xmx": "2g"}}}})),
        with(
            brokers(3),
            json!({"spec": {"template": {"pod": {"priorityClassName": "high"}, "persistentVolumeClaim": {}}}}),
        ),
        controllers(),
    ]
}

fn running(release: Strimzi) -> Sandbox {
    let cluster = Sandbox::on(release);
    cluster.create(cluster_with_templates());
    cluster.reconcile();
    cluster
}

#[test]
fn from_0_49_each_section_comes_whole_from_one_side() {
    let cluster = running(V1_2);
    assert_snapshot!(cluster.run("templates kafka/my-cluster"), @r#"
    Kafka/my-cluster (local, demo), Strimzi 1.2.0 (from the Kafka's status)

    SECTION                brokers                      controllers
    pod                    pool                         unset
    persistentVolumeClaim  reset by {} (not inherited)  Kafka
    kafkaContainer         Kafka                        Kafka
    jvmOptions             Kafka                        Kafka

    Pool brokers
      Not inherited from the Kafka:
        persistentVolumeClaim.metadata.annotations["argocd.argoproj.io/sync-options"]
      Effective:
        jvmOptions:
          -Xmx: 2g
        template:
          kafkaContainer:
            env:
            - name: AWS_SECRET_ACCESS_KEY
              value: (masked)
          pod:
            priorityClassName: high

    Pool controllers
      Effective:
        jvmOptions:
          -Xmx: 2g
        template:
          kafkaContainer:
            env:
            - name: AWS_SECRET_ACCESS_KEY
              value: (masked)
          persistentVolumeClaim:
            metadata:
              annotations:
                argocd.argoproj.io/sync-options: Prune=false

    Cluster-wide, whatever the pools set
        bootstrapService:
          metadata:
            labels:
              team: data
    --- exit 0
    "#);
    let item = cluster.json(0, "template knp/brokers")["items"][0].clone();
    assert_eq!((&item["pool"], &item["hidden"]), (&json!("brokers"), &json!(["persistentVolumeClaim"])));
    assert_eq!(item["sources"]["kafkaContainer"], "Kafka");
    assert_eq!(
        item["template"]["kafkaContainer"],
        cluster_with_templates()[0]["spec"]["kafka"]["template"]["kafkaContainer"]
    );
    assert_eq!(finding(&cluster.json(0, "warnings"), "template-hidden")["severity"], "note");
}

#[test]
fn before_0_49_any_pool_template_hides_all_and_an_upgrade_changes_that() {
    let cluster = running(V0_48);
    assert_eq!(cluster.problems(0, "warnings"), ["warning template-hidden"]);
    assert_snapshot!(cluster.run("templates brokers --compare-to 0.49"), @r#"
    Kafka/my-cluster (local, demo), Strimzi 0.48.0 (from the Kafka's status)

    SECTION                brokers
    pod                    pool
    persistentVolumeClaim  reset by {} (not inherited)
    kafkaContainer         unset (not inherited)
    jvmOptions             Kafka

    Pool brokers
      Not inherited from the Kafka:
        persistentVolumeClaim.metadata.annotations["argocd.argoproj.io/sync-options"],
        kafkaContainer.env[AWS_SECRET_ACCESS_KEY]
      On Strimzi 0.49 this changes kafkaContainer, and the pods would restart:
        --- 0.48.0
        +++ 0.49
        @@ -1,5 +1,9 @@
         jvmOptions:
           -Xmx: 2g
         template:
        +  kafkaContainer:
        +    env:
        +    - name: AWS_SECRET_ACCESS_KEY
        +      value: (masked)
           pod:
             priorityClassName: high
      To keep today's behaviour, add this to the pool first:
        spec:
          template:
            kafkaContainer: {}

    Cluster-wide, whatever the pools set
        bootstrapService:
          metadata:
            labels:
              team: data
    --- exit 0
    "#);

    let patch = &cluster.json(0, "templates brokers --compare-to 0.49")["items"][0]["comparison"]["patch"];
    cluster.run(&format!("patch brokers -p '{patch}'")).exits(0);
    cluster.run("templates brokers --compare-to 0.49").says("No change on Strimzi 0.49.");
}

#[test]
fn a_write_that_newly_hides_something_says_so() {
    let cluster = running(V0_48);
    let hidden = |arguments: &str| {
        let report = cluster.json(0, arguments);
        let new = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row["code"] == "template-hidden" && row["preexisting"] == false);
        new.count()
    };
    assert_eq!(hidden("scale brokers --replicas 4"), 0);
    assert_eq!(hidden("patch controllers -p 'spec: {template: {}}'"), 2);
    cluster
        .run("patch controllers -p 'spec: {template: null}'")
        .exits(0)
        .says("gains kafkaContainer.env[AWS_SECRET_ACCESS_KEY]")
        .never_says("hunter2");
}

#[test]
fn files_need_no_cluster_and_an_open_range_is_said_to_be_open() {
    let shell = Shell::offline();
    shell.write_all(
        "cluster.json",
        &cluster_with_templates()
            .map(|resource| with(resource, json!({"apiVersion": "kafka.strimzi.io/v1beta2"}))),
    );
    shell
        .run("templates -f cluster.json")
        .exits(0)
        .says("the result for brokers differs within Strimzi 0.40 to 0.51");
    shell.run("templates -f cluster.json --strimzi-version 0.48").exits(0).never_says("differs");
    shell.run("warnings -f cluster.json").exits(0).says("On Strimzi 0.40 to 0.48");
}
