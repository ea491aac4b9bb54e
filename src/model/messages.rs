//! The operator's and Kubernetes' messages, without their repetition and without credentials.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::base::secrets::without_quoted_objects;
use crate::base::words::shortened;

const LONGEST_MESSAGE: usize = 500;

pub fn condensed(message: &str) -> String {
    shortened(&cleaned(message), LONGEST_MESSAGE)
}

/// Masked and on one line, but whole.
pub fn cleaned(message: &str) -> String {
    // The Java client repeats a refusal field by field, after the address that it asked.
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        let parts = [
            r"\s*Received status: Status\([\s\S]*",
            r"Failure executing: \w+ at: \S+ Message: ",
            r"Error for request: \S+ Server returned: ",
            r"Error processing \w+ request '[^']*' due to: ",
            r"\b([a-z]\w*\.){2,}\w*(Exception|Error): ",
            r"\n\s*(core\.\w+Spec\{|@@ )[\s\S]*",
        ];
        Regex::new(&parts.join("|")).expect("a valid pattern")
    });
    let text = without_quoted_objects(&NOISE.replace_all(message, ""));
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut seen = HashSet::new();
    let once: String = text
        .split_inclusive(". ")
        .filter(|sentence| seen.insert(sentence.trim_end_matches(['.', ' '])))
        .collect();
    once.trim_end().to_owned()
}

/// The innermost exception of a Java stack trace.
pub fn root_cause(trace: &str) -> String {
    let innermost = trace.lines().rev().find_map(|line| line.strip_prefix("Caused by: "));
    let line = innermost.or(trace.lines().next()).unwrap_or_default();
    let (class, message) = line.split_once(": ").unwrap_or((line, ""));
    let class = without_package(class);
    condensed(format!("{class}: {message}").trim_end_matches([':', ' ']))
}

pub fn without_package(class: &str) -> &str {
    match class.rsplit_once('.') {
        Some((package, name)) if !package.contains(' ') && !name.contains(' ') => name,
        _ => class,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn says_a_refusal_once() {
        let message = "io.example.client.ClientException: Failure executing: PATCH at: \
            https://host/api/v1/x?force=true. Message: The claim is invalid. The claim is invalid. \
            Received status: Status(code=422, message=The claim is invalid).";
        assert_eq!(condensed(message), "The claim is invalid.");
    }

    #[test]
    fn a_trace_gives_its_root_cause_without_the_password() {
        let trace = "a.b.ConnectException: Task failed\n\tat a.B.c(B.java:1)\nCaused by: a.b.SQLException: \
                     No route to jdbc:mysql://db/shop?user=app&password=hunter2\n\t... 9 more";
        assert_eq!(
            root_cause(trace),
            "SQLException: No route to jdbc:mysql://db/shop?user=app&password=(masked)"
        );
    }
}
