//! Plans one edit in each of many generated repositories, and holds the verdict against a model.
//!
//! `LAYOUT_CASES` sets how many seeds are run, and `LAYOUT_SEED` the first of them.
//! With `--nocapture`, each case prints its edit and what the model made of it.

mod layout;
mod model;
mod parts;

use rayon::prelude::*;
use similar::TextDiff;

use crate::prelude::*;
use layout::{Case, Files};

const DEFAULT_CASES: u64 = 30;
const PLAN: &str = "kubectl-strimzi plan -R -f . --from-ref HEAD --strimzi-version 1.2.0 -o json";
const COMMIT: &str = "git add -A && git -c user.name=test -c user.email=test@example.com commit -qm state";

struct Outcome {
    is_harmful: bool,
    summary: String,
    /// All that is needed to understand the case, if it broke a property.
    failure: Option<String>,
}

#[test]
fn a_plan_agrees_with_rendering_everything() {
    let first = number_in("LAYOUT_SEED").unwrap_or(0);
    let count = number_in("LAYOUT_CASES").unwrap_or(DEFAULT_CASES);
    let outcomes: Vec<Outcome> = (first..first + count).into_par_iter().map(run).collect();

    if first == 0 && count >= DEFAULT_CASES {
        let harmful = outcomes.iter().filter(|outcome| outcome.is_harmful).count();
        assert!(harmful >= outcomes.len() / 5, "only {harmful} of {count} edits are harmful");
        assert!(harmful <= outcomes.len() * 4 / 5, "as many as {harmful} of {count} edits are harmful");
    }

    let mut failed = Vec::new();
    for outcome in outcomes {
        if let Some(failure) = outcome.failure {
            println!("\n===== {}\n{failure}", outcome.summary);
            failed.push(outcome.summary);
        }
    }
    assert!(failed.is_empty(), "run one again with LAYOUT_CASES=1 LAYOUT_SEED=N:\n{}", failed.join("\n"));
}

fn number_in(variable: &str) -> Option<u64> {
    let text = std::env::var(variable).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{variable} must be a number")))
}

fn run(seed: u64) -> Outcome {
    let case = Case::generate(seed);
    let harms = model::harms(&case);
    let is_harmful = !harms.is_empty();

    let shell = edited_repository(&case);
    let cached = shell.sh(&format!("cd repo && {PLAN}"));
    let uncached = shell.sh(&format!("cd repo && KUBECTL_STRIMZI_RENDER_ALL=true {PLAN}"));

    let truth = if is_harmful { harms.join(", ") } else { "harmless".to_owned() };
    let summary = format!("seed {seed}: {}: {truth}: exit {}", case.edit, cached.status);
    println!("{summary}");

    let mut failure = None;
    if cached.status != uncached.status || cached.stdout != uncached.stdout {
        failure = Some(format!("The cache changed the result. Without it:\n{uncached}\nWith it:"));
    } else if let Some(property) = broken_property(&case, is_harmful, &cached) {
        failure = Some(property.to_owned());
    }
    let failure = failure.map(|failure| format!("{failure}\n{cached}\n{}", listing(&case)));
    Outcome { is_harmful, summary, failure }
}

fn broken_property(case: &Case, is_harmful: bool, plan: &Run) -> Option<&'static str> {
    // Else a crash would count as having stopped a harmful edit.
    if !(0..=2).contains(&plan.status) || serde_json::from_str::<Value>(&plan.stdout).is_err() {
        return Some("The plan gave no report.");
    }
    match (is_harmful, plan.status) {
        (true, 0) => Some("A harmful edit passed."),
        (false, 1) => Some("A harmless edit was refused."),
        (false, 2) if !case.may_be_incomplete() => Some("A harmless edit was incomplete for no reason."),
        _ => None,
    }
}

/// The repository has a folder of its own, because tools write into the shell's, which is their home.
fn edited_repository(case: &Case) -> Shell {
    let shell = Shell::offline();
    write(&shell, &case.old.files);
    shell.sh(&format!("cd repo && git init -q -b main && git remote add origin {}", parts::URL)).exits(0);
    shell.sh(&format!("cd repo && {COMMIT} && git rm -rq .")).exits(0);
    write(&shell, &case.new.files);
    shell.sh("cd repo && git add -A").exits(0);
    shell
}

fn write(shell: &Shell, files: &Files) {
    for (path, text) in files {
        shell.write(&format!("repo/{path}"), text);
    }
}

/// The edit as a diff, and then the files that it was made to.
fn listing(case: &Case) -> String {
    let old = joined(&case.old.files);
    let new = joined(&case.new.files);
    let diff = TextDiff::from_lines(&old, &new).unified_diff().to_string();
    format!("The edit:\n{diff}\nThe files before it:\n{old}")
}

fn joined(files: &Files) -> String {
    files.iter().map(|(path, text)| format!("==> {path}\n{text}")).collect()
}
