//! The list of finding codes. Each is defined beside its check, except those that commands raise.

use super::live::certificates::CERTIFICATE_EXPIRY;
use super::live::conditions;
use super::live::disks::{CLAIM_UNUSED, RESIZE_STUCK};
use super::live::pods::{POD_NOT_RUNNING, RESTART_PENDING};
use super::live::work::{IN_PROGRESS, TASK_FAILED};
use super::rules::{
    annotations, claims, deprecations, families, fields, nodes, per_node, pool_templates, pools, scale_down,
    storage,
};
use super::upgrade::blockers;
use super::{AllowPolicy, Code, Severity, security};
use crate::base::words;

pub static SERVER_REFUSED: Code = Code {
    name: "server-refused",
    severity: Severity::Error,
    allow_policy: AllowPolicy::None,
    summary: "The API server turns the resource down in a dry run",
    explanation: "Every resource is sent as a server-side dry run before any is written, so that a schema rule, an \
        admission webhook or a field-manager conflict stops the whole set instead of half of it.\n\n\
        The message is the server's own. --allow cannot override it.",
};

pub static COUNT_CHANGED: Code = Code {
    name: "count-changed",
    severity: Severity::Error,
    allow_policy: AllowPolicy::None,
    summary: "The cluster is no longer as the command expected it",
    explanation: "--current-replicas did not match, someone else has scaled since the record that undo would take \
        back, or a file holds the resourceVersion of an older spec.\n\n\
        Look at the history, then repeat the command with the present values. --allow cannot override it.",
};

pub static DATA_NOT_RESTORED: Code = Code {
    name: "data-not-restored",
    severity: Severity::Note,
    allow_policy: AllowPolicy::Allowable,
    summary: "Undo restores the count, not the data",
    explanation: "A returning node finds its data only if its PVCs were kept. Deleted PVCs stay deleted, and \
        partitions that were moved off a broker do not move back by themselves.",
};

pub static NODE_DOWN: Code = Code {
    name: "node-down",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "A restart would take a second node down",
    explanation: "While one node is down, restarting another can take partitions offline or cost the quorum. Find \
        out why it is down first; restarting only that node is not refused.",
};

pub static ALL_CODES: &[&Code] = &[
    &storage::STORAGE_REJECTED,
    &storage::STORAGE_INVALID,
    &storage::VOLUME_REMOVED,
    &storage::OVERRIDE_IGNORED,
    &claims::CLAIM_LARGER_THAN_SPEC,
    &claims::CLAIM_REUSED,
    &claims::CLAIM_DELETED,
    &claims::STORAGE_CLASS,
    &nodes::QUORUM_CHANGE,
    &nodes::SCALE_TO_ZERO,
    &nodes::NODE_ID_CONFLICT,
    &scale_down::TOO_FEW_BROKERS,
    &scale_down::PARTITION_CHECK_OFF,
    &scale_down::DRAIN_FIRST,
    &per_node::NODE_ENTRY_MISSING,
    &per_node::UNKNOWN_NODE,
    &pools::POOL_REMOVED,
    &pools::POOL_MIGRATION,
    &pools::ORPHAN_POOL,
    &pools::IGNORED_FIELD,
    &pools::CLUSTER_INVALID,
    &pools::RESOURCE_REMOVED,
    &pool_templates::TEMPLATE_HIDDEN,
    &fields::UNKNOWN_FIELD,
    &fields::INVALID_VALUE,
    &fields::MISSING_FIELD,
    &fields::DUPLICATE_KEY,
    &fields::UNSERVED_API,
    &deprecations::DEPRECATED_FIELD,
    &annotations::INVALID_ANNOTATION,
    &security::ACLS_NOT_ENFORCED,
    &families::CONFIG_INVALID,
    &families::CONFIG_IGNORED,
    &families::VERSION_UNSUPPORTED,
    &families::VERSION_CHANGE_REFUSED,
    &families::TOPIC_INVALID,
    &families::TOPIC_CHANGE_REFUSED,
    &families::USER_INVALID,
    &families::UNWATCHED,
    &families::LISTENER_INVALID,
    &families::AUTH_INVALID,
    &families::MIGRATION_REFUSED,
    &families::RESOURCES_INVALID,
    &families::TEMPLATE_INVALID,
    &families::NAME_INVALID,
    &families::SPEC_INVALID,
    &families::REFERENCE_MISSING,
    &families::CRUISE_CONTROL_INVALID,
    &families::CONNECT_INVALID,
    &families::SETTING_IGNORED,
    &families::RISKY_SETTING,
    &families::CLIENTS_AFFECTED,
    &families::SHARED_IDENTITY,
    &conditions::NOT_READY,
    &conditions::SCALE_DOWN_HELD,
    &conditions::OPERATOR_WARNING,
    &conditions::PAUSED,
    &conditions::STATUS_STALE,
    &POD_NOT_RUNNING,
    &RESTART_PENDING,
    &CERTIFICATE_EXPIRY,
    &RESIZE_STUCK,
    &CLAIM_UNUSED,
    &IN_PROGRESS,
    &TASK_FAILED,
    &scale_down::BROKERS_EMPTY,
    &NODE_DOWN,
    &blockers::UPGRADE_BLOCKER,
    &SERVER_REFUSED,
    &COUNT_CHANGED,
    &DATA_NOT_RESTORED,
];

pub fn code_named(name: &str) -> Result<&'static Code, String> {
    ALL_CODES.iter().copied().find(|code| code.name == name).ok_or_else(|| {
        match words::nearest(name, ALL_CODES.iter().map(|code| code.name)) {
            Some(code) => format!("no such finding code; did you mean {code}?"),
            None => "no such finding code; `kubectl strimzi explain` lists them".to_owned(),
        }
    })
}
