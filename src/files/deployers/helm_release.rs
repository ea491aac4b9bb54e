//! Flux's HelmReleases.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::deployment::{Deployment, Pruning};
use super::flux::{Source, cluster_of};
use super::remote::RemoteChart;
use super::scene::Scene;
use super::settings::{Entry, may_be_shown, source_of, unseen_source};
use crate::base::json::{Json, scalar_text};
use crate::files::input;
use crate::files::paths::tidied;
use crate::files::render::Recipe;
use crate::files::render::helm::{Chart, DESCRIPTION};
use crate::files::render::values::{Layer, Parameter, Values};
use crate::files::tree::digest;
use crate::model::Resource;
use crate::model::gitops::Tool;

#[rustfmt::skip]
const KNOWN_FIELDS: &[&str] = &[
    // Modelled.
    "chart", "chartRef", "releaseName", "targetNamespace", "storageNamespace", "values", "valuesFrom",
    "suspend", "kubeConfig", "upgrade",
    // Harmless.
    "interval", "timeout", "dependsOn", "maxHistory", "install", "test", "rollback", "uninstall",
    "driftDetection", "serviceAccountName", "persistentClient", "healthCheckExprs", "waitStrategy",
];
#[rustfmt::skip]
const KNOWN_CHART_FIELDS: &[&str] = &[
    "chart", "version", "sourceRef", "valuesFiles", "ignoreMissingValuesFiles",
    "interval", "reconcileStrategy", "verify",
];

/// Stands for a value that a Secret holds.
const SEALED: &str = "${SECRET}";

/// The values of `valuesFrom` and `values`.
#[derive(Default)]
struct Given {
    values: Values,
    files: BTreeSet<Arc<str>>,
    /// The references that are not in the repository, and digests of what is encrypted.
    unseen: Vec<Value>,
    /// A digest of each value that a plain Secret holds.
    sealed: Vec<u64>,
}

pub fn deploy(scene: &Scene, deployer: &Resource) -> Vec<Deployment> {
    let spec = &deployer.body["spec"];
    let Some(chart) = chart_spec(scene, deployer) else { return Vec::new() };
    let source = Source::of(scene, deployer, &chart["sourceRef"]);
    let Given { values, files, unseen, sealed } = Given::to(scene, deployer);
    let own_namespace = Some(deployer.id.namespace.as_str()).filter(|own| *own != scene.shelf.unspecified);
    let namespace = spec["targetNamespace"].as_str().or(own_namespace);
    let release = release_name(deployer);

    let is_packaged = ["HelmRepository", "OCIRepository"].contains(&chart.at("sourceRef.kind").text());
    let local = if is_packaged { None } else { source.locate(scene, chart["chart"].text()) };
    let mut chart_name = String::new();
    let mut deployment = match local.filter(|local| local.path.join(DESCRIPTION).is_file()) {
        Some(local) => {
            let mut own = Chart::new(scene.shelf.chart(scene.tree, &local.path), &release, values);
            let ignored = source.ignored(scene.tree, &local.top);
            own.hidden = own.files.inputs.iter().filter(|file| ignored.has(file)).cloned().collect();
            for name in chart["valuesFiles"].items().iter().rev() {
                let file = tidied(&local.top.join(name.text().trim_start_matches('/')));
                if file.exists() || chart["ignoreMissingValuesFiles"] != true {
                    own.values.layers.insert(0, Layer::File(file));
                    own.drop_defaults();
                }
            }
            chart_name.clone_from(&own.files.name);
            let mut deployment = Deployment::new(scene.tree, &local.path, Recipe::Helm(own));
            source.note_in(&mut deployment);
            deployment
        }
        None => {
            let address = source.address.as_deref().unwrap_or(chart.at("sourceRef.name").text());
            let is_a_folder = ["GitRepository", "Bucket"].contains(&chart.at("sourceRef.kind").text());
            let version = scalar_text(&chart["version"]).filter(|_| !is_a_folder || source.address.is_none());
            let remote = RemoteChart {
                name: chart["chart"].as_str().unwrap_or(address),
                repository: address,
                version: version.as_deref().unwrap_or(&source.revision),
                values,
                namespace,
                declared_in: &scene.file_of(deployer),
                lacks_values: !unseen.is_empty() || !spec["postRenderers"].is_blank(),
            };
            let mut deployment = remote.deploy(scene);
            deployment.note_unmodelled("its values files", &chart["valuesFiles"]);
            deployment.declared_in.extend(source.files);
            deployment
        }
    };
    if let Recipe::Operator(install) = &mut deployment.recipe {
        install.leaves_crds = leaves_crds(deployer);
        // A chart whose version is a digest, or whose source is not here, may be of any release.
        if spec["chart"].is_null() && source.address.is_none() {
            install.pin = None;
        }
    }
    deployment.note_fields_beyond(spec, "spec", KNOWN_FIELDS);
    deployment.note_fields_beyond(&chart, "spec.chart.spec", KNOWN_CHART_FIELDS);
    deployment.note_unmodelled("what it takes from outside the repository", &json!(unseen));
    deployment.lacks_values = !unseen.is_empty() || spec["postRenderers"].to_string().contains("Kafka");
    deployment.sealed.insert("SECRET".to_owned(), digest(sealed));
    deployment.declared_in.extend(files);
    deployment.namespace = namespace.map(str::to_owned);
    deployment.id.cluster = cluster_of(scene, spec);
    if spec.at("upgrade.chartNameChangeStrategy") == "InPlaceUpdate" {
        chart_name.clear();
    }
    let storage = spec["storageNamespace"].as_str().unwrap_or(&deployer.id.namespace);
    deployment.pruning = Pruning {
        tool: Some(Tool::Helm),
        keeps_leavers: false,
        keeps_all: spec["suspend"] == true,
        release: vec![
            ("release name", release),
            ("target namespace", namespace.unwrap_or(&deployer.id.namespace).to_owned()),
            ("storage namespace", storage.to_owned()),
            ("chart name", chart_name),
        ],
    };
    vec![deployment]
}

/// Strimzi's chart keeps its CRDs in `crds/`, which Flux does not upgrade unless it is told to.
pub fn leaves_crds(deployer: &Resource) -> bool {
    deployer.id.kind.name() == "HelmRelease" && deployer.at("spec.upgrade.crds") != "CreateReplace"
}

/// The chart as `spec.chart.spec` would give it. None for a patch of another HelmRelease.
fn chart_spec(scene: &Scene, deployer: &Resource) -> Option<Value> {
    let reference = deployer.at("spec.chartRef");
    if reference["kind"] == "HelmChart" {
        let namespace = reference["namespace"].as_str().unwrap_or(&deployer.id.namespace);
        if let Some(chart) = scene.find("HelmChart", namespace, reference["name"].text()) {
            return Some(chart.at("spec").clone());
        }
    }
    if reference.is_object() {
        return Some(
            json!({"sourceRef": {"kind": "OCIRepository", "name": reference["name"], "namespace": reference["namespace"]}}),
        );
    }
    let own = deployer.at("spec.chart.spec");
    own["chart"].is_string().then(|| own.clone())
}

fn release_name(deployer: &Resource) -> String {
    let name = match (deployer.at("spec.releaseName").as_str(), deployer.at("spec.targetNamespace").as_str())
    {
        (Some(name), _) => name.to_owned(),
        (None, Some(namespace)) => format!("{namespace}-{}", deployer.id.name),
        (None, None) => deployer.id.name.clone(),
    };
    if name.len() <= 53 {
        return name;
    }
    let hash = ring::digest::digest(&ring::digest::SHA256, name.as_bytes());
    let hash: String = hash.as_ref()[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{}-{hash}", name.chars().take(40).collect::<String>())
}

impl Given {
    fn to(scene: &Scene, deployer: &Resource) -> Self {
        let inline = deployer.at("spec.values");
        let mut given = Self::default();
        for reference in deployer.at("spec.valuesFrom").items() {
            let Some(text) = given.text_of(scene, deployer, reference) else { continue };
            let Some(path) = reference["targetPath"].as_str() else {
                given.values.layers.push(Layer::Text(text));
                continue;
            };
            // Flux writes a path into `values` itself, unless it has a map of its own for it already.
            let top = path.split('.').next().unwrap_or_default();
            let outranks_inline = top != path && given.values.merged(scene.tree)[top].is_null();
            if !outranks_inline && !inline.at(path).is_null() {
                continue;
            }
            let unquoted =
                ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote));
            given.values.parameters.push(Parameter {
                name: path.to_owned(),
                is_string: unquoted.is_some() || reference["literal"] == true || text == SEALED,
                value: unquoted.unwrap_or(&text).to_owned(),
            });
        }
        given.values.add_inline(inline);
        given
    }

    fn text_of(&mut self, scene: &Scene, deployer: &Resource, reference: &Value) -> Option<String> {
        let key = reference["valuesKey"].as_str().unwrap_or("values.yaml");
        let path = reference["targetPath"].as_str();
        let entry = source_of(scene, deployer, reference).and_then(|mut source| {
            self.files.extend(source.files);
            source.entries.remove(key)
        });
        match (entry, path) {
            (Some(Entry::Open(text)), _) => Some(text),
            (Some(Entry::Secret(text)), Some(path)) if may_be_shown(path, &text) => Some(text),
            (Some(Entry::Secret(text)), None) => Some(self.sealed_values(&text)),
            (None, _) if reference["optional"] == true => None,
            // One value is missing, and its place is known.
            (entry, Some(_)) => {
                self.sealed.push(match entry {
                    Some(Entry::Secret(text)) => digest(text),
                    Some(Entry::Encrypted(digest)) => digest,
                    _ => digest(unseen_source(scene, deployer, reference)),
                });
                Some(SEALED.to_owned())
            }
            (Some(Entry::Encrypted(digest)), None) => {
                self.unseen.push(json!(digest));
                None
            }
            (None, None) => {
                self.unseen.push(unseen_source(scene, deployer, reference));
                None
            }
        }
    }

    /// A plain Secret's values, with all that could be a credential left unknown.
    fn sealed_values(&mut self, text: &str) -> String {
        let mut values = input::parse("", text).unwrap_or_default().pop().map_or(json!({}), |one| one.value);
        for path in values.paths_where(&|value| value.is_string() || value.is_number()) {
            let Some(value) = values.pointer_mut(&path.pointer()) else { continue };
            if !may_be_shown(path.last_key(), &scalar_text(value).unwrap_or_default()) {
                self.sealed.push(digest(&*value));
                *value = SEALED.into();
            }
        }
        values.to_string()
    }
}
