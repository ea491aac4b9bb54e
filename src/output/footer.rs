//! What a result rests on, and what it could not cover.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::plan;
use crate::base::words::{count, list, some_of};
use crate::checks::{Severity, Skipped};
use crate::files::repository::ledger::Account;
use crate::model::Kind;
use crate::model::snapshot::NO_CLUSTER;
use crate::operator::detect::Clue;
use crate::operator::effects::{Basis, ForGroup};
use crate::ops::report::{Report, Whereabouts};

/// With more reasons than this, only `-o wide` gives them.
const REASONS_SHOWN: usize = 4;

pub fn describe_place(Whereabouts { context, namespace }: &Whereabouts) -> String {
    format!(
        "context {context}, {}",
        namespace.as_ref().map_or("all namespaces".to_owned(), |name| format!("namespace {name}"))
    )
}

pub fn skipped_line(skipped: &[Skipped], shows_all: bool) -> Option<String> {
    let mut by_reason: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for one in skipped {
        let place = one.within.as_ref().map(|within| format!(" in {}", within.name())).unwrap_or_default();
        // Kinds that may not be read then share one reason.
        let reason = one.reason.replace(&format!("{} resources", one.check), "them");
        by_reason.entry(reason).or_default().insert(format!("{}{place}", one.check));
    }
    let for_want_of_cluster = by_reason.remove(NO_CLUSTER);
    let most = if shows_all { usize::MAX } else { REASONS_SHOWN };
    let parts: Vec<_> = by_reason
        .iter()
        .take(most)
        .map(|(reason, checks)| format!("{} ({reason})", some_of(checks, most)))
        .collect();
    let others: BTreeSet<_> = by_reason.values().skip(most).flatten().collect();
    let rest = if others.is_empty() {
        String::new()
    } else {
        format!("; {} (-o wide says why)", some_of(others, 6))
    };
    let mut sentences = Vec::new();
    if !parts.is_empty() {
        sentences.push(format!("Not checked: {}{rest}.", parts.join("; ")));
    }
    if let Some(checks) = for_want_of_cluster {
        sentences.push(format!("Not checked without a cluster: {}.", list(checks)));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// Several guesses are given as one span, since each resource narrows the release in its own way.
fn releases(report: &Report, is_wide: bool) -> String {
    let mut known = BTreeSet::new();
    let mut guesses = BTreeMap::new();
    for release in &report.effects.releases {
        let version = &release.version;
        match release.found_from {
            _ if is_wide => known.insert(release.to_string()),
            Clue::Flag | Clue::Operator | Clue::Status => known.insert(format!("Strimzi {version}")),
            Clue::Repository => known.insert(format!("Strimzi {version} (from the repository)")),
            Clue::Crds | Clue::Manifests => guesses.insert(version, release.range).is_none(),
        };
    }
    let oldest = guesses.values().map(|range| range.oldest).min();
    let newest = guesses.values().map(|range| range.newest).max();
    let guess = match oldest.zip(newest) {
        Some((oldest, newest)) if guesses.len() > 1 => Some(format!("{oldest} to {newest}")),
        _ => guesses.keys().next().map(ToString::to_string),
    };
    some_of(known.into_iter().chain(guess.map(|span| format!("Strimzi {span} (a guess)"))), 3)
}

/// One line, and a further one for each guess that a new finding may rest on.
pub fn basis(report: &Report, is_wide: bool) -> Vec<String> {
    let releases = Some(releases(report, is_wide)).filter(|list| !list.is_empty());
    let parts = [
        releases.map(|list| format!(" as {list}")),
        report.place.as_ref().map(|place| format!(" in {}", describe_place(place))),
    ];
    let checked =
        parts.into_iter().flatten().reduce(|one, other| one + &other).map(|parts| format!("Checked{parts}."));
    let line = checked
        .into_iter()
        .chain(skipped_line(&report.judgement.skipped, is_wide))
        .reduce(|one, other| format!("{one} {other}"));

    let name = plan::report_namer(report);
    let flagged: HashSet<_> = report
        .judgement
        .findings
        .iter()
        .filter(|finding| finding.counts_at(Severity::Warning))
        .map(|finding| &finding.resource)
        .collect();
    let bears = |basis: &&ForGroup<Basis>| {
        is_wide || (basis.item.is_guess && (report.place.is_some() || flagged.contains(&basis.resource)))
    };
    let evidence = report.effects.evidence.iter().filter(bears).map(|basis| {
        let part = if basis.resource.kind == Kind::Kafka {
            format!(" ({})", basis.component)
        } else {
            String::new()
        };
        format!("{}{part}: {}.", name(&basis.resource), basis.item.message)
    });
    line.into_iter().chain(accounts_line(report)).chain(evidence).collect()
}

/// What a plan between folders has made of each changed file.
fn accounts_line(report: &Report) -> Option<String> {
    let coverage = report.coverage.as_ref()?;
    let unrelated = coverage.unrelated?;
    let changed = coverage.changed.as_ref()?;
    let number_of = |test: fn(&Account) -> bool| changed.iter().filter(|path| test(&path.account)).count();
    let counts = [
        (number_of(|account| matches!(account, Account::Judged { .. })), "judged"),
        (number_of(|account| matches!(account, Account::NotDeployed { .. })), "not deployed"),
        (unrelated, "unrelated"),
        (number_of(|account| matches!(account, Account::Unread { .. })), "unread"),
    ];
    let parts = list(
        counts.iter().filter(|(number, _)| *number > 0).map(|(number, word)| format!("{number} {word}")),
    );
    Some(match changed.len() + unrelated {
        0 => "No file has changed.".to_owned(),
        total => format!("{}: {parts}.", count(total, "changed file")),
    })
}
