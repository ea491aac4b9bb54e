//! How the operator hands out node IDs to pools.

use std::collections::BTreeSet;

use crate::model::node_ids::{IdPreference, MOST_REPLICAS};
use crate::model::{NodeId, NodeIds};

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
    use crate::base::seeded;
    use crate::base::words;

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
            let ranges = words::list(ranges.into_iter().map(|(from, to)| format!("{from}-{to}")));
            IdPreference::parse(&format!("[{ranges}]")).unwrap()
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
            for (pool, ids) in pools.iter_mut().zip(&first) { pool.current = ids.clone(); }
            prop_assert_eq!(assign(&pools), first);
        }

        #[test]
        fn nodes_leave_in_the_order_of_a_plain_walk(pools in pools()) {
            let mut left = BTreeSet::from_iter(pools[0].current.iter());
            for id in pools[0].remove.iter().chain(pools[0].current.iter().rev()) {
                if left.len() > pools[0].replicas as usize {
                    left.remove(&id);
                }
            }
            prop_assert_eq!(assign(&pools)[0].shared_with(&pools[0].current), NodeIds::from_iter(left));
        }

        #[test]
        fn the_displayed_form_reads_back(ids in prop::collection::btree_set(0..30u32, 0..12)) {
            let ids: NodeIds = ids.into_iter().map(NodeId).collect();
            prop_assert_eq!(NodeIds::parse(&ids.to_string()), Some(ids));
        }
    }
}
