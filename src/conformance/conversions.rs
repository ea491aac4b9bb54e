//! What Strimzi's own conversion tool made of a resource.

use serde_json::Value;

use super::recorded;
use crate::base::json::Json;
use crate::checks::tests::from_file;
use crate::checks::upgrade::conversion::Conversion;
use crate::model::Release;

/// For these, and only these, empty and absent mean the same.
const MAY_VANISH: [&str; 3] = ["config", "template", "brokerCapacity"];

fn without_empty_maps(value: &Value) -> Value {
    match value {
        Value::Object(map) => {
            let entries = map.iter().map(|(key, inner)| (key.clone(), without_empty_maps(inner)));
            entries.filter(|(key, inner)| !(MAY_VANISH.contains(&key.as_str()) && inner.is_blank())).collect()
        }
        Value::Array(items) => items.iter().map(without_empty_maps).collect(),
        _ => value.clone(),
    }
}

#[test]
fn a_conversion_gives_what_the_tool_gives() {
    let cases = recorded("conversions.jsonl");
    let sound = cases.iter().filter(|case| case["doubtful"].is_blank() && case["v1Accepts"] == true);
    for case in sound.filter(|case| case.at("tool.output").is_object()) {
        let mut resource = from_file(case["input"].clone());
        for edit in Conversion::to_v1(&resource, &[], Release(1, 2)).edits {
            edit.apply(&mut resource.body);
        }
        assert_eq!(
            without_empty_maps(&resource.body),
            without_empty_maps(case.at("tool.output")),
            "{}",
            case["id"]
        );
    }
}

#[test]
fn what_the_tool_refuses_is_left_to_a_person() {
    let cases = recorded("conversions.jsonl");
    let refused =
        cases.iter().filter(|case| case["doubtful"].is_blank() && !case.at("tool.refuses").is_null());
    let (stopped, converted): (Vec<&Value>, Vec<&Value>) = refused.partition(|case| {
        !Conversion::to_v1(&from_file(case["input"].clone()), &[], Release(1, 2)).obstacles.is_empty()
    });
    assert_eq!(converted.iter().map(|case| &case["id"]).collect::<Vec<_>>(), Vec::<&Value>::new());
    assert!(!stopped.is_empty());
}
