//! The Cluster Operator and the Events. They only explain, so what cannot be read is left out.

use futures::future::join_all;

use super::api::Call;
use super::causes::reason;
use super::session::Session;
use crate::base::json::Json;
use crate::model::cluster_operator::{LABEL, LABEL_VALUE, Operators};
use crate::model::event::{Event, OPERATOR};
use crate::model::kind::{DEPLOYMENT, EVENT, POD};
use crate::model::snapshot::Known;
use crate::model::stored::Stored;
use crate::model::{Kind, Resource};

/// A namespace in trouble can have a great many.
const MOST_EVENTS: &str = "1000";

impl Session {
    /// Everywhere and in this namespace at once, so that it takes one round trip with either right.
    pub(super) async fn operators(&self, namespace: &str) -> Operators {
        let by_label = format!("{LABEL}={LABEL_VALUE}");
        let list = async |kind: Kind, selector: &str| {
            let (everywhere, here) = futures::join!(
                self.list_cached(kind, None, Some(selector)),
                self.list_cached(kind, Some(namespace), Some(selector))
            );
            (everywhere.is_ok(), everywhere.or(here).ok())
        };
        let ((are_all_seen, pods), (_, deployments)) =
            futures::join!(list(POD, &by_label), list(DEPLOYMENT, "app=strimzi"));
        let Some(pods) = pods else { return Operators::default() };
        let pods: Vec<&Resource> = pods.iter().map(Stored::parse_cached).collect();
        let mut deployments: Vec<&Resource> =
            deployments.iter().flatten().map(Stored::parse_cached).collect();
        // One whose pods could not be listed would look as if it had none.
        deployments.retain(|deployment| are_all_seen || deployment.id.namespace == namespace);
        Operators::of(&pods, &deployments, are_all_seen)
    }

    /// The kubelet's warnings about pods, and the operator's reasons for restarting them.
    pub(super) async fn events(&self, namespace: &str) -> Known<Vec<Event>> {
        let selectors =
            ["type=Warning,involvedObject.kind=Pod".to_owned(), format!("reportingComponent={OPERATOR}")];
        self.selected_events(namespace, &selectors).await
    }

    /// Oldest first.
    pub(super) async fn selected_events(&self, namespace: &str, selectors: &[String]) -> Known<Vec<Event>> {
        let calls = selectors.iter().map(|selector| {
            Call::get(self.collection(EVENT, None, Some(namespace)))
                .with("fieldSelector", selector)
                .with("limit", MOST_EVENTS)
        });
        let mut events = Vec::new();
        for answer in join_all(calls.map(async |call| self.api.json(&call).await)).await {
            let answer = answer.map_err(|error| reason(&error, "read Events"))?;
            events.extend(answer["items"].items().iter().map(Event::of));
        }
        events.sort_by_key(|event| event.time);
        Ok(events)
    }
}
