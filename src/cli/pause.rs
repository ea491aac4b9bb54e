use clap::Args;

use super::args::{TargetArg, WriteArgs};
use super::{Exit, Globals, writing};
use crate::base::failure::Result;
use crate::model::annotations;
use crate::ops::target::Target;
use crate::ops::write::edits::annotate::Annotate;

/// Stop the operator from reconciling a resource
///
/// The pods keep running. Edits pile up, and no certificate is renewed, until you resume.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi pause kafka/my-cluster --wait")]
pub struct PauseArgs {
    #[command(flatten)]
    pub target: TargetArg,
    #[command(flatten)]
    pub write: WriteArgs,
}

/// Let the operator reconcile a paused resource again
///
/// It first checks the edits that piled up during the pause, and refuses if one is an error.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi resume kafka/my-cluster --wait")]
pub struct ResumeArgs {
    #[command(flatten)]
    pub target: TargetArg,
    #[command(flatten)]
    pub write: WriteArgs,
}

pub async fn run(target: &TargetArg, write: &WriteArgs, pauses: bool, globals: &Globals) -> Result<Exit> {
    let target = target.parse(&Target::any_kind())?;
    let session = writing::connect(write.timeout, globals).await?;
    let edit = Annotate {
        target: target.in_namespace(session.namespace()),
        name: annotations::PAUSE,
        value: pauses.then(|| "true".to_owned()),
    };
    writing::run(&session, &edit, write, globals).await
}
