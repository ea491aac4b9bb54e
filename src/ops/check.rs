//! The judge with no edit, on files.

use std::collections::BTreeSet;

use super::judging::Judging;
use super::report::Report;
use crate::base::failure::{Failure, Result};
use crate::checks::upgrade::Upgrade;
use crate::checks::{Findings, Survey};
use crate::cluster::Session;
use crate::cluster::read::Needs;
use crate::files::Manifests;
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::{Kind, Release};
use crate::operator::detect::detect;

pub fn check(
    manifests: Manifests,
    mut facts: Facts,
    upgrade_to: Option<Release>,
    judging: &Judging,
) -> Report {
    facts.release_flag.clone_from(&judging.release);
    manifests.add_evidence(&mut facts);
    let (mut found, mut releases) = (Findings::default(), BTreeSet::new());
    let mut upgrade = upgrade_to.map(Upgrade::to);
    for resources in manifests.into_consistent_sets() {
        found.append(Survey::of(&resources, &facts, &judging.allowed).finish());
        releases.extend(resources.of_kind(Kind::Kafka).map(|kafka| detect(&kafka.id, &[&resources], &facts)));
        if let Some(upgrade) = &mut upgrade {
            for resource in resources.iter() {
                upgrade.include(resource, &resources);
            }
        }
    }
    if let Some(upgrade) = upgrade {
        upgrade.finish(&facts, &mut found);
    }
    Report::of_state(judging.conclude(found), releases)
}

/// What a cluster says about the kinds in these files.
pub async fn definitions(session: &Session, manifests: &Manifests, stored_versions: bool) -> Result<Facts> {
    let mut needs =
        Needs { schema_versions: session.preferred_versions(), stored_versions, ..Needs::default() };
    needs.schema_versions.extend(manifests.strimzi.iter().map(|resource| resource.version().to_owned()));
    let mut snapshot = Snapshot::default();
    snapshot.facts.served = session.served.clone();
    session.surroundings(&needs).await?.add_to(&mut snapshot);
    match &snapshot.facts.schemas {
        Some(Err(reason)) => Err(Failure::new(reason)),
        _ => Ok(snapshot.facts),
    }
}
