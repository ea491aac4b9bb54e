use clap::Args;

use super::args::WriteArgs;
use super::{Exit, Globals};
use crate::base::failure::{Failure, Result};
use crate::checks::{COUNT_CHANGED, DATA_NOT_RESTORED};
use crate::cluster::Session;
use crate::cluster::write::Write;
use crate::model::record::{self, Place};
use crate::model::snapshot::Snapshot;
use crate::model::{Component, Kind};
use crate::operator::rescale::Rescale;
use crate::operator::storage::overrides;
use crate::ops::pipeline::{self, Edit, Proposal};
use crate::ops::target::{self, Target};

/// Return to the previous replica count
///
/// Takes back the latest record, with the same node IDs and the overrides that it removed. It is judged and recorded like any scale, so a second undo takes back the first. Deleted data does not come back.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi undo knp/brokers --dry-run
  kubectl strimzi undo kafka/my-cluster --zookeeper")]
pub struct UndoArgs {
    #[arg(required = true, num_args = 1..=2, value_name = "TARGET", help = target::HELP)]
    target: Vec<String>,
    /// Undo the scale of the Kafka's ZooKeeper instead of its brokers
    #[arg(long)]
    zookeeper: bool,
    #[command(flatten)]
    write: WriteArgs,
}

struct Undo {
    target: Target,
    zookeeper: bool,
    /// The record chosen in the first attempt. After a conflict, a newer one is someone else's.
    chosen: std::cell::OnceCell<String>,
}

pub async fn run(args: UndoArgs, globals: &Globals) -> Result<Exit> {
    let target = Target::parse(&args.target, &Kind::SCALABLE)?;
    let session = pipeline::connect(&args.write, globals).await?;
    let edit = Undo {
        target: target.in_namespace(session.namespace()),
        zookeeper: args.zookeeper,
        chosen: Default::default(),
    };
    pipeline::run(&session, &edit, &args.write, globals).await
}

impl Edit for Undo {
    fn command(&self) -> &'static str {
        "undo"
    }

    async fn read(&self, session: &Session) -> Result<Snapshot> {
        self.target.read(session).await
    }

    fn propose(&self, snapshot: &Snapshot) -> Result<Proposal> {
        let (live, component) = self.target.scalable(snapshot, self.zookeeper)?;
        let records = record::applied(
            live,
            component,
            snapshot.resources.get(&live.reconciled_with()),
            &snapshot.facts.records,
        );
        let nothing = || {
            Failure::new(format!("there is no recorded scale of {} ({component}) to undo", live.id))
                .hint("Use scale --replicas N.")
        };
        let record = records.last().ok_or_else(nothing)?;
        let (entry, count, path) = (&record.entry, component.replicas(live), component.path("replicas"));
        let refuse = |message: String| {
            let finding = COUNT_CHANGED
                .at(live, path.clone(), message)
                .hint("Read the history, then set the count that you want with scale.");
            Ok(Proposal { findings: vec![finding], ..Proposal::default() })
        };
        let last_scale = format!("from {} to {}", entry.previous_replicas, entry.replicas);
        if count != entry.replicas {
            return refuse(format!(
                "Someone else has changed the count since: the last recorded scale went {last_scale}, but it is now {count}."
            ));
        }
        let follows_ours =
            record.place != Place::Database && records.iter().any(|earlier| earlier.place == Place::Database);
        if follows_ours || *self.chosen.get_or_init(|| entry.id.clone()) != entry.id {
            return refuse(format!(
                "Someone else has changed the count since: {} scaled {last_scale}.",
                entry.user
            ));
        }

        let mut rescale = Rescale::new(snapshot, live, component, entry.previous_replicas);
        if let Err(problem) = rescale.end_with(&entry.previous_node_ids) {
            return refuse(format!("The same nodes cannot come back, as {problem}."));
        }
        let restores_overrides = rescale.behaviour.overrides.are_honoured();
        if let Some(storage) = rescale.storage().filter(|_| restores_overrides) {
            overrides::restore(storage, &entry.removed_overrides);
        }
        let holds_data = Component::stateless(live.id.kind).is_none();
        let caveat = DATA_NOT_RESTORED.at(
            live,
            path,
            format!("This takes back the scale {last_scale}. Data that was deleted does not come back."),
        );
        let (writes, findings) =
            (vec![Write::patch(live, rescale.body)], Vec::from_iter(holds_data.then_some(caveat)));
        Ok(Proposal { writes, findings, undoes: Some(entry.id.clone()), ..Proposal::default() })
    }
}
