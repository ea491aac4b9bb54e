//! A cluster of one node, with a real Kafka behind its pod.

use std::net::TcpListener;
use std::process::{Child, Command};

use serde_json::json;

use super::fixtures::{broker_pod, kraft_kafka, pool, secret};
use super::proxy::{Fault, Proxy};
use super::server::{ROOT, eventually, start};
use super::{Sandbox, Strimzi};

pub struct RealKafka {
    pub cluster: Sandbox,
    /// A command needs its flag to get a port-forward.
    pub proxy: Proxy,
    broker_port: u16,
    process: Child,
}

impl RealKafka {
    /// It has the topic `orders` of three partitions, and `more_topics` of ten each. This returns once
    /// `status --kafka` sees them all, so nothing is tested or timed on a run that skipped Kafka.
    pub fn start(more_topics: usize) -> Self {
        let cluster = Sandbox::on(Strimzi::V1_2);
        let [broker_port, controller_port] = [(); 2]
            .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
            .map(|free| free.local_addr().unwrap().port());
        let host = format!("my-cluster-brokers-0.my-cluster-kafka-brokers.{}.svc", cluster.namespace);
        let (process, _) =
            start(Command::new(format!("{ROOT}/tests/support/kafka/start.sh")).arg(cluster.path("")).args([
                broker_port.to_string(),
                controller_port.to_string(),
                host,
                more_topics.to_string(),
            ]));

        let read = |name: &str| std::fs::read_to_string(cluster.path(name)).unwrap();
        let identity = json!({
            "cluster-operator.crt": read("operator.crt"),
            "cluster-operator.key": read("operator.key"),
        });
        cluster.create([
            kraft_kafka(),
            pool("brokers", &["broker", "controller"], 1),
            broker_pod(0),
            secret("my-cluster-cluster-ca-cert", json!({"ca.crt": read("ca.crt")})),
            secret("my-cluster-cluster-operator-certs", identity),
        ]);
        let ready = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
        cluster.set_status("pods/my-cluster-brokers-0", ready);
        cluster.reconcile();

        let proxy = Proxy::start(&cluster, move |request| match request.forwarded_port() {
            Some(9091) => Fault::ForwardTo(broker_port),
            Some(9090) => Fault::ForwardTo(controller_port),
            _ => Fault::None,
        });
        let status = format!("status my-cluster --kafka {}", proxy.flag);
        let replicas = 3 + 10 * more_topics;
        eventually("the broker to have every replica", || {
            cluster.json(0, &status)["items"][0]["kafka"]["brokers"][0]["replicas"] == replicas
        });
        Self { cluster, proxy, broker_port, process }
    }

    /// The Java command that `kafka-topics.sh` runs, pointed straight at the broker.
    pub fn topics_tool(&self) -> String {
        format!(
            "{ROOT}/target/kafka/jdk/bin/java -Xmx256M -XX:+UseG1GC -cp '{ROOT}/target/kafka/jars/*' \
             org.apache.kafka.tools.TopicCommand --bootstrap-server 127.0.0.1:{} \
             --command-config client.properties",
            self.broker_port
        )
    }
}

impl Drop for RealKafka {
    /// `wait` closes its standard input, which stops it before its folder is removed.
    fn drop(&mut self) {
        self.process.wait().ok();
    }
}
