//! The operator's own installation: its mistakes, and what a change does to it.

use crate::base::words::list;
use crate::checks::rules::installs::{crds_left_old, invalid_gates};
use crate::checks::{Finding, Findings, Severity};
use crate::files::deployers::deployment::Deployment;
use crate::files::repository::change::Change;
use crate::files::repository::side::Side;
use crate::model::install::Install;
use crate::operator::effects::{Effects, OperatorChange};

pub fn of_state(side: &Side) -> Findings {
    let mut found = Findings::default();
    for (_, install) in &side.installs {
        for mut finding in mistakes_in(side, install) {
            // The cluster may not yet run the newest release that a floating version allows.
            if install.pin.as_ref().is_some_and(|pin| pin.floats) {
                finding.severity = Severity::Warning;
            }
            found.add(finding);
        }
    }
    found
}

fn mistakes_in(side: &Side, install: &Install) -> Vec<Finding> {
    let pinned = install.pin.as_ref().map(|pin| pin.range.newest);
    let mut found =
        pinned.or(side.request().release).map(|release| invalid_gates(install, release)).unwrap_or_default();
    if install.pin.as_ref().is_some_and(|pin| pin.floats) && leaves_crds(side, install) {
        found.push(crds_left_old(install, "to each new release"));
    }
    found
}

/// Some repositories deploy the CRDs apart.
fn leaves_crds(side: &Side, install: &Install) -> bool {
    install.leaves_crds && !side.deployments.iter().any(Deployment::has_crds)
}

pub fn of_change(change: &Change, found: &mut Findings, effects: &mut Effects) {
    let side = &change.new.side;
    for (holder, install) in &side.installs {
        let mut mistakes = mistakes_in(side, install);
        if let Some(earlier) = predecessor(change, *holder) {
            let known = mistakes_in(&change.old.side, earlier);
            for finding in &mut mistakes {
                let is_same = |old: &Finding| old.rule == finding.rule && old.subjects == finding.subjects;
                finding.preexisting = known.iter().any(is_same);
            }
            effects.operator.extend(differences(earlier, install));
            if let Some((from, to)) = earlier.pin.as_ref().zip(install.pin.as_ref())
                && from.range.newest < to.range.newest
                && !to.floats
                && leaves_crds(side, install)
            {
                found.add(crds_left_old(install, &format!("to {}", to.spelling)));
            }
            if earlier.rest != install.rest {
                let reason =
                    "of the operator's settings, only its release, namespaces and feature gates are read";
                found.skip(format!("a change in {}", install.place.file), reason);
            }
        }
        found.list.extend(mistakes);
    }
}

/// That of the same deployer, or else the only one of the same cluster.
fn predecessor(change: &Change, holder: usize) -> Option<&Install> {
    let id = &change.new.side.deployments[holder].id;
    let old = &change.old.side;
    let in_cluster: Vec<_> =
        old.installs.iter().filter(|(other, _)| old.deployments[*other].id.cluster == id.cluster).collect();
    let own = in_cluster.iter().find(|(other, _)| old.deployments[*other].id == *id);
    own.or(in_cluster.first().filter(|_| in_cluster.len() == 1)).map(|(_, install)| install)
}

fn differences(old: &Install, new: &Install) -> Vec<OperatorChange> {
    let described = |install: &Install| {
        let gates = install.gates.as_deref().map(str::trim);
        [
            ("release", install.pin.as_ref().map_or("unknown".to_owned(), |pin| pin.spelling.clone())),
            ("watched namespaces", install.watched.as_ref().map_or("all".to_owned(), list)),
            (
                "feature gates",
                gates.map_or("unknown", |gates| if gates.is_empty() { "none" } else { gates }).to_owned(),
            ),
        ]
    };
    let mut changes = Vec::new();
    for ((setting, from), (_, to)) in described(old).into_iter().zip(described(new)) {
        if from != to {
            changes.push(OperatorChange { setting, from, to });
        }
    }
    changes
}
