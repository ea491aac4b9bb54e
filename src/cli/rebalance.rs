use std::collections::{BTreeMap, BTreeSet};

use clap::{ArgGroup, Args};
use serde_json::{Value, json};

use super::approval::Approval;
use super::args::{TargetArg, WriteArgs, parse_ids};
use super::{Exit, Globals, approval, writing};
use crate::base::failure::Result;
use crate::model::{Kind, NodeId, NodeIds, ResourceId, annotations};
use crate::observe::drain::Movement;
use crate::operator::auto_rebalance::{ADD_BROKERS, REMOVE_BROKERS};
use crate::ops::write::edits::annotate::Annotate;
use crate::output::{Format, data, terminal};

/// Move partitions with Cruise Control, or approve, stop or refresh a rebalance
///
/// With a Kafka, it makes a KafkaRebalance, shows the proposal, asks, and follows the move. If it is cut
/// short, the same command carries on. With --dry-run -o yaml it prints the KafkaRebalance, for Git.
#[derive(Debug, Args)]
#[command(group = ArgGroup::new("what"), after_help = "\
Examples:
  kubectl strimzi rebalance kafka/my-cluster
  kubectl strimzi rebalance kafka/my-cluster --remove 2 --dry-run -o yaml
  kubectl strimzi rebalance kafkarebalance/my-cluster-full --stop --wait")]
pub struct RebalanceArgs {
    #[command(flatten)]
    target: TargetArg,
    /// Fill these brokers, such as 3,4 or 10-12
    #[arg(long, value_name = "IDS", value_parser = parse_ids, group = "what")]
    add: Option<NodeIds>,
    /// Drain these brokers; their count stays as it is
    #[arg(long, value_name = "IDS", value_parser = parse_ids, group = "what")]
    remove: Option<NodeIds>,
    /// Drain this JBOD volume of this broker; repeatable
    #[arg(long, value_name = "NODE:VOLUME", value_parser = parse_volume)]
    #[arg(value_delimiter = ',', group = "what")]
    remove_volume: Vec<(NodeId, u32)>,
    /// Approve an existing rebalance's proposal
    #[arg(long, group = "what")]
    approve: bool,
    /// Stop an existing rebalance
    #[arg(long, group = "what")]
    stop: bool,
    /// Ask for a new proposal for an existing rebalance
    #[arg(long, group = "what")]
    refresh: bool,
    #[command(flatten)]
    approval: Approval,
    #[command(flatten)]
    write: WriteArgs,
}

fn parse_volume(text: &str) -> Result<(NodeId, u32), String> {
    let parsed =
        text.split_once(':').and_then(|(node, volume)| Some((NodeId::parse(node)?, volume.parse().ok()?)));
    parsed.ok_or_else(|| "expected a node ID and a volume ID, such as 3:1".to_owned())
}

impl RebalanceArgs {
    fn movement(&self, kafka: &ResourceId) -> Movement {
        let mut volumes: BTreeMap<NodeId, BTreeSet<u32>> = BTreeMap::new();
        for (node, volume) in &self.remove_volume {
            volumes.entry(*node).or_default().insert(*volume);
        }
        match (&self.add, &self.remove, self.remove_volume.first()) {
            (Some(brokers), ..) => Movement::of_brokers(kafka, ADD_BROKERS, brokers),
            (_, Some(brokers), _) => Movement::of_brokers(kafka, REMOVE_BROKERS, brokers),
            (.., Some((node, volume))) => {
                let moves: Value =
                    volumes.iter().map(|(node, ids)| json!({"brokerId": node, "volumeIds": ids})).collect();
                Movement::new(
                    kafka,
                    &format!("drain-{node}-volume-{volume}"),
                    json!({"mode": "remove-disks", "moveReplicasOffVolumes": moves}),
                )
            }
            _ => Movement::new(kafka, "full", json!({"mode": "full"})),
        }
    }
}

pub async fn run(args: RebalanceArgs, globals: &Globals) -> Result<Exit> {
    let action = [(args.approve, "approve"), (args.stop, "stop"), (args.refresh, "refresh")]
        .into_iter()
        .find(|(is_given, _)| *is_given);
    let target = args
        .target
        .parse(if action.is_some() { &[Kind::Rebalance] } else { &[Kind::Kafka, Kind::NodePool] })
        .map_err(|failure| {
            failure.hint(
                "Name a Kafka to start a rebalance, or a KafkaRebalance with --approve, --stop or --refresh.",
            )
        })?;
    let session = writing::connect(args.write.timeout, globals).await?;
    let target = target.in_namespace(session.namespace());
    if let Some((_, action)) = action {
        let edit = Annotate { target, name: annotations::REBALANCE, value: Some(action.to_owned()) };
        return writing::run(&session, &edit, &args.write, globals).await;
    }
    let movement = args.movement(&target.find(&target.read(&session).await?)?.reconciled_with());
    let options = args.write.options(globals);
    let view = globals.view(args.write.output.output);
    let report = args.approval.driver(&session, &options, &args.write, view).rebalance(&movement).await?;
    if !options.is_dry_run || view.format != Format::Yaml || report.judgement.refuses() {
        return approval::conclude(&report, view);
    }
    // The newest version, since this one is for keeping.
    let version =
        if session.served.versions(Kind::Rebalance).contains(&"v1".to_owned()) { "v1" } else { "v1beta2" };
    let mut manifest = movement.manifest(version).body;
    if args.approval.yes {
        manifest["metadata"]["annotations"][annotations::AUTO_APPROVAL] = "true".into();
    }
    terminal::print(&data::yaml(&manifest)).map(|()| Exit::Clean)
}
