//! The wait, fed with the watch events of a running operator.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};

use super::{is_strimzi, recorded};
use crate::base::json::Json;
use crate::base::parallel::map_each;
use crate::model::authored::authored;
use crate::model::claim::Claim;
use crate::model::kind::{CLAIM, POD};
use crate::model::pod::Pod;
use crate::model::snapshot::{Known, Snapshot, Source};
use crate::model::{Kind, Resource, ResourceId};
use crate::observe::goal::Goal;
use crate::observe::waiter::{Ending, Waiter};
use crate::operator::effects::Effects;
use crate::operator::restarts::Roll;

/// How long the wait goes on once the recording has ended.
const GRACE: u64 = 40_000;

/// For the traces that name no outcome of a wait: the right one, and its earliest time in milliseconds.
#[rustfmt::skip]
const UNLABELLED: [(&str, &str, u64); 16] = [
    ("apply-scale-conflict", "done", 0),
    ("apply-server-side-scale-conflict", "done", 0),
    ("claim-other-class", "not-ready", 0),
    ("create-example", "done", 0),
    ("held-then-drained-rewait", "held-back", 0),
    ("rebalance-add-auto-approval-poked", "done", 9_409),
    ("rebalance-after-held-scale-poked", "held-back", 0),
    ("rebalance-apply-auto-approval-with-wait", "timed-out", 0),
    ("rebalance-apply-with-wait", "done", 0),
    ("rebalance-execution-fails", "rebalance-failed", 8_167),
    ("rebalance-kafka-not-ready", "timed-out", 0),
    ("rebalance-no-data-then-goal-error", "rebalance-failed", 3_639),
    ("rebalance-remove-approve", "done", 0),
    ("rebalance-stop-refresh", "done", 0),
    ("rebalance-unknown-broker", "rebalance-failed", 0),
    ("scale-down-held-cancel", "done", 0),
];

/// The objects of one namespace, as the events have left them.
struct World(Snapshot);

impl World {
    fn new() -> Self {
        let mut snapshot = Snapshot::default();
        snapshot.facts.source = Source::Cluster;
        snapshot.facts.pods.insert("default".to_owned(), Ok(BTreeMap::new()));
        snapshot.facts.claims.insert("default".to_owned(), Ok(BTreeMap::new()));
        snapshot.facts.deployments.insert("default".to_owned(), Ok(BTreeMap::new()));
        Self(snapshot)
    }

    fn play(&mut self, event: &Value) {
        fn keep<T>(all: &mut BTreeMap<String, Known<BTreeMap<String, T>>>, name: &str, value: Option<T>) {
            let all = all.get_mut("default").unwrap().as_mut().unwrap();
            all.remove(name);
            all.extend(value.map(|value| (name.to_owned(), value)));
        }
        let Some(object) = object_of(event) else { return };
        let Snapshot { resources, facts } = &mut self.0;
        let stays = event["verb"] != "DELETED";
        match object.id.kind {
            POD => keep(&mut facts.pods, &object.id.name, stays.then(|| Pod::of(&object))),
            CLAIM => keep(&mut facts.claims, &object.id.name, stays.then(|| Claim::of(&object))),
            Kind::PodSet => facts.add_workload(&object),
            _ if !stays => resources.remove(&object.id),
            _ if is_strimzi(&object) => resources.insert(object),
            _ => {}
        }
    }
}

fn object_of(event: &Value) -> Option<Resource> {
    let mut body = Some(event["object"].clone()).filter(Value::is_object)?;
    body["metadata"]["namespace"] = json!("default");
    Some(Resource::new(body))
}

fn time_of(event: &Value) -> u64 {
    event["ms"].as_u64().unwrap_or_default()
}

/// Plays the events up to the start of the wait. Returns its goals, and the events that follow.
fn start<'a>(world: &mut World, events: &'a [Value]) -> (Vec<Goal>, &'a [Value]) {
    let is_ours = |event: &Value| event["by"] == "plugin";
    let Some((first, last)) = events.iter().position(is_ours).zip(events.iter().rposition(is_ours)) else {
        // With no write, the wait is for what the command names, or for the rebalance that the user makes.
        let begins =
            events.iter().position(|event| event["verb"] == "COMMAND" || event["by"] == "user").unwrap();
        events[..=begins].iter().for_each(|event| world.play(event));
        let is_named = |resource: &&Resource| {
            let mut words = events[begins]["command"].text().split(' ');
            words.any(|word| word.ends_with(&format!("/{}", resource.id.name)))
        };
        let target = object_of(&events[begins]).or_else(|| world.0.resources.iter().find(is_named).cloned());
        return (vec![Goal::of_state(&target.unwrap(), &world.0)], &events[begins + 1..]);
    };
    events[..first].iter().for_each(|event| world.play(event));
    let before = world.0.clone();
    events[first..=last].iter().for_each(|event| world.play(event));
    let marked = world.0.facts.workloads.values().filter(|workload| workload.is_marked_for_restart);
    let pods: Vec<_> = marked.flat_map(|set| set.pod_names()).collect();
    if !pods.is_empty()
        && let Some(kafka) = before.resources.of_kind(Kind::Kafka).next()
    {
        let effects =
            Effects { rolls: vec![Roll::asked_for(&kafka.id, pods.into_iter())], ..Effects::default() };
        return (vec![Goal::of_write(kafka, &before, Some(kafka), &effects)], &events[last + 1..]);
    }
    let after = &world.0.resources;
    let is_edited = |new: &&Resource| {
        before.resources.get(&new.id).is_none_or(|old| authored(&old.body) != authored(&new.body))
    };
    let edited: BTreeSet<ResourceId> =
        after.iter().filter(is_edited).map(|resource| resource.id.clone()).collect();
    let effects = Effects::of(&before, after, &edited);
    let goal = |written: &Resource| {
        Goal::of_write(written, &before, after.get(&written.reconciled_with()), &effects)
    };
    (edited.iter().filter_map(|id| after.get(id)).map(goal).collect(), &events[last + 1..])
}

/// How each wait ends, and when the last one does.
fn replay(events: &[Value]) -> (Vec<Ending>, u64) {
    let mut world = World::new();
    let (goals, rest) = start(&mut world, events);
    let mut waiters: Vec<_> = goals.into_iter().map(Waiter::new).collect();
    let mut now = time_of(&events[events.len() - rest.len() - 1]);
    let end = time_of(events.last().unwrap()) + GRACE;
    for event in rest.iter().chain([&json!({"ms": end})]) {
        // The state holds from one event to the next.
        for time in [now, time_of(event)] {
            for waiter in waiters.iter_mut().filter(|waiter| !waiter.is_over) {
                waiter.step(&world.0, Duration::from_millis(time));
                now = time;
            }
        }
        world.play(event);
    }
    (waiters.into_iter().map(|waiter| waiter.ending(Some(Duration::from_millis(end)))).collect(), now)
}

#[test]
fn every_wait_ends_rightly_and_not_too_early() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recorded/traces")).unwrap();
    let names: Vec<_> =
        folder.map(|file| file.unwrap().file_name().into_string().unwrap().replace(".jsonl", "")).collect();
    let wrong = map_each(&names, |name| {
        let events = recorded(&format!("traces/{name}.jsonl"));
        let (right, earliest) = match UNLABELLED.iter().find(|(known, ..)| known == name) {
            Some((_, outcome, earliest)) => (json!([outcome]), *earliest),
            None => (events[0]["outcomes"].clone(), events[0]["notBeforeMs"].as_u64().unwrap()),
        };
        let (endings, time) = replay(&events);
        let is_right = !endings.is_empty()
            && endings.iter().all(|ending| right.items().contains(&json!(ending.outcome)));
        (!is_right || time < earliest).then(|| format!("{name}, at {time} ms: {}", json!(endings)))
    });
    assert_eq!(wrong.into_iter().flatten().collect::<Vec<_>>(), [""; 0]);
}
