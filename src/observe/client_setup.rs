//! What a client needs in order to sign in as a user. Secrets are only ever named.

use serde::Serialize;

use super::access::SecretKeys;
use crate::base::words::shell_word;

const PROPERTIES_FILE: &str = "client.properties";

#[derive(Debug, Serialize)]
pub struct ClientSetup {
    /// The lines of a properties file for Kafka's own clients.
    pub properties: Vec<String>,
    /// Shell commands that fetch the files which it names, and add the password to it.
    pub commands: Vec<String>,
}

pub struct Route<'a> {
    pub address: &'a str,
    pub protocol: &'a str,
    pub trust: Option<&'a SecretKeys>,
    pub authentication: &'a str,
    pub credentials: Option<&'a SecretKeys>,
    /// The connection flags for kubectl.
    pub flags: &'a str,
}

impl ClientSetup {
    /// None for a way of signing in whose settings Strimzi does not know.
    pub fn of(route: &Route) -> Option<Self> {
        let fetch = |secret: &SecretKeys, template: String, destination: &str| {
            format!(
                "kubectl get secret {} -n {}{} -o go-template={} {destination}",
                shell_word(&secret.secret),
                shell_word(&secret.namespace),
                route.flags,
                shell_word(&template)
            )
        };
        let value = |key: &str| format!("{{{{index .data {key:?} | base64decode}}}}");
        let mut properties = vec![
            format!("bootstrap.servers={}", route.address),
            format!("security.protocol={}", route.protocol),
        ];
        let mut commands = Vec::new();
        if let Some(trust) = route.trust {
            properties
                .extend(["ssl.truststore.type=PEM", "ssl.truststore.location=ca.crt"].map(String::from));
            commands.push(fetch(trust, value(trust.keys.first()?), "> ca.crt"));
        }
        match (route.authentication, route.credentials) {
            ("scram-sha-512", Some(secret)) => {
                properties.push("sasl.mechanism=SCRAM-SHA-512".to_owned());
                let line = format!("sasl.jaas.config={}{{{{println}}}}", value("sasl.jaas.config"));
                commands.push(fetch(secret, line, &format!(">> {PROPERTIES_FILE}")));
            }
            ("tls" | "tls-external", secret) => {
                properties
                    .extend(["ssl.keystore.type=PEM", "ssl.keystore.location=user.pem"].map(String::from));
                commands.push(match secret {
                    Some(secret) => fetch(secret, value("user.key") + &value("user.crt"), "> user.pem"),
                    None => "cat YOUR_PKCS8_KEY YOUR_CERTIFICATE > user.pem".to_owned(),
                });
            }
            _ => return None,
        }
        Some(Self { properties, commands })
    }
}
