//! Sends the writes and records them, in an order that a crash cannot make untrue: the pending
//! row first, then the write with its receipt, then the rest.

use std::collections::{BTreeMap, HashSet};

use k8s_openapi::jiff::Timestamp;

use super::dry_run::DryRun;
use crate::base::failure::{Failure, Result};
use crate::base::words;
use crate::cluster::write::Write;
use crate::cluster::{ApiError, Session, write};
use crate::history::Database;
use crate::model::authored::authored;
use crate::model::record::{Entry, Place, Record, State, annotation};
use crate::model::snapshot::Snapshot;
use crate::model::{Resource, ResourceId};
use crate::operator::effects::{Effects, ReplicaChange};
use crate::operator::storage::overrides;

pub enum Stop {
    Finished,
    Conflict,
    Failed(Failure),
}

pub struct Sent {
    pub result: Resource,

    pub records: Vec<Record>,
}

/// What one command has written so far, over all its attempts.
pub struct Writer<'a> {
    session: &'a Session,
    command: &'static str,
    keeps_history: bool,
    /// The database and the user's name, from the first write that needs a record.
    recorder: Option<(Database, String)>,
    pub sent: Vec<Sent>,
    /// Sent, with no answer so far.
    pub unconfirmed: Option<ResourceId>,
    /// The resources whose status we appended to, as they were afterwards.
    pub announced: BTreeMap<ResourceId, Resource>,
}

/// The changes that make a record: those of a count that the resource already had.
fn recorded_changes<'a>(
    write: &'a Write,
    effects: &'a Effects,
) -> impl Iterator<Item = (&'a Resource, &'a ReplicaChange)> {
    let own = effects.changes.iter().filter(|change| change.resource == write.wanted.id);
    own.filter_map(|change| Some((write.live.as_ref()?, change))).filter(|(live, change)| {
        change.previous_replicas == change.component.replicas(live)
            && change.replicas == change.component.replicas(&write.wanted)
            && change.previous_replicas != change.replicas
    })
}

impl<'a> Writer<'a> {
    pub fn new(session: &'a Session, command: &'static str, keeps_history: bool) -> Self {
        Self {
            session,
            command,
            keeps_history,
            recorder: None,
            sent: Vec::new(),
            unconfirmed: None,
            announced: BTreeMap::new(),
        }
    }

    pub fn written(&self) -> Vec<ResourceId> {
        self.sent.iter().map(|sent| sent.result.id.clone()).collect()
    }

    /// A failure between two attempts must not hide what the first one wrote.
    pub fn with_progress(&self, mut failure: Failure) -> Failure {
        if !self.sent.is_empty() {
            failure.message +=
                &format!(". Written before that, and nothing else: {}", words::list(self.written()));
        }
        failure
    }

    pub async fn commit(&mut self, dry_run: &DryRun, effects: &Effects) -> Result<Stop> {
        let needs_records =
            dry_run.needed().any(|(write, _)| recorded_changes(write, effects).next().is_some());
        if self.keeps_history && needs_records && self.recorder.is_none() {
            self.recorder =
                Some((Database::open_for_writing(self.session.server())?, self.session.user_name().await));
        }
        let written: HashSet<_> = self.written().into_iter().collect();
        for (write, expected) in dry_run.needed().filter(|(write, _)| !written.contains(&write.wanted.id)) {
            let record = |(live, change)| {
                let mut record =
                    self.pending_record(live, expected, change, dry_run.proposal.undoes.clone())?;
                record.entry.ahead = !write.carries_receipt();
                Some(record)
            };
            let records: Vec<Record> = recorded_changes(write, effects).filter_map(record).collect();
            if let Err(failure) = self.in_database(&records, Database::insert) {
                return Ok(Stop::Failed(failure));
            }
            self.unconfirmed = Some(write.wanted.id.clone());
            match self.send(write, expected, &records).await {
                Ok(result) => self.complete(write, result, records),
                Err(error) => return Ok(self.give_up(write, &records, error).await),
            }
        }
        Ok(Stop::Finished)
    }

    fn pending_record(
        &self,
        live: &Resource,
        expected: &Resource,
        change: &ReplicaChange,
        undoes: Option<String>,
    ) -> Option<Record> {
        let (_, user) = self.recorder.as_ref()?;
        let [before, after] =
            [live, expected].map(|resource| change.component.path("storage").find(&resource.body));
        let entry = Entry {
            id: uuid::Uuid::new_v4().to_string(),
            time: Timestamp::now(),
            user: user.clone(),
            command: self.command.to_owned(),
            uid: live.uid().to_owned(),
            component: change.component,
            previous_replicas: change.previous_replicas,
            replicas: change.replicas,
            previous_node_ids: change.previous_node_ids.clone(),
            node_ids: change.node_ids.clone(),
            // Exact, because the write is guarded by the version that was read.
            generation: live.generation() + 1,
            removed_overrides: overrides::removed(before, after),
            undoes,
            ahead: false,
        };
        let [storage_before, storage_after] =
            [before, after].map(|storage| storage.is_object().then(|| storage.clone()));
        Some(Record {
            state: State::Pending,
            storage_before,
            storage_after,
            ..Record::applied(live, entry, Place::Database)
        })
    }

    fn in_database(
        &self,
        records: &[Record],
        change: impl Fn(&Database, &Record) -> Result<()>,
    ) -> Result<()> {
        let Some((database, _)) = &self.recorder else { return Ok(()) };
        records.iter().try_for_each(|record| change(database, record))
    }

    async fn send(
        &self,
        write: &Write,
        expected: &Resource,
        records: &[Record],
    ) -> Result<Resource, ApiError> {
        match write.send(self.session, records).await {
            Err(error) if error.leaves_doubt() => {
                write.has_arrived(self.session, expected, records).await.ok_or(error)
            }
            // Some proxy has answered with the resource as it was.
            Ok(result)
                if write.live.as_ref().is_some_and(|live| {
                    live.body == result.body && authored(&live.body) != authored(&expected.body)
                }) =>
            {
                Err(self.session.api.garbled(&"it does not hold the change"))
            }
            answer => answer,
        }
    }

    /// The write is made, so from here on trouble is a notice and not a failure.
    fn complete(&mut self, write: &Write, result: Resource, records: Vec<Record>) {
        if let Err(failure) = self
            .in_database(&records, |database, record| database.set_state(&record.entry.id, State::Applied))
        {
            self.session.remark(format!(
                "the write was made, and a later command will complete its record: {failure}"
            ));
        }
        if !records.is_empty() && write.live.as_ref().is_some_and(annotation::is_mangled) {
            self.session.remark(format!(
                "the annotation {} on {} was unreadable, and has been started afresh",
                annotation::NAME,
                result.id
            ));
        }
        self.unconfirmed = None;

        self.sent.push(Sent { result, records });
    }

    async fn give_up(&mut self, write: &Write, records: &[Record], error: ApiError) -> Stop {
        let id = &write.wanted.id;
        if error.leaves_doubt() {
            let failure = Failure::from(error)
                .during(format!("the write of {id} was sent once, and is not known to have been stored"));
            let hint = if records.is_empty() {
                "Look at the resource before you repeat it."
            } else {
                "`kubectl strimzi history` will tell whether it was."
            };
            return Stop::Failed(failure.hint(hint));
        }
        self.unconfirmed = None;
        // A record that cannot be withdrawn now is settled by the next command.
        write.withdraw(self.session, records).await.ok();
        self.in_database(records, |database, record| database.withdraw(&record.entry.id)).ok();
        if error.is_stale_read() {
            return Stop::Conflict;
        }
        Stop::Failed(Failure::from(error).during(format!("{id} was not written")))
    }

    /// Comes after all the writes, since a status write would make our own next write conflict.
    pub async fn announce(&mut self, before: &Snapshot) {
        for (sent, record) in
            self.sent.iter().flat_map(|sent| sent.records.iter().map(move |record| (sent, record)))
        {
            let id = sent.result.reconciled_with();
            let written = self.sent.iter().map(|sent| &sent.result).find(|result| result.id == id);
            let Some(reporter) = self.announced.get(&id).or(written).or(before.resources.get(&id)) else {
                continue;
            };
            match write::append_condition(self.session, reporter.clone(), record).await {
                Ok(reporter) => {
                    self.announced.insert(id, reporter);
                }
                Err(error) => {
                    let cause =
                        if error.is_forbidden() { "you may not write its status" } else { error.message() };
                    self.session.remark(format!(
                        "no ScalingRequested condition on {id}: {cause}. The history and the annotation \
                         have the record"
                    ));
                }
            }
        }
    }
}
