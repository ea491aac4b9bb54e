//! Drives a rebalance, and a scale around one. Every write goes through the one pipeline.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use k8s_openapi::jiff::Timestamp;

use super::edits::Edit;
use super::edits::annotate::Annotate;
use super::edits::create::CreateRebalance;
use super::edits::scale::Scale;
use super::pipeline::{WriteOptions, Written, interrupted, write};
use crate::base::failure::{Failure, Result};
use crate::base::json::Json;
use crate::base::words::list;
use crate::checks::rules::cruise_control::REBALANCE_UNKNOWN_BROKER;
use crate::checks::rules::drains::holdings;
use crate::checks::{Delivery, Finding, command_on};
use crate::cluster::Session;
use crate::cluster::facts::FactRequest;
use crate::cluster::write::Write;
use crate::model::outcome::Outcome;
use crate::model::rebalance::{RebalanceState, describe_proposal};
use crate::model::snapshot::Snapshot;
use crate::model::{Component, Kind, NodeIds, Resource, ResourceId, annotations, gitops};
use crate::observe::drain::{Movement, Next, ScalePlan};
use crate::observe::goal::Goal;
use crate::observe::waiter::Ending;
use crate::ops::gather::gather;
use crate::ops::interrupt::unless_interrupted;
use crate::ops::live::kafka::add_kafka_states;
use crate::ops::live::wait::wait;
use crate::ops::local_history;
use crate::ops::report::{Report, Whereabouts};
use crate::ops::target::Target;

/// Changing any annotation on a pool starts a reconciliation, which a finished rebalance does not.
const DRAINED_BY: &str = "kubectl-strimzi/drained-by";

/// The operator asks Cruise Control how far it is only every two minutes, or when the resource changes.
const NUDGED_AT: &str = "kubectl-strimzi/nudged-at";
const NUDGE_PERIOD: Duration = Duration::from_secs(10);

/// A topic that is made during a drain can land on a leaving broker.
const MOST_DRAINS: usize = 3;

/// Shows what is about to happen, and returns whether to go ahead.
pub trait Approver {
    /// Whether anyone could say yes.
    fn can_approve(&self) -> bool;
    fn show(&self, plan: &Report);
    async fn approves(&self, what: &str) -> bool;
}

pub struct Driver<'a, A> {
    pub session: &'a Session,
    pub options: &'a WriteOptions,
    pub approver: A,
    /// What is left of the timeout. The user's time to answer does not count.
    pub time_left: Duration,
    pub report: Report,
}

/// Why a run ends before its last step. The report already says so.
enum Halt {
    Reported,
    Failed(Failure),
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl<A: Approver> Driver<'_, A> {
    pub async fn rebalance(mut self, movement: &Movement) -> Result<Report> {
        let result = self.show_and_move(movement).await;
        self.finish(result, None)
    }

    async fn show_and_move(&mut self, movement: &Movement) -> Result<(), Halt> {
        if !self.options.is_dry_run {
            let snapshot = self.read(&movement.kafka.namespace).await?;
            let plan = if movement.next(&snapshot.resources, None)? == Next::Create {
                self.write(&self.creation(movement), true).await?.0
            } else {
                Report {
                    place: Some(Whereabouts::of(self.session, Some(&movement.kafka.namespace))),
                    ..Report::default()
                }
            };
            if plan.judgement.refuses() {
                return self.record(plan);
            }
            self.show(plan);
        }
        self.move_partitions(movement).await.map(drop)
    }

    /// The user sees what is to happen, and where, before the first write and before any question.
    fn show(&mut self, plan: Report) {
        self.approver.show(&plan);
        self.report.shown = Some(plan.judgement.findings.iter().map(Finding::identity).collect());
        self.report.place = plan.place;
    }

    pub async fn scale(mut self, scale: Scale) -> Result<Report> {
        let mut unwritten = None;
        let result = self.scale_and_move(scale, &mut unwritten).await;
        self.finish(result, unwritten)
    }

    fn finish(mut self, result: Result<(), Halt>, unwritten: Option<ResourceId>) -> Result<Report> {
        if let Err(Halt::Failed(mut failure)) = result {
            if !self.report.written.is_empty() {
                failure.message += &format!(
                    ". Written before that: {}. The same command carries on from there",
                    list(&self.report.written)
                );
            }
            return Err(failure);
        }
        let judgement = &self.report.judgement;
        let is_written = !self.report.written.is_empty();
        let is_cut_short = unwritten.is_some() || judgement.refuses();
        let has_begun = is_written || !self.report.outcomes.is_empty();
        let delivery = if is_cut_short && has_begun {
            Delivery::Partial
        } else if is_cut_short || self.options.is_dry_run {
            Delivery::NotSent
        } else {
            Delivery::Whole
        };
        let changes_something = is_written || !self.report.effects.resources.is_empty();
        self.report.verdict = Some(judgement.verdict(changes_something, delivery));
        if delivery == Delivery::Partial {
            self.report.not_written.extend(unwritten);
        }
        Ok(self.report)
    }

    async fn read(&self, namespace: &str) -> Result<Snapshot> {
        let scope = [Some(namespace)];
        let resources = self.session.read(&scope, &[Kind::Rebalance]);
        let release = self.options.checking.release.as_ref();
        let gathering = gather(self.session, release, resources, FactRequest::default());
        let mut snapshot = unless_interrupted(gathering).await.ok_or_else(interrupted)??;
        local_history::add_to(self.session, &mut snapshot);
        match snapshot.facts.why_unlisted(&[Kind::Rebalance]) {
            Some(reason) => {
                Err(Failure::new(reason).hint("A rebalance needs that right; docs/rbac.md lists the others."))
            }
            None => Ok(snapshot),
        }
    }

    async fn write(&mut self, edit: &impl Edit, is_dry_run: bool) -> Result<(Report, Vec<Goal>), Halt> {
        let Written { report, failure, goals } =
            write(self.session, edit, &WriteOptions { is_dry_run, ..self.options.clone() }).await?;
        failure.map_or(Ok((report, goals)), |failure| Err(failure.into()))
    }

    /// Adds a step's findings and changes to the report, and halts if it was refused.
    fn record(&mut self, step: Report) -> Result<(), Halt> {
        self.report.absorb(step);
        if self.report.judgement.refuses() { Err(Halt::Reported) } else { Ok(()) }
    }

    /// For a small write on the way, which the report mentions only if it is refused.
    async fn annotate(
        &mut self,
        id: &ResourceId,
        name: &'static str,
        value: Option<&str>,
    ) -> Result<Vec<Goal>, Halt> {
        let edit = Annotate { target: Target::of(id), name, value: value.map(str::to_owned) };
        let (step, goals) = self.write(&edit, false).await?;
        let step = if step.judgement.refuses() {
            step
        } else {
            Report { written: step.written, place: step.place, ..Report::default() }
        };
        self.record(step).map(|()| goals)
    }

    /// Halts on any ending but `done`.
    async fn wait(&mut self, goals: Vec<Goal>) -> Result<(), Halt> {
        let started = Instant::now();
        let followed =
            goals.iter().map(|goal| goal.resource.id.clone()).find(|id| id.kind == Kind::Rebalance);
        let endings = tokio::select! {
            endings = wait(self.session, goals, self.options, self.time_left) => endings,
            never = self.keep_nudging(followed.as_ref()) => match never {},
        };
        self.time_left = self.time_left.saturating_sub(started.elapsed());
        // A proposal that has come back is a step like any other.
        let is_done =
            endings.iter().all(|ending| matches!(ending.outcome, Some(Outcome::Done | Outcome::NotApproved)));
        for mut ending in endings {
            if ending.resource.kind == Kind::Rebalance
                && matches!(ending.outcome, None | Some(Outcome::TimedOut))
            {
                ending.message += ". The rebalance is still running, and the same command picks it up again";
                ending.cancel = Some(format!(
                    "{} --stop{}",
                    command_on("rebalance", &ending.resource),
                    self.options.checking.flags
                ));
            }
            if ending.outcome == Some(Outcome::HeldBack) {
                ending.message += ". Run the same command again to move the partitions that have come since";
            }
            self.conclude(ending);
        }
        if is_done { Ok(()) } else { Err(Halt::Reported) }
    }

    /// A nudge only saves time, so one that fails is no failure.
    async fn keep_nudging(&self, rebalance: Option<&ResourceId>) -> Infallible {
        loop {
            tokio::time::sleep(NUDGE_PERIOD).await;
            let Some(id) = rebalance else { continue };
            let Ok(Some(live)) = self.session.get(id).await else { continue };
            // A GitOps tool would see the annotation as drift.
            if live.rebalance_state() == RebalanceState::Rebalancing && gitops::managers(&live).is_empty() {
                let now = Timestamp::now().strftime("%FT%TZ").to_string();
                let _ = Write::annotate(&live, NUDGED_AT, Some(&now)).send(self.session, &[]).await;
            }
        }
    }

    /// The latest ending comes first, since it is how the whole run ended.
    fn conclude(&mut self, ending: Ending) {
        self.report.outcomes.retain(|earlier| earlier.resource != ending.resource);
        self.report.outcomes.insert(0, ending);
    }

    async fn confirm(&mut self, id: &ResourceId, what: &str, otherwise: &str) -> Result<(), Halt> {
        if unless_interrupted(self.approver.approves(what)).await == Some(true) {
            return Ok(());
        }
        let message = format!("{otherwise}. To go ahead, run the same command with --yes");
        self.conclude(Ending {
            resource: id.clone(),
            outcome: Some(Outcome::NotApproved),
            message,
            cancel: None,
        });
        Err(Halt::Reported)
    }

    fn creation(&self, movement: &Movement) -> CreateRebalance {
        let version = self.session.served.versions(Kind::Rebalance).first().map_or("v1", String::as_str);
        CreateRebalance { manifest: movement.manifest(version) }
    }

    /// Returns the rebalance once it is Ready.
    async fn move_partitions(&mut self, movement: &Movement) -> Result<Option<Resource>, Halt> {
        let mut followed = None;
        let mut has_approved = false;
        loop {
            let snapshot = self.read(&movement.kafka.namespace).await?;
            let existing = |id: &ResourceId| {
                snapshot.resources.get(id).cloned().ok_or_else(|| Failure::new(format!("{id} is gone")))
            };
            let mut goals = match movement.next(&snapshot.resources, followed.as_ref())? {
                next if next == Next::Create || self.options.is_dry_run => {
                    let (step, goals) = self.write(&self.creation(movement), self.options.is_dry_run).await?;
                    self.record(step)?;
                    goals
                }
                Next::Resume(id) => self.annotate(&id, annotations::PAUSE, None).await?,
                Next::Refresh(id) => self.annotate(&id, annotations::REBALANCE, Some("refresh")).await?,
                Next::Confirm(id) => {
                    let rebalance = existing(&id)?;
                    self.report.proposal = Some(rebalance.at("status.optimizationResult").clone());
                    let what = format!("{id} proposes to {}.", describe_proposal(&rebalance));
                    let otherwise = if has_approved {
                        "the move was cut short, and a new proposal for the rest is ready"
                    } else {
                        "the proposal is ready, and nothing has moved"
                    };
                    self.confirm(&id, &what, otherwise).await?;
                    has_approved = true;
                    self.annotate(&id, annotations::REBALANCE, Some("approve")).await?
                }
                Next::Finished(id) => {
                    self.conclude(Ending {
                        resource: id.clone(),
                        outcome: Some(Outcome::Done),
                        message: "the rebalance is finished".to_owned(),
                        cancel: None,
                    });
                    return Ok(Some(existing(&id)?));
                }
                Next::Wait(id) => vec![Goal::of_state(&existing(&id)?, &snapshot)],
                Next::Create => Vec::new(),
            };
            let Some(goal) = goals.first_mut() else { return Ok(None) };
            // Whatever was written, the wait is for the rebalance as a whole.
            goal.write = None;
            followed = Some(goal.resource.id.clone());
            self.wait(goals).await?;
        }
    }

    /// Under `--kafka`, goes on until Kafka says that the brokers are empty.
    async fn drain(&mut self, movement: &Movement, leaving: &NodeIds) -> Result<Option<Resource>, Halt> {
        let mut movement = movement.clone();
        let mut held = String::new();
        for _ in 0..MOST_DRAINS {
            let rebalance = self.move_partitions(&movement).await?;
            if !self.options.checking.asks_kafka {
                return Ok(rebalance);
            }
            let mut snapshot = self.read(&movement.kafka.namespace).await?;
            add_kafka_states(self.session, &mut snapshot, &BTreeSet::from([movement.kafka.clone()])).await;
            let state = snapshot.facts.state_of(&movement.kafka);
            let Some(state) = state.filter(|state| state.why_incomplete().is_none()) else {
                held = "Kafka did not say whether the brokers are empty".to_owned();
                break;
            };
            let Some(holdings) = holdings(state, leaving) else { return Ok(rebalance) };
            self.session.remark(format!("after the drain, {holdings}"));
            held = holdings;
            movement.is_done_once = false;
        }
        let message = format!("{held}, so the count stays as it is. The same command tries again");
        self.conclude(Ending {
            resource: movement.kafka,
            outcome: Some(Outcome::HeldBack),
            message,
            cancel: None,
        });
        Err(Halt::Reported)
    }

    async fn scale_and_move(
        &mut self,
        mut scale: Scale,
        unwritten: &mut Option<ResourceId>,
    ) -> Result<(), Halt> {
        let snapshot = self.read(self.session.namespace()).await?;
        let (live, component) = scale.target.scalable(&snapshot, scale.zookeeper)?;
        if !matches!(component, Component::Kafka | Component::Pool) {
            return Err(Failure::new(format!("{} ({component}) has no partitions to move", live.id))
                .hint("Leave out --rebalance.")
                .into());
        }
        let wanted = scale.propose(&snapshot)?.writes.pop().map_or(live.clone(), |write| write.wanted);
        let plan = ScalePlan::of(&snapshot, &wanted, component);
        let count = component.replicas(live);
        let id = live.id.clone();
        let is_written = count == scale.replicas;
        *unwritten = (!is_written).then(|| id.clone());

        // Nothing is made or moved for a scale that would then be refused.
        let (trial, _) = self.write(&scale, true).await?;
        if trial.judgement.refuses() || self.options.is_dry_run {
            self.record(trial)?;
            if let ScalePlan::DrainFirst(movement, _) | ScalePlan::FillAfter(movement) = &plan {
                self.try_out(movement).await?;
            }
            return Ok(());
        }
        self.show(trial);
        let not_scaled = "the count is unchanged, and nothing has moved";
        match &plan {
            ScalePlan::Automatic if !is_written => {
                self.confirm(
                    &id,
                    "The operator will rebalance by itself after the scale, and shows no proposal first.",
                    not_scaled,
                )
                .await?;
            }
            ScalePlan::FillAfter(movement) if !is_written => {
                self.try_out(movement).await?;
                if !self.approver.can_approve() {
                    self.confirm(
                        &id,
                        "A proposal to fill the new brokers exists only once they run.",
                        not_scaled,
                    )
                    .await?;
                }
                if !self.options.keeps_history {
                    self.create_paused(movement).await?;
                }
            }
            ScalePlan::DrainFirst(movement, leaving) => {
                let rebalance = self.drain(movement, leaving).await?;
                // Exactly the drained brokers go, and only from the count that they were chosen for.
                scale.current_replicas = Some(count);
                scale.node_ids = (component == Component::Pool && !is_written).then(|| leaving.clone());
                if is_written && let Some(rebalance) = rebalance {
                    let run =
                        format!("{} {}", rebalance.id.name, rebalance.at("metadata.resourceVersion").text());
                    let goals = self.annotate(&id, DRAINED_BY, Some(&run)).await?;
                    return self.wait(goals).await;
                }
            }
            _ => {}
        }
        let (step, goals) = self.write(&scale, false).await?;
        self.record(step)?;
        *unwritten = None;
        self.wait(goals).await?;
        if let ScalePlan::FillAfter(movement) = plan {
            self.move_partitions(&movement).await?;
        }
        Ok(())
    }

    /// With no history, this is what tells a later run which brokers are still to be filled.
    async fn create_paused(&mut self, movement: &Movement) -> Result<(), Halt> {
        let mut creation = self.creation(movement);
        if self.session.get(&creation.manifest.id).await.map_err(Failure::from)?.is_some() {
            return Ok(());
        }
        creation.manifest.body["metadata"]["annotations"][annotations::PAUSE] = "true".into();
        let (step, _) = self.write(&creation, false).await?;
        self.record(Report { written: step.written, effects: step.effects, ..Report::default() })
    }

    /// Judges the rebalance that will follow, whose brokers may not exist yet.
    async fn try_out(&mut self, movement: &Movement) -> Result<(), Halt> {
        let (mut trial, _) = self.write(&self.creation(movement), true).await?;
        trial.judgement.findings.retain(|finding| *finding.rule != REBALANCE_UNKNOWN_BROKER);
        if trial.judgement.refuses() || self.options.is_dry_run { self.record(trial) } else { Ok(()) }
    }
}
