//! The loop: one run that records, and then one for each read and failure.

use std::sync::Arc;
use std::time::Duration;

use super::clusters::Cluster;
use super::faults::{Failure, Injection, Reads};
use super::property::{Observed, violations};
use crate::prelude::*;

pub struct Case {
    pub stage: fn() -> Cluster,
    pub command: &'static str,
    /// What the report says of the breakage when no read fails.
    pub finds: &'static str,
}

/// A busy machine can use up a time limit before the run has got anywhere. Such a run is repeated
/// with its limits multiplied by the next of these.
const PATIENCE: [u64; 4] = [1, 2, 4, 8];
/// Enough for a wait to go round its loop twice.
const RECORDED_WAIT_SECONDS: u64 = 3;
/// Longer than a wait watches a success before it says `done`.
const WAIT_SECONDS: u64 = 7;
const SILENCE_SECONDS: u64 = 2;

/// Fails with every violation that was found.
pub fn sweep(cases: &[Case]) {
    let mut found = Vec::new();
    std::thread::scope(|scope| {
        let threads: Vec<_> = cases.iter().map(|case| scope.spawn(|| sweep_case(case))).collect();
        for thread in threads {
            found.extend(thread.join().unwrap());
        }
    });
    assert!(
        found.is_empty(),
        "{} runs looked better than they should:\n\n{}",
        found.len(),
        found.join("\n\n")
    );
}

fn sweep_case(case: &Case) -> Vec<String> {
    let cluster = &(case.stage)();
    let title = format!("`{}` with {}", case.command, cluster.name);
    let (full, injections) = record(cluster, case);
    let mut wrong = violations(case.command, &full, &full);
    if !has_found_it(case, &full) {
        wrong.push(format!("it did not plainly find \"{}\"", case.finds));
    }
    if !wrong.is_empty() {
        return vec![describe(&title, "No failure", &wrong, &full)];
    }
    assert!(!injections.is_empty(), "{title} read nothing");
    if cluster.kafka.is_some() {
        assert!(injections.iter().any(|one| one.read.starts_with("Kafka")), "{title} did not ask Kafka");
    }

    let mut found = Vec::new();
    let mut injected = 0;
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for injection in &injections {
            let reads = Arc::new(Reads::failing(injection));
            let watched = reads.clone();
            let thread = scope.spawn(move || run_until_injected(cluster, case.command, reads));
            // Runs mostly wait, so they overlap. Starting them all at once would starve each of them.
            while watched.count(&injection.read) == 0 && !thread.is_finished() {
                std::thread::sleep(Duration::from_millis(5));
            }
            threads.push((injection, thread));
        }
        for (injection, thread) in threads {
            let Some(faulted) = thread.join().unwrap() else { continue };
            injected += 1;
            let wrong = violations(case.command, &full, &faulted);
            if !wrong.is_empty() {
                found.push(describe(&title, &injection.to_string(), &wrong, &faulted));
            }
        }
    });
    println!("{title}: {injected} of {} failures injected", injections.len());
    assert!(injected * 2 > injections.len(), "{title} seldom made the reads that were recorded");
    found
}

fn describe(title: &str, failure: &str, wrong: &[String], observed: &Observed) -> String {
    format!("{title}\n  {failure}\n  {}\n{}", wrong.join("; "), observed.summary())
}

fn has_found_it(case: &Case, full: &Observed) -> bool {
    full.run.stdout.contains(case.finds) && !full.has_missed_kafka()
}

/// The run in which nothing fails, and what there is to fail in it.
fn record(cluster: &Cluster, case: &Case) -> (Observed, Vec<Injection>) {
    let mut latest = None;
    for patience in PATIENCE {
        let reads = Arc::new(Reads::default());
        let full = run(cluster, &with_wait_limit(case.command, RECORDED_WAIT_SECONDS * patience), &reads);
        let is_usable = has_found_it(case, &full);
        latest = Some((full, reads.injections()));
        if is_usable {
            break;
        }
    }
    latest.unwrap()
}

/// None if the read never came, as when the recorded one was a retry after a busy server's 429.
fn run_until_injected(cluster: &Cluster, command: &str, mut reads: Arc<Reads>) -> Option<Observed> {
    let injection = reads.injection.clone().unwrap();
    for patience in PATIENCE {
        let mut arguments = with_wait_limit(command, WAIT_SECONDS * patience);
        if injection.failure == Failure::Silence {
            arguments += &format!(" --request-timeout {}s", SILENCE_SECONDS * patience);
        }
        let faulted = run(cluster, &arguments, &reads);
        if reads.count(&injection.read) > injection.spared {
            return Some(faulted);
        }
        if !faulted.has_timed_out() && !faulted.has_missed_kafka() {
            return None;
        }
        reads = Arc::new(Reads::failing(&injection));
    }
    None
}

fn with_wait_limit(command: &str, seconds: u64) -> String {
    if command.starts_with("wait") { format!("{command} --timeout {seconds}s") } else { command.to_owned() }
}

pub fn unhindered(cluster: &Cluster, command: &str) -> Observed {
    run(cluster, command, &Arc::default())
}

/// Runs share their cluster, so a write is noted and refused.
fn run(cluster: &Cluster, arguments: &str, reads: &Arc<Reads>) -> Observed {
    let kafka = cluster.kafka.as_ref().map(|kafka| kafka.listen(reads.clone()));
    let kafka_port = kafka.as_ref().map(|listener| listener.port);
    let reads = reads.clone();
    let proxy = Proxy::start(&cluster.sandbox, move |request| {
        if request.is_write() {
            return Failure::Forbidden.in_kubernetes();
        }
        if let Some(failure) = reads.record_request(request) {
            return failure.in_kubernetes();
        }
        match kafka_port {
            Some(port) if request.forwarded_port().is_some() => Fault::ForwardTo(port),
            _ => Fault::None,
        }
    });

    // Not through kubectl, which would take longer to start than the plugin takes to run.
    let run = cluster.sandbox.sh(&format!("exec kubectl-strimzi {arguments} -o json {}", proxy.flag));
    let has_tried_to_write = proxy.count(Request::is_write) > 0;
    proxy.stop();
    if let Some(kafka) = kafka {
        kafka.stop();
    }
    Observed { report: serde_json::from_str(&run.stdout).unwrap_or_default(), run, has_tried_to_write }
}
