//! Volume sizes, read as the operator reads them.

/// Whole millibytes in a signed 64-bit integer, which saturates at about 9.2 PB.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(i64);

impl Size {
    pub fn is_zero(self) -> bool {
        self.0 == 0
    }

    /// A size that the operator can read. It knows `K`, which Kubernetes does not, but not `k`.
    pub fn parse(text: &str) -> Option<Self> {
        let suffix_at = text.find(|c: char| !c.is_ascii_digit() && c != '.' && c != 'e');
        let (number, suffix) = text.split_at(suffix_at.unwrap_or(text.len()));
        let (prefix, base) = suffix.strip_suffix('i').map_or((suffix, 1000_i64), |prefix| (prefix, 1024));
        let millibytes = match suffix {
            "" => 1000,
            _ if number.contains('e') => return None,
            "m" => 1,
            // Exabytes overflow in the operator too, where 1Ei is then less than 1Gi.
            _ => base
                .pow(["K", "M", "G", "T", "P", "E"].iter().zip(1..).find(|(name, _)| **name == prefix)?.1)
                .wrapping_mul(1000),
        };
        Some(Self((number.parse::<f64>().ok()? * millibytes as f64) as i64))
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
        assert!(Size::parse("1Ei") < Size::parse("1Gi") && Size::parse("1Gi") < Size::parse("1E"));
    }

    #[test]
    fn refuses_what_the_operator_would() {
        for text in ["", "Gi", "1k", "1i", "1E9", "1e+9", "1e3Gi", "1GB", "1gi", "1 Gi", "-1Gi", "1.2.3"] {
            assert_eq!(Size::parse(text), None, "{text}");
        }
    }
}
