use std::sync::Arc;

use clap::Args;

use super::args::{OutputArg, ReleaseArg, RepositoryArgs, SchemaArgs, notice_unknown_releases};
use super::{Exit, Globals};
use crate::base::failure::{Failure, Result};
use crate::base::words::some_of;
use crate::cluster::facts::FactRequest;
use crate::files::repository::side::Side;
use crate::model::release::NamedRelease;
use crate::model::resource::Within;
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::{Component, Kind, Release, ResourceId};
use crate::operator::detect::{Detected, detect};
use crate::operator::effects::template_of;
use crate::operator::template::Effective;
use crate::operator::topology::{Cluster, Group};
use crate::operator::{Behaviour, template};
use crate::ops::files::placing::Placer;
use crate::ops::target;
use crate::ops::target::Target;
use crate::output;
use crate::output::templates::{Beside, Comparison, PoolTemplate};
use crate::output::{data, terminal};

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

pub async fn run(mut args: TemplatesArgs, globals: &Globals) -> Result<Exit> {
    let target = Target::optional(&args.target, &[Kind::Kafka, Kind::NodePool])?;
    let mut results = Vec::new();
    let mut unread = None;
    if args.repository.is_given() {
        let settings = args.repository.settings()?;
        args.release.strimzi_version = args.release.strimzi_version.or(settings.release.clone());
        let side = Side::read(&args.repository.request(
            globals.offline_namespace(),
            &settings,
            &args.release,
            globals,
        ))?;
        let input = side.input()?.require_strimzi()?;
        let facts = args.schemas.read()?;
        for environment in input.environments.iter().filter(|one| !one.manifests.strimzi.is_empty()) {
            let snapshot = Snapshot {
                resources: environment.manifests.to_set()?,
                facts: Facts { pin: environment.pin.clone(), ..facts.clone() },
            };
            let placer = Placer(vec![(&side, environment)]);
            results.push(pools_in(snapshot, target.as_ref(), &|id| placer.within(id), &args));
        }
        for (reason, names) in &input.skipped {
            terminal::notice(&format!("skipped {}: {reason}", some_of(names, 3)));
        }
        for entry in &input.unread {
            terminal::notice(&format!("not read: {}, as {}", entry.path, entry.reason));
        }
        unread = input.failure();
    } else {
        let session = globals.connect().await?;
        let scope = [Some(session.namespace())];
        let request = FactRequest { schema_versions: session.preferred_versions(), ..FactRequest::default() };
        let (mut snapshot, schemas) =
            futures::try_join!(session.read(&scope, &[]), session.read_facts(&request))?;
        schemas.add_to(&mut snapshot);
        let target = target.map(|target| target.in_namespace(session.namespace()));
        let context = session.api.connection.context.clone();
        results.push(pools_in(snapshot, target.as_ref(), &|_| Some(Within::Context(context.clone())), &args));
    }
    // A target need not be in every overlay.
    let pools: Vec<_> = results.iter_mut().flatten().flat_map(std::mem::take).collect();
    if pools.is_empty() {
        let nothing = Failure::new("found no Kafka or node pool in use")
            .hint("Check the namespace (-n), or give the Kafka together with its pools.");
        return Err(unread.or(results.into_iter().find_map(Result::err)).unwrap_or(nothing));
    }
    notice_unknown_releases(pools.iter().map(|pool| &pool.release));
    let text = data::render_items(&pools, args.output.output);
    terminal::print(
        &text.unwrap_or_else(|| output::templates::render(&pools, globals.view(args.output.output))),
    )?;
    unread.map_or(Ok(Exit::Clean), Err)
}

fn pools_in(
    mut snapshot: Snapshot,
    target: Option<&Target>,
    within: &dyn Fn(&ResourceId) -> Option<Within>,
    args: &TemplatesArgs,
) -> Result<Vec<PoolTemplate>> {
    if let Some(reason) = snapshot.facts.why_unlisted(&[Kind::Kafka, Kind::NodePool]) {
        return Err(Failure::new(reason).hint("Check the namespace, or ask for that right."));
    }
    snapshot.facts.release_flag = args.release.strimzi_version.clone();
    let chosen = target.map(|target| target.find(&snapshot)).transpose()?;

    let Snapshot { resources, facts } = &snapshot;
    let mut pools = Vec::new();
    for id in
        resources.clusters().iter().filter(|id| chosen.is_none_or(|chosen| chosen.reconciled_with() == **id))
    {
        let release = detect(id, &[resources], facts);
        let (span, behaviour) = era_to_show(&release, args.compare_to.is_some());
        let cluster = Cluster::new(id, resources, resources, facts, behaviour);
        if cluster.kafka.is_none() {
            terminal::notice(&format!("{id} was not found, so its pools are shown with nothing to inherit"));
        }
        let groups = cluster.groups.iter().filter(|group| group.spec.component != Component::ZooKeeper);
        for group in groups
            .filter(|group| chosen.is_none_or(|chosen| chosen.id == *id || chosen.id == group.resource().id))
        {
            if Behaviour::across(release.range).iter().any(|(_, other)| {
                !template_of(&cluster, group).changes_to(&under(*other, &cluster, group)).is_empty()
            }) {
                terminal::notice(&format!(
                    "the result for {} differs within Strimzi {}; shown for {span}. Pass --strimzi-version",
                    group.spec.name, release.version
                ));
            }
            pools.push(PoolTemplate {
                within: within(&group.resource().id).map(Arc::new),
                ..describe(&cluster, group, &release, args.compare_to.as_ref())
            });
        }
    }
    Ok(pools)
}

/// Of a range, the newest rules. A comparison starts from the oldest, so that it misses no change.
fn era_to_show(release: &Detected, is_compared: bool) -> (Release, Behaviour) {
    let shown = if is_compared { release.range.oldest } else { release.range.newest };
    (shown, Behaviour::of(shown))
}

fn under<'a>(behaviour: Behaviour, cluster: &Cluster<'a>, group: &Group<'a>) -> Effective<'a> {
    template_of(&Cluster { behaviour, ..cluster.clone() }, group)
}

fn describe(
    cluster: &Cluster,
    group: &Group,
    release: &Detected,
    compare_to: Option<&NamedRelease>,
) -> PoolTemplate {
    let today = template_of(cluster, group);
    let compare = |other: &NamedRelease| {
        let later = under(Behaviour::of(other.release), cluster, group);
        let changes = today.changes_to(&later);
        Comparison {
            release: other.spelling.clone(),
            template: later.template(),
            rolls_pods: changes.iter().any(|change| change.rolls_pods),
            changes,
            patch: today.patch_to_keep(&later),
            as_spec: later.as_spec(),
        }
    };
    PoolTemplate {
        pool: group.spec.name.to_owned(),
        cluster: cluster.id.name.clone(),
        namespace: cluster.id.namespace.clone(),
        release: release.clone(),
        within: None,
        template: today.template(),
        sources: today.sections.iter().map(|part| (part.name, part.provider)).collect(),
        hidden: today
            .sections
            .iter()
            .filter(|part| !part.hidden.is_empty() || !part.overridden.is_empty())
            .map(|part| part.name)
            .collect(),
        hidden_settings: today.parts().flat_map(|part| part.hidden.clone()).collect(),
        overridden_settings: today.parts().flat_map(|part| part.overridden.clone()).collect(),
        cluster_wide: template::cluster_wide(cluster.kafka_field("spec.kafka")),
        beside: today
            .beside
            .iter()
            .map(|part| (part.name, Beside { source: part.provider, value: part.value.clone() }))
            .collect(),
        comparison: compare_to.map(compare),
        as_spec: today.as_spec(),
    }
}
