//! Our own advice, where the operator has no objection but people get hurt.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::fields::unknown_field;
use super::sections;
use super::topics::topic_value;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words::nearest;
use crate::catalog::forbidden::BROKER_KEYS;
use crate::catalog::kafka_config::Level;
use crate::catalog::references::PROCESSES;
use crate::catalog::topic_keys::broker_name_of;
use crate::checks::finding::{Findings, Severity};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Rule};
use crate::checks::rule_context::RuleContext;
use crate::checks::{Finding, codes, security};
use crate::model::quantity::Quantity;
use crate::model::{Kind, Release, Releases, Resource};
use crate::operator::effects::template_of;
use crate::operator::storage;
use crate::operator::template::Effective;
use crate::operator::topology::Group;

const TRACKING_LABEL: &str = "argocd.argoproj.io/instance";

pub static RULES: &[&Rule] = &[
    &AUTHORIZATION_REMOVED,
    &LISTENER_AUTHENTICATION_REMOVED,
    &LISTENER_REMOVED,
    &ANONYMOUS_LISTENER,
    &CONFIG_UNKNOWN_KEY,
    &NO_BROKER_TO_SPARE,
    &NO_BROKER_TO_SPARE_NO_REPLICA_TO_SPARE,
    &COMPACTION_REMOVED,
    &JVM_HEAP_ABOVE_MEMORY,
    &ARGO_PRUNES_CLAIMS,
    &SECURITY_MISPLACED,
];

pub static AUTHORIZATION_REMOVED: Rule = Rule {
    name: "authorization-removed",
    code: &codes::CLIENTS_AFFECTED,
    reaction: Accepts,
    problem: "Authorization is removed, so every client that can connect may then do anything",
    next: "Keep it, unless you mean that.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "authorization",
        when: &[(IT, Unset)],
        run: was_set,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "Kafka/c: {kafka: {authorization: {type: simple}}}",
        trips: "Kafka/c: {kafka: {authorization: null}}",
        spares: "Kafka/c: {kafka: {authorization: {superUsers: [admin]}}}",
    }),
    ..Rule::DEFAULT
};

fn was_set(here: &RuleContext, out: &mut Findings) {
    if here.earlier().is_some_and(|old| !here.field_path().find(&old.body).is_null()) {
        out.add(here.found_at_field());
    }
}

pub static LISTENER_AUTHENTICATION_REMOVED: Rule = Rule {
    name: "listener-authentication-removed",
    code: &codes::CLIENTS_AFFECTED,
    reaction: Accepts,
    problem: "A listener loses its authentication",
    next: "Keep it, unless you mean that.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "listeners[].authentication",
        when: &[],
        run: authentication_removed,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "Kafka/c: {kafka: {listeners: [{name: plain, port: 9092, type: internal, tls: false, \
                 authentication: {type: scram-sha-512}}]}}",
        trips: "Kafka/c: {kafka: {listeners: [{name: plain, port: 9092, type: internal, tls: false}]}}",
        spares: "Kafka/c: {kafka: {listeners: [{name: plain, port: 9092, type: internal, tls: false, \
                 authentication: {type: scram-sha-512}}]}}",
    }),
    ..Rule::DEFAULT
};

fn authentication_removed(here: &RuleContext, out: &mut Findings) {
    compare_listeners(here, |name, old, new| {
        if let Some((path, _)) =
            new.filter(|(_, new)| new["authentication"].is_null() && !old["authentication"].is_null())
        {
            out.add(here.found(
                path.key("authentication"),
                format!("Listener {name} loses its authentication, so anyone who reaches it can connect"),
            ));
        }
    });
}

pub static LISTENER_REMOVED: Rule = Rule {
    name: "listener-removed",
    code: &codes::CLIENTS_AFFECTED,
    reaction: Accepts,
    problem: "A listener is removed, or moves to another port",
    next: "Add the new listener first, move the clients, and then remove the old one.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "listeners",
        when: &[],
        run: listeners_removed,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "",
        trips: "Kafka/c: {kafka: {listeners: [{name: plain, port: 9095, type: internal, tls: false}]}}",
        spares: "Kafka/c: {kafka: {listeners: [{name: plain, port: 9092, type: internal, tls: false, \
                 authentication: {type: scram-sha-512}}]}}",
    }),
    ..Rule::DEFAULT
};

fn listeners_removed(here: &RuleContext, out: &mut Findings) {
    let ports: HashSet<_> = here.field().items().iter().map(|listener| &listener["port"]).collect();
    compare_listeners(here, |name, old, new| {
        let (path, change) = match &new {
            Some((path, new)) if new["port"] != old["port"] => {
                (path.key("port"), format!("moves from port {} to {}", old["port"], new["port"]))
            }
            // An internal listener that is only renamed keeps its address.
            None if !(old["type"] == "internal" && ports.contains(&old["port"])) => {
                (here.field_path(), format!("on port {} is removed", old["port"]))
            }
            _ => return,
        };
        let mut finding = here.found(path, format!("Listener {name} {change}, which cuts its clients off"));
        if new.is_none() {
            finding = finding.rests_on([name, old["port"].text()]);
        }
        out.add(finding.subjects([name]));
    });
}

pub static ANONYMOUS_LISTENER: Rule = Rule {
    name: "anonymous-listener",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    problem: "With authorization on, the clients of a listener without authentication are denied",
    next: "Add authentication, or give User:ANONYMOUS the rights that they need.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "listeners",
        when: &[("authorization.type", Is(&["simple"]))],
        run: anonymous_listeners,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "Kafka/c: {kafka: {listeners: [{name: a, port: 9092, tls: false}, {name: b, port: 9093, \
                 tls: true, authentication: {type: tls}}]}}",
        trips: "Kafka/c: {kafka: {authorization: {type: simple}}}",
        spares: "Kafka/c: {kafka: {authorization: {type: simple, superUsers: [ANONYMOUS]}}}",
    }),
    ..Rule::DEFAULT
};

fn anonymous_listeners(here: &RuleContext, out: &mut Findings) {
    let is_super_user = here
        .value
        .at("authorization.superUsers")
        .items()
        .iter()
        .any(|user| user.text().ends_with("ANONYMOUS"));
    let is_open = Is(&["true"]).passes(&here.value["config"]["allow.everyone.if.no.acl.found"]);
    // Where no listener authenticates, the rights of ANONYMOUS are the whole design.
    let is_mixed = here.field().items().iter().any(|listener| !listener["authentication"].is_null());
    if is_mixed && !is_super_user && !is_open {
        for (path, listener) in here.select("listeners[]") {
            if listener["authentication"].is_null() {
                let problem = format!(
                    "Listener {} has no authentication, so its clients are ANONYMOUS, and authorization \
                     denies them",
                    listener["name"].text()
                );
                out.add(here.found(path, problem));
            }
        }
    }
}

pub static CONFIG_UNKNOWN_KEY: Rule = Rule {
    name: "config-unknown-key",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    problem: "A broker key looks misspelt, or is a topic's",
    check: Check::Section { places: sections::BROKERS, field: "config", when: &[], run: misspelt_keys },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "",
        trips: "Kafka/c: {kafka: {config: {log.retension.hours: 1}}}",
        spares: "Kafka/c: {kafka: {config: {my.plugin.option: 1}}}",
    }),
    ..Rule::DEFAULT
};

/// Any other unknown key may well be a plugin's.
fn misspelt_keys(here: &RuleContext, out: &mut Findings) {
    let is_known = |key: &str| !Level::Broker.variants(key).is_empty();
    for (key, _) in here
        .field()
        .entries()
        .filter(|(key, _)| !is_known(key) && !BROKER_KEYS.drops(key, here.releases.newest))
    {
        if !Level::Topic.variants(key).is_empty() {
            out.add(topic_key_on_brokers(here, key));
            continue;
        }
        let for_brokers = Some(format!("log.{key}")).filter(|longer| is_known(longer));
        let close = || {
            nearest(key, Level::Broker.keys())
                .filter(|meant| strsim::osa_distance(key, meant) <= 2)
                .map(str::to_owned)
        };
        if let Some(meant) = for_brokers.or_else(close) {
            let finding = here.found(
                here.field_path().key(key),
                format!("Kafka has no broker setting {key}, so it has no effect"),
            );
            out.add(finding.hint(format!("Did you mean {meant}?")).subjects([key]));
        }
    }
}

fn topic_key_on_brokers(here: &RuleContext, key: &str) -> Finding {
    let problem = format!("The brokers ignore {key}, because it is a topic's setting");
    let hint = match broker_name_of(key) {
        Some(name) => format!("Write {name}, which sets the default for every topic."),
        None => "Set it on each KafkaTopic. Brokers have no default for it.".to_owned(),
    };
    here.found(here.field_path().key(key), problem).hint(hint).subjects([key])
}

pub static NO_BROKER_TO_SPARE: Rule = Rule {
    name: "no-broker-to-spare",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    problem: "After this edit, min.insync.replicas needs every replica",
    next: "Keep min.insync.replicas below the replicas and the brokers.",
    check: Check::Section { places: sections::BROKERS, field: "config", when: &[], run: no_broker_to_spare },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "",
        trips: "Kafka/c: {kafka: {config: {min.insync.replicas: 3}}}",
        spares: "Kafka/c: {kafka: {config: {min.insync.replicas: 1}}}",
    }),
    ..Rule::DEFAULT
};

fn no_broker_to_spare(here: &RuleContext, out: &mut Findings) {
    let margin = |config: &Value, brokers: usize| {
        let replicas = config["default.replication.factor"].number().unwrap_or(i64::MAX).min(brokers as i64);
        (config[MINIMUM_ISR].number().unwrap_or(1), replicas)
    };
    if !here.context.is_edit {
        return;
    }
    let Some(old) = here.context.before.get(&here.resource.id) else {
        return;
    };
    let old = margin(old.at("spec.kafka.config"), here.cluster().running_brokers().len());
    report_tightness(
        here,
        Some(old),
        here.context.broker_count(&here.resource.id).map(|brokers| margin(here.field(), brokers)),
        out,
    );
}

pub static NO_BROKER_TO_SPARE_NO_REPLICA_TO_SPARE: Rule = Rule {
    name: "no-broker-to-spare",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    problem: "After this edit, min.insync.replicas needs every replica",
    next: "Keep min.insync.replicas below the replicas.",
    check: Check::Section { places: sections::TOPIC, field: "config", when: &[], run: no_replica_to_spare },
    ..Rule::DEFAULT
};

fn no_replica_to_spare(here: &RuleContext, out: &mut Findings) {
    let Some(old) = here.earlier() else { return };
    let inherited = here.kafka().and_then(|kafka| kafka.at("spec.kafka.config")[MINIMUM_ISR].number());
    let margin = |topic: &Resource| {
        Some((
            topic.at("spec.config")[MINIMUM_ISR].number().or(inherited).unwrap_or(1),
            topic.at("spec.replicas").number()?,
        ))
    };
    report_tightness(here, margin(old), margin(here.resource), out);
}

pub static COMPACTION_REMOVED: Rule = Rule {
    name: "compaction-removed",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    problem: "The topic stops being compacted, so Kafka deletes the latest value of each key once it is old",
    next: "Keep compact in cleanup.policy, unless you mean that.",
    check: Check::Section { places: sections::TOPIC, field: "config", when: &[], run: compaction_removed },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "KafkaTopic/t: {config: {cleanup.policy: compact}}",
        trips: "KafkaTopic/t: {config: {cleanup.policy: delete}}",
        spares: "KafkaTopic/t: {config: {cleanup.policy: 'delete,compact'}}",
    }),
    ..Rule::DEFAULT
};

fn compaction_removed(here: &RuleContext, out: &mut Findings) {
    let Some(old) = here.earlier() else { return };
    let inherited =
        here.kafka().map_or(&Value::Null, |kafka| &kafka.at("spec.kafka.config")["log.cleanup.policy"]);
    let compacts = |config: &Value| {
        topic_value(config.get("cleanup.policy").unwrap_or(inherited))
            .is_some_and(|policy| policy.contains("compact"))
    };
    if compacts(old.at("spec.config")) && !compacts(here.field()) {
        out.add(here.found(here.field_path().key("cleanup.policy"), here.rule.problem));
    }
}

pub static JVM_HEAP_ABOVE_MEMORY: Rule = Rule {
    name: "jvm-heap-above-memory",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    problem: "The heap is larger than the memory limit, or starts larger than its maximum",
    next: "Keep -Xmx well below the limit, and -Xms at most -Xmx.",
    check: Check::Section { places: PROCESSES, field: "jvmOptions", when: &[], run: heap_too_large },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "KafkaNodePool/brokers: {resources: {limits: {memory: 2Gi}}}",
        trips: "KafkaNodePool/brokers: {jvmOptions: {-Xmx: 3g}}",
        spares: "KafkaNodePool/brokers: {jvmOptions: {-Xmx: 1g}}",
    }),
    ..Rule::DEFAULT
};

fn heap_too_large(here: &RuleContext, out: &mut Findings) {
    let mut options = here.field();
    let mut resources = &here.value["resources"];
    if here.resource.id.kind == Kind::NodePool && !(options.is_null() && resources.is_null()) {
        let effective =
            Effective::of(here.cluster().kafka_field("spec.kafka"), here.value, here.cluster().behaviour);
        (options, resources) = (effective.value_of("jvmOptions"), effective.value_of("resources"));
    }
    let [start, most] = ["-Xms", "-Xmx"].map(|option| Quantity::of_heap(options[option].text()));
    let problem =
        match (start.zip(most), most.or(start).zip(Quantity::from_json(resources.at("limits.memory")))) {
            (Some((start, most)), _) if start > most => {
                format!("-Xms ({start}) is above -Xmx ({most}), so Java does not start")
            }
            (_, Some((heap, limit))) if heap > limit => format!(
                "The heap of {heap} is above the memory limit of {limit}, so the pod gets killed as it fills"
            ),
            _ => return,
        };
    out.add(here.found(here.field_path().key("-Xmx"), &problem).subjects([problem]));
}

pub static ARGO_PRUNES_CLAIMS: Rule = Rule {
    name: "argo-prunes-claims",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    problem: "The PVCs inherit Argo CD's tracking label, so a sync that prunes can delete them",
    next: "Annotate them with argocd.argoproj.io/sync-options: Prune=false through \
           template.persistentVolumeClaim, or let Argo CD track by annotation.",
    check: Check::Section {
        places: &[(&[Kind::Kafka, Kind::NodePool], "metadata")],
        field: "labels",
        when: &[],
        run: argo_prunes_claims,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "",
        trips: "Kafka/c: {labels: {argocd.argoproj.io/instance: app}}",
        spares: "Kafka/c: {labels: {team: data}}",
    }),
    ..Rule::DEFAULT
};

fn argo_prunes_claims(here: &RuleContext, out: &mut Findings) {
    let Some(label) = here.resource.label(TRACKING_LABEL).map(|_| TRACKING_LABEL) else { return };
    let is_exposed = |group: &&Group| {
        let claims = template_of(here.cluster(), group).value_of("persistentVolumeClaim");
        let is_kept = claims.at("metadata.annotations")["argocd.argoproj.io/sync-options"]
            .text()
            .contains("Prune=false");
        !is_kept && !storage::persistent_volumes(group.spec.storage).is_empty()
    };
    let is_the_kafkas_too = here.resource.id.kind == Kind::NodePool
        && here.kafka().is_some_and(|kafka| kafka.label(label).is_some());
    let mut exposed = here.cluster().groups.iter().filter(is_exposed);
    if !is_the_kafkas_too
        && exposed
            .any(|group| here.resource.id.kind == Kind::Kafka || group.resource().id == here.resource.id)
    {
        out.add(here.found(here.field_path().key(label), here.rule.problem));
    }
}

pub static SECURITY_MISPLACED: Rule = Rule {
    name: "security-misplaced",
    code: &codes::UNKNOWN_FIELD,
    reaction: Ignores,
    upstream: Some("ValidationVisitor.visitObject"),
    releases: Releases::until(Release(0, 22)),
    problem: "Authentication or authorization stands in the wrong place, in an API version that has no \
              built-in schema",
    check: Check::Section {
        places: &[(&[Kind::Kafka, Kind::Connect, Kind::User], "")],
        field: "",
        when: &[],
        run: misplaced_security,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "0.21",
        before: "",
        trips: "Kafka/c: {authorization: {type: simple}}",
        spares: "Kafka/c: {kafka: {authorization: {type: simple}}}",
    }),
    ..Rule::DEFAULT
};

fn misplaced_security(here: &RuleContext, out: &mut Findings) {
    let kind = here.resource.id.kind;
    let written = here.resource.as_written();
    if here.context.facts.schema(kind, here.resource.version()).is_none()
        && !["v1beta2", "v1"].contains(&here.resource.version())
    {
        for path in security::misplaced(kind, written) {
            let cause = format!("{} is not a field here, so the operator ignores it.", path.last_key());
            out.add(Finding {
                rule: here.rule,
                ..unknown_field(here.resource, written, path, None, cause, Severity::Error)
            });
        }
    }
}

/// Each old listener, with the new one of its name.
fn compare_listeners(
    here: &RuleContext,
    mut compare: impl FnMut(&str, &Value, Option<&(FieldPath, &Value)>),
) {
    let Some(old) = here.earlier() else { return };
    let listeners = here.select("listeners[]");
    let by_name: HashMap<_, _> =
        listeners.iter().map(|listener| (listener.1["name"].text(), listener)).collect();
    for listener in old.at("spec.kafka.listeners").items() {
        compare(listener["name"].text(), listener, by_name.get(listener["name"].text()).copied());
    }
}

const MINIMUM_ISR: &str = "min.insync.replicas";

/// `old` and `new` are each a minimum ISR and the replicas that there are for it.
fn report_tightness(
    here: &RuleContext,
    old: Option<(i64, i64)>,
    new: Option<(i64, i64)>,
    out: &mut Findings,
) {
    let is_tight = |(minimum, replicas): &(i64, i64)| *minimum > 1 && minimum == replicas;
    if old.is_some_and(|(minimum, replicas)| minimum < replicas)
        && let Some((minimum, _)) = new.filter(is_tight)
    {
        let problem = format!(
            "{MINIMUM_ISR} is {minimum} with only {minimum} replicas, so no broker can restart without \
             stopping producers"
        );
        out.add(here.found(here.field_path().key(MINIMUM_ISR), problem));
    }
}
