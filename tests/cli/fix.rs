//! `--fix` and `--diff`.

use std::fs::read_to_string;

use super::repositories::repository;
use super::schema::{examples, server_refusal, strimzi_documents};
use crate::prelude::*;

const USER: &str = "# The app's login.\r\napiVersion: kafka.strimzi.io/v1beta2 # old\r\nkind: KafkaUser\r\nmetadata:\r\n  name: 'app'\r\n  labels: {strimzi.io/cluster: c}\r\n\
    spec:\r\n  authentication: {type: tls}\r\n  authorization:\r\n    type: simple\r\n    acls:\r\n      - resource: {type: topic, name: t}\r\n        operation: Read # only this\r\n\
    ---\r\napiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name:   untouched}\r\n";
const UPGRADE: &str = "check --local --upgrade-to 1.2";

#[test]
fn only_what_must_change_does_and_only_once() {
    let shell = Shell::offline();
    shell.write("user.yaml", USER);
    shell.run(&format!("{UPGRADE} -f user.yaml --diff")).says("+apiVersion: kafka.strimzi.io/v1 # old");
    assert_eq!(read_to_string(shell.path("user.yaml")).unwrap(), USER);
    let fixed = USER.replace("v1beta2", "v1").replace("operation: Read", "operations: [Read]");
    for _ in 0..2 {
        shell.run(&format!("{UPGRADE} -f user.yaml --fix")).exits(0);
        assert_eq!(read_to_string(shell.path("user.yaml")).unwrap(), fixed);
    }
}

#[test]
fn a_cluster_on_zookeeper_is_left_until_it_has_migrated() {
    let shell = Shell::offline();
    let original = read_to_string(example("zookeeper-cluster.yaml")).unwrap();
    shell.write("kafka.yaml", &original);
    shell.run(&format!("{UPGRADE} -f kafka.yaml --fix")).exits(1).says("KRaft");
    assert_eq!(read_to_string(shell.path("kafka.yaml")).unwrap(), original);
}

#[test]
fn what_cannot_be_written_back_is_refused() {
    let shell = Shell::offline();
    shell.write("user.yaml", USER);
    shell.sh(&format!("kubectl strimzi {UPGRADE} -f - --fix < user.yaml")).exits(2).says("standard input");
    let wide: Vec<u8> = format!("\u{feff}{USER}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    shell.write("wide.yaml", &wide);
    shell.run(&format!("{UPGRADE} -f wide.yaml --fix")).exits(2).says("UTF-8");
    assert_eq!(std::fs::read(shell.path("wide.yaml")).unwrap(), wide);
}

#[test]
fn a_kustomize_patch_is_converted_along_with_its_base() {
    let shell = Shell::offline();
    repository(&shell);
    shell.sh("sed -i s,io/v1$,io/v1beta2, base/topic.yaml overlays/*/topic.yaml").exits(0);
    shell.run(&format!("{UPGRADE} -R -f . --fix")).exits(0);
    assert_eq!(shell.sh("git status --short").stdout, "");
}

#[test]
fn every_example_then_suits_the_newest_release_or_says_why_not() {
    let newest = Sandbox::on(V1_2);
    for release in [V0_45, V0_48, V0_51] {
        let old = Sandbox::on(release);
        for path in examples(&old) {
            newest.write("fixed.yaml", std::fs::read(&path).unwrap());
            let run =
                newest.run(&format!("{UPGRADE} -f fixed.yaml --fix --strimzi-version {}", release.number()));
            let refusal = strimzi_documents(&newest.path("fixed.yaml"))
                .find_map(|document| server_refusal(&newest, &document));
            assert!(
                run.status == 1 || (run.status == 0 && refusal.is_none()),
                "{path:?}: {refusal:?}\n{run}"
            );
        }
    }
}
