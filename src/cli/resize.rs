use clap::Args;

use super::args::{TargetArg, WriteArgs};
use super::{Exit, Globals, writing};
use crate::base::failure::Result;
use crate::model::Kind;
use crate::model::size::Size;
use crate::model::volume::VolumeId;
use crate::ops::write::edits::resize::Resize;

/// Grow a volume on every node of a pool
///
/// With --wait it follows each PVC until it has the new capacity. A volume cannot shrink.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi resize knp/brokers --size 200Gi --wait
  kubectl strimzi resize knp/brokers --size 2Ti --volume 0 --dry-run")]
pub struct ResizeArgs {
    #[command(flatten)]
    target: TargetArg,
    /// The new size, such as 200Gi
    #[arg(long, value_parser = parse_size)]
    size: String,
    /// The ID of the JBOD volume, when there are several
    #[arg(long, value_name = "ID")]
    volume: Option<u32>,
    /// Resize the Kafka's ZooKeeper instead of its brokers
    #[arg(long)]
    zookeeper: bool,
    #[command(flatten)]
    write: WriteArgs,
}

/// A bare number would be bytes, which nobody means.
fn parse_size(text: &str) -> Result<String, String> {
    let is_usable =
        Size::parse(text).is_some_and(|size| !size.is_zero()) && text.ends_with(['i', 'M', 'G', 'T', 'P']);
    is_usable.then(|| text.to_owned()).ok_or_else(|| "expected a size such as 200Gi or 2Ti".to_owned())
}

pub async fn run(args: ResizeArgs, globals: &Globals) -> Result<Exit> {
    let target = args.target.parse(&[Kind::Kafka, Kind::NodePool])?;
    let session = writing::connect(args.write.timeout, globals).await?;
    let volume = args.volume.map(|id| VolumeId(id.into()));
    let edit = Resize {
        target: target.in_namespace(session.namespace()),
        size: args.size,
        volume,
        zookeeper: args.zookeeper,
    };
    writing::run(&session, &edit, &args.write, globals).await
}
