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
use crate::model::resource::LAST_APPLIED;

/// Must not start with `kubectl`: Flux deletes the fields of every such manager.
const OUR_MANAGER: &str = "strimzi-plugin";
const MOST_STATUS_CONFLICTS: usize = 30;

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

    /// None removes the annotation.
    pub fn annotate(live: &Resource, name: &str, value: Option<&str>) -> Self {
        let is_as_wanted = live.annotation(name) == value;
        Self::patch(
            live,
            if is_as_wanted {
                live.body.clone()
            } else {
                merged(&live.body, &FieldPath::annotation(name).patch(json!(value)))
            },
        )
    }

    pub fn is_server_side(&self) -> bool {
        matches!(self.method, Method::ServerSideApply { .. })
    }

    /// Server-side apply is always sent: only the server knows what it would change.
    pub fn is_needed(&self) -> bool {
        self.is_server_side() || self.live.as_ref().is_none_or(|live| live.body != self.wanted.body)
    }

    fn call(&self, session: &Session, guard: Option<&Resource>, records: &[Record]) -> Call {
        let mut call = self.request(session, guard, records);
        call.has_users_version = !matches!(self.method, Method::Patch);
        call
    }

    fn request(&self, session: &Session, guard: Option<&Resource>, records: &[Record]) -> Call {
        let id = &self.wanted.id;
        let version = Some(self.wanted.version());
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
                if let Some(version) = guard.pointer("/metadata/resourceVersion") {
                    patch["metadata"]["resourceVersion"] = version.clone();
                }
                Call::patch(session.path(id, version), MERGE_PATCH, &patch).with("fieldManager", manager)
            }
        }
    }

    /// What the server would store. Unguarded, since a status write meanwhile changes nothing.
    pub async fn dry_run(&self, session: &Session) -> Result<Resource, ApiError> {
        let answer = session.api.json(&self.call(session, None, &[]).with("dryRun", "All")).await?;
        let mut body = session.recognise(&self.wanted.id, answer)?.body;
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

    /// Sent again only after a conflict with a status write, which is no news to the verdict. After
    /// an unclear answer, `has_arrived` finds out instead.
    pub async fn send(&self, session: &Session, records: &[Record]) -> Result<Resource, ApiError> {
        let Some(live) = &self.live else {
            return session
                .recognise(&self.wanted.id, session.api.json(&self.call(session, None, &[])).await?);
        };
        let mut latest = live.clone();
        for _ in 0..MOST_STATUS_CONFLICTS {
            match self.send_on(session, &mut latest, records).await {
                Err(error) if error.is_stale_read() => {
                    let now = session.get(&live.id).await.map_err(|_| error.clone())?;
                    latest = now.filter(|now| differs_only_in_status(&latest, now)).ok_or(error)?;
                }
                answer => return answer,
            }
        }
        Err(ApiError::stale_read())
    }

    /// The spec is the last write. One that came after it could land in the reconciliation which
    /// the spec starts, and make the operator's own write conflict.
    async fn send_on(
        &self,
        session: &Session,
        latest: &mut Resource,
        records: &[Record],
    ) -> Result<Resource, ApiError> {
        let mut preparation = json!({});
        // In an apply, the record would belong to kubectl's manager, whose next apply deletes it.
        let (ahead, inside) = if self.carries_receipt() { (&[][..], records) } else { (records, &[][..]) };
        if !ahead.is_empty() {
            preparation = receipt(latest, ahead);
        }
        if self.is_server_side()
            && let Some(fields) = kubectl_apply::handed_over(latest)
        {
            preparation["metadata"]["managedFields"] = fields;
        }
        // The server would copy a guard into the last applied manifest, where it breaks kubectl's
        // next client-side apply. So there, the guard is a request of its own just before.
        let can_guard = !(self.is_server_side() && latest.annotation(LAST_APPLIED).is_some());
        if !preparation.is_blank() || !can_guard {
            *latest = patch_as_ourselves(
                session,
                latest,
                "",
                MERGE_PATCH,
                &merged(&precondition(latest), &preparation),
            )
            .await?;
        }
        let guard = can_guard.then_some(&*latest);
        let answer = session.api.json(&self.call(session, guard, inside)).await?;
        session.recognise(&self.wanted.id, answer)
    }

    pub fn carries_receipt(&self) -> bool {
        matches!(self.method, Method::Patch)
    }

    /// Takes back the records that went ahead of a write which the server then turned down.
    pub async fn withdraw(&self, session: &Session, records: &[Record]) -> Result<(), ApiError> {
        if records.is_empty() || self.carries_receipt() {
            return Ok(());
        }
        let Some(now) = session.get(&self.wanted.id).await? else { return Ok(()) };
        if let Some(rest) = annotation::without(&now, records) {
            let mut patch = precondition(&now);
            patch["metadata"]["annotations"][annotation::NAME] = rest;
            patch_as_ourselves(session, &now, "", MERGE_PATCH, &patch).await?;
        }
        Ok(())
    }

    /// The resource, if it shows that this write was stored. `expected` is the dry run's result.
    pub async fn has_arrived(
        &self,
        session: &Session,
        expected: &Resource,
        records: &[Record],
    ) -> Option<Resource> {
        let now = session.get(&self.wanted.id).await.ok()??;
        let has_arrived = match records.first() {
            Some(record) if self.carries_receipt() => {
                annotation::records(&now).iter().any(|receipt| receipt.entry.id == record.entry.id)
            }
            _ => authored(&now.body) == authored(&expected.body),
        };
        has_arrived.then_some(now)
    }
}

/// A pool's node IDs are in its status, but a verdict rests on them.
fn differs_only_in_status(earlier: &Resource, later: &Resource) -> bool {
    let gist = |resource: &Resource| {
        json!([
            resource.uid(),
            resource.at("metadata.annotations"),
            resource.at("status.nodeIds"),
            authored(&resource.body)
        ])
    };
    gist(earlier) == gist(later)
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
    session.recognise(&resource.id, session.api.json(&call.with("fieldManager", OUR_MANAGER)).await?)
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

/// Adds one condition and leaves the others as they are. `reporter` is never a pool, whose status
/// is an input to the operator.
pub async fn append_condition(
    session: &Session,
    reporter: Resource,
    record: &Record,
) -> Result<Resource, ApiError> {
    let condition = condition::of(record);
    follow_up(session, reporter, async |reporter| {
        if reporter.at("status.conditions").is_array() {
            let append = json!([{"op": "add", "path": "/status/conditions/-", "value": condition}]);
            patch_as_ourselves(session, reporter, "/status", JSON_PATCH, &append).await
        } else {
            let first = merged(&precondition(reporter), &json!({"status": {"conditions": [condition]}}));
            patch_as_ourselves(session, reporter, "/status", MERGE_PATCH, &first).await
        }
    })
    .await
}
