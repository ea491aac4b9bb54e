//! Edits of a user that open the cluster wider, or lock its clients out.

use super::sections;
use crate::base::words::list;
use crate::checks::codes;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::acl::Acl;

pub static RULES: &[&Rule] = &[&ACL_WIDENED, &USER_AUTHENTICATION_CHANGED];

pub static ACL_WIDENED: Rule = Rule {
    name: "acl-widened",
    code: &codes::CLIENTS_AFFECTED,
    reaction: Accepts,
    problem: "A user gains a right on every resource of a type, or every operation",
    next: "Name the resources and the operations that it needs.",
    check: Check::Section {
        places: sections::USER,
        field: "authorization.acls",
        when: &[],
        run: acl_widened,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "KafkaUser/u: {authorization: {type: simple, acls: [{resource: {type: topic, name: a}, \
                 operations: [Read]}]}}",
        trips: "KafkaUser/u: {authorization: {acls: [{resource: {type: topic, name: '*'}, operations: \
            [Read]}]}}",
        spares: "KafkaUser/u: {authorization: {acls: [{resource: {type: topic, name: b}, operations: \
            [Read]}]}}",
    }),
    ..Rule::DEFAULT
};

fn acl_widened(here: &RuleContext, out: &mut Findings) {
    let Some(old) = here.earlier() else { return };
    let earlier = Acl::all_of(old);
    for (index, acl) in Acl::all_of(here.resource).iter().enumerate() {
        if acl.verdict != "allow" || !(acl.is_wildcard() || acl.has("All")) {
            continue;
        }
        let is_new = |operation: &&String| !earlier.iter().any(|old| old.allows_on(acl, operation));
        let gained = list(acl.operations.iter().filter(is_new));
        if gained.is_empty() {
            continue;
        }
        let operations = if acl.has("All") { "every operation" } else { &gained };
        let target = if acl.is_wildcard() { format!("every {}", acl.resource_type) } else { acl.target() };
        let problem =
            format!("The user gains {operations} on {target}, and so does anyone with its credentials");
        out.add(here.found(here.field_path().index(index), &problem).subjects([problem]));
    }
}

pub static USER_AUTHENTICATION_CHANGED: Rule = Rule {
    name: "user-authentication-changed",
    code: &codes::CLIENTS_AFFECTED,
    reaction: Accepts,
    problem: "A user's kind of authentication changes",
    next: "Add a second user, move the clients to it, and then remove this one.",
    check: Check::Section {
        places: sections::USER,
        field: "authentication.type",
        when: &[],
        run: authentication_changed,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "KafkaUser/u: {authentication: {type: tls}}",
        trips: "KafkaUser/u: {authentication: {type: scram-sha-512}}",
        spares: "KafkaUser/u: {quotas: {requestPercentage: 50}}",
    }),
    ..Rule::DEFAULT
};

fn authentication_changed(here: &RuleContext, out: &mut Findings) {
    let Some(old) = here.earlier() else { return };
    let Some(was) = old.at("spec.authentication.type").as_str() else { return };
    let is = here.field().as_str().unwrap_or("none");
    let loss = match (was, is) {
        _ if was == is => return,
        // The principal stays the same, so certificates that were issued keep working.
        ("tls-external", "tls") => return,
        ("tls", "tls-external") => "the operator deletes its Secret, and renews its certificate no more",
        _ => "the clients that use its present credentials are cut off",
    };
    out.add(here.found(here.field_path(), format!("Authentication changes from {was} to {is}, so {loss}")));
}

#[cfg(test)]
mod tests {
    use crate::checks::tests::judged;

    #[test]
    fn only_a_gain_is_a_widening() {
        let user = |(resource, operation): (&str, &str)| {
            format!(
                "KafkaUser/u: {{authorization: {{type: simple, acls: [{{resource: \
                 {{type: topic, {resource}}}, \
                 operations: [{operation}]}}]}}}}"
            )
        };
        for (old, new, is_widened) in [
            (("name: a", "Read"), ("name: a", "All"), true),
            (("name: a", "All"), ("name: a, patternType: prefix", "All"), true),
            (("name: '*'", "Read"), ("name: '*'", "Read, Write"), true),
            (("name: '*'", "All"), ("name: '*'", "Read"), false),
            (("name: '*'", "All"), ("name: a", "All"), false),
            (("name: a, patternType: prefix", "All"), ("name: ab", "All"), false),
            (("name: a", "Read"), ("name: a", "Read, Write"), false),
        ] {
            let found = judged("1.2", &user(old), &user(new), &[]);
            assert_eq!(found.contains("acl-widened"), is_widened, "{old:?} to {new:?}");
        }
    }
}
