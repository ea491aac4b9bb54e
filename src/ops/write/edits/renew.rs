//! Asks the operator to renew a certificate authority, or to replace its key.

use super::{Edit, Proposal};
use crate::base::failure::{Failure, Result};
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words::list;
use crate::catalog::references::{authority_key_secret, authority_secret};
use crate::checks::rules::commands::CLIENTS_NEED_NEW_CA;
use crate::checks::{Finding, Severity};
use crate::cluster::Session;
use crate::cluster::write::Write;
use crate::model::certificate::old_authorities;
use crate::model::contents::Contents;
use crate::model::snapshot::Snapshot;
use crate::model::{Component, Resource, ResourceId, annotations};
use crate::observe::goal::Renewal;
use crate::operator::detect::detect;
use crate::operator::restarts::Roll;
use crate::operator::topology::Cluster;
use crate::ops::target::Target;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Authority {
    Cluster,
    Clients,
}

pub struct Renew {
    pub target: Target,
    pub authority: Authority,
    pub replaces_key: bool,
}

impl Renew {
    /// Its section of the spec, and the ending of its Secrets' names.
    fn names(&self) -> (&'static str, &'static str) {
        match self.authority {
            Authority::Cluster => ("clusterCa", "cluster-ca"),
            Authority::Clients => ("clientsCa", "clients-ca"),
        }
    }

    fn certificate_secret(&self, kafka: &Resource) -> ResourceId {
        authority_secret(&kafka.id, self.names().1)
    }

    /// The Secret that takes the request, and the annotation for it.
    fn request(&self, kafka: &Resource) -> (ResourceId, &'static str) {
        if self.replaces_key {
            (authority_key_secret(&kafka.id, self.names().1), annotations::FORCE_REPLACE)
        } else {
            (self.certificate_secret(kafka), annotations::FORCE_RENEW)
        }
    }

    fn advice(&self, kafka: &Resource, certificates: &Contents) -> Finding {
        let secret = self.certificate_secret(kafka);
        let old = list(old_authorities(certificates));
        let drops_old = self.authority == Authority::Clients && !self.replaces_key && !old.is_empty();
        let severity = if self.replaces_key || drops_old { Severity::Warning } else { Severity::Note };
        let mut message = match (self.authority, self.replaces_key) {
            (Authority::Cluster, false) => format!(
                "The key stays, so clients keep working. They must load the new ca.crt from {secret} \
                 before the old one expires."
            ),
            (Authority::Cluster, true) => format!(
                "Clients must trust the new ca.crt from {secret} as soon as it is there, or they cannot \
                 connect once the brokers use it. The pods roll three times."
            ),
            (Authority::Clients, false) => String::from(
                "The User Operator issues each TLS user a new certificate. Clients must load it from \
                 their Secret before the old one expires.",
            ),
            (Authority::Clients, true) => String::from(
                "The User Operator issues each TLS user a new certificate, and clients must load it from \
                 their Secret. Certificates that you issued yourself must be issued again. The old CA stays \
                 trusted, so whoever has its key can still sign in. To end that once the clients have \
                 moved, run this command again without --replace-key.",
            ),
        };
        if drops_old {
            message += &format!(
                " The renewal also drops the old CA ({old}), so clients whose certificates it signed are \
                 cut off at once."
            );
        }
        if !kafka.at("spec.maintenanceTimeWindows").is_blank() {
            message += " The operator begins only in the next maintenance window.";
        }
        CLIENTS_NEED_NEW_CA
            .at(kafka, FieldPath::dotted("spec").key(self.names().0), message)
            .severity(severity)
    }
}

impl Edit for Renew {
    fn command(&self) -> &'static str {
        "renew"
    }

    async fn read(&self, session: &Session) -> Result<Snapshot> {
        let mut snapshot = self.target.read(session).await?;
        let kafka = self.target.find(&snapshot)?;
        if kafka.body["spec"][self.names().0]["generateCertificateAuthority"] == false {
            return Err(Failure::new(format!(
                "the operator does not manage spec.{} of {}, so it cannot renew it",
                self.names().0,
                kafka.id
            ))
            .hint(
                "Put the new certificate into the Secret yourself, and raise its \
                 strimzi.io/ca-cert-generation.",
            ));
        }
        for id in [self.certificate_secret(kafka), self.request(kafka).0] {
            let secret = session
                .get(&id)
                .await
                .map_err(|error| Failure::from(error).during(format!("reading {id}")))?;
            snapshot.resources.extend(secret);
        }
        Ok(snapshot)
    }

    fn propose(&self, snapshot: &Snapshot) -> Result<Proposal> {
        let Snapshot { resources, facts } = snapshot;
        let kafka = self.target.find(snapshot)?;
        let existing = |id: &ResourceId| {
            resources.get(id).ok_or_else(|| {
                Failure::new(format!("found no {id}"))
                    .hint("The operator makes it when it first reconciles the Kafka.")
            })
        };
        let (holder, annotation) = self.request(kafka);
        let certificates = existing(&self.certificate_secret(kafka))?;
        let generation = certificates.annotation(annotations::CA_GENERATION);
        let cluster = Cluster::new(
            &kafka.id,
            resources,
            resources,
            facts,
            detect(&kafka.id, &[resources], facts).behaviour(),
        );
        let mut pods = Vec::new();
        for group in &cluster.groups {
            if self.authority == Authority::Cluster || group.spec.component != Component::ZooKeeper {
                pods.extend(group.running.nodes.iter().map(|node| group.pod(node)));
            }
        }
        let reason = match self.authority {
            Authority::Cluster => {
                "the cluster CA changes; the entity operator, Cruise Control and the exporter restart too"
            }
            Authority::Clients => "the clients CA changes",
        };
        Ok(Proposal {
            writes: vec![Write::annotate(existing(&holder)?, annotation, Some("true"))],
            findings: vec![self.advice(kafka, &Contents::of(certificates))],
            subject: Some(kafka.id.clone()),
            roll: Some(Roll::of_pods(&kafka.id, pods.into_iter(), reason)),
            renewal: Some(Renewal {
                authority: self.names().1,
                old_generation: generation.and_then(|number| number.parse().ok()).unwrap_or(0),
            }),
            ..Proposal::default()
        })
    }
}
