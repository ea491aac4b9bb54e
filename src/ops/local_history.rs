//! Reading the local history, which several commands can do without.

use crate::base::failure::{Failure, Result};
use crate::cluster::Session;
use crate::history::Database;
use crate::model::record::Record;
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, Resources};

/// The local records, without creating a database.
pub fn records(server: &str, namespace: Option<&str>, live: &Resources) -> Result<Vec<Record>> {
    Database::open_existing(server)?
        .map_or(Ok(Vec::new()), |database| Ok(database.settled(database.records(namespace)?, live)))
}

/// Returns what is wrong with the database instead of failing, as the cluster holds records too.
pub fn add_to(session: &Session, snapshot: &mut Snapshot) -> Option<Failure> {
    let live = &snapshot.resources;
    let scalable = Kind::SCALABLE.into_iter().flat_map(|kind| live.of_kind(kind));
    let read = |database: Database| Ok(database.settled(database.recent_records(scalable)?, live));
    Database::open_existing(session.server())
        .and_then(|database| database.map_or(Ok(Vec::new()), read))
        .map(|records| snapshot.facts.records = records)
        .err()
}

pub fn remark_if_unread(session: &Session, problem: Option<Failure>) {
    if let Some(problem) = problem {
        session.remark(format!("going on without the local history: {problem}"));
    }
}
