//! The names of the findings that the tests expect, read from their source.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

/// `"name"`, `error name` and `error[name]`, but not `--allow name`.
static EXPECTATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""([a-z0-9-]+)"|(?:error|warning|note)(?: +|\[)([a-z0-9-]+)"#).unwrap());

static DENIAL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"never_says\([^)]*\)|(?m)^ *//.*").unwrap());

static EXPECTED: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut names = BTreeSet::new();
    for entry in ignore::WalkBuilder::new(root.join("src")).add(root.join("tests/cli")).build() {
        let file = entry.unwrap().into_path();
        if file.extension().is_some_and(|ending| ending == "rs") {
            let source = std::fs::read_to_string(&file).unwrap();
            names.extend(names_in(tests_in(file.strip_prefix(root).unwrap(), &source)));
        }
    }
    names
});

pub fn is_expected_by_a_test(rule: &str) -> bool {
    EXPECTED.contains(rule)
}

fn tests_in<'a>(file: &Path, source: &'a str) -> &'a str {
    // It names rules in order to excuse them.
    if file.ends_with("conformance/rules.rs") {
        return "";
    }
    if file.iter().any(|part| part == "tests" || part == "tests.rs" || part == "conformance") {
        return source;
    }
    source.split_once("\nmod tests {").map_or("", |(_, tests)| tests)
}

fn names_in(tests: &str) -> Vec<String> {
    let tests = DENIAL.replace_all(tests, "");
    let names = EXPECTATION.captures_iter(&tests).filter_map(|found| found.get(1).or(found.get(2)));
    names.map(|name| name.as_str().to_owned()).collect()
}

#[test]
fn a_declaration_an_allowance_or_a_denial_is_no_expectation() {
    let source =
        "name: \"a\",\nmod tests {\nrun(\"x --allow b\").never_says(\"c\").says(\"error[d]\");\n// \"e\"";
    assert_eq!(names_in(tests_in(Path::new("src/rule.rs"), source)), ["d"]);
}
