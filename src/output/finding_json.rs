//! The JSON form of a finding. Scripts read it, so keys are only ever added.

use k8s_openapi::jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::finding::hint_with_command;
use crate::base::path::FieldPath;
use crate::checks::{Finding, Severity};
use crate::model::ResourceId;
use crate::model::origin::Location;
use crate::model::resource::Within;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FindingJson<'a> {
    code: &'a str,
    rule: &'a str,
    severity: Severity,
    resource: &'a ResourceId,
    #[serde(flatten)]
    within: Option<&'a Within>,
    path: &'a FieldPath,
    message: &'a str,
    hint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replacement: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reported_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<usize>,
    preexisting: bool,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    allowed_because: Option<&'a str>,
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = FindingJson {
            code: self.code().name,
            rule: self.rule.name,
            severity: self.severity,
            resource: &self.resource,
            within: self.resource.within.as_deref(),
            path: &self.path,
            message: &self.message,
            hint: hint_with_command(self),
            command: self.command.as_deref(),
            source: self.source.as_ref(),
            replacement: self.replacement.as_deref(),
            reason: self.reason.as_deref(),
            reported_at: self.reported_at,
            step: self.step,
            preexisting: self.preexisting,
            allowed: self.allowed,
            allowed_because: self.allowed_because.as_deref(),
        };
        json.serialize(serializer)
    }
}
