//! Judging manifests without writing them: against the cluster, or against older files.

use std::collections::BTreeSet;

use super::dry_run::{Purpose, dry_run};
use super::edits::apply::Apply;
use super::edits::{Edit, refuse_absurd_counts};
use super::judging::Judging;
use super::local_history;
use super::report::Report;
use crate::base::failure::{Failure, Result};
use crate::checks::{Delivery, judge_edit};
use crate::cluster::Session;
use crate::files::Manifests;
use crate::model::Resources;
use crate::model::snapshot::{Facts, Snapshot, Source};
use crate::operator::effects::Effects;

const MOST_READS: usize = 5;

/// `crds` stand in for the cluster's own, if there are any.
pub async fn against_cluster(
    session: &Session,
    edit: &Apply,
    crds: &Facts,
    judging: &Judging,
) -> Result<Report> {
    for _ in 0..MOST_READS {
        let mut before = edit.read(session).await?;
        before.facts.release_flag.clone_from(&judging.release);
        if crds.schemas.is_some() {
            (before.facts.schemas, before.facts.served) = (crds.schemas.clone(), crds.served.clone());
        }
        local_history::remark_if_unread(session, local_history::add_to(session, &mut before));
        if let Some(mut dry_run) = dry_run(session, edit.propose(&before)?, before, Purpose::Plan).await? {
            let (judgement, effects) = dry_run.judge(judging);
            return Ok(Report::of_edit(judgement, effects, Delivery::NotSent));
        }
    }
    Err(Failure::new("the resources kept changing while they were read")
        .hint("Try again when the other writer is done."))
}

pub fn against_files(
    old: &Manifests,
    new: &Manifests,
    prunes: bool,
    crds: Facts,
    judging: &Judging,
) -> Result<Report> {
    let mut facts = Facts { source: Source::Baseline, release_flag: judging.release.clone(), ..crds };
    old.add_evidence(&mut facts);
    let (before, files) = (Snapshot { resources: old.to_set()?, facts }, new.to_set()?);
    files.iter().try_for_each(refuse_absurd_counts)?;
    let mut after = if prunes { Resources::default() } else { before.resources.clone() };
    after.extend(files.iter().cloned());
    let removed = before.resources.iter().filter(|old| after.get(&old.id).is_none());
    let edited: BTreeSet<_> = files.iter().chain(removed).map(|resource| resource.id.clone()).collect();
    let judgement = judging.conclude(judge_edit(&before, &after, &edited, &judging.allowed));
    Ok(Report::of_edit(judgement, Effects::of(&before, &after, &edited), Delivery::NotSent))
}
