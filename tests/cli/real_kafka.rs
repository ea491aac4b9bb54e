//! `--kafka` from the command line to a real broker.

use crate::prelude::*;
use crate::support::kafka::RealKafka;

#[test]
#[ignore = "it installs Java and Kafka; .ci/run runs it"]
fn a_real_kafka_is_asked_through_a_port_forward() {
    let kafka = RealKafka::start(1);
    let cluster = &kafka.cluster;
    let server = &kafka.proxy.flag;
    let report = cluster.json(0, &format!("status my-cluster --kafka {server}"));
    let found = &report["items"][0]["kafka"];
    assert_eq!(found["brokers"][0]["replicas"], 13);
    assert_eq!([&found["partitions"], &found["offline"], &found["quorum"]["leader"]], [13, 0, 0]);
    let described = cluster.sh(&format!("{} --describe", kafka.topics_tool())).exits(0);
    assert_eq!(described.stdout.matches("Leader: 0").count(), 13);

    cluster.run(&format!("restart knp/brokers --dry-run --kafka {server}")).exits(0).says("topic-0");
    assert_eq!(kafka.proxy.count(Request::is_write), 0);
}
