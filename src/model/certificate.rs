//! What a certificate and its key say about themselves.

use k8s_openapi::jiff::Timestamp;
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer};
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::BasicConstraints;

use super::contents::Contents;

/// The first one is the one in use.
fn chain(pem: &str) -> Vec<Certificate> {
    let blocks = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten();
    blocks.filter_map(|block| Certificate::from_der(&block).ok()).collect()
}

/// The keys of a CA's Secret that hold earlier CAs. They stay trusted after a new key.
pub fn old_authorities(secret: &Contents) -> Vec<String> {
    secret
        .keys()
        .filter(|key| key.starts_with("ca-") && key.ends_with(".crt"))
        .map(ToString::to_string)
        .collect()
}

pub fn expiry_of(pem: &str) -> Option<Timestamp> {
    let seconds = chain(pem).first()?.tbs_certificate().validity().not_after.to_unix_duration().as_secs();
    Timestamp::from_second(seconds.try_into().ok()?).ok()
}

/// Only a certificate that says so itself. The oldest format says nothing.
pub fn is_marked_as_no_authority(pem: &str) -> bool {
    let chain = chain(pem);
    let Some(first) = chain.first() else { return false };
    match first.tbs_certificate().get_extension::<BasicConstraints>() {
        Ok(Some((_, constraints))) => !constraints.ca,
        _ => false,
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyForm {
    Pkcs8,
    /// PKCS #1 for RSA, or SEC 1 for an elliptic curve.
    Traditional,
    Encrypted,
    Unreadable,
}

pub fn form_of(key: &str) -> KeyForm {
    match PrivateKeyDer::from_pem_slice(key.as_bytes()) {
        _ if key.contains("ENCRYPTED") => KeyForm::Encrypted,
        Ok(PrivateKeyDer::Pkcs8(_)) => KeyForm::Pkcs8,
        Ok(_) => KeyForm::Traditional,
        Err(_) => KeyForm::Unreadable,
    }
}

/// Whether the key is that of a certificate in the chain. None for a kind of key that cannot be compared.
pub fn belongs_to(key: &str, certificates: &str) -> Option<bool> {
    let key =
        rustls::crypto::ring::sign::any_supported_type(&PrivateKeyDer::from_pem_slice(key.as_bytes()).ok()?)
            .ok()?;
    let public = key.public_key()?;
    let chain = chain(certificates);
    let has_it = |certificate: &Certificate| {
        certificate.tbs_certificate().subject_public_key_info().to_der().is_ok_and(|own| own == *public)
    };
    (!chain.is_empty()).then(|| chain.iter().any(has_it))
}
