//! The same reading in several kubeconfig contexts, side by side.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{StreamExt, stream};
use serde::Serialize;

use crate::base::failure::{Cause, Failure, Result};
use crate::base::words::{count, some_of};
use crate::checks::Skipped;
use crate::cluster::kubeconfig_files::load_kubeconfig;
use crate::cluster::{ConnectionOptions, DEFAULT_DEADLINE};
use crate::model::resource::Within;
use crate::ops::report::Report;

const CONTEXTS_AT_ONCE: usize = 8;

#[derive(Debug, Serialize)]
pub struct Unreachable {
    pub context: String,
    /// One word for the kind of failure.
    pub state: &'static str,
    pub error: String,
}

/// The names that match, in order. A pattern that matches none is likely a typo.
fn matching_contexts(options: &ConnectionOptions, patterns: &[String]) -> Result<Vec<String>> {
    let names: Vec<String> = load_kubeconfig(options)?.contexts.into_iter().map(|named| named.name).collect();
    let mut chosen = BTreeSet::new();
    for pattern in patterns.iter().map(|pattern| pattern.trim()) {
        let glob = globset::Glob::new(pattern).ok().map(|glob| glob.compile_matcher());
        let matches =
            |name: &String| name == pattern || glob.as_ref().is_some_and(|glob| glob.is_match(name));
        if !names.iter().any(matches) {
            return Err(Failure::new(format!("no context matches \"{pattern}\""))
                .hint(format!("The kubeconfig has: {}.", some_of(&names, 10))));
        }
        chosen.extend(names.iter().filter(|name| matches(name)).cloned());
    }
    Ok(chosen.into_iter().collect())
}

/// One context's failure hides no other's result.
pub async fn in_contexts<T>(
    options: &ConnectionOptions,
    patterns: &[String],
    read: impl AsyncFn(&ConnectionOptions) -> Result<T>,
) -> Result<(Vec<(Arc<Within>, T)>, Vec<Unreachable>)> {
    let read_one = async |context: String| {
        // A sign-in that hangs must not hold up the others for ever.
        let sign_in_limit = options.request_timeout.or(Some(3 * DEFAULT_DEADLINE));
        let answer =
            read(&ConnectionOptions { context: Some(context.clone()), sign_in_limit, ..options.clone() })
                .await;
        (context, answer)
    };
    let mut answers: Vec<_> = stream::iter(matching_contexts(options, patterns)?)
        .map(read_one)
        .buffer_unordered(CONTEXTS_AT_ONCE)
        .collect()
        .await;
    answers.sort_by(|(one, _), (other, _)| one.cmp(other));
    let mut results = Vec::new();
    let mut unreachable = Vec::new();
    for (context, answer) in answers {
        match answer {
            Ok(result) => results.push((Arc::new(Within::Context(context)), result)),
            Err(failure) => unreachable.push(Unreachable::new(context, failure)),
        }
    }
    Ok((results, unreachable))
}

impl Report {
    pub fn of_fleet(reports: Vec<(Arc<Within>, Self)>, unreachable: Vec<Unreachable>) -> Self {
        let mut all = Self { is_fleet: true, is_incomplete: !unreachable.is_empty(), ..Self::default() };
        for (context, mut report) in reports {
            for finding in &mut report.judgement.findings {
                finding.resource.within = Some(context.clone());
            }
            for skipped in &mut report.judgement.skipped {
                skipped.within = Some(context.clone());
            }
            // Each context has a route of its own, and the steps' numbers would clash.
            all.absorb(Self { place: None, route: Vec::new(), ..report });
        }
        all.judgement.skipped.extend(unreachable.iter().map(Unreachable::as_skipped));
        Self { unreachable, ..all }
    }
}

impl Unreachable {
    pub fn new(context: String, failure: Failure) -> Self {
        let state = match failure.cause {
            Cause::NoConnection | Cause::NoAnswer => "Unreachable",
            Cause::SignIn => "SignInFailed",
            Cause::Forbidden => "Forbidden",
            Cause::NoStrimzi => "NoStrimzi",
            Cause::NoTarget => "NotFound",
            Cause::Other => "Unreadable",
        };
        Self { context, state, error: failure.message }
    }
    pub fn as_skipped(&self) -> Skipped {
        Skipped {
            check: "everything".to_owned(),
            reason: self.error.clone(),
            within: Some(Within::Context(self.context.clone()).into()),
        }
    }

    /// For the exit status, once the others' results are printed.
    pub fn as_failure(all: &[Self]) -> Result<()> {
        let problem = format!(
            "could not read {}: {}",
            count(all.len(), "context"),
            some_of(all.iter().map(|one| &one.context), 6)
        );
        if all.is_empty() {
            Ok(())
        } else {
            Err(Failure::new(problem).hint("Its row says why. The other contexts were read."))
        }
    }
}
