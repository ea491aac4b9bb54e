//! Users, and whether any operator watches a user or a topic.

use super::families::{SPEC_INVALID, UNWATCHED, USER_INVALID};
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::checks::finding::Findings;
use crate::checks::neighbours::Absence;
use crate::checks::rule::Test::*;
use crate::checks::rule::{IT, Rule};
use crate::checks::rule_context::RuleContext;
use crate::checks::security::ACLS_NOT_ENFORCED;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::{Kind, Release, Resource};

const USER: Rule = Rule::on(&[(&[Kind::User], "spec")], &USER_INVALID).long_standing();
const ACL: Rule = Rule::on(&[(&[Kind::User], "spec.authorization.acls[]")], &USER_INVALID);
const ENTITY: Rule = Rule::on(&[(&[Kind::Topic, Kind::User], "metadata")], &UNWATCHED).long_standing();
const PASSWORD: Rule = USER
    .when(&[("authentication.type", Is("scram-sha-512")), ("authentication.password", Set), (IT, Unset)])
    .says("The password's Secret needs both a name and a key", "Add the missing one.");
/// It came with the patch release 1.0.1.
const WATCHED: Rule = Rule { certain_from: Release(1, 1), ..Rule::on(&[(&[Kind::Kafka], "spec.entityOperator")], &SPEC_INVALID) }.since(1, 0)
    .when(&[(IT, Filled)])
    .by(other_namespace)
    .says("By default the operator lets no entity operator watch another namespace, and deletes the entity operator", WATCHED_NAMESPACE_HINT);

pub const WATCHED_NAMESPACE_HINT: &str = "Set STRIMZI_ENTITY_OPERATOR_WATCHED_NAMESPACE_ENABLED=true on the cluster operator, or remove the field.";

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    ENTITY.ignores("entity-unwatched", "labels").code(&UNWATCHED).by(unwatched)
        .says("The label names no Kafka that runs a Topic or User Operator", ""),
    WATCHED.fails("watched-namespace-disabled", "topicOperator.watchedNamespace"),
    WATCHED.fails("watched-namespace-disabled", "userOperator.watchedNamespace"),
    USER.fails("user-acls-unsupported", "authorization").code(&ACLS_NOT_ENFORCED).when(&[(IT, Set)]).by(acls_unsupported)
        .says("The user has ACLs, but the Kafka has no authorizer that takes them",
              "Set spec.kafka.authorization.type: simple on the Kafka, or remove the user's authorization."),
    USER.fails("user-name-too-long", "authentication").when(&[("authentication.type", Is("tls"))]).by(name_too_long)
        .says("A certificate's name has at most 64 characters", "Shorten the user's name."),
    ACL.fails("user-acl-name-missing", "resource.name").when(&[("resource.type", Is("topic group transactionalId")), (IT, Unset)])
        .says("The ACL names no topic, group or transactional ID", "Set a name; * means all."),
    ACL.fails("user-acl-operation", "operations").until(0, 51).when(&[(IT, Unset), ("operation", Unset)])
        .says("The ACL has no operations", "List them under operations."),
    ACL.fails("user-acl-operation", "operation").until(0, 51).when(&[(IT, Set), ("operations", Set)])
        .says("The ACL has both operation and operations", "Keep only operations."),
    PASSWORD.fails("user-password-reference", "authentication.password.valueFrom.secretKeyRef.name"),
    PASSWORD.fails("user-password-reference", "authentication.password.valueFrom.secretKeyRef.key"),
];

fn unwatched(here: &RuleContext, out: &mut Findings) {
    let (context, resource) = (here.context, here.resource);
    let (section, role) =
        if resource.id.kind == Kind::Topic { ("topicOperator", "Topic") } else { ("userOperator", "User") };

    let watches = |kafka: &Resource| {
        let operator = &kafka.at("spec.entityOperator")[section];
        let namespace = operator["watchedNamespace"].as_str().filter(|name| !name.is_empty());
        !operator.is_null() && namespace.unwrap_or(&kafka.id.namespace) == resource.id.namespace
    };
    let own = here.kafka();
    // A status that is up to date shows a standalone operator at work.
    let is_served = context.is_live()
        && resource.observed_generation() > 0
        && own.is_none_or(|kafka| context.before.get(&kafka.id).is_none_or(|old| !watches(old)))
        && here.earlier().is_none_or(|old| old.cluster_name() == resource.cluster_name());
    if own.is_some_and(watches) || is_served {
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
        (Some(id), None) => {
            let found = |absence: Absence| {
                here.found_if(context.is_live(), Resource::cluster_label_path(), absence.problem)
                    .hint(absence.hint)
            };
            let finding = context.absence(&id, out).map(found);
            return out.list.extend(finding);
        }
    };
    out.add(here.found(Resource::cluster_label_path(), problem).hint(hint));
}

fn other_namespace(here: &RuleContext, out: &mut Findings) {
    let live = here.context.before.get(&here.resource.id).filter(|_| here.context.is_live());
    let is_enabled =
        live.is_some_and(|live| live.is_ready() && !here.field_path().find(&live.body).is_null());
    if *here.field() != here.resource.id.namespace && !is_enabled {
        let is_namespace_known = here.context.is_live() || here.resource.id.namespace != "default";
        out.add(here.found_if(is_namespace_known, here.field_path(), here.rule.problem));
    }
}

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
    out.add(finding.symptoms(&here.resource.id, ["ACL rules are configured but not supported"]));
}

fn name_too_long(here: &RuleContext, out: &mut Findings) {
    if here.resource.id.name.len() > 64 {
        out.add(here.found(FieldPath::dotted("metadata.name"), here.rule.problem));
    }
}
