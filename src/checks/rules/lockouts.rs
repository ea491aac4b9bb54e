//! Security that is added to a running cluster, and that its present clients cannot pass.

use serde_json::Value;

use super::sections;
use crate::base::json::Json;
use crate::base::words::some_of;
use crate::checks::codes;
use crate::checks::finding::Findings;
use crate::checks::rule::Test::{Is, Set};
use crate::checks::rule::{Check, IT, Reaction, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::Kind;

pub static RULES: &[&Rule] = &[&LISTENER_SECURITY_CHANGED, &AUTHORIZATION_ADDED];

pub static LISTENER_SECURITY_CHANGED: Rule = Rule {
    name: "listener-security-changed",
    code: &codes::CLIENTS_AFFECTED,
    reaction: Reaction::Unconcerned,
    problem: "A listener's clients are locked out, because its authentication or its TLS changes",
    next: "Add a second listener with the new security, move the clients, and then remove this one.",
    check: Check::Section { places: sections::BROKERS, field: "listeners", when: &[], run: security_changed },
    ..Rule::DEFAULT
};

fn security_changed(here: &RuleContext, out: &mut Findings) {
    let Some(earlier) = here.earlier().filter(|_| !here.cluster().running_brokers().is_empty()) else {
        return;
    };
    // Clients know a listener by its port. One that moves has lost them already, and `listener-removed` says so.
    for (path, new) in here.select("listeners[]") {
        let mut known = earlier.at("spec.kafka.listeners").items().iter();
        let Some(old) = known.find(|old| old["port"] == new["port"]) else { continue };
        let Some((field, change)) = change_for_clients(old, new) else { continue };
        let name = old["name"].text();
        let problem =
            format!("The clients of listener {name} are locked out as the brokers restart, because {change}");
        let values = [old, new].into_iter().flat_map(|side| [side.at("authentication.type"), &side["tls"]]);
        out.add(here.found(path.key(field), problem).rests_on(values.map(Json::text)));
    }
}

/// The field whose change a client has to follow, and that change in words.
fn change_for_clients(old: &Value, new: &Value) -> Option<(&'static str, String)> {
    let was = old.at("authentication.type").text();
    let is = new.at("authentication.type").text();
    if was.is_empty() && !is.is_empty() {
        return Some(("authentication", format!("it begins to ask for {is} authentication")));
    }
    // A custom type can spell out the mechanism that the listener had, as when oauth is migrated.
    if was != is && !is.is_empty() && was != "custom" && is != "custom" {
        return Some(("authentication", format!("its authentication changes from {was} to {is}")));
    }
    match (old["tls"].as_bool()?, new["tls"].as_bool()?) {
        (false, true) => Some(("tls", "it begins to ask for TLS".to_owned())),
        (true, false) => Some(("tls", "it no longer speaks TLS".to_owned())),
        _ => None,
    }
}

pub static AUTHORIZATION_ADDED: Rule = Rule {
    name: "authorization-added",
    code: &codes::CLIENTS_AFFECTED,
    reaction: Reaction::Unconcerned,
    problem: "Clients that have no rights yet are denied, because authorization is switched on",
    next: "Give each client its rights in the same change, or list it in superUsers until it has them.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "authorization",
        when: &[(IT, Set)],
        run: authorization_added,
    },
    ..Rule::DEFAULT
};

fn authorization_added(here: &RuleContext, out: &mut Findings) {
    let denies_by_default = |kafka: &Value| {
        !kafka["authorization"].is_null()
            && !Is(&["true"]).passes(&kafka["config"]["allow.everyone.if.no.acl.found"])
    };
    let is_new = here.earlier().is_some_and(|old| !denies_by_default(old.at("spec.kafka")));
    if !is_new || !denies_by_default(here.value) || here.cluster().running_brokers().is_empty() {
        return;
    }
    if let Some(clients) = clients_without_rights(here) {
        let problem =
            format!("Kafka denies {clients} as the brokers restart, because it begins to ask for rights");
        out.add(here.found(here.field_path(), problem));
    }
}

/// In words. None when every client that the resources show has rights.
fn clients_without_rights(here: &RuleContext) -> Option<String> {
    let is_super_user = |name: &str| {
        let mut listed = here.field()["superUsers"].items().iter().map(Json::text);
        listed.any(|user| user.trim_start_matches("User:").trim_start_matches("CN=") == name)
    };
    let listeners = here.value["listeners"].items();
    if listeners.iter().all(|listener| listener["authentication"].is_null()) {
        let clients = "every client, since without authentication all are ANONYMOUS,";
        return (!is_super_user("ANONYMOUS")).then(|| clients.to_owned());
    }
    if here.field()["type"] != "simple" {
        return Some("every client that the authorizer has no rule for".to_owned());
    }
    let mut has_users = false;
    let mut denied = Vec::new();
    for user in here.context.after.stored_members(&here.resource.id, Kind::User) {
        has_users = true;
        if user.parse().at("spec.authorization.acls").is_blank() && !is_super_user(&user.id().name) {
            denied.push(user.id().to_string());
        }
    }
    if !has_users {
        return Some("every client that has no ACL".to_owned());
    }
    (!denied.is_empty()).then(|| format!("{}, for which there is no ACL,", some_of(&denied, 5)))
}

#[cfg(test)]
mod tests {
    use crate::checks::tests::assert_edits;

    fn listener(fields: &str) -> String {
        format!("Kafka/c: {{kafka: {{listeners: [{{name: plain, port: 9092, type: internal, {fields}}}]}}}}")
    }

    #[test]
    fn clients_must_follow_a_listeners_security() {
        const LOCKED_OUT: &str = "warning listener-security-changed";
        let password = listener("tls: true, authentication: {type: scram-sha-512}");
        let certificate = listener("tls: true, authentication: {type: tls}");
        assert_edits(
            "1.2",
            &[
                (&listener("tls: true"), &password, LOCKED_OUT),
                (&password, &certificate, LOCKED_OUT),
                (&password, &certificate.replace("name: plain", "name: renamed"), LOCKED_OUT),
                ("", &listener("tls: true"), LOCKED_OUT),
                (&password, &listener("tls: true, authentication: {type: custom, sasl: true}"), ""),
                (&password, "Kafka/c: {kafka: {config: {num.partitions: 2}}}", ""),
            ],
        );
    }

    #[test]
    fn an_authorizer_denies_those_who_have_no_rights() {
        const DENIED: &str = "warning authorization-added";
        let on = |fields: &str| format!("Kafka/c: {{kafka: {{authorization: {{type: simple, {fields}}}}}}}");
        let signed_in = listener("tls: true, authentication: {type: tls}");
        let with_user = format!("{signed_in}\nKafkaUser/u: {{authentication: {{type: tls}}}}");
        let acl = "{resource: {type: topic, name: t}, operations: [Read]}";
        let with_acl = format!("{}\nKafkaUser/u: {{authorization: {{type: simple, acls: [{acl}]}}}}", on(""));
        assert_edits(
            "1.2",
            &[
                ("", &on(""), DENIED),
                (
                    "Kafka/c: {kafka: {authorization: {type: simple}, config: {allow.everyone.if.no.acl.found: true}}}",
                    "Kafka/c: {kafka: {config: {allow.everyone.if.no.acl.found: false}}}",
                    DENIED,
                ),
                (&signed_in, &on(""), DENIED),
                (&with_user, &on(""), DENIED),
                (&with_user, &with_acl, ""),
                (&with_user, &on("superUsers: [CN=u]"), ""),
                ("", &on("superUsers: [ANONYMOUS]"), ""),
                ("Kafka/c: {kafka: {config: {allow.everyone.if.no.acl.found: true}}}", &on(""), ""),
            ],
        );
    }
}
