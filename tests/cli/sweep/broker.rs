//! Kafka nodes on loopback, for the stand-in port-forward to lead to.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::{ApiKey, ResponseHeader};
use kafka_protocol::protocol::{Encodable, decode_request_header_from_buffer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer};

use super::faults::{Failure, Reads};
use super::replies::{Node, Partition};
use crate::prelude::*;
use crate::support::listener::Listener;

#[derive(Clone)]
pub struct ScriptedKafka {
    tls: Arc<ServerConfig>,
    partitions: &'static [Partition],
}

impl ScriptedKafka {
    /// Creates the Secrets that `--kafka` reads. One certificate is the CA's, the operator's and every node's.
    pub fn install(sandbox: &Sandbox, partitions: &'static [Partition]) -> Self {
        let hosts = format!("*.my-cluster-kafka-brokers.{}.svc", sandbox.namespace);
        let openssl = format!(
            "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out crt -days 365 -subj /CN=kafka \
             -addext basicConstraints=CA:FALSE -addext 'subjectAltName=DNS:{hosts}'"
        );
        sandbox.sh(&openssl).exits(0);
        let key = std::fs::read_to_string(sandbox.path("key")).unwrap();
        let certificate = std::fs::read_to_string(sandbox.path("crt")).unwrap();
        let identity = json!({"cluster-operator.crt": certificate, "cluster-operator.key": key});
        sandbox.create([
            secret("my-cluster-cluster-ca-cert", json!({"ca.crt": certificate})),
            secret("my-cluster-cluster-operator-certs", identity),
        ]);

        let chain = vec![CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()];
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap();
        #[allow(deprecated, reason = "ring is the provider that the plugin is built with")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let tls = builder.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap();
        Self { tls: Arc::new(tls), partitions }
    }

    /// One port serves every node. The host name in the TLS handshake says which is meant.
    pub fn listen(&self, reads: Arc<Reads>) -> Listener {
        let kafka = self.clone();
        Listener::start(move |client| kafka.serve(client, &reads))
    }

    fn serve(&self, client: TcpStream, reads: &Reads) -> std::io::Result<()> {
        client.set_nodelay(true)?;
        let mut stream = StreamOwned::new(ServerConnection::new(self.tls.clone()).unwrap(), client);
        loop {
            let mut request = read_frame(&mut stream)?;
            let header = decode_request_header_from_buffer(&mut request).unwrap();
            let key = ApiKey::try_from(header.request_api_key).unwrap();
            let version = header.request_api_version;
            let (pod, _) = stream.conn.server_name().unwrap().split_once('.').unwrap();
            let (_, id) = pod.rsplit_once('-').unwrap();

            let failure = reads.record_on_node(&format!("Kafka's {key:?} on"), pod);
            if failure == Some(Failure::Silence) {
                continue;
            }
            let mut reply = BytesMut::new();
            let reply_header = ResponseHeader::default().with_correlation_id(header.correlation_id);
            reply_header.encode(&mut reply, key.response_header_version(version)).unwrap();
            let node = Node { id: id.parse().unwrap(), partitions: self.partitions, failure };
            node.answer(key, version, &mut reply);
            write_frame(&mut stream, &reply)?;
        }
    }
}

fn read_frame(stream: &mut impl Read) -> std::io::Result<Bytes> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut frame)?;
    Ok(frame.into())
}

fn write_frame(stream: &mut impl Write, frame: &[u8]) -> std::io::Result<()> {
    stream.write_all(&(frame.len() as u32).to_be_bytes())?;
    stream.write_all(frame)?;
    stream.flush()
}
