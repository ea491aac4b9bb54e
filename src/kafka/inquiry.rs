//! Asks a cluster's nodes for its state. A node that does not answer is named, and another is tried.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    BrokerId, DescribeConfigsResponse, DescribeLogDirsResponse, MetadataResponse,
};
use tokio::io::{AsyncRead, AsyncWrite};

use super::connection::{Connection, Question};
use crate::base::words::some_of;
use crate::model::partitions::{Disk, KafkaState, Partition, Quorum};
use crate::model::snapshot::Known;
use crate::model::{NodeId, NodeIds};

/// A voter that has not fetched for this long is not following the leader.
const LONGEST_LAG_MS: i64 = 10_000;

#[derive(Clone, Copy)]
pub enum Port {
    Brokers = 9091,
    Controllers = 9090,
}

/// Gives a stream to a node, with TLS already in place.
pub trait Dial {
    type Stream: AsyncRead + AsyncWrite + Unpin;
    async fn dial(&self, node: NodeId, port: Port) -> Known<Self::Stream>;
}

pub struct Inquiry<'a, D> {
    pub dialer: &'a D,
    pub brokers: NodeIds,
    /// Empty under ZooKeeper.
    pub controllers: NodeIds,
    /// For each step on a connection.
    pub deadline: Duration,
}

struct Greeting {
    broker: NodeId,
    disks: DescribeLogDirsResponse,
    /// None under ZooKeeper.
    quorum: Option<Known<Quorum>>,
}

impl Greeting {
    fn is_current(&self) -> bool {
        self.quorum.as_ref().is_none_or(Result::is_ok)
    }
}

fn node(id: BrokerId) -> Option<NodeId> {
    u32::try_from(id.0).ok().map(NodeId)
}

fn nodes(ids: &[BrokerId]) -> Vec<NodeId> {
    ids.iter().copied().filter_map(node).collect()
}

fn refused(error_code: i16) -> Known<()> {
    match ResponseError::try_from_code(error_code) {
        Some(error) => Err(format!("Kafka answered {error}")),
        None => Ok(()),
    }
}

impl<D: Dial> Inquiry<'_, D> {
    async fn open(&self, node: NodeId, port: Port) -> Known<Connection<D::Stream>> {
        let stream = tokio::time::timeout(self.deadline, self.dialer.dial(node, port)).await;
        let stream = stream
            .map_err(|_| format!("no answer within {}", humantime::format_duration(self.deadline)))??;
        Connection::open(stream, self.deadline).await
    }

    /// What one broker says of itself. The controllers answer for the quorum, so that shows whether
    /// the broker reaches them.
    async fn greet(&self, broker: NodeId) -> Known<(Greeting, Connection<D::Stream>)> {
        let mut connection = self.open(broker, Port::Brokers).await?;
        let disks = connection.ask(Question::disks()).await?;
        refused(disks.error_code)?;
        let quorum =
            if self.controllers.is_empty() { None } else { Some(quorum_from(&mut connection).await) };
        Ok((Greeting { broker, disks, quorum }, connection))
    }

    async fn state_from(
        &self,
        greeting: &Greeting,
        mut connection: Connection<D::Stream>,
    ) -> Known<KafkaState> {
        // A question about the quorum that got no answer leaves the connection unusable.
        if connection.has_failed() {
            connection = self.open(greeting.broker, Port::Brokers).await?;
        }
        let metadata = connection.ask(Question::metadata()).await?;
        refused(metadata.error_code)?;
        let registered = metadata.brokers.iter().filter_map(|broker| node(broker.node_id)).collect();
        let mut state = KafkaState { quorum: greeting.quorum.clone(), ..KafkaState::of(registered) };
        if state.is_frozen() {
            state.moving = Err("the controllers do not answer".to_owned());
            state.silent_controllers = self.silent_controllers().await;
            return Ok(state);
        }
        let names = metadata.topics.iter().filter_map(|topic| topic.name.as_ref()).map(|name| name.as_str());
        let settings = connection.ask(Question::minimum_isr(names)).await?;
        add_partitions(&mut state, &metadata, &settings);
        state.moving = moves_from(&mut connection).await;
        Ok(state)
    }

    pub async fn run(&self) -> Known<KafkaState> {
        let answers = join_all(self.brokers.iter().map(|broker| self.greet(broker))).await;
        let mut silent = BTreeMap::new();
        let mut greetings = Vec::new();
        let mut connections = Vec::new();
        for (broker, answer) in self.brokers.iter().zip(answers) {
            match answer {
                Ok((greeting, connection)) => {
                    greetings.push(greeting);
                    connections.push(connection);
                }
                Err(reason) => {
                    silent.insert(broker, reason);
                }
            }
        }
        let mut cut_off = NodeIds::default();
        if greetings.iter().any(Greeting::is_current) {
            cut_off = greetings.iter().filter(|one| !one.is_current()).map(|one| one.broker).collect();
        }

        for (greeting, connection) in greetings.iter().zip(connections) {
            if cut_off.contains(greeting.broker) {
                continue;
            }
            match self.state_from(greeting, connection).await {
                Ok(mut state) => {
                    for one in &greetings {
                        add_disks(&mut state, one.broker, &one.disks);
                    }
                    return Ok(KafkaState { silent, cut_off, ..state });
                }
                Err(reason) => {
                    silent.insert(greeting.broker, reason);
                }
            }
        }
        let reasons = silent.iter().map(|(broker, reason)| format!("broker {broker}: {reason}"));
        Err(format!("no broker answered; {}", some_of(reasons, 3)))
    }

    async fn silent_controllers(&self) -> NodeIds {
        let answers =
            join_all(self.controllers.iter().map(|controller| self.open(controller, Port::Controllers)))
                .await;
        self.controllers
            .iter()
            .zip(answers)
            .filter(|(_, answer)| answer.is_err())
            .map(|(controller, _)| controller)
            .collect()
    }
}

fn add_partitions(state: &mut KafkaState, metadata: &MetadataResponse, settings: &DescribeConfigsResponse) {
    let mut minimums = HashMap::new();
    for topic in &settings.results {
        let value = topic.configs.first().and_then(|setting| setting.value.as_ref()?.parse::<usize>().ok());
        minimums.insert(topic.resource_name.as_str(), (topic.error_code, value));
    }
    for topic in &metadata.topics {
        let name: Arc<str> = topic.name.as_ref().map_or("", |name| name.as_str()).into();
        let (settings_error, minimum) = minimums.get(&*name).copied().unwrap_or_default();
        // It was deleted between the two requests.
        if topic.error_code == 0 && settings_error == ResponseError::UnknownTopicOrPartition.code() {
            continue;
        }
        if let Err(reason) = refused(topic.error_code) {
            state.unread_topics.insert(name.to_string(), reason);
            continue;
        }
        // Without its minimum, a partition still shows whether it is offline.
        let minimum = refused(settings_error)
            .and(minimum.ok_or_else(|| "Kafka gave no min.insync.replicas".to_owned()));
        if let Err(reason) = &minimum {
            state.unread_topics.insert(name.to_string(), reason.clone());
        }
        let minimum = minimum.ok();
        for partition in &topic.partitions {
            state.partitions.push(Partition {
                topic: name.clone(),
                index: partition.partition_index,
                leader: node(partition.leader_id),
                replicas: nodes(&partition.replica_nodes),
                in_sync: nodes(&partition.isr_nodes),
                minimum,
                bytes: None,
            });
        }
    }
    state.partitions.sort_by(|one, other| (&one.topic, one.index).cmp(&(&other.topic, other.index)));
}

fn add_disks(state: &mut KafkaState, broker: NodeId, answer: &DescribeLogDirsResponse) {
    let mut disks = Vec::new();
    for folder in &answer.results {
        let mut bytes = 0;
        for topic in &folder.topics {
            for replica in &topic.partitions {
                let size = u64::try_from(replica.partition_size).unwrap_or(0);
                bytes += size;
                if let Some(partition) = state.partition_mut(&topic.name, replica.partition_index) {
                    partition.bytes = partition.bytes.max(Some(size));
                }
            }
        }
        disks.push(Disk {
            path: folder.log_dir.to_string(),
            // Kafka before 3.3 gives -1.
            total_bytes: folder.total_bytes.try_into().ok(),
            usable_bytes: folder.usable_bytes.try_into().ok(),
            bytes: (folder.error_code == 0).then_some(bytes),
            has_failed: folder.error_code != 0,
        });
    }
    state.disks.insert(broker, disks);
}

async fn moves_from(connection: &mut Connection<impl AsyncRead + AsyncWrite + Unpin>) -> Known<Vec<String>> {
    let answer = connection.ask(Question::moves()).await?;
    refused(answer.error_code)?;
    let mut moving = Vec::new();
    for topic in &answer.topics {
        moving.extend(
            topic
                .partitions
                .iter()
                .map(|partition| format!("{}-{}", topic.name.as_str(), partition.partition_index)),
        );
    }
    Ok(moving)
}

async fn quorum_from(connection: &mut Connection<impl AsyncRead + AsyncWrite + Unpin>) -> Known<Quorum> {
    let answer = connection.ask(Question::quorum()).await?;
    refused(answer.error_code)?;
    let log =
        answer.topics.first().and_then(|topic| topic.partitions.first()).ok_or("the answer is empty")?;
    refused(log.error_code)?;
    let latest = log.current_voters.iter().map(|voter| voter.last_fetch_timestamp).max().unwrap_or(0);
    let behind = log
        .current_voters
        .iter()
        .filter(|voter| latest > 0 && latest - voter.last_fetch_timestamp > LONGEST_LAG_MS);
    Ok(Quorum {
        leader: node(log.leader_id).ok_or("it has no leader")?,
        voters: log.current_voters.iter().filter_map(|voter| node(voter.replica_id)).collect(),
        lagging: behind.filter_map(|voter| node(voter.replica_id)).collect(),
    })
}
