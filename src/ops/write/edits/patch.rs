//! A merge patch or a JSON patch of one resource.

use serde_json::Value;

use super::{Edit, Proposal, refuse_absurd_counts};
use crate::base::failure::{Failure, Result};
use crate::base::json::{Json, merged};
use crate::cluster::Session;
use crate::cluster::write::Write;
use crate::model::snapshot::Snapshot;
use crate::ops::target::Target;

const LARGEST_RESOURCE: usize = 3 << 20;

pub enum Content {
    Merge(Value),
    Json(json_patch::Patch),
}

pub struct Patch {
    pub target: Target,
    pub content: Content,
}

impl Edit for Patch {
    fn command(&self) -> &'static str {
        "patch"
    }

    async fn read(&self, session: &Session) -> Result<Snapshot> {
        self.target.read(session).await
    }

    fn propose(&self, snapshot: &Snapshot) -> Result<Proposal> {
        let live = self.target.find(snapshot)?;
        let mut body = live.body.clone();
        match &self.content {
            Content::Merge(patch) => body = merged(&body, patch),
            Content::Json(operations) => {
                for operation in operations.chunks(1) {
                    json_patch::patch(&mut body, operation).map_err(|error| {
                        Failure::new(format!(
                            "the patch does not apply to {}: {} at {}",
                            live.id, error.kind, error.path
                        ))
                        .hint("Compare its paths with: kubectl get -o yaml")
                    })?;
                    // Each copy can double the resource.
                    if matches!(operation, [json_patch::PatchOperation::Copy(_)])
                        && body.to_string().len() > LARGEST_RESOURCE
                    {
                        let problem = format!(
                            "the patch makes {} larger than the API server's limit of 3 MiB",
                            live.id
                        );
                        return Err(Failure::new(problem).hint("Check its copy operations."));
                    }
                }
            }
        }
        let fixed = [
            "apiVersion",
            "kind",
            "metadata.name",
            "metadata.namespace",
            "metadata.uid",
            "metadata.resourceVersion",
            "status",
        ];
        if let Some(field) = fixed.iter().find(|field| body.at(field) != live.at(field)) {
            return Err(Failure::new(format!(
                "the patch has another {field} than {}, and cannot change it",
                live.id
            ))
            .hint("Leave it out of the patch."));
        }
        let write = Write::patch(live, body);
        refuse_absurd_counts(&write.wanted)?;
        Ok(Proposal { writes: vec![write], is_free_text: true, ..Proposal::default() })
    }
}
