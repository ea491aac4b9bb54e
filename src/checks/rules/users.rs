//! Users, and whether any operator watches a user or a topic.

use super::sections;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::checks::codes;
use crate::checks::finding::{Findings, Severity};
use crate::checks::neighbours::Absence;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::variables::is_unknown;
use crate::model::{Kind, Release, Releases, Resource};

pub const WATCHED_NAMESPACE_HINT: &str = "Set STRIMZI_ENTITY_OPERATOR_WATCHED_NAMESPACE_ENABLED=true on the \
                                          cluster operator, or remove the field.";

pub static RULES: &[&Rule] = &[
    &ENTITY_UNWATCHED,
    &WATCHED_NAMESPACE_DISABLED,
    &WATCHED_NAMESPACE_DISABLED_USER_OPERATOR_WATCHED_NAMESPACE,
    &USER_ACLS_UNSUPPORTED,
    &USER_NAME_TOO_LONG,
    &USER_ACL_NAME_MISSING,
    &USER_ACL_OPERATION,
    &USER_ACL_BOTH_FIELDS,
    &USER_ACL_OPERATION_ERASED,
    &USER_ACL_OPERATION_IGNORED,
    &USER_PASSWORD_REFERENCE,
];

pub static ENTITY_UNWATCHED: Rule = Rule {
    name: "entity-unwatched",
    code: &codes::UNWATCHED,
    reaction: Ignores,
    upstream: Some("EntityOperator.fromCrd"),
    problem: "The label names no Kafka that runs a Topic or User Operator",
    check: Check::Section {
        places: &[(&[Kind::Topic, Kind::User], "metadata")],
        field: "labels",
        when: &[],
        run: unwatched,
    },
    ..Rule::DEFAULT
};

fn unwatched(here: &RuleContext, out: &mut Findings) {
    let context = here.context;
    let resource = here.resource;
    let (section, role) =
        if resource.id.kind == Kind::Topic { ("topicOperator", "Topic") } else { ("userOperator", "User") };

    let watches = |kafka: &Resource| {
        let operator = &kafka.at("spec.entityOperator")[section];
        let namespace = operator["watchedNamespace"].as_str().filter(|name| !name.is_empty());
        !operator.is_null() && namespace.unwrap_or(&kafka.id.namespace) == resource.id.namespace
    };
    let own = here.kafka();
    // A status may be the work of a standalone operator.
    let is_served = context.is_live()
        && resource.observed_generation() > 0
        && own.is_none_or(|kafka| context.before.get(&kafka.id).is_none_or(|old| !watches(old)))
        && here.earlier().is_none_or(|old| old.cluster_name() == resource.cluster_name());
    if own.is_some_and(watches) {
        return;
    }
    // Such an operator needs no Kafka resource, and an edit gives no new reason to doubt it.
    if is_served && (own.is_none() || context.is_edit) {
        return;
    }
    let (problem, hint) = match (resource.kafka_id(), own) {
        (None, _) => {
            (format!("It has no {CLUSTER_LABEL} label"), "Label it with the name of its Kafka.".to_owned())
        }
        (Some(id), _) if context.kafkas_named(&id.name).iter().any(|kafka| watches(kafka)) => return,
        (_, Some(kafka)) if kafka.at("spec.entityOperator")[section].is_null() => (
            format!("{} runs no {role} Operator", kafka.id),
            format!("Add spec.entityOperator.{section}: {{}} to the Kafka, unless a standalone one runs."),
        ),
        // Files that name no namespace may well be applied to the watched one.
        (_, Some(_)) if !context.is_live() && resource.id.namespace == "default" => return,
        (_, Some(kafka)) => (
            format!("The {role} Operator of {} watches another namespace", kafka.id),
            "Move it there.".to_owned(),
        ),
        (Some(id), None)
            if let [kafka] = context.kafkas_named(&id.name)
                && !context.is_live() =>
        {
            if [&kafka.id, &id].iter().any(|id| id.namespace == "default" || is_unknown(&id.namespace)) {
                return out.skip(
                    format!("what depends on {id}"),
                    "the files do not say which namespace each goes to",
                );
            }
            (
                format!(
                    "{} is in namespace {}, and its {role} Operator does not watch {}",
                    kafka.id, kafka.id.namespace, id.namespace
                ),
                "Move it to the namespace that is watched.".to_owned(),
            )
        }
        (Some(id), None) => {
            let found = |absence: Absence| {
                here.found_if(context.is_live(), Resource::cluster_label_path(), absence.problem)
                    .hint(absence.hint)
            };
            let finding = context.absence(&id, out).map(found);
            return out.list.extend(finding);
        }
    };
    if is_served {
        // A status outlives the operator that wrote it, so it proves neither case.
        let message = format!("{problem}. Unless a standalone one serves it, its status is out of date.");
        let finding = ENTITY_UNWATCHED.at(resource, Resource::cluster_label_path(), message);
        return out.add(finding.severity(Severity::Note));
    }
    out.add(here.found(Resource::cluster_label_path(), problem).hint(hint));
}

pub static WATCHED_NAMESPACE_DISABLED: Rule = Rule {
    name: "watched-namespace-disabled",
    code: &codes::SPEC_INVALID,
    reaction: Fails,
    upstream: Some("EntityOperatorReconciler.deployment"),
    releases: Releases::since(Release(1, 0)),
    certain_from: Release(1, 1),
    problem: "By default the operator lets no entity operator watch another namespace, and deletes the \
              entity operator",
    next: WATCHED_NAMESPACE_HINT,
    check: Check::Section {
        places: &[(&[Kind::Kafka], "spec.entityOperator")],
        field: "topicOperator.watchedNamespace",
        when: &[(IT, Filled)],
        run: other_namespace,
    },
    ..Rule::DEFAULT
};

pub static WATCHED_NAMESPACE_DISABLED_USER_OPERATOR_WATCHED_NAMESPACE: Rule = Rule {
    name: "watched-namespace-disabled",
    code: &codes::SPEC_INVALID,
    reaction: Fails,
    upstream: Some("EntityOperatorReconciler.deployment"),
    releases: Releases::since(Release(1, 0)),
    certain_from: Release(1, 1),
    problem: "By default the operator lets no entity operator watch another namespace, and deletes the \
              entity operator",
    next: WATCHED_NAMESPACE_HINT,
    check: Check::Section {
        places: &[(&[Kind::Kafka], "spec.entityOperator")],
        field: "userOperator.watchedNamespace",
        when: &[(IT, Filled)],
        run: other_namespace,
    },
    ..Rule::DEFAULT
};

fn other_namespace(here: &RuleContext, out: &mut Findings) {
    let live = here.context.live(&here.resource.id);
    let is_enabled =
        live.is_some_and(|live| live.is_ready() && !here.field_path().find(&live.body).is_null());
    if *here.field() != here.resource.id.namespace && !is_enabled {
        let is_namespace_known = here.context.is_live() || here.resource.id.namespace != "default";
        out.add(here.found_if(is_namespace_known, here.field_path(), here.rule.problem));
    }
}

pub static USER_ACLS_UNSUPPORTED: Rule = Rule {
    name: "user-acls-unsupported",
    code: &codes::ACLS_NOT_ENFORCED,
    reaction: Fails,
    upstream: Some("KafkaUserModel.fromCrd"),
    problem: "The user has ACLs, but the Kafka has no authorizer that takes them",
    next: "Set spec.kafka.authorization.type: simple on the Kafka, or remove the user's authorization.",
    check: Check::Section {
        places: sections::USER,
        field: "authorization",
        when: &[(IT, Set)],
        run: acls_unsupported,
    },
    ..Rule::DEFAULT
};

fn acls_unsupported(here: &RuleContext, out: &mut Findings) {
    let Some(kafka) = here.kafka() else { return };
    let authorization = kafka.at("spec.kafka.authorization");
    let problem = match authorization["type"].text() {
        "simple" => return,
        "custom" if authorization["supportsAdminApi"] == true => return,
        "keycloak" if authorization["delegateToKafkaAcls"] == true => return,
        "" => format!(
            "{} has no authorizer, so these ACLs are not enforced: any client may do anything",
            kafka.id
        ),
        other => format!("The {other} authorizer of {} takes no ACLs", kafka.id),
    };
    let has_operator = !kafka.at("spec.entityOperator.userOperator").is_null();
    let finding = here.found_if(has_operator, here.path_to("authorization.acls"), problem);
    let finding = finding.rests_on([authorization["type"].text()]);
    out.add(finding.symptoms(&here.resource.id, ["ACL rules are configured but not supported"]));
}

pub static USER_NAME_TOO_LONG: Rule = Rule {
    name: "user-name-too-long",
    code: &codes::USER_INVALID,
    reaction: Fails,
    upstream: Some("KafkaUserModel.validateTlsUsername"),
    problem: "A certificate's name has at most 64 characters",
    next: "Shorten the user's name.",
    check: Check::Section {
        places: sections::USER,
        field: "authentication",
        when: &[("authentication.type", Is(&["tls"]))],
        run: name_too_long,
    },
    ..Rule::DEFAULT
};

fn name_too_long(here: &RuleContext, out: &mut Findings) {
    if here.resource.id.name.len() > 64 {
        out.add(here.found(FieldPath::dotted("metadata.name"), here.rule.problem));
    }
}

pub static USER_ACL_NAME_MISSING: Rule = Rule {
    name: "user-acl-name-missing",
    code: &codes::USER_INVALID,
    reaction: Fails,
    upstream: Some("SimpleAclRuleResource.toKafkaResourcePattern"),
    problem: "The ACL names no topic, group or transactional ID",
    next: "Set a name; * means all.",
    check: Check::Fields {
        places: sections::ACL,
        fields: &["resource.name"],
        when: &[("resource.type", Is(&["topic", "group", "transactionalId"])), (IT, Unset)],
    },
    ..Rule::DEFAULT
};

pub static USER_ACL_OPERATION: Rule = Rule {
    name: "user-acl-operation",
    code: &codes::USER_INVALID,
    reaction: Fails,
    upstream: Some("SimpleAclRule.fromCrd"),
    releases: Releases::until(Release(0, 51)),
    problem: "The ACL has no operations",
    next: "List them under operations.",
    check: Check::Fields {
        places: sections::ACL,
        fields: &["operations"],
        when: &[(IT, Unset), ("operation", Unset)],
    },
    ..Rule::DEFAULT
};

pub static USER_ACL_BOTH_FIELDS: Rule = Rule {
    name: "user-acl-operation",
    code: &codes::USER_INVALID,
    upstream: Some("SimpleAclRule.fromCrd"),
    releases: Releases::until(Release(0, 48)),
    problem: "The ACL has both operation and operations",
    next: "Keep only operations.",
    check: Check::Fields {
        places: sections::ACL,
        fields: &["operation"],
        when: &[(IT, Set), ("operations", Set)],
    },
    ..Rule::DEFAULT
};

pub static USER_ACL_OPERATION_ERASED: Rule = Rule {
    name: "user-acl-operation",
    code: &codes::USER_INVALID,
    upstream: Some("SimpleAclRule.fromCrd"),
    releases: Releases::between(Release(0, 49), Release(0, 51)),
    problem: "The User Operator reads users as v1, which has no operation. The ACL is left with none, and \
              the operator's status write erases the field",
    next: "Write it as a list under operations. `kubectl strimzi warnings -f FILE --strimzi-version RELEASE \
           --fix` does that outside a chart, given the release that you run.",
    check: Check::Fields {
        places: sections::ACL,
        fields: &["operation"],
        when: &[(IT, Set), ("operations", Unset)],
    },
    ..Rule::DEFAULT
};

pub static USER_ACL_OPERATION_IGNORED: Rule = Rule {
    name: "user-acl-operation",
    code: &codes::SETTING_IGNORED,
    reaction: Ignores,
    upstream: Some("SimpleAclRule.fromCrd"),
    releases: Releases::between(Release(0, 49), Release(0, 51)),
    problem: "The User Operator reads users as v1, so operation does not count beside operations",
    next: "Keep only operations.",
    check: Check::Fields {
        places: sections::ACL,
        fields: &["operation"],
        when: &[(IT, Set), ("operations", Set)],
    },
    ..Rule::DEFAULT
};

pub static USER_PASSWORD_REFERENCE: Rule = Rule {
    name: "user-password-reference",
    code: &codes::USER_INVALID,
    reaction: Fails,
    upstream: Some("KafkaUserModel.validateDesiredPassword"),
    problem: "The password's Secret needs both a name and a key",
    next: "Add the missing one.",
    check: Check::Fields {
        places: sections::USER,
        fields: &[
            "authentication.password.valueFrom.secretKeyRef.name",
            "authentication.password.valueFrom.secretKeyRef.key",
        ],
        when: &[
            ("authentication.type", Is(&["scram-sha-512"])),
            ("authentication.password", Set),
            (IT, Unset),
        ],
    },
    ..Rule::DEFAULT
};
