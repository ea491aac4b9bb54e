//! The `strimzi.io/*` annotations that the model reads.

pub const PAUSE: &str = "strimzi.io/pause-reconciliation";
pub const NODE_POOLS: &str = "strimzi.io/node-pools";
pub const KRAFT: &str = "strimzi.io/kraft";
pub const NEXT_NODE_IDS: &str = "strimzi.io/next-node-ids";
pub const REMOVE_NODE_IDS: &str = "strimzi.io/remove-node-ids";
pub const SKIP_SCALE_DOWN_CHECK: &str = "strimzi.io/skip-broker-scaledown-check";
pub const STORAGE: &str = "strimzi.io/storage";
pub const DELETE_CLAIM: &str = "strimzi.io/delete-claim";

pub const MANAGED: &str = "strimzi.io/managed";
pub const REBALANCE_TEMPLATE: &str = "strimzi.io/rebalance-template";

pub const AUTO_APPROVAL: &str = "strimzi.io/rebalance-auto-approval";
pub const REBALANCE: &str = "strimzi.io/rebalance";
pub const MANUAL_ROLL: &str = "strimzi.io/manual-rolling-update";
pub const RESTART: &str = "strimzi.io/restart";
pub const FORCE_RENEW: &str = "strimzi.io/force-renew";
pub const FORCE_REPLACE: &str = "strimzi.io/force-replace";
pub const CA_GENERATION: &str = "strimzi.io/ca-cert-generation";
pub const USE_CONNECTORS: &str = "strimzi.io/use-connector-resources";
