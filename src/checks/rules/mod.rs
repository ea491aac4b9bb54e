//! The operator's rules as rows. A simple rule is a few conditions; any other names a function.

mod advice;
pub mod annotations;
pub mod claims;
mod clients;
mod config;
pub mod connect;
mod cruise_control;
pub mod deprecations;
mod elsewhere;
pub mod fields;
mod generated;
mod layout;
mod listeners;
mod migration;
mod mirrors;
pub mod nodes;
mod oauth;
pub mod per_node;
pub mod pool_templates;
pub mod pools;
mod processes;
mod references;
pub mod scale_down;
pub mod storage;
mod templates;
mod topics;
pub mod users;
mod versions;

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use super::context::{Context, Versions};
use super::finding::Findings;
use super::rule::Rule;
use super::rule_context::{RuleContext, Shared};
use crate::base::json::Json;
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

pub fn check(context: &Context, resource: &Resource, versions: &Versions, out: &mut Findings) {
    let is_looked_at = resource.id.kind != Kind::Topic || resource.is_managed();
    let (shared, mut found) = (Shared::default(), Findings::default());
    for (pattern, rules) in BY_KIND.get(&resource.id.kind).into_iter().flatten().filter(|_| is_looked_at) {
        for (path, value) in resource.body.select(pattern) {
            for rule in rules {
                if let Some(releases) = rule.releases.shared_with(versions.release.range) {
                    RuleContext {
                        context,
                        resource,
                        versions,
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
