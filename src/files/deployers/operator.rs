//! The Cluster Operator, wherever a repository installs it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::deployment::{Cluster, Deployment};
use super::remote::RemoteChart;
use super::scene::Scene;
use crate::base::json::{Json, scalar_text};
use crate::files::manifests::runs_the_operator;
use crate::files::render::Recipe;
use crate::files::tree::digest;
use crate::model::Resource;
use crate::model::cluster_operator::ClusterOperator;
use crate::model::install::{Install, OPERATOR_CHART};
use crate::model::origin::{Location, Origin};
use crate::model::release::Pin;

pub fn is_its_chart(name: &str) -> bool {
    name.trim_end_matches('/').trim_end_matches(".git").ends_with(OPERATOR_CHART)
}

/// One of which only the version is known.
fn bare(place: Location, version: &str) -> Install {
    Install { place, pin: Pin::parse(version), watched: None, gates: None, leaves_crds: false, rest: 0 }
}

pub fn from_chart(chart: &RemoteChart, values: &Value, place: Location) -> Install {
    let mut rest = values.clone();
    let mut take = |name: &str| rest.as_object_mut().and_then(|rest| rest.remove(name)).unwrap_or_default();
    let watches_all = take("watchAnyNamespace");
    let others = take("watchNamespaces");
    let own_gates = take("featureGates");
    take("defaultImageTag");
    let variable =
        values["extraEnvs"].items().iter().find(|variable| variable["name"] == "STRIMZI_FEATURE_GATES");
    let gates = variable.map_or(&own_gates, |variable| &variable["value"]);
    if let Some(image) = rest.get_mut("image").and_then(Value::as_object_mut) {
        image.remove("tag");
    }
    if let Some(fields) = rest.as_object_mut() {
        fields.retain(|_, value| !value.is_blank());
    }
    let tag = [values.at("image.tag"), values.at("defaultImageTag")].into_iter().find(|tag| !tag.is_blank());
    let mut install = bare(place, tag.and_then(Value::as_str).unwrap_or(chart.version));
    install.rest = digest(&rest);
    // Each can also be set as an environment variable.
    let is_read = |variable: &str| !chart.lacks_values && !rest.to_string().contains(variable);
    if is_read("STRIMZI_FEATURE_GATES") || gates.is_string() {
        install.gates = Some(gates.text().to_owned()).filter(|gates| !gates.contains("${"));
    }
    let is_a_list =
        (watches_all.is_null() || watches_all == false) && (others.is_null() || others.is_array());
    if let Some(own) = chart.namespace.filter(|_| is_a_list && is_read("STRIMZI_NAMESPACE")) {
        let mut watched: Vec<_> = others.items().iter().map(|name| name.text().to_owned()).collect();
        watched.push(own.to_owned());
        watched.sort();
        watched.dedup();
        install.watched = Some(watched).filter(|names| !names.iter().any(|name| name.contains(['$', '*'])));
    }
    install
}

/// From a deployer that takes a folder of Strimzi's own repository.
pub fn from_source(scene: &Scene, file: &Path, address: &str, path: &str, source: &Value) -> Option<Install> {
    if !is_its_chart(address) || path.contains("examples") {
        return None;
    }
    let place = Origin::whole_file(&scene.tree.name(file)).start();
    Some(bare(place, source["revision"].text()))
}

/// From a kustomization's remote resource. `tag` is what its `images` make of the operator's.
pub fn from_address(address: &str, tag: Option<&str>, place: Location) -> Install {
    static VERSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[/=-](\d+\.\d+\.\d+|latest)\b").expect("a valid pattern"));
    let version = VERSION.captures(address).and_then(|found| found.get(1));
    bare(place, tag.or(version.map(|version| version.as_str())).unwrap_or("latest"))
}

/// None for an OperatorGroup that covers all namespaces, or selects them by label.
fn targets_of(group: &&Resource) -> Option<Vec<String>> {
    let targets = group.at("spec.targetNamespaces").items();
    (!targets.is_empty()).then(|| targets.iter().map(|name| name.text().to_owned()).collect())
}

fn from_object(object: &Resource, unspecified: &str, groups: &[&Resource]) -> Option<Install> {
    let place = object.origin.as_ref()?.start();
    if runs_the_operator(object) {
        let pod = object.at("spec.template");
        let running = ClusterOperator::of(&object.id, pod);
        let container = &pod.at("spec.containers")[0];
        let image = container["image"].text().split('@').next().unwrap_or_default();
        let version =
            image.split_once("strimzi/operator").map_or("?", |(_, tag)| tag.trim_start_matches(':'));
        // The images change with the release.
        let is_judged =
            |name: &str| name.contains("_IMAGE") || name.ends_with("_GATES") || name.ends_with("_NAMESPACE");
        let rest: Vec<_> =
            container["env"].items().iter().filter(|one| !is_judged(one["name"].text())).collect();
        let is_known = |name: &String| name != unspecified && !name.contains('$');
        return Some(Install {
            watched: running.watched.filter(|names| names.iter().all(is_known)),
            gates: running.feature_gates.filter(|gates| !gates.contains('$')),
            rest: digest(rest),
            ..bare(place, version)
        });
    }
    if object.id.kind.name() != "Subscription" || !is_its_chart(object.at("spec.name").text()) {
        return None;
    }
    // `startingCSV` says only where an installation began, unless nothing moves on without approval.
    let channel = object.at("spec.channel").text();
    let start = object.at("spec.startingCSV").text().rsplit_once(".v").map(|(_, version)| version);
    let held = start.filter(|_| object.at("spec.installPlanApproval") == "Manual");
    let version = held.unwrap_or(channel.trim_start_matches("strimzi-"));
    let variables = object.at("spec.config.env").items();
    let gates = variables.iter().find(|variable| variable["name"] == "STRIMZI_FEATURE_GATES");
    Some(Install {
        gates: Some(gates.and_then(|gates| scalar_text(&gates["value"])).unwrap_or_default().into_owned()),
        rest: digest(Vec::from_iter(variables.iter().filter(|variable| Some(*variable) != gates))),
        watched: groups.iter().find(|group| group.id.namespace == object.id.namespace).and_then(targets_of),
        ..bare(place, version)
    })
}

/// Those that the rendered deployments hold, each with the number of its own.
pub fn installs_among(deployments: &[Deployment], unspecified: &str) -> Vec<(usize, Install)> {
    let mut groups: HashMap<&Cluster, Vec<&Resource>> = HashMap::new();
    for deployment in deployments {
        let own = deployment.objects().filter(|object| object.id.kind.name() == "OperatorGroup");
        groups.entry(&deployment.id.cluster).or_default().extend(own);
    }
    let mut installs = Vec::new();
    for (index, deployment) in deployments.iter().enumerate().filter(|(_, one)| !one.is_a_guess) {
        if let Recipe::Operator(install) = &deployment.recipe {
            installs.push((index, install.clone()));
        }
        let found = deployment
            .objects()
            .filter_map(|object| from_object(object, unspecified, &groups[&deployment.id.cluster]));
        installs.extend(found.map(|install| (index, install)));
    }
    installs
}
