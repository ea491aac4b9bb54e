//! Findings that the user has accepted: with `--allow`, in the settings file, or in an annotation.

use std::fmt;
use std::str::FromStr;

use super::registry::{all_rules, known_name};
use super::rule::{Check, Reaction, Rule};
use super::{AllowPolicy, Finding, Findings, codes};
use crate::base::path::FieldPath;
use crate::base::words::nearest;
use crate::model::origin::Location;
use crate::model::stored::Stored;
use crate::model::{Kind, Resource, ResourceId, Resources};

const ANNOTATION: &str = "kubectl-strimzi/allow";

pub static RULES: &[&Rule] = &[&ALLOW_UNUSED, &ALLOW_ADDED];

pub static ALLOW_UNUSED: Rule = Rule {
    name: "allow-unused",
    code: &codes::ALLOW_ENTRY,
    reaction: Reaction::Unconcerned,
    problem: "An entry accepts a finding that is not there",
    next: "Remove the entry if the problem is gone.",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static ALLOW_ADDED: Rule = Rule {
    name: "allow-added",
    code: &codes::ALLOW_ENTRY,
    reaction: Reaction::Unconcerned,
    problem: "The change itself adds an entry that accepts a finding, or that leaves files out",
    next: "Make sure that you agree with it.",
    check: Check::Command,
    ..Rule::DEFAULT
};

/// One code or rule that is accepted, everywhere or on one resource.
#[derive(Debug, Clone)]
pub struct Allowance {
    name: &'static str,
    resource: Option<(Kind, String)>,
    pub reason: Option<String>,
    /// Its place in the settings file. A flag has none.
    pub written_at: Option<Location>,
}

#[derive(Debug, Clone, Default)]
pub struct Allowances {
    pub entries: Vec<Allowance>,
    /// False for a write to a cluster, where a new error takes the flag each time.
    pub reads_annotations: bool,
}

impl Allowance {
    pub fn new(name: &str, resource: Option<&str>) -> Result<Self, String> {
        let resource = resource.map(parse_resource).transpose()?;
        Ok(Self { name: known_name(name)?, resource, reason: None, written_at: None })
    }

    fn accepts(&self, finding: &Finding) -> bool {
        let is_about_it = match &self.resource {
            Some((kind, name)) => *kind == finding.resource.kind && *name == finding.resource.name,
            None => true,
        };
        is_about_it && is_accepted_by(self.name, finding)
    }

    /// A note at this entry of the settings file.
    pub fn note(&self, rule: &'static Rule, message: String) -> Option<Finding> {
        let place = self.written_at.clone()?;
        let mut note = rule.in_file(place, message).subjects([self]).hint(rule.next);
        if let Some((kind, name)) = &self.resource {
            note.resource = ResourceId::new(*kind, "", name);
        }
        Some(note)
    }
}

fn parse_resource(text: &str) -> Result<(Kind, String), String> {
    let Some((word, name)) = text.split_once('/').filter(|(_, name)| !name.is_empty()) else {
        return Err(format!("\"{text}\" is not one resource; write it as KafkaTopic/orders"));
    };
    if let Some(kind) = Kind::spelled(word) {
        return Ok((kind, name.to_owned()));
    }
    Err(match nearest(word, Kind::familiar().map(Kind::name)) {
        Some(meant) => format!("\"{word}\" is not a Strimzi kind; did you mean {meant}?"),
        None => format!("\"{word}\" is not a Strimzi kind"),
    })
}

/// From `NAME` or `NAME:KIND/NAME`.
impl FromStr for Allowance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            Some((name, resource)) => Self::new(name, Some(resource)),
            None => Self::new(text, None),
        }
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.resource {
            Some((kind, name)) => write!(f, "{} on {kind}/{name}", self.name),
            None => write!(f, "{} on every resource", self.name),
        }
    }
}

fn is_accepted_by(name: &str, finding: &Finding) -> bool {
    finding.code().allow_policy != AllowPolicy::None
        && [finding.code().name, finding.rule.name].contains(&name)
}

fn annotated_names(resource: &Resource) -> Vec<&str> {
    let names = resource.annotation(ANNOTATION).unwrap_or_default().split(',');
    names.map(str::trim).filter(|name| !name.is_empty()).collect()
}

/// Whether a check of a state could report this name. Otherwise its absence says nothing.
fn can_be_seen(name: &str, is_live: bool) -> bool {
    let mut rules = all_rules().filter(|rule| rule.name == name || rule.code.name == name);
    rules.any(|rule| match rule.check {
        Check::Live(_) => is_live,
        Check::Removal(_) | Check::Roll(_) | Check::Command => false,
        _ => true,
    })
}

impl Allowances {
    pub fn accepts(&self, finding: &Finding) -> bool {
        self.entries.iter().any(|entry| entry.accepts(finding))
    }

    pub fn mark(&self, found: &mut Findings) {
        for finding in &mut found.list {
            if let Some(entry) = self.entries.iter().find(|entry| entry.accepts(finding)) {
                finding.allowed = true;
                finding.allowed_because.clone_from(&entry.reason);
            }
        }
    }

    /// The first state that has a resource speaks for it, so that one that is removed has a say too.
    pub fn mark_annotated(&self, found: &mut Findings, states: &[&Resources]) {
        if !self.reads_annotations {
            return;
        }
        for finding in &mut found.list {
            let Some(stored) = states.iter().find_map(|state| state.stored(&finding.resource)) else {
                continue;
            };
            if stored.may_mention(ANNOTATION) {
                let resource = stored.parse();
                finding.allowed |=
                    annotated_names(&resource).iter().any(|name| is_accepted_by(name, finding));
            }
        }
    }

    pub fn note_unused_annotations(&self, found: &mut Findings, checked: &[&Stored], is_live: bool) {
        if !self.reads_annotations {
            return;
        }
        for stored in checked.iter().filter(|stored| stored.may_mention(ANNOTATION)) {
            let resource = stored.parse();
            for name in annotated_names(&resource) {
                let is_used =
                    |finding: &Finding| finding.resource == resource.id && is_accepted_by(name, finding);
                let message = match known_name(name) {
                    Err(problem) => format!("{name} accepts nothing, as there is {problem}"),
                    Ok(_) if found.list.iter().any(is_used) || !can_be_seen(name, is_live) => continue,
                    Ok(_) => format!("The annotation accepts {name}, which was not found here"),
                };
                let note = ALLOW_UNUSED.at(&resource, FieldPath::annotation(ANNOTATION), message);
                found.add(note.subjects([name]).hint(ALLOW_UNUSED.next));
            }
        }
    }

    pub fn note_added_annotations(&self, found: &mut Findings, old: Option<&Stored>, new: &Stored) {
        if !self.reads_annotations || !new.may_mention(ANNOTATION) {
            return;
        }
        let old = old.map(Stored::parse);
        let earlier = old.as_deref().map(annotated_names).unwrap_or_default();
        let resource = new.parse();
        for name in annotated_names(&resource).into_iter().filter(|name| !earlier.contains(name)) {
            let message = format!("This change itself accepts {name} on this resource");
            let note = ALLOW_ADDED.at(&resource, FieldPath::annotation(ANNOTATION), message);
            found.add(note.subjects([name]).hint(ALLOW_ADDED.next));
        }
    }

    /// Notes the entries of the settings file that match none of a whole run's findings.
    pub fn note_unused_entries(&self, found: &mut Findings) {
        for entry in &self.entries {
            if !found.list.iter().any(|finding| entry.accepts(finding)) {
                let message = format!("The entry that accepts {entry} matches no finding in these files");
                found.list.extend(entry.note(&ALLOW_UNUSED, message));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::rules::commands::SERVER_REFUSED;
    use crate::checks::rules::templates::VOLUME_NAME;

    #[test]
    fn an_entry_accepts_its_code_or_rule_on_its_resource_only() {
        let pool = ResourceId::new(Kind::NodePool, "n", "a");
        let code = VOLUME_NAME.code.name;
        for (entry, rule, is_accepted) in [
            (code, &VOLUME_NAME, true),
            ("volume-name", &VOLUME_NAME, true),
            ("volume-name:knp/a", &VOLUME_NAME, true),
            ("volume-name:KafkaNodePool/b", &VOLUME_NAME, false),
            ("volume-name:Kafka/a", &VOLUME_NAME, false),
            ("unknown-field", &VOLUME_NAME, false),
            ("server-refused", &SERVER_REFUSED, false),
        ] {
            assert_eq!(
                entry.parse::<Allowance>().unwrap().accepts(&rule.about(&pool, "")),
                is_accepted,
                "{entry}"
            );
        }
    }
}
