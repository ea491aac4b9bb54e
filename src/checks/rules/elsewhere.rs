//! The rules that the checks outside this folder report, since they need the model of storage and
//! nodes. They are listed so that `explain` and the manual have every rule.

use super::annotations::INVALID_ANNOTATION;
use super::claims::STORAGE_CLASS;
use super::deprecations::DEPRECATED_FIELD;
use super::fields::UNKNOWN_FIELD;
use super::nodes::NODE_ID_CONFLICT;
use super::per_node::UNKNOWN_NODE;
use super::pool_templates::TEMPLATE_HIDDEN;
use super::pools::CLUSTER_INVALID;
use super::scale_down::TOO_FEW_BROKERS;
use super::storage::STORAGE_INVALID;
use crate::checks::finding::Code;
use crate::checks::live::conditions::SCALE_DOWN_HELD;
use crate::checks::rule::{Places, Rule};
use crate::model::Kind;

const fn on(places: Places, code: &'static Code) -> Rule {
    Rule::on(places, code).by(|_, _| {})
}

const POOL: Places = &[(&[Kind::NodePool], "")];
const KAFKA: Places = &[(&[Kind::Kafka], "spec")];
const STORAGE: Rule = on(POOL, &STORAGE_INVALID);

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    STORAGE.fails("storage-unusable", "spec.storage")
        .says("A PVC has no size, a JBOD has no volumes, or a JBOD volume has no id", "Add what is missing."),
    STORAGE.fails("storage-size-unit", "spec.storage.size")
        .says("The size of a PVC that exists has a unit that the operator cannot read", "Use a unit such as Gi."),
    STORAGE.fails("generated-claim-refused", "spec.storage.size")
        .says("The size of a new PVC is zero, or has a unit that does not work", "Use a unit such as Gi."),
    STORAGE.fails("jbod-old-metadata", "spec.storage.volumes")
        .says("KRaft has several volumes, with a metadata version below 3.7", "Raise the metadata version first."),
    STORAGE.warns("resize-without-class", "spec.storage.size", "PvcResizingWarning").code(&STORAGE_CLASS)
        .says("A PVC is to grow, but has no class that can expand", "Allow expansion on the class first."),
    on(POOL, &NODE_ID_CONFLICT).fails("node-id-duplicate", "status.nodeIds")
        .says("Two pools list the same node ID", "Restore each pool's status from its pods."),
    STORAGE.ignores("node-id-annotation-invalid", "metadata.annotations").code(&INVALID_ANNOTATION)
        .says("A list of node IDs does not parse, so all of it is dropped", "Write it as [3, 10-12]."),
    STORAGE.warns("scale-down-held", "spec.replicas", "ScaleDownPreventionCheck").code(&SCALE_DOWN_HELD)
        .says("A broker that would go still holds partitions. Only the operator's status shows this", "Scale with --rebalance."),
    STORAGE.ignores("template-hidden-by-pool", "spec.template").code(&TEMPLATE_HIDDEN)
        .says("A pool's template replaces a section of the Kafka's", "Repeat in the pool what it needs."),
    on(POOL, &CLUSTER_INVALID).fails("zookeeper-controller-pool", "spec.roles").until(0, 45)
        .says("A ZooKeeper cluster has a controller pool outside a migration", "Start the migration in the same edit."),
    on(KAFKA, &TOO_FEW_BROKERS).fails("config-replication-above-brokers", "kafka.config")
        .says("A replication factor or minimum ISR is above the number of brokers", "Lower it, or add brokers."),
    on(KAFKA, &UNKNOWN_NODE).ignores("listener-unknown-broker", "kafka.listeners[].configuration.brokers[].broker").code(&UNKNOWN_NODE)
        .says("An entry names an ID that is no broker's, or repeats an earlier one", "Correct the ID."),
    on(KAFKA, &UNKNOWN_FIELD).warns("union-foreign-field", "kafka.storage", "UnknownFields").code(&UNKNOWN_FIELD)
        .says("A field belongs to another type of its section, in any kind", "Remove it, or correct the type."),
    on(KAFKA, &DEPRECATED_FIELD).warns("deprecated-kafka-fields", "kafka.replicas", "DeprecatedFields").code(&DEPRECATED_FIELD).until(0, 51)
        .says("Replicas, storage or ZooKeeper are set where pools or KRaft replace them", "Remove them."),
    on(KAFKA, &DEPRECATED_FIELD).warns("listener-ingress-deprecated", "kafka.listeners[].type", "DeprecatedObjects").code(&DEPRECATED_FIELD).since(0, 51)
        .says("A listener has the type ingress", "Plan to move to another type."),
    on(&[(&[Kind::Connect, Kind::MirrorMaker2, Kind::Bridge], "spec")], &DEPRECATED_FIELD)
        .warns("deprecated-tracing-jaeger", "tracing", "DeprecatedObjects").code(&DEPRECATED_FIELD).until(0, 51)
        .says("Tracing of type jaeger no longer traces anything", "Use type: opentelemetry."),
];
