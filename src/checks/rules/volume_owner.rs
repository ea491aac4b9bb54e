//! A change of the user that Kafka runs as, over volumes that hold another user's files.

use serde_json::Value;

use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::checks::codes;
use crate::checks::context::Context;
use crate::checks::finding::Findings;
use crate::checks::rule::{Check, Reaction, Rule};
use crate::model::component::Component;
use crate::model::{Resource, Resources};
use crate::operator::storage::persistent_volumes;
use crate::operator::template::Effective;
use crate::operator::topology::{Cluster, Group};

/// The user of Strimzi's images.
const IMAGE_USER: i64 = 1001;
const ROOT: i64 = 0;
/// What the operator sets on a pod that has volumes and no security context.
const OPERATORS_GROUP: i64 = 0;

pub static RULES: &[&Rule] = &[&RUN_AS_USER_CHANGED];

pub static RUN_AS_USER_CHANGED: Rule = Rule {
    name: "run-as-user-changed",
    code: &codes::RISKY_SETTING,
    reaction: Reaction::Unconcerned,
    problem: "The nodes can crash when they restart, because they run as a new user who may not write their \
              files",
    next: "Set fsGroup in the pod's securityContext, so that Kubernetes makes the files writable.",
    check: Check::Cluster(check_users),
    ..Rule::DEFAULT
};

/// Who a group's pods run as, and what Kubernetes does to the files on their volumes.
struct Access {
    user: i64,
    /// The template section that decides the user.
    section: &'static str,
    group: Option<i64>,
    /// `OnRootMismatch`: files are left alone while the volume's top folder has the group.
    is_lazy: bool,
}

/// None when the group is not in this state, or a variable gives its user.
fn access_in(state: &Resources, cluster: &Cluster, group: &Group) -> Option<Access> {
    let kafka = state.get(&cluster.id)?;
    let (template, container) = if group.spec.component == Component::ZooKeeper {
        (kafka.at("spec.zookeeper.template").clone(), "zookeeperContainer")
    } else {
        let pool =
            if group.spec.is_pool() { state.get(&group.resource().id)?.at("spec") } else { &Value::Null };
        (Effective::of(kafka.at("spec.kafka"), pool, cluster.behaviour).template(), "kafkaContainer")
    };
    let pod = template.at("pod.securityContext");
    let has_own_user = !template[container].at("securityContext.runAsUser").is_null();
    let section = if has_own_user { container } else { "pod" };
    let user = match template[section].at("securityContext.runAsUser") {
        Value::Null => IMAGE_USER,
        set => set.number()?,
    };
    let group = match &pod["fsGroup"] {
        _ if pod.is_null() => Some(OPERATORS_GROUP),
        Value::Null => None,
        set => Some(set.number()?),
    };
    Some(Access { user, section, group, is_lazy: pod["fsGroupChangePolicy"] == "OnRootMismatch" })
}

/// Why the new user cannot write the old one's files, and what to do about it.
fn obstacle(old: &Access, new: &Access) -> Option<(&'static str, &'static str)> {
    if new.user == old.user || new.user == ROOT {
        None
    } else if new.group.is_none() {
        Some(("no fsGroup is set", RUN_AS_USER_CHANGED.next))
    } else if new.is_lazy && new.group == old.group {
        Some((
            "OnRootMismatch leaves the files as they are while fsGroup is the same",
            "Set fsGroupChangePolicy: Always until every node has restarted.",
        ))
    } else {
        None
    }
}

fn place_of<'a>(kafka: &'a Resource, group: &'a Group, section: &str) -> (&'a Resource, FieldPath) {
    let (resource, start) = if group.spec.component == Component::ZooKeeper {
        (kafka, "spec.zookeeper")
    } else if group.spec.is_pool() && !group.resource().at("spec.template")[section].is_null() {
        (group.resource(), "spec")
    } else {
        (kafka, "spec.kafka")
    };
    (resource, FieldPath::dotted(&format!("{start}.template.{section}.securityContext.runAsUser")))
}

fn check_users(context: &Context, cluster: &Cluster, out: &mut Findings) {
    let Some(kafka) = cluster.kafka else { return };
    // OpenShift gives every pod an fsGroup.
    if !context.is_edit || context.facts.platform.as_ref().is_some_and(|platform| platform.is_openshift) {
        return;
    }
    for group in &cluster.groups {
        if group.staying().is_empty() || persistent_volumes(group.effective_storage()).is_empty() {
            continue;
        }
        let Some(old) = access_in(context.before, cluster, group) else { continue };
        let Some(new) = access_in(context.after, cluster, group) else { continue };
        let Some((why, hint)) = obstacle(&old, &new) else { continue };
        let message = format!(
            "The pods of {} can crash when they restart, because they run as user {}, the files on their \
             volumes belong to user {}, and {why}.",
            group.spec.workload, new.user, old.user
        );
        let (resource, path) = place_of(kafka, group, new.section);
        out.add(RUN_AS_USER_CHANGED.at(resource, path, message).hint(hint).subjects([&group.spec.workload]));
    }
}

#[cfg(test)]
mod tests {
    use crate::checks::tests::assert_edits;

    const WARNS: &str = "warning run-as-user-changed";

    #[test]
    fn a_new_user_needs_a_group_that_reaches_the_files() {
        let pod = |context| {
            format!("KafkaNodePool/brokers: {{template: {{pod: {{securityContext: {{{context}}}}}}}}}")
        };
        let container =
            "KafkaNodePool/brokers: {template: {kafkaContainer: {securityContext: {runAsUser: 7}}}}";
        let lazy = pod("fsGroup: 5, fsGroupChangePolicy: OnRootMismatch");
        assert_edits(
            "1.2",
            &[
                ("", &pod("runAsUser: 1000"), WARNS),
                (&pod("runAsUser: 1000"), &pod("runAsUser: null, runAsNonRoot: true"), WARNS),
                (&pod("runAsNonRoot: true"), container, WARNS),
                (&lazy, &pod("runAsUser: 1000"), WARNS),
                ("", container, ""),
                ("", &pod("runAsUser: 1001"), ""),
                ("", &pod("runAsUser: 0"), ""),
                ("", &pod("runAsUser: 1000, fsGroup: 1000"), ""),
                (
                    "KafkaNodePool/brokers: {storage: {type: ephemeral, size: null}}",
                    &pod("runAsUser: 1000"),
                    "",
                ),
            ],
        );
    }
}
