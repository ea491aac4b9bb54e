//! What the user has said about how to judge.

use crate::checks::allow::Allowances;
use crate::checks::{Findings, Judgement};
use crate::model::kind::FILE;
use crate::model::release::NamedRelease;

#[derive(Clone, Default)]
pub struct CheckOptions {
    pub allowed: Allowances,
    pub release: Option<NamedRelease>,
    /// Whether Kafka itself may be asked, with the operator's key.
    pub asks_kafka: bool,
    /// The connection flags that each suggested command needs.
    pub flags: String,
}

impl CheckOptions {
    pub fn conclude(&self, mut found: Findings) -> Judgement {
        for finding in &mut found.list {
            if let Some(command) = &mut finding.command
                && finding.resource.kind != FILE
            {
                command.push_str(&self.flags);
            }
        }

        Judgement::new(found, &self.allowed)
    }
}
