//! Everything before the first write: the server's dry runs, the remaining reads, and the judge.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};

use super::edits::Proposal;
use crate::base::failure::{Failure, Result};
use crate::base::json::{Json, merge_patch};
use crate::base::path::FieldPath;
use crate::base::secrets::masked;
use crate::checks::allow::Allowances;
use crate::checks::judge::{affected_kinds, judge_rolls};
use crate::checks::live::conditions;
use crate::checks::rules::commands::SERVER_REFUSED;
use crate::checks::rules::entrances::is_newly_published;
use crate::checks::rules::keys::secret_of;
use crate::checks::rules::references::{USE_KUBECTL, only_in_the_files};
use crate::checks::{AllowPolicy, Findings, Severity, codes, judge_edit};
use crate::cluster::facts::FactRequest;
use crate::cluster::read::AT_ONCE;
use crate::cluster::write::{Method, Write};
use crate::cluster::{ApiError, Session};
use crate::model::authored::authored;
use crate::model::entrance::Entrance;
use crate::model::kind::{INGRESS, ROUTE, SERVICE};
use crate::model::snapshot::Snapshot;
use crate::model::stored::Stored;
use crate::model::{Kind, Resource, ResourceId, Resources, gitops};
use crate::operator::addresses::namespace_at;
use crate::operator::detect::{Clue, detect};
use crate::operator::effects::Effects;
use crate::operator::restarts::Roll;
use crate::operator::rights::all_needed;
use crate::operator::topology::Cluster;
use crate::operator::workers::{home_section, worker_identity};
use crate::ops::live::kafka::add_kafka_states;
use crate::ops::report::Managed;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Write,
    /// Often run with read-only rights, so it can do without the dry run.
    Plan,
}

pub struct DryRun {
    pub before: Snapshot,
    pub after: Resources,
    pub proposal: Proposal,
    autoscalers: Vec<Resource>,
    objections: Vec<(ResourceId, ApiError)>,
    found: Findings,
}

fn changes_count(write: &Write) -> bool {
    write.live.as_ref().is_some_and(|live| live.at("spec.replicas") != write.wanted.at("spec.replicas"))
}

/// What shows whether a listener will get its address.
fn ask_about_new_listeners(write: &Write, request: &mut FactRequest) {
    for listener in write.wanted.at("spec.kafka.listeners").items() {
        if !is_newly_published(listener, write.live.as_ref()) {
            continue;
        }
        match Entrance::kind_for(listener["type"].text()) {
            Some(SERVICE) => request.causes.entrances.extend([(None, SERVICE)]),
            Some(INGRESS) => request.causes.ingress_classes = true,
            Some(ROUTE) => request.platform = true,
            _ => {}
        }
    }
}

fn facts_needed(proposal: &Proposal, before: &Snapshot, purpose: Purpose) -> Result<FactRequest> {
    let draft = proposal.applied_to(&before.resources);

    let mut request = FactRequest::default();
    for write in &proposal.writes {
        let subject = proposal.subject.as_ref().and_then(|id| draft.get(id)).unwrap_or(&write.wanted);
        let id = &write.wanted.id;
        let reporter = subject.reconciled_with();
        if proposal.is_free_text {
            request.schema_versions.insert(write.wanted.version().to_owned());
        }
        if write.live.is_none() && id.kind == Kind::User {
            request.contents.insert(secret_of(&write.wanted, &draft));
        }
        if purpose == Purpose::Write && changes_count(write) {
            request.autoscalers.insert(id.namespace.clone());
        }
        let checked = draft
            .stored_members(&reporter, Kind::NodePool)
            .map(Stored::parse_cached)
            .chain(draft.get(&reporter))
            .chain([&write.wanted]);
        for resource in checked {
            request.add_references(resource);
        }
        request.causes.rights.extend(all_needed(&write.wanted, &draft, &before.facts));
        ask_about_new_listeners(write, &mut request);
        let namespace = id.namespace.clone();
        let affected = affected_kinds(write.live.as_ref(), Some(&write.wanted));
        request.members.extend(affected.into_iter().map(|kind| (id.clone(), kind)));
        if matches!(id.kind, Kind::Connect | Kind::MirrorMaker2 | Kind::Connector) {
            request.lists.extend([Kind::Connect, Kind::MirrorMaker2].map(|kind| (namespace.clone(), kind)));
        }
        if matches!(id.kind, Kind::Connect | Kind::MirrorMaker2) {
            request_home_kafka(write, proposal.writes.len() == 1, &mut request);
        }
        if reporter.kind != Kind::Kafka {
            continue;
        }
        if let Some(reason) = before.facts.why_incomplete(&reporter) {
            return Err(Failure::new(format!("cannot check {id}: {reason}"))
                .hint("A verdict needs the Kafka and all its pools; ask for that right."));
        }
        let release = detect(&reporter, &[&before.resources, &draft], &before.facts);
        if release.found_from == Clue::Crds {
            request.schema_versions.extend(before.facts.served.versions(Kind::Kafka).first().cloned());
        }
        request.claims.insert(id.namespace.clone());
        let cluster = Cluster::new(&reporter, &before.resources, &draft, &before.facts, release.behaviour());
        if !cluster.kafka_field("spec.cruiseControl").is_null() {
            request.lists.insert((id.namespace.clone(), Kind::Rebalance));
        }
        let running =
            Cluster::new(&reporter, &before.resources, &before.resources, &before.facts, release.behaviour());
        let rolls = proposal.roll.is_some()
            || (id.kind.has_nodes()
                && Roll::of_kafka(&running, &cluster, &release, false).restarts_a_broker(&cluster));
        let loses_brokers = cluster.wanted_brokers().len() < cluster.running_brokers().len();
        if rolls || loses_brokers {
            request.members.insert((reporter.clone(), Kind::Topic));
        }
        if loses_brokers {
            request.lists.extend([Kind::Connect, Kind::MirrorMaker2].map(|kind| (namespace.clone(), kind)));
        }
    }
    Ok(request)
}

/// What a connector reads depends on its Connect cluster's providers, which have only just been read.
async fn ask_about_connectors(session: &Session, proposal: &Proposal, before: &mut Snapshot) -> Result<()> {
    let mut request = FactRequest::default();
    let connectors: Vec<_> =
        proposal.writes.iter().filter(|write| write.wanted.id.kind == Kind::Connector).collect();
    if connectors.is_empty() {
        return Ok(());
    }
    let draft = proposal.applied_to(&before.resources);
    for write in connectors {
        request.causes.rights.extend(all_needed(&write.wanted, &draft, &before.facts));
    }
    session.read_facts(&request).await?.add_to(before);
    Ok(())
}

/// The Kafka in which a Connect cluster keeps its topics.
fn request_home_kafka(write: &Write, is_only_write: bool, request: &mut FactRequest) {
    let workers = &write.wanted;
    let servers = home_section(workers).1["bootstrapServers"].text();
    let Some(home) = namespace_at(servers, &workers.id) else { return };
    // A refusal in another namespace would count against the checks of the other writes too.
    if home != workers.id.namespace && !is_only_write {
        return;
    }
    request.lists.extend([Kind::Kafka, Kind::NodePool].map(|kind| (home.clone(), kind)));
    if write.live.as_ref().is_none_or(|live| worker_identity(live) != worker_identity(workers)) {
        request.lists.insert((home, Kind::Topic));
    }
}

/// None when the cluster has changed since it was read.
pub async fn dry_run(
    session: &Session,
    mut proposal: Proposal,
    mut before: Snapshot,
    purpose: Purpose,
) -> Result<Option<DryRun>> {
    let request = facts_needed(&proposal, &before, purpose)?;
    let has_an_address = |resource: &Resource| !resource.id.name.is_empty() && session.serves(resource);
    // A plan need not try a write that would only renew the last applied manifest.
    let is_worth_trying = |write: &Write| match (purpose, &write.live) {
        (Purpose::Plan, Some(live)) => authored(&live.body) != authored(&write.wanted.body),
        _ => write.is_needed(),
    };
    let sendable: Vec<&Write> = proposal
        .writes
        .iter()
        .filter(|write| is_worth_trying(write) && has_an_address(&write.wanted))
        .collect();
    let dry_runs =
        stream::iter(&sendable).map(|write| write.dry_run(session)).buffered(AT_ONCE).collect::<Vec<_>>();
    let (read_facts, answers) = futures::join!(session.read_facts(&request), dry_runs);
    let autoscalers = read_facts?.add_to(&mut before);
    ask_about_connectors(session, &proposal, &mut before).await?;

    let mut after = proposal.applied_to(&before.resources);
    let mut found = Findings::default();
    let mut objections = Vec::new();
    for (write, answer) in sendable.into_iter().zip(answers) {
        let id = &write.wanted.id;
        match answer {
            // Someone else has changed the spec since it was read.
            Ok(result) if result.generation() > write.live.as_ref().map_or(0, Resource::generation) + 1 => {
                return Ok(None);
            }
            Ok(result) => after.insert(result),
            Err(error) if error.is_stale_read() => return Ok(None),
            Err(error) if error.is_objection() && !matches!(write.method, Method::Patch) => {
                objections.push((id.clone(), error))
            }
            Err(error) if purpose == Purpose::Plan && error.is_forbidden() => {
                found.skip("server dry run", format!("you may not write {} resources", id.kind))
            }
            Err(error) if purpose == Purpose::Plan && error.is_not_found() => {
                found.skip("server dry run", error.message())
            }
            Err(error) if error.is_not_found() && is_namespace_left_in_files(id, &before) => {
                let problem = only_in_the_files(&format!("namespace {}", id.namespace));
                return Err(Failure::new(problem).hint(USE_KUBECTL));
            }
            Err(error) => {
                return Err(Failure::from(error).during(format!("cannot write {id}")));
            }
        }
    }
    let unaddressed = proposal.writes.iter().filter(|write| !has_an_address(&write.wanted));
    objections.extend(unaddressed.map(|write| (write.wanted.id.clone(), ApiError::from_answer(404, &[]))));
    found.list.append(&mut proposal.findings);
    found.skip_unreadable(&before.facts);
    found.skipped.append(&mut proposal.skipped);
    Ok(Some(DryRun { before, after, proposal, autoscalers, objections, found }))
}

fn is_namespace_left_in_files(resource: &ResourceId, before: &Snapshot) -> bool {
    let mut others = before.facts.left_in_files.iter();
    others.any(|other| other.kind.name() == "Namespace" && other.name == resource.namespace)
}

fn drop_what_a_rebalance_solves(found: &mut Findings, has_asked_kafka: bool) {
    for mut finding in std::mem::take(&mut found.list) {
        // Whoever drains a pool to empty it is retiring it, and not trying to stop the cluster.
        let retires_a_pool = finding.is(&codes::SCALE_TO_ZERO) && finding.severity != Severity::Error;
        if has_asked_kafka && finding.is(&codes::DRAIN_FIRST) {
            // What the brokers hold is still worth knowing.
            finding.command = None;
            found.add(finding.severity(Severity::Note).hint("This command moves them first."));
        } else if !retires_a_pool && !finding.rule.is_solved_by_rebalance {
            found.add(finding);
        }
    }
}

impl DryRun {
    /// Asks each Kafka whose nodes the edit is about.
    pub async fn ask_kafka(&mut self, session: &Session) {
        let edited = self
            .proposal
            .writes
            .iter()
            .map(|write| &write.wanted.id)
            .chain(&self.proposal.removals)
            .chain(&self.proposal.subject);
        let with_nodes = edited
            .filter(|id| id.kind.has_nodes())
            .filter_map(|id| self.after.get(id).or(self.before.resources.get(id)));
        let kafkas: BTreeSet<_> = with_nodes.map(Resource::reconciled_with).collect();
        add_kafka_states(session, &mut self.before, &kafkas).await;
    }
    /// The writes to send, each with what the server said it would store.
    pub fn needed(&self) -> impl Iterator<Item = (&Write, &Resource)> {
        let needed = self.proposal.writes.iter().filter(|write| write.is_needed());
        needed.filter_map(|write| Some((write, self.after.get(&write.wanted.id)?)))
    }

    pub fn judge(&mut self, allowed: &Allowances) -> (Findings, Effects) {
        let written = self.proposal.writes.iter().map(|write| &write.wanted.id);
        let edited: BTreeSet<ResourceId> = written.chain(&self.proposal.removals).cloned().collect();
        let judged =
            self.proposal.subject.clone().map_or(edited.clone(), |subject| BTreeSet::from([subject]));
        let mut found = judge_edit(&self.before, &self.after, &judged, allowed);
        let mut effects = Effects::of(&self.before, &self.after, &edited.union(&judged).cloned().collect());
        effects.rolls.extend(self.proposal.roll.clone());
        found.append(judge_rolls(&self.before, &self.after, &effects.rolls, allowed));
        if self.proposal.is_to_pause {
            found.list.retain(|finding| finding.rule != &conditions::PAUSED);
        }
        if self.proposal.is_rebalanced {
            let has_asked_kafka = self.before.facts.kafka.values().any(Result::is_ok);
            drop_what_a_rebalance_solves(&mut found, has_asked_kafka);
        }
        for obstacle in self.found.list.iter().filter(|finding| finding.rule.stops_the_command) {
            // A warning about the same thing would make two findings of one cause.
            found.list.retain(|finding| finding.severity == Severity::Error || !finding.is(obstacle.code()));
        }
        found.append(std::mem::take(&mut self.found));
        for (id, error) in &self.objections {
            // The schema check says the same with a line number, unless it missed it or was allowed.
            let is_explained = found.list.iter().any(|finding| {
                finding.resource == *id
                    && finding.code().allow_policy == AllowPolicy::ServerRefuses
                    && finding.blocks()
                    && !allowed.accepts(finding)
            });
            if !is_explained && let Some(resource) = self.after.get(id) {
                let hint = if error.code() == Some(409) {
                    "Pass --force-conflicts to take those fields over."
                } else if error.is_forbidden() {
                    "Resolve what the server names; no right is missing."
                } else {
                    "Correct the manifest."
                };
                found.add(SERVER_REFUSED.at(resource, FieldPath::default(), error.message()).hint(hint));
            }
        }
        (found, effects)
    }

    /// The tools that may undo these writes.
    pub fn managed_by(&self) -> Vec<Managed> {
        self.needed().filter_map(|(write, result)| self.managed(write, result)).collect()
    }

    fn managed(&self, write: &Write, result: &Resource) -> Option<Managed> {
        // Pods and their sets only inherit the marks of those tools.
        if self.proposal.subject.is_some() {
            return None;
        }
        let live = write.live.as_ref()?;
        let mut managers = gitops::managers(live);
        if changes_count(write) {
            managers.extend(gitops::autoscalers_of(live, &self.autoscalers));
        }
        let old = authored(&live.body);
        let new = authored(&result.body);
        (!managers.is_empty() && old != new).then(|| Managed {
            resource: live.id.clone(),
            managers,
            change: masked(&merge_patch(&old, &new)),
        })
    }
}
