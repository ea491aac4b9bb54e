//! A chart in the repository, rendered by the user's own helm.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::json::Json;
use crate::files::input;
use crate::files::manifests::holds_strimzi;
use crate::files::process::{self, RENDER_DEADLINE};
use crate::files::walk::{every_file_under, real, tidied};

pub struct Chart {
    pub release: String,
    /// The chart's own, without the values files that lie beside `values.yaml`.
    pub files: Vec<PathBuf>,
    pub value_files: Vec<PathBuf>,
    /// YAML texts, which come after the files.
    pub inline_values: Vec<String>,
    /// Flags such as `--set=a=b`.
    pub parameters: Vec<String>,
    /// The real values may differ from these, so the chart gives warnings at most.
    pub lacks_values: bool,
}

pub fn is_chart_file(file: &Path) -> bool {
    file.file_name().is_some_and(|name| name == "Chart.yaml")
}

impl Chart {
    pub fn at(folder: &Path, release: &str) -> Self {
        let is_other_values = |file: &Path| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let is_yaml = name.ends_with(".yaml") || name.ends_with(".yml");
            file.parent().map(tidied) == Some(tidied(folder))
                && is_yaml
                && name.contains("values")
                && name != "values.yaml"
        };
        let mut files: Vec<_> = every_file_under(folder)
            .filter(|file| !is_other_values(file))
            .map(|file| tidied(&file))
            .collect();
        files.sort();
        Self {
            release: release.to_owned(),
            files,
            value_files: Vec::new(),
            inline_values: Vec::new(),
            parameters: Vec::new(),
            lacks_values: false,
        }
    }

    pub fn may_hold_strimzi(&self, folder: &Path) -> bool {
        let description = input::read(&folder.join("Chart.yaml")).unwrap_or_default();
        let mut dependencies = description.iter().flat_map(|chart| chart.value["dependencies"].items());
        let is_text = |file: &&PathBuf| {
            file.extension()
                .is_some_and(|ending| ["yaml", "yml", "tpl", "json"].iter().any(|known| ending == *known))
        };
        self.files.iter().chain(&self.value_files).filter(is_text).any(|file| holds_strimzi(file))
            || self.inline_values.iter().any(|values| values.contains("kafka.strimzi.io/"))
            || dependencies.any(|dependency| super::sounds_like_kafka(dependency["name"].text()))
    }

    /// Whether a file that nothing names looks like values for this chart.
    pub fn could_take(folder: &Path, file: &Path) -> bool {
        let top_keys = |file: &Path| {
            let documents = input::read(file).unwrap_or_default();
            Vec::from_iter(
                documents.iter().flat_map(|document| document.value.entries()).map(|(key, _)| key.clone()),
            )
        };
        let own = top_keys(&folder.join("values.yaml"));
        let theirs = top_keys(file);
        !theirs.is_empty() && theirs.iter().all(|key| own.contains(key))
    }

    pub fn render(&self, folder: &Path, namespace: &str) -> Result<Vec<u8>, String> {
        let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
        let mut command = Command::new("helm");
        // No plugin runs, and no cluster is asked.
        command
            .env("HELM_PLUGINS", scratch.path().join("plugins"))
            .env("KUBECONFIG", scratch.path().join("kubeconfig"));
        command.args([
            "template",
            "--api-versions=kafka.strimzi.io/v1",
            "--api-versions=kafka.strimzi.io/v1beta2",
        ]);
        command.arg(format!("--namespace={namespace}"));
        // A schema can refer to an address, which helm would fetch.
        if self.files.iter().any(|file| file.ends_with("values.schema.json")) {
            command.arg("--skip-schema-validation");
        }
        for file in &self.value_files {
            if !file.is_file() {
                return Err(format!("its values file {} does not exist", tidied(file).display()));
            }
            command.arg("--values").arg(real(file));
        }
        for (index, text) in self.inline_values.iter().enumerate() {
            let file = scratch.path().join(format!("values-{index}.yaml"));
            std::fs::write(&file, text).map_err(|error| error.to_string())?;
            command.arg("--values").arg(file);
        }
        command.args(&self.parameters).arg("--").arg(&self.release).arg(real(folder));
        process::run(&mut command, RENDER_DEADLINE).map_err(|errors| {
            let is_noise = |line: &&str| {
                line.starts_with("WARNING") || line.starts_with("Use --debug") || line.starts_with("level=")
            };
            let lines: Vec<_> =
                errors.lines().map(str::trim).filter(|line| !line.is_empty() && !is_noise(line)).collect();
            lines.join(" ").trim_start_matches("Error: ").to_owned()
        })
    }

    pub fn lacks_a_dependency(&self, folder: &Path) -> bool {
        let description = input::read(&folder.join("Chart.yaml")).unwrap_or_default();
        let mut dependencies = description.iter().flat_map(|chart| chart.value["dependencies"].items());
        dependencies.any(|dependency| {
            let name = dependency["name"].text();
            let start = tidied(&folder.join("charts").join(name));
            !self.files.iter().any(|file| file.to_string_lossy().starts_with(&*start.to_string_lossy()))
        })
    }
}

/// The template that helm names above a rendered document.
pub fn template_of(document: &str, folder: &Path) -> Option<PathBuf> {
    let source = document.lines().find_map(|line| line.strip_prefix("# Source: "))?;
    let (_, within) = source.split_once('/')?;
    Some(folder.join(within)).filter(|file| file.is_file())
}
