//! What the status says of the reconciliation: that it began, did not fail, and ended.

use std::time::Duration;

use k8s_openapi::jiff::SignedDuration;

use super::{components, nodes};
use crate::base::json::Json;
use crate::base::words::sentence;
use crate::model::conditions::Condition;
use crate::model::messages::condensed;
use crate::model::outcome::Outcome;
use crate::model::partitions::why_held;
use crate::model::{Kind, annotations};
use crate::observe::pass::Pass;
use crate::observe::progress::{Progress, Standing, ended};
use crate::observe::rebalance_pass::STATE_FOLLOWS;
use crate::operator::detect::reported_release;
use crate::operator::metadata_mode::{KraftRequest, MetadataMode, Phase};
use crate::operator::topology::Cluster;

/// A failure of an earlier pass starts the next one, which reaches a pool well within this time.
const NEXT_PASS: Duration = Duration::from_secs(25);
/// By default, the operator gives one pod this long to become ready.
const ONE_STEP: SignedDuration = SignedDuration::from_mins(5);
/// A pod that is made sooner than this after a failure can be the failed pass's own.
const AFTER_FAILURE: SignedDuration = SignedDuration::from_secs(5);

pub fn has_not_failed(pass: &Pass) -> Standing {
    let Some(failure) = pass.reporter.failure() else { return Standing::Proven };
    let is_at_work = pass.is_moving() || components::are_workers_busy(pass);
    let end = describe_failure(pass, failure, is_at_work);
    let evidence = pass.evidence;
    let end = if failure.is_passing() {
        end.at_timeout()
    } else if evidence.is_answered && !evidence.is_status_new && is_next_pass_under_way(pass) {
        end.after(ONE_STEP.unsigned_abs())
    } else if evidence.is_answered && !evidence.is_status_new && is_at_work && pass.goal.write.is_none() {
        // Pods that are still moving may be the repair.
        end.after(NEXT_PASS)
    } else if evidence.is_answered {
        end
    } else if evidence.is_status_new && !evidence.is_seen && pass.resource.id != pass.reporter.id {
        end.after(NEXT_PASS)
    } else {
        // A pass that fails as the last one did writes no status.
        end.at_timeout()
    };
    if pass.memory.had_request && pass.cluster.is_none() {
        // A restarted connector that fails again keeps the status that it had.
        return Standing::Failed(Progress { hold: end.hold.min(STATE_FOLLOWS), ..end });
    }
    Standing::Failed(end)
}

fn describe_failure(pass: &Pass, failure: Condition, is_at_work: bool) -> Progress {
    let mut outcome = Outcome::NotReady;
    let mut message = failure.summary();
    if failure.refuses_scale_down() {
        outcome = Outcome::HeldBack;
        message = nodes::held_back_message(&message);
    }
    if failure.holds_a_roll() {
        message = format!("{} {}", sentence(&message), why_held(pass.facts(), &pass.reporter.id));
    }
    if is_at_work {
        message = format!("{} Now {}", sentence(&message), pass.describe_pods());
    }
    ended(outcome, message)
}

/// The status keeps the last pass's error while the next one is already rolling pods.
fn is_next_pass_under_way(pass: &Pass) -> bool {
    if pass.trouble().is_some() {
        return false;
    }
    if pass.is_any_rewritten() || pass.replaced_pods() > 0 {
        return true;
    }
    let failed_at = pass.reporter.written_at("/f:status");
    pass.members().iter().any(|(_, pod)| {
        let gap = pod.created.zip(failed_at).map(|(made, failed)| made.duration_since(failed));
        pod.is_terminating || (gap > Some(AFTER_FAILURE) && pass.is_recent(pod.since, ONE_STEP))
    })
}

/// The Kafka stays Ready through these refusals, and only a warning tells of them.
pub fn kafka_has_not_refused(pass: &Pass, cluster: &Cluster) -> Standing {
    let is_about_the_goal = |warning: &Condition| match warning.reason() {
        "MetadataUpdateFailed" => {
            pass.goal.concerns("metadataVersion") || pass.goal.concerns("kafka.version")
        }
        "KafkaMetadataStateWarning" => {
            migration_is_through(pass, cluster).is_open() && warning.message().contains("strimzi.io/kraft")
        }
        _ => false,
    };
    match pass.reporter.conditions().find(is_about_the_goal) {
        Some(refusal) if pass.evidence.is_answered => Standing::failed(Outcome::NotReady, refusal.summary()),
        _ => Standing::Proven,
    }
}

fn waiting_for_the_operator(pass: &Pass) -> Standing {
    let is_served_by_it = ![Kind::Topic, Kind::User].contains(&pass.resource.id.kind);
    match pass.facts().operator_for(&pass.resource.id.namespace) {
        Some(operator) if is_served_by_it && !operator.is_running() => {
            Standing::Open(format!("waiting for the operator, but {} is not running", operator.id))
        }
        _ => Standing::Open("waiting for the operator".to_owned()),
    }
}

pub fn has_begun(pass: &Pass) -> Standing {
    if pass.evidence.is_seen || pass.is_any_rewritten() || pass.is_moving() {
        return Standing::Proven;
    }
    waiting_for_the_operator(pass)
}

pub fn has_ended(pass: &Pass) -> Standing {
    if pass.evidence.is_seen && pass.reporter.is_ready() && !pass.evidence.is_pass_open {
        return Standing::Proven;
    }
    Standing::Open(format!("{}; waiting for the reconciliation to end", pass.describe_pods()))
}

pub fn is_ready(pass: &Pass) -> Standing {
    if pass.evidence.is_seen && (pass.resource.is_ready() || pass.resource.has_condition("Unmanaged")) {
        return Standing::Proven;
    }
    waiting_for_the_operator(pass)
}

/// A new release of the operator rolls every pod, with no edit to show for it.
pub fn is_by_the_running_operator(pass: &Pass) -> Standing {
    let (Some(reported), Some(operators)) = (reported_release(pass.reporter), &pass.facts().operators) else {
        return Standing::Proven;
    };
    let mut other_release = None;
    for operator in operators.found.iter().filter(|operator| operator.watches(&pass.reporter.id.namespace)) {
        match &operator.release {
            Some(running) if running.spelling != reported.spelling => other_release = Some(running),
            // Two operators can share a namespace, and this one may be the Kafka's.
            _ => return Standing::Proven,
        }
    }
    match other_release {
        Some(running) if pass.goal.covers_everything() => Standing::Unshown(format!(
            "Strimzi {} has not yet finished with {}, which was last reconciled by {}",
            running.spelling, pass.reporter.id, reported.spelling
        )),
        _ => Standing::Proven,
    }
}

/// Each step of a migration takes several reconciliations, and the Kafka is Ready between them.
pub fn migration_is_through(pass: &Pass, cluster: &Cluster) -> Standing {
    if !cluster.behaviour.runs_zookeeper || !pass.goal.concerns(annotations::KRAFT) {
        return Standing::Proven;
    }
    let Some(state) = MetadataMode::reported(pass.reporter) else { return Standing::Proven };
    let end = KraftRequest::of(pass.reporter).leads_to();
    let has_begun = matches!(state, MetadataMode::Migrating(_))
        || (state == MetadataMode::ZooKeeper && end == MetadataMode::Migrating(Phase::PostMigration));
    if has_begun && state != end {
        return Standing::Open(format!("the migration is at {state}, and must reach {end}"));
    }
    Standing::Proven
}

/// A topic is Ready while Cruise Control still changes its number of replicas.
pub fn replicas_have_changed(pass: &Pass) -> Standing {
    let change = pass.resource.at("status.replicasChange");
    if let Some(message) = change["message"].as_str() {
        return Standing::failed(Outcome::NotReady, condensed(message));
    }
    if change.is_object() {
        let state = change["state"].text();
        return Standing::Open(format!("the change to {} replicas is {state}", change["targetReplicas"]));
    }
    Standing::Proven
}

/// Quiet proves nothing: a status, a pod set or a pod must show that the operator has acted.
pub fn is_shown(pass: &Pass) -> Standing {
    let write = pass.goal.write.as_ref();
    let is_known_to_be_all = write.is_some_and(|write| write.raised_generation)
        && pass.goal.restarts().iter().all(|restart| restart.certain);
    if pass.evidence.is_answered
        || pass.memory.was_busy
        || pass.restarts().predicted > 0
        || is_known_to_be_all
    {
        return Standing::Proven;
    }
    let may_still_show = write.is_none_or(|write| {
        !write.restarts.is_empty() || write.fields.iter().any(|field| field.contains("strimzi.io/"))
    });
    if may_still_show {
        return Standing::Unshown(
            "nothing looks wrong, but no status or pod shows that the operator has finished with the change"
                .to_owned(),
        );
    }
    Standing::Unreadable(
        "only labels or annotations changed, and the operator acknowledges those nowhere".to_owned(),
    )
}
