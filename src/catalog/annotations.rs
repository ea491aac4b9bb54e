//! The annotations that users set, and the values that the operator understands.

use crate::model::annotations::{
    KRAFT, MANAGED, NEXT_NODE_IDS, NODE_POOLS, PAUSE, REMOVE_NODE_IDS, SKIP_SCALE_DOWN_CHECK,
};
use crate::model::node_ids::IdPreference;

pub enum Grammar {
    AnyCase(&'static [&'static str]),
    Exactly(&'static [&'static str]),
    NodeIds,
    Number,
}

const SWITCH: Grammar = Grammar::AnyCase(&["true", "false"]);

/// The annotations that users set and whose values are checked.
pub const USER_SET: [(&str, Grammar); 14] = [
    (PAUSE, SWITCH),
    (SKIP_SCALE_DOWN_CHECK, SWITCH),
    ("strimzi.io/manual-rolling-update", SWITCH),
    ("strimzi.io/use-connector-resources", SWITCH),
    ("strimzi.io/rebalance-auto-approval", SWITCH),
    ("strimzi.io/rebalance-template", SWITCH),
    (MANAGED, Grammar::Exactly(&["true", "false"])),
    (NODE_POOLS, Grammar::AnyCase(&["enabled", "disabled"])),
    (KRAFT, Grammar::AnyCase(&["enabled", "disabled", "migration", "rollback"])),
    ("strimzi.io/rebalance", Grammar::Exactly(&["approve", "stop", "refresh"])),
    ("strimzi.io/connector-offsets", Grammar::Exactly(&["list", "alter", "reset"])),
    ("strimzi.io/restart-task", Grammar::Number),
    (NEXT_NODE_IDS, Grammar::NodeIds),
    (REMOVE_NODE_IDS, Grammar::NodeIds),
];

impl Grammar {
    pub fn accepts(&self, value: &str) -> bool {
        match self {
            Self::AnyCase(words) => words.iter().any(|word| word.eq_ignore_ascii_case(value)),
            Self::Exactly(words) => words.contains(&value),
            Self::NodeIds => IdPreference::parse(value).is_some(),
            Self::Number => value.parse::<i32>().is_ok(),
        }
    }

    pub fn expected(&self) -> String {
        match self {
            Self::AnyCase(words) | Self::Exactly(words) => format!("one of: {}", words.join(", ")),
            Self::NodeIds => "IDs and ranges in square brackets, such as \"[3, 10-12]\"".to_owned(),
            Self::Number => "a whole number".to_owned(),
        }
    }
}
