//! Our own advice, where the operator has no objection but people get hurt.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::families::{CLIENTS_AFFECTED, RISKY_SETTING};
use super::fields::{UNKNOWN_FIELD, unknown_field};
use super::processes::PROCESS;
use super::topics::{TOPIC, topic_value};
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words::{has_word, nearest};
use crate::catalog::forbidden::BROKER_KEYS;
use crate::catalog::kafka_config::Level;
use crate::checks::finding::{Findings, Severity};
use crate::checks::rule::Test::*;
use crate::checks::rule::{IT, Rule};
use crate::checks::rule_context::RuleContext;
use crate::checks::security;
use crate::model::quantity::Quantity;
use crate::model::{Kind, Resource};
use crate::operator::effects::template_of;
use crate::operator::storage;
use crate::operator::template::Effective;
use crate::operator::topology::Group;

const BROKERS: Rule = Rule::on(&[(&[Kind::Kafka], "spec.kafka")], &RISKY_SETTING).long_standing();
const TRACKING_LABEL: &str = "argocd.argoproj.io/instance";

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    BROKERS.advises("authorization-removed", "authorization").code(&CLIENTS_AFFECTED).when(&[(IT, Unset)]).by(was_set)
        .says("Authorization is removed, so every client that can connect may then do anything", "Keep it, unless you mean that."),
    BROKERS.advises("listener-authentication-removed", "listeners[].authentication").code(&CLIENTS_AFFECTED).by(authentication_removed)
        .says("A listener loses its authentication", "Keep it, unless you mean that."),
    BROKERS.advises("listener-removed", "listeners").code(&CLIENTS_AFFECTED).by(listeners_removed)
        .says("A listener is removed, or moves to another port", "Add the new listener first, move the clients, and then remove the old one."),
    BROKERS.advises("anonymous-listener", "listeners").when(&[("authorization.type", Is("simple"))]).by(anonymous_listeners)
        .says("With authorization on, the clients of a listener without authentication are denied",
              "Add authentication, or give User:ANONYMOUS the rights that they need."),
    BROKERS.advises("config-unknown-key", "config").by(misspelt_keys)
        .says("A broker key looks misspelt", ""),
    BROKERS.advises("no-broker-to-spare", "config").by(no_broker_to_spare)
        .says("After this edit, min.insync.replicas needs every replica", "Keep min.insync.replicas below the replicas and the brokers."),
    TOPIC.advises("no-broker-to-spare", "config").by(no_replica_to_spare)
        .says("After this edit, min.insync.replicas needs every replica", "Keep min.insync.replicas below the replicas."),
    TOPIC.advises("compaction-removed", "config").by(compaction_removed)
        .says("The topic stops being compacted, so Kafka deletes the latest value of each key once it is old", "Keep compact in cleanup.policy, unless you mean that."),
    PROCESS.advises("jvm-heap-above-memory", "jvmOptions").by(heap_too_large)
        .says("The heap is larger than the memory limit, or starts larger than its maximum", "Keep -Xmx well below the limit, and -Xms at most -Xmx."),
    Rule::on(&[(&[Kind::Kafka, Kind::NodePool], "metadata")], &RISKY_SETTING).advises("argo-prunes-claims", "labels").by(argo_prunes_claims)
        .says("The PVCs inherit Argo CD's tracking label, so a sync that prunes can delete them",
              "Annotate them with argocd.argoproj.io/sync-options: Prune=false through template.persistentVolumeClaim, or let Argo CD track by annotation."),
    Rule::on(&[(&[Kind::Kafka, Kind::Connect, Kind::User], "")], &UNKNOWN_FIELD).until(0, 22).ignores("security-misplaced", "").code(&UNKNOWN_FIELD)
        .by(misplaced_security)
        .says("Authentication or authorization stands in the wrong place, in an API version that has no built-in schema", ""),
];

fn was_set(here: &RuleContext, out: &mut Findings) {
    if here.earlier().is_some_and(|old| !here.field_path().find(&old.body).is_null()) {
        out.add(here.found_at_field());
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

fn listeners_removed(here: &RuleContext, out: &mut Findings) {
    let ports: HashSet<_> = here.field().items().iter().map(|listener| &listener["port"]).collect();
    compare_listeners(here, |name, old, new| {
        let (path, change) = match new {
            Some((path, new)) if new["port"] != old["port"] => {
                (path.key("port"), format!("moves from port {} to {}", old["port"], new["port"]))
            }
            // An internal listener that is only renamed keeps its address.
            None if !(old["type"] == "internal" && ports.contains(&old["port"])) => {
                (here.field_path(), format!("on port {} is removed", old["port"]))
            }
            _ => return,
        };
        out.add(
            here.found(path, format!("Listener {name} {change}, which cuts its clients off"))
                .subjects([name]),
        );
    });
}

fn anonymous_listeners(here: &RuleContext, out: &mut Findings) {
    let is_super_user = here
        .value
        .at("authorization.superUsers")
        .items()
        .iter()
        .any(|user| user.text().ends_with("ANONYMOUS"));
    let is_open = Is("true").passes(&here.value["config"]["allow.everyone.if.no.acl.found"]);
    // Where no listener authenticates, the rights of ANONYMOUS are the whole design.
    let is_mixed = here.field().items().iter().any(|listener| !listener["authentication"].is_null());
    for (path, listener) in
        here.select("listeners[]").into_iter().filter(|_| is_mixed && !is_super_user && !is_open)
    {
        if listener["authentication"].is_null() {
            let problem = format!(
                "Listener {} has no authentication, so its clients are ANONYMOUS, and authorization denies them",
                listener["name"].text()
            );
            out.add(here.found(path, problem));
        }
    }
}

/// Any other unknown key may well be a plugin's.
fn misspelt_keys(here: &RuleContext, out: &mut Findings) {
    let is_known = |key: &str| !Level::Broker.variants(key).is_empty();
    for (key, _) in here
        .field()
        .entries()
        .filter(|(key, _)| !is_known(key) && !BROKER_KEYS.drops(key, here.releases.newest))
    {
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

const MINIMUM_ISR: &str = "min.insync.replicas";

/// `old` and `new` are each a minimum ISR and the replicas that there are for it.
fn report_tightness(
    here: &RuleContext,
    old: Option<(i64, i64)>,
    new: Option<(i64, i64)>,
    out: &mut Findings,
) {
    let is_tight = |(minimum, replicas): &(i64, i64)| *minimum > 1 && minimum == replicas;
    if let Some((minimum, _)) =
        new.filter(is_tight).filter(|_| old.is_some_and(|(minimum, replicas)| minimum < replicas))
    {
        let problem = format!(
            "{MINIMUM_ISR} is {minimum} with only {minimum} replicas, so no broker can restart without stopping producers"
        );
        out.add(here.found(here.field_path().key(MINIMUM_ISR), problem));
    }
}

fn no_broker_to_spare(here: &RuleContext, out: &mut Findings) {
    let margin = |config: &Value, brokers: usize| {
        let replicas = config["default.replication.factor"].number().unwrap_or(i64::MAX).min(brokers as i64);
        (config[MINIMUM_ISR].number().unwrap_or(1), replicas)
    };
    let Some(old) = here.context.before.get(&here.resource.id).filter(|_| here.context.is_edit) else {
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

fn no_replica_to_spare(here: &RuleContext, out: &mut Findings) {
    let Some(old) = here.earlier() else { return };
    let inherited = here.kafka().and_then(|kafka| kafka.at("spec.kafka.config")[MINIMUM_ISR].number());
    let margin = |topic: &Resource| {
        Some((
            topic.at("spec.config")[MINIMUM_ISR].number().or(inherited).unwrap_or(1),
            topic.at("spec.replicas").number()?,
        ))
    };
    report_tightness(here, margin(&old), margin(here.resource), out);
}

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

fn heap_too_large(here: &RuleContext, out: &mut Findings) {
    let (mut options, mut resources) = (here.field(), &here.value["resources"]);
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

fn misplaced_security(here: &RuleContext, out: &mut Findings) {
    let (kind, written) = (here.resource.id.kind, here.resource.as_written());
    if here.context.facts.schema(kind, here.resource.version()).is_none()
        && !has_word("v1beta2 v1", here.resource.version())
    {
        for path in security::misplaced(kind, written) {
            let cause = format!("{} is not a field here, so the operator ignores it.", path.last_key());
            out.add(
                unknown_field(here.resource, written, path, None, cause, Severity::Error)
                    .rule(here.rule.name),
            );
        }
    }
}
