//! Files against CRD schemas, with the real API server as the referee.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::prelude::*;
use crate::support::crds::read_with_kubectl;

const MUTANTS: usize = 300;

fn sandbox_with_crds(release: Strimzi) -> Sandbox {
    let sandbox = Sandbox::on(release);
    sandbox.write_all("crds.json", &release.crds());
    sandbox
}

/// The release's own examples when they are at hand, and always one file of ours.
pub fn examples(sandbox: &Sandbox) -> Vec<PathBuf> {
    let metrics =
        json!({"type": "jmxPrometheusExporter", "valueFrom": {"configMapKeyRef": {"name": "m", "key": "k"}}});
    let cluster = if sandbox.release == V0_32 {
        vec![zookeeper_kafka()]
    } else {
        vec![
            with(kraft_kafka(), json!({"spec": {"kafka": {"metricsConfig": metrics, "config": {"a": 1}}}})),
            brokers(3),
            controllers(),
        ]
    };
    sandbox.save("own.json", cluster.into_iter().chain([topic("orders", 3)]));
    let real = sandbox.release.real_files().into_iter().flat_map(|folder| {
        ignore::WalkBuilder::new(folder.join("examples"))
            .standard_filters(false)
            .sort_by_file_name(Ord::cmp)
            .build()
    });
    let files = real
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "yaml"));
    let with_strimzi =
        files.filter(|path| std::fs::read_to_string(path).unwrap().contains("apiVersion: kafka.strimzi.io"));
    with_strimzi.chain([sandbox.path("own.json")]).collect()
}

pub fn strimzi_documents(path: &Path) -> impl Iterator<Item = Value> + use<> {
    read_with_kubectl(path)
        .into_iter()
        .filter(|document| document["apiVersion"].as_str().unwrap().starts_with("kafka.strimzi.io"))
}

pub fn server_refusal(sandbox: &Sandbox, document: &Value) -> Option<String> {
    let (version, plural) =
        (document["apiVersion"].as_str().unwrap(), document["kind"].as_str().unwrap().to_lowercase() + "s");
    let url = format!(
        "/apis/{version}/namespaces/{}/{plural}?dryRun=All&fieldValidation=Strict",
        sandbox.namespace
    );
    let (code, answer) = sandbox.server.try_request("POST", &url, document);
    (code >= 300).then(|| answer["message"].to_string())
}

#[test]
fn every_example_is_clean_and_plans_no_change_against_itself() {
    for release in Strimzi::ALL {
        let sandbox = sandbox_with_crds(release);
        for path in examples(&sandbox) {
            let run = sandbox.run(&format!("warnings -f {} --crds crds.json", path.display()));
            // A few of Strimzi's examples have a real mistake, such as a misplaced field.
            let is_refused =
                || strimzi_documents(&path).any(|document| server_refusal(&sandbox, &document).is_some());
            assert!(run.status == 0 || (run.status == 1 && is_refused()), "{run}");

            let plan = sandbox.json(0, &format!("plan --from {0} -f {0}", path.display()));
            assert_eq!((&plan["verdict"], &plan["changes"]), (&json!("unchanged"), &json!([])), "{path:?}");
            let has_error =
                plan["findings"].as_array().unwrap().iter().any(|finding| finding["severity"] == "error");
            assert!(!has_error || is_refused(), "{path:?}: {plan:#}");
        }
    }
}

fn pointers(value: &Value, pointer: String, found: &mut Vec<String>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        pointers(inner, format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), found);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        pointers(item, format!("{pointer}/{index}"), found);
    }
    found.push(pointer);
}

/// Moves, misspells or retypes one field of the spec.
fn mutate(document: &Value, random: &mut fastrand::Rng) -> Option<Value> {
    let (mut mutant, mut places) = (document.clone(), Vec::new());
    pointers(&document["spec"], "/spec".to_owned(), &mut places);
    let place = random.choice(&places)?;
    let (parent, key) = place.rsplit_once('/')?;
    let mut take = || mutant.pointer_mut(parent)?.as_object_mut()?.remove(key);
    let (home, key, value) = match random.u8(..3) {
        0 => (random.choice(&places)?.as_str(), key.to_owned(), take()?),
        1 => (parent, format!("{key}x"), take()?),
        _ => {
            let values = [
                json!("text"),
                json!(7),
                json!(-1),
                json!(1.5),
                json!(true),
                json!(null),
                json!([]),
                json!(["text"]),
                json!({}),
                json!({"a": 1}),
            ];
            *mutant.pointer_mut(place)? = random.choice(values)?;
            return Some(mutant);
        }
    };
    mutant.pointer_mut(home)?.as_object_mut()?.insert(key, value);
    Some(mutant)
}

#[test]
fn our_verdict_on_mutated_manifests_is_the_servers() {
    for release in Strimzi::ALL {
        let sandbox = sandbox_with_crds(release);
        let documents: Vec<Value> = examples(&sandbox)
            .iter()
            .flat_map(|path| strimzi_documents(path))
            .map(|document| with(document, json!({"metadata": {"namespace": null}})))
            .collect();
        let mut random = fastrand::Rng::with_seed(release as u64);
        let mutants =
            std::iter::repeat_with(|| mutate(&documents[random.usize(..documents.len())], &mut random));
        let mut mutants: Vec<Value> = mutants.flatten().take(MUTANTS).collect();
        for (index, mutant) in mutants.iter_mut().enumerate() {
            // Under one name, each Kafka would be tried with each pool.
            mutant["metadata"]["name"] = json!(format!("mutant-{index}"));
            sandbox.write(&format!("mutants/{index}.json"), mutant.to_string());
        }
        let refusals: Vec<_> = mutants.iter().map(|mutant| server_refusal(&sandbox, mutant)).collect();
        assert!(refusals.iter().any(Option::is_some) && refusals.iter().any(Option::is_none));

        for schemas in ["--crds crds.json", ""] {
            let report = sandbox.json(1, &format!("warnings -f mutants {schemas}"));
            // A field of another type passes the server; it is the operator that ignores it.
            let is_schema_verdict = |finding: &&Value| match finding["code"].as_str().unwrap() {
                "unknown-field" => finding["message"].as_str().unwrap().contains("API server"),
                code => ["invalid-value", "missing-field", "unserved-api"].contains(&code),
            };
            let ours: BTreeSet<_> = report["findings"]
                .as_array()
                .unwrap()
                .iter()
                .filter(is_schema_verdict)
                .map(|finding| finding["source"]["file"].as_str().unwrap())
                .collect();
            for (index, (mutant, refusal)) in mutants.iter().zip(&refusals).enumerate() {
                assert_eq!(
                    ours.contains(format!("mutants/{index}.json").as_str()),
                    refusal.is_some(),
                    "{release:?} {schemas}: {refusal:?} for {mutant}"
                );
            }
        }
    }
}

#[test]
fn says_where_a_field_belongs_or_how_it_is_spelled() {
    let sandbox = Sandbox::on(V1_2);
    sandbox.write(
        "pool.yaml",
        "\
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata:
  name: brokers
  labels: {strimzi.io/cluster: my-cluster, tier: 1}
spec:
  replics: 3
  roles: [brocker]
  deleteClaim: false
  storage:
    type: persistent-claim
    size: 100
    overrides: [{broker: 0, class: fast}]
",
    );
    assert_snapshot!(sandbox.run("warnings -f pool.yaml"), @r#"
    error[invalid-value] KafkaNodePool/brokers
      at metadata.labels.tier (pool.yaml:5:44)
      tier must be text, but is a whole number.
      Next: Put it in quotes.

    error[missing-field] KafkaNodePool/brokers
      at spec.replicas (pool.yaml:6:1)
      The required field replicas is missing.
      Next: Add it.

    error[unknown-field] KafkaNodePool/brokers
      at spec.replics (pool.yaml:7:3)
      replics is not a field here, so the API server drops it.
      Next: Did you mean replicas?

    error[invalid-value] KafkaNodePool/brokers
      at spec.roles[0] (pool.yaml:8:11)
      roles is "brocker", which is not one of: controller, broker.
      Next: Correct the value.

    error[unknown-field] KafkaNodePool/brokers
      at spec.deleteClaim (pool.yaml:9:3)
      deleteClaim is not a field here, so the API server drops it.
      Next: It belongs at spec.storage.deleteClaim.

    error[invalid-value] KafkaNodePool/brokers
      at spec.storage.size (pool.yaml:12:5)
      size must be text, but is a whole number.
      Next: Put it in quotes.

    error[unknown-field] KafkaNodePool/brokers
      at spec.storage.overrides (pool.yaml:13:5)
      API version v1 no longer has overrides, so the API server drops it.
      Next: Remove it.

    warning[override-ignored] KafkaNodePool/brokers
      at spec.storage.overrides (pool.yaml:13:5)
      Storage overrides have no effect from Strimzi 0.46: a new PVC gets its
      volume's class.
      Next: Remove them, and use one node pool for each storage class.

    Not checked: how the pools fit their Kafka (Kafka/my-cluster is not in the
      files).
    7 errors, 1 warning in 1 resource.
    --- exit 1
    "#);
    sandbox.run("warnings -f pool.yaml --local").exits(1).says("Did you mean replicas?");
    sandbox.run("warnings -f pool.yaml --crds pool.yaml").exits(2).says("no Strimzi CRD in pool.yaml");
    let broken = Proxy::start(&sandbox, |_| Fault::LoseReply);
    sandbox
        .run(&format!("warnings -f pool.yaml {}", broken.flag))
        .exits(1)
        .says("the cluster's schemas (lost the connection");
}
