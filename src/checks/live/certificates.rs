//! Certificates near their end, and who is to renew them.

use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words::count;
use crate::catalog::references::{AUTHORITIES, authority_secret, references_of};
use crate::checks::codes;
use crate::checks::context::Context;
use crate::checks::finding::{Findings, Severity};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::suggestion::kubectl_on;
use crate::model::certificate::expiry_of;
use crate::model::{Kind, Resource, ResourceId};

pub static RULES: &[&Rule] = &[&CERTIFICATE_EXPIRY];

const DEFAULT_RENEWAL_DAYS: i64 = 30;
const URGENT_DAYS: i64 = 7;

pub static CERTIFICATE_EXPIRY: Rule = Rule {
    name: "certificate-expiry",
    code: &codes::CERTIFICATE_EXPIRY,
    reaction: Unconcerned,
    problem: "A certificate has expired, or soon will",
    check: Check::Live(expiring),
    ..Rule::DEFAULT
};

fn expiring(context: &Context, kafka: &Resource, out: &mut Findings) {
    if kafka.id.kind != Kind::Kafka {
        return;
    }
    let mut report = |what: &str,
                      path: FieldPath,
                      secret: &ResourceId,
                      key: &str,
                      within: i64,
                      (renewal, is_renewed): (&str, bool)| {
        let contents = context.facts.contents(secret).inspect_err(|reason| out.skip("certificates", reason));
        let Some(text) = contents.ok().flatten().and_then(|contents| contents.text(key)) else { return };
        let Some(end) = expiry_of(&text) else {
            return out
                .skip(format!("the expiry of {secret}"), format!("{key} is not a certificate in PEM form"));
        };
        let hours = end.duration_since(context.facts.now).as_hours();
        let days = (hours.abs() + 12) / 24;
        let has_ended = end < context.facts.now;
        let when = match days {
            _ if has_ended => format!("expired on {}", end.strftime("%Y-%m-%d")),
            _ if days > within => return,
            0 => "expires within a day".to_owned(),
            _ => format!("expires in {}", count(days as usize, "day")),
        };
        let severity = match (days <= URGENT_DAYS, is_renewed) {
            _ if has_ended => Severity::Error,
            (true, false) => Severity::Error,
            (false, true) => Severity::Note,
            _ => Severity::Warning,
        };
        let finding = CERTIFICATE_EXPIRY.at(kafka, path, format!("{what} {when}. {renewal}"));
        out.add(finding.severity(severity).subjects([what]).look(kubectl_on("describe", secret)));
    };
    for (section, ending) in AUTHORITIES {
        let settings = &kafka.body["spec"][section];
        let renewal = match kafka.at("spec.maintenanceTimeWindows") {
            _ if settings["generateCertificateAuthority"] == false => {
                ("It is your own, so the operator will not renew it.", false)
            }
            _ if kafka.is_paused() => ("The operator will not renew it while the Kafka is paused.", false),
            _ if kafka.failure().is_some() => {
                ("The operator may not renew it, or roll it out, while the Kafka fails.", false)
            }
            windows if !windows.is_blank() => {
                ("The operator will renew it in the next maintenance window, and restart the pods.", true)
            }
            _ => ("The operator will renew it, and restart the pods.", true),
        };
        let what = format!("The {}", ending.replace("-ca", " CA"));
        let within = settings["renewalDays"].as_i64().unwrap_or(DEFAULT_RENEWAL_DAYS);
        report(
            &what,
            FieldPath::dotted("spec").key(section),
            &authority_secret(&kafka.id, ending),
            "ca.crt",
            within,
            renewal,
        );
    }
    for reference in
        references_of(kafka).into_iter().filter(|reference| reference.rule == "listener-cert-secret-missing")
    {
        let what = format!(
            "The certificate of listener {}",
            reference.path.parent().parent().find(&kafka.body)["name"].text()
        );
        let key = reference.path.find(&kafka.body)["certificate"].text();
        report(
            &what,
            reference.path.clone(),
            &reference.object,
            key,
            DEFAULT_RENEWAL_DAYS,
            ("It is your own, so the operator will not renew it.", false),
        );
    }
}
