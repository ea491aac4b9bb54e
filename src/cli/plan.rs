use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;

use super::apply::{self, Apply, Omissions};
use super::args::{CheckArgs, FileArgs, JudgeArgs, formats, notice_unknown_releases};
use super::{Exit, Globals};
use crate::base::failure::{Failure, Result};
use crate::checks::judge_edit;
use crate::cluster::Session;
use crate::files::{Manifests, input};
use crate::model::snapshot::{Facts, Snapshot, Source};
use crate::operator::effects::Effects;
use crate::ops::local_history;
use crate::ops::pipeline::{self, Edit, Purpose};
use crate::ops::report::Report;
use crate::output::{self, Format, terminal};

const MOST_READS: usize = 5;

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
    Ok(Exit::flagged_if(report.fails_at(args.check.failing_level())))
}

async fn against_cluster(args: &PlanArgs, globals: &Globals) -> Result<Report> {
    let session = Session::connect(&globals.connection).await?;
    let files = apply::load(&args.files, session.namespace(), globals)?;
    let omissions = if args.no_prune { Omissions::Ignored } else { Omissions::Removed };
    let edit = Apply { files, server_side: false, force_conflicts: false, omissions };
    for _ in 0..MOST_READS {
        let mut before = edit.read(&session).await?;
        before.facts.release_flag = args.judge.release();
        args.check.schemas.add_to(&mut before.facts)?;
        local_history::notice_if_unread(local_history::add_to(&session, &mut before));
        if let Some(mut dry_run) =
            pipeline::dry_run(&session, edit.propose(&before)?, before, Purpose::Plan).await?
        {
            return Ok(dry_run.report(&args.judge, globals));
        }
    }
    Err(Failure::new("the resources kept changing while they were read")
        .hint("Try again when the other writer is done."))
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
    let mut facts =
        Facts { source: Source::Baseline, release_flag: args.judge.release(), ..Facts::default() };
    old.add_evidence(&mut facts);
    args.check.schemas.add_to(&mut facts)?;

    let (before, files) = (Snapshot { resources: old.to_set()?, facts }, new.to_set()?);
    files.iter().try_for_each(pipeline::refuse_absurd_counts)?;
    let mut after = if args.no_prune { before.resources.clone() } else { Default::default() };
    after.extend(files.iter().cloned());
    let removed = before.resources.iter().filter(|old| after.get(&old.id).is_none());
    let edited: BTreeSet<_> = files.iter().chain(removed).map(|resource| resource.id.clone()).collect();

    let mut report = args.judge.report(judge_edit(&before, &after, &edited), globals);
    report.conclude(Effects::of(&before, &after, &edited));
    Ok(report)
}
