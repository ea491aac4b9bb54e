//! Asks a cluster's nodes for its state. A node that does not answer is named, and another is tried.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use kafka_protocol::messages::{BrokerId, DescribeLogDirsResponse, MetadataResponse};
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

fn node(id: BrokerId) -> Option<NodeId> {
    u32::try_from(id.0).ok().map(NodeId)
}

fn nodes(ids: &[BrokerId]) -> Vec<NodeId> {
    ids.iter().copied().filter_map(node).collect()
}

fn refused(error_code: i16) -> Known<()> {
    match kafka_protocol::ResponseError::try_from_code(error_code) {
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

    pub async fn run(&self) -> Known<KafkaState> {
        let opened = join_all(self.brokers.iter().map(async |broker| {
            let mut connection = self.open(broker, Port::Brokers).await?;
            let disks = connection.ask(Question::disks()).await?;
            refused(disks.error_code)?;
            Ok((connection, disks))
        }));
        let mut silent = BTreeMap::new();
        let mut answering = Vec::new();
        for (broker, result) in self.brokers.iter().zip(opened.await) {
            match result {
                Ok((connection, disks)) => answering.push((broker, connection, disks)),
                Err(reason) => {
                    silent.insert(broker, reason);
                }
            }
        }

        let mut found = None;
        for (index, (broker, connection, _)) in answering.iter_mut().enumerate() {
            match partitions_from(connection).await {
                Ok(state) => {
                    found = Some((index, state));
                    break;
                }
                Err(reason) => {
                    silent.insert(*broker, reason);
                }
            }
        }
        let Some((index, mut state)) = found else {
            let reasons =
                silent.iter().map(|(broker, reason): (_, &String)| format!("broker {broker}: {reason}"));
            return Err(format!("no broker answered; {}", some_of(reasons, 3)));
        };
        for (broker, _, disks) in &answering {
            add_disks(&mut state, *broker, disks);
        }
        state.silent = silent;

        // The controllers answer these two, and never do when they have no quorum.
        let (first, connection, _) = &mut answering[index];
        let quorum = async {
            let mut connection = self.open(*first, Port::Brokers).await?;
            quorum_from(&mut connection).await
        };
        if self.controllers.is_empty() {
            state.moving = moves_from(connection).await;
        } else {
            let (moving, quorum) = futures::join!(moves_from(connection), quorum);
            state.moving = moving;
            if quorum.is_err() {
                state.silent_controllers = self.silent_controllers().await;
            }
            state.quorum = Some(quorum);
        }
        Ok(state)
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

async fn partitions_from(
    connection: &mut Connection<impl AsyncRead + AsyncWrite + Unpin>,
) -> Known<KafkaState> {
    let metadata: MetadataResponse = connection.ask(Question::metadata()).await?;
    refused(metadata.error_code)?;
    let names = metadata.topics.iter().filter_map(|topic| topic.name.as_ref()).map(|name| name.as_str());
    let settings = connection.ask(Question::minimum_isr(names)).await?;
    let mut minimums = HashMap::new();
    for topic in &settings.results {
        let value = topic.configs.first().and_then(|setting| setting.value.as_ref()?.parse::<usize>().ok());
        minimums.extend(value.map(|value| (topic.resource_name.as_str(), value)));
    }
    let mut state =
        KafkaState::of(metadata.brokers.iter().filter_map(|broker| node(broker.node_id)).collect());
    for topic in &metadata.topics {
        let name: Arc<str> = topic.name.as_ref().map_or("", |name| name.as_str()).into();
        for partition in &topic.partitions {
            state.partitions.push(Partition {
                topic: name.clone(),
                index: partition.partition_index,
                leader: node(partition.leader_id),
                replicas: nodes(&partition.replica_nodes),
                in_sync: nodes(&partition.isr_nodes),
                // Only a topic that was deleted between the two requests has none.
                minimum: minimums.get(&*name).copied().unwrap_or(1),
                bytes: None,
            });
        }
    }
    state.partitions.sort_by(|one, other| (&one.topic, one.index).cmp(&(&other.topic, other.index)));
    Ok(state)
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
            bytes,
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
        leader: node(log.leader_id),
        voters: log.current_voters.iter().filter_map(|voter| node(voter.replica_id)).collect(),
        lagging: behind.filter_map(|voter| node(voter.replica_id)).collect(),
    })
}
