//! Listeners: their names, ports, options and hosts.

use super::sections;
use crate::base::json::{Json, describe};
use crate::checks::codes;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Rule};
use crate::checks::rule_context::{RuleContext, quoted};
use crate::model::names::is_certificate_name;
use crate::model::{NodeId, NodeIds, Release, Releases};
use crate::operator::storage::overrides;

pub static RULES: &[&Rule] = &[
    &LISTENER_NAME_DUPLICATE,
    &LISTENER_PORT_DUPLICATE,
    &LISTENER_PORT_RESERVED,
    &LISTENER_NEEDS_TLS,
    &LISTENER_MTLS_WITHOUT_TLS,
    &LISTENER_CERT_WITHOUT_TLS,
    &LISTENER_CERT_EMPTY_FIELD,
    &LISTENER_INGRESS_HOSTS,
    &LISTENER_BAD_DNS_NAME,
    &LISTENER_PORT_TEMPLATE,
];

pub static LISTENER_NAME_DUPLICATE: Rule = Rule {
    name: "listener-name-duplicate",
    code: &codes::LISTENER_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateAndGetErrorMessages"),
    problem: "Two listeners share a name",
    next: "Give each listener a name of its own.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "listeners[].name",
        when: &[],
        run: |here, out| duplicates(here, "name", out),
    },
    ..Rule::DEFAULT
};

pub static LISTENER_PORT_DUPLICATE: Rule = Rule {
    name: "listener-port-duplicate",
    code: &codes::LISTENER_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateAndGetErrorMessages"),
    problem: "Two listeners share a port",
    next: "Give each listener a port of its own, whatever its type.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "listeners[].port",
        when: &[],
        run: |here, out| duplicates(here, "port", out),
    },
    ..Rule::DEFAULT
};

fn duplicates(here: &RuleContext, key: &str, out: &mut Findings) {
    for (path, value) in here.repeats("listeners[]", key) {
        out.add(here.found(path, format!("Two listeners have the {key} {}", describe(value))));
    }
}

pub static LISTENER_PORT_RESERVED: Rule = Rule {
    name: "listener-port-reserved",
    code: &codes::LISTENER_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validatePortNumbers"),
    problem: "Ports 9404 and 9999 are taken by metrics and JMX",
    next: "Choose another port.",
    check: Check::Fields {
        places: sections::LISTENER,
        fields: &["port"],
        when: &[(IT, Is(&["9404", "9999"]))],
    },
    ..Rule::DEFAULT
};

pub static LISTENER_NEEDS_TLS: Rule = Rule {
    name: "listener-needs-tls",
    code: &codes::LISTENER_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateRouteAndIngressTlsOnly"),
    problem: "A route or ingress listener works only with TLS",
    next: "Set tls: true.",
    check: Check::Fields {
        places: sections::LISTENER,
        fields: &["tls"],
        when: &[("type", Is(&["route", "ingress"])), (IT, Is(&["false"]))],
    },
    ..Rule::DEFAULT
};

pub static LISTENER_MTLS_WITHOUT_TLS: Rule = Rule {
    name: "listener-mtls-without-tls",
    code: &codes::LISTENER_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateTlsFeaturesOnNonTlsListener"),
    problem: "Authentication by client certificate needs TLS",
    next: "Set tls: true, or choose another authentication.",
    check: Check::Fields {
        places: sections::LISTENER,
        fields: &["authentication"],
        when: &[("authentication.type", Is(&["tls"])), ("tls", Is(&["false"]))],
    },
    ..Rule::DEFAULT
};

pub static LISTENER_CERT_WITHOUT_TLS: Rule = Rule {
    name: "listener-cert-without-tls",
    code: &codes::LISTENER_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateTlsFeaturesOnNonTlsListener"),
    problem: "A listener without TLS cannot have a certificate",
    next: "Set tls: true, or remove the certificate.",
    check: Check::Fields {
        places: sections::LISTENER,
        fields: &["configuration.brokerCertChainAndKey"],
        when: &[(IT, Set), ("tls", Is(&["false"]))],
    },
    ..Rule::DEFAULT
};

pub static LISTENER_CERT_EMPTY_FIELD: Rule = Rule {
    name: "listener-cert-empty-field",
    code: &codes::LISTENER_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateBrokerCertChainAndKey"),
    problem: "A field of the listener's certificate is empty",
    next: "Name the Secret and both of its keys.",
    check: Check::Section {
        places: sections::LISTENER,
        field: "configuration.brokerCertChainAndKey",
        when: &[],
        run: empty_certificate_fields,
    },
    ..Rule::DEFAULT
};

fn empty_certificate_fields(here: &RuleContext, out: &mut Findings) {
    for (key, _) in here.field().entries().filter(|(_, value)| *value == "") {
        out.add(here.found(here.field_path().key(key), here.rule.problem));
    }
}

pub static LISTENER_INGRESS_HOSTS: Rule = Rule {
    name: "listener-ingress-hosts",
    code: &codes::LISTENER_INVALID,
    reaction: Fails,
    upstream: Some("ListenersValidator.validateIngress"),
    problem: "An ingress or tlsroute listener lacks a host, or a tlsroute its parentRefs",
    next: "Set bootstrap.host, and either hostTemplate or a host for each broker.",
    check: Check::Section {
        places: sections::LISTENER,
        field: "configuration",
        when: &[("type", Is(&["ingress", "tlsroute"]))],
        run: missing_hosts,
    },
    ..Rule::DEFAULT
};

fn missing_hosts(here: &RuleContext, out: &mut Findings) {
    let configuration = here.field();
    let name = here.value["name"].text();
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

pub static LISTENER_BAD_DNS_NAME: Rule = Rule {
    name: "listener-bad-dns-name",
    code: &codes::LISTENER_INVALID,
    reaction: Fails,
    upstream: Some("StrimziSubject.addDnsName"),
    problem: "A host is neither a DNS name nor an IP address",
    next: "Leave out any scheme, port or underscore. A template takes only {nodeId} and {nodePodName}.",
    check: Check::Section {
        places: sections::LISTENER,
        field: "configuration",
        when: &[(IT, Set)],
        run: bad_hosts,
    },
    ..Rule::DEFAULT
};

/// The names that go into the brokers' certificates.
fn bad_hosts(here: &RuleContext, out: &mut Findings) {
    let per_broker = [
        "brokers[].advertisedHost",
        "advertisedHostTemplate",
        "brokers[].host",
        "hostTemplate",
        "bootstrap.host",
    ];
    let exposed = if here.value["type"] == "internal" { &[][..] } else { &per_broker };
    for pattern in exposed.iter().chain(&["bootstrap.alternativeNames[]"]) {
        for (path, value) in here.select(&format!("configuration.{pattern}")) {
            let node = overrides::node_of(path.parent().find(&here.resource.body));
            let is_unused = |node| {
                here.context.knows_node_ids(here.cluster()) && !here.cluster().wanted_brokers().contains(node)
            };
            let host = if pattern.ends_with("Template") {
                value.text().replace("{nodeId}", "0").replace("{nodePodName}", "pod")
            } else {
                value.text().to_owned()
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

pub static LISTENER_PORT_TEMPLATE: Rule = Rule {
    name: "listener-port-template",
    code: &codes::LISTENER_INVALID,
    reaction: Fails,
    upstream: Some("ListenersUtils.renderPortTemplate"),
    releases: Releases::since(Release(1, 0)),
    problem: "The port template is not a sum or product",
    next: "Use numbers, {nodeId}, +, -, * and brackets, as in 9000 + {nodeId}.",
    check: Check::Section {
        places: sections::LISTENER,
        field: "configuration.advertisedPortTemplate",
        when: &[(IT, Filled)],
        run: bad_port_template,
    },
    ..Rule::DEFAULT
};

fn bad_port_template(here: &RuleContext, out: &mut Findings) {
    let sum = here.field().text().replace("{nodeId}", "0");
    let has_only_arithmetic = sum.chars().all(|sign| sign.is_ascii_digit() || " .+-*()".contains(sign));
    let is_whole =
        sum.matches('(').count() == sum.matches(')').count() && !sum.trim_end().ends_with(['+', '-', '*']);
    if !has_only_arithmetic || !is_whole {
        out.add(here.found_at_field());
    }
}
