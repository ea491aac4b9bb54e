//! The names of volumes and their per-node overrides, as records store them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::NodeId;

/// The `id` of a volume in a JBOD list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct VolumeId(pub i64);

impl fmt::Display for VolumeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One entry of one volume's list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Override {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume: Option<VolumeId>,
    pub broker: NodeId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
}
