//! The finding codes. Each is a family of rules, and its name is part of the command-line contract.

use super::finding::Severity;

/// A kind of problem.
#[derive(Debug)]
pub struct Code {
    pub name: &'static str,
    pub severity: Severity,
    pub allow_policy: AllowPolicy,
    pub summary: &'static str,
    /// Paragraphs: what is checked, why it hurts, and what to do.
    pub explanation: &'static str,
    /// It compares a resource with its own earlier state, so it holds whatever else is in doubt.
    pub compares_states: bool,
    /// It follows from the number and the roles of all of a cluster's nodes.
    pub rests_on_node_count: bool,
    /// It is about a field being there, whatever its value.
    pub is_about_the_key: bool,
    /// Something does not run as it should, so `status` says Degraded where the operator says Ready.
    pub degrades_health: bool,
    /// It describes what a running cluster is doing, so `status` shows it even as a note.
    pub is_diagnosis: bool,
}

impl Code {
    /// For the fields that a declaration leaves out.
    const DEFAULT: Self = Self {
        name: "",
        severity: Severity::Error,
        allow_policy: AllowPolicy::Allowable,
        summary: "",
        explanation: "",
        compares_states: false,
        rests_on_node_count: false,
        is_about_the_key: false,
        degrades_health: false,
        is_diagnosis: false,
    };
}

impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
pub static STORAGE_REJECTED: Code = Code {
    name: "storage-rejected",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Discarded,
    summary: "The operator will discard the storage edit, or is discarding it now",
    explanation: "The operator compares the storage in the spec with the storage that it last accepted. It \
                  allows a larger size, a change of deleteClaim, kraftMetadata or volumeAttributesClass, \
                  adding and removing JBOD volumes, and changing the override of a node that is not both \
                  running and wanted.\n\nAny other change makes it keep all of the old storage of that \
                  pool, valid edits included. Everything else goes ahead and the Kafka stays Ready, so a \
                  node added in the same edit starts on the old storage for good.\n\nPut the accepted \
                  values back. To get smaller or different storage, add a JBOD volume or a node pool, move \
                  the partitions there, and remove the old one.",
    compares_states: true,
    ..Code::DEFAULT
};

pub static STORAGE_INVALID: Code = Code {
    name: "storage-invalid",
    severity: Severity::Error,
    summary: "The storage will fail the reconciliation",
    explanation: "The API server takes storage that the operator cannot use: a PVC with no size or with a \
                  unit such as GB, a JBOD with no volumes, a volume with no id, or several volumes on a \
                  KRaft version that has one.\n\nEach reconciliation then fails, so no other change is \
                  applied and certificates are not renewed. Correct the named field.",
    ..Code::DEFAULT
};

pub static VOLUME_REMOVED: Code = Code {
    name: "volume-removed",
    severity: Severity::Error,
    summary: "The edit is accepted, but a JBOD volume and its data go",
    explanation: "The operator removes a JBOD volume without checking what is on it. A partition whose \
                  replicas all sit on such volumes is lost.\n\nThis often happens by accident: a merge \
                  patch replaces the whole volumes list, so a patch that names one volume drops the others. \
                  Use --type json, or list them all. To remove a volume on purpose, move its partitions \
                  first and pass --allow volume-removed.",
    compares_states: true,
    ..Code::DEFAULT
};

pub static OVERRIDE_IGNORED: Code = Code {
    name: "override-ignored",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Discarded,
    summary: "This release no longer honours storage overrides",
    explanation: "From Strimzi 0.46 a new PVC always gets its volume's class, and from 1.0 the field is \
                  gone. Adding or editing an override is an error; one that was already there is a \
                  warning.\n\nUse one node pool for each storage class. Remove old overrides, and let a \
                  reconciliation finish, before upgrading to 1.0.",
    ..Code::DEFAULT
};

pub static CLAIM_LARGER_THAN_SPEC: Code = Code {
    name: "claim-larger-than-spec",
    severity: Severity::Error,
    summary: "A real PVC is bigger than the spec",
    explanation: "After a PVC is grown by hand, the operator tries to set it back to the size in the spec. \
                  Kubernetes refuses, and the reconciliation fails there every time: no later change is \
                  applied, and certificates are not rolled out before they expire.\n\nRaise the size in the \
                  spec to that of the largest PVC. The other PVCs of that volume grow with it.",
    ..Code::DEFAULT
};

pub static CLAIM_REUSED: Code = Code {
    name: "claim-reused",
    severity: Severity::Warning,
    summary: "A new node will attach a PVC that an earlier one left",
    explanation: "PVCs are found by name, so a node that gets the ID of an earlier one also gets its PVC, \
                  with the old data and the old storage class. When PVCs cannot be listed, the scaling \
                  history stands in for them.\n\nDelete the PVC first to start clean, or choose other IDs \
                  with --node-ids.",
    ..Code::DEFAULT
};

pub static CLAIM_DELETED: Code = Code {
    name: "claim-deleted",
    severity: Severity::Warning,
    summary: "The operator will delete PVCs, and the data on them",
    explanation: "A PVC that is no longer needed is deleted when its own strimzi.io/delete-claim annotation \
                  is true. That annotation is refreshed only while the PVC is in use, so changing \
                  deleteClaim in the same edit does not save it.\n\nTo keep the PVCs, set deleteClaim: \
                  false, wait for the reconciliation, and only then remove the nodes.",
    rests_on_node_count: true,
    ..Code::DEFAULT
};

pub static STORAGE_CLASS: Code = Code {
    name: "storage-class",
    severity: Severity::Warning,
    summary: "A storage class is missing, cannot expand, or differs from a PVC's",
    explanation: "A new PVC of a class that does not exist stays Pending, unless volumes are provisioned by \
                  hand.\n\nA PVC whose class cannot expand is left as it is, but the operator accepts the \
                  new size anyway, and then rejects going back as a shrink. Set allowVolumeExpansion on the \
                  class first.\n\nFrom Strimzi 0.51 the operator fails on a PVC whose class is not the one \
                  in the spec.",
    ..Code::DEFAULT
};

pub static QUORUM_CHANGE: Code = Code {
    name: "quorum-change",
    severity: Severity::Error,
    summary: "The set of KRaft controllers changes",
    explanation: "Strimzi configures a static controller quorum. Adding or removing a controller, by a \
                  replica count, a role or a whole pool, is unsupported and can cost the cluster its \
                  metadata, yet the operator does not stop it.\n\nA new cluster, the first controllers of a \
                  ZooKeeper migration, and taking the broker role from a dual-role pool change no quorum. \
                  To add capacity, use a pool with only the broker role.",
    rests_on_node_count: true,
    ..Code::DEFAULT
};

pub static SCALE_TO_ZERO: Code = Code {
    name: "scale-to-zero",
    severity: Severity::Error,
    summary: "Zero replicas is no way to stop a cluster",
    explanation: "A cluster needs a broker and, under KRaft, a controller. Without one, every \
                  reconciliation fails and the pods keep running. Emptying one of several pools is a \
                  warning: it is a real scale-down, not a pause.\n\nTo stop a cluster, annotate the Kafka \
                  with strimzi.io/pause-reconciliation=true and delete its StrimziPodSets. Removing the \
                  annotation starts it again on the same PVCs.",
    rests_on_node_count: true,
    ..Code::DEFAULT
};

pub static NODE_ID_CONFLICT: Code = Code {
    name: "node-id-conflict",
    severity: Severity::Warning,
    summary: "Pools compete for node IDs",
    explanation: "Pools take IDs in name order. When strimzi.io/next-node-ids asks for an ID that another \
                  pool holds or takes first, the operator silently gives the lowest free one instead. Two \
                  pools that list the same ID in their status fail the reconciliation, which is an \
                  error.\n\nGive each pool a range of its own.",
    ..Code::DEFAULT
};

pub static TOO_FEW_BROKERS: Code = Code {
    name: "too-few-brokers",
    severity: Severity::Error,
    summary: "Fewer brokers than a replication factor or minimum ISR needs",
    explanation: "The broker count is compared with the replication factors and minimum ISRs set in \
                  spec.kafka.config and in the cluster's KafkaTopics, and those of the topics that Connect and \
                  MirrorMaker 2 keep for themselves. With too few brokers, topics cannot \
                  be created or drained, and producers that wait for all replicas stop.\n\nLower those \
                  settings first, or keep more brokers. Topics that have no KafkaTopic are not seen.",
    rests_on_node_count: true,
    ..Code::DEFAULT
};

pub static PARTITION_CHECK_OFF: Code = Code {
    name: "partition-check-off",
    severity: Severity::Warning,
    summary: "Brokers will be removed even if they hold partitions",
    explanation: "From Strimzi 0.38 the operator keeps a broker that still holds partition replicas. \
                  Earlier releases have no such check, and strimzi.io/skip-broker-scaledown-check on the \
                  Kafka turns it off.\n\nMove the partitions off first, and confirm it with Kafka's own \
                  tools.",
    rests_on_node_count: true,
    ..Code::DEFAULT
};

pub static DRAIN_FIRST: Code = Code {
    name: "drain-first",
    severity: Severity::Note,
    summary: "Departing brokers must give up their partitions first",
    explanation: "The plugin talks only to Kubernetes, so it never knows what a broker holds. This note \
                  says what the operator will do if the departing brokers still have partitions and, where \
                  Cruise Control runs without auto-rebalance, gives the command that drains exactly those \
                  brokers.",
    rests_on_node_count: true,
    ..Code::DEFAULT
};

pub static NODE_ENTRY_MISSING: Code = Code {
    name: "node-entry-missing",
    severity: Severity::Warning,
    summary: "A new node lacks an override or listener entry that all its peers have",
    explanation: "When every running node has a storage override, or an entry in a listener's \
                  configuration.brokers, a new node without one is probably an oversight. It gets the \
                  default class or address, and an override cannot be added once the node runs.\n\nAdd the \
                  entry first, or in the same edit: scale takes --override ID=CLASS.",
    rests_on_node_count: true,
    ..Code::DEFAULT
};

pub static UNKNOWN_NODE: Code = Code {
    name: "unknown-node",
    severity: Severity::Warning,
    summary: "A listener has an entry for a broker that does not exist",
    explanation: "The operator silently ignores an entry in configuration.brokers whose ID is not a \
                  broker's. With node pools, IDs need not start at 0, so the real brokers may be running \
                  without their address.\n\nCorrect the ID, or remove the entry. One added ahead of a \
                  scale-up is harmless.",
    rests_on_node_count: true,
    ..Code::DEFAULT
};

pub static POOL_REMOVED: Code = Code {
    name: "pool-removed",
    severity: Severity::Error,
    summary: "A pool with running nodes is removed, with no partition check",
    explanation: "Deleting a pool, or relabelling it, removes its nodes at once. The check that protects a \
                  scale-down does not run.\n\nScale the pool to 0 first, wait until its nodes are gone, \
                  then remove it.\n\nplan takes a live pool for removed when the files hold its Kafka and \
                  another of its pools, as a pruning GitOps tool would. Pass --no-prune when the files are \
                  only a part. apply never deletes, and only warns.",
    compares_states: true,
    ..Code::DEFAULT
};

pub static POOL_MIGRATION: Code = Code {
    name: "pool-migration",
    severity: Severity::Error,
    summary: "The move to node pools would replace the running brokers",
    explanation: "Pods and PVCs are named after their pool and ID. Plain brokers survive the move only in a \
                  pool named kafka that has the broker role, gets the same IDs and has the same \
                  storage.\n\nCreate that pool alone, with the same replica count, and add other pools \
                  afterwards.",
    ..Code::DEFAULT
};

pub static ORPHAN_POOL: Code = Code {
    name: "orphan-pool",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Futile,
    summary: "No Kafka uses this pool",
    explanation: "A pool belongs to the Kafka in its namespace that its strimzi.io/cluster label names. If \
                  there is none, or before Strimzi 0.48 that Kafka lacks strimzi.io/node-pools: enabled, \
                  the operator ignores the pool and reports nothing.",
    ..Code::DEFAULT
};

pub static IGNORED_FIELD: Code = Code {
    name: "ignored-field",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Discarded,
    summary: "The edit changes a field that this cluster does not use",
    explanation: "With node pools the operator ignores spec.kafka.replicas and spec.kafka.storage, and \
                  under KRaft it ignores spec.zookeeper. Edit the pool instead. Removing such a field is \
                  fine.",
    ..Code::DEFAULT
};

pub static CLUSTER_INVALID: Code = Code {
    name: "cluster-invalid",
    severity: Severity::Error,
    summary: "The operator cannot reconcile this combination of Kafka and pools",
    explanation: "A ZooKeeper cluster needs its zookeeper section, and takes controller pools only during a \
                  migration. A Kafka without pools needs replicas and storage. A cluster cannot lose its \
                  last broker. Strimzi 0.46 and 0.47 fail, without writing any status, on a Kafka that \
                  lacks strimzi.io/kraft: enabled or strimzi.io/node-pools: enabled.",
    rests_on_node_count: true,
    ..Code::DEFAULT
};

pub static RESOURCE_REMOVED: Code = Code {
    name: "resource-removed",
    severity: Severity::Error,
    summary: "A Kafka, a topic or a user is no longer deployed",
    explanation: "A tool that prunes deletes what it no longer finds, even if the file is still there. \
        Deleting a Kafka removes the cluster, and deleting a KafkaTopic deletes the topic's data. Renaming \
        one does the same. Both are errors.\n\nTo delete one on purpose, accept the finding, as in --allow \
        resource-removed:KafkaTopic/orders.",
    compares_states: true,
    ..Code::DEFAULT
};

pub static TEMPLATE_HIDDEN: Code = Code {
    name: "template-hidden",
    severity: Severity::Warning,
    summary: "A pool does not inherit part of the Kafka's template",
    explanation: "Templates are never merged field by field. From Strimzi 0.49 each section comes whole \
                  from the pool if it has that section, and otherwise from the Kafka. Before 0.49 any pool \
                  template, even {}, means that the pool inherits none of the eight sections.\n\nRepeat in the pool what it needs of the \
                  Kafka's template. A section set to {} is taken as a deliberate reset, and is only a note. \
                  `kubectl strimzi templates` shows the result.",
    ..Code::DEFAULT
};

pub static UNKNOWN_FIELD: Code = Code {
    name: "unknown-field",
    severity: Severity::Error,
    summary: "A field is pruned by the server, or foreign to its type",
    explanation: "The API server drops a field that the CRD does not have, and kubectl patch still exits 0. \
                  A field that belongs to another type of its section, such as size on ephemeral storage, \
                  is kept and then ignored.\n\nIt is an error in an edit or a file, though only a warning \
                  for a field of another type outside storage. In the cluster it is a warning, found in the \
                  spec or in the last-applied-configuration annotation, unless it leaves security \
                  off.\n\nMove the field to where it belongs, correct its spelling, or remove it.",
    is_about_the_key: true,
    ..Code::DEFAULT
};

pub static INVALID_VALUE: Code = Code {
    name: "invalid-value",
    severity: Severity::Error,
    allow_policy: AllowPolicy::ServerRefuses,
    summary: "A value breaks the CRD's schema",
    explanation: "The value has the wrong type, is not among the allowed ones, or is out of range, so the \
                  API server refuses the resource.\n\nYAML can be the cause: unquoted, no and off are \
                  booleans and 3.10 is the number 3.1.",
    ..Code::DEFAULT
};

pub static MISSING_FIELD: Code = Code {
    name: "missing-field",
    severity: Severity::Error,
    allow_policy: AllowPolicy::ServerRefuses,
    summary: "A required field is missing",
    explanation: "The CRD requires the field, so the API server refuses the resource. If the field is in \
                  the file, it is misspelled or indented wrongly, and is also reported as unknown.",
    ..Code::DEFAULT
};

pub static DUPLICATE_KEY: Code = Code {
    name: "duplicate-key",
    severity: Severity::Error,
    summary: "A map in a file has the same key twice",
    explanation: "kubectl silently keeps the last one, and drops the first with everything under it. Merge \
                  the two. When both have the same value it is only a warning.",
    ..Code::DEFAULT
};

pub static UNSERVED_API: Code = Code {
    name: "unserved-api",
    severity: Severity::Error,
    allow_policy: AllowPolicy::ServerRefuses,
    summary: "The CRDs do not have this kind or API version",
    explanation: "The API server refuses the resource. The kind may be misspelled, or the file may be for \
                  another release: v1 arrived in Strimzi 0.49, and is the only version from 1.0.",
    ..Code::DEFAULT
};

pub static DEPRECATED_FIELD: Code = Code {
    name: "deprecated-field",
    severity: Severity::Warning,
    summary: "A field is deprecated",
    explanation: "The field still passes the API server, but a later API version drops it, and some already \
                  have no effect. The finding names the replacement, where there is one. When the release \
                  is only guessed from files, what a later release deprecates is a note.\n\n`kubectl \
                  strimzi warnings --upgrade-to RELEASE` says which of them block an upgrade.",
    is_about_the_key: true,
    ..Code::DEFAULT
};

pub static INVALID_ANNOTATION: Code = Code {
    name: "invalid-annotation",
    severity: Severity::Warning,
    summary: "A strimzi.io annotation has a value, name or place that the operator ignores",
    explanation: "Annotations have no schema. The operator reads a switch that is not true as false, and \
                  discards a whole list of node IDs for one bad item, with at most a line in its \
                  log.\n\nCorrect the value. Node IDs go in square brackets, as in \"[3, 10-12]\".",
    ..Code::DEFAULT
};

pub static ACLS_NOT_ENFORCED: Code = Code {
    name: "acls-not-enforced",
    severity: Severity::Error,
    summary: "A KafkaUser has ACLs, but its cluster has no authorizer that takes them",
    explanation: "The User Operator fails the whole user, so no Secret is made for it. And without \
                  spec.kafka.authorization, every client that can connect may do anything.\n\nSet \
                  spec.kafka.authorization.type: simple on the Kafka, after making sure that every client \
                  has the ACLs it needs.",
    ..Code::DEFAULT
};

pub static CONFIG_INVALID: Code = Code {
    name: "config-invalid",
    severity: Severity::Error,
    summary: "A config value has the wrong type or is out of range",
    explanation: "The operator checks each known broker setting against the Kafka version, and takes only \
                  plain values in any config map. One bad value fails every reconciliation, so no other \
                  change is applied either.\n\nNumbers take no unit: write 168, not 7d. A list is one text \
                  with commas.",
    ..Code::DEFAULT
};

pub static CONFIG_IGNORED: Code = Code {
    name: "config-ignored",
    severity: Severity::Warning,
    summary: "The operator drops a config key",
    explanation: "The operator sets some keys itself, such as listeners, security and the quorum. It drops \
                  yours with only a line in its log.\n\nUse the field of the spec that controls the \
                  setting, and remove the key.",
    ..Code::DEFAULT
};

pub static VERSION_UNSUPPORTED: Code = Code {
    name: "version-unsupported",
    severity: Severity::Error,
    summary: "This Strimzi release does not run that Kafka version",
    explanation: "Each release runs a few exact versions, and patch releases differ. For a Kafka, a custom \
                  image does not help.\n\nChoose one of the listed versions, or upgrade the operator first.",
    ..Code::DEFAULT
};

pub static VERSION_CHANGE_REFUSED: Code = Code {
    name: "version-change-refused",
    severity: Severity::Error,
    summary: "A metadata version is invalid, or a downgrade is impossible",
    explanation: "Kafka cannot go back to a version that is older than its running metadata or protocol \
                  version.\n\nLower that version first, in an edit of its own, if Kafka allows it.",
    compares_states: true,
    ..Code::DEFAULT
};

pub static TOPIC_INVALID: Code = Code {
    name: "topic-invalid",
    severity: Severity::Error,
    summary: "Kafka or the Topic Operator refuses a topic's name or config",
    explanation: "The topic is not created, or keeps its old settings. Topic settings are named differently \
                  from broker settings: retention.ms, not log.retention.ms.\n\nOnly one KafkaTopic can \
                  manage a topic.",
    ..Code::DEFAULT
};

pub static TOPIC_CHANGE_REFUSED: Code = Code {
    name: "topic-change-refused",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Discarded,
    summary: "A topic cannot be changed that way",
    explanation: "A topic cannot lose partitions or be renamed, and its replicas change only through Cruise \
                  Control. The KafkaTopic becomes not ready, and the topic stays as it is.\n\nIf the edit \
                  takes back one that failed, pass --allow topic-change-refused.",
    compares_states: true,
    ..Code::DEFAULT
};

pub static USER_INVALID: Code = Code {
    name: "user-invalid",
    severity: Severity::Error,
    summary: "The User Operator refuses a KafkaUser",
    explanation: "The user fails as a whole, so its Secret, quotas and ACLs are all left as they were.",
    ..Code::DEFAULT
};

pub static UNWATCHED: Code = Code {
    name: "unwatched",
    severity: Severity::Warning,
    summary: "No operator watches this resource",
    explanation: "A topic or user needs the strimzi.io/cluster label of a Kafka that runs the matching \
                  operator. A connector needs that of a KafkaConnect with \
                  strimzi.io/use-connector-resources: true. Otherwise nothing happens, and no status says \
                  why.\n\nFor a topic or user that has a status, this is a note: a standalone operator may \
                  have written that, or one that has since been removed. If a standalone operator watches \
                  it, pass --allow unwatched.",
    is_diagnosis: true,
    ..Code::DEFAULT
};

pub static LISTENER_INVALID: Code = Code {
    name: "listener-invalid",
    severity: Severity::Error,
    summary: "The operator refuses a listener",
    explanation: "Names and ports must be unique, most options belong to certain listener types, and every \
                  host must be fit for a certificate. One bad listener fails every reconciliation of the \
                  cluster.",
    ..Code::DEFAULT
};

pub static AUTH_INVALID: Code = Code {
    name: "auth-invalid",
    severity: Severity::Error,
    summary: "Authentication or authorization settings are incomplete or contradict each other",
    explanation: "The CRD cannot express which fields need each other, so the API server takes the resource \
                  and the operator then fails on it.",
    ..Code::DEFAULT
};

pub static MIGRATION_REFUSED: Code = Code {
    name: "migration-refused",
    severity: Severity::Error,
    summary: "The move from ZooKeeper to KRaft skips a step",
    explanation: "A ZooKeeper cluster becomes a KRaft cluster only through a migration on Strimzi 0.40 to \
                  0.45. Add a controller pool and set strimzi.io/kraft: migration. Set enabled once the \
                  status says KRaftPostMigration, and remove spec.zookeeper last.",
    ..Code::DEFAULT
};

pub static RESOURCES_INVALID: Code = Code {
    name: "resources-invalid",
    severity: Severity::Error,
    summary: "A request, a limit or a heap cannot work",
    explanation: "The operator fails on a request that is above its limit, or not above zero. It does not check for \
                  memory such as 512m, which is half a byte, or for a heap that is too small. The pod then cannot start.",
    ..Code::DEFAULT
};

pub static TEMPLATE_INVALID: Code = Code {
    name: "template-invalid",
    severity: Severity::Error,
    summary: "The operator or Kubernetes refuses a label, volume or template",
    explanation: "Labels that start with strimzi.io/ are the operator's own, and extra volumes go under \
                  /mnt. Much of a template is passed on unchecked, so that Kubernetes refuses the pod only \
                  once the old one is gone.",
    ..Code::DEFAULT
};

pub static NAME_INVALID: Code = Code {
    name: "name-invalid",
    severity: Severity::Error,
    summary: "A name or port is refused in the objects made from it",
    explanation: "The operator builds the names of Services and pods from the resource's name. They must \
                  stay within 63 characters, have no dot and start with a letter.",
    ..Code::DEFAULT
};

pub static SPEC_INVALID: Code = Code {
    name: "spec-invalid",
    severity: Severity::Error,
    summary: "A section is incomplete, or holds a value that the operator cannot read",
    explanation: "The CRD allows it, but the operator fails on it. The finding names the field.",
    ..Code::DEFAULT
};

pub static REFERENCE_MISSING: Code = Code {
    name: "reference-missing",
    severity: Severity::Error,
    summary: "A Secret, a ConfigMap or a key in one is missing or unusable",
    explanation: "With a cluster, the plugin gets each Secret and ConfigMap that a spec names. It never \
                  prints what they hold. Without a cluster, or without the right to get them, the check is \
                  listed as skipped.\n\nIf something else will create the object in time, pass --allow \
                  reference-missing.",
    ..Code::DEFAULT
};

pub static CRUISE_CONTROL_INVALID: Code = Code {
    name: "cruise-control-invalid",
    severity: Severity::Error,
    summary: "Cruise Control or a rebalance cannot work as configured",
    explanation: "Cruise Control needs two brokers, and exits when its default or hard goals are not among its \
                  goals. A KafkaRebalance needs the label of a Kafka that has \
                  Cruise Control, and the list that its mode works on.",
    rests_on_node_count: true,
    ..Code::DEFAULT
};

pub static CONNECT_INVALID: Code = Code {
    name: "connect-invalid",
    severity: Severity::Error,
    summary: "A Connect build, a connector or a mirror cannot work as configured",
    explanation: "This covers what the operator itself checks. Whether Connect has the connector's class, \
                  or takes its config, shows only in the connector's status.",
    ..Code::DEFAULT
};

pub static SETTING_IGNORED: Code = Code {
    name: "setting-ignored",
    severity: Severity::Warning,
    summary: "The operator silently ignores a setting",
    explanation: "The setting is valid for the API server, but has no effect where it stands. The finding \
                  says what takes its place.",
    ..Code::DEFAULT
};

pub static RISKY_SETTING: Code = Code {
    name: "risky-setting",
    severity: Severity::Warning,
    summary: "The operator has no objection, but this is a known way to get hurt",
    explanation: "This is the plugin's own advice, and never refuses a write. Go ahead if you mean it.",
    ..Code::DEFAULT
};

pub static CLIENTS_AFFECTED: Code = Code {
    name: "clients-affected",
    severity: Severity::Warning,
    summary: "The edit removes security or cuts clients off",
    explanation: "Removing authorization or authentication opens the cluster. Adding them, or removing or \
                  moving a listener, cuts off today's clients. The operator does all of this without a word.",
    ..Code::DEFAULT
};

pub static SHARED_IDENTITY: Code = Code {
    name: "shared-identity",
    severity: Severity::Error,
    summary: "Two Connect clusters share a group ID or a storage topic",
    explanation: "Workers with the same group ID on one Kafka form one cluster, and each resource then \
                  deletes the other's connectors. Give each its own group ID and three storage topics.",
    ..Code::DEFAULT
};

pub static NOT_READY: Code = Code {
    name: "not-ready",
    severity: Severity::Error,
    summary: "The operator reports a failure",
    explanation: "The resource has NotReady=True, Ready=False or an Error condition. The message is the \
                  operator's own. Where the plugin can tell the cause, it shows that finding instead.\n\nIt \
                  never refuses a write, since the write may be the repair.",
    ..Code::DEFAULT
};

pub static SCALE_DOWN_HELD: Code = Code {
    name: "scale-down-held",
    severity: Severity::Warning,
    summary: "A scale-down is held back because brokers still hold partitions",
    explanation: "The spec has the lower count and the Kafka is Ready, but the brokers keep running. The \
                  scale-down stays pending: it happens in the first reconciliation that finds no partitions \
                  on them, however much later.\n\nMove the partitions off, or cancel it with `kubectl \
                  strimzi undo` or by scaling back.",
    ..Code::DEFAULT
};

pub static OPERATOR_WARNING: Code = Code {
    name: "operator-warning",
    severity: Severity::Warning,
    summary: "The operator warns of something, or will",
    explanation: "A Warning condition, shown with the operator's own reason and message. Before a write and \
                  in files, it is a warning that the operator is going to give. The operator carries on \
                  either way.",
    rests_on_node_count: true,
    ..Code::DEFAULT
};

pub static PAUSED: Code = Code {
    name: "paused",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Futile,
    summary: "Reconciliation is paused",
    explanation: "While strimzi.io/pause-reconciliation is true the operator applies nothing, to a Kafka's \
                  pools either, and renews no certificates. Edits wait until the annotation is removed.",
    ..Code::DEFAULT
};

pub static STATUS_STALE: Code = Code {
    name: "status-stale",
    severity: Severity::Warning,
    summary: "The status is older than the spec",
    explanation: "status.observedGeneration is behind metadata.generation, so the conditions describe an \
                  earlier spec. That is normal for a short while after an edit. If it lasts, the operator \
                  is down, busy with a long rolling update, or not watching this namespace or label. A \
                  resource with no status at all is a note.",
    ..Code::DEFAULT
};

pub static POD_NOT_RUNNING: Code = Code {
    name: "pod-not-running",
    severity: Severity::Error,
    summary: "A pod cannot be scheduled, pull its image or stay up",
    explanation: "The reason is the pod's own, and for a crash it is the line of the container's log that tells \
                  the cause. The Kafka's status says only that it timed out, and minutes later.\n\nThis needs \
                  the right to list pods, and to get pods/log. A check that lacks its right is listed as skipped.",
    degrades_health: true,
    ..Code::DEFAULT
};

pub static OBJECT_PENDING: Code = Code {
    name: "object-pending",
    summary: "Something that the operator waits for does not come: an address or a volume",
    explanation: "The operator makes Services, Ingresses, Routes and PVCs, and then waits for other \
                  controllers to act on them. When none does, the Kafka's status says only that it timed out.\n\n\
                  The finding gives the object's own state and its latest Event. Before a write it is a warning, \
                  where the cluster already shows that a new listener will get no address.",
    degrades_health: true,
    ..Code::DEFAULT
};

pub static RIGHT_MISSING: Code = Code {
    name: "right-missing",
    summary: "The operator's service account, or Connect's, lacks a right that it needs",
    explanation: "The plugin asks the API server what these accounts may do. The operator needs its bindings in \
                  each namespace that it watches, and rights on nodes for racks and node ports. Connect needs to get \
                  each Secret and ConfigMap that it reads through Strimzi's config providers.\n\nAsking needs the right \
                  to create subjectaccessreviews. Without it, the check is listed as skipped.",
    ..Code::DEFAULT
};

pub static LISTENER_UNREACHABLE: Code = Code {
    name: "listener-unreachable",
    severity: Severity::Warning,
    summary: "An outside listener cannot be used from this machine",
    explanation: "With --kafka, status connects to the bootstrap address that each outside listener publishes. It \
                  sends no credentials. It looks at whether a broker answers, and whether the certificate is this \
                  cluster's and is for that name.\n\nClients on another network may well get through, so this does \
                  not change the cluster's health.",
    ..Code::DEFAULT
};

pub static RESTART_PENDING: Code = Code {
    name: "restart-pending",
    severity: Severity::Note,
    summary: "Pods are still to be restarted",
    explanation: "Some pods run an older revision than their StrimziPodSet has, or a rolling restart was \
                  asked for. The operator restarts one pod at a time, and waits while that would take a \
                  partition below its minimum ISR.",
    is_diagnosis: true,
    ..Code::DEFAULT
};

pub static CERTIFICATE_EXPIRY: Code = Code {
    name: "certificate-expiry",
    severity: Severity::Warning,
    summary: "A certificate has expired, or soon will",
    explanation: "The operator renews the certificate authorities that it generated, within renewalDays of \
                  their end. It cannot while the Kafka is paused or failing, and it waits for a maintenance \
                  window. It never renews your own authority, or a listener's certificate.\n\nThis needs \
                  the right to get those Secrets. Without it, the check is listed as skipped.",
    is_diagnosis: true,
    ..Code::DEFAULT
};

pub static RESIZE_STUCK: Code = Code {
    name: "resize-stuck",
    severity: Severity::Warning,
    summary: "A PVC has not reached the size that it asks for",
    explanation: "The operator has asked for the new size, and the rest is up to the storage driver. The \
                  message is the PVC's own. It is an error when the driver reports a failure, and only a \
                  note in the first ten minutes.",
    is_diagnosis: true,
    ..Code::DEFAULT
};

pub static CLAIM_UNUSED: Code = Code {
    name: "claim-unused",
    severity: Severity::Note,
    summary: "PVCs that no node uses still take up storage",
    explanation: "A scale-down or a removed volume leaves its PVCs behind, unless deleteClaim is true. A \
                  node that later gets the same ID attaches them again, with the old data.\n\nDelete them \
                  once you are sure that the data is not needed.",
    is_diagnosis: true,
    ..Code::DEFAULT
};

pub static IN_PROGRESS: Code = Code {
    name: "in-progress",
    severity: Severity::Note,
    summary: "A rebalance, a change of replicas or the KRaft migration is not finished",
    explanation: "This says how far it has come, and whether it waits for you. A rebalance's progress needs \
                  Strimzi 0.47, and the right to get its ConfigMap.",
    is_diagnosis: true,
    ..Code::DEFAULT
};

pub static TASK_FAILED: Code = Code {
    name: "task-failed",
    severity: Severity::Error,
    summary: "A connector or one of its tasks has failed, or has no worker",
    explanation: "The message is the root cause from the task's stack trace, with credentials masked. \
                  Connect does not restart a failed task, unless autoRestart is on.",
    degrades_health: true,
    ..Code::DEFAULT
};

pub static CONNECTOR_IDLE: Code = Code {
    name: "connector-idle",
    severity: Severity::Note,
    summary: "A connector is paused or stopped",
    explanation: "It moves no data, although the operator reports it as Ready. A paused connector keeps its \
                  tasks, and a stopped one has none. To start it again, set its state to running in the \
                  spec, or remove pause.",
    is_diagnosis: true,
    ..Code::DEFAULT
};

pub static BROKERS_EMPTY: Code = Code {
    name: "brokers-empty",
    severity: Severity::Note,
    summary: "New brokers hold no partitions until some are moved there",
    explanation: "Kafka puts only new partitions on a new broker. Scale with --rebalance, or rebalance with \
                  --add afterwards. Both need Cruise Control.",
    rests_on_node_count: true,
    ..Code::DEFAULT
};

pub static NODE_DOWN: Code = Code {
    name: "node-down",
    severity: Severity::Error,
    summary: "A restart would take a second node down",
    explanation: "While one node is down, restarting another can take partitions offline or cost the \
                  quorum. Find out why it is down first; restarting only that node is not refused.",
    ..Code::DEFAULT
};

pub static UPGRADE_BLOCKER: Code = Code {
    name: "upgrade-blocker",
    severity: Severity::Error,
    summary: "Something must change before upgrading to the given release",
    explanation: "`warnings --upgrade-to RELEASE` lists these under the steps of a route: node pools, the \
                  KRaft migration, Kafka versions, storage overrides, API version v1 and the CRDs' stored \
                  versions.\n\nEach must be done on a release that still supports both sides: the KRaft \
                  migration on 0.45 at the latest, and the move to API version v1 on 0.49 to 0.51. With \
                  --upgrade-to and --fix together, the plugin converts the files that need no \
                  decision.\n\nA blocker keeps the name of the rule that found it. Give --allow that name \
                  to accept one kind of blocker, or this code to accept them all.",
    ..Code::DEFAULT
};

pub static SERVER_REFUSED: Code = Code {
    name: "server-refused",
    severity: Severity::Error,
    allow_policy: AllowPolicy::None,
    summary: "The API server turns the resource down in a dry run",
    explanation: "Every resource is sent as a server-side dry run before any is written, so that a schema \
                  rule, an admission webhook or a field-manager conflict stops the whole set instead of \
                  half of it.\n\nThe message is the server's own. --allow cannot override it.",
    ..Code::DEFAULT
};

pub static COUNT_CHANGED: Code = Code {
    name: "count-changed",
    severity: Severity::Error,
    allow_policy: AllowPolicy::None,
    summary: "The cluster is no longer as the command expected it",
    explanation: "--current-replicas did not match, someone else has scaled since the record that undo \
                  would take back, or a file holds the resourceVersion of an older spec.\n\nLook at the \
                  history, then repeat the command with the present values. --allow cannot override it.",
    ..Code::DEFAULT
};

pub static DATA_NOT_RESTORED: Code = Code {
    name: "data-not-restored",
    severity: Severity::Note,
    summary: "Undo restores the count, not the data",
    explanation: "A returning node finds its data only if its PVCs were kept. Deleted PVCs stay deleted, \
                  and partitions that were moved off a broker do not move back by themselves.",
    ..Code::DEFAULT
};

pub static ALLOW_ENTRY: Code = Code {
    name: "allow-entry",
    severity: Severity::Note,
    summary: "An entry that accepts a finding needs a look",
    explanation: "A finding can be accepted in .kubectl-strimzi.yaml, or in the annotation \
                  kubectl-strimzi/allow. An entry that matches nothing would hide the problem if it came \
                  back, so remove it.\n\nA plan also says when the change itself adds an entry, since its \
                  author is then accepting their own finding. The reviewer should agree with the reason.",
    ..Code::DEFAULT
};

pub static ROLL_DISRUPTS: Code = Code {
    name: "roll-disrupts",
    severity: Severity::Warning,
    summary: "The restarts that an edit causes will interrupt something",
    explanation: "The operator holds a broker's restart while it would take a partition below its \
        minimum of in-sync replicas. It makes no such check for a partition that has no replica to \
        spare, so a topic with one replica goes offline, and one with as many replicas as its minimum \
        refuses writes with acks=all.\n\nA restart of a broker or of Cruise Control also cuts a running \
        rebalance short. Give the topics more replicas, let the rebalance finish, or choose a quiet \
        time.",
    ..Code::DEFAULT
};

pub static CHANGE_NOT_IN_FORCE: Code = Code {
    name: "change-not-in-force",
    severity: Severity::Warning,
    summary: "The change does not have the effect that it seems to have",
    explanation: "A broker that started with a setting keeps it when the key is removed, until its next \
        restart. Set the default value instead, which is applied at once.\n\nPausing a KafkaConnector \
        only stops the operator from looking at it. The connector keeps running until its spec.state \
        says otherwise.",
    ..Code::DEFAULT
};

pub static NOT_CHECKED: Code = Code {
    name: "not-checked",
    severity: Severity::Warning,
    summary: "Files that may hold Strimzi resources could not be read",
    explanation: "A chart, a kustomization or a template could not be turned into resources, so nothing \
        is known about what it holds. The finding says why, and what would help.\n\nIn a plan, the \
        verdict is incomplete, with exit status 2, when such a part differs between the two sides. To \
        leave a part out on purpose, use --exclude, or exclude in the settings file.",
    ..Code::DEFAULT
};

pub static NOT_DEPLOYED: Code = Code {
    name: "not-deployed",
    severity: Severity::Warning,
    summary: "A file holds Strimzi resources, and nothing deploys it",
    explanation: "The kustomization, or the Argo CD or Flux object, that covers the file's folder leaves the \
        file out, or that object is itself left out. An edit of it changes nothing, so it is not checked.\n\nList it, \
        delete it, or leave it out on purpose with exclude in the settings file. If you apply it by hand, \
        name it with -f to have it checked.",
    ..Code::DEFAULT
};

pub static VARIABLE_UNFILLED: Code = Code {
    name: "variable-unfilled",
    severity: Severity::Warning,
    summary: "A ${...} will not reach the cluster as it is meant",
    explanation: "Flux substitutes only in a Kustomization whose postBuild sets at least one variable. \
        Elsewhere the cluster gets the text as it is written.\n\nWhere Flux does substitute, it takes \
        every ${...} for its own, also Kafka's ${env:HOST} and a connector's ${topic}. Write those with \
        two dollar signs, as in $${topic}.",
    ..Code::DEFAULT
};

pub static QUORUM_LOST: Code = Code {
    name: "quorum-lost",
    severity: Severity::Error,
    summary: "Half of the controllers or more are down",
    explanation: "The controllers need a majority to decide anything. Without one, no leader is elected, \
        no topic changes, and a broker that restarts cannot join. Clients can keep working for a while, \
        and the Kafka can stay Ready.\n\nBring the controllers back before you do anything else. Do not \
        delete their volumes.",
    degrades_health: true,
    ..Code::DEFAULT
};

pub static OPERATOR_UNFIT: Code = Code {
    name: "operator-unfit",
    severity: Severity::Error,
    summary: "The Cluster Operator is down, does not watch this namespace, or is newer than its CRDs",
    explanation: "While no operator serves a resource, no change is applied and no certificate is \
        renewed. The status keeps whatever it last said, so Ready proves nothing.\n\nHelm does not \
        upgrade CRDs. An operator that is newer than its CRDs loses fields, or cannot start. Apply the \
        CRDs of its release.",
    degrades_health: true,
    ..Code::DEFAULT
};

pub static PARTITIONS_AT_RISK: Code = Code {
    name: "partitions-at-risk",
    severity: Severity::Warning,
    summary: "Kafka itself reports a broker, a partition or a disk in trouble",
    explanation: "These findings come from Kafka, and only with --kafka. An offline partition can be \
        neither read nor written. One below its minimum of in-sync replicas refuses writes with \
        acks=all. One that is under-replicated still works, with less to spare.\n\nFind the broker that \
        has fallen out, and bring it back.",
    degrades_health: true,
    ..Code::DEFAULT
};

pub static CERTIFICATE_INVALID: Code = Code {
    name: "certificate-invalid",
    severity: Severity::Error,
    summary: "A Secret holds a certificate or a key that cannot be used",
    explanation: "A key must be unencrypted, and must belong to its certificate. From Strimzi 0.49 a \
        listener's key must be in PKCS #8 form. The certificate of your own authority must be marked as \
        a CA.\n\nReplace the content of the Secret.",
    ..Code::DEFAULT
};

pub static DELETION_STUCK: Code = Code {
    name: "deletion-stuck",
    severity: Severity::Warning,
    summary: "A resource was deleted, and a finalizer keeps it",
    explanation: "Kubernetes keeps a deleted resource until each finalizer has been removed by whoever \
        owns it. The Topic Operator removes its own once the topic is deleted in Kafka.\n\nMake sure \
        that the owner runs. Removing a finalizer by hand skips its work.",
    ..Code::DEFAULT
};

pub static ALL_CODES: &[&Code] = &[
    &STORAGE_REJECTED,
    &STORAGE_INVALID,
    &VOLUME_REMOVED,
    &OVERRIDE_IGNORED,
    &CLAIM_LARGER_THAN_SPEC,
    &CLAIM_REUSED,
    &CLAIM_DELETED,
    &STORAGE_CLASS,
    &QUORUM_CHANGE,
    &SCALE_TO_ZERO,
    &NODE_ID_CONFLICT,
    &TOO_FEW_BROKERS,
    &PARTITION_CHECK_OFF,
    &DRAIN_FIRST,
    &NODE_ENTRY_MISSING,
    &UNKNOWN_NODE,
    &POOL_REMOVED,
    &POOL_MIGRATION,
    &ORPHAN_POOL,
    &IGNORED_FIELD,
    &CLUSTER_INVALID,
    &RESOURCE_REMOVED,
    &TEMPLATE_HIDDEN,
    &UNKNOWN_FIELD,
    &INVALID_VALUE,
    &MISSING_FIELD,
    &DUPLICATE_KEY,
    &UNSERVED_API,
    &DEPRECATED_FIELD,
    &INVALID_ANNOTATION,
    &ACLS_NOT_ENFORCED,
    &CONFIG_INVALID,
    &CONFIG_IGNORED,
    &VERSION_UNSUPPORTED,
    &VERSION_CHANGE_REFUSED,
    &TOPIC_INVALID,
    &TOPIC_CHANGE_REFUSED,
    &USER_INVALID,
    &UNWATCHED,
    &LISTENER_INVALID,
    &AUTH_INVALID,
    &MIGRATION_REFUSED,
    &RESOURCES_INVALID,
    &TEMPLATE_INVALID,
    &NAME_INVALID,
    &SPEC_INVALID,
    &REFERENCE_MISSING,
    &CRUISE_CONTROL_INVALID,
    &CONNECT_INVALID,
    &SETTING_IGNORED,
    &RISKY_SETTING,
    &CLIENTS_AFFECTED,
    &SHARED_IDENTITY,
    &NOT_READY,
    &SCALE_DOWN_HELD,
    &OPERATOR_WARNING,
    &PAUSED,
    &STATUS_STALE,
    &POD_NOT_RUNNING,
    &OBJECT_PENDING,
    &RIGHT_MISSING,
    &LISTENER_UNREACHABLE,
    &RESTART_PENDING,
    &CERTIFICATE_EXPIRY,
    &RESIZE_STUCK,
    &CLAIM_UNUSED,
    &IN_PROGRESS,
    &TASK_FAILED,
    &CONNECTOR_IDLE,
    &BROKERS_EMPTY,
    &NODE_DOWN,
    &UPGRADE_BLOCKER,
    &SERVER_REFUSED,
    &COUNT_CHANGED,
    &DATA_NOT_RESTORED,
    &ALLOW_ENTRY,
    &ROLL_DISRUPTS,
    &CHANGE_NOT_IN_FORCE,
    &NOT_CHECKED,
    &NOT_DEPLOYED,
    &VARIABLE_UNFILLED,
    &QUORUM_LOST,
    &OPERATOR_UNFIT,
    &PARTITIONS_AT_RISK,
    &CERTIFICATE_INVALID,
    &DELETION_STUCK,
];

/// What a user can do about a code's findings, short of fixing them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AllowPolicy {
    /// `--allow` lets the write go ahead.
    Allowable,
    /// `--allow` is taken, but is not offered: the operator throws this part of the edit away.
    Discarded,
    /// The same, and worth saying even when it is old: the operator does nothing with any edit.
    Futile,
    /// `--allow` is taken, but the API server refuses the write anyway.
    ServerRefuses,
    /// Going ahead is impossible, or would overwrite someone's work.
    None,
}
