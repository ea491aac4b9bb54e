//! A new size for one volume.

use super::{Edit, Proposal};
use crate::base::edit::FieldEdit;
use crate::base::failure::{Failure, Result};
use crate::base::words::list;
use crate::cluster::Session;
use crate::cluster::write::Write;
use crate::model::size::Size;
use crate::model::snapshot::Snapshot;
use crate::model::volume::VolumeId;
use crate::model::{Component, Kind};
use crate::operator::storage;
use crate::operator::storage::Volume;
use crate::ops::target::Target;

pub struct Resize {
    pub target: Target,
    pub size: String,
    pub volume: Option<VolumeId>,
    pub zookeeper: bool,
}

impl Edit for Resize {
    fn command(&self) -> &'static str {
        "resize"
    }

    async fn read(&self, session: &Session) -> Result<Snapshot> {
        self.target.read(session).await
    }

    fn propose(&self, snapshot: &Snapshot) -> Result<Proposal> {
        let (live, component) = self.target.scalable(snapshot, self.zookeeper).or_else(|failure| {
            // Unlike a scale, this is safe for a lone pool of both roles.
            match snapshot.resources.members(&self.target.find(snapshot)?.id, Kind::NodePool)[..] {
                [only] if !self.zookeeper => Ok((only, Component::Pool)),
                _ => Err(failure),
            }
        })?;
        let path = component.path("storage");
        let volumes = storage::persistent_volumes(path.find(&live.body));
        let choices =
            || list(volumes.iter().map(|volume| format!("{} ({})", list(volume.id), volume.size_text())));
        let is_chosen = |volume: &&Volume| {
            self.volume.is_none() || volume.id.or(volume.json["id"].as_i64().map(VolumeId)) == self.volume
        };
        let volume = match (&volumes.iter().filter(is_chosen).collect::<Vec<_>>()[..], self.volume) {
            ([only], _) => *only,
            _ if volumes.is_empty() => {
                return Err(Failure::new(format!("{} has no persistent volume", live.id))
                    .hint("Ephemeral storage cannot be resized."));
            }
            (_, Some(_)) if volumes[0].id.is_none() => {
                return Err(Failure::new(format!("{} has one volume, with no ID", live.id))
                    .hint("Leave out --volume."));
            }
            (_, Some(id)) => {
                return Err(Failure::new(format!("{} has no persistent volume {id}", live.id))
                    .hint(format!("Give --volume one of: {}.", choices())));
            }
            (_, None) => {
                return Err(Failure::new(format!("{} has several volumes", live.id))
                    .hint(format!("Choose one with --volume: {}.", choices())));
            }
        };
        let mut body = live.body.clone();
        if volume.size() != Size::parse(&self.size) {
            FieldEdit::Set(path.join(&volume.path).key("size"), self.size.as_str().into()).apply(&mut body);
        }
        Ok(Proposal { writes: vec![Write::patch(live, body)], ..Proposal::default() })
    }
}
