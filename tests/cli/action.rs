//! The script behind the GitHub action and the GitLab recipe, against a server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::repositories::repository;
use crate::prelude::*;
use crate::support::listener::Listener;
use crate::support::server::ROOT;

/// Serves the files under `releases`, and the comments of one pull request.
struct Forge {
    shell: Shell,
    address: String,
    comments: Arc<Mutex<Vec<Value>>>,
}

fn answer(client: TcpStream, folder: &std::path::Path, comments: &Mutex<Vec<Value>>) -> std::io::Result<()> {
    let mut reader = BufReader::new(&client);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let text = serde_json::from_slice::<Value>(&body).unwrap_or_default()["body"].clone();
    let words: Vec<_> = head[0].split(' ').collect();
    let mut comments = comments.lock().unwrap();
    let reply = match (words[0], words[1]) {
        (_, path) if path.starts_with("/releases/") => std::fs::read(folder.join(&path[1..])).ok(),
        _ if !head.contains(&"Authorization: Bearer good".to_owned()) => None,
        ("GET", "/gitlab/user") => Some(br#"{"id": 7}"#.to_vec()),
        ("GET", "/github/user") => None,
        ("GET", _) => Some(json!(*comments).to_string().into_bytes()),
        ("POST", _) => {
            let id = comments.len();
            comments.push(json!({"id": id, "body": text, "user": {"type": "Bot"}, "author": {"id": 7}}));
            Some(Vec::new())
        }
        (_, path) => {
            comments[path.rsplit('/').next().unwrap().parse::<usize>().unwrap()]["body"] = text;
            Some(Vec::new())
        }
    };
    let code = if reply.is_some() { 200 } else { 404 };
    let reply = reply.unwrap_or_default();
    let head = format!("HTTP/1.1 {code} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", reply.len());
    (&client).write_all(&[head.as_bytes(), &reply].concat())
}

impl Forge {
    /// The branch lowers a topic's partitions.
    fn start() -> Self {
        let shell = Shell::offline();
        repository(&shell);
        shell.sh("sed -i 's/partitions: 12/partitions: 6/' base/topic.yaml").exits(0);
        // The archive holds a stand-in that runs the binary, which is too large to pack for each test.
        shell.write(
            "kubectl-strimzi",
            format!("#!/bin/sh\nexec {} \"$@\"\n", env!("CARGO_BIN_EXE_kubectl-strimzi")),
        );
        let pack = "chmod +x kubectl-strimzi && mkdir -p releases/v1.0.0 && \
            for platform in linux-amd64 linux-arm64 darwin-amd64 darwin-arm64; do \
            tar -czf releases/v1.0.0/kubectl-strimzi-$platform.tar.gz kubectl-strimzi; done && \
            rm kubectl-strimzi && cd releases/v1.0.0 && sha256sum *.tar.gz > SHA256SUMS";
        shell.sh(pack).exits(0);

        let comments = Arc::<Mutex<Vec<Value>>>::default();
        let folder: PathBuf = shell.path("");
        let shared = comments.clone();
        let server = Listener::start(move |client| answer(client, &folder, &shared));
        Self { shell, address: format!("http://127.0.0.1:{}", server.port), comments }
    }

    fn run(&self, variables: &str) -> Run {
        let address = &self.address;
        self.shell.sh(&format!(
            "env RELEASES_URL={address}/releases RELEASE_TAG=v1.0.0 COMMENT_TOKEN=good PLAN_ARGUMENTS='-k overlays/prod' \
             GITHUB_API_URL={address}/github GITHUB_REPOSITORY=a/b CI_API_V4_URL={address}/gitlab CI_PROJECT_ID=1 \
             {variables} bash {ROOT}/action/plan.sh"
        ))
    }

    fn bodies(&self) -> Vec<String> {
        self.comments
            .lock()
            .unwrap()
            .iter()
            .map(|comment| comment["body"].as_str().unwrap().to_owned())
            .collect()
    }
}

#[test]
fn one_comment_is_kept_up_to_date_on_github_and_on_gitlab() {
    let github = "PULL_REQUEST=1 PLAN_BASE=main GITHUB_STEP_SUMMARY=summary";
    for variables in [github, "CI_MERGE_REQUEST_IID=1 CI_MERGE_REQUEST_DIFF_BASE_SHA=main"] {
        let forge = Forge::start();
        forge.run(variables).exits(1).says("Verdict: refused");
        let first = forge.bodies().remove(0);
        assert!(first.contains("Verdict: refused"));
        // Someone else's comment, which looks like ours, comes before it.
        let ours = with(forge.comments.lock().unwrap()[0].clone(), json!({"id": 1}));
        let strangers = json!({"id": 0, "body": first, "user": {"type": "User"}, "author": {"id": 8}});
        *forge.comments.lock().unwrap() = vec![strangers, ours];
        assert_eq!(forge.shell.path("summary").exists(), variables == github);

        forge.shell.sh("sed -i 's/partitions: 6/partitions: 24/' base/topic.yaml").exits(0);
        forge.run(variables).exits(0);
        let bodies = forge.bodies();
        assert!(
            bodies.len() == 2 && bodies[0] == first && bodies[1].contains("Verdict: accepted"),
            "{bodies:?}"
        );

        forge.run(&format!("{variables} COMMENT_TOKEN=bad")).exits(0).says("could not comment");
    }
}

#[test]
fn a_branchs_name_stays_text_and_a_failed_plan_replaces_the_comment() {
    let forge = Forge::start();
    forge.run("PULL_REQUEST=1 GITHUB_BASE_REF='$(touch ran)'").exits(2);
    assert!(!forge.shell.path("ran").exists());
    assert!(forge.bodies()[0].contains("No plan could be made"));
}

#[test]
fn a_failed_install_replaces_the_comment() {
    let forge = Forge::start();
    for broken in ["RELEASE_TAG=v9.9.9", "RELEASE_TAG=", "RELEASES_URL="] {
        forge.run("PULL_REQUEST=1 PLAN_BASE=main").exits(1);
        forge.run(&format!("PULL_REQUEST=1 PLAN_BASE=main {broken}")).exits(2).says("error:");
        assert!(matches!(&forge.bodies()[..], [only] if only.contains("No plan could be made")), "{broken}");
    }
}

#[test]
fn each_set_of_arguments_has_its_own_comment() {
    let forge = Forge::start();
    let run =
        |arguments: &str| forge.run(&format!("PULL_REQUEST=1 PLAN_BASE=main PLAN_ARGUMENTS='{arguments}'"));
    run("").exits(1);
    run("--strimzi-version 1.2").exits(1).says("Checked as Strimzi 1.2");
    run("--allow \"topic-fewer-partitions\" --exclude \"$(touch ran)\"").exits(0);
    run("--allow \"unclosed").exits(2).says("quote");
    assert_eq!(forge.bodies().len(), 4);
    assert!(!forge.shell.path("ran").exists());
}

#[test]
fn a_missing_release_or_a_wrong_checksum_runs_nothing() {
    let forge = Forge::start();
    forge.run("PLAN_BASE=main RELEASE_TAG=v9.9.9").exits(2).says("cannot download").never_says("Verdict");
    forge.shell.sh("for archive in releases/v1.0.0/*.tar.gz; do echo >> $archive; done").exits(0);
    forge.run("PLAN_BASE=main").exits(2).says("checksum").never_says("Verdict");
}
