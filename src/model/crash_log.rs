//! The line of a container's log that tells why it ended.
//!
//! Nothing here knows any particular crash. It goes by the shape of a log: records with a level,
//! Java's stack traces, and the bare lines of a script or of the JVM.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::messages::{condensed, without_package};
use crate::base::json::Json;
use crate::base::words::shortened;

const LONGEST_CAUSE: usize = 300;
/// An error's own text is given too, where both fit in about two lines.
const TWO_LINES: usize = 150;
/// Errors with at most this many records between them are taken for one failure.
const SAME_FAILURE: usize = 50;
/// An error that the process outlived by more records than a shutdown has did not end it.
const LONGEST_SHUTDOWN: usize = 600;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid literal pattern")
}

static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*m"));
/// The level, after a time or a thread's name.
static RECORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:[\d\[][^A-Z]*(?:[TZ][^A-Z]*)*|\[[^\]]*\] *|[\d -:,.TZ]+ \[[^\]]*\] +)?\[?\b(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|SEVERE|FATAL)\b\]?:? *(.*)",
    )
});
/// The thread, the logger and the node that come before a record's text, and the logger that can follow it.
static RECORD_NOISE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:\[[^\]]*\] *)?(?:[\w$.]+(?::\d+)? - )?(?:\[[^\]]*\]:? *)*| \([a-z][\w$]*(?:\.[\w$]+)+(?::\d+)?\)(?: \[[^\]]*\])?$",
    )
});
static EXCEPTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^(?:Caused by: |Exception in thread "[^"]*" )?((?:[a-z]\w*\.)+[A-Z][\w$]*)(?:: ?(.*))?$"#)
});
static FRAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s+at (?:\S*/)?([\w$.<>]+)\("));
static FATAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\bfatal\b|\bexiting\b|stopping due to|shutdown broker|\bhalting\b|(failed|unable) to start")
});
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)error|fail|fatal|panic|denied|cannot|can't|could ?n.t|unable|invalid|unrecogni[sz]ed|unknown|not (found|permitted|supported)|no such|no space|read-only|too small|insufficient|refused|unauthorized|forbidden",
    )
});
/// What the JVM and the shell say around the line that matters.
static PADDING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(\+|#\s*$|# (An error report|/|Possible)|Error: Could not create the Java|Error: A fatal exception has|Error occurred during initialization|make(\[\d+\])?: \*\*\*)",
    )
});
/// The start scripts print the whole config, passwords included.
static SETTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*[\w.-]+ ?="));

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    /// A line of a script, or of the JVM itself.
    Bare,
    Info,
    Error,
    Fatal,
}

#[derive(Debug)]
struct Entry {
    level: Level,
    text: String,
    /// The outermost first.
    exceptions: Vec<Exception>,
}

#[derive(Debug)]
struct Exception {
    class: String,
    message: String,
    /// The first frame that is not the JDK's.
    place: Option<String>,
    has_frames: bool,
}

/// Masked, and on one line. None when the log shows no failure.
pub fn cause_in(log: &str) -> Option<String> {
    let entries = entries_of(log);
    let cause = match telling_error(&entries) {
        Some(index) => describe(&entries[..index], &entries[index]),
        None => last_words(&entries)?,
    };
    Some(shortened(&condensed(&cause), LONGEST_CAUSE))
}

fn entries_of(log: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    for line in COLOUR.replace_all(log, "").lines() {
        match serde_json::from_str::<Value>(line) {
            Ok(record @ Value::Object(_)) => {
                for line in as_plain_text(&record).lines() {
                    add_line(&mut entries, line);
                }
            }
            _ => add_line(&mut entries, line.trim_end()),
        }
    }
    entries
}

/// A record of log4j's JSON layouts.
fn as_plain_text(record: &Value) -> String {
    let first = |keys: &[&str]| {
        keys.iter().find_map(|key| record[key].as_str().or(record.at(key).as_str())).unwrap_or_default()
    };
    let level = first(&["level", "log.level", "severity"]).to_uppercase();
    let trace =
        first(&["error.stack_trace", "exception.stacktrace", "stack_trace", "thrown.extendedStackTrace"]);
    format!("{level} {}\n{trace}", first(&["message", "msg"]))
}

fn add_line(entries: &mut Vec<Entry>, line: &str) {
    let last_exception = entries.last_mut().and_then(|entry| entry.exceptions.last_mut());
    if line.trim().is_empty() {
        return;
    }
    if line.starts_with(['\t', ' ']) {
        if let Some(exception) = last_exception {
            exception.add_indented(line);
        }
    } else if let Some(record) = RECORD.captures(line) {
        let text = RECORD_NOISE.replace_all(&record[2], "").into_owned();
        let level = match &record[1] {
            "FATAL" => Level::Fatal,
            "ERROR" | "SEVERE" if FATAL.is_match(&text) => Level::Fatal,
            "ERROR" | "SEVERE" => Level::Error,
            _ => Level::Info,
        };
        entries.push(Entry { level, text, exceptions: Vec::new() });
    } else if let Some(found) = EXCEPTION.captures(line) {
        let belongs_to_last = entries.last().is_some_and(|entry| {
            line.starts_with("Caused by") || (entry.level != Level::Bare && entry.exceptions.is_empty())
        });
        if line.starts_with("Exception in thread") || !belongs_to_last {
            let level =
                if line.starts_with("Exception in thread \"main\"") { Level::Fatal } else { Level::Error };
            entries.push(Entry { level, text: String::new(), exceptions: Vec::new() });
        }
        let message = found.get(2).map_or("", |message| message.as_str()).to_owned();
        let exception = Exception {
            class: without_package(&found[1]).to_owned(),
            message,
            place: None,
            has_frames: false,
        };
        if let Some(entry) = entries.last_mut() {
            entry.exceptions.push(exception);
        }
    } else if let Some(exception) = last_exception.filter(|exception| !exception.has_frames) {
        exception.add_to_message(line);
    } else {
        entries.push(Entry { level: Level::Bare, text: line.to_owned(), exceptions: Vec::new() });
    }
}

impl Exception {
    fn add_indented(&mut self, line: &str) {
        let Some(frame) = FRAME.captures(line) else {
            if !self.has_frames && !line.trim_start().starts_with("...") {
                self.add_to_message(line);
            }
            return;
        };
        self.has_frames = true;
        let is_the_platforms = ["java.", "javax.", "jdk.", "sun.", "com.sun.", "scala."]
            .iter()
            .any(|start| frame[1].starts_with(start));
        if self.place.is_none() && !is_the_platforms {
            let parts: Vec<_> = frame[1].rsplitn(3, '.').take(2).collect();
            self.place = Some(parts.into_iter().rev().collect::<Vec<_>>().join("."));
        }
    }

    fn add_to_message(&mut self, line: &str) {
        if self.message.len() < LONGEST_CAUSE && !SETTING.is_match(line) {
            self.message = format!("{} {}", self.message, line.trim());
        }
    }

    fn is_timeout(&self) -> bool {
        self.class.contains("Timeout")
    }
}

/// The first error of the failure that ended the process.
fn telling_error(entries: &[Entry]) -> Option<usize> {
    let last = entries.iter().rposition(|entry| entry.level >= Level::Error)?;
    if entries.len() - last > LONGEST_SHUTDOWN {
        return None;
    }
    let first_fatal = entries.iter().position(|entry| entry.level == Level::Fatal);
    let first_fatal = first_fatal.filter(|index| entries.len() - index <= LONGEST_SHUTDOWN);
    if first_fatal.is_none() && last_words(&entries[last..]).is_some_and(|line| COMPLAINT.is_match(&line)) {
        return None;
    }
    let end = first_fatal.unwrap_or(last);
    let mut errors = vec![end];
    for index in (0..end).rev().filter(|index| entries[*index].level >= Level::Error) {
        if errors[0] - index > SAME_FAILURE {
            break;
        }
        errors.insert(0, index);
    }
    let has_exception = |index: &usize| !entries[*index].exceptions.is_empty();
    let Some(fatal) = first_fatal.map(|index| &entries[index]) else {
        return errors.iter().copied().find(has_exception).or(Some(errors[0]));
    };
    // A fatal error often only repeats an earlier one, which has the exception.
    let earlier = match fatal.exceptions.last() {
        Some(own) => {
            errors.iter().copied().filter(has_exception).find(|index| entries[*index].text == own.message)
        }
        None if fatal.text.contains("Exception") || fatal.text.contains(": ") => None,
        None => errors.iter().copied().rfind(has_exception),
    };
    earlier.or(first_fatal)
}

fn describe(before: &[Entry], error: &Entry) -> String {
    let text = error.text.trim_end_matches([':', '.', ' ']);
    let Some(innermost) =
        error.exceptions.iter().rfind(|one| !one.message.is_empty()).or(error.exceptions.last())
    else {
        return text.to_owned();
    };
    if innermost.message.is_empty() {
        let place = innermost.place.as_ref().map(|place| format!(" in {place}")).unwrap_or_default();
        return joined(text, &format!("{}{place}", innermost.class));
    }
    let cause = format!("{}: {}", innermost.class, innermost.message);
    if innermost.is_timeout() {
        // A timeout tells only that something else went on failing.
        let mut recent = before.iter().rev().take(5).filter(|entry| entry.level != Level::Bare);
        if let Some(retried) =
            recent.find(|entry| entry.exceptions.is_empty() && COMPLAINT.is_match(&entry.text))
        {
            return format!("{}. Before that: {}", cause.trim_end_matches('.'), retried.text);
        }
    }
    // What was being done when it happened. A wrapper that only repeats its cause does not say.
    let outer =
        error.exceptions.iter().find(|one| !one.message.is_empty() && !EXCEPTION.is_match(&one.message));
    let context = match outer {
        Some(outer) if outer.message != innermost.message => outer.message.as_str(),
        _ => text,
    };
    if context.contains(&innermost.message) {
        context.to_owned()
    } else if innermost.is_timeout() || context.len() + cause.len() <= TWO_LINES {
        joined(context, &cause)
    } else {
        cause
    }
}

fn joined(context: &str, cause: &str) -> String {
    let context = context.trim_end_matches([':', '.', ' ']);
    if context.is_empty() { cause.to_owned() } else { format!("{context}: {cause}") }
}

/// What a script, a builder or the JVM printed as it gave up.
fn last_words(entries: &[Entry]) -> Option<String> {
    let bare = entries.iter().rev().take_while(|entry| entry.level == Level::Bare).map(|entry| &entry.text);
    let last: Vec<_> = bare
        .filter(|line| !PADDING.is_match(line))
        .take(4)
        .take_while(|line| !SETTING.is_match(line))
        .collect();
    let line = last.iter().find(|line| COMPLAINT.is_match(line)).or(last.first())?;
    Some(line.trim_start_matches(['#', ' ']).to_owned())
}

#[cfg(test)]
mod tests;
