use clap::Args;

use super::approval::Approval;
use super::args::{TargetArg, WriteArgs, parse_ids};
use super::{Exit, Globals, approval, writing};
use crate::base::failure::{Failure, Result};
use crate::model::node_ids::MOST_REPLICAS;
use crate::model::{Kind, NodeId, NodeIds};
use crate::ops::write::edits::scale::Scale;

/// Change a replica count, and record the previous one
///
/// Takes a KafkaNodePool, Kafka, KafkaConnect, KafkaMirrorMaker2 or KafkaBridge. A Kafka that uses node pools
/// stands for its only broker-only pool. The count, the overrides and the node IDs go into one write.
#[derive(Debug, Args)]
#[command(mut_arg("yes", |yes| yes.requires("rebalance")), after_help = "\
Examples:
  kubectl strimzi scale knp/brokers --replicas 5 --wait
  kubectl strimzi scale knp/brokers --replicas 4 --node-ids 2
  kubectl strimzi scale knp/brokers --replicas 3 --rebalance
  kubectl strimzi scale my-cluster --replicas 3 --prune-overrides
  kubectl strimzi scale my-cluster --zookeeper --replicas 4 --override 3=fast")]
pub struct ScaleArgs {
    #[command(flatten)]
    target: TargetArg,
    /// The new count
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    replicas: u32,
    /// Scale the Kafka's ZooKeeper instead of its brokers
    #[arg(long)]
    zookeeper: bool,
    /// Give a node this storage class on every persistent volume; repeatable
    #[arg(long = "override", value_name = "ID=CLASS", value_parser = parse_override)]
    overrides: Vec<(NodeId, String)>,
    /// Remove the overrides of nodes that will not exist
    #[arg(long)]
    prune_overrides: bool,
    /// The nodes of a pool that join or leave, such as 3,4 or 10-12
    #[arg(long, value_name = "IDS", value_parser = parse_ids)]
    node_ids: Option<NodeIds>,
    /// Refuse unless the count is now N
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    current_replicas: Option<u32>,
    /// Drain brokers before they go, or fill new ones, with Cruise Control; always waits
    #[arg(long)]
    rebalance: bool,
    #[command(flatten)]
    approval: Approval,
    #[command(flatten)]
    write: WriteArgs,
}

fn parse_count(text: &str) -> Result<u32, String> {
    text.parse()
        .ok()
        .filter(|count| *count <= MOST_REPLICAS)
        .ok_or_else(|| format!("expected a whole number from 0 to {MOST_REPLICAS}"))
}

fn parse_override(text: &str) -> Result<(NodeId, String), String> {
    let is_a_name = |class: &str| {
        !class.is_empty()
            && class.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c))
    };
    let parsed = text
        .split_once('=')
        .and_then(|(id, class)| Some((NodeId::parse(id)?, is_a_name(class).then(|| class.to_owned())?)));
    parsed.ok_or_else(|| "expected a node ID and the name of a storage class, such as 3=fast".to_owned())
}

pub async fn run(args: ScaleArgs, globals: &Globals) -> Result<Exit> {
    let target = args.target.parse(&Kind::SCALABLE)?;
    let conflicting = |(node, class): &&(NodeId, String)| {
        args.overrides.iter().any(|(other, its)| other == node && its != class)
    };
    if let Some((node, _)) = args.overrides.iter().find(conflicting) {
        return Err(Failure::new(format!("--override gives node {node} two classes")).hint("Keep one."));
    }
    let session = writing::connect(args.write.timeout, globals).await?;
    let ScaleArgs { replicas, zookeeper, overrides, prune_overrides, node_ids, current_replicas, .. } = args;
    let target = target.in_namespace(session.namespace());
    let edit = Scale {
        target,
        replicas,
        zookeeper,
        overrides,
        prune_overrides,
        node_ids,
        current_replicas,
        is_rebalanced: args.rebalance,
    };
    if args.rebalance {
        let view = globals.view(args.write.output.output);
        let options = args.write.options(globals);
        let report = args.approval.driver(&session, &options, &args.write, view).scale(edit).await?;
        return approval::conclude(&report, view);
    }
    writing::run(&session, &edit, &args.write, globals).await
}
