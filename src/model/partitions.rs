//! What Kafka itself says of its brokers and partitions.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::ResourceId;
use super::node_ids::{NodeId, NodeIds};
use super::snapshot::{Facts, Known};
use crate::base::words::{count, some_of};

#[derive(Debug, Clone)]
pub struct KafkaState {
    /// The brokers that the controllers count as alive.
    pub registered: NodeIds,
    /// The brokers that did not answer, each with the reason.
    pub silent: BTreeMap<NodeId, String>,
    /// The brokers that answer, but unlike the others do not reach the controllers.
    pub cut_off: NodeIds,
    /// By topic, then by number. There are none while the metadata is frozen.
    pub partitions: Vec<Partition>,
    /// The topics whose partitions or minimum came with an error, each with that error.
    pub unread_topics: BTreeMap<String, String>,
    pub disks: BTreeMap<NodeId, Vec<Disk>>,
    /// The partitions that are being moved.
    pub moving: Known<Vec<String>>,
    /// None under ZooKeeper.
    pub quorum: Option<Known<Quorum>>,
    /// They are asked only when the quorum gives no answer.
    pub silent_controllers: NodeIds,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Partition {
    #[serde(skip)]
    pub topic: Arc<str>,
    #[serde(rename = "partition")]
    pub index: i32,
    pub leader: Option<NodeId>,
    pub replicas: Vec<NodeId>,
    #[serde(rename = "isr")]
    pub in_sync: Vec<NodeId>,
    /// None when the topic's config came with an error.
    #[serde(rename = "minIsr")]
    pub minimum: Option<usize>,
    /// Of its largest replica.
    pub bytes: Option<u64>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Disk {
    pub path: String,
    pub total_bytes: Option<u64>,
    pub usable_bytes: Option<u64>,
    /// What the partitions on it take. A failed disk does not say.
    pub bytes: Option<u64>,
    #[serde(rename = "failed")]
    pub has_failed: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Quorum {
    pub leader: NodeId,
    pub voters: NodeIds,
    pub lagging: NodeIds,
}

impl Partition {
    pub fn is_offline(&self) -> bool {
        self.leader.is_none()
    }

    pub fn is_under_replicated(&self) -> bool {
        self.in_sync.len() < self.replicas.len()
    }

    pub fn is_under_minimum(&self) -> bool {
        self.is_under_replicated() && self.minimum.is_some_and(|minimum| self.in_sync.len() < minimum)
    }

    /// The operator looks only at partitions that have a replica to spare when all is well.
    pub fn holds_restart_of(&self, broker: NodeId) -> bool {
        let Some(minimum) = self.minimum else { return false };
        let is_needed = self.in_sync.len() == minimum && self.in_sync.contains(&broker);
        let is_short = self.in_sync.len() < minimum && self.replicas.contains(&broker);
        self.replicas.len() > minimum && (is_needed || is_short)
    }

    pub fn stops_without(&self, broker: NodeId) -> bool {
        let Some(minimum) = self.minimum else { return false };
        self.replicas.len() <= minimum && self.in_sync.contains(&broker)
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.topic, self.index)
    }
}

/// `3 partitions (orders-0, orders-1, clicks-4)`.
pub fn named(partitions: &[&Partition]) -> String {
    format!("{} ({})", count(partitions.len(), "partition"), some_of(partitions, 6))
}

impl Disk {
    pub fn percent_used(&self) -> Option<u64> {
        let (total, usable) = self.total_bytes.zip(self.usable_bytes)?;
        (total.saturating_sub(usable).saturating_mul(100)).checked_div(total)
    }
}

impl KafkaState {
    pub fn of(registered: NodeIds) -> Self {
        Self {
            registered,
            silent: BTreeMap::new(),
            cut_off: NodeIds::default(),
            partitions: Vec::new(),
            unread_topics: BTreeMap::new(),
            disks: BTreeMap::new(),
            moving: Ok(Vec::new()),
            quorum: None,
            silent_controllers: NodeIds::default(),
        }
    }

    /// With no controller to lead, brokers go on answering from what they last knew.
    pub fn is_frozen(&self) -> bool {
        self.quorum.as_ref().is_some_and(Result::is_err)
    }

    /// Whether the topic's partitions and its minimum were both read, if it exists.
    pub fn knows(&self, topic: &str) -> bool {
        !self.is_frozen() && !self.unread_topics.contains_key(topic)
    }

    /// Why `partitions` may lack some, or their minimum. Finding none at fault then proves nothing.
    pub fn why_incomplete(&self) -> Option<String> {
        if self.is_frozen() {
            return Some("no broker reaches a leading controller, so they are out of date".to_owned());
        }
        let error = self.unread_topics.values().next()?;
        Some(format!("{error} for {}", some_of(self.unread_topics.keys(), 6)))
    }

    pub fn partition_mut(&mut self, topic: &str, index: i32) -> Option<&mut Partition> {
        let place =
            self.partitions.binary_search_by(|one| (&*one.topic, one.index).cmp(&(topic, index))).ok()?;
        self.partitions.get_mut(place)
    }

    pub fn partitions_where(&self, test: impl Fn(&Partition) -> bool) -> Vec<&Partition> {
        self.partitions.iter().filter(|partition| test(partition)).collect()
    }

    pub fn replicas_on(&self, broker: NodeId) -> usize {
        self.partitions.iter().filter(|partition| partition.replicas.contains(&broker)).count()
    }

    pub fn bytes_on(&self, broker: NodeId) -> Option<u64> {
        self.disks.get(&broker)?.iter().map(|disk| disk.bytes).sum()
    }

    pub fn room_on(&self, broker: NodeId) -> Option<u64> {
        self.disks.get(&broker)?.iter().map(|disk| disk.usable_bytes).sum()
    }

    /// The partitions that keep the operator from restarting any of these brokers.
    pub fn holding(&self, brokers: &NodeIds) -> Vec<&Partition> {
        self.partitions_where(|partition| brokers.iter().any(|broker| partition.holds_restart_of(broker)))
    }
}

/// Why the operator does not restart a pod, as a sentence or two.
pub fn why_held(facts: &Facts, kafka: &ResourceId) -> String {
    let state = match facts.kafka.get(kafka) {
        None => {
            return "The usual cause is a partition at its minimum ISR (min.insync.replicas). \
                    Add --kafka to see which."
                .to_owned();
        }
        Some(Err(reason)) => {
            return format!(
                "The usual cause is a partition at its minimum ISR, but Kafka could not be asked: {reason}."
            );
        }
        Some(Ok(state)) => state,
    };
    let holding = state.holding(&state.registered);
    if holding.is_empty()
        && let Some(reason) = state.why_incomplete()
    {
        return format!("The usual cause is a partition at its minimum ISR, but {reason}.");
    }
    if holding.is_empty() {
        return "No partition is at its minimum ISR now. If the controllers are all up, try again."
            .to_owned();
    }
    format!("A restart would take {} below the minimum ISR.", named(&holding))
}
