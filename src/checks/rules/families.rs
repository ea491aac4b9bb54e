//! The codes that rules share. Users allow a code, so each is a family of rules.

use crate::checks::finding::{AllowPolicy, Code, Severity};

pub static CONFIG_INVALID: Code = Code {
    name: "config-invalid",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "A config value has the wrong type or is out of range",
    explanation: "The operator checks each known broker setting against the Kafka version, and takes only plain \
        values in any config map. One bad value fails every reconciliation, so no other change is applied \
        either.\n\n\
        Numbers take no unit: write 168, not 7d. A list is one text with commas.",
};

pub static CONFIG_IGNORED: Code = Code {
    name: "config-ignored",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Allowable,
    summary: "The operator drops a config key",
    explanation: "The operator sets some keys itself, such as listeners, security and the quorum. It drops yours \
        with only a line in its log.\n\n\
        Use the field of the spec that controls the setting, and remove the key.",
};

pub static VERSION_UNSUPPORTED: Code = Code {
    name: "version-unsupported",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "This Strimzi release does not run that Kafka version",
    explanation: "Each release runs a few exact versions, and patch releases differ. For a Kafka, a custom image \
        does not help.\n\n\
        Choose one of the listed versions, or upgrade the operator first.",
};

pub static VERSION_CHANGE_REFUSED: Code = Code {
    name: "version-change-refused",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "A metadata version is invalid, or a downgrade is impossible",
    explanation: "Kafka cannot go back to a version that is older than its running metadata or protocol version.\n\n\
        Lower that version first, in an edit of its own, if Kafka allows it.",
};

pub static TOPIC_INVALID: Code = Code {
    name: "topic-invalid",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "Kafka or the Topic Operator refuses a topic's name or config",
    explanation: "The topic is not created, or keeps its old settings. Topic settings are named differently from \
        broker settings: retention.ms, not log.retention.ms.\n\n\
        Only one KafkaTopic can manage a topic.",
};

pub static TOPIC_CHANGE_REFUSED: Code = Code {
    name: "topic-change-refused",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Discarded,
    summary: "A topic cannot be changed that way",
    explanation: "A topic cannot lose partitions or be renamed, and its replicas change only through Cruise Control. \
        The KafkaTopic becomes not ready, and the topic stays as it is.\n\n\
        If the edit takes back one that failed, pass --allow topic-change-refused.",
};

pub static USER_INVALID: Code = Code {
    name: "user-invalid",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "The User Operator refuses a KafkaUser",
    explanation: "The user fails as a whole, so its Secret, quotas and ACLs are all left as they were.",
};

pub static UNWATCHED: Code = Code {
    name: "unwatched",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Allowable,
    summary: "No operator watches this resource",
    explanation: "A topic or user needs the strimzi.io/cluster label of a Kafka that runs the matching operator. A \
        connector needs that of a KafkaConnect with strimzi.io/use-connector-resources: true. Otherwise \
        nothing happens, and no status says why.\n\n\
        If a standalone operator watches it, pass --allow unwatched.",
};

pub static LISTENER_INVALID: Code = Code {
    name: "listener-invalid",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "The operator refuses a listener",
    explanation: "Names and ports must be unique, most options belong to certain listener types, and every host must \
        be fit for a certificate. One bad listener fails every reconciliation of the cluster.",
};

pub static AUTH_INVALID: Code = Code {
    name: "auth-invalid",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "Authentication or authorization settings are incomplete or contradict each other",
    explanation: "The CRD cannot express which fields need each other, so the API server takes the resource and the \
        operator then fails on it.",
};

pub static MIGRATION_REFUSED: Code = Code {
    name: "migration-refused",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "The move from ZooKeeper to KRaft skips a step",
    explanation: "A ZooKeeper cluster becomes a KRaft cluster only through a migration on Strimzi 0.40 to 0.45. Add \
        a controller pool and set strimzi.io/kraft: migration. Set enabled once the status says \
        KRaftPostMigration, and remove spec.zookeeper last.",
};

pub static RESOURCES_INVALID: Code = Code {
    name: "resources-invalid",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "A CPU or memory request is above its limit, or not above zero",
    explanation: "The operator checks this for every component, before it changes anything.",
};

pub static TEMPLATE_INVALID: Code = Code {
    name: "template-invalid",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "The operator or Kubernetes refuses a label, volume or template",
    explanation: "Labels that start with strimzi.io/ are the operator's own, and extra volumes go under /mnt. Much \
        of a template is passed on unchecked, so that Kubernetes refuses the pod only once the old one is \
        gone.",
};

pub static NAME_INVALID: Code = Code {
    name: "name-invalid",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "A name or port is refused in the objects made from it",
    explanation: "The operator builds the names of Services and pods from the resource's name. They must stay within \
        63 characters, have no dot and start with a letter.",
};

pub static SPEC_INVALID: Code = Code {
    name: "spec-invalid",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "A section is incomplete, or holds a value that the operator cannot read",
    explanation: "The CRD allows it, but the operator fails on it. The finding names the field.",
};

pub static REFERENCE_MISSING: Code = Code {
    name: "reference-missing",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "A Secret, a ConfigMap or a key in one is missing or unusable",
    explanation: "With a cluster, the plugin gets each Secret and ConfigMap that a spec names. It never prints what \
        they hold. Without a cluster, or without the right to get them, the check is listed as skipped.\n\n\
        If something else will create the object in time, pass --allow reference-missing.",
};

pub static CRUISE_CONTROL_INVALID: Code = Code {
    name: "cruise-control-invalid",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "Cruise Control or a rebalance cannot work as configured",
    explanation: "Cruise Control needs two brokers. A KafkaRebalance needs the label of a Kafka that has Cruise \
        Control, and the list that its mode works on.",
};

pub static CONNECT_INVALID: Code = Code {
    name: "connect-invalid",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "A Connect build, a connector or a mirror cannot work as configured",
    explanation: "This covers what the operator itself checks. Whether Connect has the connector's class, or takes \
        its config, shows only in the connector's status.",
};

pub static SETTING_IGNORED: Code = Code {
    name: "setting-ignored",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Allowable,
    summary: "The operator silently ignores a setting",
    explanation: "The setting is valid for the API server, but has no effect where it stands. The finding says what \
        takes its place.",
};

pub static RISKY_SETTING: Code = Code {
    name: "risky-setting",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Allowable,
    summary: "The operator has no objection, but this is a known way to get hurt",
    explanation: "This is the plugin's own advice, and never refuses a write. Go ahead if you mean it.",
};

pub static CLIENTS_AFFECTED: Code = Code {
    name: "clients-affected",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Allowable,
    summary: "The edit removes security or cuts clients off",
    explanation: "Removing authorization or authentication opens the cluster. Removing or moving a listener \
        disconnects its clients. The operator does either without a word, so this is the plugin's own \
        advice.",
};

pub static SHARED_IDENTITY: Code = Code {
    name: "shared-identity",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "Two Connect clusters share a group ID or a storage topic",
    explanation: "Workers with the same group ID on one Kafka form one cluster, and each resource then deletes the \
        other's connectors. Give each its own group ID and three storage topics.",
};
