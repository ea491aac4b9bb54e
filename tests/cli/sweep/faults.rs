//! Names each read of one run, and decides which of them fail.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;

use crate::prelude::*;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Failure {
    Forbidden,
    Error,
    Silence,
}

impl Failure {
    /// Silence comes first, so that its waiting overlaps with the other runs.
    pub const ALL: [Self; 3] = [Self::Silence, Self::Forbidden, Self::Error];

    pub fn in_kubernetes(self) -> Fault {
        match self {
            Self::Forbidden => Fault::Answer(
                403,
                r#"{"kind": "Status", "status": "Failure", "code": 403, "reason": "Forbidden", "message": "forbidden"}"#,
            ),
            Self::Error => Fault::Answer(
                500,
                r#"{"kind": "Status", "status": "Failure", "code": 500, "reason": "InternalError", "message": "broken"}"#,
            ),
            Self::Silence => Fault::Hang,
        }
    }
}

/// A read that fails, and keeps failing however often it is tried.
#[derive(Clone)]
pub struct Injection {
    pub read: String,
    pub failure: Failure,
    /// How many times it is answered first.
    pub spared: usize,
}

impl fmt::Display for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} for {}", self.failure, self.read)?;
        if self.spared > 0 {
            write!(f, ", after {} answer", self.spared)?;
        }
        Ok(())
    }
}

/// Every read of one run passes through here, whether it goes to Kubernetes or to Kafka.
#[derive(Default)]
pub struct Reads {
    pub injection: Option<Injection>,
    counts: Mutex<BTreeMap<String, usize>>,
}

impl Reads {
    pub fn failing(injection: &Injection) -> Self {
        Self { injection: Some(injection.clone()), ..Self::default() }
    }

    /// Records a read, and says how it is to fail.
    fn record(&self, read: String) -> Option<Failure> {
        let mut counts = self.counts.lock().unwrap();
        let count = counts.entry(read.clone()).or_default();
        *count += 1;
        let injection = self.injection.as_ref()?;
        if injection.read == read && *count > injection.spared { Some(injection.failure) } else { None }
    }

    /// Another node can stand in for one that fails, so this also counts as a read of them all.
    pub fn record_on_node(&self, request: &str, pod: &str) -> Option<Failure> {
        let on_this_node = self.record(format!("{request} {pod}"));
        let on_every_node = self.record(format!("{request} {EVERY_NODE}"));
        on_this_node.or(on_every_node)
    }

    pub fn record_request(&self, request: &Request) -> Option<Failure> {
        if request.forwarded_port().is_some() {
            let (path, _) = request.line.split_once("/portforward").unwrap();
            let (_, pod) = path.rsplit_once('/').unwrap();
            return self.record_on_node("a port-forward to", pod);
        }
        self.record(name_of(request))
    }

    pub fn count(&self, read: &str) -> usize {
        self.counts.lock().unwrap().get(read).copied().unwrap_or(0)
    }

    /// Each recorded read with each failure. One that was repeated also fails from its second time
    /// on, since a wait would otherwise stop at its first reading and never reach its loop.
    pub fn injections(&self) -> Vec<Injection> {
        let mut injections = Vec::new();
        for failure in Failure::ALL {
            for (read, count) in self.counts.lock().unwrap().iter() {
                injections.push(Injection { read: read.clone(), failure, spared: 0 });
                if *count > 1 && !read.ends_with(EVERY_NODE) {
                    injections.push(Injection { read: read.clone(), failure, spared: 1 });
                }
            }
        }
        injections
    }
}

const EVERY_NODE: &str = "every node";

/// The method and the URL, without a watch's starting point, which differs from run to run.
fn name_of(request: &Request) -> String {
    let line = request.line.trim_end_matches(" HTTP/1.1");
    if !request.is_watch() {
        return line.to_owned();
    }
    let (start, query) = line.split_once('?').unwrap();
    let lasting: Vec<_> = query.split('&').filter(|pair| !pair.starts_with("resourceVersion=")).collect();
    format!("{start}?{}", lasting.join("&"))
}
