//! A connection to a server that serves Strimzi, and the paths of its resources.

use std::cell::RefCell;
use std::collections::HashMap;

use futures::future::join_all;
use serde_json::{Value, json};

use super::api::{Api, Call};
use super::{ApiError, Connection, ConnectionOptions};
use crate::base::failure::{Cause, Failure, Result};
use crate::base::json::Json;
use crate::base::notice::{Notice, Notify};
use crate::model::kind::{
    CLAIM, CONFIG_MAP, CORE_GROUP, DEPLOYMENT, EVENT, INGRESS, INGRESS_CLASS, KAFKA_GROUP, NAMESPACE, POD,
    ROUTE, SECRET, SERVICE, STATEFUL_SET, STORAGE_CLASS, TLS_ROUTE,
};
use crate::model::snapshot::Served;
use crate::model::{Kind, Resource, ResourceId};

pub const AUTOSCALER: Kind = Kind::Unfamiliar("HorizontalPodAutoscaler");

const BUILT_IN: [(Kind, &str, &str); 15] = [
    (SERVICE, "/api/v1", "services"),
    (INGRESS, "/apis/networking.k8s.io/v1", "ingresses"),
    (INGRESS_CLASS, "/apis/networking.k8s.io/v1", "ingressclasses"),
    (ROUTE, "/apis/route.openshift.io/v1", "routes"),
    (TLS_ROUTE, "/apis/gateway.networking.k8s.io/v1", "tlsroutes"),
    (DEPLOYMENT, "/apis/apps/v1", "deployments"),
    (EVENT, "/api/v1", "events"),
    (SECRET, "/api/v1", "secrets"),
    (CONFIG_MAP, "/api/v1", "configmaps"),
    (POD, "/api/v1", "pods"),
    (CLAIM, "/api/v1", "persistentvolumeclaims"),
    (NAMESPACE, "/api/v1", "namespaces"),
    (STORAGE_CLASS, "/apis/storage.k8s.io/v1", "storageclasses"),
    (STATEFUL_SET, "/apis/apps/v1", "statefulsets"),
    (AUTOSCALER, "/apis/autoscaling/v1", "horizontalpodautoscalers"),
];

/// One namespace, or all of them.
pub type Scope<'a> = Option<&'a str>;

pub struct Session {
    pub api: Api,
    pub served: Served,
    plurals: HashMap<Kind, String>,
    /// What the lists since the last snapshot held that could not be parsed.
    pub(super) unreadable: RefCell<Vec<Resource>>,
}

fn segment(name: &str) -> String {
    form_urlencoded::byte_serialize(name.as_bytes()).collect()
}

impl Session {
    pub async fn connect(options: &ConnectionOptions, notify: Notify) -> Result<Self> {
        Self::open(Connection::require(options).await?, options, notify).await
    }

    /// Asks for every possible version at once: one round trip, on any Kubernetes release. It also
    /// opens the connections that the reads which follow will share.
    pub async fn open(connection: Connection, options: &ConnectionOptions, notify: Notify) -> Result<Self> {
        let api = Api::new(connection, options, notify).await?;
        let core_versions = Served::PREFERENCE[..2].iter().map(|version| (CORE_GROUP, *version));
        let candidates: Vec<_> = Served::PREFERENCE
            .into_iter()
            .map(|version| (KAFKA_GROUP, version))
            .chain(core_versions)
            .collect();
        let calls: Vec<_> =
            candidates.iter().map(|(group, version)| Call::get(format!("/apis/{group}/{version}"))).collect();
        let answers = join_all(calls.iter().map(|call| api.json(call))).await;

        let mut served = Served::default();
        let mut plurals = HashMap::new();
        for ((group, version), answer) in candidates.into_iter().zip(answers) {
            let answer = match answer {
                Err(error) if error.is_not_found() => continue,
                answer => answer?,
            };
            if answer["kind"] != "APIResourceList" {
                return Err(api.garbled(&"it is no list of API resources").into());
            }
            for resource in
                answer["resources"].items().iter().filter(|resource| !resource["name"].text().contains('/'))
            {
                let kind = Kind::named(resource["kind"].text());
                if kind.group() == group {
                    served.add(kind, version);
                    plurals.insert(kind, resource["name"].text().to_owned());
                }
            }
        }
        if served.kinds().next().is_none() {
            let problem =
                format!("{} has no Strimzi CRDs: it does not serve {KAFKA_GROUP}", api.connection.server);
            return Err(Failure::new(problem)
                .hint("Check the context, or install Strimzi.")
                .caused_by(Cause::NoStrimzi));
        }
        Ok(Self { api, served, plurals, unreadable: RefCell::default() })
    }

    pub fn namespace(&self) -> &str {
        self.api.connection.namespace()
    }

    pub fn remark(&self, text: impl Into<String>) {
        (self.api.notify)(Notice::Remark(text.into()));
    }

    /// A proxy's sign-in page can come with status 200 too.
    pub fn recognise(&self, id: &ResourceId, answer: Value) -> Result<Resource, ApiError> {
        let resource = Resource::new(answer);
        if resource.id == *id { Ok(resource) } else { Err(self.api.garbled(&format!("it is not {id}"))) }
    }

    pub fn server(&self) -> &str {
        &self.api.connection.server
    }

    /// Without a version, the preferred one.
    pub fn collection(&self, kind: Kind, version: Option<&str>, scope: Scope) -> String {
        let (prefix, plural) = match BUILT_IN.iter().find(|(built_in, ..)| *built_in == kind) {
            Some((_, prefix, plural)) => ((*prefix).to_owned(), (*plural).to_owned()),
            None => {
                let version =
                    version.or(self.served.versions(kind).first().map(String::as_str)).unwrap_or_default();
                (
                    format!("/apis/{}/{}", kind.group(), segment(version)),
                    self.plurals.get(&kind).cloned().unwrap_or_else(|| kind.plural()),
                )
            }
        };
        scope.map_or_else(
            || format!("{prefix}/{plural}"),
            |namespace| format!("{prefix}/namespaces/{}/{plural}", segment(namespace)),
        )
    }

    /// Whether the server has a path for this resource.
    pub fn serves(&self, resource: &Resource) -> bool {
        [POD, SECRET].contains(&resource.id.kind)
            || self.served.versions(resource.id.kind).iter().any(|served| served == resource.version())
    }

    pub fn path(&self, id: &ResourceId, version: Option<&str>) -> String {
        format!("{}/{}", self.collection(id.kind, version, Some(&id.namespace)), segment(&id.name))
    }

    pub async fn get(&self, id: &ResourceId) -> Result<Option<Resource>, ApiError> {
        match self.api.json(&Call::get(self.path(id, None))).await {
            Err(error) if error.is_not_found() => Ok(None),
            answer => self.recognise(id, answer?).map(Some),
        }
    }

    pub async fn get_metadata(&self, id: &ResourceId) -> Result<Option<Resource>, ApiError> {
        match self.api.json(&Call::get(self.path(id, None)).metadata_only()).await {
            Err(error) if error.is_not_found() => Ok(None),
            answer => Ok(Some(Resource::of_kind(id.kind, answer?))),
        }
    }

    /// The name that the server knows us by, else the kubeconfig's name for the user.
    pub async fn user_name(&self) -> String {
        let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
        let call =
            Call::post("/apis/authentication.k8s.io/v1/selfsubjectreviews", &review).with("dryRun", "All");
        let answer = self.api.json(&call).await.unwrap_or_default();
        answer.at("status.userInfo.username").as_str().unwrap_or(&self.api.connection.user_name).to_owned()
    }
}
