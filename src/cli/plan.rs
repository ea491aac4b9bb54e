use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::args::{CheckArgs, JudgeArgs, RepositoryArgs, formats, notice_unknown_releases};
use super::{Exit, Globals, apply};
use crate::base::failure::Result;
use crate::files::repository::side::Side;
use crate::files::repository::two_sides::{Baseline, read_change};
use crate::files::request::Request;
use crate::output::{Format, terminal};
use crate::{ops, output};

/// Show what a set of manifests would do, and write nothing
///
/// Compares the files with the cluster or, with --from or --from-ref, with older files and no cluster at all.
#[derive(Debug, Args)]
#[command(override_usage = "kubectl strimzi plan [OPTIONS] <-f PATH|-k DIR|--helm CHART>")]
#[command(group = ArgGroup::new("old"))]
#[command(mut_group("input", |input| input.required(true)))]
#[command(mut_arg("local", |local| local.requires("old")))]
#[command(after_help = "\
Examples:
  kubectl strimzi plan -f cluster.yaml
  kubectl strimzi plan --from old.yaml -f new.yaml
  kubectl strimzi plan -k overlays/prod --from-ref origin/main -o markdown")]
pub struct PlanArgs {
    #[command(flatten)]
    repository: RepositoryArgs,
    /// The manifests that stand for what is running
    #[arg(long, value_name = "PATH", num_args = 1.., group = "old")]
    from: Vec<PathBuf>,
    /// Compare with the same paths at this git ref; REF... is its merge base with HEAD
    #[arg(long, value_name = "REF", group = "old")]
    from_ref: Option<String>,
    /// The files are only a part: take nothing that they leave out for removed
    #[arg(long)]
    no_prune: bool,
    #[command(flatten)]
    check: CheckArgs,
    #[command(flatten)]
    judge: JudgeArgs,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    #[arg(value_parser = formats(&[Format::Markdown, Format::Sarif, Format::Github]))]
    output: Format,
}

pub async fn run(args: PlanArgs, globals: &Globals) -> Result<Exit> {
    let settings = args.repository.settings()?;
    let crds = args.check.schemas.read()?;
    let checking = args.judge.checking_files(&globals.connection, &settings);
    let request = |namespace| args.repository.request(namespace, &settings, &args.judge.release, globals);
    let prunes = !args.no_prune;
    let mut fail_on = settings.fail_on.unwrap_or_default();
    let report = if let Some(baseline) = args.baseline(globals) {
        let change = read_change(&request(globals.offline_namespace()), &baseline)?;
        if let Some(oddity) = change.vet()? {
            terminal::notice(oddity);
        }
        // A change cannot lower the bar that it is judged by.
        fail_on = fail_on.stricter(change.old.settings.fail_on.unwrap_or_default());
        ops::files::plan::against_files(&change, prunes, &crds, &checking)?
    } else {
        let session = globals.connect().await?;
        let side = Side::read(&Request { refuses_variables: true, ..request(session.namespace()) })?;
        let input = side.input()?.require_strimzi()?;
        apply::vet(&input, session.namespace(), globals)?;
        ops::files::plan::against_cluster(&session, &side, input, prunes, &crds, &checking).await?
    };
    notice_unknown_releases(&report.effects.releases);
    let text = output::for_machines(&report, args.output)
        .unwrap_or_else(|| output::plan::render(&report, globals.view(args.output), true));
    terminal::print(&text)?;
    report.require_complete()?;
    Ok(args.check.exit(&report.judgement, Some(fail_on)))
}

impl PlanArgs {
    fn baseline(&self, globals: &Globals) -> Option<Baseline<'_>> {
        let lends_namespace = globals.connection.namespace.is_none();
        match &self.from_ref {
            Some(reference) => Some(Baseline::Reference(reference)),
            None if self.from.is_empty() => None,
            None => Some(Baseline::Files { paths: &self.from, lends_namespace }),
        }
    }
}
