//! Tries a listener's published address as a client would, but with no credentials.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_pki_types::{CertificateDer, ServerName, UnixTime};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::connection::Connection;
use super::tls::{certificates_in, provider};
use crate::model::entrance::Probe;
use crate::model::snapshot::Known;

const DEADLINE: Duration = Duration::from_secs(5);

pub struct Tls {
    /// In PEM: the cluster CA, or the listener's own certificate. Empty where it could not be read.
    pub expected: String,
    /// Such a listener hangs up on us after it has shown its own certificate.
    pub wants_client_certificate: bool,
}

pub async fn probe(address: &str, tls: Option<&Tls>) -> Probe {
    let mut has_own_certificate = None;
    let result = tokio::time::timeout(DEADLINE, attempt(address, tls, &mut has_own_certificate)).await;
    let result =
        result.unwrap_or_else(|_| Err(format!("no answer within {}", humantime::format_duration(DEADLINE))));
    Probe { address: address.to_owned(), problem: result.err(), has_own_certificate }
}

async fn attempt(address: &str, tls: Option<&Tls>, has_own_certificate: &mut Option<bool>) -> Known<()> {
    let (host, port) = address.rsplit_once(':').ok_or("the address has no port")?;
    let host = host.trim_matches(['[', ']']);
    let port: u16 = port.parse().map_err(|_| "the address has no port")?;
    let stream = TcpStream::connect((host, port))
        .await
        .map_err(|error| error.to_string().split(" (os error").next().unwrap_or_default().to_lowercase())?;
    let not_kafka = |reason| format!("it takes the connection, but does not answer as Kafka does ({reason})");
    let Some(tls) = tls else { return Connection::open(stream, DEADLINE).await.map(drop).map_err(not_kafka) };

    let name = ServerName::try_from(host.to_owned()).map_err(|_| format!("{host} is not a host name"))?;
    let onlooker = Arc::new(Onlooker {
        algorithms: provider().signature_verification_algorithms,
        chain: OnceLock::new(),
    });
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?.dangerous();
    let config = builder.with_custom_certificate_verifier(onlooker.clone()).with_no_client_auth();
    let secured = TlsConnector::from(Arc::new(config)).connect(name.clone(), stream).await;

    if let Some((own, rest)) = onlooker.chain.get().and_then(|chain| chain.split_first()) {
        let parsed = ParsedCertificate::try_from(own);
        let expected = certificates_in(&tls.expected);
        if !expected.is_empty() {
            let is_issued =
                parsed.as_ref().is_ok_and(|parsed| onlooker.is_issued_by(parsed, rest, &expected));
            *has_own_certificate = Some(is_issued || expected.contains(own));
        }
        if parsed.is_ok_and(|parsed| verify_server_name(&parsed, &name).is_err()) {
            return Err(format!("its certificate is not for the name {host}"));
        }
        if tls.wants_client_certificate {
            return Ok(());
        }
    }
    let stream = secured.map_err(|error| format!("TLS failed: {error}"))?;
    Connection::open(stream, DEADLINE).await.map(drop).map_err(not_kafka)
}

/// Lets any certificate pass, so that it can be judged afterwards. Nothing secret goes over the connection.
#[derive(Debug)]
struct Onlooker {
    algorithms: WebPkiSupportedAlgorithms,
    chain: OnceLock<Vec<CertificateDer<'static>>>,
}

impl Onlooker {
    fn is_issued_by(
        &self,
        own: &ParsedCertificate,
        rest: &[CertificateDer],
        authorities: &[CertificateDer],
    ) -> bool {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities.iter().cloned());
        verify_server_cert_signed_by_trust_anchor(own, &roots, rest, UnixTime::now(), self.algorithms.all)
            .is_ok()
    }
}

impl ServerCertVerifier for Onlooker {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        rest: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.chain.get_or_init(|| {
            [own.clone().into_owned()]
                .into_iter()
                .chain(rest.iter().map(|one| one.clone().into_owned()))
                .collect()
        });
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
