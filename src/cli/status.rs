use clap::Args;
use serde_json::json;

use super::args::{JudgeArgs, OutputArg, notice_unknown_releases};
use super::{Exit, Globals};
use crate::base::failure::{Failure, Result};
use crate::checks::Severity;
use crate::model::{Kind, Resource};
use crate::observe::overview::Overview;
use crate::ops::survey::{Selection, Surveyed, survey};
use crate::ops::target::{self, Target};
use crate::output::{self, data, terminal};

/// Show a cluster on one screen, or with -A a line for each
///
/// Sets the wanted storage beside what the operator accepted and what the claims really have.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi status my-cluster
  kubectl strimzi status -A")]
pub struct StatusArgs {
    #[arg(num_args = 1..=2, value_name = "TARGET", help = target::HELP, conflicts_with = "all_namespaces")]
    target: Vec<String>,
    /// Look in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    output: OutputArg,
}

pub async fn run(args: StatusArgs, globals: &Globals) -> Result<Exit> {
    let target = Target::optional(&args.target, &[Kind::Kafka, Kind::NodePool])?;
    let session = globals.connect().await?;
    let target = target.map(|target| target.in_namespace(session.namespace()));
    let scope = (!args.all_namespaces).then(|| session.namespace());
    let selection = Selection {
        scope,
        target,
        widens_to_cluster: true,
        judging: args.judge.judging(globals),
        ..Selection::default()
    };
    let Surveyed { snapshot, root, report, .. } = survey(&session, &selection).await?;
    if let Some(reason) = snapshot.facts.unlisted.get(&Kind::Kafka) {
        return Err(Failure::new(reason).hint("Choose a namespace with -n, or ask for that right."));
    }
    notice_unknown_releases(&report.effects.releases);

    let overview = |kafka: &Resource| {
        let own = report.judgement.findings.iter().filter(|finding| {
            finding.resource.namespace == kafka.id.namespace
                && finding.cluster.as_ref() == Some(&kafka.id.name)
        });
        let count =
            |severity| own.clone().filter(|finding| finding.severity == severity && !finding.allowed).count();
        Overview::of(kafka, &snapshot, count(Severity::Error), count(Severity::Warning))
    };
    let kafkas = snapshot
        .resources
        .of_kind(Kind::Kafka)
        .filter(|kafka| root.as_ref().is_none_or(|root| *root == kafka.id));
    let clusters: Vec<Overview> = kafkas.map(overview).collect();

    let view = globals.view(args.output.output);
    if let Some(text) =
        data::render(&json!({"items": clusters, "skipped": report.judgement.skipped}), view.format)
    {
        return terminal::print(&text).map(|()| Exit::Clean);
    }
    for skipped in report.judgement.skipped.iter() {
        terminal::notice(&format!("skipped {}: {}", skipped.check, skipped.reason));
    }
    match scope {
        _ if clusters.is_empty() => terminal::log(&format!(
            "No Kafka in {}.",
            scope.map_or("any namespace".to_owned(), |name| format!("namespace {name}"))
        )),
        None => terminal::print(&output::status::lines(&clusters, view))?,
        Some(_) => terminal::print(
            &clusters
                .iter()
                .map(|cluster| output::status::screen(cluster, view))
                .collect::<Vec<_>>()
                .join("\n"),
        )?,
    }
    Ok(Exit::Clean)
}
