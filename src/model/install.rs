//! The Cluster Operator as a repository installs it.

use super::origin::Location;
use super::release::Pin;

pub const OPERATOR_CHART: &str = "strimzi-kafka-operator";

#[derive(Debug, Clone)]
pub struct Install {
    pub place: Location,
    /// None where the version is a variable, or is not Strimzi's own.
    pub pin: Option<Pin>,
    /// None for all namespaces, or where the list cannot be read.
    pub watched: Option<Vec<String>>,
    /// None where they cannot be read.
    pub gates: Option<String>,
    /// A new release of the operator comes without its CRDs.
    pub leaves_crds: bool,
    /// A digest of its other settings, which nothing judges.
    pub rest: u64,
}

impl Install {
    pub fn watches(&self, namespace: &str) -> bool {
        self.watched.as_ref().is_none_or(|watched| watched.iter().any(|name| name == namespace))
    }

    /// What a plan compares.
    pub fn settings(&self) -> impl std::hash::Hash + PartialEq + use<'_> {
        (self.pin.as_ref().map(|pin| &pin.spelling), &self.watched, &self.gates, self.rest)
    }
}
