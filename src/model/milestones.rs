//! The releases in which the shape of Strimzi's API changed.

use super::Release;

pub const POOLS_ADDED: Release = Release(0, 36);
pub const ZOOKEEPER_REMOVED: Release = Release(0, 46);
pub const POOL_ANNOTATIONS_IGNORED: Release = Release(0, 48);
pub const V1_ADDED: Release = Release(0, 49);
pub const V1BETA2_ADDED: Release = Release(0, 22);
pub const V1BETA1_REMOVED: Release = Release(0, 23);
pub const V1BETA2_REMOVED: Release = Release(1, 0);
