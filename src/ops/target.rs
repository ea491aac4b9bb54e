//! TARGET: how it is spelled, read and resolved.

use std::path::Path;

use futures::future::join_all;

use crate::base::failure::{Cause, Failure, Result};
use crate::base::words;
use crate::cluster::Session;
use crate::model::snapshot::Snapshot;
use crate::model::stored::Stored;
use crate::model::{Component, Kind, Resource, ResourceId, Resources};
use crate::operator::detect::detect;
use crate::operator::layout::Layout;

pub const HELP: &str = "KIND/NAME, KIND NAME, or a name that only one resource has";

#[derive(Debug, Clone)]
pub struct Target {
    /// The one kind that was named, or all that the command takes.
    kinds: Vec<Kind>,
    pub name: String,
    /// The name came without a kind.
    is_bare: bool,
    namespace: String,
    /// Of several resources with the name, those of these kinds count.
    preferred: &'static [Kind],
}

/// A resource can be named like a folder, so only a spelling that is usual for a path counts.
fn is_a_file(word: &str) -> bool {
    let is_spelled_as_path = [".yaml", ".yml", ".json", "/"].iter().any(|ending| word.ends_with(ending))
        || word.starts_with(['.', '/']);
    is_spelled_as_path && Path::new(word).exists()
}

/// Those that the server has, and that a read of the namespace's clusters does not bring anyway.
fn kinds_to_get(kinds: &[Kind], session: &Session) -> Vec<Kind> {
    kinds.iter().copied().filter(|kind| !kind.has_nodes() && session.served.has(*kind)).collect()
}

impl Target {
    pub fn optional(words: &[String], accepted: &[Kind]) -> Result<Option<Self>> {
        (!words.is_empty()).then(|| Self::parse(words, accepted)).transpose()
    }

    pub fn parse(words: &[String], accepted: &[Kind]) -> Result<Self> {
        let spelled = words.join("/");
        let (kind, name) =
            spelled.split_once('/').map_or((None, spelled.as_str()), |(kind, name)| (Some(kind), name));
        if let Some(file) = words.first().filter(|word| is_a_file(word)) {
            return Err(Failure::new(format!("{file} is a file or a folder, and not a resource")).hint(
                format!("Files follow -f, as in: kubectl strimzi check -f {}", words::shell_word(file)),
            ));
        }
        if name.is_empty() || name.contains('/') || name.starts_with('.') {
            return Err(Failure::new(format!("\"{}\" is not one resource", words.join(" ")))
                .hint("Write it as kafka/my-cluster, or as: knp brokers"));
        }
        let unfit = |problem| {
            Failure::new(problem)
                .hint(format!("Use one of: {}.", words::list(accepted.iter().map(|kind| kind.singular()))))
        };
        let kinds = match kind.map(|word| (word, Kind::spelled(word))) {
            None => accepted.to_vec(),
            Some((_, Some(kind))) if accepted.contains(&kind) => vec![kind],
            Some((_, Some(kind))) => return Err(unfit(format!("this command does not take a {kind}"))),
            Some((word, None)) => return Err(unfit(format!("\"{word}\" is not a Strimzi kind"))),
        };
        Ok(Self {
            kinds,
            name: name.to_owned(),
            is_bare: kind.is_none(),
            namespace: String::new(),
            preferred: &[],
        })
    }

    pub fn of(id: &ResourceId) -> Self {
        Self {
            kinds: vec![id.kind],
            name: id.name.clone(),
            is_bare: false,
            namespace: id.namespace.clone(),
            preferred: &[],
        }
    }

    /// Every kind that users write.
    pub fn any_kind() -> Vec<Kind> {
        Kind::familiar().filter(|kind| *kind != Kind::PodSet).collect()
    }

    pub fn in_namespace(self, namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), ..self }
    }

    pub fn preferring(self, preferred: &'static [Kind]) -> Self {
        Self { preferred, ..self }
    }

    pub fn may_be(&self, kind: Kind) -> bool {
        self.kinds.contains(&kind)
    }

    pub fn names(&self, id: &ResourceId) -> bool {
        self.may_be(id.kind) && id.name == self.name
    }

    /// The namespace's clusters, and whatever else the target could be.
    pub async fn read(&self, session: &Session) -> Result<Snapshot> {
        // Topics and users are often named after what uses them. A command that prefers some kinds
        // looks for them only when nothing else has the name.
        let has_a_preference = !self.preferred.is_empty() && self.kinds.len() > 1;
        let mut first = Vec::new();
        let mut last = Vec::new();
        for kind in kinds_to_get(&self.kinds, session) {
            if has_a_preference && kind.is_numerous() {
                last.push(kind);
            } else {
                first.push(kind);
            }
        }
        let scope = [Some(self.namespace.as_str())];
        let (mut snapshot, found) =
            futures::try_join!(session.read(&scope, &[]), self.get_as(&first, session))?;
        snapshot.resources.extend(found);
        if self.find_among(&snapshot.resources).is_err() {
            snapshot.resources.extend(self.get_as(&last, session).await?);
        }
        self.add_namesakes(session, &mut snapshot).await;
        Ok(snapshot)
    }

    /// For a bare name that was not found, so that the failure can say what it is instead.
    pub async fn add_namesakes(&self, session: &Session, snapshot: &mut Snapshot) {
        let is_found = self.candidates(&snapshot.resources).any(|found| found.id.name == self.name);
        if is_found || !self.is_bare {
            return;
        }
        let mut untaken = kinds_to_get(&Self::any_kind(), session);
        untaken.retain(|kind| !self.may_be(*kind));
        snapshot.resources.extend(self.get_as(&untaken, session).await.unwrap_or_default());
    }

    async fn get_as(&self, kinds: &[Kind], session: &Session) -> Result<Vec<Resource>> {
        let ids: Vec<_> =
            kinds.iter().map(|kind| ResourceId::new(*kind, &self.namespace, &self.name)).collect();
        let mut found = Vec::new();
        for answer in join_all(ids.iter().map(|id| session.get(id))).await {
            match answer {
                Err(error) if error.is_forbidden() && self.kinds.len() > 1 => {}
                answer => found.extend(answer?),
            }
        }
        Ok(found)
    }

    pub fn find<'a>(&self, snapshot: &'a Snapshot) -> Result<&'a Resource> {
        let unlisted = self
            .kinds
            .iter()
            .find_map(|kind| snapshot.facts.why_absent(&ResourceId::new(*kind, &self.namespace, &self.name)));
        self.find_among(&snapshot.resources).map_err(|failure| match unlisted {
            Some(reason) => Failure::new(format!("{reason} in namespace {}", self.namespace))
                .hint("Check the namespace, or ask for that right."),
            None => failure,
        })
    }

    pub fn find_among<'a>(&self, resources: &'a Resources) -> Result<&'a Resource> {
        let mut matches: Vec<_> =
            self.candidates(resources).filter(|found| found.id.name == self.name).collect();
        if matches.iter().any(|found| self.preferred.contains(&found.id.kind)) {
            matches.retain(|found| self.preferred.contains(&found.id.kind));
        }
        match matches[..] {
            [only] => Ok(only),
            [] => Err(self.not_found(resources).caused_by(Cause::NoTarget)),
            _ => Err(Failure::new(format!("several resources are named \"{}\"", self.name))
                .hint(format!("Name one of: {}.", words::list(matches.iter().map(|found| &found.id))))),
        }
    }

    fn candidates<'a>(&self, resources: &'a Resources) -> impl Iterator<Item = &'a Resource> {
        self.kinds.iter().flat_map(|kind| resources.of_kind(*kind))
    }

    fn not_found(&self, resources: &Resources) -> Failure {
        let name = &self.name;
        let known = words::some_of(self.candidates(resources).map(|found| &found.id), 6);
        let hint = if known.is_empty() {
            "Check the name, and the namespace (-n).".to_owned()
        } else {
            format!("There is: {known}.")
        };
        if self.is_bare {
            let namesake =
                resources.all_stored().map(Stored::id).find(|id| id.name == *name && id.kind != Kind::PodSet);
            if let Some(other) = namesake {
                return Failure::new(format!("{name} is a {}, which this command does not take", other.kind))
                    .hint(hint);
            }
            if let Some(kind) = Kind::spelled(name) {
                let mut names = Vec::from_iter(resources.of_kind(kind).map(|found| found.id.name.as_str()));
                if names.is_empty() {
                    names.push("NAME");
                }
                let choices = words::some_of(names.iter().map(|one| format!("{name}/{one}")), 6);
                return Failure::new(format!("{name} is a kind, and not a name"))
                    .hint(format!("Name one: {choices}"));
            }
        }
        let what = if let [kind] = self.kinds[..] { kind.name() } else { "Strimzi resource" };
        let place = if self.namespace.is_empty() {
            "the files".to_owned()
        } else {
            format!("namespace {}", self.namespace)
        };
        Failure::new(format!("found no {what} named \"{name}\" in {place}")).hint(hint)
    }

    /// The resource and the component whose count `scale` and `undo` change.
    pub fn scalable<'a>(&self, snapshot: &'a Snapshot, zookeeper: bool) -> Result<(&'a Resource, Component)> {
        let resource = self.find(snapshot)?;
        let id = &resource.id;
        if zookeeper && id.kind != Kind::Kafka {
            return Err(Failure::new(format!("--zookeeper needs a Kafka, not {id}")).hint("Name the Kafka."));
        }
        if id.kind != Kind::Kafka {
            return Ok((resource, Component::stateless(id.kind).unwrap_or(Component::Pool)));
        }
        let layout = Layout::of(
            id,
            &snapshot.resources,
            detect(id, &[&snapshot.resources], &snapshot.facts).behaviour(),
        );
        let broker_only: Vec<_> =
            layout.groups.iter().filter(|group| group.roles.broker && !group.roles.controller).collect();
        match broker_only[..] {
            _ if zookeeper && layout.uses_zookeeper => Ok((resource, Component::ZooKeeper)),
            _ if zookeeper => {
                Err(Failure::new(format!("{id} does not use ZooKeeper")).hint("Leave out --zookeeper."))
            }
            [only] => Ok((only.resource, only.component)),
            _ => {
                let pools = layout.groups.iter().filter(|group| group.is_pool());
                let pools = words::list(
                    pools.map(|pool| format!("{} ({})", pool.resource.id, pool.roles.names().join(", "))),
                );
                let hint = if pools.is_empty() {
                    "It has no pool that you can list; create one first.".to_owned()
                } else {
                    format!("Name one of: {pools}.")
                };
                Err(Failure::new(format!("{id} uses node pools, and has no single broker-only pool"))
                    .hint(hint))
            }
        }
    }
}
