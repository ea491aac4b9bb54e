//! A repository as it is deployed: by Helm, Flux and Argo CD, with the operator that it pins.

use crate::prelude::*;
use crate::support::server::ROOT;

pub const COMMIT: &str = "git init -q -b main && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm state";
const OPERATOR: &str = "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: strimzi}, spec: {upgrade: {crds: CreateReplace}, chart: {spec: {chart: strimzi-kafka-operator, version: 1.0.0}}}}";

pub fn cluster(size: &str) -> String {
    format!(
        "\
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata:
  name: events
spec:
  kafka:
    version: 4.1.1
    listeners: [{{name: tls, port: 9093, type: internal, tls: true}}]
  entityOperator: {{topicOperator: {{}}, userOperator: {{}}}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata:
  name: nodes
  labels: {{strimzi.io/cluster: events}}
spec:
  replicas: 1
  roles: [broker, controller]
  storage:
    type: persistent-claim
    size: {size}
"
    )
}

/// The command under this heading of docs/ci.md.
fn recipe(heading: &str) -> String {
    let page = std::fs::read_to_string(format!("{ROOT}/docs/ci.md")).unwrap();
    let section = page.split(&format!("## {heading}\n")).nth(1).unwrap();
    section.split("```sh\n").nth(1).unwrap().lines().next().unwrap().to_owned()
}

fn with_a_chart() -> Shell {
    let shell = Shell::offline();
    shell.write("charts/kafka/Chart.yaml", "{apiVersion: v2, name: kafka, version: 1.0.0}");
    shell.write("charts/kafka/values.yaml", "size: 10Gi\n");
    shell.write("charts/kafka/templates/kafka.yaml", cluster("{{ .Values.size }}"));
    shell.write("values/prod.yaml", "size: 100Gi\n");
    shell
}

pub fn flux(spec: Value) -> String {
    let spec = with(json!({"path": "./app", "sourceRef": {"name": "flux-system"}}), spec);
    json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": {"name": "kafka"}, "spec": spec}).to_string()
}

#[test]
fn a_disk_that_shrinks_through_helm_values_never_passes() {
    let shell = with_a_chart();
    shell.sh(COMMIT).exits(0);
    shell.write("values/prod.yaml", "size: 50Gi\n");
    shell.sh(&recipe("Helm")).exits(1).says("storage-rejected").says("charts/kafka/templates/kafka.yaml");
    shell.run("plan -R -f . --from-ref main").exits(2).says("storage-rejected").says("not-checked");
    shell.sh("git checkout -q . && echo '# A note' >> values/prod.yaml").exits(0);
    assert_snapshot!(shell.run("plan -R -f . --from-ref main"), @"
    warning[not-checked] values/prod.yaml
      Not checked: it looks like values for the chart charts/kafka, but nothing
      names it. List it under environments in the settings file.

    1 changed file: 1 unread.
    Verdict: incomplete, with 1 warning. Could not read values/prod.yaml.
    --- stderr
    error: the plan is incomplete, since it could not read values/prod.yaml.
    hint: Each not-checked warning says why. To leave a part out on purpose, use
      --exclude.
    --- exit 2
    ");
}

#[test]
fn each_deployer_gives_a_chart_its_values() {
    let source = json!({"path": "charts/kafka", "helm": {"valueFiles": ["../../values/{{env}}.yaml"]}});
    let application = json!({"metadata": {"name": "{{env}}"}, "spec": {"source": source}});
    let set = json!({"generators": [{"list": {"elements": [{"env": "prod"}]}}], "template": application});
    let release =
        json!({"chart": {"spec": {"chart": "./charts/kafka", "valuesFiles": ["values/prod.yaml"]}}});
    for (file, content) in [
        ("set.yaml", json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "spec": set})),
        (
            "release.yaml",
            json!({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "prod"}, "spec": release}),
        ),
        (
            ".kubectl-strimzi.yaml",
            json!({"environments": [{"name": "prod", "helm": "charts/kafka", "values": ["values/prod.yaml"]}]}),
        ),
    ] {
        let shell = with_a_chart();
        shell.write(file, content.to_string());
        shell.sh(COMMIT).exits(0);
        shell.write("values/prod.yaml", "size: 50Gi\n");
        assert_eq!(shell.problems(1, "plan -R -f . --from-ref main"), ["error storage-rejected"], "{file}");
    }
}

#[test]
fn flux_fills_variables_in_and_an_unknown_one_hides_only_its_field() {
    let shell = Shell::offline();
    shell.write("app/kafka.yaml", cluster("${SIZE}"));
    shell.write(
        "ks.yaml",
        flux(json!({"targetNamespace": "streams", "postBuild": {"substitute": {"SIZE": "100Gi"}}})),
    );
    shell.sh(COMMIT).exits(0);
    shell.write(
        "ks.yaml",
        flux(json!({"targetNamespace": "streams", "postBuild": {"substitute": {"SIZE": "50Gi"}}})),
    );
    shell.sh(&recipe("Flux and Argo CD")).exits(1).says("storage-rejected").says("app/kafka.yaml:21");
    shell.write(
        "ks.yaml",
        flux(json!({"postBuild": {"substituteFrom": [{"kind": "Secret", "name": "unseen"}]}})),
    );
    assert_snapshot!(shell.run("check --local -R -f ."), @"
    Checked as Strimzi 0.49 to 1.0 (a guess). Not checked: spec.storage.size of
      KafkaNodePool/nodes (a variable gives the value later).
    The checks that ran found nothing in 2 resources.
    --- exit 0
    ");
}

#[test]
fn raising_the_operator_is_a_change() {
    let shell = Shell::offline();
    shell.write("kafka.yaml", cluster("1Gi"));
    shell.write("operator.yaml", OPERATOR);
    shell.sh(COMMIT).exits(0);
    shell.write("operator.yaml", OPERATOR.replace("1.0.0", "1.1.0"));
    assert_snapshot!(shell.run("plan -f . --from-ref main"), @"
    ~ The Strimzi operator
        ~ release: 1.0.0 -> 1.1.0

    Restarts: events-nodes-0 (another release of the operator has other images).

    error[version-unsupported] Kafka/events
      at spec.kafka.version (./kafka.yaml:7:5)
      Strimzi 1.1.0 does not run Kafka 4.1.1. Every reconciliation fails.
      Next: Use one of: 4.2.0, 4.2.1, 4.3.0. Kafka 4.1.1 needs Strimzi 0.49 to 1.0.
      To go ahead anyway: --allow version-unsupported:Kafka/events

    Checked as Strimzi 1.1.0 (from the repository).
    1 changed file: 1 judged.
    Verdict: refused, with 1 error.
    --- exit 1
    ");
}

#[test]
fn a_change_to_the_operators_other_settings_is_listed_as_skipped() {
    let shell = Shell::offline();
    shell.write("kafka.yaml", cluster("1Gi"));
    shell.write("operator.yaml", OPERATOR);
    shell.sh(COMMIT).exits(0);
    shell.run("plan -f . --from-ref main").exits(0).never_says("operator.yaml");
    shell.write(
        "operator.yaml",
        OPERATOR.replace("spec: {upgrade", "spec: {values: {logLevel: DEBUG}, upgrade"),
    );
    shell.run("plan -f . --from-ref main").exits(0).says("operator.yaml");
}

#[test]
fn a_renamed_key_of_a_config_map_counts_as_a_change() {
    let shell = Shell::offline();
    let logging = "    logging: {type: external, valueFrom: {configMapKeyRef: {name: logs, key: log4j}}}\n    listeners:";
    shell.write("kafka.yaml", cluster("1Gi").replace("    listeners:", logging));
    let config_map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: logs}, data: {log4j: x}}";
    shell.write("logs.yaml", config_map);
    shell.sh(COMMIT).exits(0);
    shell.write("logs.yaml", config_map.replace("log4j", "other"));
    shell
        .run("plan -f . --from-ref main --fail-on warning")
        .exits(1)
        .says("logging-configmap-missing")
        .says("1 changed file: 1 judged")
        .says("ConfigMap/logs");
}

#[test]
fn a_plan_renders_only_what_the_change_reaches() {
    let shell = Shell::offline();
    for name in ["a", "b", "c"] {
        shell.write(&format!("{name}/kafka.yaml"), cluster("2Gi"));
        shell.write(
            &format!("{name}/kustomization.yaml"),
            format!("namespace: {name}\nresources: [kafka.yaml]\n"),
        );
    }
    shell.sh(COMMIT).exits(0);
    shell.write("b/kafka.yaml", cluster("1Gi"));
    assert_eq!(
        shell.json(1, "plan -R -f . --from-ref main")["coverage"],
        json!({
            "checked": 2,
            "unread": [],
            "unchanged": 2,
            "changed": [{"path": "b/kafka.yaml", "account": "judged", "environments": ["b"]}],
        })
    );
}

#[test]
fn rendering_reads_nothing_outside_the_repository_and_prints_no_secret() {
    let shell = Shell::offline();
    shell.write("outside.yaml", cluster("1Gi"));
    shell.write("repo/.git/keep", "");
    shell.write("repo/app/kustomization.yaml", "resources: [../../outside.yaml]\n");
    shell.write("repo/chart/Chart.yaml", "{apiVersion: v2, name: kafka, version: 1.0.0}");
    shell.write("repo/chart/values.yaml", "password: hunter2\n");
    shell.write("repo/chart/templates/kafka.yaml", cluster("{{ fail .Values.password }}"));
    shell
        .run_unwrapped("check --local -R -f repo")
        .says("outside the repository")
        .says("***")
        .never_says("hunter2");
}
