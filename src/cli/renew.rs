use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::args::{TargetArg, WriteArgs};
use super::{Exit, Globals, writing};
use crate::base::failure::Result;
use crate::model::Kind;
use crate::ops::write::edits::renew::{Authority, Renew};

/// Ask the operator to renew a certificate authority
///
/// It says what restarts and what clients must do. With --wait, it ends once every pod has the new
/// certificate. It refuses an authority of your own.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi renew kafka/my-cluster --ca cluster --wait
  kubectl strimzi renew kafka/my-cluster --ca clients --replace-key")]
pub struct RenewArgs {
    #[command(flatten)]
    target: TargetArg,
    /// Which of the two authorities
    #[arg(long, value_name = "CA")]
    #[arg(value_parser = PossibleValuesParser::new(["cluster", "clients"]).map(authority_named))]
    ca: Authority,
    /// Make a new key too, as after a leak
    #[arg(long)]
    replace_key: bool,
    #[command(flatten)]
    write: WriteArgs,
}

fn authority_named(name: String) -> Authority {
    if name == "cluster" { Authority::Cluster } else { Authority::Clients }
}

pub async fn run(args: RenewArgs, globals: &Globals) -> Result<Exit> {
    let target = args.target.parse(&[Kind::Kafka])?;
    let session = writing::connect(args.write.timeout, globals).await?;
    let edit = Renew {
        target: target.in_namespace(session.namespace()),
        authority: args.ca,
        replaces_key: args.replace_key,
    };
    writing::run(&session, &edit, &args.write, globals).await
}
