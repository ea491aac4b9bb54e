use std::cmp::Reverse;
use std::collections::HashSet;

use clap::Args;

use super::args::OutputArg;
use super::{Exit, Globals};
use crate::base::failure::Result;
use crate::base::words;
use crate::cluster::session::Scope;
use crate::cluster::{Connection, Session};
use crate::model::record::{Record, annotation};
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, Resources};
use crate::ops::local_history;
use crate::ops::target::{self, Target};
use crate::output::{self, data, progress, terminal};

/// Show the recorded changes of replica counts, newest first
///
/// Merges your own records with those that teammates left on the resources. A Kafka brings its pools. When the cluster cannot be reached, your own are still shown.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi history kafka/my-cluster
  kubectl strimzi history -A -o json")]
pub struct HistoryArgs {
    #[arg(num_args = 1..=2, value_name = "TARGET", help = target::HELP)]
    target: Vec<String>,
    /// Look in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Also show the records of earlier resources that had the same name
    #[arg(long)]
    include_replaced: bool,
    #[command(flatten)]
    output: OutputArg,
}

pub async fn run(args: HistoryArgs, globals: &Globals) -> Result<Exit> {
    let kinds = [&Kind::SCALABLE[..], &[Kind::MirrorMaker]].concat();
    let connection = Connection::require(&globals.connection).await?;
    let (server, namespace) = (connection.server.clone(), connection.namespace().to_owned());
    let target = Target::optional(&args.target, &kinds)?.map(|target| target.in_namespace(&namespace));
    let scope = (!args.all_namespaces).then_some(namespace.as_str());

    let live = read_cluster(connection, scope, &kinds, globals).await;
    let nothing = Resources::default();
    let resources = live.as_ref().map_or(&nothing, |snapshot| &snapshot.resources);
    let mut records = match local_history::records(&server, scope, resources) {
        Err(failure) if live.is_ok() => {
            terminal::notice(&format!("showing only the records on the resources: {failure}"));
            Vec::new()
        }
        records => records?,
    };
    add_teammates(&mut records, resources);
    if let Some(target) = &target {
        let is_of_cluster =
            |record: &Record| target.may_be(Kind::Kafka) && record.cluster.as_ref() == Some(&target.name);
        records.retain(|record| target.names(&record.resource) || is_of_cluster(record));
    }
    match (&live, &target) {
        (Err(failure), _) => terminal::notice(&format!(
            "showing only the local records, as the cluster could not be read: {failure}"
        )),
        (Ok(snapshot), Some(target))
            if records.is_empty() && !resources.iter().any(|found| target.names(&found.id)) =>
        {
            target.find(snapshot)?;
        }
        (Ok(snapshot), _) => {
            snapshot.facts.unlisted.iter().filter(|(kind, _)| kinds.contains(kind)).for_each(|(_, reason)| {
                terminal::notice(&format!("teammates' records may be missing: {reason}"))
            })
        }
    }
    if !args.include_replaced {
        drop_replaced(&mut records, resources);
    }
    newest_first(&mut records);

    match data::render_items(&records, args.output.output) {
        Some(text) => terminal::print(&text)?,
        None if records.is_empty() => terminal::log(&format!(
            "No scaling records in {}.",
            scope.map_or("any namespace".to_owned(), |name| format!("namespace {name}"))
        )),
        None => terminal::print(&output::history::render(
            &records,
            globals.view(args.output.output),
            args.all_namespaces,
        ))?,
    }
    Ok(Exit::Clean)
}

async fn read_cluster(
    connection: Connection,
    scope: Scope<'_>,
    kinds: &[Kind],
    globals: &Globals,
) -> Result<Snapshot> {
    Session::open(connection, &globals.connection, progress::show).await?.read(&[scope], kinds).await
}

fn add_teammates(records: &mut Vec<Record>, live: &Resources) {
    let known: HashSet<String> = records.iter().map(|record| record.entry.id.clone()).collect();
    for resource in live.iter() {
        if annotation::is_mangled(resource) {
            terminal::notice(&format!(
                "the annotation {} on {} is unreadable; the next scale starts it afresh",
                annotation::NAME,
                resource.id
            ));
        }
        records.extend(
            annotation::records(resource).into_iter().filter(|record| !known.contains(&record.entry.id)),
        );
    }
}

/// A recreated resource inherits nothing.
fn drop_replaced(records: &mut Vec<Record>, live: &Resources) {
    let before = records.len();
    records.retain(|record| {
        live.get(&record.resource).is_none_or(|resource| resource.uid() == record.entry.uid)
    });
    if before > records.len() {
        terminal::notice(&format!(
            "--include-replaced shows {} of earlier resources with the same name",
            words::count(before - records.len(), "more record")
        ));
    }
}

/// Teammates' clocks differ, so within one resource the generation decides.
fn newest_first(records: &mut [Record]) {
    records.sort_by(|a, b| {
        (&a.entry.uid, a.entry.generation, a.entry.time).cmp(&(
            &b.entry.uid,
            b.entry.generation,
            b.entry.time,
        ))
    });
    let mut times = std::collections::HashMap::new();
    for chain in records.chunk_by(|a, b| a.entry.uid == b.entry.uid) {
        let mut latest = chain[0].entry.time;
        for (position, record) in chain.iter().enumerate() {
            latest = latest.max(record.entry.time);
            times.insert(record.entry.id.clone(), (latest, position));
        }
    }
    records.sort_by_key(|record| Reverse(times.get(&record.entry.id).copied()));
}
