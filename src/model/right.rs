//! Something that a service account must be allowed to do.

use std::fmt;

use super::ResourceId;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    pub account: ResourceId,
    pub verb: &'static str,
    pub group: &'static str,
    pub resource: &'static str,
    /// None across the cluster.
    pub namespace: Option<String>,
    /// None for every object.
    pub name: Option<String>,
}

/// `get secrets/db in namespace shop`
impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)?;
        if let Some(name) = &self.name {
            write!(f, "/{name}")?;
        }
        match &self.namespace {
            Some(namespace) => write!(f, " in namespace {namespace}"),
            None => Ok(()),
        }
    }
}
