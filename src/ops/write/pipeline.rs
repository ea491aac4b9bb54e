//! The path of every write: gather, propose, judge, write and record.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use super::commit::{Stop, Writer};
use super::dry_run::{DryRun, Purpose, dry_run};
use super::edits::Edit;
use crate::base::failure::{Failure, Result};
use crate::checks::{Delivery, Judgement};
use crate::cluster::Session;
use crate::model::Resource;
use crate::observe::goal::Goal;
use crate::operator::effects::Effects;
use crate::ops::interrupt::unless_interrupted;
use crate::ops::local_history;
use crate::ops::options::CheckOptions;
use crate::ops::report::{Report, Whereabouts};

/// Each conflict means that another writer finished, so this many can race and all get through.
const MOST_ATTEMPTS: u64 = 30;

#[derive(Clone)]
pub struct WriteOptions {
    pub checking: CheckOptions,
    pub is_dry_run: bool,
    pub keeps_history: bool,
}

pub struct Written {
    pub report: Report,
    /// Why only a part of it was written.
    pub failure: Option<Failure>,
    /// What a wait would follow. With nothing written, that is what is still in flight.
    pub goals: Vec<Goal>,
}

struct Attempt {
    dry_run: DryRun,
    judgement: Judgement,
    effects: Effects,
    stop: Stop,
}

pub fn interrupted() -> Failure {
    Failure::new("interrupted").hint("Run the same command again to write the rest.")
}

pub async fn write(session: &Session, edit: &impl Edit, options: &WriteOptions) -> Result<Written> {
    let mut writer = Writer::new(session, edit.command(), options.keeps_history);
    let attempt = judge_and_write(session, edit, options, &mut writer).await;
    let Attempt { dry_run, judgement, effects, stop } =
        attempt.map_err(|failure| writer.with_progress(failure))?;
    unless_interrupted(writer.announce(&dry_run.before)).await;

    let written = writer.written();
    let unconfirmed = writer.unconfirmed.clone();
    let tried: HashSet<_> = written.iter().chain(&unconfirmed).collect();
    let needed = || dry_run.needed().map(|(write, _)| &write.wanted.id);
    let failure = match stop {
        Stop::Failed(failure) if written.is_empty() && needed().count() == 1 => return Err(failure),
        Stop::Failed(failure) => Some(failure),
        Stop::Finished | Stop::Conflict => None,
    };
    let delivery = if failure.is_some() {
        Delivery::Partial
    } else if !judgement.refuses() && !options.is_dry_run {
        Delivery::Whole
    } else if written.is_empty() {
        Delivery::NotSent
    } else {
        Delivery::Partial
    };
    let not_written =
        needed().filter(|id| delivery == Delivery::Partial && !tried.contains(id)).cloned().collect();
    let managed_by = if judgement.refuses() { Vec::new() } else { dry_run.managed_by() };
    let goals = if delivery == Delivery::Whole { goals(&writer, &dry_run, &effects) } else { Vec::new() };
    let namespaces: BTreeSet<_> =
        dry_run.proposal.writes.iter().map(|write| write.wanted.id.namespace.as_str()).collect();
    let place = Some(Whereabouts::among(session, namespaces));
    let report = Report {
        place,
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
            let mut before = edit.gather(session, &options.checking).await?;
            let unread_history =
                if options.keeps_history { local_history::add_to(session, &mut before) } else { None };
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
        if options.checking.asks_kafka {
            unless_interrupted(dry_run.ask_kafka(session)).await.ok_or_else(interrupted)?;
        }
        let (found, mut effects) = dry_run.judge(&options.checking.allowed);
        let judgement = options.checking.conclude(found);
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

/// With nothing written, that is whatever is still in flight.
fn goals(writer: &Writer, dry_run: &DryRun, effects: &Effects) -> Vec<Goal> {
    let before = &dry_run.before;
    let proposal = &dry_run.proposal;
    let changed: HashSet<_> = effects.resources.iter().map(|change| &change.resource).collect();
    let goal = |resource: &Resource, is_changed: bool| {
        let id = resource.reconciled_with();
        let reporter = writer.announced.get(&id).or((resource.id == id).then_some(resource));
        let goal = if is_changed {
            Goal::of_write(resource, before, reporter, effects)
        } else {
            Goal::of_state(resource, before)
        };
        Goal {
            is_to_pause: goal.is_to_pause || proposal.is_to_pause,
            renewal: proposal.renewal.clone(),
            ..goal
        }
    };
    match (proposal.subject.as_ref().and_then(|id| before.resources.get(id)), &writer.sent[..]) {
        (Some(subject), _) => vec![goal(subject, true)],
        (None, []) => {
            proposal.writes.iter().filter_map(|write| Some(goal(write.live.as_ref()?, false))).collect()
        }
        (None, sent) => {
            sent.iter().map(|sent| goal(&sent.result, changed.contains(&sent.result.id))).collect()
        }
    }
}
