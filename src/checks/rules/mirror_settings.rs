//! The settings that a mirror's source and checkpoint connectors must share.

use serde_json::Value;

use crate::base::json::scalar_text;
use crate::checks::codes;
use crate::checks::finding::Findings;
use crate::checks::rule::Test::Set;
use crate::checks::rule::{Check, Reaction, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::Kind;

const SOURCE: &str = "sourceConnector";
const CHECKPOINT: &str = "checkpointConnector";

/// The key, its default in Kafka, and what the checkpoint connector does with another value.
const SHARED: &[(&str, &str, &str)] = &[
    (
        "replication.policy.class",
        "org.apache.kafka.connect.mirror.DefaultReplicationPolicy",
        "uses other topic names",
    ),
    ("replication.policy.separator", ".", "uses other topic names"),
    ("offset-syncs.topic.location", "source", "looks for the offsets on the other cluster"),
    ("topic.filter.class", "org.apache.kafka.connect.mirror.DefaultTopicFilter", "picks other topics"),
    (INTERNAL_SEPARATOR, "true", "reads another topic of offsets"),
];
const INTERNAL_SEPARATOR: &str = "replication.policy.internal.topic.separator.enabled";

pub static RULES: &[&Rule] = &[&MIRROR_CONNECTORS_DIFFER];

pub static MIRROR_CONNECTORS_DIFFER: Rule = Rule {
    name: "mirror-connectors-differ",
    code: &codes::RISKY_SETTING,
    reaction: Reaction::Unconcerned,
    problem: "Consumers' offsets are not carried over, because a mirror's connectors differ in a setting that \
              they must share",
    next: "Give both connectors the same value.",
    check: Check::Section {
        places: &[(&[Kind::MirrorMaker2], "spec.mirrors[]")],
        field: "checkpointConnector",
        when: &[(SOURCE, Set), (CHECKPOINT, Set)],
        run: compare_connectors,
    },
    ..Rule::DEFAULT
};

fn compare_connectors(here: &RuleContext, out: &mut Findings) {
    let source = &here.value[SOURCE]["config"];
    let checkpoint = &here.value[CHECKPOINT]["config"];
    for (key, default, effect) in SHARED {
        // With the default separator, this switch changes no name.
        if *key == INTERNAL_SEPARATOR && value_of(source, "replication.policy.separator", ".") == "." {
            continue;
        }
        let on_source = value_of(source, key, default);
        let on_checkpoint = value_of(checkpoint, key, default);
        if meaning(key, &on_source) == meaning(key, &on_checkpoint) {
            continue;
        }
        let problem = format!(
            "Consumers' offsets are not carried over, because the checkpoint connector {effect}: {key} is \
             {on_checkpoint} there, and {on_source} on the source connector"
        );
        // The source connector's value has named the topics that exist, so it is the one to keep.
        let hint = format!("Set {key}: \"{on_source}\" in {CHECKPOINT}.config.");
        let finding = here.found(here.field_path().key("config").key(key), problem).hint(hint);
        out.add(finding.rests_on([on_source, on_checkpoint]));
    }
}

fn value_of(config: &Value, key: &str, default: &str) -> String {
    scalar_text(&config[key]).map_or(default.to_owned(), |text| text.trim().to_owned())
}

/// Strimzi once had an `IdentityReplicationPolicy` of its own, which names topics as Kafka's does.
fn meaning<'a>(key: &str, value: &'a str) -> &'a str {
    match value.rsplit_once('.') {
        Some((_, class)) if key.ends_with(".class") => class,
        _ => value,
    }
}

#[cfg(test)]
mod tests {
    use crate::checks::tests::judged;

    #[test]
    fn a_default_counts_as_its_value() {
        let identity = "replication.policy.class: org.apache.kafka.connect.mirror.IdentityReplicationPolicy";
        for (source, checkpoint, differs) in [
            (identity, "", true),
            ("", identity, true),
            (identity, identity, false),
            ("replication.policy.separator: _", "", true),
            ("replication.policy.separator: '.'", "", false),
            ("offset-syncs.topic.location: target", "", true),
            ("offset-syncs.topic.location: source", "", false),
            ("topic.filter.class: org.example.Mine", "", true),
            ("replication.policy.internal.topic.separator.enabled: false", "", false),
            ("replication.policy.class: '${POLICY}'", identity, false),
        ] {
            let mirror = format!(
                "KafkaMirrorMaker2/m: {{mirrors: [{{sourceConnector: {{config: {{{source}}}}},
                    checkpointConnector: {{config: {{{checkpoint}}}}}}}]}}"
            );
            let found = judged("1.2", "", &mirror, &[]);
            assert_eq!(
                found.contains("warning mirror-connectors-differ"),
                differs,
                "{source} / {checkpoint}"
            );
        }
    }
}
