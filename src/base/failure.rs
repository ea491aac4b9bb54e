//! The error that ends a command.

use std::fmt;

/// Why a command could not do its job, and what to try next.
#[derive(Debug, Clone)]
pub struct Failure {
    pub message: String,
    pub hint: Option<String>,
    pub cause: Cause,
}

/// The causes that callers tell apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    NoConnection,
    NoAnswer,
    SignIn,
    Forbidden,
    NoStrimzi,
    NoTarget,
    Other,
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, cause: Cause::Other }
    }

    pub fn caused_by(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    /// There is no Strimzi cluster to ask, as opposed to one that answers badly.
    pub fn is_absence(&self) -> bool {
        matches!(self.cause, Cause::NoConnection | Cause::NoStrimzi)
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Puts what was being attempted in front of the cause.
    pub fn during(mut self, attempt: impl fmt::Display) -> Self {
        self.message = format!("{attempt}: {}", self.message);
        self
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
