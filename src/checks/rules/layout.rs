//! Whether a cluster has the nodes that it needs, and what the operator thinks of their number.

use super::pool_templates::TEMPLATE_HIDDEN;
use super::pools::CLUSTER_INVALID;
use crate::base::words::some_of;
use crate::checks::finding::Findings;
use crate::checks::rule::Test::*;
use crate::checks::rule::{IT, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::Kind;
use crate::model::snapshot::Source;
use crate::operator::layout::Roles;
use crate::operator::storage;
use crate::operator::template::Effective;

const KAFKA: Rule = Rule::on(&[(&[Kind::Kafka], "spec")], &CLUSTER_INVALID);
const POOL: Rule = Rule::on(&[(&[Kind::NodePool], "spec")], &CLUSTER_INVALID);
const NODES: Rule =
    Rule::on(&[(&[Kind::NodePool], "spec"), (&[Kind::Kafka], "spec.kafka")], &CLUSTER_INVALID);

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    KAFKA.fails("pools-missing", "kafka").by(no_pools)
        .says("The Kafka has no node pool with replicas", "Add pools with the label strimzi.io/cluster set to the Kafka's name."),
    KAFKA.fails("pools-role-missing", "kafka").by(missing_role)
        .says("No pool has the broker role, or none the controller role", "Add such a pool."),
    POOL.fails("pools-role-missing", "roles").when(&[(IT, Set), (IT, Blank)])
        .says("The pool has no role", "Give it broker, controller or both."),
    POOL.warns("controller-count-even", "replicas", "KafkaKRaftControllerNodeCount").by(even_controllers)
        .says("An even number of controllers survives no more failures than one fewer", "Start a new cluster with three or five."),
    NODES.warns("lone-ephemeral-node", "storage", "KafkaStorage").by(lone_ephemeral_node)
        .says("The only broker or controller has ephemeral storage, so a restart loses its data", "Use a persistent claim, or more nodes."),
    KAFKA.warns("replication-defaults-unset", "kafka.config", "KafkaDefaultReplicationFactor KafkaMinInsyncReplicas").since(0, 27).long_standing()
        .by(replication_defaults)
        .says("With several brokers, default.replication.factor or min.insync.replicas is left at 1", "Set it; 3 and 2 are usual."),
    POOL.ignores("jvm-hidden-by-pool", "jvmOptions").code(&TEMPLATE_HIDDEN).when(&[(IT, Filled)]).by(hides_the_kafkas)
        .says("The pool's own setting replaces the Kafka's whole", "Repeat in the pool what it needs."),
    POOL.ignores("jvm-hidden-by-pool", "resources").code(&TEMPLATE_HIDDEN).when(&[(IT, Filled)]).by(hides_the_kafkas)
        .says("The pool's own setting replaces the Kafka's whole", "Repeat in the pool what it needs."),
];

/// What is absent from files may be elsewhere, and the pools of a new Kafka may come next.
fn absent(here: &RuleContext, what: &str, out: &mut Findings) {
    let (context, cluster) = (here.context, here.cluster());
    if let Some(reason) = context.facts.why_incomplete(&cluster.id) {
        return out.skip(here.rule.name, reason);
    }
    let is_certain = match context.facts.source {
        Source::Cluster => !context.is_edit || !cluster.running_brokers().is_empty(),
        Source::Baseline => !context.facts.is_partial && cluster.pools().next().is_some(),
        Source::Files => false,
    };
    let problem = if context.is_live() || is_certain {
        format!("The cluster has no {what}")
    } else {
        format!("There is no {what} among these files")
    };
    out.add(here.found_if(is_certain, here.field_path(), problem).subjects([what]));
}

fn no_pools(here: &RuleContext, out: &mut Findings) {
    let cluster = here.cluster();
    if cluster.uses_pools
        && cluster.pools().all(|pool| pool.spec.replicas == 0)
        && cluster.running_brokers().is_empty()
    {
        absent(here, "node pool with replicas", out);
    }
}

/// Losing the last node of a role is reported where it is lost.
fn missing_role(here: &RuleContext, out: &mut Findings) {
    let cluster = here.cluster();
    if !cluster.pools().any(|pool| pool.spec.replicas > 0) {
        return;
    }
    let lacks = |role| cluster.wanted_with(role).is_empty() && cluster.running_with(role).is_empty();
    if lacks(|roles| roles.broker) {
        absent(here, "pool of brokers", out);
    } else if lacks(|roles| roles.controller) && !cluster.uses_zookeeper {
        absent(here, "pool of controllers", out);
    }
}

fn even_controllers(here: &RuleContext, out: &mut Findings) {
    let cluster = here.cluster();
    let count = cluster.wanted_with(|roles| roles.controller).len();
    let first = cluster.pools().find(|pool| pool.spec.roles.controller && pool.spec.replicas > 0);
    if count.is_multiple_of(2)
        && cluster.kafka.is_some()
        && first.is_some_and(|pool| pool.resource().id == here.resource.id)
    {
        let problem = format!("{count} controllers survive no more failures than {} would", count - 1);
        out.add(here.found(here.field_path(), problem).subjects([count]));
    }
}

fn lone_ephemeral_node(here: &RuleContext, out: &mut Findings) {
    if storage::volumes(here.field()).iter().all(|volume| volume.json["type"] != "ephemeral") {
        return;
    }
    let cluster = here.cluster();
    let own = cluster
        .groups
        .iter()
        .find(|group| std::ptr::eq(group.spec.storage, here.field()) && group.spec.replicas == 1);
    let is_alone = |role: fn(Roles) -> bool| {
        own.is_some_and(|group| role(group.spec.roles)) && cluster.wanted_with(role).len() == 1
    };
    if cluster.kafka.is_some() && (is_alone(|roles| roles.broker) || is_alone(|roles| roles.controller)) {
        out.add(here.found_at_field().symptoms(&cluster.id, ["ephemeral storage"]));
    }
}

fn replication_defaults(here: &RuleContext, out: &mut Findings) {
    let keys = [
        ("default.replication.factor", "KafkaDefaultReplicationFactor"),
        ("min.insync.replicas", "KafkaMinInsyncReplicas"),
    ];
    for (key, reason) in keys.into_iter().filter(|(key, _)| here.field()[key].is_null()) {
        if here.cluster().wanted_brokers().len() > 1 {
            let problem = format!("{key} is not set, so it is 1 and one broker's loss can lose data");
            out.add(here.found(here.field_path().key(key), problem).symptoms(&here.resource.id, [reason]));
        }
    }
}

fn hides_the_kafkas(here: &RuleContext, out: &mut Findings) {
    let cluster = here.cluster();
    let effective = Effective::of(cluster.kafka_field("spec.kafka"), here.value, cluster.behaviour);
    for part in effective.beside.iter().filter(|part| part.name == here.rule.field && !part.hidden.is_empty())
    {
        let problem = format!(
            "The pool has its own {}, so it does not get the Kafka's {}",
            part.name,
            some_of(&part.hidden, 8)
        );
        out.add(here.found(here.field_path(), problem).subjects(&part.hidden));
    }
}
