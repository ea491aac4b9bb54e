//! What the operator failed on, warned of, ignored or accepted.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde_json::Value;

use super::expectations::is_expected_by_a_test;
use super::{objects, recorded, strimzi_resources};
use crate::base::json::Json;
use crate::base::parallel::map_all;
use crate::base::path::FieldPath;
use crate::catalog::references::references_of;
use crate::catalog::schemas::{built_in_schemas, built_in_versions};
use crate::checks::allow::Allowances;
use crate::checks::judge::{judge_edit, judge_state};
use crate::checks::registry::all_rules;
use crate::checks::rule::Rule;
use crate::checks::{Finding, Severity};
use crate::model::contents::Contents;
use crate::model::snapshot::{Facts, Snapshot, Source};

/// These fail for a cause that files cannot prove, or that mends itself, so a warning is enough.
const WARNING_IS_ENOUGH: [&str; 4] =
    ["build-option-forbidden", "rebalance-no-cluster", "pools-missing", "generated-port-refused"];

struct Case {
    recorded: Value,
    found: Vec<Finding>,
}

impl Case {
    fn rule(&self) -> &str {
        self.recorded["rule"].text()
    }

    fn objects(&self) -> bool {
        self.recorded.at("operator.outcome") != "accepts"
    }

    fn has_error(&self) -> bool {
        self.found.iter().any(|finding| finding.severity == Severity::Error)
    }

    fn trips(&self) -> bool {
        self.found.iter().any(|finding| finding.rule.name == self.rule())
    }

    /// A deprecation answers only the operator's own warning of one.
    fn findings_that_answer(&self) -> impl Iterator<Item = &Finding> {
        let is_about_deprecation = self.objects() && self.recorded.at("operator.outcome") == "warns";
        self.found
            .iter()
            .filter(move |finding| is_about_deprecation || finding.rule.code.name != "deprecated-field")
    }
}

fn findings(case: &Value) -> Vec<Finding> {
    let after = strimzi_resources(&case["objects"]);
    let mut facts = Facts { release_flag: case["release"].text().parse().ok(), ..Facts::default() };
    if case["needs"] == "secrets" {
        for reference in after.iter().flat_map(references_of) {
            let stored = objects(&case["objects"]).find(|object| object.id == reference.object);
            facts.contents.insert(reference.object, Ok(stored.as_ref().map(Contents::of)));
        }
    }
    let mut found = judge_state(&after, &facts, &Allowances::default());
    let before = Snapshot {
        resources: strimzi_resources(&case["before"]),
        facts: Facts { source: Source::Baseline, ..facts },
    };
    let edited = before.resources.iter().chain(after.iter()).map(|resource| resource.id.clone()).collect();
    found.append(judge_edit(&before, &after, &edited, &Allowances::default()));
    found.list.retain(|finding| finding.severity != Severity::Note);
    found.list
}

/// All but those that need PVCs, Kafka itself or OpenShift, which the commands' tests cover.
static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let mut all = recorded("rules.jsonl");
    all.retain(|case| case["needs"].is_null() || case["needs"] == "secrets");
    // In a file, this is taken for a variable that Flux fills in.
    all.retain(|case| !case["objects"].to_string().contains("${HOST}"));
    map_all(&all, |case| Case { found: findings(case), recorded: case.clone() })
});

fn ids_where(test: impl Fn(&Case) -> bool) -> Vec<String> {
    CASES
        .iter()
        .filter(|case| test(case))
        .map(|case| format!("{} {}", case.recorded["id"].text(), case.rule()))
        .collect()
}

/// Some cases that were written for the first rule vary it into the territory of the second.
const TRIPS_ANOTHER: &[(&str, &str)] = &[
    ("config-replication-above-brokers", "config-type"),
    ("generated-claim-refused", "storage-unusable"),
    ("metadata-version-invalid", "metadata-version-behind"),
    ("migration-version-mismatch", "zookeeper-protocol-behind"),
    ("resources-unit", "resources-request-above-limit"),
    ("storage-size-unit", "generated-claim-refused"),
];

#[test]
fn every_objection_is_caught_by_the_rule_that_it_is_about() {
    let mut missed = BTreeSet::new();
    for case in CASES.iter().filter(|case| case.objects() && case.recorded["boundary"].is_null()) {
        let found: BTreeSet<_> = case.findings_that_answer().map(|finding| finding.rule.name).collect();
        let is_mixed = case.rule() == "combination" && !found.is_empty();
        let trips_another = found.iter().any(|rule| TRIPS_ANOTHER.contains(&(case.rule(), rule)));
        if !case.trips() && !is_mixed && !trips_another {
            missed.insert(format!("{} gave {found:?}", case.rule()));
        }
    }
    assert_eq!(missed, BTreeSet::new());
}

#[test]
fn every_failure_is_an_error() {
    let is_proven =
        |case: &Case| case.recorded["needs"].is_null() && !WARNING_IS_ENOUGH.contains(&case.rule());
    assert_eq!(
        ids_where(|case| case.recorded.at("operator.outcome") == "fails"
            && is_proven(case)
            && !case.has_error()),
        [""; 0]
    );
}

#[test]
fn what_the_operator_accepts_gets_no_error_and_little_advice() {
    assert_eq!(ids_where(|case| !case.objects() && case.has_error()), [""; 0]);
    let advised = ids_where(|case| !case.objects() && case.findings_that_answer().next().is_some());
    assert!(advised.len() * 20 <= ids_where(|case| !case.objects()).len(), "{advised:?}");
}

/// A rule has recorded cases on both sides, an `example`, or a test that expects it by name.
#[test]
fn each_rule_has_a_test_that_raises_it() {
    let with =
        |trips| CASES.iter().filter(|case| case.trips() == trips).map(Case::rule).collect::<BTreeSet<_>>();
    let tripped = with(true);
    let spared = with(false);
    let has_cases = |name: &str| tripped.contains(name) && spared.contains(name);
    let has_example = |name: &str| all_rules().any(|rule| rule.name == name && rule.example.is_some());
    let mut untested: BTreeSet<_> = all_rules().map(|rule| rule.name).collect();
    untested.retain(|name| !has_cases(name) && !has_example(name) && !is_expected_by_a_test(name));
    assert_eq!(untested, BTreeSet::new());
}

#[test]
fn each_rules_field_is_in_a_schema() {
    let is_declared = |rule: &&Rule| {
        rule.fields().is_empty()
            || rule.fields().into_iter().any(|(kind, pattern)| {
                let keys = pattern.split('.').filter(|key| !key.is_empty());
                let path = keys.fold(FieldPath::default(), |path, key| match key.strip_suffix("[]") {
                    Some(list) => path.key(list).index(0),
                    None => path.key(key),
                });
                let versions = built_in_versions(kind, rule.releases);
                let mut schemas =
                    versions.iter().flat_map(|version| built_in_schemas(kind, version, rule.releases));
                pattern.is_empty()
                    || pattern.starts_with("metadata")
                    || schemas.any(|schema| schema.at(&path).is_some())
            })
    };
    let undeclared: Vec<_> = all_rules().filter(|rule| !is_declared(rule)).map(|rule| rule.name).collect();
    assert_eq!(undeclared, [""; 0]);
}
