use clap::Args;

use super::args::{TargetArg, WriteArgs, parse_ids};
use super::{Exit, Globals, writing};
use crate::base::failure::Result;
use crate::model::NodeIds;
use crate::ops::write::edits::restart::{RESTARTABLE, RestartRequest};

/// Ask the operator to restart a cluster, a pool, some nodes or a connector
///
/// The operator restarts one pod at a time, and only when that is safe. The plugin never deletes a pod. It refuses while another node is down.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi restart kafka/my-cluster --wait
  kubectl strimzi restart knp/brokers --node 1,2")]
pub struct RestartArgs {
    #[command(flatten)]
    target: TargetArg,
    /// Only these nodes, such as 3,4 or 10-12
    #[arg(long, value_name = "IDS", value_parser = parse_ids)]
    node: Vec<NodeIds>,
    #[command(flatten)]
    write: WriteArgs,
}

pub async fn run(args: RestartArgs, globals: &Globals) -> Result<Exit> {
    let target = args.target.parse(&RESTARTABLE)?;
    let session = writing::connect(args.write.timeout, globals).await?;
    let nodes = (!args.node.is_empty()).then(|| args.node.iter().flat_map(NodeIds::iter).collect());
    writing::run(
        &session,
        &RestartRequest { target: target.in_namespace(session.namespace()), nodes },
        &args.write,
        globals,
    )
    .await
}
