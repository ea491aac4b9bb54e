//! What a node of the scripted Kafka answers. It has brokers 0 to 2, controllers 3 to 5 and one topic.
//!
//! Most replies have an error code for the whole and one for each part. `Forbidden` sets the
//! outer one and `Error` the inner one, so both are swept.

use bytes::BytesMut;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult,
};
use kafka_protocol::messages::describe_log_dirs_response::{
    DescribeLogDirsPartition, DescribeLogDirsResult, DescribeLogDirsTopic,
};
use kafka_protocol::messages::describe_quorum_response::{PartitionData, ReplicaState, TopicData};
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::{
    ApiKey, ApiVersionsResponse, BrokerId, DescribeConfigsResponse, DescribeLogDirsResponse,
    DescribeQuorumResponse, ListPartitionReassignmentsResponse, MetadataResponse,
};
use kafka_protocol::protocol::{Encodable, StrBytes};

use super::faults::Failure;

const TOPIC: &str = "orders";
const GIB: i64 = 1 << 30;

/// The first replica in sync leads it. With none, it is offline.
pub struct Partition {
    pub replicas: &'static [i32],
    pub in_sync: &'static [i32],
}

pub struct Node {
    pub id: i32,
    pub partitions: &'static [Partition],
    pub failure: Option<Failure>,
}

fn text(text: &'static str) -> StrBytes {
    StrBytes::from_static_str(text)
}

fn broker_ids(ids: &[i32]) -> Vec<BrokerId> {
    ids.iter().copied().map(BrokerId).collect()
}

impl Node {
    pub fn answer(&self, key: ApiKey, version: i16, out: &mut BytesMut) {
        let encoded = match key {
            ApiKey::ApiVersions => self.versions().encode(out, version),
            ApiKey::Metadata => self.metadata().encode(out, version),
            ApiKey::DescribeConfigs => self.configs().encode(out, version),
            ApiKey::DescribeLogDirs => self.disks().encode(out, version),
            ApiKey::DescribeQuorum => self.quorum().encode(out, version),
            ApiKey::ListPartitionReassignments => self.moves().encode(out, version),
            _ => panic!("the scripted Kafka needs a reply to {key:?}"),
        };
        encoded.unwrap();
    }

    fn error_code(&self) -> i16 {
        match self.failure {
            None => 0,
            Some(Failure::Forbidden) => ResponseError::ClusterAuthorizationFailed.code(),
            Some(_) => ResponseError::UnknownServerError.code(),
        }
    }

    fn is_forbidden(&self) -> bool {
        self.failure == Some(Failure::Forbidden)
    }

    fn versions(&self) -> ApiVersionsResponse {
        let mut reply = ApiVersionsResponse::default().with_error_code(self.error_code());
        if self.failure.is_some() {
            return reply;
        }
        for key in ApiKey::iter() {
            let versions = key.valid_versions();
            let api = ApiVersion::default().with_api_key(key as i16);
            reply.api_keys.push(api.with_min_version(versions.min).with_max_version(versions.max));
        }
        reply
    }

    fn metadata(&self) -> MetadataResponse {
        let mut reply = MetadataResponse::default();
        if self.is_forbidden() {
            return reply.with_error_code(self.error_code());
        }
        for id in 0..3 {
            reply.brokers.push(MetadataResponseBroker::default().with_node_id(BrokerId(id)));
        }
        let mut topic = MetadataResponseTopic::default().with_name(Some(text(TOPIC).into()));
        if self.failure.is_some() {
            return reply.with_topics(vec![topic.with_error_code(self.error_code())]);
        }
        for (index, partition) in (0..).zip(self.partitions) {
            let mut described = MetadataResponsePartition::default()
                .with_partition_index(index)
                .with_leader_id(BrokerId(-1))
                .with_replica_nodes(broker_ids(partition.replicas))
                .with_isr_nodes(broker_ids(partition.in_sync));
            match partition.in_sync.first() {
                Some(leader) => described.leader_id = BrokerId(*leader),
                None => described.error_code = ResponseError::LeaderNotAvailable.code(),
            }
            topic.partitions.push(described);
        }
        reply.with_topics(vec![topic])
    }

    fn configs(&self) -> DescribeConfigsResponse {
        let mut topic = DescribeConfigsResult::default()
            .with_resource_name(text(TOPIC))
            .with_error_code(self.error_code());
        if self.failure.is_none() {
            let setting = DescribeConfigsResourceResult::default().with_name(text("min.insync.replicas"));
            topic.configs.push(setting.with_value(Some(text("1"))));
        }
        DescribeConfigsResponse::default().with_results(vec![topic])
    }

    fn disks(&self) -> DescribeLogDirsResponse {
        let reply = DescribeLogDirsResponse::default();
        if self.is_forbidden() {
            return reply.with_error_code(self.error_code());
        }
        let folder = DescribeLogDirsResult::default().with_log_dir(text("/var/lib/kafka/data-0"));
        if self.failure.is_some() {
            return reply.with_results(vec![folder.with_error_code(self.error_code())]);
        }
        let mut topic = DescribeLogDirsTopic::default().with_name(text(TOPIC).into());
        for (index, partition) in (0..).zip(self.partitions) {
            if partition.replicas.contains(&self.id) {
                let replica = DescribeLogDirsPartition::default().with_partition_index(index);
                topic.partitions.push(replica.with_partition_size(GIB));
            }
        }
        let folder = folder.with_total_bytes(100 * GIB).with_usable_bytes(90 * GIB);
        reply.with_results(vec![folder.with_topics(vec![topic])])
    }

    fn quorum(&self) -> DescribeQuorumResponse {
        let reply = DescribeQuorumResponse::default();
        if self.is_forbidden() {
            return reply.with_error_code(self.error_code());
        }
        let mut log = PartitionData::default().with_error_code(self.error_code());
        if self.failure.is_none() {
            log.leader_id = BrokerId(3);
            for id in 3..6 {
                log.current_voters.push(ReplicaState::default().with_replica_id(BrokerId(id)));
            }
        }
        let topic = TopicData::default().with_topic_name(text("__cluster_metadata").into());
        reply.with_topics(vec![topic.with_partitions(vec![log])])
    }

    fn moves(&self) -> ListPartitionReassignmentsResponse {
        ListPartitionReassignmentsResponse::default().with_error_code(self.error_code())
    }
}
