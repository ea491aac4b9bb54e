//! That a renewal of a certificate authority is through, whoever asked for it.
//!
//! A renewal takes one roll. A new key for the cluster CA takes three: the pods trust the new CA,
//! then they get certificates from it, and in a later reconciliation they stop trusting the old one.

use k8s_openapi::jiff::SignedDuration;

use crate::base::json::Json;
use crate::catalog::references::{AUTHORITIES, authority_key_secret, authority_secret};
use crate::model::annotations::{CA_GENERATION, FORCE_RENEW, FORCE_REPLACE};
use crate::model::certificate::old_authorities;
use crate::model::contents::Contents;
use crate::observe::pass::Pass;
use crate::observe::progress::Standing;

const CLUSTER_CA: &str = "cluster-ca";
const KEY_GENERATION: &str = "strimzi.io/cluster-ca-key-generation";
/// A roll that has stood still for this long has failed its reconciliation.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(3);

struct Authority<'a> {
    ending: &'static str,
    /// The operator leaves a CA of the user's own as it is.
    is_generated: bool,
    certificates: Option<&'a Contents>,
    key: Option<&'a Contents>,
    /// The generation that our own renewal must pass.
    renewed_from: Option<i64>,
}

pub fn are_in_use(pass: &Pass) -> Standing {
    if pass.goal.renewal.is_some()
        && let Some(reason) = pass.why_no_pods()
    {
        return Standing::Unreadable(format!("{reason}, so the renewal cannot be followed"));
    }
    let mut missing = Vec::new();
    for (section, ending) in AUTHORITIES {
        let own_renewal = pass.goal.renewal.as_ref().filter(|renewal| renewal.authority == ending);
        let authority = Authority {
            ending,
            is_generated: pass.reporter.body["spec"][section]["generateCertificateAuthority"] != false,
            certificates: pass.facts().contents(&authority_secret(&pass.reporter.id, ending)).ok().flatten(),
            key: pass.facts().contents(&authority_key_secret(&pass.reporter.id, ending)).ok().flatten(),
            renewed_from: own_renewal.map(|renewal| renewal.old_generation),
        };
        let steps = [pending_request, pending_certificates, pending_distrust];
        missing.extend(steps.iter().find_map(|step| step(pass, &authority)));
    }
    Standing::lacking(missing)
}

/// What a `done` must add about the authorities.
pub fn remark(pass: &Pass) -> Option<String> {
    let Some(renewal) = &pass.goal.renewal else { return unlooked_for(pass) };
    let secret = pass.facts().contents(&authority_secret(&pass.reporter.id, renewal.authority)).ok()??;
    let has_old_one = !old_authorities(secret).is_empty();
    has_old_one
        .then(|| "The old CA is still trusted. To end that, renew again without --replace-key".to_owned())
}

/// Pods show a renewal once it has begun. Few readers may get Secrets, so `done` says what it left out.
fn unlooked_for(pass: &Pass) -> Option<String> {
    if !pass.goal.covers_pools() {
        return None;
    }
    let reason =
        pass.facts().contents.get(&authority_secret(&pass.reporter.id, CLUSTER_CA))?.as_ref().err()?;
    Some(format!("Not checked: a renewal of a CA that has not begun ({reason})"))
}

fn title(authority: &Authority) -> String {
    format!("the {}", authority.ending.replace("-ca", " CA"))
}

fn pending_request(pass: &Pass, authority: &Authority) -> Option<String> {
    let asks = |secret: Option<&Contents>, name| {
        secret
            .and_then(|secret| secret.annotation(name))
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    };
    let what = if asks(authority.key, FORCE_REPLACE) {
        "a new key for"
    } else if asks(authority.certificates, FORCE_RENEW) {
        "a renewal of"
    } else {
        return None;
    };
    if !authority.is_generated {
        return None;
    }
    if pass.reporter.at("spec.maintenanceTimeWindows").is_blank() {
        // The pods alone prove our own renewal.
        let is_anothers = authority.renewed_from.is_none();
        return is_anothers.then(|| format!("{what} {} can take two minutes to begin", title(authority)));
    }
    // The window may be days away, which is nothing to an edit of something else.
    let is_awaited = pass.goal.covers_pools() || authority.renewed_from.is_some();
    is_awaited.then(|| format!("{what} {} waits for a maintenance window", title(authority)))
}

fn pending_certificates(pass: &Pass, authority: &Authority) -> Option<String> {
    let annotation = format!("strimzi.io/{}-cert-generation", authority.ending);
    let mut generations = Vec::new();
    let mut latest = 0;
    for (_, pod) in pass.pods().into_iter().filter(|(_, pod)| !pod.is_terminating) {
        generations.extend(pod.generations.get(&annotation).copied());
        // Each new key comes with a new certificate, which the pods get one roll later.
        if authority.ending == CLUSTER_CA && authority.is_generated {
            latest = latest.max(pod.generations.get(KEY_GENERATION).copied().unwrap_or(0));
        }
    }
    latest = latest.max(generations.iter().copied().max().unwrap_or(0));
    if let Some(stated) =
        authority.certificates.and_then(|secret| secret.annotation(CA_GENERATION)?.parse().ok())
    {
        latest = stated;
    }
    if let Some(old) = authority.renewed_from {
        latest = latest.max(old + 1);
    }
    let renewed = generations.iter().filter(|generation| **generation >= latest).count();
    let is_unproven = authority.renewed_from.is_some() && renewed == 0;
    (renewed < generations.len() || is_unproven).then(|| {
        format!("{renewed} of {} pods have the new certificate of {}", generations.len(), title(authority))
    })
}

/// The last roll changes no pod set, so only the ages of the pods show it.
fn pending_distrust(pass: &Pass, authority: &Authority) -> Option<String> {
    if authority.ending != CLUSTER_CA || !authority.is_generated {
        return None;
    }
    let certificates = authority.certificates?;
    if !old_authorities(certificates).is_empty() {
        return Some("the old cluster CA is still trusted, and one more roll will end that".to_owned());
    }
    let dropped_at = certificates.written_at?;
    let nodes = pass.members();
    let has_had_new_key = nodes.iter().any(|(_, pod)| pod.generations.get(KEY_GENERATION) > Some(&0));
    let restarted = nodes.iter().filter(|(_, pod)| pod.created >= Some(dropped_at)).count();
    let last_move = nodes
        .iter()
        .filter(|(_, pod)| pod.created >= Some(dropped_at))
        .filter_map(|(_, pod)| pod.since)
        .max();
    let is_under_way = pass.is_recent(last_move.or(Some(dropped_at)), LONGEST_PAUSE);
    (has_had_new_key && is_under_way && restarted < nodes.len())
        .then(|| format!("{restarted} of {} pods have stopped trusting the old cluster CA", nodes.len()))
}
