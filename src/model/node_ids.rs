//! Node IDs, and the annotations that ask for particular ones.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::json::Json;
use crate::base::words;

/// More nodes than this in one group is taken for a typing mistake.
pub const MOST_REPLICAS: u32 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u32);

impl NodeId {
    /// Digits that fit the operator's signed 32-bit integer.
    pub fn parse(digits: &str) -> Option<Self> {
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let id: i32 = digits.parse().ok()?;
        Some(Self(id.unsigned_abs()))
    }

    pub fn from_json(value: &Value) -> Option<Self> {
        value.as_u64().and_then(|id| u32::try_from(id).ok()).map(Self)
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Shown with ranges: `0-2,5`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeIds(BTreeSet<NodeId>);

impl NodeIds {
    pub fn first(count: u32) -> Self {
        (0..count.min(MOST_REPLICAS)).map(NodeId).collect()
    }

    pub fn from_json(list: &Value) -> Option<Self> {
        list.is_array().then(|| list.items().iter().filter_map(NodeId::from_json).collect())
    }

    /// Reads the displayed form, with or without square brackets.
    pub fn parse(text: &str) -> Option<Self> {
        let inner = text.trim().trim_start_matches('[').trim_end_matches(']');
        let ids: Self =
            IdPreference::parse(&format!("[{inner}]"))?.iter().take(MOST_REPLICAS as usize + 1).collect();
        (ids.len() <= MOST_REPLICAS as usize).then_some(ids)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = NodeId> + '_ {
        self.0.iter().copied()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, id: NodeId) -> bool {
        self.0.contains(&id)
    }

    pub fn without(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0)
    }

    pub fn shared_with(&self, other: &Self) -> Self {
        Self(&self.0 & &other.0)
    }

    /// `node 3`, `nodes 3,4`.
    pub fn named(&self, noun: &str) -> String {
        format!("{} {self}", words::plural(self.len(), noun))
    }
}

impl FromIterator<NodeId> for NodeIds {
    fn from_iter<I: IntoIterator<Item = NodeId>>(ids: I) -> Self {
        Self(ids.into_iter().collect())
    }
}

impl fmt::Display for NodeIds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ids: Vec<u32> = self.iter().map(|id| id.0).collect();
        let runs = ids.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, _, .., last] => format!("{first}-{last}"),
            _ => run.iter().map(u32::to_string).collect::<Vec<_>>().join(","),
        });
        f.write_str(&runs.collect::<Vec<_>>().join(","))
    }
}

/// The value of `strimzi.io/next-node-ids` or `strimzi.io/remove-node-ids`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct IdPreference(Vec<(NodeId, NodeId)>);

impl IdPreference {
    /// One bad item discards the whole annotation, as it does in the operator.
    pub fn parse(text: &str) -> Option<Self> {
        if text.trim().is_empty() {
            return Some(Self::default());
        }
        let inner = text.trim_ascii().strip_prefix('[')?.strip_suffix(']')?;
        if inner.trim_ascii().is_empty() {
            return Some(Self::default());
        }
        let ranges = inner.split(',').map(|item| {
            let (from, to) = item.split_once('-').unwrap_or((item, item));
            Some((NodeId::parse(from.trim_ascii())?, NodeId::parse(to.trim_ascii())?))
        });
        ranges.collect::<Option<_>>().map(Self)
    }

    /// Left to right; a range may descend. Lazy, since one range can hold billions of IDs.
    pub fn iter(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.0.iter().flat_map(|&(NodeId(from), NodeId(to))| {
            (0..=from.abs_diff(to))
                .map(move |step| NodeId(if from <= to { from + step } else { from - step }))
        })
    }

    /// Where `id` first comes up, found without walking the ranges.
    pub fn rank(&self, id: NodeId) -> Option<(usize, u32)> {
        let holds = |(from, to): &(NodeId, NodeId)| (*from.min(to)..=*from.max(to)).contains(&id);
        let position = self.0.iter().position(holds)?;
        Some((position, self.0[position].0.0.abs_diff(id.0)))
    }
}
