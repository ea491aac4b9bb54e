//! Manifests laid over the cluster.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Edit, Proposal};
use crate::base::failure::{Failure, Result};
use crate::base::json::{Json, merged};
use crate::base::path::FieldPath;
use crate::base::words::{count, some_of};
use crate::checks::rules::commands::COUNT_CHANGED;
use crate::checks::rules::pools::POOL_REMOVED;
use crate::checks::{Finding, Findings, Severity, Skipped};
use crate::cluster::write::{Method, Write};
use crate::cluster::{Session, kubectl_apply};
use crate::model::authored::authored;
use crate::model::resource::LAST_APPLIED;
use crate::model::snapshot::{LEFT_ALONE, NEEDS_RECURSIVE, Snapshot};
use crate::model::{Kind, Resource, ResourceId, Resources, gitops};

/// A set of manifests to lay over the cluster. `plan` judges the same thing.
pub struct Apply {
    pub files: Resources,
    /// What the files hold beside Strimzi's kinds.
    pub others: BTreeSet<ResourceId>,
    /// Folders with Strimzi's files, which only `-R` would have read.
    pub unread_folders: Vec<String>,
    pub server_side: bool,
    pub force_conflicts: bool,
    pub omissions: Omissions,
}

/// What to make of a live pool, or a field that a deployment tool set, which the files leave out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Omissions {
    Removed,
    Mentioned,
    Ignored,
}

impl Edit for Apply {
    fn command(&self) -> &'static str {
        if self.server_side { "apply --server-side" } else { "apply" }
    }

    fn namespace(&self) -> Option<&str> {
        self.files.iter().next().map(|resource| resource.id.namespace.as_str())
    }

    async fn read(&self, session: &Session) -> Result<Snapshot> {
        let scopes: BTreeSet<_> =
            self.files.iter().map(|resource| Some(resource.id.namespace.as_str())).collect();
        let kinds: BTreeSet<_> = self.files.iter().map(|resource| resource.id.kind).collect();
        let mut snapshot = session.read(&Vec::from_iter(scopes), &Vec::from_iter(kinds.clone())).await?;
        // A plan takes the files' ConfigMaps and Secrets as written.
        if self.omissions == Omissions::Mentioned {
            snapshot.facts.left_in_files.clone_from(&self.others);
        }
        match snapshot.facts.why_unlisted(&kinds) {
            Some(reason) => Err(Failure::new(format!("cannot compare the files with the cluster: {reason}"))
                .hint("Check the namespace, or ask for that right.")),
            None => Ok(snapshot),
        }
    }

    fn propose(&self, snapshot: &Snapshot) -> Result<Proposal> {
        let mut proposal = Proposal { is_free_text: true, skipped: self.skipped(), ..Proposal::default() };
        for file in self.files.iter() {
            let live = snapshot.resources.get(&file.id);
            if let Some(reason) = snapshot.facts.why_absent(&file.id) {
                return Err(Failure::new(reason).hint("Repair or delete it with kubectl."));
            }
            let write = self.write(file, live);
            let overwritten = live.filter(|live| authored(&live.body) != authored(&write.wanted.body));
            proposal.findings.extend(overwritten.and_then(|live| outdated_dump(file, live)));
            proposal.writes.push(write);
        }
        // A Kafka that comes before its pools fails, or in a migration drops its brokers.
        proposal.writes.sort_by_key(|write| write.wanted.id.kind != Kind::NodePool);

        let whole_clusters = self
            .files
            .of_kind(Kind::Kafka)
            .filter(|kafka| !self.files.members(&kafka.id, Kind::NodePool).is_empty());
        let live_pools =
            whole_clusters.flat_map(|kafka| snapshot.resources.members(&kafka.id, Kind::NodePool));
        for pool in live_pools.filter(|pool| self.files.get(&pool.id).is_none()) {
            match self.omissions {
                Omissions::Removed | Omissions::Mentioned if gitops::is_kept(pool) => {}
                Omissions::Removed => proposal.removals.push(pool.id.clone()),
                Omissions::Mentioned => {
                    let message = "The pool is not in the files. It is left running, but a tool that prunes \
                                   would delete it with no check for partitions.";
                    proposal.findings.push(
                        POOL_REMOVED
                            .about(&pool.id, message)
                            .severity(Severity::Warning)
                            .hint("Add it to the files, or scale it to 0 first."),
                    );
                }
                Omissions::Ignored => {}
            }
        }
        Ok(proposal)
    }
}

impl Apply {
    fn skipped(&self) -> BTreeSet<Skipped> {
        let mut found = Findings::default();
        if !self.others.is_empty() {
            found.skip(count(self.others.len(), "other object"), LEFT_ALONE);
        }
        if !self.unread_folders.is_empty() {
            found.skip(some_of(&self.unread_folders, 3), NEEDS_RECURSIVE);
        }
        found.skipped
    }

    fn write(&self, file: &Resource, live: Option<&Resource>) -> Write {
        let manifest = kubectl_apply::manifest(&file.body);
        let body = live.map_or_else(
            || kubectl_apply::without_nulls(&kubectl_apply::with_last_applied(&manifest)),
            |live| kubectl_apply::client_side(live, &manifest),
        );
        let mut body = match live {
            Some(live) if self.omissions == Omissions::Removed => {
                merged(&body, &kubectl_apply::removals_by_owner(live, &manifest))
            }
            _ => body,
        };
        // Whoever applies what a plan shows may do so server-side, with no limit on that annotation.
        let is_plan = self.omissions != Omissions::Mentioned;
        if is_plan && let Some(live) = live {
            gitops::keep_marks(live, &mut body);
        }
        if is_plan
            && live.is_none_or(|live| live.annotation(LAST_APPLIED).is_none())
            && body.at("metadata.annotations").is_object()
        {
            body = merged(&body, &FieldPath::annotation(LAST_APPLIED).patch(Value::Null));
        }
        let method = if self.server_side {
            Method::ServerSideApply { manifest, force_conflicts: self.force_conflicts }
        } else {
            Method::ClientSideApply
        };
        Write { live: live.cloned(), wanted: file.with_body(body), method }
    }
}

/// As in kubectl, a `resourceVersion` in a file is a lock. Only a change of the spec breaks it here,
/// since the operator's status writes would break it all the time.
fn outdated_dump(file: &Resource, live: &Resource) -> Option<Finding> {
    let path = FieldPath::dotted("metadata.resourceVersion");
    let hint = "Export it again, or remove resourceVersion to overwrite that change.";
    let is_outdated = path.find(&file.body).is_string()
        && path.find(&file.body) != path.find(&live.body)
        && file.generation() != live.generation();
    is_outdated.then(|| {
        COUNT_CHANGED.at(file, path, "The resource has changed since this file was exported.").hint(hint)
    })
}
