//! Storage that fails the reconciliation, whatever came before it.

use serde_json::Value;

use super::{Volume, is_jbod, volumes};
use crate::base::path::FieldPath;
use crate::model::size::Size;

pub struct Flaw {
    pub is_about_unit: bool,
    /// Relative to the storage section.
    pub path: FieldPath,
    pub problem: String,
    pub remedy: &'static str,
}

const USE_A_UNIT: &str = "Write a number above 0 and one of M, G, T, P, Ki, Mi, Gi, Ti or Pi, such as 100Gi.";

/// Storage that `is_discarded` is only read. Nothing is made from it, so less can go wrong.
pub fn flaws(storage: &Value, is_discarded: bool) -> Vec<Flaw> {
    let mut found = Vec::new();
    let mut flaw = |path, problem, remedy| {
        found.push(Flaw { path, problem, remedy, is_about_unit: remedy == USE_A_UNIT })
    };
    if is_jbod(storage) && volumes(storage).is_empty() {
        flaw(
            FieldPath::dotted("volumes"),
            "JBOD storage has no volumes".to_owned(),
            "List at least one volume.",
        );
    }
    for volume in volumes(storage) {
        if is_jbod(storage) && volume.json["id"].is_null() && !is_discarded {
            let problem = "a JBOD volume has no id".to_owned();
            flaw(volume.path.key("id"), problem, "Give each volume its own id, from 0 up.");
        }
        // A size of the wrong type is for the schema check to report.
        let size = &volume.json["size"];
        if !volume.is_persistent() {
            continue;
        } else if size.is_null() || size == "" {
            flaw(
                volume.path.key("size"),
                format!("{} has no size", volume.name()),
                "Set one, such as 100Gi.",
            );
        } else if size.is_string()
            && (volume.size().is_none() || (!is_discarded && is_refused_by_kubernetes(&volume)))
        {
            let problem = format!("{} has the unusable size {size}", volume.name());
            flaw(volume.path.key("size"), problem, USE_A_UNIT);
        }
    }
    found
}

fn is_refused_by_kubernetes(volume: &Volume) -> bool {
    volume.size().is_some_and(Size::is_zero) || volume.size_text().ends_with('K')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finds_what_fails_the_pass() {
        for (storage, paths) in [
            (json!({"type": "ephemeral"}), ""),
            (json!({"type": "persistent-claim"}), "size"),
            (json!({"type": "persistent-claim", "size": "1GB"}), "size"),
            (json!({"type": "jbod", "volumes": []}), "volumes"),
            (
                json!({"type": "jbod", "volumes": [{"type": "persistent-claim", "size": "1Gi"}]}),
                "volumes[0].id",
            ),
        ] {
            assert_eq!(
                crate::base::words::list(flaws(&storage, false).iter().map(|flaw| &flaw.path)),
                paths,
                "{storage}"
            );
        }
    }
}
