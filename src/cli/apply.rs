use clap::Args;

use super::args::{FileArgs, WriteArgs};
use super::{Exit, Globals, writing};
use crate::base::failure::{Failure, Result};
use crate::base::words::some_of;
use crate::files::as_kubectl;
use crate::files::repository::environment::Input;
use crate::files::request::Request;
use crate::model::Kind;
use crate::model::stored::Stored;
use crate::ops::write::edits::apply::{Apply, Omissions};
use crate::ops::write::edits::refuse_absurd_counts;
use crate::output::terminal;

/// Check Strimzi's manifests together, then apply them as kubectl does
///
/// One refusal writes nothing. Kinds other than Strimzi's are left alone, and nothing is ever deleted.
#[derive(Debug, Args)]
#[command(mut_group("input", |input| input.required(true)), after_help = "\
Examples:
  kubectl strimzi apply -f cluster.yaml --wait
  kubectl strimzi apply --server-side -k overlays/prod")]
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
    let session = writing::connect(args.write.timeout, globals).await?;
    let request = Request { refuses_variables: true, ..args.files.request(session.namespace()) };
    let input = as_kubectl::read(&request)?.require_strimzi()?;
    vet(&input, session.namespace(), globals)?;
    let files = input.environments[0].manifests.to_set()?;
    let edit = Apply {
        files,
        others: input.environments[0].manifests.other_ids(),
        unread_folders: as_kubectl::unread_folders(&request),
        server_side: args.server_side,
        force_conflicts: args.force_conflicts,
        omissions: Omissions::Mentioned,
    };
    writing::run(&session, &edit, &args.write, globals).await
}

/// Says what is left alone, and refuses what cannot be meant.
pub fn vet(input: &Input, namespace: &str, globals: &Globals) -> Result<()> {
    let all = || input.all_strimzi();
    let pod_sets =
        all().filter(|stored| stored.id().kind == Kind::PodSet).map(|stored| stored.id().to_string());
    let unread = input.skipped.values().flatten().cloned();
    let left_alone = some_of(
        input.environments.iter().flat_map(|one| one.manifests.other_names()).chain(pod_sets).chain(unread),
        12,
    );
    if !left_alone.is_empty() {
        terminal::notice(&format!(
            "left alone, as this command is only for the Strimzi kinds that users write: {left_alone}"
        ));
    }
    if let Some(stray) =
        all().map(Stored::id).find(|id| globals.connection.namespace.is_some() && id.namespace != namespace)
    {
        let problem = format!("{stray} is for namespace {}, but -n says {namespace}", stray.namespace);
        return Err(Failure::new(problem).hint("Leave out -n, or correct the file."));
    }
    all()
        .filter(|stored| !stored.id().kind.is_numerous())
        .try_for_each(|stored| refuse_absurd_counts(stored.parse_cached()))
}
