//! Reaches a Kafka's nodes through port-forwards, as the operator.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::catalog::references::authority_secret;
use crate::cluster::Session;
use crate::kafka::inquiry::{Dial, Inquiry, Port};
use crate::kafka::tls::Identity;
use crate::model::contents::Contents;
use crate::model::kind::SECRET;
use crate::model::partitions::KafkaState;
use crate::model::snapshot::{Known, Snapshot};
use crate::model::{Component, NodeId, NodeIds, ResourceId};
use crate::operator::detect::detect;
use crate::operator::topology::Cluster;

const DEADLINE: Duration = Duration::from_secs(5);

pub trait Duplex: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Duplex for T {}

struct PortForwards<'a> {
    session: &'a Session,
    kafka: &'a ResourceId,
    pods: BTreeMap<NodeId, String>,
    identity: Identity,
}

impl Dial for PortForwards<'_> {
    type Stream = Box<dyn Duplex>;

    async fn dial(&self, node: NodeId, port: Port) -> Known<Self::Stream> {
        let ResourceId { name, namespace, .. } = self.kafka;
        let pod = self.pods.get(&node).ok_or("it has no pod")?;
        let stream = self.session.api.forward(namespace, pod, port as u16).await?;
        Ok(Box::new(
            self.identity.secure(stream, &format!("{pod}.{name}-kafka-brokers.{namespace}.svc")).await?,
        ))
    }
}

async fn secret(session: &Session, id: &ResourceId) -> Known<Contents> {
    match session.get(id).await {
        Ok(Some(secret)) => Ok(Contents::of(&secret)),
        Ok(None) => Err(format!("{id} does not exist")),
        Err(error) if error.is_forbidden() => Err(format!("you may not read {id}")),
        Err(error) => Err(error.message().to_string()),
    }
}

async fn ask(
    session: &Session,
    Snapshot { resources, facts }: &Snapshot,
    id: &ResourceId,
) -> Known<KafkaState> {
    let kafka = resources.get(id).ok_or("it does not run yet")?;
    let secrets = [
        authority_secret(&kafka.id, "cluster-ca"),
        id.sibling(SECRET, &format!("{}-cluster-operator-certs", id.name)),
    ];
    let (authority, own) = futures::try_join!(secret(session, &secrets[0]), secret(session, &secrets[1]))?;
    // While a key is being replaced, the Secret holds the old certificate too.
    let trusted: Vec<_> =
        authority.keys().filter(|key| key.ends_with(".crt")).filter_map(|key| authority.text(key)).collect();
    let [certificate, key] =
        ["cluster-operator.crt", "cluster-operator.key"].map(|key| own.text(key).unwrap_or_default());
    let identity = Identity::new(&trusted.join("\n"), &certificate, &key)?;

    let cluster = Cluster::new(id, resources, resources, facts, detect(id, &[resources], facts).behaviour());
    let mut pods = BTreeMap::new();
    for group in cluster.groups.iter().filter(|group| group.spec.component != Component::ZooKeeper) {
        pods.extend(group.running.nodes.iter().map(|node| (node, group.pod(node))));
    }
    let inquiry = Inquiry {
        dialer: &PortForwards { session, kafka: id, pods, identity },
        brokers: cluster.running_brokers(),
        controllers: if cluster.uses_zookeeper {
            NodeIds::default()
        } else {
            cluster.running_with(|roles| roles.controller)
        },
        deadline: DEADLINE,
    };
    inquiry.run().await
}

pub async fn add_kafka_states(session: &Session, snapshot: &mut Snapshot, kafkas: &BTreeSet<ResourceId>) {
    let answers = join_all(kafkas.iter().map(|id| ask(session, snapshot, id))).await;
    snapshot
        .facts
        .kafka
        .extend(kafkas.iter().cloned().zip(answers.into_iter().map(|answer| answer.map(Arc::new))));
}
