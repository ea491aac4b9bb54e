use std::path::PathBuf;

use clap::Args;

use super::args::{CheckArgs, FileArgs, JudgeArgs, formats, notice_unknown_releases};
use super::{Exit, Globals, apply};
use crate::base::failure::{Failure, Result};
use crate::files::{Manifests, input};
use crate::ops;
use crate::ops::edits::apply::{Apply, Omissions};
use crate::ops::report::Report;
use crate::output::{self, Format, terminal};

/// Show what a set of manifests would do, and write nothing
///
/// Compares the files with the cluster or, with --from, with older files and no cluster at all.
#[derive(Debug, Args)]
#[command(mut_arg("files", |files| files.required(true)), mut_arg("local", |local| local.requires("from")), after_help = "\
Examples:
  kubectl strimzi plan -f cluster.yaml
  kubectl strimzi plan --from old.yaml -f new.yaml -o markdown")]
pub struct PlanArgs {
    #[command(flatten)]
    files: FileArgs,
    /// The manifests that stand for what is running
    #[arg(long, value_name = "PATH", num_args = 1..)]
    from: Vec<PathBuf>,
    /// The files are only a part: take nothing that they leave out for removed
    #[arg(long)]
    no_prune: bool,
    #[command(flatten)]
    check: CheckArgs,
    #[command(flatten)]
    judge: JudgeArgs,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = formats(&[Format::Markdown, Format::Sarif, Format::Github]))]
    output: Format,
}

pub async fn run(args: PlanArgs, globals: &Globals) -> Result<Exit> {
    let report = if args.from.is_empty() {
        against_cluster(&args, globals).await?
    } else {
        against_files(&args, globals)?
    };
    notice_unknown_releases(&report.effects.releases);
    let text = output::for_machines(&report, args.output)
        .unwrap_or_else(|| output::plan::render(&report, globals.view(args.output), true));
    terminal::print(&text)?;
    Ok(args.check.exit(&report.judgement))
}

async fn against_cluster(args: &PlanArgs, globals: &Globals) -> Result<Report> {
    let session = globals.connect().await?;
    let files = apply::load(&args.files, session.namespace(), globals)?;
    let omissions = if args.no_prune { Omissions::Ignored } else { Omissions::Removed };
    let edit = Apply { files, server_side: false, force_conflicts: false, omissions };
    ops::plan::against_cluster(&session, &edit, &args.check.schemas.read()?, &args.judge.judging(globals))
        .await
}

fn against_files(args: &PlanArgs, globals: &Globals) -> Result<Report> {
    if args.from.iter().chain(&args.files.files).filter(|path| input::is_stdin(path)).count() > 1 {
        return Err(Failure::new("standard input can be read only once").hint("Save one side to a file."));
    }
    let read = |paths| Manifests::read(paths, args.files.recursive, globals.offline_namespace());
    let (old, mut new) = (read(&args.from)?, read(&args.files.files)?);
    // One empty side is a first install or a removal, and is judged as such.
    if old.strimzi.is_empty() {
        new = new.require_strimzi()?;
        terminal::notice("the old files hold no Strimzi resource, so everything is taken as new");
    } else if new.strimzi.is_empty() {
        terminal::notice("the new files hold no Strimzi resource at all; check that they were rendered");
    }
    ops::plan::against_files(
        &old,
        &new,
        !args.no_prune,
        args.check.schemas.read()?,
        &args.judge.judging(globals),
    )
}
