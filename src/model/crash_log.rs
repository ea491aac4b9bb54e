//! The line of a container's log that tells why it ended.
//!
//! Nothing here knows any particular crash. It goes by the shape of a log: records with a level,
//! Java's stack traces, and the bare lines of a script or of the JVM.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::messages::{cleaned, without_package};
use crate::base::json::Json;
use crate::base::words::without_ids;

const LONGEST_CAUSE: usize = 300;
/// An error's own text is given too, where both fit in about two lines.
const TWO_LINES: usize = 150;
/// Errors with at most this many records between them are taken for one failure.
const SAME_FAILURE: usize = 50;
/// An error that is not called fatal, and that the process outlived by more records than a shutdown has,
/// did not end it.
const LONGEST_SHUTDOWN: usize = 600;
/// A line's kind shows in this many characters, and patterns are slow on long lines.
const START_OF_LINE: usize = 200;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid literal pattern")
}

static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*m"));
/// The level, after a time or a thread's name.
static RECORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:[\d\[][^A-Z]*(?:[TZ][^A-Z]*)*|\[[^\]]*\] *|[\d -:,.TZ]+ \[[^\]]*\] +)?\[?\b(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|SEVERE|FATAL)\b\]?:? *",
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
static FATAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\bfatal\b|\bexiting\b|stopping due to|shutdown broker|\bhalting\b"));
static TOLD_TO_STOP: LazyLock<Regex> = LazyLock::new(|| pattern(r"due to signal|SIGTERM"));
static CLASS_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(?:[a-z]\w*\.){2,}(\w*(?:Exception|Error))\b"));
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)error|fail|fatal|panic|denied|cannot|can't|could ?n.t|unable|invalid|unrecogni[sz]ed|unknown|\bnot\b|no such|no space|read-only|too small|insufficient|refused|unauthorized|forbidden",
    )
});
/// What the JVM and the shell say around the line that matters.
static PADDING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(\+|#\s*$|# (An error report|/|Possible)|Error: Could not create the Java|Error: A fatal exception has|Error occurred during initialization|make(\[\d+\])?: \*\*\*|\*\*\* java\.lang)",
    )
});
/// A builder's word that a step has failed, which follows the step's own.
static FAILED_STEP: LazyLock<Regex> = LazyLock::new(|| pattern(r"exit status \d+$"));
/// The start scripts print the whole config, passwords included.
static SETTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*[\w.-]+ ?="));

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    /// A line of a script, or of the JVM itself.
    Bare,
    Info,
    Warning,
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
    let mut entries = entries_of(log);
    let failed_step = entries.pop_if(|last| last.level == Level::Bare && FAILED_STEP.is_match(&last.text));
    let cause = match telling_error(&entries) {
        Some(index) => Some(describe(&entries[..index], &entries[index])),
        None => last_words(&entries).filter(|words| failed_step.is_none() || COMPLAINT.is_match(words)),
    };
    let cause = cause.or(failed_step.map(|step| step.text))?;
    Some(without_its_middle(&cleaned(&CLASS_NAME.replace_all(&cause, "$1"))))
}

/// A chain of errors has what was being done at its start, and the cause at its end.
fn without_its_middle(text: &str) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= LONGEST_CAUSE {
        return text.to_owned();
    }
    let start = String::from_iter(&letters[..LONGEST_CAUSE / 3]);
    let end = String::from_iter(&letters[letters.len() - LONGEST_CAUSE * 2 / 3..]);
    format!("{start} ... {end}")
}

fn start_of(line: &str) -> &str {
    &line[..line.floor_char_boundary(START_OF_LINE)]
}

fn entries_of(log: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    for line in log.lines() {
        let line = if line.contains('\x1b') { COLOUR.replace_all(line, "") } else { line.into() };
        match serde_json::from_str::<Value>(&line) {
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
    let mut text = format!("{level} {}\n{trace}", first(&["message", "msg"]));
    let mut thrown = &record["thrown"];
    while trace.is_empty() && thrown.is_object() {
        text += &format!("\nCaused by: {}: {}", thrown["name"].text(), thrown["message"].text());
        thrown = &thrown["cause"];
    }
    text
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
    } else if let Some(record) = RECORD.captures(start_of(line)) {
        let text = line[record[0].len()..].to_owned();
        let level = match &record[1] {
            "FATAL" => Level::Fatal,
            "ERROR" | "SEVERE" if FATAL.is_match(start_of(&text)) => Level::Fatal,
            "ERROR" | "SEVERE" => Level::Error,
            "WARN" | "WARNING" => Level::Warning,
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
    } else if let (Some(message), Some(_)) = (line.strip_prefix("Caused by: "), &last_exception) {
        // Some libraries print their exceptions without the class.
        let exception =
            Exception { class: String::new(), message: message.to_owned(), place: None, has_frames: false };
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

    /// It tells only that the process gave up on something else.
    fn is_giving_up(&self) -> bool {
        ["Timeout", "Cancellation", "Interrupted"].iter().any(|word| self.class.contains(word))
    }

    fn summary(&self) -> String {
        match &self.place {
            Some(place) if self.message.is_empty() => format!("{} in {place}", self.class),
            _ => joined(&self.class, &self.message),
        }
    }
}

impl Entry {
    fn words(&self) -> String {
        RECORD_NOISE.replace_all(&self.text, "").trim_end_matches([':', '.', ' ']).to_owned()
    }

    /// Whether it has the exception that a later error only repeats.
    fn is_repeated_by(&self, later: &Exception) -> bool {
        let Some(own) = self.exceptions.last() else { return false };
        (later.message.is_empty() && own.class == later.class) || self.words() == later.message
    }
}

/// The first error of the failure that ended the process.
fn telling_error(entries: &[Entry]) -> Option<usize> {
    let Some(fatal) = entries.iter().position(|entry| entry.level == Level::Fatal) else {
        return ordinary_error(entries);
    };
    let mut earlier =
        errors_up_to(entries, fatal).into_iter().filter(|index| !entries[*index].exceptions.is_empty());
    let has_own_cause = entries[fatal].words().contains(": ");
    let source = match entries[fatal].exceptions.last() {
        Some(own) => earlier.find(|index| entries[*index].is_repeated_by(own)),
        None if has_own_cause => None,
        None => earlier.next_back(),
    };
    source.or(Some(fatal))
}

/// For a log in which nothing is called fatal.
fn ordinary_error(entries: &[Entry]) -> Option<usize> {
    let last = entries.iter().rposition(|entry| entry.level == Level::Error);
    let since = last.unwrap_or(0);
    let announces_exit = |index: &usize| {
        entries[*index].level == Level::Warning && FATAL.is_match(start_of(&entries[*index].text))
    };
    if let Some(exit) =
        (entries.len().saturating_sub(SAME_FAILURE).max(since)..entries.len()).find(announces_exit)
    {
        return Some(exit);
    }
    let afterwards = &entries[last?..];
    let has_carried_on = afterwards.len() > LONGEST_SHUTDOWN
        || afterwards.iter().skip(SAME_FAILURE).any(|entry| TOLD_TO_STOP.is_match(start_of(&entry.text)));
    if has_carried_on || last_words(afterwards).is_some_and(|words| COMPLAINT.is_match(&words)) {
        return None;
    }
    let errors = errors_up_to(entries, since);
    errors.iter().copied().find(|index| !entries[*index].exceptions.is_empty()).or(Some(errors[0]))
}

/// The errors that belong to the same failure as the one at `end`, with that one last.
fn errors_up_to(entries: &[Entry], end: usize) -> Vec<usize> {
    let mut errors = vec![end];
    for index in (0..end).rev().filter(|index| entries[*index].level >= Level::Error) {
        if errors[0] - index > SAME_FAILURE {
            break;
        }
        errors.insert(0, index);
    }
    errors
}

fn describe(before: &[Entry], error: &Entry) -> String {
    let words = error.words();
    let Some(innermost) = error.exceptions.last() else { return words };
    if innermost.is_giving_up()
        && let Some(retried) = retried_failure(before)
    {
        let gave_up = if innermost.message.is_empty() { words } else { innermost.summary() };
        return format!("{}. Before that: {retried}", gave_up.trim_end_matches('.'));
    }
    // What was being done when it happened. A wrapper that only repeats its cause does not say.
    let is_telling = |one: &&Exception| !one.message.is_empty() && !EXCEPTION.is_match(&one.message);
    let context = match error.exceptions.iter().find(is_telling) {
        Some(outer) if outer.message != innermost.message => &outer.message,
        _ => &words,
    };
    let cause = innermost.summary();
    if innermost.message.is_empty() || innermost.is_giving_up() {
        joined(context, &cause)
    } else if context.contains(&innermost.message) {
        context.clone()
    } else if context.len() + cause.len() <= TWO_LINES {
        joined(context, &cause)
    } else {
        cause
    }
}

/// The complaint that the last records repeat most.
fn retried_failure(before: &[Entry]) -> Option<String> {
    let mut complaints = Vec::new();
    for entry in before.iter().rev().take(SAME_FAILURE).filter(|entry| entry.level != Level::Bare) {
        match entry.exceptions.last() {
            Some(exception) if exception.is_giving_up() => {}
            Some(exception) => complaints.push(exception.summary()),
            None if entry.level >= Level::Warning || COMPLAINT.is_match(&entry.words()) => {
                complaints.push(entry.words())
            }
            None => {}
        }
    }
    let gists: Vec<_> = complaints.iter().map(|complaint| without_ids(complaint)).collect();
    let times = |index: &usize| gists.iter().filter(|gist| **gist == gists[*index]).count();
    let most_repeated = (0..gists.len()).max_by_key(times).filter(|index| times(index) > 1)?;
    Some(complaints.swap_remove(most_repeated))
}

fn joined(context: &str, cause: &str) -> String {
    let context = context.trim_end_matches([':', '.', ' ']);
    match (context.is_empty(), cause.is_empty()) {
        (false, false) => format!("{context}: {cause}"),
        _ => format!("{context}{cause}"),
    }
}

/// What a script, a builder or the JVM printed as it gave up.
fn last_words(entries: &[Entry]) -> Option<String> {
    let bare = entries.iter().rev().take_while(|entry| entry.level == Level::Bare);
    let mut lines: Vec<&str> =
        bare.map(|entry| entry.text.as_str()).filter(|line| !PADDING.is_match(line)).collect();
    lines.reverse();
    // The JVM's report of its own crash has the signal, and then the place, under these headings.
    let under = |heading| {
        Some(
            lines
                .get(lines.iter().position(|line| line.contains(heading))? + 1)?
                .trim_start_matches(['#', ' ']),
        )
    };
    if let Some(signal) = under("fatal error has been detected") {
        return Some(joined(signal, under("Problematic frame").unwrap_or_default()));
    }
    let last: Vec<_> = lines.into_iter().rev().take(4).take_while(|line| !SETTING.is_match(line)).collect();
    let complaints = last.iter().take_while(|line| COMPLAINT.is_match(line) || line.contains(": "));
    let line = complaints
        .filter(|line| COMPLAINT.is_match(line))
        .last()
        .or(last.iter().find(|line| COMPLAINT.is_match(line)));
    Some(line.or(last.first())?.trim_start_matches(['#', ' ']).to_owned())
}

#[cfg(test)]
mod tests;
