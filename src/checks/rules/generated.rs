//! What the operator passes on unchecked, and Kubernetes then refuses.

use std::collections::HashSet;

use serde_json::Value;

use super::sections;
use super::templates::{in_sections, is_volume_name, pod_kind, sections};
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::catalog::own_names::{Presence, own_volume};
use crate::catalog::references::TEMPLATES;
use crate::checks::codes;
use crate::checks::finding::Findings;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Rule};
use crate::checks::rule_context::{RuleContext, quoted};
use crate::model::names::{LONGEST_LABEL, is_cidr, is_dns_label, is_label_key, is_label_value};
use crate::model::{Component, Kind, ResourceId};
use crate::operator::storage;
use crate::operator::topology::Group;

const NAMED: &[Kind] = &[Kind::Kafka, Kind::NodePool, Kind::Connect, Kind::MirrorMaker2, Kind::Bridge];

pub static RULES: &[&Rule] = &[
    &GENERATED_NAME_REFUSED,
    &GENERATED_PORT_REFUSED,
    &GENERATED_PORT_REFUSED_ODD_NODE_PORTS,
    &GENERATED_FIELD_REFUSED,
    &GENERATED_FIELD_REFUSED_BAD_SERVICE_FIELDS,
    &GENERATED_VOLUME_REFUSED,
    &GENERATED_VOLUME_REFUSED_MOUNTS_WITHOUT_VOLUME,
];

pub static GENERATED_NAME_REFUSED: Rule = Rule {
    name: "generated-name-refused",
    code: &codes::NAME_INVALID,
    reaction: Fails,
    problem: "Kubernetes refuses a Service or pod name that is built from this name",
    next: "Choose a shorter name that starts with a letter and has no dot.",
    check: Check::Section { places: &[(NAMED, "metadata")], field: "name", when: &[], run: bad_name },
    ..Rule::DEFAULT
};

fn bad_name(here: &RuleContext, out: &mut Findings) {
    let ResourceId { kind, name, .. } = &here.resource.id;
    let built = match kind {
        Kind::Kafka => format!("{name}-kafka-bootstrap"),
        Kind::Connect => format!("{name}-connect-api"),
        Kind::MirrorMaker2 => format!("{name}-mirrormaker2-api"),
        Kind::Bridge => format!("{name}-bridge-service"),
        _ => {
            let group = if here.resource.cluster_name().is_some() {
                here.cluster().group(&here.resource.id, Component::Pool)
            } else {
                None
            };
            let Some(last) = group.and_then(|group| Some(group.pod(group.wanted.iter().next_back()?))) else {
                return;
            };
            last
        }
    };
    let flaw = if built.len() > LONGEST_LABEL {
        "is longer than 63 characters"
    } else if name.contains('.') {
        "has a dot"
    } else if *kind != Kind::NodePool && name.starts_with(|first: char| first.is_ascii_digit()) {
        "starts with a digit"
    } else {
        return;
    };
    let mut finding =
        here.found(here.field_path(), format!("The operator builds the name {built} from it, which {flaw}"));
    if built.len() > LONGEST_LABEL {
        finding = finding.rests_on([&built]);
    }
    out.add(finding);
}

pub static GENERATED_PORT_REFUSED: Rule = Rule {
    name: "generated-port-refused",
    code: &codes::NAME_INVALID,
    reaction: Fails,
    problem: "A port is above 65535, or a node port is outside the cluster's range",
    next: "Choose a lower port.",
    check: Check::Fields { places: sections::LISTENER, fields: &["port"], when: &[(IT, Above(65535))] },
    ..Rule::DEFAULT
};

pub static GENERATED_PORT_REFUSED_ODD_NODE_PORTS: Rule = Rule {
    name: "generated-port-refused",
    code: &codes::NAME_INVALID,
    reaction: Fails,
    problem: "A node port is outside the cluster's range",
    next: "Choose one in that range, unless your cluster has another.",
    check: Check::Section {
        places: sections::LISTENER,
        field: "configuration",
        when: &[("type", Is(&["nodeport", "loadbalancer"]))],
        run: odd_node_ports,
    },
    ..Rule::DEFAULT
};

fn odd_node_ports(here: &RuleContext, out: &mut Findings) {
    let ports = ["configuration.bootstrap.nodePort", "configuration.brokers[].nodePort"]
        .into_iter()
        .flat_map(|pattern| here.select(pattern));
    for (path, port) in
        ports.filter(|(_, port)| port.as_i64().is_some_and(|port| !(30000..=32767).contains(&port)))
    {
        out.add(
            here.suspected(path, format!("Node port {port} is outside the usual range of 30000 to 32767")),
        );
    }
}

pub static GENERATED_FIELD_REFUSED: Rule = Rule {
    name: "generated-field-refused",
    code: &codes::TEMPLATE_INVALID,
    reaction: Fails,
    problem: "Kubernetes refuses a label, a toleration or an address range",
    next: "Correct it.",
    check: Check::Section { places: TEMPLATES, field: "", when: &[], run: bad_pod_fields },
    ..Rule::DEFAULT
};

fn bad_pod_fields(here: &RuleContext, out: &mut Findings) {
    bad_labels(here, in_sections(here, "", "metadata.labels"), out);
    for (path, toleration) in in_sections(here, "pod", "tolerations[]") {
        let operator = toleration["operator"].text();
        let effect = toleration["effect"].text();
        let flaw = match operator {
            "Exists" if !toleration["value"].is_blank() => "has the operator Exists and a value",
            "" | "Equal" if toleration["key"].is_blank() => "has no key, but not the operator Exists",
            _ if !["Equal", "Exists", "Lt", "Gt"].contains(&operator) && !operator.is_empty() => {
                "has an unknown operator"
            }
            _ if !["NoSchedule", "PreferNoSchedule", "NoExecute"].contains(&effect) && !effect.is_empty() => {
                "has an unknown effect"
            }
            _ if !toleration["tolerationSeconds"].is_null() && effect != "NoExecute" => {
                "has tolerationSeconds without NoExecute"
            }
            _ => continue,
        };
        out.add(here.found(path, format!("Kubernetes refuses a toleration that {flaw}")));
    }
}

pub static GENERATED_FIELD_REFUSED_BAD_SERVICE_FIELDS: Rule = Rule {
    name: "generated-field-refused",
    code: &codes::LISTENER_INVALID,
    reaction: Fails,
    problem: "Kubernetes refuses a label or an address range",
    next: "Correct it.",
    check: Check::Section {
        places: sections::LISTENER,
        field: "configuration",
        when: &[(IT, Set), ("type", IsNot(&["internal"]))],
        run: bad_service_fields,
    },
    ..Rule::DEFAULT
};

fn bad_service_fields(here: &RuleContext, out: &mut Findings) {
    bad_labels(
        here,
        [here.select("configuration.bootstrap.labels"), here.select("configuration.brokers[].labels")]
            .concat(),
        out,
    );
    for (path, range) in here
        .select("configuration.loadBalancerSourceRanges[]")
        .into_iter()
        .filter(|(_, range)| !is_cidr(range.text()))
    {
        let finding =
            here.found(path, format!("Kubernetes refuses {} as an address range", quoted("", range)));
        out.add(finding.hint("Write it with its length, as in 10.0.0.1/32."));
    }
}

pub static GENERATED_VOLUME_REFUSED: Rule = Rule {
    name: "generated-volume-refused",
    code: &codes::TEMPLATE_INVALID,
    reaction: Fails,
    problem: "Kubernetes refuses the pod: a volume's name is repeated or malformed, or a mount has no volume",
    next: "Give each volume its own name of lower-case letters, digits and -.",
    check: Check::Section { places: TEMPLATES, field: "pod.volumes", when: &[], run: bad_volumes },
    ..Rule::DEFAULT
};

fn bad_volumes(here: &RuleContext, out: &mut Findings) {
    let mut seen = HashSet::new();
    for (path, name) in in_sections(here, "pod", "volumes[].name") {
        let flaw = if !seen.insert((path.parent().parent(), name)) || is_data_volume(here, name.text()) {
            "comes twice"
        } else if is_volume_name(name.text()) && !is_dns_label(name.text()) {
            "has a dot, an underscore or a capital"
        } else {
            continue;
        };
        out.add(here.found(
            path,
            format!("Kubernetes refuses the pod, as the volume name {} {flaw}", quoted("", name)),
        ));
    }
}

pub static GENERATED_VOLUME_REFUSED_MOUNTS_WITHOUT_VOLUME: Rule = Rule {
    name: "generated-volume-refused",
    code: &codes::TEMPLATE_INVALID,
    reaction: Fails,
    problem: "A mount has no volume",
    next: "Add the volume under pod.volumes of the template that these pods get.",
    check: Check::Section { places: TEMPLATES, field: "", when: &[], run: mounts_without_volume },
    ..Rule::DEFAULT
};

fn mounts_without_volume(here: &RuleContext, out: &mut Findings) {
    if here.resource.id.kind == Kind::NodePool && here.kafka().is_none() && here.value["pod"].is_null() {
        return;
    }
    for section in sections(here).into_iter().filter(|section| section.name != "buildContainer") {
        let declared = |pod: &'_ Value| -> HashSet<String> {
            let volumes = pod["volumes"].items().iter().chain(pod["templatedVolumes"].items());
            volumes.map(|volume| volume["name"].text().to_owned()).collect()
        };
        let pods: Vec<_> = section.beside.iter().map(|[pod, ..]| declared(pod)).collect();
        for (path, name) in section.value.select("volumeMounts[].name") {
            let presence = own_volume(pod_kind(here), name.text(), here.releases.newest);
            let may_be_own = here
                .releases
                .iter()
                .any(|release| own_volume(pod_kind(here), name.text(), release).is_some());
            let is_own = presence == Some(Presence::Always) || is_data_volume(here, name.text());
            if !is_own && pods.iter().any(|volumes| !volumes.contains(name.text())) {
                let problem =
                    format!("The pod has no volume named {}, so Kubernetes refuses it", quoted("", name));
                out.add(here.found_if(!may_be_own, section.path.join(&path), problem));
            }
        }
    }
}

fn bad_labels(here: &RuleContext, maps: Vec<(FieldPath, &Value)>, out: &mut Findings) {
    for (path, labels) in maps {
        for (key, value) in labels.entries().filter(|(key, _)| !key.starts_with("app.kubernetes.io/")) {
            // Later releases fill in placeholders such as {nodeId}.
            if !(is_label_key(key) && (is_label_value(value.text()) || value.text().contains("{node"))) {
                let finding = here.found(
                    path.key(key),
                    format!("Kubernetes refuses the label {key}: {}", quoted(key, value)),
                );
                out.add(finding.hint("Use up to 63 letters and digits, with - _ or . between them."));
            }
        }
    }
}

fn is_data_volume(here: &RuleContext, name: &str) -> bool {
    let names =
        |group: &Group| storage::volumes(group.spec.storage).iter().any(|volume| name == volume.mount_name());
    let is_own = |group: &&Group| {
        here.path.parent().last_key() == "kafka"
            || group.resource().id == here.resource.id && group.spec.is_pool()
    };
    name.starts_with("data")
        && here.resource.id.kind.has_nodes()
        && here.cluster().groups.iter().filter(is_own).any(names)
}
