use clap::Args;

use super::args::{TargetArg, WriteArgs};
use super::{Exit, Globals, writing};
use crate::base::failure::Result;
use crate::model::Kind;
use crate::ops::write::edits::undo::Undo;

/// Return to the previous replica count
///
/// Takes back the latest record, with the same node IDs and the overrides that it removed. It is checked and
/// recorded like any scale, so a second undo takes back the first. Deleted data does not come back.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi undo knp/brokers --dry-run
  kubectl strimzi undo kafka/my-cluster --zookeeper")]
pub struct UndoArgs {
    #[command(flatten)]
    target: TargetArg,
    /// Undo the scale of the Kafka's ZooKeeper instead of its brokers
    #[arg(long)]
    zookeeper: bool,
    #[command(flatten)]
    write: WriteArgs,
}

pub async fn run(args: UndoArgs, globals: &Globals) -> Result<Exit> {
    let target = args.target.parse(&Kind::SCALABLE)?;
    let session = writing::connect(args.write.timeout, globals).await?;
    let edit = Undo {
        target: target.in_namespace(session.namespace()),
        zookeeper: args.zookeeper,
        chosen: Default::default(),
    };
    writing::run(&session, &edit, &args.write, globals).await
}
