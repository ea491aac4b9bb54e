//! Kafka Connect, its build and its connectors.

use super::sections;
use crate::base::json::{Json, describe};
use crate::base::path::FieldPath;
use crate::base::secrets::scrubbed;
use crate::catalog::forbidden::{BUILDAH_BUILD_OPTIONS, BUILDAH_PUSH_OPTIONS, kaniko_takes};
use crate::checks::codes;
use crate::checks::finding::{Findings, Severity};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::annotations::USE_CONNECTORS;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::{Kind, Release, Releases, Resource};

const OFFSETS: &str = "strimzi.io/connector-offsets";
const BUILDAH_ADDED: Release = Release(0, 49);

/// From here on the operator builds with Buildah, unless its feature gate says otherwise.
pub const BUILDAH_BY_DEFAULT: Release = Release(1, 0);

pub static RULES: &[&Rule] = &[
    &CONNECT_EXTERNAL_CONFIG,
    &BUILD_IMAGE_SAME,
    &BUILD_PLUGIN_DUPLICATE,
    &BUILD_ARTIFACT_INCOMPLETE,
    &BUILD_ARTIFACT_INCOMPLETE_GROUP,
    &BUILD_OPTION_FORBIDDEN,
    &BUILD_IMAGESTREAM_ON_KUBERNETES,
    &CONNECT_SHARED_GROUP,
    &CONNECTOR_UNMANAGED,
    &CONNECTOR_NO_WORKERS,
    &CONNECTOR_NO_SPEC,
    &CONNECTOR_PAUSE_AND_STATE,
    &CONNECTOR_OFFSETS_REQUEST,
    &CONNECTOR_OFFSETS_REQUEST_UNKNOWN_REQUEST,
];

pub static CONNECT_EXTERNAL_CONFIG: Rule = Rule {
    name: "connect-external-config",
    code: &codes::SETTING_IGNORED,
    reaction: Ignores,
    upstream: Some("KafkaConnectCluster.getExternalConfigurationEnvVars"),
    releases: Releases::until(Release(0, 51)),
    problem: "A variable cannot start with KAFKA_ or STRIMZI_",
    next: "Rename it.",
    check: Check::Section {
        places: &[(&[Kind::Connect, Kind::MirrorMaker2], "spec")],
        field: "externalConfiguration.env[].name",
        when: &[],
        run: reserved_variables,
    },
    ..Rule::DEFAULT
};

fn reserved_variables(here: &RuleContext, out: &mut Findings) {
    for (path, name) in here.select(here.field) {
        if name.text().starts_with("KAFKA_") || name.text().starts_with("STRIMZI_") {
            out.add(here.found(path, here.rule.problem));
        }
    }
}

pub static BUILD_IMAGE_SAME: Rule = Rule {
    name: "build-image-same",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaConnectBuild.fromCrd"),
    releases: Releases::since(Release(0, 38)),
    problem: "The image to build on is the image that the build pushes",
    next: "Remove spec.image; the built image is used by itself.",
    check: Check::Section {
        places: sections::CONNECT,
        field: "image",
        when: &[(IT, Set), ("build.output.type", Is(&["docker"]))],
        run: builds_on_itself,
    },
    ..Rule::DEFAULT
};

fn builds_on_itself(here: &RuleContext, out: &mut Findings) {
    if here.field() == here.value.at("build.output.image") {
        out.add(here.found_at_field());
    }
}

pub static BUILD_PLUGIN_DUPLICATE: Rule = Rule {
    name: "build-plugin-duplicate",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaConnectBuild.validateBuildConfiguration"),
    problem: "Two plugins share a name",
    next: "Rename one, or merge their artifacts.",
    check: Check::Section {
        places: sections::CONNECT,
        field: "build.plugins[].name",
        when: &[],
        run: duplicate_plugins,
    },
    ..Rule::DEFAULT
};

fn duplicate_plugins(here: &RuleContext, out: &mut Findings) {
    for (path, name) in here.repeats("build.plugins[]", "name") {
        out.add(here.found(path, format!("Two plugins are named {}", describe(name))));
    }
}

pub static BUILD_ARTIFACT_INCOMPLETE: Rule = Rule {
    name: "build-artifact-incomplete",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaConnectDockerfile.checkUrlIsPresent"),
    problem: "The artifact has no url",
    next: "Add it.",
    check: Check::Fields {
        places: sections::ARTIFACT,
        fields: &["url"],
        when: &[("type", Is(&["jar", "tgz", "zip", "other"])), (IT, Unset)],
    },
    ..Rule::DEFAULT
};

pub static BUILD_ARTIFACT_INCOMPLETE_GROUP: Rule = Rule {
    name: "build-artifact-incomplete",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaConnectDockerfile.checkUrlIsPresent"),
    problem: "A Maven artifact needs a group, an artifact and a version",
    next: "Add the missing one.",
    check: Check::Fields {
        places: sections::ARTIFACT,
        fields: &["group", "artifact", "version"],
        when: &[("type", Is(&["maven"])), (IT, Unset)],
    },
    ..Rule::DEFAULT
};

pub static BUILD_OPTION_FORBIDDEN: Rule = Rule {
    name: "build-option-forbidden",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaConnectBuild.validateAdditionalOptions"),
    problem: "The builder is not allowed this option",
    next: "Remove it. The allowed options differ between Kaniko and Buildah.",
    check: Check::Section {
        places: sections::CONNECT,
        field: "build.output",
        when: &[("build.output.type", Is(&["docker"]))],
        run: forbidden_options,
    },
    ..Rule::DEFAULT
};

fn forbidden_options(here: &RuleContext, out: &mut Findings) {
    for field in ["additionalKanikoOptions", "additionalBuildOptions", "additionalPushOptions"] {
        let is_for_push = field == "additionalPushOptions";
        for (path, option) in here.select(&format!("build.output.{field}[]")) {
            let name = option.text().split('=').next().unwrap_or_default();
            let buildah_takes =
                if is_for_push { BUILDAH_PUSH_OPTIONS } else { BUILDAH_BUILD_OPTIONS }.contains(&name);
            // Kaniko never reads the options for pushing.
            let kaniko_takes = |release| is_for_push || kaniko_takes(name, release);
            let operator = here.context.facts.operator_for(&here.resource.id.namespace);
            let gate =
                |release| operator?.has_gate("UseConnectBuildWithBuildah", release >= BUILDAH_BY_DEFAULT);
            let is_refused = |release| {
                if gate(release).unwrap_or(release >= BUILDAH_BY_DEFAULT) {
                    !buildah_takes
                } else {
                    !kaniko_takes(release)
                }
            };
            let newest = here.releases.newest;
            let other_takes_it = newest >= BUILDAH_ADDED
                && gate(newest).is_none()
                && (buildah_takes || (!is_for_push && kaniko_takes(newest)));
            let shown = scrubbed(name.split(' ').next().unwrap_or(name));
            let finding = || {
                if other_takes_it {
                    let problem = format!(
                        "The default builder may not have the option {shown}. It works only if the \
                         operator's feature gate UseConnectBuildWithBuildah, which cannot be seen here, \
                         picks the other"
                    );
                    return here.suspected(path, problem);
                }
                here.found(path, format!("The operator's builder may not have the option {shown}"))
            };
            out.list.extend(here.on_releases(is_refused, finding));
        }
    }
}

pub static BUILD_IMAGESTREAM_ON_KUBERNETES: Rule = Rule {
    name: "build-imagestream-on-kubernetes",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaConnectBuild.generateBuilderPod"),
    problem: "Only OpenShift has image streams",
    next: "Use type: docker.",
    check: Check::Section {
        places: sections::CONNECT,
        field: "build.output.type",
        when: &[(IT, Is(&["imagestream"]))],
        run: no_image_streams,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "KafkaConnect/a: {bootstrapServers: 'c:9092', groupId: g, configStorageTopic: a1, \
                 offsetStorageTopic: a2, statusStorageTopic: a3}",
        trips: "KafkaConnect/a: {build: {output: {type: imagestream, image: i}}}",
        spares: "KafkaConnect/a: {build: {output: {type: docker, image: i}}}",
    }),
    ..Rule::DEFAULT
};

fn no_image_streams(here: &RuleContext, out: &mut Findings) {
    match here.context.facts.platform() {
        Ok(platform) if platform.is_openshift => {}
        Ok(_) => out.add(here.found_at_field()),
        Err(reason) => out.skip("image streams", reason),
    }
}

pub static CONNECT_SHARED_GROUP: Rule = Rule {
    name: "connect-shared-group",
    code: &codes::SHARED_IDENTITY,
    reaction: Accepts,
    problem: "Two Connect clusters on one Kafka share a group ID or a storage topic",
    next: "Give each its own group ID and three storage topics.",
    check: Check::Section {
        places: &[(&[Kind::Connect, Kind::MirrorMaker2], "spec")],
        field: "",
        when: &[],
        run: shared_identity,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "KafkaConnect/a: {bootstrapServers: 'c:9092', groupId: g, configStorageTopic: a1, \
                 offsetStorageTopic: a2, statusStorageTopic: a3}",
        trips: "KafkaConnect/b: {bootstrapServers: 'c:9092', groupId: g, configStorageTopic: b1, \
                offsetStorageTopic: b2, statusStorageTopic: b3}",
        spares: "KafkaConnect/b: {bootstrapServers: 'c:9092', groupId: h, configStorageTopic: b1, \
                 offsetStorageTopic: b2, statusStorageTopic: b3}",
    }),
    ..Rule::DEFAULT
};

fn shared_identity(here: &RuleContext, out: &mut Findings) {
    let Some((other, name)) = here.context.shares_identity_with(here.resource) else { return };
    // Files that stand apart may be alternatives, of which only one is ever applied.
    let file = |resource: &'_ Resource| resource.origin.as_ref().map(|origin| origin.start().file);
    let is_certain = here.context.is_live() || file(other) == file(here.resource);
    let problem = format!(
        "{} uses the name {name} on the same Kafka too, so the two clusters merge and delete each other's \
         connectors",
        other.id
    );
    let finding = here.found(here.field_path(), problem).subjects([&other.id]);
    out.add(finding.severity(if is_certain { Severity::Error } else { Severity::Warning }));
}

pub static CONNECTOR_UNMANAGED: Rule = Rule {
    name: "connector-unmanaged",
    code: &codes::UNWATCHED,
    reaction: Ignores,
    upstream: Some("KafkaConnectAssemblyOperator.createOrUpdate"),
    problem: "The label names no KafkaConnect that uses connector resources",
    next: "Label it with the name of its KafkaConnect.",
    check: Check::Section {
        places: sections::WHOLE_CONNECTOR,
        field: "metadata.labels",
        when: &[],
        run: unmanaged,
    },
    ..Rule::DEFAULT
};

fn unmanaged(here: &RuleContext, out: &mut Findings) {
    let path = Resource::cluster_label_path();
    let Some(id) = here.resource.connect_id() else {
        return out.add(here.found(path, format!("It has no {CLUSTER_LABEL} label")));
    };
    match here.context.after.get(&id) {
        Some(connect) if connect.annotation_is(USE_CONNECTORS, "true") => {}
        Some(_) => {
            let finding = here.found(path, format!("{id} lacks the annotation {USE_CONNECTORS}: \"true\""));
            out.add(finding.hint(
                "Add it. From then on the operator deletes every connector that has no KafkaConnector.",
            ));
        }
        None => {
            if let Some(absence) = here.context.absence(&id, out) {
                out.add(here.found_if(here.context.is_live(), path, absence.problem).hint(absence.hint));
            }
        }
    }
}

pub static CONNECTOR_NO_WORKERS: Rule = Rule {
    name: "connector-no-workers",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaConnectAssemblyOperator.reconcileConnectors"),
    problem: "Its Connect cluster has no replicas",
    next: "Scale the KafkaConnect up.",
    check: Check::Section {
        places: sections::WHOLE_CONNECTOR,
        field: "metadata.labels",
        when: &[],
        run: no_workers,
    },
    ..Rule::DEFAULT
};

fn no_workers(here: &RuleContext, out: &mut Findings) {
    let connect = here.resource.connect_id().and_then(|id| here.context.after.get(&id));
    if let Some(connect) = connect
        .filter(|connect| connect.at("spec.replicas") == 0 && connect.annotation_is(USE_CONNECTORS, "true"))
    {
        // Scaling Connect to zero is the usual way to stop its connectors.
        let is_being_stopped =
            here.context.before.get(&connect.id).is_some_and(|old| old.at("spec.replicas") != 0);
        let finding = here.found(Resource::cluster_label_path(), format!("{} has no replicas", connect.id));
        out.add(if is_being_stopped { finding.severity(Severity::Warning) } else { finding });
    }
}

pub static CONNECTOR_NO_SPEC: Rule = Rule {
    name: "connector-no-spec",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("KafkaConnectAssemblyOperator.reconcileConnector"),
    releases: Releases::until(Release(0, 51)),
    problem: "The connector has no spec",
    next: "Add one.",
    check: Check::Fields { places: sections::WHOLE_CONNECTOR, fields: &["spec"], when: &[(IT, Unset)] },
    ..Rule::DEFAULT
};

pub static CONNECTOR_PAUSE_AND_STATE: Rule = Rule {
    name: "connector-pause-and-state",
    code: &codes::OPERATOR_WARNING,
    reaction: Warns,
    upstream: Some("AbstractConnectOperator.updateState"),
    releases: Releases::between(Release(0, 38), Release(0, 51)),
    reasons: &["UpdateState"],
    problem: "Both pause and state are set, and state wins",
    next: "Remove pause.",
    check: Check::Fields {
        places: sections::CONNECTOR,
        fields: &["pause"],
        when: &[(IT, Set), ("state", Set)],
    },
    ..Rule::DEFAULT
};

pub static CONNECTOR_OFFSETS_REQUEST: Rule = Rule {
    name: "connector-offsets-request",
    code: &codes::OPERATOR_WARNING,
    reaction: Warns,
    upstream: Some("AbstractConnectOperator.manageConnectorOffsets"),
    releases: Releases::since(Release(0, 44)),
    reasons: &["ListOffsets", "AlterOffsets", "ResetOffsets"],
    problem: "A request for offsets lacks its ConfigMap, or the connector is not stopped",
    next: "Add that, or remove the annotation.",
    check: Check::Section {
        places: sections::WHOLE_CONNECTOR,
        field: "metadata.annotations",
        when: &[],
        run: incomplete_request,
    },
    ..Rule::DEFAULT
};

fn incomplete_request(here: &RuleContext, out: &mut Findings) {
    let spec = &here.value["spec"];
    let request = here.resource.annotation(OFFSETS).unwrap_or_default();
    let needed = match request {
        "list" if spec["listOffsets"].is_null() => "spec.listOffsets",
        "alter" if spec["alterOffsets"].is_null() => "spec.alterOffsets",
        "alter" | "reset" if spec["state"] != "stopped" => "spec.state: stopped",
        _ => return,
    };
    out.add(here.found(
        FieldPath::annotation(OFFSETS),
        format!("The request to {request} the offsets needs {needed}"),
    ));
}

pub static CONNECTOR_OFFSETS_REQUEST_UNKNOWN_REQUEST: Rule = Rule {
    name: "connector-offsets-request",
    code: &codes::CONNECT_INVALID,
    reaction: Fails,
    upstream: Some("AbstractConnectOperator.manageConnectorOffsets"),
    releases: Releases::since(Release(0, 44)),
    problem: "The request for offsets is not list, alter or reset",
    next: "Correct the value.",
    check: Check::Section {
        places: sections::WHOLE_CONNECTOR,
        field: "metadata.annotations",
        when: &[],
        run: unknown_request,
    },
    ..Rule::DEFAULT
};

fn unknown_request(here: &RuleContext, out: &mut Findings) {
    if here
        .resource
        .annotation(OFFSETS)
        .is_some_and(|request| !["list", "alter", "reset", "none"].contains(&request))
    {
        out.add(here.found(FieldPath::annotation(OFFSETS), here.rule.problem));
    }
}
