//! The operator's release, wherever a repository pins it.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::Declaration;
use super::argo::sources_of;
use crate::base::json::{Json, scalar_text};
use crate::model::release::Pin;
use crate::model::{Release, Releases};

const CHART: &str = "strimzi-kafka-operator";

static IN_AN_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:strimzi/operator:|strimzi-kafka-operator/releases/download/)(\d+\.\d+\.\d+)")
        .expect("a valid pattern")
});

#[derive(Debug, Default)]
pub struct Pins {
    all: Vec<(PathBuf, Pin)>,
    /// What else each file that installs the operator tells it. Nothing judges this.
    settings: Vec<(PathBuf, Value)>,
}

impl Pins {
    pub fn among(declarations: &[Declaration]) -> Self {
        let is_release = |one: &&Declaration| one.is("helm.toolkit.fluxcd.io/", "HelmRelease");
        let releases = declarations
            .iter()
            .filter(is_release)
            .filter(|one| is_the_chart(one.body.at("spec.chart.spec.chart")));
        let release_names: HashSet<_> = releases.map(Declaration::name).collect();
        let mut pins = Self::default();
        for declaration in declarations {
            let mut versions = versions_in(&declaration.body);
            // An overlay's patch of a HelmRelease has the version, and not the chart.
            let is_operators_release = is_release(&declaration) && release_names.contains(declaration.name());
            if is_operators_release {
                versions.extend(text_of(declaration.body.at("spec.chart.spec.version")));
            }
            for pin in versions.iter().filter_map(|version| parse(version)) {
                pins.all.push((declaration.file.clone(), pin));
            }
            if is_operators_release || !versions.is_empty() {
                pins.settings.push((declaration.file.clone(), settings_in(&declaration.body)));
            }
        }
        pins
    }

    /// The pins whose paths have the most folder names in common with these places, as one range.
    pub fn nearest_to(&self, places: &[&Path]) -> Option<Pin> {
        let own: HashSet<_> = places.iter().flat_map(|place| place.components()).collect();
        let nearness = |file: &Path| {
            let folders = file.parent().unwrap_or(file).components();
            folders.filter(|part| matches!(part, Component::Normal(_)) && own.contains(part)).count()
        };
        let best = self.all.iter().map(|(file, _)| nearness(file)).max()?;
        let nearest = self.all.iter().filter(|(file, _)| nearness(file) == best);
        nearest.map(|(_, pin)| pin.clone()).reduce(Pin::joined)
    }

    pub fn are_the_same_as(&self, other: &Self) -> bool {
        self.all.iter().map(|(_, pin)| pin).eq(other.all.iter().map(|(_, pin)| pin))
    }

    /// The files that give the operator other settings than any file did before.
    pub fn with_new_settings(&self, earlier: &Self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for (file, settings) in &self.settings {
            let is_new = earlier.settings.iter().all(|(_, old)| old != settings);
            if is_new && !files.contains(file) {
                files.push(file.clone());
            }
        }
        files
    }
}

/// What this document tells the operator, such as the namespaces to watch and its feature gates.
fn settings_in(body: &Value) -> Value {
    let spec = &body["spec"];
    let mut settings = Vec::new();
    match body["kind"].text() {
        "HelmRelease" => settings.extend([&spec["values"], &spec["valuesFrom"]]),
        "Application" => settings.extend(sources_of(spec).map(|source| &source["helm"])),
        "Subscription" => settings.push(&spec["config"]),
        "Deployment" => {
            let containers = spec.at("template.spec.containers").items();
            let variables = containers.iter().flat_map(|container| container["env"].items());
            // The images change with the release, which is judged.
            settings.extend(variables.filter(|variable| !variable["name"].text().contains("_IMAGE")));
        }
        _ => settings.extend(body["helmCharts"].items().iter().map(|chart| &chart["valuesInline"])),
    }
    settings.into_iter().filter(|setting| !setting.is_null()).cloned().collect()
}

fn is_the_chart(name: &Value) -> bool {
    name.text().trim_end_matches(".git").ends_with(CHART)
}

fn text_of(value: &Value) -> Option<String> {
    scalar_text(value).map(String::from)
}

fn versions_in(body: &Value) -> Vec<String> {
    let spec = &body["spec"];
    let mut versions = Vec::new();
    match body["kind"].text() {
        "OCIRepository" | "GitRepository" if is_the_chart(&spec["url"]) => {
            versions.extend(text_of(spec.at("ref.semver")).or(text_of(spec.at("ref.tag"))));
        }
        "Application" => {
            let own = sources_of(spec)
                .filter(|source| is_the_chart(&source["chart"]) || is_the_chart(&source["repoURL"]));
            versions.extend(own.filter_map(|source| text_of(&source["targetRevision"])));
        }
        "Subscription" if is_the_chart(&spec["name"]) => {
            // `startingCSV` says only where an installation began.
            versions.extend(spec["channel"].text().strip_prefix("strimzi-").map(str::to_owned));
        }
        "Deployment" => {
            let images =
                spec.at("template.spec.containers").items().iter().map(|container| container["image"].text());
            versions.extend(images.filter_map(version_in_address));
        }
        _ => {}
    }
    for chart in body["dependencies"].items().iter().chain(body["helmCharts"].items()) {
        if is_the_chart(&chart["name"]) {
            versions.extend(text_of(&chart["version"]));
        }
    }
    for image in
        body["images"].items().iter().filter(|image| image["name"].text().ends_with("strimzi/operator"))
    {
        versions.extend(text_of(&image["newTag"]));
    }
    versions
        .extend(body["resources"].items().iter().filter_map(|address| version_in_address(address.text())));
    versions
}

fn version_in_address(address: &str) -> Option<String> {
    Some(IN_AN_ADDRESS.captures(address)?[1].to_owned())
}

/// A version, or a range as Helm, Flux and OLM write one. None for what says nothing, such as `*`.
fn parse(text: &str) -> Option<Pin> {
    static BOUND: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"([<>=~^]*)\s*v?(\d+)(?:\.(\d+|[x*]))?(?:\.(\d+|[x*]))?[\w.+-]*")
            .expect("a valid pattern")
    });
    if !text.starts_with(|first: char| first.is_ascii_digit() || "<>=~^v".contains(first))
        || text.contains("||")
        || text.contains(" - ")
    {
        return None;
    }
    let mut range = Releases::since(Release::OLDEST);
    for bound in BOUND.captures_iter(text) {
        let number = |group| bound.get(group).and_then(|digits| digits.as_str().parse::<u16>().ok());
        let major = number(2)?;
        let minor = number(3);
        let patch = number(4);
        let first = Release(major, minor.unwrap_or(0));
        let end_of_major = if major == 0 { Release::LAST_BEFORE_ONE } else { Release::NEWEST.max(first) };
        let last = if minor.is_some() { first } else { end_of_major };
        match &bound[1] {
            "" | "=" if patch.is_some() => {
                return Some(Pin { range: Releases::only(first), spelling: format!("{first}.{}", patch?) });
            }
            ">" | ">=" => range.oldest = first,
            "<" if patch.unwrap_or(0) == 0 => range.newest = first.previous(),
            "<" | "<=" => range.newest = last,
            "^" if major > 0 => range = Releases::between(first, end_of_major),
            _ => range = Releases::between(first, last),
        }
    }
    range.oldest = range.oldest.max(Release::OLDEST);
    range.newest = range.newest.min(Release::NEWEST.max(range.oldest));
    (range != Releases::ALL && range.oldest <= range.newest).then(|| Pin::of_range(range))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_or_a_channel_gives_a_range() {
        for (text, expected) in [
            ("0.45.1", Some("0.45.1")),
            ("v1.1.0", Some("1.1.0")),
            ("0.45.x", Some("0.45")),
            ("^0.45.0", Some("0.45")),
            ("^1.1.0", Some("1.1 to 1.2")),
            (">=0.46.0 <1.0.0", Some("0.46 to 0.51")),
            ("1.x", Some("1.0 to 1.2")),
            ("*", None),
            ("HEAD", None),
            ("${STRIMZI_1}", None),
        ] {
            assert_eq!(parse(text).map(|pin| pin.spelling).as_deref(), expected, "{text}");
        }
    }
}
