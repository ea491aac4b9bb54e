//! What every write command does around its edit: connect, print, wait, and choose the exit status.

use std::time::Duration;

use super::args::{WriteArgs, notice_unknown_releases, wait_limit};
use super::{Exit, Globals};
use crate::base::failure::Result;
use crate::cluster::{DEFAULT_DEADLINE, Session};
use crate::model::outcome::Outcome;
use crate::ops::report::Report;
use crate::ops::write::edits::Edit;
use crate::ops::write::pipeline::Written;
use crate::output::{View, progress, terminal};
use crate::{ops, output};

const SHORTEST_DEADLINE: Duration = Duration::from_secs(3);

pub async fn connect(timeout: Option<Duration>, globals: &Globals) -> Result<Session> {
    let mut options = globals.connection.clone();
    // Whoever sets a short --timeout does not want to sit through a hung request or sign-in either.
    options.sign_in_limit = options.request_timeout.or(timeout).or(Some(Duration::ZERO));
    options.request_timeout.get_or_insert(wait_limit(timeout).clamp(SHORTEST_DEADLINE, DEFAULT_DEADLINE));
    Session::connect(&options, progress::show).await
}

pub async fn run(session: &Session, edit: &impl Edit, args: &WriteArgs, globals: &Globals) -> Result<Exit> {
    let options = args.options(globals);
    let Written { mut report, failure, goals } = ops::write::pipeline::write(session, edit, &options).await?;
    let view = globals.view(args.output.output);
    notice_unknown_releases(&report.effects.releases);
    if view.is_table() {
        terminal::print(&output::plan::render(&report, view, false))?;
    }
    if args.wait && !goals.is_empty() {
        report.outcomes = ops::live::wait::wait(session, goals, &options, args.wait_limit()).await;
    }
    let exit = finish(&report, view)?;
    failure.map_or(Ok(exit), Err)
}

/// Prints how the waits ended or, for a machine, the whole report.
pub fn finish(report: &Report, view: View) -> Result<Exit> {
    terminal::print(
        &output::for_machines(report, view.format).unwrap_or_else(|| output::plan::endings(report)),
    )?;
    let has_ended_well = report.outcomes.iter().all(|ending| ending.outcome == Some(Outcome::Done));
    Ok(Exit::flagged_if(report.judgement.refuses() || !has_ended_well))
}
