//! Flux's `postBuild` variables, as its envsubst treats them.

use std::collections::BTreeMap;

use crate::files::documents::split_documents;
use crate::files::input;
use crate::files::tree::digest;
use crate::model::variables::Mistake;
use crate::model::{Resource, ResourceId};

/// Among the sealed variables, stands for all those of the sources that are not in the repository.
pub const ANY_OTHER: &str = "*";
const SWITCHED_OFF: &str = "kustomize.toolkit.fluxcd.io/substitute";

#[derive(Debug, Clone, Default, Hash)]
pub struct Variables {
    pub known: BTreeMap<String, String>,
    /// Those that are set in a Secret, each with a digest of what the repository holds for it.
    pub sealed: BTreeMap<String, u64>,
    /// A source is not in the repository, so any other name may be set too.
    pub has_unseen_source: bool,
}

/// The length of the `${...}` that starts the text, with any that are nested in it.
fn expression_length(text: &str) -> Option<usize> {
    let mut depth = 0;
    for (index, letter) in text.char_indices() {
        if text[index..].starts_with("${") {
            depth += 1;
        } else if letter == '}' {
            depth -= 1;
            if depth == 0 {
                return Some(index + 1);
            }
        } else if letter == '\n' || depth > 8 {
            return None;
        }
    }
    None
}

/// None for a function that is not modelled.
fn string_function(value: &str, function: &str) -> Option<String> {
    match function {
        "" => return Some(value.to_owned()),
        ",," => return Some(value.to_lowercase()),
        "^^" => return Some(value.to_uppercase()),
        _ if function.contains(['*', '?', '[', '$']) => return None,
        _ => {}
    }
    if let Some(range) = function.strip_prefix(':') {
        let (start, length) = range.split_once(':').unwrap_or((range, ""));
        let length = if length.is_empty() { usize::MAX } else { length.parse().ok()? };
        return Some(value.chars().skip(start.parse().ok()?).take(length).collect());
    }
    if let Some((from, to)) = function.strip_prefix("//").and_then(|rest| rest.split_once('/')) {
        return Some(value.replace(from, to));
    }
    if let Some((from, to)) = function.strip_prefix('/').and_then(|rest| rest.split_once('/')) {
        return (!from.starts_with(['#', '%'])).then(|| value.replacen(from, to, 1));
    }
    if function.starts_with('#') {
        return Some(value.strip_prefix(function.trim_start_matches('#')).unwrap_or(value).to_owned());
    }
    let suffix = function.strip_prefix('%')?.trim_start_matches('%');
    Some(value.strip_suffix(suffix).unwrap_or(value).to_owned())
}

impl Variables {
    pub fn is_empty(&self) -> bool {
        self.known.is_empty() && self.sealed.is_empty() && !self.has_unseen_source
    }

    pub fn set(&mut self, name: String, value: &str) {
        self.sealed.remove(&name);
        self.known.insert(name, value.replace('\n', ""));
    }

    pub fn add_unseen_source(&mut self, source: u64) {
        self.has_unseen_source = true;
        let all = self.sealed.entry(ANY_OTHER.to_owned()).or_default();
        *all = digest((*all, source));
    }

    pub fn seal(&mut self, name: String, digest: u64) {
        self.known.remove(&name);
        self.sealed.insert(name, digest);
    }

    /// Flux substitutes in the text of each resource, so that a variable can become a number.
    pub fn substitute_documents(&self, text: &str, all_mistakes: &mut Vec<(ResourceId, Mistake)>) -> String {
        let mut result = String::new();
        for piece in split_documents(text) {
            if piece.text.contains(&format!("{SWITCHED_OFF}: disabled")) {
                result += piece.text;
                continue;
            }
            let mut mistakes = Vec::new();
            let filled = self.substitute(piece.text, &mut mistakes);
            if !mistakes.is_empty()
                && let Some(document) = input::parse("", &filled).unwrap_or_default().pop()
            {
                let id = Resource::new(document.value).id;
                for mistake in mistakes {
                    let entry = (id.clone(), mistake);
                    if !all_mistakes.contains(&entry) {
                        all_mistakes.push(entry);
                    }
                }
            }
            result += &filled;
        }
        result
    }

    pub fn substitute(&self, text: &str, mistakes: &mut Vec<Mistake>) -> String {
        let mut result = String::new();
        let mut rest = text;
        while let Some(start) = rest.find('$') {
            result += &rest[..start];
            rest = &rest[start..];
            let length = if rest.starts_with("${") { expression_length(rest) } else { None };
            if let Some(length) = length {
                result += &self.value_of(&rest[..length], mistakes);
                rest = &rest[length..];
            } else {
                result.push('$');
                rest = rest.strip_prefix("$$").unwrap_or(&rest[1..]);
            }
        }
        result + rest
    }

    fn value_of(&self, expression: &str, mistakes: &mut Vec<Mistake>) -> String {
        let inside = &expression[2..expression.len() - 1];
        let end =
            inside.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(inside.len());
        let (name, function) = inside.split_at(end);
        if function.starts_with(|first| !":=,^/#%".contains(first)) {
            mistakes.push(Mistake::Malformed(expression.to_owned()));
            return expression.to_owned();
        }
        let default = [":=", ":-", "="].iter().find_map(|sign| function.strip_prefix(sign));
        let value = self.known.get(name);
        let may_be_set = self.sealed.contains_key(name) || self.has_unseen_source;
        match (value, default) {
            (Some(value), Some(_)) if !value.is_empty() => value.clone(),
            (None, Some(_)) if may_be_set => expression.to_owned(),
            (_, Some(default)) => self.substitute(default, mistakes),
            (Some(value), None) => string_function(value, function).unwrap_or(format!("${{{name}}}")),
            (None, None) => {
                // Nobody defines a variable to go with Kafka's own `${env:HOST}`, or a connector's `${topic}`.
                let is_kafkas = function.starts_with(':') && string_function("", function).is_none();
                let left = if is_kafkas { expression.to_owned() } else { format!("${{{name}}}") };
                let is_a_connectors =
                    ["topic", "routedByValue"].contains(&name) && !self.sealed.contains_key(name);
                if is_kafkas || is_a_connectors || !may_be_set {
                    mistakes.push(Mistake::Unset(left.clone()));
                }
                left
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(has_unseen_source: bool) -> Variables {
        let known = [("A", "Big-Disk"), ("EMPTY", "")].map(|(name, value)| (name.into(), value.into()));
        Variables { known: known.into(), sealed: [("SEALED".into(), 1)].into(), has_unseen_source }
    }

    #[test]
    fn an_expression_gives_its_value_or_stays_unknown() {
        for (text, expected, is_mistake) in [
            ("${A} ${A:=x} ${B:=x} ${B:-x} ${B=x} ${EMPTY:=x}", "Big-Disk Big-Disk x x x x", false),
            ("${B:=${A}}", "Big-Disk", false),
            ("${A,,} ${A/-/.} ${A:0:3} ${A%-Disk}", "big-disk Big.Disk Big Big", false),
            ("$${A} a$$b $A $1 ${", "${A} a$b $A $1 ${", false),
            ("${SEALED:=x} ${SEALED,,}", "${SEALED:=x} ${SEALED}", false),
            ("${topic}", "${topic}", true),
            ("${env:X}", "${env:X}", true),
            ("${secrets:n/s:k}", "${secrets:n/s:k}", true),
            ("${source.table}", "${source.table}", true),
            ("${A-x}", "${A-x}", true),
        ] {
            let mut mistakes = Vec::new();
            assert_eq!(variables(false).substitute(text, &mut mistakes), expected);
            assert_eq!(!mistakes.is_empty(), is_mistake, "{text}");
        }
    }

    #[test]
    fn a_default_counts_only_when_every_source_is_known() {
        let mut mistakes = Vec::new();
        assert_eq!(variables(true).substitute("${A} ${B:=x} ${B}", &mut mistakes), "Big-Disk ${B:=x} ${B}");
        assert_eq!(mistakes, []);
    }
}
