use proptest::prelude::*;
use serde_json::json;

use super::Ruling::*;
use super::*;
use crate::base::json::merged;
use crate::base::seeded;
use crate::model::Release;
use crate::operator::storage::overrides;

fn claim(extra: Value) -> Value {
    merged(&json!({"type": "persistent-claim", "size": "100Gi"}), &extra)
}

fn jbod(volumes: Value) -> Value {
    json!({"type": "jbod", "volumes": volumes.items().iter().cloned().map(claim).collect::<Vec<_>>()})
}

fn listing(entries: &[(u32, &str)]) -> Value {
    let entries: Vec<_> =
        entries.iter().map(|(node, class)| json!({"broker": node, "class": class})).collect();
    claim(json!({"overrides": entries}))
}

fn diff(release: Release, accepted: &Value, wanted: &Value) -> StorageDiff {
    StorageDiff::between(accepted, wanted, &NodeIds::first(2), Behaviour::of(release))
}

fn assert_rulings(cases: Vec<(Release, Value, Value, &[Ruling])>) {
    for (release, accepted, wanted, expected) in cases {
        let rulings: Vec<_> =
            diff(release, &accepted, &wanted).changes.iter().map(|change| change.ruling).collect();
        assert_eq!(rulings, expected, "{release}: {accepted} to {wanted}");
    }
}

const CLASSIC: Release = Release(0, 45);

#[test]
fn rules_on_one_volume() {
    let plain = || claim(json!({}));
    let ephemeral = |limit| json!({"type": "ephemeral", "sizeLimit": limit});
    assert_rulings(vec![
        (CLASSIC, plain(), claim(json!({"size": "1Ti"})), &[Allowed]),
        (CLASSIC, plain(), claim(json!({"size": "102400Mi"})), &[]),
        (CLASSIC, plain(), claim(json!({"size": "100G"})), &[Shrinks]),
        (
            CLASSIC,
            plain(),
            claim(json!({"deleteClaim": true, "kraftMetadata": "shared"})),
            &[Allowed, Allowed],
        ),
        (CLASSIC, plain(), claim(json!({"deleteClaim": false})), &[]),
        (CLASSIC, plain(), claim(json!({"class": ""})), &[Immutable]),
        (CLASSIC, claim(json!({"class": "a"})), plain(), &[Immutable]),
        (CLASSIC, plain(), claim(json!({"selector": {}})), &[Immutable]),
        (CLASSIC, plain(), claim(json!({"id": 0})), &[Immutable]),
        (CLASSIC, plain(), claim(json!({"sizeLimit": "1Gi"})), &[Immutable]),
        (CLASSIC, plain(), claim(json!({"typo": 1})), &[]),
        (Release(0, 22), plain(), claim(json!({"typo": 1})), &[Immutable]),
        (CLASSIC, ephemeral("1Gi"), ephemeral("2Gi"), &[Immutable]),
        (CLASSIC, plain(), jbod(json!([{"id": 0}])), &[Immutable]),
        (Release(0, 48), plain(), claim(json!({"volumeAttributesClass": "a"})), &[Immutable]),
        (Release(0, 49), plain(), claim(json!({"volumeAttributesClass": "a"})), &[Allowed]),
    ]);
}

#[test]
fn rules_on_jbod() {
    let two = || jbod(json!([{"id": 0}, {"id": 1}]));
    let both_marked =
        jbod(json!([{"id": 0, "kraftMetadata": "shared"}, {"id": 1, "kraftMetadata": "shared"}]));
    assert_rulings(vec![
        (CLASSIC, two(), jbod(json!([{"id": 1}, {"id": 0}])), &[]),
        (CLASSIC, two(), jbod(json!([{"id": 2}])), &[VolumeAdded, VolumeRemoved, VolumeRemoved]),
        (CLASSIC, two(), jbod(json!([{"id": 0}, {"id": 1, "size": "1Gi"}])), &[Shrinks]),
        (CLASSIC, two(), jbod(json!([{"id": 0}, {"id": 1}, {"id": 1}])), &[DuplicateId]),
        (Release(0, 40), two(), jbod(json!([{"id": 0}, {"id": 1}, {"id": 1}])), &[]),
        (CLASSIC, two(), both_marked, &[Allowed, Allowed, SecondMetadataVolume]),
        (CLASSIC, two(), merged(&two(), &json!({"size": "1Gi"})), &[]),
    ]);
}

#[test]
fn rules_on_overrides_while_nodes_0_and_1_keep_running() {
    let old = || listing(&[(0, "a"), (1, "b"), (2, "c")]);
    assert_rulings(vec![
        (CLASSIC, old(), listing(&[(1, "b"), (0, "a"), (3, "d")]), &[Allowed, Allowed]),
        (CLASSIC, old(), listing(&[(0, "a"), (1, "b"), (2, "c"), (0, "z")]), &[]),
        (CLASSIC, old(), listing(&[(0, "z"), (1, "b"), (2, "c")]), &[OverrideOfRunningNode]),
        (CLASSIC, old(), listing(&[(0, "a"), (2, "c")]), &[OverrideOfRunningNode]),
        (CLASSIC, claim(json!({})), claim(json!({"overrides": [{"broker": 0}]})), &[OverrideOfRunningNode]),
        (CLASSIC, old(), claim(json!({"overrides": [{"class": "a"}]})), &[Crashes]),
        (CLASSIC, old(), json!({"type": "ephemeral"}), &[Crashes]),
        (Release(0, 17), old(), listing(&[(0, "a"), (1, "b")]), &[OverridesFrozen]),
        (Release(0, 46), old(), listing(&[(0, "z")]), &[]),
        (Release(1, 0), old(), claim(json!({})), &[LeftoverOverrides]),
        (Release(1, 0), claim(json!({})), old(), &[]),
    ]);
}

fn volume() -> impl Strategy<Value = Value> {
    let class = || prop::sample::select(vec!["a", "b"]);
    let entries = prop::collection::vec((0..5u32, class()), 0..4);
    (1..4u32, prop::option::weighted(0.8, Just("a")), any::<bool>(), entries).prop_map(
        |(size, class, delete, entries)| {
            merged(
                &listing(&entries),
                &json!({"size": format!("{size}Gi"), "class": class, "deleteClaim": delete}),
            )
        },
    )
}

fn storage() -> impl Strategy<Value = Value> {
    let several = prop::collection::btree_map(0..3u32, volume(), 1..3).prop_map(|volumes| {
        jbod(volumes.iter().map(|(id, volume)| merged(volume, &json!({"id": id}))).collect())
    });
    prop_oneof![2 => volume(), 6 => several, 1 => Just(json!({"type": "ephemeral"}))]
}

fn release() -> impl Strategy<Value = Release> {
    prop::sample::select(vec![Release(0, 17), Release(0, 32), CLASSIC, Release(0, 51)])
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_order_of_volumes_is_no_change(release in release(), accepted in storage()) {
        let mut wanted = accepted.clone();
        if let Some(list) = wanted.get_mut("volumes").and_then(Value::as_array_mut) { list.reverse(); }
        prop_assert!(diff(release, &accepted, &wanted).changes.is_empty());
    }

    #[test]
    fn a_repair_is_accepted(release in release(), accepted in storage(), wanted in storage()) {
        let repaired = diff(release, &accepted, &wanted).repair(&accepted, &wanted);
        prop_assert!(!diff(release, &accepted, &repaired).is_rejected(), "{repaired}");
    }

    #[test]
    fn a_repair_keeps_every_allowed_change(accepted in storage(), wanted in storage()) {
        let allowed = |diff: &StorageDiff| crate::base::words::list(diff.allowed());
        let first = diff(CLASSIC, &accepted, &wanted);
        let repaired = first.repair(&accepted, &wanted);
        prop_assert_eq!(allowed(&diff(CLASSIC, &accepted, &repaired)), allowed(&first));
    }

    #[test]
    fn only_a_running_nodes_override_is_fixed(accepted in volume(), node in 0..5u32) {
        let mut wanted = accepted.clone();
        overrides::set(&mut wanted, NodeId(node), "new");
        prop_assert_eq!(diff(CLASSIC, &accepted, &wanted).is_rejected(), node < 2);
    }

    #[test]
    fn pruning_is_accepted_and_can_be_undone(accepted in storage()) {
        let mut wanted = accepted.clone();
        overrides::keep_only(&mut wanted, &NodeIds::first(2));
        prop_assert!(!diff(CLASSIC, &accepted, &wanted).is_rejected());
        let pruned = overrides::removed(&accepted, &wanted);
        overrides::restore(&mut wanted, &pruned);
        prop_assert!(diff(CLASSIC, &accepted, &wanted).changes.is_empty());
    }
}
