//! Rights that the operator's service account, or Connect's, needs and lacks.

use std::collections::BTreeSet;

use crate::base::words::{list, shell_word};
use crate::checks::codes;
use crate::checks::context::{Context, Versions};
use crate::checks::finding::{Findings, Severity};
use crate::checks::rule::Reaction::Unconcerned;
use crate::checks::rule::{Check, Rule};
use crate::model::Resource;
use crate::model::right::Right;
use crate::operator::rights::{Need, operator_needs, worker_needs};

pub static RULES: &[&Rule] = &[&OPERATOR_LACKS_RIGHT, &CONNECT_LACKS_RIGHT];

pub static OPERATOR_LACKS_RIGHT: Rule = Rule {
    name: "operator-lacks-right",
    code: &codes::RIGHT_MISSING,
    reaction: Unconcerned,
    problem: "The operator's service account lacks a right that this resource needs",
    next: "Bind Strimzi's ClusterRoles to that account, and check the namespace in each binding's subject.",
    check: Check::Resource(check_operator),
    ..Rule::DEFAULT
};

pub static CONNECT_LACKS_RIGHT: Rule = Rule {
    name: "connect-lacks-right",
    code: &codes::RIGHT_MISSING,
    reaction: Unconcerned,
    problem: "Connect's service account may not read a Secret or a ConfigMap that a config names",
    next: "Give that account a Role and a RoleBinding for it.",
    check: Check::Resource(check_workers),
    ..Rule::DEFAULT
};

/// Those that the API server has refused. Lists the check as skipped where it could not be asked.
fn refused(context: &Context, needs: Vec<Need>, check: &str, out: &mut Findings) -> Vec<Need> {
    let mut refused = Vec::new();
    for need in needs {
        match context.facts.causes.rights.get(&need.right) {
            Some(Ok(false)) => refused.push(need),
            Some(Err(reason)) => out.skip(check, reason),
            // Nothing is asked for files alone, or for the state before an edit.
            Some(Ok(true)) | None => {}
        }
    }
    refused
}

fn can_i(right: &Right) -> String {
    let account = format!("system:serviceaccount:{}:{}", right.account.namespace, right.account.name);
    let object =
        right.name.as_ref().map_or(right.resource.to_owned(), |name| format!("{}/{name}", right.resource));
    let place = right.namespace.as_ref().map_or("-A".to_owned(), |name| format!("-n {}", shell_word(name)));
    format!("kubectl auth can-i {} {} {place} --as {}", right.verb, shell_word(&object), shell_word(&account))
}

fn check_operator(context: &Context, resource: &Resource, _: &Versions, out: &mut Findings) {
    let refused = refused(context, operator_needs(resource, context.facts), "the operator's rights", out);
    let Some(first) = refused.first() else { return };
    let rights: BTreeSet<_> = refused.iter().map(|need| need.right.to_string()).collect();
    let account = &first.right.account;
    let message = format!(
        "The operator cannot reconcile this. Its service account, {} in namespace {}, may not {}.",
        account.name,
        account.namespace,
        list(&rights)
    );
    // The bindings for a new namespace often come in the same change as its first resource.
    let may_come_with_it = context.is_edit && first.path.0.is_empty();
    let finding =
        OPERATOR_LACKS_RIGHT.at(resource, first.path.clone(), message).hint(OPERATOR_LACKS_RIGHT.next);
    out.add(
        finding
            .severity(if may_come_with_it { Severity::Warning } else { Severity::Error })
            .subjects(rights)
            .symptoms(&resource.id, [format!("system:serviceaccount:{}:{}", account.namespace, account.name)])
            .look(can_i(&first.right)),
    );
}

fn check_workers(context: &Context, resource: &Resource, _: &Versions, out: &mut Findings) {
    let mut seen = BTreeSet::new();
    for Need { right, path } in
        refused(context, worker_needs(resource, context.after), "Connect's rights", out)
    {
        if !seen.insert(right.clone()) {
            continue;
        }
        let message = format!(
            "Connect cannot fill in {}. Its service account, {}, may not {right}.",
            path.last_key(),
            right.account.name
        );
        let finding = CONNECT_LACKS_RIGHT.at(resource, path, message).hint(CONNECT_LACKS_RIGHT.next);
        // A Role in the same change is not yet in the cluster.
        let severity = if context.is_edit { Severity::Warning } else { Severity::Error };
        let symptoms = right
            .name
            .iter()
            .flat_map(|name| [format!("\"{name}\" is forbidden"), format!(" {name} from Kubernetes")]);
        out.add(
            finding
                .severity(severity)
                .subjects([&right])
                .symptoms(&resource.id, symptoms)
                .look(can_i(&right)),
        );
    }
}
