//! The broker's names for a topic's settings. The facts are from Kafka's `ServerTopicConfigSynonyms`.

use super::kafka_config::Level;

/// Those whose broker name is not simply the topic's name after `log.` or `log.cleaner.`.
const RENAMED: &[(&str, &str)] = &[
    ("file.delete.delay.ms", "log.segment.delete.delay.ms"),
    ("flush.messages", "log.flush.interval.messages"),
    ("flush.ms", "log.flush.interval.ms"),
    ("max.message.bytes", "message.max.bytes"),
    ("min.cleanable.dirty.ratio", "log.cleaner.min.cleanable.ratio"),
    ("segment.index.bytes", "log.index.size.max.bytes"),
    ("segment.jitter.ms", "log.roll.jitter.ms"),
    ("segment.ms", "log.roll.ms"),
];

/// The broker setting that gives every topic its default for `key`. None where only a topic can set it.
pub fn broker_name_of(key: &str) -> Option<String> {
    if let Some((_, name)) = RENAMED.iter().find(|(topic, _)| *topic == key) {
        return Some((*name).to_owned());
    }
    let candidates = [key.to_owned(), format!("log.{key}"), format!("log.cleaner.{key}")];
    candidates.into_iter().find(|name| !Level::Broker.variants(name).is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_keys_with_no_broker_default_lack_a_name() {
        for key in Level::Topic.keys().filter(|key| !key.starts_with("internal.")) {
            let is_for_topics_only = key.starts_with("remote.") || key.ends_with(".throttled.replicas");
            match broker_name_of(key) {
                Some(name) => assert!(!Level::Broker.variants(&name).is_empty(), "{name}"),
                None => assert!(is_for_topics_only, "{key}"),
            }
        }
        assert_eq!(broker_name_of("delete.retention.ms").unwrap(), "log.cleaner.delete.retention.ms");
    }
}
