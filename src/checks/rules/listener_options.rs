//! The options that only listeners of some types may have.

use super::sections;
use crate::base::json::Json;
use crate::base::words::alternatives;
use crate::checks::codes;
use crate::checks::finding::Findings;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, Rule, Test};
use crate::checks::rule_context::RuleContext;

const EXPOSED: &[&str] = &["route", "loadbalancer", "nodeport", "ingress", "cluster-ip", "tlsroute"];
const BY_HOST: &[&str] = &["route", "ingress", "tlsroute"];

macro_rules! option {
    ($name:literal, $method:literal, $field:literal, $test:expr, $types:expr) => {
        &Rule {
            name: concat!("listener-option-", $name),
            code: &codes::LISTENER_INVALID,
            upstream: Some(concat!("ListenersValidator.", $method)),
            problem: "The listener's type does not take this option",
            next: "Remove the option, or change the type.",
            check: Check::Section {
                places: sections::LISTENER,
                field: concat!("configuration.", $field),
                when: &[("type", IsNot($types))],
                run: |here, out| misplaced_option(here, $test, $types, out),
            },
            ..Rule::DEFAULT
        }
    };
}

/// The name, the operator's method, the field, when it counts as set, and the types that take it.
#[rustfmt::skip]
pub static RULES: &[&Rule] = &[
    option!("use-service-dns-domain", "validateServiceDnsDomain", "useServiceDnsDomain", Set, &["internal", "cluster-ip"]),
    option!("create-bootstrap-service", "validateCreateBootstrapService", "createBootstrapService", Is(&["false"]), &["loadbalancer"]),
    option!("ip-family-policy", "validateIpFamilyPolicy", "ipFamilyPolicy", Set, EXPOSED),
    option!("ip-families", "validateIpFamilies", "ipFamilies", Set, EXPOSED),
    option!("class", "validateControllerClass", "class", Set, &["ingress", "loadbalancer"]),
    option!("preferred-node-port-address-type", "validatePreferredAddressType", "preferredNodePortAddressType", Set, &["nodeport"]),
    option!("publish-not-ready-addresses", "validatePublishNotReadyAddresses", "publishNotReadyAddresses", Set, EXPOSED),
    option!("external-traffic-policy", "validateExternalTrafficPolicy", "externalTrafficPolicy", Set, &["loadbalancer", "nodeport"]),
    option!("load-balancer-source-ranges", "validateLoadBalancerSourceRanges", "loadBalancerSourceRanges", Filled, &["loadbalancer"]),
    option!("allocate-load-balancer-node-ports", "validateAllocateLoadBalancerNodePorts", "allocateLoadBalancerNodePorts", Set, &["loadbalancer"]),
    option!("finalizers", "validateFinalizers", "finalizers", Filled, &["loadbalancer"]),
    option!("host-template", "validateBrokerHostTemplate", "hostTemplate", Set, BY_HOST),
    option!("per-broker-labels-template", "validatePerBrokerLabelsAndAnnotationsTemplates", "perBrokerLabelsTemplate", Filled, EXPOSED),
    option!("per-broker-annotations-template", "validatePerBrokerLabelsAndAnnotationsTemplates", "perBrokerAnnotationsTemplate", Filled, EXPOSED),
    option!("parent-refs", "validateParentRefs", "parentRefs", Set, &["tlsroute"]),
    option!("bootstrap-host", "validateBootstrapHost", "bootstrap.host", Set, BY_HOST),
    option!("bootstrap-load-balancer-ip", "validateBootstrapLoadBalancerIp", "bootstrap.loadBalancerIP", Set, &["loadbalancer"]),
    option!("bootstrap-node-port", "validateBootstrapNodePort", "bootstrap.nodePort", Set, &["nodeport", "loadbalancer"]),
    option!("bootstrap-external-ips", "validateBootstrapExternalIPs", "bootstrap.externalIPs", Set, &["nodeport"]),
    option!("bootstrap-labels", "validateBootstrapLabelsAndAnnotations", "bootstrap.labels", Filled, EXPOSED),
    option!("bootstrap-annotations", "validateBootstrapLabelsAndAnnotations", "bootstrap.annotations", Filled, EXPOSED),
    option!("brokers-host", "validateBrokerHost", "brokers[].host", Set, BY_HOST),
    option!("brokers-load-balancer-ip", "validateBrokerLoadBalancerIp", "brokers[].loadBalancerIP", Set, &["loadbalancer"]),
    option!("brokers-node-port", "validateBrokerNodePort", "brokers[].nodePort", Set, &["nodeport", "loadbalancer"]),
    option!("brokers-external-ips", "validateBrokerExternalIPs", "brokers[].externalIPs", Set, &["nodeport"]),
    option!("brokers-labels", "validateBrokerLabelsAndAnnotations", "brokers[].labels", Filled, EXPOSED),
    option!("brokers-annotations", "validateBrokerLabelsAndAnnotations", "brokers[].annotations", Filled, EXPOSED),
];

fn misplaced_option(here: &RuleContext, test: Test, types: &[&str], out: &mut Findings) {
    for (path, _) in here.select(here.field).into_iter().filter(|(_, value)| test.passes(value)) {
        let option = path.last_key();
        let name = here.value["name"].text();
        let own = here.value["type"].text();
        let problem = format!(
            "Listener {name} is of type {own}, but {option} is only for type {}",
            alternatives(types)
        );
        out.add(here.found(path, problem).rests_on([own]));
    }
}
