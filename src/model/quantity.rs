//! Amounts of CPU, memory and disk, read as Kubernetes reads them.

use std::fmt;

use serde_json::Value;

use crate::base::json::scalar_text;

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Quantity(pub f64);

const BINARY_UNITS: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

impl Quantity {
    pub fn parse(text: &str) -> Option<Self> {
        let unit_at = text.char_indices().find(|(at, letter)| {
            !(letter.is_ascii_digit() || *letter == '.' || *at == 0 && matches!(letter, '+' | '-'))
        });
        let (number, unit) = text.split_at(unit_at.map_or(text.len(), |(at, _)| at));
        let power_in =
            |units: &[&str]| units.iter().position(|known| *known == unit).map(|power| power as i32);
        let factor =
            match (power_in(&BINARY_UNITS), power_in(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"])) {
                (Some(power), _) => 1024f64.powi(power),
                (_, Some(power)) => 1000f64.powi(power - 3),
                _ => 10f64.powi(unit.strip_prefix(['e', 'E'])?.parse().ok()?),
            };
        // Kubernetes keeps nine decimals, which also makes 100m equal to 0.1.
        Some(Self((number.parse::<f64>().ok()? * factor * 1e9).round() / 1e9))
    }

    pub fn from_json(value: &Value) -> Option<Self> {
        Self::parse(&scalar_text(value)?)
    }

    /// The value of `-Xmx` or `-Xms`.
    pub fn of_heap(text: &str) -> Option<Self> {
        let digits = text.strip_suffix(['m', 'M', 'g', 'G']).unwrap_or(text);
        let power =
            ["", "k", "m", "g"].iter().position(|unit| text[digits.len()..].eq_ignore_ascii_case(unit))?;
        Some(Self(digits.parse::<u64>().ok()? as f64 * 1024f64.powi(power as i32)))
    }
}

/// As bytes, in the largest binary unit that fits.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.max(1.0).log2() as usize / 10).min(BINARY_UNITS.len() - 1);
        write!(f, "{}{}", (self.0 / 1024f64.powi(power as i32) * 10.0).round() / 10.0, BINARY_UNITS[power])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_kubernetes_reads() {
        for (one, other) in
            [("2Gi", "2048Mi"), ("100m", "0.1"), ("1e+9", "1000000k"), ("1E9", "1G"), ("2.Gi", "+2Gi")]
        {
            assert!(
                Quantity::parse(one).is_some() && Quantity::parse(one) == Quantity::parse(other),
                "{one}"
            );
        }
        for refused in ["", "Gi", "10GB", "10gi", "2K", "2 Gi", "1e9Gi", "1.2.3"] {
            assert_eq!(Quantity::parse(refused), None, "{refused}");
        }
        assert_eq!(Quantity::of_heap("1536m").unwrap().to_string(), "1.5Gi");
    }
}
