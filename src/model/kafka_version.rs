//! Apache Kafka's versions, and the metadata and protocol versions that are named after them.

use std::fmt;

use serde_json::Value;

use crate::base::json::scalar_text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct KafkaVersion(pub u32, pub u32, pub u32);

/// A version's first two numbers, which is all that the operator compares of a metadata version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Series(pub u32, pub u32);

impl KafkaVersion {
    /// Exactly three numbers.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split('.').map(|number| number.parse().ok());
        Some(Self(numbers.next()??, numbers.next()??, numbers.next()??))
            .filter(|read| read.to_string() == text)
    }

    /// From a version with a suffix, such as `4.3.0-patched-1`.
    pub fn of_custom_build(text: &str) -> Option<Self> {
        let end = text.match_indices(['.', '-', '+']).nth(2)?.0;
        Self::parse(&text[..end])
    }

    pub fn series(self) -> Series {
        Series(self.0, self.1)
    }
}

impl Series {
    /// From `4.1`, `4.1.0` or `4.1-IV1`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(['.', '-']).map(|number| number.parse().ok());
        Some(Self(numbers.next()??, numbers.next()??))
    }

    pub fn from_json(value: &Value) -> Option<Self> {
        Self::parse(&scalar_text(value)?)
    }
}

impl fmt::Display for KafkaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.series(), self.2)
    }
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}
