//! One write: tried as a dry run, then sent once, guarded by `resourceVersion`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::api::{APPLY_PATCH, Call, JSON_PATCH, MERGE_PATCH};
use super::{ApiError, Session, kubectl_apply};
use crate::base::json::{Json, merge_patch, merged};
use crate::base::path::FieldPath;
use crate::model::Resource;
use crate::model::authored::authored;
use crate::model::record::{Record, annotation, condition};

const OUR_MANAGER: &str = "kubectl-strimzi";

#[derive(Debug, Clone)]
pub enum Method {
    Patch,
    ClientSideApply,
    ServerSideApply { manifest: Value, force_conflicts: bool },
}

#[derive(Debug, Clone)]
pub struct Write {
    /// The resource as it was read. None when it is to be created.
    pub live: Option<Resource>,
    /// The result as worked out here, before the server has had its say.
    pub wanted: Resource,
    pub method: Method,
}

impl Write {
    pub fn patch(live: &Resource, body: Value) -> Self {
        Self { live: Some(live.clone()), wanted: live.with_body(body), method: Method::Patch }
    }

    pub fn is_server_side(&self) -> bool {
        matches!(self.method, Method::ServerSideApply { .. })
    }

    /// Server-side apply is always sent: only the server knows what it would change.
    pub fn is_needed(&self) -> bool {
        self.is_server_side() || self.live.as_ref().is_none_or(|live| live.body != self.wanted.body)
    }

    fn call(&self, session: &Session, guard: Option<&Resource>, records: &[Record]) -> Call {
        let (id, version) = (&self.wanted.id, Some(self.wanted.version()));
        let guard = guard.map_or(json!({}), precondition);
        let manager = if matches!(self.method, Method::Patch) {
            OUR_MANAGER
        } else {
            kubectl_apply::CLIENT_SIDE_MANAGER
        };
        match (&self.method, &self.live) {
            (Method::ServerSideApply { manifest, force_conflicts }, _) => {
                let mut body = manifest.clone();
                if let Some(metadata) = body.get_mut("metadata").and_then(Value::as_object_mut) {
                    metadata
                        .extend(guard["metadata"].entries().map(|(key, value)| (key.clone(), value.clone())));
                }
                let call = Call::patch(session.path(id, version), APPLY_PATCH, &body);
                call.with("fieldManager", kubectl_apply::SERVER_SIDE_MANAGER)
                    .with("force", force_conflicts.to_string())
            }
            (_, None) => {
                Call::post(session.collection(id.kind, version, Some(&id.namespace)), &self.wanted.body)
                    .with("fieldManager", manager)
            }
            (_, Some(live)) => {
                let body = merged(&self.wanted.body, &receipt(live, records));
                let mut patch = merge_patch(&live.body, &body);
                patch["metadata"]["resourceVersion"] = guard.at("metadata.resourceVersion").clone();
                Call::patch(session.path(id, version), MERGE_PATCH, &patch).with("fieldManager", manager)
            }
        }
    }

    /// What the server would store.
    pub async fn dry_run(&self, session: &Session) -> Result<Resource, ApiError> {
        let mut body =
            session.api.json(&self.call(session, self.live.as_ref(), &[]).with("dryRun", "All")).await?;
        let mut submitted = self.wanted.body.clone();
        if let Method::ServerSideApply { manifest, .. } = &self.method {
            // The hand-over of fields that precedes the real write cannot be part of a dry run.
            if let Some(live) = self.live.as_ref().filter(|live| kubectl_apply::handed_over(live).is_some()) {
                body = merged(&body, &kubectl_apply::removals(live, manifest));
            }
            submitted = merged(&body, manifest);
        }
        Ok(Resource { submitted: Some(Arc::new(submitted)), ..self.wanted.with_body(body) })
    }

    /// Never repeated here: after an unclear answer, `has_arrived` finds out instead.
    pub async fn send(&self, session: &Session, records: &[Record]) -> Result<Resource, ApiError> {
        let mut guard = self.live.clone();
        if let Some((live, fields)) = self
            .live
            .as_ref()
            .filter(|_| self.is_server_side())
            .and_then(|live| Some((live, kubectl_apply::handed_over(live)?)))
        {
            let patch = merged(&precondition(live), &json!({"metadata": {"managedFields": fields}}));
            guard = Some(patch_as_ourselves(session, live, "", MERGE_PATCH, &patch).await?);
        }
        Ok(Resource::new(session.api.json(&self.call(session, guard.as_ref(), records)).await?))
    }

    /// The resource, if it shows that this write was stored. `expected` is the dry run's result.
    pub async fn has_arrived(
        &self,
        session: &Session,
        expected: &Resource,
        records: &[Record],
    ) -> Option<Resource> {
        let now = session.get(&self.wanted.id).await.ok()??;
        let has_arrived = match records.first().filter(|_| !self.is_server_side()) {
            Some(record) => {
                annotation::records(&now).iter().any(|receipt| receipt.entry.id == record.entry.id)
            }
            None => authored(&now.body) == authored(&expected.body),
        };
        has_arrived.then_some(now)
    }
}

fn receipt(resource: &Resource, records: &[Record]) -> Value {
    match records {
        [] => json!({}),
        _ => FieldPath::annotation(annotation::NAME).patch(annotation::appended(resource, records).into()),
    }
}

fn precondition(resource: &Resource) -> Value {
    json!({"metadata": {"resourceVersion": resource.at("metadata.resourceVersion")}})
}

async fn patch_as_ourselves(
    session: &Session,
    resource: &Resource,
    subresource: &str,
    content_type: &'static str,
    patch: &Value,
) -> Result<Resource, ApiError> {
    let call = Call::patch(session.path(&resource.id, None) + subresource, content_type, patch);
    Ok(Resource::new(session.api.json(&call.with("fieldManager", OUR_MANAGER)).await?))
}

/// Makes a guarded follow-up patch, reading again when someone else got in between.
async fn follow_up(
    session: &Session,
    mut resource: Resource,
    send: impl AsyncFn(&Resource) -> Result<Resource, ApiError>,
) -> Result<Resource, ApiError> {
    for _ in 0..8 {
        match send(&resource).await {
            Err(error) if error.is_stale_read() => {
                resource = session.get(&resource.id).await?.ok_or(error)?
            }
            answer => return answer,
        }
    }
    send(&resource).await
}

/// Makes the receipt of an apply last. A field that belongs only to one of kubectl's managers is
/// deleted by the next server-side apply that leaves it out, so we take a share in it. A
/// server-side apply could not carry the receipt at all, for the same reason, and gets it here.
pub async fn secure_receipt(
    session: &Session,
    written: Resource,
    records: &[Record],
) -> Result<Resource, ApiError> {
    follow_up(session, written, async |resource| {
        let identity = json!({"apiVersion": resource.body["apiVersion"], "kind": resource.id.kind, "metadata": {"name": resource.id.name}});
        let body = merged(&merged(&identity, &precondition(resource)), &receipt(resource, records));
        let call = Call::patch(session.path(&resource.id, Some(resource.version())), APPLY_PATCH, &body);
        Ok(Resource::new(session.api.json(&call.with("fieldManager", OUR_MANAGER).with("force", "true")).await?))
    })
    .await
}

/// The server copies a server-side apply into the last-applied annotation, our guard included.
/// kubectl's next client-side apply would try to delete that `resourceVersion`, and fail.
pub async fn unguard_last_applied(session: &Session, written: Resource) -> Result<Resource, ApiError> {
    follow_up(session, written, async |resource| {
        let Some(patch) = kubectl_apply::unguarded(resource) else { return Ok(resource.clone()) };
        let call = Call::patch(
            session.path(&resource.id, Some(resource.version())),
            MERGE_PATCH,
            &merged(&precondition(resource), &patch),
        );
        Ok(Resource::new(
            session.api.json(&call.with("fieldManager", kubectl_apply::CLIENT_SIDE_MANAGER)).await?,
        ))
    })
    .await
}

/// Adds one condition and leaves the others as they are. `holder` is never a pool, whose status
/// is an input to the operator.
pub async fn append_condition(
    session: &Session,
    holder: Resource,
    record: &Record,
) -> Result<Resource, ApiError> {
    let condition = condition::of(record);
    follow_up(session, holder, async |holder| {
        if holder.at("status.conditions").is_array() {
            let append = json!([{"op": "add", "path": "/status/conditions/-", "value": condition}]);
            patch_as_ourselves(session, holder, "/status", JSON_PATCH, &append).await
        } else {
            let first = merged(&precondition(holder), &json!({"status": {"conditions": [condition]}}));
            patch_as_ourselves(session, holder, "/status", MERGE_PATCH, &first).await
        }
    })
    .await
}
