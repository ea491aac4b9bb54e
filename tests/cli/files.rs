//! How files are read, and what is found in them with no schema.

use crate::prelude::*;
use crate::support::crds::read_with_kubectl;

const HEAD: &str = "apiVersion: kafka.strimzi.io/v1\nkind: KafkaTopic\nmetadata:\n  name: t\n";

fn with_file(content: impl AsRef<[u8]>) -> Shell {
    let shell = Shell::offline();
    shell.write("in.yaml", content);
    shell
}

fn misplaced() -> String {
    std::fs::read_to_string(example("misplaced-authorization.yaml")).unwrap()
}

#[test]
fn a_misplaced_authorization_is_found_with_no_schema() {
    let shell = with_file(misplaced());
    assert_snapshot!(shell.run("warnings -f in.yaml"), @"
    error[unknown-field] Kafka/payments
      at spec.kafka.listeners[0].authorization (in.yaml:15:9)
      authorization is not a field here, so the API server drops it. Security is
      off: the cluster has no authorization, so no ACL is enforced.
      Next: It belongs at spec.kafka.authorization.

    warning[pools-missing] Kafka/payments
      at spec.kafka (in.yaml:7:3)
      There is no node pool with replicas among these files. Every reconciliation
      likely fails.
      Next: Add pools with the label strimzi.io/cluster set to the Kafka's name.

    Checked as Strimzi 0.49 to 1.2 (a guess).
    1 error, 1 warning in 1 resource.
    --- exit 1
    ");
    assert_snapshot!(shell.run("warnings -f in.yaml -o github"), @"
    ::error file=in.yaml,line=15,col=9,title=unknown-field::Kafka/payments spec.kafka.listeners[0].authorization: authorization is not a field here, so the API server drops it. Security is off: the cluster has no authorization, so no ACL is enforced. It belongs at spec.kafka.authorization.
    ::warning file=in.yaml,line=7,col=3,title=pools-missing::Kafka/payments spec.kafka: There is no node pool with replicas among these files. Every reconciliation likely fails. Add pools with the label strimzi.io/cluster set to the Kafka's name.
    --- exit 1
    ");
    let result = shell
        .sh("kubectl strimzi warnings -f in.yaml -o sarif")
        .exits(1)
        .stdout
        .parse::<Value>()
        .unwrap()["runs"][0]["results"][0]
        .clone();
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("unknown-field"), &json!("error")));
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "in.yaml"}, "region": {"startLine": 15, "startColumn": 9}})
    );
}

#[test]
fn security_is_called_off_only_when_it_is() {
    let open = json!({"name": "plain", "port": 9092, "type": "internal", "tls": false});
    let closed = with(open.clone(), json!({"authentication": {"type": "tls"}}));
    let (acls, tls) = (json!({"type": "simple"}), json!({"type": "tls"}));
    for (spec, is_off) in [
        (json!({"authorization": acls}), true),
        (json!({"kafka": {"authorisation": acls}}), true),
        (json!({"authorization": acls, "kafka": {"authorization": acls}}), false),
        (json!({"kafka": {"authentication": tls, "listeners": [open]}}), true),
        (json!({"kafka": {"authentication": tls, "listeners": [closed]}}), false),
        (
            json!({"kafka": {"listeners": [open, with(closed.clone(), json!({"configuration": {"authentication": tls}}))]}}),
            false,
        ),
    ] {
        let shell = with_file(
            with(kraft_kafka(), json!({"apiVersion": "kafka.strimzi.io/v1", "spec": spec})).to_string(),
        );
        let message = finding(&shell.json(1, "warnings -f in.yaml"), "unknown-field")["message"].to_string();
        assert_eq!(message.contains("Security is off"), is_off, "{spec}");
    }
    let free_form = with(
        kraft_kafka(),
        json!({"apiVersion": "kafka.strimzi.io/v1", "spec": {"kafka": {"config": {"authorization": "x"}}}}),
    );
    assert_eq!(
        with_file(free_form.to_string()).problems(0, "warnings -f in.yaml"),
        ["warning cluster-invalid"],
        "only that it has no pools"
    );
}

#[test]
fn deprecated_foreign_and_duplicate_fields_need_no_schema() {
    let shell = with_file(
        "\
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaUser
metadata:
  name: app
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - {resource: {type: cluster, name: x}, operation: All}
  authentication: {type: tls}
",
    );
    assert_snapshot!(shell.run("warnings -f in.yaml --local"), @r#"
    error[duplicate-key] KafkaUser/app
      at spec.authentication (in.yaml:11:3)
      authentication is set on line 6 and again on line 11. kubectl silently keeps
      only the last.
      Next: Merge the two.

    warning[entity-unwatched] KafkaUser/app
      at metadata.labels["strimzi.io/cluster"] (in.yaml:3:1)
      It has no strimzi.io/cluster label. The operator ignores it.
      Next: Label it with the name of its Kafka.

    warning[union-foreign-field] KafkaUser/app
      at spec.authorization.acls[0].resource.name (in.yaml:10:36)
      name belongs to type topic or group or transactionalId, so the operator
      ignores it on type cluster.
      Next: Remove it.

    warning[deprecated-field] KafkaUser/app
      at spec.authorization.acls[0].operation (in.yaml:10:46)
      operation is deprecated from Strimzi 0.32, and API version v1 does not have
      it.
      Next: Use spec.authorization.acls[].operations.

    warning[user-acl-operation] KafkaUser/app
      at spec.authorization.acls[0].operation (in.yaml:10:46)
      On Strimzi 0.49 to 0.51: The User Operator reads users as v1, which has no
      operation. The ACL is left with none, and the operator's status write erases
      the field. The User Operator fails the whole user, and makes no Secret for it.
      Next: Write it as a list under operations. `kubectl strimzi warnings -f FILE
            --strimzi-version RELEASE --fix` does that outside a chart, given the
            release that you run. Pass --strimzi-version for a definite answer.

    1 error, 4 warnings in 1 resource.
    --- exit 1
    "#);
}

#[test]
fn a_file_as_people_save_it_gives_the_same_findings() {
    let clean = misplaced();
    let document = read_with_kubectl(example("misplaced-authorization.yaml").as_ref()).remove(0);
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}").encode_utf16().flat_map(to_bytes).collect::<Vec<_>>()
    };
    let other_kind = json!({"apiVersion": "aiven.io/v1alpha1", "kind": "Kafka", "metadata": {"name": "x"}, "spec": {"authorization": 1}});
    let dump = with(
        document.clone(),
        json!({"metadata": {"uid": "1", "generation": 3}, "status": {"observedGeneration": 1, "conditions": [condition("NotReady", "Old", "")]}}),
    );
    let findings = |content: &[u8]| {
        let report = with_file(content).json(1, "warnings -f in.yaml");
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| with(row.clone(), json!({"source": null})))
            .collect::<Vec<_>>()
    };
    for variant in [
        clean.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{clean}").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        format!("---\n# Source: chart/empty.yaml\n---\n{other_kind}\n---\n{clean}---\n").into_bytes(),
        format!("{other_kind}{document:#}").replace("  ", "\t").into_bytes(),
        json!({"apiVersion": "v1", "kind": "List", "items": [other_kind, dump]}).to_string().into_bytes(),
    ] {
        assert_eq!(findings(&variant), findings(clean.as_bytes()), "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn values_mean_what_they_mean_to_kubectl() {
    let yaml = format!(
        "{HEAD}spec:\n  config:\n{}",
        r#"
    words: [y, N, yes, No, ON, off, yEs, tRue, ~, Null, "", '3', 2020-01-01, 1:30, _1, =, 1e400, +-1, ., 0x, é]
    numbers: [0644, 089, 0x1F, 0o17, 0b11, -0x1, 1_000, +5, 3.10, 1.0, .5, 5., 1e3, -0, 0, 9007199254740993]
    tagged: [!!str 5, !!int "5", !!float 1, !!binary aGk=, !custom 5, !!bool yes]
    on: key
    1.50: key
    base: &base {a: 1, b: 2}
    later: {a: 0, <<: *base, b: 3}
    listed: {<<: [{a: 9}, *base]}
    quoted: {"<<": 1}
    same: 1
    same: 1
    escapes: "\t\u00e9\x41\N"
    folded: >-
      one
      two

    literal: |
      no newline at the end"#
    );
    let json = r#"{"apiVersion": "kafka.strimzi.io/v1", "kind": "KafkaTopic", "metadata": {"name": "t"},
        "spec": {"config": {"a": "\ud83d\ude00\/", "b":1e2, "c":[],"d":"no"}}}"#;
    for content in [yaml.as_str(), json] {
        let sandbox = Sandbox::on(V1_2);
        sandbox.write("in.yaml", content);
        sandbox.run("apply -f in.yaml --allow topic-invalid").exits(0);
        assert_eq!(
            sandbox.get("kafkatopics/t")["spec"],
            read_with_kubectl(&sandbox.path("in.yaml"))[0]["spec"]
        );
    }
}

#[test]
fn yaml_output_reads_back_the_same_in_kubectl() {
    let labels = json!({"a": "no", "b": "0644", "c": "1_000", "d": "y", "e": "3.10", "on": "~", "f": "0b1", "g": "a: b #c", "h": "x\ny", "i": "089", "j": "1e3"});
    let kafka = with(
        kraft_kafka(),
        json!({"apiVersion": "kafka.strimzi.io/v1", "spec": {"kafka": {"template": {"pod": {"metadata": {"labels": labels}}}}}}),
    );
    let shell =
        with_file(format!("{kafka}{}", with(brokers(1), json!({"apiVersion": "kafka.strimzi.io/v1"}))));
    let output = shell.run("templates -f in.yaml -o yaml").exits(0).stdout;
    shell.write(
        "out.yaml",
        format!("{HEAD}spec:\n{}", output.lines().map(|line| format!("  {line}\n")).collect::<String>()),
    );
    assert_eq!(
        read_with_kubectl(&shell.path("out.yaml"))[0]["spec"]["items"][0]["template"]["pod"]["metadata"]["labels"],
        labels
    );
}

#[test]
fn folders_and_standard_input() {
    let shell = Shell::offline();
    shell.write("all/values.yaml", "replicas: 3\n");
    shell.write("all/notes.txt", "{{ not yaml");
    for environment in ["staging", "production"] {
        shell.write(&format!("all/{environment}/kafka.yml"), misplaced());
    }
    assert_snapshot!(shell.run("warnings -f all"), @"
    --- stderr
    error: no Strimzi resource in all, only 1 document with no kind; nothing was
      checked.
    hint: Check the path, add -R for nested folders, or render templates first.
    --- exit 2
    ");
    assert_eq!(
        shell.problems(1, "warnings -R -f all"),
        [["error unknown-field"; 2], ["warning cluster-invalid"; 2]].concat()
    );
    shell.sh("kubectl strimzi warnings -f - < all/staging/kafka.yml").exits(1).says("stdin:15:9");
}

#[test]
fn unusable_input_is_never_called_clean() {
    let bomb: String = (1..12)
        .map(|level| format!("k{level}: &k{level} [{}]\n", format!("*k{}, ", level - 1).repeat(9)))
        .collect();
    let tower: String = (1..200).map(|level| format!("k{level}: &k{level} [*k{}]\n", level - 1)).collect();
    for (content, message) in [
        (String::new(), "no Strimzi resource in in.yaml"),
        ("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}".to_owned(), "only ConfigMap/c"),
        (
            format!("{HEAD}spec:\n  replicas: {{{{ .Values.replicas }}}}\n"),
            "in.yaml:6: this is an unrendered template",
        ),
        (format!("{{{{- if .Values.enabled }}}}\n{HEAD}{{{{- end }}}}\n"), "unrendered template"),
        (HEAD.replace("name: t", "name: \"{{ .Release.Name }}\""), "unrendered template"),
        (format!("{HEAD}---\nspec: {{}}\n"), "in.yaml:6:1: this document has no kind"),
        (HEAD.replace("strimzi", "stimzi"), "no usable apiVersion"),
        (HEAD.replace("kind: KafkaTopic\n", ""), "has no kind"),
        (format!("{HEAD}spec: [\n"), "in.yaml:"),
        (format!("{HEAD}spec: .inf\n"), "put it in quotes"),
        (format!("{HEAD}spec: &a [*a]\n"), "no finished anchor"),
        (format!("{HEAD}spec: {}", "[".repeat(100_000)), "limit of 128 levels"),
        (format!("{HEAD}spec:\n{}x", "- ".repeat(100_000)), "limit of 128 levels"),
        (format!("k0: &k0 x\n{tower}"), "limit of 128 levels"),
        (format!("k0: &k0 x\n{bomb}"), "aliases expand past the limit"),
        ("#".repeat((64 << 20) + 1), "larger than the limit of 64 MiB"),
    ] {
        with_file(content).run("warnings -f in.yaml").exits(2).says(message);
    }
    with_file(b"kind: caf\xe9").run("warnings -f in.yaml").exits(2).says("nothing was checked");
}

#[test]
fn a_hostile_file_name_cannot_break_an_annotation() {
    let shell = Shell::offline();
    shell.write("all/a,b:c\n::error::x.yaml", misplaced());
    let run = shell
        .run("warnings -f all -o github")
        .says("::error file=all/a%2Cb%3Ac\\n%3A%3Aerror%3A%3Ax.yaml,line=15");
    assert_eq!(run.stdout.lines().count(), 2);
}
