//! One connection to a Kafka node. It signs in as a super user, so it can send only what reads.

use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::{
    ApiVersionsRequest, DescribeConfigsRequest, DescribeLogDirsRequest, DescribeQuorumRequest,
    ListPartitionReassignmentsRequest, MetadataRequest, RequestHeader, ResponseHeader,
};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::model::snapshot::Known;

pub const LARGEST_REPLY: usize = 64 << 20;
const TOPIC_RESOURCE: i8 = 2;
pub const MINIMUM_ISR: &str = "min.insync.replicas";

/// Only this file can make one of these.
pub struct Question<R>(R);

impl Question<MetadataRequest> {
    /// It names no topic, so it cannot create one.
    pub fn metadata() -> Self {
        Self(MetadataRequest::default().with_topics(None).with_allow_auto_topic_creation(false))
    }
}

impl Question<DescribeConfigsRequest> {
    pub fn minimum_isr<'a>(topics: impl Iterator<Item = &'a str>) -> Self {
        use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
        let of_topic = |name: &str| {
            DescribeConfigsResource::default()
                .with_resource_type(TOPIC_RESOURCE)
                .with_resource_name(StrBytes::from_string(name.to_owned()))
                .with_configuration_keys(Some(vec![StrBytes::from_static_str(MINIMUM_ISR)]))
        };
        Self(DescribeConfigsRequest::default().with_resources(topics.map(of_topic).collect()))
    }
}

impl Question<DescribeLogDirsRequest> {
    pub fn disks() -> Self {
        Self(DescribeLogDirsRequest::default().with_topics(None))
    }
}

impl Question<ListPartitionReassignmentsRequest> {
    pub fn moves() -> Self {
        Self(ListPartitionReassignmentsRequest::default().with_topics(None))
    }
}

impl Question<DescribeQuorumRequest> {
    pub fn quorum() -> Self {
        use kafka_protocol::messages::describe_quorum_request::{PartitionData, TopicData};
        let log = TopicData::default()
            .with_topic_name(StrBytes::from_static_str("__cluster_metadata").into())
            .with_partitions(vec![PartitionData::default()]);
        Self(DescribeQuorumRequest::default().with_topics(vec![log]))
    }
}

pub struct Connection<S> {
    /// None after a failure, since a late reply would be taken for the next one.
    stream: Option<S>,
    /// Each request's key, with the oldest and the newest version that the node takes.
    versions: Vec<(i16, i16, i16)>,
    sent: i32,
    deadline: Duration,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Connection<S> {
    /// `deadline` is for each request.
    pub async fn open(stream: S, deadline: Duration) -> Known<Self> {
        let mut connection = Self { stream: Some(stream), versions: Vec::new(), sent: 0, deadline };
        let answer = connection.exchange(&ApiVersionsRequest::default(), 0).await?;
        connection.versions =
            answer.api_keys.iter().map(|api| (api.api_key, api.min_version, api.max_version)).collect();
        Ok(connection)
    }

    pub fn has_failed(&self) -> bool {
        self.stream.is_none()
    }

    pub async fn ask<R: Request>(&mut self, question: Question<R>) -> Known<R::Response> {
        let theirs = self.versions.iter().find(|(key, ..)| *key == R::KEY);
        let shared =
            theirs.map(|(_, oldest, newest)| (R::VERSIONS.min.max(*oldest), R::VERSIONS.max.min(*newest)));
        match shared {
            Some((oldest, newest)) if oldest <= newest => self.exchange(&question.0, newest).await,
            _ => Err("this version of Kafka does not take the request".to_owned()),
        }
    }

    async fn exchange<R: Request>(&mut self, request: &R, version: i16) -> Known<R::Response> {
        let mut stream = self.stream.take().ok_or("an earlier request got no answer")?;
        self.sent += 1;
        let frame = framed(request, version, self.sent)
            .map_err(|error| format!("the request cannot be written: {error}"))?;
        let reply = tokio::time::timeout(self.deadline, round_trip(&mut stream, &frame)).await;
        let mut reply = reply
            .map_err(|_| format!("no answer within {}", humantime::format_duration(self.deadline)))??;
        let garbled = |_| "the reply is not what Kafka sends".to_owned();
        let header =
            ResponseHeader::decode(&mut reply, R::Response::header_version(version)).map_err(garbled)?;
        if header.correlation_id != self.sent {
            return Err("the reply is for another request".to_owned());
        }
        let answer = R::Response::decode(&mut reply, version).map_err(garbled)?;
        self.stream = Some(stream);
        Ok(answer)
    }
}

fn framed<R: Request>(
    request: &R,
    version: i16,
    number: i32,
) -> Result<BytesMut, Box<dyn std::error::Error>> {
    let header = RequestHeader::default()
        .with_request_api_key(R::KEY)
        .with_request_api_version(version)
        .with_correlation_id(number)
        .with_client_id(Some(StrBytes::from_static_str("kubectl-strimzi")));
    let mut body = BytesMut::new();
    header.encode(&mut body, R::header_version(version))?;
    request.encode(&mut body, version)?;
    let mut frame = BytesMut::new();
    frame.put_u32(body.len().try_into()?);
    frame.extend(body);
    Ok(frame)
}

async fn round_trip(stream: &mut (impl AsyncRead + AsyncWrite + Unpin), frame: &[u8]) -> Known<Bytes> {
    let broken = |error: std::io::Error| format!("the connection broke: {error}");
    stream.write_all(frame).await.map_err(broken)?;
    stream.flush().await.map_err(broken)?;
    let length = stream.read_u32().await.map_err(broken)? as usize;
    if length > LARGEST_REPLY {
        return Err(format!("the reply is larger than the limit of {} MiB", LARGEST_REPLY >> 20));
    }
    let mut reply = vec![0; length];
    stream.read_exact(&mut reply).await.map_err(broken)?;

    Ok(reply.into())
}
