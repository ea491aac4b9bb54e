//! What stands between the resources and a later release.

use std::collections::HashSet;

use super::deprecations::{DEPRECATED_FIELD, first_uses};
use super::storage::OVERRIDE_IGNORED;
use super::{Code, Finding, Findings, Leeway, Severity};
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words;
use crate::model::snapshot::Facts;
use crate::model::{Kind, Release, Resource, ResourceId, Resources, annotations, milestones};
use crate::operator::Behaviour;
use crate::operator::behaviour::Overrides;
use crate::operator::storage::overrides;

pub static UPGRADE_BLOCKER: Code = Code {
    name: "upgrade-blocker",
    severity: Severity::Error,
    leeway: Leeway::Allowable,
    summary: "Something must change before upgrading to the given release",
    explanation: "`warnings --upgrade-to RELEASE` lists these first, in five steps: ZooKeeper; missing node pools; \
        removed fields, kinds and API versions; old storedVersions of the CRDs; and leftover storage overrides.\n\n\
        Each must be done on a release that still supports both sides: the KRaft migration on 0.45 at the latest, and \
        the move to API version v1 on 0.49 to 0.51. The migration itself starts by moving the brokers into a pool.",
};

#[derive(Clone, Copy)]
enum Step {
    ZooKeeper = 1,
    Pools,
    Api,
    StoredVersions,
    Overrides,
}

/// Fields that API version v1 requires and v1beta2 did not.
const REQUIRED_IN_V1: [(Kind, &[&str]); 3] = [
    (
        Kind::Connect,
        &["replicas", "groupId", "configStorageTopic", "statusStorageTopic", "offsetStorageTopic"],
    ),
    (Kind::MirrorMaker2, &["replicas", "target"]),
    (Kind::Bridge, &["replicas"]),
];

pub struct Upgrade {
    target: Release,
    found: Findings,
}

impl Upgrade {
    pub fn to(target: Release) -> Self {
        Self { target, found: Findings::default() }
    }

    fn block(
        &mut self,
        step: Step,
        resource: &Resource,
        path: FieldPath,
        message: String,
        hint: impl Into<String>,
    ) {
        self.add(step, UPGRADE_BLOCKER.at(resource, path, message).hint(hint));
    }

    fn add(&mut self, step: Step, finding: Finding) {
        self.found.add(Finding { step: Some(step as usize), ..finding });
    }

    pub fn include(&mut self, resource: &Resource, all: &Resources) {
        if resource.id.kind == Kind::Kafka {
            self.check_layout(resource, all);
        }
        if resource.id.kind == Kind::MirrorMaker && !Behaviour::of(self.target).runs_zookeeper {
            let message = format!("Strimzi {} has no MirrorMaker 1.", self.target);
            return self.block(
                Step::Api,
                resource,
                FieldPath::dotted("kind"),
                message,
                "Replace it with a KafkaMirrorMaker2.",
            );
        }
        self.check_api_version(resource);
        self.check_fields(resource);
    }

    fn check_layout(&mut self, kafka: &Resource, all: &Resources) {
        let (target, behaviour) = (self.target, Behaviour::of(self.target));
        if behaviour.runs_zookeeper {
            return;
        }
        let opted_in = |name| kafka.annotation_is(name, "enabled");
        let has_zookeeper = !kafka.at("spec.zookeeper").is_null() && !opted_in(annotations::KRAFT);
        let is_migrating = !["", "KRaft"].contains(&kafka.at("status.kafkaMetadataState").text());
        if has_zookeeper || is_migrating {
            let hint = "Migrate to KRaft on Strimzi 0.45 or earlier. The migration starts by moving the brokers into a node pool.";
            self.block(
                Step::ZooKeeper,
                kafka,
                FieldPath::dotted("spec.zookeeper"),
                format!("The cluster uses ZooKeeper, which Strimzi {target} cannot run."),
                hint,
            );
        }
        let has_pools = !all.members(&kafka.id, Kind::NodePool).is_empty();
        let has_plain_brokers = !kafka.at("spec.kafka.replicas").is_null()
            && (has_zookeeper || !has_pools)
            && !opted_in(annotations::NODE_POOLS);
        if has_plain_brokers || (!has_pools && kafka.origin.is_none()) {
            let hint = format!(
                "Create a KafkaNodePool named kafka with the same replicas and storage, then set {}: enabled.",
                annotations::NODE_POOLS
            );
            self.block(
                Step::Pools,
                kafka,
                FieldPath::dotted("spec.kafka.replicas"),
                format!("The brokers are not in a node pool, which Strimzi {target} requires."),
                hint,
            );
        }
    }

    fn check_api_version(&mut self, resource: &Resource) {
        // The server shows a live resource in any version, so what matters is the one it was applied in.
        let applied = resource.last_applied().map(Resource::new);
        let (written, what) = match (&resource.origin, &applied) {
            (Some(_), _) => (resource, "This manifest uses"),
            (None, Some(applied)) => (applied, "It was last applied with"),
            (None, None) => return,
        };
        let (version, target) = (written.version(), self.target);
        let (gone_in, successor) = match version {
            "v1" | "" => return,
            _ if target >= milestones::V1BETA2_REMOVED => {
                (milestones::V1BETA2_REMOVED, "v1, on Strimzi 0.49 to 0.51")
            }
            "v1beta2" => return,
            _ if resource.id.kind.is_numerous() => return,
            _ => (milestones::V1BETA1_REMOVED, "v1beta2, on Strimzi 0.22"),
        };
        if target >= gone_in {
            let message = format!("{what} API version {version}, which Strimzi {target} does not serve.");
            self.block(
                Step::Api,
                resource,
                FieldPath::dotted("apiVersion"),
                message,
                format!("Convert the manifest to {successor}."),
            );
        }
    }

    fn check_fields(&mut self, resource: &Resource) {
        let target = self.target;
        for (path, deprecation, _) in first_uses(resource) {
            let is_covered = self
                .found
                .list
                .iter()
                .rev()
                .take_while(|found| found.resource == resource.id)
                .any(|found| found.path == path);
            if path.last_key() == "overrides" {
                self.check_overrides(resource, path);
            } else if deprecation.gone_from.release().is_some_and(|gone| target >= gone) && !is_covered {
                let hint = deprecation
                    .replacement
                    .map_or("Remove it.".to_owned(), |replacement| format!("Use {replacement}."));
                let message = format!("Strimzi {target} does not have {}.", deprecation.subject(&path));
                let finding = UPGRADE_BLOCKER.at(resource, path, message).hint(hint);
                self.add(
                    Step::Api,
                    Finding { replacement: deprecation.replacement.map(str::to_owned), ..finding },
                );
            }
        }
        let required = REQUIRED_IN_V1
            .iter()
            .filter(|(kind, _)| *kind == resource.id.kind && target >= milestones::V1BETA2_REMOVED);
        let missing: Vec<_> = required
            .flat_map(|(_, fields)| *fields)
            .filter(|field| resource.body["spec"][field].is_null())
            .collect();
        if let Some(first) = missing.first() {
            let message = format!("API version v1 requires, under spec: {}.", words::list(&missing));
            self.block(
                Step::Api,
                resource,
                FieldPath::dotted("spec").key(first),
                message,
                "Set them to the values in use, on Strimzi 0.49 to 0.51.",
            );
        }
    }

    fn check_overrides(&mut self, resource: &Resource, path: FieldPath) {
        let behaviour = Behaviour::of(self.target);
        let (severity, result) = match behaviour.overrides {
            Overrides::Removed => (
                Severity::Error,
                "has no storage overrides, and likely rejects every storage change while the accepted storage lists them",
            ),
            Overrides::Ignored if !behaviour.keeps_class_of_reused_claim => (
                Severity::Warning,
                "ignores storage overrides, and likely fails on the claims that they gave another class",
            ),
            Overrides::Ignored => {
                (Severity::Warning, "ignores storage overrides, so new claims get their volume's class")
            }
            Overrides::Frozen | Overrides::ScaleAware => return,
        };
        let hint = "Move to one pool for each class. Remove the overrides on 0.46 to 0.51, where that is accepted, and let a reconciliation finish.";
        self.add(
            Step::Overrides,
            UPGRADE_BLOCKER
                .at(resource, path, format!("Strimzi {} {result}.", self.target))
                .hint(hint)
                .severity(severity),
        );
    }

    fn check_accepted_storage(&mut self, facts: &Facts) {
        let behaviour = Behaviour::of(self.target);
        let leftovers = facts.workloads.values().filter(|workload| {
            workload.storage.as_ref().is_some_and(|storage| !overrides::all(storage).is_empty())
        });
        for workload in leftovers.filter(|_| behaviour.overrides == Overrides::Removed) {
            let message = format!(
                "Its accepted storage still lists overrides, so Strimzi {} likely rejects every storage change.",
                self.target
            );
            let finding = UPGRADE_BLOCKER
                .about(&workload.id, message)
                .hint("Remove them from the spec, and let a reconciliation finish.");
            self.add(
                Step::Overrides,
                Finding { path: FieldPath::annotation(annotations::STORAGE), ..finding },
            );
        }
    }

    fn check_stored_versions(&mut self, facts: &Facts) {
        let target = self.target;
        let kept: &[&str] = match target {
            _ if target >= milestones::V1BETA2_REMOVED => &["v1"],
            _ if target >= milestones::V1BETA1_REMOVED => &["v1", "v1beta2"],
            _ => return,
        };
        let crds = match facts.stored_versions() {
            Ok(crds) => crds,
            Err(reason) => return self.found.skip("storedVersions", reason),
        };
        // Topics and users keep their oldest versions for as long as v1beta2 exists.
        let keeps_all = |name: &str| {
            kept.len() > 1 && (name.starts_with("kafkatopics.") || name.starts_with("kafkausers."))
        };
        for (name, versions) in crds.iter().filter(|(name, _)| !keeps_all(name)) {
            let old = words::list(versions.iter().filter(|version| !kept.contains(&version.as_str())));
            if !old.is_empty() {
                let crd = ResourceId::new(Kind::Unfamiliar("CustomResourceDefinition"), "", name);
                let message = format!(
                    "storedVersions still has {old}, so Kubernetes refuses the CRDs of Strimzi {target}."
                );
                let finding = UPGRADE_BLOCKER
                    .about(&crd, message)
                    .hint("Run the crd-upgrade command of Strimzi's API conversion tool.");
                self.add(
                    Step::StoredVersions,
                    Finding { path: FieldPath::dotted("status.storedVersions"), ..finding },
                );
            }
        }
    }

    /// Adds the blockers to a survey's findings, in place of those that say the same.
    pub fn finish(mut self, facts: &Facts, survey: &mut Findings) {
        self.check_stored_versions(facts);
        self.check_accepted_storage(facts);
        let covered: HashSet<_> = self
            .found
            .list
            .iter()
            .map(|blocker| (&blocker.resource, blocker.path.without_indices()))
            .collect();
        let repeats =
            |finding: &Finding| covered.contains(&(&finding.resource, finding.path.without_indices()));
        survey.list.retain(|finding| {
            !([&DEPRECATED_FIELD, &OVERRIDE_IGNORED].contains(&finding.code) && repeats(finding))
        });
        survey.append(self.found);
    }
}
