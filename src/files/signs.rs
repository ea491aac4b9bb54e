//! What a text shows without being parsed or rendered. A sign may be false, and is never missed.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::model::Kind;

#[derive(Debug, Clone, Copy, Default)]
pub struct Signs {
    pub strimzi: bool,
    pub kafka: bool,
    /// Node pools, or ZooKeeper.
    pub nodes: bool,
    pub operator: bool,
    /// Objects of Flux or Argo CD.
    pub deployers: bool,
    /// ConfigMaps or Secrets, which a deployer may name.
    pub settings: bool,
    pub namespaces: bool,
}

const OPERATOR: [&str; 5] = [
    "strimzi-kafka-operator",
    "strimzi/operator",
    "strimzi.io/install",
    "STRIMZI_KAFKA_IMAGES",
    "name: kafkas.kafka.strimzi.io",
];

static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = Kind::familiar().map(Kind::name).collect::<Vec<_>>().join("|");
    let group = r#"(kafka|core)\.strimzi\.io/(v\d|[{$%"'])"#;
    Regex::new(&format!(r#"{group}|^[\s-]*kind:\s*["']?({kinds})["']?\s*(#.*)?$"#)).expect("a valid pattern")
});

static KAFKA: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"kind"?:\s*["']?Kafka["']?\s*([,}#]|$)"#).expect("a valid pattern"));

impl Signs {
    pub fn of(text: &str) -> Self {
        let has_any = |words: &[&str]| words.iter().any(|word| text.contains(word));
        let mut signs = Self {
            nodes: has_any(&["KafkaNodePool", "zookeeper:", "zookeeper\":"]),
            operator: has_any(&OPERATOR),
            deployers: has_any(&["toolkit.fluxcd.io/v", "argoproj.io/v"]),
            settings: has_any(&["ConfigMap", "Secret", "configMapGenerator", "secretGenerator"]),
            namespaces: has_any(&["kind: Namespace", "\"Namespace\"", "'Namespace'"]),
            ..Self::default()
        };
        if !has_any(&["strimzi.io/", "Kafka"]) {
            return signs;
        }
        for line in text.lines() {
            if line.trim_start().starts_with('#') {
                continue;
            }
            if !signs.strimzi && (line.contains("strimzi.io/") || line.contains("Kafka")) {
                signs.strimzi = HEADER.is_match(line);
            }
            if !signs.kafka && line.contains("Kafka") && !line.ends_with("Topic") {
                signs.kafka = KAFKA.is_match(line);
            }
        }
        signs
    }

    pub fn add(&mut self, other: Self) {
        self.strimzi |= other.strimzi;
        self.kafka |= other.kafka;
        self.nodes |= other.nodes;
        self.operator |= other.operator;
        self.deployers |= other.deployers;
        self.settings |= other.settings;
        self.namespaces |= other.namespaces;
    }
}

/// Whether the name of a chart, a folder or a repository suggests that it holds Strimzi resources.
pub fn sounds_like_kafka(name: &str) -> bool {
    #[rustfmt::skip]
    const BESIDE_KAFKA: [&str; 13] = [
        "operator", "-ui", "exporter", "drain-cleaner", "registry", "console", "manager", "proxy", "dashboard",
        "crds", "eventing", "minion", "lag-",
    ];
    let name = name.to_lowercase();
    let is_near = name.contains("kafka") || name.contains("strimzi");
    is_near && !BESIDE_KAFKA.iter().any(|word| name.contains(word))
}

/// The words of a text that could each be a path or a name.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_part = |letter: char| letter.is_alphanumeric() || "._-/".contains(letter);
    text.split(move |letter| !is_part(letter)).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_a_sign_and_a_mention_is_not() {
        for (text, is_sign) in [
            ("apiVersion: kafka.strimzi.io/v1", true),
            ("apiVersion: kafka.strimzi.io/{{ .Values.api }}", true),
            ("  apiVersion = \"kafka.strimzi.io/v1beta2\"", true),
            ("- kind: KafkaTopic\r\n", true),
            ("# apiVersion: kafka.strimzi.io/v1", false),
            ("apiGroups: [kafka.strimzi.io]", false),
            ("strimzi.io/cluster: events", false),
            ("kind: KafkaSource", false),
        ] {
            assert_eq!(Signs::of(text).strimzi, is_sign, "{text}");
        }
    }
}
