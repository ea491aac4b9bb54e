use clap::Args;
use serde_json::Value;

use super::args::WriteArgs;
use super::{Exit, Globals};
use crate::base::failure::{Failure, Result};
use crate::checks::COUNT_CHANGED;
use crate::cluster::Session;
use crate::cluster::write::Write;
use crate::model::node_ids::MOST_REPLICAS;
use crate::model::snapshot::Snapshot;
use crate::model::{Component, Kind, NodeId, NodeIds};
use crate::operator::rescale::Rescale;
use crate::operator::storage::{self, overrides};
use crate::ops::pipeline::{self, Edit, Proposal};
use crate::ops::target::{self, Target};

/// Change a replica count, and record the previous one
///
/// Takes a KafkaNodePool, Kafka, KafkaConnect, KafkaMirrorMaker2 or KafkaBridge. A Kafka that uses node pools stands for its only broker-only pool. The count, the overrides and the node IDs go into one write.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi scale knp/brokers --replicas 5 --wait
  kubectl strimzi scale knp/brokers --replicas 4 --node-ids 2
  kubectl strimzi scale my-cluster --replicas 3 --prune-overrides
  kubectl strimzi scale my-cluster --zookeeper --replicas 4 --override 3=fast")]
pub struct ScaleArgs {
    #[arg(required = true, num_args = 1..=2, value_name = "TARGET", help = target::HELP)]
    target: Vec<String>,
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

fn parse_ids(text: &str) -> Result<NodeIds, String> {
    NodeIds::parse(text)
        .filter(|ids| !ids.is_empty())
        .ok_or_else(|| "expected node IDs such as 3,4 or 10-12".to_owned())
}

struct Scale<'a> {
    args: &'a ScaleArgs,
    target: Target,
}

pub async fn run(args: ScaleArgs, globals: &Globals) -> Result<Exit> {
    let target = Target::parse(&args.target, &Kind::SCALABLE)?;
    let conflicting = |(node, class): &&(NodeId, String)| {
        args.overrides.iter().any(|(other, its)| other == node && its != class)
    };
    if let Some((node, _)) = args.overrides.iter().find(conflicting) {
        return Err(Failure::new(format!("--override gives node {node} two classes")).hint("Keep one."));
    }
    let session = pipeline::connect(&args.write, globals).await?;
    let edit = Scale { args: &args, target: target.in_namespace(session.namespace()) };
    pipeline::run(&session, &edit, &args.write, globals).await
}

impl Edit for Scale<'_> {
    fn command(&self) -> &'static str {
        "scale"
    }

    async fn read(&self, session: &Session) -> Result<Snapshot> {
        self.target.read(session).await
    }

    fn propose(&self, snapshot: &Snapshot) -> Result<Proposal> {
        let args = self.args;
        let (live, component) = self.target.scalable(snapshot, args.zookeeper)?;
        let count = component.replicas(live);
        if let Some(expected) = args.current_replicas.filter(|expected| *expected != count) {
            let finding = COUNT_CHANGED.at(
                live,
                component.path("replicas"),
                format!("The count is {count}, not the expected {expected}."),
            );
            return Ok(Proposal {
                findings: vec![finding.hint("Check who changed it: kubectl strimzi history")],
                ..Proposal::default()
            });
        }
        if args.replicas == 0 && matches!(component, Component::Kafka | Component::ZooKeeper) {
            return Err(Failure::new(
                "scaling to zero is no way to stop a cluster: a Kafka needs at least one node",
            )
            .hint("`kubectl strimzi explain scale-to-zero` says how to stop one."));
        }

        let mut rescale = Rescale::new(snapshot, live, component, args.replicas);
        if let Some(moving) = &args.node_ids {
            rescale.move_exactly(moving).map_err(|problem| {
                Failure::new(format!("--node-ids: {problem}"))
                    .hint("Name exactly the nodes that join or leave a pool.")
            })?;
        }
        let wanted = rescale.wanted_nodes();
        if args.prune_overrides || !args.overrides.is_empty() {
            self.edit_overrides(rescale.storage(), &wanted).map_err(|failure| failure.during(&live.id))?;
        }
        Ok(Proposal { writes: vec![Write::patch(live, rescale.body)], ..Proposal::default() })
    }
}

impl Scale<'_> {
    fn edit_overrides(&self, storage: Option<&mut Value>, wanted: &NodeIds) -> Result<()> {
        let has_claims = |storage: &&mut Value| {
            self.args.overrides.is_empty() || !storage::persistent_volumes(storage).is_empty()
        };
        let storage = storage.filter(has_claims).ok_or_else(|| {
            Failure::new("it has no persistent volume").hint("Leave out the override flags.")
        })?;
        if self.args.prune_overrides {
            overrides::keep_only(storage, wanted);
        }
        self.args.overrides.iter().for_each(|(node, class)| overrides::set(storage, *node, class));
        Ok(())
    }
}
