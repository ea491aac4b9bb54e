//! Seeing less never gives a better verdict.
//!
//! Each command runs once on a broken cluster while its reads are recorded. It then runs again for
//! each of those reads and each way in which a read can fail.

mod broker;
mod clusters;
mod faults;
mod property;
mod replies;
mod runs;

use self::clusters::*;
use self::runs::{Case, sweep};

const WAIT: &str = "wait kafka/my-cluster";

#[test]
fn a_failed_read_never_improves_a_report() {
    sweep(&[
        Case { stage: offline_partition, command: "status my-cluster --kafka", finds: "partitions-short" },
        Case { stage: crashing_broker, command: "status my-cluster", finds: "keeps crashing" },
        Case { stage: claim_not_grown, command: "warnings", finds: "resize-stuck" },
    ]);
}

#[test]
fn a_failed_read_never_ends_a_wait_or_lets_a_scale_down_through() {
    sweep(&[
        Case { stage: claim_not_grown, command: WAIT, finds: "PVC" },
        Case {
            stage: partition_on_every_broker,
            command: "scale brokers --replicas 2 --kafka",
            finds: "broker 2 holds 1 replica",
        },
    ]);
}

#[test]
#[ignore = "it takes more than a minute"]
fn a_failed_read_never_helps_on_more_clusters() {
    sweep(&[
        Case { stage: failed_task, command: "status kafkaconnector/sink", finds: "task-failed" },
        Case { stage: crashing_broker, command: "warnings", finds: "keeps crashing" },
        Case { stage: failed_task, command: "warnings", finds: "task-failed" },
        Case { stage: offline_partition, command: "warnings --kafka", finds: "partitions-short" },
        Case { stage: crashing_broker, command: WAIT, finds: "my-cluster-brokers-2" },
        Case { stage: roll_under_way, command: WAIT, finds: "restart" },
        Case { stage: failed_task, command: "wait kafkaconnector/sink", finds: "task" },
        Case {
            stage: topic_on_every_broker,
            command: "scale brokers --replicas 2 --dry-run",
            finds: "KafkaTopic/orders needs 3",
        },
    ]);
}

/// Otherwise the sweep would pass with a plugin that never gives good news.
#[test]
fn with_nothing_broken_every_command_passes() {
    let cluster = last_broker_empty();
    let run = |command| runs::unhindered(&cluster, command);

    let status = run("status my-cluster --kafka");
    assert_eq!(status.report["items"][0]["health"], "Ready", "{}", status.run);
    assert_eq!(status.report["items"][0]["kafka"]["offline"], 0);

    let wait = run("wait kafka/my-cluster --timeout 80s");
    assert_eq!(wait.report["outcomes"][0]["outcome"], "done", "{}", wait.run);

    let scale = run("scale brokers --replicas 2 --kafka");
    assert!(scale.has_tried_to_write, "{}", scale.run);
}
