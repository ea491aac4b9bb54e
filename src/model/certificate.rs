//! When a certificate ends.

use k8s_openapi::jiff::Timestamp;
use x509_cert::Certificate;

/// Of the first certificate in PEM text, which in a chain is the one in use.
pub fn expiry_of(pem: &str) -> Option<Timestamp> {
    const END: &str = "-----END CERTIFICATE-----";
    let first = pem.get(pem.find("-----BEGIN CERTIFICATE-----")?..pem.find(END)? + END.len())?;
    let certificate = <Certificate as x509_cert::der::DecodePem>::from_pem(first).ok()?;
    let seconds = certificate.tbs_certificate().validity().not_after.to_unix_duration().as_secs();
    Timestamp::from_second(seconds.try_into().ok()?).ok()
}
