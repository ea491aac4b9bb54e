use clap::Args;
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use super::args::{FleetArgs, JudgeArgs, OutputArg, fail_levels, notice_unknown_releases};
use super::watching::as_stream;
use super::{Exit, Globals, watching};
use crate::base::failure::Result;
use crate::checks::Judgement;
use crate::checks::verdict::FailOn;
use crate::cluster::{ConnectionOptions, Session};
use crate::model::Kind;
use crate::ops::live::check::Selection;
use crate::ops::live::fleet::{Unreachable, in_contexts};
use crate::ops::live::status::{ClusterStatus, Status, read_status};
use crate::ops::report::{Report, Whereabouts};
use crate::ops::target;
use crate::ops::target::Target;
use crate::output;
use crate::output::footer::{describe_place, skipped_line};
use crate::output::{Format, View, data, progress, terminal};

/// Show how a cluster is, and why
///
/// One screen, worst first, with the command to look further. It takes a Kafka or a pool, or a KafkaConnect,
/// connector or MirrorMaker 2. For kafkauser/NAME it shows how to connect, and for kafkatopic/NAME who may
/// use it. With -A or --contexts it gives a line for each cluster.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi status my-cluster --kafka
  kubectl strimzi status ku/billing
  kubectl strimzi status -A --contexts 'prod-*' --fail-on error")]
pub struct StatusArgs {
    #[arg(num_args = 1..=2, value_name = "TARGET", help = target::HELP)]
    #[arg(conflicts_with_all = ["all_namespaces", "selector"])]
    target: Vec<String>,
    #[command(flatten)]
    fleet: FleetArgs,
    /// Only the clusters with these labels
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Keep running, and show the status again when it changes
    #[arg(short, long, conflicts_with = "contexts")]
    watch: bool,
    /// The lowest severity that gives exit status 1
    #[arg(long, value_name = "LEVEL", default_value = "never", value_parser = fail_levels())]
    fail_on: FailOn,
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    output: OutputArg,
}

#[derive(Serialize)]
struct Listing<'a> {
    items: &'a [ClusterStatus],
    #[serde(flatten)]
    judgement: &'a Judgement,
    #[serde(flatten)]
    place: &'a Option<Whereabouts>,
}

const WITH_STATUS: [Kind; 8] = [
    Kind::Kafka,
    Kind::NodePool,
    Kind::Connect,
    Kind::Connector,
    Kind::MirrorMaker2,
    Kind::Bridge,
    Kind::Topic,
    Kind::User,
];

pub async fn run(args: StatusArgs, globals: &Globals) -> Result<Exit> {
    let target = Target::optional(&args.target, &WITH_STATUS)?
        .map(|target| target.preferring(&[Kind::Kafka, Kind::NodePool]));
    let selection = |options: &ConnectionOptions| Selection {
        all_namespaces: args.fleet.all_namespaces,
        target: target.clone(),
        selector: args.selector.as_deref(),
        widens_to_cluster: true,
        checking: args.judge.checking(options),
        upgrade_to: None,
    };
    let view = globals.view(args.output.output);
    let mut session = None;
    let status = if args.fleet.contexts.is_empty() {
        read_status(session.insert(globals.connect().await?), &selection(&globals.connection)).await?
    } else {
        let read = async |options: &ConnectionOptions| {
            read_status(&Session::connect(options, progress::show).await?, &selection(options)).await
        };
        let (results, unreachable) = in_contexts(&globals.connection, &args.fleet.contexts, read).await?;
        let (clusters, reports): (Vec<_>, _) =
            results.into_iter().map(|(context, status)| (status.clusters, (context, status.report))).unzip();
        Status {
            clusters: clusters.into_iter().flatten().collect(),
            report: Report::of_fleet(reports, unreachable),
        }
    };
    notice_unknown_releases(&status.report.effects.releases);
    let mut shown = args.render(&status, view);
    terminal::print(&shown)?;
    if args.watch
        && let Some(session) = session
    {
        let refresh = async || {
            let now = args.render(&read_status(&session, &selection(&globals.connection)).await?, view);
            let heading = if view.is_table() {
                format!("\n--- {}\n", Timestamp::now().strftime("%H:%M:%SZ"))
            } else {
                String::new()
            };
            Ok((std::mem::replace(&mut shown, now.clone()) != now).then(|| heading + &now))
        };
        watching::watch(&session, args.fleet.all_namespaces, refresh).await?;
    }
    Unreachable::as_failure(&status.report.unreachable)?;
    if args.fail_on != FailOn::Never {
        status.report.require_something_checked()?;
    }
    Ok(Exit::flagged_if(args.fail_on.fails(&status.report.judgement)))
}

impl StatusArgs {
    fn render(&self, Status { clusters, report }: &Status, view: View) -> String {
        let listing = Listing { items: clusters, judgement: &report.judgement, place: &report.place };
        if let Some(text) =
            if self.watch { as_stream(&listing, view.format) } else { data::render(&listing, view.format) }
        {
            return text;
        }
        let place = report.place.as_ref().map_or("these contexts".to_owned(), describe_place);
        let is_one_line_each = self.fleet.all_namespaces || report.is_fleet;
        let (text, whereabouts) = if clusters.is_empty() && report.unreachable.is_empty() {
            let labels = self.selector.as_ref().map(|labels| format!(" with the labels {labels}"));
            (String::new(), Some(format!("No Kafka{} in {place}.", labels.unwrap_or_default())))
        } else if is_one_line_each {
            let whereabouts = (!report.is_fleet).then(|| format!("Read in {place}."));
            (output::fleet::lines(clusters, report, view), whereabouts)
        } else {
            let screens: Vec<_> =
                clusters.iter().map(|cluster| output::status::screen(cluster, view)).collect();
            (screens.join("\n"), None)
        };
        let closing = whereabouts
            .into_iter()
            .chain(skipped_line(&report.judgement.skipped, view.format == Format::Wide || report.is_fleet));
        match closing.reduce(|one, other| format!("{one} {other}")) {
            // A table with no headers is for a script.
            Some(closing) if view.shows_headers => format!(
                "{text}{}{}",
                if text.is_empty() { "" } else { "\n" },
                terminal::paragraph(&closing, "", "  ")
            ),
            Some(closing) => {
                terminal::notice(&closing);
                text
            }
            None => text,
        }
    }
}
