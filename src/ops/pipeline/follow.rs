//! `--wait`: what to expect of each write, and storing how it ended.

use super::commit::Writer;
use super::dry_run::DryRun;
use crate::checks::command_on;
use crate::cli::Globals;
use crate::cli::args::WriteArgs;
use crate::cluster::Session;
use crate::history::Database;
use crate::model::Resource;
use crate::model::outcome::Outcome;
use crate::observe::progress::Expectation;
use crate::operator::claims::Fate;
use crate::ops::report::Report;
use crate::ops::wait::{Ending, wait};
use crate::output::terminal;

pub fn is_success(ending: &Ending) -> bool {
    ending.outcome == Some(Outcome::Done)
}

fn expectation(written: &Resource, writer: &Writer, dry_run: &DryRun, report: &Report) -> Expectation {
    let sent = writer.sent.iter().find(|sent| sent.result.id == written.id);
    let is_changed = report.effects.resources.iter().any(|change| change.resource == written.id);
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
        grows_claims: report
            .effects
            .claims
            .iter()
            .any(|claim| claim.resource == written.id && claim.item.action == Fate::Grown),
    }
}

/// With nothing written, follows what is still in flight, so that a wait can be taken up again.
pub async fn follow(
    session: &Session,
    writer: &Writer<'_>,
    dry_run: &DryRun,
    report: &Report,
    args: &WriteArgs,
    globals: &Globals,
) -> Vec<Ending> {
    let followed: Vec<&Resource> = match &writer.sent[..] {
        [] => dry_run.proposal.writes.iter().filter_map(|write| write.live.as_ref()).collect(),
        sent => sent.iter().map(|sent| &sent.result).collect(),
    };
    let expectations = followed.iter().map(|written| expectation(written, writer, dry_run, report)).collect();
    let mut endings = wait(session, expectations, args.judge.release(), args.wait_limit()).await;

    for ending in
        endings.iter_mut().filter(|ending| ending.outcome == Some(Outcome::HeldBack) && !args.no_history)
    {
        ending.cancel = Some(command_on("undo", &ending.resource) + &globals.connection.as_flags());
    }
    let store = |database: Database| {
        let mut outcomes =
            followed.iter().zip(&endings).filter_map(|(written, ending)| Some((written, ending.outcome?)));
        outcomes.try_for_each(|(written, outcome)| {
            database.set_outcome(written.uid(), written.generation(), outcome)
        })
    };
    if !args.no_history
        && let Err(failure) =
            Database::open_existing(session.server()).and_then(|database| database.map_or(Ok(()), store))
    {
        terminal::notice(&format!("could not store the outcome: {failure}"));
    }
    endings
}
