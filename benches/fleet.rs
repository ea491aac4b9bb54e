//! Times the release binary beside kubeconform, and beside kubectl on a real API server. docs/development/benchmarks.md has the method.
//!
//! `cargo bench` runs every case; `cargo bench -- scale files` runs those named.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::ops::Range;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::fixtures::{condition, example, kraft_cluster, pool, topic, with};
use support::kafka::RealKafka;
use support::server::ROOT;
use support::{Sandbox, Shell, Strimzi};
use wait4::Wait4;

const KUBECONFORM: &str = "github.com/yannh/kubeconform/cmd/kubeconform@v0.7.0";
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

fn row(work: &str, ours: Cost, against: &str, other: Cost) {
    let show = |cost: Cost| format!("{:.3} s, {:.0} MiB", cost.seconds, cost.mebibytes);
    println!(
        "| {work} | {} | {against} | {} | {:.2} |",
        show(ours),
        show(other),
        ours.seconds / other.seconds
    );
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
    let link = slow_link_to(server_of(cluster).trim_start_matches("https://").to_owned());
    for extra_pools in [0, 28] {
        cluster.create((0..extra_pools).map(|number| pool(&format!("pool-{number}"), &["broker"], 1)));
        cluster.reconcile();
        let slow = [OUR_SCALE, KUBECTL_SCALE].map(|line| format!("{line} --server {link}"));
        let [ours, kubectl, ours_slow, kubectl_slow] =
            measure(cluster, 15, [OUR_SCALE, KUBECTL_SCALE, &slow[0], &slow[1]]);
        row(&format!("`scale --dry-run`, {} pools", extra_pools + 2), ours, "`kubectl scale`", kubectl);
        let round_trips = (ours_slow.seconds - ours.seconds) / LATENCY.as_secs_f64();
        row(
            &format!("The same at 50 ms: {round_trips:.1} round trips"),
            ours_slow,
            "`kubectl scale`",
            kubectl_slow,
        );
    }
}

fn server_of(cluster: &Sandbox) -> String {
    cluster.sh("kubectl config view -o 'jsonpath={.clusters[0].cluster.server}'").stdout
}

/// Real writes, there and back. Each of the 100,000 rows is a copy of a record of this very pool.
fn history() {
    let cluster = kraft_cluster(Strimzi::V1_2);
    let there_and_back = |home: &str| {
        let scale = |count| format!("kubectl-strimzi scale knp/brokers --replicas {count}");
        format!("env KUBECTL_STRIMZI_HOME={home} sh -c '{} && {}'", scale(4), scale(3))
    };
    run_once(&cluster, &there_and_back("long"));
    let database = rusqlite::Connection::open(cluster.path("long/history.db")).unwrap();
    let copy = "CREATE TEMP TABLE copies AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)
            SELECT scaling_records.* FROM n, scaling_records;
        UPDATE copies SET id = 'copy-' || rowid;
        INSERT INTO scaling_records SELECT * FROM copies;";
    database.execute_batch(copy).unwrap();
    let [long, short] = measure(&cluster, 15, [&there_and_back("long"), &there_and_back("short")]);
    row("Two scales, with 100,000 history rows", long, "A new history", short);
}

/// Installs kubeconform, and gives it the schemas of the same CRDs, closed as its own converter closes them.
fn kubeconform(shell: &Shell) -> String {
    fn close(schema: &mut Value) {
        if schema["properties"].is_object() && schema["x-kubernetes-preserve-unknown-fields"].is_null() {
            schema["additionalProperties"] = json!(false);
        }
        let inner = schema.get_mut("properties").and_then(Value::as_object_mut);
        inner.into_iter().flat_map(|fields| fields.values_mut()).for_each(close);
        schema.get_mut("items").into_iter().for_each(close);
    }
    let folder = format!("{ROOT}/target/tools/kubeconform");
    let install = Command::new("go").args(["install", KUBECONFORM]).env("GOBIN", &folder).status();
    assert!(install.unwrap().success(), "cannot install {KUBECONFORM}");
    for mut crd in Strimzi::V1_2.crds() {
        let kind = crd["spec"]["names"]["kind"].as_str().unwrap().to_lowercase();
        let schema = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        for name in ["apiVersion", "kind", "metadata"] {
            schema["properties"][name] = json!({});
        }
        close(schema);
        shell.write(&format!("schemas/{kind}.json"), schema.to_string());
    }
    format!("{folder}/kubeconform -strict -schema-location 'schemas/{{{{.ResourceKind}}}}.json'")
}

fn write_topics(shell: &Shell, name: &str, megabytes: usize, partitions: u32) {
    let document = |number: usize| {
        format!(
            "---\napiVersion: kafka.strimzi.io/v1\nkind: KafkaTopic\nmetadata:\n  name: topic-{number}\n  labels:\n    \
             strimzi.io/cluster: my-cluster\nspec:\n  partitions: {}\n  replicas: 3\n  config:\n    \
             retention.ms: 7200000\n    segment.bytes: 1073741824\n    cleanup.policy: delete\n",
            if number.is_multiple_of(100) { partitions } else { 12 }
        )
    };
    // Streamed, because a child's peak memory starts from its parent's.
    let mut file = std::io::BufWriter::new(std::fs::File::create(shell.path(name)).unwrap());
    (0..megabytes * 1_000_000 / document(10_000).len())
        .for_each(|number| file.write_all(document(number).as_bytes()).unwrap());
}

fn files() {
    let shell = Shell::offline();
    let theirs = kubeconform(&shell);
    let compare = |work: &str, file: &str, runs| {
        let lines = [format!("kubectl-strimzi warnings --local -f {file}"), format!("{theirs} {file}")];
        let [ours, theirs] = measure(&shell, runs, [&lines[0], &lines[1]]);
        row(work, ours, "kubeconform", theirs);
    };
    compare("`warnings`, one small file", &example("before.yaml"), 25);
    for megabytes in [1, 10] {
        write_topics(&shell, "old.yaml", megabytes, 12);
        write_topics(&shell, "new.yaml", megabytes, 24);
        compare(&format!("`warnings`, {megabytes} MB of topics"), "old.yaml", 5);
        let [plan, warnings] = measure(
            &shell,
            5,
            [
                "kubectl-strimzi plan --from old.yaml -f new.yaml",
                "kubectl-strimzi warnings --local -f old.yaml",
            ],
        );
        row(&format!("`plan --from`, two files of {megabytes} MB"), plan, "`warnings` of one", warnings);
    }
}

/// A pull request that touches one of 50 overlays.
fn overlays() {
    let shell = Shell::offline();
    shell.write("base/kafka.yaml", std::fs::read(example("before.yaml")).unwrap());
    shell.write("base/kustomization.yaml", "resources: [kafka.yaml]\n");
    let overlay = |number: usize| format!("namespace: team-{number}\nresources: [../../base]\n");
    for number in 0..50 {
        shell.write(&format!("overlays/{number}/kustomization.yaml"), overlay(number));
    }
    shell
        .sh("git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm all")
        .exits(0);
    shell.write("overlays/7/kustomization.yaml", overlay(7) + "commonAnnotations: {team: seven}\n");
    let all = "sh -c 'for overlay in overlays/*; do kubectl kustomize $overlay; done'";
    let [plan, all] = measure(&shell, 5, ["kubectl-strimzi plan -R -f . --from-ref HEAD", all]);
    row("`plan --from-ref`, 1 of 50 overlays changed", plan, "Rendering all 50", all);
}

fn fleet(cluster: &Sandbox, topics: Range<usize>, runs: usize) {
    seed_topics(cluster, topics.clone());
    let raw_list = format!("kubectl get --raw '{}?resourceVersion=0'", cluster.url("kafkatopics"));
    let [warnings, scale, raw_list] =
        measure(cluster, runs, ["kubectl-strimzi warnings -A", OUR_SCALE, &raw_list]);
    row(&format!("`warnings -A`, {} topics", topics.end), warnings, "The raw list", raw_list);
    row("A scale-down beside them", scale, "The raw list", raw_list);
}

/// 300 topics of ten partitions, on one real broker.
fn kafka() {
    let kafka = RealKafka::start(300);
    let status = format!("status my-cluster --kafka {}", kafka.proxy.flag);
    let describe = format!("{} --describe", kafka.topics_tool());
    let [ours, theirs] = measure(&kafka.cluster, 9, [&format!("kubectl-strimzi {status}"), &describe]);
    row("`status --kafka`, 3,000 partitions", ours, "`kafka-topics.sh --describe`", theirs);
}

fn main() {
    let named: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_chosen = |case: &str| named.is_empty() || named.iter().any(|name| name == case);
    println!("| Work | Ours | Against | Theirs | Ratio of the times |\n|---|---|---|---|---|");
    if is_chosen("overlays") {
        overlays();
    }
    if is_chosen("files") {
        files();
    }
    if is_chosen("fleet") {
        let cluster = kraft_cluster(Strimzi::V1_2);
        fleet(&cluster, 0..500, 9);
        fleet(&cluster, 500..5_000, 9);
    }
    if is_chosen("scale") {
        scale(&kraft_cluster(Strimzi::V1_2));
    }
    if is_chosen("history") {
        history();
    }
    if is_chosen("kafka") {
        kafka();
    }
}
