//! The one way to a snapshot of a live cluster, so that every command judges it as the same release.

use crate::base::failure::Result;
use crate::cluster::Session;
use crate::cluster::facts::FactRequest;
use crate::model::release::NamedRelease;
use crate::model::snapshot::Snapshot;

/// Reads the resources, and beside them the wanted facts and what tells the release.
pub async fn gather(
    session: &Session,
    release_flag: Option<&NamedRelease>,
    resources: impl Future<Output = Result<Snapshot>>,
    mut wanted: FactRequest,
) -> Result<Snapshot> {
    // During an upgrade of the operator, only its own pod says which release will judge an edit.
    wanted.operator.get_or_insert_with(|| session.namespace().to_owned());
    let (mut snapshot, facts) = futures::try_join!(resources, session.read_facts(&wanted))?;
    facts.add_to(&mut snapshot);
    snapshot.facts.release_flag = release_flag.cloned();
    Ok(snapshot)
}
