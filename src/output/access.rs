//! The status of a user or a topic. Secrets are only ever named.

use super::View;
use super::finding::command_line;
use super::table::{Table, cell};
use super::terminal::paragraph;
use crate::base::words::{list, readable_bytes, with_unit};
use crate::observe::access::{Authorizer, SecretKeys, TopicAccess, UserAccess};

fn line(text: &str) -> String {
    paragraph(text, "", "  ")
}

fn named(secret: &SecretKeys) -> String {
    format!("Secret {} ({})", secret.secret, list(&secret.keys))
}

fn doubt(authorizer: Authorizer) -> Option<String> {
    match authorizer {
        Authorizer::Simple => None,
        Authorizer::None => Some(line("The Kafka has no authorizer, so any client may do anything.")),
        Authorizer::Unknown => Some(line("The Kafka's authorizer is not known to go by these ACLs.")),
    }
}

pub fn user(user: &UserAccess, view: View) -> String {
    let method = user.authentication.as_deref().unwrap_or("a method outside Strimzi");
    let mut connecting = line(&format!("It signs in as {}, with {method}.", user.principal));
    let are = if user.has_credentials { "are" } else { "will be" };
    connecting.extend(
        user.credentials.iter().map(|secret| line(&format!("Its credentials {are} in {}.", named(secret)))),
    );
    if user.listeners.is_empty() {
        connecting += &line("No listener of its Kafka takes that kind of authentication.");
    }
    for listener in &user.listeners {
        let address = listener.bootstrap_servers.as_deref().unwrap_or("an address that is not known yet");
        let trust =
            listener.trust.as_ref().map(|secret| format!(" Trust {}.", named(secret))).unwrap_or_default();
        connecting += &line(&format!(
            "Listener {}: {address}, with {}.{trust}",
            listener.name, listener.security_protocol
        ));
    }
    let setups =
        user.listeners.iter().filter_map(|listener| Some((&listener.name, listener.client.as_ref()?)));
    for (name, setup) in setups {
        connecting += "\n";
        connecting += &line(&format!("For listener {name}, put this into client.properties:"));
        connecting.extend(setup.properties.iter().map(|property| command_line(property)));
        connecting += &line("Then fetch the rest:");
        connecting.extend(setup.commands.iter().map(|command| command_line(command)));
    }

    let mut rights = doubt(user.authorizer).unwrap_or_default();
    if user.super_user {
        rights += &line("It is a super user, so it may do anything.");
    } else if !user.acls.is_empty() {
        let mut table = Table::new(["RULE", "RESOURCE", "NAME", "OPERATIONS"], view.shows_headers);
        for acl in &user.acls {
            table.row([
                cell(&acl.verdict),
                cell(&acl.resource_type),
                cell(acl.pattern()),
                cell(list(&acl.operations)),
            ]);
        }
        rights += &table.render();
    } else if user.authorizer == Authorizer::Simple {
        rights += &line("Its KafkaUser has no ACL.");
    }
    if user.open_without_acl && !user.super_user {
        rights +=
            &line("It may also use whatever has no ACL at all, as allow.everyone.if.no.acl.found is true.");
    }
    format!("{connecting}\n{rights}")
}

pub fn topic(topic: &TopicAccess, view: View) -> String {
    let mut settings = Table::new(["SETTING", "VALUE"], view.shows_headers);
    settings.row([cell("name in Kafka"), cell(&topic.name)]);
    for (key, value) in &topic.settings {
        settings.row([cell(key), cell(with_unit(key, value))]);
    }
    let mut blocks = vec![settings.render()];

    let mut rights = doubt(topic.authorizer).unwrap_or_default();
    match &topic.users {
        _ if topic.authorizer == Authorizer::None => {}
        _ if topic.open_to_everyone => {
            rights += &line(
                "Everyone may read and write it: no KafkaUser has an ACL for it, and allow.everyone.if.no.acl.found \
                 is true. An ACL that was made outside a KafkaUser would end that.",
            );
        }
        None => rights += &line("You may not list the users, so who may use it is not known."),
        Some(grants) => {
            let mut table = Table::new(["USER", "READ", "WRITE", "BECAUSE"], view.shows_headers);
            let answer = |may: bool| cell(if may { "yes" } else { "no" });
            for grant in grants {
                table.row([cell(&grant.user), answer(grant.read), answer(grant.write), cell(&grant.because)]);
            }
            rights +=
                &if grants.is_empty() { line("No KafkaUser may read or write it.") } else { table.render() };
            rights += &line("ACLs that were made outside a KafkaUser are not shown.");
        }
    }
    blocks.push(rights);

    match topic.partitions.as_deref() {
        None => {}
        Some([]) => blocks.push(line("Kafka has no such topic.")),
        Some(partitions) => {
            let mut table =
                Table::new(["PARTITION", "LEADER", "REPLICAS", "IN SYNC", "SIZE"], view.shows_headers);
            for one in partitions {
                let size = list(one.bytes.map(|bytes| readable_bytes(bytes as f64)));
                table.row([
                    cell(one.index),
                    cell(list(one.leader)),
                    cell(list(&one.replicas)),
                    cell(list(&one.in_sync)),
                    cell(size),
                ]);
            }
            blocks.push(table.render());
        }
    }
    blocks.join("\n")
}
