//! How a wait ended.

use serde::{Deserialize, Serialize};

use crate::base::json::Json;

/// These names are stored in the history.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Done,
    StorageRejected,
    HeldBack,
    ResizeSkipped,
    NotReady,
    Paused,
    /// Someone took the edit back, changed the same field again, or deleted the resource.
    Superseded,
    TimedOut,
    RebalanceFailed,
    /// Nothing looks wrong, but nothing shows that the operator has acted.
    Unproven,
    /// A proposal was not approved, so nothing has moved.
    NotApproved,
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(serde_json::json!(self).text())
    }
}
