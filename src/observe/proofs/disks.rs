//! That the PVCs have the size that the operator accepted.

use crate::model::outcome::Outcome;
use crate::model::quantity::Quantity;
use crate::observe::pass::Pass;
use crate::observe::progress::Standing;
use crate::operator::claims;

pub fn have_their_size(pass: &Pass) -> Standing {
    let wanted: Vec<_> = pass.groups().into_iter().flat_map(claims::wanted).collect();
    let is_growing =
        pass.memory.was_growing || pass.goal.write.as_ref().is_some_and(|write| write.grows_claims);
    if wanted.is_empty() || !(is_growing || pass.goal.covers_everything()) {
        return Standing::Proven;
    }
    let real = match pass.facts().claims(&pass.reporter.id.namespace) {
        Ok(real) => real,
        Err(reason) if is_growing => {
            return Standing::Unreadable(format!(
                "the operator has taken the new size, but {reason}, so the disks' sizes are unknown"
            ));
        }
        Err(reason) => return Standing::Unreadable(format!("{reason}, so the disks' sizes are unknown")),
    };

    let mut existing = 0;
    let mut grown = 0;
    let mut was_never_asked = false;
    let mut detail = String::new();
    for (name, _, volume) in &wanted {
        let Some(claim) = real.get(name) else { continue };
        let size = Quantity::parse(volume.size_text());
        existing += 1;
        if Quantity::parse(claim.actual()) >= size {
            grown += 1;
            continue;
        }
        was_never_asked |= Quantity::parse(&claim.requested) < size;
        if detail.is_empty()
            && let Some(resize) = &claim.resize
        {
            detail = format!("; {name}: {}", resize.message);
        }
    }
    if grown == existing {
        return Standing::Proven;
    }

    let evidence = pass.evidence;
    let is_status_current = evidence.is_answered || (evidence.is_seen && !evidence.is_pass_open);
    match pass.reporter.conditions().find(|warning| warning.reason() == "PvcResizingWarning") {
        Some(warning) if was_never_asked && is_status_current => {
            Standing::failed(Outcome::ResizeSkipped, warning.message())
        }
        _ => Standing::Open(format!("PVCs resized {grown} of {existing}{detail}")),
    }
}
