//! Arguments that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

use super::{Exit, Globals};
use crate::base::failure::Result;
use crate::checks::{Code, Judgement, Severity, code_named};
use crate::cluster::options::{parse_duration, zero_as_unlimited};
use crate::files::{Manifests, read_crds};
use crate::model::Release;
use crate::model::release::NamedRelease;
use crate::model::snapshot::Facts;
use crate::operator::detect::Detected;
use crate::ops::judging::Judging;
use crate::ops::write::WriteOptions;
use crate::output::{Format, terminal};

/// The four formats that every command has, and `extra`.
pub fn formats(extra: &[Format]) -> impl TypedValueParser<Value = Format> + use<> {
    let offered = [Format::Table, Format::Wide, Format::Json, Format::Yaml].iter().chain(extra);
    PossibleValuesParser::new(offered.filter_map(Format::to_possible_value))
        .try_map(|name| Format::from_str(&name, false))
}

#[derive(Debug, Args)]
pub struct OutputArg {
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = formats(&[]))]
    pub output: Format,
}

#[derive(Debug, Args)]
pub struct ReleaseArg {
    /// The operator's release, in place of the detected one
    #[arg(long, value_name = "RELEASE")]
    pub strimzi_version: Option<NamedRelease>,
}

#[derive(Debug, Args)]
pub struct JudgeArgs {
    /// Accept findings with this code; repeatable
    #[arg(long, value_name = "CODE", value_parser = code_named, value_delimiter = ',')]
    pub allow: Vec<&'static Code>,
    #[command(flatten)]
    pub release: ReleaseArg,
}

impl JudgeArgs {
    pub fn judging(&self, globals: &Globals) -> Judging {
        let release = self.release.strimzi_version.clone();
        Judging { allowed: self.allow.clone(), release, flags: globals.connection.as_flags() }
    }
}

pub fn notice_unknown_releases<'a>(releases: impl IntoIterator<Item = &'a Detected>) {
    if let Some(newer) = releases.into_iter().find(|release| release.is_newer_than_known()) {
        terminal::notice(&format!(
            "Strimzi {} is newer than this plugin knows, so the rules of {} are used",
            newer.version,
            Release::NEWEST
        ));
    }
}

#[derive(Debug, Args)]
pub struct WriteArgs {
    /// Judge the edit and write nothing
    #[arg(long, value_name = "MODE", num_args = 0..=1, require_equals = true, default_missing_value = "server",
        value_parser = ["server", "client", "true", "none", "false"], hide_possible_values = true)]
    dry_run: Option<String>,
    /// Follow the operator until it has finished, or failed
    #[arg(long)]
    pub wait: bool,
    /// How long --wait may take; 0 for no limit [default: 15m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub timeout: Option<Duration>,
    /// Record the change nowhere: no database row, annotation or condition
    #[arg(long)]
    pub no_history: bool,
    #[command(flatten)]
    pub judge: JudgeArgs,
    #[command(flatten)]
    pub output: OutputArg,
}

impl WriteArgs {
    pub fn options(&self, globals: &Globals) -> WriteOptions {
        let is_dry_run = self.dry_run.as_deref().is_some_and(|mode| !["none", "false"].contains(&mode));
        WriteOptions { judging: self.judge.judging(globals), is_dry_run, keeps_history: !self.no_history }
    }

    pub fn wait_limit(&self) -> Duration {
        self.timeout.map_or(Duration::from_secs(15 * 60), zero_as_unlimited)
    }
}

#[derive(Debug, Args)]
pub struct FileArgs {
    /// Manifest files, folders, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH", num_args = 1..)]
    pub files: Vec<PathBuf>,
    /// Read folders recursively
    #[arg(short = 'R', long)]
    pub recursive: bool,
}

impl FileArgs {
    pub fn read(&self, namespace: &str) -> Result<Manifests> {
        Manifests::read(&self.files, self.recursive, namespace)?.require_strimzi()
    }
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Level {
    Error,
    Warning,
    Never,
}

#[derive(Debug, Args)]
pub struct SchemaArgs {
    /// Take the CRDs from this file or folder
    #[arg(long, value_name = "PATH", requires = "files")]
    crds: Option<PathBuf>,
    /// Never contact a cluster
    #[arg(long, requires = "files")]
    local: bool,
}

impl SchemaArgs {
    pub fn may_ask_cluster(&self) -> bool {
        !self.local && self.crds.is_none()
    }

    /// The facts that the CRD files give, if any were named.
    pub fn read(&self) -> Result<Facts> {
        let mut facts = Facts::default();
        if let Some(crds) = &self.crds {
            read_crds(crds, &mut facts)?;
        }
        Ok(facts)
    }
}

#[derive(Debug, Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub schemas: SchemaArgs,
    /// The lowest severity that gives exit status 1
    #[arg(long, value_name = "LEVEL", default_value = "error")]
    fail_on: Level,
}

impl CheckArgs {
    pub fn exit(&self, judgement: &Judgement) -> Exit {
        Exit::flagged_if(match self.fail_on {
            Level::Error => judgement.fails_at(Severity::Error),
            Level::Warning => judgement.fails_at(Severity::Warning),
            Level::Never => false,
        })
    }
}
