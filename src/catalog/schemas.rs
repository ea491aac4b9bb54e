//! The schema of every kind in every minor release, so that files can be checked with no cluster.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock, OnceLock};

use super::rows;
use crate::model::schema::Schema;
use crate::model::schema::shape::Shape;
use crate::model::{Kind, Release, Releases};

const SHAPES: &str = include_str!("data/shapes.jsonl");

/// A line is parsed when it is first needed. Releases share most of them.
type Line = (&'static str, OnceLock<Arc<Schema>>);

static LINES: LazyLock<Vec<Line>> =
    LazyLock::new(|| SHAPES.lines().map(|line| (line, OnceLock::new())).collect());

struct Root {
    release: Release,
    kind: Kind,
    version: &'static str,
    line: usize,
    schema: OnceLock<Schema>,
}

/// By kind, newest release first.
static ROOTS: LazyLock<BTreeMap<Kind, Vec<Root>>> = LazyLock::new(|| {
    let root = |[release, kind, version, line]: [&'static str; 4]| {
        let release = release.parse().ok()?;
        let line = line.parse().ok()?;
        Some(Root { release, kind: Kind::named(kind), version, line, schema: OnceLock::new() })
    };
    let mut all: Vec<_> = rows(include_str!("data/schemas.tsv")).filter_map(root).collect();
    all.sort_by_key(|root| Reverse(root.release));
    let mut by_kind: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for root in all {
        by_kind.entry(root.kind).or_default().push(root);
    }
    by_kind
});

/// The releases whose schemas are built in.
pub const WITH_SCHEMAS: Releases = Releases { oldest: Release(0, 32), newest: Release::NEWEST };

fn on_line(number: usize) -> Arc<Schema> {
    let (text, schema) = &LINES[number - 1];
    let parse =
        || serde_json::from_str::<Shape>(text).expect("a valid built-in shape").into_schema(on_line).into();
    schema.get_or_init(parse).clone()
}

fn roots(kind: Kind, range: Releases) -> impl Iterator<Item = &'static Root> {
    ROOTS.get(&kind).into_iter().flatten().filter(move |root| range.contains(root.release))
}

/// The different schemas that the releases in the range have, newest first.
pub fn built_in_schemas(kind: Kind, version: &str, range: Releases) -> impl Iterator<Item = &'static Schema> {
    let mut last_line = 0;
    roots(kind, range)
        .filter(move |root| {
            root.version == version && std::mem::replace(&mut last_line, root.line) != root.line
        })
        .map(|root| root.schema.get_or_init(|| Schema::clone(&on_line(root.line)).for_resource(root.kind)))
}

/// The API versions in which some release of the range serves the kind.
pub fn built_in_versions(kind: Kind, range: Releases) -> BTreeSet<&'static str> {
    roots(kind, range).map(|root| root.version).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_release_has_schemas_that_parse() {
        for release in WITH_SCHEMAS.iter().map(Releases::only) {
            for kind in [Kind::Kafka, Kind::Topic, Kind::User, Kind::Connect, Kind::Rebalance] {
                let versions = built_in_versions(kind, release);
                assert_eq!(built_in_schemas(kind, versions.first().unwrap(), release).count(), 1);
            }
        }
        assert!((1..=LINES.len()).map(on_line).any(|schema| schema.is_integer()));
    }

    #[test]
    fn a_field_is_known_from_the_release_that_added_it() {
        let declares = |minor| {
            let mut schemas = built_in_schemas(Kind::NodePool, "v1beta2", Releases::only(Release(0, minor)));
            schemas.next().unwrap().declares("spec.storage.kraftMetadata")
        };
        assert_eq!([declares(40), declares(41)], [Some(false), Some(true)]);
    }
}
