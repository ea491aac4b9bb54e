//! A plan passes only when each changed file is accounted for.

use crate::deployers::{COMMIT, cluster, flux};
use crate::prelude::*;

pub type Files<'a> = &'a [(&'a str, &'a str)];

pub const PLAN: &str = "plan -R -f . --from-ref main";
pub const TOPIC: &str = "apiVersion: kafka.strimzi.io/v1\nkind: KafkaTopic\nmetadata: {name: orders, labels: {strimzi.io/cluster: events}}\nspec: {partitions: 3}\n";
pub const CHART: (&str, &str) = ("chart/Chart.yaml", "{apiVersion: v2, name: events, version: 1.0.0}");

/// Commits `before`, and writes `changes` over it. An empty text deletes a file.
pub fn changed(before: Files, changes: Files) -> Shell {
    let shell = Shell::offline();
    for (name, text) in before {
        shell.write(name, text);
    }
    shell.sh(COMMIT).exits(0);
    for (name, text) in changes {
        if text.is_empty() {
            std::fs::remove_file(shell.path(name)).unwrap();
        } else {
            shell.write(name, text);
        }
    }
    shell
}

/// The rules of the errors and warnings that are not already there.
#[track_caller]
pub fn news(shell: &Shell, status: i32, command: &str) -> Vec<String> {
    let report = shell.json(status, command);
    let mut rules = Vec::new();
    for finding in report["findings"].as_array().unwrap() {
        let is_a_remark = finding["severity"] == "note" || finding["code"] == "operator-warning";
        if !is_a_remark && finding["preexisting"] == false {
            rules.push(finding["rule"].as_str().unwrap().to_owned());
        }
    }
    rules.dedup();
    rules
}

pub fn release(spec: Value) -> String {
    let spec =
        with(json!({"chart": {"spec": {"chart": "./chart", "sourceRef": {"name": "flux-system"}}}}), spec);
    let metadata = json!({"name": "events", "namespace": "streams"});
    json!({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": metadata, "spec": spec}).to_string()
}

pub fn application(source: Value) -> String {
    let source = with(json!({"repoURL": "https://git.example.com/platform.git"}), source);
    let spec = json!({"source": source, "destination": {"namespace": "streams"}});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "events"}, "spec": spec}).to_string()
}

fn with_an_unlisted_topic(listed: &str, changes: Files) -> Shell {
    let list = format!("resources: [{listed}]");
    let files =
        [("app/kafka.yaml", &*cluster("1Gi")), ("app/topic.yaml", TOPIC), ("app/kustomization.yaml", &list)];
    changed(&[&files[..], &[("ks.yaml", &flux(json!({"prune": true})))]].concat(), changes)
}

#[test]
fn a_file_that_is_no_longer_listed_has_been_removed() {
    let changes = [("app/kustomization.yaml", "resources: [kafka.yaml]"), ("README.md", "Notes")];
    assert_snapshot!(with_an_unlisted_topic("kafka.yaml, topic.yaml", &changes).run(PLAN), @"
    - KafkaTopic/orders (app) (removed)

    error[resource-removed] KafkaTopic/orders (app)
      at app/topic.yaml:1:1
      It is no longer deployed. Deleting it deletes the topic and its data.
      Next: Put it back, unless that is meant.
      To go ahead anyway: --allow resource-removed:KafkaTopic/orders

    warning[not-deployed] app/topic.yaml
      Not deployed, and so not checked: Kustomization/kafka covers its folder and
      leaves it out.
      Next: List it if it should be deployed, and otherwise delete or exclude it.

    Checked as Strimzi 0.49 to 1.0 (a guess).
    2 changed files: 1 judged, 1 unrelated.
    Verdict: refused, with 1 error, 1 warning.
    --- exit 1
    ");
}

#[test]
fn a_mistake_in_a_file_that_is_left_out_refuses_nothing() {
    let shell = with_an_unlisted_topic(
        "kafka.yaml",
        &[("app/topic.yaml", &TOPIC.replace("partitions", "partitons"))],
    );
    assert_eq!(news(&shell, 0, PLAN), ["not-deployed"]);
    let report = shell.json(0, PLAN);
    assert_eq!(
        (&report["verdict"], &report["coverage"]["changed"][0]["account"]),
        (&json!("unchanged"), &json!("not-deployed"))
    );
}

#[test]
fn what_cannot_be_read_stops_only_a_change_that_reaches_it() {
    let remote =
        |size: &str| application(json!({"chart": "kafka-cluster", "helm": {"valuesObject": {"size": size}}}));
    let at = |revision: &str| application(json!({"path": "app", "targetRevision": revision}));
    let wrapped = |count: &str| {
        format!(
            "{{apiVersion: v1, kind: Template, objects: [{{apiVersion: kafka.strimzi.io/v1, spec: {{partitions: {count}}}}}]}}"
        )
    };
    let jinja = TOPIC.replace("{partitions: 3}", "\n  partitions: {{ count }}");
    let terraform = |size: &str| {
        format!("resource \"helm_release\" \"a\" {{\n  chart = \"kafka-cluster\"\n  size = {size}\n}}")
    };
    let ytt =
        |size: &str| format!("#@overlay/match by=overlay.all\n---\nspec: {{storage: {{size: {size}}}}}");
    let with_a_field = |value: &str| flux(json!({"newField": value}));
    for (file, old, new) in [
        ("a.yaml", remote("2Gi"), remote("1Gi")),
        ("a.yaml", at("v1"), at("v2")),
        ("a.yaml", wrapped("3"), wrapped("1")),
        ("a.yaml", with_a_field("a"), with_a_field("b")),
        ("b.yaml.j2", jinja.clone(), jinja.replace("orders", "sales")),
        ("vars.yaml", "count: 3".to_owned(), "count: 1".to_owned()),
        ("overlay.yaml", ytt("2Gi"), ytt("1Gi")),
        ("main.tf", terraform("2"), terraform("1")),
    ] {
        let files = [("app/kafka.yaml", &*cluster("1Gi")), ("topic.yaml.j2", &jinja), (file, &old)];
        let shell = changed(&files, &[("web/page.yaml", "colour: [")]);
        assert_eq!(news(&shell, 0, PLAN), NONE, "{old}");
        shell.write(file, new);
        let changed = &shell.json(2, PLAN)["coverage"]["changed"];
        assert_eq!((&changed[0]["path"], &changed[0]["account"]), (&json!(file), &json!("unread")), "{old}");
    }
}

#[test]
fn a_submodule_that_moves_unseen_is_unread() {
    let shell = changed(&[("kafka.yaml", &cluster("1Gi"))], &[]);
    shell.sh(&format!("git update-index --add --cacheinfo 160000,{},vendor", "1".repeat(40))).exits(0);
    shell.run_unwrapped(PLAN).exits(2).says("it is a submodule that has changed");
}

#[test]
fn doubt_never_turns_an_error_into_a_pass() {
    let sized = |size: &str| {
        release(json!({"values": {"size": size}, "valuesFrom": [{"kind": "Secret", "name": "unseen"}]}))
    };
    let chart =
        [CHART, ("chart/templates/kafka.yaml", &cluster("{{ .Values.size }}")), ("r.yaml", &sized("2Gi"))];
    assert_eq!(news(&changed(&chart, &[("r.yaml", &sized("1Gi"))]), 1, PLAN), ["storage-rejected"]);

    let unseen = flux(json!({"postBuild": {"substituteFrom": [{"kind": "Secret", "name": "unseen"}]}}));
    let files = [("ks.yaml", &*unseen), ("app/kafka.yaml", &cluster("2Gi\n    class: fast"))];
    let beside = changed(&files, &[("app/kafka.yaml", &cluster("1Gi\n    class: ${CLASS}"))]);
    assert_eq!(news(&beside, 1, PLAN), ["storage-rejected"]);
    let unknown = changed(&files, &[("app/kafka.yaml", &cluster("${SIZE:=3Gi}\n    class: fast"))]);
    assert_eq!(news(&unknown, 2, PLAN), ["not-checked"]);
}

#[test]
fn a_secrets_value_is_never_filled_in_where_it_could_be_printed() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {NOTE: hunter2}}";
    let filled = flux(json!({"postBuild": {"substituteFrom": [{"kind": "Secret", "name": "s"}]}}));
    let noted = TOPIC.replace("partitions: 3", "partitions: 3, config: {note: \"${NOTE}\"}");
    let shell = changed(
        &[("ks.yaml", &filled), ("s.yaml", secret), ("app/t.yaml", TOPIC)],
        &[("app/t.yaml", &noted)],
    );
    shell.run(PLAN).says("${NOTE}").never_says("hunter2");
}

#[test]
fn a_change_cannot_pass_itself() {
    for settings in ["failOn: never", "exclude: [prod/**]"] {
        let changes = [("prod/kafka.yaml", &*cluster("1Gi")), (".kubectl-strimzi.yaml", settings)];
        let shell = changed(&[("prod/kafka.yaml", &cluster("2Gi"))], &changes);
        assert_eq!(news(&shell, 1, PLAN), ["storage-rejected"], "{settings}");
    }
}

#[test]
fn no_link_leads_a_renderer_out_of_the_repository() {
    let shell = Shell::offline();
    shell.write("outside.txt", "DUMMY");
    shell.write(&format!("repo/{}", CHART.0), CHART.1);
    shell.write(
        "repo/chart/templates/topic.yaml",
        TOPIC.replace("orders", "{{ .Files.Get \"link\" | splitList \" \" | last | trim }}"),
    );
    shell.sh(&format!("cd repo && {COMMIT} && git config dummy.value DUMMY")).exits(0);
    for target in ["../../outside.txt", "../.git/config"] {
        shell.sh(&format!("ln -sfn {target} repo/chart/link")).exits(0);
        for input in ["-R -f .", "--helm chart"] {
            let plan = shell.sh(&format!("cd repo && COLUMNS= kubectl strimzi plan {input} --from-ref main"));
            plan.exits(2).says("chart/link leads outside the repository").never_says("DUMMY");
        }
    }
}

#[test]
fn deployers_in_a_circle_end_with_a_message() {
    let again = application(json!({"path": "chart"})).replace("\"events\"", "\"{{ .Release.Name }}x\"");
    let files = [CHART, ("chart/templates/again.yaml", &again), ("chart/templates/topic.yaml", TOPIC)];
    changed(&files, &[]).run_unwrapped("check --local -R -f .").says("deploy each other in a circle");
}

#[test]
fn a_run_that_checked_nothing_does_not_pass() {
    let shell = changed(
        &[("app/topic.yaml", TOPIC), ("app/kustomization.yaml", "resources: [topic.yaml, gone.yaml]")],
        &[],
    );
    shell.run("check --local -R -f .").exits(2).says("not-checked").says("nothing was checked");
}

#[test]
fn what_takes_a_resource_away_or_overrides_it_indirectly_is_refused() {
    let root = flux(json!({"path": "./top"})).replace("\"kafka\"", "\"root\"");
    let own = flux(json!({"targetNamespace": "streams"}));
    let rival =
        flux(json!({"path": "./more", "targetNamespace": "streams"})).replace("\"kafka\"", "\"more\"");
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: streams}}";
    let files = [
        ("top/root.yaml", &*root),
        ("top/kafka.yaml", &own),
        ("top/ns.yaml", namespace),
        ("app/t.yaml", TOPIC),
    ];
    let fewer = TOPIC.replace('3', "1");
    for (changes, expected) in [
        (&[("top/kafka.yaml", ""), ("archive/kafka.yaml", &*own)][..], "resource-removed"),
        (&[("top/ns.yaml", "")], "resource-recreated"),
        (&[("top/more.yaml", &rival), ("more/t.yaml", &fewer)], "topic-fewer-partitions"),
    ] {
        assert_eq!(news(&changed(&files, changes), 1, PLAN), [expected]);
    }
    let directory = [("a.yaml", &*application(json!({"path": "app"}))), ("app/t.yaml", TOPIC)];
    assert_eq!(news(&changed(&directory, &[("app/z.yaml", &fewer)]), 1, PLAN), ["topic-fewer-partitions"]);
}

#[test]
fn a_chart_that_asks_the_cluster_is_not_taken_to_give_nothing() {
    let counted = |count: u32| release(json!({"values": {"count": count}}));
    let topic = TOPIC.replace("{partitions: 3}", "\n  partitions: {{ .Values.count }}");
    for (condition, status) in [("lookup \"v1\" \"Namespace\" \"\" \"a\"", 2), (".Release.IsUpgrade", 1)] {
        let template = format!("{{{{ if {condition} }}}}\n{topic}{{{{ end }}}}");
        let files = [CHART, ("chart/templates/t.yaml", &template), ("r.yaml", &counted(3))];
        changed(&files, &[("r.yaml", &counted(1))]).run(PLAN).exits(status);
    }
}
