use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum};
use serde_json::Value;

use super::args::WriteArgs;
use super::{Exit, Globals};
use crate::base::failure::{Failure, Result};
use crate::base::json::{Json, merged};
use crate::cluster::Session;
use crate::cluster::write::Write;
use crate::files::input;
use crate::model::snapshot::Snapshot;
use crate::ops::pipeline::{self, Edit, Proposal};
use crate::ops::target::{self, Target};

/// Patch a resource, unless the operator would discard the result
///
/// A merge patch replaces a list whole, so to change one JBOD volume use --type json.
#[derive(Debug, Args)]
#[command(group = ArgGroup::new("content").required(true), after_help = r#"Examples:
  kubectl strimzi patch knp/brokers -p '{"spec":{"storage":{"size":"200Gi"}}}'
  kubectl strimzi patch kafka/my-cluster --type json --patch-file grow.yaml"#)]
pub struct PatchArgs {
    #[arg(required = true, num_args = 1..=2, value_name = "TARGET", help = target::HELP)]
    target: Vec<String>,
    /// The patch, as JSON or YAML
    #[arg(short, long, group = "content", allow_hyphen_values = true)]
    patch: Option<String>,
    /// A file that holds the patch, or - for standard input
    #[arg(long, value_name = "FILE", group = "content")]
    patch_file: Option<PathBuf>,
    /// The kind of patch
    #[arg(long = "type", value_name = "TYPE", default_value = "merge")]
    patch_type: PatchType,
    #[command(flatten)]
    write: WriteArgs,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum PatchType {
    Merge,
    Json,
}

enum Content {
    Merge(Value),
    Json(json_patch::Patch),
}

struct Patch {
    target: Target,
    content: Content,
}

fn content(args: &PatchArgs) -> Result<Content> {
    let mut documents = match &args.patch_file {
        Some(path) => input::read(path)?,
        None => input::parse("the patch", args.patch.as_deref().unwrap_or_default())?,
    };
    let document = documents.pop().filter(|_| documents.is_empty());
    let document = document.ok_or_else(|| {
        Failure::new("the patch must be exactly one document").hint("Give one JSON or YAML value.")
    })?;
    if let Some(duplicate) = document.duplicates.iter().find(|duplicate| !duplicate.same_value) {
        return Err(Failure::new(format!(
            "the patch sets {} twice, and only the last would count",
            duplicate.path
        ))
        .hint("Merge the two."));
    }
    match (args.patch_type, document.value) {
        (PatchType::Merge, map @ Value::Object(_)) => Ok(Content::Merge(map)),
        (PatchType::Merge, _) => {
            Err(Failure::new("a merge patch must be a map")
                .hint("For a list of operations, add --type json."))
        }
        (PatchType::Json, list) => serde_json::from_value(list).map(Content::Json).map_err(|error| {
            Failure::new(format!("the patch is not a JSON patch: {error}"))
                .hint(r#"Write a list such as [{"op":"replace","path":"/spec/replicas","value":3}]."#)
        }),
    }
}

pub async fn run(args: PatchArgs, globals: &Globals) -> Result<Exit> {
    let (target, content) = (Target::parse(&args.target, &Target::any_kind())?, content(&args)?);
    let session = pipeline::connect(&args.write, globals).await?;
    let edit = Patch { target: target.in_namespace(session.namespace()), content };
    pipeline::run(&session, &edit, &args.write, globals).await
}

impl Edit for Patch {
    fn command(&self) -> &'static str {
        "patch"
    }

    async fn read(&self, session: &Session) -> Result<Snapshot> {
        self.target.read(session).await
    }

    fn propose(&self, snapshot: &Snapshot) -> Result<Proposal> {
        let live = self.target.find(snapshot)?;
        let mut body = live.body.clone();
        match &self.content {
            Content::Merge(patch) => body = merged(&body, patch),
            Content::Json(operations) => json_patch::patch(&mut body, operations).map_err(|error| {
                Failure::new(format!("the patch does not apply to {}: {error}", live.id))
                    .hint("Compare its paths with: kubectl get -o yaml")
            })?,
        }
        let fixed = [
            "apiVersion",
            "kind",
            "metadata.name",
            "metadata.namespace",
            "metadata.uid",
            "metadata.resourceVersion",
            "status",
        ];
        if let Some(field) = fixed.iter().find(|field| body.at(field) != live.at(field)) {
            return Err(Failure::new(format!(
                "the patch has another {field} than {}, and cannot change it",
                live.id
            ))
            .hint("Leave it out of the patch."));
        }
        let write = Write::patch(live, body);
        pipeline::refuse_absurd_counts(&write.wanted)?;
        Ok(Proposal { writes: vec![write], is_free_text: true, ..Proposal::default() })
    }
}
