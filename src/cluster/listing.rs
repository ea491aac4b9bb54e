//! The answer to a list request, turned into resources one at a time.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::api::Call;
use super::session::Scope;
use super::{ApiError, Session};
use crate::strimzi::{Kind, Resource};

/// Kept as text, which is a tenth the size of the parsed values.
pub struct Listing {
    kind: Kind,
    text: Vec<u8>,
}

#[derive(Deserialize)]
struct List<'a> {
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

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
        let listing =
            self.fetch(kind, Call::get(self.collection(kind, None, scope)).selecting(selector)).await?;
        let mut resources = Vec::new();
        listing.for_each(|resource| resources.push(resource)).map_err(|error| self.api.garbled(&error))?;
        Ok(resources)
    }
}

impl Listing {
    pub fn for_each(&self, mut visit: impl FnMut(Resource)) -> serde_json::Result<()> {
        for item in serde_json::from_slice::<List>(&self.text)?.items.unwrap_or_default() {
            let mut resource = Resource::new(serde_json::from_str(item.get())?);
            // The items of a built-in list do not say their kind.
            resource.id.kind = self.kind;
            visit(resource);
        }
        Ok(())
    }
}
