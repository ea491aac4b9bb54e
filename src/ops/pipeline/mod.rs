//! The path of every write: gather, propose, judge, write and record, wait, render.

mod commit;
mod dry_run;
mod follow;

use std::time::Duration;

use super::local_history;
use super::report::{Report, Verdict};
use crate::base::failure::{Failure, Result};
use crate::checks::Finding;
use crate::cli::args::{WriteArgs, notice_unknown_releases};
use crate::cli::{Exit, Globals};
use crate::cluster::write::Write;
use crate::cluster::{DEFAULT_DEADLINE, Session};
use crate::model::node_ids::MOST_REPLICAS;
use crate::model::snapshot::Snapshot;
use crate::model::{Component, Resource, ResourceId, Resources};
use crate::operator::effects::Effects;
use crate::output::{self, terminal};
use commit::{Stop, Writer};
use dry_run::DryRun;

pub use dry_run::{Purpose, dry_run};

/// Each conflict means that another writer finished, so this many can race and all get through.
const MOST_ATTEMPTS: u64 = 30;
const SHORTEST_DEADLINE: Duration = Duration::from_secs(3);

#[derive(Debug, Default)]
pub struct Proposal {
    /// In the order in which to send them.
    pub writes: Vec<Write>,
    /// Judged as deleted. Nothing ever deletes them.
    pub removals: Vec<ResourceId>,
    /// What the command itself has to say, beside the checks.
    pub findings: Vec<Finding>,
    /// The user wrote the content, so it may hold any field.
    pub is_free_text: bool,
    pub undoes: Option<String>,
}

impl Proposal {
    /// The resources as they would be, before the server has had its say.
    fn applied_to(&self, before: &Resources) -> Resources {
        let mut after = before.clone();
        after.extend(self.writes.iter().map(|write| write.wanted.clone()));
        self.removals.iter().for_each(|id| after.remove(id));
        after
    }
}

/// What one command adds to the pipeline. Both steps run again after a conflict.
pub trait Edit {
    /// As the history names it.
    fn command(&self) -> &'static str;
    async fn read(&self, session: &Session) -> Result<Snapshot>;
    fn propose(&self, snapshot: &Snapshot) -> Result<Proposal>;
}

pub async fn connect(args: &WriteArgs, globals: &Globals) -> Result<Session> {
    let mut options = globals.connection.clone();
    // Whoever sets a short --timeout does not want to sit through a hung request either.
    let patience = args.wait_limit().clamp(SHORTEST_DEADLINE, DEFAULT_DEADLINE);
    options.request_timeout.get_or_insert(patience);
    Session::connect(&options).await
}

pub fn refuse_absurd_counts(resource: &Resource) -> Result<()> {
    match [Component::Kafka, Component::ZooKeeper, Component::Pool]
        .into_iter()
        .find(|component| component.replicas(resource) > MOST_REPLICAS)
    {
        Some(component) => Err(Failure::new(format!(
            "{} of {} is over the limit of {MOST_REPLICAS}",
            component.path("replicas"),
            resource.id
        ))
        .hint("Check the count.")),
        None => Ok(()),
    }
}

pub async fn run(session: &Session, edit: &impl Edit, args: &WriteArgs, globals: &Globals) -> Result<Exit> {
    let mut writer = Writer::new(session, edit.command(), !args.no_history);
    let attempt = judge_and_write(session, edit, args, globals, &mut writer).await;
    let Attempt { dry_run, mut report, stop } = attempt.map_err(|failure| writer.with_progress(failure))?;
    writer.announce(&dry_run.before).await;

    report.written = writer.written();
    let unsent =
        dry_run.needed().map(|(write, _)| write.wanted.id.clone()).filter(|id| !report.written.contains(id));
    let unsent: Vec<_> = unsent.collect();
    let is_refused = report.verdict == Some(Verdict::Refused);
    match &stop {
        Stop::Failed { failure, .. } if report.written.is_empty() && unsent.len() == 1 => {
            return Err(failure.clone());
        }
        Stop::Failed { unconfirmed, .. } => report.stop_midway(unsent, unconfirmed.clone()),
        _ if is_refused && !report.written.is_empty() => report.stop_midway(unsent, None),
        _ if !is_refused && !args.is_dry_run() && !report.effects.resources.is_empty() => {
            report.verdict = Some(Verdict::Applied)
        }
        _ => {}
    }

    let view = globals.view(args.output.output);
    notice_unknown_releases(&report.effects.releases);
    if view.is_table() {
        terminal::print(&output::plan::render(&report, view, false))?;
    }
    if args.wait
        && !args.is_dry_run()
        && matches!(report.verdict, Some(Verdict::Applied | Verdict::Unchanged))
    {
        report.outcomes = follow::follow(session, &writer, &dry_run, &report, args, globals).await;
    }
    terminal::print(
        &output::for_machines(&report, view.format).unwrap_or_else(|| output::plan::endings(&report)),
    )?;
    match stop {
        Stop::Failed { failure, .. } => Err(failure),
        _ => Ok(Exit::flagged_if(is_refused || !report.outcomes.iter().all(follow::is_success))),
    }
}

struct Attempt {
    dry_run: DryRun,
    report: Report,
    stop: Stop,
}

/// A conflict starts over from a fresh read, so a write always matches the state it was judged on.
async fn judge_and_write(
    session: &Session,
    edit: &impl Edit,
    args: &WriteArgs,
    globals: &Globals,
    writer: &mut Writer<'_>,
) -> Result<Attempt> {
    let mut earlier = Effects::default();
    for conflicts in 0..MOST_ATTEMPTS {
        tokio::time::sleep(Duration::from_millis(fastrand::u64(0..=40 * conflicts.min(10)))).await;
        let mut before = edit.read(session).await?;
        before.facts.release_flag = args.judge.release();
        let unread_history = local_history::add_to(session, &mut before).filter(|_| !args.no_history);
        let Some(mut dry_run) = dry_run(session, edit.propose(&before)?, before, Purpose::Write).await?
        else {
            continue;
        };
        let mut report = dry_run.report(&args.judge, globals);
        let is_to_write = report.verdict != Some(Verdict::Refused) && !args.is_dry_run();
        let written_earlier = writer.written();
        let stop = if is_to_write { writer.commit(&dry_run, &report.effects).await? } else { Stop::Finished };
        report.effects.carry_over(earlier, &written_earlier);
        if !matches!(stop, Stop::Conflict) {
            local_history::notice_if_unread(unread_history);
            return Ok(Attempt { dry_run, report, stop });
        }
        earlier = report.effects;
    }
    Err(Failure::new(format!("the resource kept changing: gave up after {MOST_ATTEMPTS} attempts"))
        .hint("Try again when the other writer is done."))
}
