use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum};
use serde_json::Value;

use super::args::{TargetArg, WriteArgs};
use super::{Exit, Globals, writing};
use crate::base::failure::{Failure, Result};
use crate::files::input;
use crate::ops::target::Target;
use crate::ops::write::edits::patch::{Content, Patch};

/// Patch a resource, unless the operator would discard the result
///
/// A merge patch replaces a list whole, so to change one JBOD volume use --type json.
#[derive(Debug, Args)]
#[command(override_usage = "kubectl strimzi patch [OPTIONS] <-p PATCH|--patch-file FILE> <TARGET>")]
#[command(group = ArgGroup::new("content").required(true), after_help = r#"Examples:
  kubectl strimzi patch knp/brokers -p '{"spec":{"storage":{"size":"200Gi"}}}'
  kubectl strimzi patch kafka/my-cluster --type json --patch-file grow.yaml"#)]
pub struct PatchArgs {
    #[command(flatten)]
    target: TargetArg,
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

fn content(args: &PatchArgs) -> Result<Content> {
    let mut documents = match &args.patch_file {
        Some(path) => input::read(path)?,
        None => input::parse("the patch", args.patch.as_deref().unwrap_or_default())?,
    };
    let document = if documents.len() == 1 { documents.pop() } else { None };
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
    let target = args.target.parse(&Target::any_kind())?;
    let content = content(&args)?;
    let session = writing::connect(args.write.timeout, globals).await?;
    let edit = Patch { target: target.in_namespace(session.namespace()), content };
    writing::run(&session, &edit, &args.write, globals).await
}
