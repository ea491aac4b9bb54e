//! Logs, rights and the objects that the operator waits for. They only explain, so a read that
//! fails gives its reason and ends nothing.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use futures::{StreamExt, stream};
use serde_json::json;

use super::api::Call;
use super::facts::by_name;
use super::read::AT_ONCE;
use super::{ApiError, Session};
use crate::model::class::Class;
use crate::model::crash_log::cause_in;
use crate::model::entrance::Entrance;
use crate::model::event::Event;
use crate::model::kind::INGRESS_CLASS;
use crate::model::pod::Crash;
use crate::model::right::Right;
use crate::model::snapshot::{Causes, Known};
use crate::model::{Kind, ResourceId};

/// A broker's shutdown has been seen to put 336 lines after the cause, and more partitions make it longer.
const LOG_LINES: &str = "2000";
const LOG_GONE: &str = "unable to retrieve container logs";
const LOG_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, Default)]
pub struct CauseRequest {
    /// By pod.
    pub logs: BTreeMap<ResourceId, Crash>,
    pub rights: BTreeSet<Right>,
    /// A kind in one namespace, or in all of them.
    pub entrances: BTreeSet<(Option<String>, Kind)>,
    pub ingress_classes: bool,
    /// The Events about a kind, in a namespace.
    pub events: BTreeSet<(String, Kind)>,
}

pub(super) fn reason(error: &ApiError, what: &str) -> String {
    if error.is_forbidden() { format!("you may not {what}") } else { error.message().to_string() }
}

impl Session {
    pub(super) async fn causes(&self, request: &CauseRequest) -> Causes {
        let logs = stream::iter(&request.logs)
            .map(async |(pod, crash)| (pod.clone(), self.cause_of(pod, crash).await));
        let events = request.events.iter().map(async |(namespace, kind)| {
            ((namespace.clone(), *kind), self.events_about(namespace, *kind).await)
        });
        let (crashes, rights, entrances, ingress_classes, events) = futures::join!(
            logs.buffered(AT_ONCE).collect(),
            self.review_all(&request.rights),
            self.entrances(&request.entrances),
            self.ingress_classes(request.ingress_classes),
            join_all(events),
        );
        Causes { crashes, rights, entrances, ingress_classes, events: events.into_iter().collect() }
    }

    /// Only the cause is kept of the log.
    async fn cause_of(&self, pod: &ResourceId, crash: &Crash) -> Known<Option<String>> {
        let mut log = self.log_of(pod, crash).await?;
        // The kubelet says this, with no error, when it has already removed the run before the last.
        if log.starts_with(LOG_GONE) && crash.is_previous {
            log = self.log_of(pod, &Crash { is_previous: false, ..crash.clone() }).await?;
        }
        if log.starts_with(LOG_GONE) {
            return Err("the kubelet no longer has them".to_owned());
        }
        Ok(cause_in(&log))
    }

    async fn log_of(&self, pod: &ResourceId, crash: &Crash) -> Known<String> {
        let call = Call::get(format!("{}/log", self.path(pod, None)))
            .with("container", &crash.container)
            .with("previous", crash.is_previous.to_string())
            .with("tailLines", LOG_LINES)
            .with("limitBytes", LOG_BYTES.to_string());
        let failed = |error| reason(&error, "read the logs of pods");
        let mut body = self.api.stream(&call).await.map_err(failed)?;
        let mut log = Vec::new();
        while log.len() < LOG_BYTES && self.api.next_chunk(&mut body, &mut log).await.map_err(failed)? {}
        if log.len() >= LOG_BYTES {
            return Err(format!("its last {LOG_LINES} lines are over {} MiB", LOG_BYTES >> 20));
        }
        Ok(String::from_utf8_lossy(&log).into_owned())
    }

    async fn review_all(&self, rights: &BTreeSet<Right>) -> BTreeMap<Right, Known<bool>> {
        let reviews = stream::iter(rights).map(async |right| (right.clone(), self.review(right).await));
        reviews.buffered(AT_ONCE).collect().await
    }

    async fn review(&self, right: &Right) -> Known<bool> {
        let Right { account, verb, group, resource, namespace, name } = right;
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SubjectAccessReview",
            "spec": {
                "user": format!("system:serviceaccount:{}:{}", account.namespace, account.name),
                "groups": [
                    "system:authenticated",
                    "system:serviceaccounts",
                    format!("system:serviceaccounts:{}", account.namespace),
                ],
                "resourceAttributes":
                    {"verb": verb, "group": group, "resource": resource, "namespace": namespace, "name": name},
            },
        });
        let call =
            Call::post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).with("dryRun", "All");
        let answer = self
            .api
            .json(&call)
            .await
            .map_err(|error| reason(&error, "ask what a service account may do"))?;
        answer["status"]["allowed"].as_bool().ok_or_else(|| "the server did not say".to_owned())
    }

    async fn entrances(
        &self,
        wanted: &BTreeSet<(Option<String>, Kind)>,
    ) -> BTreeMap<Kind, Known<Vec<Entrance>>> {
        let lists = wanted
            .iter()
            .map(async |(scope, kind)| (*kind, self.list_cached(*kind, scope.as_deref(), None).await));
        let mut all = BTreeMap::new();
        for (kind, answer) in join_all(lists).await {
            let so_far: &mut Known<Vec<Entrance>> = all.entry(kind).or_insert(Ok(Vec::new()));
            match (answer, so_far) {
                (Ok(objects), Ok(entrances)) => {
                    entrances.extend(objects.iter().filter_map(|object| Entrance::of(object.parse_cached())));
                }
                (Err(error), so_far) => *so_far = Err(reason(&error, &format!("read {kind} resources"))),
                (Ok(_), Err(_)) => {}
            }
        }
        all
    }

    async fn ingress_classes(&self, is_needed: bool) -> Option<Known<BTreeMap<String, Class>>> {
        if !is_needed {
            return None;
        }
        let classes = self.list_cached(INGRESS_CLASS, None, None).await;
        Some(by_name(classes.map_err(|error| reason(&error, "read IngressClass resources")), Class::of))
    }

    async fn events_about(&self, namespace: &str, kind: Kind) -> Known<Vec<Event>> {
        self.selected_events(namespace, &[format!("involvedObject.kind={kind}")]).await
    }
}
