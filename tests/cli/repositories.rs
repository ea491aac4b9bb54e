//! A Git repository as it is: other files, templates, kustomize and older refs.

use crate::prelude::*;

const TOPIC: &str = "apiVersion: kafka.strimzi.io/v1\nkind: KafkaTopic\nmetadata:\n  name: orders\n  labels: {strimzi.io/cluster: events}\nspec:\n  partitions: 12\n";
const COMMIT: &str = "git add -A && git -c user.name=test -c user.email=test@example.com commit -qm state";

/// A base with the overlays `prod` and `staging`, committed.
pub fn repository(shell: &Shell) {
    let cluster = std::fs::read_to_string(example("before.yaml")).unwrap();
    shell.write(
        "base/kafka.yaml",
        cluster.replacen("spec:\n", "spec:\n  entityOperator: {topicOperator: {}}\n", 1),
    );
    shell.write("base/topic.yaml", TOPIC);
    shell.write("base/kustomization.yaml", "resources: [kafka.yaml, topic.yaml]\n");
    for name in ["prod", "staging"] {
        shell.write(
            &format!("overlays/{name}/kustomization.yaml"),
            format!("namespace: {name}\nresources: [../../base]\npatches: [{{path: topic.yaml}}]\n"),
        );
        shell.write(&format!("overlays/{name}/topic.yaml"), "apiVersion: kafka.strimzi.io/v1\nkind: KafkaTopic\nmetadata:\n  name: orders\nspec:\n  replicas: 3\n");
    }
    shell.sh(&format!("git init -q -b main && {COMMIT}")).exits(0);
}

fn committed() -> Shell {
    let shell = Shell::offline();
    repository(&shell);
    shell
}

#[test]
fn what_is_not_strimzis_never_stops_the_run() {
    let shell = committed();
    shell.write("other/broken.yaml", "a: [\n");
    shell.write("other/binary.yaml", [0xff, 0, 1]);
    shell.write("chart/templates/topic.yaml", TOPIC.replace("orders", "{{ .Values.name }}"));
    shell.write(".gitignore", "build/\n");
    for folder in ["build", "vendor"] {
        shell.write(&format!("{folder}/topic.yaml"), TOPIC.replace("partitions", "partitons"));
    }
    assert_snapshot!(shell.run("check --local -R -f . --exclude vendor"), @"
    warning[not-checked] chart/templates/topic.yaml
      Not checked: it is a template outside any chart. Render it, and pass the
      result with -f -.

    Checked as Strimzi 0.49 to 1.2 (a guess). Not checked: other/binary.yaml,
      other/broken.yaml (not plain YAML, and nothing of Strimzi's).
    1 warning. Checked 8 resources, and could not read 1 more part.
    --- exit 0
    ");
    shell.run("check --local -f chart/templates/topic.yaml").exits(2).says("helm template");

    shell.write("broken.yaml", format!("{TOPIC}  config: [\n"));
    shell.run("check --local -R -f .").exits(2).says("broken.yaml:").says("Did you mean partitions?");
}

#[test]
fn a_change_to_the_base_shows_in_each_overlay_at_its_own_line() {
    let shell = committed();
    shell.write("base/topic.yaml", TOPIC.replace("12", "6"));
    assert_snapshot!(shell.run("plan -k overlays/prod -k overlays/staging --from-ref main"), @"
    ~ KafkaTopic/orders (overlays/prod, overlays/staging)
        ~ spec.partitions: 12 -> 6

    error[topic-fewer-partitions] KafkaTopic/orders (overlays/prod,
      overlays/staging)
      at spec.partitions (base/topic.yaml:7:3)
      A topic cannot go from 12 partitions to 6. The Topic Operator fails the topic,
      and leaves it as it is.
      Next: Keep the count, or copy the data to a new topic.

    Checked as Strimzi 0.49 to 1.2 (a guess).
    1 changed file: 1 judged.
    Verdict: refused, with 1 error.
    --- exit 1
    ");
    assert_eq!(shell.sh("git status --short").stdout, " M base/topic.yaml\n");
}

#[test]
fn a_new_path_is_empty_at_the_ref_and_a_missing_ref_gets_its_fetch() {
    let shell = committed();
    shell.write("extra/topic.yaml", TOPIC);
    shell.run("plan -f extra --from-ref main").exits(0).says("KafkaTopic/orders (new)");
    shell.run("plan -f extra --from-ref origin/release").exits(2).says("no remote");
    shell.sh("git remote add origin ../elsewhere").exits(0);
    shell.run("plan -f extra --from-ref origin/release").exits(2).says("git fetch origin release:");
}

#[test]
fn an_overlay_that_cannot_be_rendered_fails_only_when_it_is_named() {
    let shell = committed();
    shell.write("overlays/bad/kustomization.yaml", "resources: [nowhere.yaml]\n");
    shell.run("check --local -k overlays/bad").exits(2).says("overlays/bad");
    shell.run("check --local -R -f .").exits(0).says("Not checked").says("overlays/bad");
}

#[test]
fn each_variant_of_a_repeated_resource_is_checked() {
    let shell = Shell::offline();
    let cluster = std::fs::read_to_string(example("before.yaml")).unwrap();
    shell.write("prod/kafka.yaml", &cluster);
    shell.write("dev/kafka.yaml", &cluster);
    shell.write("dev/topic.yaml", format!("{TOPIC}  replicas: 9\n"));
    shell.run("check --local -R -f .").says("too-few-brokers").says("dev/topic.yaml");
}

#[test]
fn a_removal_has_a_place_in_sarif_unless_the_resource_is_kept() {
    let shell = committed();
    shell
        .sh("cp -r base new && rm new/topic.yaml && rm base/kustomization.yaml new/kustomization.yaml")
        .exits(0);
    let sarif: Value = serde_json::from_str(&shell.run("plan --from base -f new -o sarif").stdout).unwrap();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "base/topic.yaml");

    shell.write(
        "base/topic.yaml",
        TOPIC.replace("  labels", "  annotations: {argocd.argoproj.io/sync-options: Prune=false}\n  labels"),
    );
    assert_eq!(shell.problems(0, "plan --from base -f new"), NONE);
}

#[test]
fn a_huge_plan_fits_one_comment_with_the_error_first() {
    let shell = Shell::offline();
    let topics = |partitions: u32| {
        let one = |number: u32| {
            TOPIC
                .replace("orders", &format!("topic-{number}"))
                .replace("12", &(if number == 1999 { 30 - partitions } else { partitions }).to_string())
        };
        (1300..3000)
            .filter(|number| !number.to_string().contains("12"))
            .map(one)
            .collect::<Vec<_>>()
            .join("---\n")
    };
    shell.write("old.yaml", topics(10));
    shell.write("new.yaml", topics(20));
    let comment = shell.run("plan --from old.yaml -f new.yaml -o markdown").exits(1).stdout;
    assert!(comment.chars().count() <= 65_536 && comment[..1000].contains("topic-1999"), "{comment}");
}
