//! Why a request failed, in the terms that decide what happens next.

use serde_json::Value;

use crate::base::failure::{Cause, Failure};
use crate::base::json::Json;
use crate::base::secrets::without_quoted_objects;

#[derive(Debug, Clone)]
pub enum ApiError {
    /// The server answered with an error.
    Status { code: u16, message: String, is_field_conflict: bool },
    /// No usable answer came.
    Silence { cause: String, may_have_arrived: bool },
}

impl ApiError {
    pub fn from_answer(code: u16, body: &[u8]) -> Self {
        let status: Value = serde_json::from_slice(body).unwrap_or_default();
        let reason = http::StatusCode::from_u16(code)
            .ok()
            .and_then(|code| code.canonical_reason())
            .unwrap_or_default();
        Self::Status {
            code,
            message: without_quoted_objects(status["message"].as_str().unwrap_or(reason)),
            is_field_conflict: status
                .at("details.causes")
                .items()
                .iter()
                .any(|cause| cause["reason"] == "FieldManagerConflict"),
        }
    }

    pub fn stale_read() -> Self {
        Self::from_answer(409, &[])
    }

    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            Self::Silence { .. } => None,
        }
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    /// Someone else wrote the resource after we read it.
    pub fn is_stale_read(&self) -> bool {
        matches!(self, Self::Status { code: 409, is_field_conflict: false, .. })
    }

    /// The server objects to the content, as opposed to the sender or the moment.
    pub fn is_objection(&self) -> bool {
        match self {
            Self::Status { code: 400 | 413 | 422, .. } | Self::Status { is_field_conflict: true, .. } => true,
            // Server-side apply reports a field that its schema lacks as an internal error.
            Self::Status { code: 500, message, .. } => {
                message.contains("failed to create typed patch object")
            }
            // Admission answers 403 too: a webhook, a full quota, a namespace that is being deleted.
            Self::Status { code: 403, message, .. } => {
                message != "Forbidden" && !message.contains("\" cannot ")
            }
            _ => false,
        }
    }

    /// A write that failed this way may still have been stored.
    pub fn leaves_doubt(&self) -> bool {
        match self {
            Self::Status { code, .. } => (*code >= 500 || [408, 499].contains(code)) && !self.is_objection(),
            Self::Silence { may_have_arrived, .. } => *may_have_arrived,
        }
    }

    pub fn message(&self) -> &str {
        match self {
            Self::Status { message, .. } | Self::Silence { cause: message, .. } => message,
        }
    }
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        let message = error.message();
        let (problem, hint) = match error.code() {
            None => (
                message.to_owned(),
                "Check the context and the network. --request-timeout sets how long to wait.",
            ),
            Some(401) => (
                "the API server did not accept your credentials (401)".to_owned(),
                "Sign in again, or check --context and --user.",
            ),
            Some(403) if !error.is_objection() => {
                (message.to_owned(), "Ask for that right; docs/rbac.md lists what each command needs.")
            }
            Some(410) => {
                (format!("the list changed too fast to be read: {message}"), "Try again in a moment.")
            }
            Some(404) => (message.to_owned(), "Check the name and the namespace."),
            Some(429) => {
                (format!("the API server is throttling requests (429): {message}"), "Try again in a moment.")
            }
            Some(code @ 500..) if !error.is_objection() => {
                (format!("the API server is unavailable ({code}): {message}"), "Try again in a moment.")
            }
            Some(_) => (format!("the API server refused it: {message}"), "Correct the input and try again."),
        };
        let cause = match error.code() {
            None if matches!(error, ApiError::Silence { may_have_arrived: false, .. }) => Cause::NoConnection,
            None => Cause::NoAnswer,
            Some(401) => Cause::SignIn,
            Some(403) => Cause::Forbidden,
            Some(_) => Cause::Other,
        };
        Failure::new(problem).hint(hint).caused_by(cause)
    }
}
