use std::time::{Duration, Instant};

use clap::Args;

use super::args::{CheckArgs, FileArgs, JudgeArgs, formats, notice_unknown_releases};
use super::{Exit, Globals};
use crate::base::failure::Result;
use crate::cluster::{Connection, Session, Watcher};
use crate::model::Release;
use crate::ops;
use crate::ops::report::Report;
use crate::ops::survey::{Selection, Surveyed, survey};
use crate::ops::target::{self, Target};
use crate::output::{self, Format, progress, terminal};

/// Checking files should not hang on a cluster that is only the source of their schemas.
const SCHEMA_DEADLINE: Duration = Duration::from_secs(5);
const WATCH_SETTLE: Duration = Duration::from_millis(300);
/// Claims are not watched, so they are read again at least this often.
const WATCH_REFRESH: Duration = Duration::from_secs(60);

/// List every Strimzi problem, from the cluster or from files
///
/// Shows what the operator reports, and what it never does. A Kafka brings its pools, topics, users and rebalances. Files are checked before the server prunes anything, against the CRDs in --crds or else those of the current cluster.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi warnings -A
  kubectl strimzi warnings kafka/my-cluster --watch
  kubectl strimzi warnings --upgrade-to 1.0
  helm template . | kubectl strimzi warnings -f - --crds crds/ -o github")]
pub struct WarningsArgs {
    #[arg(num_args = 1..=2, value_name = "TARGET", help = target::HELP, conflicts_with_all = ["files", "selector", "all_namespaces"])]
    target: Vec<String>,
    /// Look in every namespace
    #[arg(short = 'A', long, conflicts_with = "files")]
    all_namespaces: bool,
    /// Only resources with these labels
    #[arg(short = 'l', long, conflicts_with = "files")]
    selector: Option<String>,
    /// Keep running, and show findings as they come and go
    #[arg(short, long, conflicts_with = "files")]
    watch: bool,
    #[command(flatten)]
    files: FileArgs,
    /// First list what blocks an upgrade to this release, in order
    #[arg(long, value_name = "RELEASE")]
    upgrade_to: Option<Release>,
    #[command(flatten)]
    check: CheckArgs,
    #[command(flatten)]
    judge: JudgeArgs,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = formats(&[Format::Sarif, Format::Github]))]
    output: Format,
}

pub async fn run(args: WarningsArgs, globals: &Globals) -> Result<Exit> {
    if args.upgrade_to.is_some_and(|release| release > Release::NEWEST) {
        terminal::notice(&format!("this plugin knows the blockers only up to Strimzi {}", Release::NEWEST));
    }
    if !args.files.files.is_empty() {
        return check_files(&args, globals).await;
    }
    let target = Target::optional(&args.target, &Target::any_kind())?;
    let session = globals.connect().await?;
    let selection = Selection {
        scope: (!args.all_namespaces).then(|| session.namespace()),
        target: target.map(|target| target.in_namespace(session.namespace())),
        selector: args.selector.as_deref(),
        widens_to_cluster: false,
        judging: args.judge.judging(globals),
        upgrade_to: args.upgrade_to,
    };
    let Surveyed { mut report, checked, .. } = survey(&session, &selection).await?;
    args.show(&report, checked, globals)?;
    if args.watch {
        report = watch(&session, &selection, report, &args, globals).await?;
    }
    Ok(args.check.exit(&report.judgement))
}

impl WarningsArgs {
    fn show(&self, report: &Report, checked: usize, globals: &Globals) -> Result<()> {
        notice_unknown_releases(&report.effects.releases);
        let table =
            || output::warnings::render(report, globals.view(self.output), self.all_namespaces, checked);
        terminal::print(&self.for_machines(report).unwrap_or_else(table))
    }

    /// A watch is a stream of whole reports: JSON lines, or YAML documents.
    fn for_machines(&self, report: &Report) -> Option<String> {
        match self.output {
            Format::Json if self.watch => Some(output::data::json_line(report)),
            Format::Yaml if self.watch => Some(format!("---\n{}", output::data::yaml(report))),
            format => output::for_machines(report, format),
        }
    }
}

/// Runs until Ctrl-C, or until nobody reads the output.
async fn watch(
    session: &Session,
    selection: &Selection<'_>,
    mut shown: Report,
    args: &WarningsArgs,
    globals: &Globals,
) -> Result<Report> {
    let mut watcher = Watcher::new(session, selection.scope, session.served.kinds());
    let always_skipped = shown.judgement.skipped.clone();
    let (mut settle, mut is_in_trouble) = (WATCH_SETTLE, false);
    while !terminal::reader_has_left() {
        watcher.wait_for_change(settle, WATCH_REFRESH).await;
        let started = Instant::now();
        let surveyed = survey(session, selection).await;
        // Keeps the load on the server bounded, however large and busy the fleet.
        settle = WATCH_SETTLE.max(started.elapsed() * if surveyed.is_ok() { 4 } else { 0 });
        match surveyed {
            Ok(Surveyed { mut report, .. }) => {
                report.judgement.keep_unrefuted(&shown.judgement, &always_skipped);
                if let Some(update) =
                    output::warnings::update(&shown, &report, globals.view(args.output), args.all_namespaces)
                {
                    terminal::print(&args.for_machines(&report).unwrap_or(update))?;
                }
                (shown, is_in_trouble) = (report, false);
            }
            Err(failure) if !std::mem::replace(&mut is_in_trouble, true) => {
                terminal::notice(&format!("{failure}; still trying"))
            }
            Err(_) => {}
        }
    }
    Ok(shown)
}

async fn check_files(args: &WarningsArgs, globals: &Globals) -> Result<Exit> {
    let may_ask = args.check.schemas.may_ask_cluster();
    let connection = if may_ask { Connection::find(&globals.connection).await? } else { None };
    let manifests =
        args.files.read(connection.as_ref().map_or(globals.offline_namespace(), Connection::namespace))?;
    let facts = match connection {
        Some(connection) => {
            let mut options = globals.connection.clone();
            options.request_timeout.get_or_insert(SCHEMA_DEADLINE);
            let session = Session::open(connection, &options, progress::show).await;
            let facts =
                async { ops::check::definitions(&session?, &manifests, args.upgrade_to.is_some()).await };
            facts.await.map_err(|failure| {
                failure
                    .during("cannot read the cluster's schemas")
                    .hint("Pass --local to check the files without the cluster.")
            })?
        }
        None => args.check.schemas.read()?,
    };
    let checked = manifests.strimzi.len();
    let report = ops::check::check(manifests, facts, args.upgrade_to, &args.judge.judging(globals));
    args.show(&report, checked, globals)?;
    Ok(args.check.exit(&report.judgement))
}
