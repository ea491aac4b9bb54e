//! Tiered storage that is half set up, or taken away from topics that use it.

use serde_json::Value;

use super::sections;
use crate::base::json::{Json, scalar_text};
use crate::base::words::some_of;
use crate::checks::finding::{Findings, WhenOld};
use crate::checks::rule::Test::Unset;
use crate::checks::rule::{Check, Reaction, Rule};
use crate::checks::rule_context::RuleContext;
use crate::checks::{Severity, codes};
use crate::model::Kind;

const ON_BROKERS: &str = "remote.log.storage.system.enable";
const ON_TOPIC: &str = "remote.storage.enable";
const MANAGER: &str = "remote.log.storage.manager.class.name";

pub static RULES: &[&Rule] = &[&REMOTE_STORAGE_NO_MANAGER, &TIERED_STORAGE_REMOVED];

pub static REMOTE_STORAGE_NO_MANAGER: Rule = Rule {
    name: "remote-storage-no-manager",
    code: &codes::CONFIG_INVALID,
    reaction: Reaction::Unconcerned,
    upstream: Some("RemoteLogManager.createRemoteStorageManager"),
    problem: "The brokers exit at every start, because remote.log.storage.system.enable is true and no \
              storage manager is named",
    next: "Remove the key. To use tiered storage, set spec.kafka.tieredStorage, which switches it on.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "config",
        when: &[("tieredStorage", Unset)],
        run: no_manager,
    },
    ..Rule::DEFAULT
};

fn no_manager(here: &RuleContext, out: &mut Findings) {
    if !is_true(&here.field()[ON_BROKERS]) || !here.field()[MANAGER].is_blank() {
        return;
    }
    // The operator accepts the value, so it is an error only for an edit of a cluster that runs.
    let severity = if here.earlier().is_some() { Severity::Error } else { Severity::Warning };
    let finding = here.found(here.field_path().key(ON_BROKERS), here.rule.problem);
    out.add(finding.severity(severity).when_old(WhenOld::Lower(Severity::Warning)));
}

pub static TIERED_STORAGE_REMOVED: Rule = Rule {
    name: "tiered-storage-removed",
    code: &codes::CONFIG_INVALID,
    reaction: Reaction::Unconcerned,
    upstream: Some("LogConfig.validateRemoteStorageOnlyIfSystemEnabled"),
    problem: "The brokers exit when they restart, because tiered storage is removed while topics use it",
    next: "Keep it until no topic uses it. First delete those topics, or set remote.storage.enable: false \
           with remote.log.delete.on.disable: true, which deletes their remote records.",
    check: Check::Section { places: sections::BROKERS, field: "tieredStorage", when: &[], run: removed },
    ..Rule::DEFAULT
};

fn removed(here: &RuleContext, out: &mut Findings) {
    let Some(old) = here.earlier() else { return };
    if !is_tiered(old.at("spec.kafka")) || is_tiered(here.value) {
        return;
    }
    if let Some(reason) = here.context.facts.why_unlisted(&[Kind::Topic]) {
        out.skip(format!("{} against topics", here.rule.name), reason);
    }
    let mut users = Vec::new();
    for topic in here.context.after.stored_members(&here.resource.id, Kind::Topic) {
        if topic.may_mention(ON_TOPIC) && is_true(&topic.parse().at("spec.config")[ON_TOPIC]) {
            users.push(topic.id().to_string());
        }
    }
    if users.is_empty() {
        let problem = format!(
            "The brokers exit when they restart if any topic still has {ON_TOPIC}: true. No KafkaTopic that \
             was read has it"
        );
        let finding = here.found(here.field_path(), problem).severity(Severity::Note);
        out.add(finding.hint("Check the topics that were made in Kafka itself."));
        return;
    }
    let problem = format!(
        "The brokers exit when they restart without tiered storage, because {ON_TOPIC} is still true on {}",
        some_of(&users, 5)
    );
    out.add(here.found(here.field_path(), problem).severity(Severity::Error).subjects(users));
}

fn is_tiered(brokers: &Value) -> bool {
    !brokers["tieredStorage"].is_null() || is_true(&brokers["config"][ON_BROKERS])
}

fn is_true(value: &Value) -> bool {
    scalar_text(value).is_some_and(|text| text.trim().eq_ignore_ascii_case("true"))
}

#[cfg(test)]
mod tests {
    use crate::checks::tests::assert_edits;

    const TIERED: &str =
        "Kafka/c: {kafka: {tieredStorage: {type: custom, remoteStorageManager: {className: A}}}}";

    #[test]
    fn remote_storage_needs_a_manager() {
        let on = "Kafka/c: {kafka: {config: {remote.log.storage.system.enable: true}}}";
        let by_config = "Kafka/c: {kafka: {config: {remote.log.storage.manager.class.name: A}}}";
        let off = "Kafka/c: {kafka: {config: {remote.log.storage.system.enable: false}}}";
        assert_edits(
            "1.2",
            &[
                ("", on, "error remote-storage-no-manager"),
                (TIERED, on, ""),
                (by_config, on, ""),
                ("", off, ""),
            ],
        );
    }

    #[test]
    fn tiered_storage_stays_while_a_topic_uses_it() {
        let with_topic =
            |value| format!("{TIERED}\nKafkaTopic/t: {{config: {{remote.storage.enable: {value}}}}}");
        let removal = "Kafka/c: {kafka: {tieredStorage: null}}";
        assert_edits(
            "1.2",
            &[
                (&with_topic("'true'"), removal, "error tiered-storage-removed"),
                (&with_topic("false"), removal, ""),
                (&with_topic("true"), "Kafka/c: {kafka: {config: {num.partitions: 2}}}", ""),
            ],
        );
    }
}
