use crate::prelude::*;

/// Plans one set of resources against another, with no cluster.
fn offline(version: &str, old: &[Value], new: &[Value]) -> Shell {
    let shell = Shell::offline();
    for (name, resources) in [("old.json", old), ("new.json", new)] {
        let versioned = resources.iter().map(|resource| {
            with(resource.clone(), json!({"apiVersion": format!("kafka.strimzi.io/{version}")}))
        });
        shell.write_all(name, &versioned.collect::<Vec<_>>());
    }
    shell
}

const PLAN: &str = "plan --from old.json -f new.json";

#[test]
fn the_example_as_text_and_as_a_comment() {
    let shell = Shell::offline();
    for name in ["before.yaml", "after.yaml"] {
        shell.write(name, std::fs::read(example(name)).unwrap());
    }
    assert_snapshot!(shell.run("plan --from before.yaml -f after.yaml"), @r#"
    RESOURCE               COMPONENT  PREVIOUS  NEW  JOINING  LEAVING
    KafkaNodePool/brokers  pool       3         4    6        -

    ~ KafkaNodePool/brokers
        ~ spec.storage.class: standard -> fast
        ~ spec.storage.size: 100Gi -> 200Gi
        ~ spec.template: unset ->
          {"kafkaContainer":{"env":[{"name":"TZ","value":"UTC"}]}}
        + 1 PVC created (100Gi, class standard): data-events-brokers-6
        ~ effective kafkaContainer gains kafkaContainer.env[TZ]; loses
          kafkaContainer.env[AWS_ROLE_ARN]

    Restarts: events-brokers-0 to -2, one at a time (their kafkaContainer changes).

    error[storage-rejected] KafkaNodePool/brokers
      at spec.storage.class (after.yaml:35:5)
      The volume cannot change its class from standard to fast. The operator will
      ignore every storage change in this edit. That includes: size from 100Gi to
      200Gi. It still adds node 6, on the old storage (class standard).
      Next: Keep class: standard. For different storage, add a JBOD volume or a node
            pool, move the data, then remove the old one.

    warning[template-hidden-by-pool] KafkaNodePool/brokers
      at spec.template.kafkaContainer (after.yaml:37:5)
      Pool brokers does not get kafkaContainer.env[AWS_ROLE_ARN]. It has its own
      kafkaContainer, so the Kafka's is not used.
      Next: Repeat what the pool needs under its spec.template.kafkaContainer.

    note[brokers-empty] KafkaNodePool/brokers
      at spec.replicas (after.yaml:30:3)
      New broker 6 will be empty: Kafka moves no partitions there by itself.
      Next: Add Cruise Control, or move some with kafka-reassign-partitions.sh.

    Checked as Strimzi 0.49 to 1.2 (a guess). Not checked without a cluster: PVCs,
      storage classes.
    KafkaNodePool/brokers: assumed to have nodes 0-2, as a fresh install would.
    Verdict: refused, with 1 error, 1 warning.
    --- exit 1
    "#);
    assert_snapshot!(shell.run("plan --from before.yaml -f after.yaml -o markdown --fail-on never"), @r#"
    ### Strimzi plan

    **Verdict: refused, with 1 error, 1 warning.**

    - **error** `storage-rejected` in KafkaNodePool/brokers, spec.storage.class, after.yaml:35:5<br>The volume cannot change its class from standard to fast. The operator will ignore every storage change in this edit. That includes: size from 100Gi to 200Gi. It still adds node 6, on the old storage (class standard). Keep class: standard. For different storage, add a JBOD volume or a node pool, move the data, then remove the old one.

    - **warning** `template-hidden-by-pool` in KafkaNodePool/brokers, spec.template.kafkaContainer, after.yaml:37:5<br>Pool brokers does not get kafkaContainer.env\[AWS\_ROLE\_ARN\]. It has its own kafkaContainer, so the Kafka's is not used. Repeat what the pool needs under its spec.template.kafkaContainer.

    - **note** `brokers-empty` in KafkaNodePool/brokers, spec.replicas, after.yaml:30:3<br>New broker 6 will be empty: Kafka moves no partitions there by itself. Add Cruise Control, or move some with kafka-reassign-partitions.sh.

    Restarts: events-brokers-0 to -2, one at a time (their kafkaContainer changes).

    | Resource | Component | Previous | New | Joining | Leaving |
    |---|---|---|---|---|---|
    | KafkaNodePool/brokers | pool | 3 | 4 | 6 |  |

    ```diff
    ~ KafkaNodePool/brokers
    ~     spec.storage.class: standard -> fast
    ~     spec.storage.size: 100Gi -> 200Gi
    ~     spec.template: unset -> {"kafkaContainer":{"env":[{"name":"TZ","value":"UTC"}]}}
    +     1 PVC created (100Gi, class standard): data-events-brokers-6
    ~     effective kafkaContainer gains kafkaContainer.env[TZ]; loses kafkaContainer.env[AWS_ROLE_ARN]
    ```

    <sub>Checked as Strimzi 0.49 to 1.2 (a guess). Not checked without a cluster: PVCs, storage classes.<br>KafkaNodePool/brokers: assumed to have nodes 0-2, as a fresh install would.</sub>
    --- exit 0
    "#);
}

#[test]
fn four_ways_to_make_one_edit_give_the_same_findings() {
    let cluster = Sandbox::on(V0_45);
    let kafka =
        with(kraft_kafka(), json!({"spec": {"kafka": {"config": {"default.replication.factor": 3}}}}));
    cluster.create([kafka.clone(), brokers(3), controllers()]);
    cluster.reconcile();
    cluster.sh("kubectl get kafkas,kafkanodepools -o yaml > old.yaml").exits(0);
    let overridden =
        json!({"volumes": [with(volume(0), json!({"overrides": [{"broker": 0, "class": "fast"}]}))]});

    for (name, flags, spec) in [
        ("brokers", "--replicas 2", json!({"replicas": 2})),
        ("brokers", "--replicas 4 --override 0=fast", json!({"replicas": 4, "storage": overridden})),
        ("controllers", "--replicas 5", json!({"replicas": 5})),
    ] {
        let edited = |pool: Value| {
            if pool["metadata"]["name"] == name { with(pool, json!({"spec": spec})) } else { pool }
        };
        cluster.save("new.json", [kafka.clone(), edited(brokers(3)), edited(controllers())]);
        let verdicts = [
            format!("scale {name} {flags} --dry-run"),
            format!("patch {name} -p '{}' --dry-run", json!({"spec": spec})),
            "plan -f new.json".to_owned(),
            format!("plan --from old.yaml -f new.json -n {}", cluster.namespace),
        ]
        .map(|arguments| {
            let report = cluster.json(1, &arguments);
            let findings = report["findings"]
                .as_array()
                .unwrap()
                .iter()
                .map(|finding| with(finding.clone(), json!({"source": null})));
            (findings.collect::<Vec<_>>(), report["changes"].clone())
        });
        verdicts.iter().for_each(|verdict| assert_eq!(verdict, &verdicts[0], "{flags}"));
    }
}

#[test]
fn node_ids_come_from_an_old_status_or_else_a_fresh_install() {
    let new = [kraft_kafka(), brokers(2), controllers()];
    offline("v1", &[kraft_kafka(), brokers(3), controllers()], &new)
        .run(&format!("{PLAN} -o wide"))
        .exits(0)
        .says("pool 3 2 - 2")
        .says("as a fresh install would");
    let with_status = with(brokers(3), json!({"status": {"nodeIds": [10, 11, 12]}}));
    offline("v1", &[kraft_kafka(), with_status, controllers()], &new)
        .run(PLAN)
        .exits(0)
        .says("pool 3 2 - 12");
}

#[test]
fn a_count_that_is_not_a_number_is_refused_even_with_no_schema() {
    for (replicas, code) in [(json!("4"), "error invalid-value"), (json!(null), "error missing-field")] {
        let shell =
            offline("v1", &[brokers(3)], &[with(brokers(3), json!({"spec": {"replicas": replicas}}))]);
        assert_eq!(shell.problems(1, PLAN)[0], code);
    }
}

#[test]
fn sees_what_shows_only_across_resources() {
    let old = [kraft_kafka(), brokers(3), controllers(), pool("extra", &["broker"], 1), topic("orders", 1)];
    let asking = |name| {
        with(
            pool(name, &["broker"], 1),
            json!({"metadata": {"annotations": {"strimzi.io/next-node-ids": "[20]"}}}),
        )
    };
    let plus = |more: &[Value]| [&old[..], more].concat();
    for (new, expected) in [
        (old[..3].to_vec(), &["error pool-removed", "error resource-removed"][..]),
        (plus(&[pool("voters", &["controller"], 2)]), &["error quorum-change", "warning roll-disrupts"]),
        (plus(&[asking("x"), asking("y")]), &["warning node-id-conflict"]),
        (old[4..].to_vec(), &["error resource-removed"]),
    ] {
        assert_eq!(
            offline("v1", &old, &new).problems(i32::from(expected[0].starts_with("error")), PLAN),
            expected
        );
    }
    assert_eq!(offline("v1", &old, &old[..1]).problems(0, &format!("{PLAN} --no-prune")), NONE);
    assert_eq!(offline("v1", &[], &old).problems(0, PLAN), NONE, "a new cluster changes no quorum");
}

#[test]
fn the_move_to_node_pools_must_keep_name_ids_and_storage() {
    let single = json!({"type": "persistent-claim", "size": "100Gi", "class": "standard"});
    let plain = with(zookeeper_kafka(), json!({"spec": {"kafka": {"storage": null}}}));
    let plain = with(plain, json!({"spec": {"kafka": {"replicas": 3, "storage": single}}}));
    let pooled =
        with(plain.clone(), json!({"metadata": {"annotations": {"strimzi.io/node-pools": "enabled"}}}));
    let heir = |name: &str| {
        member("KafkaNodePool", name, json!({"replicas": 3, "roles": ["broker"], "storage": single}))
    };

    let cluster = Sandbox::on(V0_45);
    cluster.create([plain.clone()]);
    cluster.reconcile();
    cluster.save("old.json", [plain]);
    for (pools, expected) in [
        (vec![heir("kafka")], &NONE[..]),
        (vec![heir("brokers")], &["error pool-migration"]),
        (vec![pool("kafka", &["broker"], 3)], &["error storage-rejected"]),
        (vec![heir("kafka"), pool("earlier", &["broker"], 1)], &["error pool-migration"]),
    ] {
        cluster.save("new.json", [pooled.clone()].into_iter().chain(pools));
        for plan in ["plan -f new.json", &format!("{PLAN} --strimzi-version 0.45")] {
            assert_eq!(cluster.problems(i32::from(!expected.is_empty()), plan), expected, "{plan}");
        }
    }

    let migrating =
        with(pooled.clone(), json!({"metadata": {"annotations": {"strimzi.io/kraft": "migration"}}}));
    let first_controllers =
        offline("v1beta2", &[pooled, heir("kafka")], &[migrating, heir("kafka"), controllers()]);
    assert_eq!(first_controllers.problems(0, &format!("{PLAN} --strimzi-version 0.45")), NONE);
}

#[test]
fn says_where_the_answer_depends_on_the_release() {
    let overriding = |node: u32| {
        with(
            brokers(4),
            json!({"spec": {"storage": {"volumes": [with(volume(0), json!({"overrides": [{"broker": node, "class": "a"}]}))]}}}),
        )
    };
    let plan = |node| {
        offline(
            "v1beta2",
            &[kraft_kafka(), brokers(3), controllers()],
            &[kraft_kafka(), overriding(node), controllers()],
        )
        .run(PLAN)
    };
    plan(6).exits(0).says("warning[override-ignored]").says("On Strimzi 0.46 to 0.51");
    plan(0).exits(1).says("On Strimzi 0.40 to 0.45: Node 0 keeps running");
}

#[test]
fn against_the_cluster_it_writes_nothing_and_needs_only_read_rights() {
    let cluster = kraft_cluster(V1_2);
    cluster.create([pool("extra", &["broker"], 1)]);
    cluster.reconcile();
    cluster.save("new.json", [kraft_kafka(), brokers(4), controllers()]);
    let proxy = Proxy::start(&cluster, |_| Fault::None);
    assert_eq!(cluster.problems(1, &format!("plan -f new.json {}", proxy.flag)), ["error pool-removed"]);
    assert_eq!(proxy.count(Request::is_write), 0);

    let reader = cluster.user_with(&["get", "list"], &["kafkas", "kafkanodepools", "strimzipodsets"]);
    cluster
        .run(&format!("plan -f new.json --no-prune {reader}"))
        .exits(0)
        .says("server dry run (you may not write");
    let before = proxy.requests().len();
    cluster.run(&format!("plan --from new.json -f new.json {}", proxy.flag)).exits(0).says("no change");
    cluster.run(&format!("templates -f new.json {}", proxy.flag)).exits(0);
    assert_eq!(proxy.requests().len(), before);
}

#[test]
fn a_field_that_a_gitops_tool_set_and_the_files_drop_is_removed() {
    let cluster = Sandbox::on(V1_2);
    let single = |storage: Value| {
        member("KafkaNodePool", "brokers", json!({"replicas": 3, "roles": ["broker"], "storage": storage}))
    };
    let classless = json!({"type": "persistent-claim", "size": "1Gi"});
    cluster.save("old.json", [kraft_kafka(), single(with(classless.clone(), json!({"class": "fast"})))]);
    cluster.sh("kubectl apply --server-side --field-manager kustomize-controller -f old.json").exits(0);
    cluster.edit(BROKERS, json!({"spec": {"jvmOptions": {"-Xmx": "1g"}}}));
    cluster.reconcile();
    cluster.run("plan -f old.json").exits(0).says("no change");

    cluster.save("new.json", [kraft_kafka(), single(classless)]);
    cluster.run("plan -f new.json").exits(1).says("cannot lose its class (fast)").never_says("jvmOptions");
    cluster.run("plan -f new.json --no-prune").exits(0).says("no change");
}

#[test]
fn text_stays_text_in_markdown_and_secrets_stay_out() {
    let hostile = with(
        kraft_kafka(),
        json!({
            "metadata": {"annotations": {"strimzi.io/kraft": "<img src=x> [a](b) | ``` @team"}},
            "spec": {"kafka": {"config": {"ssl.key.password": "hunter2"}}},
        }),
    );
    let old = with(kraft_kafka(), json!({"spec": {"kafka": {"config": {"ssl.key.password": "hunter1"}}}}));
    let shell = offline("v1", &[old], &[hostile]);
    shell.run(PLAN).says("warning[invalid-annotation]").never_says("hunter");
    assert_snapshot!(shell.run(&format!("{PLAN} -o markdown")), @r#"
    ### Strimzi plan

    **Verdict: accepted, with 1 warning. 1 resource to change.**

    - **warning** `invalid-annotation` in Kafka/my-cluster, metadata.annotations\["strimzi.io/kraft"\], new.json:6:7<br>The operator does not understand strimzi.io/kraft: "&lt;img src=x&gt; \[a\](b) \| \`\`\` @&#8203;team". Write one of: enabled, disabled, migration, rollback.

    Unchanged from before: 2 warnings (-o wide shows them).

    Restarts: none.

    ````diff
    ~ Kafka/my-cluster
    ~     metadata.annotations["strimzi.io/kraft"]: enabled -> <img src=x> [a](b) | ``` @team
    ~     spec.kafka.config["ssl.key.password"]: changed (masked)
    ````

    <sub>Checked as Strimzi 0.49 to 1.2 (a guess).</sub>
    --- exit 0
    "#);
    shell.run(&format!("{PLAN} -o json")).never_says("hunter");
}
