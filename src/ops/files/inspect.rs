//! `warnings` on files: read them, fix them if asked, and check them.

use std::time::Duration;

use super::check::{check, definitions};
use super::fix::{FixPlan, FixRequest, Trouble, finish_interrupted};
use crate::base::failure::{Failure, Result};
use crate::base::words::list;
use crate::checks::Skipped;
use crate::checks::upgrade::route::Task;
use crate::cluster::Session;
use crate::files::input;
use crate::files::repository::side::Side;
use crate::files::request::Request;
use crate::model::Release;
use crate::model::snapshot::Facts;
use crate::ops::interrupt::unless_interrupted;
use crate::ops::options::CheckOptions;
use crate::ops::report::Report;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fixing {
    No,
    Diff,
    Write,
}

pub struct Inspection<'a> {
    pub request: &'a Request,
    pub fixing: Fixing,
    pub upgrade_to: Option<Release>,
    pub checking: &'a CheckOptions,
    /// Those of `--crds`, which count where there is no cluster to ask.
    pub crds: Facts,
}

pub struct Inspected {
    pub report: Report,
    /// Why the job was not done, whatever was found.
    pub failure: Option<Failure>,
    /// Why a clean result proves too little.
    pub doubt: Option<Failure>,
}

impl Inspection<'_> {
    /// `session` opens the cluster whose schemas count. It is awaited only if there is something to check.
    pub async fn run(self, session: Option<impl Future<Output = Result<Session>>>) -> Result<Inspected> {
        let Self { request, fixing, upgrade_to, checking, crds } = self;
        let is_rendered = !request.kustomizations.is_empty() || request.chart.is_some();
        if fixing != Fixing::No && (is_rendered || request.files.iter().any(|path| input::is_stdin(path))) {
            let problem = "standard input and rendered output cannot be fixed";
            return Err(Failure::new(problem).hint("Give the files, or their folder, with -f."));
        }
        let mut fixes = Vec::new();
        if fixing == Fixing::Write {
            fixes = shielded(|| finish_interrupted(request)).await?;
        }
        let mut side = Side::read(request)?;
        let mut input = side.input()?;
        if input.is_empty() && input.unread.is_empty() {
            return Err(input.nothing_checked());
        }
        let schemas = match session {
            Some(session) => async { definitions(&session.await?, &input, upgrade_to.is_some()).await }.await,
            None => Ok(crds),
        };
        let no_schemas = schemas.as_ref().err().cloned();
        let facts = Facts { release_flag: checking.release.clone(), ..schemas.unwrap_or_default() };

        if fixing != Fixing::No {
            let request = FixRequest { files: request, facts: &facts, target: upgrade_to };
            let plan = shielded(|| FixPlan::of(&side, &input, &request)).await?;
            fixes.extend(if fixing == Fixing::Write { plan.write() } else { plan.diffs() });
        }
        if fixes.iter().any(|fix| fix.fixed) {
            side = Side::read(request)?;
            input = side.input()?;
        }
        let mut report = Report { fixes, ..check(&side, &input, facts, upgrade_to, checking) };
        name_the_step(&mut report);
        if let Some(failure) = &no_schemas {
            let reason = format!("{failure}; the built-in ones were used");
            report.judgement.skipped.push(Skipped {
                check: "the cluster's schemas".to_owned(),
                reason,
                within: None,
            });
        }
        let nothing = input.is_empty().then(|| input.nothing_checked());
        let failure = input.failure().or(nothing).or(unfixed(&report));
        // A cluster that is there but cannot be read may have other CRDs.
        let doubt = no_schemas.filter(|failure| !failure.is_absence()).map(|failure| {
            failure
                .during("cannot read the cluster's schemas")
                .hint("Pass --local to check the files without the cluster.")
        });
        // Freeing a fleet of topics one by one would only delay the exit.
        std::mem::forget((side, input));
        Ok(Inspected { report, failure, doubt })
    }
}

fn unfixed(report: &Report) -> Option<Failure> {
    let fix = report.fixes.iter().find(|fix| fix.trouble == Trouble::Failed)?;
    Some(
        Failure::new(format!("cannot fix {}: {}", fix.file, list(&fix.left_alone)))
            .hint("Make it a writable UTF-8 file."),
    )
}

/// Holds Ctrl-C back until the work has removed its temporary files.
async fn shielded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let result = unless_interrupted(async { work() }).await;
    let has_come = unless_interrupted(tokio::time::sleep(Duration::from_millis(1))).await.is_none();
    match result {
        Some(result) if !has_come => result,
        _ => Err(Failure::new("interrupted").hint("Run the same command again to fix the files.")),
    }
}

fn name_the_step(report: &mut Report) {
    let Some(step) = report.route.iter().find(|step| step.task == Task::Api) else { return };
    for fix in report.fixes.iter_mut().filter(|fix| fix.trouble == Trouble::TooEarly) {
        let advice = format!(" Run this command again at step {}, on Strimzi {}.", step.step, step.release);
        fix.left_alone.get_or_insert_default().push_str(&advice);
    }
}
