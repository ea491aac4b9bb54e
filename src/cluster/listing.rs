//! The answer to a list request, turned into resources one at a time.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::api::Call;
use super::session::Scope;
use super::{ApiError, Session};
use crate::base::json::Json;
use crate::model::snapshot::Facts;
use crate::model::{Kind, Resource};

/// Kept as text, which is a tenth the size of the parsed values.
pub struct Listing {
    kind: Kind,
    text: Vec<u8>,
}

#[derive(Deserialize)]
struct List<'a> {
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
    kind: String,
    #[serde(default)]
    metadata: Value,
}

/// What can be read of a resource that is nested too deeply for the rest.
#[derive(Serialize, Deserialize)]
struct Named {
    metadata: Names,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Names {
    name: String,
    namespace: String,
    labels: BTreeMap<String, String>,
}

/// Small enough that a page from etcd arrives well within the deadline.
const PAGE: &str = "5000";

impl Session {
    async fn fetch(&self, kind: Kind, call: Call) -> Result<Listing, ApiError> {
        let (mut body, mut text) = (self.api.stream(&call).await?, Vec::new());
        while self.api.next_chunk(&mut body, &mut text).await? {}
        Ok(Listing { kind, text })
    }

    /// From the server's watch cache: several times faster, but it may lag. Never for judging a write.
    pub async fn list_cached(
        &self,
        kind: Kind,
        scope: Scope<'_>,
        selector: Option<&str>,
    ) -> Result<Listing, ApiError> {
        self.fetch(
            kind,
            Call::get(self.collection(kind, None, scope)).selecting(selector).with("resourceVersion", "0"),
        )
        .await
    }

    pub async fn list(
        &self,
        kind: Kind,
        scope: Scope<'_>,
        selector: Option<&str>,
    ) -> Result<Vec<Resource>, ApiError> {
        self.list_pages(kind, scope, selector, |whole| whole).await
    }

    /// Only the names, labels and specs, which is all that a check needs of thousands of topics.
    pub async fn list_specs(
        &self,
        kind: Kind,
        scope: Scope<'_>,
        selector: Option<&str>,
    ) -> Result<Vec<Resource>, ApiError> {
        let slim = |full: Resource| {
            let body = json!({"apiVersion": full.at("apiVersion"), "metadata": {"labels": full.at("metadata.labels")}, "spec": full.at("spec")});
            full.with_body(body)
        };
        self.list_pages(kind, scope, selector, slim).await
    }

    async fn list_pages(
        &self,
        kind: Kind,
        scope: Scope<'_>,
        selector: Option<&str>,
        keep: fn(Resource) -> Resource,
    ) -> Result<Vec<Resource>, ApiError> {
        let whole = Call::get(self.collection(kind, None, scope)).selecting(selector);
        let first = whole.clone().with("limit", PAGE);
        let (mut resources, mut next) = (Vec::new(), Some(first.clone()));
        while let Some(call) = next {
            let page = match self.fetch(kind, call).await {
                // The token for the next page has expired. An unpaged list needs none.
                Err(error) if error.code() == Some(410) => {
                    resources.clear();
                    self.fetch(kind, whole.clone()).await?
                }
                page => page?,
            };
            let token = self.visit(&page, |resource| resources.push(keep(resource)))?;
            next = token.map(|token| first.clone().with("continue", token));
        }
        Ok(resources)
    }

    /// Returns the token for the next page, if there is one.
    pub fn visit(
        &self,
        listing: &Listing,
        mut visit: impl FnMut(Resource),
    ) -> Result<Option<String>, ApiError> {
        let garbled = |error: serde_json::Error| self.api.garbled(&error);
        let List { items, kind, metadata } = serde_json::from_slice(&listing.text).map_err(garbled)?;
        if !kind.ends_with("List") {
            return Err(self.api.garbled(&"it is no list"));
        }
        // The items of a built-in list do not say their kind.
        let resource = |body| Resource::of_kind(listing.kind, body);
        for item in items.unwrap_or_default() {
            match serde_json::from_str(item.get()) {
                Ok(body) => visit(resource(body)),
                Err(_) => {
                    let name: Named = serde_json::from_str(item.get()).map_err(garbled)?;
                    self.unreadable.borrow_mut().push(resource(json!(name)));
                }
            }
        }
        Ok(Some(metadata["continue"].text().to_owned()).filter(|token| !token.is_empty()))
    }

    /// Notes the resources that the lists so far had to leave out.
    pub fn note_unreadable(&self, facts: &mut Facts) {
        facts.unreadable.extend(self.unreadable.take());
    }
}
