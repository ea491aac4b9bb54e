//! Each recipe of the manual is run, and must print what the manual quotes.

use super::diagnosis::stage_an_outage;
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
    let cluster = cruising_cluster();
    cluster.sh(&format!("cp -r {ROOT}/examples .")).exits(0);
    let title = section.lines().next().unwrap();
    if title.contains("not ready") {
        stage_an_outage(&cluster);
        return transcript(&cluster, section);
    } else if title.contains("pull request") {
        repository(&cluster);
        cluster.sh("sed -i 's/partitions: 12/partitions: 6/' base/topic.yaml").exits(0);
    } else if title.contains("Argo CD") {
        cluster.edit(BROKERS, json!({"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "kafka:kafka.strimzi.io/KafkaNodePool:demo/brokers"}}}));
    }
    cluster.beside_an_operator(|| transcript(&cluster, section))
}

fn transcript(cluster: &Sandbox, section: &str) -> String {
    let mut parts = section.split(PROMPT);
    let mut page = parts.next().unwrap().to_owned();
    for part in parts {
        let (command, (quoted, rest)) =
            part.split_once('\n').map(|(command, rest)| (command, rest.split_once("```").unwrap())).unwrap();
        let run = cluster.sh(command);
        assert!(run.status < 2, "{command}\n{run}");
        let is_true = !quoted.is_empty() && quoted.split("...\n").all(|lines| run.stdout.contains(lines));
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
