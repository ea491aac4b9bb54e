//! Strimzi release numbers, and ranges of them.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

/// Patch releases never change the operator's rules, so only the first two numbers are kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release(pub u16, pub u16);

impl Release {
    pub const OLDEST: Self = Self(0, 12);
    pub const NEWEST: Self = Self(1, 2);
    pub const LAST_BEFORE_ONE: Self = Self(0, 51);
    pub const FUTURE: Self = Self(u16::MAX, 0);

    fn next(self) -> Self {
        if self == Self::LAST_BEFORE_ONE { Self(1, 0) } else { Self(self.0, self.1.saturating_add(1)) }
    }

    pub fn previous(self) -> Self {
        if self.1 == 0 { Self::LAST_BEFORE_ONE } else { Self(self.0, self.1 - 1) }
    }
}

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut numbers = text.trim().trim_start_matches('v').split(['.', '-', '+']).map(str::parse);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(major)), Some(Ok(minor))) if Self(major, minor) >= Self::OLDEST => {
                Ok(Self(major, minor))
            }
            _ => Err(format!("expected a Strimzi release from {} on, such as 0.45.2", Self::OLDEST)),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl Serialize for Release {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// An inclusive range of releases.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Releases {
    pub oldest: Release,
    pub newest: Release,
}

impl Releases {
    pub const ALL: Self = Self { oldest: Release::OLDEST, newest: Release::NEWEST };

    /// With every release that is yet to come.
    pub const fn since(oldest: Release) -> Self {
        Self { oldest, newest: Release::FUTURE }
    }

    pub const fn until(newest: Release) -> Self {
        Self { oldest: Release::OLDEST, newest }
    }

    pub const fn between(oldest: Release, newest: Release) -> Self {
        Self { oldest, newest }
    }

    pub fn only(release: Release) -> Self {
        Self { oldest: release, newest: release }
    }

    /// Narrows the range. A clue that contradicts the stronger ones before it is ignored.
    pub fn at_least(&mut self, release: Release) {
        if release <= self.newest {
            self.oldest = self.oldest.max(release);
        }
    }

    /// Narrows the range, as `at_least` does.
    pub fn before(&mut self, release: Release) {
        if release > self.oldest {
            self.newest = self.newest.min(release.previous());
        }
    }

    pub fn contains(self, release: Release) -> bool {
        (self.oldest..=self.newest).contains(&release)
    }

    pub fn shared_with(self, other: Self) -> Option<Self> {
        let shared = Self { oldest: self.oldest.max(other.oldest), newest: self.newest.min(other.newest) };
        (shared.oldest <= shared.newest).then_some(shared)
    }

    /// From the first to the last release that passes the test.
    pub fn span_where(self, test: impl Fn(Release) -> bool) -> Option<Self> {
        let mut passing = self.iter().filter(|release| test(*release));
        let oldest = passing.next()?;
        Some(Self { oldest, newest: passing.last().unwrap_or(oldest) })
    }

    pub fn iter(self) -> impl Iterator<Item = Release> {
        std::iter::successors(Some(self.oldest), move |release| {
            (*release < self.newest).then(|| release.next())
        })
    }
}

impl fmt::Display for Releases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.oldest == self.newest {
            self.oldest.fmt(f)
        } else {
            write!(f, "{} to {}", self.oldest, self.newest)
        }
    }
}

/// A release as it was spelled, for showing it back.
#[derive(Debug, Clone)]
pub struct NamedRelease {
    pub release: Release,
    pub spelling: String,
}

impl std::str::FromStr for NamedRelease {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(Self { release: text.parse()?, spelling: text.to_owned() })
    }
}

/// The operator's release as a repository pins it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pin {
    pub range: Releases,
    pub spelling: String,
    /// It is the newest that matches, and the cluster may not have got that far yet.
    pub floats: bool,
}

impl Pin {
    /// From a version, a range as Helm and Flux write one, or an OLM channel. None for other words.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_start_matches('=').trim_start_matches('v');
        if let Ok(version) = semver::Version::parse(text) {
            let release = Release(version.major.try_into().ok()?, version.minor.try_into().ok()?);
            let spelling = format!("{release}.{}", version.patch);
            let exact = Self { range: Releases::only(release), spelling, floats: false };
            return (release >= Release::OLDEST).then_some(exact);
        }
        let mut matching = Vec::new();
        for alternative in text.split("||") {
            let requirement = requirement_of(alternative)?;
            let mut known = Releases::ALL.iter().collect::<Vec<_>>();
            // A range may ask for a release that came after this plugin.
            let asked = requirement.comparators.first().and_then(|first| {
                Some(Release(first.major.try_into().ok()?, first.minor.unwrap_or(0).try_into().ok()?))
            });
            let has = |release: &Release| {
                let version = |patch| semver::Version::new(release.0.into(), release.1.into(), patch);
                (0..10).any(|patch| requirement.matches(&version(patch)))
            };
            known.retain(has);
            if known.is_empty() {
                known.extend(asked.filter(|asked| *asked > Release::NEWEST));
            }
            matching.extend(known);
        }
        let newest = *matching.iter().max()?;
        Some(Self { floats: matching.len() > 1, ..Self::of_range(Releases::only(newest)) })
    }

    /// For when either may be the one that counts.
    pub fn joined(self, other: Self) -> Self {
        if self == other {
            return self;
        }
        let oldest = self.range.oldest.min(other.range.oldest);
        let newest = self.range.newest.max(other.range.newest);
        Self { floats: self.floats || other.floats, ..Self::of_range(Releases::between(oldest, newest)) }
    }

    pub fn of_range(range: Releases) -> Self {
        Self { range, spelling: range.to_string(), floats: false }
    }
}

/// Helm's ranges differ from Cargo's: spaces join their bounds, and a bare version is exact.
fn requirement_of(text: &str) -> Option<semver::VersionReq> {
    let text = text.trim();
    if ["", "*", "x", "latest", "stable", "HEAD", "main"].contains(&text) {
        return Some(semver::VersionReq::STAR);
    }
    let text = text.split_once(" - ").map_or(text.to_owned(), |(from, to)| format!(">={from} <={to}"));
    let mut bounds = Vec::new();
    let mut sign = "";
    for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
        let version = word.trim_start_matches(['<', '>', '=', '~', '^']);
        if version.len() < word.len() {
            sign = &word[..word.len() - version.len()];
        }
        if version.is_empty() {
            continue;
        }
        let numbers = version.trim_start_matches('v').split(['.', '-', '+']).take(3);
        let numbers: Vec<_> = numbers.take_while(|number| !["x", "X", "*"].contains(number)).collect();
        bounds.push(format!("{}{}", if sign.is_empty() { "=" } else { sign }, numbers.join(".")));
        sign = "";
    }
    bounds.join(",").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_vendor_and_candidate_spellings() {
        for text in ["0.45", "v0.45.2", "0.45.0.redhat-00001", "0.45.0-rc1", "0.45-SNAPSHOT"] {
            assert_eq!(text.parse(), Ok(Release(0, 45)), "{text}");
        }
        for text in ["", "latest", "1", "0.5", "0.99999"] {
            assert!(text.parse::<Release>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_version_that_floats_means_the_newest_that_matches() {
        for (text, expected, floats) in [
            ("0.45.1", "0.45.1", false),
            ("v1.1.0", "1.1.0", false),
            ("0.45.x", "0.45", false),
            ("^0.45.0", "0.45", false),
            ("~0.45", "0.45", false),
            ("1.9.x", "1.9", false),
            ("^1.1.0", "1.2", true),
            (">=0.46.0 <1.0.0", "0.51", true),
            (">= 0.46.0, < 0.49", "0.48", true),
            ("0.44.0 - 0.47.0", "0.47", true),
            ("0.44.x || 0.45.x", "0.45", true),
            ("0.x", "0.51", true),
            ("*", "1.2", true),
            ("", "1.2", true),
            ("stable", "1.2", true),
        ] {
            let pin = Pin::parse(text).unwrap();
            assert_eq!((pin.spelling.as_str(), pin.floats), (expected, floats), "{text}");
        }
        for text in ["${STRIMZI}", "sha256:ab12", "0.1.0", "?"] {
            assert_eq!(Pin::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_range_steps_from_0_51_to_1_0() {
        let range = Releases { oldest: Release(0, 50), newest: Release(1, 1) };
        assert_eq!(crate::base::words::list(range.iter()), "0.50, 0.51, 1.0, 1.1");
    }
}
