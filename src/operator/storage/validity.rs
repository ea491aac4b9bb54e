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

impl Flaw {
    fn new(path: FieldPath, problem: String, remedy: &'static str) -> Self {
        Self { path, problem, remedy, is_about_unit: false }
    }
}

/// Storage that the operator discards is only compared with what it keeps instead, so less can go wrong.
pub fn flaws(storage: &Value, kept_instead: Option<&Value>) -> Vec<Flaw> {
    let mut found = Vec::new();
    if is_jbod(storage) && volumes(storage).is_empty() {
        let problem = "JBOD storage has no volumes".to_owned();
        found.push(Flaw::new(FieldPath::dotted("volumes"), problem, "List at least one volume."));
    }
    for volume in volumes(storage) {
        if is_jbod(storage) && volume.json["id"].is_null() && kept_instead.is_none_or(is_jbod) {
            let problem = "a JBOD volume has no id".to_owned();
            found.push(Flaw::new(volume.path.key("id"), problem, "Give each volume its own id, from 0 up."));
        }
        // A size of the wrong type is for the schema check to report.
        let size = &volume.json["size"];
        if !volume.is_persistent() {
            continue;
        } else if size.is_null() || size == "" {
            let problem = format!("{} has no size", volume.name());
            found.push(Flaw::new(volume.path.key("size"), problem, "Set one, such as 100Gi."));
        } else if size.is_string() && has_unusable_size(&volume, storage, kept_instead) {
            let problem = format!("{} has the unusable size {size}", volume.name());
            let remedy = "Write a number above 0 and one of M, G, T, P, Ki, Mi, Gi, Ti or Pi, such as 100Gi.";
            found.push(Flaw { is_about_unit: true, ..Flaw::new(volume.path.key("size"), problem, remedy) });
        }
    }
    found
}

fn has_unusable_size(volume: &Volume, storage: &Value, kept_instead: Option<&Value>) -> bool {
    let Some(kept) = kept_instead else {
        // The operator reads `K`, but Kubernetes refuses it.
        return volume.size().is_none_or(Size::is_zero) || volume.size_text().ends_with('K');
    };
    let is_compared = is_jbod(kept) == is_jbod(storage)
        && volumes(kept).iter().any(|old| old.id == volume.id && old.is_persistent());
    is_compared && volume.size().is_none()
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
                crate::base::words::list(flaws(&storage, None).iter().map(|flaw| &flaw.path)),
                paths,
                "{storage}"
            );
        }
    }

    #[test]
    fn discarded_storage_fails_the_pass_only_where_it_is_compared() {
        let claim = |id, size| json!({"type": "persistent-claim", "id": id, "size": size});
        let jbod = |volumes: &[Value]| json!({"type": "jbod", "volumes": volumes});
        for (kept, wanted, fails) in [
            (claim(0, "1Gi"), claim(0, "2GB"), true),
            (claim(0, "1Gi"), claim(0, "2K"), false),
            (json!({"type": "ephemeral"}), claim(0, "2GB"), false),
            (claim(0, "1Gi"), jbod(&[claim(0, "2GB")]), false),
            (jbod(&[claim(0, "1Gi")]), jbod(&[claim(0, "2GB")]), true),
            (jbod(&[claim(0, "2Gi")]), jbod(&[claim(0, "1Gi"), claim(1, "2GB")]), false),
            (jbod(&[json!({"type": "ephemeral", "id": 0})]), jbod(&[claim(0, "2GB")]), false),
            (jbod(&[claim(0, "1Gi")]), jbod(&[json!({"type": "ephemeral"})]), true),
            (claim(0, "1Gi"), jbod(&[json!({"type": "ephemeral"})]), false),
        ] {
            assert_eq!(!flaws(&wanted, Some(&kept)).is_empty(), fails, "{kept} to {wanted}");
        }
    }
}
