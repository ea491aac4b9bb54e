//! The judge with no edit, on files.

use std::collections::BTreeSet;

use super::coverage::Coverage;
use super::doubt::{soften_guessed, soften_unless_sure};
use super::links::{Links, without};
use super::placing::Placer;
use super::variants::Variants;
use super::{operator, remarks};
use crate::base::failure::{Failure, Result};
use crate::base::parallel::map_all;
use crate::checks::Findings;
use crate::checks::judge::{judge_some, judge_state};
use crate::checks::upgrade::blockers::Upgrade;
use crate::cluster::Session;
use crate::cluster::facts::FactRequest;
use crate::files::repository::environment::Input;
use crate::files::repository::side::Side;
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::stored::Stored;
use crate::model::{Kind, Release, ResourceId, Resources};
use crate::operator::detect::detect;
use crate::ops::options::CheckOptions;
use crate::ops::report::Report;

pub fn check(
    side: &Side,
    input: &Input,
    mut crds: Facts,
    upgrade_to: Option<Release>,
    checking: &CheckOptions,
) -> Report {
    crds.release_flag.clone_from(&checking.release);
    let links = Links::of(side, input);
    let mut found = operator::of_state(side);
    let mut releases = BTreeSet::new();
    let mut upgrade = upgrade_to.map(Upgrade::to);
    for environment in &input.environments {
        let mut facts = links.facts_for(environment, &crds);
        environment.manifests.add_evidence(&mut facts);
        let mut variants = Variants::of(&Vec::from_iter(&environment.manifests.strimzi));
        let lent: Vec<_> =
            variants.sets.iter_mut().map(|set| links.lend(environment, &mut set.resources)).collect();
        let sets: Vec<_> = variants.sets.iter().map(|set| &set.resources).zip(&lent).collect();
        let judged = map_all(&sets, |(resources, lent)| {
            let mut found = judge_some(resources, &own_among(resources, lent), &facts, &checking.allowed);
            found.list.retain(|finding| !lent.contains(&finding.resource));
            // That two folders are deployed together is a guess.
            if !lent.is_empty() {
                soften_unless_sure(&mut found, || {
                    judge_state(&without(resources, lent), &facts, &checking.allowed)
                });
            }
            // The cluster may not yet run the newest release that a floating version allows.
            if facts.pin.as_ref().is_some_and(|pin| pin.floats) {
                let unpinned = Facts { pin: None, ..facts.clone() };
                soften_unless_sure(&mut found, || judge_state(resources, &unpinned, &checking.allowed));
            }
            found
        });
        let mut own: Findings = judged.into_iter().collect();
        variants.settle(&mut own, &facts);
        let mut remarks = remarks::of_state(side, environment);
        checking
            .allowed
            .mark_annotated(&mut remarks, &Vec::from_iter(sets.iter().map(|(resources, _)| *resources)));
        own.append(remarks);
        soften_guessed(side, environment, &mut own, |_, _| false);
        Placer(vec![(side, environment)]).place_findings(&mut own);
        found.append(own);
        for (resources, lent) in sets {
            let chosen = own_among(resources, lent);
            let kafkas = chosen.iter().filter(|stored| stored.id().kind == Kind::Kafka);
            releases.extend(kafkas.map(|kafka| detect(kafka.id(), &[resources], &facts)));
            if let Some(upgrade) = &mut upgrade {
                upgrade.include_all(chosen.into_iter(), resources, &facts);
            }
        }
    }
    for environment in &input.environments {
        environment.manifests.add_evidence(&mut crds);
    }
    let route = upgrade.map(|upgrade| upgrade.finish(&crds, &mut found)).unwrap_or_default();
    let coverage = Coverage::of(input, &mut found);
    checking.allowed.note_unused_entries(&mut found);
    Report {
        route,
        checked: coverage.checked,
        coverage: Some(coverage),
        is_incomplete: input.failure().is_some(),
        ..Report::of_state(checking.conclude(found), releases)
    }
}

fn own_among<'a>(resources: &'a Resources, lent: &BTreeSet<ResourceId>) -> Vec<&'a Stored> {
    resources.all_stored().filter(|stored| !lent.contains(stored.id())).collect()
}

/// What a cluster says about the kinds in these files.
pub async fn definitions(session: &Session, input: &Input, stored_versions: bool) -> Result<Facts> {
    let mut request = FactRequest {
        schema_versions: session.preferred_versions(),
        stored_versions,
        platform: stored_versions,
        ..FactRequest::default()
    };
    request.schema_versions.extend(input.all_strimzi().map(|stored| stored.summary().version.to_string()));
    let mut snapshot = Snapshot::default();
    snapshot.facts.served = session.served.clone();
    session.read_facts(&request).await?.add_to(&mut snapshot);
    match &snapshot.facts.schemas {
        Some(Err(reason)) => Err(Failure::new(reason)),
        _ => Ok(snapshot.facts),
    }
}
