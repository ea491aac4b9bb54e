//! The pods that the operator restarted for an edit.

use std::collections::BTreeSet;

use super::{recorded, strimzi_resources};
use crate::base::json::Json;
use crate::model::snapshot::{Facts, Snapshot, Source};
use crate::operator::effects::Effects;

/// The cause is in a PVC's status and in a Secret, and no edit of ours.
const NOT_IN_THE_EDIT: [&str; 2] = ["storage-grow-needs-file-system-resize", "ca-force-renew"];

#[test]
fn exactly_the_predicted_pods_restart() {
    for edit in recorded("rolls.jsonl").iter().filter(|edit| !NOT_IN_THE_EDIT.contains(&edit["name"].text()))
    {
        let facts = Facts {
            source: Source::Baseline,
            release_flag: edit["release"].text().parse().ok(),
            ..Facts::default()
        };
        let before = Snapshot { resources: strimzi_resources(&edit["before"]), facts };
        let after = strimzi_resources(&edit["after"]);
        let edited =
            before.resources.iter().chain(after.iter()).map(|resource| resource.id.clone()).collect();
        let effects = Effects::of(&before, &after, &edited);
        let predicted: BTreeSet<_> = effects
            .rolls
            .iter()
            .flat_map(|roll| &roll.restarts)
            .map(|restart| (restart.pod.as_str(), restart.certain))
            .collect();
        let real = edit["restarted"].items().iter().map(|pod| (pod.text(), true)).collect();
        assert_eq!(predicted, real, "{}", edit["name"]);
    }
}
