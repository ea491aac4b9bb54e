//! The path of every write: gather, propose, judge, write and record.

use std::collections::HashSet;
use std::time::Duration;

use super::commit::{Stop, Writer};
use super::dry_run::{DryRun, Purpose, dry_run};
use super::edits::Edit;
use super::interrupt::unless_interrupted;
use super::judging::Judging;
use super::local_history;
use super::report::Report;
use crate::base::failure::{Failure, Result};
use crate::checks::{Delivery, Judgement};
use crate::cluster::Session;
use crate::model::Resource;
use crate::observe::progress::Expectation;
use crate::operator::claims::Fate;
use crate::operator::effects::Effects;

/// Each conflict means that another writer finished, so this many can race and all get through.
const MOST_ATTEMPTS: u64 = 30;

#[derive(Clone)]
pub struct WriteOptions {
    pub judging: Judging,
    pub is_dry_run: bool,
    pub keeps_history: bool,
}

pub struct Written {
    pub report: Report,
    /// Why only a part of it was written.
    pub failure: Option<Failure>,
    /// What a wait would follow. With nothing written, that is what is still in flight.
    pub goals: Vec<Expectation>,
}

struct Attempt {
    dry_run: DryRun,
    judgement: Judgement,
    effects: Effects,
    stop: Stop,
}

fn interrupted() -> Failure {
    Failure::new("interrupted").hint("Run the same command again to write the rest.")
}

pub async fn write(session: &Session, edit: &impl Edit, options: &WriteOptions) -> Result<Written> {
    let mut writer = Writer::new(session, edit.command(), options.keeps_history);
    let attempt = judge_and_write(session, edit, options, &mut writer).await;
    let Attempt { dry_run, judgement, effects, stop } =
        attempt.map_err(|failure| writer.with_progress(failure))?;
    unless_interrupted(writer.announce(&dry_run.before)).await;

    let (written, unconfirmed) = (writer.written(), writer.unconfirmed.clone());
    let tried: HashSet<_> = written.iter().chain(&unconfirmed).collect();
    let needed = || dry_run.needed().map(|(write, _)| &write.wanted.id);
    let failure = match stop {
        Stop::Failed(failure) if written.is_empty() && needed().count() == 1 => return Err(failure),
        Stop::Failed(failure) => Some(failure),
        Stop::Finished | Stop::Conflict => None,
    };
    let delivery = match judgement.refuses() || options.is_dry_run {
        _ if failure.is_some() => Delivery::Partial,
        true if written.is_empty() => Delivery::NotSent,
        true => Delivery::Partial,
        false => Delivery::Whole,
    };
    let not_written =
        needed().filter(|id| delivery == Delivery::Partial && !tried.contains(id)).cloned().collect();
    let managed_by = if judgement.refuses() { Vec::new() } else { dry_run.managed_by() };
    let followed: Vec<&Resource> = match &writer.sent[..] {
        _ if delivery != Delivery::Whole => Vec::new(),
        [] => dry_run.proposal.writes.iter().filter_map(|write| write.live.as_ref()).collect(),
        sent => sent.iter().map(|sent| &sent.result).collect(),
    };
    let goals =
        followed.into_iter().map(|resource| expectation(resource, &writer, &dry_run, &effects)).collect();
    let report = Report {
        managed_by,
        written,
        not_written,
        unconfirmed,
        ..Report::of_edit(judgement, effects, delivery)
    };
    Ok(Written { report, failure, goals })
}

/// A conflict starts over from a fresh read, so a write always matches the state it was judged on.
async fn judge_and_write(
    session: &Session,
    edit: &impl Edit,
    options: &WriteOptions,
    writer: &mut Writer<'_>,
) -> Result<Attempt> {
    let mut earlier = Effects::default();
    for conflicts in 0..MOST_ATTEMPTS {
        let gather = async {
            if conflicts > 0 {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(0..=40 * conflicts.min(10)))).await;
            }
            let mut before = edit.read(session).await?;
            before.facts.release_flag.clone_from(&options.judging.release);
            let unread_history =
                local_history::add_to(session, &mut before).filter(|_| options.keeps_history);
            Ok::<_, Failure>((
                dry_run(session, edit.propose(&before)?, before, Purpose::Write).await?,
                unread_history,
            ))
        };
        let (Some(mut dry_run), unread_history) =
            unless_interrupted(gather).await.ok_or_else(interrupted)??
        else {
            continue;
        };
        let (judgement, mut effects) = dry_run.judge(&options.judging);
        let written_earlier = writer.written();
        let stop = if judgement.refuses() || options.is_dry_run {
            Stop::Finished
        } else {
            unless_interrupted(writer.commit(&dry_run, &effects))
                .await
                .unwrap_or(Ok(Stop::Failed(interrupted())))?
        };
        effects.carry_over(earlier, &written_earlier);
        if !matches!(stop, Stop::Conflict) {
            local_history::remark_if_unread(session, unread_history);
            return Ok(Attempt { dry_run, judgement, effects, stop });
        }
        earlier = effects;
    }
    Err(Failure::new(format!("the resource kept changing: gave up after {MOST_ATTEMPTS} attempts"))
        .hint("Try again when the other writer is done."))
}

fn expectation(written: &Resource, writer: &Writer, dry_run: &DryRun, effects: &Effects) -> Expectation {
    let sent = writer.sent.iter().find(|sent| sent.result.id == written.id);
    let is_changed = effects.resources.iter().any(|change| change.resource == written.id);
    let id = written.reconciled_with();
    let holder = writer
        .announced
        .get(&id)
        .or(Some(written).filter(|_| written.id == id))
        .or(dry_run.before.resources.get(&id));
    let workloads =
        dry_run.before.facts.workloads.values().filter(|workload| workload.id.namespace == id.namespace);
    Expectation {
        written: written.clone(),
        raised_generation: sent.is_some_and(|sent| sent.raised_generation),
        earlier_conditions: is_changed
            .then(|| holder.map(|holder| holder.at("status.conditions").clone()).unwrap_or_default()),
        earlier_workloads: workloads.map(|workload| (workload.id.name.clone(), workload.clone())).collect(),
        grows_claims: effects
            .claims
            .iter()
            .any(|claim| claim.resource == written.id && claim.item.action == Fate::Grown),
    }
}
