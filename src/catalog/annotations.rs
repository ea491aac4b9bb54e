//! The annotations that users set, and the values that the operator understands.

use crate::model::Kind::*;
use crate::model::Kind::{self};
use crate::model::annotations::{
    AUTO_APPROVAL, DELETE_CLAIM, KRAFT, MANAGED, MANUAL_ROLL, NEXT_NODE_IDS, NODE_POOLS, PAUSE, REBALANCE,
    REBALANCE_TEMPLATE, REMOVE_NODE_IDS, RESTART, SKIP_SCALE_DOWN_CHECK,
};
use crate::model::kind::{CLAIM, POD, SECRET};
use crate::model::node_ids::IdPreference;

pub enum Grammar {
    AnyCase(&'static [&'static str]),
    Exactly(&'static [&'static str]),
    NodeIds,
    Number,
    Any,
}

const SWITCH: Grammar = Grammar::AnyCase(&["true", "false"]);

/// The annotations that users set, with the kinds on which the operator reads them.
#[rustfmt::skip]
pub const USER_SET: [(&str, Grammar, &[Kind]); 23] = [
    (PAUSE, SWITCH, &[Kafka, Connect, ConnectS2I, Connector, MirrorMaker, MirrorMaker2, Bridge, Rebalance, Topic, User]),
    (SKIP_SCALE_DOWN_CHECK, SWITCH, &[Kafka]),
    (MANUAL_ROLL, SWITCH, &[PodSet]),
    ("strimzi.io/use-connector-resources", SWITCH, &[Connect, ConnectS2I]),
    (AUTO_APPROVAL, SWITCH, &[Rebalance]),
    (REBALANCE_TEMPLATE, SWITCH, &[Rebalance]),
    (MANAGED, Grammar::Exactly(&["true", "false"]), &[Topic]),
    (NODE_POOLS, Grammar::AnyCase(&["enabled", "disabled"]), &[Kafka]),
    (KRAFT, Grammar::AnyCase(&["enabled", "disabled", "migration", "rollback"]), &[Kafka]),
    (REBALANCE, Grammar::Exactly(&["approve", "stop", "refresh"]), &[Rebalance]),
    ("strimzi.io/connector-offsets", Grammar::Exactly(&["list", "alter", "reset"]), &[Connector, MirrorMaker2]),
    ("strimzi.io/mirrormaker-connector", Grammar::Any, &[MirrorMaker2]),
    (RESTART, Grammar::Any, &[Connector]),
    ("strimzi.io/restart-task", Grammar::Number, &[Connector]),
    ("strimzi.io/restart-connector", Grammar::Any, &[MirrorMaker2]),
    ("strimzi.io/restart-connector-task", Grammar::Any, &[MirrorMaker2]),
    (NEXT_NODE_IDS, Grammar::NodeIds, &[NodePool]),
    (REMOVE_NODE_IDS, Grammar::NodeIds, &[NodePool]),
    ("strimzi.io/force-rebuild", SWITCH, &[PodSet]),
    ("strimzi.io/force-renew", SWITCH, &[SECRET]),
    ("strimzi.io/force-replace", SWITCH, &[SECRET]),
    ("strimzi.io/delete-pod-and-pvc", SWITCH, &[POD]),
    (DELETE_CLAIM, SWITCH, &[CLAIM]),
];

impl Grammar {
    pub fn accepts(&self, value: &str) -> bool {
        match self {
            Self::AnyCase(words) => words.iter().any(|word| word.eq_ignore_ascii_case(value)),
            Self::Exactly(words) => words.contains(&value),
            Self::NodeIds => IdPreference::parse(value).is_some(),
            Self::Number => value.parse::<i32>().is_ok(),
            Self::Any => true,
        }
    }

    pub fn expected(&self) -> String {
        match self {
            Self::AnyCase(words) | Self::Exactly(words) => format!("one of: {}", words.join(", ")),
            Self::NodeIds => "IDs and ranges in square brackets, such as \"[3, 10-12]\"".to_owned(),
            Self::Number => "a whole number".to_owned(),
            Self::Any => "any text".to_owned(),
        }
    }
}
