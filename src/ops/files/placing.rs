//! Naming the deployment that each result is about.

use std::sync::Arc;

use crate::checks::Findings;
use crate::files::repository::environment::{Environment, EnvironmentId};
use crate::files::repository::side::Side;
use crate::model::ResourceId;
use crate::model::resource::Within;

/// One environment on each side that has it, the newer first.
pub struct Placer<'a>(pub Vec<(&'a Side, &'a Environment)>);

impl Placer<'_> {
    /// None for loose files.
    pub fn within(&self, id: &ResourceId) -> Option<Within> {
        let (first_side, first) =
            self.0.first().filter(|(_, environment)| environment.id != EnvironmentId::Loose)?;
        let own =
            self.0.iter().find_map(|(side, environment)| Some(&side.deployments[environment.home_of(id)?]));
        let deployment = own.or(first.members.first().map(|index| &first_side.deployments[*index]))?;
        Some(Within::Overlay(deployment.name.clone()))
    }

    pub fn place(&self, id: &mut ResourceId) {
        if let Some(within) = self.within(&ResourceId { within: None, ..id.clone() }) {
            id.within = Some(Arc::new(within));
        }
    }

    pub fn place_findings(&self, found: &mut Findings) {
        for finding in &mut found.list {
            self.place(&mut finding.resource);
        }
    }
}
