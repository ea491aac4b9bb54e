use clap::Args;

use super::args::{OutputArg, ReleaseArg, RepositoryArgs, SchemaArgs, notice_unknown_releases};
use super::{Exit, Globals};
use crate::base::failure::Result;
use crate::model::Kind;
use crate::model::release::NamedRelease;
use crate::ops::target;
use crate::ops::target::Target;
use crate::ops::templates::{TemplateQuery, Templates};
use crate::output;
use crate::output::{data, progress, terminal};

/// Show the template that each node pool really gets
///
/// A pool's template and its Kafka's are never merged field by field, and how they combine changed in Strimzi
/// 0.49. Values that look like credentials are masked, except in -o json and -o yaml.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi templates kafka/my-cluster
  kubectl strimzi templates knp/brokers -o yaml
  kubectl strimzi templates -f kafka.yaml --compare-to 1.0")]
pub struct TemplatesArgs {
    #[arg(num_args = 1..=2, value_name = "TARGET", help = target::HELP)]
    target: Vec<String>,
    #[command(flatten)]
    repository: RepositoryArgs,
    #[command(flatten)]
    schemas: SchemaArgs,
    /// Show what an upgrade to this release would change
    #[arg(long, value_name = "RELEASE")]
    compare_to: Option<NamedRelease>,
    #[command(flatten)]
    release: ReleaseArg,
    #[command(flatten)]
    output: OutputArg,
}

pub async fn run(args: TemplatesArgs, globals: &Globals) -> Result<Exit> {
    let mut query = TemplateQuery {
        target: Target::optional(&args.target, &[Kind::Kafka, Kind::NodePool])?,
        release: args.release.strimzi_version.clone(),
        compare_to: args.compare_to,
        notify: progress::show,
    };
    let Templates { pools, unread } = if args.repository.is_given() {
        let settings = args.repository.settings()?;
        let request = args.repository.request(globals.offline_namespace(), &settings, &args.release, globals);
        query.release = query.release.or(settings.release);
        query.in_files(&request, &args.schemas.read()?)?
    } else {
        query.in_cluster(&globals.connect().await?).await?
    };
    notice_unknown_releases(pools.iter().map(|pool| &pool.release));
    let format = args.output.output;
    let table = || output::templates::render(&pools, globals.view(format));
    terminal::print(&data::render_items(&pools, format).unwrap_or_else(table))?;
    unread.map_or(Ok(Exit::Clean), Err)
}
