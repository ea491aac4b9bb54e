use std::time::Duration;

use clap::Args;

use super::args::{CheckArgs, FleetArgs, JudgeArgs, RepositoryArgs, formats, notice_unknown_releases};
use super::watching::as_stream;
use super::{Exit, Globals, watching};
use crate::base::failure::{Failure, Result};
use crate::base::words::{count, list};
use crate::checks::Skipped;
use crate::checks::upgrade::route::Task;
use crate::checks::verdict::FailOn;
use crate::cluster::{Connection, ConnectionOptions, Session};
use crate::files::input;
use crate::files::repository::environment::Input;
use crate::files::repository::side::Side;
use crate::model::Release;
use crate::model::snapshot::Facts;
use crate::ops::files::fix::{FixPlan, FixRequest, Trouble, finish_interrupted};
use crate::ops::interrupt::unless_interrupted;
use crate::ops::live::check::{CheckedCluster, Selection, check_cluster};
use crate::ops::live::fleet::{Unreachable, in_contexts};
use crate::ops::report::Report;
use crate::ops::target;
use crate::ops::target::Target;
use crate::output::{Format, progress, terminal};
use crate::{ops, output};

/// Checking files should not hang on a cluster that is only the source of their schemas.
const SCHEMA_DEADLINE: Duration = Duration::from_secs(5);

/// List the Strimzi problems in a cluster or in files
///
/// Shows what the operator reports, and what it never does. A Kafka brings its pools, topics, users and
/// rebalances. Files are checked against the CRDs in --crds, those of the current cluster, or the built-in
/// ones. A folder that holds a kustomization is rendered. `check` is another name for this command.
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
        return Unreachable::as_failure(&report.unreachable).map(|()| exit);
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
    }
    Ok(exit)
}

impl WarningsArgs {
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

/// Returns the facts, and the reason why the cluster's schemas are not among them.
async fn definitions(
    args: &WarningsArgs,
    connection: Option<Connection>,
    input: &Input,
    globals: &Globals,
) -> Result<(Facts, Option<Failure>)> {
    let Some(connection) = connection else { return Ok((args.check.schemas.read()?, None)) };
    let mut options = globals.connection.clone();
    options.request_timeout.get_or_insert(SCHEMA_DEADLINE);
    let session = Session::open(connection, &options, progress::show).await;
    Ok(
        match async { ops::files::check::definitions(&session?, input, args.upgrade_to.is_some()).await }
            .await
        {
            Ok(facts) => (facts, None),
            Err(failure) => (Facts::default(), Some(failure)),
        },
    )
}

async fn check_files(args: &WarningsArgs, globals: &Globals) -> Result<Exit> {
    let is_fixing = args.fix || args.diff;
    let settings = args.repository.settings()?;
    let files = &args.repository.files;
    if is_fixing
        && (!files.kustomizations.is_empty()
            || args.repository.helm.is_some()
            || files.files.iter().any(|path| input::is_stdin(path)))
    {
        return Err(Failure::new("standard input and rendered output cannot be fixed")
            .hint("Give the files, or their folder, with -f."));
    }
    let connection = if args.check.schemas.may_ask_cluster() {
        Connection::find(&globals.connection).await?
    } else {
        None
    };
    let namespace = connection.as_ref().map_or(globals.offline_namespace(), Connection::namespace).to_owned();
    let request = args.repository.request(&namespace, &settings, &args.judge.release, globals);
    let mut fixes = Vec::new();
    if args.fix {
        fixes = shielded(|| finish_interrupted(&request)).await?;
    }
    let mut side = Side::read(&request)?;
    let mut input = side.input()?;
    if input.is_empty() && input.unread.is_empty() {
        return Err(input.nothing_checked());
    }
    let (mut facts, unread) = definitions(args, connection, &input, globals).await?;
    let checking = args.judge.checking_files(&globals.connection, &settings);
    facts.release_flag.clone_from(&checking.release);

    if is_fixing {
        let request = FixRequest { files: &request, facts: &facts, target: args.upgrade_to };
        let plan = shielded(|| FixPlan::of(&side, &input, &request)).await?;
        fixes.extend(if args.fix { plan.write() } else { plan.diffs() });
    }
    if fixes.iter().any(|fix| fix.fixed) {
        side = Side::read(&request)?;
        input = side.input()?;
    }
    let mut report =
        Report { fixes, ..ops::files::check::check(&side, &input, facts, args.upgrade_to, &checking) };
    name_the_step(&mut report);
    if let Some(failure) = &unread {
        let reason = format!("{failure}; the built-in ones were used");
        report.judgement.skipped.push(Skipped {
            check: "the cluster's schemas".to_owned(),
            reason,
            within: None,
        });
    }
    let exit = if args.diff && globals.view(args.output).is_table() {
        show_diffs(&report)?;
        args.check.exit(&report.judgement, settings.fail_on)
    } else {
        args.show(&report, globals, settings.fail_on)?
    };

    let is_left_unsafe = report.fixes.iter().any(|fix| fix.trouble == Trouble::Unsafe);
    let exit = if is_left_unsafe { Exit::flagged_if(true) } else { exit };

    // A cluster that is there but cannot be read may have other CRDs, so a clean result proves too little.
    let doubt = unread.filter(|failure| exit == Exit::Clean && !failure.is_absence());
    let doubt = doubt.map(|failure| {
        failure
            .during("cannot read the cluster's schemas")
            .hint("Pass --local to check the files without the cluster.")
    });
    let unfixed = report.fixes.iter().find(|fix| fix.trouble == Trouble::Failed);
    let unfixed = unfixed.map(|fix| {
        Failure::new(format!("cannot fix {}: {}", fix.file, list(&fix.left_alone)))
            .hint("Make it a writable UTF-8 file.")
    });
    let nothing = input.is_empty().then(|| input.nothing_checked());
    let failure = input.failure().or(nothing).or(unfixed).or(doubt);
    // Freeing a fleet of topics one by one would only delay the exit.
    std::mem::forget((side, input));
    failure.map_or(Ok(exit), Err)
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
