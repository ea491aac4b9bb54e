//! What `spec.cruiseControl.autoRebalance` does when brokers come or go.

use super::topology::Cluster;
use crate::base::json::Json;
use crate::model::{Kind, Resources};

pub const ADD_BROKERS: &str = "add-brokers";
pub const REMOVE_BROKERS: &str = "remove-brokers";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AutoRebalance<'a> {
    Off,
    Runs,
    /// The list has other modes only, which fails the reconciliation that needs this one.
    LacksMode,
    /// No rebalance is made.
    LacksTemplate(&'a str),
}

impl<'a> Cluster<'a> {
    /// A template counts as missing only where `all` is known to hold every KafkaRebalance.
    pub fn auto_rebalance(&self, mode: &str, all: Option<&Resources>) -> AutoRebalance<'a> {
        let entries = self.kafka_field("spec.cruiseControl.autoRebalance");
        if entries.is_blank() || !self.behaviour.auto_rebalances {
            return AutoRebalance::Off;
        }
        let Some(entry) = entries.items().iter().find(|entry| entry["mode"] == mode) else {
            return AutoRebalance::LacksMode;
        };
        let is_missing =
            |name: &&str| all.is_some_and(|all| all.get(&self.id.sibling(Kind::Rebalance, name)).is_none());
        entry
            .at("template.name")
            .as_str()
            .filter(is_missing)
            .map_or(AutoRebalance::Runs, AutoRebalance::LacksTemplate)
    }
}
