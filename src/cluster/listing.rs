//! The answer to a list request, turned into resources one at a time.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::api::Call;
use super::session::Scope;
use super::{ApiError, Session};
use crate::base::json::Json;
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
    #[serde(default)]
    metadata: Value,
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
        let mut resources = Vec::new();
        let first = Call::get(self.collection(kind, None, scope)).selecting(selector).with("limit", PAGE);
        let mut next = Some(first.clone());
        while let Some(call) = next {
            let token = self
                .fetch(kind, call)
                .await?
                .for_each(|resource| resources.push(keep(resource)))
                .map_err(|error| self.api.garbled(&error))?;
            next = token.map(|token| first.clone().with("continue", token));
        }
        Ok(resources)
    }
}

impl Listing {
    /// Returns the token for the next page, if there is one.
    pub fn for_each(&self, mut visit: impl FnMut(Resource)) -> serde_json::Result<Option<String>> {
        let List { items, metadata } = serde_json::from_slice(&self.text)?;
        for item in items.unwrap_or_default() {
            let mut resource = Resource::new(serde_json::from_str(item.get())?);
            // The items of a built-in list do not say their kind.
            resource.id.kind = self.kind;
            visit(resource);
        }
        Ok(Some(metadata["continue"].text().to_owned()).filter(|token| !token.is_empty()))
    }
}
