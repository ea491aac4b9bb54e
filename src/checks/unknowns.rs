//! A variable that is filled in later leaves one value unknown, and is never an error.

use std::collections::HashMap;

use super::{Finding, Findings};
use crate::base::path::FieldPath;
use crate::base::words::some_of;
use crate::model::stored::Stored;
use crate::model::variables::{VARIABLE, unknown_fields};
use crate::model::{Kind, ResourceId, Resources};

/// Drops the findings that rest on an unknown value, and lists those values as skipped.
pub fn set_unknowns_aside(found: &mut Findings, states: &[&Resources]) {
    let mut unknown: HashMap<&ResourceId, Vec<FieldPath>> = HashMap::new();
    let mut uncounted = Vec::new();
    for stored in states.iter().flat_map(|state| state.all_stored()).filter(|stored| stored.may_mention("${"))
    {
        let fields = unknown_fields(&stored.parse().body);
        if stored.id().kind.has_nodes()
            && fields.iter().any(|field| ["replicas", "roles"].contains(&field.last_key()))
        {
            uncounted.extend(stored.kafka_id());
        }
        // A connector's config has variables of its own, such as ${topic}.
        let worth_saying = fields
            .iter()
            .filter(|field| stored.id().kind != Kind::Connector && field.keys().next() == Some("spec"));
        let names = some_of(worth_saying, 3);
        if !names.is_empty() {
            found.skip(format!("{names} of {}", stored.id()), "a variable gives the value later");
        }
        unknown.entry(stored.id()).or_default().extend(fields);
    }
    if unknown.values().all(Vec::is_empty) {
        return;
    }
    let rests_on_one = |finding: &Finding| {
        let fields = unknown.get(&finding.resource).map_or(&[][..], Vec::as_slice);
        let kafka =
            states.iter().find_map(|state| state.stored(&finding.resource)).and_then(Stored::kafka_id);
        let is_about_a_field = !finding.code().is_about_the_key;
        (is_about_a_field && fields.iter().any(|field| finding.path.starts_with(field)))
            || (!fields.is_empty() && VARIABLE.is_match(&finding.message))
            || (finding.code().rests_on_node_count && kafka.is_some_and(|kafka| uncounted.contains(&kafka)))
    };
    found.list.retain(|finding| !rests_on_one(finding));
}
