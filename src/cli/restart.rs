use clap::Args;

use super::args::{TargetArg, WriteArgs, parse_ids};
use super::{Exit, Globals, writing};
use crate::base::failure::{Failure, Result};
use crate::model::NodeIds;
use crate::ops::write::edits::restart::{RESTARTABLE, RestartRequest, Scope};

/// Ask the operator to restart a cluster, a pool, some nodes, a pod or a connector
///
/// The operator begins within two minutes, and restarts one pod at a time. The plugin never deletes a pod. It
/// refuses while another node is down, and names the topics that a restart will interrupt. A connector's
/// failed tasks restart with it.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi restart kafka/my-cluster --wait
  kubectl strimzi restart knp/brokers --node 1,2
  kubectl strimzi restart pod/my-cluster-brokers-0")]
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
    if let Some(pod) = args.target.pod() {
        if !args.node.is_empty() {
            return Err(Failure::new("a pod is one node already").hint("Leave out --node."));
        }
        let session = writing::connect(args.write.timeout, globals).await?;
        let request = RestartRequest::of_pod(&session, &pod).await?;
        return writing::run(&session, &request, &args.write, globals).await;
    }
    let target = args.target.parse(&RESTARTABLE)?;
    let session = writing::connect(args.write.timeout, globals).await?;
    let scope = if args.node.is_empty() {
        Scope::All
    } else {
        Scope::Nodes(args.node.iter().flat_map(NodeIds::iter).collect())
    };
    let request = RestartRequest { target: target.in_namespace(session.namespace()), scope };
    writing::run(&session, &request, &args.write, globals).await
}
