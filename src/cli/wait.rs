use std::time::Duration;

use clap::Args;

use super::args::{KafkaArg, OutputArg, ReleaseArg, TargetArg, wait_limit};
use super::{Exit, Globals, writing};
use crate::base::failure::Result;
use crate::cluster::options::parse_duration;
use crate::observe::goal::Goal;
use crate::ops;
use crate::ops::options::CheckOptions;
use crate::ops::report::{Report, Whereabouts};
use crate::ops::target::Target;
use crate::ops::write::pipeline::WriteOptions;
use crate::output::footer::describe_place;
use crate::output::terminal;

/// Wait until the operator has finished with a resource, whoever changed it
///
/// For a change that Git, Helm or kubectl made. It writes nothing, and needs only read rights. A Kafka stands
/// for its pools too.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi wait kafka/my-cluster --timeout 30m")]
pub struct WaitArgs {
    #[command(flatten)]
    target: TargetArg,
    /// How long to wait; 0 for no limit [default: 15m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    release: ReleaseArg,
    #[command(flatten)]
    kafka: KafkaArg,
    #[command(flatten)]
    output: OutputArg,
}

pub async fn run(args: WaitArgs, globals: &Globals) -> Result<Exit> {
    let target = args.target.parse(&Target::any_kind())?;
    let session = writing::connect(args.timeout, globals).await?;
    let target = target.in_namespace(session.namespace());
    let snapshot = target.read(&session).await?;
    let goal = Goal::of_state(target.find(&snapshot)?, &snapshot);

    let checking = CheckOptions {
        release: args.release.strimzi_version,
        asks_kafka: args.kafka.is_on(),
        flags: globals.connection.as_flags(),
        ..CheckOptions::default()
    };
    let options = WriteOptions { checking, is_dry_run: false, keeps_history: false };
    let view = globals.view(args.output.output);
    let place = Whereabouts::of(&session, Some(session.namespace()));
    if view.is_table() {
        terminal::print(&terminal::paragraph(&format!("Waiting in {}.", describe_place(&place)), "", "  "))?;
    }
    let outcomes = ops::live::wait::wait(&session, vec![goal], &options, wait_limit(args.timeout)).await;
    writing::finish(&Report { outcomes, place: Some(place), ..Report::default() }, view)
}
