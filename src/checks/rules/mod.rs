//! The operator's rules as rows. A simple rule is a few conditions; any other names a function.

pub mod pool_templates;
pub mod storage;
pub mod scale_down;
pub mod pools;
pub mod per_node;
pub mod nodes;
pub mod annotations;
pub mod fields;
pub mod deprecations;
pub mod claims;
mod advice;
mod clients;
mod config;
pub mod connect;
mod cruise_control;
mod elsewhere;
mod generated;
mod layout;
mod listeners;
mod migration;
mod mirrors;
mod oauth;
mod processes;
mod references;
mod templates;
mod topics;
pub mod users;
mod versions;

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use crate::base::json::Json;
use super::context::{Context, Environment};
use super::finding::Findings;
use super::rule::Rule;
use super::rule_context::{Shared, Spot};
use crate::model::{Kind, Resource};

pub mod families;

const TABLES: [&[Rule]; 18] = [
    config::RULES,
    versions::RULES,
    topics::RULES,
    users::RULES,
    listeners::RULES,
    oauth::RULES,
    layout::RULES,
    migration::RULES,
    processes::RULES,
    templates::RULES,
    generated::RULES,
    references::RULES,
    cruise_control::RULES,
    clients::RULES,
    connect::RULES,
    mirrors::RULES,
    advice::RULES,
    elsewhere::RULES,
];

/// A rule that has several rows comes several times.
pub fn all_rules() -> impl Iterator<Item = &'static Rule> {
    TABLES.into_iter().flatten()
}

/// The rows of one kind, by the pattern of their section, which is then looked up only once.
type Sections = BTreeMap<&'static str, Vec<&'static Rule>>;

static BY_KIND: LazyLock<BTreeMap<Kind, Sections>> = LazyLock::new(|| {
    let mut by_kind: BTreeMap<Kind, Sections> = BTreeMap::new();
    for rule in all_rules() {
        for (kinds, pattern) in rule.places {
            for kind in *kinds {
                by_kind.entry(*kind).or_default().entry(pattern).or_default().push(rule);
            }
        }
    }
    by_kind
});

pub fn check(context: &Context, resource: &Resource, environment: &Environment, out: &mut Findings) {
    let is_looked_at = resource.id.kind != Kind::Topic || resource.is_managed();
    let (shared, mut found) = (Shared::default(), Findings::default());
    for (pattern, rules) in BY_KIND.get(&resource.id.kind).into_iter().flatten().filter(|_| is_looked_at) {
        for (path, value) in resource.body.select(pattern) {
            for rule in rules {
                if let Some(releases) = rule.releases.shared_with(environment.release.range) {
                    Spot {
                        context,
                        resource,
                        environment,
                        rule,
                        releases,
                        path: &path,
                        value,
                        shared: &shared,
                    }
                    .check(&mut found);
                }
            }
        }
    }
    // Two rows of one rule can trip on the same field.
    let mut seen = HashSet::new();
    found.list.retain(|finding| {
        seen.insert((finding.rule, finding.severity, finding.path.clone(), finding.subjects.clone()))
    });
    out.append(found);
}
