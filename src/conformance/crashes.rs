//! The logs of real crashes.

use crate::model::crash_log::cause_in;

#[test]
fn real_crashes_give_their_cause() {
    let causes = [
        ("authorizer-class", "ClassNotFoundException: com.example.MissingAuthorizer"),
        ("config-type", "Invalid value eight for configuration num.io.threads"),
        ("connect-bootstrap-refused", "Failed to connect to and describe Kafka cluster"),
        ("connect-converter-class", "AvroConverter could not be found"),
        ("connect-replication-factor", "replication factor of 5 cannot be reached"),
        ("disk-full", "No space left on device"),
        ("fetch-wait", "should always be at least replica.fetch.wait.max.ms"),
        ("heap-96m", "Error starting LogManager: OutOfMemoryError: Java heap space"),
        ("heap-96m-kafka-4.2", "OutOfMemoryError: Java heap space"),
        ("jvm-option", "Unrecognized VM option 'UseConcMarkSweepGC'"),
        ("meta-corrupt", "node ID not found in /var/lib/kafka"),
        ("port-taken", "PLAIN-9092: BindException: Address already in use"),
        ("remote-storage", "NullPointerException in RemoteLogManager."),
        ("reporter-class", "Class com.example.MissingReporter cannot be found"),
        ("secret-missing", "secrets \"my-listener-cert\" is forbidden"),
        ("unreadable-partition", "AccessDeniedException: /var/lib/kafka/data-0/kafka-log2/orders-0"),
        ("unwritable-log-dir", "quorum-state': Permission denied"),
        ("wrong-cluster-id", "Invalid cluster.id"),
    ];
    let mut wrong = Vec::new();
    for (name, expected) in causes {
        let path = format!("{}/tests/recorded/logs/{name}.log", env!("CARGO_MANIFEST_DIR"));
        let cause = cause_in(&std::fs::read_to_string(path).unwrap()).unwrap_or_default();
        if !cause.contains(expected) {
            wrong.push(format!("{name}: {cause}"));
        }
    }
    assert_eq!(wrong, [""; 0]);
}
