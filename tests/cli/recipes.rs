//! Each recipe of the manual is run, and must print what the manual quotes.

use super::diagnosis::{stage_a_failed_task, stage_an_outage};
use super::docs::assert_current;
use super::repositories::repository;
use crate::prelude::*;
use crate::support::server::ROOT;

const PROMPT: &str = "```console\n$ ";

/// The section, with what each of its commands prints today. `...` on a line stands for any lines.
fn followed(section: &str) -> String {
    if !section.contains(PROMPT) {
        return section.to_owned();
    }
    let title = section.lines().next().unwrap();
    if title.contains("overrides") || title.contains("deprecated") {
        return transcript(&with_overrides(title), section);
    }
    let cluster = cruising_cluster();
    if !title.contains("Adopt") {
        cluster.sh(&format!("cp -r {ROOT}/examples .")).exits(0);
    }
    if title.contains("not ready") {
        stage_an_outage(&cluster);
        return transcript(&cluster, section);
    }
    if title.contains("the warnings") {
        cluster
            .run(&format!(
                "patch brokers {} --allow storage-rejected",
                set("/spec/storage/volumes/0/size", json!("50Gi"))
            ))
            .exits(0);
        cluster.edit(KAFKA, json!({"spec": {"kafka": {"config": {"broker.rack": "a"}}}}));
        cluster.write_ready();
        cluster.write_pool_status("brokers", &[0, 1, 2, 3], &[storage_warning("brokers")]);
        return transcript(&cluster, section);
    }
    set_the_scene(&cluster, title);
    cluster.beside_an_operator(|| transcript(&cluster, section))
}

/// Five brokers on Strimzi 0.45, each with the storage class of its zone.
fn with_overrides(title: &str) -> Sandbox {
    let cluster = zookeeper_cluster(V0_45);
    if title.contains("deprecated") {
        let message = "Contains object at path spec.kafka.listeners with an unknown property: authorization";
        cluster.write_kafka_status(&[
            condition("Warning", "UnknownFields", message),
            condition("Ready", "", ""),
        ]);
    }
    cluster
}

fn set_the_scene(cluster: &Sandbox, title: &str) {
    if title.contains("pull request") {
        repository(cluster);
        cluster.sh("sed -i 's/partitions: 12/partitions: 6/' base/topic.yaml").exits(0);
    } else if title.contains("Adopt") {
        repository(cluster);
        cluster.sh("echo '  config: {retention.hours: 72}' >> base/topic.yaml").exits(0);
    } else if title.contains("Argo CD") {
        cluster.edit(BROKERS, json!({"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "kafka:kafka.strimzi.io/KafkaNodePool:demo/brokers"}}}));
    } else if title.contains("template") {
        let variable = |name: &str, value: &str| json!({"template": {"kafkaContainer": {"env": [{"name": name, "value": value}]}}});
        cluster.edit(KAFKA, json!({"spec": {"kafka": variable("AWS_REGION", "eu-west-1")}}));
        cluster.edit(BROKERS, json!({"spec": variable("TIER", "hot")}));
    } else if title.contains("Upgrade Kafka") {
        cluster.edit(KAFKA, json!({"spec": {"kafka": {"version": "4.2.1"}}}));
    } else if title.contains("connector") {
        stage_a_failed_task(cluster);
    } else if title.contains("Renew") {
        cluster
            .sh("kubectl create secret generic my-cluster-cluster-ca-cert --from-literal ca.crt=")
            .exits(0);
    }
    cluster.reconcile();
}

fn without_times(text: &str) -> String {
    regex_lite::Regex::new(r"\d\d-\d\d \d\d:\d\d").unwrap().replace_all(text, "TIME").into_owned()
}

fn transcript(cluster: &Sandbox, section: &str) -> String {
    let mut parts = section.split(PROMPT);
    let mut page = parts.next().unwrap().to_owned();
    for part in parts {
        let (command, (quoted, rest)) =
            part.split_once('\n').map(|(command, rest)| (command, rest.split_once("```").unwrap())).unwrap();
        let run = cluster.sh(command);
        assert!(run.status < 2, "{command}\n{run}");
        let printed = without_times(&run.stdout);
        let is_true =
            !quoted.is_empty() && quoted.split("...\n").all(|lines| printed.contains(&without_times(lines)));
        page += &format!("{PROMPT}{command}\n{}```{rest}", if is_true { quoted } else { &run.stdout });
    }
    page
}

#[test]
fn the_manual_quotes_real_output() {
    for page in ["README.md", "docs/recipes.md"] {
        let text = std::fs::read_to_string(format!("{ROOT}/{page}")).unwrap();
        assert_current(page, &text.split("\n## ").map(followed).collect::<Vec<_>>().join("\n## "));
    }
}
