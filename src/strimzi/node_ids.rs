//! Node IDs, and how the operator hands them out to pools.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::Json;
use crate::words;

/// More nodes than this in one group is taken for a typing mistake.
pub const MOST_REPLICAS: u32 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u32);

impl NodeId {
    /// Digits that fit the operator's signed 32-bit integer.
    pub fn parse(digits: &str) -> Option<Self> {
        let id: i32 = digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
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
    fn rank(&self, id: NodeId) -> Option<(usize, u32)> {
        let holds = |(from, to): &(NodeId, NodeId)| (*from.min(to)..=*from.max(to)).contains(&id);
        let position = self.0.iter().position(holds)?;
        Some((position, self.0[position].0.0.abs_diff(id.0)))
    }
}

#[derive(Debug, Clone, Default)]
pub struct PoolRequest {
    pub current: NodeIds,
    pub replicas: u32,
    pub next: IdPreference,
    pub remove: IdPreference,
}

/// The IDs of each pool after the next reconciliation. Pools must come in name order.
pub fn assign(pools: &[PoolRequest]) -> Vec<NodeIds> {
    // IDs are never taken out of this set: one freed in a pass is not reused in that pass.
    let mut used: BTreeSet<NodeId> = pools.iter().flat_map(|pool| pool.current.iter()).collect();
    let assign_one = |pool: &PoolRequest| {
        let replicas = pool.replicas.min(MOST_REPLICAS) as usize;
        let mut leaving_order: Vec<NodeId> = pool.current.iter().rev().collect();
        leaving_order.sort_by_key(|id| pool.remove.rank(*id).unwrap_or((usize::MAX, 0)));
        let staying = leaving_order.into_iter().skip(pool.current.len().saturating_sub(replicas));
        let unused = pool.next.iter().chain((0..).map(NodeId)).filter(|id| used.insert(*id));
        staying.chain(unused).take(replicas).collect()
    };
    pools.iter().map(assign_one).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::strimzi::seeded;

    fn pool(current: &str, replicas: u32, next: &str, remove: &str) -> PoolRequest {
        PoolRequest {
            current: NodeIds::parse(current).unwrap(),
            replicas,
            next: IdPreference::parse(next).unwrap_or_default(),
            remove: IdPreference::parse(remove).unwrap_or_default(),
        }
    }

    #[test]
    fn assigns_as_the_operator_does() {
        for (pools, expected) in [
            (vec![pool("", 3, "", ""), pool("", 2, "", "")], "0-2, 3,4"),
            (vec![pool("0,4", 4, "", ""), pool("1", 1, "", "")], "0,2-4, 1"),
            (vec![pool("0", 3, "[9-7]", "")], "0,8,9"),
            (vec![pool("0", 4, "[0, 10]", "")], "0-2,10"),
            (vec![pool("0", 2, "10", "")], "0,1"),
            (vec![pool("0-4", 3, "", "")], "0-2"),
            (vec![pool("0-4", 2, "", "[7, 1]")], "0,2"),
            (vec![pool("0-4", 3, "", "[2147483647-0]")], "0-2"),
            (vec![pool("0-2", 1, "", ""), pool("3", 2, "[2]", "")], "0, 3,4"),
        ] {
            assert_eq!(words::list(assign(&pools)), expected, "{pools:?}");
        }
    }

    #[test]
    fn one_bad_item_discards_the_annotation() {
        for text in ["", " ", "[]", "[ ]", " [ 1 , 2 - 4 ] ", "[2147483647]"] {
            assert!(IdPreference::parse(text).is_some(), "{text}");
        }
        for text in ["1,2", "[1,]", "[-1]", "[+1]", "[1-2-3]", "[2147483648]", "[a]", "[1 2]"] {
            assert!(IdPreference::parse(text).is_none(), "{text}");
        }
    }

    fn preference() -> impl Strategy<Value = IdPreference> {
        prop::collection::vec((0..20u32, 0..20u32), 0..3).prop_map(|ranges| {
            IdPreference(ranges.into_iter().map(|(a, b)| (NodeId(a), NodeId(b))).collect())
        })
    }

    fn pools() -> impl Strategy<Value = Vec<PoolRequest>> {
        let owners = prop::collection::vec(0..5usize, 16);
        (owners, prop::collection::vec((0..8u32, preference(), preference()), 1..4)).prop_map(
            |(owners, pools)| {
                let request = |(index, (replicas, next, remove))| PoolRequest {
                    current: (0..16).filter(|id| owners[*id as usize] == index).map(NodeId).collect(),
                    replicas,
                    next,
                    remove,
                };
                pools.into_iter().enumerate().map(request).collect()
            },
        )
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn pools_get_their_count_and_never_share_or_swap_an_id(pools in pools()) {
            let assigned = assign(&pools);
            let running: NodeIds = pools.iter().flat_map(|pool| pool.current.iter()).collect();
            let all: NodeIds = assigned.iter().flat_map(NodeIds::iter).collect();
            prop_assert_eq!(all.len(), pools.iter().map(|pool| pool.replicas as usize).sum::<usize>());
            for (pool, ids) in pools.iter().zip(&assigned) {
                prop_assert_eq!(ids.shared_with(&running), ids.shared_with(&pool.current));
                prop_assert_eq!(ids.shared_with(&pool.current).len(), pool.current.len().min(ids.len()));
            }
        }

        #[test]
        fn a_second_pass_changes_nothing(mut pools in pools()) {
            let first = assign(&pools);
            pools.iter_mut().zip(&first).for_each(|(pool, ids)| pool.current = ids.clone());
            prop_assert_eq!(assign(&pools), first);
        }

        #[test]
        fn nodes_leave_in_the_order_of_a_plain_walk(pools in pools()) {
            let mut left = pools[0].current.0.clone();
            for id in pools[0].remove.iter().chain(pools[0].current.iter().rev()) {
                if left.len() > pools[0].replicas as usize {
                    left.remove(&id);
                }
            }
            prop_assert_eq!(assign(&pools)[0].shared_with(&pools[0].current), NodeIds(left));
        }

        #[test]
        fn the_displayed_form_reads_back(ids in prop::collection::btree_set(0..30u32, 0..12)) {
            let ids: NodeIds = ids.into_iter().map(NodeId).collect();
            prop_assert_eq!(NodeIds::parse(&ids.to_string()), Some(ids));
        }
    }
}
