//! Mutual TLS with a Kafka node. The key stays in memory.

use std::sync::Arc;

use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};

use crate::model::snapshot::Known;

pub fn certificates_in(pem: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect()
}

#[allow(
    deprecated,
    reason = "the API server's client uses ring too, which needs no C build tools beyond a compiler"
)]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub struct Identity(TlsConnector);

impl Identity {
    /// All three are PEM. Only a node whose certificate comes from `authority` is trusted.
    pub fn new(authority: &str, certificate: &str, key: &str) -> Known<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates_in(authority));
        if roots.is_empty() {
            return Err("the cluster CA's Secret holds no certificate that can be read".to_owned());
        }
        let unusable = "the operator's certificate or key cannot be used";
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| unusable)?;
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let config = builder.and_then(|builder| {
            builder.with_root_certificates(roots).with_client_auth_cert(certificates_in(certificate), key)
        });
        Ok(Self(TlsConnector::from(Arc::new(config.map_err(|_| unusable)?))))
    }

    pub async fn secure<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        stream: S,
        name: &str,
    ) -> Known<TlsStream<S>> {
        let name = ServerName::try_from(name.to_owned()).map_err(|_| format!("{name} is not a host name"))?;
        self.0.connect(name, stream).await.map_err(|error| format!("TLS failed: {error}"))
    }
}
