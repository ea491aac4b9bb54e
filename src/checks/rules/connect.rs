//! Kafka Connect, its build and its connectors.

use std::borrow::Cow;

use serde_json::Value;

use super::families::{CONNECT_INVALID, SHARED_IDENTITY, UNWATCHED};
use crate::base::json::{Json, describe, scalar_text};
use crate::base::path::FieldPath;
use crate::base::secrets::scrubbed;
use crate::base::words::has_word;
use crate::catalog::forbidden::{
    BUILDAH_BUILD_OPTIONS, BUILDAH_PUSH_OPTIONS, KANIKO_OPTIONS, WORKER_IDENTITY,
};
use crate::checks::finding::{Findings, Severity};
use crate::checks::rule::Test::*;
use crate::checks::rule::{IT, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::{Kind, Release, Resource};

pub const CONNECT: Rule = Rule::on(&[(&[Kind::Connect], "spec")], &CONNECT_INVALID);
pub const CONNECTOR: Rule = Rule::on(&[(&[Kind::Connector], "spec")], &CONNECT_INVALID);
const WORKERS: Rule = Rule::on(&[(&[Kind::Connect, Kind::MirrorMaker2], "spec")], &CONNECT_INVALID);
const WHOLE_CONNECTOR: Rule = Rule::on(&[(&[Kind::Connector], "")], &CONNECT_INVALID);
const ARTIFACT: Rule = Rule::on(&[(&[Kind::Connect], "spec.build.plugins[].artifacts[]")], &CONNECT_INVALID);
const MAVEN: Rule = ARTIFACT
    .when(&[("type", Is("maven")), (IT, Unset)])
    .says("A Maven artifact needs a group, an artifact and a version", "Add the missing one.");

const OFFSETS: &str = "strimzi.io/connector-offsets";
const USES_CONNECTORS: &str = "strimzi.io/use-connector-resources";
/// From here on the operator builds with Buildah, unless its feature gate says otherwise.
pub const BUILDAH_BY_DEFAULT: Release = Release(1, 0);

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    WORKERS.ignores("connect-external-config", "externalConfiguration.env[].name").by(reserved_variables)
        .says("A variable cannot start with KAFKA_ or STRIMZI_", "Rename it."),
    CONNECT.fails("build-image-same", "image").when(&[(IT, Set), ("build.output.type", Is("docker"))]).by(builds_on_itself)
        .says("The image to build on is the image that the build pushes", "Remove spec.image; the built image is used by itself."),
    CONNECT.fails("build-plugin-duplicate", "build.plugins[].name").by(duplicate_plugins)
        .says("Two plugins share a name", "Rename one, or merge their artifacts."),
    ARTIFACT.fails("build-artifact-incomplete", "url").when(&[("type", Is("jar tgz zip other")), (IT, Unset)])
        .says("The artifact has no url", "Add it."),
    MAVEN.fails("build-artifact-incomplete", "group"),
    MAVEN.fails("build-artifact-incomplete", "artifact"),
    MAVEN.fails("build-artifact-incomplete", "version"),
    CONNECT.fails("build-option-forbidden", "build.output").when(&[("build.output.type", Is("docker"))]).by(forbidden_options)
        .says("The builder is not allowed this option", "Remove it. The allowed options differ between Kaniko and Buildah."),
    CONNECT.fails("build-imagestream-on-kubernetes", "build.output.type").when(&[(IT, Is("imagestream"))]).by(no_image_streams)
        .says("Only OpenShift has image streams", "Use type: docker."),
    WORKERS.advises("connect-shared-group", "").code(&SHARED_IDENTITY).by(shared_identity)
        .says("Two Connect clusters on one Kafka share a group ID or a storage topic", "Give each its own group ID and three storage topics."),
    WHOLE_CONNECTOR.ignores("connector-unmanaged", "metadata.labels").code(&UNWATCHED).by(unmanaged)
        .says("The label names no KafkaConnect that uses connector resources", "Label it with the name of its KafkaConnect."),
    WHOLE_CONNECTOR.fails("connector-no-workers", "metadata.labels").by(no_workers)
        .says("Its Connect cluster has no replicas", "Scale the KafkaConnect up."),
    WHOLE_CONNECTOR.fails("connector-no-spec", "spec").until(0, 51).when(&[(IT, Unset)])
        .says("The connector has no spec", "Add one."),
    CONNECTOR.warns("connector-pause-and-state", "pause", "UpdateState").when(&[(IT, Set), ("state", Set)])
        .says("Both pause and state are set, and state wins", "Remove pause."),
    WHOLE_CONNECTOR.warns("connector-offsets-request", "metadata.annotations", "ListOffsets AlterOffsets ResetOffsets").since(0, 44).by(incomplete_request)
        .says("A request for offsets lacks its ConfigMap, or the connector is not stopped", "Add that, or remove the annotation."),
    WHOLE_CONNECTOR.fails("connector-offsets-request", "metadata.annotations").since(0, 44).by(unknown_request)
        .says("The request for offsets is not list, alter or reset", "Correct the value."),
];

fn reserved_variables(here: &RuleContext, out: &mut Findings) {
    for (path, name) in here.select(here.rule.field) {
        if name.text().starts_with("KAFKA_") || name.text().starts_with("STRIMZI_") {
            out.add(here.found(path, here.rule.problem));
        }
    }
}

fn builds_on_itself(here: &RuleContext, out: &mut Findings) {
    if here.field() == here.value.at("build.output.image") {
        out.add(here.found_at_field());
    }
}

fn duplicate_plugins(here: &RuleContext, out: &mut Findings) {
    for (path, name) in here.repeats("build.plugins[]", "name") {
        out.add(here.found(path, format!("Two plugins are named {}", describe(name))));
    }
}

fn forbidden_options(here: &RuleContext, out: &mut Findings) {
    for field in ["additionalKanikoOptions", "additionalBuildOptions", "additionalPushOptions"] {
        for (path, option) in here.select(&format!("build.output.{field}[]")) {
            let name = option.text().split('=').next().unwrap_or_default();
            let is_refused = |release| match (field, release >= BUILDAH_BY_DEFAULT) {
                ("additionalPushOptions", false) => false,
                ("additionalPushOptions", true) => !has_word(BUILDAH_PUSH_OPTIONS, name),
                (_, true) => !has_word(BUILDAH_BUILD_OPTIONS, name),
                (_, false) => !has_word(KANIKO_OPTIONS, name),
            };
            let problem = format!(
                "The operator's default builder may not have the option {}",
                scrubbed(name.split(' ').next().unwrap_or(name))
            );
            out.list.extend(here.on_releases(is_refused, || here.found(path, problem)));
        }
    }
}

fn no_image_streams(here: &RuleContext, out: &mut Findings) {
    match here.context.facts.platform() {
        Ok(platform) if platform.is_openshift => {}
        Ok(_) => out.add(here.found_at_field()),
        Err(reason) => out.skip("image streams", reason),
    }
}

/// The Kafka's address with each name that the workers use there.
pub fn worker_identity(workers: &Resource) -> Vec<(&str, String)> {
    let spec = &workers.body["spec"];
    let by_alias = spec["clusters"].items().iter().find(|cluster| cluster["alias"] == spec["connectCluster"]);
    let (section, stem) = match workers.id.kind {
        Kind::MirrorMaker2 => {
            (spec.get("target").or(by_alias).unwrap_or(&Value::Null), "mirrormaker2-cluster")
        }
        _ => (spec, "connect-cluster"),
    };
    let name = |(key, field, ending): (&str, &str, &str)| {
        let set = scalar_text(&section[field]).or(scalar_text(&section["config"][key]));
        (section["bootstrapServers"].text(), set.map_or(format!("{stem}{ending}"), Cow::into_owned))
    };
    WORKER_IDENTITY.map(name).into()
}

fn shared_identity(here: &RuleContext, out: &mut Findings) {
    let Some((other, name)) = here.context.shares_identity_with(here.resource) else { return };
    // Files that stand apart may be alternatives, of which only one is ever applied.
    let file = |resource: &'_ Resource| resource.origin.as_ref().map(|origin| origin.start().file);
    let is_certain = here.context.is_live() || file(other) == file(here.resource);
    let problem = format!(
        "{} uses the name {name} on the same Kafka too, so the two clusters merge and delete each other's connectors",
        other.id
    );
    let finding = here.found(here.field_path(), problem).subjects([&other.id]);
    out.add(finding.severity(if is_certain { Severity::Error } else { Severity::Warning }));
}

fn unmanaged(here: &RuleContext, out: &mut Findings) {
    let path = Resource::cluster_label_path();
    let Some(id) = here.resource.connect_id() else {
        return out.add(here.found(path, format!("It has no {CLUSTER_LABEL} label")));
    };
    match here.context.after.get(&id) {
        Some(connect) if connect.annotation_is(USES_CONNECTORS, "true") => {}
        Some(_) => {
            let finding = here.found(path, format!("{id} lacks the annotation {USES_CONNECTORS}: \"true\""));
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

fn no_workers(here: &RuleContext, out: &mut Findings) {
    let connect = here.resource.connect_id().and_then(|id| here.context.after.get(&id));
    if let Some(connect) = connect
        .filter(|connect| connect.at("spec.replicas") == 0 && connect.annotation_is(USES_CONNECTORS, "true"))
    {
        // Scaling Connect to zero is the usual way to stop its connectors.
        let is_being_stopped =
            here.context.before.get(&connect.id).is_some_and(|old| old.at("spec.replicas") != 0);
        let finding = here.found(Resource::cluster_label_path(), format!("{} has no replicas", connect.id));
        out.add(if is_being_stopped { finding.severity(Severity::Warning) } else { finding });
    }
}

fn incomplete_request(here: &RuleContext, out: &mut Findings) {
    let (spec, request) = (&here.value["spec"], here.resource.annotation(OFFSETS).unwrap_or_default());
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

fn unknown_request(here: &RuleContext, out: &mut Findings) {
    if here.resource.annotation(OFFSETS).is_some_and(|request| !has_word("list alter reset none", request)) {
        out.add(here.found(FieldPath::annotation(OFFSETS), here.rule.problem));
    }
}
