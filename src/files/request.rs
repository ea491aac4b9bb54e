//! What `-f`, `-k` and `--helm` ask for.

use std::path::PathBuf;
use std::time::Duration;

use super::settings::Settings;
use crate::model::Release;

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub files: Vec<PathBuf>,
    pub kustomizations: Vec<PathBuf>,
    pub chart: Option<PathBuf>,
    pub values: Vec<PathBuf>,
    pub is_recursive: bool,
    pub excluded: Vec<String>,
    pub namespace: String,
    /// The release that the user names, which decides the API versions that a chart finds.
    pub release: Option<Release>,
    pub settings: Settings,
    /// How long a kustomization may take to fetch its remote parts.
    pub remote_deadline: Option<Duration>,
    /// The resources go to a server, which would take a variable for a value.
    pub refuses_variables: bool,
    /// It is one side of a plan between files.
    pub is_compared: bool,
    /// A path that does not exist counts as empty, since it was added or deleted.
    pub tolerates_absence: bool,
}

impl Request {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().chain(&self.kustomizations).chain(&self.chart)
    }

    pub fn all_excluded(&self) -> Vec<String> {
        let from_settings = self.settings.exclude.iter().map(|(pattern, _)| pattern);
        self.excluded.iter().chain(from_settings).cloned().collect()
    }
}
