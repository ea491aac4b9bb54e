use clap::Args;
use serde::Serialize;

use super::args::{FleetArgs, OutputArg};
use super::{Exit, Globals};
use crate::base::failure::Result;
use crate::checks::Skipped;
use crate::cluster::ConnectionOptions;
use crate::model::ResourceId;
use crate::model::record::Record;
use crate::model::resource::Within;
use crate::ops::live::fleet::{Unreachable, in_contexts};
use crate::ops::live::history::{History, HistoryQuery, WITH_HISTORY, read_history};
use crate::ops::report::Whereabouts;
use crate::ops::target;
use crate::ops::target::Target;
use crate::output;
use crate::output::footer::{describe_place, skipped_line};
use crate::output::{data, progress, terminal};

/// Show the recorded changes of replica counts, newest first
///
/// Merges your own records with those that teammates left on the resources. Naming a Kafka also selects
/// its node pools. When the cluster cannot be reached, your own are still shown.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi history kafka/my-cluster
  kubectl strimzi history -A -o json")]
pub struct HistoryArgs {
    #[arg(num_args = 1..=2, value_name = "TARGET", help = target::HELP)]
    target: Vec<String>,
    #[command(flatten)]
    fleet: FleetArgs,
    /// Also show the records of earlier resources that had the same name
    #[arg(long)]
    include_replaced: bool,
    #[command(flatten)]
    output: OutputArg,
}

#[derive(Serialize)]
struct Item<'a> {
    #[serde(flatten)]
    record: &'a Record,
    context: &'a str,
}

#[derive(Serialize)]
struct Listing<'a> {
    items: Vec<Item<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<Skipped>,
    #[serde(flatten)]
    place: Option<&'a Whereabouts>,
}

pub async fn run(args: HistoryArgs, globals: &Globals) -> Result<Exit> {
    let FleetArgs { all_namespaces, contexts } = args.fleet;
    let query = HistoryQuery {
        target: Target::optional(&args.target, &WITH_HISTORY)?,
        all_namespaces,
        includes_replaced: args.include_replaced,
    };
    let read = async |options: &ConnectionOptions| read_history(options, &query, progress::show).await;
    let (records, place, unreachable) = if contexts.is_empty() {
        let History { records, place, unread } = read(&globals.connection).await?;
        if let Some(failure) = unread {
            terminal::notice(&format!(
                "showing only the local records, as the cluster could not be read: {failure}"
            ));
        }
        (records, Some(place), Vec::new())
    } else {
        let (histories, mut unreachable) = in_contexts(&globals.connection, &contexts, read).await?;
        let mut all = Vec::new();
        for (context, History { records, place, unread }) in histories {
            unreachable.extend(unread.map(|failure| Unreachable::new(place.context, failure)));
            all.extend(records.into_iter().map(|record| Record {
                resource: ResourceId { within: Some(context.clone()), ..record.resource },
                ..record
            }));
        }
        (all, None, unreachable)
    };

    let item = |record| Item { record, context: context_of(record, place.as_ref()) };
    let listing = Listing {
        items: records.iter().map(item).collect(),
        skipped: unreachable.iter().map(Unreachable::as_skipped).collect(),
        place: place.as_ref(),
    };
    let whereabouts = place.as_ref().map_or("these contexts".to_owned(), describe_place);
    match data::render(&listing, args.output.output) {
        Some(text) => terminal::print(&text)?,
        None if records.is_empty() && unreachable.is_empty() => {
            terminal::log(&format!("No scaling records in {whereabouts}."))
        }
        None => {
            terminal::print(&output::history::render(
                &records,
                &unreachable,
                globals.view(args.output.output),
                all_namespaces,
            ))?;
            if let Some(line) = skipped_line(&listing.skipped, true)
                .or(place.as_ref().map(|_| format!("Read in {whereabouts}.")))
            {
                terminal::say(&line);
            }
        }
    }
    Unreachable::as_failure(&unreachable).map(|()| Exit::Clean)
}

fn context_of<'a>(record: &'a Record, place: Option<&'a Whereabouts>) -> &'a str {
    record
        .resource
        .within
        .as_deref()
        .map(Within::name)
        .or(place.map(|place| &*place.context))
        .unwrap_or_default()
}
