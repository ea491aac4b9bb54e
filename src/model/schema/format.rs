//! The forms of text that the built-in schemas ask for.

use serde::Deserialize;

use crate::model::names::{is_lower_word, is_made_of};
use crate::model::quantity::Quantity;

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TextFormat {
    Name,
    ListenerName,
    PluginName,
    Alias,
    HeapSize,
    Quantity,
    Bandwidth,
    Url,
}

impl TextFormat {
    /// Completes "the field ...".
    pub fn problem(self, text: &str) -> Option<String> {
        let (fits, wanted) = match self {
            Self::Name => (
                text.len() <= 253 && text.split('.').all(|part| is_lower_word(part, "-")),
                "lower-case letters and digits, with - or . between them",
            ),
            Self::ListenerName => {
                (text.len() <= 11 && is_lower_word(text, ""), "1 to 11 lower-case letters and digits")
            }
            Self::PluginName => (
                text.len() > 1 && is_lower_word(text, "-_"),
                "two or more lower-case letters and digits, with - or _ between them",
            ),
            Self::Alias => (
                (1..=100).contains(&text.len()) && is_made_of(text, "._-"),
                "up to 100 letters, digits, dots, _ and -",
            ),
            Self::HeapSize => {
                (Quantity::of_heap(text).is_some(), "a whole number, alone or with m or g, such as 2g")
            }
            Self::Quantity => (
                Quantity::parse(&text.replace("K", "k").replace("ki", "Ki")).is_some(),
                "an amount such as 500m or 2Gi",
            ),
            Self::Bandwidth => (
                text.strip_suffix("B/s").is_some_and(|amount| {
                    amount.trim_end_matches(['K', 'M', 'G', 'i']).parse::<u64>().is_ok()
                }),
                "a rate such as 10000KB/s",
            ),
            Self::Url => (
                ["http://", "https://", "ftp://"].iter().any(|scheme| text.starts_with(scheme))
                    && !text.contains(' '),
                "an http, https or ftp address",
            ),
        };
        (!fits).then(|| format!("must be {wanted}"))
    }
}
