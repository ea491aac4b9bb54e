//! The one result that every format of the judging commands is rendered from.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use crate::checks::{Delivery, Judgement, Verdict};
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
}

impl Report {
    /// For findings with no edit behind them.
    pub fn of_state(judgement: Judgement, releases: BTreeSet<Detected>) -> Self {
        Self { judgement, effects: Effects { releases, ..Effects::default() }, ..Self::default() }
    }

    pub fn of_edit(judgement: Judgement, effects: Effects, delivery: Delivery) -> Self {
        let verdict = Some(judgement.verdict(!effects.resources.is_empty(), delivery));
        Self { verdict, judgement, effects, ..Self::default() }
    }
}
