//! What a rule about one resource needs to know of the others.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::context::Context;
use super::finding::Findings;
use crate::base::words::some_of;
use crate::model::stored::Stored;
use crate::model::{Kind, Resource, ResourceId};
use crate::operator::workers::worker_identity;

/// Each is built when it is first needed.
#[derive(Default)]
pub struct Index<'a> {
    kafkas: OnceLock<HashMap<&'a str, Vec<&'a Resource>>>,
    /// By their Kafka and their `topicName`.
    named_topics: OnceLock<HashMap<(ResourceId, &'a str), Vec<&'a Stored>>>,
    workers: OnceLock<HashMap<WorkerName<'a>, Vec<&'a Resource>>>,
}

/// A namespace, a Kafka's address, and a group ID or topic there.
type WorkerName<'a> = (&'a str, &'a str, String);

/// That a resource is not there, in words that claim no more than the input shows.
pub struct Absence {
    pub problem: String,
    pub hint: String,
}

fn grouped<K: std::hash::Hash + Eq, V>(pairs: impl Iterator<Item = (K, V)>) -> HashMap<K, Vec<V>> {
    let mut groups: HashMap<K, Vec<V>> = HashMap::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups
}

fn worker_names(workers: &Resource) -> impl Iterator<Item = WorkerName<'_>> {
    worker_identity(workers).into_iter().map(|(address, name)| (workers.id.namespace.as_str(), address, name))
}

impl<'a> Context<'a> {
    /// For the resource that a label names. None, with the check skipped, when nothing can be said.
    pub fn absence(&self, id: &ResourceId, out: &mut Findings) -> Option<Absence> {
        let others = self.after.in_namespace(id.kind, &id.namespace).map(|other| other.id.name.as_str());
        let mut others = some_of(others.take(100), 5);
        if others.is_empty() && !self.facts.in_repository.contains(&(id.kind, id.name.clone())) {
            let anywhere = self.facts.in_repository.iter().filter(|(kind, _)| *kind == id.kind);
            others = some_of(anywhere.map(|(_, name)| name), 5);
        }
        let doubt = if self.facts.elsewhere.contains(&(id.kind, id.name.clone())) {
            Some("it is in another environment, and more than one could be meant".to_owned())
        } else if !self.is_live() && (others.is_empty() || self.facts.has_unread_files) {
            Some("it is not in the files".to_owned())
        } else {
            None
        };
        let doubt = self.facts.why_absent(id).or(doubt);
        if let Some(reason) = doubt {
            out.skip(format!("what depends on {id}"), reason);
            return None;
        }
        let place = if self.is_live() { "in this namespace" } else { "among these files" };
        let hint = match others.as_str() {
            "" => format!("Create the {}, or correct the label.", id.kind),
            _ => format!("Label it for one of: {others}."),
        };
        Some(Absence { problem: format!("No {} {place} is named {}", id.kind, id.name), hint })
    }

    /// In any namespace, since an entity operator can watch another.
    pub fn kafkas_named(&self, name: &str) -> &[&'a Resource] {
        let index = || grouped(self.after.of_kind(Kind::Kafka).map(|kafka| (kafka.id.name.as_str(), kafka)));
        self.index.kafkas.get_or_init(index).get(name).map_or(&[], Vec::as_slice)
    }

    /// The first few KafkaTopics that stand for this topic of this Kafka.
    pub fn topics_named(&self, kafka: &ResourceId, name: &str) -> Vec<&'a Stored> {
        let key =
            |topic: &'a Stored| Some(((topic.kafka_id()?, topic.summary().topic_name.as_deref()?), topic));
        let index: &HashMap<(ResourceId, &str), _> =
            self.index.named_topics.get_or_init(|| grouped(self.after.all_stored().filter_map(key)));
        let by_own_name = self.after.stored(&kafka.sibling(Kind::Topic, name));
        let by_own_name = by_own_name
            .filter(|topic| topic.summary().topic_name.is_none() && topic.kafka_id().as_ref() == Some(kafka));
        index.get(&(kafka.clone(), name)).into_iter().flatten().copied().take(8).chain(by_own_name).collect()
    }

    /// Another Connect cluster on the same Kafka, with a name that both use.
    pub fn shares_identity_with(&self, workers: &Resource) -> Option<(&'a Resource, String)> {
        let all = self.after.of_kind(Kind::Connect).chain(self.after.of_kind(Kind::MirrorMaker2));
        let names = all.flat_map(|other| worker_names(other).map(move |name| (name, other)));
        let index: &HashMap<WorkerName, _> = self.index.workers.get_or_init(|| grouped(names));
        // A config provider gives each its own value.
        let mut own =
            worker_names(workers).filter(|(_, address, name)| !address.is_empty() && !name.contains("${"));
        own.find_map(|name| Some((*index.get(&name)?.iter().find(|other| other.id != workers.id)?, name.2)))
    }
}
