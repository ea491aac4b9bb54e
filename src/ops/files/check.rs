//! The judge with no edit, on files.

use std::collections::BTreeSet;

use super::variants::{Variant, Variants};
use crate::base::failure::{Failure, Result};
use crate::base::parallel::map_all;
use crate::base::words::some_of;
use crate::checks::Findings;
use crate::checks::judge::judge_state;
use crate::checks::upgrade::blockers::Upgrade;
use crate::cluster::Session;
use crate::cluster::facts::FactRequest;
use crate::files::gather::Input;
use crate::model::resource::Within;
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::{Kind, Release};
use crate::operator::detect::detect;
use crate::ops::options::CheckOptions;
use crate::ops::report::Report;

pub fn check(input: &Input, mut crds: Facts, upgrade_to: Option<Release>, checking: &CheckOptions) -> Report {
    crds.release_flag.clone_from(&checking.release);
    let (mut found, mut releases) = (Findings::default(), BTreeSet::new());
    let mut upgrade = upgrade_to.map(Upgrade::to);
    for unit in &input.units {
        let mut facts = Facts { contents: unit.contents(), ..crds.clone() };
        unit.add_evidence(&mut facts);
        let variants = Variants::of(&Vec::from_iter(&unit.strimzi));
        let mut own: Findings =
            map_all(&variants.sets, |set| judge_state(&set.resources, &facts, &checking.allowed))
                .into_iter()
                .collect();
        variants.settle(&mut own, &facts);
        found.append(own.within(unit.overlay.clone().map(Within::Overlay)));
        for Variant { resources, .. } in &variants.sets {
            releases
                .extend(resources.of_kind(Kind::Kafka).map(|kafka| detect(&kafka.id, &[resources], &facts)));
            if let Some(upgrade) = &mut upgrade {
                upgrade.include_all(resources.all_stored(), resources, &facts);
            }
        }
    }
    for unit in &input.units {
        unit.add_evidence(&mut crds);
    }
    let route = upgrade.map(|upgrade| upgrade.finish(&crds, &mut found)).unwrap_or_default();
    note_unread(input, &mut found);
    let checked = input.units.iter().map(|unit| unit.strimzi.len()).sum();
    Report {
        route,
        checked,
        is_incomplete: !input.broken.is_empty(),
        ..Report::of_state(checking.conclude(found), releases)
    }
}

/// What was not read is never passed over in silence.
pub fn note_unread(input: &Input, found: &mut Findings) {
    for (reason, names) in &input.skipped {
        found.skip(some_of(names, 3), reason);
    }
    for failure in &input.broken {
        found.skip("a broken file", &failure.message);
    }
}

/// What a cluster says about the kinds in these files.
pub async fn definitions(session: &Session, input: &Input, stored_versions: bool) -> Result<Facts> {
    let mut request = FactRequest {
        schema_versions: session.preferred_versions(),
        stored_versions,
        platform: stored_versions,
        ..FactRequest::default()
    };
    request.schema_versions.extend(
        input.units.iter().flat_map(|unit| &unit.strimzi).map(|stored| stored.summary().version.to_string()),
    );
    let mut snapshot = Snapshot::default();
    snapshot.facts.served = session.served.clone();
    session.read_facts(&request).await?.add_to(&mut snapshot);
    match &snapshot.facts.schemas {
        Some(Err(reason)) => Err(Failure::new(reason)),
        _ => Ok(snapshot.facts),
    }
}
