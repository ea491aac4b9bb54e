//! Times the release binary beside kubectl on a real API server. docs/benchmarks.md has the method.
//!
//! `cargo bench` runs every case; `cargo bench -- scale files` runs those named.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::ops::Range;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::fixtures::{condition, kraft_cluster, pool, topic, with};
use support::{Sandbox, Shell, Strimzi};
use wait4::Wait4;

const LATENCY: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    mebibytes: f64,
}

fn run_once(shell: &Shell, line: &str) -> Cost {
    let started = Instant::now();
    #[allow(clippy::zombie_processes, reason = "wait4 reaps it")]
    let child = shell.command(&format!("COLUMNS= exec {line}")).stdout(Stdio::null()).spawn().unwrap();
    let usage = child.wait4().unwrap();
    assert!(usage.status.success(), "{line} failed");
    Cost { seconds: started.elapsed().as_secs_f64(), mebibytes: usage.rusage.maxrss as f64 / 1048576.0 }
}

/// Medians, after one warm-up. The commands take turns, so that drift affects all alike.
fn measure<const N: usize>(shell: &Shell, runs: usize, lines: [&str; N]) -> [Cost; N] {
    let rounds: Vec<[Cost; N]> = (0..=runs).map(|_| lines.map(|line| run_once(shell, line))).collect();
    let median = |column: usize, field: fn(&Cost) -> f64| {
        let mut values: Vec<f64> = rounds[1..].iter().map(|round| field(&round[column])).collect();
        values.sort_by(f64::total_cmp);
        values[runs / 2]
    };
    std::array::from_fn(|column| Cost {
        seconds: median(column, |cost| cost.seconds),
        mebibytes: median(column, |cost| cost.mebibytes),
    })
}

fn row(work: &str, [ours, kubectl]: [Cost; 2]) {
    let show = |cost: Cost| format!("{:.3} s, {:.0} MiB", cost.seconds, cost.mebibytes);
    let (speed, memory) = (kubectl.seconds / ours.seconds, 100.0 * ours.mebibytes / kubectl.mebibytes);
    println!("| {work} | {} | {} | {speed:.1}x | {memory:.0}% |", show(ours), show(kubectl));
}

/// Topics as `kubectl apply` and the operator leave them. One in fifty has a warning.
fn seed_topics(cluster: &Sandbox, numbers: Range<usize>) {
    let seed = |number: usize| {
        let name = format!("topic-{number}");
        let manifest = cluster.versioned(with(
            topic(&name, 1),
            json!({"spec": {"config": {"retention.ms": 7200000, "segment.bytes": 1073741824}}}),
        ));
        let applied = json!({"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": manifest.to_string()}}});
        cluster.create([with(manifest, applied)]);
        let warning = number
            .is_multiple_of(50)
            .then(|| condition("Warning", "InvalidConfig", "A setting clashes with throttling."));
        let conditions: Vec<Value> = warning.into_iter().chain([condition("Ready", "", "")]).collect();
        cluster.set_status(
            &format!("kafkatopics/{name}"),
            json!({"observedGeneration": 1, "conditions": conditions}),
        );
    };
    std::thread::scope(|scope| {
        for worker in 0..8 {
            let numbers = numbers.clone();
            scope.spawn(move || numbers.skip(worker).step_by(8).for_each(seed));
        }
    });
}

/// Delays the bytes in each direction by half of `LATENCY`, TLS handshakes included.
fn slow_link_to(server: String) -> String {
    fn relay(mut from: TcpStream, mut to: TcpStream) {
        let (sender, receiver) = mpsc::channel::<(Instant, Vec<u8>)>();
        to.set_nodelay(true).ok();
        std::thread::spawn(move || {
            let mut buffer = [0; 65536];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                sender.send((Instant::now() + LATENCY / 2, buffer[..length].to_vec())).ok();
            }
        });
        std::thread::spawn(move || {
            for (due, bytes) in receiver {
                std::thread::sleep(due.saturating_duration_since(Instant::now()));
                to.write_all(&bytes).ok();
            }
            to.shutdown(Shutdown::Write).ok();
        });
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let upstream = TcpStream::connect(&server).unwrap();
            relay(client.try_clone().unwrap(), upstream.try_clone().unwrap());
            relay(upstream, client);
        }
    });
    address
}

// A scale-down, since that has the most checks.
const OUR_SCALE: &str = "kubectl-strimzi scale knp/brokers --replicas 2 --dry-run";
const KUBECTL_SCALE: &str = "kubectl scale knp/brokers --replicas 2 --dry-run=server";

fn scale(cluster: &Sandbox) {
    let server = cluster.sh("kubectl config view -o 'jsonpath={.clusters[0].cluster.server}'").stdout;
    let link = slow_link_to(server.trim_start_matches("https://").to_owned());
    for extra_pools in [0, 28] {
        cluster.create((0..extra_pools).map(|number| pool(&format!("pool-{number}"), &["broker"], 1)));
        cluster.reconcile();
        let slow = [OUR_SCALE, KUBECTL_SCALE].map(|line| format!("{line} --server {link}"));
        let [ours, kubectl, ours_slow, kubectl_slow] =
            measure(cluster, 15, [OUR_SCALE, KUBECTL_SCALE, &slow[0], &slow[1]]);
        row(&format!("`scale --dry-run`, {} pools", extra_pools + 2), [ours, kubectl]);
        let round_trips = (ours_slow.seconds - ours.seconds) / LATENCY.as_secs_f64();
        row(
            &format!("The same at 50 ms: {round_trips:.1} round trips, one of them the TLS handshake"),
            [ours_slow, kubectl_slow],
        );
    }
}

fn files(cluster: &Sandbox) {
    let document = |number: usize| {
        format!(
            "---\napiVersion: kafka.strimzi.io/v1\nkind: KafkaTopic\nmetadata:\n  name: topic-{number}\n  labels:\n    \
             strimzi.io/cluster: my-cluster\nspec:\n  partitions: 12\n  replicas: 3\n  config:\n    \
             retention.ms: 7200000\n    segment.bytes: 1073741824\n    cleanup.policy: delete\n"
        )
    };
    for megabytes in [10, 50] {
        // Streamed, because a child's peak memory starts from its parent's.
        let mut file = std::io::BufWriter::new(std::fs::File::create(cluster.path("big.yaml")).unwrap());
        (0..megabytes * 1_000_000 / document(10_000).len())
            .for_each(|number| file.write_all(document(number).as_bytes()).unwrap());
        drop(file);
        let lines = ["kubectl-strimzi warnings -f big.yaml", "kubectl label --local -f big.yaml a=b"];
        row(&format!("`warnings -f`, {megabytes} MB"), measure(cluster, 5, lines));
    }
}

fn fleet(cluster: &Sandbox, topics: Range<usize>, runs: usize) {
    seed_topics(cluster, topics.clone());
    let lines = ["kubectl-strimzi warnings -A", "kubectl get strimzi -A -o json"];
    row(&format!("`warnings -A`, {} topics", topics.end), measure(cluster, runs, lines));
    let bare_list = format!("kubectl get --raw {}", cluster.url("kafkatopics"));
    let [ours, kubectl, bare_list] = measure(cluster, runs, [OUR_SCALE, KUBECTL_SCALE, &bare_list]);
    row(
        &format!("`scale --dry-run` beside those topics, whose bare list takes {:.2} s", bare_list.seconds),
        [ours, kubectl],
    );
}

fn main() {
    let named: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_chosen = |case: &str| named.is_empty() || named.iter().any(|name| name == case);
    let cluster = kraft_cluster(Strimzi::V1_2);
    println!("| Work | kubectl-strimzi | kubectl | Speed | Memory |\n|---|---|---|---|---|");
    if is_chosen("scale") {
        scale(&cluster);
    }
    if is_chosen("files") {
        files(&cluster);
    }
    if is_chosen("fleet") || is_chosen("large-fleet") {
        fleet(&cluster, 0..5_000, 7);
    }
    if is_chosen("large-fleet") {
        fleet(&cluster, 5_000..50_000, 3);
    }
}
