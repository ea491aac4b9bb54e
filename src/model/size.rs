//! Volume sizes, read as the operator reads them.

/// Whole millibytes in a signed 64-bit integer, which saturates at about 9.2 PB.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(i64);

impl Size {
    pub fn is_zero(self) -> bool {
        self.0 == 0
    }

    /// A size that works in a spec: both the operator and Kubernetes must take it. That rules out
    /// `k` (unknown to the operator), `K` (unknown to Kubernetes), and `E` and `Ei` (overflow).
    pub fn parse(text: &str) -> Option<Self> {
        let suffix_at = text.find(|c: char| !c.is_ascii_digit() && c != '.' && c != 'e');
        let (number, suffix) = text.split_at(suffix_at.unwrap_or(text.len()));
        let unit = match suffix {
            "" => 1e3,
            _ if number.contains('e') => return None,
            "m" => 1.0,
            "M" => 1e9,
            "G" => 1e12,
            "T" => 1e15,
            "P" => 1e18,
            _ => {
                let power =
                    ["Ki", "Mi", "Gi", "Ti", "Pi"].iter().zip(1..).find(|(name, _)| **name == suffix)?.1;
                1024f64.powi(power) * 1e3
            }
        };
        Some(Self((number.parse::<f64>().ok()? * unit) as i64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_sizes_in_other_units_are_equal() {
        for (a, b) in [("1Ti", "1024Gi"), ("1.5Gi", "1536Mi"), ("1e9", "1G"), ("1000m", "1"), ("10P", "20P")]
        {
            assert_eq!(Size::parse(a).unwrap(), Size::parse(b).unwrap(), "{a} and {b}");
        }
        assert!(Size::parse("100G") < Size::parse("100Gi"));
    }

    #[test]
    fn refuses_what_the_operator_or_kubernetes_would() {
        for text in
            ["", "Gi", "1k", "1K", "1E9", "1e+9", "1e3Gi", "1GB", "1gi", "1 Gi", "-1Gi", "1.2.3", "1Ei"]
        {
            assert_eq!(Size::parse(text), None, "{text}");
        }
    }
}
