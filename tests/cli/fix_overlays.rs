//! A fix never changes what an overlay renders, whatever the overlay does to its base.

use crate::prelude::*;

const TOPIC: &str = "apiVersion: kafka.strimzi.io/v1beta2\nkind: KafkaTopic\nmetadata:\n  name: t\n  labels: {strimzi.io/cluster: k}\nspec:\n  partitions: 1\n";
const FIX: &str = "check --local --upgrade-to 1.2 --fix -R -f .";

/// Writes the overlay `prod` with a random choice of kustomize's features.
fn write_overlay(shell: &Shell, random: &mut fastrand::Rng) {
    let mut target = json!({"kind": "KafkaTopic"});
    if random.bool() {
        target["version"] = json!("v1beta2");
    }
    let replace = |path: &str, value: Value| json!({"target": target, "patch": json!([{"op": "replace", "path": path, "value": value}]).to_string()});
    let mut overlay = json!({"resources": ["../base"]});
    let mut patches = Vec::new();
    if random.bool() {
        shell.write("prod/more.yaml", TOPIC.replace("partitions: 1", "replicas: 3"));
        patches.push(json!({"path": "more.yaml"}));
    }
    if random.u8(..3) == 0 {
        patches.push(replace("/metadata/name", json!("orders")));
    }
    if random.u8(..3) == 0 {
        let component = json!({"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "patches": [replace("/spec/partitions", json!(24))]});
        shell.write("grow/kustomization.yaml", component.to_string());
        overlay["components"] = json!(["../grow"]);
    }
    if random.u8(..3) == 0 {
        overlay["configMapGenerator"] = json!([{"name": "env", "literals": ["name=prod"]}]);
        overlay["replacements"] = json!([{
            "source": {"kind": "ConfigMap", "name": "env", "fieldPath": "data.name"},
            "targets": [{"select": target, "fieldPaths": ["metadata.labels.[strimzi.io/cluster]"]}],
        }]);
    }
    overlay["patches"] = json!(patches);
    shell.write("prod/kustomization.yaml", overlay.to_string());
}

fn with_a_base() -> Shell {
    let shell = Shell::offline();
    shell.write("base/topic.yaml", TOPIC);
    shell.write("base/kustomization.yaml", "resources: [topic.yaml]\n");
    shell
}

#[test]
fn a_fix_never_changes_a_rendered_value() {
    let mut outcomes = std::collections::BTreeSet::new();
    for seed in 0..16 {
        let shell = with_a_base();
        write_overlay(&shell, &mut fastrand::Rng::with_seed(seed));
        let render = || shell.sh("kubectl kustomize prod").exits(0).stdout;
        let before = render();
        let status = shell.run(FIX).status;
        let after = render();
        assert_eq!(after.replace("/v1beta2", "/v1"), before.replace("/v1beta2", "/v1"), "seed {seed}");
        assert_eq!(status == 0, !after.contains("v1beta2"), "seed {seed}");
        outcomes.insert(status);
    }
    assert_eq!(Vec::from_iter(outcomes), [0, 1]);
}

#[test]
fn a_second_run_finishes_what_a_killed_one_began() {
    let shell = with_a_base();
    shell.write("base/topic.yaml", TOPIC.replace("v1beta2", "v1"));
    shell.write("prod/more.yaml", TOPIC.replace("partitions: 1", "partitions: 24"));
    shell.write("prod/.more.yaml.strimzi-fix", "apiVers");
    shell.write("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: more.yaml}]\n");
    shell.run(FIX).exits(0).says("Fixed 1 file: prod/more.yaml");
    shell.sh("kubectl kustomize prod").exits(0).says("partitions: 24");
    assert!(!shell.path("prod/.more.yaml.strimzi-fix").exists());
}

#[test]
fn v1_is_not_written_for_a_release_that_does_not_serve_it() {
    let shell = with_a_base();
    assert_snapshot!(shell.run(&format!("{FIX} --strimzi-version 0.48")), @"
    Left alone in .: Strimzi 0.48 does not serve API version v1, so nothing is
      converted to it yet. Run this command again at step 2, on Strimzi 0.51.0.

    On Strimzi 0.48.0
      1. Upgrade the CRDs and the operator to Strimzi 0.51.0. It needs Kubernetes
         1.30 or later. The pods roll.

    On Strimzi 0.51.0
      2. Convert the manifests to API version v1, and apply them.
         - On Strimzi 1.2: KafkaTopic is not served in API version v1beta2.
           error[unserved-api] KafkaTopic/t (base/topic.yaml:1)
         Next: `kubectl strimzi warnings -f FILE --upgrade-to 1.2 --fix` converts a
           manifest, once nothing else in this step stands in its way.
      3. Move the CRDs' storage to the new version, with the crd-upgrade command of
         Strimzi's conversion tool. Once it is finished, this cannot be undone.
      4. Upgrade the CRDs and the operator to Strimzi 1.2.0. It needs Kubernetes
         1.30 or later. The pods roll.

    Not checked: what depends on Kafka/k (it is not in the files). Not checked
      without a cluster: the CRDs' stored versions.
    1 error in 1 resource.
    --- stderr
    notice: --fix changed no file
    --- exit 1
    ");
    assert_eq!(std::fs::read_to_string(shell.path("base/topic.yaml")).unwrap(), TOPIC);
}

#[test]
fn a_fix_is_proved_on_what_flux_deploys_whatever_path_is_named() {
    let connector =
        TOPIC.replace("KafkaTopic", "KafkaConnector").replace("partitions: 1", "class: a.B\n  pause: ${ON}");
    let operations = json!([{"op": "add", "path": "/spec/config", "value": {"retention.ms": -1}}]);
    let patch = json!({"target": {"version": "v1beta2"}, "patch": operations.to_string()});
    for (resource, spec, reason) in [
        (connector.as_str(), json!({}), "A variable gives spec.pause"),
        (TOPIC, json!({"patches": [patch]}), "app would then give KafkaTopic/t another spec.config"),
        (TOPIC, json!({"components": ["../gone"]}), "app uses it and is not read"),
    ] {
        let shell = crate::ledger::changed(
            &[("app/one.yaml", resource), ("ks.yaml", &crate::deployers::flux(spec))],
            &[],
        );
        let fix = shell.run_unwrapped("check --local --upgrade-to 1.2 --fix -f app");
        fix.exits(1).says(reason).says("--fix changed no file");
        assert_eq!(shell.sh("git status --short").stdout, "");
    }
}

#[test]
fn a_file_stays_when_something_may_use_it_unseen() {
    let flux = crate::deployers::flux;
    let argo = |source: Value| {
        let spec =
            json!({"source": with(json!({"repoURL": "https://example.com/a", "path": "app"}), source)});
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "a"}, "spec": spec})
            .to_string()
    };
    let grow = json!([{"op": "replace", "path": "/spec/partitions", "value": 30}]).to_string();
    let patches = |version: &str| json!({"patches": [{"target": {"version": version}, "patch": grow}]});
    let overrides = json!({"kustomize": patches("v1beta2")}).to_string();
    for (files, reason) in [
        (
            vec![("a.yaml", argo(json!({}))), ("app/.argocd-source.yaml", overrides)],
            "another spec.partitions",
        ),
        (vec![("a.yaml", argo(json!({"plugin": {}})))], "a.yaml may use it"),
        (vec![("a.yaml", flux(json!({"path": "./${APP}"})))], "a.yaml may use it"),
        (vec![("a.yaml", flux(patches("${VERSION}")))], "a setting that is not read"),
        (vec![("a.yaml", flux(json!({"patchesJson6902": [{"patch": []}]})))], "a setting that is not read"),
        (vec![("a.jsonnet", "std.parseYaml(importstr 'app/one.yaml')".to_owned())], "a.jsonnet may use it"),
    ] {
        let mut all = vec![("app/one.yaml", TOPIC), ("app/kustomization.yaml", "resources: [one.yaml]")];
        all.extend(files.iter().map(|(name, text)| (*name, text.as_str())));
        let shell = crate::ledger::changed(&all, &[]);
        shell.run_unwrapped("check --local --upgrade-to 1.2 --fix -f app/one.yaml").exits(1).says(reason);
        assert_eq!(shell.sh("git status --short").stdout, "");
    }
}

#[test]
fn a_file_of_a_chart_stays() {
    let files = [("c/Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0"), ("c/templates/t.yaml", TOPIC)];
    let shell = crate::ledger::changed(&files, &[]);
    let fix = shell.run_unwrapped("check --local --upgrade-to 1.2 --fix -f c/templates/t.yaml");
    fix.exits(1).says("it belongs to a chart");
    assert_eq!(shell.sh("git status --short").stdout, "");
}

#[test]
fn v1_is_not_written_while_the_repository_pins_an_older_operator() {
    let source = json!({"repoURL": "https://strimzi.io/charts/", "chart": "strimzi-kafka-operator", "targetRevision": "0.45.0"});
    let operator = json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "a"}, "spec": {"source": source},
    });
    let shell =
        crate::ledger::changed(&[("app/t.yaml", TOPIC), ("operator.yaml", &operator.to_string())], &[]);
    for paths in ["-R -f .", "-f app"] {
        let fix = shell.run_unwrapped(&format!("check --local --upgrade-to 1.2 --fix {paths}"));
        fix.says("Strimzi 0.45.0 does not serve API version v1");
        assert_eq!(shell.sh("git status --short").stdout, "");
    }
}

#[test]
fn a_pause_that_is_text_is_not_dropped() {
    let connector =
        TOPIC.replace("KafkaTopic", "KafkaConnector").replace("partitions: 1", "class: a.B\n  pause: 'true'");
    let shell = crate::ledger::changed(&[("one.yaml", &connector)], &[]);
    shell.run_unwrapped(FIX).exits(1).says("pause is text");
    assert_eq!(shell.sh("git status --short").stdout, "");
}
