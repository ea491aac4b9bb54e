//! The client against recorded replies, and against a real Kafka.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{DescribeConfigsResponse, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;

use super::connection::LARGEST_REPLY;
use super::inquiry::{Dial, Inquiry, Port};
use super::tls::Identity;
use crate::checks::allow::Allowances;
use crate::checks::judge::{judge_edit, judge_rolls, judge_state};
use crate::checks::tests::{CLUSTER, patched, resources};
use crate::model::partitions::KafkaState;
use crate::model::pod::Pod;
use crate::model::snapshot::{Facts, Known, Snapshot, Source};
use crate::model::{Kind, NodeId, NodeIds, Resource, ResourceId};
use crate::observe::goal::Goal;
use crate::observe::system::KafkaOverview;
use crate::observe::waiter::Waiter;
use crate::operator::effects::Effects;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const METADATA: i16 = 3;
const API_VERSIONS: i16 = 18;
const CONFIGS: i16 = 32;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    CutOff,
    Oversized,
    Garbled,
    /// It does not reach the controllers, so it never answers for the quorum.
    Isolated,
    /// It answers for the config of each topic with an error.
    NoConfigs,
}

/// Three brokers as they answered while broker 2 hung. The fault is in each one's metadata.
struct Recorded {
    faults: [Fault; 2],
    /// The key of each request that any broker got.
    requests: Arc<Mutex<Vec<i16>>>,
}

fn with_errors(configs: Vec<u8>, version: i16) -> Vec<u8> {
    let header_version = DescribeConfigsResponse::header_version(version);
    let mut recorded = Bytes::from(configs);
    let header = ResponseHeader::decode(&mut recorded, header_version).unwrap();
    let mut answer = DescribeConfigsResponse::decode(&mut recorded, version).unwrap();
    for topic in &mut answer.results {
        topic.error_code = ResponseError::RequestTimedOut.code();
    }
    let mut reply = Vec::new();
    header.encode(&mut reply, header_version).unwrap();
    answer.encode(&mut reply, version).unwrap();
    reply
}

async fn serve(
    mut stream: DuplexStream,
    fault: Fault,
    requests: Arc<Mutex<Vec<i16>>>,
) -> std::io::Result<()> {
    loop {
        let mut request = vec![0; stream.read_u32().await? as usize];
        stream.read_exact(&mut request).await?;
        let key = i16::from_be_bytes([request[0], request[1]]);
        requests.lock().unwrap().push(key);
        let name = match key {
            METADATA => "metadata",
            API_VERSIONS => "api-versions",
            CONFIGS => "configs",
            35 => "log-dirs",
            46 => "moves",
            55 => "quorum",
            _ => panic!("request {key} is not one that reads"),
        };
        let mut reply = std::fs::read(format!("{ROOT}/tests/recorded/kafka/{name}.bin"))?;
        if fault == Fault::NoConfigs && key == CONFIGS {
            reply = with_errors(reply, i16::from_be_bytes([request[2], request[3]]));
        }
        reply[..4].copy_from_slice(&request[4..8]);
        if fault == Fault::Isolated && name == "quorum" {
            std::future::pending::<()>().await;
        }
        let fault = if key == METADATA { fault } else { Fault::None };
        if fault == Fault::Garbled {
            reply.truncate(reply.len() / 2);
        }
        stream
            .write_u32(if fault == Fault::Oversized { LARGEST_REPLY + 1 } else { reply.len() } as u32)
            .await?;
        if fault == Fault::CutOff {
            return stream.write_all(&reply[..20]).await;
        }
        stream.write_all(&reply).await?;
    }
}

impl Dial for Recorded {
    type Stream = DuplexStream;

    async fn dial(&self, node: NodeId, _: Port) -> Known<DuplexStream> {
        let Some(fault) = self.faults.get(node.0 as usize) else { return std::future::pending().await };
        let (ours, theirs) = tokio::io::duplex(4096);
        tokio::spawn(serve(theirs, *fault, self.requests.clone()));
        Ok(ours)
    }
}

impl Recorded {
    fn with(faults: [Fault; 2]) -> Self {
        Self { faults, requests: Arc::default() }
    }

    async fn ask(&self) -> Known<KafkaState> {
        let controllers = NodeIds::parse("7-9").unwrap();
        let deadline = Duration::from_secs(1);
        Inquiry { dialer: self, brokers: NodeIds::first(3), controllers, deadline }.run().await
    }

    fn count(&self, key: i16) -> usize {
        self.requests.lock().unwrap().iter().filter(|sent| **sent == key).count()
    }
}

async fn ask(faults: [Fault; 2]) -> Known<KafkaState> {
    Recorded::with(faults).ask().await
}

#[tokio::test]
async fn each_broker_is_connected_to_once() {
    let brokers = Recorded::with([Fault::None; 2]);
    brokers.ask().await.unwrap();
    // Each connection starts with this request.
    assert_eq!(brokers.count(API_VERSIONS), 2);
}

#[tokio::test]
async fn no_config_is_read_while_the_metadata_is_frozen() {
    let brokers = Recorded::with([Fault::Isolated; 2]);
    assert!(brokers.ask().await.unwrap().is_frozen());
    assert_eq!((brokers.count(METADATA), brokers.count(CONFIGS)), (1, 0));
}

#[tokio::test]
async fn a_bad_reply_is_named_and_another_broker_is_tried() {
    for (fault, reason) in [
        (Fault::CutOff, "the connection broke"),
        (Fault::Oversized, "larger than the limit"),
        (Fault::Garbled, "not what Kafka sends"),
    ] {
        let state = ask([fault, Fault::None]).await.unwrap();
        assert!(state.silent[&NodeId(0)].contains(reason), "{:?}", state.silent);
        assert_eq!(state.partitions.len(), 18);
        assert!(ask([fault, fault]).await.unwrap_err().starts_with("no broker answered"));
    }
}

#[tokio::test]
async fn a_topic_whose_config_is_refused_keeps_its_partitions() {
    let state = ask([Fault::NoConfigs; 2]).await.unwrap();
    assert_eq!(state.partitions.len(), 18);
    assert!(state.partitions.iter().all(|partition| partition.minimum.is_none()));
    assert!(state.why_incomplete().unwrap().starts_with("Kafka answered RequestTimedOut"));
}

/// The test cluster, of which Kafka has said this.
fn running_as(state: KafkaState) -> Snapshot {
    let running = "
        KafkaNodePool/brokers: {status: {observedGeneration: 1, nodeIds: [0, 1, 2], roles: [broker]}}
        KafkaNodePool/quorum: {status: {observedGeneration: 1, nodeIds: [3, 4, 5], roles: [controller]}}";
    let mut facts = Facts { source: Source::Cluster, release_flag: "1.2".parse().ok(), ..Facts::default() };
    facts.kafka.insert(ResourceId::new(Kind::Kafka, "n", "c"), Ok(Arc::new(state)));
    Snapshot { resources: patched(&resources(CLUSTER, "1.2"), running, "1.2"), facts }
}

#[tokio::test]
async fn a_broker_that_misses_the_controllers_is_named_and_not_believed() {
    let state = ask([Fault::Isolated, Fault::None]).await.unwrap();
    assert_eq!((state.cut_off.to_string(), state.why_incomplete()), ("0".to_owned(), None));
    let Snapshot { resources, facts } = running_as(state);
    let found = judge_state(&resources, &facts, &Allowances::default());
    assert!(found.list.iter().any(|finding| finding.message.contains("does not reach the controllers")));
}

#[tokio::test]
async fn what_kafka_did_not_say_is_never_good_news() {
    let frozen = ask([Fault::Isolated; 2]).await.unwrap();
    let mut with_an_error = KafkaState::of(NodeIds::first(3));
    with_an_error.unread_topics.insert("orders".to_owned(), "Kafka answered RequestTimedOut".to_owned());
    for answer in [Ok(frozen), Ok(with_an_error), Err("no broker answered".to_owned())] {
        assert!(answer.iter().all(|state| KafkaOverview::of(state).offline.is_none()));
        let mut before = running_as(KafkaState::of(NodeIds::first(3)));
        before.facts.kafka.insert(ResourceId::new(Kind::Kafka, "n", "c"), answer.map(Arc::new));
        let nothing = Allowances::default();

        let found = judge_state(&before.resources, &before.facts, &nothing);
        assert!(found.list.iter().any(|finding| finding.rule.name == "kafka-unanswered" && finding.blocks()));

        let after = patched(&before.resources, "KafkaNodePool/brokers: {replicas: 2}", "1.2");
        let edited = after.iter().map(|resource| resource.id.clone()).collect();
        let found = judge_edit(&before, &after, &edited, &nothing);
        let drain = found.list.iter().find(|finding| finding.rule.name == "drain-first").unwrap();
        assert!(drain.message.starts_with("Kafka did not say"), "{}", drain.message);
    }
}

#[tokio::test]
async fn a_wait_names_what_holds_a_roll_unless_a_pod_is_having_its_turn() {
    let mut state = ask([Fault::None; 2]).await.unwrap();
    state.silent.clear();
    let mut snapshot = running_as(state);
    let pods = [0, 1, 2].map(|node| json!({"metadata": {"name": format!("c-brokers-{node}")}}));
    snapshot.facts.add_workload(&Resource::new(json!({
        "kind": "StrimziPodSet",
        "metadata": {"name": "c-brokers", "namespace": "n"},
        "spec": {"pods": pods},
        "status": {"pods": 3, "readyPods": 3, "currentPods": 0},
    })));
    let pool = snapshot.resources.get(&ResourceId::new(Kind::NodePool, "n", "brokers")).unwrap().clone();
    let metadata = json!({"namespace": "n", "labels": {"strimzi.io/cluster": "c"}});
    let pod = Pod::of(&Resource::new(json!({"kind": "Pod", "metadata": metadata})));

    for is_terminating in [false, true] {
        let pod = Pod { is_terminating, ..pod.clone() };
        snapshot.facts.pods.insert("n".to_owned(), Ok([("c-brokers-0".to_owned(), pod)].into()));
        let mut waiter = Waiter::new(Goal::of_state(&pool, &snapshot));
        let progress = waiter.step(&snapshot, Duration::ZERO);
        assert_eq!(progress.contains("held by 15 partitions"), !is_terminating, "{progress}");
    }
}

#[tokio::test]
async fn a_hung_broker_shows_in_the_status_and_before_an_edit() {
    let state = ask([Fault::None; 2]).await.unwrap();
    assert_eq!(state.quorum.clone().unwrap().unwrap().voters.to_string(), "7-9");
    let before = running_as(state);
    let nothing = Allowances::default();

    let mut found = judge_state(&before.resources, &before.facts, &nothing);
    for edit in ["KafkaNodePool/brokers: {jvmOptions: {-Xmx: 1g}}", "KafkaNodePool/brokers: {replicas: 2}"] {
        let after = patched(&before.resources, edit, "1.2");
        let edited = after.iter().map(|resource| resource.id.clone()).collect();
        found.append(judge_edit(&before, &after, &edited, &nothing));
        found.append(judge_rolls(&before, &after, &Effects::of(&before, &after, &edited).rolls, &nothing));
    }
    for (rule, words) in [
        ("broker-silent", "Broker 2 (c-brokers-2) does not answer"),
        ("partitions-short", "Under-replicated: 15 partitions"),
        ("roll-held", "below the minimum ISR"),
        ("drain-first", "broker 2 holds 15 replicas"),
        ("too-few-brokers-in-kafka", "orders"),
    ] {
        assert!(
            found.list.iter().any(|finding| finding.rule.name == rule && finding.message.contains(words)),
            "{rule}"
        );
    }
}

struct Loopback {
    ports: [u16; 2],
    identity: Identity,
}

impl Dial for Loopback {
    type Stream = TlsStream<TcpStream>;

    async fn dial(&self, _: NodeId, port: Port) -> Known<Self::Stream> {
        let port = self.ports[usize::from(matches!(port, Port::Controllers))];
        let stream = TcpStream::connect(("127.0.0.1", port)).await.map_err(|error| error.to_string())?;
        self.identity.secure(stream, "localhost").await
    }
}

#[tokio::test]
#[ignore = "it installs Java and Kafka; .ci/run runs it"]
async fn a_real_kafka_answers_over_mutual_tls() {
    let folder = tempfile::tempdir().unwrap();
    let ports = [(); 2]
        .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
        .map(|free| free.local_addr().unwrap().port());
    let mut start = Command::new(format!("{ROOT}/tests/support/kafka/start.sh"));
    let mut kafka = start
        .arg(folder.path())
        .args(ports.map(|port| port.to_string()))
        .args(["localhost", "0"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let said = BufReader::new(kafka.stdout.take().unwrap()).lines().next();
    assert_eq!(said.unwrap().unwrap(), "ready");

    let read = |name: String| std::fs::read_to_string(folder.path().join(name)).unwrap();
    let ask = async |authority: &str, client: &str| {
        let identity = Identity::new(
            &read(format!("{authority}.crt")),
            &read(format!("{client}.crt")),
            &read(format!("{client}.key")),
        );
        let dialer = &Loopback { ports, identity: identity.unwrap() };
        Inquiry {
            dialer,
            brokers: NodeIds::first(1),
            controllers: NodeIds::first(1),
            deadline: Duration::from_secs(20),
        }
        .run()
        .await
    };
    let state = ask("ca", "operator").await.unwrap();
    let orders = state.partitions_where(|partition| *partition.topic == *"orders");
    assert_eq!((orders.len(), orders[0].minimum), (3, Some(2)));
    assert!(state.room_on(NodeId(0)) > Some(0));
    assert_eq!(state.moving, Ok(Vec::new()));
    assert_eq!(state.quorum.unwrap().unwrap().leader, NodeId(0));
    assert!(ask("stranger", "operator").await.unwrap_err().contains("TLS failed"));
    assert!(ask("ca", "stranger").await.is_err());
    drop(kafka.stdin.take());
    kafka.wait().unwrap();
}
