//! Labels, volumes and variables that a template adds to the operator's own.

use serde_json::Value;

use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::catalog::own_names::{PodKind, Presence, is_own_variable, own_volume};
use crate::catalog::references::TEMPLATES;
use crate::checks::codes;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::rule_context::{RuleContext, quoted};
use crate::model::milestones::V1BETA2_REMOVED;
use crate::model::names::{LONGEST_LABEL, is_dns_label, is_word};
use crate::model::resource::CLUSTER_LABEL;
use crate::model::{Component, Kind, Release, Releases};
use crate::operator::effects::template_of;
use crate::operator::restarts::has_init_container;
use crate::operator::template::SECTIONS;
use crate::operator::topology::Group;

const LABELLED: &[Kind] =
    &[Kind::Kafka, Kind::NodePool, Kind::Connect, Kind::MirrorMaker2, Kind::Bridge, Kind::User];

pub static RULES: &[&Rule] = &[
    &LABEL_RESERVED,
    &LABEL_RESERVED_IN_TEMPLATE,
    &TEMPLATE_LABEL_DROPPED,
    &VOLUME_MOUNT_PATH,
    &VOLUME_NAME,
    &VOLUME_EMPTY_DIR_SIZE,
    &ENV_VAR_TAKEN,
];

pub static LABEL_RESERVED: Rule = Rule {
    name: "label-reserved",
    code: &codes::TEMPLATE_INVALID,
    reaction: Fails,
    upstream: Some("Labels.additionalLabels"),
    problem: "A label, or an annotation in a template, starts with strimzi.io/",
    next: "Remove it. If it was meant as an annotation of the resource, move it there.",
    check: Check::Section {
        places: &[(LABELLED, "metadata")],
        field: "labels",
        when: &[],
        run: reserved_labels,
    },
    ..Rule::DEFAULT
};

fn reserved_labels(here: &RuleContext, out: &mut Findings) {
    for (key, _) in here
        .field()
        .entries()
        .filter(|(key, _)| key.starts_with("strimzi.io/") && !key.starts_with(CLUSTER_LABEL))
    {
        out.add(here.found(
            here.field_path().key(key),
            format!("The label {key} starts with strimzi.io/, which only the operator may use"),
        ));
    }
}

pub static LABEL_RESERVED_IN_TEMPLATE: Rule = Rule {
    name: "label-reserved",
    code: &codes::TEMPLATE_INVALID,
    reaction: Fails,
    upstream: Some("Labels.additionalLabels"),
    problem: "A template cannot set anything under strimzi.io/",
    next: "Remove it.",
    check: Check::Section {
        places: TEMPLATES,
        field: "",
        when: &[],
        run: |here, out| keys_under(here, "strimzi.io/", out),
    },
    ..Rule::DEFAULT
};

pub static TEMPLATE_LABEL_DROPPED: Rule = Rule {
    name: "template-label-dropped",
    code: &codes::SETTING_IGNORED,
    reaction: Ignores,
    upstream: Some("Util.mergeLabelsOrAnnotations"),
    problem: "A template cannot set anything under app.kubernetes.io/",
    next: "Remove it, or use a key of your own.",
    check: Check::Section {
        places: TEMPLATES,
        field: "",
        when: &[],
        run: |here, out| keys_under(here, "app.kubernetes.io/", out),
    },
    ..Rule::DEFAULT
};

fn keys_under(here: &RuleContext, domain: &str, out: &mut Findings) {
    for (path, map) in ["metadata.labels", "metadata.annotations"]
        .into_iter()
        .flat_map(|pattern| in_sections(here, "", pattern))
    {
        for (key, _) in map.entries().filter(|(key, _)| key.starts_with(domain)) {
            out.add(here.found(path.key(key), format!("A template cannot set {key}")));
        }
    }
}

pub static VOLUME_MOUNT_PATH: Rule = Rule {
    name: "volume-mount-path",
    code: &codes::TEMPLATE_INVALID,
    reaction: Fails,
    upstream: Some("TemplateUtils.addAdditionalVolumeMounts"),
    releases: Releases::since(Release(0, 43)),
    problem: "An extra volume is mounted outside /mnt",
    next: "Mount it under /mnt.",
    check: Check::Section { places: TEMPLATES, field: "", when: &[], run: mounts_outside_mnt },
    ..Rule::DEFAULT
};

fn mounts_outside_mnt(here: &RuleContext, out: &mut Findings) {
    for (path, place) in in_sections(here, "container", "volumeMounts[].mountPath") {
        if !place.text().starts_with("/mnt") {
            out.add(here.found(path, format!("{} is outside /mnt", quoted("", place))));
        }
    }
}

pub static VOLUME_NAME: Rule = Rule {
    name: "volume-name",
    code: &codes::TEMPLATE_INVALID,
    reaction: Fails,
    upstream: Some("TemplateUtils.addAdditionalVolumes"),
    releases: Releases::since(Release(0, 43)),
    problem: "A volume has a malformed name, or that of one of the operator's own",
    next: "Use 2 to 63 lower-case letters, digits and -.",
    check: Check::Section {
        places: TEMPLATES,
        field: "pod.volumes[].name",
        when: &[],
        run: bad_volume_names,
    },
    ..Rule::DEFAULT
};

fn bad_volume_names(here: &RuleContext, out: &mut Findings) {
    for (path, name) in in_sections(here, "pod", "volumes[].name") {
        let shown = quoted("", name);
        let is_checked = here.releases.oldest >= V1BETA2_REMOVED;
        if !is_volume_name(name.text()) && (is_checked || !is_dns_label(name.text())) {
            // Earlier releases pass the name on, and leave the refusing to Kubernetes.
            out.add(here.found_if(is_checked, path, format!("{shown} is not a valid volume name")));
            continue;
        }
        let is_taken = |release| match own_volume(pod_kind(here), name.text(), release) {
            Some(Presence::Always) => true,
            Some(Presence::Sometimes) => has_optional_volume(here, name.text()),
            None => false,
        };
        let taken = || {
            here.found(path, format!("The operator has a volume named {shown} itself"))
                .hint("Choose another name.")
        };
        out.list.extend(here.on_releases(is_taken, taken));
    }
}

pub static VOLUME_EMPTY_DIR_SIZE: Rule = Rule {
    name: "volume-empty-dir-size",
    code: &codes::TEMPLATE_INVALID,
    reaction: Fails,
    upstream: Some("ResourceVisitor.visit"),
    releases: Releases::between(Release(0, 43), Release(0, 48)),
    problem: "The operator crashes on the size limit of an emptyDir, before it writes a status",
    next: "Remove the limit.",
    check: Check::Section {
        places: TEMPLATES,
        field: "pod.volumes[].emptyDir.sizeLimit",
        when: &[],
        run: size_limits,
    },
    ..Rule::DEFAULT
};

fn size_limits(here: &RuleContext, out: &mut Findings) {
    for (path, _) in here.select(here.field).into_iter().filter(|(_, limit)| limit.is_object()) {
        out.add(here.found(path, here.rule.problem));
    }
}

pub static ENV_VAR_TAKEN: Rule = Rule {
    name: "env-var-taken",
    code: &codes::SETTING_IGNORED,
    reaction: Ignores,
    upstream: Some("ContainerUtils.addContainerEnvsToExistingEnvs"),
    problem: "The operator sets this variable itself",
    next: "Remove it. The heap is set in jvmOptions.",
    check: Check::Section { places: TEMPLATES, field: "", when: &[], run: taken_variables },
    ..Rule::DEFAULT
};

fn taken_variables(here: &RuleContext, out: &mut Findings) {
    for section in sections(here) {
        for (path, name) in section.value.select("env[].name") {
            let name = name.text();
            let is_set =
                |release| section.beside.iter().any(|beside| is_taken(section.name, name, *beside, release));
            let taken = || here.found(section.path.join(&path), format!("The operator sets {name} itself"));
            out.list.extend(here.on_releases(is_set, taken));
        }
    }
}

/// A section of a template, with the rest of what its pods get.
pub struct Section<'a> {
    pub name: &'a str,
    pub path: FieldPath,
    pub value: &'a Value,
    /// For each group that gets it: its pod section, JVM options and resources.
    pub beside: Vec<[&'a Value; 3]>,
}

/// Leaves out a Kafka's section that every pool hides, since the operator never reads it.
pub fn sections<'a>(here: &RuleContext<'_, 'a>) -> Vec<Section<'a>> {
    let kind = here.resource.id.kind;
    let owner = here.path.parent().find(&here.resource.body);
    let is_for_nodes = kind == Kind::NodePool || *here.path == FieldPath::dotted("spec.kafka.template");
    let section = |(name, value): (&'a String, &'a Value)| {
        let mut beside = vec![[&here.value["pod"], &owner["jvmOptions"], &owner["resources"]]];
        if is_for_nodes && SECTIONS.contains(&name.as_str()) && !here.cluster().groups.is_empty() {
            let may_get_it = |group: &&Group| {
                group.spec.component != Component::ZooKeeper
                    && (kind == Kind::Kafka || group.resource().id == here.resource.id)
            };
            let groups = here.cluster().groups.iter().filter(may_get_it);
            let effective = groups.map(|group| template_of(here.cluster(), group));
            let getting = effective.filter(|own| std::ptr::eq(own.value_of(name), value));
            beside = getting
                .map(|own| ["pod", "jvmOptions", "resources"].map(|part| own.value_of(part)))
                .collect();
        }
        (!beside.is_empty()).then(|| Section { name, path: here.path.key(name), value, beside })
    };
    here.value.entries().filter_map(section).collect()
}

/// The values at a pattern in each section whose name has this ending.
pub fn in_sections<'a>(
    here: &RuleContext<'_, 'a>,
    ending: &str,
    pattern: &str,
) -> Vec<(FieldPath, &'a Value)> {
    let chosen = sections(here).into_iter().filter(|section| section.name.to_lowercase().ends_with(ending));
    let inside = |section: Section<'a>| {
        section.value.select(pattern).into_iter().map(move |(path, value)| (section.path.join(&path), value))
    };
    chosen.flat_map(inside).collect()
}

/// The pods that the template in this section is for.
pub fn pod_kind(here: &RuleContext) -> PodKind {
    match (here.resource.id.kind, here.path.parent().last_key()) {
        (Kind::Bridge, _) => PodKind::Bridge,
        (Kind::Connect | Kind::MirrorMaker2, _) => PodKind::Workers,
        (_, "zookeeper") => PodKind::ZooKeeper,
        (_, "cruiseControl") => PodKind::CruiseControl,
        (_, "kafkaExporter") => PodKind::Exporter,
        (_, "entityOperator") => PodKind::EntityOperator,
        _ => PodKind::Kafka,
    }
}

/// Whether the setting is there that gives the pod this volume.
fn has_optional_volume(here: &RuleContext, name: &str) -> bool {
    let component = here.path.parent().find(&here.resource.body);
    match name {
        "rack-volume" if pod_kind(here) == PodKind::Kafka => {
            let is_own = |group: &&Group| {
                here.resource.id.kind == Kind::Kafka || group.resource().id == here.resource.id
            };
            here.cluster().groups.iter().filter(is_own).any(|group| has_init_container(here.cluster(), group))
        }
        "rack-volume" => !component.at("rack.topologyKey").is_null(),
        "strimzi-to-tmp" | "entity-topic-operator-metrics-and-logging" | "eto-certs" => {
            !component["topicOperator"].is_null()
        }
        "strimzi-uo-tmp" | "entity-user-operator-metrics-and-logging" | "euo-certs" => {
            !component["userOperator"].is_null()
        }
        _ => false,
    }
}

/// What the operator asks of an extra volume's name.
pub fn is_volume_name(name: &str) -> bool {
    (2..=LONGEST_LABEL).contains(&name.len()) && is_word(name, "-._")
}

fn is_taken(container: &str, variable: &str, [_, jvm, resources]: [&Value; 3], release: Release) -> bool {
    let sizes_heap = match container {
        "kafkaContainer" | "zookeeperContainer" | "connectContainer" | "cruiseControlContainer" => true,
        "bridgeContainer" => release >= Release(1, 2),
        _ => false,
    };
    let has_memory = ["requests.memory", "limits.memory"].iter().any(|field| !resources.at(field).is_null());
    let has_heap = !jvm["-Xms"].is_null() || !jvm["-Xmx"].is_null();
    match variable {
        "KAFKA_HEAP_OPTS" => sizes_heap && (!has_memory || has_heap),
        "STRIMZI_DYNAMIC_HEAP_PERCENTAGE" => sizes_heap && has_memory && jvm["-Xmx"].is_null(),
        "KAFKA_JVM_PERFORMANCE_OPTS" => sizes_heap && !jvm["-XX"].is_blank(),
        "STRIMZI_JAVA_SYSTEM_PROPERTIES" => {
            container != "initContainer" && !jvm["javaSystemProperties"].is_blank()
        }
        _ => is_own_variable(container, variable, release),
    }
}
