//! The one result that every format of the judging commands is rendered from.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use super::files::coverage::Coverage;
use super::files::fix::Fix;
use super::live::fleet::Unreachable;
use crate::base::failure::{Failure, Result};
use crate::base::words::{list, some_of};
use crate::checks::finding::Identity;
use crate::checks::upgrade::route::RouteStep;
use crate::checks::{Delivery, Judgement, Verdict};
use crate::cluster::Session;
use crate::cluster::session::Scope;
use crate::files::repository::environment::{NotRead, failure_among};
use crate::model::ResourceId;
use crate::model::gitops::Manager;
use crate::observe::waiter::Ending;
use crate::operator::detect::Detected;
use crate::operator::effects::Effects;

#[derive(Debug, Serialize)]
pub struct Managed {
    pub resource: ResourceId,
    pub managers: Vec<Manager>,
    /// The change as a merge patch, with likely credentials masked.
    pub change: Value,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    #[serde(flatten)]
    pub effects: Effects,
    #[serde(flatten)]
    pub judgement: Judgement,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub managed_by: Vec<Managed>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written: Vec<ResourceId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_written: Vec<ResourceId>,
    /// Sent, with no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unconfirmed: Option<ResourceId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outcomes: Vec<Ending>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub route: Vec<RouteStep>,
    /// For files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    /// What was not read and may have changed, which makes a plan incomplete.
    #[serde(skip)]
    pub unread_changes: Vec<NotRead>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<Fix>,
    /// Cruise Control's `optimizationResult`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<Value>,
    /// The contexts that could not be read at all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreachable: Vec<Unreachable>,
    /// The context and the namespace that were read, if a cluster was.
    #[serde(flatten)]
    pub place: Option<Whereabouts>,
    /// The findings of the plan, if that was shown before the first write.
    #[serde(skip)]
    pub shown: Option<BTreeSet<Identity>>,
    #[serde(skip)]
    pub checked: usize,
    #[serde(skip)]
    pub is_fleet: bool,
    /// A part of the input could not be read, so the lack of findings proves nothing.
    #[serde(rename = "incomplete", skip_serializing_if = "std::ops::Not::not")]
    pub is_incomplete: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Whereabouts {
    pub context: String,
    /// None for all of them.
    pub namespace: Option<String>,
}

impl Whereabouts {
    /// For files, which can name any namespaces.
    pub fn among(session: &Session, namespaces: BTreeSet<&str>) -> Self {
        Self::of(
            session,
            Some(&if namespaces.is_empty() { session.namespace().to_owned() } else { list(namespaces) }),
        )
    }

    pub fn of(session: &Session, scope: Scope) -> Self {
        Self { context: session.api.connection.context.clone(), namespace: scope.map(str::to_owned) }
    }
}

impl Report {
    /// A mistyped namespace or label must not pass a gate.
    pub fn require_something_checked(&self) -> Result<()> {
        if self.checked > 0 {
            return Ok(());
        }
        Err(Failure::new("nothing was checked, so --fail-on cannot pass")
            .hint("Check the namespace, the labels and the context."))
    }

    /// Adds another step of the same command, or another context.
    pub fn absorb(&mut self, other: Self) {
        self.effects.append(other.effects);
        self.judgement.absorb(other.judgement);
        self.managed_by.extend(other.managed_by);
        self.written.retain(|earlier| !other.written.contains(earlier));
        self.written.extend(other.written);
        self.route.extend(other.route);
        self.place = other.place.or(self.place.take());
        self.checked += other.checked;
    }

    pub fn unread_paths(&self) -> String {
        some_of(BTreeSet::from_iter(self.unread_changes.iter().map(|entry| &entry.path)), 3)
    }

    /// A plan that could not read a part of the change has not done its job.
    pub fn require_complete(&self) -> Result<()> {
        if !self.is_incomplete {
            return Ok(());
        }
        let problem = format!("the plan is incomplete, since it could not read {}", self.unread_paths());
        let hint = "Each not-checked warning says why. To leave a part out on purpose, use --exclude.";
        Err(failure_among(&self.unread_changes).unwrap_or(Failure::new(problem).hint(hint)))
    }

    /// For findings with no edit behind them.
    pub fn of_state(judgement: Judgement, releases: BTreeSet<Detected>) -> Self {
        Self { judgement, effects: Effects { releases, ..Effects::default() }, ..Self::default() }
    }

    pub fn of_edit(judgement: Judgement, effects: Effects, delivery: Delivery) -> Self {
        let verdict =
            Some(judgement.verdict(!effects.resources.is_empty() || !effects.operator.is_empty(), delivery));
        Self { verdict, judgement, effects, ..Self::default() }
    }
}
