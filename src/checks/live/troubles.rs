//! Pods that crash or cannot start, with the cause. Those that fail alike share one finding.

use std::collections::BTreeMap;

use super::awaited::blocking_claims;
use super::pods::POD_NOT_RUNNING;
use crate::base::path::FieldPath;
use crate::base::words::{plural, sentence, shell_word, some_of, without_ids};
use crate::checks::context::Context;
use crate::checks::finding::Findings;
use crate::checks::suggestion::kubectl_on;
use crate::model::event::Event;
use crate::model::kind::POD;
use crate::model::pod::{Pod, Trouble};
use crate::model::{Resource, ResourceId};

const NAMES_SHOWN: usize = 6;

/// The latest warning of the kubelet's that has this reason, and whose message starts so.
pub fn warning_about<'a>(
    context: &'a Context,
    name: &'a str,
    pod: &Pod,
    reason: &str,
    start: &str,
) -> Option<&'a Event> {
    context.facts.events_of(&pod.owner.namespace, name).find(|event| {
        event.reason == reason
            && event.message.starts_with(start)
            && ["", &pod.uid].contains(&event.object_uid.as_str())
    })
}

/// What the pod's log or its Events add to its state, as a sentence. It can be empty.
pub fn cause_of(context: &Context, id: &ResourceId, pod: &Pod, out: &mut Findings) -> String {
    if pod.crash().is_none() {
        return String::new();
    }
    let mut sentences = Vec::new();
    let probe = |start| warning_about(context, &id.name, pod, "Unhealthy", start);
    let logged = match context.facts.causes.crashes.get(id) {
        Some(Ok(cause)) => cause.as_ref(),
        Some(Err(reason)) => {
            out.skip("the logs of crashed pods", reason);
            None
        }
        None => None,
    };
    // A process that exits by itself fails its probes too. One that is killed has a code above 128.
    let was_killed =
        pod.crash().is_some_and(|crash| crash.exit_code.is_none_or(|code| code == 0 || code > 128));
    if (was_killed || logged.is_none())
        && let Some(event) = probe("Liveness").or(probe("Startup"))
    {
        sentences.push(sentence(&format!("It is killed because a probe fails: {}", event.message)));
    }
    sentences.extend(logged.map(|cause| sentence(&format!("The log says: {cause}"))));
    sentences.join(" ")
}

/// The command that shows more.
pub fn closer_look(id: &ResourceId, pod: &Pod) -> String {
    let Some(crash) = pod.trouble.as_ref().and_then(|trouble| trouble.crash.as_ref()) else {
        return kubectl_on("describe", id);
    };
    let previous = if crash.is_previous { " --previous" } else { "" };
    format!("{}{previous} -c {}", kubectl_on("logs", id), shell_word(&crash.container))
}

struct Alike<'a> {
    names: Vec<&'a str>,
    /// These three are the first one's.
    pod: &'a Pod,
    trouble: &'a Trouble,
    cause: String,
}

pub fn report_troubles(context: &Context, owner: &Resource, pods: &[(&String, &Pod)], out: &mut Findings) {
    let blocked = blocking_claims(context, owner, out);
    let mut groups = BTreeMap::new();
    for (name, pod) in pods {
        let Some(trouble) = &pod.trouble else { continue };
        // The PVC's own finding tells the cause.
        if blocked.iter().any(|(_, waiting, _)| waiting == *name) {
            continue;
        }
        let cause = cause_of(context, &owner.id.sibling(POD, name), pod, out);
        let likeness = match &trouble.crash {
            Some(crash) if !crash.is_out_of_memory => {
                format!("{} {:?} {}", crash.container, crash.exit_code, without_ids(&cause))
            }
            Some(_) => trouble.detail.rsplit(", ").next().unwrap_or_default().to_owned(),
            None => trouble.detail.replace(*name, ""),
        };
        let group = groups.entry((trouble.state, likeness)).or_insert(Alike {
            names: Vec::new(),
            pod,
            trouble,
            cause,
        });
        group.names.push(name);
    }

    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_key(|group| group.names[0]);
    for Alike { names, pod, trouble, cause } in groups {
        let who = format!("{} {}", plural(names.len(), "Pod"), some_of(&names, NAMES_SHOWN));
        let state = sentence(&format!("{who} {}: {}", trouble.verb(names.len()), trouble.detail));
        let finding = POD_NOT_RUNNING.at(owner, FieldPath::default(), format!("{state} {cause}").trim_end());
        out.add(
            finding
                .subjects(names.iter().map(|name| format!("{name} {}", trouble.state)))
                .symptoms(&owner.id, names.iter().flat_map(|name| symptoms_of(name)))
                .look(closer_look(&owner.id.sibling(POD, names[0]), pod)),
        );
    }
}

/// The words in which the operator reports that it has waited for this pod in vain.
pub fn symptoms_of(pod: &str) -> Vec<String> {
    if pod.ends_with("-build") {
        return vec!["build failed".to_owned()];
    }
    let set = pod.rsplit_once('-').map_or(pod, |(start, _)| start);
    let deployment = set.rsplit_once('-').map_or(set, |(start, _)| start);
    vec![
        format!("resource {pod} "),
        format!("restarted pod {pod} "),
        format!("Pod {pod} is "),
        format!("StrimziPodSet resource {set} "),
        format!("Deployment resource {deployment} "),
    ]
}
