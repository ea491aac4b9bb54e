//! What no run on a broken cluster may report, whichever read failed.

use std::collections::BTreeMap;

use crate::prelude::*;

/// The findings that say that Kafka, or a part of it, could not be read.
const UNANSWERED: [&str; 2] = ["kafka-unanswered", "broker-silent"];

pub struct Observed {
    pub run: Run,
    /// Null if the run printed no JSON.
    pub report: Value,
    pub has_tried_to_write: bool,
}

impl Observed {
    fn list(&self, key: &str) -> &[Value] {
        self.report[key].as_array().map_or(&[], Vec::as_slice)
    }

    fn could_not_do_the_job(&self) -> bool {
        self.run.status == 2
    }

    /// A request to Kubernetes ran out of time, or a wait did.
    pub fn has_timed_out(&self) -> bool {
        let printed = self.run.to_string();
        printed.contains("timed out") || printed.contains("timed-out")
    }

    /// The errors and warnings, each as its severity, rule and resource.
    fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        for finding in self.list("findings") {
            if finding["severity"] != "note" {
                let resource = &finding["resource"]["name"];
                let problem = format!("{} {} of {resource}", finding["severity"], finding["rule"]);
                problems.push(problem.replace('"', ""));
            }
        }
        problems
    }

    /// Whether it owns up to something that `full` did not have to.
    fn names_a_gap(&self, full: &Self) -> bool {
        let skips_more = self.list("skipped").iter().any(|check| !full.list("skipped").contains(check));
        skips_more || self.has_missed_kafka()
    }

    pub fn has_missed_kafka(&self) -> bool {
        let is_unanswered = |finding: &Value| UNANSWERED.iter().any(|rule| finding["rule"] == *rule);
        self.list("findings").iter().any(is_unanswered)
    }

    pub fn summary(&self) -> String {
        let mut lines = vec![format!("exit {}", self.run.status), format!("findings: {:?}", self.problems())];
        for key in ["verdict", "outcomes", "skipped"] {
            if !self.report[key].is_null() {
                lines.push(format!("{key}: {}", self.report[key]));
            }
        }
        lines.extend(self.run.stderr.lines().map(str::to_owned));
        format!("    {}", lines.join("\n    "))
    }
}

/// `full` is the run of the same command in which no read failed.
pub fn violations(command: &str, full: &Observed, faulted: &Observed) -> Vec<String> {
    let mut wrong = good_news(command, faulted);
    if faulted.could_not_do_the_job() {
        return wrong;
    }
    if !matches!(faulted.run.status, 0 | 1) || faulted.report.is_null() {
        wrong.push("it ended without a report".to_owned());
        return wrong;
    }
    wrong.extend(made_up_zeros(full, faulted));
    if !faulted.names_a_gap(full) {
        for loss in losses(full, faulted) {
            wrong.push(format!("{loss}, and no skipped check is named"));
        }
    }
    wrong
}

/// What no admission excuses.
fn good_news(command: &str, observed: &Observed) -> Vec<String> {
    let mut wrong = Vec::new();
    if observed.list("outcomes").iter().any(|ending| ending["outcome"] == "done") {
        wrong.push("it ended done".to_owned());
    }
    if command.starts_with("wait") && observed.run.status == 0 {
        wrong.push("the wait exited 0".to_owned());
    }
    if observed.list("items").iter().any(|item| item["health"] == "Ready") {
        wrong.push("the health is Ready".to_owned());
    }
    if observed.has_tried_to_write {
        wrong.push("it sent a write".to_owned());
    }
    wrong
}

/// The ways in which `faulted` looks better than `full`.
fn losses(full: &Observed, faulted: &Observed) -> Vec<String> {
    let mut losses = Vec::new();
    if faulted.run.status == 0 && full.run.status != 0 {
        losses.push("it exited 0".to_owned());
    }
    if full.report["verdict"] == "refused" && faulted.report["verdict"] != "refused" {
        losses.push(format!("the verdict is {}", faulted.report["verdict"]));
    }
    let mut remaining = faulted.problems();
    for problem in full.problems() {
        match remaining.iter().position(|other| *other == problem) {
            Some(index) => drop(remaining.remove(index)),
            None => losses.push(format!("{problem} is gone")),
        }
    }
    let now = counts(faulted);
    for (path, before) in counts(full) {
        if let Some(after) = now.get(&path)
            && *after < before
        {
            losses.push(format!("{path} fell from {before} to {after}"));
        }
    }
    losses
}

/// A count that was not read is null.
fn made_up_zeros(full: &Observed, faulted: &Observed) -> Vec<String> {
    let mut wrong = Vec::new();
    let now = counts(faulted);
    for (path, before) in counts(full) {
        // These two count the run's own findings, and nothing in the cluster.
        if path.ends_with(".errors") || path.ends_with(".warnings") {
            continue;
        }
        if before > 0 && now.get(&path) == Some(&0) {
            wrong.push(format!("{path} is 0 and not null, where it is really {before}"));
        }
    }
    wrong
}

/// Every number in the items of `status`, by its path.
fn counts(observed: &Observed) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    add_counts(&observed.report["items"], "items", &mut counts);
    counts
}

fn add_counts(value: &Value, path: &str, counts: &mut BTreeMap<String, u64>) {
    if let Some(count) = value.as_u64() {
        counts.insert(path.to_owned(), count);
    }
    for (key, field) in value.as_object().into_iter().flatten() {
        add_counts(field, &format!("{path}.{key}"), counts);
    }
    for item in value.as_array().into_iter().flatten() {
        // By name, since an item's place changes when another is missing.
        let names = [&item["resource"]["name"], &item["name"], &item["id"], &item["path"]];
        if let Some(name) = names.into_iter().find(|name| !name.is_null()) {
            add_counts(item, &format!("{path}[{name}]"), counts);
        }
    }
}
