use std::time::Duration;

use clap::Args;

use super::args::{CheckArgs, FleetArgs, JudgeArgs, RepositoryArgs, formats, notice_unknown_releases};
use super::watching::as_stream;
use super::{Exit, Globals, watching};
use crate::base::failure::Result;
use crate::base::words::count;
use crate::checks::verdict::FailOn;
use crate::cluster::{Connection, ConnectionOptions, Session};
use crate::model::Release;
use crate::ops::files::fix::Trouble;
use crate::ops::files::inspect::{Fixing, Inspected, Inspection};
use crate::ops::live::check::{CheckedCluster, Selection, check_cluster};
use crate::ops::live::fleet::{Unreachable, in_contexts};
use crate::ops::report::Report;
use crate::ops::target;
use crate::ops::target::Target;
use crate::output;
use crate::output::{Format, progress, terminal};

/// Checking files should not hang on a cluster that is only the source of their schemas.
const SCHEMA_DEADLINE: Duration = Duration::from_secs(5);

/// List the problems in a cluster or in files. Also called check
///
/// Shows the operator's warnings, and the problems that it does not report. Naming a Kafka also checks its pools, topics,
/// users and rebalances. Files are checked against the CRDs in --crds, those of the current cluster, or the
/// built-in ones. A folder that holds a kustomization is rendered.
#[derive(Debug, Args)]
#[command(mut_group("input", |input| {
    input.conflicts_with_all(["target", "all_namespaces", "contexts", "selector", "watch"])
}))]
#[command(after_help = "\
Examples:
  kubectl strimzi warnings -A
  kubectl strimzi warnings kafka/my-cluster --watch
  kubectl strimzi warnings --local -R -f .
  kubectl strimzi warnings --local -f cluster.yaml --upgrade-to 1.2 --diff")]
pub struct WarningsArgs {
    #[arg(num_args = 1..=2, value_name = "TARGET", help = target::HELP)]
    #[arg(conflicts_with_all = ["selector", "all_namespaces"])]
    target: Vec<String>,
    #[command(flatten)]
    fleet: FleetArgs,
    /// Only resources with these labels
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Keep running, and show findings as they come and go
    #[arg(short, long, conflicts_with = "contexts")]
    watch: bool,
    #[command(flatten)]
    repository: RepositoryArgs,
    /// First print the route to this release, with what blocks each step
    #[arg(long, value_name = "RELEASE")]
    upgrade_to: Option<Release>,
    /// Rewrite the files where there is one right answer, then check them
    #[arg(long, requires = "input")]
    fix: bool,
    /// Print what --fix would change, and change nothing
    #[arg(long, requires = "input", conflicts_with = "fix")]
    diff: bool,
    #[command(flatten)]
    check: CheckArgs,
    #[command(flatten)]
    judge: JudgeArgs,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    #[arg(value_parser = formats(&[Format::Sarif, Format::Github]))]
    output: Format,
}

pub async fn run(args: WarningsArgs, globals: &Globals) -> Result<Exit> {
    if args.upgrade_to.is_some_and(|release| release > Release::NEWEST) {
        terminal::notice(&format!("this plugin knows the blockers only up to Strimzi {}", Release::NEWEST));
    }
    if args.repository.is_given() {
        return check_files(&args, globals).await;
    }
    let target = Target::optional(&args.target, &Target::any_kind())?;
    let selection = |options: &ConnectionOptions| Selection {
        all_namespaces: args.fleet.all_namespaces,
        target: target.clone(),
        selector: args.selector.as_deref(),
        widens_to_cluster: false,
        checking: args.judge.checking(options),
        upgrade_to: args.upgrade_to,
    };
    if !args.fleet.contexts.is_empty() {
        let read = async |options: &ConnectionOptions| {
            Ok(check_cluster(&Session::connect(options, progress::show).await?, &selection(options))
                .await?
                .report)
        };
        let (reports, unreachable) = in_contexts(&globals.connection, &args.fleet.contexts, read).await?;
        let report = Report::of_fleet(reports, unreachable);
        let exit = args.show(&report, globals, None)?;
        Unreachable::as_failure(&report.unreachable)?;
        return args.unless_an_empty_gate(&report, exit);
    }
    let session = globals.connect().await?;
    let selection = selection(&globals.connection);
    let CheckedCluster { report: mut shown, snapshot, .. } = check_cluster(&session, &selection).await?;
    let exit = args.show(&shown, globals, None)?;
    if args.watch {
        drop(snapshot);
        let always_skipped = shown.judgement.skipped.clone();
        let refresh = async || {
            let mut report = check_cluster(&session, &selection).await?.report;
            report.judgement.keep_unrefuted(&shown.judgement, &always_skipped);
            let update = output::warnings::update(
                &shown,
                &report,
                globals.view(args.output),
                args.fleet.all_namespaces,
            );
            shown = report;
            Ok(update.map(|update| args.for_machines(&shown).unwrap_or(update)))
        };
        watching::watch(&session, args.fleet.all_namespaces, refresh).await?;
        return Ok(exit);
    }
    args.unless_an_empty_gate(&shown, exit)
}

impl WarningsArgs {
    fn unless_an_empty_gate(&self, report: &Report, exit: Exit) -> Result<Exit> {
        if self.check.fail_on.is_some_and(|level| level != FailOn::Never) {
            report.require_something_checked()?;
        }
        Ok(exit)
    }

    fn fixing(&self) -> Fixing {
        if self.fix {
            Fixing::Write
        } else if self.diff {
            Fixing::Diff
        } else {
            Fixing::No
        }
    }

    fn show(&self, report: &Report, globals: &Globals, fail_on: Option<FailOn>) -> Result<Exit> {
        notice_unknown_releases(&report.effects.releases);
        let shows_namespace = self.fleet.all_namespaces || report.is_fleet;
        let table = || output::warnings::render(report, globals.view(self.output), shows_namespace);
        terminal::print(&self.for_machines(report).unwrap_or_else(table))?;
        Ok(self.check.exit(&report.judgement, fail_on))
    }

    fn for_machines(&self, report: &Report) -> Option<String> {
        self.watch
            .then(|| as_stream(report, self.output))
            .flatten()
            .or_else(|| output::for_machines(report, self.output))
    }
}

async fn check_files(args: &WarningsArgs, globals: &Globals) -> Result<Exit> {
    let settings = args.repository.settings()?;
    let may_ask_cluster = args.check.schemas.may_ask_cluster();
    let connection = if may_ask_cluster { Connection::find(&globals.connection).await? } else { None };
    let namespace = connection.as_ref().map_or(globals.offline_namespace(), Connection::namespace);
    let inspection = Inspection {
        request: &args.repository.request(namespace, &settings, &args.judge.release, globals),
        fixing: args.fixing(),
        upgrade_to: args.upgrade_to,
        checking: &args.judge.checking_files(&globals.connection, &settings),
        crds: args.check.schemas.read()?,
    };
    let mut options = globals.connection.clone();
    options.request_timeout.get_or_insert(SCHEMA_DEADLINE);
    let session = connection.map(|connection| Session::open(connection, &options, progress::show));
    let Inspected { report, failure, doubt } = inspection.run(session).await?;

    let exit = if args.diff && globals.view(args.output).is_table() {
        show_diffs(&report)?;
        args.check.exit(&report.judgement, settings.fail_on)
    } else {
        args.show(&report, globals, settings.fail_on)?
    };
    if args.fix && !report.fixes.iter().any(|fix| fix.fixed) {
        terminal::notice("--fix changed no file");
    }
    let is_flagged = exit != Exit::Clean || report.fixes.iter().any(|fix| fix.trouble == Trouble::Unsafe);
    match failure.or(doubt.filter(|_| !is_flagged)) {
        Some(failure) => Err(failure),
        None => Ok(Exit::flagged_if(is_flagged)),
    }
}

/// Only the diff goes to stdout, so that it can be piped to `git apply`.
fn show_diffs(report: &Report) -> Result<()> {
    let diffs: Vec<_> = report.fixes.iter().filter_map(|fix| fix.diff.as_deref()).collect();
    terminal::print_patch(&diffs.concat())?;
    for line in output::warnings::fixes(&report.fixes).lines() {
        terminal::log(line);
    }
    terminal::say(&format!(
        "--fix would change {}. Without --diff, this command lists the findings.",
        count(diffs.len(), "file")
    ));
    Ok(())
}
