//! The answer to a list request, as resources.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::api::Call;
use super::session::Scope;
use super::{ApiError, Session};
use crate::base::json::Json;
use crate::base::parallel::map_all;
use crate::model::snapshot::Facts;
use crate::model::stored::Stored;
use crate::model::{Kind, Resource};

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
    /// One answer's resources, and the token for the next page if there is one.
    async fn fetch(&self, kind: Kind, call: Call) -> Result<(Vec<Stored>, Option<String>), ApiError> {
        let mut body = self.api.stream(&call).await?;
        let mut text = Vec::new();
        while self.api.next_chunk(&mut body, &mut text).await? {}
        let garbled = |error: serde_json::Error| self.api.garbled(&error);
        let List { items, kind: list_kind, metadata } = serde_json::from_slice(&text).map_err(garbled)?;
        if !list_kind.ends_with("List") {
            return Err(self.api.garbled(&"it is no list"));
        }
        let items = items.unwrap_or_default();
        let mut resources = Vec::new();
        // The items of a built-in list do not say their kind.
        for (item, parsed) in items.iter().zip(map_all(&items, |item| Stored::from_json(kind, item.get()))) {
            match parsed {
                Ok(stored) => resources.push(stored),
                Err(_) => {
                    let name: Named = serde_json::from_str(item.get()).map_err(garbled)?;
                    self.unreadable.borrow_mut().push(Resource::of_kind(kind, json!(name)));
                }
            }
        }
        Ok((resources, Some(metadata["continue"].text().to_owned()).filter(|token| !token.is_empty())))
    }

    /// From the server's watch cache: several times faster, but it may lag. Never for what is written.
    pub async fn list_cached(
        &self,
        kind: Kind,
        scope: Scope<'_>,
        selector: Option<&str>,
    ) -> Result<Vec<Stored>, ApiError> {
        let call =
            Call::get(self.collection(kind, None, scope)).selecting(selector).with("resourceVersion", "0");
        match self.fetch(kind, call).await? {
            (all, None) => Ok(all),
            // A server may page whatever it likes.
            (_, Some(_)) => self.list(kind, scope, selector).await,
        }
    }

    pub async fn list(
        &self,
        kind: Kind,
        scope: Scope<'_>,
        selector: Option<&str>,
    ) -> Result<Vec<Stored>, ApiError> {
        let whole = Call::get(self.collection(kind, None, scope)).selecting(selector);
        let first = whole.clone().with("limit", PAGE);
        let mut resources = Vec::new();
        let mut next = Some(first.clone());
        while let Some(call) = next {
            let (page, token) = match self.fetch(kind, call).await {
                // The token for the next page has expired. An unpaged list needs none.
                Err(error) if error.code() == Some(410) => return Ok(self.fetch(kind, whole).await?.0),
                page => page?,
            };
            resources.extend(page);
            next = token.map(|token| first.clone().with("continue", token));
        }
        Ok(resources)
    }

    /// Notes the resources that the lists so far had to leave out.
    pub fn note_unreadable(&self, facts: &mut Facts) {
        facts.unreadable.extend(self.unreadable.take());
    }
}
