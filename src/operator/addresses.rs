//! Which Kafka a client's bootstrap address leads to.

use crate::base::json::Json;
use crate::model::{Kind, Resource, ResourceId, Resources};

/// The one Kafka that `servers` names for a client in the namespace of `client`.
pub fn kafka_at<'a>(servers: &str, client: &ResourceId, resources: &'a Resources) -> Option<&'a Resource> {
    let hosts = hosts_in(servers);
    let is_named = |kafka: &&Resource| hosts.iter().any(|host| leads_to(host, &client.namespace, kafka));
    let mut named = resources.of_kind(Kind::Kafka).filter(is_named);
    let first = named.next()?;
    named.next().is_none().then_some(first)
}

/// The namespace in which to look for that Kafka. None for an address that is no Service of a Kafka.
pub fn namespace_at(servers: &str, client: &ResourceId) -> Option<String> {
    for host in hosts_in(servers) {
        if let Some((service, namespace)) = service_at(&host, &client.namespace)
            && service.contains("-kafka-")
        {
            return Some(namespace.to_owned());
        }
    }
    None
}

fn hosts_in(servers: &str) -> Vec<String> {
    let mut hosts = Vec::new();
    for server in servers.split(',') {
        let address = server.split_once("://").map_or(server, |(_, address)| address).trim();
        let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_end_matches('.');
        if !host.is_empty() {
            hosts.push(host.to_lowercase());
        }
    }
    hosts
}

/// The Service and its namespace, for a name that the cluster's DNS resolves.
fn service_at<'a>(host: &'a str, own_namespace: &'a str) -> Option<(&'a str, &'a str)> {
    let mut labels: Vec<_> = host.split('.').collect();
    // A broker's own name comes before that of the headless Service.
    if labels.get(1).is_some_and(|label| label.ends_with("-kafka-brokers")) {
        labels.remove(0);
    }
    match labels[..] {
        [service] => Some((service, own_namespace)),
        [service, namespace] | [service, namespace, "svc", ..] => Some((service, namespace)),
        _ => None,
    }
}

fn leads_to(host: &str, own_namespace: &str, kafka: &Resource) -> bool {
    if let Some((service, namespace)) = service_at(host, own_namespace)
        && namespace == kafka.id.namespace
        && is_service_of(service, kafka)
    {
        return true;
    }
    let configured = ["bootstrap.host", "bootstrap.alternativeNames[]", "brokers[].host"]
        .iter()
        .flat_map(|field| kafka.body.select(&format!("spec.kafka.listeners[].configuration.{field}")));
    let mut outside = configured.chain(kafka.body.select("status.listeners[].addresses[].host"));
    // A short name means something else in each namespace.
    host.contains('.') && outside.any(|(_, name)| name.text().eq_ignore_ascii_case(host))
}

fn is_service_of(service: &str, kafka: &Resource) -> bool {
    let Some(ending) = service.strip_prefix(&format!("{}-kafka-", kafka.id.name)) else { return false };
    if ["bootstrap", "brokers"].contains(&ending) {
        return true;
    }
    let Some(name) = ending.strip_suffix("-bootstrap") else { return false };
    kafka.at("spec.kafka.listeners").items().iter().any(|listener| listener["name"] == name)
}
