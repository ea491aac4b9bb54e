//! Small pieces of English shared by findings and reports.

use std::fmt::Display;

/// `1 node`, `2 nodes`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {}", plural(number, noun))
}

pub fn plural(number: usize, noun: &str) -> String {
    format!("{noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b, c`.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

/// `a, b, c and 4 more`, for lists that can grow with the cluster.
pub fn some_of(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = list(items.by_ref().take(most));
    match items.count() {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}

/// One word of a suggested shell command, quoted so that it stays one word.
pub fn shell_word(word: &str) -> String {
    let quoting = shlex::Quoter::new().allow_nul(true);
    quoting.quote(word).unwrap_or_default().into_owned()
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let tolerated = (word.len() / 4).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= tolerated)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerated)
        .min()
        .map(|(_, candidate)| candidate)
}

/// `a, b or c`.
pub fn alternatives(words: &[&str]) -> String {
    match words {
        [first @ .., last] if !first.is_empty() => format!("{} or {last}", first.join(", ")),
        _ => words.concat(),
    }
}

/// The text with a full stop at its end.
pub fn sentence(text: &str) -> String {
    let text = text.trim_end();
    if text.is_empty() || text.ends_with(['.', '?', '!', ':']) { text.to_owned() } else { format!("{text}.") }
}

/// The words of a message without those that hold a digit, as names, addresses and IDs do. A status code stays.
pub fn without_ids(text: &str) -> String {
    let is_kept = |word: &&str| {
        let core = word.trim_matches(|letter: char| !letter.is_alphanumeric());
        !core.contains(|letter: char| letter.is_ascii_digit())
            || (core.len() == 3 && core.parse::<u16>().is_ok())
    };
    text.split(' ').filter(is_kept).collect::<Vec<_>>().join(" ")
}

/// The start of a text that can be of any length.
pub fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or(text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}

/// Such as `793 GiB` or `1.5 MiB`.
pub fn readable_bytes(bytes: f64) -> String {
    let mut amount = bytes;
    let mut units = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB"].as_slice();
    while amount >= 1024.0 && units.len() > 1 {
        amount /= 1024.0;
        units = &units[1..];
    }
    let digits = if amount < 10.0 { format!("{amount:.1}") } else { format!("{amount:.0}") };
    format!("{} {}", digits.trim_end_matches(".0"), units[0])
}

/// Such as `4 minutes` or `1.5 days`.
pub fn readable_duration(milliseconds: f64) -> String {
    let units = [("day", 86_400_000.0), ("hour", 3_600_000.0), ("minute", 60_000.0), ("second", 1_000.0)];
    let (unit, length) =
        units.into_iter().find(|(_, length)| milliseconds >= *length).unwrap_or(("millisecond", 1.0));
    let amount = milliseconds / length;
    // Near enough to a whole number reads better as one.
    let digits = if (amount - amount.round()).abs() < amount / 10.0 {
        format!("{amount:.0}")
    } else {
        format!("{amount:.1}")
    };
    format!("{digits} {unit}{}", if digits == "1" { "" } else { "s" })
}

/// A setting's value, with what it means if the key names a unit: `259200 (4 minutes)`.
pub fn with_unit(key: &str, value: &str) -> String {
    let Ok(number) = value.parse::<i64>() else { return value.to_owned() };
    let amount = number as f64;
    let meaning = match key.rsplit('.').next().unwrap_or_default() {
        "ms" | "bytes" | "hours" if number == -1 && key.contains("retention") && !key.contains("local") => {
            "no limit".to_owned()
        }
        "ms" if number >= 1000 => readable_duration(amount),
        "minutes" if number >= 60 => readable_duration(amount * 60_000.0),
        "hours" if number >= 24 => readable_duration(amount * 3_600_000.0),
        "bytes" if number >= 1024 => readable_bytes(amount),
        _ => return value.to_owned(),
    };
    format!("{value} ({meaning})")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_close_spellings() {
        let fields = ["authorization", "authentication", "size", "id"];
        assert_eq!(nearest("authorisation", fields), Some("authorization"));
        assert_eq!(nearest("Szie", fields), Some("size"));
        assert_eq!(nearest("capacity", fields), None);
    }

    #[test]
    fn a_shell_word_survives_the_shell() {
        for word in ["plain", "a b", "$(reboot)", "it's", r#"{"a":"`b`"}"#] {
            assert_eq!(shlex::split(&shell_word(word)), Some(vec![word.to_owned()]));
        }
    }
}
