//! Taking back the latest scale.

use super::{Edit, Proposal};
use crate::base::failure::{Failure, Result};
use crate::checks::rules::commands::{COUNT_CHANGED, DATA_NOT_RESTORED};
use crate::cluster::Session;
use crate::cluster::write::Write;
use crate::model::record::Place;
use crate::model::snapshot::Snapshot;
use crate::model::{Component, record};
use crate::operator::rescale::Rescale;
use crate::operator::storage::overrides;
use crate::ops::target::Target;

pub struct Undo {
    pub target: Target,
    pub zookeeper: bool,
    /// The record chosen in the first attempt. After a conflict, a newer one is someone else's.
    pub chosen: std::cell::OnceCell<String>,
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
        let entry = &record.entry;
        let count = component.replicas(live);
        let path = component.path("replicas");
        let refuse = |message: String| {
            let finding = COUNT_CHANGED
                .at(live, path.clone(), message)
                .hint("Read the history, then set the count that you want with scale.");
            Ok(Proposal { findings: vec![finding], ..Proposal::default() })
        };
        let last_scale = format!("from {} to {}", entry.previous_replicas, entry.replicas);
        if count != entry.replicas {
            return refuse(format!(
                "Someone else has changed the count since: the last recorded scale went {last_scale}, but \
                 it is now {count}."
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
        if restores_overrides && let Some(storage) = rescale.storage() {
            overrides::restore(storage, &entry.removed_overrides);
        }
        let holds_data = Component::stateless(live.id.kind).is_none();
        let caveat = DATA_NOT_RESTORED.at(
            live,
            path,
            format!("This takes back the scale {last_scale}. Data that was deleted does not come back."),
        );
        let writes = vec![Write::patch(live, rescale.body)];
        let findings = Vec::from_iter(holds_data.then_some(caveat));
        Ok(Proposal { writes, findings, undoes: Some(entry.id.clone()), ..Proposal::default() })
    }
}
