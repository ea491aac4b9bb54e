//! The only door to stdout and stderr, and the escaping that text needs before it goes through.

use std::borrow::Cow;
use std::io::{IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use regex_lite::Regex;

use crate::base::failure::{Failure, Result};
use crate::base::words::sentence;
use crate::checks::Severity;

static READER_LEFT: AtomicBool = AtomicBool::new(false);

/// Characters that move the cursor, start an escape sequence or reorder the text around them.
pub fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text from a user or a cluster as one harmless line.
pub fn safe(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) && !text.contains("##[") && !text.contains("::") {
        return text.into();
    }
    let escape = |character: char| {
        if is_unsafe(character) { character.escape_default().to_string() } else { character.to_string() }
    };
    without_ci_commands(&text.chars().map(escape).collect::<String>()).into()
}

/// In the log of a GitHub job, `##[` starts a command anywhere in a line. `::name::` does so at the start
/// of one, where wrapping can put any word.
fn without_ci_commands(text: &str) -> String {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(^|\s)::([A-Za-z][A-Za-z-]*(?:\s|::))").expect("a valid literal pattern")
    });
    // A match can end with the space that the next one starts with.
    let once = COMMAND.replace_all(text, "$1: :$2");
    COMMAND.replace_all(&once, "$1: :$2").replace("##[", "## [")
}

fn columns_of(measured: Option<(terminal_size::Width, terminal_size::Height)>) -> Option<usize> {
    let chosen = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse::<u16>().ok());
    chosen
        .or(measured.map(|(width, _)| width.0))
        .filter(|columns| *columns > 0)
        .map(|columns| usize::from(columns).max(40))
}

/// None in a pipe, where lines stay whole so that grep finds them.
pub fn width() -> Option<usize> {
    columns_of(terminal_size::terminal_size_of(std::io::stdout()))
}

pub fn has_colour() -> bool {
    std::io::stdout().is_terminal()
        && anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
}

pub fn style_of(severity: Severity) -> Style {
    let colour = match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Cyan,
    };
    colour.on_default().bold()
}

pub fn wrap_to(width: Option<usize>, text: &str, first: &str, rest: &str) -> String {
    let options =
        textwrap::Options::new(width.unwrap_or(usize::MAX / 2)).initial_indent(first).subsequent_indent(rest);
    textwrap::fill(
        &safe(text),
        options
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false),
    ) + "\n"
}

/// Escapes and wraps a paragraph, with a prefix for its first line and another for the rest.
pub fn paragraph(text: &str, first: &str, rest: &str) -> String {
    wrap_to(width(), text, first, rest)
}

/// Writes text that a renderer has already escaped. A closed pipe is no error, and must not
/// cut a write command short.
pub fn print(text: &str) -> Result<()> {
    write_out(anstream::stdout().lock(), text)
}

/// In a pipe it is byte for byte what `git apply` needs. A terminal gets it escaped.
pub fn print_patch(text: &str) -> Result<()> {
    if std::io::stdout().is_terminal() {
        print(&safe_lines(text))
    } else {
        write_out(std::io::stdout().lock(), text)
    }
}

fn write_out(mut stdout: impl Write, text: &str) -> Result<()> {
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => {
            READER_LEFT.store(true, Ordering::Relaxed)
        }
        result => result.map_err(|error| Failure::new(format!("cannot write the output: {error}")))?,
    }
    Ok(())
}

pub fn reader_has_left() -> bool {
    READER_LEFT.load(Ordering::Relaxed)
}

fn to_stderr(label: &str, style: Style, text: &str) {
    let width = columns_of(terminal_size::terminal_size_of(std::io::stderr()));
    // With stderr gone there is nobody left to tell.
    write!(anstream::stderr(), "{}", wrap_to(width, text, &format!("{style}{label}:{style:#} "), "  ")).ok();
}

pub fn log(line: &str) {
    writeln!(anstream::stderr(), "{}", safe(line)).ok();
}

pub fn notice(text: &str) {
    to_stderr("notice", style_of(Severity::Note), text);
}

pub fn fail(failure: &Failure) {
    to_stderr("error", style_of(Severity::Error), &sentence(&failure.message));
    if let Some(hint) = &failure.hint {
        to_stderr("hint", Style::new().bold(), hint);
    }
}

/// Lines from a file, whose tabs and line ends must stay as they are.
pub fn safe_lines(text: &str) -> String {
    let line = |line: &str| {
        let content = line.trim_end_matches(['\r', '\n']);
        content.split('\t').map(safe).collect::<Vec<_>>().join("\t") + &line[content.len()..]
    };
    text.split_inclusive('\n').map(line).collect()
}

/// A paragraph on stderr.
pub fn say(text: &str) {
    write!(
        anstream::stderr(),
        "{}",
        wrap_to(columns_of(terminal_size::terminal_size_of(std::io::stderr())), text, "", "  ")
    )
    .ok();
}
