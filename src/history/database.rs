//! The whole history, in SQLite.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::Type;
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, TransactionBehavior, params};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::base::failure::{Failure, Result};
use crate::base::json::Json;
use crate::model::outcome::Outcome;
use crate::model::record::{Entry, Place, Record, State, annotation};
use crate::model::{Resource, ResourceId, Resources};
use crate::operator::storage::overrides;

/// Added to, never edited. The position of the last one applied is SQLite's `user_version`.
const MIGRATIONS: [&str; 1] = [include_str!("../../migrations/0001_scaling_records.sql")];
const WRITERS_PATIENCE: Duration = Duration::from_secs(20);
/// A reader can do without the database.
const READERS_PATIENCE: Duration = Duration::from_secs(2);

const LARGEST_FULLY_CHECKED: u64 = 2 << 20;
/// A verdict needs only a resource's latest records.
const RECENT_RECORDS: i64 = 100;
/// In one namespace. A resource that was last scaled before those still has its annotation.
const ROWS_SEARCHED: i64 = 1000;

/// The records of one API server.
pub struct Database {
    connection: Connection,
    path: PathBuf,
    server: String,
}

/// Never beside the binary, because krew deletes that folder on an upgrade.
fn location() -> Result<PathBuf> {
    let chosen =
        std::env::var_os("KUBECTL_STRIMZI_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = chosen.or_else(|| Some(dirs::data_local_dir()?.join("kubectl-strimzi")));
    let homeless = || {
        Failure::new("found no data folder for the history")
            .hint("Set KUBECTL_STRIMZI_HOME to a writable folder.")
    };
    Ok(folder.ok_or_else(homeless)?.join("history.db"))
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::new(format!("cannot use the history database {}: {cause}", path.display())).hint(
        "Set KUBECTL_STRIMZI_HOME to a writable folder, or pass --no-history to write without a record.",
    )
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::new(format!(
        "the history database {} is corrupt ({cause}) and was left untouched",
        path.display()
    ))
    .hint(
        "Move the file aside to start a new one; sqlite3's .recover may salvage its rows. Or pass \
         --no-history to write without a record.",
    )
}

fn explain(path: &Path, error: rusqlite::Error) -> Failure {
    let is_bad_row = matches!(
        error,
        rusqlite::Error::FromSqlConversionFailure(..) | rusqlite::Error::IntegralValueOutOfRange(..)
    );
    let is_bad_file =
        matches!(error.sqlite_error_code(), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt));
    if is_bad_row || is_bad_file { damaged(path, error) } else { unusable(path, error) }
}

impl Database {
    /// Opens the database if there is one, so that reading leaves nothing behind.
    pub fn open_existing(server: &str) -> Result<Option<Self>> {
        let path = location()?;
        path.exists().then(|| Self::open(path, server, OpenFlags::SQLITE_OPEN_READ_WRITE)).transpose()
    }

    pub fn open_for_writing(server: &str) -> Result<Self> {
        let path = location()?;
        let mut folder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder
            .recursive(true)
            .create(path.parent().unwrap_or(&path))
            .map_err(|error| unusable(&path, error))?;
        let database =
            Self::open(path, server, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        // Writing into a damaged file could destroy what can still be recovered. Reading all of a
        // large one would take longer than the write, so there the pages that it touches must do.
        if database.path.metadata().is_ok_and(|file| file.len() > LARGEST_FULLY_CHECKED) {
            return Ok(database);
        }
        let health: String =
            database.run(|sql| sql.pragma_query_value(None, "quick_check", |row| row.get(0)))?;
        if health == "ok" {
            Ok(database)
        } else {
            Err(damaged(&database.path, "it fails SQLite's integrity check"))
        }
    }

    /// Keeps the rollback journal: writes are rare, and WAL does not work on network home folders.
    fn open(path: PathBuf, server: &str, flags: OpenFlags) -> Result<Self> {
        let opened = Connection::open_with_flags(&path, flags).and_then(|mut connection| {
            let is_writer = flags.contains(OpenFlags::SQLITE_OPEN_CREATE);
            connection.busy_timeout(if is_writer { WRITERS_PATIENCE } else { READERS_PATIENCE })?;
            Ok((migrate(&mut connection)?, connection))
        });
        let (format, connection) = opened.map_err(|error| explain(&path, error))?;
        if format > MIGRATIONS.len() {
            let known = MIGRATIONS.len();
            let problem = format!(
                "the history database {} has format {format}, newer than this release's {known}",
                path.display()
            );
            return Err(Failure::new(problem)
                .hint("Upgrade the plugin, or pass --no-history to write without a record."));
        }
        Ok(Self { connection, path, server: server.to_owned() })
    }

    fn run<T>(&self, statement: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        statement(&self.connection).map_err(|error| explain(&self.path, error))
    }

    fn execute(&self, statement: &str, values: &[&dyn rusqlite::ToSql]) -> Result<()> {
        self.run(|sql| sql.execute(statement, values)).map(drop)
    }

    pub fn insert(&self, record: &Record) -> Result<()> {
        let Record { resource, entry, .. } = record;
        self.execute(
            "INSERT INTO scaling_records (id, server, time, user, command, kind, namespace, name, uid, \
             cluster, component,
                previous_replicas, replicas, previous_node_ids, node_ids, storage_before, storage_after, \
             generation, state, undoes)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                entry.id,
                self.server,
                entry.time.to_string(),
                entry.user,
                entry.command,
                resource.kind.name(),
                resource.namespace,
                resource.name,
                entry.uid,
                record.cluster,
                entry.component.to_string(),
                entry.previous_replicas,
                entry.replicas,
                json!(entry.previous_node_ids).to_string(),
                json!(entry.node_ids).to_string(),
                record.storage_before.as_ref().map(Value::to_string),
                record.storage_after.as_ref().map(Value::to_string),
                entry.generation,
                record.state.to_string(),
                entry.undoes,
            ],
        )
    }

    /// `applied` is final: a reader that saw the resource just before the write cannot take it back.
    pub fn set_state(&self, id: &str, state: State) -> Result<()> {
        self.execute(
            "UPDATE scaling_records SET state = ? WHERE id = ? AND state != 'applied'",
            params![state.to_string(), id],
        )
    }

    /// For a write that the server turned down.
    pub fn withdraw(&self, id: &str) -> Result<()> {
        self.execute("DELETE FROM scaling_records WHERE id = ? AND state != 'applied'", params![id])
    }

    /// An outcome is replaced only by the news that the scale has finished after all.
    pub fn set_outcome(&self, id: &str, outcome: Outcome) -> Result<()> {
        self.execute(
            "UPDATE scaling_records SET outcome = ?1 WHERE id = ?2 AND state = 'applied'
 AND (outcome IS NULL OR (?1 = 'done' AND outcome != 'superseded'))",
            params![json!(outcome).text(), id],
        )
    }

    /// Oldest first.
    pub fn records(&self, namespace: Option<&str>) -> Result<Vec<Record>> {
        self.run(|sql| {
            sql.prepare(
                "SELECT * FROM scaling_records WHERE server = ?1 AND (?2 IS NULL OR namespace = ?2) ORDER \
                 BY rowid",
            )?
            .query_map(params![self.server, namespace], read_row)?
            .collect()
        })
    }

    /// The latest records of these resources, oldest first.
    pub fn recent_records<'a>(&self, resources: impl Iterator<Item = &'a Resource>) -> Result<Vec<Record>> {
        self.run(|sql| {
            let mut latest = sql.prepare(
                "SELECT * FROM scaling_records WHERE server = ?1 AND namespace = ?2 AND kind = ?3 AND name \
                 = ?4
                    AND rowid > coalesce((SELECT rowid FROM scaling_records WHERE server = ?1 AND namespace \
                 = ?2
                                          ORDER BY rowid DESC LIMIT 1 OFFSET ?5), 0)
                 ORDER BY rowid DESC LIMIT ?6",
            )?;
            let mut records = Vec::new();
            for ResourceId { kind, namespace, name, .. } in resources.map(|resource| &resource.id) {
                for record in latest.query_map(
                    params![self.server, namespace, kind.name(), name, ROWS_SEARCHED, RECENT_RECORDS],
                    read_row,
                )? {
                    records.push(record?);
                }
            }
            records.reverse();
            Ok(records)
        })
    }

    /// The records, with those that a crash or a held scale left open settled from the live resources.
    pub fn settled(&self, mut records: Vec<Record>, live: &Resources) -> Vec<Record> {
        let mut is_writable = true;
        for record in records.iter_mut().filter(|record| record.outcome == Some(Outcome::HeldBack)) {
            if record.has_completed(live) {
                record.outcome = Some(Outcome::Done);
                is_writable = is_writable && self.set_outcome(&record.entry.id, Outcome::Done).is_ok();
            }
        }
        for record in records.iter_mut().filter(|record| record.state != State::Applied) {
            let resource = live.get(&record.resource).filter(|resource| resource.uid() == record.entry.uid);
            let Some(fate) = resource.map(|resource| annotation::fate(record, resource)) else {
                continue;
            };
            // A request can arrive after its sender died, so a receipt overrules any earlier verdict.
            if fate == State::Applied || record.state == State::Pending {
                record.state = fate;
                // On a locked or read-only file the same verdict is simply reached again next time.
                is_writable = is_writable && self.set_state(&record.entry.id, fate).is_ok();
            }
        }
        records
    }
}

/// Returns the format that the file has afterwards.
fn migrate(connection: &mut Connection) -> rusqlite::Result<usize> {
    let format = |sql: &Connection| {
        sql.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0).map(|n| n as usize))
    };
    if format(connection)? < MIGRATIONS.len() {
        // Read again under the write lock, since another process may have got there first.
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (migration, number) in MIGRATIONS.iter().zip(1..).skip(format(&transaction)?) {
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", number)?;
        }
        transaction.commit()?;
    }
    format(connection)
}

fn decode<T: DeserializeOwned>(value: serde_json::Result<Value>) -> rusqlite::Result<T> {
    value
        .and_then(serde_json::from_value)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))
}

fn read_row(row: &Row) -> rusqlite::Result<Record> {
    let word = |column| row.get::<_, Option<String>>(column).map(|text| Ok(json!(text)));
    let document = |column| {
        row.get::<_, Option<String>>(column)
            .map(|text| serde_json::from_str(text.as_deref().unwrap_or("null")))
    };
    let (before, after): (Option<Value>, Option<Value>) =
        (decode(document("storage_before")?)?, decode(document("storage_after")?)?);
    Ok(Record {
        resource: ResourceId {
            kind: decode(word("kind")?)?,
            namespace: row.get("namespace")?,
            name: row.get("name")?,
            within: None,
        },
        cluster: row.get("cluster")?,
        entry: Entry {
            id: row.get("id")?,
            time: decode(word("time")?)?,
            user: row.get("user")?,
            command: row.get("command")?,
            uid: row.get("uid")?,
            component: decode(word("component")?)?,
            previous_replicas: row.get("previous_replicas")?,
            replicas: row.get("replicas")?,
            previous_node_ids: decode(document("previous_node_ids")?)?,
            node_ids: decode(document("node_ids")?)?,
            generation: row.get("generation")?,
            removed_overrides: before
                .as_ref()
                .zip(after.as_ref())
                .map(|(a, b)| overrides::removed(a, b))
                .unwrap_or_default(),
            undoes: row.get("undoes")?,
            ahead: false,
        },
        state: decode(word("state")?)?,
        outcome: decode(word("outcome")?)?,
        storage_before: before,
        storage_after: after,
        place: Place::Database,
    })
}
