//! The judge: resources before and after in, findings out. No I/O.
//!
//! Every check looks at one state and says what is wrong with it. An edit is judged by checking
//! both states and comparing, so no check needs to know what is new.

mod claims;
mod codes;
mod deprecations;
mod fields;
mod finding;
mod judge;
mod metadata;
mod nodes;
mod per_node;
mod pools;
mod scale_down;
mod security;
mod status;
mod storage;
mod templates;
pub mod upgrade;

use crate::model::snapshot::{Facts, Source};
use crate::model::{Resource, ResourceId, Resources};
use crate::operator::Behaviour;
use crate::operator::detect::{Detected, detect};
use crate::operator::topology::Cluster;
pub use claims::CLAIM_REUSED;
pub use codes::{ALL_CODES, COUNT_CHANGED, DATA_NOT_RESTORED, SERVER_REFUSED, code_named};
pub use finding::{Code, Finding, Findings, Severity, Skipped, command_on};

pub use judge::{Survey, judge_edit};
pub use pools::POOL_REMOVED;

/// One state under judgement.
#[derive(Clone, Copy)]
struct Context<'a> {
    /// What the cluster holds, or is taken to hold.
    before: &'a Resources,
    /// The state being checked. The same as `before` when nothing is edited.
    after: &'a Resources,
    facts: &'a Facts,
    is_edit: bool,
}

impl Context<'_> {
    fn release(&self, id: &ResourceId) -> Detected {
        detect(id, &[self.before, self.after], self.facts)
    }

    fn is_live(&self) -> bool {
        self.facts.source == Source::Cluster
    }

    fn check_resource(&self, resource: &Resource, out: &mut Findings) {
        fields::check(self, resource, out);
        deprecations::check(self, resource, out);
        metadata::check(resource, out);
        security::check_acls(self, resource, out);
        pools::check_label(self, resource, out);
        status::check(self, resource, out);
    }

    fn check_cluster(&self, id: &ResourceId, behaviour: Behaviour) -> Findings {
        let cluster = Cluster::new(id, self.before, self.after, self.facts, behaviour);
        let mut out = Findings::default();
        storage::check(self, &cluster, &mut out);
        claims::check(self, &cluster, &mut out);
        nodes::check(self, &cluster, &mut out);
        scale_down::check(self, &cluster, &mut out);
        per_node::check(self, &cluster, &mut out);
        pools::check(self, &cluster, &mut out);
        templates::check(&cluster, &mut out);
        out
    }
}
