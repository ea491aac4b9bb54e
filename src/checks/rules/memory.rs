//! Memory and heaps that are too small to start with.

use crate::base::json::{Json, scalar_text};
use crate::base::path::FieldPath;
use crate::catalog::kafka_limits::number_in_force;
use crate::catalog::references::PROCESSES;
use crate::checks::context::Context;
use crate::checks::finding::{Findings, WhenOld};
use crate::checks::rule::Test::Is;
use crate::checks::rule::{Check, Places, Reaction, Rule};
use crate::checks::rule_context::RuleContext;
use crate::checks::{Severity, codes};
use crate::model::Kind;
use crate::model::quantity::Quantity;
use crate::operator::effects::template_of;
use crate::operator::template::Effective;
use crate::operator::topology::Cluster;

/// Below this, an amount of memory is a mistake in its unit. A `1288490188800m` is Kubernetes' own 1.2Gi.
const LEAST_MEANT: Quantity = Quantity(1048576.0);
/// Java refuses a smaller maximum.
const LEAST_HEAP: Quantity = Quantity(2097152.0);
const CLEANER_BUFFER: &str = "log.cleaner.dedupe.buffer.size";

/// The sections with `resources` beside those in `PROCESSES`.
const OTHER_CONTAINERS: Places = &[
    (&[Kind::Kafka], "spec.entityOperator.tlsSidecar"),
    (&[Kind::Kafka], "spec.cruiseControl.tlsSidecar"),
    (&[Kind::Kafka], "spec.jmxTrans"),
    (&[Kind::Connect], "spec.build"),
    (&[Kind::MirrorMaker], "spec"),
];

pub static RULES: &[&Rule] = &[&MEMORY_UNIT, &MEMORY_UNIT_ELSEWHERE, &HEAP_UNIT, &HEAP_BELOW_CLEANER];

pub static MEMORY_UNIT: Rule = memory_unit(PROCESSES);
pub static MEMORY_UNIT_ELSEWHERE: Rule = memory_unit(OTHER_CONTAINERS);

const fn memory_unit(places: Places) -> Rule {
    Rule {
        name: "memory-unit",
        code: &codes::RESOURCES_INVALID,
        reaction: Reaction::Unconcerned,
        problem: "An amount of memory is a few bytes, because its unit is m or is missing",
        next: "Write Mi or Gi.",
        check: Check::Section { places, field: "resources", when: &[], run: wrong_units },
        ..Rule::DEFAULT
    }
}

fn wrong_units(here: &RuleContext, out: &mut Findings) {
    for side in ["limits", "requests"] {
        let Some(text) = scalar_text(&here.field()[side]["memory"]) else { continue };
        let Some(amount) = Quantity::parse(&text) else { continue };
        if amount.0 <= 0.0 || amount >= LEAST_MEANT {
            continue;
        }
        let (why, hint) = if let Some(number) = text.strip_suffix('m') {
            ("m means thousandths of a byte", format!("Write {number}Mi."))
        } else if text.parse::<f64>().is_ok() {
            ("a number with no unit means bytes", format!("Add the unit, as in {text}Mi or {text}Gi."))
        } else {
            ("that is less than 1Mi", here.rule.next.to_owned())
        };
        let (problem, severity) = if side == "requests" {
            (
                format!("The pods reserve next to no memory, because the request is {text}, and {why}"),
                Severity::Warning,
            )
        } else if is_replaced_by_every_pool(here) {
            (
                format!("A pool that inherits this limit cannot start, because it is {text}, and {why}"),
                Severity::Warning,
            )
        } else {
            (format!("The pods cannot start, because the memory limit is {text}, and {why}"), Severity::Error)
        };
        out.add(here.found(here.field_path().key(side).key("memory"), problem).hint(hint).severity(severity));
    }
}

fn is_replaced_by_every_pool(here: &RuleContext) -> bool {
    if here.path.last_key() != "kafka" || here.cluster().pools().next().is_none() {
        return false;
    }
    here.cluster().pools().all(|pool| !pool.resource().at("spec.resources").is_null())
}

pub static HEAP_UNIT: Rule = Rule {
    name: "heap-too-small",
    code: &codes::RESOURCES_INVALID,
    reaction: Reaction::Unconcerned,
    problem: "Java does not start, because -Xmx is below the smallest heap that it takes",
    next: "Write the size with its unit, m or g.",
    check: Check::Section { places: PROCESSES, field: "jvmOptions", when: &[], run: heap_of_bytes },
    ..Rule::DEFAULT
};

fn heap_of_bytes(here: &RuleContext, out: &mut Findings) {
    let text = here.field()["-Xmx"].text();
    if Quantity::of_heap(text).is_none_or(|heap| heap >= LEAST_HEAP) {
        return;
    }
    let problem = format!("Java does not start, because -Xmx is {text}, and it takes no heap below 2m");
    let severity = if here.earlier().is_some() { Severity::Error } else { Severity::Warning };
    let finding = here.found(here.field_path().key("-Xmx"), problem).severity(severity);
    out.add(finding.when_old(WhenOld::Lower(Severity::Warning)));
}

pub static HEAP_BELOW_CLEANER: Rule = Rule {
    name: "heap-too-small",
    code: &codes::RESOURCES_INVALID,
    reaction: Reaction::Unconcerned,
    upstream: Some("LogCleaner.startup"),
    problem: "The brokers run out of memory at every start, because the log cleaner's buffer fills the heap",
    next: "Give them a larger heap, or lower log.cleaner.dedupe.buffer.size.",
    check: Check::Cluster(heap_below_cleaner),
    ..Rule::DEFAULT
};

/// The most heap that a broker gets, and what decides it.
struct Heap {
    size: Quantity,
    part: &'static str,
    field: &'static str,
    origin: String,
}

fn heap_of(effective: &Effective) -> Option<Heap> {
    let options = effective.value_of("jvmOptions");
    if let Some(text) = options["-Xmx"].as_str() {
        let size = Quantity::of_heap(text).filter(|size| *size >= LEAST_HEAP)?;
        return Some(Heap { size, part: "jvmOptions", field: "-Xmx", origin: "-Xmx".to_owned() });
    }
    // With any heap option of the user's, Java sizes the heap and the start script does not.
    if !options["-Xms"].is_null() || options["-XX"].entries().any(|(name, _)| name.contains("RAM")) {
        return None;
    }
    let limit = Quantity::from_json(effective.value_of("resources").at("limits.memory"))?;
    if limit < LEAST_MEANT {
        return None;
    }
    let origin = format!("half of the memory limit of {limit}");
    Some(Heap { size: Quantity(limit.0 / 2.0), part: "resources", field: "limits.memory", origin })
}

fn heap_below_cleaner(context: &Context, cluster: &Cluster, out: &mut Findings) {
    let Some(kafka) = cluster.kafka else { return };
    let config = kafka.at("spec.kafka.config");
    if Is(&["false"]).passes(&config["log.cleaner.enable"]) {
        return;
    }
    let Some(version) = context.versions(kafka).kafka_versions.last().copied() else { return };
    let Some(bytes) = number_in_force(config, CLEANER_BUFFER, version) else { return };
    let buffer = Quantity(bytes as f64);
    let mut reported = Vec::new();
    for group in cluster.groups.iter().filter(|group| group.spec.roles.broker && !group.wanted.is_empty()) {
        let Some(heap) = heap_of(&template_of(cluster, group)).filter(|heap| heap.size <= buffer) else {
            continue;
        };
        let is_the_pools = group.spec.is_pool() && !group.resource().at("spec")[heap.part].is_null();
        let (resource, section) =
            if is_the_pools { (group.resource(), "spec") } else { (kafka, "spec.kafka") };
        if reported.contains(&(&resource.id, heap.part)) {
            continue;
        }
        reported.push((&resource.id, heap.part));
        let message = format!(
            "The brokers run out of memory at every start, because their heap is {} ({}) and the log cleaner \
             takes {buffer} of it at once.",
            heap.size, heap.origin
        );
        let hint = format!("Give them a heap well above {buffer}, or lower {CLEANER_BUFFER}.");
        // The operator accepts the value, so it is an error only for an edit of a cluster that runs.
        let is_running = context.is_edit && !group.running.nodes.is_empty();
        let severity = if is_running { Severity::Error } else { Severity::Warning };
        let path = FieldPath::dotted(&format!("{section}.{}.{}", heap.part, heap.field));
        let finding = HEAP_BELOW_CLEANER.at(resource, path, message).hint(hint).severity(severity);
        out.add(finding.subjects([heap.part]).when_old(WhenOld::Lower(Severity::Warning)));
    }
}

#[cfg(test)]
mod tests {
    use crate::checks::tests::assert_edits;

    #[test]
    fn memory_needs_a_unit_that_means_megabytes() {
        assert_edits(
            "1.2",
            &[
                ("", "KafkaNodePool/brokers: {resources: {limits: {memory: 512m}}}", "error memory-unit"),
                ("", "Kafka/c: {kafkaExporter: {resources: {limits: {memory: 512}}}}", "error memory-unit"),
                ("", "KafkaNodePool/quorum: {resources: {requests: {memory: 512m}}}", "warning memory-unit"),
                ("", "KafkaNodePool/brokers: {resources: {limits: {memory: 1288490188800m, cpu: 500m}}}", ""),
            ],
        );
    }

    #[test]
    fn a_brokers_heap_must_hold_the_cleaners_buffer() {
        const CRASHES: &str = "error heap-too-small";
        let small = "KafkaNodePool/brokers: {jvmOptions: {-Xmx: 96m}}";
        let buffer =
            |bytes| format!("Kafka/c: {{kafka: {{config: {{log.cleaner.dedupe.buffer.size: {bytes}}}}}}}");
        assert_edits(
            "1.2",
            &[
                ("", small, CRASHES),
                ("", "Kafka/c: {kafka: {jvmOptions: {-Xmx: 128m}}}", CRASHES),
                ("", "KafkaNodePool/brokers: {resources: {limits: {memory: 256Mi}}}", CRASHES),
                ("", "KafkaNodePool/quorum: {jvmOptions: {-Xmx: '512'}}", CRASHES),
                ("KafkaNodePool/brokers: {jvmOptions: {-Xmx: 1g}}", &buffer(2000000000), CRASHES),
                (&buffer(10000000), small, ""),
                ("", "KafkaNodePool/quorum: {jvmOptions: {-Xmx: 96m}}", ""),
                ("", "KafkaNodePool/brokers: {resources: {limits: {memory: 512Mi}}}", ""),
            ],
        );
    }
}
