//! Arguments that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, ValueEnum};

use super::{Exit, Globals};
use crate::base::failure::Result;
use crate::checks::Judgement;
use crate::checks::allow::{Allowance, Allowances};
use crate::checks::verdict::FailOn;
use crate::cluster::ConnectionOptions;
use crate::cluster::options::{parse_duration, zero_as_unlimited};
use crate::files::crds::read_crds;
use crate::files::request::Request;
use crate::files::settings::Settings;
use crate::model::release::NamedRelease;
use crate::model::snapshot::Facts;
use crate::model::{Kind, NodeIds, Release};
use crate::operator::detect::Detected;
use crate::ops::options::CheckOptions;
use crate::ops::target;
use crate::ops::target::Target;
use crate::ops::write::pipeline::WriteOptions;
use crate::output::{Format, terminal};

/// The four formats that every command has, and `extra`.
pub fn formats(extra: &[Format]) -> impl TypedValueParser<Value = Format> + use<> {
    let offered = [Format::Table, Format::Wide, Format::Json, Format::Yaml].iter().chain(extra);
    PossibleValuesParser::new(offered.filter_map(Format::to_possible_value))
        .try_map(|name| Format::from_str(&name, false))
}

pub fn fail_levels() -> impl TypedValueParser<Value = FailOn> {
    PossibleValuesParser::new(FailOn::WORDS).try_map(|word| word.parse::<FailOn>())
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
pub struct KafkaArg {
    /// Also ask Kafka itself, through a port-forward and with the operator's key [env:
    /// KUBECTL_STRIMZI_KAFKA=true]
    #[arg(long)]
    kafka: bool,
}

impl KafkaArg {
    pub fn is_on(&self) -> bool {
        self.kafka || std::env::var("KUBECTL_STRIMZI_KAFKA").is_ok_and(|value| value == "true")
    }
}

#[derive(Debug, Args)]
pub struct JudgeArgs {
    /// Accept the findings of this code or rule, everywhere or on one resource; repeatable
    #[arg(long, value_name = "NAME[:KIND/NAME]", value_delimiter = ',')]
    pub allow: Vec<Allowance>,
    #[command(flatten)]
    pub release: ReleaseArg,
    #[command(flatten)]
    kafka: KafkaArg,
}

impl JudgeArgs {
    /// For a command that writes nothing.
    pub fn checking(&self, connection: &ConnectionOptions) -> CheckOptions {
        CheckOptions {
            allowed: Allowances { entries: self.allow.clone(), reads_annotations: true },
            release: self.release.strimzi_version.clone(),
            asks_kafka: self.kafka.is_on(),
            flags: connection.as_flags(),
        }
    }

    /// For a command that reads files and writes nothing. Flags win over the settings.
    pub fn checking_files(&self, connection: &ConnectionOptions, settings: &Settings) -> CheckOptions {
        let mut checking = self.checking(connection);
        checking.allowed.entries.extend(settings.allow.iter().cloned());
        checking.release = checking.release.or(settings.release.clone());
        checking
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
    /// Check the edit, and write nothing
    #[arg(long, value_name = "MODE", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "server", value_parser = ["server", "client", "true", "none", "false"])]
    #[arg(hide_possible_values = true)]
    dry_run: Option<String>,
    /// Follow the operator until it has finished, or failed
    #[arg(long)]
    pub wait: bool,
    /// How long to wait; 0 for no limit [default: 15m, or none for a rebalance]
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
        let mut checking = self.judge.checking(&globals.connection);
        checking.allowed.reads_annotations = false;
        WriteOptions { checking, is_dry_run, keeps_history: !self.no_history }
    }

    pub fn wait_limit(&self) -> Duration {
        wait_limit(self.timeout)
    }
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("input").multiple(true))]
pub struct FileArgs {
    /// Manifest files, folders, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH", num_args = 1.., group = "input")]
    pub files: Vec<PathBuf>,
    /// A folder to render with kubectl kustomize; repeatable
    #[arg(short = 'k', long = "kustomize", value_name = "DIR", group = "input")]
    pub kustomizations: Vec<PathBuf>,
    /// Read folders recursively
    #[arg(short = 'R', long)]
    pub recursive: bool,
    /// Leave out the files and folders that match; repeatable
    #[arg(long, value_name = "GLOB", requires = "input")]
    pub exclude: Vec<String>,
}

impl FileArgs {
    pub fn is_given(&self) -> bool {
        !self.files.is_empty() || !self.kustomizations.is_empty()
    }

    pub fn request(&self, namespace: &str) -> Request {
        Request {
            files: self.files.clone(),
            kustomizations: self.kustomizations.clone(),
            is_recursive: self.recursive,
            excluded: self.exclude.clone(),
            namespace: namespace.to_owned(),
            ..Request::default()
        }
    }
}

#[derive(Debug, Args)]
pub struct TargetArg {
    #[arg(required = true, num_args = 1..=2, value_name = "TARGET", help = target::HELP)]
    target: Vec<String>,
}

impl TargetArg {
    /// The name, if the target is spelled as a pod.
    pub fn pod(&self) -> Option<String> {
        let spelled = self.target.join("/");
        let (kind, name) = spelled.split_once('/')?;
        ["po", "pod", "pods"].contains(&kind.to_lowercase().as_str()).then(|| name.to_owned())
    }
    pub fn parse(&self, accepted: &[Kind]) -> Result<Target> {
        Target::parse(&self.target, accepted)
    }
}

#[derive(Debug, Args)]
pub struct FleetArgs {
    /// Look in every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
    /// Read these kubeconfig contexts side by side, such as 'prod-*,staging'
    #[arg(long, value_name = "GLOBS")]
    #[arg(value_delimiter = ',', conflicts_with_all = ["context", "cluster", "server", "token"])]
    pub contexts: Vec<String>,
}

pub fn parse_ids(text: &str) -> Result<NodeIds, String> {
    NodeIds::parse(text)
        .filter(|ids| !ids.is_empty())
        .ok_or_else(|| "expected node IDs such as 3,4 or 10-12".to_owned())
}

/// What the commands that only read files take beyond `-f` and `-k`.
#[derive(Debug, Args)]
pub struct RepositoryArgs {
    #[command(flatten)]
    pub files: FileArgs,
    /// A chart to render with helm template
    #[arg(long, value_name = "CHART", group = "input")]
    pub helm: Option<PathBuf>,
    /// A values file for --helm; repeatable
    #[arg(long, value_name = "FILE", requires = "helm")]
    values: Vec<PathBuf>,
    /// The settings file, in place of the nearest .kubectl-strimzi.yaml
    #[arg(long, value_name = "FILE", requires = "input")]
    config: Option<PathBuf>,
}

impl RepositoryArgs {
    pub fn is_given(&self) -> bool {
        self.files.is_given() || self.helm.is_some()
    }

    pub fn settings(&self) -> Result<Settings> {
        Settings::find(self.config.as_deref())
    }

    pub fn request(
        &self,
        namespace: &str,
        settings: &Settings,
        release: &ReleaseArg,
        globals: &Globals,
    ) -> Request {
        Request {
            release: release
                .strimzi_version
                .as_ref()
                .or(settings.release.as_ref())
                .map(|named| named.release),
            chart: self.helm.clone(),
            values: self.values.clone(),
            settings: settings.clone(),
            remote_deadline: globals.connection.request_timeout.map(zero_as_unlimited),
            ..self.files.request(namespace)
        }
    }
}

#[derive(Debug, Args)]
pub struct SchemaArgs {
    /// Take the CRDs from this file or folder
    #[arg(long, value_name = "PATH", requires = "input")]
    crds: Option<PathBuf>,
    /// Never contact a cluster
    #[arg(long, requires = "input")]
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
    /// The lowest severity that gives exit status 1 [default: error]
    #[arg(long, value_name = "LEVEL", value_parser = fail_levels())]
    pub fail_on: Option<FailOn>,
}

impl CheckArgs {
    pub fn exit(&self, judgement: &Judgement, in_settings: Option<FailOn>) -> Exit {
        Exit::flagged_if(self.fail_on.or(in_settings).unwrap_or_default().fails(judgement))
    }
}

pub fn wait_limit(timeout: Option<Duration>) -> Duration {
    timeout.map_or(Duration::from_secs(15 * 60), zero_as_unlimited)
}
