use clap::Args;

use super::args::{FileArgs, WriteArgs};
use super::{Exit, Globals, writing};
use crate::base::failure::{Failure, Result};
use crate::base::words;
use crate::model::{Kind, Resources};
use crate::ops::edits::apply::{Apply, Omissions};
use crate::ops::edits::refuse_absurd_counts;
use crate::output::terminal;

/// Apply manifests as kubectl does, after judging all of them together
///
/// One refusal writes nothing. Kinds other than Strimzi's are left alone, and nothing is ever deleted.
#[derive(Debug, Args)]
#[command(mut_arg("files", |files| files.required(true)), after_help = "\
Examples:
  kubectl strimzi apply -f cluster.yaml --wait
  kustomize build . | kubectl strimzi apply --server-side -f -")]
pub struct ApplyArgs {
    #[command(flatten)]
    files: FileArgs,
    /// Use server-side apply
    #[arg(long)]
    server_side: bool,
    /// Take over fields that another manager owns
    #[arg(long, requires = "server_side")]
    force_conflicts: bool,
    #[command(flatten)]
    write: WriteArgs,
}

pub async fn run(args: ApplyArgs, globals: &Globals) -> Result<Exit> {
    let session = writing::connect(&args.write, globals).await?;
    let files = load(&args.files, session.namespace(), globals)?;
    let edit = Apply {
        files,
        server_side: args.server_side,
        force_conflicts: args.force_conflicts,
        omissions: Omissions::Mentioned,
    };
    writing::run(&session, &edit, &args.write, globals).await
}

pub fn load(files: &FileArgs, namespace: &str, globals: &Globals) -> Result<Resources> {
    let manifests = files.read(namespace)?;
    let pod_sets = manifests
        .strimzi
        .iter()
        .filter(|resource| resource.id.kind == Kind::PodSet)
        .map(|resource| resource.id.to_string());
    let left_alone = words::list(manifests.describe_others().into_iter().chain(pod_sets));
    if !left_alone.is_empty() {
        terminal::notice(&format!(
            "left alone, as this command is only for the Strimzi kinds that users write: {left_alone}"
        ));
    }
    let set = manifests.to_set()?;
    if let Some(stray) = set
        .iter()
        .find(|resource| globals.connection.namespace.is_some() && resource.id.namespace != namespace)
    {
        return Err(Failure::new(format!(
            "{} is for namespace {}, but -n says {namespace}",
            stray.id, stray.id.namespace
        ))
        .hint("Leave out -n, or correct the file."));
    }
    set.iter().try_for_each(refuse_absurd_counts)?;
    Ok(set)
}
