//! The promise of a route: whatever the direct check of a stop finds, the route names before that stop.

use crate::base::parallel::{Memo, map_all};
use crate::catalog::kafka_versions::{PatchRelease, patch_releases};
use crate::checks::allow::Allowances;
use crate::checks::judge::judge_state;
use crate::checks::tests::{CLUSTER, patched, resources};
use crate::checks::upgrade::blockers::Upgrade;
use crate::checks::upgrade::route::{RouteStep, Task};
use crate::checks::upgrade::steps::after_step;
use crate::checks::{Finding, Findings, codes};
use crate::model::snapshot::Facts;
use crate::model::{Release, Releases, Resources};

const ON_ZOOKEEPER: &str = "
    Kafka/c:
      kafka:
        replicas: 3
        listeners: [{name: plain, port: 9092, type: internal, tls: false}]
        storage: {type: persistent-claim, size: 1Gi, overrides: [{broker: 0, class: a}]}
      zookeeper: {replicas: 3, storage: {type: persistent-claim, size: 1Gi}}";

const WITH_OVERRIDES: &str = "KafkaNodePool/brokers: {storage: {overrides: [{broker: 0, class: a}]}}";

/// Each field is fine on some release, and a problem on a later one.
const AGEING: &str = "
    Kafka/c:
      kafka:
        config: {config.providers: strimzienv, own.store: /tmp/kafka/clients.truststore.p12}
        authorization: {type: simple}
    KafkaUser/u: {authorization: {type: simple, acls: [{resource: {type: cluster}, operation: All}]}}
    KafkaConnector/k:
      class: a.B
      pause: true
      config: {store: /tmp/kafka/cluster.truststore.p12, provider: io.strimzi.kafka.EnvVarConfigProvider}";

fn manifests_on(start: &PatchRelease) -> Resources {
    let release = start.spelling;
    let cluster = match start.release {
        old if old <= Release(0, 45) => resources(ON_ZOOKEEPER, release),
        _ => patched(&resources(CLUSTER, release), WITH_OVERRIDES, release),
    };
    let pin = format!("Kafka/c: {{kafka: {{version: {}}}}}", start.default);
    patched(&patched(&cluster, &pin, release), AGEING, release)
}

fn on(release: &str) -> Facts {
    Facts { release_flag: release.parse().ok(), ..Facts::default() }
}

fn check(state: &Resources, release: &str) -> Findings {
    judge_state(state, &on(release), &Allowances::default())
}

/// As `warnings --upgrade-to` does it. The findings that have no step are those of today.
fn route(state: &Resources, start: &str, target: Release) -> (Vec<RouteStep>, Vec<Finding>) {
    let mut found = check(state, start);
    let mut upgrade = Upgrade::to(target);
    upgrade.include_all(state.all_stored(), state, &on(start));
    let steps = upgrade.finish(&on(start), &mut found);
    (steps, found.list)
}

fn names(named: &Finding, direct: &Finding, written: &Resources) -> bool {
    let is_same_field = named.resource == direct.resource && named.path == direct.path;
    if direct.is(&codes::DEPRECATED_FIELD) && is_same_field {
        return true;
    }
    // What a step moves into a new pool is named on its Kafka.
    let is_moved = !written.has(&direct.resource) && named.path.last_key() == direct.path.last_key();
    named.rule == direct.rule && named.severity <= direct.severity && (is_same_field || is_moved)
}

/// The direct check of a stop, by the start and the tasks that lead there. Routes from one start share many.
type Arrivals = Memo<String, Vec<Finding>>;

/// Checks each stop twice: as someone arrives who skips the steps before it, and as someone who takes them.
fn unnamed(start: &PatchRelease, target: Release, arrivals: &Arrivals) -> Vec<String> {
    let written = manifests_on(start);
    let (steps, found) = route(&written, start.spelling, target);
    let mut way = start.spelling.to_owned();
    let today = arrivals.get(way.clone(), || check(&written, start.spelling).list);
    let mut state = written.clone();
    let mut at_last_stop = written.clone();
    let mut missed = Vec::new();
    for step in &steps {
        way += &format!(" {:?}", step.task);
        state = after_step(&state, step.task, target).unwrap_or(state);
        let Task::Operator(stop) = step.task else { continue };
        let mut direct = arrivals.get(way.clone(), || {
            let mut direct = check(&at_last_stop, &stop.to_string());
            direct.append(check(&state, &stop.to_string()));
            direct.list
        });
        // What is wrong today is reported too, but no stop is to blame for it.
        direct.retain(|finding| !today.iter().any(|old| old.path == finding.path && old.covers(finding)));
        for finding in direct {
            let mut in_time = found.iter().filter(|named| named.step.is_some_and(|at| at < step.step));
            if !in_time.any(|named| names(named, &finding, &written)) {
                let Finding { rule, resource, path, .. } = finding;
                missed.push(format!(
                    "{} to {target}, on {stop}: {} {resource} {path}",
                    start.spelling, rule.name
                ));
            }
        }
        at_last_stop = state.clone();
    }
    missed
}

#[test]
fn whatever_a_stop_finds_is_named_before_it_between_any_two_releases() {
    let mut pairs = Vec::new();
    for from in Releases::between(Release(0, 32), Release::NEWEST).iter() {
        let start = patch_releases(Releases::only(from)).next_back().unwrap();
        for target in Releases::between(from, Release::NEWEST).iter().skip(1) {
            pairs.push((start, target));
        }
    }
    let arrivals = Arrivals::default();
    let missed = map_all(&pairs, |(start, target)| unnamed(start, *target, &arrivals)).concat();
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn a_blocker_keeps_its_rule_and_comes_before_it_bites() {
    let start = patch_releases(Releases::only(Release(0, 45))).next_back().unwrap();
    let (steps, found) = route(&manifests_on(start), start.spelling, Release::NEWEST);
    for (rule, release) in [
        ("override-ignored", Release(0, 45)),
        ("env-provider-removed", Release(0, 45)),
        ("broker-store-removed", Release(0, 48)),
        ("unserved-api", Release(0, 51)),
    ] {
        let blocker = found.iter().find(|finding| finding.rule.name == rule).expect(rule);
        assert_eq!(blocker.code().name, "upgrade-blocker");
        let step = &steps[blocker.step.unwrap() - 1];
        assert!(step.on <= release, "{rule} comes on {}", step.on);
    }
}
