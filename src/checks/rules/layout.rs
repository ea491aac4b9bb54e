//! Whether a cluster has the nodes that it needs, and what the operator thinks of their number.

use super::sections;
use crate::base::words::some_of;
use crate::checks::codes;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::snapshot::Source;
use crate::model::{Kind, Release, Releases};
use crate::operator::layout::Roles;
use crate::operator::storage;
use crate::operator::template::Effective;

pub static RULES: &[&Rule] = &[
    &POOLS_MISSING,
    &POOLS_ROLE_MISSING,
    &POOLS_ROLE_MISSING_ROLES,
    &CONTROLLER_COUNT_EVEN,
    &LONE_EPHEMERAL_NODE,
    &REPLICATION_DEFAULTS_UNSET,
    &JVM_HIDDEN_BY_POOL,
    &JVM_HIDDEN_BY_POOL_RESOURCES,
];

pub static POOLS_MISSING: Rule = Rule {
    name: "pools-missing",
    code: &codes::CLUSTER_INVALID,
    reaction: Fails,
    upstream: Some("NodePoolUtils.validateNodePools"),
    problem: "The Kafka has no node pool with replicas",
    next: "Add pools with the label strimzi.io/cluster set to the Kafka's name.",
    check: Check::Section { places: sections::KAFKA_SPEC, field: "kafka", when: &[], run: no_pools },
    ..Rule::DEFAULT
};

fn no_pools(here: &RuleContext, out: &mut Findings) {
    let cluster = here.cluster();
    if cluster.uses_pools
        && cluster.pools().all(|pool| pool.spec.replicas == 0)
        && cluster.running_brokers().is_empty()
    {
        absent(here, "node pool with replicas", out);
    }
}

pub static POOLS_ROLE_MISSING: Rule = Rule {
    name: "pools-role-missing",
    code: &codes::CLUSTER_INVALID,
    reaction: Fails,
    upstream: Some("NodePoolUtils.validateKRaftProcessRoles"),
    problem: "No pool has the broker role, or none the controller role",
    next: "Add such a pool.",
    check: Check::Section { places: sections::KAFKA_SPEC, field: "kafka", when: &[], run: missing_role },
    ..Rule::DEFAULT
};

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

pub static POOLS_ROLE_MISSING_ROLES: Rule = Rule {
    name: "pools-role-missing",
    code: &codes::CLUSTER_INVALID,
    reaction: Fails,
    upstream: Some("NodePoolUtils.validateKRaftProcessRoles"),
    problem: "The pool has no role",
    next: "Give it broker, controller or both.",
    check: Check::Fields { places: sections::POOL, fields: &["roles"], when: &[(IT, Set), (IT, Blank)] },
    ..Rule::DEFAULT
};

pub static CONTROLLER_COUNT_EVEN: Rule = Rule {
    name: "controller-count-even",
    code: &codes::OPERATOR_WARNING,
    reaction: Warns,
    upstream: Some("KafkaSpecChecker.checkKRaftControllerCount"),
    releases: Releases::since(Release(0, 36)),
    reasons: &["KafkaKRaftControllerNodeCount"],
    problem: "An even number of controllers survives no more failures than one fewer",
    next: "Start a new cluster with three or five.",
    check: Check::Section { places: sections::POOL, field: "replicas", when: &[], run: even_controllers },
    ..Rule::DEFAULT
};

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

pub static LONE_EPHEMERAL_NODE: Rule = Rule {
    name: "lone-ephemeral-node",
    code: &codes::OPERATOR_WARNING,
    reaction: Warns,
    upstream: Some("KafkaSpecChecker.checkKafkaBrokersStorage"),
    reasons: &["KafkaStorage"],
    problem: "The only broker or controller has ephemeral storage, so a restart loses its data",
    next: "Use persistent storage, or more nodes.",
    check: Check::Section {
        places: &[(&[Kind::NodePool], "spec"), (&[Kind::Kafka], "spec.kafka")],
        field: "storage",
        when: &[],
        run: lone_ephemeral_node,
    },
    ..Rule::DEFAULT
};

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

pub static REPLICATION_DEFAULTS_UNSET: Rule = Rule {
    name: "replication-defaults-unset",
    code: &codes::OPERATOR_WARNING,
    reaction: Warns,
    upstream: Some("KafkaSpecChecker.checkKafkaReplicationConfig"),
    releases: Releases::since(Release(0, 27)),
    reasons: &["KafkaDefaultReplicationFactor", "KafkaMinInsyncReplicas"],
    problem: "With several brokers, default.replication.factor or min.insync.replicas is left at 1",
    next: "Set it. Most clusters have default.replication.factor: 3 and min.insync.replicas: 2.",
    check: Check::Section {
        places: sections::KAFKA_SPEC,
        field: "kafka.config",
        when: &[],
        run: replication_defaults,
    },
    ..Rule::DEFAULT
};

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

pub static JVM_HIDDEN_BY_POOL: Rule = Rule {
    name: "jvm-hidden-by-pool",
    code: &codes::TEMPLATE_HIDDEN,
    reaction: Ignores,
    upstream: Some("KafkaPool.fromCrd"),
    problem: "The pool's own setting replaces the Kafka's whole",
    next: "Repeat in the pool what it needs.",
    check: Check::Section {
        places: sections::POOL,
        field: "jvmOptions",
        when: &[(IT, Filled)],
        run: hides_the_kafkas,
    },
    ..Rule::DEFAULT
};

pub static JVM_HIDDEN_BY_POOL_RESOURCES: Rule = Rule {
    name: "jvm-hidden-by-pool",
    code: &codes::TEMPLATE_HIDDEN,
    reaction: Ignores,
    upstream: Some("KafkaPool.fromCrd"),
    problem: "The pool's own setting replaces the Kafka's whole",
    next: "Repeat in the pool what it needs.",
    check: Check::Section {
        places: sections::POOL,
        field: "resources",
        when: &[(IT, Filled)],
        run: hides_the_kafkas,
    },
    ..Rule::DEFAULT
};

fn hides_the_kafkas(here: &RuleContext, out: &mut Findings) {
    let cluster = here.cluster();
    let effective = Effective::of(cluster.kafka_field("spec.kafka"), here.value, cluster.behaviour);
    for part in effective.beside.iter().filter(|part| part.name == here.field && !part.hidden.is_empty()) {
        let problem = format!(
            "The pool has its own {}, so it does not get the Kafka's {}",
            part.name,
            some_of(&part.hidden, 8)
        );
        out.add(here.found(here.field_path(), problem).subjects(&part.hidden));
    }
}

/// What is absent from files may be elsewhere, and the pools of a new Kafka may come next.
fn absent(here: &RuleContext, what: &str, out: &mut Findings) {
    let context = here.context;
    let cluster = here.cluster();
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
