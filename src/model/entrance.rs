//! What publishes a listener outside Kubernetes, and has to be given an address first.

use k8s_openapi::jiff::Timestamp;

use super::kind::{INGRESS, ROUTE, SERVICE, TLS_ROUTE};
use super::messages::condensed;
use super::resource::CLUSTER_LABEL;
use super::{Kind, Resource, ResourceId};
use crate::base::json::Json;

/// A load balancer's Service, an Ingress, a Route or a TLSRoute.
#[derive(Debug, Clone)]
pub struct Entrance {
    pub id: ResourceId,
    pub uid: String,
    /// The name of the Kafka that it belongs to.
    pub cluster: Option<String>,
    pub created: Option<Timestamp>,
    pub has_address: bool,
    /// Its IngressClass, or its class of load balancer.
    pub class: Option<String>,
    /// Why its controller has turned it down.
    pub refusal: Option<String>,
}

impl Entrance {
    /// The kind that the operator makes for a type of listener, and then waits for.
    pub fn kind_for(listener_type: &str) -> Option<Kind> {
        match listener_type {
            "loadbalancer" => Some(SERVICE),
            "ingress" => Some(INGRESS),
            "route" => Some(ROUTE),
            "tlsroute" => Some(TLS_ROUTE),
            _ => None,
        }
    }

    /// None for a Service that is no load balancer.
    pub fn of(object: &Resource) -> Option<Self> {
        let addresses = match object.id.kind {
            SERVICE if object.at("spec.type") != "LoadBalancer" => return None,
            ROUTE => object.at("status.ingress"),
            TLS_ROUTE => object.at("status.parents"),
            _ => object.at("status.loadBalancer.ingress"),
        };
        let mut refusal = None;
        for condition in addresses.items().iter().flat_map(|address| address["conditions"].items()) {
            if ["Admitted", "Accepted"].contains(&condition["type"].text()) && condition["status"] == "False"
            {
                refusal = condition["message"].as_str().or(condition["reason"].as_str()).map(condensed);
            }
        }
        let class =
            object.at("spec.ingressClassName").as_str().or(object.at("spec.loadBalancerClass").as_str());
        Some(Self {
            id: object.id.clone(),
            uid: object.uid().to_owned(),
            cluster: object.label(CLUSTER_LABEL).map(str::to_owned),
            created: object.at("metadata.creationTimestamp").text().parse().ok(),
            has_address: !addresses.is_blank() && refusal.is_none(),
            class: class.or(object.annotation(OLD_CLASS_ANNOTATION)).map(str::to_owned),
            refusal,
        })
    }
}

/// Older controllers go by this, and need no IngressClass.
pub const OLD_CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

/// What came of dialling one published address, from the user's machine.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Probe {
    pub address: String,
    /// Why no broker answered there.
    pub problem: Option<String>,
    /// None without TLS, or when the certificate could not be compared.
    pub has_own_certificate: Option<bool>,
}
