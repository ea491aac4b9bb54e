//! What came of trying the outside listeners from the user's machine.

use crate::base::path::FieldPath;
use crate::base::words::sentence;
use crate::checks::codes;
use crate::checks::context::Context;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::Unconcerned;
use crate::checks::rule::{Check, Rule};
use crate::model::Resource;

pub static RULES: &[&Rule] = &[&LISTENER_UNREACHABLE, &LISTENER_FOREIGN_CERTIFICATE];

pub static LISTENER_UNREACHABLE: Rule = Rule {
    name: "listener-unreachable",
    code: &codes::LISTENER_UNREACHABLE,
    reaction: Unconcerned,
    problem: "A client on this machine cannot use an outside listener's published address",
    next: "If clients should connect from here, check the DNS name, the firewall and what forwards the port.",
    check: Check::Live(check_probes),
    ..Rule::DEFAULT
};

pub static LISTENER_FOREIGN_CERTIFICATE: Rule = Rule {
    name: "listener-foreign-certificate",
    code: &codes::LISTENER_UNREACHABLE,
    reaction: Unconcerned,
    problem: "An outside listener's published address shows a certificate that is not this cluster's",
    next: "Something in between ends the TLS, or the address leads elsewhere. An Ingress needs TLS passthrough.",
    check: Check::PartOf(&LISTENER_UNREACHABLE),
    ..Rule::DEFAULT
};

fn check_probes(context: &Context, kafka: &Resource, out: &mut Findings) {
    for (listener, probes) in context.facts.probes.get(&kafka.id).into_iter().flatten() {
        let foreign = probes.iter().find(|probe| probe.has_own_certificate == Some(false));
        let failed = probes.iter().find_map(|probe| Some((&probe.address, probe.problem.as_ref()?)));
        let (rule, problem) = match (foreign, failed) {
            (Some(probe), _) => (
                &LISTENER_FOREIGN_CERTIFICATE,
                format!("at {} shows a certificate that is not this cluster's", probe.address),
            ),
            (None, Some((address, problem))) => {
                (&LISTENER_UNREACHABLE, format!("cannot be used at {address}: {problem}"))
            }
            (None, None) => continue,
        };
        let message = sentence(&format!("From this machine, listener {listener} {problem}"));
        out.add(
            rule.at(kafka, FieldPath::dotted("spec.kafka.listeners"), message)
                .hint(rule.next)
                .subjects([listener]),
        );
    }
}
