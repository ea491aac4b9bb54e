//! What Flux, Argo CD and Helm do beyond rendering, and the operator's own settings.

use crate::deployers::{cluster, flux};
use crate::ledger::{CHART, PLAN, TOPIC, application, changed, news, release};
use crate::prelude::*;

const CHECK: &str = "check --local -R -f .";

fn operator(version: &str, spec: Value) -> String {
    let chart = json!({"chart": "strimzi-kafka-operator", "version": version, "sourceRef": {"kind": "HelmRepository"}});
    release(with(json!({"chart": {"spec": chart}, "upgrade": {"crds": "CreateReplace"}}), spec))
        .replace("events", "strimzi")
}

#[test]
fn a_deployer_can_delete_what_stays_in_the_files() {
    let hooked =
        |events: &str| TOPIC.replace("labels:", &format!("annotations: {{helm.sh/hook: {events}}}, labels:"));
    let files = [CHART, ("chart/templates/topic.yaml", TOPIC), ("r.yaml", &release(json!({})))];
    for (file, text, status, expected) in [
        ("r.yaml", release(json!({"releaseName": "events"})), 0, &[][..]),
        ("r.yaml", release(json!({"releaseName": "other"})), 1, &["resource-recreated"]),
        ("r.yaml", release(json!({"storageNamespace": "other"})), 1, &["resource-recreated"]),
        (
            "chart/templates/topic.yaml",
            hooked("post-upgrade"),
            1,
            &["resource-recreated", "helm-hook-recreates"],
        ),
    ] {
        assert_eq!(news(&changed(&files, &[(file, &text)]), status, PLAN), expected, "{text}");
    }
}

#[test]
fn a_resource_that_changes_its_deployer_or_loses_it_is_named() {
    let second = flux(json!({"path": "./more"})).replace("\"kafka\"", "\"more\"");
    let first = flux(json!({"prune": true}));
    let files = [
        ("a.yaml", &*first),
        ("b.yaml", &second),
        ("app/kafka.yaml", &cluster("1Gi")),
        ("app/t.yaml", TOPIC),
        ("more/notes.md", "-"),
    ];
    assert_eq!(
        news(&changed(&files, &[("app/t.yaml", ""), ("more/t.yaml", TOPIC)]), 0, PLAN),
        ["resource-moved"]
    );
    let renamed = first.replace("\"kafka\"", "\"events\"");
    assert_eq!(news(&changed(&files, &[("a.yaml", &renamed)]), 1, PLAN), ["resource-recreated"]);
    let keeping = flux(json!({"prune": false}));
    assert_eq!(
        news(&changed(&files, &[("app/t.yaml", ""), ("a.yaml", &keeping)]), 0, PLAN),
        ["resource-left-behind"]
    );
}

#[test]
fn a_variable_that_flux_will_not_fill_in_is_a_warning() {
    let substitutes = json!({"postBuild": {"substitute": {"A": "b"}}});
    for (spec, text, expected) in [
        (json!({}), "${TEAM}", &["variable-never-filled"][..]),
        (substitutes.clone(), "${A}", &[]),
        (substitutes.clone(), "$${topic}", &[]),
        (substitutes.clone(), "${TEAM}", &["variable-unset"]),
        (substitutes.clone(), "${env:HOST}", &["variable-unset"]),
        (substitutes, "${source.table}", &["variable-malformed"]),
    ] {
        let connector = format!(
            "apiVersion: kafka.strimzi.io/v1\nkind: KafkaConnector\nmetadata: {{name: c, labels: {{strimzi.io/cluster: c}}}}\nspec:\n  class: a.B\n  config:\n    table: {text}\n"
        );
        let shell = changed(&[("ks.yaml", &flux(spec)), ("app/c.yaml", &connector)], &[]);
        assert_eq!(news(&shell, 0, CHECK), expected, "{text}");
    }
}

#[test]
fn the_operators_settings_are_judged() {
    let app = flux(json!({"targetNamespace": "shop"}));
    let watching = |version, more: Value| {
        operator(version, with(json!({"values": {"watchNamespaces": ["shop"]}}), more))
    };
    let files = [
        ("ks.yaml", &*app),
        ("app/kafka.yaml", &cluster("1Gi")),
        ("operator.yaml", &watching("0.51.0", json!({}))),
    ];
    for (text, status, expected) in [
        (operator("0.51.0", json!({"values": {"watchAnyNamespace": true}})), 0, &[][..]),
        (operator("0.51.0", json!({})), 0, &["namespace-unwatched"]),
        (watching("0.51.0", json!({"values": {"featureGates": "+UseKRaft"}})), 1, &["feature-gate-invalid"]),
        (watching("1.0.0", json!({"upgrade": {"crds": "Create"}})), 0, &["crds-left-old"]),
        (String::new(), 0, &["operator-removed"]),
    ] {
        assert_eq!(news(&changed(&files, &[("operator.yaml", &text)]), status, PLAN), expected, "{text}");
    }
    let shell = changed(&files, &[("operator.yaml", &operator("0.51.0", json!({})))]);
    shell.run(PLAN).says("watched namespaces: shop, streams -> streams");
}

#[test]
fn a_version_that_floats_is_the_newest_and_gives_warnings() {
    let shell =
        changed(&[("kafka.yaml", &cluster("1Gi")), ("operator.yaml", &operator(">=0.49.0", json!({})))], &[]);
    assert_eq!(shell.problems(0, CHECK), ["warning version-unsupported"]);
}

#[test]
fn a_dependency_with_nothing_of_strimzis_is_not_needed() {
    let needing = |name: &str, version: &str| {
        let dependency =
            json!({"name": name, "version": version, "repository": "https://charts.example.com"});
        json!({"apiVersion": "v2", "name": "events", "version": "1.0.0", "dependencies": [dependency]})
            .to_string()
    };
    for (name, status) in [("status-page", 0), ("kafka-cluster", 2)] {
        let files = [
            (CHART.0, &*needing(name, "1.0.0")),
            ("chart/templates/t.yaml", TOPIC),
            ("a.yaml", &application(json!({"path": "chart"}))),
        ];
        changed(&files, &[(CHART.0, &needing(name, "2.0.0"))]).run(PLAN).exits(status);
    }
}

#[test]
fn mending_a_kustomization_passes_and_hides_no_edit() {
    let faulty =
        cluster("2Gi").replace("    version:", "    config: {log.retention.hours: 7d}\n    version:");
    for broken in
        ["resources: [kafka.yaml, gone.yaml]", "resources: [kafak.yaml]", "resources:\n\t- kafka.yaml"]
    {
        let files =
            [("app/kafka.yaml", &*faulty), ("app/kustomization.yaml", broken), ("ks.yaml", &flux(json!({})))];
        let shell = changed(&files, &[("app/kustomization.yaml", "resources: [kafka.yaml]")]);
        assert_eq!(news(&shell, 0, PLAN), NONE, "{broken}");
        shell.write("app/kafka.yaml", faulty.replace("2Gi", "1Gi"));
        assert_eq!(news(&shell, 1, PLAN), ["storage-rejected"], "{broken}");
    }
}

#[test]
fn a_label_that_names_no_cluster_of_the_repository_is_a_warning() {
    let topic = TOPIC.replace("events", "event");
    let files = [
        ("a/kafka.yaml", &*cluster("1Gi")),
        ("b/t.yaml", &topic),
        ("b/kustomization.yaml", "resources: [t.yaml]"),
    ];
    changed(&files, &[]).run(CHECK).says("Label it for one of: events.");
}

#[test]
fn the_settings_file_does_not_hide_an_upgrade_of_the_operator() {
    let settings = (".kubectl-strimzi.yaml", "strimziVersion: '1.0'");
    let files = [settings, ("kafka.yaml", &cluster("1Gi")), ("operator.yaml", &operator("1.0.0", json!({})))];
    let shell = changed(&files, &[("operator.yaml", &operator("1.2.0", json!({})))]);
    assert_eq!(shell.problems(1, PLAN), ["error version-unsupported"]);
}
