//! Every rule, and the running of them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::codes::ALL_CODES;
use super::context::{Context, Versions};
use super::finding::{Findings, drop_repeats};
use super::rule::{Check, Rule};
use super::rule_context::{RuleContext, Shared};
use super::{live, rules, upgrade};
use crate::base::json::Json;
use crate::base::words::nearest;
use crate::model::stored::Stored;
use crate::model::{Kind, Resource, ResourceId};
use crate::operator::Behaviour;
use crate::operator::restarts::Roll;
use crate::operator::topology::Cluster;

static SUBJECTS: &[&[&Rule]] = &[
    rules::advice::RULES,
    rules::annotations::RULES,
    rules::claims::RULES,
    rules::clients::RULES,
    rules::commands::RULES,
    rules::config::RULES,
    rules::connect::RULES,
    rules::cruise_control::RULES,
    rules::deprecations::RULES,
    rules::entrances::RULES,
    rules::fields::RULES,
    rules::generated::RULES,
    rules::goals::RULES,
    rules::drains::RULES,
    rules::grants::RULES,
    rules::images::RULES,
    rules::installs::RULES,
    rules::irreversible::RULES,
    rules::issued_keys::RULES,
    rules::keys::RULES,
    rules::losses::RULES,
    rules::layout::RULES,
    rules::listener_options::RULES,
    rules::listeners::RULES,
    rules::lockouts::RULES,
    rules::memory::RULES,
    rules::migration::RULES,
    rules::mirror_settings::RULES,
    rules::mirrors::RULES,
    rules::nodes::RULES,
    rules::oauth::RULES,
    rules::per_node::RULES,
    rules::pool_templates::RULES,
    rules::pools::RULES,
    rules::processes::RULES,
    rules::references::RULES,
    rules::removals::RULES,
    rules::rendering::RULES,
    rules::rights::RULES,
    rules::rolls::RULES,
    rules::scale_down::RULES,
    rules::startup::RULES,
    rules::storage::RULES,
    rules::templates::RULES,
    rules::tiered_storage::RULES,
    rules::topics::RULES,
    rules::users::RULES,
    rules::versions::RULES,
    live::awaited::RULES,
    rules::volume_owner::RULES,
    rules::worker_topics::RULES,
    live::certificates::RULES,
    live::conditions::RULES,
    live::disks::RULES,
    live::operator::RULES,
    live::partitions::RULES,
    live::pods::RULES,
    live::reach::RULES,
    live::work::RULES,
    upgrade::hazards::RULES,
    upgrade::obstacles::RULES,
    upgrade::platform::RULES,
    super::allow::RULES,
];

pub fn all_rules() -> impl Iterator<Item = &'static Rule> {
    SUBJECTS.iter().copied().flatten().copied()
}

/// The name of a code or a rule, as users give it to `explain` and `--allow`.
pub fn known_name(name: &str) -> Result<&'static str, String> {
    let names = || ALL_CODES.iter().map(|code| code.name).chain(all_rules().map(|rule| rule.name));
    if let Some(known) = names().find(|known| *known == name) {
        return Ok(known);
    }
    Err(match nearest(name, names()) {
        Some(meant) => format!("no such finding code or rule; did you mean {meant}?"),
        None => "no such finding code or rule; `kubectl strimzi explain` lists the codes".to_owned(),
    })
}

/// The rules sorted by when they run, since thousands of topics go through them.
#[derive(Default)]
struct Index {
    /// By kind, then by the pattern of the section, which is then looked up only once.
    sections: BTreeMap<Kind, BTreeMap<&'static str, Vec<&'static Rule>>>,
    resources: Vec<&'static Rule>,
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let mut index = Index::default();
    for rule in all_rules() {
        if matches!(rule.check, Check::Resource(_) | Check::Live(_)) {
            index.resources.push(rule);
        }
        for (kinds, pattern) in rule.sections().0 {
            for kind in *kinds {
                index.sections.entry(*kind).or_default().entry(pattern).or_default().push(rule);
            }
        }
    }
    index
});

pub fn check_resource(context: &Context, stored: &Stored) -> Findings {
    let resource = stored.parse();
    let versions = context.versions(&resource);
    let mut out = Findings::default();
    // The Topic Operator does not look into a topic that is marked as unmanaged.
    if resource.id.kind != Kind::Topic || resource.is_managed() {
        check_sections(context, &resource, &versions, &mut out);
    }
    for rule in &INDEX.resources {
        match rule.check {
            Check::Resource(run) => run(context, &resource, &versions, &mut out),
            Check::Live(run) if context.is_live() && !context.is_edit => run(context, &resource, &mut out),
            _ => {}
        }
    }
    out
}

fn check_sections(context: &Context, resource: &Resource, versions: &Versions, out: &mut Findings) {
    let shared = &Shared::default();
    for (pattern, rules) in INDEX.sections.get(&resource.id.kind).into_iter().flatten() {
        for (path, value) in &resource.body.select(pattern) {
            for rule in rules {
                let Some(releases) = rule.releases.shared_with(versions.release.range) else { continue };
                for field in rule.sections().1 {
                    RuleContext { context, resource, versions, rule, field, releases, path, value, shared }
                        .check(out);
                }
            }
        }
    }
    // Two cases of one rule can trip on the same field.
    drop_repeats(&mut out.list);
}

pub fn check_cluster(context: &Context, id: &ResourceId, behaviour: Behaviour) -> Findings {
    let cluster = Cluster::new(id, context.before, context.after, context.facts, behaviour);
    let mut out = Findings::default();
    for rule in all_rules() {
        if let Check::Cluster(run) = rule.check {
            run(context, &cluster, &mut out);
        }
    }
    out
}

pub fn check_roll(context: &Context, roll: &Roll) -> Findings {
    let mut out = Findings::default();
    let kafka = context.after.get(&roll.resource).filter(|resource| resource.id.kind == Kind::Kafka);
    let Some(kafka) = kafka else { return out };
    for rule in all_rules() {
        if let Check::Roll(run) = rule.check {
            run(context, kafka, roll, &mut out);
        }
    }
    out
}

pub fn check_removal(removed: &Resource) -> Findings {
    let mut out = Findings::default();
    for rule in all_rules() {
        if let Check::Removal(run) = rule.check {
            run(removed, &mut out);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::rule::Check;

    #[test]
    fn every_code_has_a_rule_and_every_rule_a_listed_code() {
        for code in ALL_CODES {
            assert!(all_rules().any(|rule| rule.code == *code), "{} has no rule", code.name);
        }
        for rule in all_rules() {
            assert!(ALL_CODES.contains(&rule.code), "the code of {} is not listed", rule.name);
            assert!(!rule.problem.is_empty(), "{} says nothing", rule.name);
            if let Check::PartOf(other) = rule.check {
                assert!(
                    !matches!(other.check, Check::PartOf(_) | Check::Command),
                    "nothing runs {}",
                    rule.name
                );
            }
        }
    }
}
