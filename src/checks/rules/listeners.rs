//! Listeners: their names, ports, options and hosts.

use super::families::LISTENER_INVALID;
use crate::base::json::{Json, describe};
use crate::base::words::alternatives;
use crate::checks::finding::Findings;
use crate::checks::rule::Test::*;
use crate::checks::rule::{IT, Rule, Test};
use crate::checks::rule_context::{RuleContext, quoted};
use crate::model::names::is_certificate_name;
use crate::model::{Kind, NodeId, NodeIds};
use crate::operator::storage::overrides;

const LISTENERS: Rule = Rule::on(&[(&[Kind::Kafka], "spec.kafka")], &LISTENER_INVALID).long_standing();
pub const LISTENER: Rule = Rule { places: &[(&[Kind::Kafka], "spec.kafka.listeners[]")], ..LISTENERS };

const EXPOSED: &str = "route loadbalancer nodeport ingress cluster-ip tlsroute";
const BY_HOST: &str = "route ingress tlsroute";

/// An option that only listeners of some types may have.
macro_rules! option {
    ($name:literal, $field:literal, $test:expr, $types:expr) => {
        LISTENER
            .fails(concat!("listener-option-", $name), concat!("configuration.", $field))
            .when(&[("type", IsNot($types))])
            .by(|here, out| misplaced_option(here, $test, $types, out))
            .says("The listener's type does not take this option", "Remove the option, or change the type.")
    };
}

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    LISTENERS.fails("listener-name-duplicate", "listeners[].name").by(|here, out| duplicates(here, "name", out))
        .says("Two listeners share a name", "Give each listener a name of its own."),
    LISTENERS.fails("listener-port-duplicate", "listeners[].port").by(|here, out| duplicates(here, "port", out))
        .says("Two listeners share a port", "Give each listener a port of its own, whatever its type."),
    LISTENER.fails("listener-port-reserved", "port").when(&[(IT, Is("9404 9999"))])
        .says("Ports 9404 and 9999 are taken by metrics and JMX", "Choose another port."),
    LISTENER.fails("listener-needs-tls", "tls").when(&[("type", Is("route ingress")), (IT, Is("false"))])
        .says("A route or ingress listener works only with TLS", "Set tls: true."),
    LISTENER.fails("listener-mtls-without-tls", "authentication").when(&[("authentication.type", Is("tls")), ("tls", Is("false"))])
        .says("Authentication by client certificate needs TLS", "Set tls: true, or choose another authentication."),
    LISTENER.fails("listener-cert-without-tls", "configuration.brokerCertChainAndKey").when(&[(IT, Set), ("tls", Is("false"))])
        .says("A listener without TLS cannot have a certificate", "Set tls: true, or remove the certificate."),
    LISTENER.fails("listener-cert-empty-field", "configuration.brokerCertChainAndKey").by(empty_certificate_fields)
        .says("A field of the listener's certificate is empty", "Name the Secret and both of its keys."),
    LISTENER.fails("listener-ingress-hosts", "configuration").when(&[("type", Is("ingress tlsroute"))]).by(missing_hosts)
        .says("An ingress or tlsroute listener lacks a host, or a tlsroute its parentRefs",
              "Set bootstrap.host, and either hostTemplate or a host for each broker."),
    LISTENER.fails("listener-bad-dns-name", "configuration").when(&[(IT, Set)]).by(bad_hosts)
        .says("A host is neither a DNS name nor an IP address",
              "Leave out any scheme, port or underscore. A template takes only {nodeId} and {nodePodName}."),
    LISTENER.fails("listener-port-template", "configuration.advertisedPortTemplate").when(&[(IT, Filled)]).by(bad_port_template)
        .says("The port template is not a sum or product", "Use numbers, {nodeId}, +, -, * and brackets, as in 9000 + {nodeId}."),
    option!("use-service-dns-domain", "useServiceDnsDomain", Set, "internal cluster-ip"),
    option!("create-bootstrap-service", "createBootstrapService", Is("false"), "loadbalancer"),
    option!("ip-family-policy", "ipFamilyPolicy", Set, EXPOSED),
    option!("ip-families", "ipFamilies", Set, EXPOSED),
    option!("class", "class", Set, "ingress loadbalancer"),
    option!("preferred-node-port-address-type", "preferredNodePortAddressType", Set, "nodeport"),
    option!("publish-not-ready-addresses", "publishNotReadyAddresses", Set, EXPOSED),
    option!("external-traffic-policy", "externalTrafficPolicy", Set, "loadbalancer nodeport"),
    option!("load-balancer-source-ranges", "loadBalancerSourceRanges", Filled, "loadbalancer"),
    option!("allocate-load-balancer-node-ports", "allocateLoadBalancerNodePorts", Set, "loadbalancer"),
    option!("finalizers", "finalizers", Filled, "loadbalancer"),
    option!("host-template", "hostTemplate", Set, BY_HOST),
    option!("per-broker-labels-template", "perBrokerLabelsTemplate", Filled, EXPOSED),
    option!("per-broker-annotations-template", "perBrokerAnnotationsTemplate", Filled, EXPOSED),
    option!("parent-refs", "parentRefs", Set, "tlsroute"),
    option!("bootstrap-host", "bootstrap.host", Set, BY_HOST),
    option!("bootstrap-load-balancer-ip", "bootstrap.loadBalancerIP", Set, "loadbalancer"),
    option!("bootstrap-node-port", "bootstrap.nodePort", Set, "nodeport loadbalancer"),
    option!("bootstrap-external-ips", "bootstrap.externalIPs", Set, "nodeport"),
    option!("bootstrap-labels", "bootstrap.labels", Filled, EXPOSED),
    option!("bootstrap-annotations", "bootstrap.annotations", Filled, EXPOSED),
    option!("brokers-host", "brokers[].host", Set, BY_HOST),
    option!("brokers-load-balancer-ip", "brokers[].loadBalancerIP", Set, "loadbalancer"),
    option!("brokers-node-port", "brokers[].nodePort", Set, "nodeport loadbalancer"),
    option!("brokers-external-ips", "brokers[].externalIPs", Set, "nodeport"),
    option!("brokers-labels", "brokers[].labels", Filled, EXPOSED),
    option!("brokers-annotations", "brokers[].annotations", Filled, EXPOSED),
];

fn duplicates(here: &RuleContext, key: &str, out: &mut Findings) {
    for (path, value) in here.repeats("listeners[]", key) {
        out.add(here.found(path, format!("Two listeners have the {key} {}", describe(value))));
    }
}

fn misplaced_option(here: &RuleContext, test: Test, types: &str, out: &mut Findings) {
    for (path, _) in here.select(here.rule.field).into_iter().filter(|(_, value)| test.passes(value)) {
        let (option, name, own) = (path.last_key(), here.value["name"].text(), here.value["type"].text());
        let problem = format!(
            "Listener {name} is of type {own}, but {option} is only for type {}",
            alternatives(types)
        );
        out.add(here.found(path, problem));
    }
}

fn empty_certificate_fields(here: &RuleContext, out: &mut Findings) {
    for (key, _) in here.field().entries().filter(|(_, value)| *value == "") {
        out.add(here.found(here.field_path().key(key), here.rule.problem));
    }
}

fn missing_hosts(here: &RuleContext, out: &mut Findings) {
    let (configuration, name) = (here.field(), here.value["name"].text());
    let lacks =
        |field: &str, what: &str| here.found(here.path_to(field), format!("Listener {name} has no {what}"));
    if configuration.at("bootstrap.host").is_null() {
        out.add(lacks("configuration.bootstrap.host", "bootstrap host"));
    }
    if here.value["type"] == "tlsroute" && configuration["parentRefs"].is_null() {
        out.add(
            lacks("configuration.parentRefs", "parentRefs")
                .hint("Name the Gateway that its routes attach to."),
        );
    }
    if !configuration["hostTemplate"].is_null() {
        return;
    }
    let Some(entries) = configuration["brokers"].as_array() else {
        return out.add(lacks("configuration.brokers", "hosts for its brokers"));
    };
    let first = |broker: NodeId| entries.iter().find(|entry| overrides::node_of(entry) == Some(broker));
    let brokers = here.cluster().wanted_brokers();
    let hostless: NodeIds =
        brokers.iter().filter(|id| first(*id).is_none_or(|entry| entry["host"].is_null())).collect();
    if !hostless.is_empty() {
        // With guessed IDs, only a list that is too short for any IDs is sure to be wrong.
        let hosts = entries.iter().filter(|entry| !entry["host"].is_null()).count();
        let is_certain = hosts < brokers.len() || here.context.knows_node_ids(here.cluster());
        let problem = format!("Listener {name} has no host for {}", hostless.named("broker"));
        let finding = here.found_if(is_certain, here.path_to("configuration.brokers"), problem);
        out.add(finding.subjects(hostless.iter().map(|id| format!("{name} {id}"))));
    }
}

/// The names that go into the brokers' certificates.
fn bad_hosts(here: &RuleContext, out: &mut Findings) {
    let per_broker = [
        "brokers[].advertisedHost",
        "advertisedHostTemplate",
        "brokers[].host",
        "hostTemplate",
        "bootstrap.host",
    ];
    let exposed = per_broker.into_iter().filter(|_| here.value["type"] != "internal");
    for pattern in exposed.chain(["bootstrap.alternativeNames[]"]) {
        for (path, value) in here.select(&format!("configuration.{pattern}")) {
            let node = overrides::node_of(path.parent().find(&here.resource.body));
            let is_unused = |node| {
                here.context.knows_node_ids(here.cluster()) && !here.cluster().wanted_brokers().contains(node)
            };
            let host = match pattern.ends_with("Template") {
                true => value.text().replace("{nodeId}", "0").replace("{nodePodName}", "pod"),
                false => value.text().to_owned(),
            };
            if value.is_string() && !is_certificate_name(&host) && !node.is_some_and(is_unused) {
                let problem = format!(
                    "{} is neither a DNS name nor an IP address, so no certificate can name it",
                    quoted("", value)
                );
                out.add(here.found(path, problem));
            }
        }
    }
}

fn bad_port_template(here: &RuleContext, out: &mut Findings) {
    let sum = here.field().text().replace("{nodeId}", "0");
    let has_only_arithmetic = sum.chars().all(|sign| sign.is_ascii_digit() || " .+-*()".contains(sign));
    let is_whole =
        sum.matches('(').count() == sum.matches(')').count() && !sum.trim_end().ends_with(['+', '-', '*']);
    if !has_only_arithmetic || !is_whole {
        out.add(here.found_at_field());
    }
}
