use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use clap::Args;

use super::args::{CheckArgs, FileArgs, JudgeArgs, formats, notice_unknown_releases};
use super::{Exit, Globals};
use crate::base::failure::{Failure, Result};
use crate::checks::upgrade::Upgrade;
use crate::checks::{Findings, Survey};
use crate::cluster::read::Needs;
use crate::cluster::{Connection, ConnectionOptions, Session, Watcher};
use crate::files::Manifests;
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::{Kind, Release};
use crate::operator::detect::detect;
use crate::ops::report::Report;
use crate::ops::survey::{Selection, Surveyed, survey};
use crate::ops::target::{self, Target};
use crate::output::{self, Format, terminal};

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
        return args.show(from_files(&args, globals).await?, globals).map(|report| args.exit(&report));
    }
    let target = Target::optional(&args.target, &Target::any_kind())?;
    let session = Session::connect(&globals.connection).await?;
    let selection = Selection {
        scope: (!args.all_namespaces).then(|| session.namespace()),
        target: target.map(|target| target.in_namespace(session.namespace())),
        selector: args.selector.as_deref(),
        release: args.judge.release(),
        upgrade_to: args.upgrade_to,
    };
    let mut report = args.show(survey(&session, &selection).await?, globals)?;
    if args.watch {
        report = watch(&session, &selection, report, &args, globals).await?;
    }
    Ok(args.exit(&report))
}

impl WarningsArgs {
    fn report(&self, surveyed: Surveyed, globals: &Globals) -> Report {
        let mut report = self.judge.report(surveyed.found, globals);
        report.effects.releases = surveyed.releases;
        report
    }

    fn show(&self, surveyed: Surveyed, globals: &Globals) -> Result<Report> {
        let checked = surveyed.checked;
        let report = self.report(surveyed, globals);
        notice_unknown_releases(&report.effects.releases);
        let table =
            || output::warnings::render(&report, globals.view(self.output), self.all_namespaces, checked);
        terminal::print(&self.for_machines(&report).unwrap_or_else(table))?;
        Ok(report)
    }

    /// A watch is a stream of whole reports: JSON lines, or YAML documents.
    fn for_machines(&self, report: &Report) -> Option<String> {
        match self.output {
            Format::Json if self.watch => Some(output::data::json_line(report)),
            Format::Yaml if self.watch => Some(format!("---\n{}", output::data::yaml(report))),
            format => output::for_machines(report, format),
        }
    }

    fn exit(&self, report: &Report) -> Exit {
        Exit::flagged_if(report.fails_at(self.check.failing_level()))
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
    let (mut settle, mut is_in_trouble) = (WATCH_SETTLE, false);
    while !terminal::reader_has_left() {
        watcher.wait_for_change(settle, WATCH_REFRESH).await;
        let started = Instant::now();
        let surveyed = survey(session, selection).await;
        // Keeps the load on the server bounded, however large and busy the fleet.
        settle = WATCH_SETTLE.max(started.elapsed() * if surveyed.is_ok() { 4 } else { 0 });
        match surveyed {
            Ok(surveyed) => {
                let report = args.report(surveyed, globals);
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

async fn from_files(args: &WarningsArgs, globals: &Globals) -> Result<Surveyed> {
    let connection = if args.check.schemas.may_ask_cluster() {
        Connection::find(&globals.connection).await
    } else {
        Ok(None)
    };
    let namespace =
        connection.iter().flatten().next().map_or(globals.offline_namespace(), Connection::namespace);
    let manifests = args.files.read(namespace)?;

    let mut facts = match connection.transpose() {
        Some(connection) => {
            cluster_schemas(connection, &manifests, args.upgrade_to.is_some(), &globals.connection)
                .await
                .unwrap_or_else(|failure| Facts {
                    schemas: Some(Err(format!("{failure}; pass --crds PATH"))),
                    ..Facts::default()
                })
        }
        None => Facts::default(),
    };
    facts.release_flag = args.judge.release();
    args.check.schemas.add_to(&mut facts)?;
    manifests.add_evidence(&mut facts);

    let (checked, mut found, mut releases) = (manifests.strimzi.len(), Findings::default(), BTreeSet::new());
    let mut upgrade = args.upgrade_to.map(Upgrade::to);
    for resources in manifests.into_consistent_sets() {
        found.append(Survey::of(&resources, &facts).finish());
        releases.extend(resources.of_kind(Kind::Kafka).map(|kafka| detect(&kafka.id, &[&resources], &facts)));
        upgrade
            .iter_mut()
            .for_each(|upgrade| resources.iter().for_each(|resource| upgrade.include(resource, &resources)));
    }
    upgrade.into_iter().for_each(|upgrade| upgrade.finish(&facts, &mut found));
    Ok(Surveyed { snapshot: Snapshot::default(), found, checked, releases })
}

async fn cluster_schemas(
    connection: Result<Connection>,
    manifests: &Manifests,
    stored_versions: bool,
    options: &ConnectionOptions,
) -> Result<Facts, Failure> {
    let options = ConnectionOptions {
        request_timeout: options.request_timeout.or(Some(SCHEMA_DEADLINE)),
        ..options.clone()
    };
    let session = Session::open(connection?, &options).await?;
    let mut needs =
        Needs { schema_versions: session.preferred_versions(), stored_versions, ..Needs::default() };
    needs.schema_versions.extend(manifests.strimzi.iter().map(|resource| resource.version().to_owned()));
    let mut snapshot = Snapshot {
        facts: Facts { served: session.served.clone(), ..Facts::default() },
        ..Snapshot::default()
    };
    session.surroundings(&needs).await?.add_to(&mut snapshot);
    Ok(snapshot.facts)
}
