//! The scaling records of one context: the user's own, and those that teammates left on the resources.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::base::failure::{Failure, Result};
use crate::base::notice::{Notice, Notify};
use crate::base::words;
use crate::cluster::{Connection, ConnectionOptions, Session};
use crate::model::record::{Record, annotation};
use crate::model::{Kind, Resources};
use crate::ops::local_history;
use crate::ops::report::Whereabouts;
use crate::ops::target::Target;

pub const WITH_HISTORY: [Kind; 6] =
    [Kind::Kafka, Kind::NodePool, Kind::Connect, Kind::MirrorMaker2, Kind::Bridge, Kind::MirrorMaker];

#[derive(Clone)]
pub struct HistoryQuery {
    pub target: Option<Target>,
    pub all_namespaces: bool,
    pub includes_replaced: bool,
}

pub struct History {
    /// Newest first.
    pub records: Vec<Record>,
    pub place: Whereabouts,
    /// Why only the local records are there.
    pub unread: Option<Failure>,
}

pub async fn read_history(
    options: &ConnectionOptions,
    query: &HistoryQuery,
    notify: Notify,
) -> Result<History> {
    let remark = |text: String| notify(Notice::Remark(text));
    let connection = Connection::require(options).await?;
    let server = connection.server.clone();
    let namespace = connection.namespace().to_owned();
    let scope = (!query.all_namespaces).then_some(namespace.as_str());
    let place = Whereabouts { context: connection.context.clone(), namespace: scope.map(str::to_owned) };
    let target = query.target.clone().map(|target| target.in_namespace(&namespace));
    let reading = async {
        let session = Session::open(connection, options, notify).await?;
        let mut snapshot = session.read(&[scope], &WITH_HISTORY).await?;
        if let Some(target) = &target {
            target.add_namesakes(&session, &mut snapshot).await;
        }
        Ok::<_, Failure>(snapshot)
    };
    let live = reading.await;
    let nothing = Resources::default();
    let resources = live.as_ref().map_or(&nothing, |snapshot| &snapshot.resources);
    let mut records = match local_history::records(&server, scope, resources) {
        Err(failure) if live.is_ok() => {
            remark(format!("showing only the records on the resources: {failure}"));
            Vec::new()
        }
        records => records?,
    };
    add_teammates(&mut records, resources, notify);
    if let Some(target) = target {
        let is_of_cluster =
            |record: &Record| target.may_be(Kind::Kafka) && record.cluster.as_ref() == Some(&target.name);
        records.retain(|record| target.names(&record.resource) || is_of_cluster(record));
        if records.is_empty()
            && !resources.iter().any(|found| target.names(&found.id))
            && let Some(snapshot) = live.as_ref().ok()
        {
            target.find(snapshot)?;
        }
    }
    for reason in live.iter().filter_map(|snapshot| snapshot.facts.why_unlisted(&WITH_HISTORY)) {
        remark(format!("teammates' records may be missing: {reason}"));
    }
    if !query.includes_replaced {
        drop_replaced(&mut records, resources, notify);
    }
    newest_first(&mut records);
    Ok(History { records, place, unread: live.err() })
}

fn add_teammates(records: &mut Vec<Record>, live: &Resources, notify: Notify) {
    let known: HashSet<String> = records.iter().map(|record| record.entry.id.clone()).collect();
    for resource in live.iter() {
        if annotation::is_mangled(resource) {
            notify(Notice::Remark(format!(
                "the annotation {} on {} is unreadable; the next scale starts it afresh",
                annotation::NAME,
                resource.id
            )));
        }
        records.extend(
            annotation::records(resource).into_iter().filter(|record| !known.contains(&record.entry.id)),
        );
    }
}

/// A recreated resource inherits nothing.
fn drop_replaced(records: &mut Vec<Record>, live: &Resources, notify: Notify) {
    let before = records.len();
    records.retain(|record| {
        live.get(&record.resource).is_none_or(|resource| resource.uid() == record.entry.uid)
    });
    if before > records.len() {
        notify(Notice::Remark(format!(
            "--include-replaced shows {} of earlier resources with the same name",
            words::count(before - records.len(), "more record")
        )));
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
