//! A new outside listener that the cluster already shows it cannot give an address.

use std::collections::BTreeMap;

use serde_json::Value;

use super::sections;
use crate::base::json::Json;
use crate::base::words::{count, list};
use crate::checks::codes;
use crate::checks::finding::{Findings, Severity};
use crate::checks::live::pods::is_overdue;
use crate::checks::rule::Reaction::Unconcerned;
use crate::checks::rule::{Check, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::Resource;
use crate::model::class::Class;
use crate::model::entrance::{Entrance, OLD_CLASS_ANNOTATION};
use crate::model::kind::{INGRESS, ROUTE, SERVICE};
use crate::model::snapshot::Known;

pub static RULES: &[&Rule] = &[&NO_ADDRESS_EXPECTED];

pub static NO_ADDRESS_EXPECTED: Rule = Rule {
    name: "no-address-expected",
    code: &codes::OBJECT_PENDING,
    reaction: Unconcerned,
    problem: "Nothing in the cluster is likely to give a new listener its address",
    next: "Install or name the controller first, or use another type of listener.",
    check: Check::Section { places: sections::LISTENER, field: "type", when: &[], run: check_new_listener },
    ..Rule::DEFAULT
};

/// Whether the listener is new, or is to be published in another way.
pub fn is_newly_published(listener: &Value, earlier: Option<&Resource>) -> bool {
    let mut known = earlier.iter().flat_map(|kafka| kafka.at("spec.kafka.listeners").items());
    !known.any(|old| {
        ["name", "type", "configuration.class"].iter().all(|field| old.at(field) == listener.at(field))
    })
}

/// Why no controller takes an Ingress of this class, if the IngressClasses show that.
pub fn why_no_controller(class: Option<&str>, classes: &BTreeMap<String, Class>) -> Option<String> {
    let others = format!("The cluster has: {}", list(classes.keys()));
    match class {
        _ if classes.is_empty() => {
            Some("The cluster has no IngressClass, so it may have no controller".to_owned())
        }
        Some(class) if !classes.contains_key(class) => {
            Some(format!("There is no IngressClass {class}. {others}"))
        }
        None if !classes.values().any(|class| class.is_default) => {
            Some(format!("It names no class, and no IngressClass is the default. {others}"))
        }
        _ => None,
    }
}

fn check_new_listener(here: &RuleContext, out: &mut Findings) {
    let context = here.context;
    if !context.is_live()
        || !context.is_edit
        || !is_newly_published(here.value, context.live(&here.resource.id))
    {
        return;
    }
    match obstacle(here) {
        Ok(None) => {}
        Ok(Some(obstacle)) => {
            let problem = format!(
                "Listener {} will likely get no address, and every reconciliation then fails. {obstacle}",
                here.value["name"].text()
            );
            out.add(here.found(here.field_path(), problem).severity(Severity::Warning));
        }
        Err(reason) => out.skip("whether a new listener gets an address", reason),
    }
}

fn obstacle(here: &RuleContext) -> Known<Option<String>> {
    let facts = here.context.facts;
    let class = here.value.at("configuration.class").as_str();
    match Entrance::kind_for(here.field().text()) {
        Some(INGRESS) if here.value["configuration"].to_string().contains(OLD_CLASS_ANNOTATION) => Ok(None),
        Some(INGRESS) => Ok(why_no_controller(class, facts.ingress_classes()?)),
        Some(ROUTE) if !facts.platform()?.is_openshift => Ok(Some("Only OpenShift has Routes".to_owned())),
        Some(SERVICE) => {
            let mut waiting = 0;
            for other in facts.entrances(SERVICE)?.iter().filter(|other| other.class.as_deref() == class) {
                if other.has_address {
                    return Ok(None);
                }
                waiting += usize::from(is_overdue(other.created, here.context));
            }
            let others = count(waiting, "load balancer");
            Ok((waiting > 0)
                .then(|| format!("The cluster has {others} with no address, and none that has one")))
        }
        _ => Ok(None),
    }
}
