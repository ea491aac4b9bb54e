use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::args::{CheckArgs, JudgeArgs, RepositoryArgs, formats, notice_unknown_releases};
use super::{Exit, Globals, apply};
use crate::base::failure::{Failure, Result};
use crate::base::words::some_of;
use crate::files::both_sides::gather_both;
use crate::files::discovery::Discovery;
use crate::files::gather::{Gatherer, Input, Request};
use crate::files::git::Export;
use crate::files::input;
use crate::files::settings::Settings;
use crate::output::{Format, terminal};
use crate::{ops, output};

/// Show what a set of manifests would do, and write nothing
///
/// Compares the files with the cluster or, with --from or --from-ref, with older files and no cluster at all.
#[derive(Debug, Args)]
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
    let (report, mut input) = if args.from.is_empty() && args.from_ref.is_none() {
        let session = globals.connect().await?;
        let request = args.repository.request(session.namespace(), &settings, globals);
        let input = Request { refuses_variables: true, ..request }.gather(None)?.require_strimzi()?;
        apply::vet(&input, session.namespace(), globals)?;
        (ops::files::plan::against_cluster(&session, &input, !args.no_prune, &crds, &checking).await?, input)
    } else {
        let (old, mut new) = read_both_sides(&args, globals, &settings)?;
        let report = ops::files::plan::against_files(&old, &new, !args.no_prune, &crds, &checking)?;
        new.broken.extend(old.broken);
        (report, new)
    };
    notice_unknown_releases(&report.effects.releases);
    let text = output::for_machines(&report, args.output)
        .unwrap_or_else(|| output::plan::render(&report, globals.view(args.output), true));
    terminal::print(&text)?;
    let incomplete = report.is_incomplete.then(|| {
        Failure::new(format!(
            "the plan is incomplete, since it could not read {}",
            some_of(BTreeSet::from_iter(&report.unread_changes), 3)
        ))
        .hint("Each not-checked warning says why. To leave a part out on purpose, use --exclude.")
    });
    input.take_failure().or(incomplete).map_or(Ok(args.check.exit(&report.judgement, &settings)), Err)
}

fn read_both_sides(args: &PlanArgs, globals: &Globals, settings: &Settings) -> Result<(Input, Input)> {
    let request = args.repository.request(globals.offline_namespace(), settings, globals);
    let from_stdin = args.from.iter().chain(&request.files).filter(|path| input::is_stdin(path)).count();
    if from_stdin > usize::from(args.from_ref.is_none()) {
        return Err(Failure::new("standard input can stand for only one side, and has no git ref")
            .hint("Save one side to a file."));
    }
    let (old, mut new) = match args.from_ref.as_ref().zip(request.paths().next()) {
        Some((reference, first)) => {
            let export = Export::of(reference, first)?;
            for path in request.paths().filter(|path| !path.exists()) {
                if !export.counterpart(path)?.exists() {
                    return Err(input::unreadable(
                        path,
                        format!("it exists neither here nor at {reference}"),
                    ));
                }
            }
            let request = Request { tolerates_absence: true, ..request.clone() };
            let old = Gatherer::new(Discovery::of(&request, Some(&export))?);
            gather_both(old, Gatherer::new(Discovery::of(&request, None)?))?
        }
        None => {
            let old = Request {
                files: args.from.clone(),
                kustomizations: Vec::new(),
                chart: None,
                ..request.clone()
            };
            let old = Gatherer::new(Discovery::of(&old, None)?);
            let mut request = request.clone();
            if globals.connection.namespace.is_none()
                && let Some(namespace) = old.input.dumped_namespace()
            {
                request.namespace = namespace.to_owned();
            }
            gather_both(old, Gatherer::new(Discovery::of(&request, None)?))?
        }
    };
    // One empty side is a first install or a removal, and is judged as such.
    if !old.unread.is_empty() || !new.unread.is_empty() {
        return Ok((old, new));
    }
    if old.is_empty() {
        new = new.require_strimzi()?;
        terminal::notice("the old files hold no Strimzi resource, so everything is taken as new");
    } else if new.is_empty() {
        terminal::notice("the new files hold no Strimzi resource at all; check that they were rendered");
    }
    Ok((old, new))
}
